//! What lowering must know of a function before it starts to copy it.

use qpuc_ir::{EntityRef, Function, ImageOp, MachineOp, Op, SecondaryMap, Space, SystemValue, Value, table};

#[derive(Default)]
pub(crate) struct Survey {
    /// A bit for each of a value's components that something reads.
    pub used: SecondaryMap<Value, u8>,
    /// The first position after the varyings, where what many instructions share is computed.
    pub body_start: usize,
    pub uses_shared: bool,
    pub uses_scratch: bool,
    pub uses_atomics: bool,
    pub uses_clock: bool,
    pub uses_invocation_index: bool,
}

impl Survey {
    pub fn of(function: &Function) -> Self {
        let mut survey = Self { used: table(function.len(), 0), ..Self::default() };
        for (value, inst) in function.iter() {
            let components = if let Op::Extract(component) = inst.op { 1 << component } else { 0xf };
            for &arg in function.args(value) {
                survey.used[arg] |= components;
            }
            match inst.op {
                Op::Machine(MachineOp::Varying(_)) => survey.body_start = value.index() + 1,
                Op::Clock => survey.uses_clock = true,
                Op::System(
                    SystemValue::LocalInvocationId
                    | SystemValue::LocalInvocationIndex
                    | SystemValue::GlobalInvocationId
                    | SystemValue::SubgroupId,
                    _,
                ) => survey.uses_invocation_index = true,
                Op::Image(access) if matches!(access.op, ImageOp::Atomic(_)) => survey.uses_atomics = true,
                ref op => {
                    survey.uses_atomics |= matches!(op, Op::Atomic(..));
                    survey.uses_shared |= op.space() == Some(Space::Shared);
                    survey.uses_scratch |= op.space() == Some(Space::Scratch);
                }
            }
        }
        survey
    }
}
