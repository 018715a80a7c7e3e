//! Bodies of the packets that configure the tile buffer, walk the tiles, and load and store them.

use crate::table::{ABSENT, Field, Version, bit, bits, count, field_enums, records, top};
use crate::target::TargetFormat;
use crate::tiling::Tiling;

field_enums! {
    /// The size of a block of a tile's list.
    pub enum BlockSize { Bytes64 = 0, Bytes128 = 1, Bytes256 = 2 }

    /// The room that a sample of a render target has in the tile buffer.
    pub enum PixelSize { Bits32 = 0, Bits64 = 1, Bits128 = 2 }

    /// How the tile buffer holds a render target's channels.
    pub enum ChannelType { I8 = 0, U8 = 1, Unorm8 = 2, I16 = 4, U16 = 5, F16 = 6, I32 = 8, U32 = 9, F32 = 10 }

    /// What happens to a shader's colour on its way into the tile buffer.
    pub enum Clamp { None = 0, ZeroToOne = 1, Positive = 2, Integer = 3 }

    pub enum DepthType { F32 = 0, Unorm24 = 1, Unorm16 = 2 }

    /// Which samples a load or a store moves.
    pub enum Samples {
        First = 0,
        Average = 1,
        /// Memory holds an image of twice the width and height.
        All = 3,
    }

    pub enum PrimitiveKind { Points = 0, Lines = 1, Triangles = 2 }
}

impl BlockSize {
    pub fn bytes(self) -> u32 {
        64 << self as u32
    }
}

impl PixelSize {
    pub fn bytes(self) -> u32 {
        4 << self as u32
    }
}

/// A part of the tile buffer.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum TileBuffer {
    #[default]
    None,
    Color(u8),
    Depth,
    Stencil,
    DepthAndStencil,
}

impl Field for TileBuffer {
    fn to_bits(self) -> u32 {
        match self {
            Self::Color(target) => target.into(),
            Self::None => 8,
            Self::Depth => 9,
            Self::Stencil => 10,
            Self::DepthAndStencil => 11,
        }
    }

    fn from_bits(bits: u32, _: u32) -> Option<Self> {
        let others = [Self::None, Self::Depth, Self::Stencil, Self::DepthAndStencil];
        (0..8).map(Self::Color).chain(others).find(|buffer| buffer.to_bits() == bits)
    }
}

/// A channel type with its clamp, which 7.1 gives one code.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct ClampedType(pub ChannelType, pub Clamp);

impl ClampedType {
    const CODES: [(u32, ChannelType, Clamp); 17] = [
        (0, ChannelType::I8, Clamp::None),
        (1, ChannelType::I16, Clamp::None),
        (2, ChannelType::I32, Clamp::None),
        (4, ChannelType::U8, Clamp::None),
        (5, ChannelType::U16, Clamp::None),
        (6, ChannelType::U32, Clamp::None),
        (8, ChannelType::Unorm8, Clamp::None),
        (9, ChannelType::F16, Clamp::None),
        (10, ChannelType::F32, Clamp::None),
        (16, ChannelType::I8, Clamp::Integer),
        (17, ChannelType::I16, Clamp::Integer),
        (18, ChannelType::I32, Clamp::Integer),
        (20, ChannelType::U8, Clamp::Integer),
        (21, ChannelType::U16, Clamp::Integer),
        (22, ChannelType::U32, Clamp::Integer),
        (24, ChannelType::F16, Clamp::ZeroToOne),
        (25, ChannelType::F16, Clamp::Positive),
    ];
}

impl Field for ClampedType {
    fn to_bits(self) -> u32 {
        Self::CODES.iter().find(|row| Self(row.1, row.2) == self).map_or(u32::MAX, |row| row.0)
    }

    fn from_bits(bits: u32, _: u32) -> Option<Self> {
        Self::CODES.iter().find(|row| row.0 == bits).map(|row| Self(row.1, row.2))
    }
}

records! {
    /// The first of the configuration packets.
    pub struct RenderingConfig[8] {
        targets: u32 = count(4, 4);
        width: u32 = bits(8, 16);
        height: u32 = bits(24, 16);
        largest_pixel: PixelSize = bits(40, 2), ABSENT;
        multisampled: bool = bit(42);
        double_buffered: bool = bit(43);
        early_depth_prefers_greater: bool = bit(45);
        no_early_depth: bool = bit(46);
        depth_type: DepthType = bits(47, 4);
        /// Clears depth and stencil ahead of each tile.
        early_depth_stencil_clear: bool = bit(51);
        tile_width_log: u32 = ABSENT, bits(52, 3);
        tile_height_log: u32 = ABSENT, bits(55, 3);
    }

    pub struct TargetTypes[8] {
        bytes: u32 = bits(4, 32);
    }

    pub struct TargetTypeByte[1] {
        size: PixelSize = bits(0, 2);
        channels: ChannelType = bits(2, 4);
        clamp: Clamp = bits(6, 2);
    }

    pub struct TargetConfig[8] {
        target: u32 = bits(3, 3);
        /// Where the target starts in the tile buffer, in units of 64 bytes.
        base: u32 = bits(7, 11);
        /// The size of two rows, in units of 16 bytes.
        stride: u32 = count(18, 7);
        size: PixelSize = bits(25, 2);
        channels: ClampedType = bits(27, 5);
        /// The first word of the clear colour.
        clear: u32 = bits(32, 32);
    }

    /// The clear colour is up to 128 bits in the tile buffer's own form, cut as [`clear_color_cuts`] says.
    pub struct ClearColorLow[8] {
        target: u32 = bits(4, 4);
        low: u32 = bits(8, 32);
        high: u32 = bits(40, 24);
    }

    pub struct ClearColorMiddle[8] {
        target: u32 = bits(4, 4), bits(3, 3);
        low: u32 = bits(8, 32), bits(24, 32);
        high: u32 = bits(40, 24), bits(56, 8);
    }

    pub struct ClearColorHigh[8] {
        target: u32 = bits(4, 4), bits(3, 3);
        low: u32 = bits(8, 16), bits(8, 32);
        high: u32 = ABSENT, bits(40, 24);
        padded_height_in_blocks: u32 = bits(40, 13), ABSENT;
    }

    /// The last of the configuration packets.
    pub struct DepthStencilClear[8] {
        stencil: u32 = bits(8, 8);
        depth: f32 = bits(16, 32);
    }

    /// On 7.1 this has no body, and clears the colour targets.
    pub struct ClearTile[1, 0] {
        color: bool = bit(0), ABSENT;
        depth_stencil: bool = bit(1), ABSENT;
    }

    pub struct TileListBlockSize[1] {
        first_block: BlockSize = bits(0, 2);
        chained: bool = bit(2);
    }

    /// Where the lists of one layer's tiles start.
    pub struct TileListBase[4] {
        set: u32 = bits(0, 4);
        address: u32 = top(6, 26);
    }

    pub struct TileListFormat[1] {
        kind: PrimitiveKind = bits(0, 6);
    }

    pub struct SupertileConfig[8] {
        width_in_tiles: u32 = count(0, 8);
        height_in_tiles: u32 = count(8, 8);
        supertiles_across: u32 = bits(16, 8);
        supertiles_down: u32 = bits(24, 8);
        tiles_across: u32 = bits(32, 12);
        tiles_down: u32 = bits(44, 12);
        list_sets: u32 = count(61, 3);
    }

    /// The list that runs for every tile.
    pub struct TileProgram[8] {
        start: u32 = bits(0, 32);
        end: u32 = bits(32, 32);
    }

    pub struct Supertile[2] {
        column: u32 = bits(0, 8);
        row: u32 = bits(8, 8);
    }

    pub struct Tile[3] {
        column: u32 = bits(0, 12);
        row: u32 = bits(12, 12);
    }

    /// A load or a store of the current tile.
    pub struct TileTransfer[12] {
        buffer: TileBuffer = bits(0, 4);
        tiling: Tiling = bits(4, 3);
        samples: Samples = bits(10, 2);
        format: TargetFormat = bits(12, 6);
        /// A store then clears the buffer; a load sets alpha to 1.
        clear_or_opaque: bool = bit(18);
        reverse_channels: bool = bit(19);
        swap_red_blue: bool = bit(20);
        /// A raster image's bytes per row, or a UIF image's padded height in blocks.
        pitch: u32 = bits(28, 20);
        address: u32 = bits(64, 32);
    }
}

/// The bits of a clear colour at which its middle and its high packet start.
pub fn clear_color_cuts(version: Version) -> [u32; 2] {
    version.pick(&[[56, 112], [32, 72]])
}

/// Tile sizes, from the largest. Each has half the pixels of the one before.
pub const TILE_SIZES: [[u32; 2]; 7] = [[64, 64], [64, 32], [32, 32], [32, 16], [16, 16], [16, 8], [8, 8]];

/// The tile size that 4.2 derives from the render targets, if they fit the tile buffer at all.
pub fn implied_tile_size(
    targets: u32,
    largest: PixelSize,
    multisampled: bool,
    double_buffered: bool,
) -> Option<[u32; 2]> {
    let halvings = targets.next_power_of_two().ilog2() + largest as u32;
    TILE_SIZES.get((halvings + 2 * u32::from(multisampled) + u32::from(double_buffered)) as usize).copied()
}

/// Whether 7.1's tile buffer holds a tile, given the bytes of one sample of all its colour targets.
pub fn tile_fits([width, height]: [u32; 2], color_bytes: u32, multisampled: bool) -> bool {
    const KIB: u32 = 1024;
    let samples = width * height * if multisampled { 4 } else { 1 };
    // Depth has 16 KiB, which it lends to colour whenever a spare 8 KiB is enough for it.
    let color_room = if 4 * samples <= 8 * KIB { 32 * KIB } else { 16 * KIB };
    4 * samples <= 16 * KIB && samples * color_bytes <= color_room
}
