//! A pipeline as JSON. Within a version fields are only ever added, each with a default for the readers' sake.

use super::recipe::Recipe;
use crate::reflect::Reflection;
use crate::{
    Field, Input, Launch, Pipeline, Program, ProgramStage, Resource, State, Statistics, Target, Uniform, analysis,
};
use alloc::{format, string::String, string::ToString, sync::Arc, vec::Vec};
use qpuc_abi::ComputeLaunch;
use serde::{Deserialize, Serialize};

const FORMAT: &str = "qpuc-pipeline";
const VERSION: u32 = 1;

#[derive(Serialize, Deserialize)]
struct Document<'a> {
    format: String,
    version: u32,
    target: String,
    revision: u8,
    qpus: u8,
    programs: Vec<Entry>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    state: Option<State>,
    #[serde(skip_deserializing, skip_serializing_if = "Option::is_none")]
    recipe: Option<&'a Recipe>,
}

#[derive(Serialize, Deserialize)]
struct Entry {
    stage: ProgramStage,
    /// Strings, since many JSON readers keep only 53 bits of a number.
    code: Vec<String>,
    threads: u32,
    starts_in_final_section: bool,
    scratch_bytes_per_thread: u32,
    writes_memory: bool,
    early_fragment_tests: bool,
    #[serde(default, skip_serializing_if = "core::ops::Not::not")]
    opengl: bool,
    uniforms: Vec<Uniform>,
    constant_data: Vec<u8>,
    launch: Launch,
    resources: Vec<Resource>,
    push_constants: Vec<Field>,
    inputs: Vec<Input>,
    statistics: Statistics,
    source_lines: Vec<u32>,
}

pub fn compact(pipeline: &Pipeline) -> Vec<u8> {
    serde_json::to_vec(&document(pipeline, None)).expect("every key is a string")
}

pub fn with_recipe(pipeline: &Pipeline, recipe: &Recipe) -> String {
    indented(&serde_json::to_string(&document(pipeline, Some(recipe))).expect("every key is a string")) + "\n"
}

/// Lays out compact JSON as `to_string_pretty` does, which would put a second copy of every writer in the C library.
fn indented(compact: &str) -> String {
    let (mut out, mut depth) = (String::with_capacity(2 * compact.len()), 0);
    let (mut previous, mut in_string, mut is_escaped) = (' ', false, false);
    for next in compact.chars() {
        if in_string {
            in_string = is_escaped || next != '"';
            is_escaped = !is_escaped && next == '\\';
        } else {
            let (opened, closes) = (matches!(previous, '[' | '{'), matches!(next, ']' | '}'));
            depth = depth + usize::from(opened) - usize::from(closes);
            if opened != closes || previous == ',' {
                out.push('\n');
                (0..depth).for_each(|_| out.push_str("  "));
            } else if previous == ':' {
                out.push(' ');
            }
            (previous, in_string) = (next, next == '"');
        }
        out.push(next);
    }
    out
}

fn document<'a>(pipeline: &Pipeline, recipe: Option<&'a Recipe>) -> Document<'a> {
    let Pipeline { target, revision, qpus, .. } = *pipeline;
    let programs = pipeline.programs.iter().map(entry).collect();
    let (target, state) = (target.name().into(), pipeline.state().cloned());
    Document { format: FORMAT.into(), version: VERSION, target, revision, qpus, programs, state, recipe }
}

fn entry(program: &Program) -> Entry {
    Entry {
        stage: program.stage,
        code: program.code.iter().map(|word| format!("{word:#018x}")).collect(),
        threads: program.threads,
        starts_in_final_section: program.starts_in_final_section,
        scratch_bytes_per_thread: program.scratch_bytes_per_thread,
        writes_memory: program.writes_memory,
        early_fragment_tests: program.early_fragment_tests,
        opengl: program.opengl,
        uniforms: program.uniforms.clone(),
        constant_data: program.constant_data.clone(),
        launch: program.launch.clone(),
        resources: program.resources().into(),
        push_constants: program.push_constants().into(),
        inputs: program.inputs().into(),
        statistics: program.statistics,
        source_lines: program.source_lines.clone(),
    }
}

pub fn read(text: &[u8]) -> Result<Pipeline, String> {
    let document: Document = serde_json::from_slice(text).map_err(|error| error.to_string())?;
    let Document { format, version, target, revision, qpus, programs, state, .. } = document;
    if (format.as_str(), version) != (FORMAT, VERSION) {
        return Err(format!("it does not hold version {VERSION} of `{FORMAT}`"));
    }
    let target = target.parse::<Target>().map_err(|error| error.to_string())?;
    let programs = programs.into_iter().map(|entry| program(target, entry)).collect::<Result<Vec<_>, _>>()?;
    let pipeline = Pipeline { target, revision, qpus, programs, state: state.map(Into::into) };
    if is_whole(&pipeline) { Ok(pipeline) } else { Err("its programs make no pipeline".into()) }
}

fn program(target: Target, entry: Entry) -> Result<Program, String> {
    let stage = entry.stage;
    let word = |text: &String| u64::from_str_radix(text.strip_prefix("0x")?, 16).ok();
    let code = entry.code.iter().map(word).collect::<Option<Vec<_>>>();
    let code = code.filter(|code| !code.is_empty() && analysis::decodes(target, code));
    let program = Program {
        target,
        stage,
        code: code.ok_or_else(|| format!("its {stage} program is not {target} code"))?,
        threads: entry.threads,
        starts_in_final_section: entry.starts_in_final_section,
        scratch_bytes_per_thread: entry.scratch_bytes_per_thread,
        writes_memory: entry.writes_memory,
        early_fragment_tests: entry.early_fragment_tests,
        opengl: entry.opengl,
        uniforms: entry.uniforms,
        constant_data: entry.constant_data,
        launch: with_hardware_size(target, entry.launch),
        reflection: Arc::new(Reflection {
            resources: entry.resources,
            push_constants: entry.push_constants,
            inputs: entry.inputs,
        }),
        statistics: entry.statistics,
        source_lines: entry.source_lines,
        looping_ir: None,
    };
    let is_sound = matches!(program.threads, 1 | 2 | 4)
        && program.source_lines.len() == program.code.len()
        && program.uniforms.iter().all(is_in_range)
        && launch_is_in_range(&program);
    if is_sound { Ok(program) } else { Err(format!("its {stage} program has launch data that is out of range")) }
}

/// Works out a size that the first releases did not store. They put two invocations in a lane only on VC4.
fn with_hardware_size(target: Target, mut launch: Launch) -> Launch {
    if let Launch::Compute(compute @ ComputeLaunch { hardware_size: 0, .. }) = &mut launch {
        let size = compute.workgroup_size.into_iter().fold(1, u32::saturating_mul);
        let is_paired = compute.uses_barrier && size > target.features().barrier_lanes;
        compute.hardware_size = if is_paired { size / 2 } else { size };
    }
    launch
}

/// Drivers index arrays with these.
fn is_in_range(uniform: &Uniform) -> bool {
    match *uniform {
        Uniform::ClipPlane { plane, component } => plane < 8 && component < 4,
        Uniform::BlendConstant(channel) => channel < 4,
        Uniform::WorkgroupCount(axis) | Uniform::WorkgroupBase(axis) => axis < 3,
        Uniform::StencilSetup(word) => word < 3,
        _ => true,
    }
}

fn launch_is_in_range(program: &Program) -> bool {
    let limits = program.target.limits();
    let layout = match (&program.launch, program.stage.source()) {
        (Launch::Compute(compute), crate::Stage::Compute) => {
            let size = compute.workgroup_size.into_iter().fold(1, u32::saturating_mul);
            return (1..=limits.workgroup_invocations).contains(&size)
                && (1..=size.min(256)).contains(&compute.hardware_size)
                && (1..=16).contains(&compute.max_workgroups_per_supergroup)
                && compute.shared_bytes <= limits.shared_bytes;
        }
        (Launch::Fragment(fragment), crate::Stage::Fragment) => {
            return fragment.varyings.len() <= limits.varyings as usize;
        }
        (Launch::Vertex(vertex), crate::Stage::Vertex)
            if vertex.attributes.len() <= limits.attributes as usize
                && vertex.attributes.iter().all(|attribute| attribute.components <= 4) =>
        {
            &vertex.layout
        }
        (Launch::Geometry(geometry), crate::Stage::Geometry) => &geometry.layout,
        _ => return false,
    };
    layout.feedback.iter().all(|spec| spec.buffer < 4)
}

/// Each stage is there at most once and in order, with its binning variant, which has the same attribute records.
fn is_whole(pipeline: &Pipeline) -> bool {
    let has = |stage| pipeline.program(stage).is_some();
    let attributes = |stage| match pipeline.program(stage).map(Program::launch) {
        Some(Launch::Vertex(vertex)) => Some(vertex.attributes.len()),
        _ => None,
    };
    !pipeline.programs.is_empty()
        && pipeline.qpus != 0
        && pipeline.programs.is_sorted_by(|a, b| a.stage < b.stage)
        && (pipeline.programs.len() == 1 || !has(ProgramStage::Compute))
        && has(ProgramStage::Geometry) == has(ProgramStage::GeometryBinning)
        && attributes(ProgramStage::Vertex) == attributes(ProgramStage::VertexBinning)
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_layout_is_that_of_serde_json() {
        let compact = r#"{"a":[],"b":{},"c":[[],[1,{"d":null}]],"e\\":"[\",:{é","f":{"g":[""]}}"#;
        let value: serde_json::Value = serde_json::from_str(compact).unwrap();
        assert_eq!(super::indented(compact), serde_json::to_string_pretty(&value).unwrap());
    }
}
