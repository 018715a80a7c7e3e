//! Draws: the payload, varyings, the tile buffer and textures.

use super::assert_refused;
use super::scene::{CLEAR, COLOR, DEPTH, SIZE, Scene, TEXTURE};
use crate::harness::{Test, bytes};
use qpuc_emu::Gpu;
use qpuc_emu::Version::Vc4;
use qpuc_packets::comparison::Comparison;
use qpuc_packets::control::state::StencilOp;
use qpuc_packets::table::Record;
use qpuc_packets::vc4::control::{ShortMask, StencilSetup};
use qpuc_packets::vc4::job::{Attachment, PixelFormat};
use qpuc_packets::vc4::texture::{ExtrasKind, LookupExtras, Minify, TextureConfig, Wrap};
use qpuc_packets::vc4::tiling::Tiling;

const VARYING: &str = "fmul r0, vary, ra15 | fadd r0, r0, r5";
const WHITE: &str = "mov tlb_color_all, -1";

fn words(record: &impl Record) -> Vec<u32> {
    let mut packed = Vec::new();
    record.pack(Vc4, &mut packed).unwrap();
    packed.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word)).collect()
}

#[test]
fn every_pixel_is_shaded_once_with_its_own_position() {
    let mut scene = Scene::new();
    let text = "mov r1, y_pix | shl r1, r1, 8 | sig_color_load add r1, r1, x_pix | add tlb_color_all, r1, r4";
    scene.draw(text, &[]).unwrap();
    assert!(
        (0..SIZE * SIZE).all(|i| scene.pixel(COLOR, i % SIZE, i / SIZE) == Some(CLEAR + ((i / SIZE) << 8) + i % SIZE))
    );
}

#[test]
fn a_varying_is_interpolated_also_across_what_clipping_cuts() {
    let mut scene = Scene::new();
    scene.record.varyings = 1;
    (scene.vertices[1][2], scene.vertices[3][2]) = (2.0, 2.0);
    scene.draw(&format!("{VARYING} | mov tlb_color_all, r0"), &[]).unwrap();
    let found = f32::from_bits(scene.pixel(COLOR, 35, 70).unwrap());
    assert!((found - 35.5 / SIZE as f32).abs() < 1e-6, "{found}");
    assert_eq!(scene.pixel(COLOR, 36, 70), Some(CLEAR));
}

#[test]
fn the_z_write_runs_the_depth_and_stencil_tests() {
    let mut scene = Scene::new();
    (scene.raster.depth_test, scene.raster.depth_write) = (Comparison::Less, true);
    scene.frame.clear.as_mut().unwrap().depth = 40;
    let stencil = StencilSetup {
        test: Comparison::Always,
        on_pass: StencilOp::IncrementAndWrap,
        on_depth_fail: StencilOp::Invert,
        write_mask: ShortMask::Bits4,
        front: true,
        back: true,
        ..StencilSetup::default()
    };
    scene.draw(&format!("mov tlb_stencil_setup, uni | mov tlb_z, x_pix | {WHITE}"), &words(&stencil)).unwrap();
    assert_eq!([39, 40].map(|x| scene.pixel(COLOR, x, 5)), [Some(!0), Some(CLEAR)]);
    assert_eq!([39, 41].map(|x| scene.pixel(DEPTH, x, 5)), [Some(39 << 8 | 4), Some(40 << 8 | 12)]);
}

#[test]
fn a_condition_discards() {
    let mut scene = Scene::new();
    scene.raster.depth_write = true;
    scene.draw("and.sf -, x_pix, 1 | mov.zs tlb_z, rb15 | mov.zs tlb_color_all, 7", &[]).unwrap();
    assert_eq!([0, 1].map(|x| scene.pixel(COLOR, x, 0)), [Some(7), Some(CLEAR)]);
    assert_eq!([0, 1].map(|x| scene.pixel(DEPTH, x, 0)), [Some(0x8000_0003), Some(0xffff_ff03)]);
}

#[test]
fn samples_are_written_in_turn_stored_and_resolved() {
    let mut scene = Scene::new();
    (scene.frame.multisampled, scene.frame.color_samples_write) = (true, Some(TEXTURE));
    scene.draw("mov tlb_color_ms, 1 | mov tlb_color_ms, 3 | mov tlb_color_ms, 5 | mov tlb_color_ms, 15", &[]).unwrap();
    assert_eq!(scene.pixel(COLOR, 70, 3), Some(6));
    assert_eq!([0, 16, 32, 48].map(|offset| scene.test.word(TEXTURE + 4 + offset)), [1, 3, 5, 15].map(Some));
}

#[test]
fn a_tile_is_undefined_unless_it_is_cleared_or_loaded() {
    let mut scene = Scene::new();
    let narrow = Some(Attachment { address: TEXTURE, tiling: Tiling::T, format: PixelFormat::Rgb565 });
    let wide = std::mem::replace(&mut scene.frame.color_write, narrow);
    scene.draw("load_imm tlb_color_all, 0x001080ff", &[]).unwrap();
    assert_eq!(scene.test.word(TEXTURE), Some(0xfc02_fc02));
    (scene.frame.clear, scene.frame.color_read, scene.frame.color_write) = (None, narrow, wide);
    scene.draw("nop", &[]).unwrap();
    assert_eq!([scene.pixel(COLOR, 71, 71), scene.pixel(DEPTH, 71, 71)], [Some(0xff10_82ff), None]);
}

/// Draws with a 4x4 texture whose level 0 holds `16 x`, and level 1 holds 200. The varying is in r0.
fn textured(config: TextureConfig, lookup: &str, extras: &[u32]) -> Scene {
    let mut scene = Scene::new();
    (scene.record.varyings, scene.record.single_threaded) = (1, false);
    scene
        .test
        .gpu
        .write(TEXTURE - 64, &bytes(&[[200; 16], std::array::from_fn(|i| 16 * (i as u32 % 4))].concat()))
        .unwrap();
    let config = TextureConfig { base: TEXTURE, width: 4, height: 4, last_level: 1, ..config };
    let text = format!("{VARYING} | {lookup} | LAST | load_tmu0 | mov tlb_color_all, r4");
    scene.draw(&text, &[words(&config).as_slice(), extras].concat()).unwrap();
    scene
}

#[test]
fn textures_filter_wrap_and_choose_a_level() {
    let at = |scene: Scene| [0, 36].map(|x| scene.pixel(COLOR, x, 9).unwrap());
    let (plain, lookup) = (TextureConfig::default(), "mov tmu0_t, 0.5 | mov tmu0_s, r0");
    assert_eq!(at(textured(plain, lookup, &[])), [23, 24]);
    assert_eq!(at(textured(TextureConfig { wrap_s: Wrap::Clamp, ..plain }, lookup, &[])), [0, 24]);
    assert_eq!(at(textured(TextureConfig { magnify_nearest: true, ..plain }, lookup, &[])), [0, 32]);
    let bordered = TextureConfig { wrap_s: Wrap::Border, ..plain };
    assert_eq!(at(textured(bordered, &format!("mov tmu0_r, 15 | {lookup}"), &[0])), [7, 24]);

    let mipmapped = TextureConfig { minify: Minify::LinearNearest, ..plain };
    assert_eq!(at(textured(mipmapped, "mov tmu0_t, 0.5 | fmul tmu0_s, r0, 32.0", &[])), [200, 200]);
    let explicit = words(&LookupExtras { explicit_lod: true, kind: ExtrasKind::CubeAndLod, cube_stride: 0 });
    assert_eq!(at(textured(mipmapped, "mov tmu0_t, 0.5 | mov tmu0_b, 1.0 | mov tmu0_s, r0", &explicit)), [200, 200]);
}

#[test]
fn a_cube_s_face_lies_a_stride_further_on() {
    let mut scene = Scene::new();
    scene.test.gpu.write(TEXTURE + 4 * 0x2000, &bytes(&[77])).unwrap();
    let config = TextureConfig { base: TEXTURE, width: 1, height: 1, cube: true, ..TextureConfig::default() };
    let extras = LookupExtras { kind: ExtrasKind::CubeAndLod, cube_stride: 2, explicit_lod: false };
    let text = "mov tmu0_r, 1.0 | mov tmu0_t, 0.5 | mov tmu0_s, 0 | load_tmu0 | mov tlb_color_all, r4";
    scene.draw(text, &[words(&config), words(&extras)].concat()).unwrap();
    assert_eq!(scene.pixel(COLOR, 3, 3), Some(77));
}

#[test]
fn a_switch_destroys_the_accumulators() {
    let mut scene = Scene::new();
    scene.record.single_threaded = false;
    scene.draw("mov r0, 1 | LAST | mov tlb_color_all, r0", &[]).unwrap();
    assert_eq!(scene.pixel(COLOR, 0, 0), None);
}

#[test]
fn what_would_only_pass_by_luck_is_an_error() {
    type Change = fn(&mut Scene);
    let threaded: Change = |scene| scene.record.single_threaded = false;
    let cases: [(Change, &str, &str); 11] = [
        (|scene| scene.raster.depth_write = true, WHITE, "rule H18"),
        (|_| (), "mov tlb_color_all, 0 | mov tlb_z, rb15", "rule H18"),
        (|scene| scene.record.varyings = 1, WHITE, "rule VA7"),
        (|scene| scene.record.vertex_input_bytes = 36, WHITE, "rule H33"),
        (|scene| scene.record.point_size_in_vertex = true, WHITE, "rule VP3"),
        (|scene| scene.frame.multisampled = true, "sig_color_load", "rule TB1"),
        (|scene| (scene.raster.depth_write, scene.raster.early_depth_test) = (true, true), "mov tlb_z, 0", "rule TB3"),
        (threaded, WHITE, "rule H19"),
        (threaded, "mov ra16, 0 | LAST", "rule TH1"),
        (threaded, "mov tmu0_s, 0 | load_tmu0 | LAST", "rule H23"),
        (|_| (), "mov.sf -, r0 | mov.zs tlb_color_all, 0", "an undefined value decides whether to write a colour"),
    ];
    for (change, text, cause) in cases {
        let mut scene = Scene::new();
        change(&mut scene);
        assert_refused(scene.draw(text, &[]), cause);
    }
}

#[test]
fn a_loop_that_only_the_vertices_would_end_is_an_error() {
    let mut scene = Scene { test: Test::on(Gpu::new(Vc4)), ..Scene::new() };
    // It counts up to W, which is 1 in every vertex.
    scene.before_binning =
        "mov ra4, 0 | mov rb0, ra3 | top: fadd ra4, ra4, 1.0 | nop | fsub.sf -, ra4, rb0 | branch.any_ns top | SLOTS";
    assert_refused(scene.draw(WHITE, &[]), "rule EL1");
}
