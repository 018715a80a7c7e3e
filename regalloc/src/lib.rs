//! Internal to qpuc, with no stable interface: ordering, pairing and register allocation.
//!
//! Pressure is known before any register is chosen, so nothing is ever coloured twice:
//!
//! 1. [`order`] arranges each block's groups for low pressure, which decides the thread count.
//! 2. [`spill`] lowers the pressure through memory if two threads' registers are not enough.
//! 3. [`batch`] spends spare registers on overlapping lookups and on reading `unifa` in sequence.
//! 4. [`expand`] places thread switches, and drops the tests and pointer writes that repeat.
//! 5. [`pair`] packs instructions under the port limits, counting registers without naming them.
//! 6. [`assign`] names them, and [`check`] confirms the result independently.

#![no_std]
#![forbid(unsafe_code)]

extern crate alloc;

mod allocation;
mod assign;
mod batch;
mod check;
mod expand;
mod order;
mod pair;
mod pressure;
mod prioritise;
mod spill;
mod webs;

pub use allocation::{AllocatedBlock, Allocation, Bundle, Move, Operation, Read};
pub use check::{WrongValue, check};

use qpuc_mir::{Function, GroupKind, Liveness, Machine, Threads};

/// Registers left unused by the spiller at each try. Pairing needs a few for uniforms and copies.
const SPILL_MARGINS: [u8; 3] = [3, 8, 24];

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("one operation needs more than the {0} registers that a thread has")]
pub struct OutOfRegisters(u8);

pub fn allocate(mut function: Function, machine: &Machine) -> Result<Allocation, OutOfRegisters> {
    order::remove_dead(&mut function);
    let liveness = Liveness::of_groups(&function);
    let peak = order::order(&mut function, &liveness, machine);

    for threads in [Threads::Four, Threads::Two] {
        if peak <= machine.capacity(threads).into() && lookups_fit(&function, threads) {
            for spare in [2, u8::MAX] {
                if let Some(allocation) = attempt(&function, &liveness, machine, threads, spare) {
                    return Ok(allocation);
                }
            }
        }
    }
    let capacity = machine.capacity(Threads::Two);
    let with_spills = |margin| {
        let mut function = function.clone();
        let scratch = spill::spill(&mut function, &liveness, usize::from(capacity - margin));
        let allocation = attempt(&function, &Liveness::of_groups(&function), machine, Threads::Two, 3)?;
        Some(Allocation { spills: scratch.spills, fills: scratch.fills, scratch_words: scratch.words, ..allocation })
    };
    SPILL_MARGINS.into_iter().find_map(with_spills).ok_or(OutOfRegisters(capacity))
}

/// Fails if pairing finds no register, which the pressure of whole groups cannot quite predict.
fn attempt(
    function: &Function,
    liveness: &Liveness,
    machine: &Machine,
    threads: Threads,
    spare: u8,
) -> Option<Allocation> {
    let orders = batch::batch(function, liveness, threads, machine.capacity(threads).saturating_sub(spare).into());
    let mut sequence = expand::expand(function, &orders, machine, threads);
    let liveness = Liveness::of(&sequence.function, |block| sequence.insts[block].iter());
    let webs = webs::Webs::of(&sequence);
    if spare != u8::MAX {
        prioritise::prioritise(&mut sequence, &liveness, &webs, machine, machine.capacity(threads) - 3);
    }
    let paired = pair::pair(&sequence, &liveness, &webs, machine, threads)?;
    Some(assign::assign(sequence, paired, &liveness, &webs, machine, threads))
}

fn lookups_fit(function: &Function, threads: Threads) -> bool {
    let groups = function.blocks.values().flat_map(|block| &block.groups);
    groups.filter(|group| matches!(group.kind, GroupKind::Lookup(_))).all(|group| {
        let writes = function.insts_of(group).iter().filter(|inst| pair::is_tmu_input(inst)).count();
        writes <= threads.queue_depth()
    })
}
