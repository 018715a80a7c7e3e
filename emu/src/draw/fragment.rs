//! A fragment thread's view of the pipeline: its payload, its varyings and the tile buffer.

use super::blend::Blender;
use super::color::{ColorBuffer, Texel};
use super::depth::tests_matter;
use super::quads::{Quad, samples_of};
use super::state::{Draw, shader};
use super::tile::TileBuffers;
use crate::error::{Error, Result};
use crate::machine::Machine;
use crate::raster::{CENTRE, PIXEL, Point, SAMPLES};
use crate::stage::{ColorAccess, Payload, Stage, SystemValue, Varying};
use crate::vector::{LANES, Lanes, Vector, Word};

pub(super) struct FragmentThread<'a> {
    buffers: &'a mut TileBuffers,
    draw: &'a Draw,
    quads: &'a [Quad<'a>],
    /// Each lane's shading position and centroid, as its shape's planes take them.
    positions: [[f64; 2]; LANES],
    centroids: [[f64; 2]; LANES],
    varyings_read: usize,
    wrote_depth: bool,
    wrote_color: bool,
}

fn float(value: f64) -> Word {
    Word::new((value as f32).to_bits())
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

impl<'a> FragmentThread<'a> {
    pub fn run(machine: &mut Machine, buffers: &'a mut TileBuffers, draw: &'a Draw, quads: &'a [Quad<'a>]) -> Result {
        let record = &draw.programs.record;
        let (mut masks, mut positions, mut centroids) = ([0; LANES], [[0.0; 2]; LANES], [[0.0; 2]; LANES]);
        for lane in 0..4 * quads.len() {
            let quad = &quads[lane / 4];
            let offset = |within| quad.shape.offset(quad.point(lane % 4, within));
            masks[lane] = quad.masks[lane % 4];
            positions[lane] = offset(shading_position(quad));
            let whole_pixels = buffers.layout.samples == 1 || quad.sample.is_some();
            centroids[lane] = if whole_pixels { positions[lane] } else { offset(centroid(masks[lane])) };
        }
        let mut thread = Self {
            buffers,
            draw,
            quads,
            positions,
            centroids,
            varyings_read: 0,
            wrote_depth: false,
            wrote_color: false,
        };
        let w_at = |points: &[[f64; 2]; LANES]| {
            thread.per_lane(|quad, lane| float(1.0 / quad.shape.inverse_w.at(points[lane])))
        };
        let centroid_w = w_at(&thread.centroids);
        let w = match (record.uses_centre_w, thread.buffers.layout.samples) {
            (_, 1) => centroid_w,
            (true, _) => w_at(&thread.positions),
            (false, _) => Vector::UNDEFINED,
        };
        let z = thread.per_lane(|quad, lane| float(quad.shape.z.at(thread.positions[lane])));
        let scoreboard_on_first_switch = record.scoreboard_on_first_switch;
        let payload = Payload::Fragment { w: &w, centroid_w: &centroid_w, z: &z, scoreboard_on_first_switch };
        machine.run(shader(record.fragment_code, record.fragment_uniforms), payload, masks, &mut thread)?;
        thread.check_finished()
    }

    fn check_finished(&self) -> Result {
        let (read, declared) =
            (self.varyings_read, self.implicit_varyings() + self.draw.programs.record.varyings as usize);
        if read != declared {
            return Err(Error::rule("VA7", format!("the fragment shader reads {read} of its {declared} varyings")));
        }
        if self.draw.programs.record.writes_depth && !self.wrote_depth {
            return Err(Error::rule("TL3", "the record promises a Z write, and the shader makes none"));
        }
        Ok(())
    }

    #[inline]
    fn per_lane(&self, word: impl Fn(&Quad, usize) -> Word) -> Vector {
        let mut vector = Vector::UNDEFINED;
        for (number, quad) in self.quads.iter().enumerate() {
            for lane in 4 * number..4 * number + 4 {
                vector.set(lane, word(quad, lane));
            }
        }
        vector
    }

    /// The varyings that come ahead of the declared ones: the primitive ID, and then a point's or a line's coordinates.
    fn implicit_varyings(&self) -> usize {
        let record = &self.draw.programs.record;
        let coordinates = if record.no_implicit_varyings { 0 } else { 3 - self.quads[0].face.primitive.corners.len() };
        usize::from(record.primitive_id_varying) + coordinates
    }

    fn implicit_varying(&self, number: usize) -> Varying {
        let Some(axis) = number.checked_sub(self.draw.programs.record.primitive_id_varying.into()) else {
            return Varying {
                value: self.per_lane(|_, _| float(0.0)),
                constant: self.per_lane(|quad, _| Word::new(quad.face.id)),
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
}

fn color_buffer(buffers: &mut TileBuffers, access: ColorAccess) -> Result<&mut ColorBuffer> {
    if access.sample.is_some() && buffers.layout.samples == 1 {
        return Err(Error::invalid("a per-sample transfer in a frame with one sample"));
    }
    let missing = || Error::invalid(format!("the shader uses render target {}, which the frame lacks", access.target));
    buffers.colors.get_mut(access.target).ok_or_else(missing)
}

/// One lane's channels, from the words of a transfer. Those that it lacks are undefined.
#[inline]
fn unpack(words: &[Vector], lane: usize, half_floats: bool) -> Texel {
    let mut texel = [Word::UNDEFINED; 4];
    for (number, word) in words.iter().map(|vector| vector.get(lane)).enumerate() {
        if half_floats {
            texel[2 * number] = word;
            texel[2 * number + 1] = Word { bits: word.bits >> 16, undefined: word.undefined >> 16 };
        } else {
            texel[number] = word;
        }
    }
    texel
}

fn pack_halves(low: Word, high: Word) -> Word {
    let join = |low: u32, high: u32| low & 0xffff | high << 16;
    Word { bits: join(low.bits, high.bits), undefined: join(low.undefined, high.undefined) }
}

impl Stage for FragmentThread<'_> {
    fn system_value(&mut self, value: SystemValue) -> Result<Vector> {
        let position = |axis: usize| {
            self.per_lane(|quad, lane| {
                float(f64::from(quad.point(lane % 4, shading_position(quad))[axis]) / f64::from(PIXEL))
            })
        };
        let pixel = |axis: usize| self.per_lane(|quad, lane| Word::new(quad.pixel(lane % 4)[axis] as u32));
        Ok(match value {
            SystemValue::FloatX => position(0),
            SystemValue::FloatY => position(1),
            SystemValue::PixelX => pixel(0),
            SystemValue::PixelY => pixel(1),
            SystemValue::BackFacing => self.per_lane(|quad, _| Word::new(quad.face.back_facing.into())),
            SystemValue::Sample => self.per_lane(|quad, _| Word::new(quad.sample.unwrap_or(0) as u32)),
            SystemValue::Invocation => return Err(Error::invalid("a fragment shader has no invocation number")),
        })
    }

    fn varying(&mut self) -> Result<Varying> {
        let number = self.varyings_read;
        self.varyings_read += 1;
        match number.checked_sub(self.implicit_varyings()) {
            None => Ok(self.implicit_varying(number)),
            Some(declared) if declared < self.draw.programs.record.varyings as usize => {
                Ok(self.declared_varying(declared))
            }
            Some(_) => Err(Error::rule("VA7", format!("the fragment shader reads more than its {number} varyings"))),
        }
    }

    fn write_depth(&mut self, depth: Option<&Vector>, masks: &mut Lanes) -> Result {
        if !self.draw.programs.record.writes_depth || self.wrote_depth || self.wrote_color {
            return Err(Error::rule("TL3", "a Z write that is unannounced, repeated or after a colour write"));
        }
        self.wrote_depth = true;
        if !tests_matter(&self.draw.state) {
            return Ok(());
        }
        for (lane, mask) in masks.iter_mut().enumerate().take(4 * self.quads.len()) {
            let written = depth.map(|depth| depth.get(lane).defined().map(|bits| f32::from_bits(bits).into()));
            *mask = self.quads[lane / 4].test(self.buffers, lane % 4, *mask, |own| written.unwrap_or(Some(own)))?;
        }
        Ok(())
    }

    fn write_color(&mut self, access: ColorAccess, words: &[Vector], masks: &Lanes) -> Result {
        self.wrote_color = true;
        let (state, layout, target) = (&self.draw.state, self.buffers.layout, access.target);
        let buffer = color_buffer(self.buffers, access)?;
        let form = buffer.shader_encoding(access.half_floats)?;
        let blends = state.raster.blend && state.blend_enables >> target & 1 != 0;
        if blends && !buffer.can_blend() {
            return Err(Error::invalid("an integer or 32-bit render target cannot be blended"));
        }
        let blender = blends.then(|| Blender::new(state.blend[target], state.blend_constant, buffer.range()));
        let (protected, chosen) =
            (state.protected_channels >> (4 * target), access.sample.map_or(!0, |sample| 1 << sample));
        for (lane, mask) in masks.iter().enumerate().take(4 * self.quads.len()) {
            let quad = &self.quads[lane / 4];
            let (texel, first) = (unpack(words, lane, access.half_floats), layout.place(quad.pixel(lane % 4)));
            for sample in samples_of(mask & chosen & quad.masks[lane % 4], layout.samples) {
                buffer.write(first + sample, &texel, form, blender.as_ref(), protected);
            }
        }
        Ok(())
    }

    fn read_color(&mut self, access: ColorAccess, words: &mut [Vector]) -> Result {
        let layout = self.buffers.layout;
        let buffer = color_buffer(self.buffers, access)?;
        let form = buffer.shader_encoding(access.half_floats)?;
        words.fill(Vector::UNDEFINED);
        for lane in 0..4 * self.quads.len() {
            let quad = &self.quads[lane / 4];
            let texel =
                buffer.read(layout.place(quad.pixel(lane % 4)) + access.sample.or(quad.sample).unwrap_or(0), form);
            for (number, word) in words.iter_mut().enumerate() {
                let half = |which: usize| texel[2 * number + which];
                word.set(lane, if access.half_floats { pack_halves(half(0), half(1)) } else { texel[number] });
            }
        }
        Ok(())
    }
}
