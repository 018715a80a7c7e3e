//! GLSL as OpenGL and OpenGL ES have it.

use crate::attempt::Attempt;
use crate::extensions::FETCH;
use crate::module::{instructions, string};
use crate::unit::{Text, Unit};
use crate::version::Version;
use crate::{Options, Source, Stage, agreement, link, rewrite};
use proptest::prelude::proptest;
use proptest::test_runner::{Config, RngSeed};
use spirv::{Decoration, Op};
use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

pub fn pair(vertex: &str, fragment: &str) -> Result<Vec<Vec<u32>>, String> {
    let (vertex, fragment) = (Source::new(Path::new("a.vert"), vertex), Source::new(Path::new("a.frag"), fragment));
    let linked = link(&[(Stage::Vertex, &[vertex]), (Stage::Fragment, &[fragment])], &Options::default());
    linked.map(|linked| linked.modules).map_err(|error| error.to_string())
}

fn fragment(text: &str) -> Result<Vec<u32>, String> {
    super::fragment("a.frag", text)
}

/// The decoration's value for each variable or member that has it, by name.
fn decorations(module: &[u32], decoration: Decoration) -> BTreeMap<String, u32> {
    let (mut names, mut found) = (BTreeMap::new(), BTreeMap::new());
    for (op, words) in instructions(module) {
        match op {
            Op::Name => names.extend([(&words[1..2], string(&words[2..]))]),
            Op::MemberName => names.extend([(&words[1..3], string(&words[3..]))]),
            Op::Decorate | Op::MemberDecorate => {
                let (target, rest) = words[1..].split_at(if op == Op::Decorate { 1 } else { 2 });
                if rest[0] == decoration as u32 {
                    found.extend(names.get(target).map(|name| (name.clone(), rest[1])));
                }
            }
            _ => {}
        }
    }
    found
}

fn count(module: &[u32], wanted: Op) -> usize {
    instructions(module).filter(|(op, _)| *op == wanted).count()
}

const VERTEX: &str = "attribute vec4 position; attribute mat2 turn; attribute vec2 uv;
    uniform mat4 mvp; uniform float shared; uniform sampler2D heights;
    varying vec3 normal; varying float unread[2]; varying vec2 coord;
    void main() {
        coord = turn * uv; normal = vec3(shared); unread[1] = 1.0;
        gl_Position = mvp * position + texture2DLod(heights, uv, 0.0);
    }";
const FRAGMENT: &str = "varying vec2 coord; varying vec3 normal;
    uniform vec3 tint; uniform sampler2D texture, heights; uniform float shared;
    void main() { gl_FragColor = texture2D(texture, coord) * texture2D(heights, coord) + vec4(normal * tint, shared); }";

#[test]
fn a_name_has_one_location_binding_or_offset_in_both_stages() {
    let es = "precision mediump float;";
    for (version, precision) in
        [("", es), ("", ""), ("#version 100", es), ("#version 120", ""), ("#version 150 compatibility", "")]
    {
        let modules = pair(&format!("{version}\n{VERTEX}"), &format!("{version}\n{precision}{FRAGMENT}")).unwrap();
        let both = |decoration| [0, 1].map(|stage| decorations(&modules[stage], decoration));
        let [out, input] = both(Decoration::Location);
        assert_eq!((out["coord"], out["normal"]), (input["coord"], input["normal"]));
        assert_eq!(input["gl_FragColor"], 0);
        assert_eq!([out["position"], out["turn"], out["uv"]], [0, 1, 3]);
        assert_ne!(out["coord"], out["normal"]);

        let [vertex, fragment] = both(Decoration::Offset);
        assert_eq!(vertex, fragment);
        assert_eq!([vertex["mvp"], vertex["shared"], vertex["tint"]], [0, 64, 80]);

        let [vertex, fragment] = both(Decoration::Binding);
        assert_eq!((vertex[""], vertex["heights"]), (fragment[""], fragment["heights"]));
        assert!(fragment["texture"] != fragment["heights"] && fragment["texture"] != fragment[""]);
    }
}

#[test]
fn later_versions_link_by_name_and_keep_what_is_explicit() {
    for version in ["130", "300 es", "310 es", "330 core", "460"] {
        let location = if version == "130" { "" } else { "layout(location = 5)" };
        let vertex = format!(
            "#version {version}\n{location} in vec4 p; out float a; flat out int b; uniform vec4 u;
            void main() {{ a = p.x; b = gl_VertexID; gl_Position = p + u; }}"
        );
        let fragment = format!(
            "#version {version}\nprecision highp float; flat in int b; in float a; out vec4 c; uniform sampler2D sampler;
            void main() {{ c = texture(sampler, vec2(a, b)); }}"
        );
        let modules = pair(&vertex, &fragment).unwrap();
        let [out, input] = [0, 1].map(|stage| decorations(&modules[stage], Decoration::Location));
        assert_eq!((out["a"], out["b"]), (input["a"], input["b"]));
        assert_eq!(out["p"], if location.is_empty() { 0 } else { 5 });
        assert!(decorations(&modules[1], Decoration::Binding).contains_key("sampler"));
    }
}

#[test]
fn kinds_of_resource_that_share_a_binding_get_a_set_each() {
    let sets = |texture_binding: u32| {
        let text = format!(
            "#version 430\nlayout(binding = 0, shared) uniform B {{ vec2 uv; }} block; out vec4 c;
            layout(binding = {texture_binding}) uniform sampler2D maps[2]; void main() {{ c = texture(maps[1], block.uv); }}"
        );
        let sets = decorations(&fragment(&text).unwrap(), Decoration::DescriptorSet);
        [sets["block"], sets["maps"]]
    };
    assert_eq!([sets(0), sets(1)], [[0, 1], [0, 0]]);
}

#[test]
fn what_only_initialisers_use_has_a_binding_of_its_own() {
    let module = fragment(
        "#version 420
        layout(binding = 0) uniform sampler2D given; uniform sampler2D unused, a, b; uniform vec2 uv; out vec4 c;
        vec4 x = texture(a, uv), y = texture(b, uv);
        void main() { c = x + y + texture(given, vec2(0)); }",
    )
    .unwrap();
    let bindings = decorations(&module, Decoration::Binding);
    assert_eq!(bindings["given"], 0);
    assert_eq!(BTreeSet::from(["given", "a", "b", ""].map(|name| bindings[name])).len(), 4);
    assert!(decorations(&module, Decoration::DescriptorSet).values().all(|&set| set == 0));
}

#[test]
fn macros_see_the_version_that_was_written() {
    let text = "#if __VERSION__ != 100 || !defined(GL_ES) || defined(VULKAN) || !defined(GL_FRAGMENT_PRECISION_HIGH)
        #error wrong version
        #endif
        #define OUT \\
            gl_FragColor
        void main() { OUT = vec4(1); }";
    assert!(fragment(text).is_ok());
    assert!(fragment(&format!("#version 120\n{text}")).unwrap_err().starts_with("a.frag:3: '#error'"));
}

#[test]
fn a_shaders_own_names_win_over_later_keywords_and_functions() {
    let module = fragment(
        "precision mediump float;
        struct sample { float layout, smooth; } buffer;
        uniform samplerCube sampler; uniform float uint, filter[2];
        float round(mediump float x) { return floor(x + 0.5); }
        vec4 texture(samplerCube map, vec3 at) { return textureCube(map, at); }
        void main() { buffer = sample(uint, filter[1]); gl_FragColor = texture(sampler, vec3(round(buffer.smooth))); }",
    )
    .unwrap();
    assert_eq!((count(&module, Op::FunctionCall), count(&module, Op::ImageSampleImplicitLod)), (2, 1));
    assert!(decorations(&module, Decoration::Offset).keys().eq(["filter", "uint"]));

    let overload = "#version 330\nout vec4 c; uniform mat2 m; float inverse(float x) { return 1.0 / x; }
        void main() { c = vec4(inverse(inverse(m)[0].x)); }";
    assert_eq!(count(&fragment(overload).unwrap(), Op::FunctionCall), 1);
}

#[test]
fn a_shader_may_define_what_an_extension_would() {
    for version in ["100", "120", "330"] {
        let text = format!(
            "#version {version}\nuniform vec4 u;
            float max3(float a, float b, float c) {{ return max(a, max(b, c)); }}
            float packHalf2x16(vec2 v) {{ return v.x + 256.0 * v.y; }}
            void main() {{ gl_FragColor = vec4(max3(u.x, u.y, packHalf2x16(u.zw))); }}"
        );
        assert_eq!(count(&fragment(&text).unwrap(), Op::FunctionCall), 2, "{version}");
    }
}

#[test]
fn old_built_ins_and_es_extensions_have_their_counterparts() {
    let module = fragment(
        "#version 100
        #extension GL_OES_standard_derivatives : require
        #extension GL_EXT_shader_texture_lod : require
        #extension GL_EXT_frag_depth : enable
        #extension GL_OES_EGL_image_external : require
        precision highp float;
        varying vec3 a; invariant varying vec3 b; invariant a, gl_FragCoord;
        uniform samplerExternalOES video; uniform sampler2D map;
        void main() {
            gl_FragData[1] = texture2DProjLodEXT(map, dFdx(a), 1.0) + texture2D(video, b.xy);
            gl_FragDepthEXT = gl_DepthRange.diff;
        }",
    )
    .unwrap();
    assert_eq!((count(&module, Op::ImageSampleProjExplicitLod), count(&module, Op::DPdx)), (1, 1));
    assert_eq!(decorations(&module, Decoration::Offset)["diff"], 8);

    let shadow = "#version 120\nuniform sampler2DShadow map; void main() { gl_FragColor = shadow2D(map, (gl_FragCoord).xyz).rgba; }";
    assert_eq!(count(&fragment(shadow).unwrap(), Op::ImageSampleDrefImplicitLod), 1);
}

#[test]
fn an_old_shader_may_add_integer_forms_to_a_float_function() {
    let module = fragment(
        "precision mediump float; uniform vec4 u;
        int abs(int x) { return x < 0 ? -x : x; }
        int max(int a, int b) { return a > b ? a : b; }
        void main() { gl_FragColor = max(abs(u), float(max(abs(int(u.x)), 2))); }",
    )
    .unwrap();
    assert_eq!((count(&module, Op::FunctionCall), count(&module, Op::ExtInst)), (4, 2));
}

#[test]
fn errors_are_in_the_authors_words_and_on_the_authors_lines() {
    for version in ["// none", "#version 100", "#version 120"] {
        let error = |body: &str| fragment(&format!("/* A\nshader. */\n{version}\n#define X\n\n{body}")).unwrap_err();
        assert!(
            error("void main() {\ngl_FragColor = texture2D(1.0); }").starts_with("a.frag:7: 'texture2D': no matching")
        );
        assert!(error("\nuniform int n = m; void main() {}").starts_with("a.frag:7: 'm': undeclared"));
    }
    let error = fragment("#version 400\nvoid main() {}\nsubroutine void f();").unwrap_err();
    assert!(error.starts_with("a.frag:3: 'subroutine'"), "{error}");
    let error = fragment("#version 120\nuniform sampler2D s; void main() { texture(s, vec2(0));\nc; }").unwrap_err();
    assert!(error.starts_with("a.frag:3: 'c': undeclared"), "{error}");
    let error = fragment("#version 330\nuniform vec4 u; out vec4 c;\nvoid main() { c = v; }").unwrap_err();
    assert!(error.starts_with("a.frag:3: 'v': undeclared"), "{error}");
}

#[test]
fn draw_buffers_may_be_required() {
    for (version, vendor) in [("100", "EXT"), ("120", "ARB")] {
        let text = format!(
            "#version {version}\n#extension GL_{vendor}_draw_buffers : require
            void main() {{ gl_FragData[1] = vec4(1); }}"
        );
        assert_eq!(decorations(&fragment(&text).unwrap(), Decoration::Location)["gl_FragData"], 0);
    }
}

#[test]
fn a_structure_may_hold_samplers() {
    let shader = |declaration: &str, map: &str| {
        fragment(&format!(
            "struct Plain {{ float sampler[2]; }}; struct Material {{ float k[2]; sampler2D map; }};
            {declaration}\nuniform Plain p[2]; uniform int i; void main() {{ gl_FragColor = texture2D({map}, vec2(0)); }}"
        ))
    };
    for (declaration, map, name) in [
        ("uniform Material m;", "m.map", "m.map"),
        ("uniform Material n, m[2];", "m[i].map", "m.map"),
        ("uniform struct { sampler2D map; } m[2];", "m[i].map", "m.map"),
        ("struct Outer { Material m; }; uniform Outer o[2];", "o[i].m.map", "o.m.map"),
        ("struct Maps { sampler2D map[2]; }; uniform Maps m[3];", "m[1].map[i]", "m.map"),
    ] {
        assert!(decorations(&shader(declaration, map).unwrap(), Decoration::Binding).contains_key(name), "{map}");
    }
    let taker = "uniform Material m[2]; int j; vec4 look(Material m) { return texture2D(m.map, vec2(0)); }";
    let error = shader(taker, "m[0].map, look(m[j++]).xy); (m[0].k[0]").unwrap_err();
    assert!(error.starts_with("a.frag:3: an argument that holds samplers"), "{error}");
}

#[test]
fn an_array_parameter_may_follow_a_structure_with_a_sampler() {
    let text = "struct Material { sampler2D map; }; uniform Material m;
        vec4 look(Material given, float at[2]) { return texture2D(given.map, vec2(at[0], at[1])); }
        void main() { float at[2]; at[0] = at[1] = 0.5; gl_FragColor = look(m, at); }";
    assert_eq!(count(&fragment(text).unwrap(), Op::ImageSampleImplicitLod), 1);
}

#[test]
fn stages_that_disagree_do_not_link() {
    let fragment = "varying vec2 coord; uniform vec4 u; void main() { gl_FragColor = u * coord.x; }";
    for (vertex, named) in
        [("varying vec3 coord;", "coord"), ("", "coord"), ("varying vec2 coord; uniform vec3 u;", " u")]
    {
        let error = pair(&format!("{vertex} void main() {{ gl_Position = vec4(0); }}"), fragment).unwrap_err();
        assert!(error.starts_with("a.frag:") && error.contains(named), "{error}");
    }
}

#[test]
fn a_faulty_vulkan_shader_is_not_taken_for_opengl() {
    let text = "#version 450\nlayout(set = 1, binding = 0) uniform sampler2D map;\nout vec4 c; void main() {}";
    assert!(fragment(text).unwrap_err().starts_with("a.frag:3: 'location'"));
}

const SCRAPS: &str = "((invariant|shadow2D|layout|shared|uniform|float|gl_FragData|sample|9|struct|sampler2D|a|inout|\
    atomic_uint|atomicCounterSubtract|binding|location|gl_LastFragData|gl_TexCoord|ftransform|main|abs|precision) |\
    [(),;=.{}\\[\\]\n]){0,24}";

proptest! {
    #![proptest_config(Config { cases: 3000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn rewriting_any_text_keeps_its_lines(text in SCRAPS, is_vertex: bool) {
        let code = format!("#extension {FETCH} : enable\nstruct a {{ sampler2D a; }}; uniform a a[2]; {text}");
        let stage = if is_vertex { Stage::Vertex } else { Stage::Fragment };
        let unit = Unit { stage, source: Source::new(Path::new("a"), &code), version: Version::desktop(120), is_surely_es: false };
        let mut texts = [Text { unit: &unit, attempt: Attempt::Full, code: code.clone(), written: None, has_unsure_lengths: false }];
        if agreement::check(&texts).and(rewrite::pipeline(&mut texts, &Options::default())).is_ok() {
            assert_eq!(texts[0].code.matches('\n').count(), code.matches('\n').count());
        }
    }
}
