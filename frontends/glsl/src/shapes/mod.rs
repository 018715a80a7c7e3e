//! Files as their hosts keep them: both stages in one, or a function for the host to call.
//!
//! Each becomes the plain units that its host would give a driver. `#line` directives keep every line's number.

mod directives;
mod parameters;
mod pieces;
mod shadertoy;
#[cfg(test)]
mod tests;

pub use parameters::{Parameter, declare_defaults, declared_parameters};

use crate::token::tokens;
use crate::version::Version;
use crate::{Error, Options, Source, Stage};
use directives::{Directive, directives};
use pieces::Pieces;
use std::path::PathBuf;

/// The macros by which one file chooses its vertex or its fragment shader.
const STAGE_MACROS: [[&str; 2]; 2] = [["VERTEX", "FRAGMENT"], ["VERTEX_SHADER", "FRAGMENT_SHADER"]];

/// What a file holds, if it is more or less than one plain shader.
#[derive(Clone, Debug)]
pub struct Shape {
    /// The text of a unit for each stage, in the order of a pipeline.
    pub units: Vec<(Stage, String)>,
    pub parameters: Vec<Parameter>,
    /// The files whose text is now part of the units.
    pub includes: Vec<PathBuf>,
}

/// Takes a file apart, or gives `None` for a plain shader. `named` is the stage that the file's name gives.
pub fn shape(source: Source<'_>, named: Option<Stage>, options: &Options<'_>) -> Result<Option<Shape>, Error> {
    if named.is_some_and(|stage| stage != Stage::Fragment || has_function(source.text, "main")) {
        return Ok(None);
    }
    let pieces = Pieces::read(source, options.include_dirs)?;
    let has = |name| pieces.texts().any(|text| has_function(text, name));
    let (stages, mut includes) = (pieces.stages(), Vec::new());
    let macros = stage_macros(&pieces, options).filter(|_| named.is_none());
    // A file that was ported from the other shape may have kept its pragmas, which then mean nothing.
    let is_defined =
        |name: &&str| pieces.texts().flat_map(directives).any(|it| it.words.starts_with(&["define", name]));
    let is_ported =
        source.path.extension().is_some_and(|it| it == "glsl") && macros.is_some_and(|it| !it.iter().any(is_defined));
    let units = if !stages.is_empty() && !is_ported {
        includes.clone_from(&pieces.includes);
        stages.into_iter().map(|stage| (stage, pieces.unit(stage))).collect()
    } else if let Some([vertex, fragment]) = macros {
        let unit = |name| with_macros(source.text, &[name, "PARAMETER_UNIFORM"]);
        vec![(Stage::Vertex, unit(vertex)), (Stage::Fragment, unit(fragment))]
    } else if has("mainImage") && !has("main") {
        vec![(Stage::Fragment, shadertoy::unit(source.text, &pieces))]
    } else {
        return Ok(None);
    };
    Ok(Some(Shape { units, parameters: pieces.texts().flat_map(declared_parameters).collect(), includes }))
}

/// The stage of a plain shader, from the words that only one stage has. `None` if it has no `main`.
pub fn likely_stage(text: &str) -> Option<Stage> {
    const SIGNS: [(Stage, &[&str]); 5] = [
        (Stage::Compute, &["local_size_x", "local_size_x_id", "gl_GlobalInvocationID", "gl_LocalInvocationID"]),
        (Stage::Geometry, &["EmitVertex"]),
        (Stage::TessellationEvaluation, &["gl_TessCoord"]),
        (Stage::TessellationControl, &["gl_out"]),
        (Stage::Vertex, &["gl_Position", "gl_VertexID", "gl_VertexIndex", "attribute"]),
    ];
    let signed = SIGNS.iter().find(|(_, words)| tokens(text).any(|token| words.contains(&token.text)));
    has_function(text, "main").then(|| signed.map_or(Stage::Fragment, |&(stage, _)| stage))
}

fn has_function(text: &str, name: &str) -> bool {
    let mut previous = "";
    tokens(text).any(|token| std::mem::replace(&mut previous, token.text) == name && token.text == "(")
}

/// The pair that the file's conditions test. If the user defines one of them, the choice is made already.
fn stage_macros(pieces: &Pieces, options: &Options<'_>) -> Option<[&'static str; 2]> {
    let conditions = Vec::from_iter(pieces.texts().flat_map(directives).filter(Directive::is_condition));
    let is_tested = |name: &&str| conditions.iter().any(|condition| condition.words.contains(name));
    let is_given = |name: &&str| options.defines.iter().any(|(given, _)| given == name);
    STAGE_MACROS.into_iter().find(|pair| pair.iter().any(is_tested) && !pair.iter().any(is_given))
}

fn with_macros(text: &str, names: &[&str]) -> String {
    let definitions: String = names.iter().map(|name| format!("#ifndef {name}\n#define {name} 1\n#endif\n")).collect();
    let (version, body) = without_version(text);
    let start = line_directive(version.unwrap_or(Version::implied([text].into_iter())), 1, None);
    format!("{}\n{definitions}{start}{body}", version.map(|it| it.to_string()).unwrap_or_default())
}

/// A host moves the `#version` to the top, wherever it was. Each stage may have had a copy.
fn without_version(text: &str) -> (Option<Version<'_>>, String) {
    let (mut first, mut body, mut copied) = (None, String::new(), 0);
    for Directive { range, .. } in directives(text) {
        let declared = Version::declared(&text[range.clone()]).map(|(version, _)| version);
        first = first.or(declared);
        if declared.is_some() && declared == first {
            body += &text[copied..range.start];
            copied = range.end;
        }
    }
    (first, body + &text[copied..])
}

/// Says that what follows is this line of an included file, or else of the unit's own.
fn line_directive(version: Version<'_>, line: usize, file: Option<&str>) -> String {
    let file = file.map_or("0".into(), |name| format!("\"{}\"", name.replace(['"', '\n'], "?")));
    format!("\n#line {} {file}\n", line - version.line_bias())
}
