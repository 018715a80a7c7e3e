//! Instructions that only move scalars about, most of which need no IR.

use crate::binary::Instruction;
use crate::code::Lanes;
use crate::error::Result;
use crate::limits;
use crate::translator::{Item, Part, Run, Translator};
use crate::types::TypeId;
use qpuc_ir::{AluOp, Emit};

impl Translator<'_> {
    pub fn construct(&mut self, inst: Instruction<'_>) -> Result<()> {
        self.check_size(self.result_type(inst)?, limits::SCALARS)?;
        // Reading an operand can add parts, so all are read before the result's begin.
        for &id in inst.rest(2) {
            let (_, run) = self.value(id)?;
            self.charge(run.length as usize)?;
        }
        let start = self.parts.len();
        for &id in inst.rest(2) {
            let (_, run) = self.value(id)?;
            run.range().for_each(|place| self.parts.push(self.parts[place]));
        }
        if self.types.is_empty_struct(self.result_type(inst)?) {
            self.parts.push(Part::word(0));
        }
        self.define_from(inst, start)
    }

    pub fn replicate(&mut self, inst: Instruction<'_>) -> Result<()> {
        let ty = self.result_type(inst)?;
        self.check_size(ty, limits::SCALARS)?;
        let (_, run) = self.value(inst.word(2)?)?;
        let start = self.parts.len();
        for _ in 0..self.types[ty].scalars / run.length {
            self.parts.extend_from_within(run.range());
        }
        self.define_from(inst, start)
    }

    /// The scalars that literal indices lead to.
    fn indexed(&self, mut ty: TypeId, whole: Run, indices: &[u32]) -> Result<Run> {
        let mut start = whole.start;
        for &index in indices {
            let (part, first_scalar) = self.types.part(ty, index)?;
            (ty, start) = (part, start + first_scalar);
        }
        Ok(Run { start, length: self.types[ty].scalars })
    }

    pub fn extract(&mut self, inst: Instruction<'_>) -> Result<()> {
        if let Item::Textures(array) = self.item(inst.word(2)?) {
            return self.extract_texture(inst, array);
        }
        let (ty, whole) = self.value(inst.word(2)?)?;
        self.define_run(inst, self.indexed(ty, whole, inst.rest(3))?)
    }

    pub fn insert(&mut self, inst: Instruction<'_>) -> Result<()> {
        let (_, new) = self.value(inst.word(2)?)?;
        let (ty, whole) = self.value(inst.word(3)?)?;
        let start = self.parts.len();
        self.parts.extend_from_within(whole.range());
        let old = self.indexed(ty, self.run_from(start), inst.rest(4))?;
        require!(old.length == new.length, "it puts {} scalars in the place of {}", new.length, old.length);
        self.parts.copy_within(new.range(), old.start as usize);
        self.define_from(inst, start)
    }

    pub fn shuffle(&mut self, inst: Instruction<'_>) -> Result<()> {
        let width = self.result_leaf(inst)?.0.bits;
        let ((_, a), (_, b)) = (self.value(inst.word(2)?)?, self.value(inst.word(3)?)?);
        let start = self.parts.len();
        for &index in inst.rest(4) {
            let part = match a.range().chain(b.range()).nth(index as usize) {
                Some(place) => self.parts[place],
                None if index == u32::MAX => Part::Undefined { width },
                None => malformed!("its operands have no component {index}"),
            };
            self.parts.push(part);
        }
        self.define_from(inst, start)
    }

    pub fn extract_dynamic(&mut self, inst: Instruction<'_>) -> Result<()> {
        let (lanes, index) = (self.lanes(inst.word(2)?)?, self.index(inst.word(3)?)?);
        let chosen = self.code.choose(&lanes, index);
        self.define(inst, &[chosen])
    }

    pub fn insert_dynamic(&mut self, inst: Instruction<'_>) -> Result<()> {
        let mut lanes = self.lanes(inst.word(2)?)?;
        let (new, index) = (self.scalar(inst.word(3)?)?, self.index(inst.word(4)?)?);
        for (position, lane) in (0..).zip(&mut lanes) {
            let is_it = self.code.with_constant(AluOp::Ieq, index, position);
            *lane = self.code.select(is_it, new, *lane);
        }
        self.define(inst, &lanes)
    }

    /// Unlike arithmetic, this takes arrays and structs too.
    pub fn select(&mut self, inst: Instruction<'_>) -> Result<()> {
        let (_, conditions) = self.value(inst.word(2)?)?;
        let ((_, a), (_, b)) = (self.value(inst.word(3)?)?, self.value(inst.word(4)?)?);
        require!(a.length == b.length && [1, a.length].contains(&conditions.length), "its operands differ in length");
        let start = self.parts.len();
        for ((condition, a), b) in conditions.range().cycle().zip(a.range()).zip(b.range()) {
            let (condition, a, b) = (self.lane(condition), self.lane(a), self.lane(b));
            self.parts.push(Part::Value(self.code.select(condition, a, b)));
        }
        self.define_from(inst, start)
    }

    pub fn bitcast(&mut self, inst: Instruction<'_>, position: usize) -> Result<()> {
        let (_, run) = self.value(inst.word(position)?)?;
        if self.part_width(self.parts[run.start as usize]) == self.result_leaf(inst)?.0.bits {
            return self.define_run(inst, run);
        }
        let lanes = self.lanes(inst.word(position)?)?;
        self.define_recut(inst, lanes)
    }

    /// Defines the result as the same bits, cut into components of its width, the lowest first.
    pub fn define_recut(&mut self, inst: Instruction<'_>, mut lanes: Lanes) -> Result<()> {
        let (scalar, count) = self.result_leaf(inst)?;
        let mut width = self.code.width(lanes[0]);
        let (given, wanted) = (usize::from(width) * lanes.len(), usize::from(scalar.bits) * usize::from(count));
        require!(given == wanted && width.min(scalar.bits) >= 8, "it makes {wanted} bits out of {given}");
        let code = &mut self.code;
        while width < scalar.bits {
            let joined = lanes.chunks_exact(2).map(|pair| {
                if width == 32 {
                    return code.alu(AluOp::Pack64, pair);
                }
                let [low, high] = [pair[0], pair[1]].map(|half| code.convert(AluOp::U2u, 2 * width, half));
                let high = code.with_constant(AluOp::Shl, high, width.into());
                code.or(low, high)
            });
            (lanes, width) = (joined.collect(), 2 * width);
        }
        while width > scalar.bits {
            width /= 2;
            let halves = lanes.iter().flat_map(|&whole| {
                if width == 32 {
                    return [AluOp::Low32, AluOp::High32].map(|half| code.alu(half, &[whole]));
                }
                let high = code.with_constant(AluOp::Ushr, whole, width.into());
                [whole, high].map(|half| code.convert(AluOp::U2u, width, half))
            });
            lanes = halves.collect();
        }
        self.define(inst, &lanes)
    }
}
