//! Enums whose variants have a spelling, so that the printer and the parser read one table.

/// An enum whose every variant is one word of the text form.
pub trait Keyword: Copy + 'static {
    const ALL: &'static [Self];

    fn keyword(self) -> &'static str;

    fn from_keyword(word: &str) -> Option<Self> {
        Self::ALL.iter().copied().find(|variant| variant.keyword() == word)
    }
}

macro_rules! keywords {
    ($(#[$meta:meta])* pub enum $name:ident { $($(#[$doc:meta])* $variant:ident = $word:literal,)* }) => {
        $(#[$meta])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub enum $name { $($(#[$doc])* $variant,)* }

        impl $crate::Keyword for $name {
            const ALL: &'static [Self] = &[$(Self::$variant,)*];

            fn keyword(self) -> &'static str {
                match self { $(Self::$variant => $word,)* }
            }
        }

        impl core::fmt::Display for $name {
            fn fmt(&self, f: &mut core::fmt::Formatter<'_>) -> core::fmt::Result {
                f.write_str($crate::Keyword::keyword(*self))
            }
        }
    };
}
