//! Sends the values that reach furthest to scratch memory, in a function where far too many cross its blocks.
//!
//! Every later step works for each value in each block that it is live in, which grows with the square of a deep nest.
//! This one needs no liveness: it estimates each value's *reach* from the order of the blocks, as linear scan does
//! (Poletto and Sarkar). An evicted value is stored where it is defined and filled in each other block that reads it,
//! so it crosses no edge but as a phi's operand.
//!
//! ```text
//! block0:  a = eidx                  a = eidx; store a
//! ...                          =>    ...
//! block90: b = add a, 1              a2 = fill; b = add a2, 1
//!          c = add a, b              c = add a2, b
//! ```

use super::scratch::{Scratch, Traffic};
use alloc::vec::Vec;
use core::cmp::Reverse;
use core::mem::take;
use qpuc_mir::{
    BlockId, EntityRef, Function, Group, GroupKind, Inst, Machine, SecondaryMap, Src, Transfer, Vreg, table,
};

/// With fewer blocks, or fewer values across the average one, [`spill`](super::spill()) is quick and chooses better.
const FEWEST_BLOCKS: usize = 128;
const MOST_CROSSINGS: usize = 64;
/// How many are left across the average block. In a nest, twice as many cross the innermost.
const CROSSINGS_LEFT: usize = 20;

pub(crate) fn evict(function: &mut Function, machine: &Machine) -> Traffic {
    let blocks = function.blocks.len();
    if blocks < FEWEST_BLOCKS || !machine.can_spill {
        return Traffic::default();
    }
    let _span = tracing::trace_span!("evict").entered();
    let mut reaches = reaches(function, machine);
    let mut crossings: usize = reaches.iter().map(|reach| reach.0).sum();
    if crossings <= MOST_CROSSINGS * blocks {
        return Traffic::default();
    }
    qpuc_mir::sort_by(&mut reaches, |a, b| (Reverse(a.0), a.1).cmp(&(Reverse(b.0), b.1)));
    let mut words = table(function.vreg_count, None);
    for (length, value) in reaches {
        if crossings <= CROSSINGS_LEFT * blocks {
            break;
        }
        crossings -= length;
        words[value] = Some(Scratch::new_word(function));
    }
    let names = table(function.vreg_count, None);
    let mut evictor = Evictor { scratch: Scratch::new(function), names, words };
    function.blocks.keys().for_each(|id| evictor.rewrite(function, id));
    evictor.scratch.finish(function)
}

/// Each value that may go, with the number of blocks from its own to its last use, or to the end of a loop around that.
fn reaches(function: &Function, machine: &Machine) -> Vec<(usize, Vreg)> {
    let mut loop_ends = table(function.blocks.len(), None);
    for (id, block) in &function.blocks {
        block.transfer.successors().filter(|&next| next <= id).for_each(|header| loop_ends[header] = Some(id));
    }
    // Each value's own block, and the last that it reaches.
    let mut spans: SecondaryMap<Vreg, Option<(BlockId, BlockId)>> = table(function.vreg_count, None);
    // The first and last block of each loop around this block, outermost first.
    let mut open_loops: Vec<(BlockId, BlockId)> = Vec::new();
    // A store brings a switch, which may not come before a varying.
    let skipped = usize::from(function.is_fragment && machine.varyings_before_switch);
    for (id, block) in function.blocks.iter().skip(skipped) {
        while open_loops.last().is_some_and(|&(_, end)| end < id) {
            open_loops.pop();
        }
        open_loops.extend(loop_ends[id].map(|end| (id, end)));
        // Nothing may follow a branch's test, so what that defines cannot be stored.
        let storable = block.groups.iter().filter(|group| group.kind != GroupKind::Branch);
        let defs = storable.flat_map(|group| function.insts_of(group)).flat_map(Inst::defs);
        defs.chain(block.phis.iter().copied()).for_each(|value| spans[value] = Some((id, id)));
        let uses = block.groups.iter().flat_map(|group| function.insts_of(group)).flat_map(Inst::uses);
        for value in uses.chain(block.transfer.args().iter().copied().filter_map(Src::reg)) {
            if let Some((home, last)) = &mut spans[value] {
                // A value that is read in a loop that it was defined outside is live all round that loop.
                let entered = open_loops.get(open_loops.partition_point(|&(header, _)| header <= *home));
                *last = entered.map_or(id, |&(_, end)| end).max(*last);
            }
        }
    }
    function.whole_values.iter().for_each(|&value| spans[value] = None);
    let mut reaches = Vec::new();
    for (value, span) in spans.iter() {
        if let Some((home, last)) = span.filter(|(home, last)| last > home) {
            reaches.push((last.index() - home.index(), value));
        }
    }
    reaches
}

/// Stores each chosen value where it is defined, and fills it once in each other block that reads it.
struct Evictor {
    scratch: Scratch,
    words: SecondaryMap<Vreg, Option<u32>>,
    /// The latest block that had each value in a register, and its name there.
    names: SecondaryMap<Vreg, Option<(BlockId, Vreg)>>,
}

impl Evictor {
    fn rewrite(&mut self, function: &mut Function, id: BlockId) {
        let mut out = Vec::new();
        function.blocks[id].phis.clone().into_iter().for_each(|phi| self.define(function, id, phi, &mut out));
        for group in take(&mut function.blocks[id].groups) {
            let defined: Vec<Vreg> = function.insts_of(&group).iter().flat_map(Inst::defs).collect();
            for position in group.range() {
                let mut inst = function.insts[position];
                for value in inst.uses_mut().filter(|value| !defined.contains(value)) {
                    *value = self.name(function, id, *value, &mut out);
                }
                function.insts[position] = inst;
            }
            out.push(group);
            defined.into_iter().for_each(|value| self.define(function, id, value, &mut out));
        }
        let mut transfer = function.blocks[id].transfer.clone();
        if let Transfer::Jump { args, .. } = &mut transfer {
            for arg in args {
                *arg = arg.reg().map_or(*arg, |value| Src::Reg(self.name(function, id, value, &mut out)));
            }
        }
        (function.blocks[id].groups, function.blocks[id].transfer) = (out, transfer);
    }

    fn define(&mut self, function: &mut Function, block: BlockId, value: Vreg, out: &mut Vec<Group>) {
        if let Some(word) = self.words[value] {
            self.names[value] = Some((block, value));
            out.push(self.scratch.store(function, word, value));
        }
    }

    fn name(&mut self, function: &mut Function, block: BlockId, value: Vreg, out: &mut Vec<Group>) -> Vreg {
        match (self.words[value], self.names[value]) {
            (None, _) => value,
            (_, Some((holder, name))) if holder == block => name,
            (Some(word), _) => {
                let (name, fill) = self.scratch.fill(function, word);
                self.names[value] = Some((block, name));
                out.push(fill);
                name
            }
        }
    }
}
