//! A report for a terminal.

use crate::report::{KINDS, lanes, share, sum};
use crate::{FrameTime, Report};
use qpuc_emu::Cost;

/// How many rows are listed, and how much of each one's text.
const LISTED: usize = 10;
const QUOTED_LETTERS: usize = 64;

impl Report<'_> {
    /// The costliest lines, with a row for the rest, and then the frame's time.
    pub fn to_text(&self) -> String {
        let (all, ranking) = (self.cost(), self.ranking());
        let (cycles, megahertz) = (all.time.total(), self.rates.megahertz);
        let width = cycles.to_string().len();
        let headings = ["cycles", KINDS[0], KINDS[1], KINDS[2], KINDS[3]];
        let columns = |cells: [String; 5]| {
            let cell = |(cell, heading): (String, &str)| format!("{cell:>0$}", 2 + width.max(heading.len()));
            String::from_iter(cells.into_iter().zip(headings).map(cell))
        };
        let row = |cost: Cost, what: &str| {
            let (total, [a, b, c, d]) = (cost.time.total(), cost.time.parts());
            let figures = columns([total, a, b, c, d].map(|cycles| cycles.to_string()));
            format!("{:5.1}%{figures}  {:5.1}  {}\n", 100.0 * share(total, cycles), lanes(cost), what.trim_end())
        };

        let mut text = format!(
            "{} on {}: {cycles} modelled cycles, {:.3} ms at {megahertz} MHz, QPUs {:.0}% busy\n share{}  lanes  line\n",
            self.title,
            self.target,
            self.milliseconds(),
            100.0 * self.busy,
            columns(headings.map(String::from)),
        );
        let (listed, rest) = ranking.split_at(LISTED.min(ranking.len()));
        let places = Vec::from_iter(listed.iter().map(|&(section, row)| self.sections[section].place(row)));
        let widest = places.iter().map(|place| place.chars().count()).max().unwrap_or(0);
        for ((_, listed), place) in listed.iter().zip(places) {
            text += &row(listed.cost, &format!("{place:widest$}  {}", quote(&listed.text)));
        }
        if !rest.is_empty() {
            text += &row(sum(rest.iter().map(|(_, row)| row.cost)), &format!("{} more", rest.len()));
        }
        text += &row(all, "in all");
        text.extend(self.frame.iter().map(|frame| format!("\n{}", frame.to_text())));
        text
    }
}

impl FrameTime {
    pub fn to_text(&self) -> String {
        let (name, megahertz, bound) = (self.name(), self.rates.megahertz, self.bound());
        let mut text = format!("{name}: {self} (modelled, at {megahertz} MHz), bound by {bound}\n  {}\n", self.parts());
        text.extend(self.error().map(|error| format!("  {error}\n")));
        text
    }
}

fn quote(text: &str) -> String {
    let text = text.trim().replace('\t', " ");
    match text.char_indices().nth(QUOTED_LETTERS) {
        Some((end, _)) => format!("{}...", &text[..end]),
        None => text,
    }
}
