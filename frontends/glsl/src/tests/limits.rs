//! Limits hold where the scans cannot work a value out by themselves.

use super::fragment;

fn shader(version: &str, declarations: &str, body: &str) -> Result<Vec<u32>, String> {
    let head = format!("#version {version}\n{declarations}\nlayout(location = 0) out highp vec4 c;");
    fragment("a.frag", &format!("{head}\nvoid main() {{ {body} }}"))
}

/// `M40` doubles forty times, to nothing. A long name at the bottom uses the budget up quickly.
fn doubling() -> String {
    let empty = "E".repeat(1000);
    let bottom = format!("#define M0 {empty}\n#define {empty}\n");
    String::from_iter((0..40).map(|n| format!("#define M{} M{n} M{n}\n", n + 1))) + bottom.as_str()
}

#[test]
fn an_array_is_limited_however_its_length_is_written() {
    for (version, declarations, length) in [
        ("450", "const ivec2 K = ivec2($);", "K.x"),
        ("330", "uniform int loose; const ivec2 K = ivec2($);", "K[1]"),
        ("310 es", "const uvec2 K = uvec2($);", "K.y"),
        ("450", "struct S { int n; }; const S s = S($); const int N = s.n;", "N"),
        ("450", "", "true ? max($, 1) : 1"),
        ("450", "const int N = $; void f() { const int N = 1; }", "N"),
        ("450", "const ivec2 K = ivec2($); int row[K.x];", "row.length()"),
        ("450", "layout(constant_id = 0) const int N = 2; int other[N * 2];", "int($.0)"),
    ] {
        let with = |size: &str| {
            let body = format!("int a[{length}][{length}], b[{length}][{length}]; c = vec4(a == b);");
            shader(version, &declarations.replace('$', size), &body.replace('$', size))
        };
        assert_eq!(with("8").err(), None, "{length}");
        assert_eq!(with("65536").unwrap_err(), "a.frag:4: `a` exceeds the limit of 1048576 elements", "{length}");
    }
    let buffer = "const ivec2 K = ivec2(65536); layout(binding = 0) buffer B { int a[K.x][99], b[K.y][99]; };";
    assert!(shader("450", buffer, "c = vec4(a[1][2]);").is_ok());
    assert!(shader("450", buffer, "c = vec4(a == b);").unwrap_err().contains("limit of 2097152 elements"));
}

#[test]
fn a_local_hides_a_large_array_only_in_its_own_function() {
    let declarations = "layout(binding = 0) buffer B { int a[9000000], b[9000000]; };
        bool same(int a) { int b = 1; return a == b; }";
    assert!(shader("450", declarations, "c = vec4(same(a[1]));").is_ok());
    assert!(shader("450", declarations, "c = vec4(a == b);").unwrap_err().contains("limit of 2097152 elements"));
}

#[test]
fn macros_are_limited_under_any_condition() {
    for (version, condition) in [
        ("450", "#ifndef GL_unknown"),
        ("450", "#if GL_EXT_shader_integer_mix"),
        ("450", "#if !defined GL_OES_standard_derivatives"),
        ("300 es", "#if GL_FRAGMENT_PRECISION_HIGH == 1 && GL_ES"),
        ("450", "#define CAT(a, b) (a##b)\n#if CAT(GL, _core_profile)"),
        ("130", "#define A 0\n#define HAS defined(A)\n#if HAS"),
        ("450", "#if __LINE__"),
        ("450", "#line 70\n#if __LINE__ < 9\n#elif __LINE__ < 9\n#else"),
        ("450", "#line 1 7\n#if __FILE__ == 7"),
    ] {
        let text = format!("{condition}\n{}#else\n#define M40\n#endif", doubling());
        let text = if condition.ends_with("#else") { text.replace("#else\n#define M40\n", "") } else { text };
        assert!(shader(version, &text, "M40").unwrap_err().contains("limit of 8388608 bytes"), "{condition}");
        assert_eq!(shader(version, &text, "M3").err(), None, "{condition}");
    }
    let unused = format!("{}#ifdef GL_unknown\nM40\n#endif", doubling());
    assert!(shader("450", &unused, "").is_ok());
    assert!(shader("450", &format!("{}#error stop\nM40", doubling()), "").unwrap_err().contains("stop"));
}

#[test]
fn a_macro_limit_follows_line_directives() {
    for (version, directive, place) in
        [("450", "70", "a.frag:70: "), ("130", "70", "a.frag:71: "), ("450", "9 \"b.h\"", "b.h:9: ")]
    {
        let error = shader(version, &format!("{}#line {directive}\nM40", doubling()), "").unwrap_err();
        assert!(error.starts_with(place), "{error}");
    }
}

#[test]
fn pasting_that_a_condition_would_miss_is_refused() {
    let with =
        |body: &str| shader("450", &format!("#define AB 1\n#define HAS(x) {body}\n#if !HAS(B)\n#error\n#endif"), "");
    assert!(with("(A##x)").is_ok());
    assert!(with("A##x").unwrap_err().starts_with("a.frag:4: in a condition, `HAS` may paste"));
}

#[test]
fn what_depends_on_the_line_is_bounded_or_refused() {
    let conditions = |count, arm: &str| shader("450", &format!("#if __LINE__ == 0\n{arm}\n#endif\n").repeat(count), "");
    assert!(conditions(5, "").is_ok() && conditions(20, "#error").is_ok());
    assert!(conditions(6, "").unwrap_err().contains("limit of 32 ways"));

    let pasting = format!("{}#define JOIN(a, b) a##b\n#define CAT(a, b) JOIN(a, b)\n#line 38", doubling());
    assert!(shader("450", &pasting, "int CAT(local, __LINE__);").is_ok());
    assert!(shader("450", &pasting, "CAT(M, __LINE__)").unwrap_err().contains("pasting `__LINE__`"));
}
