//! `qpuc support`, and the state that a header says it was compiled for.

use crate::Folder;
use qpuc_packets::tiling::MipChain;

const STRICT: &str = "-Wall -Wextra -pedantic -Wconversion -Werror";

/// The example's files, with these edits, and its two headers.
fn cube(options: &str, edits: &[(&str, &str)]) -> Folder {
    let files = [
        ("cube.c", include_str!("../../examples/bare-metal/cube.c")),
        ("cube.vert", include_str!("../../examples/bare-metal/cube.vert")),
        ("cube.frag", include_str!("../../examples/bare-metal/cube.frag")),
        ("board.h", include_str!("../../examples/bare-metal/board.h")),
        ("emulated.c", include_str!("../../examples/bare-metal/emulated.c")),
    ];
    assert!(edits.iter().all(|(old, _)| files.iter().any(|(_, text)| text.contains(old))), "{edits:?}");
    let edited = |text: &str| edits.iter().fold(text.to_owned(), |text, (old, new)| text.replace(old, new));
    let folder = files.into_iter().fold(Folder::new(), |folder, (name, text)| folder.with(name, edited(text)));
    folder.run(&format!("compile cube.vert cube.frag {options} -o cube.h")).done();
    folder.run(&format!("support {} -o support.h", &options[.."-t pi3".len()])).done();
    folder
}

fn picture(options: &str, size: &str, edits: &[(&str, &str)]) -> Vec<[u8; 4]> {
    let folder = cube(options, edits);
    folder.tool("cc -std=c99 cube.c emulated.c -o cube");
    folder.tool(&format!("env ./cube {size}"));
    folder.run("replay . -o .").done();
    folder.read("cube.png").as_chunks().0.into()
}

const BACKGROUND: [u8; 4] = [0x10, 0x20, 0x40, 0xff];
const STATE: &str = "QPUC_STATE_OF(CUBE);";

#[test]
fn culling_and_depth_hide_the_same_faces() {
    for target in ["-t pi3", "-t pi4", "-t pi5"] {
        let tested = picture(&format!("{target} --depth-test"), "72 66", &[]);
        assert!(tested[0] == BACKGROUND && tested[33 * 72 + 36] != BACKGROUND);
        assert!(picture(target, "72 66", &[]) != tested);
        assert!(picture(target, "72 66", &[(STATE, "QPUC_STATE_OF(CUBE); state.cull = QPUC_CULL_BACK;")]) == tested);
    }
}

#[test]
fn an_opengl_shader_s_picture_is_upright() {
    // The same view with Y up, and with Z from -W, in the half that Vulkan would clip.
    let view = ("2.5 * eye.y, 1.1 * (eye.z - 1.0), eye.z", "-2.5 * eye.y, 1.1 * (eye.z - 1.0) - eye.z, eye.z");
    let culls = (STATE, "QPUC_STATE_OF(CUBE); state.cull = QPUC_CULL_BACK;");
    let uniforms = [
        (
            "layout(push_constant) uniform Scene {\n    float angle;\n    float aspect;\n};",
            "const float angle = 0.6, aspect = 1.0;",
        ),
        (".push_angle = angle,", ""),
        (".push_aspect = (float)frame->width / (float)frame->height,", ""),
    ];
    for target in ["-t pi3", "-t pi4", "-t pi5"] {
        let vulkan = picture(&format!("{target} --depth-test"), "64 64", &uniforms);
        let opengl =
            picture(&format!("{target} --depth-test --opengl"), "64 64", &[&uniforms[..], &[view, culls]].concat());
        let is_far = |(a, b): &(&[u8; 4], &[u8; 4])| a.iter().zip(*b).any(|(a, b)| a.abs_diff(*b) > 16);
        // Positions are rounded down the other way, which can move an edge past a pixel's centre.
        assert!(vulkan.iter().zip(&opengl).filter(is_far).count() < 20, "{target}");
    }
}

#[test]
fn a_wide_frame_is_drawn_to_its_last_pixel() {
    let by_number = [(
        "qpuc_fill_indexed_draw(take(&end, QPUC_INDEXED_DRAW_BYTES), QPUC_TRIANGLES, indices, INDICES, VERTICES - 1)",
        "qpuc_fill_draw(take(&end, QPUC_DRAW_BYTES), QPUC_TRIANGLE_STRIP, 16, 4)",
    )];
    for target in ["-t pi3", "-t pi4", "-t pi5"] {
        let pixels = picture(target, "1100 70", &by_number);
        let drawn = pixels.iter().filter(|&&pixel| pixel != BACKGROUND).count();
        assert!((500..3000).contains(&drawn) && pixels.iter().all(|pixel| pixel[3] == 0xff), "{target}: {drawn}");
    }
}

#[test]
fn a_small_picture_samples_the_mipmaps_and_blends() {
    let red_levels = [
        (".wrap = QPUC_CLAMP", ".wrap = QPUC_CLAMP, .mipmaps = 6"),
        (
            "    return texture;",
            "for (int i = 0; i < 32 * 32; i++) qpuc_put_word(pixels + 4 * i, 0xff0000ff);
             for (uint32_t level = 1; level <= 6; level++)
                 board_require(qpuc_fill_texture(board_pointer(texture.memory), &texture, level, pixels));
             return texture;",
        ),
        ("(0.25 + 0.75 * diffuse)", "(0.5 + 1e-9 * diffuse)"),
    ];
    for target in ["-t pi3", "-t pi4", "-t pi5"] {
        let [red, green, blue, _] = picture(&format!("{target} --blend add"), "16 16", &red_levels)[8 * 16 + 8];
        // A front and a back face have each added half.
        assert_eq!([red, green, blue], [0xff, 0x20, 0x40], "{target}");
    }
}

#[test]
fn what_the_layer_cannot_draw_does_not_compile() {
    for (options, in_c, in_rust) in [
        ("--multisample", "QPUC_NEEDS_ONE_SAMPLE", "one sample"),
        ("--primitives lines", "QPUC_NEEDS_TRIANGLES", "only triangles"),
        ("--color-format rgb565", "QPUC_NEEDS_ONE_8_BIT_UNORM_TARGET", "8-bit unorm"),
        ("--color-format rgba8-srgb", "QPUC_NEEDS_ONE_8_BIT_UNORM_TARGET", "8-bit unorm"),
    ] {
        let use_it = "mod cube { include!(\"cube.rs\"); } include!(\"support.rs\"); const _: (bool, bool) = compiled_for!(cube);";
        let folder = cube(&format!("-t pi4 {options}"), &[]).with("lib.rs", use_it);
        folder.run(&format!("compile cube.vert cube.frag -t pi4 {options} -o cube.rs")).done();
        folder.run("support -t pi4 -o support.rs").done();
        assert!(folder.failing_tool("cc -std=c99 -c cube.c").contains(in_c));
        assert!(folder.failing_tool("rustc --edition 2021 --crate-type lib lib.rs").contains(in_rust));
    }
}

#[test]
fn flat_varyings_that_vc4_would_take_from_the_wrong_vertex_do_not_compile() {
    let flat =
        [("out vec3 view_normal", "flat out vec3 view_normal"), ("in vec3 view_normal", "flat in vec3 view_normal")];
    cube("-t pi4", &flat).tool("cc -std=c99 -c cube.c");
    let use_it =
        "mod cube { include!(\"cube.rs\"); } include!(\"support.rs\"); const _: (bool, bool) = compiled_for!(cube);";
    let folder = cube("-t pi3", &flat).with("lib.rs", use_it);
    folder.run("compile cube.vert cube.frag -t pi3 -o cube.rs").done();
    folder.run("support -t pi3 -o support.rs").done();
    assert!(folder.failing_tool("cc -std=c99 -c cube.c").contains("QPUC_NEEDS_OPENGL_FOR_FLAT_VARYINGS"));
    assert!(
        folder.failing_tool("rustc --edition 2021 --crate-type lib lib.rs").contains("flat varyings only for OpenGL")
    );
}

#[test]
fn the_layer_names_the_value_for_an_explicit_level_as_a_header_does() {
    let folder = cube("-t pi3", &[("texture(albedo, surface_uv)", "textureLod(albedo, surface_uv, 1.0)")]);
    for file in ["cube.h", "support.h"] {
        assert!(String::from_utf8(folder.read(file)).unwrap().contains("_texture_p2explicit_lod"), "{file}");
    }
}

#[test]
fn a_header_says_what_it_was_compiled_for() {
    let options = "--depth-test --blend alpha --color-format bgra8 --attribute-format 2=unorm16x2";
    let folder = cube(&format!("-t pi3 {options}"), &[]);
    folder.run(&format!("compile cube.vert cube.frag -t pi3 {options} -o cube.qpo")).done();
    let header = folder.run("compile cube.qpo -t pi3 --emit c").done();
    for constant in ["DEPTH_TEST 1u", "COLOR0_BLENDS 1u", "COLOR0_SWAPS_RED_BLUE 1u", "LOCATION2_BITS 4112u"] {
        assert!(header.contains(&format!("#define CUBE_{constant}\n")), "{constant}");
    }
}

/// For each level, the offset of each texel from level 0.
fn places(target: &str, size: [u32; 2], levels: usize) -> Vec<Vec<i64>> {
    let each = |[width, height]: [u32; 2], before: i64, offset: &dyn Fn(u32, u32) -> u32| {
        Vec::from_iter((0..width * height).map(|index| i64::from(offset(index % width, index / width)) - before))
    };
    if target == "vc4" {
        let all = qpuc_packets::vc4::tiling::levels(4, size).take(levels);
        return all.map(|it| each(it.size, it.before_base.into(), &|x, y| it.surface.offset(x, y))).collect();
    }
    let chain = MipChain { texel_bytes: 4, block: [1, 1], size: [size[0], size[1], 1], one_dimensional: false };
    let all = chain.levels().take(levels);
    all.map(|it| each([it.size[0], it.size[1]], it.before_base as i64, &|x, y| it.surface.offset(x, y))).collect()
}

#[test]
fn both_languages_tile_textures_as_the_tables_do() {
    let sizes = [[1, 1], [3, 70], [70, 4], [7, 9], [13, 230], [17, 17], [64, 220], [70, 260], [140, 500], [33, 1030]];
    let in_c = format!("{sizes:?}").replace('[', "{").replace(']', "}");
    // A texel holds its level and its index.
    let c = format!(
        "#include <stdio.h>
        #include \"support.h\"
        static uint8_t out[1 << 20], pixels[1 << 20];
        int main(void) {{
            static const uint32_t sizes[10][2] = {in_c};
            FILE *file = fopen(\"from-c.bin\", \"wb\");
            for (int size = 0; size < 10; size++) {{
                qpuc_texture texture = {{0x10000, sizes[size][0], sizes[size][1], 0, QPUC_NEAREST, QPUC_MIRROR}};
                while ((texture.width | texture.height) >> (texture.mipmaps + 1)) texture.mipmaps++;
                for (uint32_t i = 0; i < sizeof out; i++) out[i] = 0;
                for (uint32_t level = 0; level <= texture.mipmaps; level++) {{
                    for (uint32_t i = 0; i < sizeof pixels; i++) pixels[i] = (uint8_t)((i / 4 | (level + 1) << 24) >> i % 4 * 8);
                    if (!qpuc_fill_texture(out, &texture, level, pixels)) return 1;
                }}
                fwrite(out, qpuc_texture_bytes(&texture), 1, file);
            }}
            return fclose(file);
        }}"
    );
    let rust = format!(
        "fn main() {{
            let mut all = Vec::new();
            for [width, height] in {sizes:?} {{
                let (mipmaps, filter, wrap) = (u32::ilog2(width | height), a::Filter::Nearest, a::Wrap::Mirror);
                let texture = a::Texture {{ memory: 0x10000, width, height, mipmaps, filter, wrap }};
                let mut out = vec![0; texture.bytes() as usize];
                for level in 0..=mipmaps {{
                    let texels = 0..(width >> level).max(1) * (height >> level).max(1);
                    texture.fill(&mut out, level, &Vec::from_iter(texels.flat_map(|i| (i | (level + 1) << 24).to_le_bytes())));
                }}
                all.extend(out);
            }}
            std::fs::write(\"from-rust.bin\", all).unwrap();
        }}"
    );
    for target in ["vc4", "v3d71"] {
        let folder =
            Folder::new().with("main.c", &c).with("main.rs", &rust).with("alone.c", "#include \"support.h\"\n");
        let folder = folder.with("lib.rs", "#![no_std]\n//! Generated.\ninclude!(\"support.rs\");\n");
        for name in ["support.h", "support.rs"] {
            folder.run(&format!("support -t {target} -o {name}")).done();
        }
        folder.tool(&format!("cc -std=c99 {STRICT} -ffreestanding -c alone.c"));
        folder.tool(&format!("c++ -x c++ {STRICT} -c alone.c"));
        folder.tool("cc -std=c99 -O1 main.c -o from-c");
        folder.tool("rustc --edition 2021 -D warnings -D missing-docs --crate-type lib --crate-name a lib.rs");
        folder.tool("rustc --edition 2021 --extern a=liba.rlib main.rs -o from-rust");
        folder.tool("env ./from-c");
        folder.tool("env ./from-rust");
        let bytes = folder.read("from-c.bin");
        assert!(bytes == folder.read("from-rust.bin"));
        let mut rest = bytes.as_chunks::<4>().0;
        for size @ [width, height] in sizes {
            let places = places(target, size, u32::ilog2(width | height) as usize + 1);
            let base = (-places[places.len() - 1][0] as u64).next_multiple_of(4096) as i64;
            for (level, places) in (1..).zip(&places) {
                let holds = |(index, place): (u32, &i64)| {
                    rest[(base + place) as usize / 4] == u32::to_le_bytes(index | level << 24)
                };
                assert!((0..).zip(places).all(holds), "{target}: {width}x{height}, level {}", level - 1);
            }
            rest = &rest[(base as usize + top_level_bytes(target, size) + 64) / 4..];
        }
        assert!(rest.is_empty());
    }
}

fn top_level_bytes(target: &str, [width, height]: [u32; 2]) -> usize {
    match target {
        "vc4" => qpuc_packets::vc4::tiling::Surface::tiled(4, width, height).size() as usize,
        _ => qpuc_packets::tiling::Surface::tiled(4, width, height).size() as usize,
    }
}
