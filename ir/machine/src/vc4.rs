//! What an instruction can have on VC4 alone, and VC4's names for what all QPUs have.

use crate::{Action, Dst, Inst, Src, UniformWord};
use qpuc_isa::v3d::{self, Rf};
use qpuc_isa::vc4::{Alu, File, Input, Magic, Op, Operand, Pack, Reg, Unpack};

/// Conversions on the way into an ALU and out of it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Conversions {
    /// Each gives a float.
    pub unpacks: [Unpack; 2],
    /// A partial pack keeps the other bits of the instruction's `prior`.
    pub pack: Pack,
    /// The special function that the ALU's result goes through, to come out in r4.
    pub special: Option<Magic>,
}

impl Conversions {
    pub const NONE: Self = Self { unpacks: [Unpack::None; 2], pack: Pack::None, special: None };
}

/// Registers are numbered from the two files in turn, so that a threaded shader has the first half.
pub const fn number_of(register: Reg) -> Rf {
    Rf::from_field(2 * register.index() + register.file() as u8)
}

pub fn register_at(number: Rf) -> Reg {
    Reg::new(File::ALL[usize::from(number.index() % 2)], number.index() / 2).expect("64 numbers fill both files")
}

/// The op with which an ALU does the action, if it can.
#[inline]
pub fn op_on(action: Action, alu: Alu) -> Option<Op> {
    if matches!(action, Action::Alu(v3d::Op::Mov)) {
        Some(Op::mov(alu))
    } else {
        only_op(action).filter(|op| op.runs_on(alu))
    }
}

/// For any action but a move, which has an op on each ALU.
#[inline(always)]
fn only_op(action: Action) -> Option<Op> {
    Some(match action {
        Action::Vc4(op) => op,
        Action::Rotate(_) => Op::V8min,
        Action::Alu(op) => match op {
            v3d::Op::Fmov | v3d::Op::Fmin => Op::Fmin,
            v3d::Op::Fadd => Op::Fadd,
            v3d::Op::Fsub => Op::Fsub,
            v3d::Op::Fmul => Op::Fmul,
            v3d::Op::Fmax => Op::Fmax,
            v3d::Op::Ftoiz => Op::Ftoi,
            v3d::Op::Itof => Op::Itof,
            v3d::Op::Add => Op::Add,
            v3d::Op::Sub => Op::Sub,
            v3d::Op::Min => Op::Min,
            v3d::Op::Max => Op::Max,
            v3d::Op::Shl => Op::Shl,
            v3d::Op::Shr => Op::Shr,
            v3d::Op::Asr => Op::Asr,
            v3d::Op::Ror => Op::Ror,
            v3d::Op::And => Op::And,
            v3d::Op::Or => Op::Or,
            v3d::Op::Xor => Op::Xor,
            v3d::Op::Not => Op::Not,
            v3d::Op::Clz => Op::Clz,
            _ => return None,
        },
        _ => return None,
    })
}

impl Inst {
    /// Whether VC4's add ALU and its mul ALU can run it. Only the first sets flags, and only the second packs unorms.
    pub fn vc4_alus(&self) -> [bool; 2] {
        let allowed = [!self.conversions.pack.is_unorm(), !self.flags.sets_flags()];
        match only_op(self.action) {
            Some(op) => [allowed[0] & op.runs_on(Alu::Add), allowed[1] & op.runs_on(Alu::Mul)],
            None if matches!(self.action, Action::Alu(v3d::Op::Mov)) => allowed,
            None => [false; 2],
        }
    }

    #[inline]
    pub fn reads_port(&self, operand: impl Into<Operand>) -> bool {
        let wanted = operand.into();
        matches!(self.srcs[0], Src::Port(port) if port == wanted)
            || matches!(self.srcs[1], Src::Port(port) if port == wanted)
    }

    /// Whether it starts DMA or waits for it, or uses the mutex or a semaphore. No access to the VPM may pass one.
    #[inline]
    pub fn is_fence(&self) -> bool {
        let waits = |input| matches!(input, Input::DmaLoadWait | Input::DmaStoreWait | Input::MutexAcquire);
        match (self.dst, self.srcs[0]) {
            (Dst::Port(magic), _) => matches!(magic, Magic::DmaLoad | Magic::DmaStore | Magic::MutexRelease),
            (Dst::None, Src::Port(Operand::Input(input))) => waits(input),
            (Dst::None, source) => matches!(source, Src::Word(UniformWord::Semaphore(_))),
            _ => false,
        }
    }

    /// Whether it takes an entry of a queue that must be emptied.
    pub fn pops_input(&self) -> bool {
        self.reads_port(Input::Varying) || self.reads_port(Input::Vpm)
    }

    #[inline]
    pub fn port_written(&self) -> Option<Magic> {
        if let Dst::Port(magic) = self.dst { Some(magic) } else { None }
    }
}
