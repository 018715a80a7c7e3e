//! The groups that move a value to and from a word of scratch memory.
//!
//! Each thread has its own stretch of the memory. A word is a row of sixteen lanes in it, so lane `l` keeps word `w` at
//! `64 * w + 4 * l`. The address of each lane's word 0 stays in a register, and the TMU does the rest.

use qpuc_isa::v3d::{Magic, Op, Signals};
use qpuc_mir::{BlockId, Dst, EntityRef, Function, Group, GroupKind, Inst, MemoryEffect, Src, UniformWord, Vreg};

/// A whole word, for all four lanes of any live quad, so that helper lanes keep their values.
const PER_QUAD_WORD: UniformWord = UniformWord::Constant(0xffff_ff7f);
const BYTES_PER_WORD: u32 = 64;

/// How many stores and fills were added.
#[derive(Clone, Copy, Default)]
pub(crate) struct Traffic {
    pub spills: u32,
    pub fills: u32,
}

pub(super) struct Scratch {
    /// The address of each lane's first word.
    base: Vreg,
    traffic: Traffic,
}

impl Scratch {
    pub fn new(function: &mut Function) -> Self {
        Self { base: function.new_vreg(), traffic: Traffic::default() }
    }

    pub fn new_word(function: &mut Function) -> u32 {
        function.scratch_words += 1;
        function.scratch_words - 1
    }

    pub fn store(&mut self, function: &mut Function, word: u32, value: Vreg) -> Group {
        self.traffic.spills += 1;
        let insts = [Inst::mov(Dst::Magic(Magic::Tmud), Src::Reg(value)), self.address(word)];
        function.add_group(GroupKind::Lookup(MemoryEffect::Writes), &insts)
    }

    pub fn fill(&mut self, function: &mut Function, word: u32) -> (Vreg, Group) {
        self.traffic.fills += 1;
        let filled = function.new_vreg();
        let insts = [self.address(word), Inst::signal(Signals::LDTMU, Dst::Reg(filled))];
        (filled, function.add_group(GroupKind::Lookup(MemoryEffect::Reads), &insts))
    }

    fn address(&self, word: u32) -> Inst {
        let sum =
            Inst::alu(Op::Add, Dst::Magic(Magic::Tmuau), Src::Reg(self.base), Src::constant(word * BYTES_PER_WORD));
        Inst { config: Some(PER_QUAD_WORD), ..sum }
    }

    /// Computes the base at the start of the function.
    pub fn finish(self, function: &mut Function) -> Traffic {
        let [thread, offset, start, lane, bytes] = [(); 5].map(|()| function.new_vreg());
        let insts = [
            Inst::alu(Op::Tidx, Dst::Reg(thread), Src::None, Src::None),
            Inst::alu(Op::Umul24, Dst::Reg(offset), Src::Reg(thread), Src::Word(UniformWord::ScratchBytesPerThread)),
            Inst::alu(Op::Add, Dst::Reg(start), Src::Reg(offset), Src::Word(UniformWord::ScratchAddress)),
            Inst::alu(Op::Eidx, Dst::Reg(lane), Src::None, Src::None),
            Inst::alu(Op::Shl, Dst::Reg(bytes), Src::Reg(lane), Src::constant(2)),
            Inst::alu(Op::Add, Dst::Reg(self.base), Src::Reg(start), Src::Reg(bytes)),
        ];
        let group = function.add_group(GroupKind::Pure, &insts);
        function.blocks[BlockId::new(0)].groups.insert(0, group);
        self.traffic
    }
}
