//! The entry points. Each turns pointers, chains and handles into Rust values, calls an object, and writes the answer.
//!
//! Their one safety condition is Vulkan's own: the program passes valid handles and pointers. Where Vulkan says that a
//! field is ignored it may hold anything, so it must not be followed.
//!
//! A command that has a newer form is written in terms of that, or shares a function with it.

/// Defines commands, and `find`, which gives one by name and checks its signature against `ash`'s. A body is `unsafe`,
/// and may use `?`. That of a command that returns something gives a [`Result`](crate::error::Result).
macro_rules! entry_points {
    ($($(#[$attribute:meta])* fn $name:ident($($argument:ident: $type:ty),* $(,)?) $(-> $returned:ty)? $body:block)*) => {
        $(
            $(#[$attribute])*
            #[allow(non_snake_case, unused_unsafe)]
            pub(super) unsafe extern "system" fn $name($($argument: $type),*) $(-> $returned)? {
                $crate::entry::guard(stringify!($name), || unsafe { entry_points!(@body $body $($returned)?) })
            }
        )*

        pub(super) fn find(name: &str) -> vk::PFN_vkVoidFunction {
            type Erased = unsafe extern "system" fn();
            match name {
                // SAFETY: the caller casts it back to the type that goes with the name.
                $(stringify!($name) => Some(unsafe {
                    std::mem::transmute::<pastey::paste!(vk::[<PFN_ $name>]), Erased>($name)
                }),)*
                _ => None,
            }
        }
    };
    (@body $body:block) => {{
        let () = $body;
        Ok(())
    }};
    (@body $body:block $returned:ty) => {
        $body
    };
}

mod binding;
mod cache;
mod command;
mod descriptor;
mod device;
mod draw;
mod floats;
mod format;
mod graphics;
mod handle;
mod image;
mod instance;
mod lacking;
mod loader;
mod memory;
mod native;
mod pass;
mod pipeline;
mod query;
mod raw;
mod rendering;
mod state;
mod surface;
mod swapchain;
mod sync;
mod transfer;

pub use floats::with_standard_floats;
pub use handle::{Owned, Owner};
#[cfg(test)]
pub use loader::vk_icdGetInstanceProcAddr;
pub use native::Native;
pub use raw::{Chain, OutChain, c_text};

use crate::error::{Error, Result, say};
use ash::vk;
use std::panic::{AssertUnwindSafe, catch_unwind};

/// The host's memory comes from Rust's allocator, which Vulkan allows, so these are never called.
type Allocator<'a> = *const vk::AllocationCallbacks<'a>;

const TABLES: &[fn(&str) -> vk::PFN_vkVoidFunction] = &[
    binding::find,
    cache::find,
    command::find,
    descriptor::find,
    device::find,
    draw::find,
    format::find,
    graphics::find,
    image::find,
    instance::find,
    lacking::find,
    loader::find,
    memory::find,
    pass::find,
    pipeline::find,
    query::find,
    rendering::find,
    state::find,
    surface::find,
    swapchain::find,
    sync::find,
    transfer::find,
];

/// What a command returns, and how it is made from what its body gives.
trait Returned {
    type Value;

    fn new(outcome: std::result::Result<Self::Value, vk::Result>) -> Self;
}

impl Returned for vk::Result {
    type Value = ();

    fn new(outcome: std::result::Result<(), vk::Result>) -> Self {
        outcome.err().unwrap_or(Self::SUCCESS)
    }
}

macro_rules! zero_on_failure {
    ($($type:ty),*) => {
        $(impl Returned for $type {
            type Value = Self;

            fn new(outcome: std::result::Result<Self, vk::Result>) -> Self {
                outcome.unwrap_or_default()
            }
        })*
    };
}

zero_on_failure!((), u32, u64, vk::PFN_vkVoidFunction);

/// Runs a command's body, and says why if it fails. No panic goes further.
fn guard<R: Returned>(command: &str, body: impl FnOnce() -> Result<R::Value>) -> R {
    let outcome = catch_unwind(AssertUnwindSafe(body)).unwrap_or_else(|_| Err(Error::refused("this is a bug in qpuc")));
    R::new(outcome.map_err(|error| report(command, error)))
}

fn report(command: &str, Error { code, message }: Error) -> vk::Result {
    message.inspect(|message| say(format_args!("{command}: {message}")));
    code
}

pub fn report_at_exit() {
    extern "C" fn report() {
        guard::<()>("exit", || {
            crate::reports::report_all();
            Ok(())
        });
    }
    // SAFETY: the function is valid until the process ends, since the library is never unloaded.
    unsafe { libc::atexit(report) };
}
