//! Values that would need no move if they shared a register: a phi with its operands, and a conditional write with
//! what it overwrites. Members may interfere, so a web is a wish and not a constraint.

use crate::expand::Sequence;
use alloc::{vec, vec::Vec};
use qpuc_mir::{EntityRef, Transfer, Vreg};

pub(crate) struct Webs {
    /// By value: the member that stands for its web.
    leaders: Vec<u32>,
    /// By leader: how many members the web has.
    pub sizes: Vec<u32>,
}

impl Webs {
    pub fn of(sequence: &Sequence) -> Self {
        let count = sequence.function.vreg_count;
        let mut webs = Self { leaders: (0..count as u32).collect(), sizes: vec![1; count] };
        for (id, block) in &sequence.function.blocks {
            for inst in &sequence.insts[id] {
                webs.join(inst.dst.reg(), inst.prior.reg());
            }
            if let Transfer::Jump { target, args } = &block.transfer {
                for (&phi, arg) in sequence.function.blocks[*target].phis.iter().zip(args) {
                    webs.join(Some(phi), arg.reg());
                }
            }
        }
        for value in 0..count {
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

    fn find(&self, mut value: usize) -> usize {
        while self.leaders[value] as usize != value {
            value = self.leaders[value] as usize;
        }
        value
    }

    fn join(&mut self, a: Option<Vreg>, b: Option<Vreg>) {
        let Some((a, b)) = a.zip(b) else { return };
        let (a, b) = (self.find(a.index()), self.find(b.index()));
        if a != b {
            let (small, large) = if self.sizes[a] < self.sizes[b] { (a, b) } else { (b, a) };
            self.leaders[small] = large as u32;
            self.sizes[large] += self.sizes[small];
        }
    }
}
