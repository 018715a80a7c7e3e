//! VC4's tile buffer with its loads and stores, and the way that Linux takes each tile of a frame through them.

use qpuc_packets::control::rendering::{ChannelType, DepthStencilClear, DepthType};
use qpuc_packets::target::TileColor;
use qpuc_packets::vc4::job::{Attachment, Clear, Frame, PixelFormat};
use qpuc_packets::vc4::texture::TextureType;
use qpuc_packets::vc4::tiling::{SAMPLE_STRIDE, Tiling};

use super::ALIGNMENT;
use crate::draw::bins::{Bins, draw_tile};
use crate::draw::tile::color::ColorBuffer;
use crate::draw::tile::depth::DepthStencilBuffer;
use crate::draw::tile::{Grid, Layout, TRANSFER_STEPS, TileBuffers, TileId};
use crate::error::{Error, Result};
use crate::lanewise::all_if_any;
use crate::machine::Machine;
use crate::raster::{Rect, SAMPLES};
use crate::vc4::{expand_texel, narrow_texel};
use crate::vector::TrackedWord;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Buffer {
    Color,
    DepthStencil,
}

pub(super) struct Renderer<'a> {
    pub machine: &'a mut Machine,
    pub buffers: TileBuffers,
}

pub(super) fn render(machine: &mut Machine, job: &Frame, grid: Grid, bins: &Bins) -> Result {
    if job.color_write.iter().chain(&job.depth_write).any(|attachment| attachment.tiling == Tiling::Samples) {
        return Err(Error::invalid("every sample is stored by `color_samples_write` or `depth_samples_write` alone"));
    }
    let samples = |address| Attachment { address, tiling: Tiling::Samples, format: PixelFormat::Rgba8888 };
    let loads = transfers(job, &[(Buffer::Color, job.color_read), (Buffer::DepthStencil, job.depth_read)])?;
    let stores = [
        (Buffer::Color, job.color_samples_write.map(samples)),
        (Buffer::DepthStencil, job.depth_samples_write.map(samples)),
        (Buffer::DepthStencil, job.depth_write),
        (Buffer::Color, job.color_write),
    ];
    let stores = transfers(job, &stores)?;
    if stores.is_empty() {
        return Err(Error::invalid("the kernel refuses a frame that stores nothing"));
    }
    let mut renderer =
        Renderer { machine, buffers: tile_buffers(grid, job.multisampled, job.clear.unwrap_or_default()) };
    for tile in Rect::new([0, 0], grid.size()).cells([1, 1]).map(|tile| tile.map(|at| at as u32)) {
        renderer.start_tile(job.clear.is_some());
        loads.iter().try_for_each(|&(buffer, attachment)| renderer.load(tile, buffer, attachment))?;
        draw_tile(renderer.machine, &mut renderer.buffers, tile, &bins.lists[grid.index(tile)])?;
        stores.iter().try_for_each(|&(buffer, attachment)| renderer.store(tile, buffer, attachment))?;
    }
    Ok(())
}

/// Those that the frame asks for, if the hardware can make them.
fn transfers(job: &Frame, all: &[(Buffer, Option<Attachment>)]) -> Result<Vec<(Buffer, Attachment)>> {
    let checked = |(buffer, attachment): (Buffer, Attachment)| {
        let Attachment { address, tiling, format } = attachment;
        let fault = match tiling == Tiling::Samples {
            _ if !address.is_multiple_of(ALIGNMENT) => "is not 16-byte aligned",
            true if !job.multisampled => "has four samples, and the frame one",
            raw if (raw || buffer == Buffer::DepthStencil) && format != PixelFormat::Rgba8888 => {
                "must have 32-bit pixels"
            }
            _ => return Ok((buffer, attachment)),
        };
        Err(Error::invalid(format!("the attachment at {address:#010x} {fault}")))
    };
    all.iter().filter_map(|&(buffer, attachment)| Some((buffer, attachment?))).map(checked).collect()
}

/// They are undefined until they are cleared.
pub(super) fn tile_buffers(grid: Grid, multisampled: bool, clear: Clear) -> TileBuffers {
    let layout = Layout { grid, samples: if multisampled { SAMPLES.len() } else { 1 } };
    let (color, encoding) =
        (TileColor { channels: ChannelType::Unorm8, ..TileColor::default() }, DepthType::Unorm24.encoding());
    let depth = DepthStencilClear {
        depth: encoding.decode(clear.depth & encoding.mask()) as f32,
        stencil: clear.stencil.into(),
    };
    TileBuffers {
        layout,
        colors: vec![ColorBuffer::new(color, clear.color.into(), layout.len())],
        depth_stencil: DepthStencilBuffer::new(DepthType::Unorm24, depth, layout.len()),
        clears_depth_itself: false,
    }
}

/// Visits each word of a tile in memory, with its address and the samples of the tile buffer that it stands for.
fn each_word(
    layout: Layout,
    tile: TileId,
    attachment: Attachment,
    mut visit: impl FnMut(u32, usize, std::ops::Range<usize>) -> Result,
) -> Result {
    let surface = attachment.surface(layout.grid.frame[0], layout.grid.frame[1]);
    let (words, span) = if attachment.tiling == Tiling::Samples { (layout.samples, 1) } else { (1, layout.samples) };
    for pixel @ [x, y] in layout.grid.pixels(tile).cells([1, 1]) {
        for word in 0..words {
            let offset = surface.offset(x as u32, y as u32) + word as u32 * SAMPLE_STRIDE;
            let first = layout.place(pixel) + word;
            visit(attachment.address.wrapping_add(offset), surface.texel_bytes as usize, first..first + span)?;
        }
    }
    Ok(())
}

impl Renderer<'_> {
    fn start_tile(&mut self, clears: bool) {
        let TileBuffers { colors, depth_stencil, .. } = &mut self.buffers;
        if clears {
            colors[0].samples.clear();
            depth_stencil.clear();
        } else {
            colors[0].samples.end_tile();
            depth_stencil.depth.end_tile();
            depth_stencil.stencil.end_tile();
        }
    }

    pub fn load(&mut self, tile: TileId, buffer: Buffer, attachment: Attachment) -> Result {
        self.machine.step(TRANSFER_STEPS)?;
        let TileBuffers { layout, colors, depth_stencil, .. } = &mut self.buffers;
        each_word(*layout, tile, attachment, |address, size, places| {
            let word = self.machine.memory.load(address, size)?;
            for place in places {
                match (buffer, attachment.format) {
                    (Buffer::Color, PixelFormat::Rgba8888) => *colors[0].samples.get_mut(place) = word.bytes(),
                    (Buffer::Color, PixelFormat::Rgb565) => {
                        *colors[0].samples.get_mut(place) = expand_texel(TextureType::Rgb565, word).bytes();
                    }
                    (Buffer::DepthStencil, _) => {
                        *depth_stencil.depth.get_mut(place) = word.moved(|bits| bits >> 8);
                        *depth_stencil.stencil.get_mut(place) = word.bytes()[0];
                    }
                }
            }
            Ok(())
        })
    }

    pub fn store(&mut self, tile: TileId, buffer: Buffer, attachment: Attachment) -> Result {
        self.machine.step(TRANSFER_STEPS)?;
        let TileBuffers { layout, colors, depth_stencil, .. } = &self.buffers;
        each_word(*layout, tile, attachment, |address, size, places| {
            let color = || {
                TrackedWord::from_bytes(
                    [0, 1, 2, 3].map(|i| mean(places.clone().map(|at| colors[0].samples.get(at)[i]))),
                )
            };
            let word = match (buffer, attachment.format) {
                (Buffer::Color, PixelFormat::Rgba8888) => color(),
                (Buffer::Color, PixelFormat::Rgb565) => narrow_texel(TextureType::Rgb565, color()),
                (Buffer::DepthStencil, _) => {
                    let [low, middle, high, _] = depth_stencil.depth.get(places.start).bytes();
                    TrackedWord::from_bytes([*depth_stencil.stencil.get(places.start), low, middle, high])
                }
            };
            self.machine.memory.store(address, size, word)
        })
    }
}

/// Of bytes.
fn mean(samples: impl ExactSizeIterator<Item = TrackedWord>) -> TrackedWord {
    let count = samples.len() as u32;
    let (sum, undefined) =
        samples.fold((0, 0), |(sum, undefined), byte| (sum + (byte.bits & 0xff), undefined | byte.undefined));
    TrackedWord {
        bits: (sum + count / 2) / count,
        undefined: if count == 1 { undefined } else { all_if_any(undefined) },
    }
}
