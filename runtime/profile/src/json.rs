//! A report for other programs.

use crate::report::{KINDS, lanes};
use crate::{FrameTime, Report};
use serde_json::{Value, json};

impl Report<'_> {
    /// An object for each row that ran, the costliest first.
    pub fn to_json(&self) -> Value {
        Value::from_iter(self.ranking().into_iter().map(|(section, row)| {
            let section = &self.sections[section];
            let mut entry = json!({
                "file": section.source.name,
                "stage": section.stage().to_string(),
                "line": (section.has_lines && row.number != 0).then_some(row.number),
                "instruction": (!section.has_lines).then_some(row.number),
                "cycles": row.cost.time.total(),
                "issued": row.cost.issued,
                "lanes": lanes(row.cost),
            });
            KINDS.into_iter().zip(row.cost.time.parts()).for_each(|(kind, cycles)| entry[kind] = cycles.into());
            entry
        }))
    }
}

impl FrameTime {
    pub fn to_json(&self) -> Value {
        json!({
            "size": self.size,
            "cycles": self.cycles as u64,
            "memory_bytes": self.bytes() as u64,
            "milliseconds": self.milliseconds(),
            "frames_a_second": self.frames_a_second(),
            "bound": self.bound(),
            "sampling_error": self.sample.map(|(.., margin)| margin),
        })
    }
}
