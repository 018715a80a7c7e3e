//! The compiler's sorts, which are all stable.
//!
//! Each use of the standard library's sorts compiles some 5 KB of code, which over all the passes is a twentieth of the
//! C library. The lists are mostly short or nearly in order, and a plain merge sort suits those in far less room.

use alloc::vec::Vec;
use core::cmp::Ordering;

/// Up to this many items are sorted by insertion.
const FEW: usize = 24;

/// Sorts items that are cheap to clone.
pub fn sort<T: Ord + Clone>(items: &mut [T]) {
    sort_by(items, T::cmp);
}

/// [`sort`] in another order than the items' own.
pub fn sort_by<T: Clone>(items: &mut [T], compare: impl Fn(&T, &T) -> Ordering) {
    merge_sort(items, &mut Vec::new(), &|a, b| compare(a, b).is_lt());
}

fn merge_sort<T: Clone>(items: &mut [T], spare: &mut Vec<T>, is_less: &impl Fn(&T, &T) -> bool) {
    if items.len() <= FEW {
        for mut at in 1..items.len() {
            while at > 0 && is_less(&items[at], &items[at - 1]) {
                items.swap(at, at - 1);
                at -= 1;
            }
        }
        return;
    }
    let middle = items.len() / 2;
    merge_sort(&mut items[..middle], spare, is_less);
    merge_sort(&mut items[middle..], spare, is_less);
    if !is_less(&items[middle], &items[middle - 1]) {
        return;
    }
    // With the first half set aside, the output never overtakes what is left of the second.
    spare.clear();
    spare.extend_from_slice(&items[..middle]);
    let (mut out, mut second) = (0, middle);
    for first in spare.iter() {
        while second < items.len() && is_less(&items[second], first) {
            items[out] = items[second].clone();
            (out, second) = (out + 1, second + 1);
        }
        items[out] = first.clone();
        out += 1;
    }
}

/// Sorts any items by a number, which is worked out once for each.
pub fn sort_by_rank<T>(items: &mut [T], rank: impl FnMut(&T) -> u64) {
    let mut order: Vec<(u64, usize)> = items.iter().map(rank).zip(0..).collect();
    sort(&mut order);
    for place in 0..order.len() {
        // An item that started in an earlier place was swapped out of it, to where that place's entry says.
        let mut from = order[place].1;
        while from < place {
            from = order[from].1;
        }
        order[place].1 = from;
        items.swap(place, from);
    }
}

#[cfg(test)]
mod tests {
    use super::{sort, sort_by, sort_by_rank};
    use alloc::vec::Vec;

    #[test]
    fn each_sort_gives_what_the_standard_stable_one_does() {
        for length in 0..200u64 {
            let items = Vec::from_iter((0..length).map(|at| (at * (at + length) * 7919 % 23, length - at)));
            let (mut expected, mut by_key, mut by_rank, mut whole) =
                (items.clone(), items.clone(), items.clone(), items);
            expected.sort_by_key(|item| item.0);
            sort_by(&mut by_key, |a, b| a.0.cmp(&b.0));
            sort_by_rank(&mut by_rank, |item| item.0);
            assert_eq!((&by_key, &by_rank), (&expected, &expected));
            expected.sort_unstable();
            sort(&mut whole);
            assert_eq!(whole, expected);
        }
    }
}
