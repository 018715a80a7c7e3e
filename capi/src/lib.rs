//! The C library. Its interface is `include/qpuc.h`, which is generated from the doc comments here; it has none for Rust.

#![deny(unsafe_op_in_unsafe_fn)]

mod error;
mod formats;
mod memory;
mod options;
mod program;
mod records;
mod reflection;
mod source;
mod uniform;

use error::{Error, Status, guarded};
use memory::{copy_out, out, read_sized, slice, write_sized};
use options::Options;
use program::{Described, Program};
use records::{Dispatch, Draw};
use reflection::{Reflected, Reflection};
use source::{Input, Source};
use std::ffi::{c_char, c_void};
use std::ptr;
use std::sync::OnceLock;

/// For qpuc_pipeline_write: a program object, which qpuc_pipeline_load of this and every later release reads.
pub const QPUC_FORMAT_OBJECT: u32 = 1;
/// JSON with the code, the launch data, the statistics, and the resources, fields and inputs by name.
pub const QPUC_FORMAT_JSON: u32 = 2;
/// Assembly text.
pub const QPUC_FORMAT_ASSEMBLY: u32 = 3;

/// The programs of one compile.
pub struct Pipeline {
    compiled: qpuc_compiler::Pipeline,
    programs: Vec<Described>,
    /// Each program's reflection, once it has been asked for.
    reflections: Vec<OnceLock<Result<Reflected, Error>>>,
    /// Each format, once it has been asked for, with a NUL after it.
    written: [OnceLock<Result<Vec<u8>, Error>>; 3],
}

impl Pipeline {
    fn handle(compiled: qpuc_compiler::Pipeline) -> Result<*mut Self, Error> {
        let programs = compiled.programs().iter().map(Described::of).collect::<Result<_, _>>()?;
        let reflections = compiled.programs().iter().map(|_| OnceLock::new()).collect();
        Ok(Box::into_raw(Box::new(Self { compiled, programs, reflections, written: Default::default() })))
    }

    unsafe fn at<'a>(pointer: *const Self) -> Result<&'a Self, Error> {
        unsafe { pointer.as_ref() }.ok_or_else(|| Error::null("pipeline"))
    }

    /// The position of the program for a QPUC_PROGRAM_*.
    fn position(&self, which: u32) -> Result<usize, Error> {
        let stage = program::stage(which)?;
        let found = self.compiled.programs().iter().position(|program| program.stage() == stage);
        found.ok_or_else(|| Error::new(error::QPUC_ABSENT, format!("the pipeline has no {stage} program")))
    }

    fn written(&self, format: u32) -> Result<&[u8], Error> {
        let slot = self.written.get(format.wrapping_sub(1) as usize).ok_or_else(|| Error::unknown("format", format))?;
        let write = || {
            let listing = |program: &qpuc_compiler::Program| format!("# {}\n{}", program.stage(), program.assembly());
            let mut bytes = match format {
                QPUC_FORMAT_OBJECT => self.compiled.to_object(),
                QPUC_FORMAT_JSON => self.compiled.to_json()?.into(),
                _ => self.compiled.programs().iter().map(listing).collect::<String>().into(),
            };
            bytes.push(0);
            Ok(bytes)
        };
        slot.get_or_init(write).as_deref().map_err(Error::clone)
    }
}

/// The release, such as "0.1.0".
#[unsafe(no_mangle)]
pub extern "C" fn qpuc_version() -> *const c_char {
    concat!(env!("CARGO_PKG_VERSION"), "\0").as_ptr().cast()
}

/// Compiles one shader alone, or links several. On failure *pipeline is NULL.
///
/// # Safety
/// Each pointer is NULL, or points to as much as its type and its count say.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn qpuc_compile(
    options: *const Options,
    sources: *const Source,
    source_count: usize,
    pipeline: *mut *mut Pipeline,
    error: *mut *mut Error,
) -> Status {
    // SAFETY: the caller vouches for every pointer, here and in the functions below.
    unsafe {
        guarded(error, || {
            let pipeline = out(pipeline, "pipeline")?.write(ptr::null_mut());
            let options = read_sized(options, "options")?;
            let (compiler, inputs) = (options.compiler()?, Input::all(sources, source_count)?);
            let compiled = match &inputs[..] {
                [input] if !options.links() => compiler.compile(input.module()?),
                _ => compiler.link(inputs.iter().map(Input::module).collect::<Result<Vec<_>, _>>()?),
            };
            *pipeline = Pipeline::handle(compiled?)?;
            Ok(())
        })
    }
}

/// Writes a 32-byte digest of all that qpuc_compile depends on, this release included, without compiling.
///
/// # Safety
/// As for qpuc_compile.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn qpuc_cache_key(
    options: *const Options,
    sources: *const Source,
    source_count: usize,
    key: *mut u8,
    error: *mut *mut Error,
) -> Status {
    unsafe {
        guarded(error, || {
            let options = read_sized(options, "options")?;
            let (compiler, inputs) = (options.compiler()?, Input::all(sources, source_count)?);
            out(key.cast(), "key")?.write(match &inputs[..] {
                [input] if !options.links() => compiler.compile_key(input.bytes, &input.options),
                _ => compiler.link_key(inputs.iter().map(|input| (input.bytes, &input.options))),
            });
            Ok(())
        })
    }
}

/// Loads a program object. On failure *pipeline is NULL.
///
/// # Safety
/// As for qpuc_compile.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn qpuc_pipeline_load(
    data: *const c_void,
    bytes: usize,
    pipeline: *mut *mut Pipeline,
    error: *mut *mut Error,
) -> Status {
    unsafe {
        guarded(error, || {
            let pipeline = out(pipeline, "pipeline")?.write(ptr::null_mut());
            *pipeline = Pipeline::handle(qpuc_compiler::Pipeline::from_object(slice(data.cast(), bytes, "data")?)?)?;
            Ok(())
        })
    }
}

/// Gives the pipeline in a QPUC_FORMAT_*. The bytes last as long as the pipeline, and a NUL follows them.
///
/// # Safety
/// As for qpuc_compile.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn qpuc_pipeline_write(
    pipeline: *const Pipeline,
    format: u32,
    data: *mut *const c_void,
    bytes: *mut usize,
    error: *mut *mut Error,
) -> Status {
    unsafe {
        guarded(error, || {
            let (data, bytes) = (out(data, "data")?.write(ptr::null()), out(bytes, "bytes")?.write(0));
            let written = Pipeline::at(pipeline)?.written(format)?;
            (*data, *bytes) = (written.as_ptr().cast(), written.len() - 1);
            Ok(())
        })
    }
}

/// Describes the program for a QPUC_PROGRAM_*, or returns QPUC_ABSENT. Set program->size first. What its members point
/// to lasts as long as the pipeline.
///
/// # Safety
/// As for qpuc_compile.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn qpuc_pipeline_program(
    pipeline: *const Pipeline,
    which: u32,
    program: *mut Program,
    error: *mut *mut Error,
) -> Status {
    unsafe {
        guarded(error, || {
            let pipeline = Pipeline::at(pipeline)?;
            let index = pipeline.position(which)?;
            write_sized(program, pipeline.programs[index].view(&pipeline.compiled.programs()[index]), "program")
        })
    }
}

/// Gives what the shader of a QPUC_PROGRAM_* declares, or returns QPUC_ABSENT. Set reflection->size first. What its
/// members point to lasts as long as the pipeline.
///
/// # Safety
/// As for qpuc_compile.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn qpuc_pipeline_reflect(
    pipeline: *const Pipeline,
    which: u32,
    reflection: *mut Reflection,
    error: *mut *mut Error,
) -> Status {
    unsafe {
        guarded(error, || {
            let pipeline = Pipeline::at(pipeline)?;
            let index = pipeline.position(which)?;
            let reflected =
                pipeline.reflections[index].get_or_init(|| Reflected::of(&pipeline.compiled.programs()[index]));
            write_sized(reflection, reflected.as_ref().map_err(Error::clone)?.view(), "reflection")
        })
    }
}

/// Writes the QPUC_DISPATCH_WORDS that start a compute pipeline on V3D.
///
/// # Safety
/// As for qpuc_compile.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn qpuc_pipeline_dispatch(
    pipeline: *const Pipeline,
    dispatch: *const Dispatch,
    cfg: *mut u32,
    error: *mut *mut Error,
) -> Status {
    unsafe {
        guarded(error, || {
            let words = read_sized(dispatch, "dispatch")?.words(&Pipeline::at(pipeline)?.compiled)?;
            out(cfg.cast(), "cfg")?.write(words);
            Ok(())
        })
    }
}

/// Writes what goes at draw->record: the shader record, and all that follows it. `buffer` has `room` bytes, and *bytes
/// becomes the number needed. With a NULL buffer it only measures.
///
/// # Safety
/// As for qpuc_compile.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn qpuc_pipeline_record(
    pipeline: *const Pipeline,
    draw: *const Draw,
    buffer: *mut c_void,
    room: usize,
    bytes: *mut usize,
    error: *mut *mut Error,
) -> Status {
    unsafe {
        guarded(error, || {
            copy_out(&read_sized(draw, "draw")?.records(&Pipeline::at(pipeline)?.compiled)?, buffer, room, bytes)
        })
    }
}

/// Writes the packets for the binning list that set up the varyings and select that record. A draw's packet comes
/// next. The arguments are as for qpuc_pipeline_record.
///
/// # Safety
/// As for qpuc_compile.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn qpuc_pipeline_packets(
    pipeline: *const Pipeline,
    draw: *const Draw,
    buffer: *mut c_void,
    room: usize,
    bytes: *mut usize,
    error: *mut *mut Error,
) -> Status {
    unsafe {
        guarded(error, || {
            copy_out(&read_sized(draw, "draw")?.packets(&Pipeline::at(pipeline)?.compiled)?, buffer, room, bytes)
        })
    }
}

/// Frees a pipeline. NULL is ignored.
///
/// # Safety
/// Nothing uses it, or anything that it gave, afterwards.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn qpuc_pipeline_free(pipeline: *mut Pipeline) {
    if !pipeline.is_null() {
        drop(unsafe { Box::from_raw(pipeline) });
    }
}
