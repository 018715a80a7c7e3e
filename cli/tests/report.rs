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
