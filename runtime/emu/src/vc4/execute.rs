//! An instruction's reads, results, writes and flags. Everything is read before anything is written.

use qpuc_isa::vc4::{
    Acc, Alu, AluInstruction, AluOp, Cond, Dest, Input, LoadImm, Magic, Op, Operand, Pack, Rotation, Unpack, Write,
};

use super::{Qpu, alu};
use crate::code::vc4::Node;
use crate::error::{Error, Result};
use crate::lanewise::moved;
use crate::truth::Truth;
use crate::vector::{LANES, TrackedWord, Vector};

/// The values of a node's inputs.
type Ports = [Vector; 2];

struct Outcome {
    /// Packed.
    value: Vector,
    flags: Option<[Truth; 3]>,
}

fn flags_of(result: &Vector, carry: Truth) -> [Truth; 3] {
    [Truth::is_zero(result), Truth::is_negative(result), carry]
}

impl Qpu<'_, '_> {
    pub(super) fn execute(&mut self, node: &Node, instruction: &AluInstruction) -> Result {
        let (mut ports, mut constant_term) = ([Vector::UNDEFINED; 2], None);
        for (port, &input) in ports.iter_mut().zip(&node.inputs) {
            *port = match input {
                Input::Varying => {
                    let varying = self.units.stage()?.varying()?;
                    constant_term = Some(varying.constant);
                    varying.value
                }
                _ => self.read_input(input)?,
            };
        }
        let add = self.evaluate(node, instruction, Alu::Add, &ports)?;
        let mul = self.evaluate(node, instruction, Alu::Mul, &ports)?;
        let flags = [&add, &mul].into_iter().flatten().find_map(|outcome| outcome.flags);
        for (outcome, op) in [(&add, &instruction.add), (&mul, &instruction.mul)] {
            if let Some(outcome) = outcome {
                self.write(op.write, &outcome.value)?;
            }
        }
        if let Some(flags) = flags {
            self.set_flags(flags, instruction.op(instruction.flag_alu()).write.cond);
        }
        if let Some(constant_term) = constant_term {
            self.set_accumulator(Acc::R5, &constant_term);
        }
        self.signal(instruction.signal)
    }

    pub(super) fn load_immediate(&mut self, load: &LoadImm) -> Result {
        if let Some(semaphore) = load.semaphore() {
            self.units.shared()?.count(semaphore);
        }
        let value = Vector::new(std::array::from_fn(|lane| load.lane(lane)));
        for write in load.writes.into_iter().filter(Write::happens) {
            self.write(write, &alu::pack(write.pack, Op::Or, [&value; 3]))?;
        }
        if load.sets_flags {
            self.set_flags(flags_of(&value, Truth::UNDEFINED), load.writes[0].cond);
        }
        Ok(())
    }

    /// Gives nothing for an op that has no effect.
    #[inline]
    fn evaluate(
        &self,
        node: &Node,
        instruction: &AluInstruction,
        which: Alu,
        ports: &Ports,
    ) -> Result<Option<Outcome>> {
        let op = instruction.op(which);
        let sets_flags = instruction.sets_flags && instruction.flag_alu() == which;
        // Boards leave the destination of the add ALU's `nop` as it is.
        if !sets_flags && (!op.write.happens() || op.is_nop() && which == Alu::Add) {
            return Ok(None);
        }
        let operand = |index: usize| match op.unpacks[index] {
            Unpack::None => self.operand(node, op.operands[index], ports),
            unpack => alu::unpack(&self.operand(node, op.operands[index], ports), unpack, node.unpacks_to_float),
        };
        let same = (op.operands[0], op.unpacks[0]) == (op.operands[1], op.unpacks[1]);
        // These give zero whatever the operand holds.
        let cancels = same && matches!(op.op, Op::Xor | Op::Sub | Op::V8subs);
        let (a, b) = if cancels { (Vector::ZERO, Vector::ZERO) } else { (operand(0), operand(1)) };
        let mut result = if op.is_mov() { a } else { alu::compute(op.op, &a, &b) };
        if let (Alu::Mul, Some(rotation)) = (which, instruction.rotation) {
            result = self.rotated(&result, op, rotation)?;
        }
        let flags = sets_flags.then(|| flags_of(&result, alu::carry(op.op, [&a, &b, &result])));
        if op.write.pack != Pack::None {
            result = alu::pack(op.write.pack, op.op, [&a, &b, &result]);
        }
        Ok(Some(Outcome { value: result, flags }))
    }

    #[inline]
    fn operand(&self, node: &Node, operand: Operand, ports: &Ports) -> Vector {
        match operand {
            Operand::Acc(acc) => self.thread.accumulators[acc as usize],
            Operand::Reg(reg) => self.thread.registers[reg.number()],
            Operand::Imm(immediate) => Vector::splat(TrackedWord::new(immediate.bits())),
            Operand::Input(input) => {
                node.inputs.iter().position(|&read| read == input).map_or(Vector::UNDEFINED, |port| ports[port])
            }
        }
    }

    fn rotated(&self, result: &Vector, op: &AluOp, rotation: Rotation) -> Result<Vector> {
        let by_r5 = || self.thread.accumulators[Acc::R5 as usize].get(0).moved(|bits| bits % LANES as u32).defined();
        let lanes = rotation.lanes().map(u32::from).or_else(by_r5).ok_or_else(|| Error::undefined("a rotation"))?;
        let full = op.operands.iter().all(|operand| matches!(operand, Operand::Acc(acc) if *acc < Acc::R4));
        Ok(alu::rotate(result, lanes as usize, if full { LANES } else { 4 }))
    }

    #[inline]
    fn passing(&self, cond: Cond) -> Truth {
        match cond.test() {
            Some((flag, true)) => self.thread.flags[flag as usize],
            Some((flag, false)) => !self.thread.flags[flag as usize],
            None if cond == Cond::Always => Truth::ALL,
            None => !Truth::ALL,
        }
    }

    fn set_flags(&mut self, flags: [Truth; 3], cond: Cond) {
        let passing = self.passing(cond);
        for (index, name) in ["Z", "N", "C"].into_iter().enumerate() {
            // Where the condition fails, the flag that it tests is known, even if the outcome of the test is not.
            let kept = match cond.test() {
                Some((tested, set)) if tested as usize == index => Truth::known(if set { 0 } else { !0 }),
                _ => self.thread.flags[index],
            };
            let flag = passing.choose(flags[index], kept);
            self.thread.flags[index] = flag;
            if self.machine.trace.is_some() {
                self.note(name, &flag.as_bits(1));
            }
        }
    }

    pub(super) fn set_accumulator(&mut self, acc: Acc, value: &Vector) {
        self.thread.accumulators[acc as usize] = *value;
        self.note(acc, value);
    }

    /// `value` has been packed.
    #[inline]
    pub(super) fn write(&mut self, write: Write, value: &Vector) -> Result {
        let passing = self.passing(write.cond);
        let spread = |width: usize| Vector::from_fn(|lane| value.get(lane / width * width));
        let thread = &mut *self.thread;
        let (register, value) = match write.dest {
            _ if write.cond == Cond::Never => return Ok(()),
            Dest::Discard => return Ok(()),
            Dest::Acc(Acc::R5) => (&mut thread.accumulators[Acc::R5 as usize], &spread(4)),
            Dest::Magic(Magic::R5Rep) => (&mut thread.accumulators[Acc::R5 as usize], &spread(LANES)),
            Dest::Acc(acc) => (&mut thread.accumulators[acc as usize], value),
            Dest::Reg(reg) => (&mut thread.registers[reg.number()], value),
            Dest::Magic(magic) => {
                self.note(magic, value);
                return self.write_peripheral(magic, value, passing);
            }
        };
        let value = match write.pack.mask() {
            u32::MAX => value,
            mask => &moved(value, register, |new, old| new & mask | old & !mask),
        };
        *register = if passing == Truth::ALL { *value } else { passing.select(value, register) };
        if self.machine.trace.is_some() {
            self.writes.push((write.dest.to_string(), *register));
        }
        Ok(())
    }
}
