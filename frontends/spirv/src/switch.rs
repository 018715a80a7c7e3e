//! `OpSwitch`, as nested `if`s or as a row of them.

use crate::binary::{Id, Instruction};
use crate::control::{Flow, Pending, SecondArm};
use crate::error::Result;
use crate::translator::Translator;
use alloc::collections::{BTreeMap, BTreeSet};
use alloc::{vec, vec::Vec};
use qpuc_ir::{AluOp, Emit, Op, Value};

/// Up to this many cases, a switch without fall-through is nested `if`s, which can become selects.
const NESTED_CASES: usize = 16;

/// No block has this id.
const NO_LABEL: Id = 0;

struct Case {
    label: Id,
    /// The block's place in the module.
    offset: usize,
    /// What the selector may be; `None` stands for everything that no case names.
    literal: Option<u64>,
}

/// A switch that is being translated.
pub struct Switch {
    from: Id,
    merge: Id,
    selector: Value,
    /// Those with one label stand together.
    cases: Vec<Case>,
    /// How many of them have been begun.
    begun: usize,
}

impl Switch {
    /// Begins the cases that have the next label, and gives the position of the first.
    fn begin_label(&mut self) -> usize {
        let first = self.begun;
        self.begun += self.cases[first..].iter().take_while(|case| case.label == self.cases[first].label).count();
        first
    }
}

/// Puts each case just before the one that it falls to, and the rest in the module's order.
fn order_cases(cases: &mut [Case], next: &BTreeMap<Id, Id>) {
    qpuc_ir::sort_by_rank(cases, |case| case.offset as u64);
    let (mut followers, mut places) = (BTreeSet::<Id>::new(), BTreeMap::<Id, usize>::new());
    followers.extend(next.values().copied());
    for case in cases.iter().filter(|case| !followers.contains(&case.label)) {
        let mut following = Some(case.label);
        while let Some(label) = following.filter(|label| !places.contains_key(label)) {
            places.insert(label, places.len());
            following = next.get(&label).copied();
        }
    }
    qpuc_ir::sort_by_rank(cases, |case| places.get(&case.label).map_or(0, |&place| place as u64 + 1));
}

impl<'m> Translator<'m> {
    pub fn switch(&mut self, from: Id, inst: Instruction<'m>, merge: Option<Id>) -> Result<Flow> {
        let Some(merge) = merge else { malformed!("no OpSelectionMerge comes before it") };
        let selector = self.scalar(inst.word(0)?)?;
        let (width, default) = (self.code.width(selector), inst.word(1)?);
        require!(width >= 8, "its selector is not an integer");
        self.charge(inst.length())?;
        let case = |label, literal| Ok(Case { label, offset: self.module.start(label, spirv::Op::Label)?, literal });
        let stride = if width == 64 { 3 } else { 2 };
        let mut cases = Vec::new();
        for position in (2..inst.operands.len()).step_by(stride) {
            let label = inst.word(position + stride - 1)?;
            if label != default {
                cases.push(case(label, Some(inst.literal(position, width)?))?);
            }
        }
        qpuc_ir::sort_by_rank(&mut cases, |case| case.offset as u64);
        cases.push(case(default, None)?);
        let falls_through = cases.iter().any(|case| case.label != merge && self.module.is_branched_to(case.label));
        let next = if falls_through { self.fall_throughs(&cases, merge)? } else { BTreeMap::new() };
        let known = self.code.function().constant(selector);
        if known.is_some() || cases.len() == 1 {
            let taken = cases.iter().find(|case| case.literal == known).map_or(default, |case| case.label);
            self.open_region(merge)?;
            // A case may fall through from several of its blocks, and the next must still be translated once.
            let later = core::iter::successors(next.get(&taken), |&label| next.get(label));
            for &label in later.take(next.len()).collect::<Vec<_>>().into_iter().rev() {
                self.open_region(label)?;
            }
            return self.edge(from, taken);
        }
        let mut switch = Switch { from, merge, selector, cases, begun: 0 };
        if !falls_through && switch.cases.len() <= NESTED_CASES {
            return self.nested_case(switch);
        }
        order_cases(&mut switch.cases, &next);
        self.open_region(merge)?;
        for group in switch.cases.chunk_by(|a, b| a.label == b.label) {
            self.edge(from, group[0].label)?;
        }
        self.case_in_a_row(switch, None)
    }

    /// For each case that falls through, the case that it falls to.
    fn fall_throughs(&mut self, cases: &[Case], merge: Id) -> Result<BTreeMap<Id, Id>> {
        let mut labels = BTreeSet::new();
        labels.extend(cases.iter().map(|case| case.label));
        let (mut next, mut seen) = (BTreeMap::new(), BTreeSet::new());
        for &label in &labels {
            let mut waiting = vec![label];
            while let Some(block) = waiting.pop() {
                if block == merge || self.target(block).is_some() {
                    continue;
                }
                if block != label && labels.contains(&block) {
                    next.insert(label, block);
                } else if seen.insert(block) {
                    waiting.extend_from_slice(self.blocks_after(block)?);
                }
            }
        }
        Ok(next)
    }

    /// Where a block branches to, or for a header, where its construct merges.
    fn blocks_after(&mut self, label: Id) -> Result<&'m [Id]> {
        use spirv::Op as S;
        let mut offset = self.module.start(label, S::Label)?;
        let mut inst = Instruction::at(self.module.words, offset)?;
        loop {
            self.charge(1)?;
            offset += inst.length();
            inst = Instruction::at(self.module.words, offset)?;
            let positions = match inst.op() {
                Some(S::SelectionMerge | S::LoopMerge | S::Branch) => 0..1,
                Some(S::BranchConditional) => 1..3,
                Some(S::Label | S::FunctionEnd) => 0..0,
                _ => continue,
            };
            return Ok(inst.operands.get(positions).unwrap_or_default());
        }
    }

    /// Whether the selector is one of the literals of these cases, of which one at least is not the default.
    fn matches(&mut self, selector: Value, cases: &[Case]) -> Value {
        let literals = cases.iter().filter_map(|case| case.literal);
        let tests: Vec<_> = literals.map(|literal| self.code.with_constant(AluOp::Ieq, selector, literal)).collect();
        self.code.reduce(AluOp::Or, &tests)
    }

    /// Begins an `if` whose second arm has the remaining cases. The default comes last.
    pub fn nested_case(&mut self, mut switch: Switch) -> Result<Flow> {
        let first = switch.begin_label();
        let (from, label) = (switch.from, switch.cases[first].label);
        if switch.begun < switch.cases.len() {
            let condition = self.matches(switch.selector, &switch.cases[first..switch.begun]);
            self.open_selection(condition, switch.merge, SecondArm::Cases(switch))?;
        }
        self.edge(from, label)
    }

    /// Begins the next of a row of `if`s. Of the invocations that entered the case before, only those that fall
    /// through get here, and `fallen` is true for them.
    pub fn case_in_a_row(&mut self, mut switch: Switch, fallen: Option<Value>) -> Result<Flow> {
        let first = switch.begin_label();
        let Case { label, literal, .. } = switch.cases[first];
        let Some(next) = switch.cases.get(switch.begun).map(|case| case.label) else { return Ok(Flow::To(label)) };
        let mut condition = match literal {
            Some(_) => self.matches(switch.selector, &switch.cases[first..switch.begun]),
            None => {
                let is_named = self.matches(switch.selector, &switch.cases);
                self.code.not(is_named)
            }
        };
        if let Some(fallen) = fallen {
            condition = self.code.or(condition, fallen);
        }
        let construct = self.open(Op::If, &[condition])?;
        let next_is_a_case = self.target(next).is_none();
        self.targets.push(if next_is_a_case { next } else { NO_LABEL }, Op::Exit(construct));
        self.defer(Pending::Case { construct, condition, switch });
        Ok(Flow::To(label))
    }
}
