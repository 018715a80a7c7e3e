//! The comparisons that depth tests, stencil tests and samplers share.

use crate::table::field_enums;

field_enums! {
    /// Compares an incoming value, on the left, with a stored one.
    pub enum Comparison {
        Never = 0, Less = 1, Equal = 2, LessOrEqual = 3, Greater = 4, NotEqual = 5, GreaterOrEqual = 6, Always = 7,
    }
}

impl Comparison {
    pub fn holds<T: PartialOrd>(self, incoming: T, stored: T) -> bool {
        match self {
            Self::Never => false,
            Self::Less => incoming < stored,
            Self::Equal => incoming == stored,
            Self::LessOrEqual => incoming <= stored,
            Self::Greater => incoming > stored,
            Self::NotEqual => incoming != stored,
            Self::GreaterOrEqual => incoming >= stored,
            Self::Always => true,
        }
    }
}
