//! A file and all that it includes, cut where `#pragma stage` changes the stage.
//!
//! As in RetroArch, this happens before the preprocessor runs. So an included file may hold the pragma, whose stage goes on
//! in the file that included it. Text before the first pragma belongs to every stage.

use super::directives::directives;
use super::line_directive;
use crate::include::Includes;
use crate::version::Version;
use crate::{Diagnostic, Error, Source, Stage};
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

/// A run of text from one file.
struct Piece {
    stage: Option<Stage>,
    /// `None` for the main file.
    file: Option<String>,
    line: usize,
    text: String,
}

pub struct Pieces {
    all: Vec<Piece>,
    pub includes: Vec<PathBuf>,
}

impl Pieces {
    pub fn read(source: Source<'_>, folders: &[PathBuf]) -> Result<Self, Error> {
        let (includes, open) = (Includes::new(source, folders), Vec::from_iter(source.path.canonicalize()));
        let mut reader = Reader { root: source.path, folders, includes, open, stage: None, pieces: Vec::new() };
        reader.read(source.text, None)?;
        Ok(Self { all: reader.pieces, includes: reader.includes.files })
    }

    pub fn texts(&self) -> impl Iterator<Item = &str> + Clone {
        self.all.iter().map(|piece| piece.text.as_str())
    }

    pub fn stages(&self) -> BTreeSet<Stage> {
        self.all.iter().filter_map(|piece| piece.stage).collect()
    }

    pub fn unit(&self, stage: Stage) -> String {
        let own = self.all.iter().filter(|piece| piece.stage.is_none_or(|own| own == stage));
        let declared = own.clone().find_map(|piece| Version::declared(&piece.text)).map(|(version, _)| version);
        let mut unit = declared.map(|version| version.to_string()).unwrap_or_default();
        let version = declared.unwrap_or_else(|| Version::implied(self.texts()));
        for Piece { file, line, text, .. } in own {
            let directive = Version::declared(text).map_or(0..0, |(_, range)| range);
            unit += &line_directive(version, *line, file.as_deref());
            unit.extend([&text[..directive.start], &text[directive.end..]]);
        }
        unit
    }
}

struct Reader<'a> {
    root: &'a Path,
    folders: &'a [PathBuf],
    includes: Includes<'a>,
    /// The files that are being read, outermost first.
    open: Vec<PathBuf>,
    stage: Option<Stage>,
    pieces: Vec<Piece>,
}

impl Reader<'_> {
    fn read(&mut self, text: &str, file: Option<&str>) -> Result<(), Error> {
        let (mut start, mut line, first) = (0, 1, self.pieces.len());
        for directive in directives(text) {
            let (range, words) = (directive.range, &directive.words[..]);
            let end = match words {
                ["pragma", "stage" | "shader_stage" | "include_optional", ..] | ["include", _, ..] => range.start,
                // The `#line` after a cut is skipped with its branch, so the next branch needs one of its own.
                ["else" | "elif" | "endif", ..] if self.pieces.len() > first && !words.ends_with(&["\\"]) => range.end,
                _ => continue,
            };
            self.push(file, line, &text[start..end]);
            line += text[start..range.end].matches('\n').count();
            start = range.end;
            match words {
                ["include", name @ ..] => self.include(&name.concat(), true, file, line)?,
                ["pragma", "include_optional", name @ ..] => self.include(&name.concat(), false, file, line)?,
                ["pragma", _, name @ ..] => self.stage = Some(self.stage_named(&name.concat(), file, line)?),
                _ => {}
            }
        }
        self.push(file, line, &text[start..]);
        Ok(())
    }

    fn push(&mut self, file: Option<&str>, line: usize, text: &str) {
        self.pieces.push(Piece { stage: self.stage, file: file.map(String::from), line, text: text.into() });
    }

    fn stage_named(&self, name: &str, file: Option<&str>, line: usize) -> Result<Stage, Error> {
        Ok(match name.trim_matches(['(', ')']) {
            "vertex" => Stage::Vertex,
            "tesscontrol" => Stage::TessellationControl,
            "tesseval" => Stage::TessellationEvaluation,
            "geometry" => Stage::Geometry,
            "fragment" => Stage::Fragment,
            "compute" => Stage::Compute,
            other => {
                let message = format!("`{other}` is no stage; write vertex, geometry, fragment or compute");
                let path = file.map_or(self.root, Path::new).into();
                return Err(Error { diagnostics: vec![Diagnostic { path, line: Some(line), message }] });
            }
        })
    }

    /// A file that cannot be had becomes an `#error`, which counts only if its branch is taken.
    fn include(&mut self, written: &str, is_needed: bool, file: Option<&str>, line: usize) -> Result<(), Error> {
        let (name, depth) = (written.trim_matches(['"', '<', '>']), self.open.len());
        let includer = written.starts_with('"').then_some(file.unwrap_or_default());
        let mut found = includer.and_then(|includer| self.includes.find(name, Some(includer), depth));
        if found.is_none() && self.folders.iter().any(|folder| folder.join(name).exists()) {
            found = self.includes.find(name, None, depth);
        }
        let Some((path, text)) = found else {
            let missing = is_needed.then(|| format!("cannot include {name}: there is no such file"));
            if let Some(cause) = self.includes.failure.clone().or(missing) {
                self.push(file, line, &format!("#error \"{}\"", cause.replace(['"', '\\'], "?")));
            }
            return Ok(());
        };
        // A file that includes itself has a guard, so its second reading would give nothing.
        let identity = Path::new(&path).canonicalize().unwrap_or_else(|_| path.clone().into());
        if !self.open.contains(&identity) {
            self.open.push(identity);
            self.read(&text, Some(&path))?;
            self.open.pop();
        }
        Ok(())
    }
}
