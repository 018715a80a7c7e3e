//! One stable sort for the places where speed does not matter.

/// Sorts by a number, keeping the order of equals.
///
/// Each use of `sort_by_key` compiles a sort of its own, some 5 KB of the C library. This sorts only ranks and
/// positions, so all its users share that code.
pub fn sort_by_rank<T>(items: &mut [T], mut rank: impl FnMut(&T) -> u64) {
    items.sort_by_cached_key(|item| rank(item));
}
