//! Which accesses to the units outside the QPU may share an instruction.

use super::Version;

/// A kind of access to a unit outside the QPU.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Peripheral {
    /// A write to any TMU address but `tmuc`.
    TmuWrite,
    TmucWrite,
    Wrtmuc,
    Ldtmu,
    Tmuwt,
    /// A special function, or a cross-lane op of 7.1.
    Sfu,
    VpmLoad,
    VpmStore,
    Vpmwt,
    TlbRead,
    TlbWrite,
    Sync,
}

/// The accesses of one instruction. Two of one kind count as two.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Peripherals {
    kinds: u16,
    repeated: u16,
}

/// The rule that a set of accesses breaks.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Conflict {
    Per1,
    Per2,
    Per3,
    Per4,
}

macro_rules! kinds {
    ($($kind:ident)|+) => { $(1 << Peripheral::$kind as u16)|+ };
}

impl Peripherals {
    pub const NONE: Self = Self { kinds: 0, repeated: 0 };

    /// These accesses and, if given, one more.
    #[must_use]
    pub const fn with(self, access: Option<Peripheral>) -> Self {
        match access {
            Some(access) => self.union(Self { kinds: 1 << access as u16, repeated: 0 }),
            None => self,
        }
    }

    #[must_use]
    pub const fn union(self, other: Self) -> Self {
        Self { kinds: self.kinds | other.kinds, repeated: self.repeated | other.repeated | self.kinds & other.kinds }
    }

    pub const fn contains(self, access: Peripheral) -> bool {
        self.kinds & 1 << access as u16 != 0
    }

    pub const fn is_empty(self) -> bool {
        self.kinds == 0
    }

    /// Whether all these accesses may be made by one instruction (PER1 to PER4).
    pub const fn may_share_instruction(self, version: Version) -> bool {
        self.conflict(version).is_none()
    }

    pub(super) const fn conflict(self, version: Version) -> Option<Conflict> {
        const CONFIGURED_WRITE: u16 = kinds!(Wrtmuc | TmuWrite);
        const EXCLUSIVE: u16 = kinds!(TmuWrite | TmucWrite | Wrtmuc | Sync | TlbRead | Sfu | VpmLoad | VpmStore);
        let Self { kinds, repeated } = self;
        match version {
            Version::V42 => {
                let allowed_pair =
                    kinds == CONFIGURED_WRITE || kinds == kinds!(Ldtmu | VpmLoad) || kinds == kinds!(Ldtmu | VpmStore);
                if repeated != 0 || self.several(u16::MAX) && !allowed_pair { Some(Conflict::Per1) } else { None }
            }
            Version::V71 => {
                if self.several(kinds!(TlbRead | TlbWrite)) {
                    Some(Conflict::Per3)
                } else if repeated != 0 || self.several(EXCLUSIVE) && kinds & EXCLUSIVE != CONFIGURED_WRITE {
                    Some(Conflict::Per2)
                } else if self.contains(Peripheral::TlbWrite) && kinds & kinds!(TmuWrite | TmucWrite | Sync) != 0 {
                    Some(Conflict::Per4)
                } else {
                    None
                }
            }
        }
    }

    /// Whether more than one access is of the kinds in `mask`.
    const fn several(self, mask: u16) -> bool {
        (self.kinds & mask).count_ones() > 1 || self.repeated & mask != 0
    }
}
