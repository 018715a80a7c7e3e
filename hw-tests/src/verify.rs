//! Faults planted in what is compiled, each of which must be found.

use qpuc_compiler::{Module, Pipeline, Target};
use qpuc_glsl::{Source, Stage};
use qpuc_isa::v3d::{Version, assemble};
use qpuc_runner::verify::{Candidate, Finding, verify};
use sha2::{Digest, Sha256};
use std::path::Path;

const V3D: [Target; 2] = [Target::V3d42, Target::V3d71];

const COMPUTE: &str = "
    layout(local_size_x = 32) in;
    layout(push_constant) uniform Counts { uint turns; float scale; };
    layout(binding = 0) readonly buffer In { float inputs[]; };
    layout(binding = 1) writeonly buffer Out { float sums[]; };
    layout(binding = 2) writeonly buffer Bits { uint bits[]; };
    layout(binding = 3, rgba8) writeonly uniform image2D picture;
    void main() {
        uint i = gl_GlobalInvocationID.x + 256 * gl_WorkGroupID.y + 512 * gl_WorkGroupID.z;
        float sum = inputs[i];
        for (uint turn = 0; turn < turns + i % 3; turn++)
            sum += max(inputs[i + turn + 1] * 0.3, 0.004) - scale * 0.001;
        sums[i] = sum;
        bits[i] = floatBitsToUint(inputs[i]) >> 3 ^ i;
        imageStore(picture, ivec2(i % 32, i / 32), vec4(inputs[i] * 30, 0.2, 0.6, 1));
    }";

const FRAGMENT: &str = "
    layout(location = 0) in vec4 place;
    layout(location = 0) out vec4 colour;
    layout(binding = 0) uniform sampler2D picture;
    void main() {
        if (gl_FragCoord.x + gl_FragCoord.y < 1.5) discard;
        colour = texture(picture, place.xy) * sqrt(abs(place.z)) + min(place.w, 0.5) * 0.25;
    }";

const VERTEX: &str = "
    layout(location = 0) in vec4 position;
    layout(location = 0) out vec2 place;
    layout(binding = 0) uniform Camera { mat4 view; };
    void main() { gl_Position = view * position; place = position.xy * 1.5 - position.zw; }";

const GEOMETRY: &str = "
    layout(lines) in;
    layout(points, max_vertices = 3) out;
    layout(location = 0) in float weight[];
    layout(location = 0) out float share;
    void main() {
        for (int i = 0; i < 2; i++) { gl_Position = gl_in[i].gl_Position; share = weight[1 - i]; EmitVertex(); }
    }";

fn module(stage: Stage, text: &str) -> Module {
    let text = format!("#version 450\n{text}");
    let words = qpuc_glsl::compile(stage, &[Source::new(Path::new("test"), &text)]).unwrap();
    Module::from_spirv(&Vec::from_iter(words.into_iter().flat_map(u32::to_le_bytes))).unwrap()
}

/// Each fault is a text to replace in what is compiled, and then what the finding must mention.
fn finds(stage: Stage, targets: &[Target], text: &str, faults: &[[&str; 3]]) {
    let reference = module(stage, text);
    for &target in targets {
        assert_eq!(verify(&reference, target, 0).unwrap().finding, Finding::Agrees, "{target}");
        for [right, wrong, place] in faults {
            let faulty = module(stage, &text.replacen(right, wrong, 1));
            let finding = Candidate::new(&reference, &faulty, target).unwrap().verify(0).unwrap().finding;
            assert!(
                matches!(&finding, Finding::Differs(text) if text.contains(place)),
                "{wrong} on {target}: {finding:?}"
            );
        }
    }
}

#[test]
fn faults_in_a_compute_shader_are_found() {
    let faults = [
        ["sums[i] = sum", "sums[i] = sum * 1.000003", "buffer 0:1"],
        ["= inputs[i];", "= unpackHalf2x16(packHalf2x16(vec2(inputs[i]))).x;", "buffer 0:1"],
        ["turn < turns", "turn <= turns", "buffer 0:1"],
        [">> 3 ^ i", ">> 3 ^ i ^ uint(i == 29)", "byte 116 of buffer 0:2"],
        ["sums[i] = sum;", "sums[i] = sum; sums[9000] = 0;", "byte 36000 of buffer 0:1"],
        ["sums[i] = sum;", "sums[i + 0x100000] = sum;", "the emulator stopped"],
        ["0.6, 1", "0.61, 1", "channel 2 of texel 0"],
    ];
    finds(Stage::Compute, &V3D, COMPUTE, &faults);
}

#[test]
fn faults_in_a_compute_shader_for_bare_metal_are_found() {
    let text = "layout(local_size_x = 16) in;
        layout(binding = 0) readonly buffer In { uint inputs[]; };
        layout(binding = 1) writeonly buffer Out { uint outputs[]; };
        void main() {
            uint i = gl_GlobalInvocationID.x + 256 * gl_WorkGroupID.y + 512 * gl_WorkGroupID.z;
            outputs[i] = inputs[i] * 3 + i;
        }";
    finds(Stage::Compute, &[Target::Vc4], text, &[["3 + i", "3 + i + 1", "buffer 0:1"]]);
}

#[test]
fn faults_in_a_fragment_shader_are_found() {
    let faults = [["place.xy", "place.yx", "color0"], ["< 1.5", "< 0.5", "pixel 0"], ["* 0.25", "* 0.3", "color0"]];
    finds(Stage::Fragment, Target::ALL, FRAGMENT, &faults);
    let faults = [["* 0.25", "* 0.25001", "color0"], ["colour =", "gl_FragDepth = 0.3; colour =", "depth"]];
    finds(Stage::Fragment, &V3D, FRAGMENT, &faults);
    let per_sample = "void main() { gl_FragDepth = 0.25 + gl_SampleID; }";
    finds(Stage::Fragment, &V3D, per_sample, &[["0.25", "0.5", "depth"]]);
    let across_quads = "#extension GL_KHR_shader_subgroup_arithmetic : require
        layout(location = 0) out vec4 colour;
        void main() { colour = subgroupMax(gl_FragCoord.xyxy); }";
    finds(Stage::Fragment, &V3D, across_quads, &[["subgroupMax", "subgroupMin", "color0"]]);
}

#[test]
fn faults_before_the_rasteriser_are_found() {
    let faults = [["view * position", "position * view", "binning variant"], ["1.5", "1.50001", "generic0"]];
    finds(Stage::Vertex, Target::ALL, VERTEX, &faults);
    finds(Stage::Geometry, &V3D, GEOMETRY, &[["i < 2", "i < 1", "count of vertices"], ["1 - i", "i", "generic0"]]);
}

/// The same programs with one word of code replaced, by way of their stored form.
fn patched(pipeline: &Pipeline, old: u64, new: u64) -> Option<Pipeline> {
    let object = pipeline.to_object();
    let payload = object.windows(9).position(|start| start == b"{\"format\"").unwrap();
    let text =
        str::from_utf8(&object[payload..]).unwrap().replacen(&format!("{old:#018x}"), &format!("{new:#018x}"), 1);
    Pipeline::from_object(&[&object[..payload - 32], &Sha256::digest(&text), text.as_bytes()].concat()).ok()
}

/// A few such faults change nothing, as when an operand is zero.
#[test]
fn nearly_every_wrong_opcode_in_a_binary_is_found() {
    const SWAPS: [[&str; 2]; 8] = [
        ["fadd ", "fsub "],
        ["fsub ", "fadd "],
        ["fmul ", "umul24 "],
        ["add ", "sub "],
        ["shr ", "shl "],
        ["xor ", "and "],
        [".ifa", ".ifna"],
        [".ifna", ".ifa"],
    ];
    let (mut planted, mut missed) = (0, Vec::new());
    for (target, version) in V3D.into_iter().zip([Version::V42, Version::V71]) {
        for (stage, text) in [(Stage::Compute, COMPUTE), (Stage::Vertex, VERTEX)] {
            let module = module(stage, text);
            let mut candidate = Candidate::new(&module, &module, target).unwrap();
            let original = candidate.programs_mut().clone();
            let program = &original.programs()[0];
            for (line, &word) in program.assembly().lines().zip(program.code()).step_by(2) {
                let Some([right, wrong]) = SWAPS.into_iter().find(|[right, _]| line.contains(right)) else { continue };
                let Ok(words) = assemble(&line.replacen(right, wrong, 1), version) else { continue };
                let Some(programs) = patched(&original, word, words[0]) else { continue };
                *candidate.programs_mut() = programs;
                planted += 1;
                let report = candidate.verify(0).unwrap();
                missed.extend((report.finding == Finding::Agrees).then(|| format!("{target}: {line}")));
            }
        }
    }
    assert!(planted >= 30 && 10 * missed.len() <= planted, "of {planted}: {missed:#?}");
}

#[test]
fn a_shader_with_no_defined_result_is_skipped_with_the_reason() {
    for (body, reason) in [
        ("words[0] = gl_LocalInvocationIndex;", "race"),
        ("words[gl_LocalInvocationIndex - 1] = 1;", "out of bounds"),
        ("for (uint i = 1; i != 0; i += 2) if (i == 2) words[0] = 1;", "not ended"),
        ("uint unset; words[gl_GlobalInvocationID.x] = unset;", "undefined"),
    ] {
        let text = format!(
            "layout(local_size_x = 2) in; layout(binding = 0) buffer B {{ uint words[]; }}; void main() {{ {body} }}"
        );
        let finding = verify(&module(Stage::Compute, &text), Target::V3d71, 0).unwrap().finding;
        assert!(matches!(&finding, Finding::Undecided(text) if text.contains(reason)), "{body}: {finding:?}");
    }
}

#[test]
fn a_nest_with_far_too_many_live_values_keeps_them_all() {
    let levels = 0..70;
    let open = |level| match level % 3 {
        0 => format!("for (uint k{level} = 0; k{level} < 1 + uint(i == {level} / 2); k{level}++)"),
        1 => format!("if (i != {level})"),
        _ => format!("if (words[i] != 0xabcdef{level})"),
    };
    let enter = |level| format!("uint a{level} = t * 3 + i, b{level} = t >> 3; {} {{ t ^= a{level} + 1;", open(level));
    let leave = |level| format!("sums[i] += t; }} t = t * a{level} + b{level};");
    let body = String::from_iter(levels.clone().map(enter).chain(levels.rev().map(leave)));
    let text = format!(
        "layout(local_size_x = 32) in; layout(binding = 0) readonly buffer In {{ uint words[]; }};
        layout(binding = 1) buffer Out {{ uint sums[]; }};
        void main() {{
            if (gl_WorkGroupID != uvec3(0)) return;
            uint i = gl_LocalInvocationIndex, t = words[i]; {body} sums[i] ^= t;
        }}"
    );
    finds(Stage::Compute, &V3D, &text, &[["t * a40 + b40", "t * a40 + b39", "buffer 0:1"]]);
}
