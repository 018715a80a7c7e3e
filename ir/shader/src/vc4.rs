//! The machine operations that only VC4 has.

use crate::Effects;

keywords! {
    /// Each write to the tile buffer takes a boolean first, and is dropped where that is false.
    pub enum Vc4Op {
        /// A byte of the operand, as a float from 0 to 1.
        Unorm0 = "unorm0",
        Unorm1 = "unorm1",
        Unorm2 = "unorm2",
        Unorm3 = "unorm3",
        /// The reverse: four floats, clamped, as the bytes of a word.
        PackUnorms = "pack_unorms",
        /// The low halves of two words, the first operand low.
        PackShorts = "pack_shorts",
        /// The exclusive or of a sine or a cosine and a sign bit. Unlike a plain one, it tells that the result is small.
        FlipWave = "flip_wave",
        /// A word of memory. Operands: an offset, the most that it may be, and the address that it is added to. The
        /// last two are words of the uniform stream.
        Read = "read",
        /// The next word of the vertex's attributes. These come first in a function, outside all control flow.
        Attribute = "attribute",
        /// The pixel's colour, or that of its next sample.
        ReadColor = "read_color",
        WriteStencil = "write_stencil",
        WriteDepth = "write_depth",
        WriteColor = "write_color",
        /// The colour of the next sample.
        WriteSample = "write_sample",
        /// The rest are for compute, and no mask applies to them. These take and give up the mutex.
        Lock = "lock",
        Unlock = "unlock",
        /// The operand configures reads of the VPM or DMA into it; and writes, or DMA out of it.
        ReadSetup = "read_setup",
        WriteSetup = "write_setup",
        ReadVpm = "read_vpm",
        WriteVpm = "write_vpm",
        /// DMA, at the address in the operand's first lane.
        StartLoad = "start_load",
        StartStore = "start_store",
        WaitForLoad = "wait_for_load",
        WaitForStore = "wait_for_store",
        /// The operand, a constant, is a semaphore's number.
        Acquire = "acquire",
        Release = "release",
    }
}

impl Vc4Op {
    /// By byte.
    pub const UNORMS: [Self; 4] = [Self::Unorm0, Self::Unorm1, Self::Unorm2, Self::Unorm3];

    pub fn writes_tile(self) -> bool {
        matches!(self, Self::WriteStencil | Self::WriteDepth | Self::WriteColor | Self::WriteSample)
    }

    /// Whether it is one of those for compute.
    pub fn uses_shared_unit(self) -> bool {
        self as u8 >= Self::Lock as u8
    }

    pub fn has_result(self) -> bool {
        self == Self::ReadVpm || !(self.writes_tile() || self.uses_shared_unit())
    }

    /// The operands that are words.
    pub fn words(self) -> usize {
        match self {
            Self::Attribute | Self::ReadColor | Self::ReadVpm => 0,
            Self::Lock | Self::Unlock | Self::WaitForLoad | Self::WaitForStore => 0,
            Self::PackShorts | Self::FlipWave => 2,
            Self::Read => 3,
            Self::PackUnorms => 4,
            _ => 1,
        }
    }

    pub fn effects(self) -> Effects {
        match self {
            Self::Read => Effects::Guarded,
            _ if !self.has_result() || self.words() == 0 => Effects::Writes,
            _ => Effects::Pure,
        }
    }
}
