//! The recipe for each uniform stream, in terms of the shader's own resources and fields.

use super::names::{identifier, words};
use super::recipe::{Data, Factor, Formula, Recipe, Type, Value};
use crate::{Binding, Descriptor, DescriptorWord, Field, NumberKind, Pipeline, Program, Resource, ResourceKind};
use crate::{TextureParameter, Uniform};
use alloc::{collections::BTreeMap, format, string::String};

/// Thread numbers count in fours even for a program that runs two to a QPU.
const THREADS_PER_QPU: u32 = 4;
/// The block that holds OpenGL's uniforms that are in no other.
const LOOSE_UNIFORMS: &str = "uniforms";

struct Streams<'a> {
    recipe: &'a mut Recipe,
    pipeline: &'a Pipeline,
    /// The resources of all stages, since linking can move a load to the next.
    resources: BTreeMap<Binding, &'a Resource>,
    /// By the buffer that they are in, or `None` for push constants, and then by offset.
    fields: BTreeMap<(Option<Binding>, u32), &'a Field>,
}

pub fn add(recipe: &mut Recipe, pipeline: &Pipeline) {
    let mut streams = Streams { recipe, pipeline, resources: BTreeMap::new(), fields: BTreeMap::new() };
    for program in &pipeline.programs {
        streams.fields.extend(program.push_constants().iter().map(|field| ((None, field.offset), field)));
        for resource in program.resources() {
            streams.resources.entry(resource.binding).or_insert(resource);
            streams.fields.extend(resource.fields.iter().map(|field| ((Some(resource.binding), field.offset), field)));
        }
    }
    streams.declare();
    for program in &pipeline.programs {
        // The GPU reads one word ahead (rule UN6).
        let uniforms = program.uniforms.iter().chain(&[Uniform::Constant(0)]);
        let words = uniforms.map(|&uniform| streams.word(program, uniform)).collect();
        let stage = program.stage;
        streams.recipe.memory_block(&format!("{stage}_uniforms"), &format!("The {stage} uniform stream."), words);
        if program.scratch_bytes_per_thread != 0 {
            let bytes = program.scratch_bytes_per_thread.saturating_mul(THREADS_PER_QPU * u32::from(pipeline.qpus));
            let about = format!("The size of that scratch memory, for {} QPUs.", pipeline.qpus);
            streams.recipe.constant(&format!("{stage}_scratch_bytes"), bytes, &about);
        }
    }
}

impl Streams<'_> {
    /// Gives each buffer and push constant a value whether or not the code reads it, so that a user's program builds
    /// whatever the optimiser drops.
    fn declare(&mut self) {
        let is_buffer = |kind| matches!(kind, ResourceKind::UniformBuffer | ResourceKind::StorageBuffer);
        for (binding, resource) in self.resources.clone() {
            if is_buffer(resource.kind) && resource.count == 1 {
                self.descriptor_word(Descriptor { binding, element: 0 }, DescriptorWord::Address(0));
            }
            let bytes = resource.initial_contents();
            if !bytes.is_empty() {
                let name = format!("{}_initial", self.binding_name(binding));
                let about = format!("{}: what the buffer starts with. Zeros follow.", place(binding));
                self.recipe.initial_buffers.push(Data { name, about, bytes });
            }
        }
        for ((binding, _), field) in self.fields.clone() {
            let owner = binding.map_or("push".into(), |binding| self.binding_name(binding));
            let name = format!("{owner}_{}", field_name(field));
            self.recipe.constant(&format!("{name}_offset"), field.offset, "That field's place, in bytes.");
            for (kind, stride) in [("array", field.array_stride), ("matrix", field.matrix_stride)] {
                if stride != 0 {
                    self.recipe.constant(&format!("{name}_{kind}_stride"), stride, "In bytes.");
                }
            }
            if binding.is_none() && scalar_index(field, field.offset).is_some() {
                self.contents(None, field.offset);
            }
        }
    }

    fn word(&mut self, program: &Program, uniform: Uniform) -> Formula {
        let (recipe, stage) = (&mut *self.recipe, program.stage);
        let factor = match uniform {
            Uniform::Constant(bits) => return Formula::constant(bits),
            Uniform::ScratchBytesPerThread => return Formula::constant(program.scratch_bytes_per_thread),
            Uniform::Descriptor(descriptor, word) => return self.descriptor_word(descriptor, word),
            Uniform::PushConstantAddress(offset) => {
                let about = "The GPU address of a copy of the push constants, a multiple of 16. Leave one more word mapped after its end.";
                return recipe.integer("copied_push_constants", about).plus(offset);
            }
            Uniform::ConstantDataAddress(offset) => {
                let about = "The GPU address of that constant data, a multiple of 16. Leave one more word mapped after its end.";
                return recipe.integer(&format!("{stage}_constant_data"), about).plus(offset);
            }
            Uniform::SharedAddress(offset) => {
                let about = "The GPU address of the shared memory, a multiple of 16. On VC4, of this workgroup's.";
                return recipe.integer("shared_memory", about).plus(offset);
            }
            Uniform::ScratchAddress => {
                recipe.integer(&format!("{stage}_scratch"), "The GPU address of that scratch memory, a multiple of 64.")
            }
            Uniform::LastPushConstant(less) => {
                let about =
                    format!("The offset of the last word in the copy of the push constants, less {less}, or else 0.");
                recipe.integer(&format!("last_pushed_word_less_{less}"), &about)
            }
            Uniform::StreamAddress => recipe.uniforms_address(program),
            Uniform::PushConstant(offset) => self.contents(None, offset),
            Uniform::DescriptorTable(binding, word) => self.descriptor_table(binding, word),
            Uniform::Texture { image, sampler, parameter } => self.texture_word(image, sampler, parameter),
            Uniform::ViewportScaleX | Uniform::ViewportScaleY => {
                let steps = 1 << self.pipeline.target.limits().subpixel_bits;
                let about = format!("Half the viewport's width and height in pixels, times {steps}.");
                recipe.array("viewport_scale", Type::F32, 2, &about).at(uniform == Uniform::ViewportScaleY)
            }
            Uniform::DepthScale if program.opengl => {
                recipe.array("depth_scale", Type::F32, 1, "Half of the far depth less the near: often 0.5.")
            }
            Uniform::DepthOffset if program.opengl => {
                recipe.array("depth_offset", Type::F32, 1, "The mean of the near and far depths: often 0.5.")
            }
            Uniform::DepthScale => recipe.array("depth_scale", Type::F32, 1, "The far depth less the near: often 1."),
            Uniform::DepthOffset => recipe.array("depth_offset", Type::F32, 1, "The near depth: often 0."),
            Uniform::ClipPlane { plane, component } => {
                recipe.array(&format!("clip_plane_{plane}"), Type::F32, 4, "A plane in clip space.").at(component)
            }
            Uniform::BlendConstant(channel) => recipe.array("blend_constant", Type::F32, 4, "RGBA.").at(channel),
            Uniform::FramebufferLayers => recipe.integer("layers", "The framebuffer's number of layers."),
            Uniform::ViewIndex => recipe.integer("view", "The view being drawn."),
            Uniform::DrawIndex => recipe.integer("draw", "The draw's position in a multi-draw."),
            Uniform::BaseVertex => recipe.array("base_vertex", Type::I32, 1, "The vertex offset, or the first vertex."),
            Uniform::WorkgroupCount(axis) => workgroups(recipe).at(axis),
            Uniform::WorkgroupBase(axis) if !self.pipeline.target.features().dispatches_workgroups => {
                place_in_dispatch(recipe)[0].at(axis)
            }
            Uniform::FirstInvocation => place_in_dispatch(recipe)[1],
            Uniform::WorkgroupBase(axis) => {
                recipe.array("first_workgroup", Type::U32, 3, "The id of the first workgroup.").at(axis)
            }
            Uniform::StencilSetup(word) => recipe.array("stencil_setup", Type::U32, 3, "The setup words.").at(word),
            Uniform::SampleMask => recipe.integer("sample_mask", "A bit for each of the four samples."),
            _ => {
                let key = format!("{uniform:?}");
                self.scalar(key.clone(), format!("word_{}", identifier(&key).unwrap_or_default()), format!("{key}."))
            }
        };
        factor.plus(0)
    }

    fn scalar(&mut self, key: String, name: String, about: String) -> Factor {
        self.recipe.keyed(key, || Value { name, ty: Type::U32, length: 1, about })
    }

    fn binding_name(&self, binding: Binding) -> String {
        let named = self.resources.get(&binding).and_then(|resource| match resource.name.as_str() {
            "gl_DefaultUniformBlock" => Some(LOOSE_UNIFORMS.into()),
            name => identifier(name),
        });
        named.unwrap_or_else(|| format!("set{}_binding{}", binding.set, binding.binding))
    }

    fn descriptor_name(&self, Descriptor { binding, element }: Descriptor) -> String {
        let is_array = self.resources.get(&binding).is_none_or(|resource| resource.count != 1);
        let name = self.binding_name(binding);
        if is_array { format!("{name}_{element}") } else { name }
    }

    fn descriptor_word(&mut self, descriptor: Descriptor, word: DescriptorWord) -> Formula {
        if let DescriptorWord::Contents(offset) = word {
            return self.contents(Some(descriptor), offset).plus(0);
        }
        let (suffix, about, constant) = describe(word);
        let name = format!("{}_{suffix}", self.descriptor_name(descriptor));
        let key = format!("{descriptor:?} {about}");
        self.scalar(key, name, format!("{}: {about}.", place(descriptor.binding))).plus(constant)
    }

    fn descriptor_table(&mut self, binding: Binding, word: DescriptorWord) -> Factor {
        let (suffix, about, constant) = describe(word);
        let name = format!("{}_{suffix}_table", self.binding_name(binding));
        let about = format!(
            "{}: the GPU address of an array with a word for each descriptor, which is {constant} plus {about}.",
            place(binding)
        );
        self.scalar(about.clone(), name, about)
    }

    fn texture_word(&mut self, image: Descriptor, sampler: Descriptor, parameter: TextureParameter) -> Factor {
        let mut name = self.descriptor_name(image);
        if sampler != image {
            name = format!("{name}_{}", self.descriptor_name(sampler));
        }
        let suffix = identifier(&format!("{parameter:?}")).unwrap_or_default();
        let about = format!("{}: the texture word {parameter:?}.", place(image.binding));
        self.scalar(format!("{image:?} {sampler:?} {parameter:?}"), format!("{name}_texture_{suffix}"), about)
    }

    /// A word of the push constants or of a uniform buffer: part of a field if one of 32-bit scalars has it.
    fn contents(&mut self, buffer: Option<Descriptor>, offset: u32) -> Factor {
        let binding = buffer.map(|descriptor| descriptor.binding);
        let prefix = match buffer.map(|descriptor| self.descriptor_name(descriptor)) {
            Some(name) if name == LOOSE_UNIFORMS => "uniform".into(),
            Some(name) => format!("uniform_{name}"),
            None => "push".into(),
        };
        let owner = binding.map_or("The push constants".into(), place);
        let mut earlier = self.fields.range((binding, 0)..=(binding, offset)).rev();
        let Some((field, index)) = earlier.find_map(|(_, &field)| Some((field, scalar_index(field, offset)?))) else {
            let about = format!("{owner}: the word at byte {offset}.");
            return self.scalar(format!("{buffer:?} word {offset}"), format!("{prefix}_word_{offset}"), about);
        };
        let describe = || Value {
            name: format!("{prefix}_{}", field_name(field)),
            ty: match field.number.kind {
                NumberKind::Float => Type::F32,
                NumberKind::Int => Type::I32,
                NumberKind::Uint | NumberKind::Bool => Type::U32,
            },
            length: field.length.saturating_mul(u32::from(field.rows) * u32::from(field.columns)),
            about: format!(
                "{owner}: the field at byte {}{}.",
                field.offset,
                if field.columns > 1 { ", column by column" } else { "" }
            ),
        };
        let factor = self.recipe.keyed(format!("{buffer:?} field {}", field.offset), describe);
        if !field.initial.is_empty() {
            self.recipe.initial_values.entry(factor.value).or_insert_with(|| field.initial.clone());
        }
        factor.at(index)
    }
}

pub fn workgroups(recipe: &mut Recipe) -> Factor {
    recipe.array("workgroups", Type::U32, 3, "How many to run along each axis, from 1 to 65535.")
}

/// On VC4, where the host starts each copy of a program: its workgroup, and its first invocation in that.
pub fn place_in_dispatch(recipe: &mut Recipe) -> [Factor; 2] {
    [
        recipe.array("workgroup", Type::U32, 3, "The id of this copy's workgroup."),
        recipe.integer("first_invocation", "16 times this copy's number among its workgroup's."),
    ]
}

fn place(Binding { set, binding }: Binding) -> String {
    format!("Set {set}, binding {binding}")
}

fn field_name(field: &Field) -> String {
    words(&field.name).unwrap_or_else(|| format!("field_{}", field.offset))
}

/// Which scalar of the field starts at this offset, counting by element, then column, then row, with no padding.
fn scalar_index(field: &Field, offset: u32) -> Option<u32> {
    let split = |offset: u32, stride| offset.checked_div(stride).map_or((0, offset), |n| (n, offset % stride));
    let (element, offset) = split(offset.checked_sub(field.offset)?, field.array_stride);
    let (vector, offset) = split(offset, if field.columns > 1 { field.matrix_stride } else { 0 });
    let (column, row) = if field.row_major && field.columns > 1 { (offset / 4, vector) } else { (vector, offset / 4) };
    let (rows, columns) = (u32::from(field.rows), u32::from(field.columns));
    let is_within = element < field.length && column < columns && row < rows && offset % 4 == 0;
    if !is_within || field.number.bits != 32 {
        return None;
    }
    element.checked_mul(rows * columns)?.checked_add(column * rows + row)
}

/// The end of the value's name, what it is, and what the word adds to it.
fn describe(word: DescriptorWord) -> (String, String, u32) {
    let (suffix, about, constant) = match word {
        DescriptorWord::Address(offset) => (
            "address",
            "the buffer's GPU address, a multiple of 16. Leave one more word mapped after its end".into(),
            offset,
        ),
        DescriptorWord::Bytes => ("bytes", "the buffer's size".into(), 0),
        DescriptorWord::TextureState(bits) => {
            ("texture_state", "the GPU address of the texture state, a multiple of 16".into(), bits.into())
        }
        DescriptorWord::IntegerTextureState(bits) => {
            let about = "the GPU address of a texture state that has the type R32UI, a multiple of 16";
            ("integer_texture_state", about.into(), bits.into())
        }
        DescriptorWord::SamplerState(bits) => {
            let width = if bits & 1 == 0 { 16 } else { 32 };
            let about = format!("the GPU address of the sampler state for {width}-bit results, a multiple of 8");
            ("sampler_state", about, bits.into())
        }
        DescriptorWord::LodBias => ("lod_bias", "the bits of the sampler's level-of-detail bias, a float".into(), 0),
        DescriptorWord::LastWord(less) => {
            let about = format!("the offset of the buffer's last whole word, less {less}, and not below 0");
            ("last_word", about, 0)
        }
        _ => {
            let name = identifier(&format!("{word:?}")).unwrap_or_default();
            return (name.clone(), format!("the image's {}", name.replace('_', " ")), 0);
        }
    };
    (suffix.into(), about, constant)
}
