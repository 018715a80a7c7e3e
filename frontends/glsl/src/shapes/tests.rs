use super::{Parameter, Shape, likely_stage, shape};
use crate::{Options, Source, Stage, link};
use std::path::Path;

fn taken_apart(path: &Path, text: &str) -> Shape {
    shape(Source::new(path, text), None, &Options::default()).unwrap().unwrap()
}

/// The file and line of the first error.
fn place_of_error(path: &Path, text: &str) -> (String, usize) {
    let Shape { units, .. } = taken_apart(path, text);
    let sources = Vec::from_iter(units.iter().map(|(stage, text)| (*stage, [Source::new(path, text)])));
    let stages = Vec::from_iter(sources.iter().map(|(stage, source)| (*stage, &source[..])));
    let error = link(&stages, &Options::default()).unwrap_err().diagnostics.remove(0);
    (error.path.file_name().unwrap().to_string_lossy().into(), error.line.unwrap())
}

#[test]
fn errors_keep_their_lines_in_every_version() {
    for version in ["", "#version 100", "#version 120", "#version 300 es", "#version 330"] {
        let both = format!(
            "// A title\n{version}\n#ifdef VERTEX\nvoid main() {{ gl_Position = vec4(0); }}\n#else\n\
             void main() {{ wrong; }}\n#endif"
        );
        assert_eq!(place_of_error(Path::new("a.glsl"), &both), ("a.glsl".into(), 6), "{version}");
        let toy = |parameters, body| format!("{version}\n\nvoid mainImage({parameters}) {{\n{body} }}");
        assert_eq!(place_of_error(Path::new("a.glsl"), &toy("out vec4 c, vec2 p", "wrong;")).1, 4, "{version}");
        assert_eq!(place_of_error(Path::new("a.glsl"), &toy("out vec4 c", "")).1, 3, "{version}");
    }
}

#[test]
fn an_included_file_may_hold_the_stages_and_the_parameters() {
    let folder = tempfile::tempdir().unwrap();
    let main = folder.path().join("a.slang");
    let common = "#pragma parameter GLOW \"A \\ glow\" 0.5 0 1\n#pragma stage vertex\n\
                  void main() { gl_Position = vec4(IN_VERTEX); }\n#pragma stage fragment // goes on\n";
    std::fs::write(folder.path().join("common.inc"), common).unwrap();
    let text = |value| {
        format!(
            "#version 450\n#define IN_VERTEX {value}\n#include \"common.inc\"\n#if 0\n#include \"none\"\n#endif\n\
             #pragma include_optional \"none\"\nvoid main() {{ wrong; }}"
        )
    };
    let Shape { parameters, includes, .. } = taken_apart(&main, &text("0"));
    assert_eq!(parameters, [Parameter { name: "GLOW".into(), default: 0.5 }]);
    assert_eq!(includes, [folder.path().join("common.inc")]);
    assert_eq!(place_of_error(&main, &text("0")), ("a.slang".into(), 8));
    assert_eq!(place_of_error(&main, &text("wrong")), ("common.inc".into(), 3));
    assert_eq!(place_of_error(&main, &text("0").replace("#if 0", "#if 1")), ("a.slang".into(), 5));
}

#[test]
fn a_file_with_stage_macros_may_have_kept_its_pragmas() {
    let text = "#pragma stage vertex\n#if defined(VERTEX)\nvoid main() {}\n#pragma stage fragment\n\
                #elif defined(FRAGMENT)\nvoid main() { wrong; }\n#endif";
    assert_eq!(place_of_error(Path::new("a.glsl"), text), ("a.glsl".into(), 6));
}

#[test]
fn plain_shaders_are_left_alone() {
    let is_plain = |text, defines| {
        shape(Source::new(Path::new("a.glsl"), text), None, &Options { defines, ..Options::default() })
            .unwrap()
            .is_none()
    };
    assert!(is_plain("// #ifdef VERTEX\n/*\n#pragma stage vertex */ void main() {}", &[]));
    assert!(is_plain("void mainImage(out vec4 c, vec2 p) {} void main() {}", &[]));
    assert!(is_plain("#ifdef VERTEX\n#endif", &[("VERTEX", None)]));
}

#[test]
fn a_stage_is_known_by_its_words() {
    assert_eq!(likely_stage("layout(local_size_x = 1) in; void main() {}"), Some(Stage::Compute));
    assert_eq!(likely_stage("void main() { gl_Position = p; EmitVertex(); }"), Some(Stage::Geometry));
    assert_eq!(likely_stage("void main() { gl_Position = p; }"), Some(Stage::Vertex));
    assert_eq!(likely_stage("void main() {} // gl_Position"), Some(Stage::Fragment));
    assert_eq!(likely_stage("float helper() { return 1.0; }"), None);
}
