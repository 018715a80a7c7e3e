//! `QPUC_DUMP`: each pipeline's SPIR-V and listing, as files named after it.

use super::{Shader, executable};
use crate::error::say;
use qpuc_compiler::{Pipeline, Stage};
use std::fmt::Write as _;
use std::io::{self, Write as _};
use std::path::Path;

const SETTING: &str = "QPUC_DUMP";

pub fn shaders(folder: &Path, name: &str, shaders: &[Shader]) {
    for shader in shaders {
        let bytes = Vec::from_iter(shader.module.0.iter().flat_map(|word| word.to_le_bytes()));
        save(SETTING, folder, &file_name(name, shader), &bytes);
    }
}

/// It opens with what `qpuc compile` must be told, beyond the SPIR-V, to take the same shaders.
pub fn listing(folder: &Path, name: &str, shaders: &[Shader], pipeline: &Pipeline) {
    let mut text = String::new();
    for shader in shaders {
        let entry_point = shader.options.entry_point().unwrap_or_default().escape_debug();
        let _ = write!(text, "# {} --entry {entry_point}", file_name(name, shader));
        text.extend(shader.options.specialization().iter().map(|(id, bits)| format!(" --spec {id}={bits:#x}")));
        text.push('\n');
    }
    text.extend(pipeline.programs().iter().map(|program| format!("\n{}", executable::listing(program))));
    save(SETTING, folder, &format!("{name}.txt"), text.as_bytes());
}

pub fn file_name(name: &str, shader: &Shader) -> String {
    let extension = match shader.stage {
        Stage::Vertex => "vert",
        Stage::Geometry => "geom",
        Stage::Fragment => "frag",
        _ => "comp",
    };
    format!("{name}.{extension}.spv")
}

/// Whole or not at all, since several threads or programs may dump one pipeline. A failure does not stop the program.
pub fn save(setting: &str, folder: &Path, file: &str, bytes: &[u8]) {
    let path = folder.join(file);
    let write = || -> io::Result<()> {
        std::fs::create_dir_all(folder)?;
        let mut temporary = tempfile::NamedTempFile::new_in(folder)?;
        temporary.write_all(bytes)?;
        temporary.persist(&path)?;
        Ok(())
    };
    if let Err(error) = write() {
        say(format_args!("{setting}: cannot write {}: {error}", path.display()));
    }
}
