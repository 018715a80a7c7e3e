//! Code under pressure, and refusals, from GLSL. The file tests pin the code's shape.

use crate::scene::{fragment, vertex};
use qpuc_compiler::{Compiler, Error, ErrorKind, Module, Pipeline, Place, Target};
use qpuc_glsl::{Options, Source, Stage};
use qpuc_runner::verify::{Finding, verify};
use std::path::Path;

const INPUTS: &str = "layout(binding = 0) uniform sampler2D image;
    layout(binding = 1) uniform Block { mat4 matrix; int count; vec4 table[8]; };
    layout(location = 0) in vec4 tint; layout(location = 1) in vec2 uv;";

fn compile(module: Module) -> Result<Pipeline, Error> {
    Compiler::new(Target::Vc4).with_checks(true).compile(module)
}

/// The shader's programs, once they have given the interpreter's results.
fn proven(module: Module) -> Pipeline {
    assert_eq!(verify(&module, Target::Vc4, 1).unwrap().finding, Finding::Agrees);
    compile(module).unwrap()
}

/// Carries this many values round a loop that looks up a texture.
fn carrying(values: usize) -> Module {
    let each = |text: &str| -> String {
        let one = |n: usize| text.replace('#', &n.to_string()).replace('@', &((n + 1) % values).to_string());
        (0..values).map(one).collect()
    };
    let (start, step, sum) = (each("float v# = uv.x + #;"), each("v# = max(v#, v@ - t);"), each("+ v#"));
    let main = format!(
        "{start}\nfor (int n = 0; n < (count & 3); n++) {{ float t = textureLod(image, uv + n, 0).x; {step} }}
        colour = vec4(0 {sum}) / 4096;"
    );
    let text = format!("#version 460\n{INPUTS} layout(location = 0) out vec4 colour; void main() {{\n{main} }}");
    let (sources, options) = ([Source::new(Path::new("test"), &text)], Options { lines: true, ..Options::default() });
    let words = qpuc_glsl::link(&[(Stage::Fragment, &sources)], &options).unwrap().modules.remove(0);
    Module::from_spirv(&Vec::from_iter(words.into_iter().flat_map(u32::to_le_bytes))).unwrap()
}

#[test]
fn pressure_decides_the_threads() {
    for (values, threads) in [(20, 2), (54, 1)] {
        assert_eq!(proven(carrying(values)).programs()[0].threads(), threads, "{values} values");
    }
}

#[test]
fn a_shader_that_cannot_fit_is_refused_with_the_place_and_the_shortfall() {
    let shortfall = |values| {
        let error = compile(carrying(values)).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Limit);
        assert!(matches!(error.place(), Some(Place::Line(6 | 7))), "{error}");
        let text = error.to_string();
        let (_, rest) = text.split_once("the shader needs ").unwrap();
        rest.split_once(" more than the 64 registers").unwrap().0.parse::<u32>().unwrap()
    };
    assert!((16..24).contains(&shortfall(80)));
    assert_eq!(shortfall(100), shortfall(80) + 20);
}

#[test]
fn values_that_are_cheap_to_make_are_made_again_rather_than_refused() {
    let pass = |name: &str| -> String {
        (0..80).map(|n| format!("{name} = max({name} * 0.5, uv.x * {n}.25) - uv.y;")).collect()
    };
    let main = format!("float x = uv.y; {} float y = x * x; {} colour = vec4(y / 100);", pass("x"), pass("y"));
    proven(fragment(INPUTS, &main));
}

/// The statement 70 times, with `#` as its number.
fn seventy(statement: &str) -> String {
    (0..70).map(|n| statement.replace('#', &n.to_string())).collect()
}

#[test]
fn lookups_and_indexed_uniforms_are_read_again_in_a_loop_and_after_it() {
    for source in
        ["textureLod(image, vec2(#.5 / 64, tint.x), 0).x", "table[(count + #) & 7].x * #.5", "fract(uv.x * #.5)"]
    {
        let (start, step) = (seventy(&format!("float v# = {source};")), seventy("x = max(x * 0.5, v#);"));
        let main = format!(
            "float x = uv.y; {start} {step} for (int n = 0; n < (count & 3); n++) {{ {step} }} {step} colour = vec4(x);"
        );
        proven(fragment(INPUTS, &main));
    }
}

#[test]
fn a_branch_whose_results_do_not_fit_is_run_by_every_lane() {
    let (start, change) = (seventy("float v# = uv.x + #;"), seventy("v# = max(v# * 0.5, tint.x);"));
    let fold = seventy("x = max(x * 0.5, v#);");
    let main = format!("float x = uv.y; {start} if (uv.x < tint.y) {{ {change} }} {fold} colour = vec4(x / 64);");
    proven(fragment(INPUTS, &main));
}

#[test]
fn a_loop_that_picks_a_texture_is_unrolled_however_long() {
    let taps = seventy("x = max(x * 0.5, textureLod(s[n], uv + #.0 / 64, 0).x);");
    let main = format!("float x = 0; for (int n = 0; n < 3; n++) {{ {taps} }} colour = vec4(x);");
    let pipeline = proven(fragment(&format!("{INPUTS} layout(binding = 2) uniform sampler2D s[3];"), &main));
    assert_eq!(pipeline.programs()[0].statistics().loops, 0);
}

#[test]
fn what_the_chip_cannot_do_is_refused_by_name() {
    let cases = [
        ("layout(binding = 0) buffer B { float f; };", "f = 1;", "a store to ssbo memory"),
        (
            "layout(binding = 0) uniform sampler2D s[2];",
            "colour = textureSize(s[int(gl_FragCoord.x)], 0).xyxy;",
            "a descriptor index",
        ),
        (
            "layout(binding = 0) readonly buffer B { float f[]; } b[2];",
            "colour = vec4(b[int(gl_FragCoord.x)].f.length());",
            "a descriptor index",
        ),
        ("layout(binding = 0) uniform sampler3D s;", "colour = texture(s, gl_FragCoord.xyz);", "a 3D texture"),
        (
            "layout(binding = 0) uniform sampler2D s[17];",
            "colour = texture(s[int(gl_FragCoord.x)], vec2(0));",
            "a descriptor index",
        ),
        (
            "#extension GL_EXT_spirv_intrinsics : require
            spirv_execution_mode(extensions = [\"SPV_KHR_float_controls\"], capabilities = [4467], 4462, 32);",
            "colour = gl_FragCoord;",
            "RoundingModeRTE",
        ),
        ("layout(location = 0) noperspective in vec4 v;", "colour = v;", "a varying without perspective"),
        ("layout(location = 1) out vec4 second;", "second = vec4(1);", "2 colour targets exceed the limit of 1"),
    ];
    for (declarations, main, named) in cases {
        let error = compile(fragment(declarations, main)).unwrap_err().to_string();
        assert!(error.contains(named), "{error}");
    }
    let error = compile(vertex("", "gl_Position = vec4(gl_VertexIndex);")).unwrap_err();
    assert!(error.to_string().contains("the vertex or instance index on vc4 is not supported"), "{error}");
}
