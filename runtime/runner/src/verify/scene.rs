//! All the inputs of one run, drawn from a seed.

use super::chip::words_format;
use super::needs::Needs;
use super::picture::{Picture, declared_format};
use fastrand::Rng;
use qpuc_driver::Format;
use qpuc_ir::interpret::{Bytes, Descriptor, Launch, Location, Region};
use qpuc_ir::{ImageType, Kind, Primitive, Resource, ResourceKind, Scalar, Shader, Slot, Stage, float_to_bits};
use std::collections::BTreeMap;
use std::rc::Rc;

/// The frame's width and height.
pub const FRAME: u32 = 8;
/// Vertices or primitives in a draw: a whole batch and part of another.
pub(super) const ITEMS: u32 = 18;
/// Descriptors that are filled in each array of them.
const ELEMENTS: u32 = 8;
/// The least size of each kind of buffer. One is larger if a constant offset needs it, up to a limit.
const STORAGE_BYTES: usize = 1 << 17;
const UNIFORM_BYTES: usize = 1 << 15;
const PUSH_BYTES: usize = 256;
const MOST_BYTES: usize = 1 << 22;
/// Arrays in one buffer that are filled according to their type.
const MOST_ARRAYS: usize = 64;

#[derive(Clone)]
pub(super) struct Scene {
    pub launch: Launch,
    pub pictures: BTreeMap<Descriptor, Rc<Picture>>,
    /// Whether samplers repeat rather than clamp.
    pub repeats: bool,
    /// The inputs of each vertex, or for a fragment shader of each corner of its one primitive.
    pub vertices: Vec<BTreeMap<Location, u32>>,
    /// The depth and W of each of those corners.
    pub corners: [[f32; 2]; 3],
    pub front_facing: bool,
    pub first_vertex: u32,
    pub first_instance: u32,
    /// The scalars in uniform buffers and push constants, which are what most often steers a shader.
    knobs: Vec<(Region, usize, Scalar)>,
}

/// Chooses numbers. Counts, strides and indices stay in range only if they are small or alike.
struct Style {
    rng: Rng,
    integers: &'static [u64],
    signed: bool,
}

const INTEGERS: [&[u64]; 10] =
    [&[1, 2, 3], &[1], &[0, 1], &[32], &[0, 1, 2, 3, 4, 5], &[4], &[256], &[1, 2, 4, 8, 16, 32, 64], &[16], &[0]];

impl Style {
    fn scalar(&mut self, scalar: Scalar) -> u64 {
        match scalar.kind {
            Kind::Float => {
                let number = 0.05 + 0.95 * self.rng.f64();
                float_to_bits(scalar.bits, if self.signed && self.rng.u8(..3) == 0 { -number } else { number })
            }
            _ => self.integers[self.rng.usize(..self.integers.len())],
        }
    }

    /// Bytes that are modest numbers whether read as floats or as halves, at any even offset.
    fn filler(&mut self, length: usize) -> Bytes {
        let free_bits = if self.signed { 0x83ff_83ff_83ff_83ff } else { 0x03ff_03ff_03ff_03ff };
        let mut bytes = vec![None; length];
        for chunk in bytes.chunks_exact_mut(8) {
            let [a, b, c, d, e, f, g, h] = (self.rng.u64(..) & free_bits | 0x3c00_3c00_3c00_3c00).to_le_bytes();
            chunk.copy_from_slice(&[Some(a), Some(b), Some(c), Some(d), Some(e), Some(f), Some(g), Some(h)]);
        }
        Bytes(bytes)
    }
}

fn write(bytes: &mut Bytes, offset: usize, scalar: Scalar, bits: u64) {
    let room = bytes.0[offset..].iter_mut().take((scalar.bits / 8).into());
    room.zip(bits.to_le_bytes()).for_each(|(byte, new)| *byte = Some(new));
}

impl Scene {
    /// Memory that is not given is made up.
    pub fn new(shader: &Shader, needs: &Needs, seed: u64, memory: BTreeMap<Region, Bytes>) -> Self {
        let mut rng = Rng::with_seed(seed);
        let integers = INTEGERS[seed as usize % INTEGERS.len()];
        let mut style = Style { rng: rng.fork(), integers, signed: seed % 3 == 1 };
        let (vertices, invocations) = match (shader.stage, shader.geometry) {
            // Some shaders index a table of a quad's corners.
            (Stage::Vertex, _) if seed % 4 == 2 => (3, 3),
            (Stage::Vertex, _) => (ITEMS, ITEMS),
            (Stage::Fragment, _) => (3, FRAME * FRAME),
            (_, Some(geometry)) => (ITEMS * corners(geometry.input), ITEMS.saturating_mul(geometry.invocations)),
            _ => (0, 0),
        };
        let is_small = shader.workgroup_size.iter().product::<u32>() < 16;
        let shapes = if is_small { [[5, 1, 1], [3, 3, 2], [1, 1, 1]] } else { [[2, 1, 1], [1, 2, 2], [1, 1, 1]] };
        let mut vertex = |_| {
            let word = |(&location, &scalar): (&Location, &Scalar)| {
                let is_high = scalar.bits == 64 && location.component % 2 == 1;
                (location, (style.scalar(scalar) >> if is_high { 32 } else { 0 }) as u32)
            };
            needs.inputs.iter().filter(|(location, _)| is_fed(shader.stage, location.slot)).map(word).collect()
        };
        let mut scene = Self {
            launch: Launch { workgroups: shapes[rng.usize(..shapes.len())], invocations, memory, ..Launch::new() },
            pictures: BTreeMap::new(),
            repeats: seed % 4 != 3,
            vertices: (0..vertices).map(&mut vertex).collect(),
            corners: [(); 3].map(|()| [rng.u8(1..16) as f32 / 16.0, [0.5, 1.0, 2.0][rng.usize(..3)]]),
            front_facing: rng.bool(),
            first_vertex: if shader.stage == Stage::Vertex { rng.u32(..2) } else { 0 },
            first_instance: if shader.stage == Stage::Vertex { rng.u32(..3) } else { 0 },
            knobs: Vec::new(),
        };

        scene.fill(Region::Push, Region::Push, PUSH_BYTES, needs, &mut style);
        for resource in shader.resources.values() {
            for descriptor in descriptors(resource) {
                if let Some((ty, format)) = image_format(resource, needs, seed) {
                    let is_storage = matches!(resource.kind, ResourceKind::StorageImage(_));
                    let picture = || Picture::random(ty, format, is_storage, seed % 2 == 1, &mut rng).into();
                    scene.pictures.entry(descriptor).or_insert_with(picture);
                } else if resource.kind != ResourceKind::Sampler {
                    let size = if resource.kind == ResourceKind::UniformBuffer { UNIFORM_BYTES } else { STORAGE_BYTES };
                    let first = Region::buffer(resource.set, resource.binding);
                    scene.fill(Region::Buffer(descriptor), first, size, needs, &mut style);
                }
            }
        }
        scene
    }

    /// `first` is the first buffer of the array that this one is in.
    fn fill(&mut self, region: Region, first: Region, least_size: usize, needs: &Needs, style: &mut Style) {
        if self.launch.memory.contains_key(&region) {
            return;
        }
        let items =
            needs.contents.loaded.get(&first).into_iter().flatten().filter(|item| (item.offset as usize) < MOST_BYTES);
        let size = items.clone().map(|item| item.offset as usize + 8).fold(least_size, usize::max).next_multiple_of(16);
        let (mut bytes, steers) = (style.filler(size), least_size != STORAGE_BYTES);
        // Integers in a storage buffer are as often packed bits as indices, and the filler suits its floats.
        let has_indices = items.clone().all(|item| item.bits >= 32) && style.rng.u8(..3) != 0;
        let is_typed = steers || (has_indices && items.clone().any(|item| item.kind != Kind::Float));
        let mut arrays = 0;
        // An array runs on until later items overwrite it.
        for item in items.filter(|_| is_typed) {
            arrays += usize::from(item.stride != 0);
            let count = if item.stride == 0 || arrays > MOST_ARRAYS { 1 } else { size };
            let offsets = (item.offset as usize..size).step_by(item.stride.max(1) as usize).take(count);
            for (element, offset) in offsets.enumerate() {
                write(&mut bytes, offset, item.scalar(), style.scalar(item.scalar()));
                if (steers && element < 2) || (item.stride == 0 && item.kind != Kind::Float) {
                    self.knobs.push((region, offset, item.scalar()));
                }
            }
        }
        self.launch.memory.insert(region, bytes);
    }

    /// The same scene with a few uniforms changed, if it has any.
    pub fn mutated(&self, rng: &mut Rng) -> Option<Self> {
        let integers: Vec<_> = self.knobs.iter().filter(|knob| knob.2.kind != Kind::Float).collect();
        let mut scene = self.clone();
        for _ in 0..rng.usize(1..=2 + self.knobs.len().min(48) / 8) {
            let any = rng.choice(&self.knobs)?;
            let &(region, offset, scalar) = rng.choice(&integers).copied().filter(|_| rng.u8(..4) != 0).unwrap_or(any);
            let bits = match scalar.kind {
                Kind::Float => float_to_bits(scalar.bits, [0.0, 0.0, 1.0, 1.0, -1.0, 2.0, 0.5, 8.0][rng.usize(..8)]),
                _ if rng.bool() => rng.u64(..8),
                _ => 1 << rng.u32(..11),
            };
            write(scene.launch.memory.get_mut(&region)?, offset, scalar, bits);
        }
        Some(scene)
    }
}

/// Whether the scene's vertices carry an input. Fixed function provides the others.
pub(super) fn is_fed(stage: Stage, slot: Slot) -> bool {
    matches!(slot, Slot::Generic(_)) || (stage == Stage::Geometry && matches!(slot, Slot::Position | Slot::PointSize))
}

pub(super) fn corners(primitive: Primitive) -> u32 {
    match primitive {
        Primitive::Points => 1,
        Primitive::Lines => 2,
        Primitive::Triangles => 3,
        Primitive::LinesAdjacency => 4,
        Primitive::TrianglesAdjacency => 6,
    }
}

/// Those of a binding that a scene fills.
pub(super) fn descriptors(&Resource { set, binding, count, .. }: &Resource) -> impl Iterator<Item = Descriptor> {
    (0..if count == 0 { ELEMENTS } else { count.min(ELEMENTS) }).map(move |element| Descriptor {
        set,
        binding,
        element,
    })
}

fn image_format(resource: &Resource, needs: &Needs, seed: u64) -> Option<(ImageType, Format)> {
    let (ty, is_storage) = match resource.kind {
        ResourceKind::UniformBuffer | ResourceKind::StorageBuffer | ResourceKind::Sampler => return None,
        ResourceKind::StorageImage(ty) => (ty, true),
        ResourceKind::SampledImage(ty) | ResourceKind::CombinedImageSampler(ty) => (ty, false),
        ResourceKind::InputAttachment { image, .. } => (image, false),
    };
    let format = declared_format(ty.format).or_else(|| match ty.texel {
        Kind::Float if is_storage => (seed % 2 == 1).then_some(Format::RGBA8),
        Kind::Float if needs.holds_depths(resource) => Some(needs.chip.depth_format()),
        Kind::Float => Some(needs.chip.float_texture_format()),
        _ => None,
    });
    Some((ty, format.unwrap_or(words_format(ty.texel))))
}
