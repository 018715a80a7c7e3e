//! `--emit json`: all that a driver needs of each program.

use anyhow::Result;
use qpuc_compiler::{Field, Input, Launch, Program, Resource, Target, Uniform};
use serde::Serialize;

/// Raised when a field changes its meaning or goes away; not when one is added.
const VERSION: u32 = 1;

#[derive(Serialize)]
struct Document<'a> {
    format: &'static str,
    version: u32,
    target: &'static str,
    programs: Vec<Entry<'a>>,
}

#[derive(Serialize)]
struct Entry<'a> {
    stage: String,
    /// Strings, since many JSON readers keep only 53 bits of a number.
    code: Vec<String>,
    threads: u32,
    starts_in_final_section: bool,
    scratch_bytes_per_thread: u32,
    writes_memory: bool,
    uniforms: &'a [Uniform],
    constant_data: &'a [u8],
    launch: &'a Launch,
    resources: &'a [Resource],
    push_constants: &'a [Field],
    inputs: &'a [Input],
}

pub fn text(target: Target, programs: &[&Program]) -> Result<String> {
    let programs = programs.iter().map(|program| entry(program)).collect();
    let document = Document { format: "qpuc-pipeline", version: VERSION, target: target.name(), programs };
    Ok(serde_json::to_string_pretty(&document)? + "\n")
}

fn entry(program: &Program) -> Entry<'_> {
    Entry {
        stage: program.stage().to_string(),
        code: program.code().iter().map(|word| format!("{word:#018x}")).collect(),
        threads: program.threads(),
        starts_in_final_section: program.starts_in_final_section(),
        scratch_bytes_per_thread: program.scratch_bytes_per_thread(),
        writes_memory: program.writes_memory(),
        uniforms: program.uniforms(),
        constant_data: program.constant_data(),
        launch: program.launch(),
        resources: program.resources(),
        push_constants: program.push_constants(),
        inputs: program.inputs(),
    }
}
