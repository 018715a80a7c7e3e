//! What drivers take though glslang does not, and what none takes though glslang would.

use super::opengl::pair;
use crate::{Family, Options, Source, Stage, link};
use std::path::Path;

fn fragment(text: &str) -> Result<Vec<u32>, String> {
    super::fragment("a.frag", text)
}

#[track_caller]
fn assert_refused(result: Result<impl Sized, String>, start: &str) {
    let error = result.err().unwrap_or_default();
    assert!(error.starts_with(start), "{error:?}");
}

#[test]
fn any_pragma_is_passed_over() {
    for pragma in ["parameter MODE \"It's\" 0 09 1e", "optimize off", "debug(1) /* a\nb */ 09", "one \\\n 09", ""] {
        for version in ["100", "450"] {
            let text = format!("#version {version}\n#pragma {pragma}\nvoid main() {{}}");
            assert_eq!(fragment(&text).err(), None, "{pragma}");
        }
    }
}

#[test]
fn a_macro_is_defined_only_if_the_gpu_has_the_extension() {
    for (version, name, on_v3d, on_vc4) in [
        ("100", "GL_OES_standard_derivatives", true, true),
        ("100", "GL_OES_texture_3D", true, false),
        ("100", "GL_EXT_shader_framebuffer_fetch", true, false),
        ("100", "GL_FRAGMENT_PRECISION_HIGH", true, true),
        ("330", "GL_core_profile", true, true),
        ("330", "GL_ARB_texture_gather", true, false),
        ("450", "GL_EXT_ray_query", false, false),
    ] {
        let text = format!("#version {version}\n#ifdef {name}\n#extension {name} : enable\nvoid main() {{}}\n#endif");
        let is_defined = |family| {
            let sources = [Source::new(Path::new("a.frag"), &text)];
            link(&[(Stage::Fragment, &sources)], &Options { family, ..Options::default() }).is_ok()
        };
        assert_eq!([Family::V3d, Family::Vc4].map(is_defined), [on_v3d, on_vc4], "{name}");
    }
}

#[test]
fn a_late_version_has_its_number_and_all_of_its_functions() {
    for number in [450, 460] {
        for declaration in ["layout(location = 0) in float x;", "uniform float x;"] {
            for call in ["dFdx", "dFdxFine"] {
                let text = format!(
                    "#version {number}\n{declaration}\n#if __VERSION__ == {number}\nvoid main() {{ {call}(x); }}\n#endif"
                );
                assert_eq!(fragment(&text).err(), None, "{text}");
            }
        }
    }
}

#[test]
fn text_for_both_kinds_of_driver_may_suit_only_one() {
    let text = "#define JOIN(a, b) a##b\n#ifdef GL_ES\nprecision mediump float;\n#endif\nvoid JOIN(ma, in)() {}";
    assert_eq!(fragment(text).err(), None);
}

#[test]
fn what_mesa_takes_in_old_versions_is_taken() {
    for text in [
        "#ifdef __VERSION__\nvoid main() {}\n#endif",
        "#version 100\nvoid main() { mediump float[2] a; }",
        "#version 100\nvoid main() {};",
        "#version 100\nvoid main() { int a__b; }",
        "#version 300 es\n#extension GL_OES_sample_variables : enable\nvoid main() { int n = gl_SampleID; }",
        "#version 300 es\n#extension GL_EXT_separate_shader_objects : enable\n\
         layout(location = 1) in lowp vec4 v; void main() {}",
        "#version 120\n#extension GL_ARB_arrays_of_arrays : require\nvoid main() { float a[2][2]; }",
        "void main() { gl_FragColor = noise4(gl_FragCoord.xy) * noise1(1.0); }",
    ] {
        assert_eq!(fragment(text).err(), None, "{text}");
    }
    let vertex = "#version 120\nvarying vec4 gl_TexCoord[2]; invariant gl_Position, gl_FrontColor; void main() {}";
    assert_eq!(pair(vertex, "varying vec4 gl_TexCoord[3]; void main() { gl_FragColor = gl_TexCoord[0]; }").err(), None);
}

#[test]
fn a_return_may_follow_a_block() {
    assert_eq!(fragment("#version 120\nvoid main() { if (true) { discard; } return; }").err(), None);
}

#[test]
fn a_keyword_is_no_name() {
    for (version, words) in [
        ("100", "return in vec2 attribute packed volatile sampler3D"),
        ("300 es", "return flat uint common"),
        ("310 es", "return buffer layout"),
        ("110", "return const mat3"),
        ("330", "else flat switch sampler2DArray isampler2D"),
        ("430", "dvec2 image2D subroutine"),
    ] {
        for word in words.split(' ') {
            assert_refused(
                fragment(&format!("#version {version}\nvoid main() {{ mediump float {word} = 1.0; }}")),
                "a.frag:2: ",
            );
        }
    }
}

#[test]
fn es_is_held_to_its_version_but_for_conversions() {
    assert_refused(fragment("#version 100\nvoid main() { int n = 5 % 2; }"), "a.frag:2: '%'");
    assert_eq!(fragment("#version 100\nvoid main() { mediump float x = 1; }").err(), None);
    for version in ["100", "300 es", "310 es"] {
        assert_refused(fragment(&format!("#version {version}\nuniform int n = 1; void main() {{}}")), "a.frag:2: ");
    }
}

#[test]
fn stages_agree_on_interpolation_layouts_locations_and_initial_values() {
    let link = |version: &str, vertex: &str, fragment: &str| {
        let [vertex, fragment] = [vertex, fragment].map(|head| format!("#version {version}\n{head} void main() {{}}"));
        pair(&vertex, &fragment)
    };
    let at = |location: u32, rest: &str| format!("layout(location = {location}) uniform {rest};");
    let structure = format!("const int N = 2; struct S {{ int a[N], b; }}; {}", at(1, "S s[2]"));
    let block = |layout: &str| format!("{layout} uniform B {{ int n; }};");
    for (vertex, fragment, error) in [
        ("flat out float v;", "in float v;", "a.frag:2: the interpolation of `v` is smooth here, but flat"),
        (
            "out V { flat float v; };",
            "in V { float v; };",
            "a.frag:2: the interpolation of `v` is smooth here, but flat",
        ),
        (&block("layout(std140)"), &block(""), "a.frag:2: the layout of the block `B` is shared here, but std140"),
        (&at(0, "int a"), &at(1, "int a"), "a.frag:2: `a` has location 1 here, but 0"),
        (&structure, &at(6, "int a"), "a.frag:2: `a` and `s` both have location 6"),
        ("uniform int n = 1;", "uniform int n = 2;", "a.frag: the uniform `n` has two initial values"),
    ] {
        assert_refused(link("430", vertex, fragment), error);
    }
    for (vertex, fragment) in [
        ("flat out float v;", "in float v;"),
        (&block("layout(std140)"), &block("layout(std140) uniform;")),
        (&structure, &at(7, "int a")),
        (&structure, &structure),
    ] {
        assert_eq!(link("440", vertex, fragment).err(), None);
    }
}

#[test]
fn stages_that_disagree_once_get_one_error() {
    let text = |order| format!("#version 330\nlayout(std140, {order}) uniform B {{ mat4 m; }}; void main() {{}}");
    assert_eq!(pair(&text("row_major"), &text("column_major")).unwrap_err().lines().count(), 1);
    let reader = "#version 330\nin float v;\nvoid main() { gl_FragDepth = v; }";
    assert_refused(pair("#version 330\nvoid main() {}", reader), "a.frag:3: Linking");
}

#[test]
fn counters_may_not_overlap_or_be_passed() {
    let shader = |rest: &str| {
        fragment(&format!("#version 420\nlayout(binding = 0) uniform atomic_uint a[2];\n{rest} void main() {{}}"))
    };
    assert_refused(
        shader("layout(binding = 0, offset = 4) uniform atomic_uint b;"),
        "a.frag:3: an atomic counter overlaps `a`",
    );
    assert_refused(shader("void f(atomic_uint c) {}"), "a.frag:3: an atomic counter is supported only as a uniform");
}
