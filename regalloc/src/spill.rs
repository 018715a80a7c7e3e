//! Lowers pressure to a limit by keeping values in scratch memory.
//!
//! Between blocks a value is either always in a register or always in memory; the latter are chosen by how seldom
//! they are used. Within a block, the value whose next use is furthest away is evicted (Belady's rule).

use crate::pressure::Pressure;
use alloc::{vec, vec::Vec};
use core::mem::take;
use qpuc_isa::v3d::{Magic, Op, Signals};
use qpuc_mir::{
    BlockId, Dst, EntityRef, Function, Group, GroupKind, Inst, Liveness, MemoryEffect, Src, Transfer, Vreg, Word,
};

/// A whole word, for all four lanes of any live quad, so that helper lanes keep their values.
const PER_QUAD_WORD: Word = Word::Constant(0xffff_ff7f);
const BYTES_PER_WORD: u32 = 64;
/// Registers that a crowded block keeps for its own work.
const WORKING_ROOM: usize = 20;
/// High enough that all 64 varyings can be read with fewer spills than would force a switch.
const VARYING_LIMIT: usize = 61;

#[derive(Default)]
pub(crate) struct Scratch {
    pub spills: u32,
    pub fills: u32,
    pub words: u32,
}

pub(crate) fn spill(function: &mut Function, liveness: &Liveness, limit: usize) -> Scratch {
    let _span = tracing::trace_span!("spill").entered();
    let in_memory = choose_memory_values(function, liveness, limit);
    let base = function.new_vreg();
    let scratch = Scratch { words: function.scratch_words, ..Scratch::default() };
    let mut spiller =
        Spiller { function, base, limit: limit - 1, values: Vec::new(), scratch, owed: Vec::new(), out: Vec::new() };
    spiller.values.extend(in_memory.into_iter().map(|in_memory| Value { in_memory, ..Value::default() }));
    spiller.pass_phis_through_memory();
    let liveness = Liveness::of_groups(spiller.function);
    for block in spiller.function.blocks.keys() {
        spiller.block(block, &liveness);
    }
    spiller.scratch
}

fn choose_memory_values(function: &Function, liveness: &Liveness, limit: usize) -> Vec<bool> {
    let mut cost = vec![0u64; function.vreg_count];
    for block in function.blocks.values() {
        let weight = 1 << (3 * block.loop_depth.min(12));
        let insts = block.groups.iter().flat_map(|group| function.insts_of(group));
        let args = block.transfer.args().iter().copied().filter_map(Src::reg);
        for vreg in insts.flat_map(|inst| inst.uses().chain(inst.defs())).chain(args).chain(block.phis.clone()) {
            cost[vreg.index()] += weight;
        }
    }
    let mut pressure = Pressure::new(function);
    let mut in_memory = vec![false; function.vreg_count];
    let mut used_in: Vec<Option<BlockId>> = vec![None; function.vreg_count];
    for (id, block) in &function.blocks {
        let peak = pressure.measure(function, liveness, id, &block.groups) as usize;
        if peak < limit {
            continue;
        }
        let insts = block.groups.iter().flat_map(|group| function.insts_of(group));
        insts.flat_map(Inst::uses).for_each(|vreg| used_in[vreg.index()] = Some(id));
        let mut demote = |candidates: &mut dyn Iterator<Item = Vreg>, keep: &dyn Fn(usize) -> usize| {
            let mut candidates: Vec<Vreg> = candidates.collect();
            let keep = keep(candidates.len());
            candidates.retain(|vreg| !in_memory[vreg.index()]);
            candidates.sort_by_key(|vreg| (used_in[vreg.index()] != Some(id), !cost[vreg.index()]));
            candidates.iter().skip(keep).for_each(|vreg| in_memory[vreg.index()] = true);
        };
        let passing = |vreg: &Vreg| used_in[vreg.index()] != Some(id) && liveness.is_live_out(id, *vreg);
        let live_in = || liveness.live_in[id].iter().copied();
        demote(&mut live_in().filter(passing), &|count| count.saturating_sub(peak + 1 - limit));
        demote(&mut live_in().chain(block.phis.iter().copied()), &|_| limit - 1);
        demote(&mut liveness.live_out[id].iter().copied(), &|_| limit - WORKING_ROOM);
        if let Transfer::Jump { target, .. } = block.transfer {
            // Phi operands are in registers at the jump, whatever they were before.
            let carried = liveness.live_in[target].iter().chain(&function.blocks[target].phis);
            demote(&mut carried.copied(), &|_| limit - WORKING_ROOM);
        }
    }
    in_memory
}

#[derive(Clone, Default)]
struct Value {
    /// It is in no register between blocks.
    in_memory: bool,
    word: Option<u32>,
    /// Its scratch word holds it. This and the rest concern the current block.
    stored: bool,
    /// The register that holds it, under a new name once it has been filled.
    current: Option<Vreg>,
    /// Positions of the groups that read it, the nearest last.
    reads: Vec<u32>,
    pinned: bool,
}

struct Spiller<'a> {
    function: &'a mut Function,
    /// The address of each lane's first scratch word.
    base: Vreg,
    limit: usize,
    values: Vec<Value>,
    scratch: Scratch,
    /// Memory values that are defined but not stored yet.
    owed: Vec<Vreg>,
    out: Vec<Group>,
}

impl Spiller<'_> {
    fn in_memory(&self, src: Src) -> bool {
        src.reg().and_then(|vreg| self.values.get(vreg.index())).is_some_and(|value| value.in_memory)
    }

    fn address(&mut self, vreg: Vreg) -> Inst {
        let word = *self.values[vreg.index()].word.get_or_insert_with(|| {
            self.scratch.words += 1;
            self.scratch.words - 1
        });
        let offset = Src::constant(word * BYTES_PER_WORD);
        Inst {
            config: Some(PER_QUAD_WORD),
            ..Inst::alu(Op::Add, Dst::Magic(Magic::Tmuau), Src::Reg(self.base), offset)
        }
    }

    fn store(&mut self, vreg: Vreg, data: Src) -> Group {
        self.scratch.spills += 1;
        let insts = [Inst::mov(Dst::Magic(Magic::Tmud), data), self.address(vreg)];
        self.function.add_group(GroupKind::Lookup(MemoryEffect::Writes), &insts)
    }

    /// A phi in memory is stored before each jump to its block. Operands that are themselves in memory are read
    /// first, since those stores may overwrite them.
    fn pass_phis_through_memory(&mut self) {
        for id in self.function.blocks.keys() {
            let Transfer::Jump { target, args } = self.function.blocks[id].transfer.clone() else { continue };
            let phis = self.function.blocks[target].phis.clone();
            let (mut copies, mut stores, mut kept) = (Vec::new(), Vec::new(), Vec::new());
            for (&phi, mut arg) in phis.iter().zip(args) {
                let to_memory = self.in_memory(Src::Reg(phi));
                if to_memory && (arg == Src::None || arg == Src::Reg(phi)) {
                    continue;
                }
                if self.in_memory(arg) && (!to_memory || arg.reg().is_some_and(|arg| phis.contains(&arg))) {
                    let copy = self.function.new_vreg();
                    copies.push(self.function.add_group(GroupKind::Pure, &[Inst::mov(Dst::Reg(copy), arg)]));
                    arg = Src::Reg(copy);
                }
                if to_memory {
                    stores.push(self.store(phi, arg));
                } else {
                    kept.push(arg);
                }
            }
            let block = &mut self.function.blocks[id];
            block.groups.extend(copies.into_iter().chain(stores));
            block.transfer = Transfer::Jump { target, args: kept };
        }
        self.values.resize(self.function.vreg_count, Value::default());
        for block in self.function.blocks.values_mut() {
            block.phis.retain(|phi| !self.values[phi.index()].in_memory);
        }
    }

    fn compute_base(&mut self) {
        let [thread, offset, start, lane, bytes] = [(); 5].map(|()| self.function.new_vreg());
        let insts = [
            Inst::alu(Op::Tidx, Dst::Reg(thread), Src::None, Src::None),
            Inst::alu(Op::Umul24, Dst::Reg(offset), Src::Reg(thread), Src::Word(Word::ScratchBytesPerThread)),
            Inst::alu(Op::Add, Dst::Reg(start), Src::Reg(offset), Src::Word(Word::ScratchAddress)),
            Inst::alu(Op::Eidx, Dst::Reg(lane), Src::None, Src::None),
            Inst::alu(Op::Shl, Dst::Reg(bytes), Src::Reg(lane), Src::constant(2)),
            Inst::alu(Op::Add, Dst::Reg(self.base), Src::Reg(start), Src::Reg(bytes)),
        ];
        let group = self.function.add_group(GroupKind::Pure, &insts);
        self.out.push(group);
    }

    fn block(&mut self, id: BlockId, liveness: &Liveness) {
        let mut groups = take(&mut self.function.blocks[id].groups);
        // Every varying must be read before the first switch, and spills bring switches.
        groups.sort_by_key(|group| group.kind != GroupKind::Varying);
        let base = self.base;
        for (position, group) in groups.iter().enumerate().rev() {
            for vreg in self.function.insts_of(group).iter().flat_map(Inst::uses).filter(|&vreg| vreg != base) {
                self.values[vreg.index()].reads.push(position as u32);
            }
        }
        for vreg in &liveness.live_out[id] {
            self.values[vreg.index()].pinned = !self.values[vreg.index()].in_memory;
        }
        let mut resident = Vec::new();
        let is_entry = id.index() == 0;
        if is_entry {
            self.compute_base();
        }
        let entering = liveness.live_in[id].iter().chain(&self.function.blocks[id].phis).copied();
        for vreg in entering.filter(|&vreg| vreg != base).collect::<Vec<_>>() {
            let value = &mut self.values[vreg.index()];
            let is_payload = is_entry && self.function.payload.iter().any(|payload| payload.0 == vreg);
            value.stored = value.in_memory && !is_payload;
            if !value.stored {
                self.define(vreg, &mut resident);
            }
        }
        for group in groups {
            if group.kind != GroupKind::Varying {
                self.store_owed();
            }
            self.group(group, &mut resident);
        }
        self.store_owed();
        resident.iter().for_each(|vreg| self.values[vreg.index()].current = None);
        liveness.live_out[id].iter().for_each(|vreg| self.values[vreg.index()].pinned = false);
        self.function.blocks[id].groups = take(&mut self.out);
    }

    fn define(&mut self, vreg: Vreg, resident: &mut Vec<Vreg>) {
        let value = &mut self.values[vreg.index()];
        (value.current, value.stored) = (Some(vreg), false);
        resident.push(vreg);
        if value.in_memory {
            self.owed.push(vreg);
        }
    }

    fn store_owed(&mut self) {
        take(&mut self.owed).into_iter().for_each(|vreg| self.ensure_stored(vreg));
    }

    fn ensure_stored(&mut self, vreg: Vreg) {
        if !core::mem::replace(&mut self.values[vreg.index()].stored, true) {
            let store = self.store(vreg, Src::Reg(vreg));
            self.out.push(store);
        }
    }

    fn group(&mut self, group: Group, resident: &mut Vec<Vreg>) {
        let insts = self.function.insts_of(&group);
        let defs: Vec<Vreg> = insts.iter().flat_map(Inst::defs).collect();
        let all_uses: Vec<Vreg> = insts.iter().flat_map(Inst::uses).filter(|&vreg| vreg != self.base).collect();
        let mut inputs: Vec<Vreg> = all_uses.iter().copied().filter(|vreg| !defs.contains(vreg)).collect();
        inputs.sort_unstable();
        inputs.dedup();

        resident.retain(|vreg| {
            let value = &mut self.values[vreg.index()];
            value.current =
                value.current.filter(|_| value.pinned || !value.reads.is_empty() || value.in_memory && !value.stored);
            value.current.is_some()
        });
        let missing = inputs.iter().filter(|vreg| self.values[vreg.index()].current.is_none()).count();
        let limit = if group.kind == GroupKind::Varying { VARYING_LIMIT } else { self.limit };
        while resident.len() + missing + defs.len() > limit && self.evict(resident, &inputs) {}
        for &vreg in &inputs {
            if self.values[vreg.index()].current.is_none() {
                self.fill(vreg);
                resident.push(vreg);
            }
        }
        for vreg in self.function.insts[group.range()].iter_mut().flat_map(Inst::uses_mut) {
            *vreg = self.values[vreg.index()].current.unwrap_or(*vreg);
        }
        for vreg in all_uses {
            self.values[vreg.index()].reads.pop();
        }
        self.out.push(group);
        defs.into_iter().for_each(|vreg| self.define(vreg, resident));
    }

    fn evict(&mut self, resident: &mut Vec<Vreg>, needed: &[Vreg]) -> bool {
        let evictable =
            resident.iter().enumerate().filter(|(_, vreg)| !self.values[vreg.index()].pinned && !needed.contains(vreg));
        let Some((slot, _)) = evictable.max_by_key(|(_, vreg)| self.values[vreg.index()].reads.last()) else {
            return false;
        };
        let vreg = resident.swap_remove(slot);
        self.values[vreg.index()].current = None;
        self.ensure_stored(vreg);
        true
    }

    fn fill(&mut self, vreg: Vreg) {
        self.scratch.fills += 1;
        let filled = self.function.new_vreg();
        let insts = [self.address(vreg), Inst::signal(Signals::LDTMU, Dst::Reg(filled))];
        let group = self.function.add_group(GroupKind::Lookup(MemoryEffect::Reads), &insts);
        self.out.push(group);
        self.values[vreg.index()].current = Some(filled);
    }
}
