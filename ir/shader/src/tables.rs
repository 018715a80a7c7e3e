//! Side tables: what a pass knows of each value, block or register, kept apart from the code.

use bitvec::vec::BitVec;
use core::marker::PhantomData;
use cranelift_entity::{EntityRef, SecondaryMap};

/// A map in which each of the first `len` keys starts as `initial`. So does any later key, once it is used.
#[inline]
pub fn table<K: EntityRef, V: Clone>(len: usize, initial: V) -> SecondaryMap<K, V> {
    let mut map = SecondaryMap::with_default(initial);
    map.resize(len);
    map
}

/// A set of keys below a fixed bound, a bit for each.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Marks<K> {
    bits: BitVec,
    keys: PhantomData<K>,
}

impl<K> Default for Marks<K> {
    fn default() -> Self {
        Self { bits: BitVec::new(), keys: PhantomData }
    }
}

impl<K: EntityRef> Marks<K> {
    /// An empty set with room for the first `len` keys.
    #[inline]
    pub fn new(len: usize) -> Self {
        Self { bits: BitVec::repeat(false, len), keys: PhantomData }
    }

    /// False for a key beyond the bound.
    #[inline(always)]
    pub fn contains(&self, key: K) -> bool {
        key.index() < self.bits.len() && self.bits[key.index()]
    }

    /// Says whether the key is new to the set.
    #[inline(always)]
    pub fn insert(&mut self, key: K) -> bool {
        !self.bits.replace(key.index(), true)
    }

    /// Says whether the key was in the set.
    #[inline(always)]
    pub fn remove(&mut self, key: K) -> bool {
        self.bits.replace(key.index(), false)
    }

    #[inline(always)]
    pub fn set(&mut self, key: K, is_marked: bool) {
        self.bits.set(key.index(), is_marked);
    }

    /// Raises the bound to at least `len`.
    pub fn grow(&mut self, len: usize) {
        self.bits.resize(len.max(self.bits.len()), false);
    }

    pub fn clear(&mut self) {
        self.bits.fill(false);
    }

    pub fn is_empty(&self) -> bool {
        self.bits.not_any()
    }

    /// The keys in rising order.
    pub fn iter(&self) -> impl DoubleEndedIterator<Item = K> {
        self.bits.iter_ones().map(K::new)
    }
}

impl<K: EntityRef> Extend<K> for Marks<K> {
    fn extend<I: IntoIterator<Item = K>>(&mut self, keys: I) {
        for key in keys {
            self.set(key, true);
        }
    }
}
