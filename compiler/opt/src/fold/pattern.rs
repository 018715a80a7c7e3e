//! The language of algebraic rules, and its matcher.

use super::{Folder, outline::Features};
use arrayvec::ArrayVec;
use qpuc_ir::{AluOp, Emit, Inst, Op, ResultWidth, Type, Value, float_from_bits, float_to_bits};

#[derive(Clone, Copy, Debug)]
pub enum Pattern {
    /// Any value; the same one wherever the number recurs.
    Any(usize),
    /// The same, but only a constant.
    Constant(usize),
    /// The same, but only a float below zero.
    Negative(usize),
    Int(i64),
    Float(f64),
    Op(AluOp, &'static [Pattern]),
}

/// How far a rule may stray from the arithmetic as written.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Fidelity {
    Exact,
    /// The same but for NaN, infinity and the sign of zero.
    Finite,
    /// The same in real numbers, but rounded differently.
    Real,
}

pub const VARIABLES: usize = 7;
/// The most operations of a pattern that can wait to be looked into.
const MOST_WAITING: usize = 8;
/// By a count of bits: the numbers below 32, as a set, whose lowest that many bits are zero.
const SAME_LOW_BITS: [u32; 6] = [u32::MAX, 0x5555_5555, 0x1111_1111, 0x0101_0101, 0x0001_0001, 1];

/// What a pattern matched.
pub struct Match<'a> {
    pub folder: &'a Folder,
    pub values: [Option<Value>; VARIABLES],
    /// The type of the whole expression.
    pub ty: Type,
    /// Each operand that the pattern looked into has no other use, so it goes when the rule is applied.
    pub unshared: bool,
}

pub struct Rule {
    pub fidelity: Fidelity,
    pub op: AluOp,
    pub operands: &'static [Pattern],
    pub replacement: Pattern,
    pub guard: fn(&Match<'_>) -> bool,
    pub needs: Features,
    /// How many of its operations could have their operands either way round.
    swaps: u32,
}

impl Pattern {
    /// A literal as it was written: a float if it has a point.
    pub const fn number(text: &str, number: f64) -> Self {
        let mut position = 0;
        while position < text.len() {
            if text.as_bytes()[position] == b'.' {
                return Self::Float(number);
            }
            position += 1;
        }
        Self::Int(number as i64)
    }

    /// The bits of a literal at some width.
    #[inline]
    pub fn literal(&self, width: u8) -> Option<u64> {
        match *self {
            Self::Int(number) => Some(number as u64 & Type::scalar(width).mask()),
            Self::Float(number) => Some(float_to_bits(width, number)),
            _ => None,
        }
    }

    const fn is_constant(&self) -> bool {
        matches!(self, Self::Constant(_) | Self::Negative(_) | Self::Int(_) | Self::Float(_))
    }

    /// Constants always come second, so only other operands need trying both ways.
    const fn may_swap(op: AluOp, operands: &[Self]) -> bool {
        op.commutes() && !operands[1].is_constant()
    }

    const fn swaps(&self) -> u32 {
        let Self::Op(op, operands) = *self else { return 0 };
        let (mut count, mut position) = (Self::may_swap(op, operands) as u32, 0);
        while position < operands.len() {
            count += operands[position].swaps();
            position += 1;
        }
        count
    }
}

impl Rule {
    pub const fn new(fidelity: Fidelity, from: Pattern, to: Pattern, guard: fn(&Match<'_>) -> bool) -> Self {
        let Pattern::Op(op, operands) = from else { panic!("a rule starts with an operation") };
        assert!((from.swaps() as usize) < SAME_LOW_BITS.len(), "a rule has too many operations that commute");
        Self {
            fidelity,
            op,
            operands,
            replacement: to,
            guard,
            needs: Features::needed_by(operands),
            swaps: from.swaps(),
        }
    }

    #[inline]
    pub fn may_fit(&self, found: Features) -> bool {
        found.include(self.needs)
    }
}

/// An operation of a pattern: what it is, and the patterns and the values of its operands.
type Operation<'a> = (AluOp, &'a [Pattern], &'a [Value]);

impl Match<'_> {
    /// `swaps` has a bit for each operation that may swap, in the order written. A failure gives how many of those bits
    /// it depended on.
    #[inline(always)]
    fn expression(&mut self, rule: &Rule, args: &[Value], swaps: u32) -> Result<(), usize> {
        let function = self.folder.function();
        let mut waiting = ArrayVec::<Operation<'_>, MOST_WAITING>::new();
        let (mut next, mut swaps_read) = (Some((rule.op, rule.operands, args)), 0);
        while let Some((op, patterns, args)) = next {
            let mut swap = 0;
            if Pattern::may_swap(op, patterns) {
                swap = swaps as usize >> swaps_read & 1;
                swaps_read += 1;
            }
            for (position, pattern) in patterns.iter().enumerate().rev() {
                let value = args[if position < 2 { position ^ swap } else { position }];
                let inst = &function[value];
                match (*pattern, &inst.op) {
                    // Only an exact rule may look into an instruction marked exact.
                    (Pattern::Op(op, patterns), Op::Alu(found))
                        if op == *found && (rule.fidelity == Fidelity::Exact || !inst.exact) =>
                    {
                        waiting.push((op, patterns, function.args(value)));
                    }
                    _ if self.leaf(pattern, value, inst) => {}
                    _ => return Err(swaps_read),
                }
            }
            next = waiting.pop();
        }
        Ok(())
    }

    /// Matches a variable or a literal.
    #[inline(always)]
    fn leaf(&mut self, pattern: &Pattern, value: Value, inst: &Inst) -> bool {
        let variable = match (*pattern, &inst.op) {
            (Pattern::Any(variable), _) | (Pattern::Constant(variable), Op::Const(_)) => variable,
            (Pattern::Negative(variable), &Op::Const(bits)) if float_from_bits(inst.ty.bits, bits) < 0.0 => variable,
            (_, Op::Const(bits)) => return pattern.literal(inst.ty.bits) == Some(*bits),
            _ => return false,
        };
        *self.values[variable].get_or_insert(value) == value
    }
}

impl Folder {
    /// Applies the first of these rules that fits.
    #[inline(always)]
    pub(super) fn apply_rules(&mut self, rules: &[Rule], ty: Type, args: &[Value], found: Features) -> Option<Value> {
        let mut candidates = rules.iter().filter(|rule| rule.may_fit(found) && rule.fidelity <= self.fidelity());
        let (rule, values) = candidates.find_map(|rule| Some((rule, self.try_rule(rule, ty, args)?)))?;
        Some(self.instantiate(&rule.replacement, ty.bits, &values))
    }

    #[inline(never)]
    pub(super) fn try_rule(&self, rule: &Rule, ty: Type, args: &[Value]) -> Option<[Option<Value>; VARIABLES]> {
        // A bit for each way of swapping that is still worth a try.
        let mut untried = u32::MAX >> (u32::BITS - (1 << rule.swaps));
        while untried != 0 {
            let swaps = untried.trailing_zeros();
            untried &= untried - 1;
            let mut found = Match { folder: self, values: [None; VARIABLES], ty, unshared: false };
            if let Err(swaps_read) = found.expression(rule, args, swaps) {
                untried &= !(SAME_LOW_BITS[swaps_read] << swaps);
                continue;
            }
            let swap = usize::from(Pattern::may_swap(rule.op, rule.operands) && swaps & 1 != 0);
            found.unshared = rule.operands.iter().enumerate().all(|(position, pattern)| {
                !matches!(pattern, Pattern::Op(..))
                    || self.is_unshared(args[if position < 2 { position ^ swap } else { position }])
            });
            if (rule.guard)(&found) {
                return Some(found.values);
            }
        }
        None
    }

    /// Builds a pattern whose result is `width` bits wide, unless its operands say otherwise.
    #[inline(always)]
    pub(super) fn instantiate(&mut self, pattern: &Pattern, width: u8, values: &[Option<Value>; VARIABLES]) -> Value {
        match *pattern {
            Pattern::Any(variable) | Pattern::Constant(variable) | Pattern::Negative(variable) => {
                values[variable].expect("a replacement uses only what its pattern bound")
            }
            _ => self.build(pattern, width, values),
        }
    }

    /// Builds an operation or a literal.
    fn build(&mut self, pattern: &Pattern, width: u8, values: &[Option<Value>; VARIABLES]) -> Value {
        let Pattern::Op(op, patterns) = *pattern else {
            return self.constant(width, pattern.literal(width).unwrap_or(0));
        };
        let mut shared_width = if matches!(op.result_width(), ResultWidth::Operand(_)) { width } else { 32 };
        // A literal takes the width of the operands beside it.
        let mut args = [Value::from_u32(0); 4];
        for literals in [false, true] {
            for (position, pattern) in patterns.iter().enumerate() {
                if matches!(pattern, Pattern::Int(_) | Pattern::Float(_)) == literals {
                    let fixed = fixed_width(op, position);
                    let value = self.instantiate(pattern, fixed.unwrap_or(shared_width), values);
                    args[position] = value;
                    if fixed.is_none() {
                        shared_width = self.ty(value).bits;
                    }
                }
            }
        }
        let args = &args[..patterns.len()];
        if op.result_width() == ResultWidth::Chosen { self.convert(op, width, args[0]) } else { self.alu(op, args) }
    }
}

/// The width of an operand that need not match the others'.
pub fn fixed_width(op: AluOp, position: usize) -> Option<u8> {
    if op.is_count(position) { Some(32) } else { (op == AluOp::Select && position == 0).then_some(1) }
}

/// `a` to `d` are any values, `K`, `L` and `M` are constants, `N` is a negative float in `K`'s place, and a negative
/// number goes in brackets.
macro_rules! pattern {
    (a) => { Pattern::Any(0) };
    (b) => { Pattern::Any(1) };
    (c) => { Pattern::Any(2) };
    (d) => { Pattern::Any(3) };
    (K) => { Pattern::Constant(4) };
    (N) => { Pattern::Negative(4) };
    (L) => { Pattern::Constant(5) };
    (M) => { Pattern::Constant(6) };
    (($op:ident $($operand:tt)*)) => { Pattern::Op(AluOp::$op, const { &[$(pattern!($operand)),*] }) };
    ([$number:expr]) => { Pattern::number(stringify!($number), $number as f64) };
    ($number:literal) => { pattern!([$number]) };
}

macro_rules! rules {
    ($($fidelity:ident $from:tt => $to:tt $(if $($guard:ident)&&+)?;)*) => {
        &[$(Rule::new(Fidelity::$fidelity, pattern!($from), pattern!($to), |_found| true $($(&& $guard(_found))+)?),)*]
    };
}

pub(super) use {pattern, rules};
