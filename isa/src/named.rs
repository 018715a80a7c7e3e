//! The enums that make up instructions, and their spellings.

use core::fmt::{self, Display, Formatter};

/// Declares an enum whose variants have a spelling in assembly text, with `ALL`, `name`, `from_name` and `Display`.
macro_rules! named_enum {
    (
        $(#[$meta:meta])*
        pub enum $enum:ident { $($(#[$variant_meta:meta])* $variant:ident = $name:literal),* $(,)? }
    ) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        $(#[$meta])*
        pub enum $enum { $($(#[$variant_meta])* $variant,)* }

        impl $enum {
            /// Every variant, indexed by its discriminant.
            pub const ALL: &'static [Self] = &[$(Self::$variant,)*];

            pub const fn name(self) -> &'static str {
                match self { $(Self::$variant => $name,)* }
            }

            pub fn from_name(name: &str) -> Option<Self> {
                match name { $($name => Some(Self::$variant),)* _ => None }
            }
        }

        impl core::fmt::Display for $enum {
            fn fmt(&self, f: &mut core::fmt::Formatter<'_>) -> core::fmt::Result {
                f.pad(self.name())
            }
        }
    };
}

/// Implements `From` for each variant that only wraps another type.
macro_rules! wrap {
    ($($inner:ident => $outer:ident::$variant:ident),*) => {$(
        impl From<$inner> for $outer {
            fn from(inner: $inner) -> Self {
                Self::$variant(inner)
            }
        }
    )*};
}

/// A dot and a name, or nothing if the name is empty.
pub(crate) struct Suffix(pub &'static str);

impl Display for Suffix {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        if self.0.is_empty() { Ok(()) } else { write!(f, ".{}", self.0) }
    }
}
