//! The types of values, which are only widths, and of variables, which have structure.

use alloc::vec::Vec;
use cranelift_entity::entity_impl;

/// A value is untyped bits: the instruction that reads it says whether they are a float or an integer.
///
/// Arithmetic and phis are scalar. Vectors exist only to carry the operands and results of loads, stores, image
/// operations and calls. Pointers and resource handles are opaque 32-bit scalars.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Type {
    /// 1, 8, 16, 32 or 64.
    pub bits: u8,
    /// 1 to 4, or 0 for an instruction with no result.
    pub components: u8,
}

impl Type {
    pub const VOID: Self = Self { bits: 0, components: 0 };
    pub const BOOL: Self = Self::scalar(1);
    pub const B32: Self = Self::scalar(32);
    pub const B64: Self = Self::scalar(64);

    pub const fn scalar(bits: u8) -> Self {
        Self { bits, components: 1 }
    }

    pub const fn vector(bits: u8, components: u8) -> Self {
        Self { bits, components }
    }

    pub const fn component(self) -> Self {
        Self::scalar(self.bits)
    }

    /// The bits that one component occupies in a `u64`.
    pub const fn mask(self) -> u64 {
        if self.bits >= 64 { u64::MAX } else { (1 << self.bits) - 1 }
    }
}

keywords! {
    /// How bits are read.
    pub enum Kind {
        Float = "float",
        Int = "int",
        Uint = "uint",
        Bool = "bool",
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Scalar {
    pub kind: Kind,
    pub bits: u8,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct DataTypeId(u32);
entity_impl!(DataTypeId, "type");

/// The type of a variable. A matrix is an array of its columns. A type refers only to earlier ones.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum DataType {
    /// A scalar is a vector of one component.
    Vector {
        scalar: Scalar,
        components: u8,
    },
    Array {
        element: DataTypeId,
        length: u32,
    },
    Struct {
        members: Vec<DataTypeId>,
    },
}
