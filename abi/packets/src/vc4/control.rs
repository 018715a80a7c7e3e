//! The binning list, as far as Linux lets a driver write it. [`super::rendering`] has the render list.

use crate::comparison::Comparison;
use crate::control::binning::{DrawArrays, IndexType, Topology};
use crate::control::state::{DepthTransform, Scissor, StencilOp, ViewportScale};
use crate::control::{Float, PacketError, WordBody};
use crate::list::Code::Op;
use crate::list::packets;
use crate::table::{bit, bits, field_enums, records, top};

/// The most bytes in a packet, with its opcode.
pub const MAX_PACKET_BYTES: usize = 16;

/// A draw's indices and vertex numbers stay below this.
pub const MAX_VERTICES: u32 = 1 << 16;

/// What the binner keeps for each tile, at [`BinningConfig::tile_state`].
pub const TILE_STATE_BYTES: u32 = 48;

/// The width and height of a tile in pixels.
pub fn tile_size(multisampled: bool) -> u32 {
    if multisampled { 32 } else { 64 }
}

field_enums! {
    pub enum ListPrimitive { Triangles = 2, Points = 0, Lines = 1 }

    pub enum ListData { Index16 = 1 }

    /// The write masks that a [`StencilSetup`] can hold.
    pub enum ShortMask { Bits1 = 0, Bits2 = 1, Bits4 = 2, Bits8 = 3 }
}

impl ShortMask {
    pub fn mask(self) -> u32 {
        (1 << (1 << self as u32)) - 1
    }
}

records! {
    /// Linux fills in the memory and the block sizes, so its drivers leave them 0. A block has `32 << code` bytes.
    pub struct BinningConfig[15] {
        list_memory: u32 = bits(0, 32);
        list_memory_bytes: u32 = bits(32, 32);
        tile_state: u32 = bits(64, 32);
        tiles_across: u32 = bits(96, 8);
        tiles_down: u32 = bits(104, 8);
        multisampled: bool = bit(112);
        clears_tile_state: bool = bit(114);
        first_block: u32 = bits(115, 2);
        later_blocks: u32 = bits(117, 2);
    }

    /// The default is the one to start a list with.
    pub struct TileListFormat[1] {
        primitive: ListPrimitive = bits(0, 4);
        data: ListData = bits(4, 4);
    }

    /// Points at a shader record, which its attribute records follow.
    pub struct Shaders[4] {
        /// Modulo 8: there is at least one.
        attributes: u32 = bits(0, 3);
        address: u32 = top(4, 28);
    }

    pub struct DrawIndexed[13] {
        topology: Topology = bits(0, 4);
        /// 8 or 16 bits.
        index_type: IndexType = bits(4, 4);
        indices: u32 = bits(8, 32);
        address: u32 = bits(40, 32);
        largest_index: u32 = bits(72, 32);
    }

    pub struct Raster[3] {
        draw_front: bool = bit(0);
        draw_back: bool = bit(1);
        /// The winding is judged as it is on V3D.
        front_is_clockwise: bool = bit(2);
        depth_bias: bool = bit(3);
        multisampled: bool = bit(6);
        depth_test: Comparison = bits(12, 3);
        depth_write: bool = bit(15);
        early_depth_test: bool = bit(16);
        early_depth_write: bool = bit(17);
    }

    pub struct DepthBias[4] {
        slope: f32 = top(0, 16);
        constant: f32 = top(16, 16);
    }

    /// In 1/16 pixel.
    pub struct ViewportCentre[4] {
        x: i32 = bits(0, 16);
        y: i32 = bits(16, 16);
    }

    /// Not a packet, but a word that a fragment shader hands the tile buffer. One for neither face is [`StencilMasks`].
    pub struct StencilSetup[4] {
        compare_mask: u32 = bits(0, 8);
        reference: u32 = bits(8, 8);
        test: Comparison = bits(16, 3);
        on_stencil_fail: StencilOp = bits(19, 3);
        on_pass: StencilOp = bits(22, 3);
        on_depth_fail: StencilOp = bits(25, 3);
        write_mask: ShortMask = bits(28, 2);
        front: bool = bit(30);
        back: bool = bit(31);
    }

    /// Follows the setup words if a write mask is no [`ShortMask`].
    pub struct StencilMasks[4] {
        front: u32 = bits(0, 8);
        back: u32 = bits(8, 8);
    }
}

packets! {
    Nop = Op(1);
    /// Ends the list, and closes every tile's list.
    Flush = Op(4);
    /// The same, after adding all of the state to every tile's list.
    FlushWithState = Op(5);
    StartBinning = Op(6);
    /// Lets the renderer start. It comes just before the flush.
    IncrementSemaphore = Op(7);
    DrawIndexed(body: DrawIndexed) = Op(32);
    DrawArrays(body: DrawArrays) = Op(33);
    TileListFormat(body: TileListFormat) = Op(56);
    Shaders(body: Shaders) = Op(64);
    Raster(body: Raster) = Op(96);
    /// A bit for each varying that takes the value of a primitive's last vertex.
    FlatVaryings(body: WordBody) = Op(97);
    PointSize(body: Float) = Op(98);
    LineWidth(body: Float) = Op(99);
    DepthBias(body: DepthBias) = Op(101);
    Scissor(body: Scissor) = Op(102);
    ViewportCentre(body: ViewportCentre) = Op(103);
    ViewportScale(body: ViewportScale) = Op(105);
    DepthTransform(body: DepthTransform) = Op(106);
    BinningConfig(body: BinningConfig) = Op(112);
}

#[cfg(test)]
mod tests {
    use super::{BinningConfig, DrawIndexed, IndexType, MAX_PACKET_BYTES, Packet, TileListFormat, Topology, Version};

    #[test]
    fn packets_have_the_kernel_s_bytes() {
        let (topology, index_type) = (Topology::Triangles, IndexType::U16);
        let draw = DrawIndexed { topology, index_type, indices: 6, address: 0x1234, largest_index: 3 };
        let config = BinningConfig { tiles_across: 2, tiles_down: 3, multisampled: true, ..Default::default() };
        let cases: [(Packet, &[u8]); 3] = [
            (Packet::DrawIndexed(draw), &[32, 0x14, 6, 0, 0, 0, 0x34, 0x12, 0, 0, 3, 0, 0, 0]),
            (Packet::BinningConfig(config), &[112, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 2, 3, 1]),
            (Packet::TileListFormat(TileListFormat::default()), &[56, 0x12]),
        ];
        for (packet, expected) in cases {
            let mut bytes = Vec::new();
            packet.encode(Version::Vc4, &mut bytes).unwrap();
            assert_eq!(bytes, expected);
            assert_eq!(Packet::decode(Version::Vc4, bytes[0], &mut bytes[1..]), Ok(packet));
        }
        let sizes = (0..=u8::MAX).filter_map(|opcode| Packet::size(Version::Vc4, opcode).ok());
        assert_eq!(sizes.max(), Some(MAX_PACKET_BYTES));
    }
}
