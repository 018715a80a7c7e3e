//! What a write does at each kind of destination.

use qpuc_isa::v3d::{Acc, Dest, Magic, Op};

use super::{Qpu, alu, cross_lane};
use crate::code::registers::{self, RegisterSet};
use crate::error::{Error, Result};
use crate::tmu::Launch;
use crate::truth::Truth;
use crate::vector::Vector;

impl Qpu<'_> {
    /// Writes the lanes of `value` that pass the op's condition.
    #[inline]
    pub(super) fn write(&mut self, dest: Dest, value: &Vector, passing: Truth) -> Result {
        match dest {
            Dest::Discard => {}
            Dest::Acc(Acc::R5) => self.set(dest, &per_quad(value), passing),
            Dest::Rf(_) | Dest::Acc(_) => self.set(dest, value, passing),
            Dest::Magic(magic) => self.write_magic(magic, value, passing)?,
        }
        Ok(())
    }

    /// Writes a register or an accumulator.
    #[inline]
    pub(super) fn set(&mut self, dest: Dest, value: &Vector, passing: Truth) {
        let Some(number) = registers::number(dest) else { return };
        let thread = &mut *self.thread;
        let register = &mut thread.registers[number];
        if passing == Truth::ALL {
            *register = *value;
        } else {
            *register = passing.select(value, register);
        }
        thread.written |= 1 << number;
        thread.lost &= !(1 << number);
        thread.rf0_fragile &= number != 0;
        if self.machine.trace.is_some() {
            self.writes.push((dest, *register));
        }
    }

    /// Writes r5 or rf0 for a signal, in an instruction whose signal destination is `beside`.
    pub(super) fn set_implicit(&mut self, value: &Vector, beside: Dest) {
        self.set(self.version.implicit_dest(), value, Truth::ALL);
        self.thread.rf0_fragile = !self.version.has_accumulators() && matches!(beside, Dest::Rf(_));
    }

    /// Lands what the previous instruction started, now that this one has read its operands.
    #[inline]
    pub(super) fn land_late_writes(&mut self, signal_dest: Dest) {
        if self.thread.late_constant.is_some() || self.thread.late_r4.is_some() {
            self.land(signal_dest);
        }
    }

    fn land(&mut self, signal_dest: Dest) {
        if let Some(constant) = self.thread.late_constant.take() {
            self.set_implicit(&constant, signal_dest);
        }
        if let Some(result) = self.thread.late_r4.take() {
            self.set(Dest::Acc(Acc::R4), &result, Truth::ALL);
        }
    }

    fn write_magic(&mut self, magic: Magic, value: &Vector, passing: Truth) -> Result {
        if self.machine.trace.is_some() {
            self.writes.push((Dest::Magic(magic), *value));
        }
        let implicit = self.version.implicit_dest();
        match magic {
            Magic::Quad => self.set(implicit, &per_quad(value), passing),
            Magic::Rep => {
                // On 7.1 it is costed as the other cross-lane results are, which the one timing that uses it fits.
                self.thread.slow |= RegisterSet::from(!self.version.has_accumulators());
                self.set(implicit, &Vector::splat(value.get(0)), passing);
            }
            Magic::Recip => self.start_special(Op::Recip, value, passing),
            Magic::Rsqrt => self.start_special(Op::Rsqrt, value, passing),
            Magic::Rsqrt2 => self.start_special(Op::Rsqrt2, value, passing),
            Magic::Exp => self.start_special(Op::Exp, value, passing),
            Magic::Log => self.start_special(Op::Log, value, passing),
            Magic::Sin => self.start_special(Op::Sin, value, passing),
            Magic::Unifa => {
                value.expect_defined(1, "the unifa address")?;
                self.thread.unifa = Some(value.bits[0]);
            }
            Magic::Tlb | Magic::Tlbu => self.write_tile(magic, value)?,
            Magic::Syncb => self.thread.switches.barrier_requested = true,
            Magic::Tmuc => {
                value.expect_defined(1, "a TMU config word")?;
                self.thread.tmu.configure_from_alu(value.bits[0])?;
            }
            Magic::Tmud | Magic::Tmut | Magic::Tmur | Magic::Tmui | Magic::Tmub | Magic::Tmudref | Magic::Tmuoff => {
                self.thread.tmu.input(magic, passing.select(value, &Vector::UNDEFINED))?;
            }
            Magic::Tmua | Magic::Tmuau | Magic::Tmus | Magic::Tmuscm | Magic::Tmusf | Magic::Tmuslod => {
                self.launch(magic, value, passing)?;
            }
            Magic::Sync | Magic::Syncu | Magic::Tmuhs | Magic::Tmuhscm | Magic::Tmuhsf | Magic::Tmuhslod => {
                return Err(Error::unsupported(format!("a write to `{magic}`, whose effect is unconfirmed")));
            }
        }
        Ok(())
    }

    fn start_special(&mut self, op: Op, value: &Vector, passing: Truth) {
        let mut result = Vector::UNDEFINED;
        alu::compute(op, value, value, &mut result);
        self.thread.late_r4 = Some(passing.select(&result, &Vector::UNDEFINED));
    }

    fn write_tile(&mut self, magic: Magic, value: &Vector) -> Result {
        if magic.reads_uniform() {
            let config = self.next_config()?;
            self.thread.tile.configure(config)?;
        }
        let thread = &mut *self.thread;
        let depth_was_written = thread.tile.depth_written;
        thread.tile.write(value, &mut thread.masks, self.stage)?;
        thread.masks_changed();
        if thread.tile.depth_written && !depth_was_written && thread.switches.is_last_instruction() {
            return Err(Error::rule("END8", "the Z write is the thread's last instruction"));
        }
        Ok(())
    }

    fn launch(&mut self, register: Magic, value: &Vector, passing: Truth) -> Result {
        if register.reads_uniform() {
            let config = self.next_config()?;
            self.thread.tmu.configure(config)?;
        }
        if self.thread.switches.in_final_section {
            self.broke("TM14", "a lookup is launched in the final section")?;
        }
        let thread = &mut *self.thread;
        let launch = Launch { register, value, passing, live: thread.live };
        let event = thread.tmu.launch(&launch, self.machine)?;
        thread.timeline.push(event);
        Ok(())
    }
}

fn per_quad(value: &Vector) -> Vector {
    cross_lane::permute(value, |lane| lane & !3)
}
