//! Transfers to and from the tile buffer, each announced by a configuration byte.

use crate::LowerError;
use crate::stage::fragment::blend::{Color, saturate};
use crate::stage::fragment::outputs::default_format;
use crate::stage::machine;
use alloc::{format, vec::Vec};
use arrayvec::ArrayVec;
use qpuc_abi::{ColorTarget, MAX_COLOR_TARGETS, NumberFormat, State};
use qpuc_ir::{
    AluOp, Emit, ImageAccess, ImageOp, ImageOperand, MachineOp, Op, ResourceId, ResourceKind, Rewriter, Shader,
    ShaderFlags, Value,
};

/// One colour for the pixel, or one for each of its samples.
pub(super) type Samples = ArrayVec<Color, 4>;

const LEVEL_BITS: u8 = 16;
const PER_PIXEL: u8 = 0x04;
const HALF_FLOATS: u8 = 0xc2;
const DEPTH_UNCHANGED: u8 = 0x80 | PER_PIXEL;
const DEPTH_FROM_SHADER: u8 = 0x88 | PER_PIXEL;

/// The register holds all ones unless it is loaded, so that byte costs no uniform.
fn config_word(byte: u8) -> Option<u32> {
    (byte != 0xff).then_some(0xffff_ff00 | u32::from(byte))
}

/// Triggers the late depth and stencil tests, with a new depth or the rasteriser's.
pub(super) fn write_depth(builder: &mut impl Emit, depth: Option<Value>) {
    let config = config_word(if depth.is_some() { DEPTH_FROM_SHADER } else { DEPTH_UNCHANGED });
    let word = depth.unwrap_or_else(|| builder.undef(qpuc_ir::Type::B32));
    builder.effect(Op::Machine(MachineOp::StoreTile { config }), &[word]);
}

/// A colour target, as the tile buffer holds it.
#[derive(Clone, Copy, Debug)]
pub(super) struct Tile {
    pub index: u8,
    pub format: ColorTarget,
}

impl Tile {
    /// The tile buffer has no normalised type of 16 bits. It holds integers, which the shader converts.
    pub fn holds_levels(self) -> bool {
        self.format.number == NumberFormat::Unorm && self.format.bits[0] == LEVEL_BITS
    }

    fn takes_words(self) -> bool {
        self.format.takes_words() || self.holds_levels()
    }

    /// The first word's configuration, and the words for each sample, for a transfer of this many channels.
    fn transfer(self, channels: u8, per_sample: bool) -> (Option<u32>, usize) {
        let channels = if self.format.swap_red_blue { channels.max(3) } else { channels };
        let (kind, words) = if self.takes_words() { (0, channels) } else { (HALF_FLOATS, channels.div_ceil(2)) };
        let byte = kind | (7 - self.index) << 3 | if per_sample { 0 } else { PER_PIXEL } | (words - 1);
        (config_word(byte), words.into())
    }

    fn swapped(self, [red, green, blue, alpha]: Color) -> Color {
        if self.format.swap_red_blue { [blue, green, red, alpha] } else { [red, green, blue, alpha] }
    }

    /// How many channels the target has.
    pub fn channels(self) -> u8 {
        self.format.bits.iter().rposition(|&bits| bits != 0).map_or(1, |last| last as u8 + 1)
    }

    /// Writes the first channels of each colour.
    pub fn write(self, builder: &mut impl Emit, samples: &[Color], channels: u8) {
        let (mut config, words) = self.transfer(channels, samples.len() > 1);
        for &color in samples {
            let color = self.swapped(color);
            for index in 0..words {
                let word = match self.takes_words() {
                    true if self.holds_levels() => level_of(builder, color[index]),
                    true => color[index],
                    false => builder.alu(AluOp::PackHalves, &color[2 * index..][..2]),
                };
                builder.effect(Op::Machine(MachineOp::StoreTile { config: config.take() }), &[word]);
            }
        }
    }

    /// Channels that the target lacks read as 0, 0, 0 and 1.
    pub fn read(self, builder: &mut impl Emit, per_sample: bool) -> Samples {
        let (mut config, words) = self.transfer(self.channels(), per_sample);
        let zero = builder.word(0);
        let one = if self.format.is_integer() { builder.word(1) } else { builder.float(32, 1.0) };
        let read_sample = |_| {
            let mut color = [zero; 4];
            for index in 0..words {
                let word = machine(builder, MachineOp::LoadTile { config: config.take() }, &[]);
                if self.holds_levels() {
                    let level = builder.alu(AluOp::I2f, &[word]);
                    color[index] = normalised(builder, level, LEVEL_BITS);
                } else if self.takes_words() {
                    color[index] = word;
                } else {
                    color[2 * index] = builder.alu(AluOp::HalfLow, &[word]);
                    color[2 * index + 1] = builder.alu(AluOp::HalfHigh, &[word]);
                }
            }
            let color = self.swapped(color);
            [0, 1, 2, 3].map(|channel| match (self.format.bits[channel], channel) {
                (0, 3) => one,
                (0, _) => zero,
                _ => color[channel],
            })
        };
        (0..if per_sample { 4 } else { 1 }).map(read_sample).collect()
    }
}

/// Framebuffer fetch: the input attachments that are really colour targets.
pub(super) struct Fetched {
    attachments: Vec<(ResourceId, Tile, Samples)>,
}

impl Fetched {
    pub fn new(shader: &Shader, state: &State) -> Result<Self, LowerError> {
        let mut attachments = Vec::new();
        for (id, resource) in &shader.resources {
            let ResourceKind::InputAttachment { index: attachment, image } = resource.kind else { continue };
            let elements = attachment..attachment.saturating_add(resource.count.max(1));
            let listed = state.framebuffer_fetch.iter().find(|(fetched, _)| elements.contains(fetched));
            // OpenGL has no input attachments but the colour targets themselves.
            let implied = u8::try_from(attachment).ok().filter(|_| shader.flags.contains(ShaderFlags::OPENGL));
            let Some(index) = listed.map(|&(_, index)| index).or(implied) else { continue };
            if listed.is_none() && state.multisample {
                let feature = "OpenGL's framebuffer fetch from a multisampled frame";
                return Err(LowerError::unsupported(feature, "the shader would see only the first sample"));
            }
            if resource.count != 1 {
                let feature = format!("framebuffer fetch through the array `{}`", resource.name);
                return Err(LowerError::unsupported(feature, "each target is read by an instruction of its own"));
            }
            let format = match state.color_targets {
                Some(targets) => targets.get(usize::from(index)).copied().flatten(),
                None => {
                    (listed.is_none() && usize::from(index) < MAX_COLOR_TARGETS).then(|| default_format(image.texel))
                }
            };
            let Some(format) = format else {
                let message =
                    format!("`{}` is fetched from colour target {index}, which the state lacks", resource.name);
                return Err(LowerError::invalid(message));
            };
            if shader.main.any(|op| *op == Op::Resource(id)) {
                attachments.push((id, Tile { index, format }, Samples::new()));
            }
        }
        Ok(Self { attachments })
    }

    /// Tile accesses are unconditional, so all the reads come first.
    pub fn read(&mut self, builder: &mut impl Emit, state: &State) {
        for (_, tile, samples) in &mut self.attachments {
            *samples = tile.read(builder, state.multisample);
        }
    }

    /// The result of an image operation, if it loads one of these attachments.
    pub fn load(&self, rewriter: &mut Rewriter<'_>, access: &ImageAccess, args: &[Value]) -> Option<Value> {
        let handle = rewriter.function()[args[0]].op;
        let is_loaded =
            |&&(id, ..): &&(ResourceId, Tile, Samples)| handle == Op::Resource(id) && access.op == ImageOp::Load;
        let (_, tile, samples) = self.attachments.iter().find(is_loaded)?;
        let mut color = samples[0];
        if let Some(wanted) = access.operand(args, ImageOperand::Sample) {
            for (number, sample) in (0..).zip(samples).skip(1) {
                let is_wanted = rewriter.with_constant(AluOp::Ieq, wanted, number);
                color = [0, 1, 2, 3].map(|channel| rewriter.select(is_wanted, sample[channel], color[channel]));
            }
        }
        if rewriter.builder.exact && tile.format.number == NumberFormat::Unorm && !tile.takes_words() {
            color = [0, 1, 2, 3].map(|channel| nearest_level(rewriter, color[channel], tile.format.bits[channel]));
        }
        let components = rewriter.old[rewriter.current].ty.components;
        Some(rewriter.vec(&color[..components.into()]))
    }
}

fn top_level(bits: u8) -> f64 {
    f64::from((1_u32 << bits.max(1)) - 1)
}

/// The integer that stands for a channel in a target that [holds levels](Tile::holds_levels).
fn level_of(builder: &mut impl Emit, channel: Value) -> Value {
    let channel = saturate(builder, channel);
    let level = nearest_whole(builder, channel, LEVEL_BITS);
    builder.alu(AluOp::F2i, &[level])
}

fn nearest_whole(builder: &mut impl Emit, channel: Value, bits: u8) -> Value {
    let scaled = builder.with_float(AluOp::Fmul, channel, top_level(bits));
    builder.alu(AluOp::Fround, &[scaled])
}

/// A normalised channel at full precision, from the half that the tile buffer gives for it.
fn nearest_level(builder: &mut impl Emit, half: Value, bits: u8) -> Value {
    let level = nearest_whole(builder, half, bits);
    normalised(builder, level, bits)
}

/// A channel from 0 to 1, from its level as a float.
fn normalised(builder: &mut impl Emit, level: Value, bits: u8) -> Value {
    // The step is rounded up, or multiplying back could fall short of the level.
    let step = (1.0 / top_level(bits)) as f32;
    let step = f32::from_bits(step.to_bits() + u32::from(f64::from(step) * top_level(bits) < 1.0));
    let channel = builder.with_float(AluOp::Fmul, level, step.into());
    builder.with_float(AluOp::Fmin, channel, 1.0)
}
