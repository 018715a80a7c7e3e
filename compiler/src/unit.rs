//! A shader on its way through the passes.

use crate::printer::{Printer, View};
use crate::{Compiler, Error, ErrorKind, Launch, Program, ProgramStage, Stage};
use crate::{backend::Code, passes::Row, reflect::Reflection};
use alloc::{format, sync::Arc};
use qpuc_ir::{Op, Shader, ShaderFlags};
use qpuc_isa::Family;
use qpuc_lower::{Context, stage};

#[derive(Clone)]
pub(crate) struct Unit<'a> {
    pub compiler: &'a Compiler,
    pub shader: Shader,
    /// The chip, the state, and the uniforms that lowering has asked for.
    pub context: Context<'a>,
    /// Known once the stage's inputs and outputs are lowered.
    pub launch: Option<Launch>,
    pub view: View<'a>,
    reflection: Arc<Reflection>,
}

impl<'a> Unit<'a> {
    /// Takes any shader as it is, for passes that are run by name.
    pub fn unchecked(compiler: &'a Compiler, shader: Shader) -> Self {
        Self::with_reflection(compiler, shader, Reflection::default())
    }

    fn with_reflection(compiler: &'a Compiler, shader: Shader, reflection: Reflection) -> Self {
        let view = View { printer: None, stage: Stage::of(&shader), program: None };
        let context = Context::new(compiler.target, &compiler.state);
        Self { compiler, shader, context, launch: None, view, reflection: Arc::new(reflection) }
    }

    /// Refuses a shader that the target cannot run at all.
    pub fn new(compiler: &'a Compiler, mut shader: Shader, printer: Option<&'a Printer<'a>>) -> Result<Self, Error> {
        let reflection = Reflection::take_from(&mut shader);
        let mut unit = Self::with_reflection(compiler, shader, reflection);
        unit.view.printer = printer;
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
        self.view.stage
    }

    pub fn blame(&self, error: impl Into<Error>) -> Error {
        error.into().in_stage(self.stage())
    }

    /// Runs those of the rows that apply to this shader.
    pub fn run_all(&mut self, rows: &[Row]) -> Result<(), Error> {
        for row in rows {
            if (row.applies)(self) {
                self.try_run(row.name, row.run)?;
            }
        }
        Ok(())
    }

    pub fn run<T>(&mut self, name: &'static str, pass: impl FnOnce(&mut Self) -> T) -> Result<T, Error> {
        self.try_run(name, |unit| Ok::<T, Error>(pass(unit)))
    }

    /// Runs a pass in a span of its own, shows what it leaves, and validates that if checks are on.
    pub fn try_run<T, E: Into<Error>>(
        &mut self,
        name: &'static str,
        pass: impl FnOnce(&mut Self) -> Result<T, E>,
    ) -> Result<T, Error> {
        let result = self.span(name).in_scope(|| pass(self)).map_err(|error| self.blame(error))?;
        self.view.watch().after(name, &self.shader);
        if self.compiler.checks {
            let broken = |error| Error::new(ErrorKind::Internal, format!("`{name}` left invalid IR: {error}"));
            qpuc_ir::validate(&self.shader).map_err(|error| self.blame(broken(error)))?;
        }
        Ok(result)
    }

    /// `--timings` charges the span's time to the name, and `--log` starts its events with the program.
    pub fn span(&self, name: &'static str) -> tracing::Span {
        tracing::debug_span!("pass", name, program = %self.view)
    }

    pub fn is_graphics(&self) -> bool {
        self.stage() != Stage::Compute
    }

    pub fn is_fragment_on_v3d(&self) -> bool {
        self.stage() == Stage::Fragment && matches!(self.compiler.target.family(), Family::V3d(_))
    }

    /// Whether it has no calls and uses no variables, as after `optimise`.
    pub fn is_flat(&self) -> bool {
        self.shader.routines.is_empty() && !self.shader.main.any(|op| matches!(op, Op::Var(_)))
    }

    pub fn is_robust(&self) -> bool {
        self.context.state.robust_buffer_access || self.context.state.robust_buffer_access2
    }

    pub fn stores_by_dma(&self) -> bool {
        matches!(self.launch, Some(Launch::Compute(_))) && self.compiler.target.features().stores_by_dma
    }

    pub fn count_loops(&self) -> u32 {
        self.shader.main.iter().filter(|(_, inst)| matches!(inst.op, Op::Loop)).count() as u32
    }

    pub fn optimise(&mut self) {
        let features = self.compiler.target.features();
        let vectors = !features.stores_by_dma;
        let abilities = qpuc_opt::Abilities {
            scratch: features.graphics_scratch || self.stage() == Stage::Compute,
            vectors,
            shuffles: features.cross_lane_ops || vectors && self.context.state.board_tested_features,
            descriptor_indexing: features.descriptor_indexing,
        };
        qpuc_opt::optimise_for(&mut self.shader, abilities, self.view.watch());
    }

    /// Makes the compute program of a compute shader. Only a large workgroup, or a chip with no dispatcher, needs code
    /// for that.
    pub fn lower_workgroups(&mut self) -> Result<(), Error> {
        self.view.program = Some(ProgramStage::Compute);
        let declared_size = self.shader.workgroup_size;
        if self.is_robust() {
            self.run("zero_shared_indices", |u| qpuc_lower::zero_shared_indices(&mut u.shader))?;
        }
        if qpuc_lower::needs_folding(&self.shader, &self.context) {
            self.try_run("fold_workgroup", |u| qpuc_lower::fold_workgroup(&mut u.shader, &u.context))?;
        }
        let mut launch = match self.compiler.target.features().dispatches_workgroups {
            true => stage::compute_launch(&self.shader),
            false => {
                self.try_run("lower_workgroups", |u| qpuc_lower::lower_workgroups(&mut u.shader, &mut u.context))?
            }
        };
        launch.workgroup_size = declared_size;
        self.launch = Some(Launch::Compute(launch));
        Ok(())
    }

    pub fn lower_to_dma(&mut self) {
        if let Some(Launch::Compute(compute)) = &self.launch {
            qpuc_lower::lower_to_dma(&mut self.shader, &mut self.context, compute.vc4_programs());
        }
    }

    /// `stores` says whether the shader itself writes memory.
    pub fn into_program(self, code: Code, stores: bool) -> Program {
        let (stage, launch) = self.view.program.zip(self.launch).expect("lowering the stage has settled both");
        Program::new(self.compiler.target, stage, code, launch, stores, self.reflection, self.shader)
    }
}
