//! Files in the shapes that their authors keep them in, and the choice of stages and entry points.

use super::Folder;
use super::run::pixels;

const VERTEX: &str = "attribute vec4 corner; void main() { gl_Position = corner; }";
const FRAGMENT: &str = "void main() { gl_FragColor = vec4(0, 1, 0, 1); }";
const GLOW: &str = "#pragma parameter GLOW \"Glow\" 0.2 0.0 2.0 0.1";

/// The one pixel that these arguments draw.
#[track_caller]
fn colour(folder: &Folder, arguments: &str) -> [u8; 4] {
    folder.run(&format!("run {arguments} -t pi4 --size 1x1 -o a.png")).done();
    pixels(folder, "a.png")[0]
}

fn programs(folder: &Folder, arguments: &str) -> Vec<String> {
    let rows = folder.run(&format!("stats {arguments} -t pi4")).done();
    rows.lines().skip(1).map(|row| row.split(' ').next().unwrap().into()).collect()
}

#[test]
fn a_pair_is_known_by_its_names_its_words_or_the_options() {
    for (vertex, fragment, options) in [
        ("a.vs", "a.fs", ""),
        ("a.VSH", "a.fsh.glsl", ""),
        ("a.glsl", "b.glsl", ""),
        ("a.txt", "b.txt", "--stage vert --stage frag"),
        ("a.vert", "b.txt", "--stage frag"),
    ] {
        let folder = Folder::new().with(vertex, VERTEX).with(fragment, FRAGMENT);
        assert_eq!(colour(&folder, &format!("{vertex} {fragment} {options}")), [0, 255, 0, 255]);
        assert_eq!(programs(&folder, &format!("{vertex} {fragment} {options}")), ["vs", "vs_bin", "fs"]);
    }
}

#[test]
fn one_file_may_hold_both_stages_and_its_parameters() {
    let by_macro = format!(
        "{GLOW}\n#if defined(VERTEX)\n{VERTEX}\n#elif defined(FRAGMENT)\n#ifdef PARAMETER_UNIFORM\nuniform float GLOW;\n\
         #endif\nvoid main() {{ gl_FragColor = vec4(0, GLOW, 0, 1); }}\n#endif"
    );
    let by_pragma = format!(
        "#version 450\nlayout(push_constant) uniform Push {{ float GLOW; }} params;\n{GLOW}\n#pragma stage vertex\n\
         layout(location = 0) in vec4 corner; void main() {{ gl_Position = corner; }}\n#pragma stage fragment\n\
         layout(location = 0) out vec4 colour; void main() {{ colour = vec4(0, params.GLOW, 0, 1); }}"
    );
    let folder = Folder::new().with("a.glsl", &by_macro);
    folder.run("compile a.glsl -t pi4 -o a.qpo").done();
    assert_eq!(colour(&folder, "a.qpo"), [0, 51, 0, 255]);
    for (name, text) in [("a.glsl", by_macro), ("a.slang", by_pragma)] {
        let folder = Folder::new().with(name, text);
        assert_eq!(colour(&folder, name), [0, 51, 0, 255]);
        assert_eq!(colour(&folder, &format!("{name} --set GLOW=1")), [0, 255, 0, 255]);
        assert_eq!(programs(&folder, name), ["vs", "vs_bin", "fs"]);
        assert_eq!(programs(&folder, &format!("{name} --stage frag")), ["fs"]);
        assert!(folder.run(&format!("verify {name} -t pi5")).done().contains("(vertex, fragment: "));
        folder.run(&format!("compile {name} -t pi5 --stage comp")).refused_with("it has no compute shader");
    }
}

#[test]
fn a_main_image_is_given_its_inputs_and_is_opaque() {
    let text =
        "uniform float gain, iTime;\nvoid mainImage(out vec4 c, vec2 p) { c = vec4(iTime, iMouse.y, p.x * gain, 0); }";
    let folder = Folder::new().with("a.glsl", text);
    assert_eq!(colour(&folder, "a.glsl --set iTime=1 --set iMouse=0,0.2,0,0 --set gain=0.8"), [255, 51, 102, 255]);
}

#[cfg(feature = "wgsl")]
#[test]
fn any_two_entry_points_are_paired_and_all_are_verified() {
    let text = "
        @vertex fn nowhere() -> @builtin(position) vec4f { return vec4f(0, 0, 0, 1); }
        @vertex fn cover(@location(0) p: vec4f) -> @builtin(position) vec4f { return p; }
        @fragment fn red() -> @location(0) vec4f { return vec4f(1, 0, 0, 1); }
        @fragment fn blue() -> @location(0) vec4f { return vec4f(0, 0, 1, 1); }";
    let folder = Folder::new().with("a.wgsl", text).with("b.wgsl", text);
    assert_eq!(colour(&folder, "a.wgsl --entry cover --entry blue"), [0, 0, 255, 255]);
    assert_eq!(colour(&folder, "a.wgsl b.wgsl --entry red,cover"), [255, 0, 0, 255]);
    assert!(folder.run("verify a.wgsl -t pi5").done().contains("(nowhere, cover, red, blue: "));
    folder.run("compile a.wgsl -t pi5 --entry cover,green").refused_with("no entry point `green`, only nowhere, ");
}

#[test]
fn each_stage_may_have_its_own_version_line() {
    let text = format!("#ifdef VERTEX\n#version 120\n{VERTEX}\n#else\n#version 120\n{FRAGMENT}\n#endif");
    assert_eq!(colour(&Folder::new().with("a.glsl", text), "a.glsl"), [0, 255, 0, 255]);
}

#[test]
fn a_compute_shader_may_test_the_macros_of_other_stages() {
    let text = "#version 450\n#ifndef VERTEX_SHADER\nlayout(local_size_x = 1) in;\n#endif\nvoid main() {}";
    assert_eq!(programs(&Folder::new().with("a.glsl", text), "a.glsl --stage comp"), ["cs"]);
}

#[test]
fn a_plain_shader_may_have_parameters() {
    let text = format!("{GLOW}\nuniform float GLOW; void main() {{ gl_FragColor = vec4(0, GLOW, 0, 1); }}");
    assert_eq!(colour(&Folder::new().with("a.frag", text), "a.frag"), [0, 51, 0, 255]);
}
