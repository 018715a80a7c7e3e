//! `--print-after`, `--log` and `--emit ir`.

use crate::Folder;

const SUM: &str = "#version 450
layout(local_size_x = 16) in;
layout(binding = 0) buffer Data { uint words[]; };
void main() {
    uint sum = 0;
    for (uint n = 0; n < 3; n++) sum += words[gl_LocalInvocationIndex + 16 * n];
    words[gl_LocalInvocationIndex] = sum;
}";

const GEOMETRY: &str = "#version 450
layout(points) in; layout(points, max_vertices = 1) out;
void main() { gl_Position = gl_in[0].gl_Position * 0.5; EmitVertex(); }";

fn folder() -> Folder {
    Folder::new()
        .with("sum.comp", SUM)
        .with("a.geom", GEOMETRY)
        .with("plain.vert", "#version 450\nlayout(location = 0) in vec4 at; void main() { gl_Position = at; }")
        .with("lit.vert", include_str!("../../examples/lit.vert"))
        .with("lit.frag", include_str!("../../examples/lit.frag"))
}

fn headings(stderr: &str) -> Vec<&str> {
    stderr.lines().filter_map(|line| line.strip_prefix("; === after ")?.strip_suffix(" ===")).collect()
}

#[test]
fn listings_name_their_pass_program_and_attempt() {
    let run = folder().run("compile sum.comp -t pi5 --print-after pair,unroll --print-after spill");
    assert_eq!(headings(&run.stderr), ["unroll: compute shader", "pair: cs, attempt 1 (4 threads)"]);
    assert!(run.stderr.contains("; cs: kept attempt 1 (4 threads)\n; `spill` did not run"), "{}", run.stderr);

    let run = folder().run("compile lit.vert lit.frag -t vc4 --print-after inline,select --program vs_bin");
    assert_eq!(headings(&run.stderr), ["inline: vertex shader", "select: vs_bin"]);
}

#[test]
fn watching_changes_no_output() {
    for inputs in ["sum.comp -t pi4", "sum.comp -t vc4 --bare-metal", "lit.vert lit.frag -t vc4", "a.geom -t pi5"] {
        let plain = folder().run(&format!("compile {inputs} --emit json"));
        let watched = folder().run(&format!("compile {inputs} --emit json --print-after all --log"));
        assert_eq!((&*plain.stderr, watched.status, &watched.stdout), ("", Some(0), &plain.stdout), "{inputs}");
        for pass in "inline simplify mask select order batch expand prioritise pair assign emit".split(' ') {
            assert!(watched.stderr.contains(&format!("; === after {pass}: ")), "{inputs}: {pass}");
        }
    }
}

#[test]
fn an_unknown_pass_is_answered_with_the_known_ones() {
    let run = folder().run("compile sum.comp -t pi5 --print-after all,fly");
    assert_eq!(run.status, Some(2));
    assert!(run.stderr.contains("there is no pass `fly`") && run.stderr.contains(", pair, assign, "), "{run:?}");
    folder().run("opt sum.comp --passes pair").refused_with("`pair` runs only within a compile");
}

#[test]
fn the_log_gives_each_programs_decisions() {
    let log = folder().run("compile sum.comp -t pi5 --log").stderr;
    assert!(log.starts_with("compute shader: the loop at %") && log.contains("is unrolled"), "{log}");
    assert!(log.ends_with("cs: kept attempt 1 (4 threads)\n"), "{log}");
}

#[test]
fn emitted_ir_compiles_to_the_same_pipeline() {
    let folder = folder();
    for target in ["v3d42", "v3d71", "vc4 --bare-metal"] {
        let all = ["sum.comp", "lit.vert", "lit.frag", "lit.frag lit.vert", "a.geom", "plain.vert a.geom"];
        for inputs in all.into_iter().filter(|inputs| !(target.starts_with("vc4") && inputs.contains("geom"))) {
            folder.run(&format!("compile {inputs} -t {target} -o again.qir")).done();
            let json = |inputs| folder.run(&format!("compile {inputs} -t {target} --emit json")).done();
            assert_eq!(json("again.qir"), json(inputs), "{inputs} on {target}");
        }
    }
}

#[test]
fn an_error_in_a_later_shader_names_the_files_line() {
    let text = "qir 1\nstage vertex\nmain\n  return\n\nqir 1\nstage fragment\nmain\n  fly\n";
    Folder::new().with("a.qir", text).run("compile a.qir -t pi5").refused_with("line 9");
}
