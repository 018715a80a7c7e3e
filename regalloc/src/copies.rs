//! Turns the copies into a block's phis, which should all happen at once, into a sequence.
//!
//! A copy may run once no waiting copy reads its destination. If none may, those that wait form cycles, and one is
//! broken by moving a source aside. That cycle then runs to its end, so one spare location is enough.
//!
//! ```text
//! rf1 <- rf2              rf3 <- rf1
//! rf2 <- rf1      =>      r0  <- rf2
//! rf3 <- rf1              rf2 <- rf1
//!                         rf1 <- r0
//! ```

use crate::allocation::Move;
use alloc::vec::Vec;
use qpuc_isa::v3d::Dest;

/// No two of the copies may have one destination, and none may use `spare`.
pub(crate) fn in_sequence(mut pending: Vec<Move>, spare: Dest) -> Vec<Move> {
    debug_assert!(pending.iter().all(|copy| copy.from != spare && copy.to != spare));
    let mut moves = Vec::with_capacity(pending.len());
    while let Some(&first) = pending.first() {
        if let Some(ready) = pending.iter().position(|copy| pending.iter().all(|other| other.from != copy.to)) {
            moves.push(pending.swap_remove(ready));
        } else {
            debug_assert!(pending.iter().all(|copy| copy.from != spare), "the last cycle is not finished");
            moves.push(Move { from: first.from, to: spare });
            pending.iter_mut().filter(|copy| copy.from == first.from).for_each(|copy| copy.from = spare);
        }
    }
    moves
}

#[cfg(test)]
mod tests {
    use super::*;
    use qpuc_isa::v3d::Rf;

    #[test]
    fn every_shuffle_of_four_registers_ends_as_if_copied_at_once() {
        let home = |number: u8| Dest::Rf(Rf::from_field(number));
        let number = |dest| (0..5).position(|number| home(number) == dest).unwrap();
        for choice in 0..=u8::MAX {
            let sources = [0, 2, 4, 6].map(|shift| choice >> shift & 3);
            let copies = (0..).zip(sources).map(|(to, from)| Move { from: home(from), to: home(to) });
            let mut contents = [0, 1, 2, 3, 99];
            for copy in in_sequence(copies.filter(|copy| copy.from != copy.to).collect(), home(4)) {
                contents[number(copy.to)] = contents[number(copy.from)];
            }
            assert_eq!(contents[..4], sources);
        }
    }
}
