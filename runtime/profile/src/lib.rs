//! Internal to qpuc, with no stable interface: what a shader costs, for its author.
//!
//! The emulator charges its modelled clocks to addresses, and the driver turns those into each program's instructions.
//! A [`Report`] groups the instructions by source line, and is written as text, as JSON or as a web page. A
//! [`FrameTime`] says how long a whole frame would take.

mod frame;
mod json;
mod page;
mod report;
mod spirv;
mod text;

pub use self::spirv::keep_main_file_lines;
pub use frame::FrameTime;
pub use report::{Report, Source, renumbers_lines};
