//! Programs in assembly text, run through the emulator's public interface.

mod alu;
mod control;
mod cycles;
mod decoding;
mod formatter;
mod frames;
mod harness;
mod memory;
mod profile;
mod replay;
mod strictness;
mod textures;
mod vc4;
