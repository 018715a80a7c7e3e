//! From one instruction to the next: branches, thread switches and the end.

use qpuc_isa::vc4::{Branch, BranchCond, Instruction, Signal};

use super::Qpu;
use crate::code::INSTRUCTION_BYTES;
use crate::code::vc4::Node;
use crate::cycles::Event;
use crate::cycles::profile::Vote;
use crate::error::{Error, Result};
use crate::truth::Truth;
use crate::vector::{LANES, TrackedWord, Vector};

/// The branch and its delay slots.
const BRANCH_LENGTH: usize = 1 + Branch::DELAY_SLOTS;

/// How many branches the empty lanes of a vertex thread may decide.
const MOST_GARBAGE_BRANCHES: u32 = 1 << 20;

pub(super) struct Flow {
    /// That of the next instruction.
    pub address: u32,
    /// Where to go after this instruction and each of the next three, if a branch lands there.
    jumps: [Option<u32>; BRANCH_LENGTH],
    /// A switch or the end: the instructions until it happens, and its signal.
    pending: Option<(usize, Signal)>,
    made_last_switch: bool,
    accessed_tile: bool,
    garbage_branches: u32,
}

impl Flow {
    pub fn new(address: u32) -> Self {
        Self {
            address,
            jumps: [None; _],
            pending: None,
            made_last_switch: false,
            accessed_tile: false,
            garbage_branches: 0,
        }
    }
}

impl Qpu<'_, '_> {
    pub(super) fn branch(&mut self, node: &Node, branch: &Branch) -> Result {
        let is_taken = self.is_taken(branch.cond)?;
        let after_slots = node.address.wrapping_add(BRANCH_LENGTH as u32 * INSTRUCTION_BYTES);
        if let Some(ledger) = self.thread.timeline.ledger.as_mut().filter(|_| branch.relative) {
            let voters = branch.cond.test().filter(|_| is_taken == branch.cond.is_any()).map(|(flag, set)| {
                let flag = self.thread.flags[flag as usize];
                if set == is_taken { flag } else { !flag }.set()
            });
            let target = after_slots.wrapping_add_signed(branch.offset);
            ledger.branch(Vote { after: after_slots, target, is_taken, voters });
        }
        if is_taken {
            let added =
                branch.register.map_or(TrackedWord::new(0), |reg| self.thread.registers[reg.number()].get(LANES - 1));
            let added = added.defined().ok_or_else(|| Error::undefined("a branch target"))?;
            let target =
                added.wrapping_add(if branch.relative { after_slots } else { 0 }).wrapping_add_signed(branch.offset);
            self.thread.flow.jumps[Branch::DELAY_SLOTS] = Some(target & !(INSTRUCTION_BYTES - 1));
            for write in node.instruction.writes() {
                self.write(write, &Vector::splat(TrackedWord::new(after_slots)))?;
            }
        }
        if node.instruction.sets_flags() {
            self.thread.flags = [Truth::UNDEFINED; _];
        }
        Ok(())
    }

    fn is_taken(&mut self, cond: BranchCond) -> Result<bool> {
        let Some((flag, set)) = cond.test() else { return Ok(true) };
        let flag = self.thread.flags[flag as usize];
        // "All pass" is "none fails".
        let sought = if set == cond.is_any() { flag } else { !flag };
        let thread = &mut *self.thread;
        if thread.fragment {
            let counted = Truth::known(thread.occupied | !sought.undefined());
            return Ok((sought & counted).any("a branch")? == cond.is_any());
        }
        // A branch listens to the lanes that hold no vertex too.
        let by_vertex = (sought & Truth::known(thread.occupied)).any("a branch")?;
        let by_garbage = !by_vertex && sought.set() | sought.undefined() != 0;
        thread.flow.garbage_branches += u32::from(by_garbage);
        if thread.flow.garbage_branches > MOST_GARBAGE_BRANCHES {
            return Err(Error::rule("EL1", "garbage in a lane with no vertex keeps a loop going"));
        }
        Ok((by_vertex || by_garbage) == cond.is_any())
    }

    /// Checks what the record's threading, and the switches so far, forbid.
    #[inline]
    pub(super) fn check_threading(&mut self, node: &Node) -> Result {
        let (threaded, flow) = (self.thread.threaded, &mut self.thread.flow);
        if threaded && node.uses_upper_half {
            return Err(Error::rule("TH1", "a threaded shader has only registers 0 to 15 of each file"));
        }
        if node.accesses_tile && !std::mem::replace(&mut flow.accessed_tile, true) {
            if node.instruction.signal().ends() {
                return Err(Error::rule("H15", "the first tile-buffer access is beside the end signal"));
            }
            if threaded && (!flow.made_last_switch || flow.pending.is_some_and(|(_, signal)| signal.switches())) {
                return Err(Error::rule("H19", "a threaded shader accesses the tile buffer before its last switch"));
            }
        }
        Ok(())
    }

    /// Moves past an instruction with this signal. Returns whether the thread has ended.
    #[inline]
    pub(super) fn advance(&mut self, signal: Signal) -> Result<bool> {
        let flow = &mut self.thread.flow;
        flow.address = flow.jumps[0].take().unwrap_or(flow.address.wrapping_add(INSTRUCTION_BYTES));
        flow.jumps = std::array::from_fn(|slot| flow.jumps.get(slot + 1).copied().flatten());
        if signal.switches() || signal.ends() {
            self.announce(signal)?;
        }
        let Some((remaining, signal)) = self.thread.flow.pending else { return Ok(false) };
        self.thread.flow.pending = remaining.checked_sub(1).map(|remaining| (remaining, signal));
        match remaining {
            0 if signal.ends() => self.end().map(|()| true),
            0 => self.switch().map(|()| false),
            _ => Ok(false),
        }
    }

    fn announce(&mut self, signal: Signal) -> Result {
        let (threaded, flow) = (self.thread.threaded, &mut self.thread.flow);
        if flow.pending.replace((Instruction::SWITCH_DELAY_SLOTS, signal)).is_some() {
            return Err(Error::rule("H21", "a switch or the end is signalled in the delay slots of another"));
        }
        if signal.switches() && !threaded {
            return Err(Error::rule("TH1", "a switch in a thread that was not started as threaded"));
        }
        if threaded && flow.made_last_switch == signal.switches() {
            return Err(Error::rule("H20", "a threaded shader has no last switch, or a switch after it"));
        }
        flow.made_last_switch |= signal == Signal::LastSwitch;
        Ok(())
    }

    fn switch(&mut self) -> Result {
        let thread = &mut *self.thread;
        thread.accumulators.fill(Vector::UNDEFINED);
        thread.flags = [Truth::UNDEFINED; _];
        thread.timeline.switch(false);
        thread.tmus.iter_mut().try_for_each(|tmu| tmu.switch())
    }

    fn end(&mut self) -> Result {
        self.thread.timeline.push(Event::End);
        self.machine.thread_ended();
        if self.thread.tmus.iter().any(|tmu| !tmu.is_idle()) {
            self.machine.rules.broke("H26", "the thread ends with a lookup unfinished or not loaded")?;
        }
        self.thread.vpm.check_drained(&mut self.machine.rules)
    }
}
