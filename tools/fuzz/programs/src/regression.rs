//! A program as a `.qir` file, which keeps its meaning when the generator changes.
//!
//! Comments in it say where to run it and on what [`Inputs`]:
//!
//! ```text
//! ; targets: v3d42 v3d71
//! ; seed: 1323
//! ; workgroups: 1
//! ; output words: 2048
//! ```

use super::inputs::Inputs;
use super::{Failure, Program};
use qpuc_compiler::{Module, Target};
use qpuc_runner::verify::Subject;
use std::str::FromStr;

pub struct Regression {
    pub targets: Vec<Target>,
    inputs: Inputs,
    module: Module,
}

impl Program {
    /// The text of a [`Regression`].
    pub fn to_regression(&self, target: Target) -> String {
        let (Inputs { seed, workgroups, output_words }, shader) = (self.inputs(), self.shader());
        format!(
            "; targets: {target}\n; seed: {seed}\n; workgroups: {workgroups}\n; output words: {output_words}\n{shader}"
        )
    }
}

impl Regression {
    pub fn parse(text: &str) -> Result<Self, String> {
        let targets = field(text, "targets")?.split_whitespace().map(Target::from_str);
        let targets = targets.collect::<Result<_, _>>().map_err(|error| error.to_string())?;
        let inputs = Inputs {
            seed: number(text, "seed")?,
            workgroups: number(text, "workgroups")?,
            output_words: number(text, "output words")?,
        };
        Ok(Self { targets, inputs, module: Module::from_text(text).map_err(|error| error.to_string())? })
    }

    /// Compares the subject with the interpreter.
    pub fn check(&self, subject: Subject) -> Result<(), Failure> {
        self.inputs.check(&self.module, subject)
    }
}

fn field<'a>(text: &'a str, name: &str) -> Result<&'a str, String> {
    let start = format!("; {name}:");
    let value = text.lines().find_map(|line| line.strip_prefix(&start)).map(str::trim);
    value.filter(|value| !value.is_empty()).ok_or_else(|| format!("no line gives `{start} ...`"))
}

fn number<T: FromStr>(text: &str, name: &str) -> Result<T, String> {
    let value = field(text, name)?;
    value.parse().map_err(|_| format!("{name}: `{value}` is not a whole number"))
}

#[cfg(test)]
mod tests {
    use super::{Program, Regression, Target};

    #[test]
    fn a_written_program_is_read_with_its_target_and_inputs() {
        for &target in Target::ALL {
            let program = Program::generate(7, target);
            let text = program.to_regression(target);
            let read = Regression::parse(&text).unwrap();
            assert_eq!((read.targets, read.inputs), (vec![target], program.inputs()));
            assert_eq!(read.module.shader().to_string(), program.shader().to_string());
            let error = Regression::parse(&text.replacen(target.name(), "", 1)).err().unwrap();
            assert_eq!(error, "no line gives `; targets: ...`");
        }
    }
}
