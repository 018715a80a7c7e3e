//! A shader on its way through the passes.

use crate::{Compiler, Error, ErrorKind, Launch, Program, ProgramStage, Stage, backend::Code, reflect::Reflection};
use alloc::{format, sync::Arc};
use qpuc_ir::{Op, Shader, ShaderFlags};
use qpuc_lower::Context;

#[derive(Clone)]
pub(crate) struct Unit<'a> {
    pub compiler: &'a Compiler,
    pub shader: Shader,
    reflection: Arc<Reflection>,
}

impl<'a> Unit<'a> {
    pub fn new(compiler: &'a Compiler, mut shader: Shader) -> Result<Self, Error> {
        let reflection = Arc::new(Reflection::take_from(&mut shader));
        let unit = Self { compiler, shader, reflection };
        let is_machine_op = |op: &Op| matches!(op, Op::Machine(_));
        let refusal = match unit.stage() {
            Stage::TessellationControl | Stage::TessellationEvaluation | Stage::Mesh => {
                "this stage is not supported: no driver for these GPUs has it"
            }
            Stage::Geometry if compiler.target.limits().geometry_invocations == 0 => {
                "a geometry shader is not supported on this GPU, which has no such stage"
            }
            Stage::Compute if !compiler.target.features().computes_under_linux && !compiler.state.bare_metal => {
                "a compute shader is not supported on this GPU under Linux, which refuses the DMA that it needs; \
                 for bare metal, set `bare_metal` in the state (--bare-metal)"
            }
            _ if unit.shader.routines.values().chain([&unit.shader.main]).any(|code| code.any(is_machine_op)) => {
                "IR with machine operations is not supported: it has been lowered already, and its uniforms are lost"
            }
            _ if unit.shader.flags.contains(ShaderFlags::MASKED) => {
                "IR with the flag `masked` is not supported: it has been lowered already"
            }
            _ => return Ok(unit),
        };
        Err(unit.blame(Error::new(ErrorKind::Unsupported, refusal)))
    }

    pub fn stage(&self) -> Stage {
        Stage::of(&self.shader)
    }

    pub fn context(&self) -> Context<'a> {
        Context::new(self.compiler.target, &self.compiler.state)
    }

    pub fn blame(&self, error: impl Into<Error>) -> Error {
        error.into().in_stage(self.stage())
    }

    pub fn run<T>(&mut self, name: &'static str, pass: impl FnOnce(&mut Shader) -> T) -> Result<T, Error> {
        self.try_run(name, |shader| Ok::<T, Error>(pass(shader)))
    }

    pub fn try_run<T, E: Into<Error>>(
        &mut self,
        name: &'static str,
        pass: impl FnOnce(&mut Shader) -> Result<T, E>,
    ) -> Result<T, Error> {
        run_checked(self.compiler, &mut self.shader, name, pass)
    }

    pub fn into_program(self, stage: ProgramStage, code: Code, launch: Launch, stores: bool) -> Program {
        Program::new(self.compiler.target, stage, code, launch, stores, self.reflection, self.shader)
    }
}

/// Runs a pass in a span of its own, and then the validator if checks are on.
pub(crate) fn run_checked<T, E: Into<Error>>(
    compiler: &Compiler,
    shader: &mut Shader,
    name: &'static str,
    pass: impl FnOnce(&mut Shader) -> Result<T, E>,
) -> Result<T, Error> {
    let stage = Stage::of(shader);
    let result =
        tracing::debug_span!("pass", name).in_scope(|| pass(shader)).map_err(|error| error.into().in_stage(stage))?;
    if compiler.checks {
        let broken =
            |error| Error::new(ErrorKind::Internal, format!("`{name}` left invalid IR: {error}")).in_stage(stage);
        qpuc_ir::validate(shader).map_err(broken)?;
    }
    Ok(result)
}
