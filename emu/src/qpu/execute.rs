//! Executes an ALU instruction: both ops and the signals read the thread as it was, and then everything lands.

use qpuc_isa::v3d::{Acc, AluInstruction, AluOp, Dest, Op, Operand, Peripheral, Signals, SmallImm, Unpack};

use super::flags::Truth;
use super::registers::{self, accumulator, cancels_itself};
use super::{Qpu, Thread, alu, cross_lane};
use crate::cycles::Event;
use crate::error::{Error, Result};
use crate::stage::SystemValue;
use crate::vector::{LANES, Vector, Word, lanes_of, whole_quads};

const FULL_SAMPLE_MASK: u32 = 0xf;

impl Qpu<'_> {
    pub(super) fn execute(&mut self, instruction: &AluInstruction) -> Result {
        let AluInstruction { add, mul, signals, .. } = instruction;
        let passing = [self.thread.flags.passing(add.flags), self.thread.flags.passing(mul.flags)];
        let (mut sum, mut product) = (Vector::UNDEFINED, Vector::UNDEFINED);
        let mut flags = self.thread.flags;
        for (op, passing, result) in [(add, passing[0], &mut sum), (mul, passing[1], &mut product)] {
            if !op.is_nop() {
                let (a, b) = (self.thread.operand(op, 0), self.thread.operand(op, 1));
                *result = match alu::compute(op.op, &a, &b) {
                    Some(result) if !matches!(op.op, Op::Umul24 | Op::Smul24) || self.thread.multop.is_none() => result,
                    _ => self.compute_with_state(op, &a, &b, passing)?,
                };
                flags.apply(op.flags, op.op, [&a, &b, result]);
            }
        }
        if signals.contains(Signals::ROTATE) {
            product = self.thread.rotated(&product, mul, instruction.rotation);
        }
        self.land_late_writes(instruction.signal_dest);
        if !signals.is_empty() {
            self.signal(instruction)?;
        }
        for (op, passing, result) in [(add, passing[0], &sum), (mul, passing[1], &product)] {
            if op.dest != Dest::Discard && !op.is_nop() {
                self.write_result(op, result, passing)?;
            }
        }
        self.thread.flags = flags;
        Ok(())
    }

    fn write_result(&mut self, op: &AluOp, result: &Vector, passing: Truth) -> Result {
        let Some(number) = registers::number(op.dest) else { return self.write(op.dest, result, passing) };
        if op.op.peripheral() == Some(Peripheral::Sfu) {
            self.thread.slow |= 1 << number;
        }
        self.write(op.dest, &alu::pack(result, &self.thread.registers[number], op.pack), passing)
    }

    /// The ops that look beyond their own lane of their operands, or have an effect.
    fn compute_with_state(&mut self, op: &AluOp, a: &Vector, b: &Vector, passing: Truth) -> Result<Vector> {
        let thread = &mut *self.thread;
        let flags = thread.flags;
        let pushed = |flag: Truth| {
            let low = flag.as_bits(3);
            Vector::from_fn(|lane| Word {
                bits: a.bits[lane] << 2 | low.bits[lane],
                undefined: a.undefined[lane] << 2 | low.undefined[lane],
            })
        };
        let active = passing & Truth::known(if thread.fragment { whole_quads(thread.live) } else { thread.live });
        Ok(match op.op {
            Op::Fdx => cross_lane::derivative(a, 1),
            Op::Fdy => cross_lane::derivative(a, 2),
            Op::Rot => cross_lane::rotate(a, LANES, |lane| b.get(lane)),
            Op::Rotq => cross_lane::rotate(a, 4, |lane| b.get(lane)),
            Op::Shuffle => cross_lane::shuffle(a, b),
            Op::Ballot => cross_lane::ballot(a, active),
            Op::Bcastf => cross_lane::broadcast_first(a, active),
            Op::Alleq => cross_lane::all_equal(a, active, |a, b| a == b),
            Op::Allfeq => cross_lane::all_equal(a, active, |a, b| f32::from_bits(a) == f32::from_bits(b)),

            Op::Flapush => pushed(flags.a),
            Op::Flbpush => pushed(flags.b),
            Op::Vfla => flags.a.as_bits(0x1_0001),
            Op::Vflna => (!flags.a).as_bits(0x1_0001),
            Op::Vflb => flags.b.as_bits(0x1_0001),
            Op::Vflnb => (!flags.b).as_bits(0x1_0001),
            Op::Flafirst => cross_lane::mark_first(flags.a),
            Op::Flnafirst => cross_lane::mark_first(!flags.a),

            Op::Tidx => Vector::splat(Word::new(thread.id)),
            Op::Eidx => Vector::from_fn(|lane| Word::new(lane as u32)),
            Op::Lr => Vector::splat(thread.link),
            Op::Msf if thread.tile.depth_written => return Err(Error::rule("TL5", "msf follows the Z write")),
            Op::Msf => Vector::new(thread.masks),
            Op::Fxcd => self.stage.system_value(SystemValue::FloatX)?,
            Op::Fycd => self.stage.system_value(SystemValue::FloatY)?,
            Op::Xcd => self.stage.system_value(SystemValue::PixelX)?,
            Op::Ycd => self.stage.system_value(SystemValue::PixelY)?,
            Op::Revf => self.stage.system_value(SystemValue::BackFacing)?,
            Op::Sampid => self.stage.system_value(SystemValue::Sample)?,
            Op::Iid => self.stage.system_value(SystemValue::Invocation)?,
            // The request has no public layout. Only its write to `syncb` matters.
            Op::Barrierid => Vector::UNDEFINED,

            Op::Umul24 | Op::Smul24 => thread.finish_multiply(op.op, a, b)?,
            Op::V8dot => thread.dot_signs.map_or(Vector::UNDEFINED, |signs| alu::dot(a, b, signs)),
            Op::LdvpmvIn => {
                thread.timeline.issue(1);
                self.stage.load_vpm(thread.shared_row(a)?)?
            }
            Op::LdvpmgIn => {
                thread.timeline.issue(1);
                self.stage.load_vpm_vertex(a, b)?
            }
            _ => {
                self.take_effect(op, a, b, passing)?;
                Vector::UNDEFINED
            }
        })
    }

    /// The ops that have no defined result.
    fn take_effect(&mut self, op: &AluOp, a: &Vector, b: &Vector, passing: Truth) -> Result {
        let thread = &mut *self.thread;
        match op.op {
            Op::Multop if thread.multop.is_some() => return Err(Error::rule("MU1", "a multop is already pending")),
            Op::Multop => thread.multop = Some([*a, *b]),
            Op::SetnnmodeUu => thread.dot_signs = Some([false, false]),
            Op::SetnnmodeSu => thread.dot_signs = Some([true, false]),
            Op::SetnnmodeUs => thread.dot_signs = Some([false, true]),
            Op::SetnnmodeSs => thread.dot_signs = Some([true, true]),
            Op::Setmsf => thread.set_masks(a, passing)?,
            Op::Tmuwt => {
                thread.tmu.wait_for_stores();
                thread.timeline.push(Event::WaitForStores);
            }
            Op::Vpmwt => thread.vpm_stores_pending = false,
            Op::Stvpmv => {
                thread.vpm_stores_pending = true;
                self.stage.store_vpm(&[thread.shared_row(a)?; LANES], b, thread.live)?;
            }
            Op::Stvpmd => {
                let lanes = (passing & Truth::known(thread.live)).decide("whether to store to the VPM")?;
                a.expect_defined(lanes, "a VPM row")?;
                thread.vpm_stores_pending = true;
                self.stage.store_vpm(&a.bits, b, lanes)?;
            }
            other => return Err(Error::unsupported(format!("`{other}`, whose effect is unconfirmed"))),
        }
        Ok(())
    }
}

impl Thread {
    #[inline]
    fn operand(&self, op: &AluOp, index: usize) -> Vector {
        let value = match op.operands[index] {
            _ if cancels_itself(op) => return Vector::ZERO,
            Operand::Imm(imm) => &Vector::splat(Word::new(imm.bits())),
            Operand::Rf(rf) => &self.registers[usize::from(rf.index())],
            Operand::Acc(acc) => &self.registers[accumulator(acc)],
        };
        if op.unpacks[index] == Unpack::None { *value } else { alu::unpack(value, op.unpacks[index]) }
    }

    /// 4.2's rotation of the mul result, which stays within quads unless every operand is an accumulator.
    fn rotated(&self, product: &Vector, mul: &AluOp, rotation: SmallImm) -> Vector {
        let whole = mul.sources().iter().all(|operand| matches!(operand, Operand::Acc(_)));
        let count = match rotation {
            SmallImm::ZERO => self.registers[accumulator(Acc::R5)].get(0),
            _ => Word::new(rotation.bits()),
        };
        let backwards = Word { bits: count.bits.wrapping_neg(), ..count };
        cross_lane::rotate(product, if whole { LANES } else { 4 }, |_| backwards)
    }

    /// The multiply that follows a `multop`.
    fn finish_multiply(&mut self, op: Op, a: &Vector, b: &Vector) -> Result<Vector> {
        let same = |a: &Vector, b: &Vector| {
            (0..LANES).all(|lane| a.bits[lane] == b.bits[lane] || a.undefined[lane] | b.undefined[lane] != 0)
        };
        match self.multop.take() {
            _ if op == Op::Smul24 => Err(Error::rule("MU2", "smul24 comes between a multop and its umul24")),
            Some([x, y]) if same(a, &x) && same(b, &y) || same(a, &y) && same(b, &x) => Ok(alu::multiply(a, b)),
            _ => Err(Error::rule("MU1", "the operands are not those of the pending multop")),
        }
    }

    fn set_masks(&mut self, masks: &Vector, passing: Truth) -> Result {
        if self.tile.depth_written {
            return Err(Error::rule("TL4", "setmsf follows the Z write"));
        }
        if self.tmu.is_gathering() {
            return Err(Error::rule("TM13", "setmsf falls inside a lookup"));
        }
        let new = passing.select(masks, &Vector::new(self.masks));
        for (lane, mask) in self.masks.iter_mut().enumerate() {
            if new.undefined[lane] & *mask != 0 {
                return Err(Error::undefined(format!("the sample mask of lane {lane}")));
            }
            if new.bits[lane] & !new.undefined[lane] & !*mask & FULL_SAMPLE_MASK != 0 {
                return Err(Error::unsupported("a setmsf that turns a sample back on, whose effect is unconfirmed"));
            }
            *mask &= new.bits[lane];
        }
        self.masks_changed();
        Ok(())
    }

    /// The row of a VPM access that takes one for all lanes.
    fn shared_row(&self, rows: &Vector) -> Result<u32> {
        let lanes = if self.live == 0 { 1 } else { self.live };
        rows.expect_defined(lanes, "a VPM row")?;
        let row = rows.bits[lanes.trailing_zeros() as usize];
        match lanes_of(lanes).find(|&lane| rows.bits[lane] != row) {
            Some(lane) => Err(Error::rule("VP2", format!("lane {lane} names row {}, not {row}", rows.bits[lane]))),
            None => Ok(row),
        }
    }
}
