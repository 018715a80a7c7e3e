//! Booleans, and how they reach the flags.
//!
//! A QPU has no boolean registers. An instruction can set a flag in each lane from its result, and a later write or
//! branch can depend on that flag. Keeping a boolean in an ordinary register costs a write to get it there and a test
//! at each use, so a comparison is not selected where it stands. It *waits*, and is made again by each user.
//!
//! A short tree of `and`, `or` and `not` waits too. Its user flattens it to a conjunction of *terms*, by De Morgan's
//! laws, and the chip combines those in one flag. Negation is never an instruction: it only changes how the flag is
//! combined or read.
//!
//! ```text
//! %low = ult %i, %n                       sub.pushc -, i, n       A = i < n
//! %differs = ine %a, %b             =>    sub.andnz -, a, b       A = A and a != b
//! %both = and %low, %differs              mov.ifa r, x            r held y before
//! %r = select %both, %x, %y
//! ```
//!
//! The invariant: a boolean with no `src` can be put in flag A by `terms` comparisons, and that is never more than
//! [`MOST_TERMS`]. A tree that would grow past it, or that has several users, gets a register and counts as one term.
//! In a register, false is zero and true is odd.
//!
//! Every group sets up the flag that it needs, so groups can be reordered freely. Each test has a key that names its
//! boolean, by which a later pass drops the test if a flag still holds that.

use crate::chip::Chip;
use crate::selector::Selector;
use arrayvec::ArrayVec;
use qpuc_ir::{AluOp, EntityRef, Op, SubgroupOp, Type, Value};
use qpuc_isa::v3d::{Cond, FlagTest, FlagUse, Op as Qpu};
use qpuc_mir::{Dst, GroupKind, Inst, Src, Test};

/// The most comparisons that are combined in the flags.
const MOST_TERMS: usize = 4;

/// The most instructions in a test. The longest finds the active lanes on V3D, with their helpers and under a mask.
pub(crate) const MOST_STEPS: usize = 7;

/// How to get a boolean into flag A.
pub(crate) struct Condition {
    /// Names the boolean: conditions with equal keys are about the same one.
    pub key: u32,
    pub steps: ArrayVec<Inst, MOST_STEPS>,
    /// The steps leave the opposite of the boolean that `key` names.
    pub inverted: bool,
    /// The user wants the opposite of that boolean.
    pub negated: bool,
}

impl Condition {
    /// Makes an instruction run only in the lanes where the condition holds.
    pub fn holds(&self) -> FlagUse {
        FlagUse::If(if self.negated { Cond::IfNotA } else { Cond::IfA })
    }

    pub fn starting_with(key: u32, first: Comparison) -> Self {
        let steps = ArrayVec::from_iter([Inst { flags: FlagUse::Push(first.test), ..first.inst }]);
        Self { key, steps, inverted: first.inverted, negated: false }
    }
}

/// One instruction whose result, tested, is a boolean or its opposite.
#[derive(Clone, Copy)]
pub(crate) struct Comparison {
    pub inst: Inst,
    pub test: FlagTest,
    /// The test gives the opposite of the boolean.
    pub inverted: bool,
}

impl Comparison {
    pub fn is_not_zero(src: Src) -> Self {
        Self { inst: Inst::mov(Dst::None, src), test: FlagTest::Zero, inverted: true }
    }
}

/// One boolean of a conjunction.
#[derive(Clone, Copy)]
pub(crate) struct Term {
    pub value: Value,
    /// The conjunction has the opposite of the value.
    pub negated: bool,
    /// How to test the value, which takes no account of `negated`.
    pub comparison: Comparison,
}

impl<C: Chip> Selector<'_, C> {
    /// Most booleans produce nothing here: they wait for their users.
    pub(super) fn boolean(&mut self, value: Value, op: AluOp, args: &[Value]) -> Option<()> {
        let on_booleans = self.function[args[0]].ty == Type::BOOL;
        match op {
            AluOp::Mov => self.values[value].src = self.src(args[0]),
            AluOp::Not => self.values[value].terms = self.values[args[0]].terms,
            AluOp::And | AluOp::Or => self.connective(value, op, args),
            // Two true booleans may be different odd numbers, so only the lowest bit is kept.
            AluOp::Xor | AluOp::Ine | AluOp::Ieq if on_booleans => {
                let (a, b, (to_differ, differ)) = (self.src(args[0]), self.src(args[1]), self.temporary());
                let mut insts = ArrayVec::<Inst, 3>::from_iter([Inst::alu(Qpu::Xor, to_differ, a, b)]);
                let mut truth = differ;
                if op == AluOp::Ieq {
                    let (to_same, same) = self.temporary();
                    insts.push(Inst::alu(Qpu::Not, to_same, differ, Src::None));
                    truth = same;
                }
                insts.push(Inst::alu(Qpu::And, self.result(value), truth, Src::constant(1)));
                self.add(GroupKind::Pure, &insts);
            }
            AluOp::Feq | AluOp::Fne | AluOp::Flt | AluOp::Fle | AluOp::Ieq | AluOp::Ine => {}
            AluOp::Ilt | AluOp::Ile | AluOp::Ult | AluOp::Ule if !on_booleans => {}
            _ => return None,
        }
        Some(())
    }

    /// A short `and` or `or` with one user waits for it. The others get a register, which may turn out to be unread.
    fn connective(&mut self, value: Value, op: AluOp, args: &[Value]) {
        let (a, b, qpu) = (args[0], args[1], if op == AluOp::And { Qpu::And } else { Qpu::Or });
        if !C::combines_comparisons(self) {
            let inst = self.operation(qpu, args);
            return self.define(value, inst);
        }
        let is_shared = self.is_read_often(value);
        let is_ready = |arg: Value| self.values[arg].src != Src::None && self.values[arg].terms == 1;
        if is_shared && is_ready(a) && is_ready(b) {
            return self.define(value, Inst::alu(qpu, Dst::None, self.values[a].src, self.values[b].src));
        }
        for arg in [a, b] {
            if usize::from(self.values[a].terms + self.values[b].terms) > MOST_TERMS {
                self.keep_in_register(arg);
            }
        }
        self.values[value].terms = self.values[a].terms + self.values[b].terms;
        debug_assert!(usize::from(self.values[value].terms) <= MOST_TERMS);
        let is_shared_not = |user: Value| self.function[user].op == Op::Alu(AluOp::Not) && self.is_read_often(user);
        if is_shared || self.values[value].last_user.is_some_and(is_shared_not) {
            self.keep_in_register(value);
        }
    }

    fn is_read_often(&self, value: Value) -> bool {
        self.values[value].uses > 1 || self.values[value].enters_a_loop
    }

    /// Computes a tree of comparisons here, so that it counts as one term from now on.
    fn keep_in_register(&mut self, value: Value) {
        if self.values[value].terms > 1 {
            let src = self.boolean_register(value);
            (self.values[value].src, self.values[value].terms) = (src, 1);
        }
    }

    /// Strips negations, and says whether they were odd in number.
    pub(super) fn without_nots(&self, mut value: Value) -> (Value, bool) {
        let mut negated = false;
        while let (Some((AluOp::Not, args)), Src::None) = (self.function.alu(value), self.values[value].src) {
            (value, negated) = (args[0], !negated);
        }
        (value, negated)
    }

    /// Puts a boolean in a new register, here.
    pub(super) fn boolean_register(&mut self, value: Value) -> Src {
        if matches!(self.function[value].op, Op::Subgroup(SubgroupOp::Any | SubgroupOp::All)) {
            return self.vote_register(value);
        }
        if let Some((record, addition)) = self.accumulation(value) {
            let (condition, (dst, src)) = (self.test(addition), self.temporary());
            let write = Inst { flags: condition.holds(), prior: record, ..Inst::mov(dst, Src::constant(1)) };
            self.add_tested(GroupKind::Pure, Some(&condition), &[write]);
            return src;
        }
        let condition = self.test(value);
        self.condition_register(&condition)
    }

    /// The register and the other operand of an `or` that adds lanes to a phi which is not read again. One conditional
    /// write does that in place.
    fn accumulation(&self, value: Value) -> Option<(Src, Value)> {
        let (Some(AluOp::Or), &[a, b]) = (self.waiting_connective(value), self.function.args(value)) else {
            return None;
        };
        let ends_here = |phi: Value| self.function[phi].op == Op::Phi && self.values[phi].last_user == Some(value);
        let (phi, other) = [(a, b), (b, a)].into_iter().find(|&(phi, _)| ends_here(phi))?;
        Some((self.values[phi].src, other))
    }

    /// Puts a condition in a new register, here.
    pub(super) fn condition_register(&mut self, condition: &Condition) -> Src {
        let (dst, src) = self.temporary();
        let inst = match C::flag_reader(self, condition.negated) {
            Some(op) => Inst::alu(op, dst, Src::None, Src::None),
            None => Inst { flags: condition.holds(), prior: Src::constant(0), ..Inst::mov(dst, Src::constant(1)) },
        };
        self.add_tested(GroupKind::Pure, Some(condition), &[inst]);
        src
    }

    /// How to get a boolean into flag A.
    pub(super) fn test(&mut self, value: Value) -> Condition {
        let (root, negated) = self.without_nots(value);
        // An `or` is the opposite of the `and` of the opposites.
        let is_or = self.waiting_connective(root) == Some(AluOp::Or);
        let mut leaves = ArrayVec::new();
        self.collect_terms(root, is_or, &mut leaves);

        let mut terms = ArrayVec::<Term, MOST_TERMS>::new();
        for &(value, negated) in &leaves {
            terms.push(Term { value, negated, comparison: self.comparison(value, leaves.len() > 1) });
        }
        let mut condition = C::conjoin(self, root.index() as u32, &mut terms);
        condition.inverted ^= is_or;
        condition.negated = negated;
        condition
    }

    /// A condition on one instruction's result, for a boolean that the IR does not have.
    pub(super) fn tested(&mut self, inst: Inst, test: FlagTest) -> Condition {
        Condition::starting_with(self.new_key(), Comparison { inst, test, inverted: false })
    }

    /// A key that no other boolean has, so that its test is never dropped.
    pub(super) fn new_key(&mut self) -> u32 {
        self.last_key += 1;
        self.last_key
    }

    /// The value's operation, if it is an `and` or an `or` that has no register.
    fn waiting_connective(&self, value: Value) -> Option<AluOp> {
        let (op @ (AluOp::And | AluOp::Or), _) = self.function.alu(value)? else { return None };
        (self.values[value].src == Src::None).then_some(op)
    }

    /// Lists the booleans, each perhaps negated, whose conjunction is the value or its opposite.
    fn collect_terms(&self, value: Value, negated: bool, terms: &mut ArrayVec<(Value, bool), MOST_TERMS>) {
        let (value, has_odd_nots) = self.without_nots(value);
        let negated = negated ^ has_odd_nots;
        if self.waiting_connective(value) == Some(if negated { AluOp::Or } else { AluOp::And }) {
            self.function.args(value).iter().for_each(|&arg| self.collect_terms(arg, negated, terms));
        } else {
            terms.push((value, negated));
        }
    }

    /// The instruction that tests one term. `is_combined` says whether the condition has other terms.
    fn comparison(&mut self, value: Value, is_combined: bool) -> Comparison {
        use FlagTest::{Carry, Negative, Zero};
        let waiting = self.function.alu(value).filter(|_| self.values[value].src == Src::None);
        let Some((op, &[a, b])) = waiting else { return Comparison::is_not_zero(self.src(value)) };
        if let Some(comparison) = C::comparison(self, op, [a, b]) {
            return comparison;
        }
        let (qpu, operands, test, inverted) = match op {
            AluOp::Ieq => (Qpu::Sub, [a, b], Zero, false),
            AluOp::Ine => (Qpu::Sub, [a, b], Zero, true),
            AluOp::Ilt => (Qpu::Min, [b, a], Carry, false),
            AluOp::Ile => (Qpu::Min, [a, b], Carry, true),
            AluOp::Ult => (Qpu::Sub, [a, b], Carry, false),
            AluOp::Ule => (Qpu::Sub, [b, a], Carry, true),
            _ => return Comparison::is_not_zero(self.src(value)),
        };
        let is_zero = |operand| self.function.constant(operand) == Some(0);
        let against_zero = match op {
            AluOp::Ieq | AluOp::Ine if is_zero(b) => Some((a, Zero)),
            AluOp::Ilt if is_zero(b) => Some((a, Negative)),
            AluOp::Ile if is_zero(a) => Some((b, Negative)),
            _ => None,
        };
        let Some((operand, test)) = against_zero else {
            return Comparison { inst: self.operation(qpu, &operands), test, inverted };
        };
        // The instruction that computes an integer can set the flags itself.
        let is_integer =
            |inst: &Inst| matches!(inst.op(), Some(Qpu::And | Qpu::Or | Qpu::Xor | Qpu::Add | Qpu::Sub | Qpu::Shr));
        let inst = self.own_producer(operand).filter(is_integer).unwrap_or_else(|| match test {
            // Only a subtraction's sign can be combined with other conditions.
            Negative if is_combined => Inst::alu(Qpu::Sub, Dst::None, self.src(operand), Src::constant(0)),
            _ => Inst::mov(Dst::None, self.src(operand)),
        });
        Comparison { inst: Inst { dst: Dst::None, ..inst }, test, inverted }
    }

    /// Adds a group that starts with the steps of the condition, if there is one.
    pub(super) fn add_tested(&mut self, kind: GroupKind, condition: Option<&Condition>, insts: &[Inst]) {
        let first = self.out.insts.len();
        for part in [condition.map_or(&[][..], |condition| &condition.steps), insts] {
            part.iter().for_each(|&inst| self.out.insts.push(inst));
        }
        let test = condition.map(|Condition { key, steps, inverted, .. }| Test {
            key: *key,
            length: steps.len() as u8,
            inverted: *inverted,
        });
        let group = self.out.group_from(first, kind, test);
        self.out.blocks[self.block].groups.push(group);
    }
}
