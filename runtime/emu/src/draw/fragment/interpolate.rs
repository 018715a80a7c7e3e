//! What a fragment thread's lanes know of their primitives: positions, W, depth and varyings.

use super::quad::Quad;
use crate::draw::records::Draw;
use crate::error::{Error, Result};
use crate::raster::{CENTRE, PIXEL, Point, SAMPLES};
use crate::stage::{SystemValue, Varying};
use crate::vector::{LANES, Lanes, TrackedWord, Vector};

pub(super) struct Interpolator<'a> {
    pub draw: &'a Draw,
    pub quads: &'a [Quad<'a>],
    /// Each lane's shading position and centroid, as its shape's planes take them.
    positions: [[f64; 2]; LANES],
    centroids: [[f64; 2]; LANES],
    varyings_read: usize,
    /// In a sample of a frame, what the pixels' coordinates are multiplied by.
    pub coordinate_scale: Option<[f64; 2]>,
}

pub(super) fn float(value: f64) -> TrackedWord {
    TrackedWord::new((value as f32).to_bits())
}

/// A point of the pixel that the primitive covers: the centre if that lies between two covered samples.
fn centroid(mask: u32) -> Point {
    let covers = |samples: u32| mask & samples == samples;
    match [0, 2, 1, 3].into_iter().find(|&sample| covers(1 << sample)) {
        Some(sample) if !covers(0b1001) && !covers(0b0110) => SAMPLES[sample],
        _ => CENTRE,
    }
}

fn shading_position(quad: &Quad) -> Point {
    quad.sample.map_or(CENTRE, |sample| SAMPLES[sample])
}

impl<'a> Interpolator<'a> {
    /// For a frame with that many samples a pixel.
    pub fn new(draw: &'a Draw, quads: &'a [Quad<'a>], samples: usize) -> Self {
        let (mut positions, mut centroids) = ([[0.0; 2]; LANES], [[0.0; 2]; LANES]);
        for lane in 0..4 * quads.len() {
            let quad = &quads[lane / 4];
            let offset = |within| quad.shape.offset(quad.point(lane % 4, within));
            positions[lane] = offset(shading_position(quad));
            let whole_pixels = samples == 1 || quad.sample.is_some();
            centroids[lane] = if whole_pixels { positions[lane] } else { offset(centroid(quad.masks[lane % 4])) };
        }
        Self { draw, quads, positions, centroids, varyings_read: 0, coordinate_scale: None }
    }

    /// Each lane's samples.
    pub fn masks(&self) -> Lanes {
        std::array::from_fn(|lane| self.quads.get(lane / 4).map_or(0, |quad| quad.masks[lane % 4]))
    }

    pub fn w(&self, at_centroid: bool) -> Vector {
        let points = if at_centroid { &self.centroids } else { &self.positions };
        self.per_lane(|quad, lane| float(1.0 / quad.shape.inverse_w.at(points[lane])))
    }

    pub fn depth(&self, lane: usize) -> f64 {
        self.quads[lane / 4].shape.z.at(self.positions[lane])
    }

    pub fn check_all_read(&self) -> Result {
        let (read, declared) = (self.varyings_read, self.implicit_varyings() + self.draw.interface.varyings);
        if read != declared {
            return Err(Error::rule("VA7", format!("the fragment shader reads {read} of its {declared} varyings")));
        }
        Ok(())
    }

    #[inline]
    pub fn per_lane(&self, word: impl Fn(&Quad, usize) -> TrackedWord) -> Vector {
        let mut vector = Vector::UNDEFINED;
        for (number, quad) in self.quads.iter().enumerate() {
            for lane in 4 * number..4 * number + 4 {
                vector.set(lane, word(quad, lane));
            }
        }
        vector
    }

    /// How many varyings come ahead of the declared ones.
    fn implicit_varyings(&self) -> usize {
        let interface = &self.draw.interface;
        let coordinates =
            if interface.coordinate_varyings { 3 - self.quads[0].face.primitive.corners.len() } else { 0 };
        usize::from(interface.primitive_id_varying) + coordinates
    }

    fn implicit_varying(&self, number: usize) -> Varying {
        let Some(axis) = number.checked_sub(self.draw.interface.primitive_id_varying.into()) else {
            return Varying {
                value: self.per_lane(|_, _| float(0.0)),
                constant: self.per_lane(|quad, _| TrackedWord::new(quad.face.id)),
            };
        };
        // A point's second coordinate grows upwards.
        let sign = if axis == 0 { 1.0 } else { -1.0 };
        let value = self.per_lane(|quad, lane| {
            float(
                sign * quad.shape.sprite[axis].at(self.positions[lane]) * quad.shape.inverse_w.at(self.positions[lane]),
            )
        });
        Varying { value, constant: self.per_lane(|_, _| float(0.5)) }
    }

    fn declared_varying(&self, number: usize) -> Varying {
        let state = &self.draw.state;
        let [flat, linear, at_centroid] =
            [state.flat, state.linear, state.centroid].map(|flags| flags >> number & 1 != 0);
        let points = if at_centroid { &self.centroids } else { &self.positions };
        let mut varying = Varying { value: Vector::UNDEFINED, constant: Vector::UNDEFINED };
        for (first_lane, quad) in (0..).step_by(4).zip(self.quads) {
            let primitive = &quad.face.primitive;
            let row = primitive.header_rows() + number;
            let corner = |corner: usize| primitive.corners.get(corner).unwrap_or(&primitive.corners[0])[row];
            let value = |number| corner(number).defined().map(|bits| f64::from(f32::from_bits(bits)));
            let step = |to| if flat { Some(0.0) } else { Some(value(to)? - value(0)?) };
            let (steps, shares) =
                (step(1).zip(step(2)), if linear { &quad.shape.linear_shares } else { &quad.shape.shares });
            for (lane, &point) in points.iter().enumerate().skip(first_lane).take(4) {
                varying.constant.set(lane, corner(0));
                if let Some((second, third)) = steps {
                    varying.value.set(lane, float(second * shares[0].at(point) + third * shares[1].at(point)));
                }
            }
        }
        varying
    }

    pub fn system_value(&self, value: SystemValue) -> Result<Vector> {
        let position = |axis: usize| {
            let scale = self.coordinate_scale.map_or(1.0, |scale| scale[axis]) / f64::from(PIXEL);
            self.per_lane(|quad, lane| float(f64::from(quad.point(lane % 4, shading_position(quad))[axis]) * scale))
        };
        let pixel = |axis: usize| {
            let scaled =
                |at: i32| self.coordinate_scale.map_or(at as u32, |scale| (f64::from(at) * scale[axis]) as u32);
            self.per_lane(|quad, lane| TrackedWord::new(scaled(quad.pixel(lane % 4)[axis])))
        };
        Ok(match value {
            SystemValue::FloatX => position(0),
            SystemValue::FloatY => position(1),
            SystemValue::PixelX => pixel(0),
            SystemValue::PixelY => pixel(1),
            SystemValue::BackFacing => self.per_lane(|quad, _| TrackedWord::new(quad.face.back_facing.into())),
            SystemValue::Sample => self.per_lane(|quad, _| TrackedWord::new(quad.sample.unwrap_or(0) as u32)),
            SystemValue::Invocation => return Err(Error::invalid("a fragment shader has no invocation number")),
        })
    }

    pub fn varying(&mut self) -> Result<Varying> {
        let number = self.varyings_read;
        self.varyings_read += 1;
        match number.checked_sub(self.implicit_varyings()) {
            None => Ok(self.implicit_varying(number)),
            Some(declared) if declared < self.draw.interface.varyings => Ok(self.declared_varying(declared)),
            Some(_) => Err(Error::rule("VA7", format!("the fragment shader reads more than its {number} varyings"))),
        }
    }
}
