//! Conditions, packs, unpacks and rotations. Each enum lists its variants in the order of their codes.

use super::SmallImm;

/// One of each lane's three flags.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Flag {
    Zero,
    Negative,
    Carry,
}

impl Flag {
    const ALL: [Self; 3] = [Self::Zero, Self::Negative, Self::Carry];
}

named_enum! {
    /// The lanes in which a write happens.
    pub enum Cond {
        Never = "never", Always = "",
        ZeroSet = "zs", ZeroClear = "zc", NegativeSet = "ns", NegativeClear = "nc", CarrySet = "cs", CarryClear = "cc",
    }
}

impl Cond {
    pub const fn when(flag: Flag, set: bool) -> Self {
        Self::ALL[2 + 2 * flag as usize + !set as usize]
    }

    /// The flag, and the value that it must have.
    pub const fn test(self) -> Option<(Flag, bool)> {
        match self as usize {
            0 | 1 => None,
            code => Some((Flag::ALL[code / 2 - 1], code % 2 == 0)),
        }
    }

    pub const fn inverse(self) -> Self {
        Self::ALL[self as usize ^ 1]
    }
}

named_enum! {
    /// A branch's test of the flags of all 16 lanes.
    pub enum BranchCond {
        AllZeroSet = "all_zs", AllZeroClear = "all_zc", AnyZeroSet = "any_zs", AnyZeroClear = "any_zc",
        AllNegativeSet = "all_ns", AllNegativeClear = "all_nc", AnyNegativeSet = "any_ns", AnyNegativeClear = "any_nc",
        AllCarrySet = "all_cs", AllCarryClear = "all_cc", AnyCarrySet = "any_cs", AnyCarryClear = "any_cc",
        Always = "",
    }
}

impl BranchCond {
    pub const fn all(flag: Flag, set: bool) -> Self {
        Self::ALL[4 * flag as usize + !set as usize]
    }

    pub const fn any(flag: Flag, set: bool) -> Self {
        Self::ALL[4 * flag as usize + 2 + !set as usize]
    }

    /// The flag, and the value that a lane must have.
    pub const fn test(self) -> Option<(Flag, bool)> {
        if matches!(self, Self::Always) { None } else { Some((Flag::ALL[self as usize / 4], self as usize % 2 == 0)) }
    }

    /// Whether one lane that passes the test is enough.
    pub const fn is_any(self) -> bool {
        self as usize & 2 != 0
    }

    pub(super) const fn code(self) -> u8 {
        if matches!(self, Self::Always) { 15 } else { self as u8 }
    }
}

named_enum! {
    /// A conversion of the file A read or of r4, which every operand that names it then sees. It gives floats for r4,
    /// and for file A if either op that takes the value reads floats.
    #[derive(Default)]
    pub enum Unpack {
        #[default]
        None = "",
        /// An f16, or a signed 16-bit integer.
        LowHalf = "16a",
        HighHalf = "16b",
        /// The top byte in all four, never converted.
        TopByteReplicated = "8d_rep",
        /// An 8-bit unorm, or an unsigned byte.
        Byte0 = "8a", Byte1 = "8b", Byte2 = "8c", Byte3 = "8d",
    }
}

named_enum! {
    /// A conversion of a result. The `Unorm` packs belong to the mul ALU, and the rest to the write port of file A.
    #[derive(Default)]
    pub enum Pack {
        #[default]
        None = "",
        /// An f16 from a float op, and otherwise the low 16 bits.
        LowHalf = "16a",
        HighHalf = "16b",
        /// The low byte, in all four.
        Bytes = "8888",
        Byte0 = "8a", Byte1 = "8b", Byte2 = "8c", Byte3 = "8d",
        /// Saturates a signed `add` or `sub`.
        Saturate = "sat",
        /// Halves saturate as signed, and bytes as unsigned.
        LowHalfSat = "16a.sat", HighHalfSat = "16b.sat", BytesSat = "8888.sat",
        Byte0Sat = "8a.sat", Byte1Sat = "8b.sat", Byte2Sat = "8c.sat", Byte3Sat = "8d.sat",
        /// A float as an 8-bit unorm, in all four bytes.
        Unorms = "unorm8888",
        Unorm0 = "unorm8a", Unorm1 = "unorm8b", Unorm2 = "unorm8c", Unorm3 = "unorm8d",
    }
}

impl Pack {
    /// From a byte pack to the unorm pack that shares its code.
    const TO_UNORM: u8 = Self::Unorms as u8 - Self::Bytes as u8;

    pub const fn is_unorm(self) -> bool {
        self as u8 >= Self::Unorms as u8
    }

    pub const fn saturates(self) -> bool {
        self.code() >= Self::Saturate as u8
    }

    /// The bits of the destination that change. The others keep their value.
    pub const fn mask(self) -> u32 {
        match self.code() % 8 {
            0 | 3 => u32::MAX,
            half @ (1 | 2) => 0xffff << (16 * (half - 1)),
            byte => 0xff << (8 * (byte - 4)),
        }
    }

    pub const fn is_partial(self) -> bool {
        self.mask() != u32::MAX
    }

    pub(super) const fn code(self) -> u8 {
        self as u8 - if self.is_unorm() { Self::TO_UNORM } else { 0 }
    }

    pub(super) const fn from_code(code: u8, unorm: bool) -> Option<Self> {
        match (code, unorm) {
            (0, _) | (1..16, false) => Some(Self::ALL[code as usize]),
            (3..8, true) => Some(Self::ALL[(code + Self::TO_UNORM) as usize]),
            _ => None,
        }
    }
}

/// Moves the mul result towards higher lanes. It takes the place of the file B read, and of the signal.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Rotation(u8);

impl Rotation {
    /// By the low four bits of lane 0 of r5.
    pub const BY_R5: Self = Self(0);

    /// By 1 to 15 lanes.
    pub const fn by(lanes: u8) -> Option<Self> {
        if matches!(lanes, 1..16) { Some(Self(lanes)) } else { None }
    }

    /// `None` if r5 gives the number.
    pub const fn lanes(self) -> Option<u8> {
        if self.0 == 0 { None } else { Some(self.0) }
    }

    /// The one small immediate that can be read beside this rotation.
    pub const fn immediate(self) -> SmallImm {
        SmallImm::from_code(self.code())
    }

    pub(super) const fn code(self) -> u8 {
        SmallImm::COUNT + self.0
    }

    pub(super) fn from_code(code: u8) -> Option<Self> {
        code.checked_sub(SmallImm::COUNT).map(Self)
    }
}
