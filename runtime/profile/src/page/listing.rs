//! One program on the page: its source, coloured by cost, and each line's instructions.

use super::markup::{bar, escape, grouped, highlighted};
use crate::report::{Row, Section, lanes, printable, share};
use std::collections::BTreeMap;

/// A program with less of the cycles than this starts folded away.
const WORTH_SHOWING: f64 = 0.05;
/// Fewer active lanes than this are marked.
const FEW_LANES: f64 = 12.0;

pub fn id(section: usize, row: &Row) -> String {
    format!("p{section}-{}", row.number)
}

/// `cycles` are those of the whole report.
pub fn section(position: usize, section: &Section<'_>, cycles: u64) -> String {
    let (program, part) = (&section.profile.program, share(section.cost().time.total(), cycles));
    let (counts, jobs) = (program.statistics(), section.profile.jobs);
    let Some(costliest) = section.rows.iter().rev().max_by_key(|row| row.cost.time.total()) else {
        return String::new();
    };
    let listing = Listing { position, section, cycles, costliest };
    let (class, heading, panels) = match section.has_lines {
        true => (
            "lines",
            "line",
            format!("<aside>{}</aside>", String::from_iter(section.rows.iter().map(|row| listing.panel(row)))),
        ),
        false => ("instructions", "instruction; the program names no source lines", String::new()),
    };
    format!(
        r#"<details class="program"{}><summary><b>{}</b> {}, {:.1}% of the cycles
<span>{} instructions, {} threads, {} registers, {} spills{}</span></summary>
<div class="{class}"><div class="source"><table>
<thead><tr><th>share<th><th title="Active lanes, of 16">lanes<th title="The most registers that are live">live<th><th>{heading}</thead>
<tbody>
{}</tbody></table></div>{panels}</div></details>
"#,
        if position == 0 || part >= WORTH_SHOWING { " open" } else { "" },
        escape(&section.source.name),
        section.stage(),
        100.0 * part,
        counts.instructions,
        program.threads(),
        counts.registers,
        counts.spills,
        if jobs > 1 { format!(", in {jobs} jobs") } else { String::new() },
        listing.rows(),
    )
}

struct Listing<'a> {
    position: usize,
    section: &'a Section<'a>,
    cycles: u64,
    costliest: &'a Row,
}

impl Listing<'_> {
    /// Every line of the source, whether or not it has code.
    fn rows(&self) -> String {
        let source = self.section.source.text.as_deref().filter(|_| self.section.has_lines).unwrap_or_default();
        let mut lines = BTreeMap::from_iter((1..).zip(source.lines().map(|text| (printable(text), None))));
        lines.extend(self.section.rows.iter().map(|row| (row.number, (row.text.clone(), Some(row)))));
        // The thread's start and end go after the source.
        let ends = if self.section.has_lines { lines.remove_entry(&0) } else { None };
        let mut in_comment = false;
        String::from_iter(lines.into_iter().chain(ends).map(|(number, (text, row))| {
            let (number, text) = match number {
                0 if self.section.has_lines => {
                    (String::new(), format!(r#"<span class="comment">{}</span>"#, escape(&text)))
                }
                _ => (number.to_string(), highlighted(&text, &mut in_comment)),
            };
            let start = row.map_or("<tr><td><td><td><td>".into(), |row| self.figures(row));
            format!("{start}<td class=\"at\">{number}<td class=\"code\">{text}</td>\n")
        }))
    }

    /// The start of a row that has code.
    fn figures(&self, row: &Row) -> String {
        let (cycles, most) = (row.cost.time.total(), self.costliest.cost.time.total());
        let ran = |figure: String| if row.cost.issued > 0 { figure } else { "–".into() };
        format!(
            r#"<tr id="{}"{} tabindex="0" data-cycles="{cycles}" style="--heat:{:.2}"><td title="{} cycles">{}<td>{}<td{}>{}<td>{}"#,
            id(self.position, row),
            if row.number == self.costliest.number { r#" class="chosen""# } else { "" },
            share(cycles, most).powf(0.75),
            grouped(cycles),
            ran(format!("{:.1}%", 100.0 * share(cycles, self.cycles))),
            bar(row.cost.time, most),
            if row.cost.issued > 0 && lanes(row.cost) < FEW_LANES { r#" class="few""# } else { "" },
            ran(format!("{:.1}", lanes(row.cost))),
            self.section.most_live(row),
        )
    }

    fn panel(&self, row: &Row) -> String {
        let Section { profile, assembly, live_registers, .. } = self.section;
        let most = row.instructions.iter().map(|&index| profile.costs[index].time.total()).max().unwrap_or(0);
        let instructions = row.instructions.iter().map(|&index| {
            let cost = profile.costs[index];
            format!(
                "<tr><td>{}<td>{}<td>{}<td>{}<td class=\"at\">{index}<td class=\"code\">{}</td>\n",
                grouped(cost.time.total()),
                bar(cost.time, most),
                grouped(cost.issued),
                live_registers[index],
                escape(&assembly[index]),
            )
        });
        format!(
            r#"<div id="{}-code"{}><h3>{} <span>{} cycles in {} of the instructions</span></h3>
<table><thead><tr><th>cycles<th><th>runs<th>live<th><th>instruction</thead><tbody>
{}</tbody></table></div>
"#,
            id(self.position, row),
            if row.number == self.costliest.number { "" } else { " hidden" },
            escape(&self.section.place(row)),
            grouped(row.cost.time.total()),
            row.instructions.len(),
            String::from_iter(instructions),
        )
    }
}
