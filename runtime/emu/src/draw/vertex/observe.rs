//! Shows what the shaders ahead of the rasteriser wrote, whether or not any of it would be drawn.

use super::shade;
use super::shaded::{Input, Shaded};
use crate::draw::records::Draw;
use crate::draw::state::Pass;
use crate::error::Result;
use crate::machine::Machine;

/// Gives the hook, if there is one, each corner that was binned and then each that the rendering variants make.
pub(crate) fn corners(machine: &mut Machine, draw: &Draw, instance: u32, inputs: &[Input], binned: &Shaded) -> Result {
    let Some(mut hook) = machine.corner_hook.take() else { return Ok(()) };
    let mut report = |is_rendering, shaded: &Shaded| {
        for rows in shaded.primitives.iter().flat_map(|primitive| shaded.corners(primitive)) {
            hook(is_rendering, rows.iter().map(|word| word.defined()).collect());
        }
    };
    report(false, binned);
    let result = shade(machine, draw, Pass::Rendering, instance, inputs).map(|rendered| report(true, &rendered));
    machine.corner_hook = Some(hook);
    result
}
