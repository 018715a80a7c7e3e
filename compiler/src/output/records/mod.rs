//! The recipe for a dispatch's words, or for a draw's records and the packets that select them.
//!
//! The layouts are those of `qpuc-packets`. A block is packed once with every value 0 and once more for each value,
//! and the words that change show where that value goes.

mod v3d;
mod vc4;

use super::names::identifier;
use super::recipe::{Factor, Formula, Recipe, Type, Value};
use super::streams::workgroups;
use crate::{Attribute, ComputeLaunch, Error, ErrorKind, Launch, NumberKind, Pipeline, Program, ProgramStage};
use alloc::{format, string::String, vec, vec::Vec};
use qpuc_isa::Family;
use qpuc_packets::control::binning::{FeedbackSpec, FeedbackSpecs};
use qpuc_packets::control::{Packet, PacketError};
use qpuc_packets::shader_record::{AttributeRecord, AttributeType, CodeWord};
use qpuc_packets::stages::{Placed, Stages};
use qpuc_packets::table::{Record, Version};

/// The opcode of the packet that does nothing, which is the same in both families.
const NOP: u8 = 1;
/// An address that is aligned enough for every field.
const TRIAL_ADDRESS: u32 = 32;

type Packed = Result<Vec<u8>, PacketError>;
/// Gives each value's bits while a block is packed.
type Trial<'a> = &'a dyn Fn(Factor) -> u32;

/// The seam between the recipe and a family's records.
trait Records {
    /// Adds what starts a compute program.
    fn add_dispatch(&self, recipe: &mut Recipe, version: Version, dispatched: &Dispatched) -> Result<(), PacketError>;

    /// Adds the values for an attribute's format and last index, if its record has those fields.
    fn add_format(
        &self,
        recipe: &mut Recipe,
        version: Version,
        name: &AttributeName,
        declared: AttributeRecord,
    ) -> Option<[Factor; 2]>;

    /// The shader record, followed by its attribute records.
    fn records(&self, draw: &Draw, bits: Trial) -> Packed;

    /// The packets that set up the varyings and select the record, whose address must come last.
    fn packets(&self, draw: &Draw, bits: Trial) -> Packed;
}

fn records_of(version: Version) -> &'static dyn Records {
    match version.family() {
        Family::V3d(_) => &v3d::V3d,
        Family::Vc4 => &vc4::Vc4,
    }
}

pub fn add(recipe: &mut Recipe, pipeline: &Pipeline) -> Result<(), Error> {
    let version = Version::of(pipeline.target, pipeline.revision);
    let result = match &pipeline.programs[..] {
        [program @ Program { launch: Launch::Compute(launch), .. }] => {
            dispatch(recipe, version, program, launch, pipeline.qpus)
        }
        _ => Draw::new(recipe, version, pipeline).map_or(Ok(()), |draw| draw.add_to(recipe)),
    };
    result.map_err(|error| Error::new(ErrorKind::Invalid, format!("the launch data does not fit the GPU: {error}")))
}

/// A block whose words are linear in these values, each of which is tried at the bits beside it.
fn probe(values: &[(Factor, u32)], pack: impl Fn(Trial) -> Packed) -> Result<Vec<Formula>, PacketError> {
    let word = |bytes: &[u8]| u32::from_le_bytes([bytes[0], bytes[1], bytes[2], bytes[3]]);
    let mut words = Vec::from_iter(pack(&|_| 0)?.chunks_exact(4).map(word).map(Formula::constant));
    for &(value, trial) in values {
        let tried = pack(&|asked| if asked.value == value.value { trial } else { 0 })?;
        for (known, tried) in words.iter_mut().zip(tried.chunks_exact(4).map(word)) {
            if tried != known.constant {
                *known = Formula { scale: tried.wrapping_sub(known.constant) / trial, ..value.plus(known.constant) };
            }
        }
    }
    Ok(words)
}

fn code_word(version: Version, program: &Program, address: u32) -> CodeWord {
    CodeWord::new(version, address, program.threads, program.starts_in_final_section)
}

/// A compute program, and the values that start it.
struct Dispatched<'a> {
    program: &'a Program,
    launch: &'a ComputeLaunch,
    qpus: u8,
    groups: Factor,
    code: Factor,
    uniforms: Factor,
}

fn dispatch(
    recipe: &mut Recipe,
    version: Version,
    program: &Program,
    launch: &ComputeLaunch,
    qpus: u8,
) -> Result<(), PacketError> {
    for (axis, size) in ["x", "y", "z"].into_iter().zip(launch.workgroup_size) {
        recipe.constant(&format!("workgroup_size_{axis}"), size, "Invocations along that axis.");
    }
    recipe.constant("shared_bytes", launch.shared_bytes, "The shared memory that each workgroup needs.");
    let (groups, code, uniforms) = (workgroups(recipe), recipe.code_address(program), recipe.uniforms_address(program));
    records_of(version).add_dispatch(recipe, version, &Dispatched { program, launch, qpus, groups, code, uniforms })
}

/// A whole graphics pipeline, and the values that its records hold.
struct Draw<'a> {
    version: Version,
    pipeline: &'a Pipeline,
    /// The code's and the uniforms' addresses, for each program.
    programs: Vec<[Factor; 2]>,
    attributes: Vec<Fetch>,
    record: Factor,
    /// On V3D 7.1, unless the revision was stated.
    is_d0: Option<Factor>,
}

/// The values of one attribute record.
struct Fetch {
    address: Factor,
    stride: Option<Factor>,
    /// `None` if the family's records lack them, or if no shader input is fetched with this one.
    format_and_last_index: Option<[Factor; 2]>,
    declared: AttributeRecord,
}

impl<'a> Draw<'a> {
    /// `None` for stages that were compiled apart, which have no record of their own.
    fn new(recipe: &mut Recipe, version: Version, pipeline: &'a Pipeline) -> Option<Self> {
        let (vertex, fragment) = (pipeline.program(ProgramStage::Vertex)?, pipeline.program(ProgramStage::Fragment)?);
        let Launch::Vertex(launch) = &vertex.launch else { return None };
        let addresses = |program| [recipe.code_address(program), recipe.uniforms_address(program)];
        let programs = pipeline.programs.iter().map(addresses).collect();
        let record = recipe.integer("record", "The GPU address of the record, a multiple of 32.");
        let any_address = recipe.code_address(fragment);
        let fetch = |attribute: &Attribute| match attribute.location {
            Some(location) => Fetch::new(recipe, version, vertex, location),
            None => {
                let declared =
                    AttributeRecord { components: 1, component_type: AttributeType::F32, ..Default::default() };
                Fetch { address: any_address, stride: None, format_and_last_index: None, declared }
            }
        };
        let attributes = launch.attributes.iter().map(fetch).collect();
        let about = "1 on V3D 7.1.10 or later, and otherwise 0. The revision is in bits 15:8 of the chip's HUB_IDENT3.";
        let is_d0 = (version.quirks().has_later_layout && pipeline.revision == 0)
            .then(|| recipe.integer("from_revision_10", about));
        recipe.revision = is_d0.map(|factor| factor.value);
        Some(Self { version, pipeline, programs, attributes, record, is_d0 })
    }

    fn add_to(&self, recipe: &mut Recipe) -> Result<(), PacketError> {
        let addresses = self.programs.iter().flatten().chain(self.attributes.iter().map(|fetch| &fetch.address));
        let counts =
            self.attributes.iter().flat_map(|fetch| fetch.format_and_last_index.iter().flatten().chain(&fetch.stride));
        let addresses = addresses.chain([&self.record]).map(|&value| (value, TRIAL_ADDRESS));
        let values = Vec::from_iter(addresses.chain(counts.chain(&self.is_d0).map(|&value| (value, 1))));
        let only_for = match self.version {
            Version::V71 if self.is_d0.is_none() => " It is only for revisions of V3D 7.1 before 10.",
            Version::V71D0 => " It is only for V3D 7.1.10 and later.",
            Version::V42 | Version::V71 | Version::Vc4 => "",
        };
        let about = &format!("The shader record, followed by its attribute records.{only_for}");
        let mut record = probe(&values, |bits| records_of(self.version).records(self, bits))?;
        // A format's byte is all the user's, so the type that it was packed with must go.
        let formats = Vec::from_iter(self.attributes.iter().filter_map(|it| Some(it.format_and_last_index?[0].value)));
        for word in record.iter_mut().filter(|word| word.factors.iter().any(|it| formats.contains(&it.value))) {
            word.constant &= !0xff;
        }
        recipe.memory_block("record", about, record);
        let about = "Packets for the binning list that select the record and set up its varyings. A draw comes next.";
        // The record's address comes last, so padding at the front makes it a whole word.
        recipe.memory_block(
            "packets",
            about,
            probe(&values, |bits| records_of(self.version).packets(self, bits).map(padded))?,
        );

        let stages = self.stages(&|_| 0);
        let layout = stages.binning_layout();
        if !layout.feedback.is_empty() {
            let about = "The packet that turns transform feedback on, with its specs.";
            recipe.memory_block("feedback_packets", about, probe(&[], |_| self.feedback(&layout.feedback))?);
            for (buffer, stride) in layout.feedback_strides.into_iter().enumerate() {
                recipe.constant(&format!("feedback_bytes_{buffer}"), stride, "What a vertex adds to that buffer.");
            }
        }
        let fragment = stages.fragment.launch;
        let targets = fragment.color_targets.iter().rev().fold(0, |all, target| all << 1 | u32::from(target.is_some()));
        recipe.constant("color_targets", targets, "A bit for each colour target that is written.");
        recipe.constant("early_z", (!fragment.no_early_z).into(), "1 if the depth test may run before the shader.");
        Ok(())
    }

    fn stages(&self, bits: Trial) -> Stages<'a> {
        let programs = self.pipeline.programs.iter().zip(&self.programs).map(|(program, &[code, uniforms])| Placed {
            launch: &program.launch,
            code: code_word(self.version, program, bits(code)),
            uniforms: bits(uniforms),
        });
        Stages::of(programs).expect("the pipeline has a vertex and a fragment shader, and both variants of a stage")
    }

    fn feedback(&self, specs: &[crate::FeedbackSpec]) -> Packed {
        let mut bytes = Vec::new();
        Packet::FeedbackSpecs(FeedbackSpecs { specs: specs.len() as u32, enabled: true })
            .encode(self.version, &mut bytes)?;
        specs.iter().try_for_each(|spec| FeedbackSpec::from(spec).pack(self.version, &mut bytes))?;
        Ok(padded(bytes))
    }
}

fn padded(packets: Vec<u8>) -> Vec<u8> {
    [vec![NOP; packets.len().wrapping_neg() % 4], packets].concat()
}

/// How the values of one attribute record are named and described.
struct AttributeName {
    prefix: String,
    location: u8,
}

impl AttributeName {
    fn value(&self, recipe: &mut Recipe, suffix: &str, about: &str) -> Factor {
        let (name, about) = (format!("{}_{suffix}", self.prefix), format!("Location {}: {about}.", self.location));
        recipe.keyed(about.clone(), || Value { name, ty: Type::U32, length: 1, about })
    }
}

impl Fetch {
    fn new(recipe: &mut Recipe, version: Version, vertex: &Program, location: u8) -> Self {
        let (prefix, declared) = declaration(vertex, location);
        let name = AttributeName { prefix, location };
        let address = name.value(recipe, "address", "the GPU address of the first vertex's attribute");
        let stride = Some(name.value(recipe, "stride", "the bytes from one vertex to the next"));
        let format_and_last_index = records_of(version).add_format(recipe, version, &name, declared);
        Self { address, stride, format_and_last_index, declared }
    }
}

/// A location's name, and its format if each component is a word.
fn declaration(vertex: &Program, location: u8) -> (String, AttributeRecord) {
    let (mut name, mut words, mut as_integer) = (None, 0, false);
    for input in vertex.inputs() {
        let Some(part) = location.checked_sub(input.location).filter(|&part| u32::from(part) < input.locations) else {
            continue;
        };
        let numbered = |name| if input.locations > 1 { format!("{name}_{part}") } else { name };
        name = name.or_else(|| identifier(&input.name).map(numbered));
        // A 64-bit vector is fetched as pairs of integers, and a long one goes on in the next location.
        let is_wide = input.number.bits == 64;
        let own = u32::from(input.component) + (u32::from(input.components) << u32::from(is_wide));
        words = words.max(if own > 4 && part % 2 == 1 { own - 4 } else { own.min(4) });
        as_integer |= is_wide || input.number.kind != NumberKind::Float;
    }
    let component_type = if as_integer { AttributeType::Int32 } else { AttributeType::F32 };
    let record = AttributeRecord { components: words % 4, component_type, as_integer, ..Default::default() };
    (name.unwrap_or_else(|| format!("location{location}")), record)
}
