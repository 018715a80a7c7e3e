//! The recipe for a dispatch's words, or for a draw's records and the packets that select them.
//!
//! The layouts are those of `qpuc-packets`. A block is packed once with every value 0 and once more for each value,
//! and the words that change show where that value goes.

use super::names::identifier;
use super::recipe::{Block, Factor, Recipe, Type, Value, Word};
use super::streams::{place_in_dispatch, workgroups};
use crate::{Attribute, ComputeLaunch, Error, ErrorKind, Launch, NumberKind, Pipeline, Program, ProgramStage};
use alloc::{format, string::String, vec, vec::Vec};
use qpuc_packets::control::binning::{FeedbackSpec, FeedbackSpecs};
use qpuc_packets::control::{Packet, PacketError};
use qpuc_packets::dispatch::{Dispatch, workgroups_per_supergroup};
use qpuc_packets::shader_record::{AttributeRecord, AttributeType, CodeWord};
use qpuc_packets::stages::{self, Placed, Stages};
use qpuc_packets::table::{Record, Version};
use qpuc_packets::vc4;

/// Both kinds of chip skip this opcode.
const NOP: u8 = 1;
/// An address that is aligned enough for every field.
const TRIAL_ADDRESS: u32 = 32;

type Packed = Result<Vec<u8>, PacketError>;
/// Gives each value's bits while a block is packed.
type Trial<'a> = &'a dyn Fn(Factor) -> u32;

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
fn probe(values: &[(Factor, u32)], pack: impl Fn(Trial) -> Packed) -> Result<Vec<Word>, PacketError> {
    let word = |bytes: &[u8]| u32::from_le_bytes([bytes[0], bytes[1], bytes[2], bytes[3]]);
    let mut words = Vec::from_iter(pack(&|_| 0)?.chunks_exact(4).map(word).map(Word::constant));
    for &(value, trial) in values {
        let tried = pack(&|asked| if asked.value == value.value { trial } else { 0 })?;
        for (known, tried) in words.iter_mut().zip(tried.chunks_exact(4).map(word)) {
            if tried != known.constant {
                *known = Word { scale: tried.wrapping_sub(known.constant) / trial, ..value.plus(known.constant) };
            }
        }
    }
    Ok(words)
}

fn code_word(version: Version, program: &Program, address: u32) -> CodeWord {
    CodeWord::new(version, address, program.threads, program.starts_in_final_section)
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
    if version == Version::Vc4 {
        place_in_dispatch(recipe);
        recipe.constant("programs_per_workgroup", launch.vc4_programs(), "The copies that run one workgroup.");
        let about = "1 if a workgroup's copies must all start together, with no others.";
        recipe.constant("uses_barrier", launch.uses_barrier.into(), about);
        let about = "One copy's entry in the table of programs to start.";
        recipe.memory_block("program", about, vec![uniforms.plus(0), code.plus(0)]);
        return Ok(());
    }
    let size = launch.workgroup_size.iter().product();
    let packed = workgroups_per_supergroup(launch, size, u32::from(qpus) * program.threads);
    let one = Dispatch::sized([1; 3], size, packed).unwrap_or_default();
    let mut words = probe(&[(code, TRIAL_ADDRESS), (uniforms, TRIAL_ADDRESS)], |bits| {
        let CodeWord { address, four_way, starts_in_final_section, propagate_nans } =
            code_word(version, program, bits(code));
        let dispatch = Dispatch {
            code: address,
            uniforms: bits(uniforms),
            four_way,
            starts_in_final_section,
            propagate_nans,
            ..one
        };
        let mut bytes = Vec::new();
        dispatch.pack(version, &mut bytes)?;
        Ok(bytes)
    })?;
    // These words count the workgroups along each axis, and the batches. Only workgroups that fill whole batches
    // share a supergroup, so every workgroup adds as many batches as the first.
    let axes = [0u8, 1, 2].map(|axis| groups.at(axis));
    for (index, factors) in [(0, &axes[..1]), (1, &axes[1..2]), (2, &axes[2..]), (4, &axes)] {
        let scale = if index == 4 { one.batches } else { words[index].constant };
        words[index] = Word { constant: words[index].constant.wrapping_sub(scale), scale, factors: factors.into() };
    }
    let about = "The dispatch's CFG0 to CFG6, which are the `cfg` of `drm_v3d_submit_csd`.".into();
    recipe.blocks.push(Block { name: "dispatch".into(), about, registers: true, words });
    Ok(())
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
    /// On V3D.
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
        let is_d0 =
            (version == Version::V71 && pipeline.revision == 0).then(|| recipe.integer("from_revision_10", about));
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
            _ => "",
        };
        let about = &format!("The shader record, followed by its attribute records.{only_for}");
        let mut record = probe(&values, |bits| self.records(bits))?;
        // A format's byte is all the user's, so the type that it was packed with must go.
        let formats = Vec::from_iter(self.attributes.iter().filter_map(|it| Some(it.format_and_last_index?[0].value)));
        for word in record.iter_mut().filter(|word| word.factors.iter().any(|it| formats.contains(&it.value))) {
            word.constant &= !0xff;
        }
        recipe.memory_block("record", about, record);
        let about = "Packets for the binning list that select the record and set up its varyings. A draw comes next.";
        recipe.memory_block("packets", about, probe(&values, |bits| self.packets(bits))?);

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

    fn records(&self, bits: Trial) -> Packed {
        let stages = self.stages(bits);
        let stride = |fetch: &Fetch| fetch.stride.map_or(0, bits);
        if self.version == Version::Vc4 {
            let record = |fetch: &Fetch| vc4::shader_record::AttributeRecord {
                address: bits(fetch.address),
                stride: stride(fetch),
                bytes: u32::MAX,
                ..Default::default()
            };
            let threaded = self.pipeline.program(ProgramStage::Fragment).is_some_and(|program| program.threads > 1);
            return Ok(stages.vc4_records(&Vec::from_iter(self.attributes.iter().map(record)), threaded)?);
        }
        let record = |fetch: &Fetch| {
            // The format's fields start at bit 0 of their word, with the number of components.
            let given = |[format, last_index]: [Factor; 2]| AttributeRecord {
                components: bits(format),
                last_index: bits(last_index),
                ..Default::default()
            };
            let record = fetch.format_and_last_index.map_or(fetch.declared, given);
            AttributeRecord { address: bits(fetch.address), stride: stride(fetch), ..record }
        };
        let attributes = Vec::from_iter(self.attributes.iter().map(record));
        let version = if self.is_d0.map(bits) == Some(1) { Version::V71D0 } else { self.version };
        let mut bytes = stages.records(version, &attributes, 0)?;
        if self.version == Version::V42 {
            let defaults = bytes.len().next_multiple_of(16);
            bytes = stages.records(self.version, &attributes, bits(self.record) + defaults as u32)?;
            bytes.resize(defaults, 0);
            bytes.extend(stages::default_attributes(&Vec::from_iter(self.attributes.iter().map(|it| it.declared))));
        }
        Ok(bytes)
    }

    /// The record's address comes last, so padding at the front makes it a whole word.
    fn packets(&self, bits: Trial) -> Packed {
        let (stages, address, mut bytes) = (self.stages(bits), bits(self.record), Vec::new());
        if self.version == Version::Vc4 {
            stages.vc4_packets(address).iter().try_for_each(|packet| packet.encode(self.version, &mut bytes))?;
        } else {
            let mut packets =
                stages::varying_packets(stages.fragment.launch).into_iter().chain(stages.packets(address));
            packets.try_for_each(|packet| packet.encode(self.version, &mut bytes))?;
        }
        Ok(padded(bytes))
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

impl Fetch {
    fn new(recipe: &mut Recipe, version: Version, vertex: &Program, location: u8) -> Self {
        let (name, declared) = declaration(vertex, location);
        let mut value = |suffix: &str, about: &str| {
            let about = format!("Location {location}: {about}.");
            recipe.keyed(about.clone(), || Value { name: format!("{name}_{suffix}"), ty: Type::U32, length: 1, about })
        };
        let address = value("address", "the GPU address of the first vertex's attribute");
        let stride = Some(value("stride", "the bytes from one vertex to the next"));
        if version == Version::Vc4 {
            return Self { address, stride, format_and_last_index: None, declared };
        }
        let format = value("format", "bits 0 to 7 and 16 to 31 of the attribute record's second word");
        let last_index = value("last_index", "the last vertex that may be read");
        let mut bytes = Vec::new();
        if declared.pack(version, &mut bytes).is_ok() {
            let about = "The format of an attribute that is stored as the shader declares it.";
            recipe.constant(&format!("{name}_format"), bytes[4].into(), about);
        }
        Self { address, stride, format_and_last_index: Some([format, last_index]), declared }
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
