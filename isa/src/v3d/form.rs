//! How one op is encoded on one ALU of one version.
//!
//! An op that reads fewer than two operands uses the idle operand fields as a sub-opcode, and modifiers add
//! multiples of a stride to either number. So a form works on one *key*, `opcode * 64 + sub-opcode`, where the
//! sub-opcode is the second operand's raddr on 7.1, and the two 3-bit operand selectors (b above a) on 4.2.

use super::{Pack, Unpack};

/// The strides of the fields within a key.
pub(super) const OPCODE: u16 = 64;
pub(super) const SELECTOR_B: u16 = 8;

/// The unpacks that one operand may take.
#[derive(Clone, Copy, Debug)]
pub(super) struct Unpacks {
    allowed: u16,
    /// The code of [`Unpack::None`]; every other unpack has the same code wherever it appears.
    plain_code: u16,
}

macro_rules! unpacks {
    ($($(#[$doc:meta])* $name:ident = $plain_code:literal $($unpack:ident)*;)*) => {$(
        $(#[$doc])*
        pub(super) const $name: Unpacks =
            Unpacks { allowed: 1 $(| 1 << Unpack::$unpack as u16)*, plain_code: $plain_code };
    )*};
}

unpacks! {
    PLAIN = 0;
    FLOAT = 1 Abs L H;
    /// A float operand that has no `.abs`.
    WIDEN = 1 L H;
    CLAMP = 1 Abs L H Sat Nsat Max0;
    HALVES = 0 Ff Ll Hh Swp;
    EXTEND = 0 Ul Uh Il Ih;
}

impl Unpacks {
    pub const fn allows(self, unpack: Unpack) -> bool {
        self.allowed & 1 << unpack as u16 != 0
    }

    pub const fn code(self, unpack: Unpack) -> u16 {
        const CODES: [u8; Unpack::ALL.len()] = {
            let (mut codes, mut position) = ([0; Unpack::ALL.len()], 0);
            while position < codes.len() {
                codes[position] = match Unpack::ALL[position] {
                    Unpack::None | Unpack::Abs => 0,
                    Unpack::Ff | Unpack::Ul => 1,
                    Unpack::L | Unpack::Ll | Unpack::Uh => 2,
                    Unpack::H | Unpack::Hh | Unpack::Il => 3,
                    Unpack::Sat | Unpack::Swp | Unpack::Ih => 4,
                    Unpack::Nsat => 5,
                    Unpack::Max0 => 6,
                };
                position += 1;
            }
            codes
        };
        if matches!(unpack, Unpack::None) { self.plain_code } else { CODES[unpack as usize] as u16 }
    }
}

/// What tells apart the ops that share a key.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Variant {
    /// Nothing shares it.
    Only,
    /// The operands are in ascending order (`false`) or strictly descending order (`true`).
    Descending(bool),
    /// The destination's magic bit has this value, though the destination is always a register.
    MagicBit(bool),
    /// The op has no result, and this is in the place of its write address.
    WriteAddress(u8),
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Form {
    base: u16,
    /// Zero where the result takes no pack.
    pack_stride: u16,
    pub unpacks: [Unpacks; 2],
    unpack_strides: [u16; 2],
    pub variant: Variant,
}

/// A form with this opcode and no modifiers.
pub(super) const fn op(opcode: u16) -> Form {
    sub(opcode, 0)
}

/// A form with a whole sub-opcode.
pub(super) const fn sub(opcode: u16, sub_opcode: u16) -> Form {
    let base = opcode * OPCODE + sub_opcode;
    Form { base, pack_stride: 0, unpacks: [PLAIN; 2], unpack_strides: [0; 2], variant: Variant::Only }
}

/// A 4.2 form with a sub-opcode in the operand selectors.
pub(super) const fn sel(opcode: u16, b: u16, a: u16) -> Form {
    sub(opcode, b * SELECTOR_B + a)
}

impl Form {
    pub const fn pack(mut self, stride: u16) -> Self {
        self.pack_stride = stride;
        self
    }

    pub const fn a(mut self, unpacks: Unpacks, stride: u16) -> Self {
        (self.unpacks[0], self.unpack_strides[0]) = (unpacks, stride);
        self
    }

    pub const fn b(mut self, unpacks: Unpacks, stride: u16) -> Self {
        (self.unpacks[1], self.unpack_strides[1]) = (unpacks, stride);
        self
    }

    pub const fn when(mut self, variant: Variant) -> Self {
        self.variant = variant;
        self
    }

    pub const fn allows(&self, pack: Pack, [a, b]: [Unpack; 2]) -> bool {
        (self.pack_stride != 0 || matches!(pack, Pack::None)) && self.unpacks[0].allows(a) && self.unpacks[1].allows(b)
    }

    /// The key with these modifiers, which the form must allow.
    pub const fn key(&self, pack: Pack, [a, b]: [Unpack; 2]) -> u16 {
        self.base
            + self.pack_stride * pack as u16
            + self.unpack_strides[0] * self.unpacks[0].code(a)
            + self.unpack_strides[1] * self.unpacks[1].code(b)
    }
}
