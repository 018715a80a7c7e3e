//! Taking doubles apart, and rounding the parts of a result.

use crate::term::Term;
use qpuc_ir::AluOp;

pub(super) const INFINITY: u64 = f64::INFINITY.to_bits();
pub(super) const NAN: u64 = INFINITY | 1 << 51;
const FRACTION: u64 = (1 << 52) - 1;

/// The sign, as the top bit of a word.
pub(super) fn sign(double: Term<'_>) -> Term<'_> {
    double.high() & (1 << 31)
}

/// Gives such a sign to a positive single or double.
pub(super) fn with_sign<'a>(size: Term<'a>, sign: Term<'a>) -> Term<'a> {
    if size.width == 64 { Term::pair(size.low(), size.high() | sign) } else { size | sign }
}

pub(super) fn magnitude(double: Term<'_>) -> Term<'_> {
    double & double.like(u64::MAX >> 1)
}

pub(super) fn exponent_field(double: Term<'_>) -> Term<'_> {
    magnitude(double).high() >> 20
}

pub(super) fn is_zero(double: Term<'_>) -> Term<'_> {
    magnitude(double).ieq(0)
}

/// Whether it is infinite or NaN.
pub(super) fn is_special(double: Term<'_>) -> Term<'_> {
    exponent_field(double).ieq(0x7ff)
}

pub(super) fn is_nan(double: Term<'_>) -> Term<'_> {
    sticky_high(magnitude(double)).ugt(0x7ff0_0000)
}

/// The high word, with its last bit set if the low word has any.
pub(super) fn sticky_high(wide: Term<'_>) -> Term<'_> {
    wide.high() | wide.low().umin(1)
}

/// Sets the last bit if any bit was lost below it, so that rounding can tell a tie from a near miss.
pub(super) fn with_sticky<'a>(kept: Term<'a>, lost: Term<'a>) -> Term<'a> {
    kept | (lost.low() | lost.high()).umin(1).resize(kept.width)
}

/// Shifts right by any count, with a sticky last bit. The term's top bit is clear.
pub(super) fn shift_right_sticky<'a>(term: Term<'a>, count: Term<'a>) -> Term<'a> {
    let count = count.umin(u32::from(term.width) - 1);
    let kept = term >> count;
    with_sticky(kept, term ^ (kept << count))
}

/// A positive number: `significand * 2^(exponent - 1022 - 62)`.
#[derive(Clone, Copy)]
pub(super) struct Parts<'a> {
    /// A signed word: one less than the exponent field, as packing adds the leading one to it.
    pub exponent: Term<'a>,
    /// Its leading one is bit 62, which leaves ten bits below a double's last.
    pub significand: Term<'a>,
}

impl<'a> Parts<'a> {
    /// The parts of any finite double; those of a subnormal are not normalised.
    pub fn stored(double: Term<'a>) -> Self {
        let exponent = exponent_field(double).umax(1) - 1;
        let high = (magnitude(double).high() - (exponent << 20)).at_most((1 << 21) - 1);
        Self { exponent, significand: Term::pair(double.low(), high) << 10 }
    }

    /// The parts of any finite double. Zero has a significand of zero.
    pub fn normalised(double: Term<'a>) -> Self {
        Self::stored(double).normalise()
    }

    /// The parts of a normal double. Zero and the subnormals come out as other numbers below 2^-1022.
    pub fn taken_as_normal(double: Term<'a>) -> Self {
        let significand = ((double & double.like(FRACTION)) | double.like(FRACTION + 1)) << 10;
        Self { exponent: exponent_field(double) - 1, significand }
    }

    /// Brings the leading one up to bit 62.
    pub fn normalise(self) -> Self {
        self.shift_left(self.significand.unary(AluOp::Clz) - 1)
    }

    /// Brings a leading one at bit 61 or 62 to bit 62.
    pub fn normalise_once(self) -> Self {
        self.shift_left((self.significand.high().unary(AluOp::Clz) - 1) & 1)
    }

    pub fn shift_left(self, count: Term<'a>) -> Self {
        Self { exponent: self.exponent - count, significand: self.significand << count }
    }

    /// The nearest float of this width, ties to even. It may be subnormal or infinite.
    pub fn round(self, width: u8) -> Term<'a> {
        let (exponent, significand) = self.for_width(width);
        let significand = shift_right_sticky(significand, (-exponent).imax(0));
        overflow(pack(exponent.imax(0), significand, width), exponent)
    }

    /// The nearest float of this width, for a number whose result is known to be neither subnormal nor infinite.
    pub fn round_in_range(self, width: u8) -> Term<'a> {
        let (exponent, significand) = self.for_width(width);
        pack(exponent, significand, width)
    }

    /// The exponent with that format's bias, and the significand in as few words as it needs.
    fn for_width(self, width: u8) -> (Term<'a>, Term<'a>) {
        let bias = (1 << (u32::from(width) - fraction_bits(width) - 2)) - 1;
        (self.exponent - (1023 - bias), if width == 64 { self.significand } else { sticky_high(self.significand) })
    }
}

fn fraction_bits(width: u8) -> u32 {
    match width {
        16 => 10,
        32 => 23,
        _ => 52,
    }
}

/// Rounds and packs. A carry out of the significand raises the exponent, as it should.
fn pack<'a>(exponent: Term<'a>, significand: Term<'a>, width: u8) -> Term<'a> {
    let spare = u32::from(significand.width) - 2 - fraction_bits(width);
    let increment = ((significand.low() >> spare) & 1) + ((1 << (spare - 1)) - 1);
    let rounded = (significand + increment.resize(significand.width)) >> spare;
    (rounded + (exponent.resize(significand.width) << fraction_bits(width))).resize(width)
}

/// Infinity, if the exponent from which the float was packed is too large for it.
pub(super) fn overflow<'a>(float: Term<'a>, exponent: Term<'a>) -> Term<'a> {
    let all_ones = float.mask() >> 1 >> fraction_bits(float.width);
    float.unless(exponent.like(all_ones - 1).ile(exponent), f64::INFINITY)
}
