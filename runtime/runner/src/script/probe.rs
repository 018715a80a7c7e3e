//! Comparing what is in a buffer with what a script expects.

use super::error::{Error, Result};
use super::number::{DataType, Layout, Number, Scalar};
use super::text;
use qpuc_driver::{Buffer, Driver};

#[derive(Clone, Copy)]
pub(super) enum Tolerance {
    Absolute(f64),
    Percent(f64),
}

impl Tolerance {
    pub const DEFAULT: [Self; 4] = [Self::Absolute(0.01); 4];

    /// One for all components, or one for each of four.
    pub fn parse(words: &[&str]) -> Result<[Self; 4]> {
        let one = |word: &str| match word.strip_suffix('%') {
            Some(percent) => text::real(percent).map(Self::Percent),
            None => text::real(word).map(Self::Absolute),
        };
        match *words {
            [all] => Ok([one(all)?; 4]),
            [x, y, z, w] => Ok([one(x)?, one(y)?, one(z)?, one(w)?]),
            _ => Err(Error::stopped(format_args!("`tolerance` takes 1 or 4 numbers, not {}", words.len()))),
        }
    }

    /// How far a result may be from this one.
    pub fn around(self, expected: f64) -> f64 {
        match self {
            Self::Absolute(distance) => distance,
            Self::Percent(percent) => (percent / 100.0 * expected).abs(),
        }
    }
}

type Test = fn(&Number, &Number) -> bool;

const FUZZY: &str = "~=";
const COMPARISONS: [(&str, Test); 7] = [
    ("==", Number::eq),
    (FUZZY, Number::eq),
    ("!=", Number::ne),
    ("<", Number::lt),
    ("<=", Number::le),
    (">", Number::gt),
    (">=", Number::ge),
];

pub(super) struct BufferProbe {
    ty: DataType,
    offset: u32,
    comparison: (&'static str, Test),
    /// Each number, with its offset from the first.
    expected: Vec<(usize, Number)>,
    tolerances: [Tolerance; 4],
}

impl BufferProbe {
    /// The words are the offset, the comparison and the values.
    pub fn parse(ty: &str, words: &[&str], layout: Layout, tolerances: [Tolerance; 4]) -> Result<Self> {
        let [offset, comparison, values @ ..] = words else {
            return Err(Error::stopped("a probe needs an offset, a comparison and values"));
        };
        let Some(&comparison) = COMPARISONS.iter().find(|known| known.0 == *comparison) else {
            return Err(Error::stopped(format_args!("`{comparison}` is not one of == ~= != < <= > >=")));
        };
        let ty: DataType = ty.parse()?;
        let expected =
            ty.encode(layout, values)?.into_iter().map(|(at, bytes)| (at, ty.scalar.decode(&bytes))).collect();
        Ok(Self { ty, offset: text::whole(offset)?, comparison, expected, tolerances })
    }

    pub fn check(&self, driver: &Driver, buffer: Buffer) -> Result {
        let (scalar, (symbol, test)): (Scalar, _) = (self.ty.scalar, self.comparison);
        let end = self.expected.iter().map(|(at, _)| at + scalar.bytes()).max().unwrap_or(0);
        let length = u32::try_from(end).unwrap_or(u32::MAX);
        let bytes = driver.read(buffer, self.offset, length)?;
        let undefined = driver.read_undefined(buffer, self.offset, length)?;
        for (index, &(at, expected)) in self.expected.iter().enumerate() {
            let found = scalar.decode(&bytes[at..]);
            let is_near = match (found, expected) {
                (Number::Float(found), Number::Float(expected)) if symbol == FUZZY => {
                    (found - expected).abs() <= self.tolerances[index % self.ty.rows].around(expected)
                }
                _ => false,
            };
            let is_undefined = undefined[at..][..scalar.bytes()].iter().any(|&mask| mask != 0);
            if is_undefined || !(is_near || test(&found, &expected)) {
                let (byte, found) =
                    (self.offset as usize + at, if is_undefined { "undefined".into() } else { found.to_string() });
                return Err(Error::mismatch(format_args!(
                    "number {index}, at byte {byte}, is {found}; expected {symbol} {expected}"
                )));
            }
        }
        Ok(())
    }
}
