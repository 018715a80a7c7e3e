//! Making a failing program smaller while it still fails in the same way.

use super::tree::{Kind, Node};
use super::{Failure, Program};
use std::mem::discriminant;

type Check<'a> = &'a dyn Fn(&Program) -> Result<(), Failure>;

struct Shrinker<'a> {
    program: Program,
    failure: Failure,
    check: Check<'a>,
}

impl Program {
    pub fn shrink(self, failure: Failure, check: Check<'_>) -> (Self, Failure) {
        let mut shrinker = Shrinker { program: self, failure, check };
        shrinker.attempt(|program| program.workgroups = 1);
        shrinker.attempt(|program| program.size = 16);
        loop {
            let before = shrinker.program.body.clone();
            shrinker.visit(&mut Vec::new());
            if shrinker.program.body == before {
                return (shrinker.program, shrinker.failure);
            }
        }
    }
}

impl Shrinker<'_> {
    /// Keeps a change if the program still fails.
    fn attempt(&mut self, change: impl FnOnce(&mut Program)) -> bool {
        let mut candidate = self.program.clone();
        change(&mut candidate);
        match (self.check)(&candidate) {
            Err(failure) if discriminant(&failure) == discriminant(&self.failure) => {
                (self.program, self.failure) = (candidate, failure);
                true
            }
            _ => false,
        }
    }

    fn visit(&mut self, path: &mut Vec<usize>) {
        let replace = |shrinker: &mut Self, node: Node| shrinker.attempt(|program| *program.body.at(path) = node);
        while self.program.body.at(path).replacements().into_iter().any(|node| replace(self, node)) {}
        if self.program.body.at(path).kind == Kind::Sequence {
            self.drop_statements(path);
        }
        for index in 0..self.program.body.at(path).children.len() {
            path.push(index);
            self.visit(path);
            path.pop();
        }
    }

    /// Long runs first, as most of a program has no bearing on a fault.
    fn drop_statements(&mut self, path: &[usize]) {
        let mut run = self.program.body.at(path).children.len() / 2;
        while run > 0 {
            let mut end = self.program.body.at(path).children.len();
            while end > 0 {
                let start = end.saturating_sub(run);
                self.attempt(|program| drop(program.body.at(path).children.drain(start..end)));
                end = start;
            }
            run /= 2;
        }
    }
}
