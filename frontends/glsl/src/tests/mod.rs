mod leniency;
mod limits;
mod meaning;
mod opengl;

use crate::module::instructions;
use crate::{Options, Source, Stage, compile, link};
use spirv::Op;
use std::fs;
use std::path::Path;

const SHADER: &str = "#version 450\n// caf\u{e9}\nlayout(location = 0) out vec4 c;\nvoid main() { c = vec4(1); }\n";

fn fragment(path: impl AsRef<Path>, text: &str) -> Result<Vec<u32>, String> {
    compile(Stage::Fragment, &[Source::new(path.as_ref(), text)]).map_err(|error| error.to_string())
}

#[test]
fn files_as_people_save_them_give_the_same_module() {
    let clean = fragment("a.frag", SHADER).unwrap();
    assert_eq!(clean[0], 0x0723_0203);
    for text in [
        format!("\u{feff}{SHADER}"),
        SHADER.replace('\n', "\r\n"),
        SHADER.replace('\n', "\r"),
        SHADER.trim_end().replace(' ', "\t"),
        SHADER.replace(' ', "\u{a0}"),
        SHADER.replace("caf", "\0\u{fffd}") + "\0",
    ] {
        assert_eq!(fragment("a.frag", &text).unwrap(), clean);
    }
}

#[test]
fn errors_name_the_line_of_the_enclosing_file() {
    let text = SHADER.replace("vec4(1)", "missing");
    let source = Source { first_line: 11, ..Source::new(Path::new("a.shader_test"), &text) };
    let error = compile(Stage::Fragment, &[source]).unwrap_err().to_string();
    assert_eq!(error.lines().next(), Some("a.shader_test:14: 'missing': undeclared identifier"));
}

#[test]
fn stray_characters_are_errors() {
    assert!(fragment("a.frag", &SHADER.replace("c =", "\u{e9} =")).unwrap_err().starts_with("a.frag:4: "));
    assert!(fragment("a.frag", "#version 450\0\nvoid main() {}").unwrap_err().contains("NUL"));
}

#[test]
fn a_missing_entry_point_and_an_unknown_version_are_named() {
    assert!(fragment("a.frag", "#version 450\n").unwrap_err().contains("Missing entry point"));
    assert!(fragment("a.frag", "#version 125\nvoid main() {}").unwrap_err().contains("version not supported"));
}

#[test]
fn a_fragment_output_stays_invariant() {
    for (text, expected) in [
        ("#version 100\nvarying lowp vec4 v; invariant v, gl_FragColor; void main() { gl_FragColor = v; }", 1),
        ("#version 100\ninvariant varying lowp vec4 v; void main() { gl_FragColor = v; }", 0),
        ("#version 330\nuniform vec4 u; invariant in vec4 v; invariant out vec4 c; void main() { c = u + v; }", 1),
        ("#version 330\nuniform vec4 u; out vec4 c; invariant c; void main() { c = u; }", 1),
    ] {
        let module = compile(Stage::Fragment, &[Source::new(Path::new("a.frag"), text)]).unwrap();
        let invariant = spirv::Decoration::Invariant as u32;
        let decorations = instructions(&module).filter(|(op, words)| *op == Op::Decorate && words[2] == invariant);
        assert_eq!(decorations.count(), expected, "{text}");
    }
}

#[test]
fn a_pragma_makes_all_outputs_invariant() {
    let is_invariant = |version: &str, pragma: &str| {
        let text = format!("#version {version}\n{pragma}\nvoid main() {{ gl_Position = vec4(1); }}");
        let module = compile(Stage::Vertex, &[Source::new(Path::new("a.vert"), &text)]).unwrap();
        let invariant = spirv::Decoration::Invariant as u32;
        instructions(&module).any(|(op, words)| {
            op == Op::Decorate && words[2] == invariant || op == Op::MemberDecorate && words[3] == invariant
        })
    };
    for version in ["100", "300 es", "450"] {
        assert!(is_invariant(version, "#pragma STDGL invariant(all)") && !is_invariant(version, ""), "{version}");
    }
}

#[test]
fn units_link() {
    let units = ["#version 450\nvoid f();\nvoid main() { f(); }", "#version 450\nvoid f() {}"];
    let sources = units.map(|text| Source::new(Path::new("a.comp"), text));
    assert!(compile(Stage::Compute, &sources).is_ok());
    assert!(compile(Stage::Compute, &sources[..1]).is_err());
}

#[test]
fn includes_are_found_beside_the_file_and_cannot_recurse_forever() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("a.frag");
    let text = "#version 450\n\n#include \"\u{e9}.h\"\n";
    assert!(fragment(&path, text).unwrap_err().contains("a.frag:3: cannot include"));
    for (header, expected) in [
        ("void main() {}", None),
        ("\nvoid main() { x; }", Some("\u{e9}.h:2: 'x': undeclared identifier")),
        ("#include \"\u{e9}.h\"\n#include \"\u{e9}.h\"", Some("nest past the limit of 64 levels")),
    ] {
        fs::write(folder.path().join("\u{e9}.h"), header).unwrap();
        match (fragment(&path, text), expected) {
            (Err(error), Some(expected)) => assert!(error.contains(expected), "{error}"),
            (result, _) => assert_eq!(result.err().as_deref(), expected),
        }
    }
}

#[test]
fn an_expression_too_long_for_the_stack_is_refused() {
    let sum = |terms: usize| SHADER.replace("vec4(1)", &format!("c{}", " + c".repeat(terms)));
    assert!(fragment("a.frag", &sum(19_000)).is_ok());
    assert_eq!(
        fragment("a.frag", &sum(21_000)).unwrap_err(),
        "a.frag:4: an expression exceeds the limit of 20000 operators"
    );
}

#[test]
fn options_define_macros_find_includes_and_mark_the_main_files_lines() {
    let folder = tempfile::tempdir().unwrap();
    let header = folder.path().join("twice.h");
    fs::write(&header, "\n\n\n\n\n\n\n\nfloat twice(float x) { return x * FACTOR; }").unwrap();
    let options = Options {
        defines: &[("FACTOR", Some("2.0")), ("ON", None)],
        include_dirs: &[folder.path().into()],
        lines: true,
        ..Options::default()
    };
    for version in ["450", "140", "120", "100"] {
        let text = format!(
            "#version {version}\n#include <twice.h>\nvoid main() {{\n  gl_Position = vec4(twice(float(ON))); }}"
        );
        let linked = link(&[(Stage::Vertex, &[Source::new(Path::new("a.vert"), &text)])], &options).unwrap();
        assert_eq!(linked.includes, std::slice::from_ref(&header));
        let lines = instructions(&linked.modules[0]).filter(|(op, _)| *op == Op::Line).map(|(_, words)| words[2]);
        assert_eq!(lines.max(), Some(4), "{version}");
    }
}
