//! The report, and annotated listings.

use crate::Folder;
use crate::shaders::examples;

const HEAD: &str = "#version 450\nlayout(local_size_x = 64) in;\nlayout(binding = 0) buffer B { float b[]; };\n\
                    void main() { uint i = gl_GlobalInvocationID.x; float x = b[i];\n";

fn row<'a>(report: &'a str, label: &str) -> Option<&'a str> {
    report.lines().find_map(|line| line.trim_start().strip_prefix(label)).map(str::trim_start)
}

fn first_number(text: &str) -> f64 {
    text.split(' ').next().unwrap().parse().unwrap()
}

#[test]
fn a_shader_that_spills_is_told_the_line_that_holds_most() {
    let each = |text: fn(u32) -> String| (0..80).map(text).collect::<String>();
    let shader = format!(
        "{HEAD}{}\nfor (uint n = 0; n < uint(x); n++) {{ {} }}\nx = 0; {}\nb[i] = x; }}",
        each(|n| format!("float v{n} = b[i + {n} * 64];")),
        each(|n| format!("v{n} = v{n} * v{} + 1;", (n + 1) % 80)),
        each(|n| format!("x += v{n};")),
    );
    let report = Folder::new().with("a.comp", shader).run("compile a.comp -t pi5").done();
    assert_eq!(row(&report, "threads"), Some("2 of 4"));
    assert!(first_number(row(&report, "pressure peak").unwrap()) > 48.0, "{report}");
    assert!(report.contains("live at a.comp:6: for (uint n"), "{report}");
    assert_eq!(row(&examples().run("compile saxpy.comp -t pi5").done(), "pressure peak"), None);
}

#[test]
fn the_cycles_of_arithmetic_are_close_to_the_emulator_s() {
    let folder = Folder::new().with("a.comp", format!("{HEAD}{}b[i] = x; }}", "x = x * x + 0.25;\n".repeat(200)));
    let report = folder.run("compile a.comp -t pi4").done();
    assert_eq!(row(&report, "bound by"), Some("ALU"));
    // 64 workgroups are 256 threads, which 8 QPUs share.
    let expected = 32.0 * first_number(row(&report, "cycles").unwrap());
    let run = folder.run("run a.comp -t pi4 --groups 64 --buffer B=zeros:16384").done();
    let modelled = first_number(run.split(", ").nth(1).unwrap());
    assert!((modelled / expected - 1.0).abs() < 0.1, "{modelled} against {expected}");
}

#[test]
fn an_annotated_listing_quotes_the_source_and_assembles_to_the_same_code() {
    for target in ["v3d42", "v3d71", "vc4"] {
        let folder = examples();
        let listing = |option: &str| folder.run(&format!("compile lit.frag -t {target} {option}")).done();
        let assembled = |text: &str| folder.pipe(text, &format!("asm - --hex -t {target}")).done();
        let annotated = listing("--annotate");
        assert!(annotated.contains("# lit.frag:16: float diffuse = ") && annotated.contains(" live\n"), "{annotated}");
        assert_eq!(assembled(&annotated), assembled(&listing("--emit asm")));
    }
}

fn looping(body: &str) -> Folder {
    let head = "#version 450\nlayout(location = 0) in vec2 uv; layout(location = 0) out vec4 c;\n\
                layout(push_constant) uniform P { int n; }; layout(binding = 0) uniform sampler2D picture;\n";
    Folder::new().with("a.frag", format!("{head}void main() {{ vec2 z = uv;\n{body}\nc = vec4(z, 0, 1); }}"))
}

#[test]
fn a_frame_of_counted_loops_takes_what_the_emulator_says() {
    let step = "z = z.yx * z + uv;";
    for body in [
        format!("for (int i = 0; i < 300; i++) {step}"),
        format!("for (float t = 0.0; t < 50.0; t += 0.25) {step}"),
        format!("for (int i = 0; i < 70; i++) {{ z *= 0.5; for (int j = 99; j > 0; j--) {step} }}"),
        format!("for (int i = 0; i < 200; i++) {{ {step} if (uv.x * float(i) > 1e6) break; }}"),
        format!("for (int i = 0; i < 200 && uv.x * float(i) < 1e6; i++) {step}"),
        format!("for (int i = 0; i < 200; i++) {{ {step} if (uv.x > 2.0) continue; {} }}", step.repeat(30)),
    ] {
        for (target, megahertz) in [("pi3", 250.0), ("pi4", 500.0), ("pi5", 960.0)] {
            let folder = looping(&body);
            let report = folder.run(&format!("compile a.frag -t {target} --frame 1920x1080")).done();
            let run = folder.run(&format!("run a.frag -t {target} --size 96x96 --json -o a.png")).done();
            let cycles = serde_json::from_str::<serde_json::Value>(&run).unwrap()["cycles"].as_f64().unwrap();
            let ratio = first_number(row(&report, "frame of 1920x1080").unwrap()) / (225.0 * cycles / megahertz / 1e3);
            assert!((0.88..1.1).contains(&ratio), "{body}: {ratio}\n{report}");
            assert_eq!(report.contains("up to"), body.contains("1e6"), "{report}");
        }
    }
}

#[test]
fn a_loop_of_unknown_length_is_a_cost_for_each_iteration() {
    let report = looping("for (int i = 0; i < n; i++) z = sqrt(z.yx) + uv;").run("compile a.frag -t pi4").done();
    assert!(row(&report, "at line 5").unwrap().ends_with("cycles for each iteration"), "{report}");
    assert!(report.contains("with each loop of unknown length run once"), "{report}");
}

#[test]
fn targets_stand_side_by_side_with_their_lookups_and_special_functions_counted() {
    let folder = looping("for (int i = 0; i < 100; i++) z = exp2(texture(picture, z).xy);");
    let report = folder.run("compile a.frag -t pi3 -t pi4 -t pi5").done();
    let cells = |label| Vec::from_iter(row(&report, label).unwrap().split_whitespace());
    assert_eq!(cells("vc4"), ["v3d42", "v3d71"]);
    assert_eq!(
        [cells("lookups"), cells("special functions"), cells("memory accesses")],
        [["100"; 3], ["200"; 3], ["0"; 3]]
    );
    assert_eq!(folder.run("compile a.frag -t pi4 -t pi5 -o a.bin").status, Some(2));

    let stats = folder.run("stats a.frag -t pi3,pi4,pi5 --json").done();
    let cycles =
        stats.lines().map(|line| serde_json::from_str::<serde_json::Value>(line).unwrap()["cycles"].to_string());
    assert_eq!(Vec::from_iter(cycles), Vec::from_iter(cells("cycles").into_iter().skip(2).step_by(4).take(3)));
}

#[test]
fn writing_the_frame_bounds_a_shader_that_does_nothing_else() {
    let report = looping("z = vec2(0);").run("compile a.frag -t pi5 --frame 1920x1080").done();
    // 8.3 MB at 6.1 GB/s.
    assert!(row(&report, "frame of 1920x1080").unwrap().starts_with("1.35 ms"), "{report}");
    assert!(report.contains("memory bandwidth"), "{report}");
}

#[test]
fn a_loop_with_a_continue_or_a_discard_is_counted() {
    let report = |body| looping(body).run("compile a.frag -t pi4").done();
    let skips = report(
        "for (int i = 0; i < 300; i++) { switch (i & 3) { case 0: z = sin(z); break; case 1: z *= z; continue; \
         default: z += uv; } z = z.yx * z + uv; }",
    );
    assert!(row(&skips, "at line 5").unwrap().starts_with("300 iterations"), "{skips}");
    let discards = report("for (int i = 0; i < 300; i++) { z = z.yx * z + uv; if (z.x > 9.0) discard; }");
    assert!(row(&discards, "at line 5").unwrap().starts_with("up to 300 iterations"), "{discards}");
}

#[test]
fn a_loop_too_long_to_count_ranks_above_a_short_one_and_is_marked() {
    let of = |count: &str| looping(&format!("for (int i = 0; i < {count}; i++) z = z.yx * z + uv;"));
    let stats =
        |count| serde_json::from_str::<serde_json::Value>(&of(count).run("stats a.frag -t pi4 --json").done()).unwrap();
    let [short, long, unknown] = ["1000", "2000000000", "n"].map(stats);
    assert!(long["cycles"].as_u64().unwrap() > 1000 * short["cycles"].as_u64().unwrap(), "{long}");
    assert_eq!([&short, &long, &unknown].map(|row| row["uncounted_loops"].as_u64()), [0, 1, 1].map(Some));
    assert!(of("n").run("stats a.frag -t pi4").done().contains("+ "));
}

#[test]
fn an_inner_loop_s_iteration_takes_its_time_in_every_turn_of_the_outer() {
    let folder = looping("for (int i = 0; i < 200; i++) { z *= 0.5;\nfor (int j = 0; j < n; j++) z = z.yx * z + uv; }");
    let report = folder.run("compile a.frag -t pi4 --frame 1920x1080").done();
    let [cycles, time] = [0, 1].map(|at| first_number(row(&report, "at line 6").unwrap().split(", ").nth(at).unwrap()));
    // 129,600 threads, on 8 QPUs at 500 MHz.
    assert!((time - 200.0 * cycles * 129_600.0 / 8.0 / 500e3).abs() < 0.01, "{report}");
}

#[test]
fn a_small_workgroup_s_empty_lanes_take_time() {
    let time = |size: &str| {
        let shader =
            format!("{}for (int n = 0; n < 999; n++) x = x * x + 0.25;\nb[i] = x; }}", HEAD.replace("64", size));
        let report = Folder::new().with("a.comp", shader).run("compile a.comp -t pi4 --frame 1920x1080").done();
        first_number(row(&report, "frame of 1920x1080").unwrap())
    };
    assert!((time("2") / time("64") - 8.0).abs() < 0.1);
}

#[test]
#[cfg(feature = "wgsl")]
fn a_wgsl_loop_is_on_its_own_line() {
    let shader = "@fragment fn main(@builtin(position) p: vec4f) -> @location(0) vec4f {\nvar x = p.x;\n\
                  for (var i = 0; i < 200; i++) {\nx = sin(x); }\nreturn vec4f(x); }";
    let report = Folder::new().with("a.wgsl", shader).run("compile a.wgsl -t pi4").done();
    assert!(row(&report, "at line 3").is_some(), "{report}");
}
