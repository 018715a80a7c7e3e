//! A Vulkan 1.3 driver for V3D 4.2 and 7.1, which runs on a Raspberry Pi's render node or on the emulator.
//!
//! | Layer | Modules |
//! |---|---|
//! | Pointers, handles and panics: all the `unsafe` | `entry` |
//! | Vulkan's meaning | the rest, with what is advertised in `abilities` |
//! | The hardware's meaning | the crate `qpuc-driver` |

#![cfg(target_os = "linux")]

mod abilities;
mod command;
mod descriptor;
mod device;
mod draw;
#[allow(unsafe_code)]
mod entry;
mod error;
mod image;
mod instance;
mod memory;
mod pipeline;
mod private;
mod profile;
mod query;
mod reports;
mod settings;
mod sync;
#[cfg(test)]
#[allow(unsafe_code)]
mod tests;
mod window;
