//! Structured control flow. Blocks are followed from branch to branch, and a branch to the merge block, continue
//! target or header of an open construct becomes a jump. Code that constant conditions rule out is never read.
//!
//! Nothing here recurses: a construct that opens leaves a note of how it goes on, so nesting takes no stack.

use crate::binary::{Id, Instruction};
use crate::error::Result;
use crate::limits;
use crate::switch::Switch;
use crate::translator::Translator;
use qpuc_ir::{Emit, Op, Stage, Value};

/// What comes after the code so far.
#[derive(Clone, Copy)]
pub enum Flow {
    To(Id),
    /// Nothing that matters: the code is unreachable, or the invocation has ended.
    Nowhere,
}

/// What is done once the flow goes to a target, or nowhere.
pub enum Pending {
    /// End a block that has the newest target.
    Region(Value),
    Loop(Value),
    /// End the first arm of an `if` that has the newest target, and begin the second.
    FirstArm(Value, SecondArm),
    LastArm(Value),
    /// End the arm of an `if` with no merge block, and take the other way after it.
    Leaving {
        construct: Value,
        is_first_arm: bool,
        from: Id,
        staying: Id,
    },
    /// End one of a row of cases, and begin the next.
    Case {
        construct: Value,
        condition: Value,
        switch: Switch,
    },
    /// Go on in this block, after the call at this offset.
    Call {
        label: Id,
        offset: usize,
        line: u32,
    },
}

pub enum SecondArm {
    Edge { from: Id, to: Id },
    Cases(Switch),
}

impl<'m> Translator<'m> {
    /// The depth of the target that has this label, in the function being translated.
    #[inline]
    pub fn target(&self, label: Id) -> Option<usize> {
        self.targets.find(label).filter(|&depth| self.frames.last().is_none_or(|frame| depth >= frame.first_target))
    }

    pub fn open(&mut self, op: Op, args: &[Value]) -> Result<Value> {
        if self.code.depth() >= limits::NESTING {
            too_large!("control flow and calls nest deeper than the limit of {}", limits::NESTING);
        }
        Ok(self.code.open(op, args))
    }

    pub fn defer(&mut self, pending: Pending) {
        self.pending.push((pending, core::mem::take(&mut self.blocks_in_arm)));
    }

    /// Translates blocks until every construct has been closed.
    pub fn follow(&mut self, mut flow: Flow) -> Result<()> {
        loop {
            flow = match flow {
                Flow::To(label) if self.target(label).is_none() && !self.has_returned() => self.enter(label)?,
                _ => {
                    let Some((pending, blocks)) = self.pending.pop() else { return Ok(()) };
                    self.blocks_in_arm = blocks;
                    self.resume(pending, flow)?
                }
            };
        }
    }

    fn enter(&mut self, label: Id) -> Result<Flow> {
        self.blocks_in_arm += 1;
        require!(self.blocks_in_arm <= self.module.block_count, "blocks branch in a cycle that has no OpLoopMerge");
        if let Some((merge, continued)) = self.module.loop_merge(label)? {
            let construct = self.open(Op::Loop, &[])?;
            self.targets.push(merge, Op::Exit(construct));
            self.targets.push(label, Op::Continue(construct));
            self.defer(Pending::Loop(construct));
            if continued != label {
                self.open_region(continued)?;
            }
        }
        let start = self.module.start(label, spirv::Op::Label)?;
        let first = start + self.read(start)?.length();
        self.rest_of_block(label, first)
    }

    fn resume(&mut self, pending: Pending, flow: Flow) -> Result<Flow> {
        Ok(match pending {
            Pending::Region(_) if !self.targets.is_innermost_reached() => {
                self.targets.pop();
                self.code.dissolve();
                flow
            }
            Pending::Region(construct) | Pending::LastArm(construct) => {
                self.close_arm(construct, flow, Op::End);
                self.pop_target()
            }
            Pending::Loop(construct) => {
                self.close_arm(construct, flow, Op::End);
                self.targets.pop();
                self.pop_target()
            }
            Pending::FirstArm(construct, second) => {
                self.close_arm(construct, flow, Op::Else);
                self.defer(Pending::LastArm(construct));
                match second {
                    SecondArm::Edge { from, to } => self.edge(from, to)?,
                    SecondArm::Cases(switch) => self.nested_case(switch)?,
                }
            }
            Pending::Leaving { construct, is_first_arm, from, staying } => {
                if is_first_arm {
                    self.close_arm(construct, flow, Op::Else);
                }
                self.close_arm(construct, if is_first_arm { Flow::Nowhere } else { flow }, Op::End);
                self.edge(from, staying)?
            }
            Pending::Case { construct, condition, switch } => {
                self.close_arm(construct, flow, Op::Else);
                self.close_arm(construct, Flow::Nowhere, Op::End);
                let falls_through = matches!(self.pop_target(), Flow::To(_));
                self.case_in_a_row(switch, falls_through.then_some(condition))?
            }
            Pending::Call { label, offset, line } => {
                (self.offset, self.code.builder.line) = (offset, line);
                let call = Instruction::at(self.module.words, offset)?;
                self.finish_call(call)?;
                self.rest_of_block(label, offset + call.length())?
            }
        })
    }

    /// Ends an arm of this construct with the jump that the flow asks for, and then with `marker`.
    fn close_arm(&mut self, construct: Value, flow: Flow, marker: Op) {
        let depth = if let Flow::To(label) = flow { self.target(label) } else { None };
        let jump = depth.map_or(Op::Exit(construct), |depth| self.targets.reach(depth));
        self.code.close(jump, marker);
    }

    /// Closes the newest target, and goes to it if anything jumped there.
    fn pop_target(&mut self) -> Flow {
        self.targets.pop().filter(|target| target.reached).map_or(Flow::Nowhere, |target| Flow::To(target.label))
    }

    /// Begins code from which `label` can be jumped to. It takes an IR block only if something does.
    pub fn open_region(&mut self, label: Id) -> Result<()> {
        let block = self.open(Op::Block, &[])?;
        self.targets.push(label, Op::Exit(block));
        self.defer(Pending::Region(block));
        Ok(())
    }

    pub fn open_selection(&mut self, condition: Value, merge: Id, second: SecondArm) -> Result<()> {
        let construct = self.open(Op::If, &[condition])?;
        self.targets.push(merge, Op::Exit(construct));
        self.defer(Pending::FirstArm(construct, second));
        Ok(())
    }

    /// Translates from this offset to the block's end, or to a call.
    fn rest_of_block(&mut self, label: Id, mut offset: usize) -> Result<Flow> {
        use spirv::Op as S;
        self.products.clear();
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
                S::FunctionCall => {
                    self.defer(Pending::Call { label, offset: self.offset, line: self.code.builder.line });
                    return self.begin_call(inst.word(2)?, inst.rest(3));
                }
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
            merge.map_or(Ok(()), |merge| self.open_region(merge))?;
            return self.edge(from, if truth != 0 { then } else { otherwise });
        }
        if let Some(merge) = merge {
            self.open_selection(condition, merge, SecondArm::Edge { from, to: otherwise })?;
            return self.edge(from, then);
        }
        // The way that leaves more constructs is taken in the `if`, and the other follows it.
        let depth = |label| self.target(label).unwrap_or(usize::MAX);
        let is_first_arm = depth(then) < depth(otherwise);
        let (leaving, staying) = if is_first_arm { (then, otherwise) } else { (otherwise, then) };
        let construct = self.open(Op::If, &[condition])?;
        if !is_first_arm {
            self.close_arm(construct, Flow::Nowhere, Op::Else);
        }
        self.defer(Pending::Leaving { construct, is_first_arm, from, staying });
        self.edge(from, leaving)
    }

    /// Goes from one block to another, storing what that one's phis take from this one.
    pub fn edge(&mut self, from: Id, to: Id) -> Result<Flow> {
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
