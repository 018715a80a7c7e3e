//! Branches.

use qpuc_isa::v3d::{Branch, BranchCond, CodeTarget, IgnoredLanes, Rf, UniformTarget};

use super::Qpu;
use crate::code::INSTRUCTION_BYTES;
use crate::code::v3d::registers::Slot;
use crate::cycles::profile::Vote;
use crate::error::{Error, Result};
use crate::truth::Truth;
use crate::vector::{TrackedWord, whole_quads};

/// The branch and its delay slots.
const BRANCH_LENGTH: u32 = 1 + Branch::DELAY_SLOTS as u32;

impl Qpu<'_> {
    pub(super) fn branch(&mut self, branch: &Branch, address: u32) -> Result {
        if branch.ignored == IgnoredLanes::Quads {
            self.broke("EV1", "neither Mesa nor a board test has a branch that ignores dead quads")?;
        }
        let taken = self.is_taken(branch)?;
        let after_slots = address.wrapping_add(BRANCH_LENGTH * INSTRUCTION_BYTES);
        let word = if branch.reads_uniform() { self.next_config()? } else { 0 };
        self.thread.jump = after_slots;
        if taken {
            self.thread.jump = match branch.target {
                CodeTarget::Absolute(address) => address,
                CodeTarget::Relative(offset) => after_slots.wrapping_add_signed(offset),
                CodeTarget::Link => self.thread.link.defined().ok_or_else(|| Error::undefined("a branch target"))?,
                CodeTarget::Register(rf) => self.address_in(rf)?,
            };
            let uniforms = match branch.uniforms {
                None => self.thread.uniforms,
                Some(UniformTarget::Absolute) => word,
                Some(UniformTarget::Relative) => self.thread.uniforms.wrapping_add(word),
                Some(UniformTarget::Register(rf)) => self.address_in(rf)?,
                Some(UniformTarget::Link) => return Err(Error::unsupported("a uniform address in the link register")),
            };
            if std::mem::replace(&mut self.thread.uniforms, uniforms) != uniforms {
                self.thread.timeline.move_stream();
            }
        }
        if self.thread.timeline.ledger.is_some() {
            self.note_vote(branch, after_slots, taken);
        }
        if branch.link {
            self.thread.link = if taken { TrackedWord::new(after_slots) } else { TrackedWord::UNDEFINED };
        }
        Ok(())
    }

    #[inline(never)]
    fn note_vote(&mut self, branch: &Branch, after: u32, is_taken: bool) {
        let (CodeTarget::Relative(offset), Some(ledger)) = (branch.target, &mut self.thread.timeline.ledger) else {
            return;
        };
        let a = self.thread.flags.a;
        let voters = match (branch.cond, is_taken) {
            (BranchCond::AnyA, true) | (BranchCond::AllNotA, false) => Some(a.set()),
            (BranchCond::AnyNotA, true) | (BranchCond::AllA, false) => Some((!a).set()),
            _ => None,
        };
        ledger.branch(Vote { after, target: after.wrapping_add_signed(offset), is_taken, voters });
    }

    fn is_taken(&self, branch: &Branch) -> Result<bool> {
        let thread = &*self.thread;
        let counted = match branch.ignored {
            _ if !branch.cond.spans_lanes() => 1,
            IgnoredLanes::None => !0,
            _ if thread.tile.depth_written => {
                return Err(Error::rule("TL6", "a branch that ignores lanes follows the Z write"));
            }
            IgnoredLanes::Pixels => thread.live,
            IgnoredLanes::Quads => whole_quads(thread.live),
        };
        let any = |flag: Truth| {
            let flag = flag & Truth::known(counted);
            if flag.set() != 0 || flag.undefined() & thread.live != 0 || !branch.cond.spans_lanes() {
                return flag.any("a branch");
            }
            // Lanes that carry nothing hold garbage. They may keep a block from being skipped, but not a loop going.
            let loops = matches!(branch.target, CodeTarget::Relative(..0));
            if flag.undefined() != 0 && loops && matches!(branch.cond, BranchCond::AnyA | BranchCond::AnyNotA) {
                return Err(Error::rule("BR9", "garbage in a lane with no sample decides whether a loop goes on"));
            }
            Ok(flag.undefined() != 0)
        };
        let a = thread.flags.a;
        Ok(match branch.cond {
            BranchCond::Always => true,
            BranchCond::A0 | BranchCond::AnyA => any(a)?,
            BranchCond::NotA0 | BranchCond::AnyNotA => any(!a)?,
            BranchCond::AllA => !any(!a)?,
            BranchCond::AllNotA => !any(a)?,
        })
    }

    /// Boards take a register's address from lane 1, and drop its low three bits.
    fn address_in(&self, rf: Rf) -> Result<u32> {
        let register = &self.thread.registers[Slot::register(rf.index())];
        register.expect_defined(1 << 1, "a branch target")?;
        Ok(register.bits[1] & !7)
    }
}
