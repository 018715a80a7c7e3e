//! Carrying out a script's commands on a driver.

use super::Script;
use super::command::Command;
use super::draw::Canvas;
use super::error::{Error, ErrorKind, Result};
use qpuc_compiler::{Binding, Compiler, Stage, Target};
use qpuc_driver::{Bindings, Buffer, Dispatch, Driver, Resident};
use std::collections::BTreeMap;
use std::sync::Arc;

struct Runner<'a> {
    script: &'a Script,
    driver: &'a Driver,
    bindings: Bindings,
    buffers: BTreeMap<Binding, Buffer>,
    compute: Option<Resident>,
    canvas: Option<Canvas<'a>>,
}

impl Script {
    /// Whether its compute shader may be compiled for VC4, where it needs DMA.
    #[must_use]
    pub fn with_bare_metal(self, bare_metal: bool) -> Self {
        Self { state: self.state.with_bare_metal(bare_metal), ..self }
    }

    /// Whether its code may use only what Mesa's also relies on.
    #[must_use]
    pub fn with_mesa_only(self, mesa_only: bool) -> Self {
        Self { state: self.state.with_board_tested_features(!mesa_only), ..self }
    }

    /// The targets that the script states, or else all.
    pub fn targets(&self) -> &[Target] {
        &self.targets
    }

    /// Whether it runs a compute shader.
    pub fn dispatches(&self) -> bool {
        self.commands.iter().any(|(_, command)| matches!(command, Command::Dispatch(_)))
    }

    /// Runs the commands in order, up to the first that fails. What the script creates stays until the driver is dropped.
    pub fn run(&self, driver: &Driver) -> Result {
        if !self.targets.contains(&driver.target()) {
            let names = Vec::from_iter(self.targets.iter().map(|target| target.name()));
            let cause = format!("the script is only for {}", names.join(" and "));
            return Err(Error { kind: ErrorKind::Unsupported, line: None, cause });
        }
        let mut runner = Runner {
            script: self,
            driver,
            bindings: Bindings::new(),
            buffers: BTreeMap::new(),
            compute: None,
            canvas: None,
        };
        runner.create_resources()?;
        self.commands
            .iter()
            .try_for_each(|(line, command)| runner.execute(*line, command).map_err(|error| error.at(*line)))?;
        runner.finish_drawing()
    }
}

impl Runner<'_> {
    fn create_resources(&mut self) -> Result {
        for (&binding, &size) in &self.script.buffer_sizes {
            let buffer = self.driver.create_buffer(size)?;
            self.buffers.insert(binding, buffer);
            self.bindings.bind(binding, buffer);
        }
        for (&binding, image) in &self.script.images {
            let bound = image.create(self.driver).map_err(|error| error.at(image.line))?;
            self.bindings.bind(binding, bound);
        }
        Ok(())
    }

    fn buffer(&self, binding: Binding) -> Result<Buffer> {
        let missing =
            || Error::stopped(format_args!("no line gives a buffer to binding {}:{}", binding.set, binding.binding));
        self.buffers.get(&binding).copied().ok_or_else(missing)
    }

    fn finish_drawing(&mut self) -> Result {
        self.canvas.as_mut().map_or(Ok(()), |canvas| canvas.finish(self.driver))
    }

    fn execute(&mut self, line: usize, command: &Command) -> Result {
        // A draw that waits for its job has its own copy of the push constants, but not of the buffers.
        if !matches!(command, Command::Draw(_) | Command::Write(None, _)) {
            self.finish_drawing()?;
        }
        match *command {
            Command::Draw(ref command) => {
                let canvas = match &mut self.canvas {
                    Some(canvas) => canvas,
                    empty => empty.insert(Canvas::new(self.script, self.driver)?),
                };
                canvas.execute(self.driver, line, command, &self.bindings)
            }
            Command::Write(binding, ref runs) => runs.iter().try_for_each(|&(offset, ref bytes)| match binding {
                Some(binding) => Ok(self.driver.write(self.buffer(binding)?, offset, bytes)?),
                None => Ok(self.bindings.push(offset, bytes).map(drop)?),
            }),
            Command::Dispatch(workgroups) => self.dispatch(workgroups),
            Command::ProbeBuffer(binding, ref probe) => probe.check(self.driver, self.buffer(binding)?),
        }
    }

    fn dispatch(&mut self, workgroups: [u32; 3]) -> Result {
        let pipeline = match &mut self.compute {
            Some(pipeline) => pipeline,
            empty => {
                let module = self.script.shaders.modules(&[Stage::Compute])?.pop();
                let module = module.ok_or_else(|| Error::stopped("the script has no [compute shader]"))?;
                let target = self.driver.target();
                let state = self.bindings.compile_state(target, self.script.state.clone());
                let pipeline = Compiler::new(target).with_state(state).with_checks(true).compile(module)?;
                empty.insert(self.driver.load(pipeline, "")?)
            }
        };
        Ok(self.driver.dispatch(&Dispatch::new(pipeline.clone(), Arc::new(self.bindings.clone()), workgroups))?)
    }
}
