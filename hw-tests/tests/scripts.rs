//! The self-checking scripts, a test for each folder.

use crate::{V3D, drivers};
use qpuc_compiler::Target;
use qpuc_hw_tests::script::Script;
use rayon::prelude::{IntoParallelIterator, ParallelIterator};
use std::fs;
use std::path::Path;

fn run_folder(folder: &str, targets: &[Target]) {
    let entries = fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests").join(folder)).unwrap();
    let mut paths = Vec::from_iter(entries.map(|entry| entry.unwrap().path()));
    paths.retain(|path| path.extension().is_some_and(|extension| extension == "shader_test"));
    assert!(!paths.is_empty(), "{folder} has no scripts");
    let failures = paths.into_par_iter().flat_map_iter(|path| {
        let script = Script::parse(&path, &fs::read_to_string(&path).unwrap());
        drivers(targets).into_iter().filter_map(move |mut driver| {
            let error = script.as_ref().map_err(Clone::clone).and_then(|script| script.run(&mut driver)).err()?;
            Some(format!("{} on {}: {error}\n", path.display(), driver.target()))
        })
    });
    let failures: String = failures.collect();
    assert!(failures.is_empty(), "{failures}");
}

macro_rules! folders {
    ($($name:ident: $folder:literal on $targets:expr;)*) => {$(
        #[test]
        fn $name() {
            run_folder($folder, $targets);
        }
    )*};
}

folders! {
    amd: "scripts/amd" on V3D;
    images: "scripts/images" on V3D;
    robust: "scripts/robust" on V3D;
    state: "scripts/state" on V3D;
    written: "scripts/written" on V3D;
    xfb: "scripts/xfb" on V3D;
}
