//! The GLSL.std.450 instruction set.

use crate::binary::Instruction;
use crate::code::{Code, Lanes};
use crate::error::Result;
use crate::math;
use crate::translator::{Part, Translator};
use core::f64::consts::PI;
use qpuc_ir::{AluOp as A, Emit, Sampling, Value};
use spirv::GlslStd450Op as G;

/// Where an extended instruction's own operands start.
pub const FIRST: usize = 4;

fn plain_op(op: G) -> Option<A> {
    Some(match op {
        G::Round | G::RoundEven => A::Fround,
        G::Trunc => A::Ftrunc,
        G::Floor => A::Ffloor,
        G::Ceil => A::Fceil,
        G::FAbs => A::Fabs,
        G::SAbs => A::Iabs,
        G::FSign => A::Fsign,
        G::Sin => A::Fsin,
        G::Cos => A::Fcos,
        G::Pow => A::Fpow,
        G::Exp2 => A::Fexp2,
        G::Log2 => A::Flog2,
        G::Sqrt => A::Fsqrt,
        G::InverseSqrt => A::Frsqrt,
        G::FMin | G::NMin => A::Fmin,
        G::FMax | G::NMax => A::Fmax,
        G::UMin => A::Umin,
        G::UMax => A::Umax,
        G::SMin => A::Imin,
        G::SMax => A::Imax,
        _ => return None,
    })
}

fn transcendental(op: G) -> Option<fn(&mut Code, [Value; 1]) -> Value> {
    Some(match op {
        G::Tan => math::tan,
        G::Asin => math::asin,
        G::Acos => math::acos,
        G::Atan => math::atan,
        G::Sinh => |code, [x]| math::hyperbolic(code, A::Fsub, x),
        G::Cosh => |code, [x]| math::hyperbolic(code, A::Fadd, x),
        G::Tanh => math::tanh,
        G::Asinh => math::asinh,
        G::Acosh => math::acosh,
        G::Atanh => math::atanh,
        G::Exp => math::exp,
        G::Log => math::log,
        _ => return None,
    })
}

impl<'m> Translator<'m> {
    pub fn glsl_instruction(&mut self, inst: Instruction<'m>) -> Result<()> {
        let op = inst.choice(3, "GLSL.std.450 instruction", G::from_u32)?;
        // These three promise what a NaN gives.
        self.code.builder.exact |= matches!(op, G::NMin | G::NMax | G::NClamp);
        if let Some(op) = plain_op(op) {
            return self.plain(inst, FIRST, op);
        }
        if let Some(formula) = transcendental(op) {
            return self.componentwise(inst, FIRST, &mut |code, args| math::in_single(code, args, formula));
        }
        match op {
            G::FClamp | G::NClamp => self.clamp(inst, [A::Fmax, A::Fmin]),
            G::UClamp => self.clamp(inst, [A::Umax, A::Umin]),
            G::SClamp => self.clamp(inst, [A::Imax, A::Imin]),
            G::SSign => self.componentwise(inst, FIRST, &mut |code, [x]| {
                let raised = code.with_constant(A::Imax, x, u64::MAX);
                code.with_constant(A::Imin, raised, 1)
            }),
            G::Fract => self.componentwise(inst, FIRST, &mut |code, [x]| {
                let whole = code.alu(A::Ffloor, &[x]);
                code.fsub(x, whole)
            }),
            G::Radians => self.componentwise(inst, FIRST, &mut |code, [x]| code.with_float(A::Fmul, x, PI / 180.0)),
            G::Degrees => self.componentwise(inst, FIRST, &mut |code, [x]| code.with_float(A::Fmul, x, 180.0 / PI)),
            G::Atan2 => self.componentwise(inst, FIRST, &mut |code, args| math::in_single(code, args, math::atan2)),
            G::FMix => self.componentwise(inst, FIRST, &mut math::mix),
            G::Step => self.componentwise(inst, FIRST, &mut math::step),
            G::SmoothStep => self.componentwise(inst, FIRST, &mut math::smooth_step),
            // Vulkan allows two roundings. Doubles are in software, where one costs no more.
            G::Fma => self.componentwise(inst, FIRST, &mut |code, [a, b, c]| {
                if code.width(a) == 64 {
                    return code.alu(A::Ffma, &[a, b, c]);
                }
                let product = code.fmul(a, b);
                code.fadd(product, c)
            }),
            G::Ldexp => self.componentwise(inst, FIRST, &mut |code, [x, exponent]| {
                let exponent = code.nearest_word(exponent);
                code.alu(A::Fldexp, &[x, exponent])
            }),
            G::FindILsb => self.find_bit(inst, math::lowest_bit),
            G::FindUMsb => self.find_bit(inst, math::highest_bit),
            G::FindSMsb => self.find_bit(inst, math::highest_signed_bit),
            G::Modf | G::ModfStruct | G::Frexp | G::FrexpStruct => self.split_float(op, inst),
            G::Determinant => self.determinant(inst, inst.word(FIRST)?),
            G::MatrixInverse => self.inverse(inst, inst.word(FIRST)?),
            G::PackDouble2x32 | G::UnpackDouble2x32 => self.bitcast(inst, FIRST),
            G::InterpolateAtCentroid => self.interpolate(inst, Sampling::Centroid),
            G::InterpolateAtSample => self.interpolate(inst, Sampling::AtSample),
            G::InterpolateAtOffset => self.interpolate(inst, Sampling::AtOffset),
            _ => {
                let is_geometric = (G::Length..=G::Refract).contains(&op);
                let lanes = if is_geometric { self.geometric(op, inst)? } else { self.packing(op, inst)? };
                self.define(inst, &lanes)
            }
        }
    }

    fn clamp(&mut self, inst: Instruction<'m>, ops: [A; 2]) -> Result<()> {
        self.componentwise(inst, FIRST, &mut |code, args| math::clamp(code, ops, args))
    }

    fn find_bit(&mut self, inst: Instruction<'m>, find: fn(&mut Code, Value) -> Value) -> Result<()> {
        let width = self.result_leaf(inst)?.0.bits;
        self.componentwise(inst, FIRST, &mut |code, [x]| {
            let position = find(code, x);
            code.resize(A::I2i, width, position)
        })
    }

    /// The second part of the result goes in a struct, or through a pointer.
    fn split_float(&mut self, op: G, inst: Instruction<'m>) -> Result<()> {
        let pointer = if matches!(op, G::Modf | G::Frexp) { Some(self.pointer(inst.word(FIRST + 1)?)?) } else { None };
        let second_type = match pointer {
            Some(pointer) => pointer.ty,
            None => self.types.part(self.result_type(inst)?, 1)?.0,
        };
        let Some((second, _)) = self.types[second_type].leaf else { malformed!("its second result is not a number") };
        let lanes = self.lanes(inst.word(FIRST)?)?;
        let code = &mut self.code;
        let split = lanes.into_iter().map(|x| {
            if matches!(op, G::Modf | G::ModfStruct) {
                let whole = code.alu(A::Ftrunc, &[x]);
                return (code.fsub(x, whole), whole);
            }
            let (significand, exponent) = math::frexp(code, x);
            (significand, code.resize(A::I2i, second.bits, exponent))
        });
        let (firsts, seconds): (Lanes, Lanes) = split.unzip();
        let Some(pointer) = pointer else { return self.define(inst, &[firsts.as_slice(), &seconds].concat()) };
        let start = self.parts.len();
        self.parts.extend(seconds.into_iter().map(Part::Value));
        self.store(pointer, self.run_from(start))?;
        self.define(inst, &firsts)
    }

    fn packing(&mut self, op: G, inst: Instruction<'m>) -> Result<Lanes> {
        let operand = inst.word(FIRST)?;
        let signed = matches!(op, G::PackSnorm4x8 | G::PackSnorm2x16 | G::UnpackSnorm4x8 | G::UnpackSnorm2x16);
        let word = match op {
            G::PackSnorm4x8 | G::PackUnorm4x8 => {
                let lanes = self.array::<4>(operand)?;
                math::pack_normalised(&mut self.code, &lanes, signed)
            }
            G::PackSnorm2x16 | G::PackUnorm2x16 => {
                let lanes = self.array::<2>(operand)?;
                math::pack_normalised(&mut self.code, &lanes, signed)
            }
            G::PackHalf2x16 => {
                let lanes = self.array::<2>(operand)?;
                self.code.alu(A::PackHalves, &lanes)
            }
            G::UnpackSnorm4x8 | G::UnpackUnorm4x8 | G::UnpackSnorm2x16 | G::UnpackUnorm2x16 => {
                let bits = if matches!(op, G::UnpackSnorm4x8 | G::UnpackUnorm4x8) { 8 } else { 16 };
                let word = self.scalar_of(operand, 32)?;
                return Ok(math::unpack_normalised(&mut self.code, word, bits, signed));
            }
            G::UnpackHalf2x16 => {
                let word = self.scalar(operand)?;
                return Ok([A::HalfLow, A::HalfHigh].into_iter().map(|half| self.code.alu(half, &[word])).collect());
            }
            _ => unsupported!("the GLSL.std.450 instruction {op:?}"),
        };
        Ok([word].into_iter().collect())
    }

    fn geometric(&mut self, op: G, inst: Instruction<'m>) -> Result<Lanes> {
        if matches!(op, G::Length | G::Normalize) {
            let (vector, code) = (self.lanes(inst.word(FIRST)?)?, &mut self.code);
            if op == G::Length {
                return Ok([math::length(code, &vector)].into_iter().collect());
            }
            let squared = math::dot(code, &vector, &vector);
            let scale = code.alu(A::Frsqrt, &[squared]);
            return Ok(vector.iter().map(|&lane| code.fmul(lane, scale)).collect());
        }
        let (a, b) = self.lane_pair(inst, FIRST)?;
        Ok(match op {
            G::Distance => {
                let difference: Lanes = core::iter::zip(a, b).map(|(a, b)| self.code.fsub(a, b)).collect();
                [math::length(&mut self.code, &difference)].into_iter().collect()
            }
            G::Cross => {
                require!(a.len() == 3, "a cross product needs 3 components, not {}", a.len());
                let component =
                    |(i, j): (usize, usize)| math::difference_of_products(&mut self.code, [a[i], b[j]], [b[i], a[j]]);
                [(1, 2), (2, 0), (0, 1)].into_iter().map(component).collect()
            }
            G::FaceForward => {
                let (incident, reference) = self.lane_pair(inst, FIRST + 1)?;
                let code = &mut self.code;
                let cosine = math::dot(code, &reference, &incident);
                let faces = code.with_float(A::Flt, cosine, 0.0);
                let flipped: Lanes = a.iter().map(|&normal| code.fneg(normal)).collect();
                core::iter::zip(a, flipped).map(|(normal, flipped)| code.select(faces, normal, flipped)).collect()
            }
            G::Reflect => {
                let code = &mut self.code;
                let cosine = math::dot(code, &b, &a);
                let doubled = code.fadd(cosine, cosine);
                let along: Lanes = b.iter().map(|&normal| code.fmul(doubled, normal)).collect();
                core::iter::zip(a, along).map(|(incident, along)| code.fsub(incident, along)).collect()
            }
            _ => {
                let eta = self.scalar(inst.word(FIRST + 2)?)?;
                math::refract(&mut self.code, &a, &b, eta)
            }
        })
    }
}
