//! What the control lists of all chips share: a packet is an opcode and a record.

use crate::table::FieldError;

/// A packet that cannot be encoded or decoded.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum PacketError {
    #[error("control-list packet {0} is not supported")]
    UnknownOpcode(u8),
    #[error("control-list packet {opcode} with sub-id {sub_id} is not supported")]
    UnknownSubId { opcode: u8, sub_id: u8 },
    #[error("this chip has no {0} packet")]
    NotOnThisChip(&'static str),
    #[error(transparent)]
    Field(#[from] FieldError),
}

/// What marks a packet in a list.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Code {
    /// The version lacks the packet.
    Missing,
    Op(u8),
    /// The render configuration packets share an opcode. The low bits of the body tell them apart.
    Config(u8),
}

pub(crate) const CONFIG_OPCODE: u8 = 121;

/// Declares a `Packet` enum. A row has one code for each version, as a record's fields have places.
macro_rules! packets {
    ($($(#[$meta:meta])* $name:ident $(($body:ident: $record:ty))? = $($code:expr),+;)*) => {
        use $crate::list::{CONFIG_OPCODE, Code};
        use $crate::table::{FieldError, Record, Version};

        /// One item of a control list.
        #[derive(Clone, Copy, Debug, PartialEq)]
        pub enum Packet {
            $($(#[$meta])* $name $(($record))?,)*
        }

        impl Packet {
            pub fn name(&self) -> &'static str {
                match self {
                    $(Self::$name { .. } => stringify!($name),)*
                }
            }

            /// Where the field of this name lies, counted from the byte after the opcode.
            pub fn place(&self, version: Version, field: &str) -> Option<$crate::table::BitField> {
                match self {
                    $(Self::$name { .. } => None$(.or(<$record>::place(version, field)))?,)*
                }
            }

            fn code(&self, version: Version) -> Code {
                match self {
                    $(Self::$name { .. } => version.pick(&[$($code),+]),)*
                }
            }

            fn pack_body(&self, version: Version, out: &mut alloc::vec::Vec<u8>) -> Result<(), FieldError> {
                match self {
                    $(Self::$name $(($body))? => { $($body.pack(version, out)?;)? })*
                }
                Ok(())
            }

            fn body_size(version: Version, code: Code) -> Option<usize> {
                $(if code == version.pick(&[$($code),+]) {
                    return Some(0 $(+ <$record>::size(version))?);
                })*
                None
            }

            fn unpack_body(version: Version, code: Code, bytes: &[u8]) -> Result<Option<Self>, FieldError> {
                $(if code == version.pick(&[$($code),+]) {
                    return Ok(Some(Self::$name $((<$record>::unpack(version, bytes)?))?));
                })*
                Ok(None)
            }

            /// Appends the packet to a list.
            pub fn encode(&self, version: Version, list: &mut alloc::vec::Vec<u8>) -> Result<(), PacketError> {
                let (opcode, sub_id) = match self.code(version) {
                    Code::Missing => return Err(PacketError::NotOnThisChip(self.name())),
                    Code::Op(opcode) => (opcode, None),
                    Code::Config(sub_id) => (CONFIG_OPCODE, Some(sub_id)),
                };
                list.push(opcode);
                let body = list.len();
                self.pack_body(version, list)?;
                if let Some(sub_id) = sub_id {
                    list[body] |= sub_id;
                }
                Ok(())
            }

            /// The size in bytes of a packet with this opcode, the opcode included.
            pub fn size(version: Version, opcode: u8) -> Result<usize, PacketError> {
                let code = if opcode == CONFIG_OPCODE { Code::Config(0) } else { Code::Op(opcode) };
                Self::body_size(version, code).map(|size| size + 1).ok_or(PacketError::UnknownOpcode(opcode))
            }

            /// Reads a packet from its opcode and the bytes after it.
            pub fn decode(version: Version, opcode: u8, body: &mut [u8]) -> Result<Self, PacketError> {
                match body.first_mut() {
                    Some(first) if opcode == CONFIG_OPCODE => {
                        let sub_id = *first & version.pick(&[0xf, 0x7]);
                        *first ^= sub_id;
                        Self::unpack_body(version, Code::Config(sub_id), body)?.ok_or(PacketError::UnknownSubId { opcode, sub_id })
                    }
                    _ => Self::unpack_body(version, Code::Op(opcode), body)?.ok_or(PacketError::UnknownOpcode(opcode)),
                }
            }
        }
    };
}
pub(crate) use packets;
