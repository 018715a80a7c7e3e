//! The loop that runs a thread, a block at a time.
//!
//! It is compiled a second time for hosts with wider vectors, so all that it calls often is inlined into it.

use std::ops::Range;

use multiversion::multiversion;
use qpuc_isa::v3d::AluInstruction;

use super::{Pause, Qpu, Thread};
use crate::code::Site;
use crate::code::v3d::{Block, Decoder, Programs};
use crate::cycles::profile::Usage;
use crate::error::Result;
use crate::trace::Executed;

/// The most instructions in a turn.
const TURN: usize = 256;

/// Runs the thread for at most one turn.
#[multiversion(targets("x86_64+avx2+bmi1+bmi2+lzcnt+popcnt"))]
pub(super) fn take_turn(qpu: &mut Qpu, programs: &mut Programs) -> Result<Pause> {
    let mut left = TURN;
    while left > 0 {
        let block = qpu.fetch(programs)?;
        let (machine, thread) = (&*qpu.machine, &*qpu.thread);
        // Where an instruction has something to report, it runs alone.
        let is_watched = machine.trace.is_some() || machine.rules.lenient || block.inputs & thread.lost != 0;
        let allowed = if is_watched { 1 } else { machine.steps_left().clamp(1, left as u64) as usize };
        let span = thread.done..block.instructions.len().min(thread.done + allowed);
        left -= span.len();
        let warnings = machine.rules.warnings.len();
        let mut outcome = qpu.run_span(block, span, is_watched);
        if is_watched || outcome.is_err() {
            outcome = qpu.report(block, outcome, warnings);
        }
        if let Some(pause) = outcome? {
            return Ok(pause);
        }
    }
    Ok(Pause::TurnOver)
}

impl Qpu<'_> {
    /// The block that has the thread's next instruction.
    #[inline(always)]
    fn fetch<'p>(&mut self, programs: &'p mut Programs) -> Result<&'p Block> {
        let Thread { program, block: last, next_address, shader, .. } = *self.thread;
        let id = match (last, next_address) {
            (Some(id), None) => id,
            (_, address) => {
                let address = address.unwrap_or(shader.code);
                let id = match programs.successor(program, last, address) {
                    Some(id) => id,
                    None => programs.follow(program, last, address, self.decoder())?,
                };
                (self.thread.block, self.thread.done, self.thread.next_address) = (Some(id), 0, None);
                id
            }
        };
        Ok(programs.block(program, id))
    }

    fn decoder(&mut self) -> Decoder<'_> {
        let (memory, traces) = (&self.machine.memory, self.machine.trace.is_some());
        Decoder {
            memory,
            rules: &mut self.machine.rules,
            version: self.thread.version,
            shader: self.thread.shader,
            traces,
        }
    }

    /// Runs some of a block's instructions. If one fails, it is the last that the thread has `done`.
    #[inline(always)]
    fn run_span(&mut self, block: &Block, span: Range<usize>, is_watched: bool) -> Result<Option<Pause>> {
        self.thread.done = span.end;
        self.machine.step(span.len() as u64)?;
        self.machine.issued += span.len() as u64;
        if is_watched {
            self.check_reads(block.instructions[span.start].inputs)?;
        }
        for action in block.actions(span.clone()) {
            if let Err(error) = self.perform(action, block) {
                self.thread.done = usize::from(action.instruction) + 1;
                self.machine.issued -= (span.end - self.thread.done) as u64;
                return Err(error);
            }
        }
        if span.end == block.instructions.len() { self.leave(block) } else { Ok(None) }
    }

    #[inline(always)]
    fn leave(&mut self, block: &Block) -> Result<Option<Pause>> {
        let thread = &mut *self.thread;
        thread.timeline.issue(block.last_slots.into());
        thread.timeline.read_code(block.address_of(0), block.instructions.len() as u32);
        thread.written |= block.outputs;
        thread.lost &= !block.outputs;
        thread.rf0_fragile = block.leaves_rf0_fragile.unwrap_or(thread.rf0_fragile);
        thread.next_address = Some(if block.branch_lands { thread.jump } else { block.address_of(thread.done) });
        if block.branch_lands {
            thread.tmu.cross_branch(&mut self.machine.rules)?;
        }
        let pause = match block.switch {
            Some(switch) => Some(self.switch(switch, block)?),
            None => None,
        };
        if let Some(books) = &mut self.machine.scheduler.books {
            let usages = block.instructions.iter().map(|decoded| Usage::of_v3d(&decoded.instruction, decoded.waits));
            let start = (block.address_of(0), block.instructions[0].waits);
            books.ran(&mut self.thread.timeline, start, usages, self.thread.live);
        }
        Ok(pause)
    }

    /// Traces the last instruction, and adds its place to its error and to the warnings after the first `earlier`.
    #[cold]
    fn report<T>(&mut self, block: &Block, outcome: Result<T>, earlier: usize) -> Result<T> {
        let last = self.thread.done - 1;
        let (instruction, address) = (&block.instructions[last].instruction, block.address_of(last));
        let version = self.thread.version;
        let text = &instruction.display(version);
        if self.machine.trace.is_some() {
            let sets_flags = |alu: &AluInstruction| alu.add.flags.sets_flags() || alu.mul.flags.sets_flags();
            let flag = instruction.as_alu().is_some_and(sets_flags).then(|| self.thread.flags.a.as_bits(1));
            let named = self.thread.writes.drain(..).map(|(dest, value)| (dest.display(version).to_string(), value));
            let writes = named.chain(flag.map(|value| ("A".to_owned(), value))).collect();
            self.machine.report(&Executed { thread: self.thread.id, address, text, writes });
        }
        let site = Site { address, start: self.thread.shader.code };
        self.machine.rules.locate(outcome, earlier, |error| site.locate(error, &text.to_string()))
    }
}
