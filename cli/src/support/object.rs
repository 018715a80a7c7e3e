//! Program objects as inputs.

use super::input;
use super::target::Target;
use anyhow::{Context, Result, ensure};
use qpuc_compiler::Pipeline;
use std::path::Path;

/// A loaded object, whose target is yet to be checked.
pub struct Object {
    name: String,
    pipeline: Pipeline,
}

impl Object {
    /// Loads the file if its name or its first bytes say that it is an object.
    pub fn recognise(path: &Path, bytes: &[u8]) -> Result<Option<Self>> {
        if input::extension(path) != "qpo" && !bytes.starts_with(&Pipeline::OBJECT_MAGIC) {
            return Ok(None);
        }
        let name = input::name(path);
        Ok(Some(Self { pipeline: Pipeline::from_object(bytes).with_context(|| name.clone())?, name }))
    }

    pub fn for_target(self, target: Target) -> Result<Pipeline> {
        let Self { name, pipeline } = self;
        ensure!(pipeline.target() == target, "{name}: the object is for {}, not {target}", pipeline.target());
        Ok(pipeline)
    }
}
