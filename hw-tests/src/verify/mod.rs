//! Checking a compile: the binary on the emulator against the unoptimised IR on the interpreter, on the same inputs.
//! `docs/verify.md` says what is compared, and how closely.

mod compare;
mod contents;
mod device;
mod needs;
mod picture;
mod pipeline;
mod precision;
mod reference;
mod sampler;
mod scene;
mod search;

use needs::Needs;
use precision::Rounding;
use qpuc_compiler::{Module, Target};
use qpuc_driver::Error;

#[derive(Clone, Debug, PartialEq)]
pub enum Finding {
    Agrees,
    /// The first output that differs, or why the emulator stopped.
    Differs(String),
    /// Why no inputs gave a defined result.
    Undecided(String),
}

#[derive(Clone, Debug)]
pub struct Report {
    pub finding: Finding,
    /// The share of the IR's instructions that the inputs reach.
    pub coverage: f64,
    /// QPU instructions, and modelled cycles.
    pub issued: u64,
    pub cycles: u64,
}

/// An error means that the shader could not be compiled, or that the driver cannot run it.
pub fn verify(module: &Module, target: Target, seed: u64) -> Result<Report, Error> {
    verify_against(module, module, target, seed)
}

/// Compiles one module and interprets another with the same interface.
pub fn verify_against(module: &Module, reference: &Module, target: Target, seed: u64) -> Result<Report, Error> {
    let shader = reference.shader();
    let needs = &Needs::of(shader);
    let compiled = &pipeline::compile(module, needs, target)?;
    let mut report = Report { finding: Finding::Agrees, coverage: 0.0, issued: 0, cycles: 0 };
    let found = match search::find(shader, needs, seed) {
        Ok(found) => found,
        Err(reason) => return Ok(Report { finding: Finding::Undecided(reason), ..report }),
    };
    report.coverage = found.coverage;
    for search::Trial { scene, expected, .. } in &found.trials {
        let difference = match (device::Run { target, shader, needs, compiled, scene }).observe() {
            Ok((actual, counters)) => {
                report.issued += counters.issued;
                report.cycles += counters.cycles;
                compare::first_difference(needs, expected, &actual, |seed| {
                    reference::run(shader, needs, scene, Rounding::perturbed(seed)).ok().map(|run| run.observed)
                })
            }
            Err(Error::Device(error)) => Some(format!("the emulator stopped: {error}")),
            Err(error) => return Err(error),
        };
        if let Some(difference) = difference {
            return Ok(Report { finding: Finding::Differs(difference), ..report });
        }
    }
    Ok(report)
}
