//! The self-checking scripts, a test for each folder. Those whose names start with `es2-` also run on VC4.

use crate::{V3D, drivers};
use qpuc_compiler::Target;
use qpuc_hw_tests::script::Script;
use rayon::prelude::{IntoParallelIterator, ParallelIterator};
use std::fs;
use std::path::Path;

fn run_folder(folder: &str) {
    let entries = fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests").join(folder)).unwrap();
    let mut paths = Vec::from_iter(entries.map(|entry| entry.unwrap().path()));
    paths.retain(|path| path.extension().is_some_and(|extension| extension == "shader_test"));
    assert!(!paths.is_empty(), "{folder} has no scripts");
    let failures = paths.into_par_iter().flat_map_iter(|path| {
        let script = Script::parse(&path, &fs::read_to_string(&path).unwrap());
        let is_for_vc4 = path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"es2-"));
        drivers(if is_for_vc4 { Target::ALL } else { V3D }).into_iter().filter_map(move |mut driver| {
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
    images: "scripts/images";
    robust: "scripts/robust";
    state: "scripts/state";
    wide: "scripts/wide" on V3D;
    written: "scripts/written";
    xfb: "scripts/xfb";
}
