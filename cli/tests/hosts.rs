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

#[test]
fn a_jpeg_file_is_turned_as_its_tag_says() {
    let tags = b"\xff\xe1\0\x22Exif\0\0MM\0*\0\0\0\x08\0\x01\x01\x12\0\x03\0\0\0\x01\0\x06\0\0\0\0\0\0";
    let mut file = include_bytes!("orange.jpg").to_vec();
    // The frame's header is made to say 2 pixels across and 1 down.
    let header = file.windows(2).position(|marker| matches!(marker, [0xff, 0xc0 | 0xc2])).unwrap();
    file[header + 5..header + 9].copy_from_slice(&[0, 1, 0, 2]);
    let text = "uniform sampler2D t; uniform vec2 tSize; void main() { gl_FragColor = vec4(tSize * 0.2, 0, 1); }";
    let folder =
        Folder::new().with("a.frag", text).with("b.jpg", [&file[..2], tags, &file[2..]].concat()).with("a.jpg", file);
    assert_eq!(draw(&folder, "a.frag -t pi5 --size 1x1 --texture t=a.jpg"), [[102, 51, 0, 255]]);
    assert_eq!(draw(&folder, "a.frag -t pi5 --size 1x1 --texture t=b.jpg"), [[51, 102, 0, 255]]);
}

#[test]
fn the_note_has_only_uniforms_that_are_read() {
    let text = "struct Decal { sampler2D image, spare; float gain; }; uniform Decal decal; uniform float unused;
        void main() { gl_FragColor = texture2D(decal.image, vec2(0)) * decal.gain; }";
    let run = with_picture("a.frag", text)
        .run("run a.frag -t pi4 --size 1x1 -o a.png --texture in.png --texture decal.spare=1x1");
    assert_eq!(run.stderr, "note: left at zero, as no --set gives them: decal.gain\n");
}

#[test]
fn a_name_reaches_its_own_block_or_is_refused() {
    let text = "#version 450\nstruct Pair { int x, y; }; layout(binding = 0) buffer Data { int v; } data;
        layout(binding = 1) uniform A { int k; Pair pair; } a; layout(binding = 2) uniform B { int k; } b;
        void main() { data.v += a.k + a.pair.y; }";
    let run = |options| Folder::new().with("a.comp", text).run(&format!("run a.comp -t pi5 --print v {options}"));
    assert_eq!(run("--buffer Data=int:7 --set A.k=2 --set b.k=5").done(), "9\n");
    for options in ["--set pair=1,2", "--set y=1", "--set Pair.y=1", "--set A=1"] {
        run(options).refused_with("the code uses no member");
    }
}

#[test]
fn an_element_of_an_array_is_given_by_its_index() {
    let text = "struct Decal { sampler2D image; }; uniform Decal decals[2]; uniform float w[3]; void main() {
        gl_FragColor = vec4(texture2D(decals[0].image, vec2(0.25)).r, texture2D(decals[1].image, vec2(0.25)).r, w[1], 1); }";
    let folder = with_picture("a.frag", text);
    for target in ["pi3", "pi4"] {
        let options = "--size 1x1 --texture 1x1 --texture decals[1].image=in.png --set w[1]=0.2";
        assert_eq!(draw(&folder, &format!("a.frag -t {target} {options}")), [[0, 30, 51, 255]]);
    }
    folder.run("run a.frag -t pi4 -o a.png --texture decals[2].image=1x1").refused_with("has no element 2");
    folder.run("run a.frag -t pi4 -o a.png --texture 1x1 --set w[3]=1").refused_with("`w` has 3 elements");
}

#[test]
fn a_picture_fills_a_cube_or_a_row() {
    let with = |ty, lookup| {
        with_picture("a.frag", &format!("uniform {ty} t; void main() {{ gl_FragColor = {lookup}; }}"))
            .with("row.png", png_of(png::ColorType::Grayscale, 2, &[40, 80]))
    };
    let (cube, row) =
        (with("samplerCube", "textureCube(t, vec3(0.5, 0.5, -1))"), with("sampler1D", "texture1D(t, 0.75)"));
    for target in ["pi3", "pi4"] {
        assert_eq!(draw(&cube, &format!("a.frag -t {target} --size 1x1 --texture in.png"))[0][0], 30);
    }
    assert_eq!(draw(&row, "a.frag -t pi4 --size 1x1 --texture row.png")[0][0], 80);
    cube.run("run a.frag -t pi4 -o a.png --texture row.png").refused_with("a cube needs a square picture");
    row.run("run a.frag -t pi4 -o a.png --texture in.png").refused_with("needs a picture of one row");
}

#[test]
fn old_opengl_s_colours_start_white_and_black() {
    let folder = Folder::new().with("a.frag", "void main() { gl_FragColor = gl_Color * 0.2 + gl_SecondaryColor; }");
    assert_eq!(draw(&folder, "a.frag -t pi4 --size 1x1"), [[51, 51, 51, 255]]);
    assert_eq!(draw(&folder, "a.frag -t pi4 --size 1x1 --set gl_Color=0,5,0,1"), [[0, 255, 0, 255]]);
}

#[test]
fn opengl_s_position_need_not_be_the_first_attribute() {
    let vertex = "attribute vec2 uv, aPos; varying vec2 at; void main() { at = uv; gl_Position = vec4(aPos, 0, 1); }";
    let fragment = "varying vec2 at; void main() { gl_FragColor = vec4(at * 0.8, 0, 1); }";
    let folder = Folder::new().with("a.vert", vertex).with("a.frag", fragment);
    assert_eq!(draw(&folder, "a.vert a.frag -t pi4 --size 2x1"), [[51, 102, 0, 255], [153, 102, 0, 255]]);
}

#[test]
fn all_of_a_shadertoy_shader_s_variables_start_at_zero() {
    let text = "#define F float\nstruct Hit { F d; vec2 uv[2]; }; F glow; void trace(out Hit hit) { hit.d += 0.2; }
        void mainImage(out vec4 c, vec2 p) {
            F[2] a, b; highp F sum; Hit hit; hit.d = 9.0; trace(hit);
            for (F i; i < 2.0; i++) { F once; once += 0.2; sum += once; }
            c.rgb += vec3(hit.d + hit.uv[1].x, sum, a[0] + b[1] + glow);
        }";
    assert_eq!(draw(&Folder::new().with("a.frag", text), "a.frag -t pi4 --size 1x1"), [[51, 102, 0, 255]]);
}

#[cfg(feature = "wgsl")]
#[test]
fn wgsl_s_y_points_up() {
    let text = "struct Out { @builtin(position) p: vec4f, @location(0) at: vec2f }
        @vertex fn corner(@location(0) p: vec4f, @location(1) uv: vec2f) -> Out { return Out(p, vec2f(p.y, uv.y)); }
        @fragment fn shade(it: Out) -> @location(0) vec4f { return vec4f(it.at * 0.8, 0, 1); }";
    for target in ["pi3", "pi5"] {
        let got = draw(&Folder::new().with("a.wgsl", text), &format!("a.wgsl -t {target} --size 1x2"));
        assert_eq!(got, [[102, 51, 0, 255], [0, 153, 0, 255]]);
    }
}
