//! Internal to qpuc, with no stable interface: SPIR-V to IR.
//!
//! One pass indexes the module, and a second translates what the entry point reaches. Calls are inlined and arithmetic
//! is scalarised on the way, so a SPIR-V value is a run of scalar IR values. The module need not be valid: whatever
//! could make the IR invalid is checked, and reported with its place.

#![no_std]
#![forbid(unsafe_code)]

extern crate alloc;

#[macro_use]
mod error;

mod amd;
mod arithmetic;
mod atomics;
mod binary;
mod calls;
mod capabilities;
mod code;
mod composite;
mod control;
mod declarations;
mod dispatch;
mod entry;
mod glsl;
mod image;
mod interface;
mod limits;
mod listing;
mod math;
mod matrix;
mod memory;
mod module;
mod pointer;
mod resources;
mod specialisation;
mod subgroup;
mod switch;
mod system;
mod targets;
mod translator;
mod types;
mod variable_pointers;
mod variables;

pub use capabilities::capabilities;
pub use error::{Error, ErrorKind};
pub use listing::{Block, Declarations, declarations, entry_points};
pub use specialisation::{SpecConstant, spec_constants};

use alloc::vec::Vec;
use qpuc_ir::{Shader, Stage};

#[derive(Clone, Copy, Debug, Default)]
pub struct Options<'a> {
    /// The first entry point that has this name and this stage is taken.
    pub entry_point: Option<&'a str>,
    pub stage: Option<Stage>,
    /// Constants' bits, by `SpecId`. Those that the module lacks are ignored, as in Vulkan.
    pub specialisation: &'a [(u32, u64)],
    /// Also describes the fields of buffers and push constants.
    pub reflect: bool,
}

/// Translates one entry point of a module, in either byte order.
pub fn translate(bytes: &[u8], options: &Options<'_>) -> Result<Shader, Error> {
    translate_words(&binary::words(bytes)?, options)
}

/// [`translate`] for a module that is already in words.
pub fn translate_words(words: &[u32], options: &Options<'_>) -> Result<Shader, Error> {
    let words = binary::native(words)?;
    let module = module::Module::index(&words)?;
    let mut buffers = Vec::new();
    // A second round is needed only if a variable pointer was used before all that it can point into was known.
    loop {
        let mut translator = translator::Translator::new(&module, options, buffers);
        translator.entry_point().map_err(|fault| translator.locate(fault))?;
        if !translator.pointed_buffers.missed_some() {
            return Ok(translator.code.finish());
        }
        buffers = translator.pointed_buffers.variables;
    }
}
