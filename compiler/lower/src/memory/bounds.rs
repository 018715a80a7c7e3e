//! Bounds checks: of writes with any robust access, and of reads too with
//! [`State::robust_buffer_access2`](qpuc_abi::State::robust_buffer_access2).
//!
//! Each word is judged alone, by its first byte, since the optimiser may have joined accesses that the shader made
//! apart. A lookup never crosses a 16-byte boundary, so one that starts inside a buffer stays in mapped memory.

use super::address::AccessStart;
use super::join_all;
use crate::operations::{Lowering, Terms};
use crate::term::Term;
use arrayvec::ArrayVec;
use qpuc_abi::DescriptorWord;
use qpuc_ir::{AluOp, MachineOp, Op, Space};

impl<'a> Lowering<'a> {
    /// Whether this byte of the access is in its buffer, which is taken for granted unless bounds are exact.
    fn is_in_bounds(&self, start: &AccessStart<'a>, byte: u32) -> Term<'a> {
        self.check_bounds(start, byte, self.state.robust_buffer_access2)
    }

    /// Vulkan would let a stray write land anywhere in its buffer, but programs count on its being dropped.
    pub(super) fn may_write(&self, start: &AccessStart<'a>, byte: u32) -> Term<'a> {
        self.check_bounds(start, byte, self.state.robust_buffer_access || self.state.robust_buffer_access2)
    }

    fn check_bounds(&self, start: &AccessStart<'a>, byte: u32, is_checked: bool) -> Term<'a> {
        if !(is_checked && matches!(start.space, Space::Ubo | Space::Ssbo)) {
            return self.code.constant(1, 1);
        }
        (start.variable + start.constant.wrapping_add(byte)).ult(self.buffer_size(start.handle))
    }

    /// Loads `bytes` bytes from this byte of the access on, with zeros for those that are out of bounds.
    pub(super) fn load_in_bounds(&self, op: MachineOp, start: &AccessStart<'a>, byte: u32, bytes: u32) -> Terms<'a> {
        let (mut address, starts_inside) = (self.address(start, byte, bytes), self.is_in_bounds(start, byte));
        if !starts_inside.is(1) {
            address = starts_inside.select(address, self.describe(start.handle, DescriptorWord::Address(0)));
        }
        let words = self.code.words(Op::Machine(op), bytes.div_ceil(4) as u8, &[address]);
        words[0].at_most(u32::MAX >> (32 - 8 * bytes.min(4)));
        if !self.state.robust_buffer_access2 {
            return words;
        }
        (0..).zip(words).map(|(n, word)| self.is_in_bounds(start, byte.wrapping_add(4 * n)).select(word, 0)).collect()
    }

    /// Stores those of the pieces, whose units make `size` bytes each, that are in bounds. They take one lookup if all are.
    pub(super) fn store_in_bounds(&self, start: &AccessStart<'a>, byte: u32, size: u32, pieces: &[&[Term<'a>]]) {
        let store_if = |condition, byte, pieces: &[&[Term<'a>]]| {
            self.code.when(condition, || {
                let mut operands = ArrayVec::<_, 5>::new();
                operands.push(self.address(start, byte, size * pieces.len() as u32));
                operands.extend(pieces.iter().map(|units| join_all(units)));
                self.code.effect(Op::Machine(MachineOp::Store { bytes: size as u8 }), &operands);
                Terms::new()
            })
        };
        let last = pieces.len() - 1;
        let ends_inside = self.may_write(start, byte + size * last as u32);
        store_if(ends_inside, byte, pieces);
        if last > 0 && self.state.robust_buffer_access2 && !ends_inside.is(1) {
            self.code.when(ends_inside.unary(AluOp::Not), || {
                for (at, piece) in (byte..).step_by(size as usize).zip(&pieces[..last]) {
                    store_if(self.is_in_bounds(start, at), at, &[*piece]);
                }
                Terms::new()
            });
        }
    }
}
