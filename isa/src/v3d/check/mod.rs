//! The checker: every hardware rule that the code alone can show to be broken, along every path.
//!
//! The QPU has few interlocks, so code that breaks one of these gives wrong results or hangs the GPU.

mod effects;
mod paths;
mod rule;
mod single;
mod thread;
mod tlb;
mod tmu;
mod trace;

pub use rule::{Rule, Violation};
pub use trace::Trace;

use super::{Evidence, Instruction, Signals, Version};
use alloc::collections::BTreeSet;
use alloc::vec::Vec;
use effects::Effects;

/// How a program is launched. Rules that need a fact that is missing here go unchecked.
#[derive(Clone, Copy, Debug)]
pub struct Context<'a> {
    pub version: Version,
    /// Four threads share a QPU, rather than two.
    pub four_way: bool,
    pub starts_in_final_section: bool,
    /// Given for a fragment shader whose record is known.
    pub fragment: Option<Fragment>,
    /// The uniform stream, as far as it is known. In a texture config word only the bits below the address matter.
    pub uniforms: &'a [Option<u32>],
    /// Also forbid what rests on board tests alone.
    pub mesa_only: bool,
}

/// What a fragment shader's record declares.
#[derive(Clone, Copy, Debug, Default)]
pub struct Fragment {
    /// The implicit ones included.
    pub varyings: u32,
    pub writes_z: bool,
    /// The shader asks for early fragment tests, so it may change its mask without writing Z, and write nothing.
    pub early_tests: bool,
    /// The scoreboard is taken at the first thread switch rather than the last.
    pub waits_on_first_switch: bool,
}

impl Context<'_> {
    /// The context that assumes least: 2-way, and in the final section only if `code` has a single `thrsw`.
    pub fn for_code(version: Version, code: &[Instruction]) -> Self {
        let switches = code.iter().filter_map(Instruction::as_alu).filter(|alu| alu.signals.contains(Signals::THRSW));
        let starts_in_final_section = switches.count() <= 1;
        Self { version, four_way: false, starts_in_final_section, fragment: None, uniforms: &[], mesa_only: false }
    }
}

/// Every rule that `code` breaks, in address order. A branch to a register or an absolute address is not followed.
pub fn check(code: &[Instruction], context: &Context<'_>) -> Vec<Violation> {
    let mut violations = BTreeSet::new();
    if context.fragment.is_some() && context.starts_in_final_section {
        violations.insert(Violation { index: 0, rule: Rule::Ts4 });
    }
    for (index, instruction) in code.iter().enumerate() {
        let mut report = |rule| violations.extend([Violation { index, rule }]);
        let now = Effects::of(instruction, context.version);
        single::check(instruction, &now, context.version, context.four_way, &mut report);
        let evidence = instruction.evidence(context.version);
        report_if! { report;
            Ev1 if evidence == Evidence::Unconfirmed;
            Ev2 if evidence == Evidence::BoardTest && context.mesa_only;
        }
    }
    paths::check(code, context, &mut violations);
    violations.into_iter().collect()
}
