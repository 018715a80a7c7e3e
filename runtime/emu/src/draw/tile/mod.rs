//! The grid of tiles over a frame, and the tile buffer that holds one of them.

pub(crate) mod blend;
pub(crate) mod color;
pub(crate) mod depth;
mod samples;

use qpuc_packets::control::Packet;
use qpuc_packets::control::binning::BinningConfig;
use qpuc_packets::control::rendering::{
    ClampedType, DepthStencilClear, RenderingConfig, TargetConfig, TargetTypeByte, clear_color_cuts, implied_tile_size,
    tile_fits,
};
use qpuc_packets::table::{Record, Version};
use qpuc_packets::target::TileColor;

use self::color::ColorBuffer;
use self::depth::DepthStencilBuffer;
use super::list::misplaced;
use super::state::MAX_TARGETS;
use crate::behaviour::Behaviour;
use crate::error::{Error, Result};
use crate::raster::{Rect, SAMPLES};

/// A tile's load or store takes the emulator about as long as this many instructions do.
pub(crate) const TRANSFER_STEPS: u64 = 1024;

/// A tile's column and row.
pub(crate) type TileId = [u32; 2];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Grid {
    pub frame: [u32; 2],
    pub tile: [u32; 2],
}

impl Grid {
    fn new(version: Version, frame: [u32; 2], implied: Option<[u32; 2]>, logs: [u32; 2]) -> Result<Self> {
        let stated = logs.iter().all(|&log| log <= 3).then(|| logs.map(|log| 8 << log));
        let tile = version.pick(&[implied, stated]).ok_or_else(too_large)?;
        Ok(Self { frame, tile })
    }

    pub fn for_binning(version: Version, config: &BinningConfig) -> Result<Self> {
        let implied =
            implied_tile_size(config.targets, config.largest_pixel, config.multisampled, config.double_buffered);
        Self::new(version, [config.width, config.height], implied, [config.tile_width_log, config.tile_height_log])
    }

    fn for_rendering(version: Version, config: &RenderingConfig) -> Result<Self> {
        let implied =
            implied_tile_size(config.targets, config.largest_pixel, config.multisampled, config.double_buffered);
        Self::new(version, [config.width, config.height], implied, [config.tile_width_log, config.tile_height_log])
    }

    /// The number of columns and of rows.
    pub fn size(self) -> [u32; 2] {
        [0, 1].map(|axis| self.frame[axis].div_ceil(self.tile[axis]))
    }

    pub fn tiles(self) -> usize {
        self.size().iter().map(|&count| count as usize).product()
    }

    pub fn index(self, [column, row]: TileId) -> usize {
        (row * self.size()[0] + column) as usize
    }

    pub fn frame(self) -> Rect {
        Rect::new([0, 0], self.frame)
    }

    /// The pixels of a tile that lie in the frame.
    pub fn pixels(self, tile: TileId) -> Rect {
        Rect::new([0, 1].map(|axis| tile[axis] * self.tile[axis]), self.tile).intersect(self.frame())
    }

    /// The tiles that overlap some pixels of the frame.
    pub fn tiles_over(self, pixels: Rect) -> impl Iterator<Item = TileId> {
        let corners = pixels.cells(self.tile.map(|size| size as i32));
        corners.map(move |corner| [0, 1].map(|axis| corner[axis] as u32 / self.tile[axis]))
    }
}

fn too_large() -> Error {
    Error::invalid("the render targets do not fit the tile buffer")
}

/// Where each sample lies in the tile buffer's arrays.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Layout {
    pub grid: Grid,
    /// Per pixel.
    pub samples: usize,
}

impl Layout {
    pub fn len(self) -> usize {
        (self.grid.tile[0] * self.grid.tile[1]) as usize * self.samples
    }

    /// The place of a pixel's first sample.
    #[inline]
    pub fn place(self, [x, y]: [i32; 2]) -> usize {
        let [width, height] = self.grid.tile;
        ((y as u32 & (height - 1)) * width + (x as u32 & (width - 1))) as usize * self.samples
    }
}

pub(crate) struct TileBuffers {
    pub layout: Layout,
    pub colors: Vec<ColorBuffer>,
    pub depth_stencil: DepthStencilBuffer,
    /// Depth and stencil start each tile cleared.
    pub clears_depth_itself: bool,
}

/// Gathers the configuration packets at the head of a render list.
pub(crate) struct TileConfig {
    version: Version,
    common: RenderingConfig,
    types: [Option<TileColor>; MAX_TARGETS],
    clears: [u128; MAX_TARGETS],
    /// On 7.1, the bytes of the tile buffer up to the end of the last target.
    taken: u32,
}

impl TileConfig {
    pub fn new(version: Version, common: RenderingConfig) -> Self {
        Self { version, common, types: [None; MAX_TARGETS], clears: [0; MAX_TARGETS], taken: 0 }
    }

    pub fn apply(&mut self, packet: &Packet) -> Result {
        let [middle, high] = clear_color_cuts(self.version);
        match *packet {
            Packet::TargetTypes(types) => {
                for (slot, byte) in self.types.iter_mut().zip(types.bytes.to_le_bytes()) {
                    let TargetTypeByte { size, channels, clamp } = TargetTypeByte::unpack(self.version, &[byte])?;
                    *slot = Some(TileColor { channels, size, clamp });
                }
                Ok(())
            }
            Packet::TargetConfig(target) => self.place_target(target),
            Packet::ClearColorLow(part) => self.add_clear(part.target, 0, part.low, part.high),
            Packet::ClearColorMiddle(part) => self.add_clear(part.target, middle, part.low, part.high),
            Packet::ClearColorHigh(part) => self.add_clear(part.target, high, part.low, part.high),
            _ => Err(misplaced(packet, "among the rendering configuration")),
        }
    }

    fn place_target(&mut self, target: TargetConfig) -> Result {
        let ClampedType(channels, clamp) = target.channels;
        self.types[target.target as usize] = Some(TileColor { channels, size: target.size, clamp });
        // A stride of 1 marks a target that is not used.
        if target.stride > 1 {
            let [width, height] = Grid::for_rendering(self.version, &self.common)?.tile;
            if 16 * target.stride < 2 * width * target.size.bytes() || 64 * target.base < self.taken {
                return Err(Error::invalid(format!("render target {} overlaps in the tile buffer", target.target)));
            }
            self.taken = 64 * target.base + 8 * target.stride * height;
        }
        self.add_clear(target.target, 0, target.clear, 0)
    }

    fn add_clear(&mut self, target: u32, start: u32, low: u32, high: u32) -> Result {
        let clear = self.clears.get_mut(target as usize).ok_or_else(too_large)?;
        *clear |= (u128::from(high) << 32 | u128::from(low)) << start;
        Ok(())
    }

    /// The depth and stencil clear values are the last of the configuration.
    pub fn finish(self, clear: DepthStencilClear) -> Result<TileBuffers> {
        let Self { version, common, .. } = self;
        let grid = Grid::for_rendering(version, &common)?;
        let layout = Layout { grid, samples: if common.multisampled { SAMPLES.len() } else { 1 } };
        let types = self.types.iter().take(common.targets as usize).copied().collect::<Option<Vec<_>>>();
        let types = types.ok_or_else(|| Error::invalid("a render target's type is not configured"))?;
        let fits = match Behaviour::of(version).sizes_tiles_by_largest_pixel {
            true => types.iter().all(|color| color.size.bytes() <= common.largest_pixel.bytes()),
            false => tile_fits(grid.tile, self.taken.div_ceil(grid.tile[0] * grid.tile[1]), common.multisampled),
        };
        if !fits || common.targets as usize > MAX_TARGETS {
            return Err(too_large());
        }
        let colors = types.iter().zip(self.clears).map(|(&color, clear)| ColorBuffer::new(color, clear, layout.len()));
        Ok(TileBuffers {
            layout,
            colors: colors.collect(),
            depth_stencil: DepthStencilBuffer::new(common.depth_type, clear, layout.len()),
            clears_depth_itself: common.early_depth_stencil_clear || !Behaviour::of(version).clears_only_when_told,
        })
    }
}
