//! `run --profile` and `run --frame`.

use crate::Folder;
use crate::shaders::examples;
use serde_json::Value;

const TARGETS: [&str; 3] = ["pi3", "pi4", "pi5"];
const FRAGMENT: &str = "#version 450\nlayout(location = 0) in vec2 uv; layout(location = 0) out vec4 color;\n";

fn json(folder: &Folder, arguments: &str) -> Value {
    serde_json::from_str(&folder.run(&format!("run {arguments} --json")).done()).unwrap()
}

fn number(value: &Value) -> f64 {
    value.as_f64().unwrap()
}

fn line(run: &Value, line: u32) -> &Value {
    run["profile"].as_array().unwrap().iter().find(|row| row["line"] == line).unwrap()
}

#[test]
fn the_lines_add_up_to_the_cycles_of_a_run_that_is_no_different_for_being_profiled() {
    let folder = examples().with("planet.frag", include_str!("../../examples/planet.frag"));
    for target in TARGETS {
        for shaders in [
            "planet.frag --size 40x24 -o a.png",
            "saxpy.comp --bare-metal --buffer 0=zeros:4096 --buffer 1=zeros:4096 --set count=1000 --groups 16",
        ] {
            let plain = json(&folder, &format!("{shaders} -t {target}"));
            let run = json(&folder, &format!("{shaders} -t {target} --profile"));
            let sum = |name: &str| run["profile"].as_array().unwrap().iter().map(|row| number(&row[name])).sum::<f64>();
            assert_eq!((sum("cycles"), sum("issued")), (number(&plain["cycles"]), number(&plain["issued"])), "{run}");
            assert_eq!(["arithmetic", "lookups", "stalls", "memory"].map(sum).iter().sum::<f64>(), sum("cycles"));
            assert_eq!(run["cycles"], plain["cycles"]);
        }
    }
}

/// Lines that each cost a little, and of which each needs the last.
const ORDINARY: [&str; 6] = [
    "v = v * v.yzwx + vec4(0.1, 0.2, 0.3, 0.4);",
    "v.xy += fract(v.zw * 3.7);",
    "v.z += sqrt(abs(v.x));",
    "v = min(v.wxyz, 0.9);",
    "v.w += dot(v.xyz, v.zwx);",
    "v.x += texture(picture, v.yz).r;",
];

/// Each costs much, and in its own way.
const PLANTED: [&str; 10] = [
    "for (int i = 0; i < 100; i++) v.x = v.x * v.y + 0.25;",
    "for (int i = 0; i < 20 + int(40.0 * uv.x); i++) v.y = fract(v.y * 1.3 + v.z);",
    "v = sin(cos(sin(v * 3.0) * 5.0) * 7.0);",
    "v = pow(pow(pow(abs(v), v.yzwx), v.zwxy), v.wxyz);",
    "v = atan(v, v.yzwx + 0.1);",
    "v = texture(picture, texture(picture, texture(picture, texture(picture, v.xy).zw).yx).wz);",
    "for (int i = 0; i < 24; i++) v += texture(picture, uv + 0.04 * float(i));",
    "v = inverse(mat4(v, v.yzwx + 1.0, v.zwxy * v, v.wxyz - 2.0)) * v;",
    "v = vec4(ivec4(v * 900.0) / (ivec4(abs(v.yzwx) * 9.0) + 1));",
    "if (uv.x > 0.5) for (int i = 0; i < 50; i++) v.xy = normalize(v.yx + 0.3);",
];

#[test]
fn a_planted_line_is_ranked_first() {
    for (index, planted) in PLANTED.into_iter().enumerate() {
        let (mut lines, at) = (ORDINARY.to_vec(), index % (ORDINARY.len() + 1));
        lines.insert(at, planted);
        let head = "layout(binding = 0) uniform sampler2D picture;\nvoid main() { vec4 v = vec4(uv, uv.yx * uv);";
        let folder = Folder::new().with("a.frag", format!("{FRAGMENT}{head}\n{}\ncolor = v; }}", lines.join("\n")));
        for target in TARGETS {
            let run = json(&folder, &format!("a.frag -t {target} --size 48x48 --texture picture=16x16 --profile"));
            assert_eq!(run["profile"][0]["line"], 5 + at, "{planted} on {target}: {run}");
        }
    }
}

#[test]
fn only_the_lanes_that_take_a_branch_are_active_in_it() {
    let body = "void main() {\nfloat x = uv.x;\nif (mod(gl_FragCoord.x, 4.0) < 1.0)\n\
                for (int i = 0; i < 200; i++) x = x * x + uv.y;\ncolor = vec4(sqrt(x)); }";
    let folder = Folder::new().with("a.frag", format!("{FRAGMENT}{body}"));
    for target in TARGETS {
        let run = json(&folder, &format!("a.frag -t {target} --size 128x128 --profile"));
        let [inside, after] = [6, 7].map(|at| number(&line(&run, at)["lanes"]));
        assert!((3.8..4.3).contains(&inside) && after > 15.0, "{target}: {inside} and {after}");
    }
}

#[test]
fn a_load_that_misses_the_cache_is_charged_as_memory() {
    let shader = "#version 450\nlayout(local_size_x = 64) in; layout(binding = 0) buffer B { uint b[]; };\nvoid main() {\n\
                  uint i = gl_GlobalInvocationID.x;\nuint x = b[4096 + i * 64];\nb[i] = x + 1; }";
    let folder = Folder::new().with("a.comp", shader);
    let run = json(&folder, "a.comp -t pi4 --groups 64 --buffer B=zeros:2000000 --profile");
    assert!(number(&line(&run, 5)["memory"]) > 0.6 * number(&run["cycles"]), "{run}");
    folder.run("run a.comp -t pi4 --buffer B=zeros:2000000 --frame 64x64").refused_with("--frame needs a draw");
}

#[test]
fn included_code_is_charged_to_the_line_that_calls_it() {
    let slow = "float slow(float x) {\nfor (int i = 0; i < 99; i++) x = x * x + 0.1;\nreturn x; }";
    let shader = format!(
        "{FRAGMENT}#include \"slow.glsl\"\nvoid main() {{\nfloat x = sqrt(uv.x);\nx = slow(x);\ncolor = vec4(x); }}"
    );
    let folder = Folder::new().with("slow.glsl", slow).with("a.frag", shader);
    assert_eq!(json(&folder, "a.frag -t pi4 --size 32x32 --profile")["profile"][0]["line"], 6);
}

#[test]
fn a_small_run_estimates_a_large_one() {
    // Its loops run for as long as their pixels say, by a size that it is told.
    let rings = "layout(push_constant) uniform P { float side; };\nvoid main() { float x = 0.0;\n\
                 for (int i = 0; i < int(20.0 * fract(9.0 * length(gl_FragCoord.xy / side))); i++) x = x * x + uv.x;\ncolor = vec4(x); }";
    let copy = "layout(binding = 0) uniform sampler2D picture;\nvoid main() { color = texture(picture, uv); }";
    let folder =
        Folder::new().with("rings.frag", format!("{FRAGMENT}{rings}")).with("copy.frag", format!("{FRAGMENT}{copy}"));
    for target in TARGETS {
        for (small, large) in [
            ("rings.frag --set side=64", "rings.frag --set side=640"),
            ("copy.frag --texture picture=640x360", "copy.frag --texture picture=640x360"),
        ] {
            let estimate = json(&folder, &format!("{small} -t {target} --size 64x36 --frame 640x360"));
            let whole = json(&folder, &format!("{large} -t {target} --size 640x360 -o a.png"));
            let ratio = number(&estimate["frame"]["cycles"]) / number(&whole["cycles"]);
            assert!((0.9..1.1).contains(&ratio), "{small} on {target}: {ratio}");
        }
    }
}

#[test]
fn a_shader_is_never_taken_for_the_page() {
    let run = examples().run("run lit.vert -t pi4 --profile lit.frag");
    assert!(run.status == Some(2) && run.stderr.contains("ends in .html"), "{run:?}");
}

#[test]
fn renumbered_lines_are_not_given_other_lines_text() {
    let shader = format!("{FRAGMENT}#line 1\nvoid main() {{\ncolor = vec4(sin(uv.x)); }}");
    let text = Folder::new().with("a.frag", shader).run("run a.frag -t pi4 --size 16x16 --profile").done();
    assert!(text.contains("a.frag:2\n") && !text.contains("layout"), "{text}");
}

#[test]
fn idle_qpus_do_not_make_a_frame_bound_by_its_vertices() {
    let folder = Folder::new().with("planet.frag", include_str!("../../examples/planet.frag"));
    assert_ne!(json(&folder, "planet.frag -t pi4 --size 8x8 --frame 3x5")["frame"]["bound"], "vertices");
    let folder = folder.with("flat.frag", format!("{FRAGMENT}void main() {{ color = vec4(1); }}")).with(
        "slow.vert",
        "#version 450\nvoid main() { float x = gl_VertexIndex;\nfor (int i = 0; i < 999; i++) x = sin(x);\n\
         gl_Position = vec4(x, gl_VertexIndex & 1, 0, 1); }",
    );
    assert_eq!(json(&folder, "slow.vert flat.frag -t pi4 --size 8x8 --frame 16x16")["frame"]["bound"], "vertices");
}
