//! Calls mean what the version that was written says.

use super::fragment;
use crate::module::{instructions, string};
use crate::{Options, Source, Stage, link};
use spirv::Op;
use std::path::Path;

/// The constant that glslang folds an expression to.
fn value(version: &str, expression: &str) -> f32 {
    let text = format!("#version {version}\nout float c; void main() {{ c = float({expression}); }}");
    let module = fragment("a.frag", &text).unwrap();
    let (_, store) = instructions(&module).find(|&(op, _)| op == Op::Store).unwrap();
    let (_, constant) = instructions(&module).find(|&(op, words)| op == Op::Constant && words[2] == store[2]).unwrap();
    f32::from_bits(constant[3])
}

#[test]
fn mix_gives_floats_until_it_has_integer_forms() {
    let extension = "330\n#extension GL_EXT_shader_integer_mix : enable";
    for (version, as_floats) in
        [("130", true), ("150", true), ("330", true), ("440", true), (extension, false), ("450", false)]
    {
        for expression in ["mix(1, 3, b) / 2", "mix(uvec2(1), uvec2(3), bvec2(b)).x / 2u"] {
            let text = format!("#version {version}\nuniform bool b; out float c; void main() {{ c = {expression}; }}");
            let module = fragment("a.frag", &text).unwrap();
            assert_eq!(instructions(&module).any(|(op, _)| op == Op::FDiv), as_floats, "{version}: {expression}");
        }
    }
    let error =
        fragment("a.frag", "#version 330\nuniform int i; void main() { int j = mix(i, 2, true); }").unwrap_err();
    assert!(error.contains("GL_EXT_shader_integer_mix"), "{error}");
}

#[test]
fn int_and_uint_meet_as_floats_until_one_converts_to_the_other() {
    let extension = "330\n#extension GL_ARB_gpu_shader5 : enable";
    for (version, as_floats) in [("130", true), ("150", true), ("330", true), (extension, false), ("400", false)] {
        for expression in ["max(-1, 2u) == 2u", "min(3u, 5) / 2u > 1u", "clamp(3u, 0, 5) / 2u > 1u"] {
            assert_eq!(value(version, expression), f32::from(as_floats), "{version}: {expression}");
        }
        assert_eq!(value(version, "max(3u, 2u) / 2u"), 1.0);
    }
}

#[test]
fn a_comparison_of_int_with_uint_is_refused_until_one_converts_to_the_other() {
    for name in ["equal", "notEqual", "lessThan", "lessThanEqual", "greaterThan", "greaterThanEqual"] {
        let with = |version: &str, first: &str| {
            fragment(
                "a.frag",
                &format!("#version {version}\nuniform uvec2 u; void main() {{ {name}({first}(-1), u); }}"),
            )
        };
        assert!(with("130", "ivec2").unwrap_err().starts_with(&format!("a.frag:2: `{name}` of signed with unsigned")));
        assert!(with("130", "uvec2").is_ok() && with("130", "vec2").is_ok() && with("400", "ivec2").is_ok());
    }
}

#[test]
fn a_shaders_own_forms_are_chosen_by_its_version() {
    for (version, form) in [("130", "f(f1;f1;"), ("330", "f(f1;f1;"), ("400", "f(u1;i1;")] {
        let text = format!(
            "#version {version}\nout float c; float f(uint a, int b) {{ return 1.0; }}
            float f(float a, float b) {{ return 2.0; }} void main() {{ c = f(1, 2); }}"
        );
        let module = fragment("a.frag", &text).unwrap();
        assert!(instructions(&module).any(|(op, words)| op == Op::Name && string(&words[2..]) == form), "{version}");
    }
}

#[test]
fn units_link_whichever_conversions_they_keep() {
    let texts = [
        "#version 330\nuniform uint u; in vec4 p; flat out uint v; void f();
        void main() { v = max(u, 1u); gl_Position = p * max(u, -1); gl_PointSize = 1.0; f(); }",
        "#version 330\nuniform float z; void f() { gl_Position.z = z; }",
        "#version 330\nuniform uint u; flat in uint v; out vec4 c; void main() { uint w = max(v, 1); c = vec4(u + w); }",
    ];
    let sources = texts.map(|text| Source::new(Path::new("a.glsl"), text));
    let stages = [(Stage::Vertex, &sources[..2]), (Stage::Fragment, &sources[2..])];
    assert_eq!(link(&stages, &Options::default()).err(), None);
}

#[test]
fn a_built_in_functions_converted_out_argument_has_its_index_read_first() {
    for (version, ty, function) in [("450", "int", "imulExtended"), ("400", "uint", "umulExtended")] {
        let text = format!(
            "#version {version}\nlayout(location = 0) out float c;
            void main() {{ float a[2]; {ty} j = 1; {function}(3, 2, j, a[j]); c = a[1]; }}"
        );
        let module = fragment("a.frag", &text).unwrap();
        let (_, name) =
            instructions(&module).find(|&(op, words)| op == Op::Name && string(&words[2..]) == "j").unwrap();
        let accesses = instructions(&module).filter_map(|(op, words)| match op {
            Op::Store if words[1] == name[1] => Some(op),
            Op::Load if words[3] == name[1] => Some(op),
            _ => None,
        });
        assert_eq!(Vec::from_iter(accesses), [Op::Store, Op::Load, Op::Store], "{function}");
    }
}
