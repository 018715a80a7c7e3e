//! Values that would need no move if they shared a register: a phi with its operands, and a conditional write with
//! what it overwrites. Members may interfere, so a web is a wish and not a constraint.

use alloc::collections::{BTreeMap, BTreeSet};
use alloc::{vec, vec::Vec};
use qpuc_mir::{BlockId, Dst, EntityRef, Function, Inst, Src, Transfer, UniformWord, Vreg};

pub(crate) struct Webs {
    /// By value: the member that stands for its web. It is empty if there is no web.
    leaders: Vec<u32>,
    /// By leader: how many members the web has. It is empty likewise.
    pub sizes: Vec<u32>,
}

impl Webs {
    /// An operand that `outlives` its jump to the given block cannot share the phi's register.
    pub fn of<'a, I: Iterator<Item = &'a Inst>>(
        function: &Function,
        insts: impl Fn(BlockId) -> I,
        outlives: impl Fn(Vreg, BlockId) -> bool,
    ) -> Self {
        let mut webs = Self { leaders: Vec::new(), sizes: Vec::new() };
        for (id, block) in &function.blocks {
            insts(id)
                .filter_map(|inst| inst.dst.reg().zip(inst.prior.reg()))
                .for_each(|(dst, prior)| webs.join(function, dst, prior));
            if let Transfer::Jump { target, args } = &block.transfer {
                for (&phi, arg) in function.blocks[*target].phis.iter().zip(args) {
                    if let Some(arg) = arg.reg().filter(|&arg| !outlives(arg, *target)) {
                        webs.join(function, phi, arg);
                    }
                }
            }
        }
        for value in 0..webs.leaders.len() {
            webs.leaders[value] = webs.find(value) as u32;
        }
        webs
    }

    /// The web's number, if the value is not alone in it.
    #[inline]
    pub fn web(&self, vreg: Vreg) -> Option<usize> {
        let leader = *self.leaders.get(vreg.index())? as usize;
        (self.sizes[leader] > 1).then_some(leader)
    }

    /// Every web's number is less.
    pub fn count(&self) -> usize {
        self.sizes.len()
    }

    fn find(&self, mut value: usize) -> usize {
        while self.leaders[value] as usize != value {
            value = self.leaders[value] as usize;
        }
        value
    }

    fn join(&mut self, function: &Function, a: Vreg, b: Vreg) {
        if self.leaders.is_empty() {
            (self.leaders, self.sizes) = ((0..function.vreg_count as u32).collect(), vec![1; function.vreg_count]);
        }
        let (a, b) = (self.find(a.index()), self.find(b.index()));
        if a != b {
            let (small, large) = if self.sizes[a] < self.sizes[b] { (a, b) } else { (b, a) };
            self.leaders[small] = large as u32;
            self.sizes[large] += self.sizes[small];
        }
    }
}

/// Selection loads the constants for both of a branch's edges before it. Where two are equal and bound for one web, as
/// when a loop's start value is also the result of skipping it, one load serves, and neither edge needs a move.
pub(crate) fn share_constants(function: &mut Function) {
    if function.blocks.len() == 1 {
        return;
    }
    let insts = |id: BlockId| function.blocks[id].groups.iter().flat_map(|group| function.insts_of(group));
    let webs = Webs::of(function, insts, |_, _| false);
    let mut replacements = BTreeMap::new();
    for id in function.blocks.keys() {
        let mut loaded = BTreeMap::new();
        for inst in insts(id).filter(|inst| Inst::mov(inst.dst, inst.srcs[0]) == **inst) {
            if let (Dst::Reg(vreg), Src::Word(UniformWord::Constant(bits))) = (inst.dst, inst.srcs[0]) {
                replacements.extend(webs.web(vreg).map(|web| (vreg, *loaded.entry((web, bits)).or_insert(vreg))));
            }
        }
    }
    for block in function.blocks.values_mut() {
        let Transfer::Jump { args, .. } = &mut block.transfer else { continue };
        let mut passed = BTreeSet::new();
        for arg in args {
            // Two phis of one jump still need a register each.
            let shared = arg.reg().and_then(|vreg| replacements.get(&vreg)).filter(|&&shared| passed.insert(shared));
            *arg = shared.map_or(*arg, |&shared| Src::Reg(shared));
        }
    }
}
