//! The order of the passes. Each runs only if the shader has something for it.

use crate::aliasing::mark_early_loads;
use crate::fold::Setting;
use crate::loops::{has_loops, plan_unrolling, reduce_strength, rotate_loops};
use crate::memory::combine_accesses;
use crate::motion::{hoist_invariants, sink};
use crate::reassociate::reassociate;
use crate::structure::has_control_flow;
use crate::texels::mark_exact_texels;
use crate::variables::{lower_arrays, promote, uses_locals};
use crate::{inline, remove_dead, simplify};
use qpuc_ir::Shader;

/// Each round can unroll one level of loops, and act on what the round before it exposed.
const MOST_ROUNDS: usize = 8;

/// What a GPU may lack.
#[derive(Clone, Copy, Debug)]
pub struct Abilities {
    /// Without scratch memory, local arrays become selects at far greater cost. The largest still ask for it.
    pub scratch: bool,
}

impl Abilities {
    pub const ALL: Self = Self { scratch: true };
}

/// [`optimise_for`] a GPU that lacks nothing.
pub fn optimise(shader: &mut Shader) {
    optimise_for(shader, Abilities::ALL);
}

/// Everything that runs before lowering. It leaves no routine and no local variable.
pub fn optimise_for(shader: &mut Shader, abilities: Abilities) {
    let _span = tracing::info_span!("optimise").entered();
    inline(shader);
    promote(shader);
    mark_early_loads(&mut shader.main);
    let setting = Setting::before_lowering(shader);
    let mut reshaped = clean(shader, setting, &[]);
    for _ in 0..MOST_ROUNDS {
        let promoted = promote(shader);
        let copies =
            if !promoted && has_loops(&shader.main) { plan_unrolling(shader, setting) } else { Default::default() };
        if !(promoted || !copies.is_empty() || reshaped && has_control_flow(&shader.main)) {
            break;
        }
        reshaped = clean(shader, setting, &copies);
    }
    if uses_locals(shader) {
        lower_arrays(shader, abilities);
        clean(shader, setting, &[]);
    }
    // Writes may have been found dead, and unrolling has set a loop's first loads apart.
    mark_early_loads(&mut shader.main);
    if combine_accesses(&mut shader.main) {
        clean(shader, setting, &[]);
    }
    reassociate(&mut shader.main);
    mark_exact_texels(&mut shader.main, shader.stage);
}

/// Everything that runs between lowering and selection.
pub fn optimise_lowered(shader: &mut Shader) {
    let _span = tracing::info_span!("optimise_lowered").entered();
    let setting = Setting::after_lowering(shader);
    if has_loops(&shader.main) {
        rotate_loops(&mut shader.main);
        // A 24-bit product is no longer linear in its operands, so those wait until strength has been reduced.
        clean(shader, Setting { lowered: false, ..setting }, &[]);
        hoist_invariants(&mut shader.main);
        reduce_strength(&mut shader.main);
    }
    clean(shader, setting, &[]);
    if has_control_flow(&shader.main) {
        sink(&mut shader.main);
    }
}

/// Says whether the control flow changed.
fn clean(shader: &mut Shader, setting: Setting, copies: &[u32]) -> bool {
    let outcome = simplify::run(&mut shader.main, setting, copies, true);
    remove_dead(&mut shader.main);
    outcome.reshaped
}

pub fn if_convert(shader: &mut Shader) {
    clean(shader, Setting::before_lowering(shader), &[]);
}

pub fn unroll(shader: &mut Shader) {
    let setting = Setting::before_lowering(shader);
    let copies = plan_unrolling(shader, setting);
    simplify::run(&mut shader.main, setting, &copies, false);
    remove_dead(&mut shader.main);
}
