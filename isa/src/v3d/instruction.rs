//! Whole instructions: two ops and their signals, or a branch.

use super::{Alu, Dest, FlagUse, Magic, Op, Operand, Pack, Peripherals, Rf, Signals, SmallImm, Unpack};

/// The work of one ALU in one instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct AluOp {
    pub op: Op,
    /// [`Dest::Discard`] if the op has no result.
    pub dest: Dest,
    pub pack: Pack,
    /// Slots that the op does not read hold [`Operand::UNUSED`].
    pub operands: [Operand; 2],
    pub unpacks: [Unpack; 2],
    pub flags: FlagUse,
}

impl AluOp {
    /// Whether its condition or its result depends on flag B.
    pub fn reads_flag_b(&self) -> bool {
        self.flags.cond().is_some_and(super::Cond::reads_b) || self.op.reads_flag_b()
    }

    pub const NOP: Self = Self {
        op: Op::Nop,
        dest: Dest::Discard,
        pack: Pack::None,
        operands: [Operand::UNUSED; 2],
        unpacks: [Unpack::None; 2],
        flags: FlagUse::None,
    };

    /// An unconditional op with no modifiers.
    ///
    /// # Panics
    /// If `operands` is not as long as the op's operand count.
    pub fn new(op: Op, dest: Dest, operands: &[Operand]) -> Self {
        let mut new = Self { op, dest, ..Self::NOP };
        new.operands[..op.operand_count()].copy_from_slice(operands);
        new
    }

    pub fn is_nop(&self) -> bool {
        self.op == Op::Nop
    }

    /// The operands that the op reads.
    #[inline]
    pub fn sources(&self) -> &[Operand] {
        &self.operands[..self.op.operand_count()]
    }

    #[inline]
    pub fn peripherals(&self) -> Peripherals {
        Peripherals::NONE.with(self.op.peripheral()).with(self.dest.peripheral())
    }
}

/// Which register each read port of 4.2 names. It never changes an instruction's meaning: it lets a decoded word
/// encode to itself. The encoder ignores a hint that does not cover the registers read.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct PortHint {
    pub a: Rf,
    pub b: Rf,
}

/// An op for each ALU, and signals. Everything is read before anything is written.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct AluInstruction {
    pub add: AluOp,
    pub mul: AluOp,
    pub signals: Signals,
    /// Where a signal in [`Signals::WITH_DEST`] puts its value; otherwise [`Dest::Discard`].
    pub signal_dest: Dest,
    /// Under [`Signals::ROTATE`], the number of lanes, or zero to take it from r5.
    pub rotation: SmallImm,
    pub port_hint: Option<PortHint>,
}

impl AluInstruction {
    pub const NOP: Self = Self {
        add: AluOp::NOP,
        mul: AluOp::NOP,
        signals: Signals::empty(),
        signal_dest: Dest::Discard,
        rotation: SmallImm::ZERO,
        port_hint: None,
    };

    pub const fn op(&self, alu: Alu) -> &AluOp {
        match alu {
            Alu::Add => &self.add,
            Alu::Mul => &self.mul,
        }
    }

    pub const fn op_mut(&mut self, alu: Alu) -> &mut AluOp {
        match alu {
            Alu::Add => &mut self.add,
            Alu::Mul => &mut self.mul,
        }
    }

    /// The operands that the two ops read.
    pub fn sources(&self) -> impl Iterator<Item = Operand> {
        self.add.sources().iter().chain(self.mul.sources()).copied()
    }

    /// The destinations of the add op, the mul op and the signal.
    pub const fn dests(&self) -> [Dest; 3] {
        [self.add.dest, self.mul.dest, self.signal_dest]
    }

    pub fn writes(&self, magic: Magic) -> bool {
        self.dests().contains(&Dest::Magic(magic))
    }

    pub fn peripherals(&self) -> Peripherals {
        let ops = self.add.peripherals().union(self.mul.peripherals());
        ops.union(self.signals.peripherals()).with(self.signal_dest.peripheral())
    }

    /// How many words the instruction takes from the uniform stream. More than one breaks UN1.
    pub fn stream_reads(&self) -> usize {
        let by_writes = self.dests().into_iter().filter(|dest| dest.magic().is_some_and(Magic::reads_uniform));
        self.signals.intersection(Signals::STREAM_READS).bits().count_ones() as usize + by_writes.count()
    }
}

named_enum! {
    /// A branch's test of flag A.
    pub enum BranchCond {
        Always = "",
        /// Set in lane 0.
        A0 = "a0",
        NotA0 = "na0",
        AllA = "alla",
        AnyNotA = "anyna",
        AnyA = "anya",
        AllNotA = "allna",
    }
}

impl BranchCond {
    /// Whether this is one of the "any" and "all" forms.
    pub const fn spans_lanes(self) -> bool {
        !matches!(self, Self::Always | Self::A0 | Self::NotA0)
    }
}

named_enum! {
    /// The lanes that a branch's condition leaves out.
    pub enum IgnoredLanes {
        None = "",
        /// Lanes whose sample mask is empty.
        Pixels = "p",
        /// Quads whose sample masks are all empty.
        Quads = "q",
    }
}

/// Where a taken branch continues. Addresses and offsets are in bytes, and multiples of 8.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum CodeTarget {
    Absolute(u32),
    /// From the instruction after the delay slots.
    Relative(i32),
    Link,
    Register(Rf),
}

/// Where a taken branch moves the uniform pointer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum UniformTarget {
    /// To the address in the stream's next word, which is consumed whether or not the branch is taken.
    Absolute,
    /// By the stream's next word, from just past it. It too is always consumed.
    Relative,
    Link,
    Register(Rf),
}

/// A branch. It does no ALU work and carries no signal.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Branch {
    pub cond: BranchCond,
    pub ignored: IgnoredLanes,
    pub target: CodeTarget,
    /// `None` leaves the uniform pointer alone.
    pub uniforms: Option<UniformTarget>,
    /// Whether the address after the delay slots goes to the link register.
    pub link: bool,
}

impl Branch {
    /// The instructions after a branch that run whether or not it is taken.
    pub const DELAY_SLOTS: usize = 3;

    /// An unconditional branch that leaves the uniform pointer and the link register alone.
    pub const fn to(target: CodeTarget) -> Self {
        Self { cond: BranchCond::Always, ignored: IgnoredLanes::None, target, uniforms: None, link: false }
    }

    /// The target that takes the branch at instruction index `from` to index `to`.
    pub const fn relative_target(from: usize, to: usize) -> CodeTarget {
        let distance = to as i64 - (from + 1 + Self::DELAY_SLOTS) as i64;
        CodeTarget::Relative((distance * Instruction::BYTES as i64) as i32)
    }

    /// The instruction index that this branch reaches from index `from`, if its target is relative.
    pub const fn target_index(&self, from: usize) -> Option<i64> {
        match self.target {
            CodeTarget::Relative(offset) => {
                Some((from + 1 + Self::DELAY_SLOTS) as i64 + offset as i64 / Instruction::BYTES as i64)
            }
            _ => None,
        }
    }

    /// The register that the branch reads, for either of its targets.
    pub const fn register(&self) -> Option<Rf> {
        match (self.target, self.uniforms) {
            (CodeTarget::Register(rf), _) | (_, Some(UniformTarget::Register(rf))) => Some(rf),
            _ => None,
        }
    }

    /// Whether the branch takes a word from the uniform stream.
    pub const fn reads_uniform(&self) -> bool {
        matches!(self.uniforms, Some(UniformTarget::Absolute | UniformTarget::Relative))
    }
}

/// One 64-bit instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Instruction {
    Alu(AluInstruction),
    Branch(Branch),
}

impl Instruction {
    pub const NOP: Self = Self::Alu(AluInstruction::NOP);
    pub const BYTES: usize = 8;
    /// The instructions after a `thrsw` that run before the switch.
    pub const SWITCH_DELAY_SLOTS: usize = 2;

    pub const fn as_alu(&self) -> Option<&AluInstruction> {
        if let Self::Alu(alu) = self { Some(alu) } else { None }
    }

    pub const fn as_branch(&self) -> Option<&Branch> {
        if let Self::Branch(branch) = self { Some(branch) } else { None }
    }

    /// Whether the instruction has no op, no signal and no branch.
    pub fn is_nop(&self) -> bool {
        self.as_alu().is_some_and(|alu| alu.add.is_nop() && alu.mul.is_nop() && alu.signals.is_empty())
    }

    /// How many words the instruction takes from the uniform stream.
    pub fn stream_reads(&self) -> usize {
        match self {
            Self::Alu(alu) => alu.stream_reads(),
            Self::Branch(branch) => branch.reads_uniform().into(),
        }
    }
}

impl From<AluInstruction> for Instruction {
    fn from(alu: AluInstruction) -> Self {
        Self::Alu(alu)
    }
}

impl From<Branch> for Instruction {
    fn from(branch: Branch) -> Self {
        Self::Branch(branch)
    }
}
