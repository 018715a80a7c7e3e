//! A shader: its code and what that code refers to.

use crate::{DataType, DataTypeId, Function, ImageType, Interpolation, Sampling, Scalar, Slot};
use alloc::{string::String, vec::Vec};
use cranelift_entity::{PrimaryMap, entity_impl};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct VarId(u32);
entity_impl!(VarId, "var");

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ResourceId(u32);
entity_impl!(ResourceId, "resource");

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct RoutineId(u32);
entity_impl!(RoutineId, "routine");

/// A debug name: a position in [`Shader::names`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct NameId(pub u16);

impl NameId {
    pub const NONE: Self = Self(u16::MAX);
}

keywords! {
    pub enum Stage {
        Vertex = "vertex",
        TessControl = "tess_control",
        TessEval = "tess_eval",
        Geometry = "geometry",
        Mesh = "mesh",
        Fragment = "fragment",
        Compute = "compute",
    }
}

keywords! {
    pub enum Mode {
        Input = "input",
        Output = "output",
        /// A loose uniform, outside any buffer.
        Uniform = "uniform",
        Shared = "shared",
        /// Private to the invocation.
        Local = "local",
    }
}

/// Where transform feedback puts a variable's first component. The rest follow, tightly packed but for the 8-byte
/// alignment of 64-bit values.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct XfbPlace {
    pub buffer: u8,
    /// In bytes.
    pub offset: u32,
}

/// An input's or output's place in the interface. Its parts take consecutive slots, so a front end gives each
/// member of a block a variable of its own.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct VariableIo {
    pub location: Slot,
    pub component: u8,
    pub interpolation: Interpolation,
    /// `Center`, `Centroid` or `Sample`.
    pub sampling: Sampling,
    /// An array of scalars packed four to a slot.
    pub compact: bool,
    /// The outermost index chooses a vertex, or for a per-primitive output a primitive.
    pub per_vertex: bool,
    /// The outermost index chooses a view.
    pub per_view: bool,
    pub per_primitive: bool,
    pub invariant: bool,
    pub stream: u8,
    pub xfb: Option<XfbPlace>,
}

impl VariableIo {
    pub fn at(location: Slot) -> Self {
        Self {
            location,
            component: 0,
            interpolation: Interpolation::Smooth,
            sampling: Sampling::Center,
            compact: false,
            per_vertex: false,
            per_view: false,
            per_primitive: false,
            invariant: false,
            stream: 0,
            xfb: None,
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Variable {
    pub name: String,
    pub mode: Mode,
    pub ty: DataTypeId,
    /// For inputs and outputs.
    pub io: Option<VariableIo>,
    /// For a local, the bits of each of its scalars in order when the shader starts; empty if they are undefined.
    pub initializer: Vec<u64>,
}

/// A named scalar, vector or matrix, or an array of them, in a buffer. No pass reads these; they let users set
/// uniforms by name.
#[derive(Clone, Debug, PartialEq)]
pub struct Field {
    pub name: String,
    pub offset: u32,
    pub scalar: Scalar,
    pub rows: u8,
    pub columns: u8,
    pub matrix_stride: u32,
    pub row_major: bool,
    /// 1 if it is not an array, 0 if the buffer's size decides.
    pub length: u32,
    pub array_stride: u32,
    /// What an OpenGL uniform holds until it is set, by element, column and row; empty if the source gives nothing. A
    /// scalar takes a word, or two with the low one first.
    pub initial: Vec<u32>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ResourceKind {
    UniformBuffer,
    StorageBuffer,
    Sampler,
    /// A uniform texel buffer is one of these too.
    SampledImage(ImageType),
    CombinedImageSampler(ImageType),
    StorageImage(ImageType),
    InputAttachment {
        image: ImageType,
        index: u32,
    },
}

#[derive(Clone, Debug, PartialEq)]
pub struct Resource {
    pub name: String,
    pub set: u32,
    pub binding: u32,
    /// Descriptors in the binding; 0 if the driver decides.
    pub count: u32,
    pub kind: ResourceKind,
    pub fields: Vec<Field>,
}

keywords! {
    pub enum Primitive {
        Points = "points",
        Lines = "lines",
        LinesAdjacency = "lines_adjacency",
        Triangles = "triangles",
        TrianglesAdjacency = "triangles_adjacency",
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct GeometryInfo {
    pub input: Primitive,
    /// Lines and triangles come out as strips.
    pub output: Primitive,
    pub max_vertices: u32,
    pub invocations: u32,
}

bitflags::bitflags! {
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct ShaderFlags: u8 {
        const EARLY_FRAGMENT_TESTS = 1;
        /// Singles must be IEEE's, in their subnormals, their rounding or their special values.
        const SUBNORMAL_SINGLES = 2;
        /// Helpers take part in every subgroup operation. The rest of what SPIR-V means by this holds in all shaders:
        /// see [`Op::If`](crate::Op::If).
        const MAXIMAL_RECONVERGENCE = 4;
        /// It names an input that makes it run for each sample, even if the optimiser removes every read of that.
        const SAMPLE_SHADING = 8;
        /// It is drawn by OpenGL's conventions, such as a clip volume whose Z runs from -W to W.
        const OPENGL = 16;
        /// Colour output 0 goes to every colour target.
        const BROADCASTS_COLOR = 32;
        /// Lane masks have replaced its divergent branches, and some operations have one as an extra operand: see
        /// [`Op::takes_mask`](crate::Op::takes_mask).
        const MASKED = 64;
        /// Each operation on halves rounds its result, though a product may still be fused with a sum.
        const ROUNDED_HALVES = 128;
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Shader {
    pub stage: Stage,
    pub flags: ShaderFlags,
    pub workgroup_size: [u32; 3],
    pub geometry: Option<GeometryInfo>,
    /// Each transform feedback buffer's bytes per vertex.
    pub xfb_strides: [u32; 4],
    /// Bytes of [`Space::Shared`](crate::Space::Shared) in use, apart from variables that have no offset yet.
    pub shared_bytes: u32,
    /// The same for each invocation's scratch memory.
    pub scratch_bytes: u32,
    pub constant_data: Vec<u8>,
    pub push_constants: Vec<Field>,
    pub names: Vec<String>,
    pub types: PrimaryMap<DataTypeId, DataType>,
    pub variables: PrimaryMap<VarId, Variable>,
    pub resources: PrimaryMap<ResourceId, Resource>,
    /// A routine calls only earlier ones.
    pub routines: PrimaryMap<RoutineId, Function>,
    pub main: Function,
}

impl Shader {
    /// Visits a type's scalars and vectors in order, with their component counts.
    pub fn for_each_vector(&self, ty: DataTypeId, visit: &mut impl FnMut(Scalar, u8)) {
        match &self.types[ty] {
            &DataType::Vector { scalar, components } => visit(scalar, components),
            &DataType::Array { element, length } => (0..length).for_each(|_| self.for_each_vector(element, visit)),
            DataType::Struct { members } => members.iter().for_each(|&member| self.for_each_vector(member, visit)),
        }
    }

    /// The type of what a variable holds for one vertex or view.
    pub fn interface_type(&self, variable: &Variable) -> DataTypeId {
        match self.types[variable.ty] {
            DataType::Array { element, .. } if variable.io.is_some_and(|io| io.per_vertex || io.per_view) => element,
            _ => variable.ty,
        }
    }

    /// A type's scalars in order.
    pub fn scalars_of(&self, ty: DataTypeId) -> Vec<Scalar> {
        let mut scalars = Vec::new();
        self.for_each_vector(ty, &mut |scalar, components| scalars.extend((0..components).map(|_| scalar)));
        scalars
    }

    /// A shader with no code yet.
    pub fn new(stage: Stage) -> Self {
        Self {
            stage,
            flags: ShaderFlags::empty(),
            workgroup_size: [1; 3],
            geometry: None,
            xfb_strides: [0; 4],
            shared_bytes: 0,
            scratch_bytes: 0,
            constant_data: Vec::new(),
            push_constants: Vec::new(),
            names: Vec::new(),
            types: PrimaryMap::new(),
            variables: PrimaryMap::new(),
            resources: PrimaryMap::new(),
            routines: PrimaryMap::new(),
            main: Function::default(),
        }
    }
}
