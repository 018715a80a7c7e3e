//! The layer's packets and records on VC4. The render list has the packets of Linux's, in the same order.

use super::piece::{Gaps, Piece};
use super::{BINNING_START, DRAW, INDEXED_DRAW, Parts, STATE};
use qpuc_packets::control::binning::IndexType;
use qpuc_packets::control::state::DepthTransform;
use qpuc_packets::table::Version;
use qpuc_packets::vc4::control::{BinningConfig, DrawIndexed, MAX_VERTICES, Packet, Raster, TILE_STATE_BYTES};
use qpuc_packets::vc4::job::MAX_SIZE;
use qpuc_packets::vc4::rendering::{self, ClearValues};
use qpuc_packets::vc4::texture::{ExtrasKind, LookupExtras, Minify, TextureConfig, Wrap};

const SIZE: Gaps = &[("width", "width"), ("height", "height")];

fn piece(name: &'static str, arguments: &'static str) -> Piece {
    Piece::new(Version::Vc4, name, arguments)
}

pub fn parts() -> Parts {
    let indexed = DrawIndexed { index_type: IndexType::U16, ..Default::default() };
    let texture = &[
        ("base", "base"),
        ("last_level", "mipmaps"),
        ("width", "width"),
        ("height", "height"),
        ("minify", "minify"),
        ("magnify_nearest", "nearest"),
        ("wrap_s", "wrap"),
        ("wrap_t", "wrap"),
    ];
    let mut pieces = vec![
        binning_start(),
        state(),
        piece("draw", DRAW).packet(
            Packet::DrawArrays(Default::default()),
            &[("topology", "topology"), ("vertices", "count"), ("first", "first")],
        ),
        piece("indexed_draw", INDEXED_DRAW).packet(
            Packet::DrawIndexed(indexed),
            &[("topology", "topology"), ("indices", "count"), ("address", "address"), ("largest_index", "largest")],
        ),
        piece("binning_end", "").fixed([Packet::IncrementSemaphore, Packet::Flush]),
        piece("texture_words", "base mipmaps width height minify nearest wrap explicit_lod")
            .record(TextureConfig::default(), texture)
            .record(
                LookupExtras { kind: ExtrasKind::CubeAndLod, ..Default::default() },
                &[("explicit_lod", "explicit_lod")],
            ),
    ];
    pieces.extend(render_list());
    let numbers = vec![
        ("max_size", MAX_SIZE),
        // The chip miscounts a draw of more (GFXH-515).
        ("max_vertices", MAX_VERTICES - 1),
        ("tile_state", TILE_STATE_BYTES),
        ("first_block", 32),
        ("repeat", Wrap::Repeat as u32),
        ("clamp", Wrap::Clamp as u32),
        ("mirror", Wrap::Mirror as u32),
        ("linear", Minify::Linear as u32),
        ("nearest", Minify::Nearest as u32),
        ("linear_mipmaps", Minify::LinearLinear as u32),
        ("nearest_mipmaps", Minify::NearestNearest as u32),
    ];
    Parts { templates: [include_str!("c/vc4.h"), include_str!("rust/vc4.in")], pieces, numbers }
}

fn binning_start() -> Piece {
    // A tile's list starts with 32 bytes, and grows by 128.
    let config = BinningConfig { clears_tile_state: true, first_block: 0, later_blocks: 2, ..Default::default() };
    let gaps = &[
        ("list_memory", "lists"),
        ("list_memory_bytes", "list_bytes"),
        ("tile_state", "states"),
        ("tiles_across", "across"),
        ("tiles_down", "down"),
    ];
    piece("binning_start", BINNING_START)
        .packet(Packet::BinningConfig(config), gaps)
        .fixed([Packet::StartBinning, Packet::TileListFormat(Default::default())])
}

fn state() -> Piece {
    let raster =
        &[("draw_front", "front"), ("draw_back", "back"), ("depth_test", "comparison"), ("depth_write", "depth_write")];
    piece("state", STATE)
        .packet(Packet::Raster(Raster { front_is_clockwise: true, ..Default::default() }), raster)
        .packet(Packet::Scissor(Default::default()), SIZE)
        .packet(Packet::ViewportCentre(Default::default()), &[("x", "8 * width"), ("y", "8 * height")])
        .packet(Packet::ViewportScale(Default::default()), &[("x", "scale_x"), ("y", "scale_y")])
        // The clipper's Z runs from -1 to 1, whatever the shader's does.
        .fixed([Packet::DepthTransform(DepthTransform { scale: 0.5, offset: 0.5 })])
}

fn render_list() -> [Piece; 6] {
    use rendering::Packet;
    let clear = ClearValues { depth: 0xff_ffff, ..Default::default() };
    let frame = &[("address", "color"), ("width", "width"), ("height", "height")];
    [
        piece("render_start", "width height color background")
            .packet(Packet::ClearValues(clear), &[("color", "background"), ("color_again", "background")])
            // A store of nothing clears the tile buffer for the first tile.
            .fixed([Packet::StartTile(Default::default()), Packet::Store(Default::default())])
            .packet(Packet::RenderingConfig(Default::default()), frame),
        piece("start_tile", "column row")
            .packet(Packet::StartTile(Default::default()), &[("column", "column"), ("row", "row")]),
        piece("wait", "").fixed([Packet::WaitForBinning]),
        piece("draw_tile", "list").packet(Packet::Call(Default::default()), &[("value", "list")]),
        piece("store", "").fixed([Packet::StoreColor]),
        piece("last_store", "").fixed([Packet::StoreColorAndEnd]),
    ]
}
