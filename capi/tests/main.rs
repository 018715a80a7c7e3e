//! The header against the code, and C clients against the library.

use goldenfile::Mint;
use std::path::Path;
use std::process::Command;

const ROOT: &str = env!("CARGO_MANIFEST_DIR");

/// `UPDATE_GOLDENFILES=1` rewrites it.
#[test]
fn the_header_is_the_one_that_the_code_generates() {
    let root = Path::new(ROOT);
    let config = cbindgen::Config::from_file(root.join("cbindgen.toml")).unwrap();
    let bindings = cbindgen::Builder::new().with_config(config).with_src(root.join("src/lib.rs")).generate().unwrap();
    let mut mint = Mint::new(root.join("include"));
    bindings.write(mint.new_goldenfile("qpuc.h").unwrap());
}

#[track_caller]
fn run(command: &mut Command) {
    let output = command.output().unwrap();
    assert!(output.status.success(), "{command:?}: {}", String::from_utf8_lossy(&output.stderr));
}

/// Builds a C program of this folder with one of the libraries, and runs it.
#[cfg(target_os = "linux")]
fn run_client(source: &str, headers: &str, library: &str) {
    let (folder, root) = (tempfile::tempdir().unwrap(), Path::new(ROOT));
    let built = std::env::current_exe().unwrap().with_file_name("");
    std::os::unix::fs::symlink(built.join("libqpuc.so"), folder.path().join("libqpuc.so.0")).unwrap();
    let client = folder.path().join("client");
    let mut build = Command::new("cc");
    build.args(["-std=c99", "-Wall", "-Wextra", "-pedantic", "-Werror", "-I"]).arg(root.join(headers));
    build.arg(root.join("tests").join(source)).arg(built.join(library));
    run(build.args(["-lpthread", "-ldl", "-lm", "-o"]).arg(&client));
    run(Command::new(client).arg(root.join("tests/frozen/saxpy.spv")).env("LD_LIBRARY_PATH", folder.path()));
}

/// Built with the first release's header it proves the binary interface, and with today's the source interface.
#[cfg(target_os = "linux")]
#[test]
fn the_frozen_client_runs_with_either_header_and_either_library() {
    run_client("frozen/client.c", "tests/frozen", "libqpuc.so");
    run_client("frozen/client.c", "include", "libqpuc.a");
}

#[cfg(target_os = "linux")]
#[test]
fn a_client_gets_reflection_and_the_words_of_a_launch_with_no_json() {
    run_client("launch.c", "include", "libqpuc.so");
}
