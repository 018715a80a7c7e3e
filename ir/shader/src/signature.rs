//! The result type that an operation has unless it is given another.

use crate::{
    Function, ImageOp, ImageOperand, MachineOp, Op, ResultWidth, Shader, SubgroupOp, SystemValue, Type, Value,
    VaryingMode,
};
use cranelift_entity::EntityRef;

impl Function {
    /// The type of a value that may not exist.
    pub(crate) fn type_or_word(&self, value: Option<&Value>) -> Type {
        value.filter(|value| value.index() < self.len()).map_or(Type::B32, |&value| self[value].ty)
    }

    /// What its `return` passes.
    pub fn result_type(&self) -> Type {
        let result = self.values().next_back().and_then(|last| self.args(last).first());
        result.map_or(Type::VOID, |result| self.type_or_word(Some(result)))
    }
}

/// The only possible type, for most operations. The text form leaves this one out.
pub(crate) fn usual_type(shader: &Shader, function: &Function, op: &Op, args: &[Value]) -> Type {
    let operand = |position: usize| function.type_or_word(args.get(position));
    match *op {
        Op::Alu(op) => match op.result_width() {
            ResultWidth::Operand(position) => operand(position).component(),
            ResultWidth::Fixed(bits) => Type::scalar(bits),
            ResultWidth::Chosen => Type::B32,
        },
        Op::Vec => Type::vector(operand(0).bits, args.len().min(4) as u8),
        Op::Extract(_) => operand(0).component(),
        Op::Call(routine) => shader.routines.get(routine).map_or(Type::VOID, Function::result_type),
        Op::Atomic(..) | Op::AtomicVar(_) => function.type_or_word(args.last()),
        Op::Image(access) => match access.op {
            ImageOp::Store => Type::VOID,
            ImageOp::Sample if access.has(ImageOperand::Reference) => Type::B32,
            ImageOp::Levels | ImageOp::Samples | ImageOp::Atomic(_) => Type::B32,
            ImageOp::QueryLod => Type::vector(32, 2),
            ImageOp::Size => Type::vector(32, access.image.size_components()),
            ImageOp::Sample | ImageOp::Gather { .. } | ImageOp::Fetch | ImageOp::Load => Type::vector(32, 4),
        },
        Op::Subgroup(op) => match op {
            SubgroupOp::Elect | SubgroupOp::Any | SubgroupOp::All => Type::BOOL,
            SubgroupOp::AllEqual | SubgroupOp::AllFloatEqual => Type::BOOL,
            SubgroupOp::Ballot => Type::B32,
            _ => operand(0),
        },
        Op::Ddx | Op::Ddy | Op::Machine(MachineOp::Shuffle | MachineOp::Rotate(_) | MachineOp::FillInactive) => {
            operand(0)
        }
        Op::IsHelper | Op::Machine(MachineOp::Helpers) | Op::System(SystemValue::FrontFacing, _) => Type::BOOL,
        Op::Clock => Type::B64,
        Op::Machine(MachineOp::Vc4(op)) if !op.has_result() => Type::VOID,
        Op::Machine(MachineOp::Varying(VaryingMode::Terms)) => Type::vector(32, 2),
        Op::If | Op::Else | Op::Block | Op::Loop | Op::End | Op::Exit(_) | Op::Continue(_) | Op::Return => Type::VOID,
        Op::StoreVar { .. } | Op::StoreIo(_) | Op::Store(_) | Op::Barrier(_) => Type::VOID,
        Op::Demote | Op::Terminate | Op::EmitVertex { .. } | Op::EndPrimitive { .. } => Type::VOID,
        Op::Machine(
            MachineOp::StoreVpm | MachineOp::Store { .. } | MachineOp::SetSampleMask | MachineOp::StoreTile { .. },
        ) => Type::VOID,
        _ => Type::B32,
    }
}
