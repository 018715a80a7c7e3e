//! The ops, their carries, and the packs and unpacks.

use half::f16;
use qpuc_isa::vc4::{Op, Pack, Unpack};

use super::float;
use crate::lanewise::{all_if_any, and, carrying, each, moved, multiply_24, not, or, shifted, whole, xor};
use crate::truth::Truth;
use crate::vector::{TrackedWord, Vector};

const EVERY_BYTE: u32 = 0x0101_0101;

pub(super) fn compute(op: Op, a: &Vector, b: &Vector) -> Vector {
    match op {
        // Its port gives whatever it last carried.
        Op::Nop => Vector::UNDEFINED,
        Op::Fadd => whole(a, b, float::add),
        Op::Fsub => whole(a, b, float::subtract),
        Op::Fmul => whole(a, b, float::multiply),
        Op::Fmin => whole(a, b, float::minimum),
        Op::Fmax => whole(a, b, float::maximum),
        Op::Fminabs => whole(a, b, |a, b| float::minimum(float::magnitude(a), float::magnitude(b))),
        Op::Fmaxabs => whole(a, b, |a, b| float::maximum(float::magnitude(a), float::magnitude(b))),
        Op::Ftoi => whole(a, a, |a, _| float::to_integer(a)),
        Op::Itof => whole(a, a, |a, _| float::from_integer(a)),
        Op::Add => carrying(a, b, u32::wrapping_add),
        Op::Sub => carrying(a, b, u32::wrapping_sub),
        Op::Shr => shifted(a, b, u32::wrapping_shr),
        Op::Asr => shifted(a, b, |a, count| (a as i32).wrapping_shr(count) as u32),
        Op::Ror => shifted(a, b, u32::rotate_right),
        Op::Shl => shifted(a, b, u32::wrapping_shl),
        Op::Min => whole(a, b, |a, b| (a as i32).min(b as i32) as u32),
        Op::Max => whole(a, b, |a, b| (a as i32).max(b as i32) as u32),
        Op::And => and(a, b),
        Op::Or => or(a, b),
        Op::Xor => xor(a, b),
        Op::Not => not(a),
        Op::Clz => whole(a, a, |a, _| a.leading_zeros()),
        Op::Mul24 => multiply_24(a, b),
        Op::V8muld => bytewise(a, b, |a, b| (a * b + 127) / 255),
        Op::V8min => bytewise(a, b, u32::min),
        Op::V8max => bytewise(a, b, u32::max),
        Op::V8adds => bytewise(a, b, |a, b| (a + b).min(0xff)),
        Op::V8subs => bytewise(a, b, u32::saturating_sub),
    }
}

#[inline]
fn bytewise(a: &Vector, b: &Vector, op: impl Fn(u32, u32) -> u32) -> Vector {
    each(a, b, |a, b| {
        let (a, b) = (a.bytes(), b.bytes());
        let byte = |i: usize| TrackedWord {
            bits: op(a[i].bits, b[i].bits),
            undefined: all_if_any(a[i].undefined | b[i].undefined),
        };
        TrackedWord::from_bytes(std::array::from_fn(byte))
    })
}

/// The C flag. No source describes that of the mul ALU's own ops.
pub(super) fn carry(op: Op, [a, b, result]: [&Vector; 3]) -> Truth {
    let out =
        |bit: fn(u32, u32) -> u32| Truth::compare(a, b, |a, count| count % 32 != 0 && bit(a, count % 32) & 1 != 0);
    match op {
        Op::Fadd | Op::Fsub | Op::Itof => Truth::compare(result, result, |result, _| float::is_greater(result, 0)),
        Op::Fmin | Op::Fmax => Truth::compare(a, b, float::is_greater),
        Op::Fminabs | Op::Fmaxabs => {
            Truth::compare(a, b, |a, b| float::is_greater(float::magnitude(a), float::magnitude(b)))
        }
        Op::Add => Truth::compare(a, b, |a, b| a.overflowing_add(b).1),
        Op::Sub => Truth::compare(a, b, |a, b| a < b),
        Op::Shr | Op::Asr => out(|a, count| a >> (count - 1)),
        Op::Shl => out(|a, count| a >> (32 - count)),
        Op::Min | Op::Max => Truth::compare(a, b, |a, b| a as i32 > b as i32),
        Op::Ftoi | Op::Ror | Op::And | Op::Or | Op::Xor | Op::Not | Op::Clz | Op::V8adds | Op::V8subs => !Truth::ALL,
        Op::Nop | Op::Fmul | Op::Mul24 | Op::V8muld | Op::V8min | Op::V8max => Truth::UNDEFINED,
    }
}

pub(super) fn unpack(a: &Vector, unpack: Unpack, to_float: bool) -> Vector {
    let field = |shift: u32, mask: u32| moved(a, a, |a, _| a >> shift & mask);
    let (field, halves) = match unpack {
        Unpack::None => return *a,
        Unpack::TopByteReplicated => return moved(a, a, |a, _| (a >> 24) * EVERY_BYTE),
        Unpack::LowHalf => (field(0, 0xffff), true),
        Unpack::HighHalf => (field(16, 0xffff), true),
        byte => (field(8 * (byte as u32 - Unpack::Byte0 as u32), 0xff), false),
    };
    match (halves, to_float) {
        (true, true) => whole(&field, &field, |half, _| f16::from_bits(half as u16).to_f32().to_bits()),
        (true, false) => moved(&field, &field, |half, _| half as i16 as u32),
        (false, true) => whole(&field, &field, |byte, _| (byte as f32 / 255.0).to_bits()),
        (false, false) => field,
    }
}

/// The packed result of `op`, repeated across the word. The write keeps the part that [`Pack::mask`] names.
pub(super) fn pack(pack: Pack, op: Op, [a, b, result]: [&Vector; 3]) -> Vector {
    let convert = |to: &dyn Fn(u32) -> u32| whole(result, result, |bits, _| to(bits));
    let clamped = |min: i32, max: i32| convert(&|bits| (bits as i32).clamp(min, max) as u32);
    let halves = pack.mask().count_ones() == 16;
    let narrow = match (pack, op) {
        (Pack::Saturate, Op::Add) => return whole(a, b, |a, b| (a as i32).saturating_add(b as i32) as u32),
        (Pack::Saturate, Op::Sub) => return whole(a, b, |a, b| (a as i32).saturating_sub(b as i32) as u32),
        (Pack::None | Pack::Saturate, _) => return *result,
        _ if pack.is_unorm() => convert(&|bits| (float::value(bits).clamp(0.0, 1.0) * 255.0).round() as u32),
        _ if halves && op.writes_float() => convert(&|bits| f16::from_f32(f32::from_bits(bits)).to_bits().into()),
        _ if !pack.saturates() => *result,
        _ if halves => clamped(i16::MIN.into(), i16::MAX.into()),
        _ => clamped(0, u8::MAX.into()),
    };
    moved(&narrow, &narrow, |bits, _| if halves { (bits & 0xffff) * 0x1_0001 } else { (bits & 0xff) * EVERY_BYTE })
}

/// Moves lanes upwards, within each group of `width` of them.
pub(super) fn rotate(a: &Vector, lanes: usize, width: usize) -> Vector {
    Vector::from_fn(|lane| a.get(lane / width * width + lane.wrapping_sub(lanes) % width))
}
