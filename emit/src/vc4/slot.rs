//! Bundles as VC4's instructions.

use crate::Homes;
use qpuc_isa::v3d::{self, FlagTest, FlagUpdate, FlagUse, Signals};
use qpuc_isa::vc4::{
    Alu, AluInstruction, AluOp, Cond, Dest, Flag, Instruction, LoadImm, Op, Operand, Pack, Rotation, Signal, SmallImm,
    Write,
};
use qpuc_mir::vc4::{op_on, register_at};
use qpuc_mir::{Action, Dst, UniformWord};
use qpuc_regalloc::{Bundle, Operation, Read};

pub(super) type Slot = crate::Slot<Instruction>;

pub(super) fn flag(test: FlagTest) -> Flag {
    match test {
        FlagTest::Zero => Flag::Zero,
        FlagTest::Negative => Flag::Negative,
        FlagTest::Carry => Flag::Carry,
    }
}

pub(super) fn dest(home: v3d::Dest) -> Dest {
    match home {
        v3d::Dest::Rf(number) => register_at(number).into(),
        v3d::Dest::Acc(accumulator) => accumulator.into(),
        _ => Dest::Discard,
    }
}

pub(super) fn operand(home: v3d::Dest) -> Operand {
    dest(home).operand().unwrap_or(Operand::UNUSED)
}

/// `tested` is the flag that the latest test so far was about, which is what conditions mean.
pub(super) fn of(bundle: &Bundle, homes: &Homes, tested: &mut Flag) -> Slot {
    let mut instruction = AluInstruction::NOP;
    for (&alu, operation) in Alu::ALL.iter().zip(&bundle.operations) {
        let Some(operation) = operation else { continue };
        *instruction.op_mut(alu) = alu_op(operation, alu, homes, *tested);
        instruction.sets_flags |= operation.flags.sets_flags();
        if let Action::Rotate(lanes) = operation.action {
            instruction.rotation = Rotation::by(lanes.bits() as u8);
        }
    }
    if let Some(Operation { flags: FlagUse::Push(test), .. }) = bundle.operations[0] {
        *tested = flag(test);
    }
    instruction.signal = match bundle.signals {
        Signals::THRSW if bundle.is_last_switch => Signal::LastSwitch,
        Signals::THRSW => Signal::Switch,
        Signals::LDTMU => Signal::LoadTmu0,
        Signals::LDTLB => Signal::LoadColor,
        _ => Signal::None,
    };
    let load = |value| LoadImm {
        writes: [instruction.add.write, Write::to(Dest::Discard)],
        ..LoadImm::word(Dest::Discard, value)
    };
    match bundle.word {
        // Its value is known only once the stream before it is.
        Some(UniformWord::Semaphore(semaphore)) => {
            Slot { word: None, ..Slot::new(LoadImm::from(semaphore).into(), bundle) }
        }
        Some(UniformWord::StreamOffset) => Slot::new(load(0).into(), bundle),
        Some(UniformWord::Constant(bits)) if only_copies_uniform(&instruction) => {
            Slot { word: None, ..Slot::new(load(bits).into(), bundle) }
        }
        _ => Slot::new(instruction.into(), bundle),
    }
}

fn only_copies_uniform(instruction: &AluInstruction) -> bool {
    let AluInstruction { add, .. } = *instruction;
    (add.is_mov() && add.operands[0] == Operand::UNIFORM && add.write.pack == Pack::None)
        && *instruction == AluInstruction { add, ..AluInstruction::NOP }
}

fn alu_op(operation: &Operation, alu: Alu, homes: &Homes, tested: Flag) -> AluOp {
    let Operation { action, dst, reads, conversions, flags, .. } = *operation;
    let dest = match (conversions.special, dst) {
        (Some(magic), _) | (_, Dst::Port(magic)) => magic.into(),
        (_, Dst::Reg(vreg)) => dest(homes[vreg]),
        _ => Dest::Discard,
    };
    let cond = match flags {
        FlagUse::None | FlagUse::Push(_) => Cond::Always,
        FlagUse::If(cond) => Cond::when(tested, cond == v3d::Cond::IfA),
        FlagUse::Update(update, _) => Cond::when(tested, update == FlagUpdate::And),
    };
    // An op with one operand has it twice.
    let second = usize::from(!matches!(reads[1], Read::None));
    let read = |source: usize| match reads[source] {
        Read::None => Operand::UNUSED,
        Read::Value(vreg) => operand(homes[vreg]),
        Read::Immediate(small) => SmallImm::from_bits(small.bits()).expect("the chips have the same immediates").into(),
        Read::Port(operand) => operand,
    };
    let op: Op = op_on(action, alu).expect("pairing chose an ALU that has the operation");
    AluOp {
        op,
        write: Write { dest, cond, pack: conversions.pack },
        operands: [read(0), read(second)],
        unpacks: [conversions.unpacks[0], conversions.unpacks[second]],
    }
}
