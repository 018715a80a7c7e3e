//! Refuses a VC4 vertex shader's loop that might not end in a lane with no vertex.
//!
//! Such a lane holds garbage for its attributes, the shader cannot tell it from the others, and every branch listens to
//! it. So a loop that the attributes steer must end whatever they are.
//!
//! A *bound* is a comparison that comes out a certain way sooner or later in every lane, as `i < n` comes out false.
//! One walk over the body supposes each bound in turn, with a bit for each, and finds the booleans that are then known
//! and the code that is not reached. The loop ends if under some bound no `continue` is reached.
//!
//! ```text
//! for (i = 0; i < n && x < attribute; i++)             ends: once `i < n` is false, so is the whole test
//! for (i = 0; i < min(attribute, 8); i++)              ends: the limit is at most 8
//! if (attribute < 8) for (i = 0; i < attribute; i++)   ends: so is this one
//! for (i = 0; i < n || x < attribute; i++)             refused
//! ```

use crate::{LowerError, vc4};
use alloc::{vec, vec::Vec};
use bitvec::vec::BitVec;
use qpuc_ir::{AluOp, EntityRef, Function, Op, Type, Value};
use qpuc_opt::{Construct, Divergence, Range, Structure};

/// A set of bounds.
type Bounds = u128;

/// The bounds under which a boolean is false, and those under which it is true.
type Known = [Bounds; 2];

/// How many operations deep a limit is looked for.
const DEPTH: u32 = 6;
/// A number of this many bits is a limit, whatever the attributes do to it.
const SMALL_BITS: u32 = 16;
/// What a uniform is taken to be at most, in deciding that.
const MODEST_COUNT: i64 = 3;

pub(super) fn check_loops_end(function: &Function) -> Result<(), LowerError> {
    if !function.any(|op| *op == Op::Loop) {
        return Ok(());
    }
    let (structure, divergence) = (Structure::of(function), Divergence::of(function, |_| None));
    // Garbage can also lead a lane into a loop that no vertex enters.
    let mut is_steered: BitVec = BitVec::with_capacity(structure.constructs.len());
    for construct in &structure.constructs {
        is_steered.push(divergence.lanes_part(construct.opener) || construct.parent.is_some_and(|it| is_steered[it]));
    }
    for (index, construct) in structure.loops().filter(|&(index, _)| is_steered[index]) {
        let mut candidate =
            Loop { function, structure: &structure, divergence: &divergence, index, construct, steps: Vec::new() };
        candidate.steps = candidate.find_steps();
        // A bound may also set a flag that ends the next iteration.
        let (ending, flags) = candidate.walk(Supposed::Bounds);
        if ending == 0 && candidate.walk(Supposed::Flags(&flags)).0 == 0 {
            let feature = "a vertex shader's loop that depends on its attributes and has no uniform bound";
            let reason = "it could hang the GPU in lanes that hold no vertex; also count up to a constant or a uniform";
            let mut lines = (construct.opener.index()..construct.end.index()).map(|at| function[Value::new(at)].line);
            return Err(vc4::refuse(feature, reason).at(lines.find(|&line| line != 0).unwrap_or(0)));
        }
    }
    Ok(())
}

struct Loop<'a> {
    function: &'a Function,
    structure: &'a Structure,
    divergence: &'a Divergence,
    index: usize,
    construct: &'a Construct,
    /// By variable, if every iteration adds a constant to it: whether it goes up.
    steps: Vec<Option<bool>>,
}

/// What the bits of a walk stand for.
#[derive(Clone, Copy)]
enum Supposed<'a> {
    /// Each bit supposes one of the bounds that the walk meets.
    Bounds,
    /// Each bit supposes a bound in the iteration before. The slice is what that tells of the loop's variables.
    Flags(&'a [Known]),
    /// Each bit supposes that one of these booleans has the value beside it.
    Values(&'a [(Value, bool)]),
}

/// What a walk has found of one instruction in the loop.
#[derive(Clone, Copy, Default)]
struct Facts {
    known: Known,
    /// For an `else` or an `end`: the bounds under which it is not reached.
    unreached: Bounds,
    /// It depends on the loop's own variables.
    changes: bool,
}

impl Loop<'_> {
    /// Gives the bounds under which no `continue` is reached, and what is known of the values that those pass.
    fn walk(&self, supposed: Supposed<'_>) -> (Bounds, Vec<Known>) {
        let (function, opener) = (self.function, self.construct.opener);
        let place = |value: Value| value.index() - opener.index();
        let mut facts = vec![Facts::default(); place(self.construct.end)];
        let mut next = vec![[Bounds::MAX; 2]; function.args(opener).len()];
        for (column, phi) in function.phis_after(opener).enumerate() {
            let known = if let Supposed::Flags(flags) = supposed { flags[column] } else { [0; 2] };
            facts[place(phi)] = Facts { known, unreached: 0, changes: true };
        }
        let mut new_bounds = (0..Bounds::BITS).map(|bit| 1 << bit);
        let (mut unreached, mut ending) = (0, Bounds::MAX);
        for value in (opener.index() + 1..self.construct.end.index()).map(Value::new) {
            let args = Vec::from_iter(function.args(value).iter().map(|&arg| match function.constant(arg) {
                Some(bits) => Facts { known: [bits == 0, bits != 0].map(all_if), ..Facts::default() },
                None if arg > opener => facts[place(arg)],
                None => Facts::default(),
            }));
            let arrive = |all: &mut Known, arg: &Facts| *all = [0, 1].map(|it| all[it] & (arg.known[it] | unreached));
            match function[value].op {
                op @ (Op::If | Op::Block | Op::Loop) => {
                    let inner = self.structure.at(value);
                    facts[place(inner.end)].unreached = Bounds::MAX;
                    function.phis_after(inner.end).for_each(|phi| facts[place(phi)].known = [Bounds::MAX; 2]);
                    if op == Op::If {
                        facts[place(inner.middle)].unreached = unreached | args[0].known[1];
                        unreached |= args[0].known[0];
                    }
                }
                Op::Else | Op::End => unreached = facts[place(value)].unreached,
                Op::Continue(target) if target == opener => {
                    ending &= unreached;
                    next.iter_mut().zip(&args).for_each(|(all, arg)| arrive(all, arg));
                }
                Op::Exit(target) if target > opener => {
                    let end = self.structure.at(target).end;
                    facts[place(end)].unreached &= unreached;
                    for (phi, arg) in function.phis_after(end).zip(&args) {
                        arrive(&mut facts[place(phi)].known, arg);
                        facts[place(phi)].changes |= arg.changes;
                    }
                }
                Op::Phi => {}
                _ => {
                    let changes = args.iter().any(|arg| arg.changes);
                    let mut known = self.implied(value, &args);
                    if changes
                        && matches!(supposed, Supposed::Bounds)
                        && self.structure.loop_around(value) == Some(self.index)
                    {
                        for (known, comes) in known.iter_mut().zip(self.outcomes(value, &args)) {
                            *known |= comes.then(|| new_bounds.next()).flatten().unwrap_or(0);
                        }
                    }
                    facts[place(value)] = Facts { known, unreached: 0, changes };
                }
            }
            if let Supposed::Values(values) = supposed {
                for (bit, &(_, truth)) in (0..Bounds::BITS).zip(values).filter(|(_, given)| given.0 == value) {
                    facts[place(value)].known[usize::from(truth)] |= 1 << bit;
                }
            }
        }
        (ending, next)
    }

    /// The step of `c && i++ < n` is taken only where `c` holds, which counts if the loop goes on only there.
    fn find_steps(&self) -> Vec<Option<bool>> {
        let (function, opener) = (self.function, self.construct.opener);
        let continues = self.structure.jumps_to(self.index).filter(|&jump| function[jump].op == Op::Continue(opener));
        let mut skips = Vec::new();
        let steps = Vec::from_iter(function.phis_after(opener).enumerate().map(|(column, phi)| {
            let mut passed = continues.clone().map(|jump| function.args(jump)[column]);
            let next = passed.next().filter(|&first| passed.all(|other| other == first))?;
            let (sum, skip) = match function.alu(next) {
                Some((AluOp::Select, &[condition, sum, same])) if same == phi => (sum, Some((condition, false))),
                Some((AluOp::Select, &[condition, same, sum])) if same == phi => (sum, Some((condition, true))),
                _ => (next, None),
            };
            let (_, rises) = self.step(sum).filter(|&(from, _)| from == phi)?;
            skips.extend(skip);
            Some((rises, skip.map(|_| skips.len() as u32 - 1)))
        }));
        let (ending, _) = self.walk(Supposed::Values(&skips));
        let is_taken = |skip: Option<u32>| skip.is_none_or(|bit| ending.checked_shr(bit).is_some_and(|it| it & 1 != 0));
        steps.into_iter().map(|step| step.filter(|&(_, skip)| is_taken(skip)).map(|(rises, _)| rises)).collect()
    }

    /// What is known of a boolean from its operands.
    fn implied(&self, value: Value, args: &[Facts]) -> Known {
        let operand = |index: usize| args[index].known;
        match self.function[value].op {
            _ if self.function[value].ty != Type::BOOL => [0; 2],
            Op::Alu(AluOp::Not) => [operand(0)[1], operand(0)[0]],
            Op::Alu(AluOp::And) => [operand(0)[0] | operand(1)[0], operand(0)[1] & operand(1)[1]],
            Op::Alu(AluOp::Or) => [operand(0)[0] & operand(1)[0], operand(0)[1] | operand(1)[1]],
            Op::Alu(AluOp::Select) => {
                [0, 1].map(|it| (operand(1)[it] | operand(0)[0]) & (operand(2)[it] | operand(0)[1]))
            }
            _ => [0; 2],
        }
    }

    /// Whether a value that changes from one iteration to the next is a bound by coming out false, and true.
    /// A uniform test that is no plain count is taken at its word if the loop has no other way out, as a real vertex
    /// then needs it too. Otherwise it must look at a variable that moves on, as `i *= 2` does and `i & 3` does not.
    fn outcomes(&self, value: Value, args: &[Facts]) -> [bool; 2] {
        use AluOp::{And, Feq, Fle, Flt, Fne, Ieq, Ile, Ilt, Ine, Or, Ule, Ult};
        let is_uniform = !self.divergence.is_divergent(value);
        let is_trusted = is_uniform
            && (!self.divergence.lanes_part(self.construct.opener)
                || self.function.args(value).iter().any(|&arg| self.moves_on(arg, DEPTH)));
        match self.function.alu(value).filter(|_| self.function[value].ty == Type::BOOL) {
            Some((op @ (Flt | Fle | Ilt | Ile | Ult | Ule), &[low, high])) => {
                // A negative number is a huge one to an unsigned comparison.
                let limits = |value| match self.limits(value, DEPTH) {
                    [below, above] if matches!(op, Ult | Ule) => [below && above || self.has_uniform_mask(value); 2],
                    limits => limits,
                };
                let passes = |counter, rises: bool, limit| {
                    self.rises(counter, limits) == Some(rises) && limits(limit)[usize::from(rises)]
                };
                let outcomes = [true, false].map(|rises| passes(low, rises, high) || passes(high, !rises, low));
                if outcomes == [false; 2] { [is_trusted; 2] } else { outcomes }
            }
            Some((Feq | Fne | Ieq | Ine, _)) => [is_trusted; 2],
            Some((And | Or, _)) => [0, 1].map(|it| is_uniform && args.iter().all(|arg| arg.known[it] != 0)),
            _ => [false; 2],
        }
    }

    /// Whether the value is arithmetic on a variable that each iteration steps or scales, so that it does not go round.
    fn moves_on(&self, value: Value, depth: u32) -> bool {
        use AluOp as A;
        let (function, opener) = (self.function, self.construct.opener);
        let scaled_operands = |value: Value| match function.alu(value) {
            Some((A::Iadd | A::Isub | A::Imul | A::Umul24 | A::Imul24 | A::Shl | A::Ushr | A::Ishr, args)) => args,
            Some((A::Idiv | A::Udiv | A::Fadd | A::Fsub | A::Fmul | A::Fdiv | A::I2f | A::U2f | A::F2i, args)) => args,
            _ => &[],
        };
        let Some(column) = function.phis_after(opener).position(|phi| phi == value) else {
            return depth > 0 && scaled_operands(value).iter().any(|&arg| self.moves_on(arg, depth - 1));
        };
        let mut continues =
            self.structure.jumps_to(self.index).filter(|&jump| function[jump].op == Op::Continue(opener));
        self.steps[column].is_some()
            || continues.all(|jump| scaled_operands(function.args(jump)[column]).contains(&value))
    }

    /// For a counter that takes constant steps from a start that is within `limits`: whether it goes up.
    fn rises(&self, mut counter: Value, limits: impl Fn(Value) -> [bool; 2]) -> Option<bool> {
        let (function, opener) = (self.function, self.construct.opener);
        if let Some((AluOp::I2f, &[integer])) = function.alu(counter) {
            counter = integer;
        }
        let phi = self.step(counter).map_or(counter, |(from, _)| from);
        let column = function.phis_after(opener).position(|own| own == phi)?;
        let rises = self.steps[column]?;
        // A start that is far ahead could wrap round if it takes a step before it is compared.
        let start = limits(function.args(opener)[column]);
        (start[usize::from(!rises)] && (start[usize::from(rises)] || counter == phi)).then_some(rises)
    }

    /// For the sum of a value and a constant other than 0: that value, and whether the sum is the greater.
    fn step(&self, sum: Value) -> Option<(Value, bool)> {
        let (op @ (AluOp::Iadd | AluOp::Isub | AluOp::Fadd | AluOp::Fsub), &[from, step]) = self.function.alu(sum)?
        else {
            return None;
        };
        let step =
            self.function.constant(step).filter(|&bits| self.function[sum].ty == Type::B32 && bits << 33 != 0)?;
        Some((from, (step >> 31 == 0) == matches!(op, AluOp::Iadd | AluOp::Fadd)))
    }

    /// Whether uniforms and constants limit a number from below, and from above.
    fn limits(&self, value: Value, depth: u32) -> [bool; 2] {
        let mut limits = self.limits_by_operands(value, depth);
        // Only the lanes that pass the tests around the loop enter it.
        let constructs = &self.structure.constructs;
        let parents = core::iter::successors(self.construct.parent, |&index| constructs[index].parent);
        for parent in parents.take(DEPTH as usize).map(|index| &constructs[index]) {
            if self.function[parent.opener].op == Op::If {
                let (condition, holds) = (self.function.args(parent.opener)[0], self.construct.opener < parent.middle);
                self.add_tested_limits(value, condition, holds, DEPTH, &mut limits);
            }
        }
        limits
    }

    /// Adds the limits on a number that follow if a condition holds, or if it does not.
    fn add_tested_limits(&self, value: Value, condition: Value, holds: bool, depth: u32, limits: &mut [bool; 2]) {
        use AluOp as A;
        match self.function.alu(condition).filter(|_| depth > 0) {
            Some((A::Not, &[inverse])) => self.add_tested_limits(value, inverse, !holds, depth - 1, limits),
            Some((op @ (A::And | A::Or), terms)) if holds == (op == A::And) => {
                terms.iter().for_each(|&term| self.add_tested_limits(value, term, holds, depth - 1, limits));
            }
            Some((op @ (A::Flt | A::Fle | A::Ilt | A::Ile | A::Ult | A::Ule), &[a, b])) => {
                let (low, high) = if holds { (a, b) } else { (b, a) };
                let is_unsigned = matches!(op, A::Ult | A::Ule);
                if low == value && !self.divergence.is_divergent(high) {
                    *limits = [limits[0] || is_unsigned, true];
                } else if high == value && !self.divergence.is_divergent(low) && !is_unsigned {
                    limits[0] = true;
                }
            }
            _ => {}
        }
    }

    fn limits_by_operands(&self, value: Value, depth: u32) -> [bool; 2] {
        use AluOp as A;
        if !self.divergence.is_divergent(value) || self.range(value, depth).fits_unsigned(SMALL_BITS) {
            return [true; 2];
        }
        let Some((op, args)) = self.function.alu(value).filter(|_| depth > 0) else { return [false; 2] };
        let limits = |index: usize| self.limits(args[index], depth - 1);
        let is_confined = |index: usize| limits(index) == [true; 2];
        match op {
            A::Imin | A::Fmin | A::Imax | A::Fmax => {
                let (a, b, limited_side) = (limits(0), limits(1), usize::from(matches!(op, A::Imin | A::Fmin)));
                [0, 1].map(|side| if side == limited_side { a[side] || b[side] } else { a[side] && b[side] })
            }
            A::I2f | A::F2i | A::Ffloor | A::Fceil | A::Ftrunc | A::Fround => limits(0),
            A::Select => [is_confined(1) && is_confined(2); 2],
            A::Umin => [is_confined(0) || is_confined(1); 2],
            A::Urem | A::Irem | A::Imod => [!self.divergence.is_divergent(args[1]); 2],
            A::Iadd | A::Isub | A::Imul | A::Shl | A::Fadd | A::Fsub | A::Fmul | A::U2f | A::F2u => {
                [(0..args.len()).all(is_confined); 2]
            }
            _ => [false; 2],
        }
    }

    /// The range of a word, if the uniforms that it is made from are modest counts. The optimiser drops a shader's mask
    /// where ranges show it to be idle, so the bound must be found in the same way.
    fn range(&self, value: Value, depth: u32) -> Range {
        let function = self.function;
        match function[value].op {
            _ if function[value].ty != Type::B32 => Range::ANY,
            Op::Const(bits) => Range::exactly(bits as u32),
            Op::Alu(op) if depth > 0 => Range::of_alu(op, |index| self.range(function.args(value)[index], depth - 1)),
            _ if self.divergence.is_divergent(value) => Range::ANY,
            _ => Range::up_to(MODEST_COUNT),
        }
    }

    /// As an unsigned number, such a word is no greater than the uniform.
    fn has_uniform_mask(&self, value: Value) -> bool {
        let is_mask = |&arg: &Value| !self.divergence.is_divergent(arg) && self.function.constant(arg).is_none();
        matches!(self.function.alu(value), Some((AluOp::And, args)) if args.iter().any(is_mask))
    }
}

fn all_if(holds: bool) -> Bounds {
    if holds { Bounds::MAX } else { 0 }
}
