//! `compile`, `stats` and `opt`.

use crate::Folder;
use serde_json::Value;
use std::fs;

const SAXPY: &str = include_str!("../../examples/saxpy.comp");

pub fn examples() -> Folder {
    Folder::new()
        .with("lit.vert", include_str!("../../examples/lit.vert"))
        .with("lit.frag", include_str!("../../examples/lit.frag"))
        .with("saxpy.comp", SAXPY)
}

fn rows(text: &str) -> Vec<Value> {
    text.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

#[test]
fn the_report_covers_each_program_of_a_pipeline() {
    let report = examples().run("compile lit.frag lit.vert --target pi5").done();
    let headings: Vec<_> = report.lines().filter_map(|line| Some(line.split_once(": ")?.0)).collect();
    assert_eq!(headings, ["vs", "vs_bin", "fs"]);
    let json: Value =
        serde_json::from_str(&examples().run("compile lit.frag lit.vert -t pi5 --emit json").done()).unwrap();
    let varyings = json["programs"][2]["launch"]["fragment"]["varyings"].as_array().unwrap().len().to_string();
    assert!(report.lines().any(|line| line.split_whitespace().eq(["varyings", &varyings])), "{report}");
}

#[test]
fn built_in_constants_are_those_of_the_target() {
    let vertex = "#version 450\nlayout(location = 0) in vec4 a[gl_MaxVertexAttribs];
        void main() { gl_Position = vec4(0); for (int n = 0; n < a.length(); n++) gl_Position += a[n]; }";
    let fragment = "void main() { for (int n = 0; n < gl_MaxDrawBuffers; n++) gl_FragData[n] = vec4(0.5); }";
    let folder = Folder::new().with("a.vert", vertex).with("a.frag", fragment);
    for (target, components) in [("pi3", 32), ("pi5", 64)] {
        let report = folder.run(&format!("compile a.vert -t {target}")).done();
        assert!(report.contains(&format!(" {components} components\n")), "{report}");
        folder.run(&format!("compile a.frag -t {target}")).done();
    }
}

#[test]
fn every_output_holds_the_same_code_and_it_passes_the_checker() {
    for target in ["v3d42", "v3d71"] {
        let folder = examples();
        let compile = |options: &str| folder.run(&format!("compile lit.vert lit.frag -t {target} {options}")).done();
        assert_eq!(compile("-o a.bin"), "a.vs.bin\na.vs_bin.bin\na.fs.bin\n");
        let json: Value = serde_json::from_str(&compile("--emit json")).unwrap();
        for program in json["programs"].as_array().unwrap() {
            let stage = program["stage"].as_str().unwrap();
            let hex: String = program["code"]
                .as_array()
                .unwrap()
                .iter()
                .map(|word| format!("{}\n", word.as_str().unwrap()))
                .collect();
            let assembled = |text: &str| folder.pipe(text, &format!("asm - --hex -t {target}")).done();
            assert_eq!(assembled(&compile(&format!("--emit asm --program {stage}"))), hex);
            assert_eq!(assembled(&folder.run(&format!("disasm a.{stage}.bin -t {target}")).done()), hex);
            folder.run(&format!("check a.{stage}.bin -t {target} --threads {}", program["threads"])).done();
        }
    }
}

/// Whether `now` has every field of `frozen`, each of the same JSON type. The order within arrays is free.
fn keeps_the_fields_of(now: &Value, frozen: &Value) -> bool {
    match (now, frozen) {
        (Value::Object(now), Value::Object(frozen)) => {
            frozen.iter().all(|(key, frozen)| now.get(key).is_some_and(|now| keeps_the_fields_of(now, frozen)))
        }
        (Value::Array(now), Value::Array(frozen)) => {
            frozen.iter().all(|frozen| now.iter().any(|now| keeps_the_fields_of(now, frozen)))
        }
        _ => std::mem::discriminant(now) == std::mem::discriminant(frozen),
    }
}

#[test]
fn json_keeps_the_fields_of_version_1() {
    for (inputs, frozen) in [
        ("lit.vert lit.frag", include_str!("frozen/lit.v1.json")),
        ("saxpy.comp", include_str!("frozen/saxpy.v1.json")),
    ] {
        let now: Value =
            serde_json::from_str(&examples().run(&format!("compile {inputs} -t pi5 --emit json")).done()).unwrap();
        assert_eq!((&now["format"], &now["version"]), (&"qpuc-pipeline".into(), &1.into()));
        assert!(keeps_the_fields_of(&now, &serde_json::from_str(frozen).unwrap()), "{now:#}");
    }
}

#[test]
fn errors_name_the_file_at_fault_and_write_nothing() {
    let huge = SAXPY.replace("local_size_x = 64", "local_size_x = 64, local_size_y = 32");
    let folder = examples().with("bad.frag", "#version 450\nvoid main() {\n  oops;\n}").with("huge.comp", huge);
    folder
        .run("compile lit.vert bad.frag -t pi5 -o out.json")
        .refused_with("bad.frag:3: 'oops': undeclared identifier");
    folder.run("compile huge.comp -t pi5 -o out.json").refused_with("error: huge.comp: ");
    folder.run("compile lit.vert saxpy.comp -t pi5 -o out.json").refused_with("saxpy.comp");
    folder.run("compile lit.frag -t pi5 --program vs").refused_with("there is no vs program; the inputs give fs");
    folder.run("compile lit.vert -t pi5 --emit bin").refused_with("choose one with --program");
    assert!(!folder.path("out.json").exists());
}

#[test]
fn an_output_replaces_no_input_and_makes_no_files_beside_what_is_no_file() {
    let folder = examples();
    folder.run("compile saxpy.comp -t pi5 -o ./saxpy.comp").refused_with("saxpy.comp is an input");
    folder.run("compile saxpy.comp -t pi5 -o a.h --depfile saxpy.comp").refused_with("saxpy.comp is an input");
    assert_eq!(folder.read("saxpy.comp"), SAXPY.as_bytes());
    fs::create_dir(folder.path("out")).unwrap();
    folder.run("compile lit.vert -t pi5 -o out").refused_with("choose one with --program");
    assert!(!folder.path("out.vs.bin").exists());
}

#[test]
fn names_and_line_endings_do_not_change_the_code() {
    let saved = format!("\u{feff}{}", SAXPY.replace('\n', "\r\n"));
    let folder = examples().with("\u{c9}.COMP", saved).with("a.comp.glsl", SAXPY);
    let code = |name: &str| folder.run(&format!("compile {name} -t pi4 --emit asm")).done();
    assert_eq!([code("\u{c9}.COMP"), code("a.comp.glsl")], [code("saxpy.comp"), code("saxpy.comp")]);
}

#[test]
fn specialisation_reaches_the_shader() {
    let folder = Folder::new().with("a.comp", "#version 450\nlayout(local_size_x_id = 7) in;\nvoid main() {}");
    assert!(folder.run("compile a.comp -t pi4 --spec 7=48").done().contains("48 x 1 x 1"));
}

#[test]
fn a_specialisation_must_suit_its_constant() {
    let shader = "#version 450\nlayout(constant_id = 0) const float f = 1; layout(constant_id = 1) const int i = 1;\n\
                  layout(constant_id = 2) const double d = 1; layout(binding = 0) buffer B { float x[3]; };\n\
                  void main() { x[0] = f; x[1] = float(i); x[2] = float(d); }";
    let folder = Folder::new().with("a.comp", shader);
    let run = |values: &str| folder.run(&format!("run a.comp -t pi5 --set x=0,0,0 --print x --spec {values}"));
    assert_eq!(run("0=2.0 --spec 1=-3 --spec 2=0x4010000000000000").done(), "2.0 -3.0 4.0\n");
    run("0=2").refused_with("a.comp: --spec 0: the constant is a float");
    run("1=2.0").refused_with("the constant is an integer");
    run("1=5000000000").refused_with("does not fit the constant's 32 bits");
    run("2=2.0").refused_with("the constant is a 64-bit float");
}

#[test]
fn stats_reports_in_order_and_carries_on_past_a_bad_file() {
    let run = examples().run("stats lit.vert missing.spv saxpy.comp -t pi4 --json --repeat 2");
    let rows = rows(&run.stdout);
    let summary: Vec<_> =
        rows.iter().map(|row| format!("{} {} {}", row["path"], row["stage"], row["status"]).replace('"', "")).collect();
    assert_eq!(summary, ["lit.vert vs ok", "lit.vert vs_bin ok", "missing.spv null error", "saxpy.comp cs ok"]);
    assert_eq!(run.status, Some(1));
    for field in ["instructions", "threads", "uniforms", "compile_us"] {
        assert!(rows[3][field].as_f64().unwrap() > 0.0, "{field}");
    }
    assert!(["spills", "fills", "loops"].iter().all(|field| rows[3][field] == 0));
}

#[test]
fn a_baseline_shows_who_was_helped_and_hurt() {
    let table = "path\tstage\tinstructions\nlit.vert\tvs\t9000\nlit.frag\tfs\t1\nsaxpy.comp\tcs\t\n";
    let folder = examples().with("other.tsv", table);
    let stats = |options: &str| folder.run(&format!("stats lit.vert lit.frag saxpy.comp -t pi5 {options}")).done();
    assert!(stats("--baseline other.tsv").contains("2 compared: 1 helped, 1 hurt; instructions 9001 ->"));
    fs::write(folder.path("before.json"), stats("--json")).unwrap();
    assert!(stats("--baseline before.json").contains("4 compared: 0 helped, 0 hurt"));
}

#[test]
fn opt_prints_ir_that_it_and_compile_read_back() {
    let folder = examples();
    folder.run("opt saxpy.comp -o a.qir").done();
    let ir = fs::read_to_string(folder.path("a.qir")).unwrap();
    assert_eq!(folder.pipe(&ir, "opt -").done(), ir);
    assert_eq!(
        folder.run("compile a.qir -t pi5 --emit asm").done(),
        folder.run("compile saxpy.comp -t pi5 --emit asm").done()
    );
    folder.run("opt a.qir --passes nonesuch").refused_with("nonesuch");
}

#[test]
fn plain_and_shadow_lookups_verify_side_by_side() {
    let head = "#version 450\nprecision mediump float;
        layout(location = 0) in vec3 at; layout(location = 0) out vec4 colour;";
    let two_images = "layout(binding = 0) uniform sampler2D albedo; layout(binding = 1) uniform sampler2DShadow shadow;
        float lit(sampler2DShadow map) { return texture(map, at); }
        void main() { colour = texture(albedo, at.xy) * lit(shadow); }";
    let one_image = "layout(binding = 0) uniform texture2D map;
        layout(binding = 1) uniform sampler plain; layout(binding = 2) uniform samplerShadow shadow;
        void main() { colour = texture(sampler2D(map, plain), at.xy) + texture(sampler2DShadow(map, shadow), at); }";
    let folder = Folder::new().with("a.frag", [head, two_images].concat()).with("b.frag", [head, one_image].concat());
    for target in ["pi3", "pi4", "pi5"] {
        assert!(folder.run(&format!("verify a.frag b.frag -t {target}")).done().contains("2 passed"), "{target}");
    }
}
