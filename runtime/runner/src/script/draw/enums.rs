//! Vulkan's enumerants, as scripts spell them.

use crate::script::error::{Error, Result};
use crate::script::text;
use qpuc_compiler::{BlendFactor, BlendOp, LogicOp};
use qpuc_driver::{Comparison, PolygonMode, StencilOp, Topology};

/// A Vulkan enum: the prefix of its names, and its values in the order of their numbers.
pub(super) struct Enum<T: 'static>(&'static str, &'static [(&'static str, T)]);

impl<T: Copy> Enum<T> {
    /// From its name, with or without the prefix, or from its number.
    pub fn parse(&self, word: &str) -> Result<T> {
        let numbered = || text::whole(word).ok().and_then(|number| self.1.get(number as usize));
        self.named(word).or(numbered().map(|entry| entry.1)).ok_or_else(|| self.unknown(word))
    }

    fn named(&self, word: &str) -> Option<T> {
        let name = word.strip_prefix(self.0).unwrap_or(word);
        self.1.iter().find(|entry| entry.0 == name).map(|entry| entry.1)
    }

    fn unknown(&self, word: &str) -> Error {
        let names: Vec<_> = self.1.iter().map(|entry| entry.0).collect();
        Error::stopped(format_args!("`{word}` is not one of {}{{{}}}", self.0, names.join(", ")))
    }
}

impl Enum<u32> {
    /// From names and numbers that `|` joins.
    pub fn parse_flags(&self, words: &str) -> Result<u32> {
        let flag = |word| self.named(word).or(text::whole(word).ok()).ok_or_else(|| self.unknown(word));
        words.split('|').try_fold(0, |flags, word| Ok(flags | flag(word)?))
    }
}

/// A topology by Vulkan's name or by OpenGL's.
pub fn topology(word: &str) -> Result<Topology> {
    let Some(name) = word.strip_prefix("GL_") else { return TOPOLOGY.parse(word) };
    let (base, adjacency) = name.strip_suffix("_ADJACENCY").map_or((name, ""), |base| (base, "_WITH_ADJACENCY"));
    let base = base.strip_suffix('S').map_or(base.into(), |singular| format!("{singular}_LIST"));
    TOPOLOGY.named(&format!("{base}{adjacency}")).ok_or_else(|| TOPOLOGY.unknown(word))
}

pub(super) const TOPOLOGY: Enum<Topology> = Enum(
    "VK_PRIMITIVE_TOPOLOGY_",
    &[
        ("POINT_LIST", Topology::Points),
        ("LINE_LIST", Topology::Lines),
        ("LINE_STRIP", Topology::LineStrip),
        ("TRIANGLE_LIST", Topology::Triangles),
        ("TRIANGLE_STRIP", Topology::TriangleStrip),
        ("TRIANGLE_FAN", Topology::TriangleFan),
        ("LINE_LIST_WITH_ADJACENCY", Topology::LinesWithAdjacency),
        ("LINE_STRIP_WITH_ADJACENCY", Topology::LineStripWithAdjacency),
        ("TRIANGLE_LIST_WITH_ADJACENCY", Topology::TrianglesWithAdjacency),
        ("TRIANGLE_STRIP_WITH_ADJACENCY", Topology::TriangleStripWithAdjacency),
    ],
);

pub(super) const BOOL: Enum<bool> = Enum("", &[("false", false), ("true", true)]);

pub(super) const POLYGON_MODE: Enum<PolygonMode> = Enum(
    "VK_POLYGON_MODE_",
    &[("FILL", PolygonMode::Fill), ("LINE", PolygonMode::Line), ("POINT", PolygonMode::Point)],
);

pub(super) const CLOCKWISE: Enum<bool> = Enum("VK_FRONT_FACE_", &[("COUNTER_CLOCKWISE", false), ("CLOCKWISE", true)]);

pub(super) const CULL_MODE: Enum<u32> =
    Enum("VK_CULL_MODE_", &[("NONE", 0), ("FRONT_BIT", 1), ("BACK_BIT", 2), ("FRONT_AND_BACK", 3)]);

pub(super) const COMPONENTS: Enum<u32> =
    Enum("VK_COLOR_COMPONENT_", &[("R_BIT", 1), ("G_BIT", 2), ("B_BIT", 4), ("A_BIT", 8)]);

pub(super) const COMPARISON: Enum<Comparison> = Enum(
    "VK_COMPARE_OP_",
    &[
        ("NEVER", Comparison::Never),
        ("LESS", Comparison::Less),
        ("EQUAL", Comparison::Equal),
        ("LESS_OR_EQUAL", Comparison::LessOrEqual),
        ("GREATER", Comparison::Greater),
        ("NOT_EQUAL", Comparison::NotEqual),
        ("GREATER_OR_EQUAL", Comparison::GreaterOrEqual),
        ("ALWAYS", Comparison::Always),
    ],
);

pub(super) const STENCIL_OP: Enum<StencilOp> = Enum(
    "VK_STENCIL_OP_",
    &[
        ("KEEP", StencilOp::Keep),
        ("ZERO", StencilOp::Zero),
        ("REPLACE", StencilOp::Replace),
        ("INCREMENT_AND_CLAMP", StencilOp::IncrementAndClamp),
        ("DECREMENT_AND_CLAMP", StencilOp::DecrementAndClamp),
        ("INVERT", StencilOp::Invert),
        ("INCREMENT_AND_WRAP", StencilOp::IncrementAndWrap),
        ("DECREMENT_AND_WRAP", StencilOp::DecrementAndWrap),
    ],
);

pub(super) const BLEND_OP: Enum<BlendOp> = Enum(
    "VK_BLEND_OP_",
    &[
        ("ADD", BlendOp::Add),
        ("SUBTRACT", BlendOp::Subtract),
        ("REVERSE_SUBTRACT", BlendOp::ReverseSubtract),
        ("MIN", BlendOp::Min),
        ("MAX", BlendOp::Max),
    ],
);

pub(super) const BLEND_FACTOR: Enum<BlendFactor> = Enum(
    "VK_BLEND_FACTOR_",
    &[
        ("ZERO", BlendFactor::Zero),
        ("ONE", BlendFactor::One),
        ("SRC_COLOR", BlendFactor::SrcColor),
        ("ONE_MINUS_SRC_COLOR", BlendFactor::OneMinusSrcColor),
        ("DST_COLOR", BlendFactor::DstColor),
        ("ONE_MINUS_DST_COLOR", BlendFactor::OneMinusDstColor),
        ("SRC_ALPHA", BlendFactor::SrcAlpha),
        ("ONE_MINUS_SRC_ALPHA", BlendFactor::OneMinusSrcAlpha),
        ("DST_ALPHA", BlendFactor::DstAlpha),
        ("ONE_MINUS_DST_ALPHA", BlendFactor::OneMinusDstAlpha),
        ("CONSTANT_COLOR", BlendFactor::ConstantColor),
        ("ONE_MINUS_CONSTANT_COLOR", BlendFactor::OneMinusConstantColor),
        ("CONSTANT_ALPHA", BlendFactor::ConstantAlpha),
        ("ONE_MINUS_CONSTANT_ALPHA", BlendFactor::OneMinusConstantAlpha),
        ("SRC_ALPHA_SATURATE", BlendFactor::SrcAlphaSaturate),
        ("SRC1_COLOR", BlendFactor::Src1Color),
        ("ONE_MINUS_SRC1_COLOR", BlendFactor::OneMinusSrc1Color),
        ("SRC1_ALPHA", BlendFactor::Src1Alpha),
        ("ONE_MINUS_SRC1_ALPHA", BlendFactor::OneMinusSrc1Alpha),
    ],
);

pub(super) const LOGIC_OP: Enum<LogicOp> = Enum(
    "VK_LOGIC_OP_",
    &[
        ("CLEAR", LogicOp::Clear),
        ("AND", LogicOp::And),
        ("AND_REVERSE", LogicOp::AndReverse),
        ("COPY", LogicOp::Copy),
        ("AND_INVERTED", LogicOp::AndInverted),
        ("NO_OP", LogicOp::NoOp),
        ("XOR", LogicOp::Xor),
        ("OR", LogicOp::Or),
        ("NOR", LogicOp::Nor),
        ("EQUIVALENT", LogicOp::Equivalent),
        ("INVERT", LogicOp::Invert),
        ("OR_REVERSE", LogicOp::OrReverse),
        ("COPY_INVERTED", LogicOp::CopyInverted),
        ("OR_INVERTED", LogicOp::OrInverted),
        ("NAND", LogicOp::Nand),
        ("SET", LogicOp::Set),
    ],
);
