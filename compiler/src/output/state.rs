//! The constants that say what a draw was compiled for.

use super::recipe::Recipe;
use crate::{ColorTarget, Interpolation, Launch, Pipeline, ProgramStage, State, TextureFormat, Topology};
use alloc::{format, string::String};
use qpuc_isa::Family;

pub fn add(recipe: &mut Recipe, pipeline: &Pipeline) {
    let Some(Launch::Fragment(fragment)) = pipeline.program(ProgramStage::Fragment).map(|program| &program.launch)
    else {
        return;
    };
    for (index, target) in fragment.color_targets.iter().enumerate() {
        target.iter().for_each(|target| color_target(recipe, index, target));
    }
    let has_flat = fragment.varyings.iter().any(|varying| varying.interpolation == Interpolation::Flat);
    let is_vulkan = pipeline.program(ProgramStage::Vertex).is_some_and(|vertex| !vertex.opengl);
    let about = "1 if each primitive's first vertex must be sent last, since VC4 takes flat values from the last.";
    let is_reordered = pipeline.target.family() == Family::Vc4 && has_flat && is_vulkan;
    recipe.constant("sends_first_vertex_last", is_reordered.into(), about);
    let Some(state) = &pipeline.state else { return };
    let about = "1 if it is for the depth test. On VC4 that works only if this is 1.";
    recipe.constant("depth_test", state.depth_test.into(), about);
    recipe.constant("samples", if state.multisample { 4 } else { 1 }, "The samples in a pixel.");
    let about = "The vertices of a primitive that it is for, such as 3 for triangles.";
    recipe.constant("primitive_vertices", state.topology.unwrap_or(Topology::Triangles).vertices(), about);
    formats(recipe, pipeline, state);
}

fn color_target(recipe: &mut Recipe, index: usize, target: &ColorTarget) {
    let mut add = |name, value, about: &str| recipe.constant(&format!("color{index}_{name}"), value, about);
    add("bits", u32::from_le_bytes(target.bits), &format!("That target has channels of {} bits.", widths(target.bits)));
    add("number", target.number as u32, "Its channels are 0 unorm, 1 sRGB, 2 float, 3 uint or 4 sint.");
    add("swaps_red_blue", target.swap_red_blue.into(), "1 if blue comes first in it.");
    add("blends", target.blend.is_some().into(), "1 if the shader blends, so that the GPU must not.");
}

/// Only VC4's code depends on these.
fn formats(recipe: &mut Recipe, pipeline: &Pipeline, state: &State) {
    let in_code = pipeline.target.family() == Family::Vc4;
    let is_plain = !in_code || state.texture_formats.iter().all(|(_, format)| *format == TextureFormat::default());
    recipe.constant("rgba8_textures", is_plain.into(), "1 if every texture may be plain RGBA8.");
    for location in (0..u8::MAX).filter(|_| in_code) {
        let Some(format) = state.attribute_format(location) else { continue };
        let about = format!("That attribute is read as {:?}, with {} bits.", format.encoding, widths(format.bits));
        recipe.constant(&format!("location{location}_bits"), u32::from_le_bytes(format.bits), &about);
    }
}

fn widths([red, green, blue, alpha]: [u8; 4]) -> String {
    format!("{red}, {green}, {blue} and {alpha}")
}
