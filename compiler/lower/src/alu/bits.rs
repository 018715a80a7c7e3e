//! Bit fields of any width, and counting and reversing the bits of a word.

use crate::term::Term;
use qpuc_ir::AluOp;

/// `count` ones at the low end of a term like the model.
fn ones<'a>(model: Term<'a>, count: Term<'a>) -> Term<'a> {
    // A shift by the whole width wraps to none, and the last term turns the 0 that this gives into all ones.
    (model.like(1) << count) - 1 - (count >> model.width.ilog2()).resize(model.width)
}

pub(super) fn extract<'a>(source: Term<'a>, offset: Term<'a>, count: Term<'a>) -> Term<'a> {
    (source >> offset) & ones(source, count)
}

pub(super) fn extract_signed<'a>(source: Term<'a>, offset: Term<'a>, count: Term<'a>) -> Term<'a> {
    // Shift counts wrap, so a negated count is the width less the count.
    let spare = |bits: Term<'a>| if bits.constant().is_some() { -bits % u32::from(source.width) } else { -bits };
    let spare_bits = spare(count);
    let above = if count.constant().is_some() { spare(count + offset) } else { spare_bits - offset };
    (source << above).ishr(spare_bits).unless(count.ieq(0), 0)
}

pub(super) fn insert<'a>(base: Term<'a>, field: Term<'a>, offset: Term<'a>, count: Term<'a>) -> Term<'a> {
    let low_ones = ones(base, count);
    let mask = low_ones << offset;
    if mask.constant().is_some() {
        (base & !mask) | ((field & low_ones) << offset)
    } else {
        base ^ ((base ^ (field << offset)) & mask)
    }
}

pub(super) fn count(word: Term<'_>) -> Term<'_> {
    let pairs = word - ((word >> 1) & 0x5555_5555);
    let nibbles = (pairs & 0x3333_3333) + ((pairs >> 2) & 0x3333_3333);
    let bytes = (nibbles + (nibbles >> 4)) & 0x0f0f_0f0f;
    ((bytes * 0x0101_0101) >> 24).at_most(32)
}

pub(super) fn reverse<'a>(word: Term<'a>) -> Term<'a> {
    // Moving one of each pair past the other, by twice its size, swaps them and leaves the word rotated by that size.
    let swap = |word: Term<'a>, (size, even): (u32, u32)| {
        let moved = word & even;
        (word ^ moved) | moved.binary(AluOp::Ror, 32 - 2 * size)
    };
    let steps = [(1, 0x5555_5555_u32), (2, 0x3333_3333), (4, 0x0f0f_0f0f), (8, 0x00ff_00ff)];
    let (word, rotation) = steps.into_iter().fold((word, 0), |(word, rotation), (size, even)| {
        (swap(word, (size, even.rotate_left(rotation))), rotation + size)
    });
    word.binary(AluOp::Ror, rotation + 16)
}
