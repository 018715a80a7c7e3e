//! A thread's cost along the cheapest and the dearest path through its code.

use super::loops::CodeLoop;
use super::step::{DELAY_SLOTS, Step};
use alloc::{vec, vec::Vec};
use core::{array, fmt, ops::Range};

const CLOCKS_PER_INSTRUCTION: u64 = 4;
/// A TMU moves a word for 16 lanes in four clocks, and four QPUs share it.
const CLOCKS_PER_TMU_WORD: u64 = 16;
/// From a launch to its result, for a lookup that misses the cache.
const LOOKUP_LATENCY: u64 = 120;
/// The wait for a new `unifa` address whose line is at hand.
const NEW_UNIFA_CLOCKS: u64 = 8;
/// Code that outgrows the instruction cache waits for each of its lines.
const CACHED_INSTRUCTIONS: usize = 512;
const LINE_INSTRUCTIONS: usize = 8;
const LINE_CLOCKS: u64 = 20;

/// The modelled clocks for which one thread, of 16 lanes, holds up a QPU of a busy GPU.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Cycles {
    /// The clocks along the cheapest path.
    pub shortest: u64,
    /// The clocks along the dearest path.
    pub longest: u64,
    /// What sets the cost of the dearest path.
    pub bound: Bound,
    /// The most texture and image lookups on any path.
    pub lookups: u64,
    /// The most reciprocals, square roots, exponentials, logarithms and sines.
    pub special_functions: u64,
    /// The most loads, stores and atomics on buffers, shared memory and scratch memory.
    pub memory_accesses: u64,
}

/// A loop of the final code. If the compiler has unrolled it in part, an iteration is several of the source's.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Loop {
    /// Its source line, or 0 if that is not known.
    pub line: u32,
    /// The positions of its instructions in the code.
    pub instructions: Range<usize>,
    /// The most iterations, if constants decide that.
    pub iterations: Option<u32>,
    /// Whether there may be fewer.
    pub may_end_early: bool,
    /// Whether there are more, which were too many to count.
    pub is_longer: bool,
    /// What one costs, with the loops inside it.
    pub each_iteration: Cycles,
}

/// What limits a shader's speed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Bound {
    /// The rate at which a QPU issues instructions.
    Alu,
    /// The rate at which the texture and memory unit moves words.
    Tmu,
    /// Waits for lookups, which there are too few threads to fill.
    Latency,
}

impl fmt::Display for Bound {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Alu => "ALU",
            Self::Tmu => "TMU",
            Self::Latency => "memory latency",
        })
    }
}

/// What a path adds up. Each is taken along its own cheapest and dearest path.
#[derive(Clone, Copy)]
enum Unit {
    Alu,
    Tmu,
    /// The ALU's clocks, with the waits for lookups.
    Latency,
    Lookups,
    SpecialFunctions,
    Accesses,
}

const UNITS: usize = Unit::Accesses as usize + 1;

/// By [`Unit`], the least and the most.
type Totals = [[u64; 2]; UNITS];

/// The cost of the whole, and that of each loop. Inner loops go first, so that an outer one's iteration has them whole.
pub fn estimate(steps: &[Step], loops: &[CodeLoop], threads: u32) -> (Cycles, Vec<Loop>) {
    let (mut slow, mut outstanding) = (0, false);
    let mut costs = Vec::from_iter(steps.iter().map(|step| {
        let stalls = u64::from(step.reads & slow != 0) + u64::from(step.rewinds_uniforms);
        let issue = NEW_UNIFA_CLOCKS * u64::from(step.sets_unifa) + CLOCKS_PER_INSTRUCTION * (1 + stalls);
        let wait = if outstanding && step.takes_result { LOOKUP_LATENCY } else { 0 };
        (slow, outstanding) = (step.slow, step.launches_lookup || outstanding && !step.takes_result);
        let (tmu, accesses) = (CLOCKS_PER_TMU_WORD * u64::from(step.tmu_words), step.launches_lookup && !step.samples);
        let [lookups, accesses] = [step.samples, accesses || step.sets_unifa].map(u64::from);
        [issue, tmu, issue + wait, lookups, step.special_functions.into(), accesses].map(|cost| [cost; 2])
    }));
    let mut each = Vec::with_capacity(loops.len());
    for CodeLoop { body, length } in loops.iter().rev() {
        let iteration = totals(steps, &costs, body.clone());
        let (iterations, may_end_early) = length.map_or((None, true), |it| (it.iterations, it.may_end_early));
        let more = u64::from(iterations.unwrap_or(1) - 1);
        // Every way into the loop passes this instruction, even one that has run the first few in its delay slots.
        let entry = &mut costs[(body.start + DELAY_SLOTS).min(body.end - 1)];
        for ([least, most], [cheapest, dearest]) in entry.iter_mut().zip(iteration) {
            *least = least.saturating_add(if may_end_early { 0 } else { more.saturating_mul(cheapest) });
            *most = most.saturating_add(more.saturating_mul(dearest));
        }
        let (line, each_iteration) = (length.map_or(0, |length| length.line), Cycles::of(iteration, threads));
        let is_longer = length.is_some_and(|length| length.is_longer);
        each.push(Loop { line, instructions: body.clone(), iterations, may_end_early, is_longer, each_iteration });
    }
    each.reverse();
    (Cycles::of(totals(steps, &costs, 0..steps.len()), threads), each)
}

/// The cost of a pass through some code, which ends where that does or at a jump back to its start. Any other jump
/// back counts as leaving its loop, so every edge goes forward.
fn totals(steps: &[Step], costs: &[Totals], code: Range<usize>) -> Totals {
    let mut to_end = vec![[[0; 2]; UNITS]; code.len() + 1];
    for index in code.clone().rev() {
        let (here, jump) = (index - code.start, steps[index].jump);
        let rest = match jump.filter(|jump| index < jump.target && jump.target < code.end) {
            Some(jump) if jump.always => to_end[jump.target - code.start],
            Some(jump) => {
                let (taken, untaken) = (to_end[jump.target - code.start], to_end[here + 1]);
                array::from_fn(|unit| [taken[unit][0].min(untaken[unit][0]), taken[unit][1].max(untaken[unit][1])])
            }
            None => to_end[here + 1],
        };
        let mut own = costs[index];
        if code.len() > CACHED_INSTRUCTIONS && index % LINE_INSTRUCTIONS == 0 {
            for unit in [Unit::Alu, Unit::Latency] {
                own[unit as usize] = own[unit as usize].map(|clocks| clocks.saturating_add(LINE_CLOCKS));
            }
        }
        to_end[here] = array::from_fn(|unit| [0, 1].map(|end| own[unit][end].saturating_add(rest[unit][end])));
    }
    to_end[0]
}

impl Cycles {
    fn of(totals: Totals, threads: u32) -> Self {
        let [(shortest, _), (longest, bound)] = [0, 1].map(|end| {
            let [alu, tmu, latency] = [Unit::Alu, Unit::Tmu, Unit::Latency].map(|unit| totals[unit as usize][end]);
            // `max_by_key` takes the last of equal costs, so a tie goes to the ALU.
            let bounds = [(latency / u64::from(threads), Bound::Latency), (tmu, Bound::Tmu), (alu, Bound::Alu)];
            bounds.into_iter().max_by_key(|&(clocks, _)| clocks).unwrap_or((0, Bound::Alu))
        });
        let most = |unit: Unit| totals[unit as usize][1];
        Self {
            shortest,
            longest,
            bound,
            lookups: most(Unit::Lookups),
            special_functions: most(Unit::SpecialFunctions),
            memory_accesses: most(Unit::Accesses),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::super::loops;
    use super::super::step::{Jump, Step};
    use super::{Bound, Cycles};
    use qpuc_opt::LoopLength;

    fn estimate(steps: &[Step], threads: u32) -> (u64, u64, Bound) {
        let Cycles { shortest, longest, bound, .. } = super::estimate(steps, &loops::find(steps, &[]), threads).0;
        (shortest, longest, bound)
    }

    #[test]
    fn a_branch_gives_two_paths_and_a_loop_of_unknown_length_runs_once() {
        let mut steps = [Step::default(); 10];
        steps[1].jump = Some(Jump { target: 8, always: false });
        steps[7].jump = Some(Jump { target: 0, always: true });
        assert_eq!(estimate(&steps, 4), (16, 40, Bound::Alu));
    }

    #[test]
    fn nested_loops_multiply_and_one_that_may_end_early_counts_once_on_the_shortest_path() {
        let mut steps = [Step::default(); 20];
        steps[6].special_functions = 1;
        steps[9].jump = Some(Jump { target: 5, always: false });
        steps[14].jump = Some(Jump { target: 2, always: false });
        let length = |depth, count, may_end_early| LoopLength {
            line: 1,
            depth,
            iterations: Some(count),
            may_end_early,
            is_longer: false,
        };
        let loops = loops::find(&steps, &[length(0, 10, false), length(1, 100, true)]);
        let (whole, each) = super::estimate(&steps, &loops, 4);
        assert_eq!([whole.shortest, whole.longest], [4 * (7 + 10 * 13), 4 * (7 + 10 * (8 + 100 * 5))]);
        assert_eq!((whole.special_functions, each[1].each_iteration.longest), (1000, 20));
    }

    #[test]
    fn unifa_addresses_and_code_beyond_the_cache_cost_more() {
        let longest = |step, count| estimate(&alloc::vec![step; count], 4).1;
        assert_eq!(longest(Step { sets_unifa: true, ..Step::default() }, 10), 10 * (4 + 8));
        assert_eq!([512, 800].map(|count| longest(Step::default(), count)), [512 * 4, 800 * 4 + 100 * 20]);
    }

    #[test]
    fn threads_hide_dependent_lookups_and_nothing_hides_many_words() {
        let lookup = Step { launches_lookup: true, takes_result: true, tmu_words: 1, ..Step::default() };
        let mut steps = [Step::default(); 20];
        steps[..2].fill(lookup);
        assert_eq!([2, 4].map(|threads| estimate(&steps, threads).2), [Bound::Latency, Bound::Alu]);
        steps[2..10].fill(Step { launches_lookup: false, ..lookup });
        assert_eq!(estimate(&steps, 4), (160, 160, Bound::Tmu));
    }
}
