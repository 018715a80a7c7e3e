//! Conditions and flag writes, and the seven-bit field that both ALUs share for them.

named_enum! {
    /// Masks an op's write per lane, by the flags as they were before the instruction.
    pub enum Cond { IfA = "ifa", IfB = "ifb", IfNotA = "ifna", IfNotB = "ifnb" }
}

impl Cond {
    pub const fn negated(self) -> Self {
        Self::ALL[self as usize ^ 2]
    }

    pub const fn reads_b(self) -> bool {
        matches!(self, Self::IfB | Self::IfNotB)
    }
}

named_enum! {
    /// A test of an op's result.
    pub enum FlagTest { Zero = "z", Negative = "n", Carry = "c" }
}

named_enum! {
    /// How an update combines flag A with a test T.
    pub enum FlagUpdate {
        /// A and T.
        And = "and",
        /// A and not T.
        AndNot = "andn",
        /// Not A, and T.
        NorNot = "norn",
        /// Not A, and not T.
        Nor = "nor",
    }
}

/// What one op does with the flags. It cannot be both conditional and flag-setting.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum FlagUse {
    #[default]
    None,
    If(Cond),
    /// Copies A into B, then sets A from the test.
    Push(FlagTest),
    /// Combines A with the test and leaves B alone.
    Update(FlagUpdate, FlagTest),
}

impl FlagUse {
    pub const fn cond(self) -> Option<Cond> {
        if let Self::If(cond) = self { Some(cond) } else { None }
    }

    pub const fn sets_flags(self) -> bool {
        matches!(self, Self::Push(_) | Self::Update(..))
    }

    /// Whether it writes flag B.
    pub const fn pushes(self) -> bool {
        matches!(self, Self::Push(_))
    }

    /// Whether one instruction can hold these two (ENC3), given that its signal has no destination (ENC2).
    pub const fn pair_is_encodable(add: Self, mul: Self) -> bool {
        Self::encode_pair(add, mul).is_some()
    }

    pub(super) const fn encode_pair(add: Self, mul: Self) -> Option<u8> {
        Some(match (add, mul) {
            (Self::If(add), Self::If(mul)) => 0x40 | (mul as u8) << 4 | add as u8,
            (Self::Update(..), Self::If(mul)) => 0x40 | (mul as u8) << 4 | add.write_code(),
            (Self::None | Self::Push(_), Self::If(mul)) => 0x30 | (mul as u8) << 2 | add.write_code(),
            (Self::If(add), Self::None | Self::Push(_)) => 0x20 | (add as u8) << 2 | mul.write_code(),
            (_, Self::None) => add.write_code(),
            (Self::None, _) => 0x10 | mul.write_code(),
            _ => return None,
        })
    }

    pub(super) fn decode_pair(field: u8) -> Option<(Self, Self)> {
        let cond = |shift: u8| Self::If(Cond::ALL[usize::from(field >> shift & 3)]);
        let (push, write) = (Self::from_write_code(field & 3), Self::from_write_code(field & 15));
        match field >> 4 {
            0 => Some((write, Self::None)),
            1 => write.sets_flags().then_some((Self::None, write)),
            2 => Some((cond(2), push)),
            3 => Some((push, cond(2))),
            _ if matches!(write, Self::Update(..)) => Some((write, cond(4))),
            _ => Some((cond(0), cond(4))),
        }
    }

    /// 0 for no flag write, 1 to 3 for a push, 4 to 15 for an update.
    const fn write_code(self) -> u8 {
        match self {
            Self::None | Self::If(_) => 0,
            Self::Push(test) => 1 + test as u8,
            Self::Update(update, test) => 4 + 4 * test as u8 + update as u8,
        }
    }

    fn from_write_code(code: u8) -> Self {
        match usize::from(code) {
            0 => Self::None,
            code @ 1..4 => Self::Push(FlagTest::ALL[code - 1]),
            code => Self::Update(FlagUpdate::ALL[code % 4], FlagTest::ALL[code / 4 - 1]),
        }
    }
}
