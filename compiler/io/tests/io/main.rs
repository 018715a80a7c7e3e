//! Each test pins a pass's output in `golden/`, and runs the shader before and after it.

mod address;
mod copies;
mod generated;
mod link;
mod lower_io;
mod scalar;
mod words;

use qpuc_ir::interpret::{Bytes, Launch, Location, Region, Results, Seeded, interpret};
use qpuc_ir::{Shader, validate};
use std::io::Write;

fn parse(text: &str) -> Shader {
    qpuc_ir::parse(&format!("qir 1\n{text}")).unwrap_or_else(|error| panic!("{error}\n{text}"))
}

/// Distinct words, so that a wrong offset shows.
fn words(first: u32, count: u32) -> Bytes {
    Bytes::from_words(&Vec::from_iter(first..first + count))
}

/// Every kind of memory that the tests' shaders use.
fn launch() -> Launch {
    let mut launch = Launch::new()
        .with(Region::buffer(0, 0), words(100, 256))
        .with(Region::buffer(0, 1), words(400, 256))
        .with(Region::Global(0x1000), words(700, 256))
        .with(Region::Push, words(1000, 32))
        .with(Region::Uniform, words(2000, 64));
    launch.invocations = 4;
    launch
}

fn run(shader: &Shader) -> Results {
    validate(shader).unwrap_or_else(|error| panic!("{error}\n{shader}"));
    interpret(shader, &launch(), &mut Seeded(7)).unwrap_or_else(|error| panic!("{error}\n{shader}")).results
}

/// Compares with `golden/NAME.qir`, which `UPDATE_GOLDENFILES=1` rewrites.
fn pin(name: &str, shader: &Shader) {
    let mut mint = goldenfile::Mint::new("tests/golden");
    write!(mint.new_goldenfile(format!("{name}.qir")).unwrap(), "{shader}").unwrap();
}

/// Runs a pass that must change the shader but not its results, and gives the new shader.
fn check(name: &str, text: &str, pass: impl FnOnce(&mut Shader) -> bool) -> Shader {
    check_pruned(name, text, &[], pass)
}

/// The same, except that exactly these outputs must vanish.
fn check_pruned(name: &str, text: &str, pruned: &[Location], pass: impl FnOnce(&mut Shader) -> bool) -> Shader {
    let mut shader = parse(text);
    let mut expected = run(&shader);
    assert!(pass(&mut shader), "the pass reports no change");
    for outputs in &mut expected.outputs {
        for location in pruned {
            outputs.remove(location).unwrap_or_else(|| panic!("{location} was never written"));
        }
    }
    assert_eq!(run(&shader), expected, "{shader}");
    pin(name, &shader);
    shader
}
