//! Why an interface cannot be lowered or linked.

use alloc::string::String;
use qpuc_abi::Channel;

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum IoError {
    #[error("a pointer to `{name}` is passed on instead of being loaded or stored")]
    PointerEscapes { name: String, line: u32 },
    #[error("`{name}` is used in a routine, which must be inlined first")]
    NotInlined { name: String },
    #[error("`{name}` takes {slots} slots, which run past the last of their kind")]
    TooManySlots { name: String, slots: u32 },
    #[error("`{name}` has no place in the table of addresses: its length is not known, or the table passes 4 GiB")]
    NoTableEntry { name: String },
    #[error("`{name}` cannot be captured: {reason}")]
    NotCapturable { name: String, reason: &'static str },
    #[error("the transform feedback list names `{name}`, which is not an output")]
    UnknownCapture { name: String },
    #[error("the transform feedback list needs more than 4 buffers")]
    TooManyBuffers,
    #[error("an input or output must be one word at a constant place by now, and be stored outside control flow")]
    NotFlat { line: u32 },
    #[error("{channel} is {output_type} in the output `{output}`, but {input_type} in the input `{input}`")]
    Mismatch { channel: Channel, output: String, output_type: String, input: String, input_type: String },
    #[error("the input `{input}` reads {channel}, where the stage before has no output")]
    NoOutput { channel: Channel, input: String },
    #[error("values at a triangle's corners need {needed} more locations, and only {free} are free")]
    NoFreeLocations { needed: u32, free: u32 },
}

impl IoError {
    /// The source line, or 0 if the fault has no one place.
    pub fn line(&self) -> u32 {
        match *self {
            Self::PointerEscapes { line, .. } | Self::NotFlat { line } => line,
            _ => 0,
        }
    }
}
