//! The allocator's result: paired instructions that still name values, and where each value lives.

use alloc::vec::Vec;
use cranelift_entity::PrimaryMap;
use qpuc_isa::v3d::{Dest, FlagUse, Op, Signals, SmallImm, Unpack};
use qpuc_isa::vc4;
use qpuc_mir::{Action, BlockId, Conversions, Dst, Inst, Threads, Transfer, UniformWord, Vreg};

/// An operand, once pairing has decided how it reaches the ALU.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Read {
    None,
    Value(Vreg),
    Immediate(SmallImm),
    /// On VC4. Its uniform is the bundle's word.
    Port(vc4::Operand),
}

impl Read {
    #[inline]
    pub fn value(self) -> Option<Vreg> {
        if let Self::Value(vreg) = self { Some(vreg) } else { None }
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Operation {
    pub action: Action,
    pub dst: Dst,
    pub reads: [Read; 2],
    pub unpacks: [Unpack; 2],
    pub conversions: Conversions,
    pub flags: FlagUse,
    /// The value that a conditional write overwrites, in the same register.
    pub prior: Option<Vreg>,
}

impl Operation {
    #[inline]
    pub fn of(inst: &Inst, reads: [Read; 2]) -> Self {
        let Inst { action, dst, unpacks, conversions, flags, prior, .. } = *inst;
        Self { action, dst, reads, unpacks, conversions, flags, prior: prior.reg() }
    }

    /// On VC4, for a write to a TMU: it adds its uniform to an offset, where a texture's would be taken for itself.
    pub(crate) fn is_direct_read(&self) -> bool {
        self.action == Action::Alu(Op::Add) && self.reads[1] == Read::Port(vc4::Operand::UNIFORM)
    }
}

/// What one QPU instruction does: up to two operations, and its signals.
#[derive(Clone, Debug)]
pub struct Bundle {
    /// The add ALU's operation, then the mul ALU's.
    pub operations: [Option<Operation>; 2],
    pub signals: Signals,
    pub signal_dst: Dst,
    /// What `ldunif` loads.
    pub loaded: Option<Vreg>,
    /// What lands an instruction late: the constant term of its `ldvary`, or the special function that it posts.
    pub late_result: Option<Vreg>,
    /// What it takes from the uniform stream.
    pub word: Option<UniformWord>,
    pub rotation: SmallImm,
    /// The threads switch after it.
    pub ends_switch: bool,
    /// On VC4: its switch is the last.
    pub is_last_switch: bool,
    /// On VC4: it only copies its word, which comes in the instruction and not in the stream.
    pub loads_immediate: bool,
}

impl Bundle {
    pub const EMPTY: Self = Self {
        operations: [None; 2],
        signals: Signals::empty(),
        signal_dst: Dst::None,
        loaded: None,
        late_result: None,
        word: None,
        rotation: SmallImm::ZERO,
        ends_switch: false,
        is_last_switch: false,
        loads_immediate: false,
    };

    pub(crate) fn is_idle(&self) -> bool {
        self.each_operation().next().is_none() && self.signals.is_empty()
    }

    /// Whether it writes a special function's address, on V3D 4.2.
    pub(crate) fn posts(&self) -> bool {
        self.each_operation().any(|operation| matches!(operation.dst, Dst::Magic(magic) if magic.is_sfu()))
    }

    /// A value that tells which line of the source it is for.
    pub fn subject(&self) -> Option<Vreg> {
        let operands = || self.each_operation().flat_map(|operation| operation.reads).filter_map(Read::value);
        let mut first = None::<Vreg>;
        self.for_each_def(|vreg| first = Some(first.map_or(vreg, |first| first.min(vreg))));
        first.or_else(|| operands().min())
    }

    #[inline]
    pub fn each_operation(&self) -> impl Iterator<Item = &Operation> {
        self.operations.iter().filter_map(Option::as_ref)
    }

    /// The values that it reads or overwrites in part.
    #[inline]
    pub(crate) fn for_each_use(&self, mut visit: impl FnMut(Vreg)) {
        for operation in self.each_operation() {
            if let Read::Value(first) = operation.reads[0] {
                visit(first);
            }
            if let Read::Value(second) = operation.reads[1] {
                visit(second);
            }
            if let Some(prior) = operation.prior {
                visit(prior);
            }
        }
    }

    /// Unlike a loop over [`Self::defs`], this compiles to straight code.
    #[inline(always)]
    pub(crate) fn for_each_def(&self, mut visit: impl FnMut(Vreg)) {
        for operation in &self.operations {
            if let Some(Operation { dst: Dst::Reg(result), .. }) = *operation {
                visit(result);
            }
        }
        if let Dst::Reg(result) = self.signal_dst {
            visit(result);
        }
    }

    /// The values that its ALUs and its signal's destination field write.
    #[inline]
    pub(crate) fn defs(&self) -> impl Iterator<Item = Vreg> + use<> {
        let dst = |slot: usize| self.operations[slot].and_then(|operation| operation.dst.reg());
        [dst(0), dst(1), self.signal_dst.reg()].into_iter().flatten()
    }
}

/// A copy that puts a phi's operand in the phi's register.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Move {
    pub from: Dest,
    pub to: Dest,
}

#[derive(Clone, Debug)]
pub struct AllocatedBlock {
    pub phis: Vec<Vreg>,
    pub bundles: Vec<Bundle>,
    /// They run in order, after the bundles.
    pub moves: Vec<Move>,
    pub transfer: Transfer,
    /// A bit for each register whose value the block or a later one reads.
    pub live_in: u64,
}

#[derive(Clone, Debug)]
pub struct Allocation {
    pub blocks: PrimaryMap<BlockId, AllocatedBlock>,
    /// The register or accumulator of each value, which it keeps for its whole life.
    pub homes: PrimaryMap<Vreg, Dest>,
    pub payload: Vec<(Vreg, Dest)>,
    pub threads: Threads,
    pub starts_in_final_section: bool,
    /// The tile buffer is used before the last switch, so the scoreboard must be taken at the first.
    pub early_scoreboard: bool,
    /// The most registers that hold values at once.
    pub registers: u32,
    pub spills: u32,
    pub fills: u32,
    /// Words of scratch memory that each lane's spills need.
    pub scratch_words: u32,
    /// The source line of each lookup, or 0, in the order of launch. Empty if the source has no lines.
    pub lookup_lines: Vec<u32>,
}
