//! Chooses the values that are cheaper to read as varyings than to compute.
//!
//! A value's *burden* is its own cost, plus its share of the burden of each operand that would go if its users did. It
//! is never more than a varying's price. One walk forward works that out, and one backward takes the last values that
//! reach the price. This is the "area flow" of logic synthesis (Manohararajah, Brown and Vranesic, 2006).
//!
//! ```text
//!                    cost   burden
//! uv, read once       11      11       a varying already
//! size                 2       2
//! a = uv * size        4      11       rather than 17
//! b = a - 0.5          4      11       rather than 15, so b moves, and takes the others with it
//! floor b
//! ```

use super::MOST_ADDED;
use super::class::{Class, Classes};
use alloc::vec::Vec;
use core::cmp::Reverse;
use qpuc_ir::{Effects, Function, Interpolation, IoKind, Marks, Op, PrimaryMap, Space, Type, Value};

// Costs are in quarters of a machine operation.
const OPERATION: u32 = 4;
/// A signal, a multiply and an add.
const INTERPOLATED: u32 = 11;
const WITHOUT_PERSPECTIVE: u32 = INTERPOLATED - OPERATION;
/// A signal and a move, and a register that it holds for longer than the value would.
const FLAT: u32 = 10;
/// A signal each, but a buffer's word also has a share in setting the pointer.
const STREAM_WORD: u32 = 2;
const BUFFER_WORD: u32 = 4;

#[derive(Clone, Copy, Default)]
struct Node {
    uses: u32,
    /// Something that cannot move reads it, so the fragment shader has it in any case.
    is_pinned: bool,
    /// It may differ between the lanes of a thread.
    varies: bool,
    /// It decides a branch or an address, which would be dearer if it came from a varying and so could differ.
    steers: bool,
    burden: u32,
    /// What a varying would save.
    saving: u32,
    /// The same, with its share of what its operands' varyings would have saved.
    total_saving: u32,
}

pub(super) fn choose(function: &Function, classes: &Classes, operations: fn(&Function, Value) -> u32) -> Marks<Value> {
    let mut nodes = survey(function, classes);
    // Whether each open construct is an `if`, and how many of those there are.
    let (mut open, mut ifs) = (Vec::new(), 0);
    for (value, inst) in function.iter() {
        match inst.op {
            Op::If | Op::Block | Op::Loop => {
                open.push(inst.op == Op::If);
                ifs += u32::from(inst.op == Op::If);
            }
            Op::End => ifs -= u32::from(open.pop() == Some(true)),
            _ => {}
        }
        if classes[value] == Class::Pixel {
            continue;
        }
        let operands = function.args(value).iter().map(|&arg| &nodes[arg]).filter(|node| !node.is_pinned);
        let shares: u32 = operands.clone().map(|node| node.burden / node.uses).sum();
        let saved: u32 = operands.map(|node| node.total_saving / node.uses).sum();
        // A varying is read whether or not the arm that wants it runs.
        let own = match inst.op {
            Op::LoadIo(io) if io.kind == IoKind::Input => FLAT,
            Op::LoadIo(_) => price_of(function[function.args(value)[0]].op),
            _ => own_cost(function, value, operations) >> u32::from(ifs > 0),
        };
        let (burden, node) = (shares + own, &mut nodes[value]);
        let price = if let Class::Linear(at) = classes[value] { price_of(Op::Barycentric(at)) } else { FLAT };
        if inst.ty == Type::B32 && inst.op.is_arithmetic() && !node.steers {
            node.saving = burden.saturating_sub(price);
        }
        (node.burden, node.total_saving) = (burden - node.saving, saved + node.saving);
    }
    last_worth_moving(function, &nodes)
}

fn survey(function: &Function, classes: &Classes) -> PrimaryMap<Value, Node> {
    let mut nodes = function.table(Node::default());
    for (value, inst) in function.iter() {
        let mut varies = matches!(inst.op, Op::LoadIo(_) | Op::System(..)) || inst.op.effects() == Effects::Convergent;
        for &arg in function.args(value) {
            let node = &mut nodes[arg];
            node.uses += 1;
            node.is_pinned |= classes[value] == Class::Pixel;
            varies |= node.varies;
        }
        nodes[value].varies = varies;
    }
    for (value, inst) in function.iter().rev() {
        let passes_on = match inst.op {
            Op::StoreIo(_) | Op::Image(_) => false,
            _ if inst.op.is_arithmetic() => nodes[value].steers,
            _ => true,
        };
        for &arg in function.args(value).iter().filter(|_| passes_on) {
            nodes[arg].steers |= !nodes[arg].varies;
        }
    }
    nodes
}

fn price_of(barycentric: Op) -> u32 {
    match barycentric {
        Op::Barycentric(at) if at.interpolation == Interpolation::NoPerspective => WITHOUT_PERSPECTIVE,
        _ => INTERPOLATED,
    }
}

fn own_cost(function: &Function, value: Value, operations: fn(&Function, Value) -> u32) -> u32 {
    let word_of = |load: Value| match function[load].op.space() {
        Some(Space::Ubo) => BUFFER_WORD,
        _ => STREAM_WORD,
    };
    match function[value].op {
        Op::Load(_) | Op::Image(_) if function[value].ty.components == 1 => word_of(value),
        Op::Extract(_) => word_of(function.args(value)[0]),
        Op::Alu(_) => OPERATION * operations(function, value),
        _ => 0,
    }
}

/// Of the values with a saving that the fragment shader would still need, those that save the most.
fn last_worth_moving(function: &Function, nodes: &PrimaryMap<Value, Node>) -> Marks<Value> {
    let (mut needed, mut chosen, mut added) = (Marks::new(function.len()), Marks::new(function.len()), Vec::new());
    for (value, node) in nodes.iter().rev() {
        match node.saving {
            _ if !node.is_pinned && !needed.contains(value) => {}
            0 => needed.extend(function.args(value).iter().copied()),
            _ => added.push((Reverse(node.total_saving), value)),
        }
    }
    qpuc_ir::sort(&mut added);
    chosen.extend(added.iter().take(MOST_ADDED).map(|&(_, value)| value));
    chosen
}
