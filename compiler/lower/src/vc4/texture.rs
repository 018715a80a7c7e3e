//! Texture lookups. The unit filters a 2D or cube texture and returns one word, and the shader does all the rest.

use super::memory::varying_descriptor;
use super::{emit, refuse, srgb};
use crate::stage::fragment::blend::saturate;
use crate::{Context, LowerError};
use arrayvec::ArrayVec;
use core::ops::RangeInclusive;
use qpuc_abi::{Binding, CompareOp, Descriptor, DescriptorWord, Swizzle, TextureFormat, TextureParameter, Uniform};
use qpuc_ir::{
    AluOp, Dim, Effects, Emit, Function, ImageAccess, ImageOp, ImageOperand, Kind, Lookup, MachineOp, Op, PrimaryMap,
    Resource, ResourceId, Rewriter, Shader, Stage, Step, TmuRegister, Type, Value, Vc4Op, try_rewrite_where,
};

/// The longest array of textures or samplers that can have an index that is not constant.
const MOST_CHOICES: u32 = 16;

/// Leaves only the image operations that ask for a size.
pub(super) fn lower_lookups(shader: &mut Shader, context: &mut Context<'_>) -> Result<(), LowerError> {
    let is_lookup = |op: &Op| matches!(op, Op::Image(access) if !matches!(access.op, ImageOp::Size | ImageOp::Levels | ImageOp::Samples));
    if !shader.main.any(is_lookup) {
        return Ok(());
    }
    let Shader { main, resources, stage, .. } = shader;
    let wanted = |old: &Function, value: Value| is_lookup(&old[value].op);
    try_rewrite_where(main, wanted, |rewriter, inst, args| {
        let Op::Image(access) = inst.op else { return Ok(Step::Keep) };
        check(&access).map_err(|error| error.at(inst.line))?;
        let function = rewriter.function();
        let images = Choices::of(function, resources, args[0]).map_err(|error| error.at(inst.line))?;
        let samplers = match access.operand(args, ImageOperand::Sampler).filter(|&sampler| sampler != args[0]) {
            Some(sampler) => Some(Choices::of(function, resources, sampler).map_err(|error| error.at(inst.line))?),
            None => None,
        };
        let format = context.state.texture_format(images.binding).unwrap_or_default();
        let mut texture = Texture { rewriter, context, access, args, format };
        let word = images.select(&mut texture, |texture, image| match &samplers {
            Some(samplers) => samplers.select(texture, |texture, sampler| texture.look_up(image, sampler, *stage)),
            None => texture.look_up(image, image, *stage),
        });
        Ok(Step::Replace(texture.result(word)))
    })
    .map(drop)
}

fn check(access: &ImageAccess) -> Result<(), LowerError> {
    let image = access.image;
    let feature = match access.op {
        ImageOp::Load | ImageOp::Store | ImageOp::Atomic(_) => "a storage image or input attachment",
        ImageOp::Gather { .. } => "a texture gather",
        ImageOp::QueryLod => "a level-of-detail query",
        _ if image.arrayed => "an array texture",
        _ if image.multisampled => "a multisampled texture",
        _ if image.dim == Dim::D3 => "a 3D texture",
        _ if matches!(image.dim, Dim::Buffer | Dim::Subpass) => "a texel buffer",
        _ if image.texel != Kind::Float => "an integer texture",
        _ if access.has(ImageOperand::Ddx) => "a lookup with gradients",
        _ if access.has(ImageOperand::MinLod) => "a least level of detail",
        ImageOp::Sample if access.has(ImageOperand::Offset) => "a texel offset",
        _ => return Ok(()),
    };
    Err(refuse(feature, "the texture unit only filters 2D and cube textures, by a bias or a level"))
}

/// The descriptors that a handle may name.
struct Choices {
    binding: Binding,
    elements: RangeInclusive<u32>,
    index: Value,
}

impl Choices {
    fn of(
        function: &Function,
        resources: &PrimaryMap<ResourceId, Resource>,
        handle: Value,
    ) -> Result<Self, LowerError> {
        let Op::Resource(id) = function[handle].op else { unreachable!("the validator allows no other handle") };
        let (resource, index) = (&resources[id], function.args(handle)[0]);
        let elements = match (function.constant(index), resource.count) {
            (Some(element), _) => element as u32..=element as u32,
            (None, count @ 1..=MOST_CHOICES) => 0..=count - 1,
            _ => return Err(varying_descriptor()),
        };
        Ok(Self { binding: Binding { set: resource.set, binding: resource.binding }, elements, index })
    }

    /// Linux must know which buffer each lookup reads. So every choice is read, and the index picks among the words.
    fn select<'a, 'old, 'state>(
        &self,
        texture: &mut Texture<'a, 'old, 'state>,
        read: impl Fn(&mut Texture<'a, 'old, 'state>, Descriptor) -> Value,
    ) -> Value {
        let descriptor = |element| Descriptor { binding: self.binding, element };
        let first = read(texture, descriptor(*self.elements.start()));
        self.elements.clone().skip(1).fold(first, |earlier, element| {
            let word = read(texture, descriptor(element));
            let is_chosen = texture.rewriter.with_constant(AluOp::Ieq, self.index, element.into());
            texture.rewriter.select(is_chosen, word, earlier)
        })
    }
}

/// One lookup, which is the rewriter's current instruction.
struct Texture<'a, 'old, 'state> {
    rewriter: &'a mut Rewriter<'old>,
    context: &'a mut Context<'state>,
    access: ImageAccess,
    args: &'a [Value],
    format: TextureFormat,
}

impl Texture<'_, '_, '_> {
    /// A component of an operand, 32 bits wide.
    fn operand(&mut self, operand: ImageOperand, component: u8, conversion: AluOp) -> Option<Value> {
        let scalar = self.rewriter.extract(self.access.operand(self.args, operand)?, component);
        Some(if self.rewriter.ty(scalar).bits == 32 { scalar } else { self.rewriter.alu(conversion, &[scalar]) })
    }

    /// A coordinate from 0 to 1. A fetch samples the texel's centre, where no filter changes it.
    fn coordinate(&mut self, image: Descriptor, axis: u8) -> Value {
        let (dim, is_fetch) = (self.access.image.dim, self.access.op == ImageOp::Fetch);
        let conversion = if is_fetch { AluOp::I2i } else { AluOp::F2f };
        let Some(mut place) =
            (axis < dim.axes()).then(|| self.operand(ImageOperand::Coord, axis, conversion)).flatten()
        else {
            return self.rewriter.float(32, 0.5);
        };
        if !is_fetch && dim != Dim::Rect {
            return place;
        }
        let extent = if axis == 0 { DescriptorWord::Width } else { DescriptorWord::Height };
        let mut size = self.context.uniform(self.rewriter, Uniform::Descriptor(image, extent));
        if is_fetch {
            if let Some(offset) = self.operand(ImageOperand::Offset, axis, conversion) {
                place = self.rewriter.iadd(place, offset);
            }
            if let Some(level) = self.operand(ImageOperand::Lod, 0, conversion) {
                let halved = self.rewriter.ushr(size, level);
                size = self.rewriter.with_constant(AluOp::Imax, halved, 1);
            }
            let corner = self.rewriter.alu(AluOp::I2f, &[place]);
            place = self.rewriter.with_float(AluOp::Fadd, corner, 0.5);
        }
        let size = self.rewriter.alu(AluOp::I2f, &[size]);
        self.rewriter.fdiv(place, size)
    }

    /// The unit wants the longest component of a cube's direction to be 1 or -1.
    fn direction(&mut self, image: Descriptor) -> [Value; 3] {
        let direction = [0, 1, 2].map(|axis| self.coordinate(image, axis));
        let [x, y, z] = direction.map(|component| self.rewriter.fabs(component));
        let longest = [y, z].into_iter().fold(x, |longest, length| self.rewriter.fmax(longest, length));
        let scale = self.rewriter.alu(AluOp::Frcp, &[longest]);
        direction.map(|component| self.rewriter.fmul(component, scale))
    }

    fn level(&mut self, stage: Stage) -> Option<Value> {
        let is_fetch = self.access.op == ImageOp::Fetch;
        match self.operand(ImageOperand::Lod, 0, if is_fetch { AluOp::I2i } else { AluOp::F2f }) {
            Some(level) if is_fetch => Some(self.rewriter.alu(AluOp::I2f, &[level])),
            // Only a fragment shader's lanes form quads.
            None if is_fetch || stage != Stage::Fragment => Some(self.rewriter.word(0)),
            level => level,
        }
    }

    /// Each write takes the next configuration word, whichever register it is to.
    fn look_up(&mut self, image: Descriptor, sampler: Descriptor, stage: Stage) -> Value {
        let uniform = |parameter| Uniform::Texture { image, sampler, parameter };
        let is_cube = self.access.image.dim == Dim::Cube;
        let (s, t, r) = if is_cube {
            let [s, t, r] = self.direction(image);
            (s, t, Some(r))
        } else {
            let border =
                self.format.border.then(|| self.context.uniform(self.rewriter, uniform(TextureParameter::Border)));
            (self.coordinate(image, 0), self.coordinate(image, 1), border)
        };
        let level = self.level(stage);
        let bias = level.or_else(|| self.operand(ImageOperand::Bias, 0, AluOp::F2f));
        let third = if level.is_some() {
            Some(TextureParameter::P2ExplicitLod)
        } else {
            is_cube.then_some(TextureParameter::P2)
        };
        let parameters = [Some(TextureParameter::P0), Some(TextureParameter::P1), third, None];
        let writes =
            [(TmuRegister::R, r), (TmuRegister::T, Some(t)), (TmuRegister::Bias, bias), (TmuRegister::S, Some(s))];
        let writes = writes.into_iter().filter_map(|(register, value)| Some((register, value?)));

        let effects = if level.is_some() { Effects::Guarded } else { Effects::Convergent };
        let (mut lookup, mut args) = (Lookup { registers: [TmuRegister::S; 12], effects }, ArrayVec::<Value, 8>::new());
        for ((register, value), parameter) in writes.zip(parameters) {
            lookup.registers[args.len()..][..2].copy_from_slice(&[TmuRegister::Config, register]);
            let word = parameter.map(|parameter| self.context.uniform(self.rewriter, uniform(parameter)));
            args.extend([word.unwrap_or_else(|| self.rewriter.word(0)), value]);
        }
        self.rewriter.emit(Op::Machine(MachineOp::Lookup(lookup)), Type::B32, &args)
    }

    fn result(&mut self, word: Value) -> Value {
        if let Some(reference) = self.operand(ImageOperand::Reference, 0, AluOp::F2f) {
            let depth = self.depth(word);
            return self.compare(reference, depth);
        }
        let channels = self.format.swizzle.map(|source| match source {
            Swizzle::Byte(_) if self.format.depth => self.depth(word),
            Swizzle::Byte(byte) => {
                let channel = emit(self.rewriter, Vc4Op::UNORMS[usize::from(byte % 4)], &[word]);
                if self.format.srgb && byte < 3 { srgb::decode(self.rewriter, channel) } else { channel }
            }
            _ => self.rewriter.float(32, if source == Swizzle::One { 1.0 } else { 0.0 }),
        });
        self.rewriter.vec(&channels)
    }

    fn depth(&mut self, word: Value) -> Value {
        let steps = self.rewriter.with_constant(AluOp::Ushr, word, 8);
        super::depth_as_float(self.rewriter, steps)
    }

    fn compare(&mut self, reference: Value, depth: Value) -> Value {
        let builder = &mut *self.rewriter;
        let reference = saturate(builder, reference);
        let passes = match self.format.compare {
            CompareOp::Never => builder.boolean(false),
            CompareOp::Less => builder.flt(reference, depth),
            CompareOp::Equal => builder.feq(reference, depth),
            CompareOp::LessOrEqual => builder.fle(reference, depth),
            CompareOp::Greater => builder.flt(depth, reference),
            CompareOp::NotEqual => builder.fne(reference, depth),
            CompareOp::GreaterOrEqual => builder.fle(depth, reference),
            CompareOp::Always => builder.boolean(true),
        };
        let (one, zero) = (builder.float(32, 1.0), builder.float(32, 0.0));
        builder.select(passes, one, zero)
    }
}
