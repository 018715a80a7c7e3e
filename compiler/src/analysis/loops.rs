//! Finds the loops of the final code, by its jumps back, and pairs them with those of the IR.

use super::step::{DELAY_SLOTS, Step};
use alloc::vec::Vec;
use core::ops::Range;
use qpuc_opt::LoopLength;

pub struct CodeLoop {
    /// Its instructions. Those of two loops are apart, or one's lie within the other's.
    pub body: Range<usize>,
    pub length: Option<LoopLength>,
}

/// In the order in which they start. They have the `lengths` only if the code's loops nest just as those do.
pub fn find(steps: &[Step], lengths: &[LoopLength]) -> Vec<CodeLoop> {
    let jumps = steps.iter().enumerate().filter_map(|(index, step)| Some(step.jump?.target..index + 1));
    let mut jumps = Vec::from_iter(jumps.filter(|jump| !jump.is_empty()));
    qpuc_ir::sort_by_rank(&mut jumps, |jump| (jump.start as u64) << 32 | u64::from(u32::MAX - jump.end as u32));
    // Two jumps to one loop may land apart, if one has copies of its first instructions in its delay slots. And two
    // loops may start together.
    for reach in [1, DELAY_SLOTS + 1, 0] {
        let (bodies, depths) = nest(&jumps, reach);
        if depths.into_iter().eq(lengths.iter().map(|length| length.depth)) {
            return bodies.into_iter().zip(lengths).map(|(body, &it)| CodeLoop { body, length: Some(it) }).collect();
        }
    }
    nest(&jumps, 1).0.into_iter().map(|body| CodeLoop { body, length: None }).collect()
}

/// The loops and their depths, if jumps that land less than `reach` apart belong to one.
fn nest(jumps: &[Range<usize>], reach: usize) -> (Vec<Range<usize>>, Vec<usize>) {
    let (mut bodies, mut depths, mut open) = (Vec::<Range<usize>>::new(), Vec::new(), Vec::<usize>::new());
    for jump in jumps {
        while open.last().is_some_and(|&outer| bodies[outer].end <= jump.start) {
            open.pop();
        }
        if open.last().is_none_or(|&outer| jump.start >= bodies[outer].start + reach) {
            depths.push(open.len());
            open.push(bodies.len());
            bodies.push(jump.clone());
        }
        open.iter().for_each(|&outer| bodies[outer].end = bodies[outer].end.max(jump.end));
    }
    (bodies, depths)
}
