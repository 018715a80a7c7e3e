//! No command loses a file.

use crate::Folder;
use crate::shaders::examples;
use std::fs::{self, File, Permissions};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::time::{Duration, SystemTime};

const GREEN: &str = "#version 450\nlayout(location = 0) out vec4 c;\nvoid main() { c = vec4(0, 1, 0, 1); }";
const COPY: &str = "#version 450\n#include \"size.h\"\nlayout(binding = 0) buffer B { uint b[]; };
    layout(binding = 1) uniform sampler2D t;\nvoid main() { b[0] = uint(textureLod(t, vec2(0), 0).g); }";
const RUN: &str = "run copy.comp -t pi5 --buffer 0=@data.bin --texture 1=green.png";

fn inputs() -> Folder {
    let folder = examples().with("green.frag", GREEN).with("copy.comp", COPY).with("data.bin", [7; 8]);
    let folder = folder.with("size.h", "layout(local_size_x = 1) in;").with("state.json", "{}");
    folder.run("run green.frag -t pi5 --size 2x2 -o green.png").done();
    folder.run("compile saxpy.comp -t pi5 -o code.bin").done();
    folder.run("disasm code.bin -t pi5 -o code.s").done();
    folder
}

fn names(folder: &Folder) -> Vec<std::ffi::OsString> {
    let mut names = Vec::from_iter(fs::read_dir(folder.path("")).unwrap().map(|entry| entry.unwrap().file_name()));
    names.sort();
    names
}

#[test]
fn no_output_replaces_an_input_under_any_name() {
    let folder = inputs();
    for (input, command) in [
        ("green.frag", "run green.frag -t pi5 --size 2x2 -o "),
        ("size.h", "opt copy.comp -o "),
        ("code.s", "asm code.s -t pi5 -o "),
        ("code.bin", "disasm code.bin -t pi5 -o "),
        ("state.json", "compile saxpy.comp -t pi5 --state state.json -o new.h --depfile "),
        ("data.bin", &format!("{RUN} --save 0=")),
        ("green.png", &format!("{RUN} --save 0=new.bin --save 1=")),
    ] {
        let (before, soft, hard) = (folder.read(input), format!("soft-{input}"), format!("hard-{input}"));
        symlink(input, folder.path(&soft)).unwrap();
        fs::hard_link(folder.path(input), folder.path(&hard)).unwrap();
        let listed = names(&folder);
        for name in [input, &soft, &hard] {
            folder.run(&format!("{command}{name}")).refused_with(&format!("{name} is an input"));
            assert_eq!((folder.read(name), names(&folder)), (before.clone(), listed.clone()));
        }
    }
    let mut redirected = folder.command("asm - -t pi5 -o code.s");
    assert_eq!(redirected.stdin(File::open(folder.path("code.s")).unwrap()).output().unwrap().status.code(), Some(1));
}

#[test]
fn two_outputs_cannot_be_one_file_and_a_failure_changes_none() {
    let folder = inputs().with("old.h", "old");
    symlink("new.h", folder.path("link")).unwrap();
    symlink(".", folder.path("here")).unwrap();
    let listed = names(&folder);
    for outputs in ["new.h --depfile new.h", "new.h --depfile link", "here/new.h --depfile new.h", "- --depfile -"] {
        folder.run(&format!("compile saxpy.comp -t pi5 -o {outputs}")).refused_with("are the same file");
    }
    folder.run("compile lit.vert -t pi5 -o a.bin --depfile a.vs.bin").refused_with("are the same file");
    folder.run(&format!("{RUN} --save 0=old.h --save 1=./old.h")).refused_with("are the same file");
    folder.run("compile saxpy.comp -t pi5 -o old.h --depfile missing/a.d").refused_with("cannot write missing/a.d");
    assert_eq!((folder.read("old.h"), names(&folder)), (b"old".into(), listed));
    folder.run("compile saxpy.comp -t pi5 -o /dev/null --depfile /dev/null").done();
}

#[test]
fn a_rewrite_keeps_the_mode_the_link_and_a_log() {
    let folder = examples().with("log", "earlier\n");
    symlink("a.qir", folder.path("link")).unwrap();
    folder.run("opt saxpy.comp -o link").done();
    for mode in [0o600, 0o775] {
        fs::set_permissions(folder.path("a.qir"), Permissions::from_mode(mode)).unwrap();
        folder.run("opt saxpy.comp -o link").done();
        assert_eq!(fs::metadata(folder.path("a.qir")).unwrap().permissions().mode() & 0o777, mode);
    }
    assert!(folder.path("link").is_symlink());
    let log = File::options().append(true).open(folder.path("log")).unwrap();
    assert!(folder.command("opt saxpy.comp -o /dev/stdout").stdout(log).status().unwrap().success());
    assert_eq!(folder.read("log"), [&b"earlier\n"[..], &folder.read("a.qir")].concat());
}

#[test]
fn a_signal_during_a_write_leaves_the_old_file_and_no_other() {
    // The limit on a file's size raises a signal in the middle of the write.
    let script =
        format!("ulimit -c 0 -f 1; '{}' compile saxpy.comp -t pi5 -o a.h; kill -l $?", env!("CARGO_BIN_EXE_qpuc"));
    let folder = examples().with("a.h", "old").with("script", script);
    let listed = names(&folder);
    assert_eq!(folder.tool("bash script"), "XFSZ\n");
    assert_eq!((folder.read("a.h"), names(&folder)), (b"old".into(), listed));
}

#[test]
fn make_reads_every_name_in_a_dependency_file() {
    for mark in ["=", "|", "%", ":"] {
        let [source, header, output] = ["comp", "glsl", "qpo"].map(|extension| format!("a{mark}b.{extension}"));
        let folder = Folder::new().with(&source, format!("#version 450\n#include \"{header}\""));
        let folder = folder.with(&header, "void main() {}").with("Makefile", "%.qpo:\n\t@echo stale\ninclude a.d\n");
        folder.run(&format!("compile {source} -t pi5 -o {output} --depfile a.d")).done();
        // A goal with `=` cannot be given on make's command line, but a pattern finds the file.
        let folder = folder.with("goal.mk", "all: *.qpo\n\t@true\ninclude Makefile\n");
        assert_eq!(folder.tool("make -sf goal.mk"), "", "{mark}");
        for name in [&source, &header] {
            let (file, now) = (File::open(folder.path(name)).unwrap(), SystemTime::now());
            file.set_modified(now + Duration::from_secs(100)).unwrap();
            assert_eq!(folder.tool("make -sf goal.mk"), "stale\n", "{name}");
            file.set_modified(now - Duration::from_secs(100)).unwrap();
        }
        fs::remove_file(folder.path(&header)).unwrap();
        assert_eq!(folder.tool("make -sf goal.mk"), "stale\n", "{mark}");
    }
}
