//! Reorders a block's instructions so that the most urgent come first.
//!
//! Pairing serves instructions in the order given, and the order for low pressure knows nothing of time. So the block
//! is first scheduled backwards on a rough model of the chip, the [`timetable`]: each instruction, last first, goes as
//! late as it can. An instruction's *lead* is how many bundles before the block's end that is. The new order is by
//! falling lead, and ties keep their order. This is the "as late as possible" priority of list scheduling, but with
//! the ALUs and the registers counted as well as the latencies.
//!
//! **Invariant.** An instruction's lead is no less than that of any later one that must follow it, so the sort keeps
//! every dependency. If the new order is crowded, and needs more registers than the old, the old one stays.
//!
//! ```text
//! given          lead                                          new order
//! a = p + q      2     beside c, on the other ALU              b = recip p
//! b = recip p    4     a special function takes two bundles    a = p + q
//! c = b * b      2                                             c = b * b
//! d = a + c      1                                             d = a + c
//! ```

mod timetable;
mod v3d;
mod vc4;

use super::defines_before_use;
use super::expand::Sequence;
use crate::pressure::Pressure;
use crate::webs::Webs;
use alloc::vec::Vec;
use qpuc_isa::{Family, v3d::Acc};
use qpuc_mir::{Action, Inst, Liveness, Machine, Src, Transfer};
use timetable::Timetable;

/// A shorter block has nothing to gain.
const FEWEST_INSTS: usize = 3;
/// The timetable counts registers only between bundles, so the pressure between instructions can be a little higher.
/// An order that comes this near to the limit is measured exactly, and may pass the limit by as much.
const PRESSURE_SLACK: u32 = 2;

/// Reorders every block, aiming to keep to `limit` live values.
#[inline(never)]
pub(crate) fn prioritise(sequence: &mut Sequence, liveness: &Liveness, webs: &Webs, machine: &Machine, limit: u8) {
    let _span = tracing::trace_span!("prioritise").entered();
    let limit = u32::from(limit);
    let longest = sequence.insts.values().map(Vec::len).max().unwrap_or(0);
    let mut timetable = Timetable::new(machine, webs, limit, sequence.function.vreg_count, longest);
    let mut sorter = Sorter { starts: Vec::with_capacity(longest), order: Vec::with_capacity(longest) };
    let mut leads = Vec::with_capacity(longest);
    let mut pressure = None;
    // On VC4 each lead has two ranks, to settle ties.
    let has_ranks = machine.family == Family::Vc4;
    for (id, block) in &sequence.function.blocks {
        let (insts, live_out) = (&mut sequence.insts[id], &liveness.live_out[id]);
        if insts.len() < FEWEST_INSTS {
            continue;
        }
        timetable.begin(insts, live_out, matches!(block.transfer, Transfer::Branch { .. }));
        leads.resize(insts.len(), 0);
        let mut end = insts.len();
        while end > 0 {
            let start = run_start(insts, end);
            let lead = timetable.place_run(&insts[start..end]);
            let wins_ties = || matches!(&insts[start..end], [only] if vc4::wins_ties(only));
            leads[start..end].fill(if has_ranks { 2 * lead + u32::from(wins_ties()) } else { lead });
            end = start;
        }
        timetable.finish(liveness.live_in[id].iter().chain(&block.phis));

        let bound = if has_ranks {
            2 * timetable.len()
        } else {
            v3d::keep_pointers_from_switches(insts, &mut leads);
            timetable.len() + v3d::POINTER_CLEARANCE as usize
        };
        let reordered = sorter.by_falling_lead(insts, &leads, bound);
        debug_assert!(defines_before_use(&sequence.function, &reordered));
        if timetable.peak() + PRESSURE_SLACK >= limit {
            let pressure = pressure.get_or_insert_with(|| Pressure::new(&sequence.function));
            let peak = pressure.measure_insts(&reordered, live_out);
            if peak > limit + PRESSURE_SLACK && peak > pressure.measure_insts(insts, live_out) {
                continue;
            }
        }
        *insts = reordered;
    }
}

/// Where the run of instructions that must stay together, and ends just before `end`, starts. Most runs are one
/// instruction. But a value that has only one place to wait stays beside its reader: a varying's constant term, and
/// the operand of a rotation. Nothing comes between two detours either.
#[inline]
fn run_start(insts: &[Inst], end: usize) -> usize {
    let last = &insts[end - 1];
    let starts_with_its_varying = |length: usize| match end.checked_sub(length).map(|start| insts[start].action) {
        Some(Action::Varying(Some(constant))) => last.srcs.contains(&Src::Reg(constant)),
        _ => false,
    };
    // A varying is read, multiplied by W if it has perspective, and added to its constant term.
    if starts_with_its_varying(3) {
        return end - 3;
    }
    let is_second_detour = last.action == Action::Detour && end > 1 && insts[end - 2].action == Action::Detour;
    let is_tied_to_previous = is_second_detour
        || starts_with_its_varying(2)
        || matches!(last.action, Action::Rotate(_))
        || last.reads_port(Acc::R5);
    end.saturating_sub(1 + usize::from(is_tied_to_previous))
}

/// A counting sort, which is stable and takes linear time. Its lists are kept from block to block.
struct Sorter {
    /// By lead: where in the new order the next instruction with that lead goes.
    starts: Vec<u32>,
    /// The old positions, in the new order.
    order: Vec<u32>,
}

impl Sorter {
    /// Every lead is less than `bound`.
    fn by_falling_lead(&mut self, insts: &[Inst], leads: &[u32], bound: usize) -> Vec<Inst> {
        self.starts.clear();
        self.starts.resize(bound, 0);
        for &lead in leads {
            self.starts[lead as usize] += 1;
        }
        let mut earlier = 0;
        for start in self.starts.iter_mut().rev() {
            let count = *start;
            *start = earlier;
            earlier += count;
        }
        self.order.resize(insts.len(), 0);
        for (position, &lead) in (0..).zip(leads) {
            let start = &mut self.starts[lead as usize];
            self.order[*start as usize] = position;
            *start += 1;
        }
        self.order.iter().map(|&position| insts[position as usize]).collect()
    }
}
