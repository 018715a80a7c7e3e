//! Internal to qpuc, with no stable interface: the optimiser.

#![no_std]
#![forbid(unsafe_code)]

extern crate alloc;

mod cost;
mod dead;
mod divergence;
mod fold;
mod inline;
mod loops;
mod simplify;
mod structure;
mod variables;

pub use dead::remove_dead;
pub use divergence::Divergence;
pub use inline::inline;
pub use simplify::simplify;
pub use variables::variables_to_ssa;

use fold::Setting;
use qpuc_ir::Shader;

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
    pass("lower_arrays", "Turn the other locals into selects or memory", variables::lower_arrays),
    pass("simplify", "Fold, share and tidy control flow", |shader| simplify(&mut shader.main)),
    pass("remove_dead", "Drop what has no effect", |shader| remove_dead(&mut shader.main)),
    pass("optimise", "Everything that runs before lowering", optimise),
    pass("optimise_lowered", "Everything that runs after lowering", optimise_lowered),
];

pub fn optimise(shader: &mut Shader) {
    inline(shader);
    let setting = Setting::before_lowering(shader);
    for _ in 0..4 {
        variables::promote(shader);
        let outcome = simplify::run(&mut shader.main, setting, &[], true);
        remove_dead(&mut shader.main);
        if !outcome.reshaped {
            break;
        }
    }
    variables::lower_arrays(shader);
}

pub fn optimise_lowered(shader: &mut Shader) {
    let setting = Setting::after_lowering(shader);
    simplify::run(&mut shader.main, setting, &[], true);
    remove_dead(&mut shader.main);
}
