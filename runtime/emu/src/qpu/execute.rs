//! Executes an ALU instruction: both ops and the signals read the thread as it was, and then everything lands.

use qpuc_isa::v3d::{Acc, AluInstruction, AluOp, Evidence, Op, Operand, Pack, Peripheral, Signals, SmallImm, Unpack};

use super::flags::Flags;
use super::{Qpu, Thread, alu, cross_lane};
use crate::code::registers::{self, FLAG_B, accumulator, cancels_itself};
use crate::cycles::Event;
use crate::error::{Error, Result};
use crate::lanewise::multiply;
use crate::stage::SystemValue;
use crate::truth::Truth;
use crate::vector::{LANES, TrackedWord, Vector, lanes_of, whole_quads};

const FULL_SAMPLE_MASK: u32 = 0xf;

/// The small immediates, by their codes.
static IMMEDIATES: [Vector; 64] = {
    let (mut all, mut code) = ([Vector::UNDEFINED; 64], 0);
    while let Some(immediate) = SmallImm::from_code(code) {
        all[code as usize] = Vector::splat(TrackedWord::new(immediate.bits()));
        code += 1;
    }
    all
};

impl Qpu<'_> {
    /// `results` is room for those of the two ops.
    pub(super) fn execute(&mut self, instruction: &AluInstruction, results: &mut [Vector; 2]) -> Result {
        let (ops, signals, before) = ([&instruction.add, &instruction.mul], instruction.signals, self.thread.flags);
        let mut flags = before;
        for (op, result) in ops.into_iter().zip(&mut *results) {
            if op.op != Op::Nop {
                self.evaluate(op, result, &mut flags)?;
            }
        }
        if signals.contains(Signals::ROTATE) {
            if instruction.mul.rotation_evidence() == Evidence::Unconfirmed {
                self.broke(
                    "EV1",
                    "no board test rotates an accumulator other than r0 and r1, or one beside a register",
                )?;
            }
            results[1] = self.thread.rotated(&results[1], &instruction.mul, instruction.rotation);
        }
        self.land_late_writes(instruction.signal_dest);
        if !signals.is_empty() {
            self.signal(instruction)?;
        }
        for (op, result) in ops.into_iter().zip(results) {
            if op.op != Op::Nop {
                self.write_result(op, result, before.passing(op.flags))?;
            }
        }
        self.thread.flags = flags;
        if ops[0].flags.pushes() || ops[1].flags.pushes() {
            self.thread.lost &= !FLAG_B;
        }
        Ok(())
    }

    /// Vectors are large, so this goes to some trouble to copy none in the common case.
    #[inline]
    fn evaluate(&mut self, op: &AluOp, result: &mut Vector, flags: &mut Flags) -> Result {
        let thread = &*self.thread;
        let (mut a, mut b) = (thread.operand(op.operands[0]), thread.operand(op.operands[1]));
        let unpacked;
        if op.unpacks != [Unpack::None; 2] {
            unpacked = [alu::unpack(a, op.unpacks[0]), alu::unpack(b, op.unpacks[1])];
            (a, b) = (&unpacked[0], &unpacked[1]);
        } else if cancels_itself(op) {
            (a, b) = (&Vector::ZERO, &Vector::ZERO);
        }
        let finishes_multiply = matches!(op.op, Op::Umul24 | Op::Smul24) && thread.multop.is_some();
        if !finishes_multiply && alu::compute(op.op, a, b, result) {
            flags.apply(op.flags, op.op, [a, b, result]);
        } else {
            let (a, b) = (*a, *b);
            *result = self.compute_with_state(op, &a, &b, thread.flags.passing(op.flags))?;
            flags.apply(op.flags, op.op, [&a, &b, result]);
        }
        Ok(())
    }

    #[inline]
    fn write_result(&mut self, op: &AluOp, result: &mut Vector, passing: Truth) -> Result {
        if let Some(number) = registers::number(op.dest) {
            if op.op.peripheral() == Some(Peripheral::Sfu) {
                self.thread.slow |= 1 << number;
            }
            if op.pack != Pack::None {
                *result = alu::pack(result, &self.thread.registers[number], op.pack);
            }
        }
        self.write(op.dest, result, passing)
    }

    /// The ops that look beyond their own lane of their operands, or have an effect.
    fn compute_with_state(&mut self, op: &AluOp, a: &Vector, b: &Vector, passing: Truth) -> Result<Vector> {
        let thread = &mut *self.thread;
        let flags = thread.flags;
        let pushed = |flag: Truth| {
            let low = flag.as_bits(3);
            Vector::from_fn(|lane| TrackedWord {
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

            Op::Tidx => Vector::splat(TrackedWord::new(thread.id)),
            Op::Eidx => Vector::from_fn(|lane| TrackedWord::new(lane as u32)),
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
    fn operand(&self, operand: Operand) -> &Vector {
        match operand {
            Operand::Imm(imm) => &IMMEDIATES[usize::from(imm.code())],
            Operand::Rf(rf) => &self.registers[usize::from(rf.index())],
            Operand::Acc(acc) => &self.registers[accumulator(acc)],
        }
    }

    /// 4.2's rotation of the mul result, which stays within quads unless every operand is an accumulator.
    fn rotated(&self, product: &Vector, mul: &AluOp, rotation: SmallImm) -> Vector {
        let whole = mul.sources().iter().all(|operand| matches!(operand, Operand::Acc(_)));
        let count = match rotation {
            SmallImm::ZERO => self.registers[accumulator(Acc::R5)].get(0),
            _ => TrackedWord::new(rotation.bits()),
        };
        let backwards = TrackedWord { bits: count.bits.wrapping_neg(), ..count };
        cross_lane::rotate(product, if whole { LANES } else { 4 }, |_| backwards)
    }

    /// The multiply that follows a `multop`.
    fn finish_multiply(&mut self, op: Op, a: &Vector, b: &Vector) -> Result<Vector> {
        let same = |a: &Vector, b: &Vector| {
            (0..LANES).all(|lane| a.bits[lane] == b.bits[lane] || a.undefined[lane] | b.undefined[lane] != 0)
        };
        match self.multop.take() {
            _ if op == Op::Smul24 => Err(Error::rule("MU2", "smul24 comes between a multop and its umul24")),
            Some([x, y]) if same(a, &x) && same(b, &y) || same(a, &y) && same(b, &x) => Ok(multiply(a, b)),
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
