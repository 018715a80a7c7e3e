//! `qpuc run` gives a shader what its usual host would, and draws the picture that its author knows.

use super::Folder;
use super::run::{pixels, png_of};

/// From the top left, by rows.
const GREYS: [u8; 4] = [10, 20, 30, 250];

fn with_picture(name: &str, text: &str) -> Folder {
    Folder::new().with(name, text).with("in.png", png_of(png::ColorType::Grayscale, 2, &GREYS))
}

#[track_caller]
fn draw(folder: &Folder, arguments: &str) -> Vec<[u8; 4]> {
    folder.run(&format!("run {arguments} -o a.png")).done();
    pixels(folder, "a.png")
}

#[test]
fn every_hosts_plain_copy_is_upright() {
    let retroarch = "varying vec2 at;\n#if defined(VERTEX)\nattribute vec4 COLOR, TexCoord, VertexCoord; uniform mat4 MVPMatrix;
        void main() { gl_Position = MVPMatrix * VertexCoord; at = TexCoord.xy * COLOR.xy; }\n#else
        uniform sampler2D Texture, PrevTexture; uniform vec2 TextureSize;
        void main() { gl_FragColor = texture2D(PrevTexture, at * TextureSize / 2.0) * float(at.y < 0.5 == gl_FragCoord.y > 1.0); }
        #endif";
    let slang = "#version 450\nlayout(binding = 0) uniform Block { mat4 MVP; vec4 SourceSize; } global;\n#pragma stage vertex
        layout(location = 0) in vec4 Position; void main() { gl_Position = global.MVP * Position; }\n#pragma stage fragment
        layout(binding = 1) uniform sampler2D Source; layout(location = 0) out vec4 c;
        void main() { c = texture(Source, gl_FragCoord.xy * global.SourceSize.zw); }";
    let raylib =
        "varying vec2 fragTexCoord; varying vec4 fragColor; uniform sampler2D texture0; uniform vec4 colDiffuse;
        void main() { gl_FragColor = texture2D(texture0, fragTexCoord) * colDiffuse * fragColor
            * float(fragTexCoord.y < 0.5 == gl_FragCoord.y > 1.0); }";
    let shadertoy = "void mainImage(out vec4 c, vec2 p) { vec2 at; at += p; c += texture(iChannel0, at / iChannelResolution[0].xy); }";
    let book = "uniform sampler2D u_tex0; uniform vec2 u_resolution;
        void main() { gl_FragColor = texture2D(u_tex0, gl_FragCoord.xy / u_resolution); }";
    for (name, text, texture) in [
        ("a.glsl", retroarch, "Texture="),
        ("a.slang", slang, ""),
        ("a.fs", raylib, "texture0="),
        ("a.frag", shadertoy, "iChannel0="),
        ("a.frag", book, ""),
    ] {
        for target in ["pi3", "pi5"] {
            let got =
                draw(&with_picture(name, text), &format!("{name} -t {target} --texture {texture}in.png --size 2x2"));
            assert_eq!(got, GREYS.map(|grey| [grey, grey, grey, 255]), "{target}: {text}");
        }
    }
}

#[test]
fn the_time_and_the_resolution_are_filled_in_and_the_rest_is_reported() {
    let text = "uniform float time, gain; uniform vec2 resolution;
        void main() { gl_FragColor = vec4(time + gain, gl_FragCoord.y / resolution.y * 0.8, 0, 1); }";
    let folder = Folder::new().with("a.frag", text);
    assert_eq!(draw(&folder, "a.frag -t pi4 --size 1x2 --time 0.2"), [[51, 153, 0, 255], [51, 51, 0, 255]]);
    assert_eq!(draw(&folder, "a.frag -t pi4 --size 1x1 --time 0.2 --set time=1")[0][0], 255);
    let notes = |options: &str| folder.run(&format!("run a.frag -t pi4 --size 1x1 -o a.png {options}")).stderr;
    assert_eq!(notes(""), "note: left at zero, as no --set gives them: gain\n");
    assert_eq!(notes("--set gain=0"), "");
}

#[test]
fn what_the_source_declares_may_be_set_even_if_it_is_unused() {
    let text = "uniform vec4 tint; uniform sampler2D photo; varying vec2 spare; varying vec4 paint;
        void main() { gl_FragColor = paint; }";
    let folder = with_picture("a.frag", text);
    let options = "--set tint=1,1,1,1 --texture photo=in.png --set spare=0,0 --set paint=0,1,0.2,1";
    assert_eq!(draw(&folder, &format!("a.frag -t pi4 --size 1x1 {options}")), [[0, 255, 51, 255]]);
    folder.run("run a.frag -t pi4 -o a.png --set tnit=1").refused_with("no member `tnit`");
    folder.run("run a.frag -t pi4 -o a.png --set paint=1").refused_with("--set paint: it takes 4 numbers, not 1");
}

#[test]
fn a_texture_has_mipmaps_unless_the_sampler_says_otherwise() {
    let folder = with_picture(
        "a.frag",
        "uniform sampler2D t; void main() { gl_FragColor = texture2D(t, vec2(0.25) + gl_FragCoord.xy * 4.0); }",
    );
    for target in ["pi3", "pi4"] {
        let run = |options| draw(&folder, &format!("a.frag -t {target} --size 1x1 --texture t=in.png {options}"))[0][0];
        assert_eq!([run(""), run("--sampler nomip")], [78, 30]);
    }
}

#[test]
fn a_texture_may_be_a_jpeg_file() {
    let file = include_bytes!("orange.jpg");
    let text = "uniform sampler2D t; void main() { gl_FragColor = texture2D(t, vec2(0.5)); }";
    let folder = Folder::new().with("a.frag", text).with("a.jpg", file).with("cut.jpg", &file[..100]);
    let got = draw(&folder, "a.frag -t pi5 --size 1x1 --texture a.jpg")[0];
    assert!(got.into_iter().zip([240, 120, 20, 255]).all(|(got, wanted)| got.abs_diff(wanted) <= 2), "{got:?}");
    folder.run("run a.frag -t pi5 -o a.png --texture cut.jpg").refused_with("cut.jpg: the JPEG file cannot be read");
}
