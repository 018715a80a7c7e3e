//! The front door.

use crate::{Error, ErrorKind, Module, Pipeline, Printer, Program, Stage, State, Target};
use crate::{graphics::Graphics, passes, pipeline, unit::Unit};
use alloc::{format, vec, vec::Vec};
use core::num::NonZeroU8;
use qpuc_ir::{Emit, Op, Shader};

/// A chip and the state to compile for.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Compiler {
    pub(crate) target: Target,
    pub(crate) revision: u8,
    pub(crate) qpus: u8,
    pub(crate) state: State,
    pub(crate) checks: bool,
    pub(crate) trip_counts: bool,
}

impl Compiler {
    /// A compiler for the default [`State`].
    pub fn new(target: Target) -> Self {
        let qpus = target.qpus();
        Self { target, revision: 0, qpus, state: State::default(), checks: cfg!(debug_assertions), trip_counts: false }
    }

    /// The last part of the chip's version, such as 10 for V3D 7.1.10, from which the shader record's flags lie
    /// elsewhere. By default it is 0, for unknown, and generated code takes it at run time. It changes no GPU code.
    #[must_use]
    pub fn with_revision(self, revision: u8) -> Self {
        Self { revision, ..self }
    }

    /// The chip's QPUs, for which scratch memory and dispatches are sized. By default, as many as the boards have. It
    /// changes no code.
    #[must_use]
    pub fn with_qpus(self, qpus: NonZeroU8) -> Self {
        Self { qpus: qpus.get(), ..self }
    }

    /// Compiles for this state instead.
    #[must_use]
    pub fn with_state(self, state: State) -> Self {
        Self { state, ..self }
    }

    /// Validates the IR after each pass, and checks the register allocation and the hardware's timing rules. This
    /// changes no output, and is on by default in debug builds.
    #[must_use]
    pub fn with_checks(self, checks: bool) -> Self {
        Self { checks, ..self }
    }

    /// Has each program that loops keep a copy of its IR, from which [`Program::cycles`] and [`Program::loops`] count
    /// the iterations. This changes no output, and an object does not hold the copy.
    #[must_use]
    pub fn with_trip_counts(self, trip_counts: bool) -> Self {
        Self { trip_counts, ..self }
    }

    /// The GPU that it compiles for.
    pub fn target(&self) -> Target {
        self.target
    }

    /// The state that it compiles for.
    pub fn state(&self) -> &State {
        &self.state
    }

    /// Compiles one shader alone, which gives two programs for a vertex or geometry shader and one otherwise.
    ///
    /// Every input is taken to have a value of its own. Unless [`State::varyings`] says what is read, so is every
    /// output: one that is constant or a copy of another gets no row, and
    /// [`VertexLayout::outputs`](crate::VertexLayout::outputs) says where each went.
    pub fn compile(&self, module: Module) -> Result<Pipeline, Error> {
        self.compile_stages(vec![module.shader], None)
    }

    /// Compiles a whole pipeline, in any order: a compute shader, or a vertex shader with optional geometry and
    /// fragment shaders. If the fragment shader is left out, the result has one that writes no colour.
    pub fn link(&self, modules: impl IntoIterator<Item = Module>) -> Result<Pipeline, Error> {
        self.link_shaders(modules.into_iter().map(|module| module.shader).collect(), None)
    }

    /// Compiles one module or links several, and prints them between passes.
    #[doc(hidden)]
    pub fn compile_printing(&self, modules: Vec<Module>, printer: &Printer<'_>) -> Result<Pipeline, Error> {
        let shaders = Vec::from_iter(modules.into_iter().map(|module| module.shader));
        let pipeline = match shaders.len() {
            1 => self.compile_stages(shaders, Some(printer))?,
            _ => self.link_shaders(shaders, Some(printer))?,
        };
        printer.finish();
        Ok(pipeline)
    }

    fn link_shaders(&self, mut shaders: Vec<Shader>, printer: Option<&Printer<'_>>) -> Result<Pipeline, Error> {
        let has = |stage| shaders.iter().any(|shader| Stage::of(shader) == stage);
        if has(Stage::Compute) && shaders.len() > 1 {
            return Err(Error::new(ErrorKind::Link, "a compute shader cannot be linked with another shader"));
        }
        if !has(Stage::Compute) && !has(Stage::Vertex) {
            return Err(Error::new(ErrorKind::Link, "a pipeline needs a vertex shader or a compute shader"));
        }
        if has(Stage::Vertex) && !has(Stage::Fragment) {
            shaders.push(empty_fragment_shader());
        }
        self.compile_stages(shaders, printer)
    }

    /// Runs the [`Pass`](crate::Pass) of this name on a module. A pass that takes arguments is written
    /// `name:first+second`. The passes are a tool for studying the compiler, and may change between releases.
    #[doc(hidden)]
    pub fn run_pass(&self, module: &mut Module, name: &str) -> Result<(), Error> {
        let mut unit = Unit::unchecked(self, module.shader.clone());
        passes::run(&mut unit, name)?;
        module.shader = unit.shader;
        Ok(())
    }

    fn compile_stages(&self, shaders: Vec<Shader>, printer: Option<&Printer<'_>>) -> Result<Pipeline, Error> {
        let mut graphics =
            Graphics { compiler: self, vertex: None, geometry: None, fragment: None, lowered: Vec::new() };
        for shader in shaders {
            let unit = Unit::new(self, shader, printer)?;
            let place = match unit.stage() {
                Stage::Vertex => &mut graphics.vertex,
                Stage::Geometry => &mut graphics.geometry,
                Stage::Fragment => &mut graphics.fragment,
                _ => return self.pipeline(vec![pipeline::compile_compute(unit)?], None),
            };
            if let Some(other) = place.replace(unit.into()) {
                return Err(Error::new(ErrorKind::Link, format!("the pipeline has two {} shaders", other.stage())));
            }
        }
        let state = self.state.clone().with_topology(graphics.primitives_drawn()?);
        self.pipeline(pipeline::compile_graphics(graphics)?, Some(state))
    }

    fn pipeline(&self, mut programs: Vec<Program>, state: Option<State>) -> Result<Pipeline, Error> {
        qpuc_ir::sort_by_rank(&mut programs, |program| program.stage() as u64);
        for program in programs.iter().filter(|_| self.checks) {
            if let Some(&(index, id, summary)) = program.broken_rules(!self.state.board_tested_features).first() {
                let assembly = program.assembly();
                let text = assembly.lines().nth(index).unwrap_or_default();
                let message = format!("the code breaks a rule: instruction {index}: {id}: {summary} (`{text}`)");
                return Err(Error::new(ErrorKind::Internal, message).in_stage(program.stage().source()));
            }
        }
        Ok(Pipeline {
            target: self.target,
            revision: self.revision,
            qpus: self.qpus,
            programs,
            state: state.map(Into::into),
        })
    }
}

fn empty_fragment_shader() -> Shader {
    let mut builder = qpuc_ir::Builder::default();
    builder.effect(Op::Return, &[]);
    Shader { main: builder.function, ..Shader::new(qpuc_ir::Stage::Fragment) }
}
