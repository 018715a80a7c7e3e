//! What build tools and shells expect of a compiler.

use crate::Folder;
use crate::shaders::examples;
use std::fs;

const SIZED: &str =
    "#version 450\n#include \"size.glsl\"\nlayout(local_size_x = SIZE, local_size_y = ROWS) in;\nvoid main() {}";

#[test]
fn macros_and_includes_reach_the_shader_and_make_rebuilds_when_one_changes() {
    let folder = Folder::new().with("a.comp", SIZED);
    fs::create_dir(folder.path("#1$")).unwrap();
    let folder = folder.with("#1$/size.glsl", "#include \"my base.glsl\"").with("#1$/my base.glsl", "#define SIZE 24");
    assert!(folder.run("compile a.comp -t pi4 -I #1$ -DROWS=2").done().contains("24 x 2 x 1"));
    folder.run("compile a.comp -t pi4 -I#1$ -D ROWS -o a.qpo --depfile a.d").done();
    let folder = folder.with("Makefile", "a.qpo:\n\t@echo stale\ninclude a.d\n");
    assert_eq!(folder.tool("make -s a.qpo"), "");
    fs::remove_file(folder.path("#1$/my base.glsl")).unwrap();
    assert_eq!(folder.tool("make -s a.qpo"), "stale\n");
}

#[test]
fn standard_input_takes_any_language() {
    let (folder, glsl) = (examples(), include_str!("../../examples/saxpy.comp"));
    let code = folder.run("compile saxpy.comp -t pi5 --emit asm").done();
    assert_eq!(folder.pipe(glsl, "compile - --stage comp -t pi5 --emit asm").done(), code);
    assert_eq!(folder.pipe(&folder.run("opt saxpy.comp").done(), "compile - -t pi5 --emit asm").done(), code);
    folder.pipe(glsl, "compile - -t pi5").refused_with("<stdin>: give the stage of this GLSL with --stage");
    let spirv = fs::File::open(concat!(env!("CARGO_MANIFEST_DIR"), "/../compiler/tests/frozen/saxpy.spv")).unwrap();
    let piped = folder.command("compile - -t pi5 --entry main").stdin(spirv).output().unwrap();
    assert!(String::from_utf8(piped.stdout).unwrap().contains("64 x 1 x 1"));
    assert_eq!(folder.with("a.glsl", glsl).run("compile a.glsl --stage compute -t pi5 --emit asm").done(), code);
}

#[test]
fn the_state_and_the_chip_reach_the_output() {
    let folder = examples().with("bad.json", r#"{"multi": 1}"#);
    let json = |options: &str| {
        let text = folder.run(&format!("compile lit.vert lit.frag -t pi5 --emit json {options}")).done();
        serde_json::from_str::<serde_json::Value>(&text).unwrap()
    };
    let (plain, later) = (json(""), json("--revision 10"));
    assert!(plain["programs"] == later["programs"] && plain["recipe"]["blocks"] != later["recipe"]["blocks"]);
    let folder = folder.with("bgra.json", r#"{"swapped_attributes": 1}"#);
    let code = |options: &str| folder.run(&format!("compile lit.vert -t pi5 --emit asm {options}")).done();
    assert_ne!(code(""), code("--state bgra.json"));
    folder.run("compile lit.vert -t pi5 --state bad.json").refused_with("bad.json: unknown field `multi`");
}

#[test]
fn an_unknown_field_deep_in_the_state_is_refused() {
    for (state, field) in [
        (r#"{"color_targets": [{"blending": {}}]}"#, "blending"),
        (r#"{"attribute_formats": [[1, {"encoding": "unorm", "bits": [8, 8, 8, 8], "bgra": true}]]}"#, "bgra"),
    ] {
        let run = examples().with("a.json", state).run("compile lit.frag -t pi5 --state a.json");
        run.refused_with(&format!("a.json: unknown field `{field}`"));
    }
}

#[test]
fn mesa_only_code_passes_the_checker_under_the_same_option() {
    let rotate = "#version 450\nlayout(local_size_x = 16) in;\nlayout(binding = 0) buffer B { uint b[]; };\n\
                  void main() { uint i = gl_LocalInvocationIndex; for (uint n = 0; n < b[16]; n++) \
                  if (b[i] > n && b[i] != 7) b[i] = b[i] >> 3 | b[i] << 29; }";
    let folder = Folder::new().with("a.comp", rotate);
    folder.run("compile a.comp -t pi4 -o all.qpo").done();
    folder.run("compile a.comp -t pi4 -o mesa.qpo --mesa-only").done();
    folder.run("check mesa.qpo -t pi4 --mesa-only").done();
    folder.run("check all.qpo -t pi4").done();
    assert!(folder.run("check all.qpo -t pi4 --mesa-only").stdout.contains("EV2"));
}

#[test]
fn timings_name_the_passes_and_leave_the_output_alone() {
    let folder = examples();
    let timed = folder.run("compile saxpy.comp -t pi5 --emit asm --timings");
    assert_eq!(timed.stdout, folder.run("compile saxpy.comp -t pi5 --emit asm").done());
    for pass in ["spirv", "inline", "select", "total"] {
        assert!(timed.stderr.lines().any(|row| row.split(' ').next() == Some(pass)), "{}", timed.stderr);
    }
}

#[test]
fn glsl_that_nests_too_deeply_is_told_so() {
    let text = format!("#version 450\nvoid main() {{ bool b; {} {{}} }}", "if (b) {} else ".repeat(2100));
    Folder::new()
        .with("a.comp", text)
        .run("compile a.comp -t pi5")
        .refused_with("a.comp:2: statements nest too deeply");
}

#[test]
fn the_command_describes_itself() {
    let folder = Folder::new();
    assert_eq!(folder.run("--version").done(), concat!("qpuc ", env!("CARGO_PKG_VERSION"), "\n"));
    let folder = Folder::new().with("qpuc.bash", folder.run("completions bash").done() + "complete -p qpuc");
    assert!(folder.tool("bash qpuc.bash").contains("_qpuc"));
    folder.run("man -o pages").done();
    assert_eq!(folder.read("pages/qpuc.1"), folder.run("man").done().into_bytes());
    assert!(String::from_utf8(folder.read("pages/qpuc-compile.1")).unwrap().contains("depfile"));

    let is_coloured = |variables: &[(&str, &str)]| {
        let mut command = folder.command("--help");
        command.env_remove("NO_COLOR").envs(variables.iter().copied()).output().unwrap().stdout.contains(&0x1b)
    };
    assert!(is_coloured(&[("CLICOLOR_FORCE", "1")]) && !is_coloured(&[("CLICOLOR_FORCE", "1"), ("NO_COLOR", "1")]));
}
