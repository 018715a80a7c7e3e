//! Internal to qpuc, with no stable interface: the optimiser.

#![no_std]
#![forbid(unsafe_code)]

extern crate alloc;

mod aliasing;
mod cost;
mod dead;
mod divergence;
mod fold;
mod inline;
mod loops;
mod memory;
mod motion;
mod pipeline;
mod reassociate;
mod simplify;
mod structure;
mod texels;
mod variables;

pub use cost::{cost, is_fixed};
pub use dead::remove_dead;
pub use divergence::Divergence;
pub use fold::Range;
pub use inline::inline;
pub use loops::{LoopLength, loop_lengths};
pub use pipeline::{Abilities, optimise, optimise_for, optimise_lowered};
pub use simplify::simplify;
pub use structure::{Construct, Structure};
pub use variables::variables_to_ssa;

use qpuc_ir::{Shader, Watch};

/// A pass that can be run by name.
#[derive(Clone, Copy, Debug)]
pub struct Pass {
    pub name: &'static str,
    pub summary: &'static str,
    pub run: fn(&mut Shader),
}

const fn pass(name: &'static str, summary: &'static str, run: fn(&mut Shader)) -> Pass {
    Pass { name, summary, run }
}

pub const PASSES: &[Pass] = &[
    pass("inline", "Replace calls with the bodies of their routines", inline),
    pass("variables_to_ssa", "Turn locals with constant indices into values", variables_to_ssa),
    pass("lower_arrays", "Turn the other locals into selects or memory", |shader| {
        variables::lower_arrays(shader, Abilities::ALL)
    }),
    pass("mark_early_loads", "Find the read-only loads that no write can come before", |shader| {
        aliasing::mark_early_loads(&mut shader.main)
    }),
    pass("simplify", "Fold, share and tidy control flow", |shader| simplify(&mut shader.main)),
    pass("remove_dead", "Drop what has no effect", |shader| remove_dead(&mut shader.main)),
    pass("if_convert", "Simplify, and turn cheap conditionals into selects", pipeline::if_convert),
    pass("unroll", "Unroll the loops for which it pays", pipeline::unroll),
    pass("widen_loops", "Run several iterations at once where their loads make a vector", |shader| {
        _ = loops::widen_loops(&mut shader.main)
    }),
    pass("rotate_loops", "Move loop tests to the bottom", |shader| _ = loops::rotate_loops(&mut shader.main)),
    pass("lift_addresses", "Move addresses out of the short conditionals in loops", |shader| {
        motion::lift_addresses(&mut shader.main)
    }),
    pass("hoist_invariants", "Move invariant code out of loops", |shader| motion::hoist_invariants(&mut shader.main)),
    pass("reduce_strength", "Step addresses in loops by addition", |shader| {
        _ = loops::reduce_strength(&mut shader.main)
    }),
    pass("reassociate", "Regroup products and sums around what they share", |shader| {
        _ = reassociate::reassociate(&mut shader.main)
    }),
    pass("sink", "Move values down to their uses", |shader| motion::sink(&mut shader.main)),
    pass("combine_accesses", "Vectorise and forward memory", |shader| _ = memory::combine_accesses(&mut shader.main)),
    pass("join_stores", "Make one store of those that end a conditional's arms", |shader| {
        _ = memory::join_stores(&mut shader.main)
    }),
    pass("shuffle_reductions", "Keep the last steps of a reduction in one subgroup's registers", |shader| {
        _ = memory::shuffle_reductions(shader)
    }),
    pass("forward_own_slots", "Remember the shared memory that only one invocation writes", |shader| {
        _ = memory::forward_own_slots(shader)
    }),
    pass("shrink_loads", "Load only the components that are used", |shader| memory::shrink_loads(&mut shader.main)),
    pass("mark_exact_texels", "Keep the full precision of texels that become integers", |shader| {
        texels::mark_exact_texels(&mut shader.main, shader.stage)
    }),
    pass("optimise", "Everything that runs before lowering", optimise),
    pass("optimise_lowered", "Everything that runs after lowering", |shader| optimise_lowered(shader, Watch::OFF)),
];
