//! The parts of a QPU that the instruction sets have in common.

named_enum! {
    /// One of the two ALUs that each instruction drives.
    pub enum Alu { Add = "add", Mul = "mul" }
}

named_enum! {
    /// An accumulator of VC4 or V3D 4.2. `r5` holds one value per quad.
    pub enum Acc { R0 = "r0", R1 = "r1", R2 = "r2", R3 = "r3", R4 = "r4", R5 = "r5" }
}

impl Acc {
    pub fn new(index: u8) -> Option<Self> {
        Self::ALL.get(usize::from(index)).copied()
    }

    pub const fn index(self) -> u8 {
        self as u8
    }
}
