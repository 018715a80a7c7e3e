//! What an instruction touches, in the terms that the rules use.

use crate::v3d::{
    Acc, AluInstruction, AluOp, Branch, Dest, FlagUse, IgnoredLanes, Instruction, Magic, Op, Operand, Signals, Version,
};

/// A set of registers and accumulators.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct Registers {
    pub rf: u64,
    pub acc: u8,
}

impl Registers {
    fn with(self, dest: Dest) -> Self {
        match dest {
            Dest::Rf(rf) => Self { rf: self.rf | 1 << rf.index(), ..self },
            Dest::Acc(acc) => Self { acc: self.acc | 1 << acc.index(), ..self },
            Dest::Discard | Dest::Magic(_) => self,
        }
    }

    pub fn read_by(operands: impl Iterator<Item = Operand>) -> Self {
        operands.fold(Self::default(), |set, operand| match operand {
            Operand::Rf(rf) => set.with(rf.into()),
            Operand::Acc(acc) => set.with(acc.into()),
            Operand::Imm(_) => set,
        })
    }

    pub fn intersects(self, other: Self) -> bool {
        self.rf & other.rf != 0 || self.acc & other.acc != 0
    }

    pub fn contains(self, register: impl Into<Dest>) -> bool {
        self.intersects(Self::default().with(register.into()))
    }
}

/// An instruction of either kind, seen as ALU work (none, for a branch) and an optional branch.
pub(super) struct Effects {
    pub alu: AluInstruction,
    pub branch: Option<Branch>,
    pub reads: Registers,
    /// The writes that land in this instruction: not the late ones of `ldvary` and of magic special functions.
    pub writes: Registers,
    /// Those writes' targets: the add op's, the mul op's, the signal's and the implicit one.
    pub targets: [Dest; 4],
    pub stream_reads: usize,
}

impl Effects {
    pub fn of(instruction: &Instruction, version: Version) -> Self {
        let alu = instruction.as_alu().copied().unwrap_or(AluInstruction::NOP);
        let branch = instruction.as_branch().copied();
        let implicit = version.implicit_dest();
        let [add, mul, signal] = alu.dests().map(|dest| match dest {
            Dest::Magic(Magic::Quad | Magic::Rep) => implicit,
            dest => dest,
        });
        let loaded = if alu.signals.intersects(Signals::IMPLICIT_LOADS) { implicit } else { Dest::Discard };
        let targets = [add, mul, signal, loaded];

        let rotates_by_r5 = alu.signals.contains(Signals::ROTATE) && alu.rotation.code() == 0;
        let other_read = branch.and_then(|branch| branch.register()).map(Operand::Rf);
        Self {
            alu,
            branch,
            reads: Registers::read_by(alu.sources().chain(other_read).chain(rotates_by_r5.then_some(Acc::R5.into()))),
            writes: targets.into_iter().fold(Registers::default(), Registers::with),
            targets,
            stream_reads: instruction.stream_reads(),
        }
    }

    pub fn ops(&self) -> [&AluOp; 2] {
        [&self.alu.add, &self.alu.mul]
    }

    pub fn runs(&self, op: Op) -> bool {
        self.alu.add.op == op || self.alu.mul.op == op
    }

    /// Whether any of `signals` is raised.
    pub fn signals(&self, signals: Signals) -> bool {
        self.alu.signals.intersects(signals)
    }

    pub fn any_conditional(&self, wanted: impl Fn(&AluOp) -> bool) -> bool {
        self.ops().into_iter().any(|op| op.flags.cond().is_some() && wanted(op))
    }

    /// Each magic address written, and whether the write is conditional.
    pub fn magic_writes(&self) -> impl Iterator<Item = (Magic, bool)> {
        let flags = [self.alu.add.flags, self.alu.mul.flags, FlagUse::None];
        self.alu
            .dests()
            .into_iter()
            .zip(flags)
            .filter_map(|(dest, flags)| Some((dest.magic()?, flags.cond().is_some())))
    }

    pub fn starts_magic_sfu(&self) -> bool {
        self.magic_writes().any(|(magic, _)| magic.is_sfu())
    }

    pub fn branches_on_sample_mask(&self) -> bool {
        self.branch.is_some_and(|branch| branch.cond.spans_lanes() && branch.ignored != IgnoredLanes::None)
    }
}
