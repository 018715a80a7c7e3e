//! The layer's packets and records on V3D: one RGBA8 target and 24-bit depth, in tiles of 64x64.

use super::piece::{Gaps, Piece};
use super::{BINNING_START, DRAW, INDEXED_DRAW, Parts, STATE};
use qpuc_packets::control::binning::{BinningConfig, DrawIndexed, IndexType, Layers};
use qpuc_packets::control::rendering::{
    BlockSize, ChannelType, Clamp, ClampedType, ClearTile, DepthStencilClear, DepthType, PrimitiveKind,
    RenderingConfig, SupertileConfig, TargetConfig, TargetTypeByte, TargetTypes, TileBuffer, TileListBlockSize,
    TileListFormat, TileTransfer,
};
use qpuc_packets::control::state::{DepthRange, Raster, SampleState};
use qpuc_packets::control::{Byte, Float, Packet, WordBody};
use qpuc_packets::table::{Record, Version};
use qpuc_packets::target::TargetFormat;
use qpuc_packets::texture::{SamplerState, Swizzle, TextureState, TextureType, Wrap};

const FIRST_BLOCK: BlockSize = BlockSize::Bytes128;
/// A tile is `8 << TILE_LOG` pixels each way.
const TILE_LOG: u32 = 3;
const SIZE: Gaps = &[("width", "width"), ("height", "height")];
const CLEAR: Packet = Packet::ClearTile(ClearTile { color: true, depth_stencil: true });
const ZERO: WordBody = WordBody { value: 0 };

pub fn parts(version: Version) -> Parts {
    let piece = |name, arguments| Piece::new(version, name, arguments);
    let indexed = DrawIndexed { index_type: IndexType::U16, ..Default::default() };
    let pieces = vec![
        binning_start(piece("binning_start", BINNING_START)),
        state(piece("state", STATE)),
        piece("draw", DRAW).packet(
            Packet::DrawArrays(Default::default()),
            &[("topology", "topology"), ("vertices", "count"), ("first", "first")],
        ),
        piece("indexed_draw", INDEXED_DRAW)
            .packet(Packet::IndexBuffer(Default::default()), &[("address", "address"), ("size", "2 * count")])
            .packet(Packet::DrawIndexed(indexed), &[("topology", "topology"), ("indices", "count")]),
        piece("binning_end", "").fixed([Packet::Flush]),
        render_start(
            piece("render_start", "width height background across down side columns rows lists start end"),
            version,
        ),
        piece("supertile", "column row")
            .packet(Packet::RenderSupertile(Default::default()), &[("column", "column"), ("row", "row")]),
        piece("render_end", "").fixed([Packet::EndOfRendering]),
        tile_program(piece("tile_program", "color pitch")),
        texture_state(piece("texture_state", "base total width height mipmaps uif padding swaps_banks")),
        sampler_state(piece("sampler_state", "nearest wrap")),
    ];
    let numbers = vec![
        ("max_size", 4096),
        ("max_vertices", 1 << 24),
        ("tile_state", 256),
        ("first_block", FIRST_BLOCK.bytes()),
        ("repeat", Wrap::Repeat as u32),
        ("clamp", Wrap::Clamp as u32),
        ("mirror", Wrap::Mirror as u32),
    ];
    Parts { templates: [include_str!("c/v3d.h"), include_str!("rust/v3d.in")], pieces, numbers }
}

fn binning_start(piece: Piece) -> Piece {
    let config = BinningConfig {
        first_block: FIRST_BLOCK,
        targets: 1,
        tile_width_log: TILE_LOG,
        tile_height_log: TILE_LOG,
        width: 1,
        height: 1,
        ..Default::default()
    };
    piece.fixed([Packet::Layers(Layers { layers: 1 })]).packet(Packet::BinningConfig(config), SIZE).fixed([
        Packet::FlushVertexCache,
        Packet::OcclusionCounter(ZERO),
        Packet::StartBinning,
    ])
}

fn state(piece: Piece) -> Piece {
    let raster = &[
        ("draw_front", "front"),
        ("draw_back", "back"),
        ("depth_test", "comparison"),
        ("depth_write", "depth_write"),
        ("first_vertex_provokes", "1 - opengl"),
        // From -W for OpenGL, and otherwise from 0.
        ("depth_clip", "2 - opengl"),
    ];
    piece
        .packet(Packet::Raster(Raster { front_is_clockwise: true, ..Default::default() }), raster)
        .fixed([
            Packet::SampleState(SampleState { mask: 0xf, coverage: 1.0 }),
            // A geometry shader may make points or lines of triangles.
            Packet::PointSize(Float { value: 1.0 }),
            Packet::LineWidth(Float { value: 1.0 }),
            Packet::ProtectedChannels(ZERO),
            Packet::BlendEnables(Byte { value: 0 }),
        ])
        .packet(Packet::Scissor(Default::default()), SIZE)
        .packet(Packet::ViewportCentre(Default::default()), &[("fine_x", "128 * width"), ("fine_y", "128 * height")])
        .packet(Packet::ViewportScale(Default::default()), &[("x", "scale_x"), ("y", "scale_y")])
        .packet(Packet::DepthTransform(Default::default()), &[("scale", "depth_scale"), ("offset", "depth_offset")])
        .fixed([Packet::DepthPlanes(DepthRange { min: 0.0, max: 1.0 })])
}

fn render_start(piece: Piece, version: Version) -> Piece {
    let config = RenderingConfig {
        targets: 1,
        no_early_depth: true,
        depth_type: DepthType::Unorm24,
        tile_width_log: TILE_LOG,
        tile_height_log: TILE_LOG,
        ..Default::default()
    };
    let supertiles = SupertileConfig { width_in_tiles: 1, height_in_tiles: 1, list_sets: 1, ..Default::default() };
    let division = &[
        ("width_in_tiles", "side"),
        ("height_in_tiles", "side"),
        ("supertiles_across", "columns"),
        ("supertiles_down", "rows"),
        ("tiles_across", "across"),
        ("tiles_down", "down"),
    ];
    let empty_tile = [Packet::StartTile(Default::default()), Packet::EndOfLoads, Packet::StoreTile(Default::default())];
    color_target(piece.packet(Packet::RenderingConfig(config), SIZE), version)
        .fixed([
            Packet::DepthStencilClear(DepthStencilClear { stencil: 0, depth: 1.0 }),
            Packet::TileListBlockSize(TileListBlockSize { first_block: FIRST_BLOCK, chained: true }),
        ])
        .packet(Packet::SupertileConfig(supertiles), division)
        // The first empty tile clears the tile buffer, and the second lets the configuration settle (GFXH-1742).
        .fixed(empty_tile)
        .fixed([CLEAR, Packet::EndOfTile])
        .fixed(empty_tile)
        .fixed([Packet::EndOfTile, Packet::FlushVertexCache])
        .packet(Packet::TileListBase(Default::default()), &[("address", "lists")])
        .packet(Packet::TileProgram(Default::default()), &[("start", "start"), ("end", "end")])
}

fn color_target(piece: Piece, version: Version) -> Piece {
    if version.quirks().has_target_configs {
        // Two rows of four-byte pixels, in units of 16 bytes.
        let (stride, channels) = ((8 << TILE_LOG) / 2, ClampedType(ChannelType::Unorm8, Clamp::None));
        let config = TargetConfig { stride, channels, ..Default::default() };
        return piece.packet(Packet::TargetConfig(config), &[("clear", "background")]);
    }
    let mut bytes = Vec::new();
    let target = TargetTypeByte { channels: ChannelType::Unorm8, ..Default::default() };
    target.pack(version, &mut bytes).expect("each field is an enumerant");
    piece
        .packet(Packet::ClearColorLow(Default::default()), &[("low", "background")])
        .fixed([Packet::TargetTypes(TargetTypes { bytes: bytes[0].into() })])
}

fn tile_program(piece: Piece) -> Piece {
    let store = TileTransfer { buffer: TileBuffer::Color(0), format: TargetFormat::Rgba8, ..Default::default() };
    piece
        .fixed([
            Packet::StartImplicitTile,
            Packet::EndOfLoads,
            Packet::TileListFormat(TileListFormat { kind: PrimitiveKind::Triangles }),
            Packet::SetInstance(ZERO),
            Packet::DrawTile(Byte { value: 0 }),
        ])
        .packet(Packet::StoreTile(store), &[("pitch", "pitch"), ("address", "color")])
        .fixed([CLEAR, Packet::EndOfTile, Packet::Return])
}

fn texture_state(piece: Piece) -> Piece {
    let state = TextureState {
        depth: 1,
        texture_type: TextureType::Rgba8,
        red: Swizzle::Red,
        green: Swizzle::Green,
        blue: Swizzle::Blue,
        alpha: Swizzle::Alpha,
        chroma_offset_x: true,
        chroma_offset_y: true,
        ..Default::default()
    };
    let gaps = &[
        ("base", "base"),
        ("layer_stride", "total / 64"),
        ("width", "width"),
        ("height", "height"),
        ("last_level", "mipmaps"),
        ("extended", "uif"),
        ("strictly_uif", "uif"),
        ("uif_padding", "padding"),
        ("uif_xor", "swaps_banks"),
        ("cb_base", "base"),
        ("cr_base", "base"),
    ];
    piece.record(state, gaps)
}

fn sampler_state(piece: Piece) -> Piece {
    let gaps = &[
        ("magnify_nearest", "nearest"),
        ("minify_nearest", "nearest"),
        ("mip_nearest", "nearest"),
        ("wrap_s", "wrap"),
        ("wrap_t", "wrap"),
    ];
    piece.record(SamplerState { max_lod: 15 << 8, ..Default::default() }, gaps)
}
