//! `--print-after`: the listings between passes, each under a heading.

use crate::{Error, Pass, ProgramStage, Stage, passes};
use alloc::string::{String, ToString};
use alloc::{format, vec::Vec};
use core::{cell::RefCell, fmt::Display};
use qpuc_ir::{Viewer, Watch};

/// Prints a program after chosen passes. The passes and their text may change between releases.
pub struct Printer<'a> {
    passes: Vec<&'static str>,
    program: Option<&'a str>,
    out: &'a dyn Fn(&str),
    /// The passes that were asked for by name and have not been seen to run.
    awaited: RefCell<Vec<&'static str>>,
}

impl<'a> Printer<'a> {
    /// Takes the names of passes, or `all`, and perhaps the one program to show, such as `vs_bin`. `out` is given each
    /// listing as soon as it is made, so that it is there even if the compile then fails.
    pub fn new(names: &[&str], program: Option<&'a str>, out: &'a dyn Fn(&str)) -> Result<Self, Error> {
        let mut named = Vec::new();
        for name in names.iter().filter(|&&name| name != "all") {
            let pass = Pass::all().into_iter().find(|pass| pass.name == *name);
            named.push(pass.ok_or_else(|| passes::unknown(name, Pass::all()))?.name);
        }
        let passes = match names.contains(&"all") {
            true => Pass::all().iter().map(|pass| pass.name).collect(),
            false => named.clone(),
        };
        Ok(Self { passes, program, out, awaited: RefCell::new(named) })
    }

    /// Accounts for the passes that printed nothing.
    pub(crate) fn finish(&self) {
        for pass in self.awaited.take() {
            (self.out)(&format!("; `{pass}` did not run as a pass of its own on this input\n"));
        }
    }
}

/// The printer, if there is one, and which shader or program is being compiled.
#[derive(Clone, Copy)]
pub(crate) struct View<'a> {
    pub printer: Option<&'a Printer<'a>>,
    pub stage: Stage,
    /// Known once the stage's inputs and outputs are lowered. Until then, binning and rendering share the shader.
    pub program: Option<ProgramStage>,
}

impl View<'_> {
    pub fn watch(&self) -> Watch<'_> {
        if self.printer.is_some() { Watch(Some(self)) } else { Watch::OFF }
    }

    /// The printer, if it wants this shader or program.
    fn interested(&self) -> Option<&Printer<'_>> {
        let printer = self.printer?;
        let is_wanted = match (printer.program, self.program) {
            (None, _) => true,
            (Some(wanted), Some(program)) => wanted == program.to_string(),
            // A program's name starts with its stage's initial.
            (Some(wanted), None) => wanted.chars().next() == self.stage.to_string().chars().next(),
        };
        is_wanted.then_some(printer)
    }
}

impl Display for View<'_> {
    fn fmt(&self, f: &mut core::fmt::Formatter<'_>) -> core::fmt::Result {
        match self.program {
            Some(program) => program.fmt(f),
            None => write!(f, "{} shader", self.stage),
        }
    }
}

impl Viewer for View<'_> {
    fn show(&self, pass: &'static str, attempt: Option<&dyn Display>, program: &dyn Display) {
        debug_assert!(Pass::all().iter().any(|known| known.name == pass), "`{pass}` is in no table of passes");
        let Some(printer) = self.interested().filter(|printer| printer.passes.contains(&pass)) else { return };
        printer.awaited.borrow_mut().retain(|&awaited| awaited != pass);
        let attempt = attempt.map_or(String::new(), |attempt| format!(", {attempt}"));
        (printer.out)(&format!("; === after {pass}: {self}{attempt} ===\n{program}"));
    }

    /// The notes say why the listings of any step of allocation are repeated, and which of them counts.
    fn note(&self, line: &dyn Display) {
        let Some(printer) = self.interested() else { return };
        if qpuc_regalloc::PASSES.iter().any(|(name, _)| printer.passes.contains(name)) {
            printer.awaited.borrow_mut().retain(|&awaited| awaited != qpuc_regalloc::CHOOSE_THREADS);
            (printer.out)(&format!("; {self}: {line}\n"));
        }
    }
}
