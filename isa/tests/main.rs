//! Tests of the instruction sets, through their public interface.

mod assembly;
mod cases;
mod encoding;
mod rules;
mod vc4;

use proptest::test_runner::{Config, RngSeed};

fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}
