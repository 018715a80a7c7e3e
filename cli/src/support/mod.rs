//! What the subcommands share: targets, inputs, outputs, batches and exit statuses.

pub mod batch;
pub mod code;
pub mod compiler;
mod constants;
pub mod declared;
pub mod device;
mod excerpt;
pub mod files;
#[cfg(feature = "glsl")]
mod glsl;
pub mod input;
pub mod log;
pub mod object;
pub mod output;
pub mod progress;
mod selection;
pub mod shader;
mod signals;
pub mod source;
pub mod target;
mod timings;
pub mod verdict;

use std::process::ExitCode;

/// How a subcommand ended, when it has already told the user why.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Outcome {
    Done,
    /// An input was refused or a check failed.
    Failed,
}

impl Outcome {
    pub fn failed_if(failed: bool) -> Self {
        if failed { Self::Failed } else { Self::Done }
    }
}

pub fn exit_code(result: anyhow::Result<Outcome>) -> ExitCode {
    match result {
        Ok(Outcome::Done) => ExitCode::SUCCESS,
        Ok(Outcome::Failed) => ExitCode::FAILURE,
        // The reader has all it wants, as with `qpuc ... | head`.
        Err(error) if error.is::<output::ClosedPipe>() => ExitCode::SUCCESS,
        Err(error) => {
            print_error(&error);
            ExitCode::FAILURE
        }
    }
}

/// An error with its causes, outermost first: `file: place: cause`.
pub fn describe(error: &anyhow::Error) -> String {
    device::with_advice(format!("{error:#}"))
}

pub fn print_error(error: &anyhow::Error) {
    output::note(format_args!("error: {}", describe(error)));
    if let Some(excerpt::Quoted { excerpt: Some(excerpt), .. }) = error.downcast_ref() {
        output::note(excerpt);
    }
}
