//! A program's own render list. The lists are written as bytes, with the numbers of Linux's `vc4_packet.h`.

use super::assert_refused;
use super::scene::{CLEAR, COLOR, DEPTH, SIZE, Scene};
use qpuc_emu::job::{Cl, Submit};

const LISTS: u32 = 0xa_0000;
const STATES: u32 = 0xa_1000;
const RENDER_LIST: u32 = 0xa_2000;
const SHADER: &str = "mov r1, y_pix | shl r1, r1, 8 | sig_color_load add r1, r1, x_pix | add tlb_color_all, r1, r4";

fn packet(opcode: u8, fields: &[(u32, usize)]) -> Vec<u8> {
    let body = fields.iter().flat_map(|&(value, bytes)| value.to_le_bytes().into_iter().take(bytes));
    [opcode].into_iter().chain(body).collect()
}

fn tile(index: u32) -> Vec<u8> {
    packet(115, &[(index % 2, 1), (index / 2, 1)])
}

/// Four packets of setup, the wait, and then three for each tile.
fn packets() -> Vec<Vec<u8>> {
    let mut all = vec![
        packet(114, &[(CLEAR, 4), (CLEAR, 4), (0xff_ffff, 4), (3, 1)]),
        tile(0),
        packet(28, &[(0, 2), (0, 4)]),
        packet(113, &[(COLOR, 4), (SIZE, 2), (SIZE, 2), (1 << 2, 2)]),
        vec![8],
    ];
    for index in 0..4 {
        all.extend([tile(index), packet(17, &[(LISTS + 32 * index, 4)]), vec![if index == 3 { 25 } else { 24 }]]);
    }
    all
}

fn run(edit: impl FnOnce(&mut Vec<Vec<u8>>)) -> Result<Scene, String> {
    let (mut scene, mut all) = (Scene::new(), packets());
    scene.prepare(SHADER, &[]);
    edit(&mut all);
    let (list, gpu, (bcl_start, bcl_end)) =
        (all.concat(), &mut scene.test.gpu, (scene.frame.bcl_start, scene.frame.bcl_end));
    gpu.write(bcl_start, &packet(112, &[(LISTS, 4), (4096, 4), (STATES, 4), (2, 1), (2, 1), (1 << 2, 1)])).unwrap();
    gpu.write(RENDER_LIST, &list).unwrap();
    let lists =
        Cl { bcl_start, bcl_end, rcl_start: RENDER_LIST, rcl_end: RENDER_LIST + list.len() as u32, ..Cl::default() };
    gpu.submit(&Submit::Cl(lists)).map_err(|error| error.to_string())?;
    Ok(scene)
}

fn is_shaded_over(scene: &Scene, background: u32) -> bool {
    (0..SIZE * SIZE).all(|i| scene.pixel(COLOR, i % SIZE, i / SIZE) == Some(background + ((i / SIZE) << 8) + i % SIZE))
}

#[test]
fn the_configuration_comes_before_or_after_the_first_clear() {
    assert!(is_shaded_over(&run(|_| {}).unwrap(), CLEAR));
    assert!(is_shaded_over(&run(|all| all[..4].rotate_right(1)).unwrap(), CLEAR));
}

#[test]
fn without_a_store_of_nothing_the_first_tile_is_undefined() {
    let scene = run(|all| drop(all.drain(1..3))).unwrap();
    assert_eq!([0, 64].map(|x| scene.pixel(COLOR, x, 0)), [None, Some(CLEAR + 64)]);
}

#[test]
fn depth_is_stored_and_colour_is_loaded() {
    let scene = run(|all| {
        // The first tile's depth, and then its colour, which the first store has kept.
        all.splice(7..7, [packet(28, &[(2 | 1 << 13, 2), (DEPTH, 4)]), tile(0)]);
        // The memory of the second tile holds zeros.
        all.insert(10, packet(29, &[(1, 2), (COLOR, 4)]));
    });
    let scene = scene.unwrap();
    assert_eq!(scene.pixel(DEPTH, 5, 5), Some(0xffff_ff03));
    assert_eq!([5, 65].map(|x| scene.pixel(COLOR, x, 0)), [Some(CLEAR + 5), Some(65)]);
}

#[test]
fn what_would_hang_or_misdraw_a_board_is_refused() {
    let refused = |edit: fn(&mut Vec<Vec<u8>>), message| assert_refused(run(edit).map(drop), message);
    refused(|all| all[16] = vec![24], "no store of the render list ends the frame");
    refused(|all| all.insert(4, vec![8]), "a semaphore that nothing increments");
    refused(|all| all.swap(6, 9), "tile (0, 0) calls 0x000a0020, and its list starts at 0x000a0000");
    refused(|all| all.insert(8, vec![24]), "each store needs a StartTile");
    refused(|all| all[5] = tile(4), "tile (0, 2) is outside the frame's 2x2");
    refused(|all| all[3][5] = 200, "disagree on the frame's tiles");
    refused(|all| all.insert(5, packet(16, &[(STATES, 4)])), "the control list at 0x000a1000");
}
