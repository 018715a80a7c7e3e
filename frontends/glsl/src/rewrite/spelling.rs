//! The words and directives that a later version spells differently.

use super::PREFIX;
use crate::code::Code;
use crate::declaration::Block;
use crate::edits::Edits;
use crate::token::is_word;
use crate::unit::{Text, Unit};
use crate::{Stage, extensions, words};
use std::collections::BTreeSet;

/// `gl_MaxDrawBuffers`.
pub const DRAW_BUFFERS: usize = 4;

pub fn modernise(edits: &mut Edits<'_>, unit: &Unit<'_>) {
    let code = edits.code;
    let names = Names::declared_in(code);
    for index in 0..code.tokens.len() {
        let Some(mut word) = replacement(code, index, &names, unit) else { continue };
        // Desktop GLSL's old comparing lookups return a colour.
        if !unit.version.is_es() && code.at(index, 0).starts_with("shadow") && word.starts_with("texture") {
            word.insert_str(0, &format!("{PREFIX}luminance("));
            edits.add_after(code.closing[index + 1], ")");
        }
        edits.set(index, word);
    }
    edits.add_before(0, &declarations(code, unit));
}

/// What the shader declares, in any scope.
struct Names<'a> {
    all: BTreeSet<&'a str>,
    functions: BTreeSet<&'a str>,
}

impl<'a> Names<'a> {
    fn declared_in(code: &Code<'a>) -> Self {
        let declared = (0..code.tokens.len()).filter(|&index| is_word(code.at(index, 0)) && code.declares(index));
        let functions = declared.clone().filter(|&index| code.at(index, 1) == "(");
        let name = |index| code.at(index, 0);
        Self { all: declared.map(name).collect(), functions: functions.map(name).collect() }
    }
}

fn replacement(code: &Code<'_>, index: usize, names: &Names<'_>, unit: &Unit<'_>) -> Option<String> {
    let (word, is_call, version) = (code.at(index, 0), code.at(index, 1) == "(", unit.version.as_desktop());
    let is_reserved = names.all.contains(word)
        && (words::is_keyword(word) && !words::is_keyword_in(unit.version, word)
            || !is_call && words::is_generic_lookup(word)
            || is_call && names.functions.contains(word) && words::is_function_added_after(version, word));
    let in_layout = code.enclosing[index].is_some_and(|opening| code.at(opening, -1) == "layout");
    Some(match word {
        "shared" | "packed" if in_layout => "std140".into(),
        _ if is_reserved => format!("{PREFIX}{word}"),
        "gl_FragColor" | "gl_FragData" => format!("{PREFIX}{word}"),
        "attribute" if unit.stage == Stage::Vertex => "in".into(),
        "varying" if unit.stage == Stage::Vertex => "out".into(),
        "varying" => "in".into(),
        "gl_FragDepthEXT" => "gl_FragDepth".into(),
        "gl_MaxDrawBuffers" => DRAW_BUFFERS.to_string(),
        "gl_InstanceIDARB" | "gl_InstanceIDEXT" => "gl_InstanceID".into(),
        "samplerExternalOES" => "sampler2D".into(),
        _ if is_call && !names.functions.contains(word) => words::generic_lookup(word)?,
        _ => return None,
    })
}

/// What the old version declares by itself, on one line.
fn declarations(code: &Code<'_>, &Unit { stage, version, .. }: &Unit<'_>) -> String {
    let output = format!("layout(location = 0) out {} vec4 {PREFIX}", if version.is_es() { "mediump" } else { "" });
    let targets =
        code.uses("gl_FragData").map(|at| code.literal_index(at).map_or(DRAW_BUFFERS, |index| index.saturating_add(1)));
    let is_fragment = stage == Stage::Fragment;
    let declarations = [
        version.becomes_desktop().then(|| "precision lowp sampler2D; precision lowp samplerCube;".into()),
        (is_fragment && code.uses("gl_FragColor").next().is_some()).then(|| format!("{output}gl_FragColor;")),
        targets.max().filter(|_| is_fragment).map(|targets| format!("{output}gl_FragData[{targets}];")),
        (!version.is_es() && code.tokens.iter().any(|token| token.text.starts_with("shadow")))
            .then(|| format!("vec4 {PREFIX}luminance(float value) {{ return vec4(value, value, value, 1.0); }}")),
    ];
    declarations.into_iter().flatten().collect()
}

/// Only outputs can be invariant now, so a fragment shader's inputs lose the word, and leave a list such as
/// `invariant a, b;`.
pub fn keep_invariant_outputs(edits: &mut Edits<'_>, unit: &Unit<'_>) {
    let code = edits.code;
    if unit.stage != Stage::Fragment || !code.text.contains("invariant") {
        return;
    }
    let mut outputs = BTreeSet::from(["gl_FragDepth", "gl_SampleMask"]);
    for declaration in code.globals() {
        if code.is_qualified(&declaration, "out") || code.is_qualified(&declaration, "inout") {
            outputs.extend(declaration.variables.iter().map(|variable| code.at(variable.name, 0)));
        } else if code.is_qualified(&declaration, "in") {
            let places = declaration.tokens.filter(|&index| code.at(index, 0) == "invariant");
            places.for_each(|index| edits.set(index, ""));
        }
    }
    for start in code.uses("invariant") {
        let commas = (0..).take_while(|n| code.at(start + 2 * n, 2) == ",").count();
        if code.at(start + 2 * commas, 2) == ";" {
            let kept = (0..=commas).map(|n| code.at(start + 2 * n, 1)).filter(|name| outputs.contains(name));
            edits.remove(start..start + 2 * commas + 3);
            edits.set(start, String::from_iter(kept.flat_map(|name| ["invariant ", name, ";"])));
        }
    }
}

/// Writes each block's packing out. glslang gives offsets only to a block that has its own, and then fails to link that
/// with one that has the same by default.
pub fn state_packings(edits: &mut Edits<'_>) {
    let code = edits.code;
    for Block { declaration, kind, packing } in code.blocks() {
        let Some(packing) = packing.or((kind == "uniform").then_some("std140")) else { continue };
        if !code.words(declaration.qualifiers.clone()).any(|word| word == packing || word == "push_constant") {
            edits.add_before(declaration.tokens.start, &format!("layout({packing}) "));
        }
    }
}

/// Rewrites the directives for the version in which glslang will parse the text.
pub fn set_version(text: &mut Text<'_>) {
    let from = text.unit.version;
    let directive = |line: &str| {
        let mut parts = line.splitn(3, [' ', '\n']);
        match (parts.next(), parts.next().unwrap_or_default()) {
            (Some("#version"), _) => format!("{}\n", text.attempt.parsed_as(from)),
            // The preprocessor has checked ES's extensions, and desktop GLSL has their features without asking.
            (Some("#extension"), name) if from.becomes_desktop() && !name.starts_with("GL_GOOGLE") => "\n".into(),
            (Some("#extension"), name) if extensions::OWN.contains(&name) => "\n".into(),
            (Some("#line"), number) => number
                .parse::<usize>()
                .map_or(line.into(), |parsed| line.replacen(number, &(parsed + from.line_bias()).to_string(), 1)),
            _ => line.into(),
        }
    };
    text.code = text.code.split_inclusive('\n').map(directive).collect();
}
