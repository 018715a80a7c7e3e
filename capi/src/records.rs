//! The words that start a pipeline: a dispatch's registers, or a draw's records and packets.

use crate::error::{Error, QPUC_ABSENT, QPUC_BAD_ARGUMENT, QPUC_UNSUPPORTED};
use crate::formats::AttributeFormat;
use crate::memory::{Growing, slice};
use qpuc_compiler::{self as compiler, AttributeEncoding, Launch, Pipeline, Program, ProgramStage};
use qpuc_packets::control::PacketError;
use qpuc_packets::dispatch::{self, workgroups_per_supergroup};
use qpuc_packets::shader_record::{AttributeRecord, AttributeType, CodeWord};
use qpuc_packets::stages::{self, Placed, RECORD_ALIGNMENT, Stages};
use qpuc_packets::table::{FieldError, Version};
use qpuc_packets::vc4;

/// The words of a dispatch: CFG0 to CFG6, which are the `cfg` of drm_v3d_submit_csd.
pub const QPUC_DISPATCH_WORDS: usize = 7;

/// The last index of an attribute that has no limit.
const ANY_INDEX: u32 = 0xff_ffff;

/// The GPU addresses of a program's code, a multiple of 8, and of its filled uniform stream, a multiple of 4.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct Place {
    pub code: u32,
    pub uniforms: u32,
}

#[repr(C)]
#[derive(Clone, Copy)]
pub struct Dispatch {
    pub size: usize,
    pub program: Place,
    /// How many to run along each axis, from 1 to 65535.
    pub workgroups: [u32; 3],
    pub reserved: u32,
}

/// Where a draw fetches an attribute.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct VertexInput {
    /// On VC4 it must be what the pipeline was compiled for.
    pub format: AttributeFormat,
    pub address: u32,
    pub stride: u32,
    /// On V3D: how many elements may be read, or 0 for no limit.
    pub elements: u32,
    /// On V3D: the instances that share an element, or 0 for an element to each vertex.
    pub divisor: u32,
}

/// Where the parts of a draw are in the GPU's memory.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct Draw {
    pub size: usize,
    /// In any order. Those that the shader does not read are ignored.
    pub inputs: *const VertexInput,
    pub input_count: usize,
    /// Each program that the pipeline has, at its QPUC_PROGRAM_*.
    pub programs: [Place; 6],
    /// Where the record will be, a multiple of 32.
    pub record: u32,
    /// A Pi 5 needs this unless qpuc_options had it: bits 15:8 of the chip's HUB_IDENT3, such as 10 for V3D 7.1.10.
    pub revision: u32,
}

// SAFETY: each has sizes, pointers and an even number of words.
unsafe impl Growing for Dispatch {}
unsafe impl Growing for Draw {}

fn bad(message: impl ToString) -> Error {
    Error::new(QPUC_BAD_ARGUMENT, message)
}

impl From<FieldError> for Error {
    fn from(error: FieldError) -> Self {
        bad(error)
    }
}

impl From<PacketError> for Error {
    fn from(error: PacketError) -> Self {
        bad(error)
    }
}

impl Place {
    fn of(self, version: Version, program: &Program) -> Result<Placed<'_, Launch>, Error> {
        let Self { code, uniforms } = self;
        // Both are 0 if the caller forgot this program.
        if code % 8 != 0 || uniforms % 4 != 0 || code == uniforms {
            let stage = program.stage();
            return Err(bad(format!(
                "the {stage} program cannot have code at {code:#x} and uniforms at {uniforms:#x}"
            )));
        }
        let code = CodeWord::new(version, code, program.threads(), program.starts_in_final_section());
        Ok(Placed { launch: program.launch(), code, uniforms })
    }
}

impl Dispatch {
    pub(crate) fn words(&self, pipeline: &Pipeline) -> Result<[u32; QPUC_DISPATCH_WORDS], Error> {
        let (program, version) = (&pipeline.programs()[0], Version::of(pipeline.target(), pipeline.revision()));
        let Launch::Compute(launch) = program.launch() else {
            return Err(Error::new(QPUC_ABSENT, "the pipeline has no compute program"));
        };
        if version == Version::Vc4 {
            return Err(Error::new(QPUC_UNSUPPORTED, "vc4 has no dispatch: the host starts each copy of a program"));
        }
        if self.reserved != 0 {
            return Err(Error::unknown("reserved", self.reserved));
        }
        if let Some(&count) = self.workgroups.iter().find(|count| !(1..=0xffff).contains(*count)) {
            return Err(Error::unknown("workgroups", count));
        }
        let Placed { code, uniforms, .. } = self.program.of(version, program)?;
        let CodeWord { address: code, four_way, starts_in_final_section, propagate_nans } = code;
        let threads = u32::from(pipeline.qpus()) * program.threads();
        let packed = workgroups_per_supergroup(launch, launch.hardware_size, threads);
        let sized = dispatch::Dispatch::sized(self.workgroups, launch.hardware_size, packed);
        let sized = sized.ok_or_else(|| bad("`workgroups` are too many for one dispatch"))?;
        let whole = dispatch::Dispatch { code, uniforms, four_way, starts_in_final_section, propagate_nans, ..sized };
        Ok(whole.to_csd(version)?.cfg)
    }
}

impl Draw {
    /// The shader record and its attribute records, and on V3D 4.2 the attributes' default components.
    pub(crate) unsafe fn records(&self, pipeline: &Pipeline) -> Result<Vec<u8>, Error> {
        let (version, stages) = self.stages(pipeline)?;
        let inputs = unsafe { slice(self.inputs, self.input_count, "inputs") }?;
        // A record that is there only for the hardware's sake reads a word of the code.
        let address = stages.fragment.code.address;
        let (mut v3d, mut vc4) = (Vec::new(), Vec::new());
        for (binning, rendering) in stages.vertex[0].launch.attributes.iter().zip(&stages.vertex[1].launch.attributes) {
            let find = |location: u8| {
                let found = inputs.iter().find(|input| input.format.location == u32::from(location));
                found.ok_or_else(|| bad(format!("`inputs` lacks location {location}")))
            };
            match (binning.location.map(find).transpose()?, version) {
                (Some(input), Version::Vc4) => {
                    vc4.push(input.for_vc4(pipeline, binning.components.max(rendering.components))?)
                }
                (Some(input), _) => v3d.push(input.for_v3d()?),
                (None, Version::Vc4) => {
                    vc4.push(vc4::shader_record::AttributeRecord { address, bytes: 4, ..Default::default() })
                }
                (None, _) => v3d.push(AttributeRecord {
                    address,
                    components: 1,
                    component_type: AttributeType::F32,
                    ..Default::default()
                }),
            }
        }
        if version == Version::Vc4 {
            let threaded = pipeline.program(ProgramStage::Fragment).is_some_and(|program| program.threads() > 1);
            return Ok(stages.vc4_records(&vc4, threaded)?);
        }
        let mut bytes = stages.records(version, &v3d, 0)?;
        if version.quirks().needs_default_attributes {
            let offset = bytes.len().next_multiple_of(16);
            let defaults =
                self.record.checked_add(offset as u32).ok_or_else(|| Error::unknown("record", self.record))?;
            bytes = stages.records(version, &v3d, defaults)?;
            bytes.resize(offset, 0);
            bytes.extend(stages::default_attributes(&v3d));
        }
        Ok(bytes)
    }

    pub(crate) fn packets(&self, pipeline: &Pipeline) -> Result<Vec<u8>, Error> {
        let ((version, stages), mut bytes) = (self.stages(pipeline)?, Vec::new());
        if version == Version::Vc4 {
            stages.vc4_packets(self.record).iter().try_for_each(|packet| packet.encode(version, &mut bytes))?;
        } else {
            let mut packets =
                stages::varying_packets(stages.fragment.launch).into_iter().chain(stages.packets(self.record));
            packets.try_for_each(|packet| packet.encode(version, &mut bytes))?;
        }
        Ok(bytes)
    }

    fn stages<'a>(&self, pipeline: &'a Pipeline) -> Result<(Version, Stages<'a>), Error> {
        let apart = || Error::new(QPUC_ABSENT, "a draw needs a pipeline with a vertex and a fragment program");
        pipeline.program(ProgramStage::Vertex).and(pipeline.program(ProgramStage::Fragment)).ok_or_else(apart)?;
        let revision = u8::try_from(self.revision).map_err(|_| Error::unknown("revision", self.revision))?;
        let revision = if revision == 0 { pipeline.revision() } else { revision };
        let version = Version::of(pipeline.target(), revision);
        if revision == 0 && version.quirks().has_later_layout {
            return Err(bad("`revision` is 0, but this GPU's shader record depends on it"));
        }
        if self.record % RECORD_ALIGNMENT != 0 {
            return Err(bad(format!("`record` is {:#x}, which is no multiple of {RECORD_ALIGNMENT}", self.record)));
        }
        let mut placed = Vec::new();
        for (which, place) in (0..).zip(self.programs).skip(1) {
            if let Some(program) = pipeline.program(crate::program::stage(which)?) {
                placed.push(place.of(version, program)?);
            }
        }
        Ok((version, Stages::of(placed).ok_or_else(apart)?))
    }
}

impl VertexInput {
    fn for_v3d(&self) -> Result<AttributeRecord, Error> {
        use AttributeEncoding::{Fixed, Float, Sint, Snorm, Sscaled, Uint, Unorm};
        let (location, compiler::AttributeFormat { encoding, bits, .. }) = self.format.typed()?;
        let components = bits.iter().take_while(|&&width| width != 0).count();
        let is_plain = (0..4).all(|index| bits[index] == if index < components { bits[0] } else { 0 });
        let component_type = match (encoding, bits[0]) {
            (Float, 16) if is_plain => Some(AttributeType::F16),
            (Float, 32) if is_plain => Some(AttributeType::F32),
            (Float | Fixed, _) => None,
            (_, 8) if is_plain => Some(AttributeType::Int8),
            (_, 16) if is_plain => Some(AttributeType::Int16),
            (_, 32) if is_plain => Some(AttributeType::Int32),
            _ => (bits == [10, 10, 10, 2]).then_some(AttributeType::Int10_10_10_2),
        };
        let lacking = || Error::new(QPUC_UNSUPPORTED, format!("V3D cannot fetch the format of location {location}"));
        Ok(AttributeRecord {
            address: self.address,
            components: components as u32 % 4,
            component_type: component_type.ok_or_else(lacking)?,
            signed: matches!(encoding, Snorm | Sscaled | Sint),
            normalized: matches!(encoding, Unorm | Snorm),
            as_integer: matches!(encoding, Uint | Sint),
            divisor: self.divisor,
            stride: self.stride,
            last_index: self.elements.wrapping_sub(1).min(ANY_INDEX),
            ..AttributeRecord::default()
        })
    }

    /// The shader loads `words` of the attribute as they are, and converts them itself.
    fn for_vc4(&self, pipeline: &Pipeline, words: u8) -> Result<vc4::shader_record::AttributeRecord, Error> {
        use AttributeEncoding::{Float, Sint, Uint};
        let (location, format) = self.format.typed()?;
        let is_words = matches!(format.encoding, Float | Uint | Sint)
            && format.bits.iter().take(words.into()).all(|&width| width == 32);
        let fits = |state: &compiler::State| state.attribute_format(location).map_or(is_words, |own| own == format);
        if !pipeline.state().is_none_or(fits) {
            return Err(bad(format!("location {location} was compiled for another format: see `attribute_formats`")));
        }
        if self.divisor != 0 {
            return Err(Error::new(QPUC_UNSUPPORTED, format!("location {location} has a divisor, which vc4 lacks")));
        }
        let bytes = format.bits.into_iter().map(u32::from).sum::<u32>().div_ceil(8);
        Ok(vc4::shader_record::AttributeRecord {
            address: self.address,
            stride: self.stride,
            bytes,
            ..Default::default()
        })
    }
}
