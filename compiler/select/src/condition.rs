//! Booleans. A comparison is made again wherever it is needed, so that it goes straight into the flags.
//!
//! In a register, false is zero and true is any odd number.

mod vc4;

use super::{Lanes, Selector};
use arrayvec::ArrayVec;
use qpuc_ir::{AluOp, EntityRef, Op, SubgroupOp, Type, Value};
use qpuc_isa::v3d::{Cond, FlagTest, FlagUpdate, FlagUse, Op as Qpu};
use qpuc_mir::{Dst, GroupKind, Inst, Src, Test};

/// The most comparisons that are combined in the flags.
const MOST_TERMS: usize = 4;

/// The longest test is that of [`Selector::active_lanes`] with helpers.
const MOST_STEPS: usize = 7;

/// How to get a boolean into flag A.
pub(super) struct Condition {
    key: u32,
    steps: ArrayVec<Inst, MOST_STEPS>,
    /// The steps leave the opposite of the boolean that `key` names.
    inverted: bool,
    /// The user wants the opposite of that boolean.
    pub negated: bool,
}

impl Condition {
    pub fn holds(&self) -> FlagUse {
        FlagUse::If(if self.negated { Cond::IfNotA } else { Cond::IfA })
    }

    fn starting_with(key: u32, first: Comparison) -> Self {
        let steps = ArrayVec::from_iter([Inst { flags: FlagUse::Push(first.test), ..first.inst }]);
        Self { key, steps, inverted: first.inverted, negated: false }
    }

    fn and(&mut self, next: Comparison) {
        let update = match (self.inverted, next.inverted) {
            (false, false) => FlagUpdate::And,
            (false, true) => FlagUpdate::AndNot,
            (true, false) => FlagUpdate::NorNot,
            (true, true) => FlagUpdate::Nor,
        };
        self.steps.push(Inst { flags: FlagUse::Update(update, next.test), ..next.inst });
        self.inverted = false;
    }
}

/// One instruction whose result, tested, is a boolean or its opposite.
#[derive(Clone, Copy)]
struct Comparison {
    inst: Inst,
    test: FlagTest,
    inverted: bool,
}

impl Comparison {
    fn is_not_zero(src: Src) -> Self {
        Self { inst: Inst::mov(Dst::None, src), test: FlagTest::Zero, inverted: true }
    }
}

impl Selector<'_> {
    /// Most booleans produce nothing here: they wait for their users.
    pub(super) fn boolean(&mut self, value: Value, op: AluOp, args: &[Value]) -> Option<()> {
        let on_booleans = self.function[args[0]].ty == Type::BOOL;
        match op {
            AluOp::Mov => self.values[value.index()].src = self.src(args[0]),
            AluOp::Not => self.values[value.index()].terms = self.values[args[0].index()].terms,
            AluOp::And | AluOp::Or => self.connective(value, op, args),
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
        let [a, b] = [args[0], args[1]].map(|arg| self.values[arg.index()]);
        if !self.machine.keeps_flags && !self.machine.board_tested {
            let inst = self.operation(if op == AluOp::And { Qpu::And } else { Qpu::Or }, args);
            return self.define(value, inst);
        }
        if a.src != Src::None && b.src != Src::None && a.terms + b.terms == 2 && self.values[value.index()].uses > 1 {
            return self
                .define(value, Inst::alu(if op == AluOp::And { Qpu::And } else { Qpu::Or }, Dst::None, a.src, b.src));
        }
        for (arg, other) in [(args[0], args[1]), (args[1], args[0])] {
            if usize::from(self.values[arg.index()].terms + self.values[other.index()].terms) > MOST_TERMS {
                self.keep_in_register(arg);
            }
        }
        self.values[value.index()].terms = self.values[args[0].index()].terms + self.values[args[1].index()].terms;
        let through_not =
            self.values[value.index()].last_user.filter(|&user| self.function[user].op == Op::Alu(AluOp::Not));
        if self.values[value.index()].uses > 1 || through_not.is_some_and(|not| self.values[not.index()].uses > 1) {
            self.keep_in_register(value);
        }
    }

    fn keep_in_register(&mut self, value: Value) {
        if self.values[value.index()].terms > 1 {
            let src = self.boolean_register(value);
            (self.values[value.index()].src, self.values[value.index()].terms) = (src, 1);
        }
    }

    /// Strips negations, and says whether they were odd in number.
    pub(super) fn without_nots(&self, mut value: Value) -> (Value, bool) {
        let mut negated = false;
        while let (Some((AluOp::Not, args)), Src::None) = (self.function.alu(value), self.values[value.index()].src) {
            (value, negated) = (args[0], !negated);
        }
        (value, negated)
    }

    /// Puts a boolean in a new register, here.
    pub(super) fn boolean_register(&mut self, value: Value) -> Src {
        if matches!(self.function[value].op, Op::Subgroup(SubgroupOp::Any | SubgroupOp::All)) {
            return self.vote_register(value);
        }
        let condition = self.test(value);
        self.condition_register(&condition)
    }

    pub(super) fn condition_register(&mut self, condition: &Condition) -> Src {
        let (dst, src) = self.temporary();
        let inst = match (self.machine.keeps_flags && self.machine.board_tested, condition.negated) {
            (true, false) => Inst::alu(Qpu::Vfla, dst, Src::None, Src::None),
            (true, true) => Inst::alu(Qpu::Vflna, dst, Src::None, Src::None),
            (false, _) => {
                Inst { flags: condition.holds(), prior: Src::constant(0), ..Inst::mov(dst, Src::constant(1)) }
            }
        };
        self.add_tested(GroupKind::Pure, Some(condition), &[inst]);
        src
    }

    pub(super) fn test(&mut self, value: Value) -> Condition {
        let (root, negated) = self.without_nots(value);
        // An `or` is the opposite of the `and` of the opposites.
        let is_or = self.waiting_connective(root) == Some(AluOp::Or);
        let mut terms = ArrayVec::<(Value, bool), MOST_TERMS>::new();
        self.collect_terms(root, is_or, &mut terms);

        let is_combined = terms.len() > 1;
        let mut comparisons: ArrayVec<(Value, bool, Comparison), MOST_TERMS> =
            terms.into_iter().map(|(term, negated)| (term, negated, self.comparison(term, is_combined))).collect();
        if !self.machine.keeps_flags {
            let condition = self.conjoin_in_one_flag(root.index() as u32, &comparisons);
            return Condition { inverted: condition.inverted ^ is_or, negated, ..condition };
        }
        let board_tested = self.machine.board_tested;
        let can_update =
            |next: &Comparison| next.test == FlagTest::Zero || board_tested && next.inst.op() == Some(Qpu::Sub);
        comparisons.sort_by_key(|(_, _, comparison)| can_update(comparison));
        let mut condition: Option<Condition> = None;
        for (term, negated, mut comparison) in comparisons {
            if condition.is_some() && !can_update(&comparison) {
                comparison = Comparison::is_not_zero(self.src(term));
            }
            comparison.inverted ^= negated;
            match &mut condition {
                Some(condition) => condition.and(comparison),
                None => condition = Some(Condition::starting_with(root.index() as u32, comparison)),
            }
        }
        let condition = condition.unwrap_or_else(|| unreachable!("every boolean has a term"));
        Condition { inverted: condition.inverted ^ is_or, negated, ..condition }
    }

    /// The lanes that hold an invocation and are in the mask.
    pub(super) fn active_lanes(&mut self, Lanes { mask, helpers }: Lanes) -> Condition {
        self.spare_keys += 1;
        let mut earlier = ArrayVec::<Inst, 5>::new();
        let mut inst = Inst::alu(Qpu::Msf, Dst::None, Src::None, Src::None);
        if helpers {
            // Derivatives spread each lane's samples over its quad. This is made anew in each test, as the quads that
            // have no sample would lose it in a spill.
            let mut then = |inst: Inst| {
                let (dst, src) = self.temporary();
                earlier.push(Inst { dst, ..inst });
                src
            };
            let samples = then(inst);
            let own = then(Inst::alu(Qpu::Itof, Dst::None, samples, Src::None));
            let across = then(Inst::alu(Qpu::Fdx, Dst::None, own, Src::None));
            let row = then(Inst::alu(Qpu::Or, Dst::None, own, across));
            let down = then(Inst::alu(Qpu::Fdy, Dst::None, row, Src::None));
            inst = Inst::alu(Qpu::Or, Dst::None, row, down);
        }
        let mut condition =
            Condition::starting_with(self.spare_keys, Comparison { inst, test: FlagTest::Zero, inverted: true });
        condition.steps = earlier.into_iter().chain(condition.steps).collect();
        if let Some(mask) = mask {
            condition.and(Comparison::is_not_zero(self.src(mask)));
        }
        condition
    }

    pub(super) fn equals(&mut self, a: Src, b: Src) -> Condition {
        self.tested(Inst::alu(Qpu::Sub, Dst::None, a, b), FlagTest::Zero)
    }

    /// A boolean that the IR does not have.
    pub(super) fn tested(&mut self, inst: Inst, test: FlagTest) -> Condition {
        self.spare_keys += 1;
        Condition::starting_with(self.spare_keys, Comparison { inst, test, inverted: false })
    }

    fn waiting_connective(&self, value: Value) -> Option<AluOp> {
        let (op @ (AluOp::And | AluOp::Or), _) = self.function.alu(value)? else { return None };
        (self.values[value.index()].src == Src::None).then_some(op)
    }

    /// Lists the booleans, each perhaps negated, whose conjunction is the value or its opposite.
    fn collect_terms(&self, value: Value, negated: bool, terms: &mut ArrayVec<(Value, bool), MOST_TERMS>) {
        let (value, negated) = (self.without_nots(value).0, self.without_nots(value).1 ^ negated);
        if self.waiting_connective(value) == Some(if negated { AluOp::Or } else { AluOp::And }) {
            self.function.args(value).iter().for_each(|&arg| self.collect_terms(arg, negated, terms));
        } else {
            terms.push((value, negated));
        }
    }

    fn comparison(&mut self, value: Value, is_combined: bool) -> Comparison {
        use FlagTest::{Carry, Negative, Zero};
        let waiting = self.function.alu(value).filter(|_| self.values[value.index()].src == Src::None);
        let Some((op, &[a, b])) = waiting else { return Comparison::is_not_zero(self.src(value)) };
        if let Some(comparison) = self.version.is_none().then(|| self.vc4_comparison(op, [a, b])).flatten() {
            return comparison;
        }
        let (qpu, operands, test, inverted) = match op {
            AluOp::Feq => (Qpu::Fcmp, [a, b], Zero, false),
            AluOp::Fne => (Qpu::Fcmp, [a, b], Zero, true),
            AluOp::Flt => (Qpu::Fcmp, [a, b], Negative, false),
            AluOp::Fle => (Qpu::Fcmp, [a, b], Carry, false),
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
        let is_integer =
            |inst: &Inst| matches!(inst.op(), Some(Qpu::And | Qpu::Or | Qpu::Xor | Qpu::Add | Qpu::Sub | Qpu::Shr));
        let inst = self.own_producer(operand).filter(is_integer).unwrap_or_else(|| match test {
            // Only a subtraction's sign can be combined with other conditions.
            Negative if is_combined => Inst::alu(Qpu::Sub, Dst::None, self.src(operand), Src::constant(0)),
            _ => Inst::mov(Dst::None, self.src(operand)),
        });
        Comparison { inst: Inst { dst: Dst::None, ..inst }, test, inverted }
    }

    pub(super) fn add_tested(&mut self, kind: GroupKind, condition: Option<&Condition>, insts: &[Inst]) {
        let first = self.out.insts.len();
        self.out.insts.extend(condition.iter().flat_map(|condition| &condition.steps).chain(insts));
        let test = condition.map(|Condition { key, steps, inverted, .. }| Test {
            key: *key,
            length: steps.len() as u8,
            inverted: *inverted,
        });
        let group = self.out.group_from(first, kind, test);
        self.out.blocks[self.block].groups.push(group);
    }
}
