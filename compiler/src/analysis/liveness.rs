//! Which registers hold a value that may yet be read.

use super::step::Step;
use alloc::{vec, vec::Vec};

/// How many registers are live before each step, by the usual backward dataflow analysis.
/// A sweep from the end settles all but what crosses a back edge, so the sweeps are about as many as loops nest.
pub fn live_registers(steps: &[Step]) -> Vec<u32> {
    let mut live = vec![0u64; steps.len() + 1];
    let mut changed = true;
    while changed {
        changed = false;
        for (index, step) in steps.iter().enumerate().rev() {
            let next = if step.jump.is_some_and(|jump| jump.always) { 0 } else { live[index + 1] };
            let after = next | step.jump.map_or(0, |jump| live[jump.target]);
            let before = after & !step.overwrites | step.reads;
            changed |= core::mem::replace(&mut live[index], before) != before;
        }
    }
    live[..steps.len()].iter().map(|set| set.count_ones()).collect()
}

#[cfg(test)]
mod tests {
    use super::super::step::{Jump, Step};

    #[test]
    fn a_value_that_a_loop_reads_is_live_all_round_it() {
        let step = |reads, overwrites| Step { reads, overwrites, ..Step::default() };
        let back = Step { jump: Some(Jump { target: 1, always: false }), ..Step::default() };
        let steps = [step(0, 0b01), step(0b01, 0b10), step(0, 0), back, step(0b10, 0), step(0, 0)];
        assert_eq!(super::live_registers(&steps), [0, 1, 2, 2, 1, 0]);
    }
}
