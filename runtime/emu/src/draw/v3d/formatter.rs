//! The texture formatting unit.

use qpuc_packets::formatting::Formatting;
use qpuc_packets::job::Tfu;
use qpuc_packets::tiling::{Surface, microtile_size};

use crate::behaviour::Behaviour;
use crate::error::{Error, Result};
use crate::machine::Machine;

/// Copies an image into another tiling.
pub(crate) fn format_texture(machine: &mut Machine, job: &Tfu) -> Result {
    let version = machine.version;
    let job = Formatting::from_job(version, job)?;
    if job.mipmaps > 0 || job.skip_first_level {
        return Err(Error::unsupported("making mipmaps with the formatting unit"));
    }
    let texel_bytes = job.texel_type.texel_bytes();
    let block_height = 2 * microtile_size(texel_bytes)[1];
    let surface = |tiling: Option<_>, pitch: u32, side: &str| {
        let tiling = tiling.ok_or_else(|| Error::unsupported(format!("this {side} layout of the formatting unit")))?;
        let pitch = pitch & 0xffff;
        Ok::<_, Error>(Surface { tiling, texel_bytes, row_bytes: pitch * texel_bytes, rows: pitch * block_height })
    };
    let output_pitch = match Behaviour::of(version).pads_formatted_height {
        true => job.height.div_ceil(block_height) + job.output_padding,
        false => job.output_pitch,
    };
    let input = surface(job.input_tiling(version), job.input_pitch, "input")?;
    let output = surface(job.output_tiling(version), output_pitch, "output")?;
    machine.step(u64::from(job.width) * u64::from(job.height))?;
    for (x, y) in (0..job.height).flat_map(|y| (0..job.width).map(move |x| (x, y))) {
        let (from, to) = (job.input.wrapping_add(input.offset(x, y)), job.output.wrapping_add(output.offset(x, y)));
        for offset in (0..texel_bytes).step_by(4) {
            let size = texel_bytes.min(4) as usize;
            let word = machine.memory.load(from.wrapping_add(offset), size)?;
            machine.memory.store(to.wrapping_add(offset), size, word)?;
        }
    }
    Ok(())
}
