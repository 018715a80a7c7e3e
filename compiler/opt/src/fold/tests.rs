//! Each rule, and the folder as a whole, against the evaluator on seeded random operands.

use super::outline::{Outline, Sketch};
use super::pattern::{Fidelity, Pattern, Rule, VARIABLES, fixed_width};
use super::rules::RULES;
use super::{Folder, Setting};
use alloc::vec::Vec;
use fastrand::Rng;
use qpuc_ir::{
    AluOp, Builder, Emit, Function, Keyword, Kind, Op, PrimaryMap, ResultWidth, Type, Value, evaluate, float_from_bits,
    float_to_bits,
};

/// Every value of a straight-line function, whose parameters are given.
fn run(function: &Function, parameters: &[u64]) -> PrimaryMap<Value, u64> {
    let mut values: PrimaryMap<Value, u64> = PrimaryMap::new();
    for (value, inst) in function.iter() {
        let args = function.args(value);
        values.push(match inst.op {
            Op::Const(bits) => bits,
            Op::Param(position) => parameters[position as usize] & inst.ty.mask(),
            Op::Alu(op) => {
                let operands: Vec<u64> = args.iter().map(|&arg| values[arg]).collect();
                evaluate(op, function[args[usize::from(op == AluOp::Select)]].ty.bits, inst.ty.bits, &operands)
            }
            other => panic!("{other:?} is not arithmetic"),
        });
    }
    values
}

fn integer(rng: &mut Rng) -> u64 {
    match rng.u8(..6) {
        0 => rng.i64(-2..3) as u64,
        1 => rng.u64(..40),
        2 => (1u64 << rng.u32(..33)).wrapping_sub(rng.u64(..2)),
        3 => rng.u64(..) >> rng.u32(32..64),
        4 => (rng.i32(..) >> rng.u32(..32)) as u64,
        _ => rng.u64(..),
    }
}

fn float(rng: &mut Rng, width: u8, fidelity: Fidelity) -> u64 {
    let special = [0.0, -0.0, 1.0, -1.0, f64::INFINITY, f64::NEG_INFINITY, f64::NAN];
    let number = match fidelity {
        Fidelity::Exact if rng.bool() => special[rng.usize(..special.len())],
        Fidelity::Finite if rng.bool() => special[rng.usize(..4)],
        Fidelity::Real => (0.25 + 4.0 * rng.f64()) * if rng.u8(..4) == 0 { -1.0 } else { 1.0 },
        _ => 8.0 * rng.f64() - 4.0,
    };
    float_to_bits(width, number)
}

fn ops(pattern: &Pattern) -> Vec<AluOp> {
    let Pattern::Op(op, operands) = pattern else { return Vec::new() };
    operands.iter().flat_map(ops).chain([*op]).collect()
}

/// One random instance of a rule's pattern, built without folding.
struct Instance<'a> {
    rng: &'a mut Rng,
    folder: Folder,
    bound: [Option<Value>; VARIABLES],
    parameters: Vec<u64>,
    floats: Option<Fidelity>,
    /// The width of the numbers in it.
    width: u8,
}

impl Instance<'_> {
    /// A constant, a parameter, or at times a boolean as a float.
    fn leaf(&mut self, width: u8, constant: bool) -> Value {
        let bits = match self.floats.filter(|_| width > 8) {
            Some(fidelity) => float(self.rng, width, fidelity),
            None => integer(self.rng),
        };
        if constant {
            return self.folder.constant(width, bits);
        }
        if self.floats.is_some() && width > 8 && self.rng.u8(..16) == 0 {
            let condition = self.leaf(1, false);
            let [one, zero] = [1.0, 0.0].map(|number| self.folder.constant(width, float_to_bits(width, number)));
            let facts = super::Facts::new(super::Range::ANY, true);
            return self.folder.append(Op::Alu(AluOp::Select), Type::scalar(width), &[condition, one, zero], facts);
        }
        self.parameters.push(bits);
        self.folder.emit(Op::Param(self.parameters.len() as u32 - 1), Type::scalar(width), &[])
    }

    /// `None` if the widths chosen do not suit the pattern.
    fn build(&mut self, pattern: &Pattern, width: u8) -> Option<Value> {
        let value = match *pattern {
            Pattern::Any(variable) | Pattern::Constant(variable) | Pattern::Negative(variable) => {
                let constant = !matches!(pattern, Pattern::Any(_)) || self.rng.u8(..8) == 0;
                let value = self.bound[variable].unwrap_or_else(|| self.leaf(width, constant));
                *self.bound[variable].insert(value)
            }
            Pattern::Float(_) if width < 16 => return None,
            Pattern::Int(_) | Pattern::Float(_) => self.folder.constant(width, pattern.literal(width)?),
            Pattern::Op(op, patterns) => {
                let shared = match (op, op.result_width()) {
                    (_, ResultWidth::Operand(_)) => width,
                    (_, ResultWidth::Fixed(bits)) if bits != width => return None,
                    (AluOp::Low32 | AluOp::High32, _) => 64,
                    (_, ResultWidth::Fixed(32..)) => 32,
                    _ => self.width,
                };
                let is_logic = matches!(op, AluOp::Select | AluOp::And | AluOp::Or | AluOp::Xor | AluOp::Not);
                let least = if op.operands()[0] == Some(Kind::Float) { 16 } else { 8 };
                if shared < least && !is_logic && !matches!(op, AluOp::Ieq | AluOp::Ine) {
                    return None;
                }
                let operand = |(position, pattern)| self.build(pattern, fixed_width(op, position).unwrap_or(shared));
                let args: Vec<Value> = patterns.iter().enumerate().map(operand).collect::<Option<_>>()?;
                self.folder.append(Op::Alu(op), Type::scalar(width), &args, super::Facts::new(super::Range::ANY, true))
            }
        };
        (self.folder.ty(value).bits == width).then_some(value)
    }
}

fn sketch(function: &Function, value: Value) -> Sketch {
    let mut sketch = Sketch::default();
    for &arg in function.args(value) {
        let outline = match function[arg].op {
            Op::Const(bits) => Outline::of_constant(function[arg].ty.bits, bits),
            Op::Alu(op) => self::sketch(function, arg).outline(op),
            _ => Outline::default(),
        };
        sketch.add(arg, outline);
    }
    sketch
}

/// Whether the rule applied, if it did so soundly.
fn check_once(rule: &Rule, rng: &mut Rng) -> bool {
    let from = Pattern::Op(rule.op, rule.operands);
    let uses_floats = ops(&from).iter().any(|op| op.operands()[0] == Some(Kind::Float));
    let width =
        if rule.fidelity == Fidelity::Real { [32, 64][rng.usize(..2)] } else { [1, 8, 16, 32, 32, 64][rng.usize(..6)] };
    let result_width = [1, width, width][rng.usize(..3)];
    let (folder, floats) = (Folder::new(Setting::GENERAL, 16), uses_floats.then_some(rule.fidelity));
    let mut instance = Instance { rng, folder, bound: [None; VARIABLES], parameters: Vec::new(), floats, width };
    let Some(before) = instance.build(&from, result_width) else { return false };
    let Instance { mut folder, parameters, .. } = instance;
    let Some(found) = folder.try_rule(rule, folder.ty(before), folder.function().args(before)) else { return false };
    let features = sketch(folder.function(), before).features;
    let is_offered = !super::rules::rules_for(rule.op, features).is_empty();
    assert!(is_offered && rule.may_fit(features), "the outline rules out {from:?}");
    folder.setting.fidelity = rule.fidelity;
    let after = folder.instantiate(&rule.replacement, result_width, &found);
    assert_eq!(folder.ty(after), folder.ty(before), "{from:?}");

    let values = run(folder.function(), &parameters);
    let (expected, actual) = (values[before], values[after]);
    let gives_float = uses_floats && result_width > 8 && rule.op.result().is_none_or(|kind| kind == Kind::Float);
    let agrees = expected == actual || {
        let [expected, actual] = [expected, actual].map(|bits| float_from_bits(result_width.max(16), bits));
        match rule.fidelity {
            Fidelity::Exact => gives_float && expected.is_nan() && actual.is_nan(),
            _ if rule.op == AluOp::PackHalves => values.values().any(|&bits| f32::from_bits(bits as u32).is_nan()),
            Fidelity::Finite => gives_float && expected == actual,
            Fidelity::Real => {
                gives_float && (expected.is_nan() || (expected - actual).abs() < 1e-5 * expected.abs().max(10.0))
            }
        }
    };
    assert!(agrees, "{from:?} => {:?} gives {actual:#x}, not {expected:#x}, with {values:x?}", rule.replacement);
    true
}

#[test]
fn every_rule_keeps_its_meaning() {
    let mut rng = Rng::with_seed(1);
    for rule in RULES {
        let applied = (0..100_000).filter(|_| check_once(rule, &mut rng)).take(200).count();
        assert!(applied >= 10, "{:?} {:?} applied only {applied} times", rule.op, rule.operands);
    }
}

#[test]
fn no_rule_takes_machine_operations_to_others() {
    use AluOp::{Fcos, Fdiv, Fpow, Fsqrt, High32, Iabs, Low32, Pack64, UmulHigh};
    let machine = "select fadd fsub fmul fneg fabs fmin fmax ftrunc frcp frsqrt fexp2 flog2 feq fne flt fle iadd isub \
        imul umul24 imul24 ineg imin imax umin umax and or xor not shl ushr ishr ror ieq ine ilt ile ult ule f2i f2u";
    let is_machine = |op: &AluOp| machine.split_whitespace().any(|word| word == op.keyword());
    for rule in RULES {
        let from = ops(&Pattern::Op(rule.op, rule.operands));
        let is_general =
            from.iter().any(|op| [Fcos, Fdiv, Fpow, Fsqrt, Iabs, UmulHigh, Pack64, Low32, High32].contains(op));
        assert!(is_general || ops(&rule.replacement).iter().all(is_machine), "{:?}", rule.replacement);
    }
}

/// Random integer expressions reach the rewrites that depend on ranges, and every range must hold.
#[test]
fn integer_expressions_keep_their_values_and_their_ranges() {
    let is_integer = |op: &&AluOp| op.operands().iter().all(|kind| matches!(kind, Some(Kind::Int | Kind::Uint)));
    let ops: Vec<AluOp> =
        AluOp::ALL.iter().filter(is_integer).filter(|op| op.result() != Some(Kind::Float)).copied().collect();
    let mut rng = Rng::with_seed(2);
    for round in 0..20_000 {
        let mut plain = Builder::default();
        let mut words: Vec<Value> = (0..2).map(|position| plain.emit(Op::Param(position), Type::B32, &[])).collect();
        for _ in 0..6 {
            let mut op = ops[rng.usize(..ops.len())];
            if rng.bool() {
                op = [AluOp::And, AluOp::Iadd, AluOp::Shl, AluOp::Ushr, AluOp::Ishr, AluOp::Imul][rng.usize(..6)];
            }
            let is_field = matches!(op, AluOp::Ubfe | AluOp::Ibfe | AluOp::Bfi);
            let is_division = matches!(op, AluOp::Udiv | AluOp::Idiv | AluOp::Urem | AluOp::Irem | AluOp::Imod);
            let operand = |position: usize| match position {
                _ if is_field && op.is_count(position) => plain.word(rng.u32(..=16)),
                1 if is_division => plain.word((integer(&mut rng) as u32).max(1)),
                1.. if rng.u8(..3) > 0 => plain.word(integer(&mut rng) as u32),
                _ => words[words.len() - 1 - rng.usize(..words.len()).min(rng.usize(..words.len()))],
            };
            let args: Vec<Value> = (0..op.operands().len()).map(operand).collect();
            let mut value = plain.alu(op, &args);
            if op.result_width() == ResultWidth::Chosen {
                let narrow = plain.convert(AluOp::U2u, 8 << rng.u8(..4), value);
                value = plain.convert(op, 32, narrow);
            } else if plain.ty(value) == Type::BOOL {
                let other = plain.word(integer(&mut rng) as u32);
                value = plain.select(value, args[1], other);
            }
            words.push(value);
        }
        let (plain, mut moved) = (plain.function, PrimaryMap::<Value, Value>::new());
        let mut folder = Folder::new(Setting { lowered: round % 2 == 0, ..Setting::GENERAL }, 16);
        for (value, inst) in plain.iter() {
            let args: Vec<Value> = plain.args(value).iter().map(|&arg| moved[arg]).collect();
            moved.push(folder.emit(inst.op, inst.ty, &args));
        }
        for _ in 0..8 {
            let parameters = [integer(&mut rng), integer(&mut rng)];
            let (expected, actual) = (run(&plain, &parameters), run(folder.function(), &parameters));
            for &word in &words {
                let (new, bits) = (moved[word], expected[word]);
                assert_eq!(actual[new], bits, "{word} of\n{plain}\nas\n{}\nwith {parameters:x?}", folder.function());
                let range = folder.range(new);
                let holds = (range.min..=range.max).contains(&(bits as i32)) && bits as u32 & !range.bits == 0;
                assert!(holds, "{bits:#x} is outside {range:?}: {word} of\n{plain}");
            }
        }
    }
}
