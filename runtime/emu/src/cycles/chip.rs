//! Each chip's sizes and rates.

use qpuc_packets::table::Version;

use super::LINE_BYTES;

/// Its costs are in clocks.
#[derive(Clone, Copy)]
pub(crate) struct Chip {
    pub qpus: u32,
    pub megahertz: u32,
    /// What a miss in the shared cache adds to a read.
    pub(super) miss_latency: u32,
    /// The time that memory takes to read four cache lines, and to write four.
    pub(super) read_clocks: u32,
    pub(super) write_clocks: u32,
    pub(super) cache_bytes: u32,
}

impl Chip {
    pub fn of(version: Version) -> Self {
        let (qpus, megahertz, miss_latency, read_clocks, write_clocks, cache_bytes) = match version {
            Version::V42 => (8, 500, 80, 18, 34, 128 << 10),
            Version::V71 | Version::V71D0 => (12, 960, 170, 20, 40, 256 << 10),
            // VC4's memory is an estimate, fitted to nothing.
            Version::Vc4 => (12, 250, 40, 32, 32, 128 << 10),
        };
        Self { qpus, megahertz, miss_latency, read_clocks, write_clocks, cache_bytes }
    }
}

/// How fast the model takes a board to be.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Rates {
    pub qpus: u32,
    pub megahertz: u32,
    /// The bytes that memory reads in a clock if it only reads, and writes if it only writes.
    pub read_bytes: f64,
    pub written_bytes: f64,
    /// What it moves at once.
    pub line_bytes: u32,
}

impl Rates {
    pub fn of(version: Version) -> Self {
        let Chip { qpus, megahertz, read_clocks, write_clocks, .. } = Chip::of(version);
        let [read_bytes, written_bytes] =
            [read_clocks, write_clocks].map(|it| f64::from(4 * LINE_BYTES) / f64::from(it));
        Self { qpus, megahertz, read_bytes, written_bytes, line_bytes: LINE_BYTES }
    }
}
