//! Shadertoy's shaders: a `mainImage` that takes the site's inputs for granted.

use super::pieces::Pieces;
use super::{line_directive, without_version};
use crate::rewrite::SHADERTOY_COLOUR as COLOUR;
use crate::token::tokens;
use crate::version::Version;
use std::collections::BTreeSet;

/// Each input's type, name and length.
const INPUTS: [(&str, &str, &str); 15] = [
    ("vec3", "iResolution", ""),
    ("float", "iTime", ""),
    ("float", "iGlobalTime", ""),
    ("float", "iTimeDelta", ""),
    ("int", "iFrame", ""),
    ("float", "iFrameRate", ""),
    ("vec4", "iMouse", ""),
    ("vec4", "iDate", ""),
    ("float", "iSampleRate", ""),
    ("float", "iChannelTime", "[4]"),
    ("vec3", "iChannelResolution", "[4]"),
    ("sampler2D", "iChannel0", ""),
    ("sampler2D", "iChannel1", ""),
    ("sampler2D", "iChannel2", ""),
    ("sampler2D", "iChannel3", ""),
];

/// The site's own macro, and the lookups of its years on WebGL 1.
const MACROS: [(&str, &str); 3] =
    [("HW_PERFORMANCE", "0"), ("texture2D", "texture"), ("texture2DLodEXT", "textureLod")];

/// The text between the inputs that it uses and a `main`. As on the site, the picture is opaque.
pub fn unit(text: &str, pieces: &Pieces) -> String {
    let (version, body) = without_version(text);
    let version = version.or(Version::declared("#version 300 es").map(|(it, _)| it)).unwrap_or(Version::LATEST);
    let (is_modern, wanted) = (version.as_desktop() >= 130, undeclared_words(pieces));
    let mut unit = format!("{version}\n");
    if version.is_es() {
        unit += "precision highp float; precision highp int; precision highp sampler2D;\n";
    }
    for (ty, name, length) in INPUTS.into_iter().filter(|(_, name, _)| wanted.contains(name)) {
        unit += &format!("uniform {ty} {name}{length};\n");
    }
    for (name, value) in MACROS.into_iter().filter(|(name, _)| is_modern && wanted.contains(name)) {
        unit += &format!("#ifndef {name}\n#define {name} {value}\n#endif\n");
    }
    // What goes wrong in the call, or what it costs, is put down to the function's own line.
    let start = tokens(text).find(|token| token.text == "mainImage").map_or(0, |token| token.start);
    let line = 1 + text[..start].matches('\n').count();
    let (declaration, output) =
        if is_modern { ("out vec4 shadertoy_out;", "shadertoy_out") } else { ("", "gl_FragColor") };
    format!(
        "{unit}{}{body}\n{}{declaration} void main() {{ vec4 {COLOUR}; \
         mainImage({COLOUR}, gl_FragCoord.xy); {output} = vec4({COLOUR}.xyz, 1.0); }}\n",
        line_directive(version, 1, None),
        line_directive(version, line, None),
    )
}

/// A shader that was copied from the site often declares some of the inputs itself.
fn undeclared_words(pieces: &Pieces) -> BTreeSet<&str> {
    let (mut used, mut declared, mut in_uniform) = (BTreeSet::new(), BTreeSet::new(), false);
    for token in pieces.texts().flat_map(tokens) {
        in_uniform = token.text == "uniform" || in_uniform && token.text != ";";
        if in_uniform { &mut declared } else { &mut used }.insert(token.text);
    }
    &used - &declared
}
