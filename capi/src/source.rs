//! The shaders that go into a compile.

use crate::error::{Error, QPUC_BAD_ARGUMENT};
use crate::memory::{Growing, look_up, read_sized, size_of_callers, slice, text};
use qpuc_compiler::{Module, SpirvOptions, Stage};
use std::ffi::{c_char, c_void};

pub const QPUC_STAGE_VERTEX: u32 = 1;
pub const QPUC_STAGE_GEOMETRY: u32 = 2;
pub const QPUC_STAGE_FRAGMENT: u32 = 3;
pub const QPUC_STAGE_COMPUTE: u32 = 4;

const STAGES: [(u32, Stage); 4] = [
    (QPUC_STAGE_VERTEX, Stage::Vertex),
    (QPUC_STAGE_GEOMETRY, Stage::Geometry),
    (QPUC_STAGE_FRAGMENT, Stage::Fragment),
    (QPUC_STAGE_COMPUTE, Stage::Compute),
];
/// One for each graphics stage of Vulkan.
const MAX_SOURCES: usize = 5;
const SPIRV_MAGIC: u32 = 0x0723_0203;

#[repr(C)]
#[derive(Clone, Copy)]
pub struct Specialization {
    pub id: u64,
    /// The constant's bits, from bit 0 up.
    pub bits: u64,
}

/// One shader. All but `size`, `data` and `bytes` may be 0, and apply only to SPIR-V.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct Source {
    pub size: usize,
    /// SPIR-V of either byte order, or the text of a .qir file.
    pub data: *const c_void,
    pub bytes: usize,
    /// If NULL, the first.
    pub entry_point: *const c_char,
    pub specializations: *const Specialization,
    pub specialization_count: u32,
    /// The entry point's QPUC_STAGE_*.
    pub stage: u32,
}

// SAFETY: it has sizes, pointers and an even number of words.
unsafe impl Growing for Source {}

pub(crate) struct Input<'a> {
    pub bytes: &'a [u8],
    pub options: SpirvOptions,
}

impl Input<'_> {
    /// The array's elements are as large as the first says.
    pub unsafe fn all(sources: *const Source, count: usize) -> Result<Vec<Self>, Error> {
        if !(1..=MAX_SOURCES).contains(&count) {
            return Err(Error::new(
                QPUC_BAD_ARGUMENT,
                format!("a compile has 1 to {MAX_SOURCES} sources, not {count}"),
            ));
        }
        let stride = unsafe { size_of_callers(sources, "sources") }?;
        (0..count)
            .map(|index| unsafe { Self::new(&read_sized(sources.byte_add(index * stride), "sources")?) })
            .collect()
    }

    unsafe fn new(source: &Source) -> Result<Self, Error> {
        let entry_point = unsafe { text(source.entry_point, "entry_point") }?;
        let mut options = entry_point.into_iter().fold(SpirvOptions::default(), SpirvOptions::with_entry_point);
        if source.stage != 0 {
            options = options.with_stage(look_up(&STAGES, source.stage, "stage")?);
        }
        let count = source.specialization_count as usize;
        for &Specialization { id, bits } in unsafe { slice(source.specializations, count, "specializations") }? {
            let too_large = |_| Error::new(QPUC_BAD_ARGUMENT, format!("no specialisation constant has the id {id}"));
            options = options.with_specialization(id.try_into().map_err(too_large)?, bits);
        }
        Ok(Self { bytes: unsafe { slice(source.data.cast(), source.bytes, "data") }?, options })
    }

    pub fn module(&self) -> Result<Module, qpuc_compiler::Error> {
        let is_spirv =
            [SPIRV_MAGIC.to_le_bytes(), SPIRV_MAGIC.to_be_bytes()].iter().any(|it| self.bytes.starts_with(it));
        match std::str::from_utf8(self.bytes) {
            // A C string's size may count its NUL.
            Ok(text) if !is_spirv => Module::from_text(text.trim_start_matches('\u{feff}').trim_end_matches('\0')),
            _ => Module::from_spirv_with(self.bytes, &self.options),
        }
    }
}
