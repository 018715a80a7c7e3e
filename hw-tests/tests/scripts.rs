//! The self-checking scripts, a test for each folder.

use crate::{V3D, drivers};
use qpuc_compiler::Target;
use qpuc_driver::Driver;
use qpuc_runner::script::Script;
use rayon::prelude::{IntoParallelIterator, ParallelIterator};
use std::fs;
use std::path::Path;

/// Draws within OpenGL ES 2's means; and on the emulator, which allows DMA, compute on words and without atomics.
fn suits_vc4(path: &Path, text: &str) -> bool {
    let name = path.file_name().unwrap().to_string_lossy();
    let is_plain =
        !["atomic", "image", "sampler", "robust", "_storage", "shader_explicit"].iter().any(|word| text.contains(word));
    name.starts_with("es2-")
        || name.starts_with("cs-") && is_plain && std::env::var("QPUC_DEVICE").as_deref() != Ok("drm")
}

fn run_folder(folder: &str) {
    let entries = fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests").join(folder)).unwrap();
    let mut paths = Vec::from_iter(entries.map(|entry| entry.unwrap().path()));
    paths.retain(|path| path.extension().is_some_and(|extension| extension == "shader_test"));
    assert!(!paths.is_empty(), "{folder} has no scripts");
    let failures = paths.into_par_iter().flat_map_iter(|path| {
        let text = fs::read_to_string(&path).unwrap();
        let script = Script::parse(&path, &text).map(|script| script.with_bare_metal(true));
        drivers(if suits_vc4(&path, &text) { Target::ALL } else { V3D }).into_iter().filter_map(move |mut driver| {
            let error = script.as_ref().map_err(Clone::clone).and_then(|script| script.run(&mut driver)).err()?;
            Some(format!("{} on {}: {error}\n", path.display(), driver.target()))
        })
    });
    let failures: String = failures.collect();
    assert!(failures.is_empty(), "{failures}");
}

macro_rules! folders {
    ($($name:ident: $folder:literal;)*) => {$(
        #[test]
        fn $name() {
            run_folder($folder);
        }
    )*};
}

folders! {
    amd: "scripts/amd";
    compute: "scripts/compute";
    draws: "scripts/draws";
    images: "scripts/images";
    robust: "scripts/robust";
    state: "scripts/state";
    wide: "scripts/wide";
    written: "scripts/written";
    xfb: "scripts/xfb";
}

#[test]
fn what_vc4_cannot_compute_is_refused_by_name() {
    for (bare_metal, size, main, message) in [
        (false, 1, "a[0] = 1;", "refuses the DMA that it needs"),
        (true, 1, "atomicAdd(a[0], 1);", "an atomic on vc4 is not supported"),
        (true, 255, "a[0] = 1; barrier(); a[1] = 2;", "this barrier among more than 192 invocations"),
        (true, 257, "a[0] = 1;", "257"),
    ] {
        let text = format!(
            "[compute shader]\n#version 450\nlayout(local_size_x = {size}) in; layout(binding = 0) buffer A {{ uint a[]; }};
            void main() {{ {main} }}\n[test]\nssbo 0 8\ncompute 1 1 1"
        );
        let script = Script::parse(Path::new("test"), &text).unwrap().with_bare_metal(bare_metal);
        let error = script.run(&mut Driver::emulated(Target::Vc4)).unwrap_err().to_string();
        assert!(error.contains(message), "{error}");
    }
}
