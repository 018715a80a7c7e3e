//! Tests of the instruction sets, through their public interface.

mod assembly;
mod encoding;
mod rules;
