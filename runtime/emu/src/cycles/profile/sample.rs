//! Shades a sample of a frame's fragment threads, to tell what all would cost.
//!
//! The sample is patches of two by two threads, spread evenly by Roberts's R2 sequence. In a whole frame a thread finds
//! in the cache what those above it and to its left have read. So those run too, but are not timed:
//!
//! ```text
//! w w w w
//! w T T w        T is timed, and w warms the cache
//! w T T
//! ```

/// A thread's pixels, and a patch's, each way.
const THREAD_SIDE: i32 = 4;
const PATCH_SIDE: i32 = 8;
/// The reciprocals of the plastic number and of its square, as fractions of 2^32.
const R2: [u32; 2] = [0xc13f_a9a9, 0x91e1_0da5];

/// Which fragment threads to run. What such a job draws is of no use.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Sample {
    /// The part of the frame whose threads are timed, from 0 to 1.
    pub share: f64,
    /// What a pixel's coordinates are multiplied by when a shader reads them.
    pub coordinate_scale: [f64; 2],
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Role {
    Timed,
    WarmsCache,
    Skipped,
}

impl Sample {
    /// The role of the thread that starts at this pixel.
    pub(super) fn role(self, [x, y]: [i32; 2]) -> Role {
        let is_timed = |[right, down]: [i32; 2]| {
            let [x, y] = [x + THREAD_SIDE * right, y + THREAD_SIDE * down].map(|at| at.div_euclid(PATCH_SIDE) as u32);
            let rank = x.wrapping_mul(R2[0]).wrapping_add(y.wrapping_mul(R2[1]));
            f64::from(rank) <= self.share * f64::from(u32::MAX)
        };
        if is_timed([0, 0]) {
            Role::Timed
        } else if [[1, 0], [-1, 1], [0, 1], [1, 1]].into_iter().any(is_timed) {
            Role::WarmsCache
        } else {
            Role::Skipped
        }
    }
}
