//! The passes on text and on random programs, each compared with its input on the interpreter.

mod divergence;
mod golden;
mod random;

use qpuc_ir::interpret::{Bytes, Launch, Region, Seeded, interpret};
use qpuc_ir::{Shader, validate};

fn run_passes<'a>(before: &Shader, names: impl IntoIterator<Item = &'a str>) -> Shader {
    let mut shader = before.clone();
    for name in names {
        let pass = qpuc_opt::PASSES.iter().find(|pass| pass.name == name).unwrap_or_else(|| panic!("no pass {name}"));
        (pass.run)(&mut shader);
        validate(&shader).unwrap_or_else(|error| panic!("{error} after {name}:\n{shader}\nfrom\n{before}"));
    }
    shader
}

/// Buffers 0 and 1 and the push constants hold small numbers.
fn assert_same_results(before: &Shader, after: &Shader) {
    let words = |seed: u32| Bytes::from_words(&Vec::from_iter((0..1024).map(|word| (word * 7 + seed) % 23)));
    let launch = Launch::new().with(Region::buffer(0, 0), words(1)).with(Region::buffer(0, 1), words(5));
    let launch = launch.with(Region::Push, words(3));
    let [expected, actual] = [before, after].map(|shader| {
        interpret(shader, &launch, &mut Seeded(1))
            .unwrap_or_else(|error| panic!("{error} in\n{shader}\nfrom\n{before}"))
    });
    if let Some(difference) = expected.results.difference(&actual.results) {
        panic!("{difference}\n{before}\nbecame\n{after}");
    }
}
