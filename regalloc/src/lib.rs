//! Internal to qpuc, with no stable interface: ordering, pairing and register allocation.
//!
//! Pressure is known before any register is chosen, so nothing is ever coloured twice:
//!
//! 1. [`order`] arranges each block's groups for low pressure, which decides the thread count.
//! 2. [`spill`] recomputes values to reach four threads or to avoid spills, and spills what still does not fit.
//! 3. [`batch`] spends spare registers on overlapping lookups and on reading `unifa` in sequence.
//! 4. [`expand`] places thread switches, and drops the tests and pointer writes that repeat.
//! 5. [`pair`] packs instructions under the port limits, counting registers without naming them.
//! 6. [`assign`] names them, and [`check`] confirms the result independently.

#![no_std]
#![forbid(unsafe_code)]

extern crate alloc;

mod allocation;
mod assign;
mod check;
mod pressure;
mod schedule;
mod spill;
mod webs;

pub use allocation::{AllocatedBlock, Allocation, Bundle, Move, Operation, Read};
pub use check::{WrongValue, check};

use qpuc_isa::v3d::Signals;
use qpuc_mir::{BlockId, Function, GroupKind, Liveness, Machine, Threads, Vreg};
use schedule::{batch, expand, order, pair, prioritise};

/// Registers left unused by the spiller at each try. Pairing needs a few for uniforms and copies.
const SPILL_MARGINS: [u32; 3] = [3, 6, 24];
/// The same for recomputing as a last resort, and the most that a round of it may add to the work, in percent.
const RECOMPUTE_MARGINS: [u32; 3] = [8, 16, 24];
const ANY_PRICE: u64 = 300;
/// The instructions' worth of time that a thread is taken to wait at a switch.
const LOOKUP_WAIT: u64 = 16;
/// The most threads are not tried if that takes this much more work, in percent.
const PRICE_OF_THREADS: u64 = 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("the shader needs {missing} more than the {available} registers that it can have")]
pub struct OutOfRegisters {
    pub available: u32,
    pub missing: u32,
    /// A value that is made where the most are live.
    pub value: Option<Vreg>,
}

/// A function with its groups in the order for low pressure.
struct Ordered {
    function: Function,
    liveness: Liveness,
    peak: u32,
}

impl Ordered {
    fn new(mut function: Function, machine: &Machine) -> Self {
        order::remove_dead(&mut function);
        let liveness = Liveness::of_groups(&function);
        let peak = order::order(&mut function, &liveness, machine);
        Self { function, liveness, peak }
    }

    fn recomputing(&self, machine: &Machine, limit: u32, tolerated: u32, percent: u64) -> Option<Self> {
        let function = spill::recompute(&self.function, &self.liveness, limit, tolerated, percent, false)?;
        Some(Self::new(function, machine))
    }

    fn shortage(&self, available: u32) -> OutOfRegisters {
        let Self { function, liveness, peak } = self;
        let mut pressure = pressure::Pressure::new(function);
        let crowded = function.blocks.iter().find_map(|(id, block)| {
            pressure.measure(function, liveness, id, &block.groups);
            let onward = block.groups.iter().zip(&pressure.profile).skip_while(|&(_, live)| live < peak);
            let values = onward.flat_map(|(group, _)| function.insts_of(group)).flat_map(|inst| inst.defs());
            values.into_iter().find(|&value| function.line_of(value) != 0)
        });
        OutOfRegisters { available, missing: peak.saturating_sub(available).max(1), value: crowded }
    }
}

pub fn allocate(mut function: Function, machine: &Machine) -> Result<Allocation, OutOfRegisters> {
    webs::share_constants(&mut function);
    let evicted = spill::evict(&mut function, machine);
    let allocation = choose_threads(function, machine)?;
    Ok(Allocation { spills: allocation.spills + evicted.spills, fills: allocation.fills + evicted.fills, ..allocation })
}

fn choose_threads(function: Function, machine: &Machine) -> Result<Allocation, OutOfRegisters> {
    let (most, fewest) = (machine.most_threads, machine.fewest_threads);
    let ordered = Ordered::new(function, machine);
    let may_have_most = may_share(&ordered.function, machine);
    if let Some(allocation) = may_have_most.then(|| fit(&ordered, machine, most)).flatten() {
        return Ok(allocation);
    }
    let (limit, tolerated) = (u32::from(machine.capacity(most)) - 4, most_live(machine, most));
    let squeezed = may_have_most.then(|| ordered.recomputing(machine, limit, tolerated, PRICE_OF_THREADS)).flatten();
    let choices = [squeezed.and_then(|squeezed| fit(&squeezed, machine, most)), fit(&ordered, machine, fewest)];
    if let Some(allocation) =
        choices.into_iter().flatten().min_by_key(|allocation| modelled_time(&ordered.function, allocation))
    {
        return Ok(allocation);
    }

    let capacity = u32::from(machine.capacity(fewest));
    let ordered = ordered.recomputing(machine, capacity - SPILL_MARGINS[0] - 1, u32::MAX, 100).unwrap_or(ordered);
    let with_spills = |margin| {
        let mut function = ordered.function.clone();
        let traffic = spill::spill(&mut function, &ordered.liveness, machine, capacity - margin);
        let spilled = Ordered { liveness: Liveness::of_groups(&function), function, peak: capacity - margin };
        Some(Allocation { spills: traffic.spills, fills: traffic.fills, ..fit(&spilled, machine, fewest)? })
    };
    let spilling = || SPILL_MARGINS.into_iter().find_map(with_spills);
    let last_resort = || if machine.can_spill { spilling() } else { recompute_at_any_price(&ordered, machine) };
    fit(&ordered, machine, fewest).or_else(last_resort).ok_or_else(|| ordered.shortage(capacity))
}

/// For a chip that would otherwise refuse the shader. Each round can undo one more level of an expression.
fn recompute_at_any_price(ordered: &Ordered, machine: &Machine) -> Option<Allocation> {
    let mut latest: Option<Ordered> = None;
    for margin in RECOMPUTE_MARGINS {
        let Ordered { function, liveness, .. } = latest.as_ref().unwrap_or(ordered);
        let limit = u32::from(machine.capacity(machine.fewest_threads)) - margin;
        let function = spill::recompute(function, liveness, limit, u32::MAX, ANY_PRICE, true)?;
        let allocation = fit(latest.insert(Ordered::new(function, machine)), machine, machine.fewest_threads);
        if allocation.is_some() {
            return allocation;
        }
    }
    None
}

/// Instructions, and the waits for lookups that the other threads do not cover, in no particular unit.
fn modelled_time(function: &Function, allocation: &Allocation) -> u64 {
    let threads = allocation.threads as u64;
    let time = |(id, block): (BlockId, &AllocatedBlock)| {
        let waits = |bundle: &&Bundle| bundle.ends_switch || threads == 1 && bundle.signals.contains(Signals::LDTMU);
        let switches = block.bundles.iter().filter(waits).count() as u64;
        // More threads also hide the stalls that are not counted here.
        let issue = block.bundles.len() as u64 * (64 + 8 / threads);
        spill::frequency(&function.blocks[id]) * (issue + 64 * switches * LOOKUP_WAIT / threads)
    };
    allocation.blocks.iter().map(time).sum()
}

/// Accumulators can take the shortest-lived values, but for the one that is kept for rotations.
fn most_live(machine: &Machine, threads: Threads) -> u32 {
    (machine.capacity(threads) + machine.accumulators.saturating_sub(1)).into()
}

/// Fails if pairing finds no register, which the pressure of whole groups cannot quite predict.
fn fit(ordered: &Ordered, machine: &Machine, threads: Threads) -> Option<Allocation> {
    let Ordered { function, liveness, peak } = ordered;
    let capacity = machine.capacity(threads);
    let attempt = |rearranges: bool| {
        let orders =
            batch::batch(function, liveness, machine, threads, if rearranges { u32::from(capacity) - 2 } else { 0 });
        let (mut sequence, liveness) = expand::expand(function, &orders, machine, threads);
        let outlives = |vreg, block: BlockId| liveness.live_in[block].binary_search(&vreg).is_ok();
        let webs = webs::Webs::of(&sequence.function, |block| sequence.insts[block].iter(), outlives);
        if rearranges {
            prioritise::prioritise(&mut sequence, &liveness, &webs, machine, capacity - 3);
        }
        let paired = pair::pair(&sequence, &liveness, &webs, machine, threads)?;
        Some(assign::assign(sequence, paired, &liveness, &webs, machine, threads))
    };
    [true, false].into_iter().filter(|_| *peak <= most_live(machine, threads)).find_map(attempt)
}

/// Whether the most threads are worth trying. Where a program can run alone, only a fragment shader's lookups are a
/// reason not to.
fn may_share(function: &Function, machine: &Machine) -> bool {
    let groups = function.blocks.values().flat_map(|block| &block.groups);
    let mut lookups = groups.filter(|group| matches!(group.kind, GroupKind::Lookup(_)));
    if machine.fewest_threads == Threads::One {
        return function.is_fragment && lookups.next().is_some();
    }
    lookups.all(|group| {
        let writes = function.insts_of(group).iter().filter(|inst| pair::is_tmu_input(inst)).count();
        writes <= machine.queue_depth(machine.most_threads)
    })
}
