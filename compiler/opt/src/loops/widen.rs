//! Runs several iterations of a loop at once, where a load walks through memory, so that one lookup serves them all.
//!
//! The TMU spends its time on lines of memory, however many words a lane takes from each. But a vector must not cross a
//! 16-byte boundary, and the iterations may not come out even. Unless both are known, the old loop follows the new one
//! and does what is left, which is everything if some lane's address is not aligned.
//!
//! ```text
//! loop k < n { s += a[i + k] }    =>    end = all lanes have i % 4 == 0 ? n - 3 : 0
//!                                       loop k < end { v = a[i + k .. i + k + 4]; s += v.x; .. s += v.w; k += 4 }
//!                                       loop k < n { s += a[i + k] }
//! ```
//!
//! **Invariant.** The loop writes no memory, a vector holds only what its iterations would load, and the arithmetic keeps
//! its order.

use super::{SimpleLoop, has_loops};
use crate::cost::{can_speculate, cost};
use crate::structure::{Structure, after, before, span};
use alloc::vec::Vec;
use arrayvec::ArrayVec;
use qpuc_ir::{
    Access, AluOp, Builder, Effects, Emit, EntityRef, Function, MemoryAccess, Op, PrimaryMap, Space, SubgroupOp,
    SystemValue, Type, Value,
};

/// The components of a whole vector.
const WIDTH: u8 = 4;
/// The most work that the new copies may have: where they replace the loop, and where it has to stay as well.
const MOST_WORK: [u32; 2] = [512, 160];
/// One load in this many must become a vector.
const LOADS_PER_VECTOR: usize = 3;

/// What is known of an integer. In a loop under study, it is known of the first iteration.
#[derive(Clone, Copy, Default)]
struct Facts {
    /// How many of its low bits are zero.
    zeros: u8,
    /// It has an invocation's id as a term, so neighbouring lanes differ in the bit above those.
    counts_lanes: bool,
    /// What it grows by in each iteration, if that is a constant and it can be computed ahead of the loop.
    pace: Option<u32>,
}

/// A loop that is one straight run, but for a test of its counter.
struct Plan<'a> {
    of: SimpleLoop<'a>,
    /// The `if` of the test, and the jump in it that leaves the loop.
    test: Value,
    way_out: Value,
    /// The loop goes on while `counter` is below `limit`, by this comparison.
    comparison: AluOp,
    counter: Value,
    limit: Value,
    step: u32,
    /// The loads that become vectors, each with whether its alignment must be tested.
    loads: Vec<(Value, bool)>,
    copies: u8,
    keeps_old_loop: bool,
}

/// Says whether any loop changed.
pub fn widen_loops(function: &mut Function) -> bool {
    let _span = tracing::info_span!("widen_loops").entered();
    if !has_loops(function) {
        return false;
    }
    let structure = Structure::of(function);
    let simple = structure.loops().filter_map(|(index, _)| SimpleLoop::new(function, &structure, index));
    let straight: Vec<Plan<'_>> = simple.filter_map(Plan::of).collect();
    if straight.is_empty() {
        return false;
    }
    let facts = gather_facts(function, &straight);
    let plans: Vec<Plan<'_>> = straight.into_iter().filter_map(|plan| plan.with_loads(&facts)).collect();
    if plans.is_empty() {
        return false;
    }
    let out = Builder::with_capacity(2 * function.len());
    let mut copier = Copier { old: function, out, moved: function.table(Value::new(0)) };
    let mut position = Value::new(0);
    for plan in &plans {
        copier.copy(span(position, plan.of.construct().opener));
        position = copier.widen(plan, &facts);
    }
    copier.copy(span(position, Value::new(function.len())));
    *function = copier.out.function;
    true
}

fn gather_facts(function: &Function, plans: &[Plan<'_>]) -> PrimaryMap<Value, Facts> {
    let mut facts = function.table(Facts::default());
    let mut plans = plans.iter().peekable();
    for (value, inst) in function.iter() {
        plans.next_if(|plan| plan.of.construct().end < value);
        let of = plans.peek().map(|plan| plan.of).filter(|of| of.construct().opener < value);
        let known = |arg: Value| match of {
            Some(of) if arg > of.construct().opener => facts[arg],
            _ => Facts { pace: Some(0), ..facts[arg] },
        };
        let args = function.args(value);
        let is_invariant = || can_speculate(function, value) && args.iter().all(|&arg| known(arg).pace == Some(0));
        let other = Facts { pace: is_invariant().then_some(0), ..Facts::default() };
        facts[value] = match (inst.op, of) {
            (Op::Const(bits), _) => Facts { zeros: (bits as u32).trailing_zeros() as u8, ..other },
            (Op::System(SystemValue::LocalInvocationIndex, _), _)
            | (Op::System(SystemValue::LocalInvocationId | SystemValue::GlobalInvocationId, 0), _) => {
                Facts { counts_lanes: true, ..other }
            }
            (Op::Phi, Some(of)) => {
                let column = value.index() - of.construct().opener.index() - 1;
                let [first, next] = [of.construct().opener, of.back_edge].map(|from| function.args(from)[column]);
                Facts { pace: constant_step(function, value, next), ..known(first) }
            }
            (Op::Alu(op), _) if inst.ty == Type::B32 && args.len() == 2 => {
                let facts = Facts::after(op, known(args[0]), known(args[1]), function.constant(args[1]));
                Facts { pace: facts.pace.or(other.pace), ..facts }
            }
            (Op::Phi, None) => Facts::default(),
            _ => other,
        };
    }
    facts
}

impl Facts {
    /// Of an operation's result. The simplifier puts a constant operand second.
    fn after(op: AluOp, a: Self, b: Self, constant: Option<u64>) -> Self {
        let times = |factor: u32| Self {
            zeros: (a.zeros + factor.trailing_zeros() as u8).min(32),
            counts_lanes: a.counts_lanes,
            pace: a.pace.map(|pace| pace.wrapping_mul(factor)),
        };
        match (op, constant) {
            (AluOp::Iadd, _) => Self {
                zeros: a.zeros.min(b.zeros),
                counts_lanes: a.counts_lanes && a.zeros <= b.zeros || b.counts_lanes && b.zeros <= a.zeros,
                pace: a.pace.zip(b.pace).map(|(a, b)| a.wrapping_add(b)),
            },
            (AluOp::Imul, Some(factor)) => times(factor as u32),
            (AluOp::Shl, Some(count @ ..32)) => times(1 << count),
            (AluOp::Imul, None) => Self { zeros: (a.zeros + b.zeros).min(32), ..Self::default() },
            (AluOp::And, _) => Self { zeros: a.zeros.max(b.zeros), ..Self::default() },
            _ => Self::default(),
        }
    }
}

fn constant_step(function: &Function, phi: Value, next: Value) -> Option<u32> {
    let (AluOp::Iadd, &[counter, step]) = function.alu(next)? else { return None };
    Some(function.constant(step).filter(|_| counter == phi && function[phi].ty == Type::B32)? as u32)
}

/// How many iterations' worth of a load fill a vector, and the bytes of that vector.
fn vector_of(ty: Type) -> (u8, u32) {
    (WIDTH / ty.components, u32::from(WIDTH) * u32::from(ty.bits / 8))
}

fn offset_of(function: &Function, load: Value) -> Value {
    let args = function.args(load);
    args[args.len() - 1]
}

impl<'a> Plan<'a> {
    /// A plan with no loads yet, if the loop has the right shape.
    fn of(of: SimpleLoop<'a>) -> Option<Self> {
        let function = of.function;
        let is_plain = |value: Value| match function[value].op {
            Op::Load(memory) => !memory.access.intersects(Access::VOLATILE | Access::COHERENT),
            ref op => op.effects() == Effects::Pure || *op == Op::Phi,
        };
        let test = of.test_at(of.top_level().find(|&value| !is_plain(value))?)?;
        let arms = of.structure.at(test.opener);
        let way_out = before(if test.leaves_if { arms.middle } else { arms.end });
        let is_bare = arms.end == after(test.opener, 4) && function.phis_after(arms.end).len() == 0;
        let is_straight = || of.back_edge == of.last() && span(after(arms.end, 1), of.back_edge).all(is_plain);
        if !is_bare || function[way_out].op != Op::Exit(of.construct().opener) || !is_straight() {
            return None;
        }
        let (comparison, counter, limit) = match (function.alu(test.condition)?, test.leaves_if) {
            ((op @ (AluOp::Ult | AluOp::Ilt), &[counter, limit]), false) => (op, counter, limit),
            ((AluOp::Ule, &[limit, counter]), true) => (AluOp::Ult, counter, limit),
            ((AluOp::Ile, &[limit, counter]), true) => (AluOp::Ilt, counter, limit),
            _ => return None,
        };
        let (_, _, next) = of.phis().find(|&(phi, ..)| phi == counter)?;
        let step = constant_step(function, counter, next).filter(|step| (1..1 << 16).contains(step))?;
        let (test, loads) = (test.opener, Vec::new());
        Some(Self { of, test, way_out, comparison, counter, limit, step, loads, copies: 1, keeps_old_loop: true })
    }

    /// The instructions of one iteration that come before its test.
    fn head(&self) -> impl Iterator<Item = Value> + Clone + use<> {
        span(after(self.of.construct().opener, 1 + self.of.phis().count()), self.test)
    }

    /// All of them, but for the phis and the test.
    fn iteration(&self) -> impl Iterator<Item = Value> + Clone + use<> {
        self.head().chain(span(after(self.of.structure.at(self.test).end, 1), self.of.back_edge))
    }

    fn first_count(&self) -> Value {
        let opener = self.of.construct().opener;
        self.of.function.args(opener)[self.counter.index() - opener.index() - 1]
    }

    /// Chooses the loads, and gives the plan if it pays.
    fn with_loads(mut self, facts: &PrimaryMap<Value, Facts>) -> Option<Self> {
        let (function, opener) = (self.of.function, self.of.construct().opener);
        let is_invariant = |&value: &Value| value < opener || facts[value].pace == Some(0);
        let mut moving_loads = 0;
        for value in self.iteration() {
            let (Op::Load(memory), ty) = (function[value].op, function[value].ty) else { continue };
            let offset = offset_of(function, value);
            moving_loads += usize::from(!is_invariant(&offset));
            let ((iterations, bytes), start) = (vector_of(ty), facts[offset]);
            let is_aligned = u32::from(start.zeros) >= bytes.trailing_zeros();
            if matches!(memory.space, Space::Ssbo | Space::Ubo | Space::Shared)
                && (8..=32).contains(&ty.bits)
                && iterations > 1
                && offset > opener
                && start.pace == Some(bytes / u32::from(iterations))
                && memory.base % bytes == 0
                && function.args(value).iter().all(|arg| *arg == offset || is_invariant(arg))
                && (is_aligned || !start.counts_lanes)
            {
                self.loads.push((value, !is_aligned));
                self.copies = self.copies.max(iterations);
            }
        }
        let stride = self.step * u32::from(self.copies);
        let distance = function.constant(self.limit).zip(function.constant(self.first_count()));
        let comes_out_even =
            distance.is_some_and(|(limit, first)| (limit as u32).wrapping_sub(first as u32) % stride == 0);
        self.keeps_old_loop = !comes_out_even || self.loads.iter().any(|&(_, is_tested)| is_tested);
        let work: u32 = self.iteration().map(|value| cost(function, value)).sum();
        let is_short = work * u32::from(self.copies) <= MOST_WORK[usize::from(self.keeps_old_loop)];
        let gains = LOADS_PER_VECTOR * self.loads.len() >= moving_loads.max(1);
        (is_short && gains && is_invariant(&self.limit)).then_some(self)
    }
}

struct Copier<'a> {
    old: &'a Function,
    out: Builder,
    moved: PrimaryMap<Value, Value>,
}

impl Copier<'_> {
    fn copy(&mut self, values: impl IntoIterator<Item = Value>) {
        for value in values {
            self.moved[value] = self.out.function.push_copy(self.old, value, &self.moved);
        }
    }

    fn moved_args(&self, value: Value) -> Vec<Value> {
        self.old.args(value).iter().map(|&arg| self.moved[arg]).collect()
    }

    /// Gives the old phis after this marker the values.
    fn bind(&mut self, marker: Value, values: &[Value]) {
        self.old.phis_after(marker).zip(values).for_each(|(phi, &value)| self.moved[phi] = value);
    }

    fn emit_phis(&mut self, opener: Value) -> Vec<Value> {
        self.old.phis_after(opener).map(|phi| self.out.emit(Op::Phi, self.old[phi].ty, &[])).collect()
    }

    /// Emits the wide loop, and gives the position from which the old function is to be copied on.
    fn widen(&mut self, plan: &Plan<'_>, facts: &PrimaryMap<Value, Facts>) -> Value {
        let (opener, end) = (plan.of.construct().opener, plan.of.construct().end);
        self.out.line = self.old[opener].line;
        let firsts = self.moved_args(opener);
        self.bind(opener, &firsts);
        self.copy(plan.iteration().filter(|&value| facts[value].pace.is_some()));
        let limit = if plan.keeps_old_loop { self.safe_limit(plan) } else { self.moved[plan.limit] };

        let wide = self.out.effect(Op::Loop, &firsts);
        let mut carried = self.emit_phis(opener);
        self.bind(opener, &carried);
        let goes_on = self.out.alu(plan.comparison, &[self.moved[plan.counter], limit]);
        let test = self.out.effect(Op::If, &[goes_on]);
        for (op, args) in [(Op::Exit(test), &[][..]), (Op::Else, &[]), (Op::Exit(wide), &carried), (Op::End, &[])] {
            self.out.effect(op, args);
        }
        let mut vectors = alloc::vec![wide; plan.loads.len()];
        for copy in 0..plan.copies {
            self.iterate(plan, copy, &mut vectors);
            carried = self.moved_args(plan.of.back_edge);
            self.bind(opener, &carried);
        }
        self.out.effect(Op::Continue(wide), &carried);
        self.out.effect(Op::End, &[]);

        let reached = self.emit_phis(opener);
        if plan.keeps_old_loop {
            self.moved[opener] = self.out.effect(Op::Loop, &reached);
            return after(opener, 1);
        }
        self.bind(opener, &reached);
        self.copy(plan.head());
        self.bind(end, &self.moved_args(plan.way_out));
        after(end, 1 + self.old.phis_after(end).len())
    }

    /// A limit below which all the copies would run, or if a vector would not be aligned, one that lets none run.
    fn safe_limit(&mut self, plan: &Plan<'_>) -> Value {
        let reach = plan.step * u32::from(plan.copies - 1);
        let (larger, lowest) = if plan.comparison == AluOp::Ult { (AluOp::Umax, 0) } else { (AluOp::Imax, 1 << 31) };
        let limit = self.out.with_constant(larger, self.moved[plan.limit], (lowest + reach).into());
        let limit = self.out.with_constant(AluOp::Iadd, limit, reach.wrapping_neg().into());
        let mut stray_bits = None;
        for &(load, _) in plan.loads.iter().filter(|(_, is_tested)| *is_tested) {
            let (offset, (_, bytes)) = (self.moved[offset_of(self.old, load)], vector_of(self.old[load].ty));
            let low_bits = self.out.with_constant(AluOp::And, offset, (bytes - 1).into());
            stray_bits = Some(stray_bits.map_or(low_bits, |others| self.out.or(others, low_bits)));
        }
        let Some(stray_bits) = stray_bits else { return limit };
        let is_aligned = self.out.with_constant(AluOp::Ieq, stray_bits, 0);
        let all_are = self.out.emit(Op::Subgroup(SubgroupOp::All), Type::BOOL, &[is_aligned]);
        self.out.select(all_are, limit, self.moved[plan.counter])
    }

    /// Emits one copy of the body. `vectors` has the latest vector of each of the plan's loads.
    fn iterate(&mut self, plan: &Plan<'_>, copy: u8, vectors: &mut [Value]) {
        let mut loads = plan.loads.iter().zip(vectors).peekable();
        for value in plan.iteration() {
            let (inst, found) = (&self.old[value], loads.next_if(|((load, _), _)| *load == value));
            let (Op::Load(memory), Some((_, vector))) = (inst.op, found) else {
                self.copy([value]);
                continue;
            };
            let (iterations, bytes) = vector_of(inst.ty);
            let first = copy % iterations * inst.ty.components;
            self.out.line = inst.line;
            if first == 0 {
                let load = Op::Load(MemoryAccess { align_mul: bytes, align_offset: 0, ..memory });
                *vector = self.out.emit(load, Type::vector(inst.ty.bits, WIDTH), &self.moved_args(value));
            }
            let parts = (first..first + inst.ty.components).map(|component| self.out.extract(*vector, component));
            let parts: ArrayVec<Value, 2> = parts.collect();
            self.moved[value] = self.out.vec(&parts);
        }
    }
}
