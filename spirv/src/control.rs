//! Structured control flow. Blocks are followed from branch to branch, and a branch to the merge block, continue
//! target or header of an open construct becomes a jump. Code that constant conditions rule out is never read.

use crate::binary::{Id, Instruction};
use crate::error::Result;
use crate::limits;
use crate::translator::Translator;
use alloc::vec::Vec;
use qpuc_ir::{AluOp, Emit, Op, Stage, Value};

/// Up to this many cases, a switch without fall-through is nested `if`s, which can become selects.
const NESTED_CASES: usize = 16;

/// No block has this id.
const NO_LABEL: Id = 0;

/// A block that an open construct can jump to. A function's id stands for the place that it returns to.
pub struct Target {
    label: Id,
    jump: Op,
    pub reached: bool,
}

/// What comes after the code so far.
#[derive(Clone, Copy)]
pub enum Flow {
    To(Id),
    /// Nothing that matters: the code is unreachable, or the invocation has ended.
    Nowhere,
}

struct Case {
    label: Id,
    /// The block's place in the module.
    offset: usize,
    /// What the selector may be; `None` stands for everything that no case names.
    literal: Option<u64>,
}

type Arm<'a, 'm> = &'a mut dyn FnMut(&mut Translator<'m>) -> Result<Flow>;

impl<'m> Translator<'m> {
    pub fn target(&self, label: Id) -> Option<usize> {
        let outermost = self.frames.last().map_or(0, |frame| frame.first_target);
        self.targets[outermost..].iter().rposition(|target| target.label == label).map(|found| outermost + found)
    }

    pub fn in_loop(&self) -> bool {
        self.targets.iter().any(|target| matches!(target.jump, Op::Continue(_)))
    }

    fn open(&mut self, op: Op, args: &[Value]) -> Result<Value> {
        if self.code.depth() >= limits::NESTING {
            too_large!("control flow and calls nest deeper than the limit of {}", limits::NESTING);
        }
        Ok(self.code.open(op, args))
    }

    fn push_target(&mut self, label: Id, jump: Op) {
        self.targets.push(Target { label, jump, reached: false });
    }

    /// Closes the newest target, and goes to it if anything jumped there.
    fn pop_target(&mut self) -> Flow {
        self.targets.pop().filter(|target| target.reached).map_or(Flow::Nowhere, |target| Flow::To(target.label))
    }

    /// Translates blocks until the flow goes to a target, or nowhere.
    pub fn follow(&mut self, mut flow: Flow) -> Result<Flow> {
        for _ in 0..=self.module.block_count {
            flow = match flow {
                Flow::To(label) if self.target(label).is_none() => match self.module.loop_merge(label)? {
                    Some((merge, continued)) => self.loop_construct(label, merge, continued)?,
                    None => self.block(label)?,
                },
                _ => return Ok(flow),
            };
        }
        malformed!("blocks branch in a cycle that has no OpLoopMerge")
    }

    /// Follows the flow to the end of an arm of this construct, and closes the arm with `marker`.
    fn finish_arm(&mut self, construct: Value, flow: Flow, marker: Op) -> Result<()> {
        let target = match self.follow(flow)? {
            Flow::To(label) => self.target(label).map(|index| &mut self.targets[index]),
            Flow::Nowhere => None,
        };
        let jump = target.map_or(Op::Exit(construct), |target| {
            target.reached = true;
            target.jump
        });
        self.code.close(jump, marker);
        Ok(())
    }

    /// Code from which `label` can be jumped to. It takes an IR block only if something does.
    pub fn region(&mut self, label: Id, body: Arm<'_, 'm>) -> Result<Flow> {
        let block = self.open(Op::Block, &[])?;
        self.push_target(label, Op::Exit(block));
        let flow = body(self)?;
        let flow = self.follow(flow)?;
        if self.targets.last().is_some_and(|target| target.reached) {
            self.finish_arm(block, flow, Op::End)?;
            return Ok(self.pop_target());
        }
        self.targets.pop();
        self.code.dissolve();
        Ok(flow)
    }

    fn loop_construct(&mut self, header: Id, merge: Id, continued: Id) -> Result<Flow> {
        let construct = self.open(Op::Loop, &[])?;
        self.push_target(merge, Op::Exit(construct));
        self.push_target(header, Op::Continue(construct));
        let flow = if continued == header {
            self.block(header)?
        } else {
            self.region(continued, &mut |this| this.block(header))?
        };
        self.finish_arm(construct, flow, Op::End)?;
        self.targets.pop();
        Ok(self.pop_target())
    }

    fn selection(&mut self, condition: Value, merge: Id, then: Arm<'_, 'm>, otherwise: Arm<'_, 'm>) -> Result<Flow> {
        let construct = self.open(Op::If, &[condition])?;
        self.push_target(merge, Op::Exit(construct));
        let flow = then(self)?;
        self.finish_arm(construct, flow, Op::Else)?;
        let flow = otherwise(self)?;
        self.finish_arm(construct, flow, Op::End)?;
        Ok(self.pop_target())
    }

    fn block(&mut self, label: Id) -> Result<Flow> {
        use spirv::Op as S;
        let mut offset = self.module.start(label, S::Label)?;
        offset += self.read(offset)?.length();
        let mut merge = None;
        loop {
            let inst = self.read(offset)?;
            offset += inst.length();
            let Some(op) = inst.op() else {
                self.recent_instruction(inst)?;
                continue;
            };
            match op {
                S::LoopMerge => {}
                S::SelectionMerge => merge = Some(inst.word(0)?),
                S::Branch => return self.edge(label, inst.word(0)?),
                S::BranchConditional => return self.conditional(label, inst, merge),
                S::Switch => return self.switch(label, inst, merge),
                S::Return => return self.return_from(None),
                S::ReturnValue => return self.return_from(Some(inst.word(0)?)),
                S::Kill | S::TerminateInvocation => {
                    self.only_in(Stage::Fragment)?;
                    let always = self.code.boolean(true);
                    self.code.effect(Op::Terminate, &[always]);
                    return Ok(Flow::Nowhere);
                }
                S::Unreachable => return Ok(Flow::Nowhere),
                S::FunctionCall => self.call(inst)?,
                S::Label | S::FunctionEnd => malformed!("the block %{label} has no branch or return at its end"),
                _ => self.instruction(op, inst)?,
            }
        }
    }

    fn conditional(&mut self, from: Id, inst: Instruction<'m>, merge: Option<Id>) -> Result<Flow> {
        let condition = self.scalar_of(inst.word(0)?, 1)?;
        let (then, otherwise) = (inst.word(1)?, inst.word(2)?);
        let known = self.code.function().constant(condition).or((then == otherwise).then_some(1));
        if let Some(truth) = known {
            let taken = if truth != 0 { then } else { otherwise };
            return match merge {
                Some(merge) => self.region(merge, &mut |this| this.edge(from, taken)),
                None => self.edge(from, taken),
            };
        }
        if let Some(merge) = merge {
            return self.selection(condition, merge, &mut |this| this.edge(from, then), &mut |this| {
                this.edge(from, otherwise)
            });
        }
        // The way that leaves more constructs is taken in the `if`, and the other follows it.
        let depth = |label| self.target(label).unwrap_or(usize::MAX);
        let staying = if depth(then) < depth(otherwise) { otherwise } else { then };
        let construct = self.open(Op::If, &[condition])?;
        for (label, marker) in [(then, Op::Else), (otherwise, Op::End)] {
            let flow = if label == staying { Flow::Nowhere } else { self.edge(from, label)? };
            self.finish_arm(construct, flow, marker)?;
        }
        self.edge(from, staying)
    }

    fn switch(&mut self, from: Id, inst: Instruction<'m>, merge: Option<Id>) -> Result<Flow> {
        let Some(merge) = merge else { malformed!("no OpSelectionMerge comes before it") };
        let selector = self.scalar(inst.word(0)?)?;
        let (width, default) = (self.code.width(selector), inst.word(1)?);
        require!(width >= 8, "its selector is not an integer");
        let case = |label, literal| Ok(Case { label, offset: self.module.start(label, spirv::Op::Label)?, literal });
        let stride = if width == 64 { 3 } else { 2 };
        let mut cases = Vec::new();
        for position in (2..inst.operands.len()).step_by(stride) {
            let label = inst.word(position + stride - 1)?;
            if label != default {
                cases.push(case(label, Some(inst.literal(position, width)?))?);
            }
        }
        let known = self.code.function().constant(selector);
        if known.is_some() || cases.is_empty() {
            let taken = cases.iter().find(|case| case.literal == known).map_or(default, |case| case.label);
            return self.region(merge, &mut |this| this.edge(from, taken));
        }
        cases.sort_by_key(|case| case.offset);
        cases.push(case(default, None)?);
        self.charge(cases.len())?;
        let falls_through = cases.iter().any(|case| case.label != merge && self.module.is_branched_to(case.label));
        if !falls_through && cases.len() <= NESTED_CASES {
            return self.nested_cases(from, selector, merge, &cases);
        }
        cases.sort_by_key(|case| case.offset);
        self.region(merge, &mut |this| this.sequential_cases(from, selector, &cases))
    }

    /// Whether the selector is one of the literals of these cases, of which one at least is not the default.
    fn matches(&mut self, selector: Value, cases: &[Case]) -> Value {
        let literals = cases.iter().filter_map(|case| case.literal);
        let tests: Vec<_> = literals.map(|literal| self.code.with_constant(AluOp::Ieq, selector, literal)).collect();
        self.code.reduce(AluOp::Or, &tests)
    }

    /// The default comes last.
    fn nested_cases(&mut self, from: Id, selector: Value, merge: Id, cases: &[Case]) -> Result<Flow> {
        let label = cases[0].label;
        let (these, rest) = cases.split_at(cases.partition_point(|case| case.label == label));
        if rest.is_empty() {
            return self.edge(from, label);
        }
        let condition = self.matches(selector, these);
        self.selection(condition, merge, &mut |this| this.edge(from, label), &mut |this| {
            this.nested_cases(from, selector, merge, rest)
        })
    }

    /// One `if` after another. Of the invocations that entered a case, only those that fall through get to the next.
    fn sequential_cases(&mut self, from: Id, selector: Value, cases: &[Case]) -> Result<Flow> {
        let groups: Vec<&[Case]> = cases.chunk_by(|a, b| a.label == b.label).collect();
        for group in &groups {
            self.edge(from, group[0].label)?;
        }
        let mut fallen = None;
        for pair in groups.windows(2) {
            let (case, next) = (&pair[0][0], pair[1][0].label);
            let mut condition = self.matches(selector, if case.literal.is_some() { pair[0] } else { cases });
            if case.literal.is_none() {
                condition = self.code.not(condition);
            }
            if let Some(fallen) = fallen {
                condition = self.code.or(condition, fallen);
            }
            let construct = self.open(Op::If, &[condition])?;
            let next_is_a_case = self.target(next).is_none();
            self.push_target(if next_is_a_case { next } else { NO_LABEL }, Op::Exit(construct));
            self.finish_arm(construct, Flow::To(case.label), Op::Else)?;
            self.code.close(Op::Exit(construct), Op::End);
            fallen = matches!(self.pop_target(), Flow::To(_)).then_some(condition);
        }
        Ok(Flow::To(groups[groups.len() - 1][0].label))
    }

    /// Goes from one block to another, storing what that one's phis take from this one.
    fn edge(&mut self, from: Id, to: Id) -> Result<Flow> {
        use spirv::Op as S;
        let branch = self.offset;
        let mut offset = self.module.start(to, S::Label)?;
        offset += Instruction::at(self.module.words, offset)?.length();
        loop {
            let inst = Instruction::at(self.module.words, offset)?;
            if inst.is(S::Phi) {
                self.offset = offset;
                self.charge(inst.length() / 16)?;
                let Some(pair) = inst.rest(2).chunks_exact(2).find(|pair| pair[1] == from) else {
                    malformed!("it has no value for the block %{from}");
                };
                let variable = self.phi_variable(inst)?;
                self.store_id(variable, pair[0])?;
            } else if !(inst.is(S::Line) || inst.is(S::NoLine) || self.is_non_semantic(inst)) {
                self.offset = branch;
                return Ok(Flow::To(to));
            }
            self.charge(1)?;
            offset += inst.length();
        }
    }
}
