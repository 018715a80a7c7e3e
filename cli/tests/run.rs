//! `qpuc run` and `qpuc test`.

use super::Folder;

const SAXPY: &str = include_str!("../../examples/saxpy.comp");

fn saxpy() -> Folder {
    Folder::new().with("a.comp", SAXPY)
}

#[test]
fn buffers_are_given_and_shown_by_name_or_by_number() {
    for target in ["pi3 --bare-metal", "pi4", "pi5"] {
        let by_name =
            format!("run a.comp -t {target} --set a=2 --set count=3 --set x=1,2,3 --set y=10,20,30.5 --print y");
        assert_eq!(saxpy().run(&by_name).done(), "12.0 24.0 36.5\n");
    }
    let folder = saxpy().with("x.bin", [1.0_f32, 2.0].map(f32::to_le_bytes).concat());
    let options = "--buffer 0=@x.bin --buffer Y=zeros:8 --push float:3 --push uint:2 --print 0:1=uint --save 1=y.bin";
    assert_eq!(folder.run(&format!("run a.comp -t pi5 {options}")).done(), "1077936128 1086324736\n");
    assert_eq!(std::fs::read(folder.path("y.bin")).unwrap(), [3.0_f32, 6.0].map(f32::to_le_bytes).concat());
}

#[test]
fn json_has_the_counts_and_what_was_printed() {
    let run = "run a.comp -t pi5 --set a=2 --set count=2 --set x=0.25,3e38 --set y=10,20";
    let report: serde_json::Value =
        serde_json::from_str(&saxpy().run(&format!("{run} --json --print y --print 1=uint")).done()).unwrap();
    let print = serde_json::json!([
        { "name": "y", "values": [10.5, "inf"] },
        { "name": "1", "values": [0x4128_0000, 0x7f80_0000] },
    ]);
    assert_eq!(report["print"], print);
    let counts = format!("{} instructions, {} modelled cycles\n", report["issued"], report["cycles"]);
    assert_eq!(saxpy().run(run).done(), counts);
    saxpy().run(&format!("{run} --json --save 1=-")).refused_with("cannot both go to standard output");
}

#[test]
fn a_run_and_a_script_stop_at_the_steps_that_are_given() {
    let script = format!("[compute shader]\n{SAXPY}[test]\nssbo 0 4\nssbo 1 4\ncompute 1 1 1");
    let (folder, message) = (saxpy().with("a.test", script), "; --max-steps sets the limit");
    folder.run("run a.comp -t pi5 --set x=1 --set y=1 --max-steps 5").refused_with(message);
    assert!(folder.run("test a.test -t pi5 --max-steps 5").stdout.contains(message));
    folder.run("test a.test -t pi5 --max-steps 5000 --mesa-only").done();
}

#[test]
fn a_run_that_lacks_something_says_what() {
    for (options, message) in [
        ("--set x=1", "a.comp: binding 1 of set 0 needs a buffer"),
        ("--set z=1", "uses no member `z`; it has a, count, x, y"),
        ("--set a=1,2", "--set a: it takes 1 numbers, not 2"),
        ("--set count=-1", "`-1` is not a 32-bit uint"),
        ("--buffer Z=zeros:4", "uses no block or image `Z`; it has X, Y"),
        ("--buffer 0=@none", "none: No such file"),
        ("--set x=1 --set y=1 --groups 70000", "70000 workgroups along one axis exceed the limit of 65535"),
        ("--set x=1 --set y=1 --set count=9999 --groups 99", "is not mapped"),
    ] {
        saxpy().run(&format!("run a.comp -t pi5 {options}")).refused_with(message);
    }
}

/// The pixels of an 8-bit RGBA file.
pub fn pixels(folder: &Folder, name: &str) -> Vec<[u8; 4]> {
    let file = std::io::Cursor::new(std::fs::read(folder.path(name)).unwrap());
    let mut reader = png::Decoder::new(file).read_info().unwrap();
    let mut bytes = vec![0; reader.output_buffer_size().unwrap()];
    reader.next_frame(&mut bytes).unwrap();
    bytes.as_chunks().0.to_vec()
}

pub fn png_of(color: png::ColorType, width: u32, samples: &[u8]) -> Vec<u8> {
    let mut bytes = Vec::new();
    let mut encoder = png::Encoder::new(&mut bytes, width, samples.len() as u32 / width / color.samples() as u32);
    encoder.set_color(color);
    encoder.write_header().unwrap().write_image_data(samples).unwrap();
    bytes
}

const TINT: &str = "#version 450
    layout(binding = 3) uniform sampler2D photo;
    layout(binding = 1) uniform Look { vec3 tint; };
    layout(location = 2) in vec2 uv;
    layout(location = 0) out vec4 colour;
    void main() { colour = vec4(texture(photo, uv).rgb * tint, 1); }";

fn tint() -> Folder {
    Folder::new().with("a.frag", TINT).with("grey.png", png_of(png::ColorType::Grayscale, 2, &[10, 20, 30, 250]))
}

#[test]
fn a_fragment_shader_alone_covers_the_frame() {
    for target in ["pi3", "pi4", "pi5"] {
        let (folder, options) = (tint(), "--texture photo=grey.png --sampler nearest --set tint=1,0.2,0");
        folder.run(&format!("run a.frag -t {target} {options} --size 2x2 -o a.png")).done();
        assert_eq!(pixels(&folder, "a.png"), [10, 20, 30, 250].map(|grey| [grey, grey / 5, 0, 255]));
    }
}

#[test]
fn a_texture_and_a_sampler_may_share_a_binding() {
    let apart = TINT
        .replace("sampler2D photo;", "texture2D photo; layout(binding = 3) uniform sampler taker;")
        .replace("(photo,", "(sampler2D(photo, taker),");
    let (folder, options) = (tint().with("b.frag", apart), "--texture photo=grey.png --sampler nearest");
    folder.run(&format!("run b.frag -t pi5 {options} --set tint=1,0,0 --size 2x2 -o a.png")).done();
    assert_eq!(pixels(&folder, "a.png"), [10, 20, 30, 250].map(|grey| [grey, 0, 0, 255]));
}

#[test]
fn a_pair_draws_the_vertices_that_are_given() {
    let folder = Folder::new()
        .with("a.vert", include_str!("../../examples/lit.vert"))
        .with("a.frag", include_str!("../../examples/lit.frag"))
        .with("red.png", png_of(png::ColorType::Rgb, 1, &[200, 0, 0]));
    let uniforms = "--set model_view_projection=1,0,0,0,0,1,0,0,0,0,1,0,0,0,0,1 --set normal_matrix=1,0,0,0,1,0,0,0,1 \
                    --set direction=0,0,0.25 --set ambient=0.25 --texture albedo=red.png";
    let vertices = "--attribute position=-1,-1,0,0.5,-1,0,-1,0.5,0 --attribute 1=0,0,1,0,0,1,0,0,1 \
                    --attribute uv=0,0,0,0,0,0 --depth-test";
    folder.run(&format!("run a.vert a.frag -t pi5 {uniforms} {vertices} --size 2x2 --clear 0,0,1,1 -o a.png")).done();
    let blue = [0, 0, 255, 255];
    assert_eq!(pixels(&folder, "a.png"), [[100, 0, 0, 255], blue, blue, blue]);

    for (options, message) in [
        ("--attribute position=0,0,0", "no --attribute gives the input `"),
        ("--attribute place=0", "no attribute `place`; it has normal, position, uv"),
        ("--attribute 0=0,0 --attribute 1=0,0,0 --attribute 2=0,0", "--attribute 0: each vertex takes 3 numbers"),
        ("--vertices 5", "the attributes have 4 vertices, not 5"),
    ] {
        folder.run(&format!("run a.vert a.frag -t pi5 {options} --texture red.png -o b.png")).refused_with(message);
    }
}

#[test]
fn a_frame_that_cannot_be_drawn_leaves_no_file() {
    let folder = tint().with("cut.png", &png_of(png::ColorType::Rgb, 1, &[1, 2, 3])[..45]);
    for (options, message) in [
        ("", "name a PNG file to draw to with -o"),
        ("-o a.png", "binding 3 of set 0 needs an image"),
        ("-o a.png --texture photo=a.frag", "a.frag: not a PNG or JPEG file"),
        ("-o a.png --texture photo=cut.png", "cut.png: the PNG file is damaged"),
        ("-o a.png --texture photo=grey.png --vertices 3", "need a vertex shader"),
        ("-o a.png --trace --device drm", "only the emulator can trace"),
    ] {
        folder.run(&format!("run a.frag -t pi5 {options}")).refused_with(message);
    }
    assert!(!folder.path("a.png").exists());
}

#[test]
fn a_storage_image_is_saved_as_a_picture() {
    let shader = "#version 450
        layout(binding = 0, rgba8) uniform image2D result;
        void main() { imageStore(result, ivec2(1, 0), vec4(1, 0, 0.2, 1)); }";
    let folder = Folder::new().with("a.comp", shader);
    folder.run("run a.comp -t pi4 --image result=2x1 --save result=a.png").done();
    assert_eq!(pixels(&folder, "a.png"), [[0; 4], [255, 0, 51, 255]]);
}

#[test]
fn a_trace_has_each_instruction_and_what_it_wrote() {
    let text = saxpy().run("run a.comp -t pi5 --set a=2 --set count=1 --set x=3 --set y=4 --trace").done();
    let executed = text.lines().filter(|line| line.starts_with('t')).count();
    assert!(text.lines().last().unwrap().starts_with(&format!("{executed} instructions")), "{text}");
    assert!(text.contains("fmul") && text.contains(&format!("{:08x}", 10f32.to_bits())), "{text}");
}

#[test]
fn scripts_pass_fail_or_are_skipped() {
    let script = |last: &str| {
        format!("[compute shader]\n{SAXPY}[test]\nssbo 0 4\nssbo 1 subdata float 0 5\ncompute 1 1 1\n{last}")
    };
    let folder = Folder::new()
        .with("pass", script("probe ssbo float 1 0 == 5"))
        .with("fail", script("probe ssbo float 1 0 == 6"))
        .with("skip", script("frobnicate"));
    assert!(folder.run("test pass -t pi4").done().starts_with("pass "));
    let run = folder.run("test pass fail skip missing -t pi4 --json");
    let rows: Vec<serde_json::Value> = run.stdout.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    assert_eq!(rows.iter().map(|row| &row["status"]).collect::<Vec<_>>(), ["pass", "fail", "skip", "error"]);
    assert!(rows[1]["error"].as_str().unwrap().ends_with("number 0, at byte 0, is 5.0; expected == 6.0"));
    assert_eq!(run.status, Some(1));
}
