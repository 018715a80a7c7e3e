//! VC4's coordinate and vertex threads, and the fetch of their attributes.

use qpuc_packets::table::Version;

use super::header::Header;
use super::segment::Segment;
use crate::draw::records::Draw;
use crate::draw::records::vc4::Programs;
use crate::draw::state::Pass;
use crate::error::{Error, Result};
use crate::machine::Machine;
use crate::vc4::{Program, Role, run_shader};
use crate::vector::{TrackedWord, Vector};

/// What lanes with no vertex hold: the extremes of floats, of floats that fit an integer, and of integers. Those are
/// the likeliest to prolong a loop.
const GARBAGE: [u32; 10] =
    [0x7f7f_ffff, 0, 0x4eff_ffff, 0xceff_ffff, 0xff7f_ffff, 0x7f80_0000, 1, 0x8000_0000, 0x7fff_ffff, 0xffff_ffff];

/// Runs a pass's shader on up to 16 vertices.
pub(super) fn shade(
    programs: &Programs,
    machine: &mut Machine,
    draw: &Draw,
    pass: Pass,
    vertices: &[u32],
) -> Result<Segment> {
    let (record, inputs) = (&programs.record, input_rows(programs, machine, pass, vertices)?);
    let outputs = Header::of(Version::Vc4, pass).rows(draw) + pass.choose(0, draw.interface.varyings);
    let (input_rows, rows) = (inputs.len(), inputs.len().max(outputs));
    let mut segment = Segment::new(inputs, rows, vertices.len())?;
    let program = pass.choose(
        Program { code: record.coordinate_code, uniforms: record.coordinate_uniforms },
        Program { code: record.vertex_code, uniforms: record.vertex_uniforms },
    );
    run_shader(machine, program, Role::Vertex { input_rows }, segment.masks(), &mut segment)?;
    match segment.first_unwritten(outputs) {
        Some(row) => Err(Error::rule("VP3", format!("{pass:?} leaves row {row} of {outputs} unwritten"))),
        None => Ok(segment),
    }
}

/// Bytes that no attribute fills are undefined. Mesa relies on an attribute that is too long
/// being cut short by the next one, or by the input's end.
fn input_rows(programs: &Programs, machine: &mut Machine, pass: Pass, vertices: &[u32]) -> Result<Vec<Vector>> {
    let record = &programs.record;
    let chosen = pass.choose(record.coordinate_attributes, record.vertex_attributes);
    let total = pass.choose(record.coordinate_input_bytes, record.vertex_input_bytes);
    if chosen == 0 || total == 0 {
        return Err(Error::rule("H33", format!("{pass:?} loads no attribute")));
    }
    let garbage = |row: usize, lane: usize| TrackedWord::new(GARBAGE[(lane + 3 * row) % GARBAGE.len()]);
    let unfilled =
        |row| Vector::from_fn(|lane| if lane < vertices.len() { TrackedWord::UNDEFINED } else { garbage(row, lane) });
    let mut rows = Vec::from_iter((0..total.div_ceil(4) as usize).map(unfilled));
    for (_, attribute) in programs.attributes.iter().enumerate().filter(|(number, _)| chosen >> number & 1 != 0) {
        let offset = pass.choose(attribute.coordinate_offset, attribute.vertex_offset);
        let bytes = attribute.bytes.min(total.saturating_sub(offset));
        machine.step(bytes.div_ceil(4).into())?;
        for (lane, &vertex) in vertices.iter().enumerate() {
            let start = attribute.address.wrapping_add(vertex * attribute.stride);
            for byte in 0..bytes {
                let (row, shift) = (&mut rows[(offset + byte) as usize / 4], 8 * ((offset + byte) % 4));
                let (old, new) = (row.get(lane), machine.memory.load(start.wrapping_add(byte), 1)?);
                let merge = |old: u32, new: u32| old & !(0xff << shift) | new << shift;
                row.set(
                    lane,
                    TrackedWord { bits: merge(old.bits, new.bits), undefined: merge(old.undefined, new.undefined) },
                );
            }
        }
    }
    Ok(rows)
}
