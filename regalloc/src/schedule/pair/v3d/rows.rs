//! The row numbers of a vertex's loads and stores. As an immediate or a uniform, each would take a bundle's signal
//! field, which a vertex shader needs for its matrices. So a row is added up from earlier ones instead, wherever the mul
//! ALU is idle:
//!
//! ```text
//! x = row 0                                x = row 0
//! y = row 1                                load one
//! z = row 2                       =>       y = row one    two = one + one    load m
//! load m                                   z = row two    p = x * m          load n
//! p = x * m    load n
//! ```
//!
//! Such a number is then a loaded word like any other, which [`super::operands`] finds and keeps. Nothing depends on
//! it: a row that could not be made, or not in time, is an immediate or a load.

use super::operands::REMEMBERED_WORDS;
use super::values::Value;
use super::{Demand, Pairer};
use crate::schedule::pair::timeline::Volatile;
use arrayvec::ArrayVec;
use core::mem::take;
use qpuc_isa::v3d::{Alu, Op, Peripherals, Signals};
use qpuc_mir::{Action, Dst, Inst, Src, UniformWord};

const ON_MUL: Demand = Demand { alus: 1 << Alu::Mul as u8, peripherals: Peripherals::NONE };
/// A number is made only where this many registers are free, so that it takes none that the uniforms need.
const SPARE_REGISTERS: u8 = 4;

/// The most sums in a block.
pub(super) const MOST_SUMS: usize = 48;

/// A set of the numbers below 64.
#[derive(Clone, Copy)]
struct Numbers(u64);

impl Numbers {
    fn contains(self, number: u32) -> bool {
        self.0.checked_shr(number).is_some_and(|rest| rest & 1 != 0)
    }

    /// An operation on two members that gives the number.
    fn recipe(self, number: u32) -> Option<(Op, u32, u32)> {
        let mut rest = self.0;
        while let Some(a) = rest.checked_ilog2() {
            if self.contains(a.abs_diff(number)) {
                return Some((if a > number { Op::Sub } else { Op::Add }, a, a.abs_diff(number)));
            }
            rest ^= 1 << a;
        }
        None
    }
}

/// The constant row that the instruction loads or stores.
#[inline]
pub(super) fn constant_row(inst: &Inst) -> Option<u32> {
    match (inst.action, inst.srcs[0]) {
        (Action::Alu(Op::LdvpmvIn | Op::Stvpmv), Src::Word(UniformWord::Constant(row))) => Some(row),
        _ => None,
    }
}

impl Pairer<'_> {
    /// Tries to have the row's number in a register, before the access is placed.
    #[inline(never)]
    pub(super) fn prepare_row(&mut self, row: u32) {
        if take(&mut self.wants_one) {
            self.load_one();
        }
        let held = self.held_numbers();
        if row < u64::BITS && !self.sums.is_full() && held.iter().all(|&(number, _)| number != row) {
            self.add_up(row, &held);
        }
    }

    /// Gives the sums something to start from.
    fn load_one(&mut self) {
        let can_load = |&time: &usize| {
            self.timeline.at(time).0.word.is_none()
                && self.timeline.accepts_signal(time, Signals::LDUNIFRF, self.version)
        };
        let time = (self.timeline.window_start()..self.timeline.len()).find(can_load).unwrap_or(self.timeline.len());
        self.timeline.extend_to(time);
        if self.timeline.has_registers(time..time + 1, SPARE_REGISTERS) {
            let (vreg, word) = (self.values.push(Value::UNSEEN), UniformWord::Constant(1));
            let (bundle, _) = self.timeline.at_mut(time);
            (bundle.signal_dst, bundle.word) = (Dst::Reg(vreg), Some(word));
            bundle.signals |= Signals::LDUNIFRF;
            self.write(vreg, time, None);
            self.loaded_words.push((word, vreg));
        }
    }

    /// Takes out the sums that came too late to be of use. Last first, as one may have fed only such another.
    pub(super) fn drop_unread_sums(&mut self) {
        let mut unread = take(&mut self.sums);
        for time in (0..self.timeline.len()).rev() {
            if unread.is_empty() {
                break;
            }
            let (bundle, _) = self.timeline.at_mut(time);
            for operation in &mut bundle.operations {
                operation.take_if(|operation| operation.dst.reg().is_some_and(|vreg| unread.contains(&vreg)));
            }
            bundle.for_each_use(|read| unread.retain(|sum| *sum != read));
        }
    }

    /// Makes the number with one operation, in the first bundle that has the room and the operands.
    fn add_up(&mut self, number: u32, held: &[(u32, usize)]) {
        for time in self.timeline.window_start()..self.timeline.len() {
            let (_, usage) = self.timeline.at(time);
            if usage.closed_alus & ON_MUL.alus != 0 || !self.timeline.has_registers(time..time + 1, SPARE_REGISTERS) {
                continue;
            }
            let shared = usage.immediate.filter(|_| self.machine.shares_immediate).map(|immediate| immediate.bits());
            let ready = held.iter().filter(|&&(_, ready)| ready <= time).map(|&(number, _)| number);
            let known = Numbers(ready.chain(shared).fold(0, |set, number| set | 1u64.checked_shl(number).unwrap_or(0)));
            let vreg = self.values.push(Value { may_use_accumulator: true, ..Value::UNSEEN });
            let inst = match known.recipe(number) {
                _ if shared == Some(number) => Some(Inst::mov(Dst::Reg(vreg), Src::constant(number))),
                recipe => recipe.map(|(op, a, b)| Inst::alu(op, Dst::Reg(vreg), Src::constant(a), Src::constant(b))),
            };
            if inst.is_some_and(|inst| self.try_operation(&inst, ON_MUL, time)) {
                self.write(vreg, time, None);
                self.loaded_words.push((UniformWord::Constant(number), vreg));
                return self.sums.push(vreg);
            }
            self.values.truncate(self.values.all().len() - 1);
        }
    }

    /// The small numbers that were put in registers lately, each with the first bundle that may read it.
    fn held_numbers(&self) -> ArrayVec<(u32, usize), REMEMBERED_WORDS> {
        let held = self.recent_words().iter().filter_map(|&(word, vreg)| {
            let UniformWord::Constant(number @ 0..u64::BITS) = word else { return None };
            let Value { ready, last_read, volatile, .. } = self.values[vreg];
            let may_be_kept =
                last_read as usize >= self.timeline.window_start() && volatile != Some(Volatile::IMPLICIT);
            may_be_kept.then_some((number, ready as usize))
        });
        held.collect()
    }
}
