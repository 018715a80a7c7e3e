//! Internal to qpuc, with no stable interface: shader I/O passes and linking.
//!
//! In order: [`check_interface`] and [`capture_outputs`] work on variables; [`lower_io`] turns those into offsets;
//! [`io_to_scalar`], [`io_to_words`] and [`buffer_outputs`] leave one instruction for each word of the interface; and
//! [`propagate_outputs`], [`move_to_vertex`] and [`keep_outputs`] link two stages in that form.
//! `docs/internals/io.md` follows a shader through.

#![no_std]
#![forbid(unsafe_code)]

extern crate alloc;

mod address;
mod buffer;
mod capture;
mod channel;
mod error;
mod layers;
mod layout;
mod link;
mod lower_io;
mod matching;
mod motion;
mod passthrough;
mod scalar;
mod words;

pub use address::{AddressFormat, lower_buffers};
pub use buffer::buffer_outputs;
pub use capture::capture_outputs;
pub use channel::{Written, channel_of, channels_read, channels_written, place_of};
pub use error::IoError;
pub use layers::read_own_layer;
pub use layout::{Extent, Layout, Layouts, interface_type};
pub use link::{Need, keep_outputs, propagate_outputs};
pub use lower_io::{DynamicIndices, lower_io};
pub use matching::check_interface;
pub use motion::{Prices, move_to_vertex};
pub use passthrough::{needs_pass_through, pass_through, reads_corners};
pub use scalar::{Modes, io_to_scalar, io_to_scalar_where};
pub use words::io_to_words;

use qpuc_ir::{Emit, Value};

/// A vector of these scalars, or the only one.
fn gather(builder: &mut impl Emit, components: &[Value]) -> Value {
    if let [only] = components { *only } else { builder.vec(components) }
}
