//! Numbers as text and as bytes, and where GLSL's types put them in a buffer.

use super::error::{Error, Result};
use super::text;
use qpuc_ir::{Kind, Type, float_from_bits, float_to_bits, sign_extend};
use std::fmt;
use std::str::FromStr;

/// How a number is stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Scalar {
    pub kind: Kind,
    pub bits: u8,
}

/// Only numbers of one kind are compared.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
pub enum Number {
    Integer(i128),
    Float(f64),
}

impl fmt::Display for Number {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Integer(number) => number.fmt(f),
            // The shortest digits that tell it from its neighbours, at its own precision.
            Self::Float(number) if f64::from(number as f32) == number => write!(f, "{:?}", number as f32),
            Self::Float(number) => write!(f, "{number:?}"),
        }
    }
}

/// Each scalar type's name, and the prefix of its vectors and matrices.
const SCALARS: [(&str, &str, Kind, u8); 11] = [
    ("float", "", Kind::Float, 32),
    ("double", "d", Kind::Float, 64),
    ("float16_t", "f16", Kind::Float, 16),
    ("int", "i", Kind::Int, 32),
    ("uint", "u", Kind::Uint, 32),
    ("int8_t", "i8", Kind::Int, 8),
    ("uint8_t", "u8", Kind::Uint, 8),
    ("int16_t", "i16", Kind::Int, 16),
    ("uint16_t", "u16", Kind::Uint, 16),
    ("int64_t", "i64", Kind::Int, 64),
    ("uint64_t", "u64", Kind::Uint, 64),
];

impl Scalar {
    pub fn bytes(self) -> usize {
        usize::from(self.bits / 8)
    }

    /// A number's little-endian bytes. After `0x` come its bits, even for a float.
    pub fn encode(self, word: &str) -> Result<Vec<u8>> {
        let Self { kind, bits: width } = self;
        let mask = Type::scalar(width).mask();
        let bits = match word.strip_prefix("0x").or(word.strip_prefix("0X")) {
            Some(digits) => u64::from_str_radix(digits, 16).ok().filter(|&bits| bits <= mask),
            None if kind == Kind::Float => Some(float_to_bits(width, text::real(word)?)),
            None => {
                let number = match word.strip_prefix("-0x") {
                    Some(digits) => u64::from_str_radix(digits, 16).map(|magnitude| -i128::from(magnitude)),
                    None => word.parse(),
                };
                let fits = |&number: &i128| self.number(number as u64 & mask) == Number::Integer(number);
                number.ok().filter(fits).map(|number| number as u64)
            }
        };
        let bits = bits.ok_or_else(|| Error::stopped(format_args!("`{word}` is not a {width}-bit {kind}")))?;
        Ok(bits.to_le_bytes()[..self.bytes()].to_vec())
    }

    /// The number at the start of these bytes.
    pub fn decode(self, bytes: &[u8]) -> Number {
        self.number(bytes[..self.bytes()].iter().rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte)))
    }

    fn number(self, bits: u64) -> Number {
        match self.kind {
            Kind::Float => Number::Float(float_from_bits(self.bits, bits)),
            Kind::Int => Number::Integer(sign_extend(self.bits, bits).into()),
            Kind::Uint | Kind::Bool => Number::Integer(bits.into()),
        }
    }
}

/// The default is `std430`, with matrices by column.
#[derive(Clone, Copy, Debug, Default)]
pub struct Layout {
    pub std140: bool,
    pub row_major: bool,
}

/// A scalar, vector or matrix, which parses from its name in GLSL.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct DataType {
    pub scalar: Scalar,
    pub columns: usize,
    pub rows: usize,
}

impl FromStr for DataType {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        let size = |digit: u8| (b'2'..=b'4').contains(&digit).then(|| usize::from(digit - b'0'));
        let found = SCALARS.iter().find_map(|&(alone, prefix, kind, bits)| {
            let (columns, rows) = match *name.strip_prefix(prefix).unwrap_or_default().as_bytes() {
                _ if name == alone => (1, 1),
                [b'v', b'e', b'c', rows] => (1, size(rows)?),
                [b'm', b'a', b't', both] => (size(both)?, size(both)?),
                [b'm', b'a', b't', columns, b'x', rows] => (size(columns)?, size(rows)?),
                _ => return None,
            };
            Some(Self { scalar: Scalar { kind, bits }, columns, rows })
        });
        found.ok_or_else(|| Error::stopped(format_args!("`{name}` is not a type, such as float, uvec2 or mat3x4")))
    }
}

impl DataType {
    /// The byte offset of a number in an array of this type, where numbers are counted by element, column and row.
    pub fn offset(self, layout: Layout, index: usize) -> usize {
        let Self { scalar, columns, rows } = self;
        let (element, column, row) = (index / (columns * rows), index / rows % columns, index % rows);
        let by_row = layout.row_major && columns > 1;
        let (vectors, length, vector, lane) =
            if by_row { (rows, columns, row, column) } else { (columns, rows, column, row) };
        let stride = (length.next_power_of_two() * scalar.bytes()).max(if layout.std140 { 16 } else { 0 });
        (element * vectors + vector) * stride + lane * scalar.bytes()
    }

    /// The bytes of each number, with its offset from the first.
    pub fn encode(self, layout: Layout, words: &[&str]) -> Result<Vec<(usize, Vec<u8>)>> {
        let each = self.columns * self.rows;
        if words.is_empty() || !words.len().is_multiple_of(each) {
            return Err(Error::stopped(format_args!("{} numbers are given, for a type that has {each}", words.len())));
        }
        words
            .iter()
            .enumerate()
            .map(|(index, word)| Ok((self.offset(layout, index), self.scalar.encode(word)?)))
            .collect()
    }
}
