//! Declares the built-in names that Vulkan dropped, as ordinary attributes, varyings and uniforms.

use super::PREFIX;
use crate::Stage;
use crate::code::Code;
use crate::edits::Edits;
use crate::unit::{Text, Unit};
use std::collections::BTreeSet;

/// Of lights, clip planes, texture units and texture coordinates.
const COUNT: usize = 8;
const COUNTS: [&str; 4] = ["gl_MaxLights", "gl_MaxClipPlanes", "gl_MaxTextureUnits", "gl_MaxTextureCoords"];
const COLOURS: [&str; 2] = ["gl_FrontColor", "gl_FrontSecondaryColor"];
const COORDINATES: &str = "gl_TexCoord";
const OWN_MAIN: &str = "qpucUnclampedMain";

/// Qualifiers and a type, and the variables that have them. `[]` stands for [`COUNT`] elements.
type Row = (&'static str, &'static str);

const VERTEX: [Row; 6] = [
    ("in vec4", "gl_Vertex"),
    ("in vec3", "gl_Normal"),
    ("in vec4", "gl_Color gl_SecondaryColor"),
    ("in float", "gl_FogCoord"),
    (
        "in vec4",
        "gl_MultiTexCoord0 gl_MultiTexCoord1 gl_MultiTexCoord2 gl_MultiTexCoord3 gl_MultiTexCoord4 gl_MultiTexCoord5 \
        gl_MultiTexCoord6 gl_MultiTexCoord7",
    ),
    // These go nowhere, as when two-sided colour and the clip planes are off.
    ("vec4", "gl_BackColor gl_BackSecondaryColor gl_ClipVertex"),
];
const VARYINGS: [Row; 2] = [("vec4", "gl_FrontColor gl_FrontSecondaryColor gl_TexCoord"), ("float", "gl_FogFragCoord")];
const UNIFORMS: [Row; 9] = [
    (
        "uniform vec4",
        "gl_ClipPlane[] gl_TextureEnvColor[] gl_EyePlaneS[] gl_EyePlaneT[] gl_EyePlaneR[] gl_EyePlaneQ[] \
        gl_ObjectPlaneS[] gl_ObjectPlaneT[] gl_ObjectPlaneR[] gl_ObjectPlaneQ[]",
    ),
    ("uniform gl_PointParameters", "gl_Point"),
    ("uniform gl_MaterialParameters", "gl_FrontMaterial gl_BackMaterial"),
    ("uniform gl_LightSourceParameters", "gl_LightSource[]"),
    ("uniform gl_LightModelParameters", "gl_LightModel"),
    ("uniform gl_LightModelProducts", "gl_FrontLightModelProduct gl_BackLightModelProduct"),
    ("uniform gl_LightProducts", "gl_FrontLightProduct[] gl_BackLightProduct[]"),
    ("uniform gl_FogParameters", "gl_Fog"),
    ("uniform gl_DepthRangeParameters", "gl_DepthRange"),
];
/// These start as the identity. Each `mat4` also has its [`MATRIX_FORMS`].
const TRANSFORMS: [Row; 3] = [
    ("mat4", "gl_ModelViewMatrix gl_ProjectionMatrix gl_ModelViewProjectionMatrix gl_TextureMatrix[]"),
    ("mat3", "gl_NormalMatrix"),
    ("float", "gl_NormalScale"),
];
const MATRIX_FORMS: [&str; 4] = ["", "Inverse", "Transpose", "InverseTranspose"];
const STRUCTURES: [(&str, &str); 8] = [
    ("gl_DepthRangeParameters", "highp float near, far, diff;"),
    (
        "gl_PointParameters",
        "float size, sizeMin, sizeMax, fadeThresholdSize, distanceConstantAttenuation, distanceLinearAttenuation, \
        distanceQuadraticAttenuation;",
    ),
    ("gl_MaterialParameters", "vec4 emission, ambient, diffuse, specular; float shininess;"),
    (
        "gl_LightSourceParameters",
        "vec4 ambient, diffuse, specular, position, halfVector; vec3 spotDirection; float spotExponent, spotCutoff, \
        spotCosCutoff, constantAttenuation, linearAttenuation, quadraticAttenuation;",
    ),
    ("gl_LightModelParameters", "vec4 ambient;"),
    ("gl_LightModelProducts", "vec4 sceneColor;"),
    ("gl_LightProducts", "vec4 ambient, diffuse, specular;"),
    ("gl_FogParameters", "vec4 color; float density, start, end, scale;"),
];

/// A fragment shader knows the colours by the names that a vertex shader has for its attributes.
fn linked_name(word: &str, stage: Stage) -> &str {
    match (word, stage) {
        ("gl_Color", Stage::Fragment) => COLOURS[0],
        ("gl_SecondaryColor", Stage::Fragment) => COLOURS[1],
        _ => word,
    }
}

fn variables(rows: &[Row]) -> impl Iterator<Item = (&'static str, &'static str, bool)> {
    let variable = |ty, name: &'static str| (ty, name.trim_end_matches("[]"), name.ends_with("[]"));
    rows.iter().flat_map(move |&(ty, names)| names.split(' ').map(move |name| variable(ty, name)))
}

/// The built-in varyings of a pipeline.
#[derive(Default)]
pub struct Varyings {
    /// Those that any stage names. The vertex stage has them all, since one may be read and never written.
    names: BTreeSet<&'static str>,
    /// The length of `gl_TexCoord`: the most that any stage declares or uses.
    coordinates: usize,
}

pub fn varyings(texts: &[Text<'_>]) -> Varyings {
    let mut varyings = Varyings::default();
    for text in texts {
        let code = Code::new(&text.code);
        let named = code.tokens.iter().map(|token| linked_name(token.text, text.unit.stage));
        let named = BTreeSet::from_iter(named.filter(|word| word.starts_with("gl_")));
        varyings.names.extend(variables(&VARYINGS).map(|(_, name, _)| name).filter(|name| named.contains(name)));
        let length = |index| match (code.declares(index), code.literal_index(index)) {
            (true, None) if code.at(index, 2) == "]" => 1,
            (is_length, Some(number)) => number.saturating_add(usize::from(!is_length)).min(COUNT),
            (_, None) => COUNT,
        };
        varyings.coordinates = code.uses(COORDINATES).map(length).fold(varyings.coordinates, usize::max);
    }
    varyings
}

pub fn declare(edits: &mut Edits<'_>, unit: &Unit<'_>, varyings: &Varyings) {
    let (code, stage) = (edits.code, unit.stage);
    let is_vertex = stage == Stage::Vertex && !unit.is_surely_es;
    let named = code.tokens.iter().map(|token| linked_name(token.text, stage));
    let exists = |word: &&str| word.starts_with(if unit.is_surely_es { "gl_DepthRange" } else { "gl_" });
    let mut wanted = BTreeSet::from_iter(named.filter(exists));
    if is_vertex {
        wanted.extend(&varyings.names);
    }
    if is_vertex && code.functions().all(|function| code.at(function.name, 0) != "ftransform") {
        for call in code.uses("ftransform").filter(|&index| code.at(index, 1) == "(" && code.at(index, 2) == ")") {
            wanted.extend(["gl_ModelViewProjectionMatrix", "gl_Vertex"]);
            edits.set(call, "");
            edits.add_after(call + 1, &format!("{PREFIX}gl_ModelViewProjectionMatrix * {PREFIX}gl_Vertex"));
        }
    }

    let declarations = declarations(stage, &wanted, varyings.coordinates);
    let ours = BTreeSet::from_iter(declarations.iter().map(|(name, _)| name.as_str()));
    for (index, token) in code.tokens.iter().enumerate() {
        match linked_name(token.text, stage) {
            name if ours.contains(name) => edits.set(index, format!("{PREFIX}{name}")),
            name if wanted.contains(name) && COUNTS.contains(&name) => edits.set(index, COUNT.to_string()),
            _ => {}
        }
    }
    if is_vertex {
        clamp_colours(edits, &varyings.names);
    }
    // A shader may declare a varying again, to give it a size or a qualifier.
    let mut own = BTreeSet::new();
    for variable in code.globals().flat_map(|declaration| declaration.variables) {
        own.insert(linked_name(code.at(variable.name, 0), stage));
        if code.at(variable.name, 0) == COORDINATES && !variable.sizes.is_empty() {
            edits.remove(variable.sizes);
            edits.add_after(variable.name, &format!("[{}]", varyings.coordinates));
        }
    }
    let missing = declarations.iter().filter(|(name, _)| !own.contains(name.as_str()));
    let text = String::from_iter(missing.map(|(_, text)| text.as_str()));
    edits.add_before(0, &text.replace("gl_", &format!("{PREFIX}gl_")));
}

/// Each of the wanted names that this stage has, after the types that it needs, with its declaration.
fn declarations(stage: Stage, wanted: &BTreeSet<&str>, coordinates: usize) -> Vec<(String, String)> {
    let size = |is_array| if is_array { format!("[{COUNT}]") } else { String::new() };
    let mut all = Vec::new();
    let attributes = variables(&VERTEX).filter(|_| stage == Stage::Vertex);
    for (ty, name, is_array) in attributes.chain(variables(&UNIFORMS)) {
        let value = if name == "gl_DepthRange" { " = gl_DepthRangeParameters(0.0, 1.0, 1.0)" } else { "" };
        all.push((name.to_owned(), format!("{ty} {name}{}{value};", size(is_array))));
    }
    for (ty, name, _) in variables(&VARYINGS).filter(|_| matches!(stage, Stage::Vertex | Stage::Fragment)) {
        let size = if name == COORDINATES { format!("[{coordinates}]") } else { String::new() };
        all.push((name.into(), format!("{} {ty} {name}{size};", if stage == Stage::Vertex { "out" } else { "in" })));
    }
    for (ty, name, is_array) in variables(&TRANSFORMS) {
        let one = format!("{ty}(1.0)");
        let value = if is_array { format!("{ty}[]({})", [one.as_str(); COUNT].join(", ")) } else { one };
        for form in &MATRIX_FORMS[..if ty == "mat4" { MATRIX_FORMS.len() } else { 1 }] {
            all.push((format!("{name}{form}"), format!("uniform {ty} {name}{form}{} = {value};", size(is_array))));
        }
    }
    all.retain(|(name, _)| wanted.contains(name.as_str()));
    let types =
        STRUCTURES.iter().filter(|(ty, _)| wanted.contains(ty) || all.iter().any(|(_, text)| text.contains(ty)));
    let types = Vec::from_iter(types.map(|&(ty, members)| (ty.to_owned(), format!("struct {ty} {{ {members} }};"))));
    [types, all].concat()
}

/// OpenGL clamps the colours that a vertex shader leaves, before it interpolates them.
fn clamp_colours(edits: &mut Edits<'_>, varyings: &BTreeSet<&str>) {
    let code = edits.code;
    let written = COLOURS.iter().filter(|name| varyings.contains(*name));
    let clamps = String::from_iter(written.map(|name| format!("{PREFIX}{name} = clamp({PREFIX}{name}, 0.0, 1.0);")));
    let main = code.functions().find(|function| code.at(function.name, 0) == "main" && function.body.is_some());
    if let Some(main) = main.filter(|_| !clamps.is_empty()) {
        edits.set(main.name, OWN_MAIN);
        edits.add_after(code.tokens.len() - 1, &format!(" void main() {{ {OWN_MAIN}(); {clamps} }}"));
    }
}
