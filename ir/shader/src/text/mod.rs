//! The text form, `.qir`. `docs/reference/ir.md` gives its syntax.

mod declarations;
mod fields;
mod instructions;
mod line;
mod literal;
mod parse;
mod print;
mod word;

pub use parse::{ParseError, parse};
pub(crate) use print::instruction_text;

/// The number on a file's first line.
const VERSION: u32 = 1;
