//! The report that `qpuc compile` prints when it is asked for no output.

use super::listing::SourceText;
use crate::support::shader::Origin;
use anyhow::{Result, ensure};
use qpuc_compiler::{Launch, Loop, Program, ProgramStage, Uniform};
use qpuc_isa::Family;
use qpuc_profile::FrameTime;
use std::collections::BTreeSet;

/// The most loops that get a row.
const LISTED_LOOPS: usize = 16;

struct Row {
    label: String,
    value: String,
    /// What holds for the value on every target.
    note: Option<&'static str>,
}

fn row(label: impl Into<String>, value: impl ToString) -> Row {
    Row { label: label.into(), value: value.to_string(), note: None }
}

/// A table for each stage, with a column for each target's programs.
pub fn text(targets: &[Vec<&Program>], origins: &[Origin], frame: Option<[u32; 2]>) -> Result<String> {
    let stages = BTreeSet::from_iter(targets.iter().flatten().map(|program| program.stage()));
    let has_pixels = stages.contains(&ProgramStage::Fragment) || stages.contains(&ProgramStage::Compute);
    ensure!(frame.is_none() || has_pixels, "--frame needs a fragment or compute shader");
    let section = |stage: ProgramStage| {
        let programs = Vec::from_iter(targets.iter().flatten().filter(|program| program.stage() == stage));
        let names = Vec::from_iter(programs.iter().map(|program| program.target().name()));
        let mut columns = Vec::from_iter(programs.iter().map(|program| rows(program, origins, frame)));
        if names.len() > 1 {
            columns.iter_mut().zip(&names).for_each(|(column, name)| column.insert(0, row("", name)));
        }
        let binning = matches!(stage, ProgramStage::VertexBinning | ProgramStage::GeometryBinning);
        let (source, pass) = (stage.source(), if binning { " for binning" } else { "" });
        format!("{stage}: {source} shader{pass} on {}\n{}", names.join(", "), table(&columns))
    };
    Ok(Vec::from_iter(stages.into_iter().map(section)).join("\n"))
}

/// Sets columns side by side. The nth row of a label in one goes beside the nth in the others.
fn table(columns: &[Vec<Row>]) -> String {
    let mut lines: Vec<(&str, Vec<Option<&Row>>)> = Vec::new();
    for (index, column) in columns.iter().enumerate() {
        let mut next = 0;
        for row in column {
            let known = lines[next..].iter().position(|(label, _)| *label == row.label);
            if known.is_none() {
                lines.insert(next, (&row.label, vec![None; columns.len()]));
            }
            next += known.unwrap_or(0) + 1;
            lines[next - 1].1[index] = Some(row);
        }
    }
    let widest = |texts: &mut dyn Iterator<Item = &str>| texts.map(|text| text.chars().count()).max().unwrap_or(0);
    let label_width = widest(&mut lines.iter().map(|(label, _)| *label));
    let widths = Vec::from_iter(columns.iter().map(|column| widest(&mut column.iter().map(|row| &*row.value))));
    String::from_iter(lines.iter().map(|(label, cells)| {
        let values =
            cells.iter().zip(&widths).map(|(row, width)| format!("{:width$}   ", row.map_or("-", |it| &it.value)));
        let note = cells.iter().flatten().filter_map(|row| row.note).max_by_key(|note| note.len());
        let note = note.map(|note| format!(" ({note})")).unwrap_or_default();
        format!("  {label:label_width$}  {}{note}\n", String::from_iter(values).trim_end())
    }))
}

fn rows(program: &Program, origins: &[Origin], frame: Option<[u32; 2]>) -> Vec<Row> {
    let (counts, cycles, loops, most) =
        (program.statistics(), program.cycles(), program.loops(), most_threads(program));
    let frame = frame.and_then(|size| FrameTime::of_code(program, size));
    let mut rows = vec![
        row("instructions", format!("{} ({} idle)", counts.instructions, counts.nops)),
        row("threads", format!("{} of {most}", program.threads())),
        row("registers", counts.registers),
        row("uniforms", counts.uniforms),
        row("spills, fills", format!("{}, {}", counts.spills, counts.fills)),
        row("loops", counts.loops),
    ];
    rows.extend(loops.iter().take(LISTED_LOOPS).map(|each| loop_row(each, &loops, frame.as_ref())));
    let (cycles_note, frame_note) = match loops.iter().all(|each| each.iterations.is_some()) {
        true if loops.iter().any(|each| each.is_longer) => {
            ("modelled, for 16 lanes, with the longest loops cut short", "modelled, with those loops cut short")
        }
        true => ("modelled, for 16 lanes", "modelled"),
        false => {
            ("modelled, for 16 lanes, with each loop of unknown length run once", "modelled, with those loops run once")
        }
    };
    rows.extend([
        row("lookups", cycles.lookups),
        row("special functions", cycles.special_functions),
        row("memory accesses", cycles.memory_accesses),
        Row {
            note: Some(cycles_note),
            ..row("cycles", format!("{} shortest, {} longest", cycles.shortest, cycles.longest))
        },
        row("bound by", cycles.bound),
    ]);
    if let Some(frame) = frame {
        let [qpus, memory] = frame.qpu_and_memory_milliseconds();
        rows.extend([
            Row { note: Some(frame_note), ..row(format!("frame of {}", frame.name()), frame) },
            row("  on the QPUs", format!("{qpus:.2} ms at {} MHz", frame.rates.megahertz)),
            row("  in memory", format!("{memory:.2} ms for {:.1} MB", frame.bytes() / 1e6)),
            row("  bound by", frame.bound()),
        ]);
    }
    if program.scratch_bytes_per_thread() > 0 {
        rows.push(row("scratch", format!("{} bytes a thread", program.scratch_bytes_per_thread())));
    }
    let mut more = launch_rows(program.launch());
    if program.threads() < most || counts.spills > 0 {
        more.extend(pressure_rows(program, origins));
    }
    rows.extend(more.into_iter().map(|(label, value)| row(label, value)));
    rows
}

fn loop_row(each: &Loop, all: &[Loop], frame: Option<&FrameTime>) -> Row {
    let cycles = each.each_iteration.longest;
    let value = match (each.iterations, frame) {
        (Some(count), _) if each.is_longer => format!("over {count} iterations of {cycles} cycles"),
        (Some(count), _) if each.may_end_early => format!("up to {count} iterations of {cycles} cycles"),
        (Some(count), _) => format!("{count} iterations of {cycles} cycles"),
        (None, Some(frame)) => {
            // One more iteration is one more in each turn of the loops around it.
            let around = all.iter().take_while(|&outer| !std::ptr::eq(outer, each));
            let around = around.filter(|outer| outer.instructions.contains(&each.instructions.start));
            let clocks = around.filter_map(|outer| outer.iterations).map(u64::from).fold(cycles, u64::saturating_mul);
            format!("{cycles} cycles, {:.2} ms, for each iteration", frame.milliseconds_for(clocks))
        }
        (None, None) => format!("{cycles} cycles for each iteration"),
    };
    match each.line {
        0 => row(format!("  at instruction {}", each.instructions.start), value),
        line => row(format!("  at line {line}"), value),
    }
}

/// On VC4 only a fragment shader can have a second thread, and only lookups give it a use for one.
fn most_threads(program: &Program) -> u32 {
    let samples = program.uniforms().iter().any(|uniform| matches!(uniform, Uniform::Texture { .. }));
    match program.target().family() {
        Family::Vc4 => program.threads().max(1 + u32::from(samples && program.stage() == ProgramStage::Fragment)),
        Family::V3d(_) => 4,
    }
}

fn pressure_rows(program: &Program, origins: &[Origin]) -> Vec<(&'static str, String)> {
    let (source, peaks) = (SourceText::of(program, origins), program.pressure_peaks());
    if peaks.is_empty() {
        return vec![("pressure peak", "the shader names no source lines; make its SPIR-V with -g".into())];
    }
    peaks
        .iter()
        .map(|peak| ("pressure peak", format!("{} live at {}", peak.registers, source.quote(peak.line))))
        .collect()
}

fn launch_rows(launch: &Launch) -> Vec<(&'static str, String)> {
    match launch {
        Launch::Compute(compute) => vec![
            ("workgroup", compute.workgroup_size.map(|size| size.to_string()).join(" x ")),
            ("shared memory", format!("{} bytes", compute.shared_bytes)),
        ],
        Launch::Vertex(vertex) => {
            let components: u32 = vertex.attributes.iter().map(|attribute| u32::from(attribute.components)).sum();
            vec![("attributes", format!("{components} components")), ("output rows", vertex.layout.rows.to_string())]
        }
        Launch::Geometry(geometry) => {
            vec![("vertices", geometry.max_vertices.to_string()), ("output rows", geometry.layout.rows.to_string())]
        }
        Launch::Fragment(fragment) => vec![
            ("varyings", fragment.varyings.len().to_string()),
            ("early Z", if fragment.no_early_z { "no" } else { "yes" }.into()),
        ],
        _ => Vec::new(),
    }
}
