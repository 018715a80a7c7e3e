//! WGSL.

use super::Folder;

const SUMS: &str = "
    @id(7) override scale: i32 = 1;
    @group(0) @binding(0) var<storage, read_write> data: array<i32>;
    var<workgroup> sums: array<atomic<i32>, 40>;
    @compute @workgroup_size(4) fn main(@builtin(local_invocation_index) i: u32) {
        atomicAdd(&sums[38 + i % 2], data[i]);
        workgroupBarrier();
        data[i] = scale * atomicLoad(&sums[38 + i]);
    }";

const TRIANGLE: &str = "
    @vertex fn corner(@location(0) p: vec4f) -> @builtin(position) vec4f { return p; }
    @fragment fn shade() -> @location(0) vec4f { return vec4f(1); }";

#[test]
fn workgroup_memory_is_zeroed_and_indices_are_clamped() {
    let folder = Folder::new().with("a.wgsl", format!("\u{feff}{}", SUMS.replace('\n', "\r\n")));
    let run = folder.run("run a.wgsl -t pi5 --buffer data=int:1,2,3,4 --print 0=int --specialize 7=-2");
    assert_eq!(run.done(), "-8 -12 -12 -12\n");
}

#[test]
fn a_vertex_and_a_fragment_entry_point_are_one_pipeline() {
    let stages = |options: &str| {
        let json = Folder::new().with("a.wgsl", TRIANGLE).run(&format!("compile a.wgsl -t pi4 --emit json {options}"));
        let json: serde_json::Value = serde_json::from_str(&json.done()).unwrap();
        json["programs"].as_array().unwrap().iter().map(|program| program["stage"].clone()).collect::<Vec<_>>()
    };
    assert_eq!(stages(""), ["vs", "vs_bin", "fs"]);
    assert_eq!(stages("--entry-point shade"), ["fs"]);
}

#[test]
fn the_stage_chooses_among_all_entry_points() {
    let folder = Folder::new().with("a.wgsl", format!("{TRIANGLE} @compute @workgroup_size(1) fn work() {{}}"));
    let run = |stage: &str| folder.run(&format!("compile a.wgsl -t pi5 --stage {stage}"));
    assert!(run("comp").done().starts_with("cs: ") && run("frag").done().starts_with("fs: "));
    run("geom").refused_with("a.wgsl: it has no geometry entry point");
}

#[test]
fn an_error_has_its_place() {
    let sum = |terms| format!("@compute @workgroup_size(1) fn f() {{\nvar x = 1; x = x{}; }}", "+x".repeat(terms));
    for (text, message) in [
        ("\nfn f() { let x = y; }", "a.wgsl:2:18: no definition in scope for identifier: `y`"),
        ("@compute @workgroup_size(1) fn f() {\n discard; }", "a.wgsl"),
        ("", "a.wgsl: it has no entry point"),
        (&sum(4001), "a.wgsl:2:8017: an expression exceeds the limit of 4000 operators"),
    ] {
        Folder::new().with("a.wgsl", text).run("compile a.wgsl -t pi5").refused_with(message);
    }
    Folder::new().with("a.wgsl", sum(4000)).run("compile a.wgsl -t pi5").done();
}

/// A compute shader of one invocation, with the buffer `r`.
fn kernel(declarations: &str, body: &str) -> Folder {
    let buffer = "@group(0) @binding(0) var<storage, read_write> r: array<i32>;";
    Folder::new()
        .with("a.wgsl", format!("{buffer}\n{declarations}\n@compute @workgroup_size(1) fn main() {{\n{body}\n}}"))
}

#[test]
fn members_and_plain_variables_keep_their_names() {
    let declarations = "
        struct Inner { gain: i32 }
        struct Params { pair: vec2i, @align(16) inner: Inner }
        @group(0) @binding(1) var<uniform> params: Params;
        @group(0) @binding(2) var<uniform> bias: i32;";
    let folder = kernel(declarations, "r[1] = params.pair.y * params.inner.gain + bias;");
    let run =
        folder.run("run a.wgsl -t pi5 --set r=9,0 --set pair=1,2 --set params.inner.gain=30 --set bias=4 --print r");
    assert_eq!(run.done(), "9 64\n");
    assert!(folder.run("compile a.wgsl -t pi5 --emit c").done().contains("GAIN"));
}

#[test]
fn overrides_are_set_by_name() {
    let folder = kernel("override gain: i32; @id(4) override scale = 1.0;", "r[0] = gain + i32(scale);");
    let run = |options: &str| folder.run(&format!("run a.wgsl -t pi5 --set r=0 --print r {options}"));
    assert_eq!(run("--spec gain=-3 --spec scale=10.0").done(), "7\n");
    run("").refused_with("a.wgsl:2:1: the override `gain` has no default");
    run("--spec gain=1 --spec gian=1")
        .refused_with("--spec gian: the source has no such constant; it has gain, scale (4)");
    assert!(run("--spec gain=1 --spec 5=1").stderr.contains("warning: a.wgsl: --spec 5: the source has no such"));
}

#[test]
fn a_pointer_to_a_member_or_an_element_is_an_argument() {
    let declarations = "
        struct Pair { a: i32, b: array<i32, 3> }
        var<private> shared_pair: Pair;
        fn twice(p: ptr<function, i32>) -> i32 { *p *= 2; return *p + 1; }
        fn second(p: ptr<function, Pair>, i: i32) -> i32 { return twice(&(*p).b[i]); }
        fn sum(p: ptr<function, i32>, q: ptr<function, i32>) -> i32 { return *p + *q; }
        fn count(p: ptr<private, i32>) { *p += 1; }";
    let body = "
        var pairs = array(Pair(), Pair(5, array(1, 2, 3)));
        r[2] = second(&pairs[r[0]], r[1]);
        r[3] = sum(&pairs[1].a, &pairs[1].b[2]);
        for (var i = 0; i < r[1]; i++) { count(&shared_pair.a); }
        r[4] = shared_pair.a;";
    assert_eq!(kernel(declarations, body).run("run a.wgsl -t pi4 --set r=1,2,0,0,0 --print r").done(), "1 2 7 11 2\n");
}

#[test]
fn a_member_that_a_function_writes_has_one_way_to_it() {
    for (declarations, body) in [
        (
            "fn f(p: ptr<function, i32>, q: ptr<function, i32>) { *q = 1; r[0] = *p; }",
            "var a = array(0, 0); f(&a[0], &a[0]);",
        ),
        ("var<private> a: array<i32, 2>; fn f(p: ptr<private, i32>) { a[0] = 1; r[0] = *p; }", "f(&a[0]);"),
    ] {
        kernel(declarations, body).run("compile a.wgsl -t pi5").refused_with("reach in two ways, which WGSL forbids");
    }
}

#[test]
fn refusals_are_in_wgsl_s_words() {
    for (declarations, body, message) in [
        (
            "fn f(p: ptr<storage, array<i32>, read_write>) {}",
            "",
            "`p`: a parameter that points to storage memory is not",
        ),
        ("@group(0) @binding(1) var t: texture_external;", "", "a.wgsl:2:23: texture_external is not supported"),
        ("const M = mix(1.0, 2.0, 0.5);", "", "a.wgsl:2:11: this is not supported in a constant"),
        ("", "let v = vec2f(); let x = v + vec3f();", "this operator does not take vec2<f32> and vec3<f32>"),
        ("", "if r[0] { }", "condition `r[0]` is not a boolean"),
    ] {
        kernel(declarations, body).run("compile a.wgsl -t pi5").refused_with(message);
    }
}

#[test]
fn a_matrix_of_two_rows_is_set_whole_and_an_override_is_no_uniform() {
    let declarations = "
        struct Params { m: mat3x2f }
        @group(0) @binding(1) var<uniform> params: Params;
        @group(0) @binding(2) var<uniform> turn: mat2x2f;
        @group(0) @binding(3) var<uniform> spare: Params;
        override gain: f32 = 1;";
    let folder = kernel(declarations, "r[0] = i32((params.m[2].x + turn[1].y) * gain);");
    let run = |options: &str| folder.run(&format!("run a.wgsl -t pi5 --set r=0 --print r {options}"));
    assert_eq!(run("--set m=1,2,3,4,5,6 --set turn=0,0,0,10 --set spare.m=0 --spec gain=-2").done(), "-30\n");
    assert_eq!(run("--set params.m=1,2,3,4,5,6 --spec gain=1e2").done(), "500\n");
    run("--set m=1,2").refused_with("it takes 6 numbers, not 2");
    run("--set gain=2").refused_with("the code uses no member `gain`");
}
