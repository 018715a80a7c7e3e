//! Stable sorts that share their code. Each use of a slice's own `sort` compiles another, some 5 KB of the C library,
//! so that is kept for long lists that most shaders have.

use alloc::vec::Vec;
use core::cmp::Ordering;

/// Up to this many items are sorted by insertion, which needs no memory.
const FEW: usize = 24;

/// Sorts a list that is short as a rule.
pub fn sort<T: Ord + Clone>(items: &mut [T]) {
    sort_by(items, T::cmp);
}

/// [`sort`] in another order than the items' own.
pub fn sort_by<T: Clone>(items: &mut [T], compare: impl Fn(&T, &T) -> Ordering) {
    if items.len() > FEW {
        let given = items.to_vec();
        let order = sorted_positions(given.len(), &|a, b| compare(&given[a], &given[b]));
        return items.iter_mut().zip(order).for_each(|(item, position)| *item = given[position].clone());
    }
    for mut position in 1..items.len() {
        while position > 0 && compare(&items[position - 1], &items[position]).is_gt() {
            items.swap(position - 1, position);
            position -= 1;
        }
    }
}

fn sorted_positions(len: usize, compare: &dyn Fn(usize, usize) -> Ordering) -> Vec<usize> {
    let mut positions = Vec::from_iter(0..len);
    positions.sort_unstable_by(|&a, &b| compare(a, b).then(a.cmp(&b)));
    positions
}

/// Sorts by a number, which is worked out once for each item.
pub fn sort_by_rank<T>(items: &mut [T], mut rank: impl FnMut(&T) -> u64) {
    items.sort_by_cached_key(|item| rank(item));
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn short_and_long_lists_keep_the_order_of_equals() {
        for len in 0..3 * FEW {
            let mut items = Vec::from_iter((0..len).map(|position| (position * 37 % 11, position)));
            let mut expected = items.clone();
            expected.sort_by_key(|item| item.0);
            sort_by(&mut items, |a, b| a.0.cmp(&b.0));
            assert_eq!(items, expected);
        }
    }
}
