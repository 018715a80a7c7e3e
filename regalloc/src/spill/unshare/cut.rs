//! Chooses what to keep at one position: the live values themselves, or fewer from which they can be made again.
//!
//! A value that is *needed* is either kept, at the price of a register, or its group is repeated, at the price of its
//! instructions, and then that group's operands are needed. The cheapest choice is the least cut of a network in which
//! "needed" and "repeated" mean "on the source's side":
//!
//! ```text
//! source ---> each live value ---(register)---> its group ---(instructions)---> sink
//!                  its operands <---------------'
//! ```
//!
//! Edges with no label cannot be cut, nor can the last one of a group that must not be repeated. The price of a
//! register rises until few enough values are kept, so that nothing dear is repeated without need.

use super::Recipes;
use super::flow::{Network, SINK, SOURCE, UNLIMITED};
use crate::spill::recompute::operands;
use alloc::collections::{BTreeMap, BTreeSet};
use alloc::vec::Vec;
use qpuc_isa::vc4::Operand;
use qpuc_mir::{Group, GroupKind, Vreg};

/// The prices of a register that are tried, in instructions.
const REGISTER_PRICES: [u32; 9] = [2, 3, 5, 8, 16, 32, 64, 256, 1024];
/// From this price on, it will do to keep this many more than the target.
const DEAR: u32 = 32;
const SHORTFALL: u32 = 6;
/// What a lookup costs beyond its instructions, as a lone thread waits for it.
const LOOKUP_WAIT: u32 = 8;
/// How many groups back from the live values are considered.
const MOST_GROUPS: usize = 2048;

pub(super) struct Cut {
    /// The values to make again, with all that only those need.
    pub dropped: BTreeSet<Vreg>,
    pub kept: u32,
}

/// Keeps at most `target` values, or else as few as it can. Those in `staying` are among them.
pub(super) fn choose(recipes: &Recipes<'_>, live: &[Vreg], staying: &[Vreg], target: u32) -> Cut {
    let mut choices = Choices { network: Network::new(), values: BTreeMap::new(), groups: BTreeMap::new() };
    let mut pending = Vec::new();
    for &value in live {
        let needed = choices.value(recipes, value, &mut pending);
        choices.network.add_edge(SOURCE, needed, UNLIMITED);
    }
    let mut next = 0;
    while let Some(&(group, repeated)) = pending.get(next) {
        next += 1;
        if next > MOST_GROUPS {
            choices.network.add_edge(repeated, SINK, UNLIMITED);
        } else {
            choices.add_recipe(recipes, &group, repeated, &mut pending);
        }
    }
    for value in staying {
        let repeated = choices.values[value].repeated;
        choices.network.add_edge(repeated, SINK, UNLIMITED);
    }

    let (mut best, mut price_so_far) = (Cut { dropped: BTreeSet::new(), kept: live.len() as u32 }, 0);
    for price in REGISTER_PRICES {
        for choice in choices.values.values() {
            choices.network.widen(choice.register, price - price_so_far);
        }
        price_so_far = price;
        let side = choices.network.least_cut();
        let needed = || choices.values.iter().filter(|(_, choice)| side[choice.needed]);
        let mut dropped = BTreeSet::new();
        dropped.extend(needed().filter(|(_, choice)| side[choice.repeated]).map(|(&value, _)| value));
        let kept = (needed().count() - dropped.len()) as u32;
        if kept < best.kept {
            best = Cut { dropped, kept };
        }
        if kept <= target || price >= DEAR && best.kept <= target + SHORTFALL {
            break;
        }
    }
    best
}

/// A value's node, its group's node, and the edge between them.
#[derive(Clone, Copy)]
struct Choice {
    needed: usize,
    repeated: usize,
    register: usize,
}

struct Choices {
    network: Network,
    values: BTreeMap<Vreg, Choice>,
    /// Each group's node, by the position of its first instruction.
    groups: BTreeMap<usize, usize>,
}

impl Choices {
    /// The value's node. If its group is new, that is added to `pending` with its own.
    fn value(&mut self, recipes: &Recipes<'_>, value: Vreg, pending: &mut Vec<(Group, usize)>) -> usize {
        let Self { network, values, groups } = self;
        let choice = values.entry(value).or_insert_with(|| {
            let repeated = recipes.by_value[value].map_or(SINK, |group| {
                *groups.entry(group.range().start).or_insert_with(|| {
                    let node = network.add_node();
                    pending.push((group, node));
                    node
                })
            });
            let needed = network.add_node();
            Choice { needed, repeated, register: network.add_edge(needed, repeated, 0) }
        });
        choice.needed
    }

    fn add_recipe(&mut self, recipes: &Recipes<'_>, group: &Group, repeated: usize, pending: &mut Vec<(Group, usize)>) {
        let insts = recipes.function.insts_of(group);
        let wait = if group.kind == GroupKind::Pure { 0 } else { LOOKUP_WAIT };
        self.network.add_edge(repeated, SINK, insts.len() as u32 + wait);
        let is_direct_read = insts.iter().any(|inst| inst.reads_port(Operand::UNIFORM));
        for operand in operands(recipes.function, group) {
            let needed = self.value(recipes, operand, pending);
            self.network.add_edge(repeated, needed, UNLIMITED);
            // The operand is the offset's first clamp, which Linux forgets at a branch (K15).
            if is_direct_read {
                self.network.add_edge(repeated, self.values[&operand].repeated, UNLIMITED);
            }
        }
    }
}
