//! The checker: the hardware's rules (H) along every path, and those of Linux's shader validator (K).
//!
//! The QPU has few interlocks, so code that breaks an H rule gives wrong results or hangs the GPU. Code that breaks a
//! K rule may be sound, but Linux will not load it.

mod kernel;
mod paths;
mod rule;
mod single;
mod thread;
mod trace;

pub use rule::{Rule, Violation};
pub use trace::Trace;

use super::Instruction;
use alloc::collections::BTreeSet;
use alloc::vec::Vec;

/// How a program is launched. It is threaded if it has a thread switch.
#[derive(Clone, Copy, Debug, Default)]
pub struct Context {
    /// It runs without Linux's validator, so the K rules do not apply.
    pub bare_metal: bool,
    /// For a vertex or coordinate shader whose record is known: how many words of attributes are loaded for it.
    pub attribute_words: Option<u32>,
}

/// Every rule that `code` breaks, in address order. A branch to a register or an absolute address is not followed.
pub fn check(code: &[Instruction], context: &Context) -> Vec<Violation> {
    let mut violations = BTreeSet::new();
    let mut report = |index, rule| violations.extend([Violation { index, rule }]);
    for (index, instruction) in code.iter().enumerate() {
        single::check(instruction, &mut |rule| report(index, rule));
    }
    paths::check(code, context, &mut report);
    if !context.bare_metal {
        kernel::check(code, &mut report);
    }
    violations.into_iter().collect()
}

fn is_threaded(code: &[Instruction]) -> bool {
    code.iter().any(|instruction| instruction.signal().switches())
}
