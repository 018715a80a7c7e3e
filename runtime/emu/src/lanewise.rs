//! Ops within each lane that all chips have, and the ways in which undefined bits spread through an op.

use crate::vector::{LANES, TrackedWord, Vector};

#[inline]
pub(crate) fn each(a: &Vector, b: &Vector, op: impl Fn(TrackedWord, TrackedWord) -> TrackedWord) -> Vector {
    Vector::from_fn(|lane| op(a.get(lane), b.get(lane)))
}

#[inline]
pub(crate) fn all_if_any(undefined: u32) -> u32 {
    u32::from(undefined != 0).wrapping_neg()
}

/// An op that only moves, copies and clears bits, so that undefined bits go the same way.
#[inline]
pub(crate) fn moved(a: &Vector, b: &Vector, op: impl Fn(u32, u32) -> u32) -> Vector {
    each(a, b, |a, b| TrackedWord { bits: op(a.bits, b.bits), undefined: op(a.undefined, b.undefined) })
}

/// An op in which a bit reaches only the bits above it.
#[inline]
pub(crate) fn carrying(a: &Vector, b: &Vector, op: impl Fn(u32, u32) -> u32) -> Vector {
    each(a, b, |a, b| {
        let undefined = a.undefined | b.undefined;
        TrackedWord { bits: op(a.bits, b.bits), undefined: undefined | undefined.wrapping_neg() }
    })
}

/// An op in which any bit may reach any other.
#[inline]
pub(crate) fn whole(a: &Vector, b: &Vector, op: impl Fn(u32, u32) -> u32) -> Vector {
    each(a, b, |a, b| TrackedWord { bits: op(a.bits, b.bits), undefined: all_if_any(a.undefined | b.undefined) })
}

#[inline]
pub(crate) fn shifted(a: &Vector, count: &Vector, op: impl Fn(u32, u32) -> u32) -> Vector {
    let shift = |a: TrackedWord, count: TrackedWord| TrackedWord {
        bits: op(a.bits, count.bits),
        undefined: op(a.undefined, count.bits) | all_if_any(count.undefined & 31),
    };
    // Most counts are the same in every lane, and most hosts have vector shifts only for that case.
    let first = count.get(0);
    let differing = |lane| count.bits[lane] ^ first.bits | count.undefined[lane] ^ first.undefined;
    if (0..LANES).fold(0, |any, lane| any | differing(lane)) == 0 {
        each(a, a, |a, _| shift(a, first))
    } else {
        each(a, count, shift)
    }
}

#[inline]
pub(crate) fn not(a: &Vector) -> Vector {
    each(a, a, |a, _| TrackedWord { bits: !a.bits, ..a })
}

#[inline]
pub(crate) fn and(a: &Vector, b: &Vector) -> Vector {
    each(a, b, |a, b| TrackedWord {
        bits: a.bits & b.bits,
        undefined: (a.undefined | b.undefined) & (a.bits | a.undefined) & (b.bits | b.undefined),
    })
}

#[inline]
pub(crate) fn or(a: &Vector, b: &Vector) -> Vector {
    each(a, b, |a, b| TrackedWord {
        bits: a.bits | b.bits,
        undefined: (a.undefined | b.undefined) & (!a.bits | a.undefined) & (!b.bits | b.undefined),
    })
}

#[inline]
pub(crate) fn xor(a: &Vector, b: &Vector) -> Vector {
    each(a, b, |a, b| TrackedWord { bits: a.bits ^ b.bits, undefined: a.undefined | b.undefined })
}

/// The low 32 bits of the product.
pub(crate) fn multiply(a: &Vector, b: &Vector) -> Vector {
    carrying(a, b, u32::wrapping_mul)
}

/// The same, of the unsigned low 24 bits.
pub(crate) fn multiply_24(a: &Vector, b: &Vector) -> Vector {
    let low = |value| moved(value, value, |bits, _| bits & 0xff_ffff);
    multiply(&low(a), &low(b))
}
