//! What an input or output instruction carries. A slot is four 32-bit components.

use crate::{NameId, Scalar};

/// Where a value lives between stages.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Slot {
    Position,
    PointSize,
    /// Two slots of four distances.
    ClipDistance(u8),
    CullDistance(u8),
    Layer,
    Viewport,
    PrimitiveId,
    /// A fragment input, interpolated like any other: component n is the weight of the triangle's corner n.
    Barycentric,
    TessLevelOuter,
    TessLevelInner,
    /// A numbered location: a vertex attribute or a varying.
    Generic(u8),
    Patch(u8),
    /// A slot of 16-bit varyings, numbered apart from the others.
    Generic16(u8),
    /// A render target.
    Color(u8),
    /// The second source of dual-source blending.
    SecondColor,
    Depth,
    Stencil,
    SampleMask,
}

impl Slot {
    /// The slot that an offset from this one names, if there is one.
    pub fn advanced(self, offset: u32) -> Option<Self> {
        let below = |number: u8, end: u32| Some(offset.saturating_add(number.into())).filter(|&sum| sum < end);
        match self {
            Self::ClipDistance(number) => below(number, 2).map(|sum| Self::ClipDistance(sum as u8)),
            Self::CullDistance(number) => below(number, 2).map(|sum| Self::CullDistance(sum as u8)),
            Self::Color(number) => below(number, 8).map(|sum| Self::Color(sum as u8)),
            Self::Generic(number) => below(number, 255).map(|sum| Self::Generic(sum as u8)),
            Self::Patch(number) => below(number, 255).map(|sum| Self::Patch(sum as u8)),
            Self::Generic16(number) => below(number, 255).map(|sum| Self::Generic16(sum as u8)),
            _ => (offset == 0).then_some(self),
        }
    }
}

keywords! {
    pub enum IoKind {
        Input = "input",
        /// Has a vertex operand.
        PerVertexInput = "per_vertex_input",
        PerPrimitiveInput = "per_primitive_input",
        /// Has a barycentric operand.
        InterpolatedInput = "interpolated_input",
        /// Has a vertex operand: the value at that corner of the fragment's triangle.
        ExplicitVertexInput = "explicit_vertex_input",
        Output = "output",
        /// Has a vertex operand.
        PerVertexOutput = "per_vertex_output",
        /// Has a view operand.
        PerViewOutput = "per_view_output",
        /// Has a primitive operand.
        PerPrimitiveOutput = "per_primitive_output",
    }
}

impl IoKind {
    pub fn is_output(self) -> bool {
        self >= Self::Output
    }

    /// Whether an operand comes before the offset.
    pub fn has_selector(self) -> bool {
        !matches!(self, Self::Input | Self::PerPrimitiveInput | Self::Output)
    }
}

keywords! {
    pub enum Interpolation {
        Smooth = "smooth",
        NoPerspective = "noperspective",
        Flat = "flat",
        /// Read only at the triangle's corners.
        Explicit = "explicit",
    }
}

keywords! {
    /// Where in the pixel an input is evaluated.
    pub enum Sampling {
        Center = "center",
        Centroid = "centroid",
        Sample = "sample",
        /// Takes the sample's number as an operand.
        AtSample = "at_sample",
        /// Takes x and y, in pixels from the centre, as two operands.
        AtOffset = "at_offset",
        /// Takes the corner's number as an operand; only on a variable.
        AtVertex = "at_vertex",
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Barycentric {
    pub interpolation: Interpolation,
    pub sampling: Sampling,
}

/// Components that transform feedback captures, from the one at which the range is filed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct XfbRange {
    /// In 32-bit components; 0 captures nothing.
    pub length: u8,
    pub buffer: u8,
    /// In 32-bit words.
    pub offset: u16,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct IoSemantics {
    /// The slot that an offset of 0 names.
    pub location: Slot,
    /// How many slots the offset can reach.
    pub slots: u8,
    /// A bit for each channel of the instruction that no later stage reads.
    pub no_varying: u8,
    /// Fixed function does not read it.
    pub no_sysval_output: bool,
    /// Two bits for each channel of the instruction: its geometry stream.
    pub streams: u8,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct IoAccess {
    pub kind: IoKind,
    /// The driver's location.
    pub base: u16,
    /// The first 32-bit component.
    pub component: u8,
    pub scalar: Scalar,
    pub name: NameId,
    pub semantics: IoSemantics,
    /// Stores only.
    pub write_mask: u8,
    /// Stores only: by starting component.
    pub xfb: [XfbRange; 4],
}

keywords! {
    /// All are 32 bits wide but `FrontFacing`, a boolean.
    pub enum SystemValue {
        VertexIndex = "vertex_index",
        InstanceIndex = "instance_index",
        BaseVertex = "base_vertex",
        BaseInstance = "base_instance",
        DrawIndex = "draw_index",
        ViewIndex = "view_index",
        /// A geometry or tessellation shader's own. A fragment shader reads `Slot::PrimitiveId`.
        PrimitiveId = "primitive_id",
        InvocationId = "invocation_id",
        FragCoord = "frag_coord",
        PointCoord = "point_coord",
        FrontFacing = "front_facing",
        SampleId = "sample_id",
        SamplePosition = "sample_position",
        SampleMaskIn = "sample_mask_in",
        LocalInvocationId = "local_invocation_id",
        LocalInvocationIndex = "local_invocation_index",
        GlobalInvocationId = "global_invocation_id",
        WorkgroupId = "workgroup_id",
        WorkgroupCount = "workgroup_count",
        SubgroupSize = "subgroup_size",
        SubgroupInvocation = "subgroup_invocation",
        SubgroupId = "subgroup_id",
        SubgroupCount = "subgroup_count",
    }
}

impl SystemValue {
    pub fn components(self) -> u8 {
        match self {
            Self::FragCoord => 4,
            Self::LocalInvocationId | Self::GlobalInvocationId | Self::WorkgroupId | Self::WorkgroupCount => 3,
            Self::PointCoord | Self::SamplePosition => 2,
            _ => 1,
        }
    }
}
