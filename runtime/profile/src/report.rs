//! A profile, grouped by source line.

use crate::FrameTime;
use qpuc_compiler::{ProgramStage, Target};
use qpuc_driver::{Driver, Profile, ProgramProfile};
use qpuc_emu::{Cost, Rates};
use std::cmp::Reverse;
use std::collections::BTreeMap;

const LANES: f64 = 16.0;
/// The parts of a [`qpuc_emu::Split`], in order.
pub(crate) const KINDS: [&str; 4] = ["arithmetic", "lookups", "stalls", "memory"];

/// What a program was compiled from.
#[derive(Clone, Debug)]
pub struct Source {
    pub name: String,
    /// The text that its line numbers refer to.
    pub text: Option<String>,
}

/// Whether a text has a `#line`, after which numbers no longer count its lines.
pub fn renumbers_lines(text: &str) -> bool {
    text.lines().any(|line| line.trim().strip_prefix('#').is_some_and(|rest| rest.trim().starts_with("line ")))
}

/// Where a run's modelled cycles went, or one pipeline's.
pub struct Report<'a> {
    pub(crate) title: String,
    pub(crate) target: Target,
    pub(crate) rates: Rates,
    /// The part of the QPUs' time in which they had a thread.
    pub(crate) busy: f64,
    /// The costliest first.
    pub(crate) sections: Vec<Section<'a>>,
    /// The estimate for a whole frame.
    pub frame: Option<FrameTime>,
    /// The size of what was drawn, and that as a PNG file.
    pub picture: Option<([u32; 2], &'a [u8])>,
    /// The frame's first row is that picture's last.
    pub starts_at_bottom: bool,
}

/// One program.
pub(crate) struct Section<'a> {
    pub profile: &'a ProgramProfile,
    pub source: Source,
    pub assembly: Vec<String>,
    pub live_registers: Vec<u32>,
    /// Whether the rows are source lines. If not, each is an instruction.
    pub has_lines: bool,
    /// In the order of their numbers.
    pub rows: Vec<Row>,
}

pub(crate) struct Row {
    /// An instruction's position, or a line's number, where 0 stands for the start and the end of a thread.
    pub number: u32,
    /// With no control character but tabs.
    pub text: String,
    pub cost: Cost,
    pub instructions: Vec<usize>,
}

impl<'a> Report<'a> {
    /// It has the programs for which `source_of` gives something, by their pipeline's name and their stage.
    pub fn new(
        title: &str,
        driver: &Driver,
        profile: &'a Profile,
        source_of: impl Fn(&str, ProgramStage) -> Option<Source>,
    ) -> Self {
        let section = |((name, stage), own): (&(String, _), _)| Some(Section::new(own, source_of(name, *stage)?));
        let mut sections = Vec::from_iter(profile.programs.iter().filter_map(section));
        sections.retain(|section| section.cost().issued > 0);
        sections.sort_by_key(|section| Reverse(section.cost().time.total()));
        let rates = Rates::of(driver.version());
        let busy = share(profile.busy_clocks, profile.cycles * u64::from(rates.qpus));
        Self {
            title: printable(title),
            target: driver.target(),
            rates,
            busy,
            sections,
            frame: None,
            picture: None,
            starts_at_bottom: false,
        }
    }

    pub(crate) fn cost(&self) -> Cost {
        sum(self.sections.iter().map(Section::cost))
    }

    pub(crate) fn milliseconds(&self) -> f64 {
        self.cost().time.total() as f64 / (1e3 * f64::from(self.rates.megahertz))
    }

    /// The rows that ran, the costliest first, each with its section's position.
    pub(crate) fn ranking(&self) -> Vec<(usize, &Row)> {
        let rows = self.sections.iter().enumerate().flat_map(|(at, it)| it.rows.iter().map(move |row| (at, row)));
        let mut rows = Vec::from_iter(rows.filter(|(_, row)| row.cost.issued > 0));
        rows.sort_by_key(|(_, row)| Reverse(row.cost.time.total()));
        rows
    }
}

impl<'a> Section<'a> {
    fn new(profile: &'a ProgramProfile, source: Source) -> Self {
        let program = &profile.program;
        let assembly =
            Vec::from_iter(program.assembly().lines().map(|it| Vec::from_iter(it.split_whitespace()).join(" ")));
        let (lines, texts) =
            (lines_of(program.source_lines()), Vec::from_iter(source.text.iter().flat_map(|it| it.lines())));
        let mut rows = BTreeMap::new();
        for (index, &cost) in profile.costs.iter().enumerate() {
            let number = lines.as_ref().map_or(index as u32, |lines| lines[index]);
            let text = || match number {
                _ if lines.is_none() => assembly[index].clone(),
                0 => "(the thread's start and end)".into(),
                _ => printable(texts.get(number as usize - 1).unwrap_or(&"")),
            };
            let new = || Row { number, text: text(), cost: Cost::default(), instructions: Vec::new() };
            let row = rows.entry(number).or_insert_with(new);
            row.cost += cost;
            row.instructions.push(index);
        }
        let (live_registers, rows) = (program.live_registers(), rows.into_values().collect());
        let source = Source { name: printable(&source.name), ..source };
        Self { profile, source, assembly, live_registers, has_lines: lines.is_some(), rows }
    }

    pub fn cost(&self) -> Cost {
        sum(self.profile.costs.iter().copied())
    }

    pub fn stage(&self) -> ProgramStage {
        self.profile.program.stage()
    }

    /// Names a row, as `lit.frag:12`.
    pub fn place(&self, row: &Row) -> String {
        let name = self.source.name.rsplit(['/', '\\']).next().unwrap_or_default();
        let (stage, number) = (self.stage(), row.number);
        let is_binning = matches!(stage, ProgramStage::VertexBinning | ProgramStage::GeometryBinning);
        let place = match number {
            _ if !self.has_lines => return format!("{stage} instruction {number}"),
            0 => name.into(),
            _ => format!("{name}:{number}"),
        };
        if is_binning { place + " (binning)" } else { place }
    }

    pub fn most_live(&self, row: &Row) -> u32 {
        row.instructions.iter().map(|&index| self.live_registers[index]).max().unwrap_or(0)
    }
}

/// Each instruction's line, if any has one. Branches, idle slots, copies and spills have none of their own, and go with
/// the instruction before them. Those before the first line and after the last stay at 0.
fn lines_of(known: &[u32]) -> Option<Vec<u32>> {
    let (last, mut lines) = (known.iter().rposition(|&line| line != 0)?, known.to_vec());
    for index in 1..last {
        if lines[index] == 0 {
            lines[index] = lines[index - 1];
        }
    }
    Some(lines)
}

pub(crate) fn sum(costs: impl Iterator<Item = Cost>) -> Cost {
    costs.fold(Cost::default(), |mut sum, cost| {
        sum += cost;
        sum
    })
}

pub(crate) fn share(part: u64, whole: u64) -> f64 {
    part as f64 / whole.max(1) as f64
}

/// How many lanes were active, on average.
pub(crate) fn lanes(cost: Cost) -> f64 {
    share(cost.lanes, cost.issued).min(LANES)
}

/// A shader's text must not steer the terminal.
pub(crate) fn printable(text: &str) -> String {
    text.replace(|letter: char| letter.is_control() && letter != '\t', " ")
}
