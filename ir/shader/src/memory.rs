//! What a memory instruction carries.

keywords! {
    /// A kind of memory. An address is a 32-bit byte offset, to which `base` is added, unless said otherwise.
    pub enum Space {
        /// Two operands: the buffer's handle, then the offset.
        Ubo = "ubo",
        /// As `Ubo`.
        Ssbo = "ssbo",
        /// One operand, a 32- or 64-bit address.
        Global = "global",
        Shared = "shared",
        Push = "push",
        /// Loose uniform variables, once they have offsets.
        Uniform = "uniform",
        /// Private to the invocation.
        Scratch = "scratch",
        /// The shader's own constant data.
        Constant = "constant",
    }
}

impl Space {
    pub fn address_operands(self) -> usize {
        if matches!(self, Self::Ubo | Self::Ssbo) { 2 } else { 1 }
    }
}

bitflags::bitflags! {
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
    pub struct Access: u8 {
        /// Nothing is written through this declaration. Another may still be bound to the same memory.
        const READ_ONLY = 1;
        const COHERENT = 2;
        const VOLATILE = 4;
        /// No other resource overlaps it.
        const RESTRICT = 8;
        /// On a read-only load: no write that may overlap it can come before it.
        const EARLY = 16;
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct MemoryAccess {
    pub space: Space,
    pub access: Access,
    /// Stores only.
    pub write_mask: u8,
    /// A power of two. The whole offset, `base` included, is `align_offset` more than a multiple of it.
    pub align_mul: u32,
    pub align_offset: u32,
    pub base: u32,
    /// The access lies in the `range` bytes from `range_base`; `u32::MAX` when nothing is known.
    pub range: u32,
    pub range_base: u32,
}

impl MemoryAccess {
    pub fn new(space: Space, align_mul: u32) -> Self {
        let access = Access::empty();
        Self { space, access, write_mask: 0, align_mul, align_offset: 0, base: 0, range: u32::MAX, range_base: 0 }
    }

    /// Whether a load gives what the memory held when the shader started. A later write may still change it there.
    pub fn is_read_only(&self) -> bool {
        matches!(self.space, Space::Ubo | Space::Push | Space::Uniform | Space::Constant)
            || self.access.contains(Access::READ_ONLY) && self.access.intersects(Access::RESTRICT | Access::EARLY)
    }
}

keywords! {
    /// Each takes one data operand, but `CompareExchange` takes the expected value and then the new one.
    pub enum AtomicOp {
        Add = "add",
        Sub = "sub",
        Exchange = "exchange",
        CompareExchange = "compare_exchange",
        Umin = "umin",
        Umax = "umax",
        Imin = "imin",
        Imax = "imax",
        And = "and",
        Or = "or",
        Xor = "xor",
    }
}

impl AtomicOp {
    pub fn data_operands(self) -> usize {
        if self == Self::CompareExchange { 2 } else { 1 }
    }
}

/// No memory access moves across a barrier.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Barrier {
    /// Waits for the whole workgroup too.
    pub workgroup: bool,
}
