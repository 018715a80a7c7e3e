//! Field values that are spelled as one word.

use crate::{Keyword, Kind, Scalar, Slot, TmuRegister, Type, XfbPlace, XfbRange};
use alloc::{
    format,
    string::{String, ToString},
    vec::Vec,
};
use core::fmt;

pub(super) trait Spelled: Sized + PartialEq {
    fn spell(&self) -> String;

    fn read(word: &str) -> Option<Self>;

    /// What an error message says that the word should have been.
    fn expected() -> String;
}

pub(super) fn one_of<'a>(words: impl Iterator<Item = &'a str>) -> String {
    format!("one of {}", words.collect::<Vec<_>>().join(", "))
}

impl<T: Keyword + PartialEq> Spelled for T {
    fn spell(&self) -> String {
        self.keyword().into()
    }

    fn read(word: &str) -> Option<Self> {
        Self::from_keyword(word)
    }

    fn expected() -> String {
        one_of(Self::ALL.iter().map(|variant| variant.keyword()))
    }
}

macro_rules! number_words {
    ($($number:ty),*) => {$(
        impl Spelled for $number {
            fn spell(&self) -> String {
                if u64::from(*self) > 0xffff { format!("{self:#x}") } else { self.to_string() }
            }

            fn read(word: &str) -> Option<Self> {
                word.strip_prefix("0x").map_or_else(|| word.parse(), |hex| Self::from_str_radix(hex, 16)).ok()
            }

            fn expected() -> String {
                format!("a number from 0 to {}", Self::MAX)
            }
        }
    )*};
}
number_words!(u8, u16, u32, u64);

const CHANNELS: [&str; 4] = ["x", "y", "z", "w"];

/// A component of a vector.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Channel(pub u8);

impl Spelled for Channel {
    fn spell(&self) -> String {
        CHANNELS.get(usize::from(self.0)).map_or_else(|| self.0.spell(), |&letter| letter.into())
    }

    fn read(word: &str) -> Option<Self> {
        CHANNELS.iter().position(|&letter| letter == word).map(|index| index as u8).or_else(|| u8::read(word)).map(Self)
    }

    fn expected() -> String {
        one_of(CHANNELS.into_iter())
    }
}

/// A set of components.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Mask(pub u8);

impl Spelled for Mask {
    fn spell(&self) -> String {
        match self.0 {
            1..16 => (0..4).filter(|index| self.0 >> index & 1 != 0).map(|index| CHANNELS[index]).collect(),
            other => other.spell(),
        }
    }

    fn read(word: &str) -> Option<Self> {
        u8::read(word).map(Self).or_else(|| (1..16).map(Self).find(|mask| mask.spell() == word))
    }

    fn expected() -> String {
        "some of the letters xyzw, in that order".into()
    }
}

/// Splits `f32x4` into its element and count.
fn split_vector(word: &str) -> Option<(&str, u8)> {
    match word.split_once('x') {
        Some((element, count)) => Some((element, count.parse().ok().filter(|count| (1..=4).contains(count))?)),
        None => Some((word, 1)),
    }
}

fn spell_vector(element: String, components: u8) -> String {
    if components == 1 { element } else { format!("{element}x{components}") }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.spell())
    }
}

impl Spelled for Type {
    fn spell(&self) -> String {
        if *self == Self::VOID { "void".into() } else { spell_vector(format!("b{}", self.bits), self.components) }
    }

    fn read(word: &str) -> Option<Self> {
        if word == "void" {
            return Some(Self::VOID);
        }
        let (element, components) = split_vector(word)?;
        let bits = element.strip_prefix('b')?.parse().ok().filter(|bits| matches!(bits, 1 | 8 | 16 | 32 | 64))?;
        Some(Self::vector(bits, components))
    }

    fn expected() -> String {
        "a type: b1, b8, b16, b32, b64, or a vector such as b32x4".into()
    }
}

const KIND_LETTERS: [(Kind, &str); 4] = [(Kind::Float, "f"), (Kind::Int, "i"), (Kind::Uint, "u"), (Kind::Bool, "bool")];

impl Spelled for Scalar {
    fn spell(&self) -> String {
        let letter: String = KIND_LETTERS.iter().filter(|row| row.0 == self.kind).map(|row| row.1).collect();
        if self.kind == Kind::Bool && self.bits == 1 { letter } else { format!("{letter}{}", self.bits) }
    }

    fn read(word: &str) -> Option<Self> {
        KIND_LETTERS.into_iter().find_map(|(kind, letter)| match word.strip_prefix(letter)? {
            "" if kind == Kind::Bool => Some(Self { kind, bits: 1 }),
            bits => Some(Self { kind, bits: bits.parse().ok()? }),
        })
    }

    fn expected() -> String {
        "a scalar type such as f32, i16, u8 or bool".into()
    }
}

/// A variable's scalar or vector type.
#[derive(PartialEq)]
pub(super) struct Vector(pub Scalar, pub u8);

impl Spelled for Vector {
    fn spell(&self) -> String {
        spell_vector(self.0.spell(), self.1)
    }

    fn read(word: &str) -> Option<Self> {
        let (element, components) = split_vector(word)?;
        Some(Self(Scalar::read(element)?, components))
    }

    fn expected() -> String {
        "a type such as f32, u32x4, [8]f32x2 or @NAME".into()
    }
}

impl fmt::Display for Slot {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.spell())
    }
}

/// Every kind of slot, with this number if it has one.
fn slots(number: u8) -> [(Slot, &'static str, bool); 18] {
    [
        (Slot::Position, "position", false),
        (Slot::PointSize, "point_size", false),
        (Slot::ClipDistance(number), "clip_distance", true),
        (Slot::CullDistance(number), "cull_distance", true),
        (Slot::Layer, "layer", false),
        (Slot::Viewport, "viewport", false),
        (Slot::PrimitiveId, "primitive_id", false),
        (Slot::TessLevelOuter, "tess_level_outer", false),
        (Slot::TessLevelInner, "tess_level_inner", false),
        (Slot::Generic(number), "generic", true),
        (Slot::Patch(number), "patch", true),
        (Slot::Generic16(number), "half", true),
        (Slot::Color(number), "color", true),
        (Slot::Barycentric, "barycentric", false),
        (Slot::SecondColor, "second_color", false),
        (Slot::Depth, "depth", false),
        (Slot::Stencil, "stencil", false),
        (Slot::SampleMask, "sample_mask", false),
    ]
}

impl Spelled for Slot {
    fn spell(&self) -> String {
        let number = match *self {
            Self::ClipDistance(number) | Self::CullDistance(number) | Self::Color(number) => number,
            Self::Generic(number) | Self::Patch(number) | Self::Generic16(number) => number,
            _ => 0,
        };
        let (_, name, numbered) = slots(number).into_iter().find(|row| row.0 == *self).expect("every slot has a row");
        if numbered { format!("{name}{number}") } else { name.into() }
    }

    fn read(word: &str) -> Option<Self> {
        let (name, digits) = word.split_at(word.find(|c: char| c.is_ascii_digit()).unwrap_or(word.len()));
        let number = if digits.is_empty() { 0 } else { digits.parse().ok()? };
        slots(number).into_iter().find(|row| row.1 == name && row.2 != digits.is_empty()).map(|row| row.0)
    }

    fn expected() -> String {
        let names = slots(0).map(|(slot, ..)| slot.spell());
        one_of(names.iter().map(String::as_str))
    }
}

/// Splits `buffer1[place]`.
fn split_capture(word: &str) -> Option<(u8, &str)> {
    let (buffer, place) = word.strip_prefix("buffer")?.strip_suffix(']')?.split_once('[')?;
    Some((buffer.parse().ok()?, place))
}

impl Spelled for XfbPlace {
    fn spell(&self) -> String {
        format!("buffer{}[{}]", self.buffer, self.offset)
    }

    fn read(word: &str) -> Option<Self> {
        let (buffer, offset) = split_capture(word)?;
        Some(Self { buffer, offset: u32::read(offset)? })
    }

    fn expected() -> String {
        "a buffer and a byte offset, such as buffer0[16]".into()
    }
}

impl Spelled for XfbRange {
    fn spell(&self) -> String {
        format!("buffer{}[{}..{}]", self.buffer, self.offset, u32::from(self.offset) + u32::from(self.length))
    }

    fn read(word: &str) -> Option<Self> {
        let (buffer, range) = split_capture(word)?;
        let (start, end) = range.split_once("..")?;
        let offset = u16::read(start)?;
        Some(Self { buffer, offset, length: u32::read(end)?.checked_sub(offset.into())?.try_into().ok()? })
    }

    fn expected() -> String {
        "a buffer and a range of words, such as buffer0[4..6]".into()
    }
}

impl Spelled for [TmuRegister; 12] {
    fn spell(&self) -> String {
        // One trailing `s` is shown unless another register launches the lookup.
        let last = self.iter().rposition(|&register| register != TmuRegister::S);
        let count = last.map_or(1, |last| last + 1 + usize::from(self[last] < TmuRegister::S));
        self.iter().take(count).map(|register| register.keyword()).collect::<Vec<_>>().join("/")
    }

    fn read(word: &str) -> Option<Self> {
        let mut registers = [TmuRegister::S; 12];
        for (index, name) in word.split('/').enumerate() {
            *registers.get_mut(index)? = TmuRegister::from_keyword(name)?;
        }
        Some(registers)
    }

    fn expected() -> String {
        format!("up to 12 registers joined by `/`, each {}", TmuRegister::expected())
    }
}
