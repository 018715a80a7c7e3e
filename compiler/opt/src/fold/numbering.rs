//! Value numbering: a hash table of the instructions in scope.

use alloc::{vec, vec::Vec};
use core::hash::{Hash, Hasher};
use qpuc_ir::{Function, Op, Type, Value};
use rustc_hash::FxHasher;

/// Chains run from the newest entry to the oldest, so leaving a scope only unlinks heads.
pub struct Numbering {
    /// One more than the position in `entries` of each chain's head, or 0.
    heads: Vec<u32>,
    entries: Vec<Entry>,
}

#[derive(Clone, Copy)]
struct Entry {
    value: Value,
    hash: u32,
    next: u32,
}

impl Numbering {
    pub fn with_capacity(values: usize) -> Self {
        Self { heads: vec![0; values.next_power_of_two().max(16)], entries: Vec::with_capacity(values) }
    }

    #[inline(always)]
    pub fn hash(op: &Op, args: &[Value]) -> u32 {
        let mut hasher = FxHasher::default();
        op.hash(&mut hasher);
        args.iter().for_each(|arg| arg.hash(&mut hasher));
        hasher.finish() as u32
    }

    /// The newest instruction like this one.
    #[inline(always)]
    pub fn find(&self, function: &Function, hash: u32, op: &Op, ty: Type, args: &[Value]) -> Option<Value> {
        let mut link = self.heads[hash as usize & (self.heads.len() - 1)];
        while link != 0 {
            let Entry { value, hash: other_hash, next } = self.entries[link as usize - 1];
            if other_hash == hash && function[value].ty == ty && function[value].op == *op {
                let other = function.args(value);
                if other.len() == args.len() && other.iter().zip(args).all(|(a, b)| a == b) {
                    return Some(value);
                }
            }
            link = next;
        }
        None
    }

    #[inline(always)]
    pub fn insert(&mut self, hash: u32, value: Value) {
        if self.entries.len() >= 2 * self.heads.len() {
            self.grow();
        }
        let bucket = hash as usize & (self.heads.len() - 1);
        self.entries.push(Entry { value, hash, next: self.heads[bucket] });
        self.heads[bucket] = self.entries.len() as u32;
    }

    #[cold]
    fn grow(&mut self) {
        let old = core::mem::replace(self, Self::with_capacity(4 * self.entries.len()));
        old.entries.iter().for_each(|entry| self.insert(entry.hash, entry.value));
    }

    /// Forgets the instructions from `first` on.
    pub fn forget_from(&mut self, first: Value) {
        while let Some(&entry) = self.entries.last().filter(|entry| entry.value >= first) {
            let bucket = entry.hash as usize & (self.heads.len() - 1);
            self.heads[bucket] = entry.next;
            self.entries.pop();
        }
    }
}
