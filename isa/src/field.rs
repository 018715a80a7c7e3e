//! A field of an instruction word.

#[derive(Clone, Copy)]
pub(crate) struct Field {
    low: u32,
    width: u32,
}

pub(crate) const fn bits(high: u32, low: u32) -> Field {
    Field { low, width: high - low + 1 }
}

impl Field {
    pub const fn get(self, word: u64) -> u32 {
        (word >> self.low) as u32 & ((1 << self.width) - 1)
    }

    /// For a field of eight bits or fewer.
    pub const fn byte(self, word: u64) -> u8 {
        self.get(word) as u8
    }

    /// A word with the low bits of `value` in this field.
    pub fn put(self, value: impl Into<u32>) -> u64 {
        u64::from(value.into() & ((1 << self.width) - 1)) << self.low
    }
}
