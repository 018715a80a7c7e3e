//! Which values are live at the edges of each block.

use crate::{BlockId, Function, Inst, Src, Vreg};
use alloc::{vec, vec::Vec};
use cranelift_entity::{EntityRef, SecondaryMap};

/// A phi is defined in its block, and its operands are live out of the blocks that jump there.
#[derive(Debug)]
pub struct Liveness {
    pub live_in: SecondaryMap<BlockId, Vec<Vreg>>,
    pub live_out: SecondaryMap<BlockId, Vec<Vreg>>,
}

impl Liveness {
    /// For the instructions in the function's groups.
    pub fn of_groups(function: &Function) -> Self {
        Self::of(function, |block| function.blocks[block].groups.iter().flat_map(|group| function.insts_of(group)))
    }

    /// Walks back from each use to the definition, so the work is the size of the answer.
    pub fn of<'a, I: Iterator<Item = &'a Inst>>(function: &Function, insts: impl Fn(BlockId) -> I) -> Self {
        let blocks = function.blocks.len();
        let mut liveness =
            Self { live_in: SecondaryMap::with_capacity(blocks), live_out: SecondaryMap::with_capacity(blocks) };
        // The payload has no home, so it is live into the first block.
        let mut home: Vec<Option<BlockId>> = vec![None; function.vreg_count];
        let mut predecessors: SecondaryMap<BlockId, Vec<BlockId>> = SecondaryMap::with_capacity(blocks);
        let mut foreign_uses = Vec::new();
        for (id, block) in &function.blocks {
            block.transfer.successors().for_each(|successor| predecessors[successor].push(id));
            block.phis.iter().for_each(|phi| home[phi.index()] = Some(id));
            for inst in insts(id) {
                let foreign = inst.uses().filter(|vreg| home[vreg.index()] != Some(id));
                foreign_uses.extend(foreign.map(|vreg| (vreg, id, false)));
                inst.defs().for_each(|vreg| home[vreg.index()] = Some(id));
            }
            foreign_uses.extend(block.transfer.args().iter().copied().filter_map(Src::reg).map(|arg| (arg, id, true)));
        }
        foreign_uses.sort_unstable();

        let mut pending = Vec::new();
        for (vreg, block, at_end) in foreign_uses {
            pending.push((block, at_end));
            while let Some((block, at_end)) = pending.pop() {
                if at_end && liveness.live_out[block].last() != Some(&vreg) {
                    liveness.live_out[block].push(vreg);
                }
                if home[vreg.index()] != Some(block) && liveness.live_in[block].last() != Some(&vreg) {
                    liveness.live_in[block].push(vreg);
                    pending.extend(predecessors[block].iter().map(|&predecessor| (predecessor, true)));
                }
            }
        }
        liveness
    }

    pub fn is_live_out(&self, block: BlockId, vreg: Vreg) -> bool {
        self.live_out[block].binary_search(&vreg).is_ok()
    }
}
