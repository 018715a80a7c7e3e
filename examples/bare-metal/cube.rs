//! The cube of `cube.c`, as a `no_std` library that allocates nothing. `GENERATED` names the folder in which these were run:
//!
//!     qpuc compile cube.vert cube.frag --target pi5 --depth-test -o cube.rs
//!     qpuc support --target pi5 -o support.rs
//!
//! On a Pi 3 it needs `--cfg vc4`, and on a Pi 5 `--cfg v3d71`.

#![no_std]

pub mod cube {
    include!(concat!(env!("GENERATED"), "/cube.rs"));
}

pub mod support {
    include!(concat!(env!("GENERATED"), "/support.rs"));
}

use support::{Filter, Frame, Job, Primitives, State, Texture, Wrap};

const TEXTURE_SIZE: u32 = 64;
const VERTICES: u32 = 24;
const VERTEX_BYTES: u32 = 32;
const INDICES: u32 = 36;

/// What the cube asks of the machine that it runs on.
pub trait Board {
    /// The GPU's address of new memory, which starts a page. The GPU reads ahead, so 1 KiB more must be there.
    fn allocate(&mut self, bytes: u32) -> u32;
    /// The memory from that address on, as the CPU sees it.
    fn memory(&mut self, address: u32) -> &mut [u8];
    /// On a Pi 5: bits 15:8 of the register `HUB_IDENT3`, such as 10 for V3D 7.1.10.
    fn revision(&self) -> u32;
}

/// Gives the address after the bytes.
fn write(board: &mut impl Board, address: u32, bytes: &[u8]) -> u32 {
    board.memory(address)[..bytes.len()].copy_from_slice(bytes);
    address + bytes.len() as u32
}

fn upload(board: &mut impl Board, bytes: &[u8]) -> u32 {
    let address = board.allocate(bytes.len() as u32);
    write(board, address, bytes);
    address
}

/// Four for each face: a position, a normal and texture coordinates.
fn make_vertices(board: &mut impl Board) -> u32 {
    let words: [_; VERTICES as usize] = core::array::from_fn(|vertex| {
        let (axis, side) = (vertex / 8, [-1.0, 1.0][vertex / 4 % 2]);
        let [u, v] = [vertex % 2, vertex / 2 % 2].map(|bit| bit as f32);
        let mut words = [0.0, 0.0, 0.0, 0.0, 0.0, 0.0, u, v];
        (words[axis], words[3 + axis]) = (side, side);
        (words[(axis + 1) % 3], words[(axis + 2) % 3]) = (side * (2.0 * u - 1.0), 2.0 * v - 1.0);
        words.map(f32::to_le_bytes)
    });
    upload(board, words.as_flattened().as_flattened())
}

/// Two triangles for each face.
fn make_indices(board: &mut impl Board) -> u32 {
    let index = |i: usize| (i as u16 / 6 * 4 + [0, 1, 2, 2, 1, 3][i % 6]).to_le_bytes();
    upload(board, core::array::from_fn::<_, { INDICES as usize }, _>(index).as_flattened())
}

/// Squares, with red that grows across and green that grows down.
fn make_texture(board: &mut impl Board) -> Texture {
    let pixels: [_; (TEXTURE_SIZE * TEXTURE_SIZE) as usize] = core::array::from_fn(|index| {
        let [x, y] = [index as u32 % TEXTURE_SIZE, index as u32 / TEXTURE_SIZE].map(|at| at as u8);
        if (x / 8 + y / 8) % 2 == 1 { [0xff; 4] } else { [4 * x, 4 * y, 0x80, 0xff] }
    });
    let (width, height) = (TEXTURE_SIZE, TEXTURE_SIZE);
    let mut texture = Texture { width, height, filter: Filter::Linear, wrap: Wrap::Clamp, ..Texture::default() };
    texture.memory = board.allocate(texture.bytes());
    texture.fill(board.memory(texture.memory), 0, pixels.as_flattened());
    texture
}

/// Puts the shaders in memory, with all that they read.
fn load_pipeline(board: &mut impl Board, frame: &Frame, state: &State, angle: f32) -> cube::Values {
    let (viewport, texture, vertices) = (frame.viewport(state), make_texture(board), make_vertices(board));
    let mut values = cube::Values {
        push_angle: angle,
        push_aspect: frame.width as f32 / frame.height as f32,
        viewport_scale: viewport.viewport_scale,
        depth_scale: viewport.depth_scale,
        depth_offset: viewport.depth_offset,
        position_address: vertices,
        position_stride: VERTEX_BYTES,
        normal_address: vertices + 12,
        normal_stride: VERTEX_BYTES,
        uv_address: vertices + 24,
        uv_stride: VERTEX_BYTES,
        vs_code: upload(board, &cube::VS_CODE),
        vs_bin_code: upload(board, &cube::VS_BIN_CODE),
        fs_code: upload(board, &cube::FS_CODE),
        ..cube::Values::ZERO
    };
    #[cfg(vc4)]
    {
        (values.albedo_texture_p0, values.albedo_texture_p1) = (texture.p0(), texture.p1());
    }
    #[cfg(not(vc4))]
    {
        (values.albedo_texture_state, values.albedo_sampler_state) = (texture.texture_state(), texture.sampler_state());
        (values.position_format, values.position_last_index) = (cube::POSITION_FORMAT, VERTICES - 1);
        (values.normal_format, values.normal_last_index) = (cube::NORMAL_FORMAT, VERTICES - 1);
        (values.uv_format, values.uv_last_index) = (cube::UV_FORMAT, VERTICES - 1);
    }

    // A block may hold addresses, even its own, so all are known before any is filled.
    values.vs_uniforms = board.allocate(values.fill_vs_uniforms().len() as u32);
    values.vs_bin_uniforms = board.allocate(values.fill_vs_bin_uniforms().len() as u32);
    values.fs_uniforms = board.allocate(values.fill_fs_uniforms().len() as u32);
    write(board, values.vs_uniforms, &values.fill_vs_uniforms());
    write(board, values.vs_bin_uniforms, &values.fill_vs_bin_uniforms());
    write(board, values.fs_uniforms, &values.fill_fs_uniforms());
    #[cfg(v3d71)]
    let record = values.fill_record(board.revision());
    #[cfg(not(v3d71))]
    let record = values.fill_record();
    values.record = upload(board, &record);
    values
}

/// Prepares a frame for the 32-bit pixels at this address. `pitch` is the bytes from one row to the next.
pub fn draw_cube(board: &mut impl Board, pixels: u32, [width, height]: [u32; 2], pitch: u32, angle: f32) -> Job {
    let mut frame = Frame { width, height, color: pixels, pitch, background: 0xff40_2010, ..Frame::default() };
    frame.memory = board.allocate(frame.bytes());
    frame.fill(board.memory(frame.memory));

    let state = State::from(support::compiled_for!(cube));
    let values = load_pipeline(board, &frame, &state, angle);
    let indices = make_indices(board);

    let list: [&[u8]; 5] = [
        &frame.binning_start(),
        &frame.state(&state),
        &values.fill_packets(),
        &support::indexed_draw(Primitives::Triangles, indices, INDICES, VERTICES as u16 - 1),
        &support::binning_end(),
    ];
    let start = board.allocate(support::PAGE);
    frame.job(start, list.into_iter().fold(start, |end, packets| write(board, end, packets)))
}
