//! The report that `qpuc compile` prints when it is asked for no output.

use super::listing::SourceText;
use crate::support::shader::Origin;
use qpuc_compiler::{Launch, Program, ProgramStage, Uniform};
use qpuc_isa::Family;

pub fn text(programs: &[&Program], origins: &[Origin]) -> String {
    programs.iter().map(|program| section(program, origins)).collect::<Vec<_>>().join("\n")
}

fn section(program: &Program, origins: &[Origin]) -> String {
    let (counts, cycles, most) = (program.statistics(), program.cycles(), most_threads(program));
    let loops = if counts.loops > 0 { ", with each loop run once" } else { "" };
    let mut rows = vec![
        ("instructions", format!("{} ({} idle)", counts.instructions, counts.nops)),
        ("threads", format!("{} of {most}", program.threads())),
        ("registers", counts.registers.to_string()),
        ("uniforms", counts.uniforms.to_string()),
        ("spills, fills", format!("{}, {}", counts.spills, counts.fills)),
        ("loops", counts.loops.to_string()),
        ("cycles", format!("{} shortest, {} longest (modelled, for 16 lanes{loops})", cycles.shortest, cycles.longest)),
        ("bound by", cycles.bound.to_string()),
    ];
    if program.scratch_bytes_per_thread() > 0 {
        rows.push(("scratch", format!("{} bytes a thread", program.scratch_bytes_per_thread())));
    }
    rows.extend(launch_rows(program.launch()));
    if program.threads() < most || counts.spills > 0 {
        rows.extend(pressure_rows(program, origins));
    }

    let (stage, target) = (program.stage(), program.target());
    let binning = matches!(stage, ProgramStage::VertexBinning | ProgramStage::GeometryBinning);
    let mut text =
        format!("{stage}: {} shader{} on {target}\n", stage.source(), if binning { " for binning" } else { "" });
    text.extend(rows.into_iter().map(|(label, value)| format!("  {label:<15}{value}\n")));
    text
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
