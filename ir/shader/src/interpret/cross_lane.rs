//! Operations that see other invocations: derivatives, subgroup operations, and image lookups.

use super::control::Subgroup;
use super::execute::Run;
use super::lanes::{Lanes, lanes};
use super::{Fault, ImageRequest, LANES};
use crate::{AluOp, ImageAccess, ImageOp, ImageOperand, Inst, Scan, SubgroupOp, Value, evaluate};

impl Run<'_> {
    /// The difference along the lane's own row or column, which is undefined if its neighbour is not active.
    pub(super) fn derivative(&mut self, subgroup: &Subgroup<'_>, inst: &Inst, value: &Lanes, vertical: bool) -> Lanes {
        let step = if vertical { 2 } else { 1 };
        let read = |lane: usize| value.get(lane).filter(|_| subgroup.active >> lane & 1 != 0);
        Lanes::from_fn(subgroup.active, |lane| {
            self.binary(AluOp::Fsub, inst, inst.ty.bits, [read(lane | step), read(lane & !step)])
        })
    }

    pub(super) fn across_subgroup(
        &mut self,
        subgroup: &Subgroup<'_>,
        inst: &Inst,
        op: SubgroupOp,
        args: &[Value],
    ) -> Lanes {
        let active = subgroup.active;
        let first = active.trailing_zeros() as usize;
        let Some(&arg) = args.first() else { return Lanes::from_fn(active, |lane| Some((lane == first).into())) };
        let (operand, width) = (subgroup.scalar(arg), subgroup.function.code[arg].ty.bits);
        let all_equal = |compare: AluOp| {
            let pairs =
                lanes(active).map(|lane| Some(evaluate(compare, width, 1, &[operand.get(first)?, operand.get(lane)?])));
            pairs.reduce(|all, next| Some(all? & next?))?
        };
        let take = |from: u64| operand.get(lanes(active).find(|&lane| lane as u64 == from)?);
        let index = |lane: usize| subgroup.scalar(args[1]).get(lane);
        Lanes::from_fn(active, |lane| match op {
            SubgroupOp::Elect => unreachable!("it has no operand"),
            SubgroupOp::Any => Some((operand.truths(active)? != 0).into()),
            SubgroupOp::All => Some((operand.truths(active)? == active).into()),
            SubgroupOp::Ballot => Some(operand.truths(active)?.into()),
            SubgroupOp::AllEqual => all_equal(AluOp::Ieq),
            SubgroupOp::AllFloatEqual => all_equal(AluOp::Feq),
            SubgroupOp::BroadcastFirst => operand.get(first),
            SubgroupOp::Shuffle => take(index(lane)?),
            SubgroupOp::QuadShuffle => take((lane & !3) as u64 + index(lane).filter(|&index| index < 4)?),
            SubgroupOp::Combine { op, scan, cluster } => {
                let start = lane - lane % usize::from(cluster);
                let end = match scan {
                    Scan::Reduce => LANES.min(start + usize::from(cluster)),
                    Scan::Inclusive => lane + 1,
                    Scan::Exclusive => lane,
                };
                let values = lanes(active).filter(|other| (start..end).contains(other)).map(|other| operand.get(other));
                values.reduce(|total, next| self.binary(op, inst, width, [total, next])).unwrap_or(op.identity(width))
            }
        })
    }

    pub(super) fn image(
        &mut self,
        subgroup: &mut Subgroup<'_>,
        value: Value,
        access: &ImageAccess,
    ) -> Result<(), Fault> {
        let code = subgroup.function.code;
        let (inst, args) = (&code[value], code.args(value));
        let mut operands = [[Lanes::UNDEFINED; 4]; ImageOperand::Data as usize + 1];
        // The lanes in which all but the data is defined.
        let mut usable = subgroup.active;
        for (operand, &arg) in access.present().zip(&args[1..]).filter(|&(operand, _)| operand != ImageOperand::Sampler)
        {
            for component in 0..code[arg].ty.components {
                let given = subgroup.component(arg, component);
                operands[operand as usize][usize::from(component)] = *given;
                let is_spare = component >= access.image.dim.axes() + u8::from(access.image.arrayed);
                if operand != ImageOperand::Data && !is_spare {
                    usable = lanes(usable).filter(|&lane| given.get(lane).is_some()).map(|lane| 1 << lane).sum();
                }
            }
        }
        let origin = self.environment.gradient_origin();
        for axis in (0..access.image.dim.axes().into()).filter(|_| access.needs_derivatives()) {
            let coordinate = operands[ImageOperand::Coord as usize][axis];
            for operand in [ImageOperand::Ddx, ImageOperand::Ddy] {
                let own = self.derivative(subgroup, inst, &coordinate, operand == ImageOperand::Ddy);
                operands[operand as usize][axis] =
                    Lanes::from_fn(subgroup.active, |lane| own.get(origin.map_or(lane, |origin| lane & !3 | origin)));
            }
        }
        if matches!(access.op, ImageOp::Store | ImageOp::Atomic(_)) {
            if subgroup.active & !subgroup.helpers & !usable != 0 {
                return Err(Fault::Undefined("a coordinate"));
            }
            usable &= !subgroup.helpers;
        }

        subgroup.clear(value);
        for lane in lanes(usable) {
            let sampler = access.operand(args, ImageOperand::Sampler);
            let request = ImageRequest {
                access: *access,
                image: self.descriptor(subgroup, args[0], lane)?,
                sampler: sampler.map(|handle| self.descriptor(subgroup, handle, lane)).transpose()?,
                operands: operands
                    .each_ref()
                    .map(|vector| vector.each_ref().map(|lanes| Some(lanes.get(lane)? as u32))),
            };
            let texel = self.environment.image(self.invocation(subgroup, lane), &request)?;
            for (component, word) in (0..inst.ty.components).zip(texel) {
                subgroup.component_mut(value, component).set(lane, word.map(u64::from));
            }
        }
        Ok(())
    }
}
