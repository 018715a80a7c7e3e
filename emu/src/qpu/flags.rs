//! Flags, in a logic of three values: set, clear and undefined.

use std::ops::{BitAnd, Not};

use qpuc_isa::v3d::{Cond, FlagTest, FlagUpdate, FlagUse, Op};

use crate::error::{Error, Result};
use crate::vector::{LaneMask, Vector, Word, has_lane, mask_where};

/// A truth value for each lane. A lane in neither mask is undefined.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Truth {
    set: LaneMask,
    clear: LaneMask,
}

impl Truth {
    pub const ALL: Self = Self::known(!0);
    const UNDEFINED: Self = Self { set: 0, clear: 0 };

    pub const fn known(set: LaneMask) -> Self {
        Self { set, clear: !set }
    }

    fn new(set: LaneMask, undefined: LaneMask) -> Self {
        Self { set: set & !undefined, clear: !set & !undefined }
    }

    /// The lanes of `value` that are zero. One defined bit that is set decides against.
    pub fn is_zero(value: &Vector) -> Self {
        Self {
            set: mask_where(|lane| value.bits[lane] | value.undefined[lane] == 0),
            clear: mask_where(|lane| value.bits[lane] & !value.undefined[lane] != 0),
        }
    }

    pub fn undefined(self) -> LaneMask {
        !(self.set | self.clear)
    }

    /// The lanes that are surely set.
    pub fn set(self) -> LaneMask {
        self.set
    }

    /// The lanes that are set, or an error if an undefined lane would decide `what`.
    pub fn decide(self, what: &str) -> Result<LaneMask> {
        match self.undefined() {
            0 => Ok(self.set),
            lanes => Err(Error::undefined(format!("{what} in lane {}", lanes.trailing_zeros()))),
        }
    }

    /// Whether any lane is set. One that surely is makes the undefined ones irrelevant.
    pub fn any(self, what: &str) -> Result<bool> {
        Ok(self.set != 0 || self.decide(what)? != 0)
    }

    /// `then` in the lanes that are set, and `otherwise` in those that are clear.
    #[inline]
    pub fn select(self, then: &Vector, otherwise: &Vector) -> Vector {
        Vector::from_fn(|lane| {
            let spread = |mask| u32::from(has_lane(mask, lane)).wrapping_neg();
            let (set, clear, a, b) = (spread(self.set), spread(self.clear), then.get(lane), otherwise.get(lane));
            Word {
                bits: a.bits & set | b.bits & !set,
                undefined: a.undefined & !clear | b.undefined & !set | (a.bits ^ b.bits) & !(set | clear),
            }
        })
    }

    /// `bits` in the lanes that are set, and 0 in those that are clear.
    pub fn as_bits(self, bits: u32) -> Vector {
        self.select(&Vector::splat(Word::new(bits)), &Vector::ZERO)
    }
}

impl Not for Truth {
    type Output = Self;
    fn not(self) -> Self {
        Self { set: self.clear, clear: self.set }
    }
}

impl BitAnd for Truth {
    type Output = Self;
    fn bitand(self, other: Self) -> Self {
        Self { set: self.set & other.set, clear: self.clear | other.clear }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Flags {
    pub a: Truth,
    pub b: Truth,
}

impl Flags {
    pub const UNDEFINED: Self = Self { a: Truth::UNDEFINED, b: Truth::UNDEFINED };

    /// The lanes that an op writes.
    #[inline]
    pub fn passing(self, flags: FlagUse) -> Truth {
        match flags.cond() {
            None => Truth::ALL,
            Some(Cond::IfA) => self.a,
            Some(Cond::IfB) => self.b,
            Some(Cond::IfNotA) => !self.a,
            Some(Cond::IfNotB) => !self.b,
        }
    }

    /// Applies the push or update of an op that made `result` from `a` and `b`.
    #[inline]
    pub fn apply(&mut self, flags: FlagUse, op: Op, [a, b, result]: [&Vector; 3]) {
        match flags {
            FlagUse::None | FlagUse::If(_) => {}
            FlagUse::Push(test) => *self = Self { a: outcome(test, op, a, b, result), b: self.a },
            FlagUse::Update(update, test) => {
                let test = outcome(test, op, a, b, result);
                self.a = match update {
                    FlagUpdate::And => self.a & test,
                    FlagUpdate::AndNot => self.a & !test,
                    FlagUpdate::NorNot => !self.a & test,
                    FlagUpdate::Nor => !self.a & !test,
                };
            }
        }
    }
}

/// A test that nothing public pins down is undefined.
fn outcome(test: FlagTest, op: Op, a: &Vector, b: &Vector, result: &Vector) -> Truth {
    match (op, test) {
        (Op::Fcmp, FlagTest::Zero) => compare_floats(a, b, |a, b| a == b),
        (Op::Fcmp, FlagTest::Negative) => compare_floats(a, b, |a, b| a < b),
        (Op::Fcmp, FlagTest::Carry) => compare_floats(a, b, |a, b| a <= b),
        (Op::Fmov, FlagTest::Zero) => compare_floats(a, a, |a, _| a == 0.0),
        (Op::Fmov, FlagTest::Negative) => compare_floats(a, a, |a, _| a < 0.0),
        (Op::Add, FlagTest::Carry) => compare(a, b, |a, b| a.overflowing_add(b).1),
        (Op::Sub, FlagTest::Carry) => compare(a, b, |a, b| a < b),
        (Op::Min, FlagTest::Carry) => compare(a, b, |a, b| a as i32 > b as i32),
        (_, FlagTest::Carry) => Truth::UNDEFINED,
        _ if !op.defines_flag(test) => Truth::UNDEFINED,
        (_, FlagTest::Zero) => Truth::is_zero(result),
        (_, FlagTest::Negative) => Truth::new(
            mask_where(|lane| result.bits[lane] >> 31 != 0),
            mask_where(|lane| result.undefined[lane] >> 31 != 0),
        ),
    }
}

#[inline]
fn compare(a: &Vector, b: &Vector, test: impl Fn(u32, u32) -> bool) -> Truth {
    let undefined = mask_where(|lane| a.undefined[lane] | b.undefined[lane] != 0);
    Truth::new(mask_where(|lane| test(a.bits[lane], b.bits[lane])), undefined)
}

#[inline]
fn compare_floats(a: &Vector, b: &Vector, test: impl Fn(f32, f32) -> bool) -> Truth {
    compare(a, b, |a, b| test(f32::from_bits(a), f32::from_bits(b)))
}
