//! GLSL to SPIR-V with the `glslang` crate, and SPIR-V to Rust with qpuc, for each GPU.

use glslang::{CompilerOptions, ShaderInput, ShaderSource, ShaderStage};
use qpuc_compiler::{Compiler, Module, Target};
use std::{env, error::Error, fs, path::PathBuf};

const SHADER: &str = "../saxpy.comp";

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed={SHADER}");
    let source = ShaderSource::from(fs::read_to_string(SHADER)?);
    let macros = None::<&[(&str, Option<&str>)]>;
    let input = ShaderInput::new(&source, ShaderStage::Compute, &CompilerOptions::default(), macros, None)?;
    let words = glslang::Compiler::acquire().ok_or("glslang did not start")?.create_shader(input)?.compile()?;
    let module = Module::from_spirv(&Vec::from_iter(words.into_iter().flat_map(u32::to_le_bytes)))?;

    for target in [Target::V3d42, Target::V3d71] {
        let pipeline = Compiler::new(target).compile(module.clone())?;
        fs::write(PathBuf::from(env::var("OUT_DIR")?).join(format!("saxpy_{target}.rs")), pipeline.to_rust()?)?;
    }
    Ok(())
}
