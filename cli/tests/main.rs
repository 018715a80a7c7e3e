//! Runs the built command as a user would.

#[cfg(feature = "glsl")]
mod arrays;
#[cfg(feature = "glsl")]
mod bare_metal;
mod building;
mod code;
mod errors;
#[cfg(all(unix, feature = "glsl"))]
mod files;
#[cfg(feature = "glsl")]
mod generated;
#[cfg(feature = "glsl")]
mod hosts;
#[cfg(all(feature = "glsl", feature = "wgsl"))]
mod limits;
mod objects;
#[cfg(feature = "glsl")]
mod opengl;
#[cfg(feature = "glsl")]
mod opengl_features;
#[cfg(all(unix, feature = "glsl"))]
mod page;
#[cfg(feature = "glsl")]
mod profile;
#[cfg(feature = "glsl")]
mod report;
#[cfg(feature = "glsl")]
mod run;
#[cfg(feature = "glsl")]
mod shaders;
#[cfg(feature = "glsl")]
mod shapes;
#[cfg(feature = "glsl")]
mod watching;
#[cfg(feature = "wgsl")]
mod wgsl;

use std::fs;
use std::io::Write;
use std::path::PathBuf;
use std::process::{Command, Stdio};

/// An empty folder to run commands in.
struct Folder(tempfile::TempDir);

#[derive(Debug)]
struct Run {
    status: Option<i32>,
    stdout: String,
    stderr: String,
}

impl Folder {
    fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn with(self, name: &str, contents: impl AsRef<[u8]>) -> Self {
        fs::write(self.path(name), contents).unwrap();
        self
    }

    fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.path(name)).unwrap()
    }

    /// The output of another program, which must succeed.
    #[track_caller]
    fn tool(&self, line: &str) -> String {
        let mut words = line.split_whitespace();
        let output = Command::new(words.next().unwrap()).args(words).current_dir(&self.0).output().unwrap();
        assert!(output.status.success(), "{line}: {}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8(output.stdout).unwrap()
    }

    /// The complaints of another program, which must fail.
    #[cfg(feature = "glsl")]
    #[track_caller]
    fn failing_tool(&self, line: &str) -> String {
        let mut words = line.split_whitespace();
        let output = Command::new(words.next().unwrap()).args(words).current_dir(&self.0).output().unwrap();
        assert!(!output.status.success(), "{line}");
        String::from_utf8_lossy(&output.stderr).into()
    }

    fn command(&self, arguments: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_qpuc"));
        command.args(arguments.split_whitespace()).current_dir(&self.0);
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    fn run(&self, arguments: &str) -> Run {
        self.pipe("", arguments)
    }

    fn pipe(&self, input: &str, arguments: &str) -> Run {
        let mut child = self.command(arguments).spawn().unwrap();
        child.stdin.take().unwrap().write_all(input.as_bytes()).unwrap();
        let output = child.wait_with_output().unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Run { status: output.status.code(), stdout: text(output.stdout), stderr: text(output.stderr) }
    }
}

impl Run {
    /// The output of a command that must have succeeded with no warning.
    #[track_caller]
    fn done(self) -> String {
        assert!(self.status == Some(0) && self.stderr.lines().all(|line| line.starts_with("note: ")), "{self:?}");
        self.stdout
    }

    #[track_caller]
    fn refused_with(self, message: &str) {
        assert!(self.status == Some(1) && self.stderr.contains(message), "expected `{message}`: {self:?}");
    }
}

#[test]
fn wrong_usage_has_status_2() {
    for arguments in [
        "",
        "frobnicate",
        "compile a.spv",
        "compile --target pi5",
        "disasm a --target pi9",
        "stats a -t pi4 --repeat 0",
        "compile a.spv -t pi4 --emit c --program cs",
        "compile a.spv -t pi4 --emit json --annotate",
        "compile a.spv -t pi4 --depfile a.d",
    ] {
        assert_eq!(Folder::new().run(arguments).status, Some(2), "{arguments}");
    }
}

#[test]
fn a_file_that_cannot_be_used_is_named_with_the_cause() {
    let folder = Folder::new().with("a.txt", "").with("a.spv", "not SPIR-V").with("a.qir", [0xff, 0xfe]);
    folder.run("compile missing.spv -t pi5").refused_with("missing.spv: No such file");
    folder.run("compile a.txt -t pi5").refused_with("a.txt: the name does not say what this is");
    folder.run("compile a.spv -t pi5").refused_with("error: a.spv: ");
    folder.run("opt a.qir").refused_with("a.qir: not UTF-8 text");
    folder.with("b.qir", b"qir 1\n; caf\xe9").run("opt b.qir").refused_with("b.qir: not UTF-8 text, at line 2");
}
