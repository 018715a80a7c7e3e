//! Which file a value should start in.
//!
//! The two operands of an instruction need different ports. So each read *pulls* a value towards the file that the
//! other operand leaves free. Pulls from immediates, inputs and unpacks are summed before pairing starts. Those from
//! other values, its *partners*, are added when it is written, since by then some of them have files.
//!
//! ```text
//! y = x + 1       an immediate takes file B's port      +1
//! z = x * w       w is in file A already                -3      so x starts in file B
//! ```
//!
//! The members of a web want one register, so they share their pulls. This is only a first guess, which later moves
//! can mend.

use super::{CellId, Cells, FILE_A, FILE_B};
use crate::schedule::tables::ListHead;
use qpuc_isa::vc4::{File, Unpack};
use qpuc_mir::{Inst, Src, Vreg};

/// Only file A can be unpacked.
pub(super) const UNPACK_PULL: i16 = 8;
/// The other operand is a value that has a file. If it has none yet, it pulls by 1, away from its own preference.
const PARTNER_PULL: i16 = 3;
/// The other operand is an input that has only one file's port.
const INPUT_PULL: i16 = 2;
/// The other operand is a small immediate, which could come from the stream instead.
const IMMEDIATE_PULL: i16 = 1;
/// How many of a value's partners have a say in its file.
const MOST_PARTNERS: usize = 8;

/// What the members of a web share throughout the function. A value in no web counts as a web of one.
#[derive(Clone, Copy)]
pub(super) struct WebState {
    /// The file of the latest member to have one.
    pub file: Option<u8>,
    /// The sum of the pulls that do not depend on other values. It is negative if they are towards file B.
    pub pull_to_a: i16,
    /// The webs that are read beside it, in [`Cells::partners`].
    partners: ListHead,
    /// The bundle in which its last member in this block died.
    pub free_at: u32,
}

impl WebState {
    pub const UNSEEN: Self = Self { file: None, pull_to_a: 0, partners: ListHead::EMPTY, free_at: 0 };
}

impl Cells<'_> {
    /// The value that names this one's web.
    #[inline]
    pub(super) fn web_of(&self, vreg: Vreg) -> Vreg {
        self.webs.web(vreg).unwrap_or(vreg)
    }

    pub(super) fn note_pulls(&mut self, inst: &Inst) {
        for operand in [0, 1] {
            let Src::Reg(vreg) = inst.srcs[operand] else { continue };
            let web = self.web_of(vreg);
            let mut pull = if inst.conversions.unpacks[operand] == Unpack::None { 0 } else { UNPACK_PULL };
            match inst.srcs[1 - operand] {
                Src::Word(word) if word.small_immediate().is_some() => pull += IMMEDIATE_PULL,
                Src::Port(port) => match port.file() {
                    Some(File::A) => pull -= INPUT_PULL,
                    Some(File::B) => pull += INPUT_PULL,
                    None => {}
                },
                Src::Reg(other) => {
                    let partner = self.web_of(other);
                    if partner != web {
                        self.partners.push(&mut self.web_states[web].partners, partner);
                    }
                }
                _ => {}
            }
            let state = &mut self.web_states[web];
            state.pull_to_a = state.pull_to_a.saturating_add(pull);
        }
    }

    /// Both files, the better first. With no pull either way, that is the one with fewer registers `in_use`.
    pub(super) fn files_by_preference(&self, cell: CellId, in_use: [u8; 2]) -> [u8; 2] {
        let web = &self.web_states[self.web_of(cell.first_value())];
        if let (Some(file), true) = (web.file, self.cells[cell].is_pinned) {
            return [file, 1 - file];
        }
        let mut pull_to_a = web.pull_to_a;
        for partner in self.partners.iter(web.partners).take(MOST_PARTNERS) {
            let partner = &self.web_states[partner];
            pull_to_a = pull_to_a.saturating_add(match partner.file {
                Some(FILE_A) => -PARTNER_PULL,
                Some(_) => PARTNER_PULL,
                None => -partner.pull_to_a.signum(),
            });
        }
        let prefers_b = pull_to_a < 0 || pull_to_a == 0 && in_use[usize::from(FILE_B)] <= in_use[usize::from(FILE_A)];
        if prefers_b { [FILE_B, FILE_A] } else { [FILE_A, FILE_B] }
    }
}
