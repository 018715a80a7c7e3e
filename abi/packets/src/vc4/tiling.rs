//! Where a texel lies in memory. A microtile is as on V3D, a *subtile* is 4x4 microtiles, and a *tile* 2x2 subtiles.

use serde::{Deserialize, Serialize};

use super::control::tile_size;
use crate::tiling::microtile_size;

const MICROTILE_BYTES: u32 = 64;
const SUBTILE_MICROTILES: u32 = 4;
const TILE_MICROTILES: u32 = 2 * SUBTILE_MICROTILES;
const SAMPLES: u32 = 4;

/// The bytes from one sample of a pixel to the next, in [`Tiling::Samples`].
pub const SAMPLE_STRIDE: u32 = 16;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Tiling {
    /// Rows that are padded to the width of a microtile.
    #[default]
    Raster,
    /// Rows of tiles that run rightwards and leftwards by turns.
    T,
    /// Rows of microtiles.
    Lt,
    /// Copies of a multisampled tile buffer, a word a sample: tiles, and the quads in each, are in raster order.
    Samples,
}

/// One level of one face, with texels of 1, 2 or 4 bytes and at most [`super::job::MAX_SIZE`] of them each way.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Surface {
    pub tiling: Tiling,
    pub texel_bytes: u32,
    /// The width and height with their padding.
    pub padded: [u32; 2],
}

impl Surface {
    pub fn new(tiling: Tiling, texel_bytes: u32, width: u32, height: u32) -> Self {
        let microtile = microtile_size(texel_bytes);
        let [across, down] = match tiling {
            Tiling::Raster => [microtile[0], 1],
            Tiling::T => microtile.map(|size| TILE_MICROTILES * size),
            Tiling::Lt => microtile,
            Tiling::Samples => [tile_size(true); 2],
        };
        Self { tiling, texel_bytes, padded: [width.next_multiple_of(across), height.next_multiple_of(down)] }
    }

    /// The tiling that the texture unit infers from a level's size.
    pub fn tiled(texel_bytes: u32, width: u32, height: u32) -> Self {
        let [across, down] = microtile_size(texel_bytes).map(|size| SUBTILE_MICROTILES * size);
        Self::new(if width <= across || height <= down { Tiling::Lt } else { Tiling::T }, texel_bytes, width, height)
    }

    /// The size in bytes.
    pub fn size(&self) -> u32 {
        self.padded[0] * self.padded[1] * self.texel_bytes * if self.tiling == Tiling::Samples { SAMPLES } else { 1 }
    }

    /// The byte offset of a texel, or of its first sample.
    pub fn offset(&self, x: u32, y: u32) -> u32 {
        let [width, height] = microtile_size(self.texel_bytes);
        let (column, row, columns) = (x / width, y / height, self.padded[0] / width);
        let microtile = match self.tiling {
            Tiling::Raster => return (y * self.padded[0] + x) * self.texel_bytes,
            Tiling::Samples => return self.first_sample(x, y),
            Tiling::Lt => row * columns + column,
            Tiling::T => t_microtile(column, row, columns / TILE_MICROTILES),
        };
        microtile * MICROTILE_BYTES + (y % height * width + x % width) * self.texel_bytes
    }

    fn first_sample(&self, x: u32, y: u32) -> u32 {
        let size = tile_size(true);
        let (tile, quads) = (y / size * (self.padded[0] / size) + x / size, size / 2);
        let quad = (tile * quads + y % size / 2) * quads + x % size / 2;
        quad * SAMPLES * SAMPLE_STRIDE + (y % 2 * 2 + x % 2) * self.texel_bytes
    }
}

fn t_microtile(column: u32, row: u32, tiles_across: u32) -> u32 {
    let [tile_x, tile_y] = [column, row].map(|at| at / TILE_MICROTILES);
    let leftwards = tile_y % 2;
    let tile = tile_y * tiles_across + if leftwards == 1 { tiles_across - 1 - tile_x } else { tile_x };
    // The subtiles follow a U that starts and ends on one edge, and is turned half round in a leftward row.
    let [right, upper] = [column, row].map(|at| (at / SUBTILE_MICROTILES % 2) ^ leftwards);
    let subtile = 4 * tile + 2 * right + (right ^ upper);
    (subtile * SUBTILE_MICROTILES + row % SUBTILE_MICROTILES) * SUBTILE_MICROTILES + column % SUBTILE_MICROTILES
}

/// A level of a texture.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Level {
    /// The width and height, without padding.
    pub size: [u32; 2],
    pub surface: Surface,
    /// How many bytes before level 0, which starts a page, this level starts.
    pub before_base: u32,
}

/// Levels 0 to 15 of a tiled texture. Those after the first take the room of a power of two, halved.
pub fn levels(texel_bytes: u32, size: [u32; 2]) -> impl Iterator<Item = Level> {
    let mut before_base = 0;
    (0..16).map(move |level| {
        let room = size.map(|size| if level == 0 { size } else { (size.next_power_of_two() >> level).max(1) });
        let surface = Surface::tiled(texel_bytes, room[0], room[1]);
        before_base += if level == 0 { 0 } else { surface.size() };
        Level { size: size.map(|size| (size >> level).max(1)), surface, before_base }
    })
}

#[cfg(test)]
mod tests {
    use super::{Surface, Tiling, levels};

    #[test]
    fn subtiles_turn_with_their_row() {
        let surface = Surface::tiled(4, 64, 64);
        let subtile = |(x, y): (u32, u32)| surface.offset(16 * x, 16 * y) / 1024;
        assert_eq!([(0, 0), (0, 1), (1, 1), (1, 0), (2, 0)].map(subtile), [0, 1, 2, 3, 4]);
        assert_eq!([(3, 3), (3, 2), (2, 2), (2, 3), (1, 3)].map(subtile), [8, 9, 10, 11, 12]);
        assert_eq!([(1, 0), (0, 1), (4, 0), (0, 4)].map(|(x, y)| surface.offset(x, y)), [4, 16, 64, 256]);
    }

    #[test]
    fn every_texel_has_a_place_of_its_own() {
        let tilings = [Tiling::Raster, Tiling::T, Tiling::Lt].into_iter().flat_map(|it| [(it, 1), (it, 2), (it, 4)]);
        for (tiling, texel_bytes) in tilings.chain([(Tiling::Samples, 4)]) {
            let surface = Surface::new(tiling, texel_bytes, 131, 70);
            let mut offsets: Vec<_> = (0..131 * 70).map(|i| surface.offset(i % 131, i / 131)).collect();
            offsets.sort_unstable();
            assert!(offsets.windows(2).all(|pair| pair[0] + texel_bytes <= pair[1]), "{surface:?}");
            assert!(offsets.last().is_some_and(|&last| last < surface.size()), "{surface:?}");
        }
    }

    #[test]
    fn small_levels_come_first_and_drop_to_lt() {
        let chain: Vec<_> = levels(4, [40, 40]).take(3).map(|it| (it.surface.tiling, it.before_base)).collect();
        assert_eq!(chain, [(Tiling::T, 0), (Tiling::T, 4096), (Tiling::Lt, 4096 + 1024)]);
    }
}
