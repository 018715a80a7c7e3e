//! Regroups chains of products and of integer sums so that what they have in common is computed once.
//!
//! ```text
//! (r * s) * t, (g * s) * t, (b * s) * t    =>    r * (s * t), g * (s * t), b * (s * t)
//! (x * s) * u + (y * s) * v                =>    s * (x * u + y * v)
//! (i + row) + base, in a loop over i       =>    i + (row + base)
//! ```
//!
//! The repeats that this exposes are left for the simplifier to share.

use alloc::{vec, vec::Vec};
use arrayvec::ArrayVec;
use qpuc_ir::{AluOp, Effects, Emit, EntityRef, Function, Marks, Op, PrimaryMap, Rewriter, Step, Value, rewrite_where};

const MOST_OPERANDS: usize = 6;

#[derive(Clone, Copy)]
struct Operand {
    /// In the old function, unless it was made here.
    old: Option<Value>,
    new: Value,
    level: u8,
}

type Chain = ArrayVec<Operand, MOST_OPERANDS>;

/// What the walk over the old function learns of each value.
#[derive(Clone, Copy, Default)]
struct Node {
    uses: u8,
    /// The deepest loop in which it changes, counting from 2. It is 0 for a constant.
    level: u8,
    /// Its only user takes its operands over.
    absorbed: bool,
    /// How many operands its chain has.
    length: u8,
}

/// The operation, if chains of it may be regrouped.
fn chain_op(function: &Function, value: Value) -> Option<AluOp> {
    let inst = &function[value];
    match inst.op {
        Op::Alu(op @ (AluOp::Iadd | AluOp::Imul)) if inst.ty.bits == 32 => Some(op),
        Op::Alu(AluOp::Fmul) if inst.ty.bits == 32 && !inst.exact => Some(AluOp::Fmul),
        _ => None,
    }
}

fn is_float_sum(function: &Function, value: Value) -> bool {
    matches!(function[value].op, Op::Alu(AluOp::Fadd | AluOp::Fsub)) && !function[value].exact
}

/// Says whether anything may have changed.
pub fn reassociate(function: &mut Function) -> bool {
    let _span = tracing::info_span!("reassociate").entered();
    let Some(nodes) = survey(function) else { return false };
    let mut regrouper = Regrouper { pairs: pairs(function, &nodes), nodes: &nodes, waiting: Vec::new() };
    let is_absorbed = |&value: &Value| nodes[value].absorbed;
    let wanted = |old: &Function, value| is_absorbed(&value) || old.args(value).iter().any(is_absorbed);
    rewrite_where(function, wanted, |rewriter, _, _| regrouper.visit(rewriter))
}

/// `None` if no chain is longer than one operation.
fn survey(function: &Function) -> Option<PrimaryMap<Value, Node>> {
    let mut nodes = function.table(Node::default());
    for value in function.values() {
        for &arg in function.args(value) {
            nodes[arg].uses = nodes[arg].uses.saturating_add(1);
        }
    }
    let (mut levels, mut run_start, mut found) = (vec![1u8], Value::new(0), false);
    for (value, inst) in function.iter() {
        let (args, level) = (function.args(value), levels[levels.len() - 1]);
        match inst.op {
            Op::If | Op::Block | Op::Loop => levels.push(level.saturating_add((matches!(inst.op, Op::Loop)).into())),
            Op::End => _ = levels.pop(),
            _ => {}
        }
        nodes[value].level = match inst.op.effects() {
            _ if matches!(inst.op, Op::Const(_)) => 0,
            Effects::Pure | Effects::Guarded => args.iter().fold(1, |level, &arg| nodes[arg].level.max(level)),
            effects => {
                run_start = if effects == Effects::Control { value } else { run_start };
                level
            }
        };
        let is_sole_user = |nodes: &PrimaryMap<Value, Node>, arg: Value| nodes[arg].uses == 1 && arg >= run_start;
        if let Some(op) = chain_op(function, value) {
            let mut length = 2;
            for &arg in args {
                let longer = length + nodes[arg].length.max(1) - 1;
                if is_sole_user(&nodes, arg)
                    && chain_op(function, arg) == Some(op)
                    && usize::from(longer) < MOST_OPERANDS
                {
                    (nodes[arg].absorbed, length, found) = (true, longer, true);
                }
            }
            nodes[value].length = length;
        } else if is_float_sum(function, value) {
            for &arg in args {
                let has_factors = chain_op(function, arg) == Some(AluOp::Fmul) || is_float_sum(function, arg);
                nodes[arg].absorbed = has_factors && is_sole_user(&nodes, arg);
            }
        }
    }
    found.then_some(nodes)
}

/// An operation and two of its chain's operands, as one number, which sorts quickly.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Pair(u64);

impl Pair {
    fn new(op: AluOp, a: Value, b: Value) -> Self {
        Self((op as u64) << 56 | u64::from(a.min(b).as_u32()) << 28 | u64::from(a.max(b).as_u32()))
    }
}

/// Every pair of operands in every chain, sorted.
fn pairs(function: &Function, nodes: &PrimaryMap<Value, Node>) -> Vec<Pair> {
    let (mut pairs, mut is_inner) = (Vec::with_capacity(function.len()), Marks::new(function.len()));
    for value in function.values().rev() {
        let Some(op) = chain_op(function, value).filter(|_| !is_inner.contains(value)) else { continue };
        let mut operands = ArrayVec::<Value, MOST_OPERANDS>::from_iter([value]);
        let is_link = |&link: &Value| link == value || nodes[link].absorbed && chain_op(function, link) == Some(op);
        while let Some(position) = operands.iter().position(is_link) {
            let link = operands.swap_remove(position);
            is_inner.set(link, true);
            operands.extend(function.args(link).iter().copied());
        }
        // In `t * t * u`, the pair of `t` and `u` must not count as shared.
        for position in (1..operands.len()).rev() {
            if operands[..position].contains(&operands[position]) {
                let repeated = operands.swap_remove(position);
                pairs.push(Pair::new(op, repeated, repeated));
            }
        }
        for (position, &a) in operands.iter().enumerate().skip(1) {
            pairs.extend(operands[..position].iter().map(|&b| Pair::new(op, a, b)));
        }
    }
    qpuc_ir::sort(&mut pairs);
    pairs
}

struct Regrouper<'a> {
    nodes: &'a PrimaryMap<Value, Node>,
    pairs: Vec<Pair>,
    /// Absorbed values that have not been emitted, each with its chain.
    waiting: Vec<(Value, Chain)>,
}

impl Regrouper<'_> {
    fn visit(&mut self, rewriter: &mut Rewriter<'_>) -> Step {
        let (old, value) = (rewriter.old, rewriter.current);
        let is_sum = is_float_sum(old, value);
        let Some(op) = chain_op(old, value).or(is_sum.then_some(AluOp::Fmul)) else { return Step::Keep };
        let (a, b) = (old.args(value)[0], old.args(value)[1]);
        let (mut chain, other) = (self.chain_of(rewriter, a), self.chain_of(rewriter, b));
        if is_sum {
            chain = self.factor_sum(rewriter, chain, other);
        } else {
            chain.extend(other);
        }
        if self.nodes[value].absorbed && chain.len() > 1 {
            self.waiting.push((value, chain));
            return Step::Drop;
        }
        Step::Replace(self.emit(rewriter, op, chain))
    }

    fn chain_of(&mut self, rewriter: &Rewriter<'_>, old: Value) -> Chain {
        let node = self.nodes[old];
        match node.absorbed.then(|| self.waiting.iter().rposition(|&(value, _)| value == old)).flatten() {
            Some(position) => self.waiting.swap_remove(position).1,
            None => Chain::from_iter([Operand { old: Some(old), new: rewriter.moved(old), level: node.level }]),
        }
    }

    /// The current sum or difference of two products, as a product of what they share and the sum of the rest.
    fn factor_sum(&mut self, rewriter: &mut Rewriter<'_>, mut left: Chain, mut right: Chain) -> Chain {
        let mut factors = Chain::new();
        for position in (0..left.len()).rev() {
            let shared = right.iter().position(|operand| operand.new == left[position].new);
            if let Some(shared) = shared.filter(|_| left.len() > 1 && right.len() > 1) {
                factors.push(left.remove(position));
                right.remove(shared);
            }
        }
        let terms = [self.emit(rewriter, AluOp::Fmul, left), self.emit(rewriter, AluOp::Fmul, right)];
        let inst = &rewriter.old[rewriter.current];
        let level = self.nodes[rewriter.current].level;
        factors.push(Operand { old: None, new: rewriter.emit(inst.op, inst.ty, &terms), level });
        factors
    }

    /// How many chains have both operands.
    fn popularity(&self, op: AluOp, a: &Operand, b: &Operand) -> usize {
        let (Some(a), Some(b)) = (a.old, b.old) else { return 1 };
        let pair = Pair::new(op, a, b);
        self.pairs.partition_point(|other| *other <= pair) - self.pairs.partition_point(|other| *other < pair)
    }

    /// Combines first the operands that change least often, and among those the ones that most chains share.
    fn emit(&self, rewriter: &mut Rewriter<'_>, op: AluOp, mut chain: Chain) -> Value {
        if chain.len() > 2 {
            // A sum's constant goes last, where an address can take it over.
            let merit = |a: &Operand, b: &Operand| match (a.level.min(b.level), a.level.max(b.level)) {
                (0, 1..) if op == AluOp::Iadd => (0, 0),
                (_, level) => (u8::MAX - level, self.popularity(op, a, b)),
            };
            let pairs = (1..chain.len()).flat_map(|second| (0..second).map(move |first| (first, second)));
            let (first, second) = pairs.rev().max_by_key(|&(a, b)| merit(&chain[a], &chain[b])).unwrap_or((0, 1));
            chain[..=first].rotate_right(1);
            chain[1..=second].rotate_right(1);
            for done in 2..chain.len() - 1 {
                let least_merit =
                    |&next: &usize| chain[..done].iter().map(|earlier| merit(earlier, &chain[next])).min();
                let next = (done..chain.len()).rev().max_by_key(least_merit).unwrap_or(done);
                chain[done..=next].rotate_right(1);
            }
        }
        chain[1..].iter().fold(chain[0].new, |result, operand| rewriter.alu(op, &[result, operand.new]))
    }
}
