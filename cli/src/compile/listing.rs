//! `--annotate`: assembly text with the source lines and live-register counts in comments.

use crate::support::shader::Origin;
use qpuc_compiler::Program;

/// A program's source, so far as it is known.
pub struct SourceText<'a> {
    name: Option<&'a str>,
    lines: Vec<&'a str>,
}

impl<'a> SourceText<'a> {
    pub fn of(program: &Program, origins: &'a [Origin]) -> Self {
        let origin = origins.iter().find(|origin| origin.stage == program.stage().source());
        // The lines that a SPIR-V file names are not its own.
        let source = origin.and_then(|origin| Some((origin.name.as_str(), origin.text.as_deref()?)));
        Self {
            name: source.map(|(name, _)| name),
            lines: source.map_or(Vec::new(), |(_, text)| text.lines().collect()),
        }
    }

    /// A line's place and its text, with no control characters.
    pub fn quote(&self, line: u32) -> String {
        let quoted = match self.name.zip(self.lines.get(line as usize - 1)) {
            Some((name, text)) => format!("{name}:{line}: {}", text.trim()),
            None => format!("line {line}"),
        };
        quoted.replace(char::is_control, " ")
    }
}

pub fn annotated(program: &Program, origins: &[Origin]) -> String {
    let (source, assembly) = (SourceText::of(program, origins), program.assembly());
    let width = assembly.lines().map(str::len).max().unwrap_or(0);
    let (mut text, mut shown) = (String::new(), 0);
    for ((instruction, &line), live) in assembly.lines().zip(program.source_lines()).zip(program.live_registers()) {
        if line != 0 && line != shown {
            text += &format!("# {}\n", source.quote(line));
            shown = line;
        }
        text += &format!("{instruction:width$}  # {live} live\n");
    }
    text
}
