//! Tests of the instruction sets, through their public interface.

mod assembly;
mod encoding;
mod rules;

use proptest::test_runner::{Config, RngSeed};

fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}
