//! `--baseline`: which programs grew and which shrank since an earlier run, or against another compiler.

use crate::support::input;
use anyhow::{Context, Result};
use serde::Deserialize;
use std::collections::HashMap;
use std::path::Path;

/// How many of the most changed programs are listed, each way.
const LISTED: usize = 10;

/// A refused input has no stage or no count.
#[derive(Deserialize)]
struct Row {
    path: String,
    stage: Option<String>,
    instructions: Option<u32>,
}

struct Change {
    program: String,
    before: u32,
    after: u32,
}

impl Change {
    fn ratio(&self) -> f64 {
        f64::from(self.after) / f64::from(self.before)
    }
}

pub struct Comparison {
    /// Instructions, by path and stage.
    baseline: HashMap<(String, String), u32>,
    changes: Vec<Change>,
}

impl Comparison {
    pub fn read(path: &Path) -> Result<Self> {
        let text = input::read_text(path)?;
        let rows: Result<Vec<Row>> = if input::extension(path) == "tsv" {
            let mut reader = csv::ReaderBuilder::new().delimiter(b'\t').from_reader(text.as_bytes());
            reader.deserialize().map(|row| Ok(row?)).collect()
        } else {
            serde_json::Deserializer::from_str(&text).into_iter().map(|row| Ok(row?)).collect()
        };
        let entry = |row: Row| Some(((row.path, row.stage?), row.instructions.filter(|&count| count > 0)?));
        let baseline = rows.with_context(|| input::name(path))?.into_iter().filter_map(entry).collect();
        Ok(Self { baseline, changes: Vec::new() })
    }

    /// Records a program's size, and returns its size in the baseline.
    pub fn add(&mut self, path: &str, stage: &str, after: u32) -> Option<u32> {
        let before = *self.baseline.get(&(path.into(), stage.into()))?;
        self.changes.push(Change { program: format!("{stage} {path}"), before, after });
        Some(before)
    }

    pub fn summary(mut self) -> String {
        if self.changes.is_empty() {
            return "\nThe baseline has none of these programs; paths must be spelt as they are there.\n".into();
        }
        self.changes.sort_by(|a, b| a.ratio().total_cmp(&b.ratio()));
        let helped: Vec<_> = self.changes.iter().filter(|change| change.after < change.before).collect();
        let hurt: Vec<_> = self.changes.iter().rev().filter(|change| change.after > change.before).collect();
        let mut text = String::from("\n");
        for (label, changes) in [("helped", &helped), ("hurt", &hurt)] {
            for change @ Change { program, before, after } in changes.iter().take(LISTED) {
                let percent = 100.0 * (change.ratio() - 1.0);
                text += &format!("{label:6} {before:6} -> {after:6} {percent:+7.1}%  {program}\n");
            }
        }
        let total = |count: fn(&Change) -> u32| self.changes.iter().map(|change| u64::from(count(change))).sum::<u64>();
        let compared = self.changes.len();
        let mean = (self.changes.iter().map(|change| change.ratio().ln()).sum::<f64>() / compared as f64).exp();
        format!(
            "{text}{compared} compared: {} helped, {} hurt; instructions {} -> {}, geometric mean ratio {mean:.3}\n",
            helped.len(),
            hurt.len(),
            total(|change| change.before),
            total(|change| change.after),
        )
    }
}
