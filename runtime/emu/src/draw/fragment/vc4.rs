//! A VC4 fragment thread's view of the tile buffer, which holds a word a sample and does no blending.

use std::borrow::Cow;

use qpuc_packets::control::rendering::DepthType;
use qpuc_packets::control::state::Stencil;
use qpuc_packets::table::{Record, Version};
use qpuc_packets::vc4::control::{StencilMasks, StencilSetup};
use qpuc_packets::vc4::shader_record::ShaderRecord;

use super::interpolate::Interpolator;
use super::quad::samples_of;
use crate::draw::state::State;
use crate::draw::tile::TileBuffers;
use crate::draw::tile::depth::tests_matter;
use crate::error::{Error, Result};
use crate::machine::Machine;
use crate::stage::{ColorAccess, Stage, SystemValue, Varying};
use crate::vc4::{Program, Role, run_shader};
use crate::vector::{Lanes, TrackedWord, Vector};

struct Fragments<'a> {
    buffers: &'a mut TileBuffers,
    inputs: Interpolator<'a>,
    /// The draw's, with what the shader has said of the stencil test.
    state: Cow<'a, State>,
    /// The faces that it has given a stencil setup.
    stencil_faces: [bool; 2],
    /// The payload's depth.
    z: Vector,
    wrote_depth: bool,
    wrote_color: bool,
    samples_written: usize,
    samples_read: usize,
}

pub(super) fn shade(
    machine: &mut Machine,
    buffers: &mut TileBuffers,
    record: &ShaderRecord,
    inputs: Interpolator,
) -> Result {
    let z = inputs.per_lane(|_, lane| TrackedWord::new(DepthType::Unorm24.encoding().encode(inputs.depth(lane))));
    let (w, masks) = (inputs.w(false), inputs.masks());
    let mut thread = Fragments {
        buffers,
        state: Cow::Borrowed(&inputs.draw.state),
        inputs,
        stencil_faces: [false; 2],
        z,
        wrote_depth: false,
        wrote_color: false,
        samples_written: 0,
        samples_read: 0,
    };
    let program = Program { code: record.fragment_code, uniforms: record.fragment_uniforms };
    let role = Role::Fragment { w: &w, z: &z, threaded: !record.single_threaded };
    run_shader(machine, program, role, masks, &mut thread)?;
    thread.check_finished()
}

impl Fragments<'_> {
    fn check_finished(&self) -> Result {
        self.inputs.check_all_read()?;
        let samples = self.buffers.layout.samples;
        if tests_matter(&self.state) && !self.wrote_depth {
            return Err(Error::rule("H18", "the depth or stencil test is on, and the shader makes no Z write"));
        }
        if [self.samples_read, self.samples_written].iter().any(|&count| count != 0 && count != samples) {
            return Err(Error::rule("TB1", format!("the shader moves only some of a pixel's {samples} samples")));
        }
        Ok(())
    }

    /// The sample of the next per-sample transfer, after `done` of them.
    fn next_sample(done: &mut usize, samples: usize) -> Result<usize> {
        *done += 1;
        match *done <= samples {
            true => Ok(*done - 1),
            false => Err(Error::rule("TB1", format!("the shader moves more than a pixel's {samples} samples"))),
        }
    }

    fn place(&self, lane: usize) -> usize {
        self.buffers.layout.place(self.inputs.quads[lane / 4].pixel(lane % 4))
    }
}

impl Stage for Fragments<'_> {
    fn system_value(&mut self, value: SystemValue) -> Result<Vector> {
        self.inputs.system_value(value)
    }

    fn varying(&mut self) -> Result<Varying> {
        self.inputs.varying()
    }

    fn set_stencil(&mut self, word: u32) -> Result {
        if self.wrote_depth || self.wrote_color {
            return Err(Error::rule("H18", "a stencil setup follows the Z or a colour write"));
        }
        let (state, setup) = (self.state.to_mut(), StencilSetup::unpack(Version::Vc4, &word.to_le_bytes())?);
        if !setup.front && !setup.back {
            let masks = StencilMasks::unpack(Version::Vc4, &word.to_le_bytes())?;
            (state.stencil[0].write_mask, state.stencil[1].write_mask) = (masks.front, masks.back);
            return Ok(());
        }
        let StencilSetup {
            compare_mask, reference, test, on_stencil_fail, on_pass, on_depth_fail, front, back, ..
        } = setup;
        let write_mask = setup.write_mask.mask();
        for face in (0..2).filter(|&face| [front, back][face]) {
            state.stencil[face] = Stencil {
                reference,
                compare_mask,
                test,
                on_stencil_fail,
                on_depth_fail,
                on_pass,
                front,
                back,
                write_mask,
            };
            self.stencil_faces[face] = true;
        }
        state.raster.stencil = true;
        Ok(())
    }

    fn write_depth(&mut self, depth: Option<&Vector>, masks: &mut Lanes) -> Result {
        if std::mem::replace(&mut self.wrote_depth, true) || self.wrote_color {
            return Err(Error::rule("H18", "a Z write that is repeated, or follows a colour write"));
        }
        if self.stencil_faces[0] != self.stencil_faces[1] {
            return Err(Error::rule("TB2", "only one face has a stencil setup"));
        }
        if !tests_matter(&self.state) {
            return Ok(());
        }
        let encoding = DepthType::Unorm24.encoding();
        for (lane, mask) in masks.iter_mut().enumerate().filter(|(_, mask)| **mask != 0) {
            let written = depth.unwrap_or(&self.z).get(lane);
            if self.state.raster.early_depth_test && written != self.z.get(lane) {
                return Err(Error::rule("TB3", "the shader changes the depth while the early test is on"));
            }
            let written = written.defined().filter(|&z| z <= encoding.mask()).map(|z| encoding.decode(z));
            // A pixel's samples keep the slope of the primitive.
            let centre = f64::from(self.inputs.depth(lane) as f32);
            let quad = &self.inputs.quads[lane / 4];
            *mask = quad.test((self.buffers, &self.state), lane % 4, *mask, |own| Some(written? + (own - centre)))?;
        }
        Ok(())
    }

    fn write_color(&mut self, access: ColorAccess, words: &[Vector], masks: &Lanes) -> Result {
        self.wrote_color = true;
        let samples = self.buffers.layout.samples;
        let chosen = match access.sample {
            Some(_) => 1 << Self::next_sample(&mut self.samples_written, samples)?,
            None => !0,
        };
        for (lane, mask) in masks.iter().enumerate().take(4 * self.inputs.quads.len()) {
            let (first, texel) = (self.place(lane), words[0].get(lane).bytes());
            for sample in samples_of(mask & chosen, samples) {
                *self.buffers.colors[0].samples.get_mut(first + sample) = texel;
            }
        }
        Ok(())
    }

    fn read_color(&mut self, _: ColorAccess, words: &mut [Vector]) -> Result {
        let sample = Self::next_sample(&mut self.samples_read, self.buffers.layout.samples)?;
        let colors = &self.buffers.colors[0].samples;
        words[0] = self.inputs.per_lane(|_, lane| TrackedWord::from_bytes(*colors.get(self.place(lane) + sample)));
        Ok(())
    }
}
