//! The ways to run a program that are compared with the interpreter.

use crate::buffers::Buffers;
use qpuc_compiler::{Compiler, Module};
use qpuc_driver::{Bindings, Driver, Error};
use qpuc_ir::Shader;
use qpuc_ir::interpret::{Launch, Region, Results, Seeded, interpret};

/// Compiles with every check on, and dispatches.
pub fn compiled(driver: &mut Driver, shader: &Shader, launch: &Launch) -> Result<Results, Error> {
    let pipeline = Compiler::new(driver.target()).with_checks(true).compile(Module::from_shader(shader.clone())?)?;
    let mut bindings = Bindings::new();
    let buffers = Buffers::upload(driver, launch, &mut bindings)?;
    driver.dispatch(&pipeline.programs()[0], &bindings, launch.workgroups)?;
    let mut memory = launch.memory.clone();
    memory.extend(buffers.download(driver)?.into_iter().map(|(descriptor, bytes)| (Region::Buffer(descriptor), bytes)));
    Ok(Results { memory, ..Results::default() })
}

/// Interprets the optimiser's output, which tells its faults from those of lowering and the backend.
pub fn optimised(shader: &Shader, launch: &Launch) -> Result<Results, String> {
    let mut shader = shader.clone();
    qpuc_opt::optimise(&mut shader);
    qpuc_ir::validate(&shader).map_err(|error| error.to_string())?;
    interpret(&shader, launch, &mut Seeded(0)).map(|outcome| outcome.results).map_err(|stopped| stopped.to_string())
}
