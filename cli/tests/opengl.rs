//! What GLSL means, where OpenGL's differs from Vulkan's or glslang alone would get it wrong.

use super::Folder;
use super::run::pixels;

pub const TARGETS: [&str; 3] = ["pi3", "pi4", "pi5"];
pub const GREEN: [u8; 4] = [0, 255, 0, 255];
const BLACK: [u8; 4] = [0, 0, 0, 255];
const PLACE: &str = "attribute vec4 p; uniform float z; void main() { gl_Position = vec4(p.xy, z, 1.0); }";

pub fn pair(vertex: &str, fragment: &str) -> Folder {
    Folder::new().with("a.vert", vertex).with("a.frag", fragment)
}

#[track_caller]
pub fn draw(folder: &Folder, arguments: &str) -> Vec<[u8; 4]> {
    folder.run(&format!("run {arguments} --size 2x2 -o a.png")).done();
    pixels(folder, "a.png")
}

/// A fragment shader that is green where a condition holds.
pub fn green_if(head: &str, condition: &str) -> String {
    format!("{head}\nvoid main() {{ gl_FragColor = vec4(0, {condition}, 0, 1); }}")
}

/// Runs the statements, which can read `one` and write `r`, and gives `r`.
#[track_caller]
fn compute(head: &str, statements: &str, options: &str) -> String {
    let text = format!(
        "#version 450\nlayout(binding = 0) buffer Data {{ int one; int r[4]; }};\n{head}\nvoid main() {{ {statements} }}"
    );
    let run = Folder::new().with("a.comp", text).run(&format!("run a.comp -t pi5 --set one=1 --print r {options}"));
    run.done().trim().into()
}

#[test]
fn z_runs_from_minus_w_to_w() {
    let folder = pair(PLACE, &green_if("uniform float z;", "abs(gl_FragCoord.z - (z + 1.0) / 2.0) < 0.001"));
    for target in TARGETS {
        for (z, colour) in [(-1.1, BLACK), (-0.9, GREEN), (0.9, GREEN), (1.1, BLACK)] {
            assert_eq!(draw(&folder, &format!("a.vert a.frag -t {target} --set z={z}"))[0], colour, "{target} {z}");
        }
        assert_eq!(draw(&folder, &format!("a.frag -t {target}"))[0], GREEN);
        folder.run(&format!("compile a.vert a.frag -t {target} -o a.qpo")).done();
        assert_eq!(draw(&folder, &format!("a.qpo -t {target} --set z=-0.5"))[0], GREEN);
        folder.run(&format!("verify a.vert -t {target}")).done();
    }
    let header = folder.run("compile a.vert a.frag -t pi5 --emit c").done();
    assert!(header.contains("_OPENGL 1u") && header.contains("often 0.5"), "{header}");
}

#[test]
fn text_that_suits_both_dialects_goes_by_its_version_or_the_option() {
    for (version, option, colour) in [
        ("330 core", "", GREEN),
        ("400\n#extension GL_ARB_shading_language_420pack : enable", "", BLACK),
        ("450", "", BLACK),
        ("450", "--opengl", GREEN),
    ] {
        let folder = pair(
            &format!(
                "#version {version}\nlayout(location = 0) in vec2 p; void main() {{ gl_Position = vec4(p, -0.5, 1); }}"
            ),
            &format!("#version {version}\nlayout(location = 0) out vec4 c; void main() {{ c = vec4(0, 1, 0, 1); }}"),
        );
        assert_eq!(draw(&folder, &format!("a.vert a.frag -t pi5 {option}"))[0], colour, "{version}");
    }
}

#[test]
fn a_script_links_its_stages_by_name_and_clips_as_opengl_does() {
    let script = "[vertex shader]
        attribute vec4 p; varying float a, b; void main() { a = 0.0; b = 1.0; gl_Position = vec4(p.xy, -0.5, 1.0); }
[fragment shader]
        varying float b, a; void main() { gl_FragColor = vec4(a, b, 0.0, 1.0); }
[test]
        draw rect -1 -1 2 2
        probe all rgba 0 1 0 1";
    Folder::new().with("a.shader_test", script).run("test a.shader_test -t pi4").done();
}

#[test]
fn winding_flat_values_points_and_the_depth_range_are_opengls() {
    let vertex = "#version 130\nin vec2 p; in float n; flat out float last;
        void main() { gl_Position = vec4(p, 0, 1); gl_PointSize = 2.0; last = n; }";
    let head = "#version 130\nflat in float last;";
    for target in TARGETS {
        let holds = |condition: &str, shape: &str| {
            let colours =
                draw(&pair(vertex, &green_if(head, condition)), &format!("a.vert a.frag -t {target} {shape}"));
            assert_eq!(colours, [GREEN; 4], "{target}: {condition}");
        };
        let anticlockwise = "--attribute p=-1,-1,4,-1,-1,4 --attribute n=1,2,3";
        holds("gl_FrontFacing && last == 3.0", anticlockwise);
        holds("!gl_FrontFacing && last == 3.0", "--attribute p=-1,-1,-1,4,4,-1 --attribute n=1,2,3");
        holds(
            "vec3(gl_DepthRange.near, gl_DepthRange.far, gl_DepthRange.diff) == vec3(0, 1, last - 2.0)",
            anticlockwise,
        );
        holds(
            "distance(gl_PointCoord, vec2(gl_FragCoord.x, 2.0 - gl_FragCoord.y) / 2.0) < last",
            "--topology point-list --attribute p=0,0 --attribute n=0.1",
        );
    }
}

#[test]
fn a_triangle_that_a_geometry_stage_cuts_keeps_its_last_vertexs_flat_values() {
    let vertex = "#version 430\nin vec2 p; in float n; flat out float last;
        void main() { gl_Position = vec4(p, 0, 1); gl_ClipDistance[0] = -p.x; last = n; }";
    let fragment = "#version 430\nlayout(early_fragment_tests) in; flat in float last; out vec4 c;
        void main() { if (last != 3.0) discard; c = vec4(0, 1, 0, 1); }";
    let arguments = "a.vert a.frag -t pi5 --attribute p=-1,-1,4,-1,-1,4 --attribute n=1,2,3";
    assert_eq!(draw(&pair(vertex, fragment), arguments), [GREEN, BLACK, GREEN, BLACK]);
}

#[test]
fn an_instances_id_leaves_out_the_first_instance() {
    let vertex = "#version 310 es\nvoid main() { gl_Position = vec4(gl_InstanceID); }";
    let text = Folder::new().with("a.vert", vertex).run("opt a.vert").done();
    assert!(text.contains("base_instance") && text.contains("isub"), "{text}");
}

#[test]
fn an_origin_at_the_top_is_refused() {
    let text = green_if("#version 150\nlayout(origin_upper_left) in vec4 gl_FragCoord;", "gl_FragCoord.y");
    Folder::new().with("a.frag", text).run("compile a.frag -t pi5").refused_with("a.frag:2: `origin_upper_left`");
}

#[test]
fn only_the_one_colour_goes_to_every_target() {
    let script = |output: &str, second: &str| {
        let target = r#"{"number": "unorm", "bits": [8, 8, 8, 8], "swap_red_blue": false}"#;
        let state = format!(r#"{{"color_targets": [{target}, null, {target}, null, null, null, null, null]}}"#);
        let folder = pair(PLACE, &format!("void main() {{ {output} = gl_FragCoord; {second} }}")).with("s.json", state);
        folder.run("compile a.vert a.frag -t pi5 --state s.json --program fs").done()
    };
    assert_eq!(script("gl_FragColor", ""), script("gl_FragData[0]", "gl_FragData[2] = gl_FragCoord;"));
    assert_ne!(script("gl_FragColor", ""), script("gl_FragData[0]", ""));
}

#[test]
fn old_versions_have_no_integer_forms_of_functions() {
    let floats = "abs(-k) / 2 == 1.5 && sign(k) / 2 == 0.5 && min(k, 5) / 2 == 1.5 && max(ivec2(k), 1).y / 2 == 1.5
        && clamp(abs(k), 0, 9) / 2 == 1.5 && HALF == 0.5";
    for (version, condition) in [("100", floats), ("110", floats), ("120", floats), ("130", "abs(k) / 2 == 1")] {
        let head = format!("#version {version}\nuniform int k; const float HALF = max(0, 1) / 2;");
        let folder = Folder::new().with("a.frag", green_if(&head, condition));
        assert_eq!(draw(&folder, "a.frag -t pi4 --set k=3")[0], GREEN, "{version}");
    }
}

#[test]
fn an_unsized_array_has_the_largest_size_that_a_stage_implies() {
    let head =
        "#version 150\nconst int LAST = 2; uniform float a[], b; uniform float[] c; uniform B { float d[]; float e; };";
    let vertex = format!(
        "{head} in vec4 p; out float v[]; out float w;
        void main() {{ gl_Position = p; v[0] = a[0]; v[LAST] = c[1]; w = d[0]; }}"
    );
    let condition = "a[LAST] == 3.0 && b == 4.0 && c[0] == 5.0 && d[1] == 8.0 && e == 9.0 && abs(v[0] + w - 8.0) < 0.1";
    let folder = pair(&vertex, &green_if(&format!("{head} in float v[]; in float w;"), condition));
    let values = "--set a=1,2,3 --set b=4 --set c=5,6 --set d=7,8 --set e=9";
    for target in TARGETS {
        assert_eq!(draw(&folder, &format!("a.vert a.frag -t {target} {values}"))[0], GREEN, "{target}");
    }
}

#[test]
fn a_blocks_unsized_array_has_one_size_even_if_every_binding_is_given() {
    let head = "#version 450\nlayout(binding = 0) uniform B { float d[]; float e; };";
    let folder = pair(
        &format!("{head} layout(location = 0) in vec4 p; void main() {{ gl_Position = p * (e - d[0]); }}"),
        &format!("{head} layout(location = 0) out vec4 c; void main() {{ c = vec4(0, e - d[2], 0, 1); }}"),
    );
    assert_eq!(draw(&folder, "a.vert a.frag -t pi5 --set d=1,5,1 --set e=2")[0], GREEN);
}

#[test]
fn kinds_of_resource_are_numbered_apart_unless_a_set_is_named() {
    let scaled = "layout(binding = 0) uniform U { int k; };";
    assert_eq!(compute(scaled, "r[0] = one * k;", "--set k=7"), "7 0 0 0");
    let with_constant = format!("{scaled} layout(constant_id = 0) const int N = 2;");
    assert_eq!(compute(&with_constant, "r[0] = one * k * N;", "--set k=7"), "14 0 0 0");
    // Vulkan allows two views of a buffer, and any declaration that is not used.
    let views = format!("{scaled} layout(binding = 0) buffer V {{ int first; }};");
    assert_eq!(compute(&views, "r[1] = one + first;", "--print 0:0=int"), "0 2 0 0\n1 0 2 0 0");

    let text = "#version 450\nlayout(set = 0, binding = 1) uniform U { int k; };
        layout(set = 0, binding = 1) buffer B { int r; }; void main() { r = k; }";
    let run = Folder::new().with("a.comp", text).run("compile a.comp -t pi5");
    run.refused_with("a.comp: binding 1 of set 0 is used as two kinds of resource");
}

#[test]
fn a_constant_may_default_to_another() {
    let head = "layout(constant_id = 0) const int A = 4; layout(constant_id = 1) const int B = A;
        layout(constant_id = 2) const int C = B * 2; layout(constant_id = 3) const float X = 1.5;
        layout(constant_id = 4) const float Y = X;";
    for (options, result) in [
        ("", "4 4 8 3"),
        ("--spec 0=5 --spec 3=2.0", "5 5 10 4"),
        ("--spec 1=9 --spec 4=3.0", "4 9 18 4"),
        ("--spec 2=-1", "4 4 -1 3"),
    ] {
        assert_eq!(compute(head, "r = int[](A, B, C, int(X + Y));", options), result);
    }
}

#[test]
fn a_constant_with_an_id_may_start_a_list() {
    let head = "layout(constant_id = 0) const int A = 4; layout(constant_id = 1) const int B = A, C = 5;";
    assert_eq!(compute(head, "r = int[](A, B, C, 0);", "--spec 0=7"), "7 7 5 0");
}

#[test]
fn a_variable_called_set_is_no_sign_of_vulkan() {
    let head = "uniform int k; int pick() { int first = k, set = 2; return first * set; }";
    assert_eq!(compute(head, "r[0] = one * pick();", "--set k=7"), "14 0 0 0");
}

#[test]
fn arguments_are_evaluated_from_left_to_right() {
    let head = "struct S { int a[2]; bool b; }; int i; S s;
        int bump() { s.a[1]++; s.b = true; one++; return ++i; }
        int two(int a, int b) { return 10 * a + b; }
        int two(S a, int b) { return 100 * int(a.b) + two(a.a[1], b); }
        int add(inout int a, int b) { a += b; return a; }
        int set(int a, out int b) { b = 5; return a; }";
    for (expression, result) in [
        ("two(i, bump())", 12),
        ("two(i, i++)", 11),
        ("two(i, i = 7)", 17),
        ("two(i, i <<= 2)", 14),
        ("two(one, bump())", 12),
        ("two(one, atomicAdd(one, 3))", 11),
        ("two(i, (imulExtended(2, 3, i, i), 4))", 14),
        ("two(s, bump())", 32),
        ("two(s.a[i], i > 0 && bump() > 0 ? i : 9)", 32),
        ("two(i, two(i, bump()))", 22),
        ("two(int[](3, 4)[i], bump())", 42),
        ("add(i, bump())", 3),
        ("set(i, s.a[i--]) + s.a[1]", 6),
    ] {
        let statements = format!("i = one; s = S(int[](2, 3), false); r[0] = {expression};");
        assert_eq!(compute(head, &statements, ""), format!("{result} 0 0 0"), "{expression}");
    }
}

#[test]
fn a_converted_arguments_index_is_evaluated_before_the_call() {
    let head = "int i; void f(out int x) { x = 7; i = 3; } int g(int a, out int x, int b) { x = 10 * a + b; return i; }
        void both(out int x, out int y) { x = 1; y = 2; i = 0; }";
    for (statement, result) in [
        ("f(v[i])", "0 7 0 0"),
        ("f(v[i > 0 && one + 1 > i ? i + 1 : 0])", "0 0 7 0"),
        ("v.w = g(i, v[i++], i)", "0 12 0 2"),
        ("g(i++, v[i], i++ + 1)", "0 0 13 0"),
        ("both(v[i++], v[i])", "0 1 2 0"),
    ] {
        let statements =
            format!("vec4 v = vec4(0); i = one; {statement}; r = int[](int(v.x), int(v.y), int(v.z), int(v.w));");
        assert_eq!(compute(head, &statements, ""), result, "{statement}");
    }
}
