//! Runs a VC4 render list that a program wrote itself.
//!
//! A tile starts with its coordinates and ends with a store. The store also clears the tile buffer for the next tile, so
//! the first tile holds nothing defined unless a store of nothing comes before it.

use std::ops::Range;

use qpuc_packets::table::Version::Vc4;
use qpuc_packets::vc4::job::{Attachment, Clear, PixelFormat};
use qpuc_packets::vc4::rendering::{self as list, FrameFormat, MAX_PACKET_BYTES, Packet, RenderingConfig, Transfer};
use qpuc_packets::vc4::tiling::Tiling;

use super::binner::Binned;
use super::renderer::{Buffer, Renderer, tile_buffers};
use super::{ALIGNMENT, check_tiles, first_block_bytes, grid};
use crate::draw::bins::draw_tile;
use crate::draw::list::{MAX_CALL_DEPTH, next_packet};
use crate::draw::state::required;
use crate::draw::tile::TileId;
use crate::error::{Error, Result};
use crate::machine::Machine;

struct Walk<'a> {
    renderer: Renderer<'a>,
    binned: Option<Binned>,
    config: Option<RenderingConfig>,
    clear: Option<Clear>,
    /// What a store has cleared the buffers to ahead of the configuration, which decides their shape.
    cleared_early: Option<Clear>,
    tile: Option<TileId>,
    load: Option<Transfer>,
    has_ended: bool,
}

pub(super) fn run(machine: &mut Machine, Range { start: mut next, end }: Range<u32>, binned: Option<Binned>) -> Result {
    let renderer = Renderer { machine, buffers: tile_buffers(grid([1, 1], false)?, false, Clear::default()) };
    let (config, clear, cleared_early, tile, load, has_ended) = Default::default();
    let mut walk = Walk { renderer, binned, config, clear, cleared_early, tile, load, has_ended };
    let mut returns = Vec::new();
    while next != end {
        let (size, decode) =
            (|opcode| Packet::size(Vc4, opcode), |opcode, body: &mut _| Packet::decode(Vc4, opcode, body));
        match next_packet::<_, MAX_PACKET_BYTES>(walk.renderer.machine, &mut next, size, decode)? {
            Packet::Halt => break,
            Packet::Nop => {}
            Packet::Branch(target) => next = target.value,
            Packet::Call(target) if walk.is_binner_s(target.value) => walk.draw(target.value)?,
            Packet::Call(_) if returns.len() == MAX_CALL_DEPTH => {
                return Err(Error::invalid(format!("control lists nest more than {MAX_CALL_DEPTH} deep")));
            }
            Packet::Call(target) => returns.push(std::mem::replace(&mut next, target.value)),
            Packet::Return => next = returns.pop().unwrap_or(next),
            packet => walk.run(packet)?,
        }
    }
    if walk.has_ended { Ok(()) } else { Err(Error::invalid("no store of the render list ends the frame")) }
}

impl Walk<'_> {
    fn run(&mut self, packet: Packet) -> Result {
        match packet {
            _ if self.has_ended => {
                return Err(Error::invalid(format!("a {} packet after the frame's end", packet.name())));
            }
            Packet::WaitForBinning => {
                if !self.binned.as_mut().is_some_and(|binned| std::mem::take(&mut binned.signals)) {
                    return Err(Error::invalid("the render list waits for a semaphore that nothing increments"));
                }
            }
            Packet::ClearValues(values) if values.color != values.color_again => {
                return Err(Error::unsupported("a clear colour whose two words differ"));
            }
            Packet::ClearValues(list::ClearValues { color, depth, stencil, .. }) => {
                self.clear = Some(Clear { color, depth, stencil: stencil as u8 });
            }
            Packet::RenderingConfig(config) if self.config.is_none() => self.configure(config)?,
            Packet::Load(load) if self.load.is_none() && self.tile.is_none() => self.load = Some(load),
            Packet::StartTile(tile) if self.tile.is_none() => self.start_tile([tile.column, tile.row])?,
            Packet::Store(store) => self.store(store)?,
            Packet::StoreColor | Packet::StoreColorAndEnd => {
                let RenderingConfig { address, layout, format, .. } = required(self.config, "RenderingConfig")?;
                let format = if format == FrameFormat::Rgb565 { PixelFormat::Rgb565 } else { PixelFormat::Rgba8888 };
                let tile = self.end_tile()?;
                self.renderer.store(tile, Buffer::Color, Attachment { address, tiling: tiling(layout), format })?;
                self.finish(Transfer { ends_frame: packet == Packet::StoreColorAndEnd, ..Transfer::default() });
            }
            _ => return Err(Error::invalid(format!("a {} packet at this point of a render list", packet.name()))),
        }
        Ok(())
    }

    fn configure(&mut self, config: RenderingConfig) -> Result {
        let grid = grid([config.width, config.height], config.multisampled)?;
        self.binned.iter().try_for_each(|binned| check_tiles(binned.config, grid).map(drop))?;
        if config.resolves != config.multisampled {
            return Err(Error::unsupported("a frame that has other than one pixel for each pixel's samples"));
        }
        if !config.address.is_multiple_of(ALIGNMENT) {
            return Err(Error::invalid(format!("the frame at {:#010x} is not 16-byte aligned", config.address)));
        }
        self.config = Some(config);
        self.renderer.buffers = tile_buffers(grid, config.multisampled, Clear::default());
        self.clear_buffers(self.cleared_early, Transfer::default());
        Ok(())
    }

    fn start_tile(&mut self, tile @ [column, row]: TileId) -> Result {
        let [across, down] = self.renderer.buffers.layout.grid.size();
        if column >= across || row >= down {
            return Err(Error::invalid(format!("tile ({column}, {row}) is outside the frame's {across}x{down}")));
        }
        self.tile = Some(tile);
        let Some(load) = self.load.take() else { return Ok(()) };
        self.image(load)?.into_iter().try_for_each(|(buffer, image)| self.renderer.load(tile, buffer, image))
    }

    fn end_tile(&mut self) -> Result<TileId> {
        self.tile.take().ok_or_else(|| Error::invalid("each store needs a StartTile packet of its own before it"))
    }

    fn store(&mut self, store: Transfer) -> Result {
        let tile = self.end_tile()?;
        if let Some((buffer, image)) = self.image(store)? {
            if buffer == Buffer::Color && self.config.is_some_and(|config| config.multisampled) {
                return Err(Error::unsupported("a general store of multisampled colour"));
            }
            self.renderer.store(tile, buffer, image)?;
        }
        self.finish(store);
        Ok(())
    }

    /// What a load or a store moves, if anything.
    fn image(&self, transfer: Transfer) -> Result<Option<(Buffer, Attachment)>> {
        let (buffer, format) = match (transfer.buffer, transfer.format) {
            (list::Buffer::None, _) => return Ok(None),
            (list::Buffer::Color, list::TransferFormat::Rgb565) => (Buffer::Color, PixelFormat::Rgb565),
            (list::Buffer::Color, _) => (Buffer::Color, PixelFormat::Rgba8888),
            (_, list::TransferFormat::Rgba8888) => (Buffer::DepthStencil, PixelFormat::Rgba8888),
            _ => return Err(Error::invalid("depth and stencil must have 32-bit pixels")),
        };
        required(self.config, "RenderingConfig")?;
        Ok(Some((buffer, Attachment { address: transfer.address, tiling: tiling(transfer.layout), format })))
    }

    /// What follows every store.
    fn finish(&mut self, store: Transfer) {
        self.has_ended = store.ends_frame;
        match self.config {
            Some(_) => self.clear_buffers(self.clear, store),
            None => self.cleared_early = self.clear.filter(|_| !store.keeps_color && !store.keeps_depth_stencil),
        }
    }

    /// With no values, they are those that some earlier frame left, and so undefined.
    fn clear_buffers(&mut self, values: Option<Clear>, store: Transfer) {
        let buffers = &mut self.renderer.buffers;
        let mut fresh = tile_buffers(buffers.layout.grid, buffers.layout.samples > 1, values.unwrap_or_default());
        if values.is_some() {
            fresh.colors[0].samples.clear();
            fresh.depth_stencil.clear();
        }
        if !store.keeps_color {
            buffers.colors = fresh.colors;
        }
        if !store.keeps_depth_stencil {
            buffers.depth_stencil = fresh.depth_stencil;
        }
    }

    fn is_binner_s(&self, address: u32) -> bool {
        let holds =
            |Binned { config, .. }: &Binned| address.wrapping_sub(config.list_memory) < config.list_memory_bytes;
        self.binned.as_ref().is_some_and(holds)
    }

    fn draw(&mut self, address: u32) -> Result {
        required(self.config, "RenderingConfig")?;
        let tile @ [column, row] = required(self.tile, "StartTile")?;
        let Binned { config, bins, .. } = required(self.binned.as_ref(), "BinningConfig")?;
        let index = bins.grid.index(tile);
        let own = config.list_memory + index as u32 * first_block_bytes(*config);
        if address != own {
            let message = format!("tile ({column}, {row}) calls {address:#010x}, and its list starts at {own:#010x}");
            return Err(Error::invalid(message));
        }
        draw_tile(self.renderer.machine, &mut self.renderer.buffers, tile, &bins.lists[index])
    }
}

fn tiling(layout: list::Layout) -> Tiling {
    match layout {
        list::Layout::Raster => Tiling::Raster,
        list::Layout::T => Tiling::T,
        list::Layout::Lt => Tiling::Lt,
    }
}
