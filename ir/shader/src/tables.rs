//! Side tables: what a pass knows of each value, block or register, kept apart from the code.

use alloc::{vec, vec::Vec};
use core::marker::PhantomData;
use cranelift_entity::{EntityRef, SecondaryMap};

/// A map in which each of the first `len` keys starts as `initial`. So does any later key, once it is used.
#[inline]
pub fn table<K: EntityRef, V: Clone>(len: usize, initial: V) -> SecondaryMap<K, V> {
    let mut map = SecondaryMap::with_default(initial);
    map.resize(len);
    map
}

const GROUP_BITS: usize = usize::BITS as usize;

/// A set of keys, a bit for each. Adding or removing a key that it has no room for panics.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Marks<K> {
    /// A `BitVec` may start in the middle of a word, and decoding where nearly doubles the cost of each access.
    groups: Vec<usize>,
    keys: PhantomData<K>,
}

impl<K> Default for Marks<K> {
    fn default() -> Self {
        Self { groups: Vec::new(), keys: PhantomData }
    }
}

impl<K: EntityRef> Marks<K> {
    /// An empty set with room for at least the first `len` keys.
    #[inline]
    pub fn new(len: usize) -> Self {
        Self { groups: vec![0; len.div_ceil(GROUP_BITS)], keys: PhantomData }
    }

    /// False for a key that there is no room for.
    #[inline(always)]
    pub fn contains(&self, key: K) -> bool {
        self.groups.get(key.index() / GROUP_BITS).is_some_and(|group| group >> (key.index() % GROUP_BITS) & 1 != 0)
    }

    /// Says whether the key is new to the set.
    #[inline(always)]
    pub fn insert(&mut self, key: K) -> bool {
        !self.replace(key, true)
    }

    /// Says whether the key was in the set.
    #[inline(always)]
    pub fn remove(&mut self, key: K) -> bool {
        self.replace(key, false)
    }

    #[inline(always)]
    pub fn set(&mut self, key: K, is_marked: bool) {
        self.replace(key, is_marked);
    }

    #[inline(always)]
    fn replace(&mut self, key: K, is_marked: bool) -> bool {
        let (group, bit) = (&mut self.groups[key.index() / GROUP_BITS], 1 << (key.index() % GROUP_BITS));
        let was_marked = *group & bit != 0;
        *group = if is_marked { *group | bit } else { *group & !bit };
        was_marked
    }

    /// Adds the keys from `first` up to `end`, which is left out, a word at a time.
    pub fn insert_span(&mut self, first: K, end: K) {
        let mut next = first.index();
        while next < end.index() {
            let (number, bit) = (next / GROUP_BITS, next % GROUP_BITS);
            let count = (GROUP_BITS - bit).min(end.index() - next);
            self.groups[number] |= usize::MAX >> (GROUP_BITS - count) << bit;
            next += count;
        }
    }

    /// Makes room for at least the first `len` keys.
    #[inline]
    pub fn grow(&mut self, len: usize) {
        if len > self.groups.len() * GROUP_BITS {
            self.groups.resize(len.div_ceil(GROUP_BITS), 0);
        }
    }

    pub fn clear(&mut self) {
        self.groups.fill(0);
    }

    pub fn is_empty(&self) -> bool {
        self.groups.iter().all(|&group| group == 0)
    }

    /// How many keys are in the set.
    pub fn count(&self) -> usize {
        self.groups.iter().map(|group| group.count_ones() as usize).sum()
    }

    /// The keys in rising order.
    pub fn iter(&self) -> impl Iterator<Item = K> {
        let (mut number, mut rest) = (0, self.groups.first().copied().unwrap_or(0));
        core::iter::from_fn(move || {
            while rest == 0 {
                number += 1;
                rest = *self.groups.get(number)?;
            }
            let bit = rest.trailing_zeros() as usize;
            rest &= rest - 1;
            Some(K::new(number * GROUP_BITS + bit))
        })
    }
}

impl<K: EntityRef> Extend<K> for Marks<K> {
    #[inline]
    fn extend<I: IntoIterator<Item = K>>(&mut self, keys: I) {
        for key in keys {
            self.set(key, true);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Value;
    use alloc::collections::BTreeSet;

    #[test]
    fn marks_agree_with_a_tree_set() {
        const LEN: usize = 3 * GROUP_BITS + 1;
        let (mut marks, mut expected) = (Marks::new(LEN), BTreeSet::new());
        for step in 0..4 * LEN {
            let key = Value::new(step * 37 % LEN);
            match step % 5 {
                0 | 1 => assert_eq!(marks.insert(key), expected.insert(key)),
                2 => assert_eq!(marks.remove(key), expected.remove(&key)),
                3 => _ = (marks.set(key, true), expected.insert(key)),
                _ => _ = (marks.set(key, false), expected.remove(&key)),
            }
            assert_eq!(marks.contains(key), expected.contains(&key));
            assert_eq!((marks.count(), marks.is_empty()), (expected.len(), expected.is_empty()));
        }
        assert!(marks.iter().eq(expected.iter().copied()));
        marks.clear();
        assert_eq!(marks, Marks::new(LEN));
    }

    #[test]
    fn a_span_may_start_and_end_anywhere_in_a_word() {
        let edges = [0, 1, GROUP_BITS - 1, GROUP_BITS, GROUP_BITS + 1, 3 * GROUP_BITS];
        for (first, end) in edges.iter().flat_map(|&first| edges.map(|end| (first, end))) {
            let mut marks = Marks::new(end);
            marks.insert_span(Value::new(first), Value::new(end));
            assert!(marks.iter().eq((first..end).map(Value::new)), "{first}..{end}");
        }
    }

    #[test]
    fn growing_keeps_the_keys_and_never_shrinks() {
        let (near, far) = (Value::new(3), Value::new(GROUP_BITS));
        let mut marks = Marks::new(4);
        marks.insert(near);
        assert!(!marks.contains(far));
        marks.grow(far.index() + 1);
        marks.extend([far]);
        marks.grow(1);
        assert!(marks.iter().eq([near, far]));
    }
}
