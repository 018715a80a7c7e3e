//! VC4's records, and its compute programs, which the host starts one at a time.

use super::{AttributeName, Dispatched, Draw, Fetch, Packed, Records, Trial};
use crate::ProgramStage;
use crate::output::recipe::{Factor, Recipe};
use crate::output::streams::place_in_dispatch;
use alloc::{vec, vec::Vec};
use qpuc_packets::control::PacketError;
use qpuc_packets::shader_record::AttributeRecord;
use qpuc_packets::table::Version;
use qpuc_packets::vc4;

pub struct Vc4;

impl Records for Vc4 {
    fn add_dispatch(&self, recipe: &mut Recipe, _: Version, dispatched: &Dispatched) -> Result<(), PacketError> {
        let Dispatched { launch, code, uniforms, .. } = *dispatched;
        place_in_dispatch(recipe);
        recipe.constant("programs_per_workgroup", launch.vc4_programs(), "The copies that run one workgroup.");
        let about = "1 if a workgroup's copies must all start together, with no others.";
        recipe.constant("uses_barrier", launch.uses_barrier.into(), about);
        let about = "One copy's entry in the table of programs to start.";
        recipe.memory_block("program", about, vec![uniforms.plus(0), code.plus(0)]);
        Ok(())
    }

    /// The shader converts the attributes, so their records have no format.
    fn add_format(&self, _: &mut Recipe, _: Version, _: &AttributeName, _: AttributeRecord) -> Option<[Factor; 2]> {
        None
    }

    fn records(&self, draw: &Draw, bits: Trial) -> Packed {
        let record = |fetch: &Fetch| vc4::shader_record::AttributeRecord {
            address: bits(fetch.address),
            stride: fetch.stride.map_or(0, bits),
            bytes: u32::MAX,
            ..Default::default()
        };
        let threaded = draw.pipeline.program(ProgramStage::Fragment).is_some_and(|program| program.threads > 1);
        Ok(draw.stages(bits).vc4_records(&Vec::from_iter(draw.attributes.iter().map(record)), threaded)?)
    }

    fn packets(&self, draw: &Draw, bits: Trial) -> Packed {
        let mut bytes = Vec::new();
        for packet in draw.stages(bits).vc4_packets(bits(draw.record)) {
            packet.encode(draw.version, &mut bytes)?;
        }
        Ok(bytes)
    }
}
