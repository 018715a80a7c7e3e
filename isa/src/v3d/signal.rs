//! Signals: the loads and thread switch that ride along with an instruction's two ops.

use super::{Peripheral, Peripherals, Version};

bitflags::bitflags! {
    /// A set of signals. Only some sets have an encoding. The small-immediate signals are not here:
    /// they follow from the operands.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
    pub struct Signals: u16 {
        const THRSW = 1;
        const LDVARY = 1 << 1;
        const LDTMU = 1 << 2;
        const LDTLB = 1 << 3;
        const LDTLBU = 1 << 4;
        const LDUNIF = 1 << 5;
        const LDUNIFRF = 1 << 6;
        const LDUNIFA = 1 << 7;
        const LDUNIFARF = 1 << 8;
        const WRTMUC = 1 << 9;
        const UCB = 1 << 10;
        const ROTATE = 1 << 11;
    }
}

/// The meaning of one value of the signal field.
#[derive(Clone, Copy)]
pub(super) struct SignalCode {
    pub signals: Signals,
    /// The read field that holds a small immediate: 0 to 3 for raddr_a to raddr_d.
    pub immediate: Option<u8>,
}

macro_rules! signal_codes {
    ($($code:literal $($version:ident)?: [$($signal:ident)*] $(imm $field:literal)?,)*) => {
        const fn meaning(code: u8, version: Version) -> Option<SignalCode> {
            match code {
                $($code $(if matches!(version, Version::$version))? => Some(SignalCode {
                    signals: Signals::empty()$(.union(Signals::$signal))*,
                    immediate: [$(Some($field),)? None][0],
                }),)*
                _ => None,
            }
        }
    };
}

signal_codes! {
    0: [],
    1: [THRSW],
    2: [LDUNIF],
    3: [THRSW LDUNIF],
    4: [LDTMU],
    5: [THRSW LDTMU],
    6: [LDTMU LDUNIF],
    7: [THRSW LDTMU LDUNIF],
    8: [LDVARY],
    9: [THRSW LDVARY],
    10: [LDVARY LDUNIF],
    11: [THRSW LDVARY LDUNIF],
    12: [LDUNIFRF],
    13: [THRSW LDUNIFRF],
    14 V42: [LDVARY] imm 1,
    14 V71: [] imm 0,
    15: [] imm 1,
    16: [LDTLB],
    17: [LDTLBU],
    18: [WRTMUC],
    19: [THRSW WRTMUC],
    20: [LDVARY WRTMUC],
    21: [THRSW LDVARY WRTMUC],
    22: [UCB],
    23 V42: [ROTATE],
    24: [LDUNIFA],
    25: [LDUNIFARF],
    26 V71: [LDTMU WRTMUC],
    27 V71: [THRSW LDTMU WRTMUC],
    30 V71: [] imm 2,
    31 V42: [LDTMU] imm 1,
    31 V71: [] imm 3,
}

const CODE_COUNT: u8 = 32;
const NO_CODE: u8 = u8::MAX;

/// [`meaning`] inverted, so that finding a code is one load.
struct Inverse {
    /// The code for each set of signals that has no immediate.
    plain: [u8; Signals::all().bits() as usize + 1],
    /// By the immediate's field, then by signal set; only the first few signals ever accompany an immediate.
    with_immediate: [[u8; 8]; 4],
}

impl Inverse {
    const fn new(version: Version) -> Self {
        let mut inverse =
            Self { plain: [NO_CODE; Signals::all().bits() as usize + 1], with_immediate: [[NO_CODE; 8]; 4] };
        let mut code = 0;
        while code < CODE_COUNT {
            if let Some(SignalCode { signals, immediate }) = meaning(code, version) {
                match immediate {
                    Some(field) => inverse.with_immediate[field as usize][signals.bits() as usize] = code,
                    None => inverse.plain[signals.bits() as usize] = code,
                }
            }
            code += 1;
        }
        inverse
    }
}

static INVERSES: [Inverse; 2] = [Inverse::new(Version::V42), Inverse::new(Version::V71)];

impl SignalCode {
    pub fn decode(code: u8, version: Version) -> Option<Self> {
        meaning(code, version)
    }

    #[inline]
    pub fn encode(self, version: Version) -> Option<u8> {
        let inverse = &INVERSES[version as usize];
        let codes: &[u8] = match self.immediate {
            Some(field) => &inverse.with_immediate[usize::from(field)],
            None => &inverse.plain,
        };
        codes.get(usize::from(self.signals.bits())).copied().filter(|&code| code != NO_CODE)
    }
}

impl Signals {
    /// The signals that write the instruction's signal destination, and so exclude conditions and flag writes.
    pub const WITH_DEST: Self =
        Self::LDVARY.union(Self::LDTMU).union(Self::TLB_READS).union(Self::LDUNIFRF).union(Self::LDUNIFARF);
    /// The signals that take a word from the uniform stream.
    pub const STREAM_READS: Self = Self::LDUNIF.union(Self::LDUNIFRF).union(Self::WRTMUC).union(Self::LDTLBU);
    /// The signals that take a word from the `unifa` pointer.
    pub const UNIFA_READS: Self = Self::LDUNIFA.union(Self::LDUNIFARF);
    /// The signals that load a uniform into r5 (4.2) or rf0 (7.1).
    pub const IMPLICIT_LOADS: Self = Self::LDUNIF.union(Self::LDUNIFA);
    pub const TLB_READS: Self = Self::LDTLB.union(Self::LDTLBU);

    /// Whether one instruction can carry these signals, with or without a small immediate.
    #[inline]
    pub fn is_encodable(self, version: Version, small_immediate: bool) -> bool {
        // Both versions can hold an immediate in raddr_b, and on 7.1 the four fields have the same limits.
        SignalCode { signals: self, immediate: small_immediate.then_some(1) }.encode(version).is_some()
    }

    pub const fn has_dest(self) -> bool {
        self.intersects(Self::WITH_DEST)
    }

    pub const fn peripherals(self) -> Peripherals {
        Peripherals::NONE
            .with(if self.contains(Self::LDTMU) { Some(Peripheral::Ldtmu) } else { None })
            .with(if self.contains(Self::WRTMUC) { Some(Peripheral::Wrtmuc) } else { None })
            .with(if self.intersects(Self::TLB_READS) { Some(Peripheral::TlbRead) } else { None })
    }
}
