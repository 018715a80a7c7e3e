//! Chooses how many threads share a QPU, by trying the steps of [`crate::PASSES`] at each count.
//!
//! The threads of a QPU divide its registers among them. With the most (4 on V3D, 2 on VC4) each has 32, and while one
//! waits for a lookup the others have work to do. With the fewest each has 64. A program takes the first that works of:
//!
//! 1. The most threads, as it stands, unless there is a [reason against](reason_against_most_threads) them.
//! 2. The faster, by [`modelled_time`], of the most threads with some values recomputed and the fewest as it stands.
//! 3. The fewest threads, with values recomputed.
//! 4. The fewest threads with spills, or on a chip that cannot spill, with shared results given up.
//!
//! The invariant: the *peak*, the most values that are live at once, is known from the order of the groups before any
//! register is named. A count whose registers the peak exceeds is not attempted, an attempt changes nothing that a
//! later one starts from, and one that gets through pairing cannot fail in assignment. Pairing can still fail, because
//! it needs registers for uniforms and copies, which the peak leaves out. The margins below leave room for those.
//!
//! For example, take one block on V3D 7.1 whose peak is 36, where eight of the values are each one addition from a
//! value that is live anyway. 36 is too many for four threads, so step 1 is skipped. Recomputing the eight where they
//! are read brings the peak to 28. If that pairs into 108 instructions with 4 switches, and the original into 100 with
//! 2, since it has registers for more lookups in each batch, then the times, in instructions, are
//!
//! ```text
//! 4 threads:  108 * (1 + 1/32) + 4 * 16 / 4  =  127.4
//! 2 threads:  100 * (1 + 1/16) + 2 * 16 / 2  =  122.3
//! ```
//!
//! and two threads are kept. `qpuc compile --print-after choose_threads` shows these decisions for any shader.

use crate::allocation::Allocation;
use crate::check::Checks;
use crate::print::{AfterAssignment, AfterBatching, AfterPairing};
use crate::schedule::{batch, expand, order, pair, prioritise, resident, walk};
use crate::{OutOfRegisters, assign, pressure::Pressure, spill, webs::Webs};
use core::fmt;
use qpuc_isa::Family;
use qpuc_isa::v3d::Signals;
use qpuc_mir::{BlockId, Function, GroupKind, Liveness, Machine, Threads, Watch};

/// The registers that batching leaves unused, for pairing's uniforms and copies.
const BATCH_MARGIN: u32 = 2;
/// The registers that prioritising leaves unused.
const PRIORITY_MARGIN: u8 = 3;
/// How far below the registers recomputing aims, where that is to reach the most threads or to avoid spills.
const RECOMPUTE_MARGIN: u32 = 4;
/// How far below the registers spilling aims, at each try.
const SPILL_MARGINS: [u32; 3] = [3, 6, 24];
/// How far below the registers unsharing aims, at each try.
const UNSHARE_MARGINS: [u32; 5] = [4, 8, 12, 16, 24];

/// The most that recomputing may add to a function's work, in percent, to reach the most threads.
const PRICE_OF_THREADS: u64 = 20;
/// The most that recomputing may add, in percent, to avoid spills.
const PRICE_OF_NO_SPILLS: u64 = 100;

/// With more batches of lookups than this, the switches between them hem in the schedule.
const MANY_BATCHES: usize = 4;
/// This many operations for each word looked up give two threads some 30 instructions a batch, which covers its wait.
const WORK_FOR_EACH_WORD: usize = 6;

/// The modelled time to issue an instruction. It is large so that fractions of it are whole numbers.
const ISSUE_TIME: u64 = 64;
/// What the stalls that are not modelled add to each instruction of a lone thread. More threads hide their share.
const STALL_TIME: u64 = ISSUE_TIME / 8;
/// What a lone thread waits for a batch of lookups. More threads hide their share of this too.
const LOOKUP_TIME: u64 = 16 * ISSUE_TIME;

/// A function with its groups in the order for low pressure.
struct Ordered {
    function: Function,
    liveness: Liveness,
    /// The most values that are live at once.
    peak: u32,
    relief: Relief,
}

/// What has been done to a function to lower its peak.
#[derive(Clone, Copy)]
enum Relief {
    None,
    Recomputed,
    Spilled,
}

/// One run of the steps from batching to assignment. It prints as the heading of their listings.
#[derive(Clone, Copy)]
struct Attempt {
    number: u32,
    threads: Threads,
    relief: Relief,
    /// Whether batching and prioritising may spend registers on speed.
    rearranges: bool,
}

impl fmt::Display for Attempt {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let relief = match self.relief {
            Relief::None => "",
            Relief::Recomputed => ", recomputing",
            Relief::Spilled => ", spilling",
        };
        let plural = if self.threads == Threads::One { "" } else { "s" };
        let order = if self.rearranges { "" } else { ", in the order for low pressure" };
        write!(f, "attempt {} ({} thread{plural}{relief}{order})", self.number, self.threads as u8)
    }
}

/// An attempt that worked.
struct Success {
    attempt: Attempt,
    allocation: Allocation,
}

struct Search<'a> {
    machine: &'a Machine,
    watch: Watch<'a>,
    checks: &'a Checks,
    attempts: u32,
}

pub(crate) fn choose_threads(
    function: Function,
    machine: &Machine,
    watch: Watch<'_>,
    checks: &Checks,
) -> Result<Allocation, OutOfRegisters> {
    let mut search = Search { machine, watch, checks, attempts: 0 };
    let ordered = search.order(function, Relief::None);
    let Success { attempt, allocation } = match search.at_either_count(&ordered) {
        Some(success) => success,
        None => search.with_relief(ordered)?,
    };
    search.report(format_args!("kept {attempt}"));
    Ok(allocation)
}

impl Search<'_> {
    /// Steps 1 and 2.
    fn at_either_count(&mut self, ordered: &Ordered) -> Option<Success> {
        let (most, fewest) = (self.machine.most_threads, self.machine.fewest_threads);
        if let Some(reason) = reason_against_most_threads(ordered, self.machine) {
            self.report(format_args!("{} threads are not tried: {reason}", most as u8));
            return self.fit(ordered, fewest);
        }
        if let Some(success) = self.fit(ordered, most) {
            return Some(success);
        }
        let limit = self.registers(most) - RECOMPUTE_MARGIN;
        let recomputed = self.recompute(ordered, limit, self.highest_peak(most), PRICE_OF_THREADS);
        let with_most = recomputed.and_then(|recomputed| self.fit(&recomputed, most));
        match (with_most, self.fit(ordered, fewest)) {
            (Some(with_most), Some(with_fewest)) => Some(self.faster(&ordered.function, with_most, with_fewest)),
            (with_most, with_fewest) => with_most.or(with_fewest),
        }
    }

    /// The first, if they tie.
    fn faster(&self, function: &Function, first: Success, second: Success) -> Success {
        let times = [&first, &second].map(|success| modelled_time(function, &success.allocation));
        for (attempt, time) in [first.attempt, second.attempt].into_iter().zip(times) {
            self.report(format_args!("{attempt} takes a modelled time of {} instructions", time / ISSUE_TIME));
        }
        if times[0] <= times[1] { first } else { second }
    }

    /// Steps 3 and 4, for a function that does not fit even the fewest threads as it stands.
    fn with_relief(&mut self, mut ordered: Ordered) -> Result<Success, OutOfRegisters> {
        let fewest = self.machine.fewest_threads;
        let limit = self.registers(fewest) - RECOMPUTE_MARGIN;
        if let Some(recomputed) = self.recompute(&ordered, limit, u32::MAX, PRICE_OF_NO_SPILLS) {
            ordered = recomputed;
            if let Some(success) = self.fit(&ordered, fewest) {
                return Ok(success);
            }
        }
        if !self.machine.can_spill {
            return self.with_less_sharing(ordered);
        }
        self.with_spills(&ordered).ok_or_else(|| shortage(&ordered, self.registers(fewest)))
    }

    fn with_spills(&mut self, ordered: &Ordered) -> Option<Success> {
        let fewest = self.machine.fewest_threads;
        for margin in SPILL_MARGINS {
            let limit = self.registers(fewest) - margin;
            let mut function = ordered.function.clone();
            let traffic = spill::spill(&mut function, &ordered.liveness, self.machine, limit);
            self.watch.after("spill", &function);
            self.checks.after("spill", &function)?;
            let (spills, fills) = (traffic.spills, traffic.fills);
            self.report(format_args!("spilling down to {limit} live values takes {spills} stores and {fills} fills"));
            let liveness = Liveness::of_groups(&function);
            let spilled = Ordered { function, liveness, peak: limit, relief: Relief::Spilled };
            if let Some(mut success) = self.fit(&spilled, fewest) {
                (success.allocation.spills, success.allocation.fills) = (spills, fills);
                return Some(success);
            }
        }
        None
    }

    /// Each try goes on from the one before.
    fn with_less_sharing(&mut self, mut ordered: Ordered) -> Result<Success, OutOfRegisters> {
        let (fewest, available) = (self.machine.fewest_threads, self.registers(self.machine.fewest_threads));
        let refusal = shortage(&ordered, available);
        for margin in UNSHARE_MARGINS {
            let (mut function, limit) = (ordered.function, available - margin);
            if let Err(live) = spill::unshare(&mut function, limit) {
                self.report(format_args!("giving up shared results leaves {live} live values"));
                let missing = if live > available { live - available } else { refusal.missing };
                return Err(OutOfRegisters { missing, ..refusal });
            }
            self.watch.after("unshare", &function);
            self.checks.after("unshare", &function).ok_or(refusal)?;
            self.report(format_args!("shared results are given up, to reach {limit} live values"));
            ordered = self.order(function, Relief::Recomputed);
            if let Some(success) = self.fit(&ordered, fewest) {
                return Ok(success);
            }
        }
        Err(refusal)
    }

    fn order(&self, mut function: Function, relief: Relief) -> Ordered {
        order::remove_dead(&mut function);
        let liveness = Liveness::of_groups(&function);
        let peak = order::order(&mut function, &liveness, self.machine);
        self.watch.after("order", &function);
        self.checks.after("order", &function);
        self.report(format_args!("the peak is {peak} live values"));
        Ordered { function, liveness, peak, relief }
    }

    /// Runs [`spill::recompute`], which explains the arguments, and orders the result.
    fn recompute(&self, from: &Ordered, limit: u32, tolerated: u32, percent: u64) -> Option<Ordered> {
        let Some(function) = spill::recompute(&from.function, &from.liveness, limit, tolerated, percent) else {
            self.report(format_args!("recomputing cannot reach {limit} live values for {percent}% more work"));
            return None;
        };
        self.watch.after("recompute", &function);
        self.checks.after("recompute", &function)?;
        self.report(format_args!("values are recomputed, aiming for {limit} live at once"));
        Some(self.order(function, Relief::Recomputed))
    }

    /// Tries a thread count, first with registers spent on speed and then without.
    fn fit(&mut self, ordered: &Ordered, threads: Threads) -> Option<Success> {
        if self.checks.has_failed() {
            return None;
        }
        if ordered.peak > self.highest_peak(threads) {
            let (peak, registers) = (ordered.peak, self.registers(threads));
            self.report(format_args!("{peak} live values do not fit {registers} registers"));
            return None;
        }
        for rearranges in [true, false] {
            self.attempts += 1;
            let attempt = Attempt { number: self.attempts, threads, relief: ordered.relief, rearranges };
            match self.run(ordered, attempt) {
                Some(allocation) => return Some(Success { attempt, allocation }),
                None => self.report(format_args!("{attempt} fails: pairing found no free register")),
            }
        }
        None
    }

    fn run(&self, Ordered { function, liveness, .. }: &Ordered, attempt: Attempt) -> Option<Allocation> {
        let (machine, watch, threads) = (self.machine, self.watch, attempt.threads);

        let limit = if attempt.rearranges { self.registers(threads) - BATCH_MARGIN } else { 0 };
        let orders = batch::batch(function, liveness, machine, threads, limit);
        watch.after_in(&attempt, "batch", &AfterBatching(function, &orders));

        let (mut sequence, mut liveness) = expand::expand(function, &orders, machine, threads);
        if attempt.rearranges && matches!(machine.family, Family::V3d(_)) {
            if machine.board_tested {
                walk::point_before_loops(&mut sequence, &mut liveness, &function.buffer_offsets);
            }
            resident::keep_words_in_registers(&mut sequence, &mut liveness, self.registers(threads));
        }
        watch.after_in(&attempt, "expand", &sequence);

        let outlives = |vreg, block: BlockId| liveness.live_in[block].binary_search(&vreg).is_ok();
        let webs = Webs::of(&sequence.function, |block| sequence.insts[block].iter(), outlives);
        if attempt.rearranges {
            let limit = machine.capacity(threads) - PRIORITY_MARGIN;
            prioritise::prioritise(&mut sequence, &liveness, &webs, machine, limit);
            watch.after_in(&attempt, "prioritise", &sequence);
        }

        let paired = pair::pair(&sequence, &liveness, &webs, machine, threads)?;
        watch.after_in(&attempt, "pair", &AfterPairing(&sequence, &paired, machine));

        let mut allocation = assign::assign(sequence, paired, &liveness, &webs, machine, threads);
        if !function.inst_lines.is_empty() {
            let groups = orders.values().flat_map(|order| order.iter());
            allocation.lookup_lines = groups.flat_map(|group| function.lookup_lines(group)).collect();
        }
        watch.after_in(&attempt, "assign", &AfterAssignment(&allocation, machine));
        debug_assert!(allocation.registers <= machine.registers(threads).into(), "assignment took another thread's");
        self.checks.after_assignment(function, &allocation, machine)?;
        Some(allocation)
    }

    /// The registers that can hold each thread's values.
    fn registers(&self, threads: Threads) -> u32 {
        self.machine.capacity(threads).into()
    }

    /// The highest peak that is worth an attempt. Accumulators can take the shortest-lived values, except for the one
    /// that is kept for rotations.
    fn highest_peak(&self, threads: Threads) -> u32 {
        self.registers(threads) + u32::from(self.machine.accumulators.saturating_sub(1))
    }

    /// A decision goes to the log, and among the listings.
    fn report(&self, decision: fmt::Arguments<'_>) {
        tracing::debug!("{decision}");
        self.watch.note(&decision);
    }
}

/// Why the most threads are impossible or of no use, even if the values would fit.
fn reason_against_most_threads(Ordered { function, peak, .. }: &Ordered, machine: &Machine) -> Option<&'static str> {
    let groups = function.blocks.values().flat_map(|block| &block.groups);
    let mut lookups = groups.filter(|group| matches!(group.kind, GroupKind::Lookup(_)));
    if machine.fewest_threads == Threads::One {
        let has_waits_to_hide = function.is_fragment && lookups.next().is_some();
        return (!has_waits_to_hide).then_some("only a fragment shader with a lookup gains by them");
    }
    let mut words = 0;
    for lookup in lookups {
        words += function.result_words(lookup);
        let writes = function.insts_of(lookup).iter().filter(|inst| pair::is_tmu_input(inst)).count();
        if writes > machine.queue_depth(machine.most_threads) && expand::halves(function.insts_of(lookup)).is_none() {
            return Some("a lookup has more operands than each one's share of the TMU's queue holds");
        }
    }
    function.is_fragment.then(|| reason_to_pair_fragments(function, *peak, words, machine)).flatten()
}

/// Why a fragment shader on V3D, whose lookups give this many words, is faster with two threads.
fn reason_to_pair_fragments(function: &Function, peak: u32, words: usize, machine: &Machine) -> Option<&'static str> {
    if words == 0 && peak + u32::from(PRIORITY_MARGIN) > machine.capacity(machine.most_threads).into() {
        return Some("no lookup is waited for, and the registers are better spent on the schedule");
    }
    let groups = function.blocks.values().flat_map(|block| &block.groups);
    let has_work_to_wait_with = words > MANY_BATCHES * machine.queue_depth(machine.most_threads)
        && function.blocks.values().all(|block| block.loop_depth == 0)
        && groups.filter(|group| group.kind == GroupKind::Pure).count() >= WORK_FOR_EACH_WORD * words;
    has_work_to_wait_with.then_some("one other thread's arithmetic covers the lookups, in half as many batches")
}

/// The time to issue the instructions, and the waits for lookups that the other threads do not cover, with loops
/// weighted. It serves only to compare two attempts.
fn modelled_time(function: &Function, allocation: &Allocation) -> u64 {
    let threads = allocation.threads as u64;
    let mut time = 0;
    for (id, block) in &allocation.blocks {
        let mut waits = 0;
        for bundle in &block.bundles {
            // A lone thread never switches, and waits where it reads the result.
            waits += u64::from(bundle.ends_switch || threads == 1 && bundle.signals.contains(Signals::LDTMU));
        }
        let issue = block.bundles.len() as u64 * (ISSUE_TIME + STALL_TIME / threads);
        time += spill::frequency(&function.blocks[id]) * (issue + waits * LOOKUP_TIME / threads);
    }
    time
}

fn shortage(ordered: &Ordered, available: u32) -> OutOfRegisters {
    let missing = ordered.peak.saturating_sub(available).max(1);
    OutOfRegisters { available, missing, value: value_at_peak(ordered) }
}

/// The first value with a source line that is made at the peak, or later in its block.
fn value_at_peak(Ordered { function, liveness, peak, .. }: &Ordered) -> Option<qpuc_mir::Vreg> {
    let mut pressure = Pressure::new(function);
    for (id, block) in &function.blocks {
        pressure.measure(function, liveness, id, &block.groups);
        let Some(start) = pressure.profile.iter().position(|live| live >= peak) else { continue };
        for inst in block.groups.iter().skip(start).flat_map(|group| function.insts_of(group)) {
            if let Some(value) = inst.defs().find(|&value| function.line_of(value) != 0) {
                return Some(value);
            }
        }
    }
    None
}
