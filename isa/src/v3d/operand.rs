//! What an op reads and writes: registers, immediates, magic addresses, and the modifiers on them.

use super::{Acc, Peripheral, Version};

/// A register-file entry, `rf0` to `rf63`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Rf(u8);

impl Rf {
    pub const COUNT: u8 = 64;
    pub const RF0: Self = Self(0);

    pub const fn new(index: u8) -> Option<Self> {
        if index < Self::COUNT { Some(Self(index)) } else { None }
    }

    /// The register that the low six bits of `field` name.
    pub const fn from_field(field: u8) -> Self {
        Self(field % Self::COUNT)
    }

    pub const fn index(self) -> u8 {
        self.0
    }
}

/// One of the 48 bit patterns that an instruction can hold: -16 to 15, and the floats 2^-8 to 2^7.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct SmallImm(u8);

impl SmallImm {
    pub const ZERO: Self = Self(0);
    const FIRST_FLOAT: u8 = 32;
    const COUNT: u8 = 48;
    /// The biased exponent of 2^-8.
    const FIRST_EXPONENT: u32 = 127 - 8;

    /// The immediate with these 32 bits, if there is one.
    pub const fn from_bits(bits: u32) -> Option<Self> {
        let power = (bits >> 23).wrapping_sub(Self::FIRST_EXPONENT);
        if bits.wrapping_add(16) < 32 {
            Some(Self(bits as u8 & 31))
        } else if bits.trailing_zeros() >= 23 && power < 16 {
            Some(Self(Self::FIRST_FLOAT + power as u8))
        } else {
            None
        }
    }

    pub const fn from_code(code: u8) -> Option<Self> {
        if code < Self::COUNT { Some(Self(code)) } else { None }
    }

    pub const fn code(self) -> u8 {
        self.0
    }

    pub const fn is_float(self) -> bool {
        self.0 >= Self::FIRST_FLOAT
    }

    pub const fn bits(self) -> u32 {
        if self.is_float() {
            (Self::FIRST_EXPONENT + (self.0 - Self::FIRST_FLOAT) as u32) << 23
        } else {
            ((self.0 as i32) << 27 >> 27) as u32
        }
    }
}

/// A value that an op reads. The encoder chooses the read port.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Operand {
    Rf(Rf),
    Acc(Acc),
    Imm(SmallImm),
}

impl Operand {
    /// Fills the operand slots that an op does not read.
    pub const UNUSED: Self = Self::Rf(Rf::RF0);
}

named_enum! {
    /// A modifier on an operand.
    #[derive(Default)]
    pub enum Unpack {
        #[default]
        None = "",
        Abs = "abs",
        /// The low f16, widened to f32.
        L = "l",
        /// The high f16, widened to f32.
        H = "h",
        /// Clamped to [0, 1].
        Sat = "sat",
        /// Clamped to [-1, 1].
        Nsat = "nsat",
        /// Clamped to [0, +inf].
        Max0 = "max0",
        /// An f32 narrowed into both halves.
        Ff = "ff",
        /// The low half in both halves.
        Ll = "ll",
        /// The high half in both halves.
        Hh = "hh",
        /// The halves exchanged.
        Swp = "swp",
        /// The low half, zero-extended.
        Ul = "ul",
        /// The high half, zero-extended.
        Uh = "uh",
        /// The low half, sign-extended.
        Il = "il",
        /// The high half, sign-extended.
        Ih = "ih",
    }
}

named_enum! {
    /// A modifier on a float result. `L` and `H` round to f16 and write that half, keeping the other.
    #[derive(Default)]
    pub enum Pack {
        #[default]
        None = "",
        L = "l",
        H = "h",
    }
}

macro_rules! magic_addresses {
    ($($(#[$doc:meta])* $variant:ident = $address:literal, $name:literal, $peripheral:expr;)*) => {
        named_enum! {
            /// A write address that is neither a register nor an accumulator.
            pub enum Magic { $($(#[$doc])* $variant = $name,)* }
        }

        impl Magic {
            pub const fn address(self) -> u8 {
                match self { $(Self::$variant => $address,)* }
            }

            const fn from_address(address: u8) -> Option<Self> {
                match address { $($address => Some(Self::$variant),)* _ => None }
            }

            /// The access that a write to this address makes.
            pub const fn peripheral(self) -> Option<Peripheral> {
                use Peripheral::{Sfu, Sync, TlbWrite, TmucWrite, TmuWrite};
                match self { $(Self::$variant => $peripheral,)* }
            }
        }
    };
}

magic_addresses! {
    /// 7.1: each quad's first lane, copied over that quad of rf0. On 4.2, write `r5`.
    Quad     = 5,  "quad",     None;
    Tlb      = 7,  "tlb",      Some(TlbWrite);
    Tlbu     = 8,  "tlbu",     Some(TlbWrite);
    Unifa    = 9,  "unifa",    None;
    Tmud     = 11, "tmud",     Some(TmuWrite);
    Tmua     = 12, "tmua",     Some(TmuWrite);
    Tmuau    = 13, "tmuau",    Some(TmuWrite);
    Sync     = 16, "sync",     Some(Sync);
    Syncu    = 17, "syncu",    Some(Sync);
    Syncb    = 18, "syncb",    Some(Sync);
    Recip    = 19, "recip",    Some(Sfu);
    Rsqrt    = 20, "rsqrt",    Some(Sfu);
    Exp      = 21, "exp",      Some(Sfu);
    Log      = 22, "log",      Some(Sfu);
    Sin      = 23, "sin",      Some(Sfu);
    Rsqrt2   = 24, "rsqrt2",   Some(Sfu);
    Tmuc     = 32, "tmuc",     Some(TmucWrite);
    Tmus     = 33, "tmus",     Some(TmuWrite);
    Tmut     = 34, "tmut",     Some(TmuWrite);
    Tmur     = 35, "tmur",     Some(TmuWrite);
    Tmui     = 36, "tmui",     Some(TmuWrite);
    Tmub     = 37, "tmub",     Some(TmuWrite);
    Tmudref  = 38, "tmudref",  Some(TmuWrite);
    Tmuoff   = 39, "tmuoff",   Some(TmuWrite);
    Tmuscm   = 40, "tmuscm",   Some(TmuWrite);
    Tmusf    = 41, "tmusf",    Some(TmuWrite);
    Tmuslod  = 42, "tmuslod",  Some(TmuWrite);
    Tmuhs    = 43, "tmuhs",    Some(TmuWrite);
    Tmuhscm  = 44, "tmuhscm",  Some(TmuWrite);
    Tmuhsf   = 45, "tmuhsf",   Some(TmuWrite);
    Tmuhslod = 46, "tmuhslod", Some(TmuWrite);
    /// Lane 0, copied to all lanes of r5 (4.2, where it is spelt `r5rep`) or rf0 (7.1).
    Rep      = 55, "rep",      None;
}

impl Magic {
    pub const fn exists_on(self, version: Version) -> bool {
        match self {
            Self::Quad => version.traits().has_quad,
            _ if self.is_sfu() => version.traits().has_magic_sfu,
            _ => true,
        }
    }

    /// Whether the write starts a special function that answers in r4.
    pub const fn is_sfu(self) -> bool {
        matches!(self.peripheral(), Some(Peripheral::Sfu))
    }

    /// Whether the write also takes a word from the uniform stream.
    pub const fn reads_uniform(self) -> bool {
        matches!(self, Self::Tlbu | Self::Tmuau | Self::Syncu)
    }

    /// Whether the write closes a TMU lookup and starts it.
    pub const fn launches_lookup(self) -> bool {
        matches!(self, Self::Tmua | Self::Tmuau | Self::Tmus | Self::Tmuscm | Self::Tmusf | Self::Tmuslod)
            || matches!(self, Self::Tmuhs | Self::Tmuhscm | Self::Tmuhsf | Self::Tmuhslod)
    }
}

/// Where an op or a signal puts its result.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Dest {
    /// Nowhere, written `-`. Flags are still set.
    #[default]
    Discard,
    Rf(Rf),
    Acc(Acc),
    Magic(Magic),
}

impl Dest {
    const DISCARD_ADDRESS: u8 = 6;
    /// In a destination field, marks the low six bits as a magic address.
    pub(super) const MAGIC_BIT: u8 = 64;

    #[inline]
    pub const fn exists_on(self, version: Version) -> bool {
        match self {
            Self::Discard | Self::Rf(_) => true,
            Self::Acc(_) => version.has_accumulators(),
            Self::Magic(magic) => magic.exists_on(version),
        }
    }

    pub const fn magic(self) -> Option<Magic> {
        if let Self::Magic(magic) = self { Some(magic) } else { None }
    }

    pub const fn peripheral(self) -> Option<Peripheral> {
        if let Self::Magic(magic) = self { magic.peripheral() } else { None }
    }

    /// The address, with [`Self::MAGIC_BIT`] above it.
    #[inline]
    pub(super) const fn field(self) -> u8 {
        match self {
            Self::Rf(rf) => rf.index(),
            Self::Acc(acc) => Self::MAGIC_BIT | acc.index(),
            Self::Discard => Self::MAGIC_BIT | Self::DISCARD_ADDRESS,
            Self::Magic(magic) => Self::MAGIC_BIT | magic.address(),
        }
    }

    /// The inverse of [`Self::field`]; `None` for a reserved address.
    pub(super) fn from_field(field: u8, version: Version) -> Option<Self> {
        let address = field & !Self::MAGIC_BIT;
        if field & Self::MAGIC_BIT == 0 {
            return Some(Self::Rf(Rf::from_field(address)));
        }
        match Acc::new(address) {
            Some(acc) if version.has_accumulators() => Some(Self::Acc(acc)),
            _ if address == Self::DISCARD_ADDRESS => Some(Self::Discard),
            _ => Magic::from_address(address).filter(|magic| magic.exists_on(version)).map(Self::Magic),
        }
    }
}

wrap!(Rf => Operand::Rf, Acc => Operand::Acc, SmallImm => Operand::Imm);
wrap!(Rf => Dest::Rf, Acc => Dest::Acc, Magic => Dest::Magic);
