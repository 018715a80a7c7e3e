//! Operations that exist only after lowering for a GPU, where every value is a boolean or 32 bits wide.

use crate::{AtomicOp, Effects, Vc4Op};

keywords! {
    /// What the hardware gives a thread.
    pub enum MachineValue {
        /// Payload registers.
        FragW = "frag_w",
        CentroidW = "centroid_w",
        FragZ = "frag_z",
        WorkgroupXy = "workgroup_xy",
        WorkgroupZAndIndex = "workgroup_z_and_index",
        /// The same register, for readers that drop the index and so get the same in all lanes.
        WorkgroupZAndSlot = "workgroup_z_and_slot",
        /// The operations `tidx`, `eidx`, `xcd`, `ycd`, `fxcd`, `fycd`, `revf`, `iid` and `sampid`.
        Thread = "thread",
        Lane = "lane",
        PixelX = "pixel_x",
        PixelY = "pixel_y",
        FloatX = "float_x",
        FloatY = "float_y",
        BackFacing = "back_facing",
        Invocation = "invocation",
        Sample = "sample",
    }
}

keywords! {
    /// How a varying's two terms, V and C, are combined.
    pub enum VaryingMode {
        /// `V * operand + C`.
        Perspective = "perspective",
        /// `V + C`.
        Linear = "linear",
        /// `C`.
        Flat = "flat",
        /// The vector `(V, C)`.
        Terms = "terms",
    }
}

keywords! {
    /// Where an operand of a lookup goes. The last four launch it.
    pub enum TmuRegister {
        /// A configuration word.
        Config = "config",
        /// The address of an array of configuration words. The `Config` after it is then a byte offset into that
        /// array, which all 16 lanes hold.
        Table = "table",
        Data = "data",
        T = "t",
        R = "r",
        Layer = "layer",
        Bias = "bias",
        Reference = "reference",
        Offset = "offset",
        S = "s",
        SCube = "s_cube",
        SFetch = "s_fetch",
        SLod = "s_lod",
    }
}

/// A texture or image lookup. Its result has a component for each word that the configuration asks for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Lookup {
    /// The register for each operand, in order. Entries beyond the operands are `S`.
    pub registers: [TmuRegister; 12],
    pub effects: Effects,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum MachineOp {
    /// A word that the driver puts in the uniform stream: an index into the lowered shader's table of them.
    Uniform(u32),
    Value(MachineValue),
    /// Takes the next varying from the queue. These come first in a function, outside all control flow.
    Varying(VaryingMode),
    /// Operands: the row, then for a geometry shader's input the vertex.
    LoadVpm,
    /// Operands: the row, then the value.
    StoreVpm,
    /// Operand: a 32-bit address. Components of 1 or 2 bytes come alone and zero-extended; a vector of words does
    /// not cross a 16-byte boundary. It is `read_only` if no write to what it reads can come before it.
    Load {
        bytes: u8,
        read_only: bool,
    },
    /// Operands: the address, then one to four scalars, under the same limits.
    Store {
        bytes: u8,
    },
    /// Operands: the address, then the data.
    Atomic(AtomicOp),
    Lookup(Lookup),
    /// The invocation's sample mask.
    SampleMask,
    /// Operands: a boolean, and the mask to set where it holds.
    SetSampleMask,
    /// Turns the operand, an alpha, into a sample mask.
    AlphaToCoverage,
    /// Reads one word of the tile buffer, first sending the configuration word if there is one. Tile accesses are
    /// outside all control flow.
    LoadTile {
        config: Option<u32>,
    },
    /// Writes the operand likewise.
    StoreTile {
        config: Option<u32>,
    },
    /// Operands: the value, and the lane to take it from, whether that lane is active or not. 7.1 only.
    Shuffle,
    /// Lane `n` takes the operand from lane `(n + this) % 16`, whether that lane is active or not.
    Rotate(u8),
    /// The first operand in active invocations, and the second in the subgroup's other lanes.
    FillInactive,
    /// The operand, which the other lanes of each quad are about to read, so that helpers must have computed it.
    ForNeighbours,
    /// The operand, an address in the private array that starts at this byte of scratch memory.
    InArray(u32),
    /// As the last operand of a masked operation, says that helpers take part in it.
    Helpers,
    Vc4(Vc4Op),
}

impl MachineOp {
    #[inline]
    pub fn effects(&self) -> Effects {
        match self {
            Self::InArray(_) => Effects::Pure,
            Self::Uniform(_) | Self::Value(_) | Self::AlphaToCoverage | Self::Helpers => Effects::Pure,
            Self::Load { read_only: true, .. } | Self::LoadVpm => Effects::Guarded,
            Self::Shuffle | Self::Rotate(_) | Self::FillInactive | Self::ForNeighbours => Effects::Convergent,
            Self::Load { .. } | Self::SampleMask => Effects::Reads,
            Self::Lookup(lookup) => lookup.effects,
            Self::Vc4(op) => op.effects(),
            Self::Varying(_)
            | Self::StoreVpm
            | Self::Store { .. }
            | Self::Atomic(_)
            | Self::SetSampleMask
            | Self::LoadTile { .. }
            | Self::StoreTile { .. } => Effects::Writes,
        }
    }
}
