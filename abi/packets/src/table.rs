//! Bit-field tables. One table gives a record its struct, its packing and its unpacking, on every chip version.

pub use crate::version::{Quirks, Version};
use alloc::vec::Vec;

/// A record that cannot be packed or unpacked.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum FieldError {
    #[error("{record}: {value:#x} does not fit the field `{field}`")]
    DoesNotFit { record: &'static str, field: &'static str, value: u32 },
    #[error("{record}: `{field}` = {value} is not supported")]
    UnknownValue { record: &'static str, field: &'static str, value: u32 },
    #[error("{record}: bit {bit} is set, and no supported field holds it")]
    UnknownBit { record: &'static str, bit: usize },
    #[error("{record}: needs {needed} bytes, and {found} are there")]
    Truncated { record: &'static str, needed: usize, found: usize },
}

/// Where a field lies, and how its value maps to those bits.
#[derive(Clone, Copy, Debug)]
pub struct BitField {
    pub start: usize,
    /// 0 if this version lacks the field.
    pub width: u32,
    /// The bits hold `(value - bias) >> shift`.
    pub shift: u32,
    pub bias: u32,
}

/// `width` bits from bit `start`.
pub const fn bits(start: usize, width: u32) -> BitField {
    BitField { start, width, shift: 0, bias: 0 }
}

/// A single bit.
pub const fn bit(start: usize) -> BitField {
    bits(start, 1)
}

/// The top `width` bits of a word whose other bits are zero, such as an aligned address.
pub const fn top(start: usize, width: u32) -> BitField {
    BitField { shift: 32 - width, ..bits(start, width) }
}

/// A count stored as one less than its value.
pub const fn count(start: usize, width: u32) -> BitField {
    BitField { bias: 1, ..bits(start, width) }
}

/// A field that this version lacks. It packs to nothing and unpacks as its default.
pub const ABSENT: BitField = bits(0, 0);

impl BitField {
    fn mask(self) -> u64 {
        (1 << self.width) - 1
    }

    /// Stores `value`, or gives `None` if the field cannot hold it.
    pub(crate) fn put<T: Field>(self, bytes: &mut [u8], value: T) -> Option<()> {
        if self.width == 0 {
            return Some(());
        }
        let stored = u64::from(value.to_bits().wrapping_sub(self.bias) >> self.shift) & self.mask();
        if self.decode::<T>(stored as u32).ok()?.to_bits() != value.to_bits() {
            return None;
        }
        let shifted = (stored << (self.start % 8)).to_le_bytes();
        bytes[self.start / 8..].iter_mut().zip(shifted).for_each(|(byte, part)| *byte |= part);
        Some(())
    }

    /// Reads the field and clears its bits, so that whatever remains at the end belongs to no field.
    pub(crate) fn take<T: Field>(self, bytes: &mut [u8]) -> Result<T, u32> {
        if self.width == 0 {
            return Ok(T::default());
        }
        let mask = (self.mask() << (self.start % 8)).to_le_bytes();
        let mut window = [0; 8];
        for ((byte, mask), kept) in bytes[self.start / 8..].iter_mut().zip(mask).zip(&mut window) {
            *kept = *byte & mask;
            *byte &= !mask;
        }
        self.decode((u64::from_le_bytes(window) >> (self.start % 8)) as u32)
    }

    fn decode<T: Field>(self, stored: u32) -> Result<T, u32> {
        let value = (stored << self.shift).wrapping_add(self.bias);
        T::from_bits(value, self.width + self.shift).ok_or(value)
    }
}

/// A type that a field can have.
pub trait Field: Copy + Default {
    fn to_bits(self) -> u32;
    /// The value that the low `width` bits of `bits` stand for, if any.
    fn from_bits(bits: u32, width: u32) -> Option<Self>;
}

impl Field for u32 {
    fn to_bits(self) -> u32 {
        self
    }
    fn from_bits(bits: u32, _: u32) -> Option<Self> {
        Some(bits)
    }
}

impl Field for i32 {
    fn to_bits(self) -> u32 {
        self as u32
    }
    fn from_bits(bits: u32, width: u32) -> Option<Self> {
        Some(((bits << (32 - width)) as i32) >> (32 - width))
    }
}

impl Field for bool {
    fn to_bits(self) -> u32 {
        self.into()
    }
    fn from_bits(bits: u32, _: u32) -> Option<Self> {
        Some(bits != 0)
    }
}

impl Field for f32 {
    fn to_bits(self) -> u32 {
        f32::to_bits(self)
    }
    fn from_bits(bits: u32, _: u32) -> Option<Self> {
        Some(f32::from_bits(bits))
    }
}

/// The most bytes that a record may have.
pub const MAX_RECORD_BYTES: usize = 40;

/// A fixed-size structure that the hardware reads.
pub trait Record: Sized {
    const NAME: &'static str;
    /// The size in bytes.
    fn size(version: Version) -> usize;
    /// Where the field of this name lies.
    fn place(version: Version, field: &str) -> Option<BitField>;
    /// Appends the record's bytes to `out`.
    fn pack(&self, version: Version, out: &mut Vec<u8>) -> Result<(), FieldError>;
    /// Reads a record from the start of `bytes`. A set bit that no field describes is an error.
    fn unpack(version: Version, bytes: &[u8]) -> Result<Self, FieldError>;
}

/// Declares records. A size or a field has one column for each [`Version`]; trailing equal columns are left out.
///
/// ```text
/// records! {
///     pub struct Example[8, 12] {
///         enabled: bool = bit(0);
///         address: u32 = top(6, 26), top(38, 26);
///         layers: u32 = ABSENT, count(64, 12);
///     }
/// }
/// ```
macro_rules! records {
    ($(
        $(#[$meta:meta])*
        pub struct $name:ident[$($size:expr),+] {
            $($(#[$field_meta:meta])* $field:ident: $type:ty = $($place:expr),+;)*
        }
    )*) => {$(
        $(#[$meta])*
        #[derive(Clone, Copy, Debug, Default, PartialEq)]
        pub struct $name {
            $($(#[$field_meta])* pub $field: $type,)*
        }

        impl $crate::table::Record for $name {
            const NAME: &'static str = stringify!($name);

            fn size(version: $crate::table::Version) -> usize {
                version.pick(&[$($size),+])
            }

            fn place(version: $crate::table::Version, field: &str) -> Option<$crate::table::BitField> {
                match field {
                    $(stringify!($field) => Some(version.pick(&[$($place),+])),)*
                    _ => None,
                }
            }

            fn pack(&self, version: $crate::table::Version, out: &mut alloc::vec::Vec<u8>) -> Result<(), $crate::table::FieldError> {
                let mut bytes = $crate::table::Bytes::zeroed::<Self>(version);
                $(bytes.put(stringify!($field), version.pick(&[$($place),+]), self.$field)?;)*
                out.extend_from_slice(bytes.used());
                Ok(())
            }

            fn unpack(version: $crate::table::Version, bytes: &[u8]) -> Result<Self, $crate::table::FieldError> {
                let mut bytes = $crate::table::Bytes::copied::<Self>(version, bytes)?;
                let record = Self { $($field: bytes.take(stringify!($field), version.pick(&[$($place),+]))?,)* };
                bytes.expect_all_taken()?;
                Ok(record)
            }
        }
    )*};
}
pub(crate) use records;

/// Declares enums that can be fields. The first variant is the default, and an unlisted code is an error.
macro_rules! field_enums {
    ($(
        $(#[$meta:meta])*
        pub enum $name:ident {
            $(#[$first_meta:meta])* $first:ident = $first_code:literal
            $(, $(#[$variant_meta:meta])* $variant:ident = $code:literal)* $(,)?
        }
    )*) => {$(
        $(#[$meta])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
        pub enum $name {
            $(#[$first_meta])*
            #[default]
            $first = $first_code,
            $($(#[$variant_meta])* $variant = $code,)*
        }

        impl $crate::table::Field for $name {
            fn to_bits(self) -> u32 {
                self as u32
            }
            fn from_bits(bits: u32, _: u32) -> Option<Self> {
                match bits {
                    $first_code => Some(Self::$first),
                    $($code => Some(Self::$variant),)*
                    _ => None,
                }
            }
        }
    )*};
}
pub(crate) use field_enums;

/// One record's bytes while its fields are being stored or taken.
pub(crate) struct Bytes {
    record: &'static str,
    size: usize,
    bytes: [u8; MAX_RECORD_BYTES],
}

impl Bytes {
    pub(crate) fn zeroed<R: Record>(version: Version) -> Self {
        Self { record: R::NAME, size: R::size(version), bytes: [0; MAX_RECORD_BYTES] }
    }

    pub(crate) fn copied<R: Record>(version: Version, source: &[u8]) -> Result<Self, FieldError> {
        let mut copy = Self::zeroed::<R>(version);
        let truncated = FieldError::Truncated { record: R::NAME, needed: copy.size, found: source.len() };
        copy.used().copy_from_slice(source.get(..R::size(version)).ok_or(truncated)?);
        Ok(copy)
    }

    pub(crate) fn used(&mut self) -> &mut [u8] {
        &mut self.bytes[..self.size]
    }

    pub(crate) fn put<T: Field>(&mut self, field: &'static str, place: BitField, value: T) -> Result<(), FieldError> {
        let record = self.record;
        place.put(self.used(), value).ok_or(FieldError::DoesNotFit { record, field, value: value.to_bits() })
    }

    pub(crate) fn take<T: Field>(&mut self, field: &'static str, place: BitField) -> Result<T, FieldError> {
        let record = self.record;
        place.take(self.used()).map_err(|value| FieldError::UnknownValue { record, field, value })
    }

    pub(crate) fn expect_all_taken(&mut self) -> Result<(), FieldError> {
        let Some(index) = self.used().iter().position(|&byte| byte != 0) else { return Ok(()) };
        let bit = index * 8 + self.bytes[index].trailing_zeros() as usize;
        Err(FieldError::UnknownBit { record: self.record, bit })
    }
}

#[cfg(test)]
mod tests {
    use super::{ABSENT, FieldError, Record, Version, bit, bits, count, top};

    field_enums! {
        pub enum Shape { Round = 0, Square = 2 }
    }

    records! {
        pub struct Example[6, 8] {
            enabled: bool = bit(0);
            shape: Shape = bits(1, 2);
            address: u32 = top(6, 26), top(38, 26);
            offset: i32 = bits(35, 6), bits(7, 6);
            layers: u32 = ABSENT, count(16, 4);
        }
    }

    const EXAMPLE: Example =
        Example { enabled: true, shape: Shape::Square, address: 0x1234_5640, offset: -2, layers: 16 };

    fn packed(record: Example, version: Version) -> Result<Vec<u8>, FieldError> {
        let mut bytes = Vec::new();
        record.pack(version, &mut bytes).map(|()| bytes)
    }

    #[test]
    fn each_version_has_its_own_layout() {
        let old = [0x45, 0x56, 0x34, 0x12, 0xf0, 0x01];
        let new = [0x05, 0x1f, 0x0f, 0x00, 0x40, 0x56, 0x34, 0x12];
        assert_eq!(packed(EXAMPLE, Version::V42).unwrap(), old);
        assert_eq!(packed(EXAMPLE, Version::V71D0).unwrap(), new);
        assert_eq!(Example::unpack(Version::V42, &old), Ok(Example { layers: 0, ..EXAMPLE }));
        assert_eq!(Example::unpack(Version::V71, &new), Ok(EXAMPLE));
    }

    #[test]
    fn a_value_that_does_not_fit_is_refused() {
        let bad = [
            (Example { address: 0x20, ..EXAMPLE }, "address"),
            (Example { offset: 32, ..EXAMPLE }, "offset"),
            (Example { layers: 0, ..EXAMPLE }, "layers"),
            (Example { layers: 17, ..EXAMPLE }, "layers"),
        ];
        for (record, name) in bad {
            assert!(matches!(packed(record, Version::V71), Err(FieldError::DoesNotFit { field, .. }) if field == name));
        }
    }

    #[test]
    fn unknown_codes_and_bits_are_named() {
        let message = |bytes: &[u8]| Example::unpack(Version::V42, bytes).unwrap_err().to_string();
        assert_eq!(message(&[2, 0, 0, 0, 0, 0]), "Example: `shape` = 1 is not supported");
        assert_eq!(message(&[0, 0, 0, 0, 2, 0]), "Example: bit 33 is set, and no supported field holds it");
        assert_eq!(message(&[0]), "Example: needs 6 bytes, and 1 are there");
    }
}
