//! The algebraic rules. Those for one operation stand together, and the first that fits is applied.
//!
//! No rule adds an operation that the hardware lacks unless it started from one, so all hold after lowering too.
//! Operands that commute match either way round, but a constant is written second.

use super::outline::Features;
use super::pattern::{Fidelity, Match, Pattern, Rule, pattern, rules};
use qpuc_ir::{AluOp, Emit, Value, float_from_bits};

pub const RULES: &[Rule] = rules! {
    Exact  (Select a b b) => b;
    Exact  (Select (Not a) b c) => (Select a c b);
    Exact  (Select a b 0) => (And a b) if boolean;
    Exact  (Select a b a) => (And a b);
    Exact  (Select a 1 b) => (Or a b) if boolean;
    Exact  (Select a a b) => (Or a b);
    Exact  (Select a 0 b) => (And (Not a) b) if boolean;
    Exact  (Select a b 1) => (Or (Not a) b) if boolean;
    Exact  (Select a (Select a b c) d) => (Select a b d);
    Exact  (Select a b (Select a c d)) => (Select a b d);
    Exact  (Select a (Select b c d) d) => (Select (And a b) c d) if unshared;
    Exact  (Select a c (Select b c d)) => (Select (Or a b) c d) if unshared;
    Finite (Select (Flt a b) a b) => (Fmin a b);
    Finite (Select (Fle a b) a b) => (Fmin a b);
    Finite (Select (Flt a b) b a) => (Fmax a b);
    Finite (Select (Fle a b) b a) => (Fmax a b);
    Finite (Select (Flt a 0.0) (Fneg a) a) => (Fabs a);
    Finite (Select (Fle 0.0 a) a (Fneg a)) => (Fabs a);
    Exact  (Select (Ilt a b) a b) => (Imin a b);
    Exact  (Select (Ile a b) a b) => (Imin a b);
    Exact  (Select (Ilt a b) b a) => (Imax a b);
    Exact  (Select (Ile a b) b a) => (Imax a b);
    Exact  (Select (Ult a b) a b) => (Umin a b);
    Exact  (Select (Ule a b) a b) => (Umin a b);
    Exact  (Select (Ult a b) b a) => (Umax a b);
    Exact  (Select (Ule a b) b a) => (Umax a b);
    Exact  (Select (Ieq a b) a b) => b;
    Exact  (Select (Ine a b) a b) => a;

    Exact  (Fadd a [-0.0]) => a;
    Finite (Fadd a 0.0) => a;
    Exact  (Fadd a (Fneg b)) => (Fsub a b);
    // Only positive floats can be small immediates, so constants are added or subtracted as their sign asks.
    Exact  (Fadd a N) => (Fsub a (Fneg N));
    Real   (Fadd (Fadd a K) L) => (Fadd a (Fadd K L));
    Real   (Fadd (Fsub a K) L) => (Fadd a (Fsub L K));
    Real   (Fadd (Fsub K a) L) => (Fsub (Fadd K L) a);
    Real   (Fadd (Fsub a b) b) => a;
    Exact  (Fadd (Fmul (Fneg a) b) c) => (Fsub c (Fmul a b)) if unshared;
    Exact  (Fadd (Fmul a N) b) => (Fsub b (Fmul a (Fneg N))) if unshared;
    Real   (Fadd (Fmul a b) (Fmul a c)) => (Fmul a (Fadd b c)) if unshared;
    Finite (Fadd (Fmul (Fsub 1.0 c) a) (Fmul b c)) => (Select (Feq c 0.0) a b) if c_is_zero_or_one;
    Real   (Fadd (Fmul (Fsub 1.0 c) a) (Fmul b c)) => (Fadd a (Fmul c (Fsub b a))) if unshared && a_is_moderate;
    Real   (Fadd (Fmul a K) a) => (Fmul a (Fadd K 1.0));
    // A select whose other operand is the old value is only a condition on the write.
    Finite (Fadd (Select a b 0.0) c) => (Select a (Fadd b c) c) if unshared;
    Finite (Fadd (Select a 0.0 b) c) => (Select a c (Fadd b c)) if unshared;

    Exact  (Fsub a 0.0) => a;
    Finite (Fsub 0.0 a) => (Fneg a);
    Finite (Fsub [-0.0] a) => (Fneg a);
    Finite (Fsub a a) => 0.0;
    Exact  (Fsub a (Fneg b)) => (Fadd a b);
    Exact  (Fsub a N) => (Fadd a (Fneg N));
    Exact  (Fsub (Fneg a) K) => (Fsub (Fneg K) a);
    Finite (Fsub (Fneg a) b) => (Fneg (Fadd a b)) if unshared;
    Real   (Fsub (Fadd a K) L) => (Fadd a (Fsub K L));
    Real   (Fsub (Fsub a K) L) => (Fsub a (Fadd K L));
    Real   (Fsub (Fsub K a) L) => (Fsub (Fsub K L) a);
    Real   (Fsub L (Fadd a K)) => (Fsub (Fsub L K) a);
    Real   (Fsub L (Fsub a K)) => (Fsub (Fadd L K) a);
    Real   (Fsub L (Fsub K a)) => (Fadd a (Fsub L K));
    Real   (Fsub (Fadd a b) a) => b;
    Real   (Fsub a (Fsub a b)) => b;
    Exact  (Fsub c (Fmul (Fneg a) b)) => (Fadd c (Fmul a b)) if unshared;
    Exact  (Fsub b (Fmul a N)) => (Fadd b (Fmul a (Fneg N))) if unshared;
    Exact  (Fsub (Select a K b) (Select a L c)) => (Select a (Fsub K L) (Fsub b c)) if unshared;
    Real   (Fsub (Fmul a b) (Fmul a c)) => (Fmul a (Fsub b c)) if unshared;

    Exact  (Fmul a 1.0) => a;
    Exact  (Fmul a [-1.0]) => (Fneg a);
    Finite (Fmul a 0.0) => 0.0;
    Finite (Fmul a [-0.0]) => 0.0;
    Exact  (Fmul (Fneg a) K) => (Fmul a (Fneg K));
    Exact  (Fmul (Fneg a) (Fneg b)) => (Fmul a b);
    // Negation costs an instruction, so it moves outward until a sum or a constant absorbs it.
    Exact  (Fmul (Fneg a) b) => (Fneg (Fmul a b)) if unshared;
    Exact  (Fmul (Fabs a) (Fabs a)) => (Fmul a a);
    Real   (Fmul (Fmul a K) L) => (Fmul a (Fmul K L)) if product_is_normal;
    Real   (Fmul (Fadd (Fmul a K) M) L) => (Fadd (Fmul a (Fmul K L)) (Fmul M L)) if unshared && product_is_normal;
    Real   (Fmul (Fsub (Fmul a K) M) L) => (Fsub (Fmul a (Fmul K L)) (Fmul M L)) if unshared && product_is_normal;
    Real   (Fmul (Fmul a (Fsub K b)) a) => (Fmul (Fmul a a) (Fsub K b)) if unshared;
    Real   (Fmul (Fsqrt a) (Fsqrt a)) => (Fabs a);
    Finite (Fmul (Select a 1.0 0.0) b) => (Select a b 0.0) if unshared;
    Finite (Fmul (Select a 0.0 1.0) b) => (Select a 0.0 b) if unshared;

    Exact  (Fdiv a 1.0) => a;
    Real   (Fdiv a b) => (Fmul a (Frcp b)) if word;

    Exact  (Fneg (Fneg a)) => a;
    Finite (Fneg (Fsub a b)) => (Fsub b a);
    Finite (Fneg (Fadd a K)) => (Fsub (Fneg K) a);
    Exact  (Fneg (Fmul a K)) => (Fmul a (Fneg K));
    Finite (Fneg (Fmul (Fsub a b) c)) => (Fmul (Fsub b a) c) if unshared;
    Exact  (Fabs (Fneg a)) => (Fabs a);
    Exact  (Fabs (Fabs a)) => (Fabs a);

    Exact  (Fmin a a) => a;
    Exact  (Fmin (Fmin a K) L) => (Fmin a (Fmin K L));
    Exact  (Fmin (Fmin a b) a) => (Fmin a b);
    Exact  (Fmin (Fneg a) (Fneg b)) => (Fneg (Fmax a b)) if unshared;
    Exact  (Fmax a a) => a;
    Exact  (Fmax (Fmax a K) L) => (Fmax a (Fmax K L));
    Exact  (Fmax (Fmax a b) a) => (Fmax a b);
    Exact  (Fmax (Fneg a) (Fneg b)) => (Fneg (Fmin a b)) if unshared;
    Finite (Fmax (Fneg a) a) => (Fabs a);

    Real   (Frcp (Frcp a)) => a;
    Real   (Frcp (Fsqrt a)) => (Frsqrt a);
    Exact  (Frcp (Fneg a)) => (Fneg (Frcp a)) if unshared;
    Real   (Fexp2 (Flog2 a)) => a;
    Real   (Flog2 (Fexp2 a)) => a;
    Real   (Fpow a 1.0) => a;
    Real   (Fpow a 2.0) => (Fmul a a);
    Real   (Fpow a 3.0) => (Fmul (Fmul a a) a);
    Real   (Fpow a 4.0) => (Fmul (Fmul a a) (Fmul a a));
    Real   (Fpow a 5.0) => (Fmul (Fmul (Fmul a a) (Fmul a a)) a);
    Real   (Fpow a 0.5) => (Fsqrt a);
    Exact  (Fcos (Fneg a)) => (Fcos a);

    Exact  (Feq (Fneg a) K) => (Feq a (Fneg K));
    Exact  (Feq (Fabs a) 0.0) => (Feq a 0.0);
    Finite (Feq (Fsub a b) 0.0) => (Feq a b) if unshared;
    Exact  (Fne (Fneg a) K) => (Fne a (Fneg K));
    Exact  (Fne (Fabs a) 0.0) => (Fne a 0.0);
    Finite (Fne (Fsub a b) 0.0) => (Fne a b) if unshared;
    Exact  (Flt a a) => 0;
    Exact  (Flt (Fneg a) (Fneg b)) => (Flt b a);
    Exact  (Flt (Fneg a) K) => (Flt (Fneg K) a);
    Exact  (Flt K (Fneg a)) => (Flt a (Fneg K));
    Finite (Flt (Fsub a b) 0.0) => (Flt a b) if unshared;
    Finite (Flt 0.0 (Fsub a b)) => (Flt b a) if unshared;
    Exact  (Fle (Fneg a) (Fneg b)) => (Fle b a);
    Exact  (Fle (Fneg a) K) => (Fle (Fneg K) a);
    Exact  (Fle K (Fneg a)) => (Fle a (Fneg K));
    Finite (Fle (Fsub a b) 0.0) => (Fle a b) if unshared;
    Finite (Fle 0.0 (Fsub a b)) => (Fle b a) if unshared;

    Exact  (Iadd a 0) => a;
    Exact  (Iadd (Iadd a K) L) => (Iadd a (Iadd K L));
    Exact  (Iadd (Isub K a) L) => (Isub (Iadd K L) a);
    Exact  (Iadd a (Ineg b)) => (Isub a b);
    Exact  (Iadd (Isub a b) b) => a;
    // Constants move outward, where they meet each other or an address's base.
    Exact  (Iadd (Iadd a K) b) => (Iadd (Iadd a b) K) if unshared && b_varies;
    Exact  (Iadd (Imul a b) (Imul a c)) => (Imul a (Iadd b c)) if unshared;
    Exact  (Iadd (Shl a c) (Shl b c)) => (Shl (Iadd a b) c) if unshared;
    Exact  (Iadd (Select a b 0) c) => (Select a (Iadd b c) c) if unshared;
    Exact  (Iadd (Select a 0 b) c) => (Select a c (Iadd b c)) if unshared;

    Exact  (Isub a K) => (Iadd a (Ineg K));
    Exact  (Isub 0 a) => (Ineg a);
    Exact  (Isub a a) => 0;
    Exact  (Isub a (Ineg b)) => (Iadd a b);
    Exact  (Isub (Iadd a b) a) => b;
    Exact  (Isub a (Iadd a b)) => (Ineg b);
    Exact  (Isub a (Isub a b)) => b;
    Exact  (Isub (Iadd a b) (Iadd a c)) => (Isub b c);
    Exact  (Isub L (Iadd a K)) => (Isub (Isub L K) a);
    Exact  (Isub L (Isub K a)) => (Iadd a (Isub L K));
    Exact  (Isub (Iadd a K) b) => (Iadd (Isub a b) K) if unshared;
    Exact  (Ineg (Ineg a)) => a;
    Exact  (Ineg (Isub a b)) => (Isub b a);
    Exact  (Iabs (Ineg a)) => (Iabs a);

    Exact  (Imul a 0) => 0;
    Exact  (Imul a [-1]) => (Ineg a);
    Exact  (Imul (Imul a K) L) => (Imul a (Imul K L));
    Exact  (Imul (Shl a K) L) => (Imul a (Shl L K));
    Exact  (Imul (Ineg a) K) => (Imul a (Ineg K));
    Exact  (Imul (Iadd a K) L) => (Iadd (Imul a L) (Imul K L)) if unshared;
    Exact  (Imul (Select a 1 0) b) => (Select a b 0) if unshared;
    Exact  (Umul24 a 0) => 0;
    Exact  (Imul24 a 0) => 0;
    Exact  (UmulHigh a 0) => 0;
    Exact  (UmulHigh a 1) => 0;

    Exact  (Imin a a) => a;
    Exact  (Imin (Imin a K) L) => (Imin a (Imin K L));
    Exact  (Imax a a) => a;
    Exact  (Imax (Imax a K) L) => (Imax a (Imax K L));
    Exact  (Umin a a) => a;
    Exact  (Umin (Umin a K) L) => (Umin a (Umin K L));
    Exact  (Umax a a) => a;
    Exact  (Umax a 0) => a;
    Exact  (Umax (Umax a K) L) => (Umax a (Umax K L));

    Exact  (And a 0) => 0;
    Exact  (And a [-1]) => a;
    Exact  (And a a) => a;
    Exact  (And (Not a) a) => 0;
    Exact  (And (And a K) L) => (And a (And K L));
    Exact  (And (And a b) a) => (And a b);
    Exact  (And (Or a b) a) => a;
    Exact  (And (Not a) (Not b)) => (Not (Or a b)) if unshared;
    Exact  (And (Ieq a 0) (Ieq b 0)) => (Ieq (Or a b) 0) if unshared && a_and_b_are_words;
    Exact  (And (Ult a b) (Ult a K)) => (Ult a (Umin b K)) if unshared && b_is_constant;
    Exact  (And (Ile 0 a) (Ilt a K)) => (Ult a (Imax K 0));
    // A size is shared by many such tests, and seldom changes in a loop.
    Exact  (And (Ile 0 a) (Ilt a b)) => (Ult a (Imax b 0)) if unshared && b_is_uniform;
    Exact  (And (And c (Ile 0 a)) (Ilt a b)) => (And c (Ult a (Imax b 0))) if unshared && b_is_uniform;
    Exact  (Or a 0) => a;
    Exact  (Or a [-1]) => [-1];
    Exact  (Or a a) => a;
    Exact  (Or (Not a) a) => [-1];
    Exact  (Or (Or a K) L) => (Or a (Or K L));
    Exact  (Or (Or a b) a) => (Or a b);
    Exact  (Or (And a b) a) => a;
    Exact  (Or (And (Not a) b) a) => (Or a b);
    Exact  (Or (And a b) (And a (Not b))) => a;
    Exact  (Or (And a b) (And a c)) => (And a (Or b c)) if unshared;
    Exact  (Or (Not a) (Not b)) => (Not (And a b)) if unshared;
    Exact  (Or (Ine a 0) (Ine b 0)) => (Ine (Or a b) 0) if unshared && a_and_b_are_words;
    Exact  (Or (Shl a K) (Ushr a L)) => (Ror a L) if word && shifts_make_a_word;
    Exact  (Xor a 0) => a;
    Exact  (Xor a [-1]) => (Not a);
    Exact  (Xor a a) => 0;
    Exact  (Xor (Xor a K) L) => (Xor a (Xor K L));
    Exact  (Xor (Xor a b) a) => b;
    Exact  (Xor (And a b) (And (Not a) c)) => (Xor (And (Xor b c) a) c) if unshared;
    Exact  (Xor (Xor (And a b) (And a c)) (And b c)) => (Xor (And (Xor a b) (Xor b c)) b) if unshared;
    Exact  (Not (Not a)) => a;
    Exact  (Not (Feq a b)) => (Fne a b);
    Exact  (Not (Fne a b)) => (Feq a b);
    Exact  (Not (Ieq a b)) => (Ine a b);
    Exact  (Not (Ine a b)) => (Ieq a b);
    Exact  (Not (Ilt a b)) => (Ile b a);
    Exact  (Not (Ile a b)) => (Ilt b a);
    Exact  (Not (Ult a b)) => (Ule b a);
    Exact  (Not (Ule a b)) => (Ult b a);

    Exact  (Shl a 0) => a;
    Exact  (Shl 0 a) => 0;
    Exact  (Shl a (And b 31)) => (Shl a b) if word;
    Exact  (Shl (Shl a K) L) => (Shl a (Iadd K L)) if shifts_fit;
    Exact  (Shl (Imul a K) L) => (Imul a (Shl K L)) if unshared;
    Exact  (Shl (Iadd a K) L) => (Iadd (Shl a L) (Shl K L)) if unshared;
    Exact  (Shl (Ushr a K) K) => (And a (Shl [-1] K));
    Exact  (Shl (Ishr a K) K) => (And a (Shl [-1] K));
    Exact  (Ushr a 0) => a;
    Exact  (Ushr 0 a) => 0;
    Exact  (Ushr a (And b 31)) => (Ushr a b) if word;
    Exact  (Ushr (Ushr a K) L) => (Ushr a (Iadd K L)) if shifts_fit;
    Exact  (Ushr (Shl a K) K) => (And a (Ushr [-1] K));
    Exact  (Ishr a 0) => a;
    Exact  (Ishr 0 a) => 0;
    Exact  (Ishr a (And b 31)) => (Ishr a b) if word;
    Exact  (Ishr (Ishr a K) L) => (Ishr a (Iadd K L)) if shifts_fit;
    Exact  (Ror a 0) => a;

    Exact  (Ieq a a) => 1;
    Exact  (Ieq a 0) => (Not a) if a_is_boolean;
    Exact  (Ieq a 1) => a if a_is_boolean;
    Exact  (Ieq (Iadd a K) L) => (Ieq a (Isub L K)) if unshared;
    Exact  (Ieq (Isub a b) 0) => (Ieq a b);
    Exact  (Ieq (Xor a b) 0) => (Ieq a b);
    Exact  (Ine a a) => 0;
    Exact  (Ine a 0) => a if a_is_boolean;
    Exact  (Ine a 1) => (Not a) if a_is_boolean;
    Exact  (Ine (Iadd a K) L) => (Ine a (Isub L K)) if unshared;
    Exact  (Ine (Isub a b) 0) => (Ine a b);
    Exact  (Ine (Xor a b) 0) => (Ine a b);
    Exact  (Ilt a a) => 0;
    Exact  (Ile a a) => 1;
    Exact  (Ult a a) => 0;
    Exact  (Ult a 0) => 0;
    Exact  (Ult 0 a) => (Ine a 0);
    Exact  (Ult a 1) => (Ieq a 0);
    Exact  (Ule a a) => 1;
    Exact  (Ule 0 a) => 1;
    Exact  (Ule a 0) => (Ieq a 0);

    Exact  (F2i (Ftrunc a)) => (F2i a);
    Exact  (F2u (Ftrunc a)) => (F2u a);
    Finite (PackHalves (HalfLow a) (HalfHigh a)) => a;
    Exact  (Pack64 (Low32 a) (High32 a)) => a;
    Exact  (Low32 (Pack64 a b)) => a;
    Exact  (High32 (Pack64 a b)) => b;
};

/// The rules of one operation.
#[derive(Clone, Copy)]
struct Span {
    start: u16,
    end: u16,
    /// Each of them needs one of these at least, unless it is `None`.
    signs: Option<Features>,
}

/// By operation.
static SPANS: [Span; 128] = {
    let (mut spans, mut position) = ([Span { start: 0, end: 0, signs: Some(Features::NONE) }; 128], 0);
    while position < RULES.len() as u16 {
        let rule = &RULES[position as usize];
        let (span, signs) = (&mut spans[rule.op as usize], rule.needs.unusual());
        assert!(span.end == 0 || span.end == position, "an operation's rules must stand together");
        (span.start, span.end) = (if span.end == 0 { position } else { span.start }, position + 1);
        span.signs = match span.signs {
            Some(earlier) if signs.intersect(signs) => Some(earlier.union(signs)),
            _ => None,
        };
        position += 1;
    }
    spans
};

/// The operation's rules, or none if no rule can fit an expression with these features.
#[inline]
pub fn rules_for(op: AluOp, found: Features) -> &'static [Rule] {
    let Span { start, end, signs } = SPANS[op as usize];
    if signs.is_none_or(|signs| signs.intersect(found)) { &RULES[start.into()..end.into()] } else { &[] }
}

const A: usize = 0;
const B: usize = 1;
const C: usize = 2;
const K: usize = 4;
const L: usize = 5;

impl Match<'_> {
    fn width(&self, variable: usize) -> u8 {
        self.values[variable].map_or(0, |value| self.folder.ty(value).bits)
    }

    fn bits(&self, variable: usize) -> Option<u64> {
        self.folder.function().constant(self.values[variable]?)
    }

    fn float(&self, variable: usize) -> f64 {
        self.bits(variable).map_or(f64::NAN, |bits| float_from_bits(self.width(variable), bits))
    }

    fn total_shift(&self) -> Option<u64> {
        Some(self.bits(K)? + self.bits(L)?)
    }
}

fn unshared(found: &Match<'_>) -> bool {
    found.unshared
}

fn boolean(found: &Match<'_>) -> bool {
    found.ty.bits == 1
}

fn word(found: &Match<'_>) -> bool {
    found.ty.bits == 32
}

fn a_is_boolean(found: &Match<'_>) -> bool {
    found.width(A) == 1
}

fn a_and_b_are_words(found: &Match<'_>) -> bool {
    found.width(A) == 32 && found.width(B) == 32
}

fn b_is_constant(found: &Match<'_>) -> bool {
    found.bits(B).is_some()
}

fn b_is_uniform(found: &Match<'_>) -> bool {
    found.values[B].is_some_and(|value| !found.folder.varies(value))
}

fn b_varies(found: &Match<'_>) -> bool {
    !b_is_constant(found)
}

fn c_is_zero_or_one(found: &Match<'_>) -> bool {
    let function = found.folder.function();
    let is_zero_or_one = |&choice: &Value| {
        function.constant(choice).is_some_and(|bits| [0.0, 1.0].contains(&float_from_bits(found.width(C), bits)))
    };
    let select = found.values[C].and_then(|value| function.alu(value)).filter(|&(op, _)| op == AluOp::Select);
    select.is_some_and(|(_, args)| args[1..].iter().all(is_zero_or_one))
}

/// A mix from a huge constant, which stands for "none yet", must not lose its other end to rounding.
fn a_is_moderate(found: &Match<'_>) -> bool {
    found.bits(A).is_none() || found.float(A).abs() <= 1024.0
}

/// Two scalings that each keep a number in range may have a product that is out of range itself.
fn product_is_normal(found: &Match<'_>) -> bool {
    let limit = if found.ty.bits == 16 { 1e4 } else { 1e30 };
    (1.0 / limit..limit).contains(&(found.float(K) * found.float(L)).abs())
}

fn shifts_fit(found: &Match<'_>) -> bool {
    found.total_shift().is_some_and(|total| total < found.ty.bits.into())
}

fn shifts_make_a_word(found: &Match<'_>) -> bool {
    found.total_shift() == Some(32)
}
