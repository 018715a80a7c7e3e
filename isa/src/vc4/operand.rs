//! What an op reads and writes.

use super::Acc;

named_enum! {
    /// One of the two register files. Each has one read port and one write port.
    pub enum File { A = "a", B = "b" }
}

impl File {
    pub const fn other(self) -> Self {
        match self {
            Self::A => Self::B,
            Self::B => Self::A,
        }
    }
}

/// A register-file entry: `ra0` to `ra31`, or `rb0` to `rb31`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Reg {
    file: File,
    index: u8,
}

impl Reg {
    pub const PER_FILE: u8 = 32;
    /// How many of each file a threaded shader has.
    pub const PER_FILE_THREADED: u8 = 16;
    /// Where a fragment shader finds W, a float.
    pub const FRAGMENT_W: Self = Self { file: File::A, index: 15 };
    /// Where a fragment shader finds Z, a 24-bit integer.
    pub const FRAGMENT_Z: Self = Self { file: File::B, index: 15 };

    pub const fn new(file: File, index: u8) -> Option<Self> {
        if index < Self::PER_FILE { Some(Self { file, index }) } else { None }
    }

    pub const fn file(self) -> File {
        self.file
    }

    pub const fn index(self) -> u8 {
        self.index
    }

    /// A number below 64 that no other register has: file A comes first.
    pub const fn number(self) -> usize {
        (self.file as u8 * Self::PER_FILE + self.index) as usize
    }
}

/// Declares the addresses above the registers. A row names a file if only that file's port has the address.
macro_rules! addresses {
    (
        $(#[$meta:meta])*
        pub enum $enum:ident { $($(#[$doc:meta])* $variant:ident = $name:literal, $address:literal $($file:ident)?;)* }
    ) => {
        named_enum! { $(#[$meta])* pub enum $enum { $($(#[$doc])* $variant = $name,)* } }

        impl $enum {
            /// The file whose port it needs, unless either will do.
            pub const fn file(self) -> Option<File> {
                match self { $(Self::$variant => addresses!(@file $($file)?),)* }
            }

            const fn address(self) -> u8 {
                match self { $(Self::$variant => $address,)* }
            }

            fn at(file: File, address: u8) -> Option<Self> {
                Self::ALL.iter().copied().find(|found| found.address() == address && found.file() != Some(file.other()))
            }
        }
    };
    (@file) => { None };
    (@file $file:ident) => { Some(File::$file) };
}

addresses! {
    /// A read of something other than a register. Named twice in one instruction, it is still one read.
    pub enum Input {
        Uniform = "uni", 32;
        /// Also puts the varying's constant term in r5.
        Varying = "vary", 35;
        Lane = "elem", 38 A;
        Qpu = "qpu", 38 B;
        /// An idle port. Its value is undefined.
        Nothing = "nop", 39;
        PixelX = "x_pix", 41 A;
        PixelY = "y_pix", 41 B;
        SampleMask = "ms_flags", 42 A;
        BackFacing = "rev_flag", 42 B;
        Vpm = "vpm_read", 48;
        DmaLoadBusy = "vpm_ld_busy", 49 A;
        DmaStoreBusy = "vpm_st_busy", 49 B;
        DmaLoadWait = "vpm_ld_wait", 50 A;
        DmaStoreWait = "vpm_st_wait", 50 B;
        MutexAcquire = "mutex_acq", 51;
    }
}

addresses! {
    /// A write to something other than a register.
    pub enum Magic {
        TmuNoSwap = "tmu_noswap", 36;
        /// Fills r5 from lane 0. A plain write to r5 fills each quad from its own first lane.
        R5Rep = "r5rep", 37 B;
        HostInterrupt = "host_int", 38;
        UniformPointer = "uniforms_addr", 40 A;
        /// The same address in file B, which Linux takes for a relative move and refuses.
        UniformPointerB = "uniforms_addr_b", 40 B;
        QuadX = "quad_x", 41 A;
        QuadY = "quad_y", 41 B;
        SampleMask = "ms_flags", 42 A;
        BackFacing = "rev_flag", 42 B;
        TlbStencil = "tlb_stencil_setup", 43;
        TlbZ = "tlb_z", 44;
        TlbColorSample = "tlb_color_ms", 45;
        TlbColorAll = "tlb_color_all", 46;
        TlbAlphaMask = "tlb_alpha_mask", 47;
        Vpm = "vpm", 48;
        /// Sets up VPM reads or a DMA load.
        VpmReadSetup = "vr_setup", 49 A;
        /// Sets up VPM writes or a DMA store.
        VpmWriteSetup = "vw_setup", 49 B;
        DmaLoad = "vr_addr", 50 A;
        DmaStore = "vw_addr", 50 B;
        MutexRelease = "mutex_release", 51;
        Recip = "sfu_recip", 52;
        Rsqrt = "sfu_recipsqrt", 53;
        Exp = "sfu_exp", 54;
        Log = "sfu_log", 55;
        Tmu0S = "tmu0_s", 56;
        Tmu0T = "tmu0_t", 57;
        Tmu0R = "tmu0_r", 58;
        Tmu0B = "tmu0_b", 59;
        Tmu1S = "tmu1_s", 60;
        Tmu1T = "tmu1_t", 61;
        Tmu1R = "tmu1_r", 62;
        Tmu1B = "tmu1_b", 63;
    }
}

impl Input {
    /// Whether this reads the VPM or asks after its DMA.
    pub const fn is_vpm(self) -> bool {
        matches!(self.address(), 48..=50)
    }
}

impl Magic {
    pub const fn is_sfu(self) -> bool {
        matches!(self.address(), 52..=55)
    }

    pub const fn is_tlb(self) -> bool {
        matches!(self.address(), 43..=47)
    }

    /// Whether this writes the VPM, a setup or a DMA address.
    pub const fn is_vpm(self) -> bool {
        matches!(self.address(), 48..=50)
    }

    /// The TMU, 0 or 1, to which this writes a coordinate.
    pub const fn tmu(self) -> Option<usize> {
        if self.address() >= 56 { Some((self.address() as usize - 56) / 4) } else { None }
    }

    /// Whether this is a TMU's s coordinate, which comes last.
    pub const fn launches_lookup(self) -> bool {
        matches!(self, Self::Tmu0S | Self::Tmu1S)
    }
}

/// A constant that takes the place of the file B read, and of the signal.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct SmallImm(u8);

impl SmallImm {
    pub const ZERO: Self = Self(0);
    /// The codes from here on are rotations.
    pub(super) const COUNT: u8 = 48;

    /// The integers -16 to 15, and the float powers of two from 2^-8 to 2^7.
    pub const fn from_bits(bits: u32) -> Option<Self> {
        match (bits as i32, bits >> 23, bits << 9) {
            (-16..=15, ..) => Some(Self(bits as u8 & 31)),
            (_, exponent @ 119..=134, 0) => Some(Self(32 + (exponent as u8 + 1) % 16)),
            _ => None,
        }
    }

    pub const fn bits(self) -> u32 {
        match self.0 as u32 {
            code @ 0..32 => (((code << 27) as i32) >> 27) as u32,
            code @ 32..40 => (127 + code - 32) << 23,
            code => (127 + code - 48) << 23,
        }
    }

    pub const fn is_float(self) -> bool {
        self.0 >= 32
    }

    /// A rotation's code reads as one of -16 to -1.
    pub(super) const fn from_code(code: u8) -> Self {
        Self(if code < Self::COUNT { code } else { code - 32 })
    }
}

/// What an op reads.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Operand {
    Acc(Acc),
    Reg(Reg),
    Input(Input),
    Imm(SmallImm),
}

impl Operand {
    /// What a `nop` holds.
    pub const UNUSED: Self = Self::Acc(Acc::R0);
    pub const UNIFORM: Self = Self::Input(Input::Uniform);

    /// The file whose read port it needs. An accumulator needs none, and some inputs take either.
    pub const fn file(self) -> Option<File> {
        match self {
            Self::Acc(_) => None,
            Self::Reg(reg) => Some(reg.file),
            Self::Input(input) => input.file(),
            Self::Imm(_) => Some(File::B),
        }
    }

    /// The read address, or the immediate's code.
    pub(super) const fn address(self) -> u8 {
        match self {
            Self::Acc(_) => Input::Nothing.address(),
            Self::Reg(reg) => reg.index,
            Self::Input(input) => input.address(),
            Self::Imm(imm) => imm.0,
        }
    }

    pub(super) fn at(file: File, address: u8) -> Option<Self> {
        Reg::new(file, address).map(Self::Reg).or_else(|| Input::at(file, address).map(Self::Input))
    }
}

/// Where a result goes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Dest {
    Discard,
    /// Any but r4. A write to r5 fills each quad from its first lane.
    Acc(Acc),
    Reg(Reg),
    Magic(Magic),
}

impl Dest {
    const DISCARD_ADDRESS: u8 = 39;

    /// The file whose write port it needs, unless either will do.
    pub const fn file(self) -> Option<File> {
        match self {
            Self::Acc(Acc::R5) => Some(File::A),
            Self::Discard | Self::Acc(_) => None,
            Self::Reg(reg) => Some(reg.file),
            Self::Magic(magic) => magic.file(),
        }
    }

    pub const fn magic(self) -> Option<Magic> {
        if let Self::Magic(magic) = self { Some(magic) } else { None }
    }

    /// The operand that reads back what is written here.
    pub const fn operand(self) -> Option<Operand> {
        match self {
            Self::Acc(acc) => Some(Operand::Acc(acc)),
            Self::Reg(reg) => Some(Operand::Reg(reg)),
            Self::Magic(Magic::R5Rep) => Some(Operand::Acc(Acc::R5)),
            Self::Discard | Self::Magic(_) => None,
        }
    }

    pub(super) const fn address(self) -> Option<u8> {
        match self {
            Self::Discard => Some(Self::DISCARD_ADDRESS),
            Self::Acc(Acc::R4) => None,
            Self::Acc(acc) => Some(Reg::PER_FILE + acc as u8),
            Self::Reg(reg) => Some(reg.index),
            Self::Magic(magic) => Some(magic.address()),
        }
    }

    pub(super) fn at(file: File, address: u8) -> Self {
        (Reg::new(file, address).map(Self::Reg))
            .or_else(|| Magic::at(file, address).map(Self::Magic))
            .or_else(|| Acc::ALL.get(usize::from(address - Reg::PER_FILE)).copied().map(Self::Acc))
            .unwrap_or(Self::Discard)
    }
}

wrap!(Acc => Operand::Acc, Reg => Operand::Reg, Input => Operand::Input, SmallImm => Operand::Imm);
wrap!(Acc => Dest::Acc, Reg => Dest::Reg, Magic => Dest::Magic);
