//! VC4's comparisons. It has one set of flags, and combines tests by setting them only where the last test held.
//!
//! A lane that fails one term keeps the flags of that failure through the later terms. So all terms must use the same
//! flag in the same sense. For `a == b && c == d`:
//!
//! ```text
//! sub, setting flags               Z = a == b
//! sub where Z, setting flags       Z = Z and c == d
//! ```
//!
//! In a register, true is exactly 1.

use super::Vc4;
use crate::alu::SIGN;
use crate::condition::{Comparison, Condition, MOST_STEPS, Term};
use crate::selector::Selector;
use arrayvec::ArrayVec;
use qpuc_ir::{AluOp, Value};
use qpuc_isa::v3d::{FlagTest, FlagUpdate, FlagUse, Op as Qpu};
use qpuc_isa::vc4::Op as Native;
use qpuc_mir::{Action, Dst, Inst, Src};

/// The flag that a term's comparison sets, and whether the term holds where that flag is clear.
fn sense(term: &Term) -> (FlagTest, bool) {
    (term.comparison.test, term.comparison.inverted ^ term.negated)
}

impl Selector<'_, Vc4> {
    /// Takes the sense that the most comparisons have, and puts each other term in a register to test it in that sense.
    pub(super) fn conjoin_in_one_flag(&mut self, key: u32, terms: &[Term]) -> Condition {
        // A term that is tested by a move is in a register already, so it has no say.
        let has_say = |term: &Term| term.comparison.inst.op() != Some(Qpu::Mov);
        let supporters =
            |term: &&Term| terms.iter().filter(|other| has_say(other) && sense(other) == sense(term)).count();
        let (test, inverted) = sense(terms.iter().max_by_key(supporters).expect("every boolean has a term"));

        let mut steps = ArrayVec::<Inst, MOST_STEPS>::new();
        for term in terms {
            let inst = if sense(term) == (test, inverted) {
                term.comparison.inst
            } else {
                let (boolean, [zero, one, minus_one]) = (self.src(term.value), [0, 1, u32::MAX].map(Src::constant));
                let is_set_if_true = term.negated == inverted;
                match (test, is_set_if_true) {
                    (FlagTest::Zero, false) => Inst::mov(Dst::None, boolean),
                    (FlagTest::Carry, true) => Inst::alu(Qpu::Add, Dst::None, boolean, minus_one),
                    (FlagTest::Negative, true) => Inst::alu(Qpu::Sub, Dst::None, zero, boolean),
                    _ => Inst::alu(Qpu::Sub, Dst::None, boolean, one),
                }
            };
            let where_held = if inverted { FlagUpdate::Nor } else { FlagUpdate::And };
            steps.push(Inst {
                flags: if steps.is_empty() { FlagUse::Push(test) } else { FlagUse::Update(where_held, test) },
                ..inst
            });
        }
        Condition { key, steps, inverted, negated: false }
    }

    /// The comparisons that V3D makes with an operation, or a flag, that is not to be had here.
    pub(super) fn own_comparison(&mut self, op: AluOp, [a, b]: [Value; 2]) -> Option<Comparison> {
        use FlagTest::{Carry, Zero};
        let has_carry = self.machine.board_tested;
        let (less, more) = if matches!(op, AluOp::Fle | AluOp::Ile | AluOp::Ule) { (b, a) } else { (a, b) };
        let inverted = matches!(op, AluOp::Fle | AluOp::Ile | AluOp::Ule | AluOp::Fne);
        let (inst, test, inverted) = match op {
            AluOp::Flt | AluOp::Fle if has_carry => (self.operation(Qpu::Fmin, &[more, less]), Carry, inverted),
            AluOp::Flt | AluOp::Fle => {
                let greater = self.operation(Qpu::Fmax, &[less, more]);
                let floats = [self.computed(greater), self.src(less)];
                (self.difference_of_bits(floats), Zero, !inverted)
            }
            // The flag tests bits, and zero has two forms.
            AluOp::Feq | AluOp::Fne => match self.function.constant(b).map(|bits| bits as u32 & !SIGN) {
                Some(1..) => (self.operation(Qpu::Sub, &[a, b]), Zero, inverted),
                Some(0) => {
                    (Inst { action: Action::Vc4(Native::Fmaxabs), ..Inst::mov(Dst::None, self.src(a)) }, Zero, inverted)
                }
                None => {
                    let floats = [self.src(a), self.src(b)];
                    (self.difference_of_bits(floats), Zero, inverted)
                }
            },
            AluOp::Ilt | AluOp::Ile | AluOp::Ult | AluOp::Ule if !has_carry => {
                let is_unsigned = matches!(op, AluOp::Ult | AluOp::Ule);
                let [less, more] = [less, more].map(|operand| {
                    let src = self.src(operand);
                    if is_unsigned { self.with_sign_flipped(src) } else { src }
                });
                let greater = self.computed(Inst::alu(Qpu::Max, Dst::None, less, more));
                (Inst::alu(Qpu::Sub, Dst::None, greater, less), Zero, !inverted)
            }
            _ => return None,
        };
        Some(Comparison { inst, test, inverted })
    }

    /// Holds where the first float is the less. It has a key of its own, so it is always made.
    pub(super) fn is_less(&mut self, less: Src, more: Src) -> Condition {
        match self.machine.board_tested {
            true => self.tested(Inst::alu(Qpu::Fmin, Dst::None, more, less), FlagTest::Carry),
            false => {
                let difference = self.without_negative_zero(Inst::alu(Qpu::Fsub, Dst::None, less, more));
                self.tested(difference, FlagTest::Negative)
            }
        }
    }

    /// Gives zero where the floats are equal. Subtracting them as floats would flush a tiny difference, and find one
    /// between infinities. A product is never -0.
    fn difference_of_bits(&mut self, floats: [Src; 2]) -> Inst {
        let one = Src::constant(1_f32.to_bits());
        let [a, b] = floats.map(|float| self.computed(Inst::alu(Qpu::Fmul, Dst::None, float, one)));
        Inst::alu(Qpu::Sub, Dst::None, a, b)
    }

    fn without_negative_zero(&mut self, float: Inst) -> Inst {
        Inst::alu(Qpu::Fadd, Dst::None, self.computed(float), Src::constant(0))
    }
}
