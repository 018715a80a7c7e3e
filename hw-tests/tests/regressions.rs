//! Programs that were once miscompiled, each against the interpreter on the emulator.
//!
//! To add one, put what the fuzzer's `--shrink` wrote into `regressions/`, under a name that says what must hold.

use qpuc_fuzz_programs::Regression;
use qpuc_runner::verify::Subject;
use std::fs;
use std::path::Path;

#[test]
fn each_agrees_with_the_interpreter() {
    let entries = fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/regressions")).unwrap();
    let mut paths = Vec::from_iter(entries.map(|entry| entry.unwrap().path()));
    paths.retain(|path| path.extension().is_some_and(|extension| extension == "qir"));
    assert!(!paths.is_empty());
    let mut failures = String::new();
    for path in paths {
        let (name, text) = (path.display(), fs::read_to_string(&path).unwrap());
        let regression = Regression::parse(&text).unwrap_or_else(|error| panic!("{name}: {error}"));
        for subject in regression.targets.iter().copied().map(Subject::Gpu).chain([Subject::Optimiser]) {
            if let Err(failure) = regression.check(subject) {
                failures += &format!("{name}, {subject:?}: {failure}\n");
            }
        }
    }
    assert!(failures.is_empty(), "{failures}");
}
