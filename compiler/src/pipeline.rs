//! The passes in order. `graphics` links and specialises stages between [`Unit::optimise`] and [`Unit::finish`].

use crate::unit::Unit;
use crate::{Error, Launch, Program, ProgramStage, Stage, backend};
use qpuc_io::{DynamicIndices, Modes};
use qpuc_ir::Op;
use qpuc_lower::{Context, stage};

impl Unit<'_> {
    /// Leaves one function, with one instruction for each word of the interface.
    pub fn flatten(&mut self) -> Result<(), Error> {
        self.run("inline", qpuc_opt::inline)?;
        self.try_run("lower_io", |shader| qpuc_io::lower_io(shader, DynamicIndices::Expand))?;
        if self.stage() != Stage::Compute {
            self.run("io_to_scalar", |shader| qpuc_io::io_to_scalar(shader, Modes::INPUT | Modes::OUTPUT))?;
            self.run("io_to_words", qpuc_io::io_to_words)?;
            self.try_run("buffer_outputs", qpuc_io::buffer_outputs)?;
        }
        Ok(())
    }

    pub fn optimise(&mut self) -> Result<(), Error> {
        let scratch = self.compiler.target.features().graphics_scratch || self.stage() == Stage::Compute;
        let abilities = qpuc_opt::Abilities { scratch };
        self.run("optimise", |shader| qpuc_opt::optimise_for(shader, abilities))
    }

    /// Makes a program of a shader whose inputs and outputs have been lowered with this context.
    pub fn finish(
        mut self,
        stage: ProgramStage,
        mut context: Context<'_>,
        mut launch: Launch,
    ) -> Result<Program, Error> {
        let stores = stage::writes_memory(&self.shader);
        self.try_run("lower_operations", |shader| qpuc_lower::lower_operations(shader, &mut context))?;
        self.run("optimise_lowered", qpuc_opt::optimise_lowered)?;
        if let (Launch::Compute(compute), true) = (&launch, context.target.features().stores_by_dma) {
            self.run("lower_to_dma", |shader| qpuc_lower::lower_to_dma(shader, &mut context, compute.vc4_programs()))?;
        }
        let loops = self.shader.main.iter().filter(|(_, inst)| matches!(inst.op, Op::Loop)).count() as u32;
        let divergence = self.run("mask", |shader| qpuc_lower::apply_masks(shader, &context))?;
        let code = backend::generate(&self.shader, &divergence, loops, &context, &mut launch, self.compiler.checks)
            .map_err(|error| self.blame(error))?;
        Ok(self.into_program(stage, code, launch, stores))
    }

    pub fn compile_compute(mut self) -> Result<Program, Error> {
        self.flatten()?;
        self.optimise()?;
        let mut context = self.context();
        let launch = match context.target.features().dispatches_workgroups {
            true => stage::compute_launch(&self.shader),
            false => self.try_run("lower_workgroups", |shader| qpuc_lower::lower_workgroups(shader, &mut context))?,
        };
        self.finish(ProgramStage::Compute, context, Launch::Compute(launch))
    }
}
