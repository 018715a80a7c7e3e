//! The order of the passes. Each runs only if the shader has something for it.

use crate::aliasing::mark_early_loads;
use crate::fold::Setting;
use crate::loops::{has_loops, plan_unrolling, reduce_strength, rotate_loops, widen_loops};
use crate::memory::{combine_accesses, forward_own_slots, join_stores, shuffle_reductions};
use crate::motion::{hoist_invariants, lift_addresses, sink};
use crate::reassociate::reassociate;
use crate::structure::has_control_flow;
use crate::texels::mark_exact_texels;
use crate::variables::{lower_arrays, promote, uses_locals};
use crate::{inline, remove_dead, simplify};
use qpuc_ir::{Shader, Stage, Watch};

/// Each round can unroll one level of loops, and act on what the round before it exposed.
const MOST_ROUNDS: usize = 8;

/// What a GPU may lack.
#[derive(Clone, Copy, Debug)]
pub struct Abilities {
    /// Without scratch memory, local arrays become selects at far greater cost. The largest still ask for it.
    pub scratch: bool,
    /// A lookup can load several words.
    pub vectors: bool,
    /// A lane can take a value from another.
    pub shuffles: bool,
    /// Without it, a loop whose counter picks a texture or a buffer is unrolled at any cost.
    pub descriptor_indexing: bool,
}

impl Abilities {
    pub const ALL: Self = Self { scratch: true, vectors: true, shuffles: true, descriptor_indexing: true };
}

/// [`optimise_for`] a GPU that lacks nothing.
pub fn optimise(shader: &mut Shader) {
    optimise_for(shader, Abilities::ALL, Watch::OFF);
}

/// Everything that runs before lowering. It leaves no routine and no local variable.
pub fn optimise_for(shader: &mut Shader, abilities: Abilities, watch: Watch<'_>) {
    let _span = tracing::info_span!("optimise").entered();
    let mut passes = Passes { shader, watch };
    inline(passes.shader);
    passes.run("variables_to_ssa", promote);
    passes.run("mark_early_loads", |shader| mark_early_loads(&mut shader.main));
    let setting = Setting::before_lowering(passes.shader);
    let mut reshaped = passes.clean(setting, &[]);
    reshaped |= passes.run("join_stores", |shader| join_stores(&mut shader.main));
    for _ in 0..MOST_ROUNDS {
        let promoted = promote(passes.shader);
        if promoted {
            watch.after("variables_to_ssa", passes.shader);
        }
        let may_unroll = !promoted && has_loops(&passes.shader.main);
        let copies = if may_unroll { plan_unrolling(passes.shader, setting, abilities) } else { Default::default() };
        if !(promoted || !copies.is_empty() || reshaped && has_control_flow(&passes.shader.main)) {
            break;
        }
        reshaped = passes.clean(setting, &copies);
    }
    if uses_locals(passes.shader) {
        passes.run("lower_arrays", |shader| lower_arrays(shader, abilities));
        passes.clean(setting, &[]);
    }
    // Writes may have been found dead, and unrolling has set a loop's first loads apart.
    passes.run("mark_early_loads", |shader| mark_early_loads(&mut shader.main));
    if passes.shader.stage == Stage::Compute {
        let shuffled = abilities.shuffles && passes.run("shuffle_reductions", shuffle_reductions);
        if abilities.vectors && passes.run("widen_loops", |shader| widen_loops(&mut shader.main)) || shuffled {
            passes.clean(setting, &[]);
        }
    }
    let forwarded = passes.run("forward_own_slots", forward_own_slots);
    if passes.run("combine_accesses", |shader| combine_accesses(&mut shader.main)) || forwarded {
        passes.clean(setting, &[]);
    }
    passes.run("reassociate", |shader| reassociate(&mut shader.main));
    passes.run("mark_exact_texels", |shader| mark_exact_texels(&mut shader.main, shader.stage));
}

/// Everything that runs between lowering and selection.
pub fn optimise_lowered(shader: &mut Shader, watch: Watch<'_>) {
    let _span = tracing::info_span!("optimise_lowered").entered();
    let setting = Setting::after_lowering(shader);
    let mut passes = Passes { shader, watch };
    if has_loops(&passes.shader.main) {
        passes.run("rotate_loops", |shader| rotate_loops(&mut shader.main));
        passes.run("lift_addresses", |shader| lift_addresses(&mut shader.main));
        // A 24-bit product is no longer linear in its operands, so those wait until strength has been reduced.
        passes.clean(Setting { lowered: false, ..setting }, &[]);
        passes.run("hoist_invariants", |shader| hoist_invariants(&mut shader.main));
        passes.run("reduce_strength", |shader| reduce_strength(&mut shader.main));
    }
    passes.clean(setting, &[]);
    if has_control_flow(&passes.shader.main) {
        passes.run("sink", |shader| sink(&mut shader.main));
    }
}

/// Runs passes on a shader, and shows it after each under the pass's name in [`crate::PASSES`].
struct Passes<'a> {
    shader: &'a mut Shader,
    watch: Watch<'a>,
}

impl Passes<'_> {
    fn run<T>(&mut self, name: &'static str, pass: impl FnOnce(&mut Shader) -> T) -> T {
        let result = pass(self.shader);
        self.watch.after(name, self.shader);
        result
    }

    /// Simplifies, making the `copies` of loops that unrolling has planned. Says whether the control flow changed.
    fn clean(&mut self, setting: Setting, copies: &[u32]) -> bool {
        let name = if copies.is_empty() { "simplify" } else { "unroll" };
        let outcome = self.run(name, |shader| simplify::run(&mut shader.main, setting, copies, true));
        self.run("remove_dead", |shader| remove_dead(&mut shader.main));
        outcome.reshaped
    }
}

pub fn if_convert(shader: &mut Shader) {
    let setting = Setting::before_lowering(shader);
    Passes { shader, watch: Watch::OFF }.clean(setting, &[]);
}

pub fn unroll(shader: &mut Shader) {
    let setting = Setting::before_lowering(shader);
    let copies = plan_unrolling(shader, setting, Abilities::ALL);
    simplify::run(&mut shader.main, setting, &copies, false);
    remove_dead(&mut shader.main);
}
