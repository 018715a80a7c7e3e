//! The render list, which Linux writes for its drivers and a bare-metal program writes itself.

use crate::control::{PacketError, WordBody};
use crate::list::Code::Op;
use crate::list::packets;
use crate::table::{bit, bits, field_enums, records, top};

/// The most bytes in a packet, with its opcode.
pub const MAX_PACKET_BYTES: usize = 14;

field_enums! {
    /// Dithered pixels are not supported.
    pub enum FrameFormat { Rgba8888 = 1, Rgb565 = 2 }

    /// The same formats, as loads and stores number them.
    pub enum TransferFormat { Rgba8888 = 0, Rgb565 = 2 }

    pub enum Layout { Raster = 0, T = 1, Lt = 2 }

    /// A store of nothing serves to clear the tile buffer.
    pub enum Buffer { None = 0, Color = 1, DepthStencil = 2 }
}

records! {
    pub struct RenderingConfig[10] {
        /// Where [`Packet::StoreColor`] stores.
        address: u32 = bits(0, 32);
        width: u32 = bits(32, 16);
        height: u32 = bits(48, 16);
        multisampled: bool = bit(64);
        format: FrameFormat = bits(66, 2);
        /// A pixel is the mean of its four samples.
        resolves: bool = bit(68);
        layout: Layout = bits(70, 2);
        early_depth_prefers_greater: bool = bit(74);
        no_early_depth: bool = bit(75);
    }

    /// What the tile buffer is cleared to after a store.
    pub struct ClearValues[13] {
        color: u32 = bits(0, 32);
        /// With 32-bit pixels, the same again.
        color_again: u32 = bits(32, 32);
        depth: u32 = bits(64, 24);
        stencil: u32 = bits(96, 8);
    }

    pub struct Tile[2] {
        column: u32 = bits(0, 8);
        row: u32 = bits(8, 8);
    }

    /// A load or a store of a tile of an image that has the frame's size. The four flags are only for stores.
    pub struct Transfer[6] {
        buffer: Buffer = bits(0, 3);
        layout: Layout = bits(4, 2);
        format: TransferFormat = bits(8, 2);
        keeps_color: bool = bit(13);
        keeps_depth_stencil: bool = bit(14);
        keeps_mask: bool = bit(15);
        ends_frame: bool = bit(19);
        address: u32 = top(20, 28);
    }
}

packets! {
    Halt = Op(0);
    Nop = Op(1);
    /// Waits until a binning list has incremented the semaphore.
    WaitForBinning = Op(8);
    Branch(body: WordBody) = Op(16);
    /// Most often of the list that the binner made for the current tile.
    Call(body: WordBody) = Op(17);
    Return = Op(18);
    /// Stores the tile to the frame, and clears the tile buffer.
    StoreColor = Op(24);
    StoreColorAndEnd = Op(25);
    Store(body: Transfer) = Op(28);
    /// It takes place when the next tile starts.
    Load(body: Transfer) = Op(29);
    RenderingConfig(body: RenderingConfig) = Op(113);
    ClearValues(body: ClearValues) = Op(114);
    StartTile(body: Tile) = Op(115);
}
