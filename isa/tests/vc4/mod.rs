//! VC4's instruction set.

mod assembly;
mod encoding;
mod rules;
