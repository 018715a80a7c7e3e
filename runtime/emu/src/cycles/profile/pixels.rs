//! What each pixel has cost.

use std::collections::HashMap;

use rustc_hash::FxBuildHasher;

use crate::vector::LANES;

/// The side of the squares in which costs are kept, so that a small draw on a large frame takes little room.
const SIDE: u32 = 16;

/// The clocks of one QPU that went to each pixel. A thread's are shared among its lanes by how long each was active.
#[derive(Clone, Debug, Default)]
pub struct PixelCosts {
    squares: HashMap<[u32; 2], Box<[f32; (SIDE * SIDE) as usize]>, FxBuildHasher>,
    size: [u32; 2],
}

impl PixelCosts {
    /// The smallest frame that has every pixel with a cost.
    pub fn size(&self) -> [u32; 2] {
        self.size
    }

    pub fn at(&self, [x, y]: [u32; 2]) -> f32 {
        self.squares.get(&[x / SIDE, y / SIDE]).map_or(0.0, |square| square[place([x, y])])
    }

    pub fn add(&mut self, other: &Self) {
        self.size = [0, 1].map(|axis| self.size[axis].max(other.size[axis]));
        for (&[x, y], costs) in &other.squares {
            self.square([x * SIDE, y * SIDE]).iter_mut().zip(costs.iter()).for_each(|(sum, cost)| *sum += cost);
        }
    }

    fn square(&mut self, [x, y]: [u32; 2]) -> &mut [f32; (SIDE * SIDE) as usize] {
        self.squares.entry([x / SIDE, y / SIDE]).or_insert_with(|| Box::new([0.0; _]))
    }

    pub(super) fn share_out(&mut self, clocks: f64, quads: [[i32; 2]; 4], work: [u64; LANES]) {
        let rate = (clocks / work.iter().sum::<u64>() as f64) as f32;
        for (corner, work) in quads.into_iter().zip(work.as_chunks::<4>().0).filter(|(_, work)| **work != [0; 4]) {
            // A quad starts at even coordinates, so it lies in one square.
            let ([left, top], mut size) = (corner.map(i32::cast_unsigned), self.size);
            let square = self.square([left, top]);
            for (lane, &work) in (0..).zip(work).filter(|&(_, &work)| work > 0) {
                let [x, y] = [left + lane % 2, top + lane / 2];
                square[place([x, y])] += rate * work as f32;
                size = [size[0].max(x + 1), size[1].max(y + 1)];
            }
            self.size = size;
        }
    }
}

fn place([x, y]: [u32; 2]) -> usize {
    (y % SIDE * SIDE + x % SIDE) as usize
}
