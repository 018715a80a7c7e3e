//! An error shows its line of source, with a caret.

use super::Folder;

fn error(name: &str, text: &str, command: &str) -> String {
    let run = Folder::new().with(name, text).with("b.glsl", "\nfloat f() { return; }\n").run(command);
    assert_eq!(run.status, Some(1), "{run:?}");
    run.stderr
}

#[cfg(feature = "glsl")]
#[test]
fn glsl_has_one_error_at_the_token_that_it_names() {
    let compile = |body: &str| error("a.comp", &format!("#version 450\n{body}\n"), "compile a.comp -t pi5");
    let expected = "\
error: a.comp:2: 'y': undeclared identifier
  |
2 | void main() { vec2 yy = y; }
  |                         ^
";
    assert_eq!(compile("void main() { vec2 yy = y; }"), expected);
    assert!(compile("#include \"b.glsl\"").contains("2 | float f() { return; }\n  |             ^^^^^^\n"));
    assert!(compile("void main() {\n").ends_with("2 | void main() {\n  |              ^\n"));
    // The number is no longer that of the file's line.
    assert_eq!(compile("#line 1\nvoid main() { y; }").lines().count(), 1);
}

#[cfg(feature = "glsl")]
#[test]
fn what_the_gpu_lacks_is_shown_on_its_line() {
    let text = "#version 450\nlayout(location = 0) in float x;\nlayout(location = 0) out vec4 c;\n\
                layout(binding = 0) uniform sampler3D s;\nvoid main() {\n  c = texture(s, vec3(x));\n}";
    for command in ["compile", "stats"] {
        let shown = error("a.frag", text, &format!("{command} a.frag -t pi3"));
        assert!(shown.ends_with("6 |   c = texture(s, vec3(x));\n  |   ^^^^^^^^^^^^^^^^^^^^^^^^\n"), "{shown}");
    }
}

#[cfg(feature = "wgsl")]
#[test]
fn wgsl_has_its_span_marked() {
    let shown = error("a.wgsl", "\n/* é */ fn f() { let x = other; }", "compile a.wgsl -t pi5");
    assert!(shown.ends_with("2 | /* é */ fn f() { let x = other; }\n  |                          ^^^^^\n"), "{shown}");
    let shown = error("a.wgsl", "fn f() {\n", "compile a.wgsl -t pi5");
    assert!(shown.ends_with("1 | fn f() {\n  |         ^\n"), "{shown}");
}

#[test]
fn ir_and_assembly_have_their_word_marked() {
    let shown = error("a.qir", "qir 1\nstage compute\nmain\n  %0 = frob 1\n", "compile a.qir -t pi5");
    assert!(shown.ends_with("4 |   %0 = frob 1\n  |        ^^^^\n"), "{shown}");
    let shown = error("a.s", "nop\nfadd rf0, rf99, rf1\n", "asm a.s -t pi5 --hex");
    assert!(shown.ends_with("2 | fadd rf0, rf99, rf1\n  |           ^^^^\n"), "{shown}");
}

#[test]
fn a_long_line_is_cut_and_a_terminal_s_codes_are_not_passed_on() {
    let text = format!("nop\nfadd rf0,{}rf99, rf1 # \x1b[2J{}\n", " ".repeat(5000), "x".repeat(5000));
    let shown = error("a.s", &text, "asm a.s -t pi5 --hex");
    assert!(shown.len() < 600 && shown.contains("^^^^") && !shown.contains('\x1b'), "{shown}");
}
