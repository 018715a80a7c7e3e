//! Drops what cannot affect the outcome: unused values, cycles of phis, and constructs left with nothing to do.

use crate::structure::{Structure, before};
use alloc::vec::Vec;
use qpuc_ir::{Effects, EntityRef, Function, Marks, Op, Value};

/// A loop without effects goes too, even if it would never end.
pub fn remove_dead(function: &mut Function) {
    let _span = tracing::info_span!("remove_dead").entered();
    let mut structure = Structure::default();
    let live = live_in_a_line(function).unwrap_or_else(|| {
        structure = Structure::of(function);
        Marker::run(function, &structure)
    });
    if live.count() < function.len() {
        function.retain(&live, |opener| structure.at(opener).end);
    }
}

fn is_root(op: &Op) -> bool {
    matches!(op, Op::Return | Op::StoreIo(_)) || op.effects() == Effects::Writes
}

/// A use follows its definition, so one backward walk finds whole dead chains. `None` if there is control flow.
fn live_in_a_line(function: &Function) -> Option<Marks<Value>> {
    let mut live = Marks::new(function.len());
    for (value, inst) in function.iter().rev() {
        if live.contains(value) || is_root(&inst.op) && live.insert(value) {
            live.extend(function.args(value).iter().copied());
        } else if matches!(inst.op, Op::End) {
            return None;
        }
    }
    Some(live)
}

/// Walks backward too. What it marks behind itself, as back edges and jumps make it do, waits in a list.
struct Marker<'a> {
    function: &'a Function,
    structure: &'a Structure,
    live: Marks<Value>,
    cursor: Value,
    missed: Vec<Value>,
    /// The construct that was last marked for holding something live, as the next instruction is mostly in it too.
    last_owner: Option<usize>,
}

impl<'a> Marker<'a> {
    fn run(function: &'a Function, structure: &'a Structure) -> Marks<Value> {
        let live = Marks::new(function.len());
        let mut marker =
            Self { function, structure, live, cursor: Value::new(0), missed: Vec::new(), last_owner: None };
        for (value, inst) in function.iter().rev() {
            if marker.live.contains(value) || is_root(&inst.op) && marker.live.insert(value) {
                marker.cursor = value;
                marker.visit(value);
                while let Some(missed) = marker.missed.pop() {
                    marker.visit(missed);
                }
            }
        }
        marker.live
    }

    #[inline(always)]
    fn visit(&mut self, value: Value) {
        let Self { function, structure, live, cursor, missed, last_owner } = self;
        let mut mark = |value: Value| {
            if live.insert(value) && value > *cursor {
                missed.push(value);
            }
        };
        let mut owner = structure.owner(value);
        match function[value].op {
            Op::If | Op::Block | Op::Loop => {
                let construct = structure.at(value);
                owner = construct.parent;
                // Its jumps decide what runs, and keep the constructs that they stand in.
                structure.jumps_to(structure.index(value)).for_each(&mut mark);
                [construct.middle, construct.end].into_iter().for_each(&mut mark);
                if matches!(function[value].op, Op::If) {
                    mark(function.args(value)[0]);
                }
            }
            Op::Exit(_) | Op::Continue(_) => {}
            Op::Phi => {
                let mut marker = before(value);
                while matches!(function[marker].op, Op::Phi) {
                    marker = before(marker);
                }
                let (column, is_header) = (value.index() - marker.index() - 1, matches!(function[marker].op, Op::Loop));
                owner = Some(structure.index(marker));
                let jumps = structure.jumps_to(structure.index(marker));
                let jumps = jumps.filter(|&jump| matches!(function[jump].op, Op::Continue(_)) == is_header);
                jumps.chain(is_header.then_some(marker)).for_each(|source| mark(function.args(source)[column]));
            }
            _ => function.args(value).iter().copied().for_each(&mut mark),
        }
        if let Some(owner) = owner.filter(|_| owner != *last_owner) {
            *last_owner = Some(owner);
            mark(structure.constructs[owner].opener);
        }
    }
}
