//! The forms in which a pipeline leaves the compiler.
//!
//! The JSON document holds everything, and an object is that document under a checksum. For readers with no driver, a
//! [`recipe`] works out each word of a launch from named values; C, Rust and JSON each spell it in their own way.

mod c;
mod document;
mod names;
mod object;
mod recipe;
mod records;
mod rust;
mod state;
mod streams;

use crate::{Error, Pipeline};
use alloc::{string::String, vec::Vec};
use recipe::Recipe;

impl Pipeline {
    /// The first bytes of every program object.
    pub const OBJECT_MAGIC: [u8; 8] = *b"\x89QPUC\r\n\x1a";

    /// A program object, which [`from_object`](Self::from_object) of this and every later release reads.
    pub fn to_object(&self) -> Vec<u8> {
        object::write(self)
    }

    /// Loads a program object. The checksum finds damage, not tampering: load only code that you would run.
    pub fn from_object(bytes: &[u8]) -> Result<Self, Error> {
        object::read(bytes)
    }

    /// One freestanding C99 header with the code, and functions that fill the uniform streams and the shader record or
    /// dispatch. Its identifiers start with `name`, less what C does not allow.
    pub fn to_c(&self, name: &str) -> Result<String, Error> {
        Ok(c::header(self, &Recipe::of(self)?, name))
    }

    /// What [`to_c`](Self::to_c) gives, as `no_std` Rust items to `include!` in a module of their own.
    pub fn to_rust(&self) -> Result<String, Error> {
        Ok(rust::items(self, &Recipe::of(self)?))
    }

    /// The code and the recipe for a launch as JSON, with all of the launch data and reflection.
    pub fn to_json(&self) -> Result<String, Error> {
        Ok(document::with_recipe(self, &Recipe::of(self)?))
    }
}
