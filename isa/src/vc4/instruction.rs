//! Whole instructions: two ops and a signal, a load immediate, or a branch.
//!
//! Operands and destinations say what they mean. The encoder finds the ports that carry them.

use super::{Acc, Alu, BranchCond, Cond, Dest, Input, Magic, Op, Operand, Pack, Reg, Rotation, Signal, Unpack};

/// What one ALU does with its result.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Write {
    pub dest: Dest,
    /// It also chooses the lanes whose flags are set.
    pub cond: Cond,
    pub pack: Pack,
}

impl Write {
    pub const NEVER: Self = Self { cond: Cond::Never, ..Self::to(Dest::Discard) };

    /// Unconditional, with no pack.
    pub const fn to(dest: Dest) -> Self {
        Self { dest, cond: Cond::Always, pack: Pack::None }
    }

    pub fn happens(&self) -> bool {
        self.dest != Dest::Discard && self.cond != Cond::Never
    }
}

/// The work of one ALU in one instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct AluOp {
    pub op: Op,
    pub write: Write,
    /// An op with one operand has it twice, and a `nop` has [`Operand::UNUSED`].
    pub operands: [Operand; 2],
    pub unpacks: [Unpack; 2],
}

impl AluOp {
    pub const NOP: Self =
        Self { op: Op::Nop, write: Write::NEVER, operands: [Operand::UNUSED; 2], unpacks: [Unpack::None; 2] };

    /// An unconditional op with no modifiers.
    pub const fn binary(op: Op, dest: Dest, a: Operand, b: Operand) -> Self {
        Self { op, write: Write::to(dest), operands: [a, b], ..Self::NOP }
    }

    pub const fn unary(op: Op, dest: Dest, operand: Operand) -> Self {
        Self::binary(op, dest, operand, operand)
    }

    pub const fn mov(alu: Alu, dest: Dest, operand: Operand) -> Self {
        Self::unary(Op::mov(alu), dest, operand)
    }

    pub fn is_nop(&self) -> bool {
        self.op == Op::Nop
    }

    pub fn is_mov(&self) -> bool {
        matches!(self.op, Op::Or | Op::V8min)
            && (self.operands[0], self.unpacks[0]) == (self.operands[1], self.unpacks[1])
    }

    /// Both operands with their unpacks, or nothing for a `nop`.
    pub fn sources(&self) -> impl Iterator<Item = (Operand, Unpack)> + use<> {
        self.operands.into_iter().zip(self.unpacks).take(if self.is_nop() { 0 } else { 2 })
    }
}

/// The encoder's choices where the instruction leaves it free. They never change the meaning, and they are not in the
/// text: they let a decoded word encode to itself.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Routing {
    pub(super) add_writes_b: bool,
    pub(super) input_in_b: bool,
    pub(super) pack_mode: bool,
}

impl Routing {
    pub const DEFAULT: Self = Self { add_writes_b: false, input_in_b: false, pack_mode: false };
}

/// An op for each ALU, and a signal. Everything is read before anything is written.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct AluInstruction {
    pub add: AluOp,
    pub mul: AluOp,
    pub signal: Signal,
    /// From the result of [`Self::flag_alu`].
    pub sets_flags: bool,
    pub rotation: Option<Rotation>,
    /// What the ports of files A and B read although no operand names it. A uniform or a varying is still consumed.
    pub unselected: [Option<Operand>; 2],
    pub routing: Routing,
}

impl AluInstruction {
    pub const NOP: Self = Self {
        add: AluOp::NOP,
        mul: AluOp::NOP,
        signal: Signal::None,
        sets_flags: false,
        rotation: None,
        unselected: [None; 2],
        routing: Routing::DEFAULT,
    };

    pub const fn op(&self, alu: Alu) -> &AluOp {
        if matches!(alu, Alu::Add) { &self.add } else { &self.mul }
    }

    pub const fn op_mut(&mut self, alu: Alu) -> &mut AluOp {
        if matches!(alu, Alu::Add) { &mut self.add } else { &mut self.mul }
    }

    /// The ALU that would set the flags.
    pub fn flag_alu(&self) -> Alu {
        if self.add.is_nop() { Alu::Mul } else { Alu::Add }
    }

    /// The operands of both ops, with their unpacks.
    pub fn sources(&self) -> impl Iterator<Item = (Operand, Unpack)> + use<> {
        self.add.sources().chain(self.mul.sources())
    }

    /// Everything that is read, by an op or by a port alone. An operand may come more than once.
    pub fn reads(&self) -> impl Iterator<Item = Operand> + use<> {
        self.sources().map(|(operand, _)| operand).chain(self.unselected.into_iter().flatten())
    }

    /// Whether the instruction's unpack gives floats. One float op that takes the value decides for both.
    pub fn unpacks_to_float(&self) -> bool {
        [&self.add, &self.mul].into_iter().any(|op| {
            op.sources()
                .any(|(operand, unpack)| unpack != Unpack::None && (op.op.reads_float() || operand == Acc::R4.into()))
        })
    }

    /// Whether a small immediate or a rotation takes the signal's place.
    pub fn has_immediate(&self) -> bool {
        self.rotation.is_some() || self.reads().any(|operand| matches!(operand, Operand::Imm(_)))
    }
}

named_enum! {
    /// How a load immediate reads its 32 bits.
    pub enum LoadKind {
        Word = "load_imm",
        /// Two bits for each lane n: bit n is the low one, and bit 16 + n the high one.
        SignedLanes = "load_imm_signed",
        UnsignedLanes = "load_imm_unsigned",
        /// As a word, whose low five bits also name a semaphore operation.
        Semaphore = "semaphore",
    }
}

/// An operation on one of the 16 counters that the QPUs share.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Semaphore {
    pub number: u8,
    /// Waits for the counter to be above 0 and decrements it, rather than for it to be below 15 to increment it.
    pub acquire: bool,
}

/// Offers one constant to both ALUs' writes. It reads nothing and carries no signal.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct LoadImm {
    pub kind: LoadKind,
    pub value: u32,
    /// The add ALU's, then the mul ALU's.
    pub writes: [Write; 2],
    pub sets_flags: bool,
    pub routing: Routing,
}

impl LoadImm {
    pub const fn word(dest: Dest, value: u32) -> Self {
        let writes = [Write::to(dest), Write::to(Dest::Discard)];
        Self { kind: LoadKind::Word, value, writes, sets_flags: false, routing: Routing::DEFAULT }
    }

    /// The value that a lane gets.
    pub const fn lane(&self, lane: usize) -> u32 {
        let (low, high) = (self.value >> lane & 1, self.value >> (16 + lane) & 1);
        match self.kind {
            LoadKind::Word | LoadKind::Semaphore => self.value,
            LoadKind::SignedLanes => low.wrapping_sub(2 * high),
            LoadKind::UnsignedLanes => low + 2 * high,
        }
    }

    pub fn semaphore(&self) -> Option<Semaphore> {
        let semaphore = Semaphore { number: self.value as u8 & 15, acquire: self.value & 16 != 0 };
        (self.kind == LoadKind::Semaphore).then_some(semaphore)
    }
}

impl From<Semaphore> for LoadImm {
    fn from(Semaphore { number, acquire }: Semaphore) -> Self {
        Self { kind: LoadKind::Semaphore, ..Self::word(Dest::Discard, u32::from(number & 15 | u8::from(acquire) << 4)) }
    }
}

/// A branch. Its target is the sum of `offset`, `register` and, if it is relative, the address after its delay slots.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Branch {
    pub cond: BranchCond,
    pub relative: bool,
    /// In bytes.
    pub offset: i32,
    /// Lane 15 of a register in file A. One with an odd number also sets the flags.
    pub register: Option<Reg>,
    /// Where a taken branch puts the address after its delay slots, through the add and the mul ALU's write ports.
    pub links: [Dest; 2],
    pub routing: Routing,
}

impl Branch {
    /// The instructions after a branch that run whether or not it is taken.
    pub const DELAY_SLOTS: usize = 3;

    /// A relative branch, at instruction index `from`, to index `to`.
    pub const fn between(cond: BranchCond, from: usize, to: usize) -> Self {
        let offset = ((to as i64 - (from + 1 + Self::DELAY_SLOTS) as i64) * Instruction::BYTES as i64) as i32;
        Self { cond, relative: true, offset, register: None, links: [Dest::Discard; 2], routing: Routing::DEFAULT }
    }

    /// The instruction index that this branch reaches from index `from`, if the code alone shows it.
    pub fn target_index(&self, from: usize) -> Option<i64> {
        let distance = i64::from(self.offset).div_euclid(Instruction::BYTES as i64);
        (self.relative && self.register.is_none()).then_some((from + 1 + Self::DELAY_SLOTS) as i64 + distance)
    }
}

/// One 64-bit instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Instruction {
    Alu(AluInstruction),
    LoadImm(LoadImm),
    Branch(Branch),
}

impl Instruction {
    pub const NOP: Self = Self::Alu(AluInstruction::NOP);
    pub const BYTES: usize = 8;
    /// The instructions that still run after a thread switch or the end signal.
    pub const SWITCH_DELAY_SLOTS: usize = 2;

    pub const fn as_alu(&self) -> Option<&AluInstruction> {
        if let Self::Alu(alu) = self { Some(alu) } else { None }
    }

    pub const fn as_branch(&self) -> Option<&Branch> {
        if let Self::Branch(branch) = self { Some(branch) } else { None }
    }

    /// Whether the instruction has no op, no signal and no effect.
    pub fn is_nop(&self) -> bool {
        let idle = self.as_alu().filter(|alu| alu.add.is_nop() && alu.mul.is_nop());
        idle.is_some_and(|alu| AluInstruction { routing: Routing::DEFAULT, ..*alu } == AluInstruction::NOP)
    }

    pub fn signal(&self) -> Signal {
        self.as_alu().map_or(Signal::None, |alu| alu.signal)
    }

    /// The add ALU's write, then the mul ALU's. A branch's links count as unconditional. The add ALU's `nop` writes
    /// nothing, whatever its condition: py-videocore's board tests rely on that.
    pub fn writes(&self) -> [Write; 2] {
        match self {
            Self::Alu(alu) if alu.add.is_nop() => [Write { cond: Cond::Never, ..alu.add.write }, alu.mul.write],
            Self::Alu(alu) => [alu.add.write, alu.mul.write],
            Self::LoadImm(load) => load.writes,
            Self::Branch(branch) => branch.links.map(Write::to),
        }
    }

    /// The magic addresses that are written. A peripheral acts even if no lane meets the condition.
    pub fn magic_writes(&self) -> impl Iterator<Item = Magic> + use<> {
        self.writes().into_iter().filter(Write::happens).filter_map(|write| write.dest.magic())
    }

    /// See [`AluInstruction::reads`]. A branch reads its register.
    pub fn reads(&self) -> impl Iterator<Item = Operand> + use<> {
        let register = self.as_branch().and_then(|branch| branch.register).map(Operand::Reg);
        self.as_alu().map(AluInstruction::reads).into_iter().flatten().chain(register)
    }

    pub fn reads_input(&self, input: Input) -> bool {
        self.reads().any(|operand| operand == input.into())
    }

    pub fn sets_flags(&self) -> bool {
        match self {
            Self::Alu(alu) => alu.sets_flags,
            Self::LoadImm(load) => load.sets_flags,
            Self::Branch(branch) => branch.register.is_some_and(|reg| reg.index() % 2 == 1),
        }
    }
}

wrap!(AluInstruction => Instruction::Alu, LoadImm => Instruction::LoadImm, Branch => Instruction::Branch);
