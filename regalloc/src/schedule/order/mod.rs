//! Orders each block's groups so that few values are live at once.
//!
//! **Invariant.** Every group comes after the groups whose values it reads and those whose [`effects`] it must follow.
//! A new order replaces the old only if its peak pressure is no higher.
//!
//! The best order is too dear to find, so a few cheap [`Arrangement`]s are tried in turn, each on the best order so
//! far, until the block fits the most threads with room to spare. Most blocks need none. The first computes a value
//! only when something needs it, deepest operand first. That is Sethi and Ullman's order for trees ("The Generation of
//! Optimal Code for Arithmetic Expressions", 1970), with depth standing in for their count of registers.
//!
//! ```text
//! given        live after        on demand    live after
//! a = load     a                 a = load     a
//! b = load     a b               b = load     a b
//! c = load     a b c             e = a + b    e
//! d = load     a b c d           c = load     e c
//! e = a + b    c d e             d = load     e c d
//! f = c + d    e f               f = c + d    e f
//! g = e * f    g                 g = e * f    g
//! store g                        store g
//! ```

mod backward;
mod effects;
mod forward;
mod graph;

use super::defines_before_use;
use crate::pressure::Pressure;
use core::mem::take;
use graph::Graph;
use qpuc_mir::{Dst, Function, Group, GroupKind, Liveness, Machine, Marks, MemoryEffect};

#[derive(Clone, Copy)]
enum Arrangement {
    /// A group runs only when an effect or a later block needs it.
    OnDemand,
    /// A group moves as late as it can without costing a register.
    Sunk,
    /// A group moves as early as it can without costing a register.
    Hoisted,
    /// The readers of a shared value run together, so that it is soon used up.
    Tiled,
}

/// With this many registers free, later steps can hoist loads and keep uniforms, so the given order stands.
const AMPLE_ROOM: u32 = 8;
/// With this many free, the block is taken to fit, and the finer arrangements are not worth their time.
const BARE_ROOM: u32 = 2;
/// Tiling must lower the peak by one part in this many, as it scatters a block that is no tile, which then spills more.
const TILING_GAIN: u32 = 20;

/// Each arrangement, with the peak above which it is tried.
fn steps(machine: &Machine) -> [(Arrangement, u32); 5] {
    let [least, most] = [machine.most_threads, machine.fewest_threads].map(|count| u32::from(machine.capacity(count)));
    [
        (Arrangement::OnDemand, least - AMPLE_ROOM),
        (Arrangement::Sunk, least - BARE_ROOM),
        (Arrangement::Hoisted, least - BARE_ROOM),
        (Arrangement::Sunk, least - BARE_ROOM),
        (Arrangement::Tiled, most - BARE_ROOM),
    ]
}

/// Reorders every block, and returns the function's peak pressure.
pub(crate) fn order(function: &mut Function, liveness: &Liveness, machine: &Machine) -> u32 {
    let _span = tracing::trace_span!("order").entered();
    let mut pressure = Pressure::new(function);
    let mut graph = None;
    let mut peak = 0;
    let steps = steps(machine);
    for block in function.blocks.keys() {
        let mut best = take(&mut function.blocks[block].groups);
        // A VPM store may overwrite what a later load needs, so such an order loses to any other.
        let mut best_peak =
            if loads_vpm_after_store(&best) { u32::MAX } else { pressure.measure(function, liveness, block, &best) };
        for (arrangement, enough) in steps {
            if best_peak <= enough {
                continue;
            }
            let graph = graph.get_or_insert_with(|| Graph::new(function));
            graph.build(function, &best, &liveness.live_out[block], machine);
            let other = match arrangement {
                Arrangement::OnDemand => forward::on_demand(graph, &best),
                Arrangement::Sunk => backward::sunk(graph, &best),
                Arrangement::Hoisted => forward::hoisted(graph, &best),
                Arrangement::Tiled => forward::tiled(graph, &best),
            };
            debug_assert_eq!(other.len(), best.len(), "every group is placed once");
            debug_assert!(defines_before_use(function, other.iter().flat_map(|group| function.insts_of(group))));
            let other_peak = pressure.measure(function, liveness, block, &other);
            let margin = if matches!(arrangement, Arrangement::Tiled) { best_peak / TILING_GAIN } else { 0 };
            if other_peak + margin <= best_peak {
                (best, best_peak) = (other, other_peak);
            }
        }
        function.blocks[block].groups = best;
        peak = peak.max(best_peak);
    }
    peak
}

fn loads_vpm_after_store(groups: &[Group]) -> bool {
    let Some(store) = groups.iter().position(|group| matches!(group.kind, GroupKind::VpmStore { .. })) else {
        return false;
    };
    groups[store..].iter().any(|group| matches!(group.kind, GroupKind::VpmLoad { .. }))
}

/// Drops the groups whose results nothing reads, which selection leaves when it folds an operation into its user.
/// Definitions come before uses, so one backward walk removes whole chains. Every phi's operand counts as read.
pub(crate) fn remove_dead(function: &mut Function) {
    let Function { blocks, insts, vreg_count, .. } = function;
    let mut used = Marks::new(*vreg_count);
    for block in blocks.values() {
        used.extend(block.transfer.args().iter().filter_map(|arg| arg.reg()));
    }
    for block in blocks.values_mut().rev() {
        // The groups that stay are gathered at the end of the list.
        let mut first_kept = block.groups.len();
        for position in (0..block.groups.len()).rev() {
            let group = block.groups[position];
            let insts = &mut insts[group.range()];
            let mut is_needed = has_effects(&group);
            for inst in insts.iter() {
                inst.for_each_def(|vreg| is_needed = is_needed || used.contains(vreg));
            }
            if !is_needed {
                continue;
            }
            for inst in insts.iter_mut().rev() {
                // A load must still take its word from the queue, but needs no register if nothing reads it.
                if inst.op().is_none() && inst.dst.reg().is_some_and(|vreg| !used.contains(vreg)) {
                    inst.dst = Dst::None;
                }
                inst.for_each_use(|vreg| used.set(vreg, true));
            }
            first_kept -= 1;
            block.groups[first_kept] = group;
        }
        block.groups.drain(..first_kept);
    }
}

/// Whether the group must run even if nothing reads its results.
fn has_effects(group: &Group) -> bool {
    !matches!(
        group.kind,
        GroupKind::Pure
            | GroupKind::Stream { .. }
            | GroupKind::VpmLoad { .. }
            | GroupKind::Lookup(MemoryEffect::None | MemoryEffect::Reads)
    )
}
