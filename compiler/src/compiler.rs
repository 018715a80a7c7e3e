//! The front door.

use crate::{Error, Module, Pipeline, State, Target, passes, pipeline};

/// A target and the state to compile for.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Compiler {
    pub(crate) target: Target,
    pub(crate) state: State,
    pub(crate) checks: bool,
}

impl Compiler {
    /// A compiler for the default [`State`].
    pub fn new(target: Target) -> Self {
        Self { target, state: State::default(), checks: cfg!(debug_assertions) }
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
        pipeline::compile_alone(self, module.shader)
    }

    /// Compiles a whole pipeline, in any order: a compute shader, or a vertex shader with optional geometry and
    /// fragment shaders. If the fragment shader is left out, the result has one that writes no colour.
    pub fn link(&self, modules: impl IntoIterator<Item = Module>) -> Result<Pipeline, Error> {
        pipeline::compile_linked(self, modules.into_iter().map(|module| module.shader).collect())
    }

    /// Runs the [`Pass`](crate::Pass) of this name on a module. A pass that takes arguments is written
    /// `name:first+second`. The passes are a tool for studying the compiler, and may change between releases.
    pub fn run_pass(&self, module: &mut Module, name: &str) -> Result<(), Error> {
        passes::run(self, &mut module.shader, name)
    }
}
