//! Tests of the checks themselves, always on the emulator. Those that also run on a board are in `tests/`.

#![cfg(test)]

mod fuzz;
mod verify;
