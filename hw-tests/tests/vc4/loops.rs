//! A vertex shader's loops, which must end in the lanes that hold no vertex too.

use super::{PLACE, POSITION, cover, pixel};
use crate::scene::{fragment, vertex};
use qpuc_compiler::{Compiler, Module, State, Target};
use qpuc_driver::{Format, VertexAttribute};

/// `a` is an attribute, `n` a uniform, and `s` the result.
fn modules(code: &str) -> [Module; 2] {
    let declarations = format!(
        "{POSITION} layout(location = 1) in float a; layout(location = 0) out float s;
        layout(push_constant) uniform P {{ int n; }};"
    );
    [
        vertex(&declarations, &format!("{PLACE} s = 0; int i = 0; {code}")),
        fragment("layout(location = 0) in float s;", "colour = vec4(s / 255);"),
    ]
}

#[test]
fn a_loop_with_a_uniform_bound_ends() {
    for (code, expected) in [
        ("for (; i < n; i++) { if (s >= a) break; s++; }", 5),
        ("for (; i < 1000; i++) { if (s >= a) break; s++; }", 5),
        ("for (; i < n && s < a; i++) s++;", 5),
        ("for (; s < a && i != n; i++) s++;", 5),
        ("for (; i < n && sqrt(exp2(s)) < a; i++) s++;", 5),
        ("while (true) { s++; if (++i >= n || s >= a) break; }", 5),
        ("while (s < a && i++ < n) s++;", 5),
        ("do s++; while (s < a && ++i < n);", 5),
        ("for (i = n; i > 0; i >>= 1) { if (s >= a) break; s++; }", 5),
        ("for (float x = 0; x < n; x += 0.5) { if (x >= a) break; s++; }", 10),
        ("for (; i < n; i++) { if (i < a) continue; s++; if (s > a) break; }", 6),
        ("for (; i < n; i++) { if (s >= a) return; s++; }", 5),
        ("for (; i < n; i++) for (int j = 0; j < i; j++) { if (s >= 4 * a) return; s++; }", 20),
        ("bool done = false; while (!done) { s++; if (++i >= n) done = true; if (s >= a) done = true; }", 5),
        ("for (; i < min(int(a), n); i++) s++;", 5),
        ("for (; i < clamp(a, 0, 100); i++) s++;", 5),
        ("for (; i < (int(a) & 127); i++) s++;", 5),
        ("for (; i < (int(a) & 127 & ~(n >> 1)); i++) s++;", 5),
        ("for (i = min(int(a), n); i > 0; i--) s++;", 5),
        ("if (a < 9) for (; i < a; i++) s++;", 5),
        ("if (a > 9 || n < 0) return; for (; i < a; i++) s++;", 5),
        ("if (a > 1) for (; i < n; i++) s += 2;", 200),
    ] {
        let Some(mut scene) = pixel() else { return };
        let image = scene.attach(Format::RGBA8, 1);
        scene.state.attributes.push(VertexAttribute::new(1, "R32_SFLOAT".parse().unwrap(), 24, 4));
        scene.bindings.push(0, &100_i32.to_le_bytes()).unwrap();
        let pipeline = scene.compiler(State::default()).link(modules(code));
        cover(&mut scene, &pipeline.unwrap_or_else(|error| panic!("{code}: {error}")), &[5_f32.to_bits(); 3]);
        assert_eq!(scene.reds(&image), [expected], "{code}");
    }
}

#[test]
fn a_loop_that_garbage_could_keep_going_is_refused() {
    for code in [
        "while (s < a) s++;",
        "for (; i < int(a); i++) s++;",
        "for (i = int(a); i < n; i++) s++;",
        "for (; i < n; i += int(a)) s++;",
        "for (; i < n || s < a; i++) s++;",
        "for (; i < max(int(a), n); i++) s++;",
        "for (; i < (int(a) & ~3); i++) s++;",
        "for (; i < uint(min(int(a), 8)); i++) s++;",
        "while (s < a || i++ < n) s++;",
        "while (i < n) { s++; if (s > a) i++; }",
        "while (s < a) { s++; if (n == 0) break; }",
        "for (; s < a; i++) { s++; if (i < n) break; }",
        "for (; s < a; i++) { s++; if (a < 9 && i >= n) break; }",
        "for (; s < a; i++) { s++; if ((i & 3) == n) break; }",
        "for (; s < a; i = (i + 1) % 4) { s++; if (i == n) break; }",
        "if (a > 1) for (; i < a; i++) s++;",
        "if (a < 9 || n > 0) for (; i < a; i++) s++;",
        "if (a < 9) s = 1; else for (; i < a; i++) s++;",
        "for (;; i++) { s++; if (s < a) continue; if (i >= n) break; }",
        "for (; i < n; i++) while (s < a * i) s++;",
        "for (; i < n && s < a; i++) s++; for (int j = 0; j < int(s * a); j++) s *= 0.5;",
    ] {
        let error = Compiler::new(Target::Vc4).link(modules(code)).expect_err(code).to_string();
        assert!(error.contains("loop that depends on its attributes"), "{code}: {error}");
        assert!(Compiler::new(Target::V3d42).link(modules(code)).is_ok(), "{code}");
    }
}
