//! One scalar in each invocation of a subgroup.

use super::LANES;

/// A bit for each lane.
pub(super) type Mask = u16;

/// The lanes in a mask, lowest first.
pub(super) fn lanes(mut mask: Mask) -> impl Iterator<Item = usize> + Clone {
    core::iter::from_fn(move || {
        let lane = (mask != 0).then(|| mask.trailing_zeros() as usize);
        mask &= mask.wrapping_sub(1);
        lane
    })
}

#[derive(Clone, Copy)]
pub(super) struct Lanes {
    pub bits: [u64; LANES],
    pub defined: Mask,
}

impl Lanes {
    pub const UNDEFINED: Self = Self { bits: [0; LANES], defined: 0 };

    pub fn splat(bits: u64) -> Self {
        Self { bits: [bits; LANES], defined: Mask::MAX }
    }

    /// Lanes outside the mask are undefined.
    #[inline]
    pub fn from_fn(mask: Mask, mut value: impl FnMut(usize) -> Option<u64>) -> Self {
        let mut result = Self::UNDEFINED;
        lanes(mask).for_each(|lane| result.set(lane, value(lane)));
        result
    }

    #[inline]
    pub fn get(&self, lane: usize) -> Option<u64> {
        (self.defined >> lane & 1 != 0).then_some(self.bits[lane])
    }

    #[inline]
    pub fn set(&mut self, lane: usize, value: Option<u64>) {
        self.bits[lane] = value.unwrap_or(0);
        self.defined = self.defined & !(1 << lane) | Mask::from(value.is_some()) << lane;
    }

    pub fn assign(&mut self, mask: Mask, from: &Self) {
        lanes(mask).for_each(|lane| self.bits[lane] = from.bits[lane]);
        self.defined = self.defined & !mask | from.defined & mask;
    }

    /// The lanes of the mask in which a boolean holds, if it is defined in all of them.
    pub fn truths(&self, mask: Mask) -> Option<Mask> {
        (self.defined & mask == mask).then(|| lanes(mask).map(|lane| (self.bits[lane] as Mask) << lane).sum())
    }
}
