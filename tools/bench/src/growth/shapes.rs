//! Shaders of any size, each of which grows in one way.

use super::kernel::Kernel;
use spirv::Op;

/// Adds to a kernel until it has about this many instructions.
type Grow = fn(&mut Kernel, usize);

pub const SHAPES: [(&str, Grow); 6] = [
    ("straight-line code", straight),
    ("many branches", branches),
    ("many loops", loops),
    ("deep nesting", nesting),
    ("deep calls", calls),
    ("many live values", live_values),
];

/// The instructions for each level of the deep shapes, so that 100,000 stay within SPIR-V's 1023 levels.
const LEVEL: usize = 100;

pub fn module(grow: Grow, instructions: usize) -> Vec<u8> {
    let mut kernel = Kernel::new();
    grow(&mut kernel, instructions);
    kernel.finish()
}

/// A load, arithmetic that does not fold, and a store.
fn step(kernel: &mut Kernel) {
    let (total, number) = (kernel.total(), kernel.length);
    let word = kernel.load(total, number);
    let shifted = kernel.compute(Op::ShiftRightLogical, word, kernel.constant(1 + number % 15));
    kernel.accumulate(Op::BitwiseXor, shifted);
    kernel.accumulate(Op::IAdd, word);
    kernel.publish(number);
}

fn straight(kernel: &mut Kernel, size: usize) {
    while kernel.length < size {
        step(kernel);
    }
}

fn branches(kernel: &mut Kernel, size: usize) {
    while kernel.length < size {
        let construct = kernel.open_if(kernel.length);
        step(kernel);
        kernel.close(construct);
    }
}

fn loops(kernel: &mut Kernel, size: usize) {
    while kernel.length < size {
        let construct = kernel.open_loop(kernel.length);
        step(kernel);
        kernel.close(construct);
    }
}

/// Loops and `if`s in turn.
fn nesting(kernel: &mut Kernel, size: usize) {
    let mut open = Vec::new();
    for level in 1..=size / LEVEL {
        open.push(if level % 2 == 0 { kernel.open_loop(level) } else { kernel.open_if(level) });
        straight(kernel, level * LEVEL);
    }
    open.into_iter().rev().for_each(|construct| kernel.close(construct));
}

fn calls(kernel: &mut Kernel, size: usize) {
    for level in 1..=size / LEVEL {
        kernel.call_the_rest(1);
        straight(kernel, level * LEVEL);
    }
}

/// Each word is needed both before a store and, last to first, after all of them.
fn live_values(kernel: &mut Kernel, size: usize) {
    let mut words = Vec::new();
    while kernel.length + 3 * words.len() < size {
        let total = kernel.total();
        words.push(kernel.load(total, words.len()));
        kernel.accumulate(Op::IAdd, words[words.len() - 1]);
    }
    kernel.publish(0);
    for (position, word) in words.into_iter().rev().enumerate() {
        kernel.accumulate([Op::BitwiseXor, Op::ISub][position % 2], word);
    }
}
