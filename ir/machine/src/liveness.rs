//! Which values are live at the edges of each block.
//!
//! In SSA form a value is live exactly on the paths that lead from its one definition to a use. So each value is taken
//! in turn, and marked from every use backwards until its definition or an earlier mark. No fixed point is needed, and
//! each block's list comes out sorted. This is the path exploration of Brandner and others, "Computing Liveness Sets
//! for SSA-Form Programs".

use crate::{BlockId, Function, Inst, Marks, Src, Vreg, table};
use alloc::{vec, vec::Vec};
use cranelift_entity::{EntityRef, SecondaryMap};

/// Sets start with room for this many values, which spares most of them from growing.
const USUAL_LIVE: usize = 16;

/// A phi is defined in its block, and its operands are live out of the blocks that jump there.
///
/// Nothing enters the block after a loop that has no exit. It counts as following the one before it, so that every
/// value that is read outside its block is live out of it.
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
        let mut liveness = Self { live_in: SecondaryMap::new(), live_out: SecondaryMap::new() };
        if blocks == 1 {
            let entry = BlockId::new(0);
            let is_read = |&vreg: &Vreg| insts(entry).any(|inst| inst.uses().any(|used| used == vreg));
            let mut live = Vec::from_iter(function.payload.iter().map(|payload| payload.0).filter(is_read));
            if !live.is_empty() {
                qpuc_ir::sort(&mut live);
                liveness.live_in[entry] = live;
            }
            return liveness;
        }
        liveness.live_in.resize(blocks);
        liveness.live_out.resize(blocks);
        // The payload has no home, so it is live into the first block.
        let mut home: SecondaryMap<Vreg, Option<BlockId>> = table(function.vreg_count, None);
        let mut seen_in = home.clone();
        // Each edge as its target and its source.
        let mut edges = Vec::with_capacity(2 * blocks);
        // Each use outside the defining block: the value, the block, and whether a jump at its end is the user.
        let mut foreign_uses = Vec::with_capacity(function.vreg_count / 2);
        let mut is_entered = Marks::new(blocks);
        for (id, block) in &function.blocks {
            if id.index() > 0 && !is_entered.contains(id) {
                edges.push((id, BlockId::new(id.index() - 1)));
            }
            for successor in block.transfer.successors() {
                is_entered.insert(successor);
                edges.push((successor, id));
            }
            block.phis.iter().for_each(|phi| home[*phi] = Some(id));
            insts(id).for_each(|inst| {
                inst.for_each_use(|vreg| {
                    if seen_in[vreg].replace(id) != Some(id) && home[vreg] != Some(id) {
                        foreign_uses.push((vreg, id, false));
                    }
                });
                inst.for_each_def(|vreg| home[vreg] = Some(id));
            });
            foreign_uses.extend(block.transfer.args().iter().copied().filter_map(Src::reg).map(|arg| (arg, id, true)));
        }
        qpuc_ir::sort_by(&mut foreign_uses, |a, b| a.0.cmp(&b.0));
        qpuc_ir::sort(&mut edges);
        let mut first_edges = vec![0; blocks + 1];
        edges.iter().for_each(|edge| first_edges[edge.0.index() + 1] += 1);
        (0..blocks).for_each(|block| first_edges[block + 1] += first_edges[block]);
        let add = |set: &mut Vec<Vreg>, vreg| {
            let is_new = set.last() != Some(&vreg);
            if is_new {
                if set.is_empty() {
                    *set = Vec::with_capacity(USUAL_LIVE);
                }
                set.push(vreg);
            }
            is_new
        };

        let mut pending = Vec::new();
        for (vreg, block, at_end) in foreign_uses {
            pending.push((block, at_end));
            while let Some((block, at_end)) = pending.pop() {
                if at_end {
                    add(&mut liveness.live_out[block], vreg);
                }
                if home[vreg] != Some(block) && add(&mut liveness.live_in[block], vreg) {
                    let entering = &edges[first_edges[block.index()]..first_edges[block.index() + 1]];
                    pending.extend(entering.iter().map(|&(_, predecessor)| (predecessor, true)));
                }
            }
        }
        liveness
    }

    pub fn is_live_out(&self, block: BlockId, vreg: Vreg) -> bool {
        self.live_out[block].binary_search(&vreg).is_ok()
    }
}
