//! The report that `qpuc compile` prints when it is asked for no output.

use qpuc_compiler::{Launch, Program, ProgramStage};
use std::iter::once;

pub fn text(programs: &[&Program]) -> String {
    programs.iter().map(|program| section(program)).collect::<Vec<_>>().join("\n")
}

fn section(program: &Program) -> String {
    let counts = program.statistics();
    let mut rows = vec![
        ("instructions", format!("{} ({} idle)", counts.instructions, counts.nops)),
        ("threads", program.threads().to_string()),
        ("registers", counts.registers.to_string()),
        ("uniforms", counts.uniforms.to_string()),
        ("spills, fills", format!("{}, {}", counts.spills, counts.fills)),
        ("loops", counts.loops.to_string()),
    ];
    if program.scratch_bytes_per_thread() > 0 {
        rows.push(("scratch", format!("{} bytes a thread", program.scratch_bytes_per_thread())));
    }
    rows.extend(launch_rows(program.launch()));

    let (stage, target) = (program.stage(), program.target());
    let binning = matches!(stage, ProgramStage::VertexBinning | ProgramStage::GeometryBinning);
    let heading =
        format!("{stage}: {} shader{} on {target}\n", stage.source(), if binning { " for binning" } else { "" });
    once(heading)
        .chain(rows.into_iter().map(|(label, value)| {
            format!(
                "  {label:<15}{value}
"
            )
        }))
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
