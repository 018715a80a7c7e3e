//! The blocks that the open constructs can jump to.

use crate::binary::Id;
use alloc::{vec, vec::Vec};
use qpuc_ir::Op;

/// A function's id stands for the place that it returns to.
pub struct Target {
    pub label: Id,
    pub jump: Op,
    pub reached: bool,
    /// What `newest` held for the label before.
    shadowed: u32,
}

pub struct Targets {
    open: Vec<Target>,
    /// By id: its last place in `open`, counted from 1.
    newest: Vec<u32>,
}

impl Targets {
    pub fn new(bound: usize) -> Self {
        Self { open: Vec::with_capacity(16), newest: vec![0; bound] }
    }

    pub fn depth(&self) -> usize {
        self.open.len()
    }

    /// A label past the id bound is never found, as no branch may name it.
    pub fn push(&mut self, label: Id, jump: Op) {
        let place = self.open.len() as u32 + 1;
        let shadowed = self.newest.get_mut(label as usize).map_or(0, |newest| core::mem::replace(newest, place));
        self.open.push(Target { label, jump, reached: false, shadowed });
    }

    pub fn pop(&mut self) -> Option<Target> {
        let target = self.open.pop()?;
        if let Some(newest) = self.newest.get_mut(target.label as usize) {
            *newest = target.shadowed;
        }
        Some(target)
    }

    /// The depth of the innermost target with this label.
    #[inline]
    pub fn find(&self, label: Id) -> Option<usize> {
        (*self.newest.get(label as usize)? as usize).checked_sub(1)
    }

    /// Gives the jump that leads there.
    pub fn reach(&mut self, depth: usize) -> Op {
        self.open[depth].reached = true;
        self.open[depth].jump
    }

    pub fn is_innermost_reached(&self) -> bool {
        self.open.last().is_some_and(|target| target.reached)
    }

    pub fn in_loop(&self) -> bool {
        self.open.iter().any(|target| matches!(target.jump, Op::Continue(_)))
    }
}
