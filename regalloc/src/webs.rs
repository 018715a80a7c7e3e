//! A *web* is a set of values that would need no move if they shared a register: a phi with its operands, and a
//! conditional write with what it overwrites.
//!
//! ```text
//! entry:       i0 = 0; jump loop(i0)
//! loop(i):     i1 = i + 1; ...; jump loop(i1)         one web: i0, i, i1
//! ```
//!
//! Members may be live together, so a web is a wish and not a constraint. Scheduling tries to keep their lives apart,
//! and assignment to give them one register. Webs are found by union-find, with union by size.

use alloc::collections::{BTreeMap, BTreeSet};
use qpuc_mir::{BlockId, Dst, Function, Inst, SecondaryMap, Src, Transfer, UniformWord, Vreg, table};

/// A web is named by one of its members, its *leader*. Both tables stay empty in a function with no web.
pub(crate) struct Webs {
    /// Each value's leader. While webs are being joined, it is only a step towards the leader.
    leaders: SecondaryMap<Vreg, Vreg>,
    /// By leader: how many members the web has.
    pub sizes: SecondaryMap<Vreg, u32>,
}

impl Webs {
    /// An operand that `outlives` its jump to the given block cannot share the phi's register.
    pub fn of<'a, I: Iterator<Item = &'a Inst>>(
        function: &Function,
        insts: impl Fn(BlockId) -> I,
        outlives: impl Fn(Vreg, BlockId) -> bool,
    ) -> Self {
        let mut webs = Self { leaders: SecondaryMap::with_default(Vreg::from_u32(0)), sizes: SecondaryMap::new() };
        for (id, block) in &function.blocks {
            insts(id).for_each(|inst| {
                if let (Dst::Reg(dst), Src::Reg(prior)) = (inst.dst, inst.prior) {
                    webs.join(function, dst, prior);
                }
            });
            if let Transfer::Jump { target, args } = &block.transfer {
                for (&phi, arg) in function.blocks[*target].phis.iter().zip(args) {
                    if let Some(arg) = arg.reg().filter(|&arg| !outlives(arg, *target)) {
                        webs.join(function, phi, arg);
                    }
                }
            }
        }
        for value in webs.leaders.keys() {
            webs.leaders[value] = webs.find(value);
        }
        webs
    }

    /// The leader of the value's web, if the value is not alone in it.
    #[inline]
    pub fn web(&self, vreg: Vreg) -> Option<Vreg> {
        let leader = *self.leaders.get(vreg)?;
        (self.sizes[leader] > 1).then_some(leader)
    }

    /// How long a table by leader must be.
    pub fn count(&self) -> usize {
        self.sizes.values().len()
    }

    fn find(&self, mut value: Vreg) -> Vreg {
        while self.leaders[value] != value {
            value = self.leaders[value];
        }
        value
    }

    fn join(&mut self, function: &Function, a: Vreg, b: Vreg) {
        if self.leaders.is_empty() {
            self.sizes = table(function.vreg_count, 1);
            self.leaders.resize(function.vreg_count);
            for (value, leader) in self.leaders.iter_mut() {
                *leader = value;
            }
        }
        let (a, b) = (self.find(a), self.find(b));
        if a != b {
            let (small, large) = if self.sizes[a] < self.sizes[b] { (a, b) } else { (b, a) };
            self.leaders[small] = large;
            self.sizes[large] += self.sizes[small];
        }
    }
}

/// Selection loads the constants for a branch's bare edges before it, and those for any other edge in its own block.
/// Where two are equal and bound for one web, as when a loop's start value is also the result of skipping it, the first
/// load serves, and neither edge needs a move.
pub(crate) fn share_constants(function: &mut Function) {
    if function.blocks.len() == 1 {
        return;
    }
    let insts = |id: BlockId| function.blocks[id].groups.iter().flat_map(|group| function.insts_of(group));
    let webs = Webs::of(function, insts, |_, _| false);
    let mut replacements = BTreeMap::new();
    // The loads by their block, and for each block that follows a branch, the branch's.
    let (mut loaded, mut heads) = (BTreeMap::new(), table(function.blocks.len(), None));
    for (id, block) in &function.blocks {
        if let Transfer::Branch { any, otherwise, .. } = block.transfer {
            (heads[any], heads[otherwise]) = (Some(id), Some(id));
        }
        for inst in insts(id) {
            let (Dst::Reg(vreg), Src::Word(UniformWord::Constant(bits))) = (inst.dst, inst.srcs[0]) else { continue };
            let Some(web) = webs.web(vreg) else { continue };
            if *inst == Inst::mov(inst.dst, inst.srcs[0]) {
                let in_head = heads[id].and_then(|head| loaded.get(&(head, web, bits)).copied());
                let first_load = *loaded.entry((id, web, bits)).or_insert(in_head.unwrap_or(vreg));
                replacements.insert(vreg, first_load);
            }
        }
    }
    for block in function.blocks.values_mut() {
        let Transfer::Jump { args, .. } = &mut block.transfer else { continue };
        let mut passed = BTreeSet::new();
        for arg in args {
            let Some(&shared) = arg.reg().and_then(|vreg| replacements.get(&vreg)) else { continue };
            // Two phis of one jump still need a register each.
            if passed.insert(shared) {
                *arg = Src::Reg(shared);
            }
        }
    }
}
