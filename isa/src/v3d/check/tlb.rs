//! The rules about the tile buffer and the sample mask.

use super::effects::Effects;
use super::tmu::{NO_CONFIG, take_config_byte};
use super::{Context, Rule};
use crate::v3d::{Magic, Op, Peripheral, Signals};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Tlb {
    config: Option<u32>,
    /// The words that the current transfer still needs, and whether it is a read.
    words_left: u8,
    reading: bool,
    wrote_z: bool,
    wrote_colour: bool,
    /// Whether something was written under an unknown config byte.
    wrote_unknown: bool,
}

/// A config byte.
#[derive(Clone, Copy)]
struct Transfer(u8);

impl Transfer {
    fn is_z(self) -> bool {
        self.0 >> 4 == 0b1000
    }

    fn is_pass_through_z(self) -> bool {
        self.0 >> 3 == 0b1_0000
    }

    fn per_pixel(self) -> bool {
        self.0 & 4 != 0
    }

    fn words(self) -> u8 {
        let per_sample = match self.0 >> 6 {
            0b00 => (self.0 & 3) + 1,
            0b11 => (self.0 & 1) + 1,
            _ => 1,
        };
        if self.per_pixel() { per_sample } else { 4 * per_sample }
    }
}

impl Tlb {
    pub fn new() -> Self {
        let config = Some(NO_CONFIG);
        Self { config, words_left: 0, reading: false, wrote_z: false, wrote_colour: false, wrote_unknown: false }
    }

    /// `uniform` is the stream's next word, if known. `is_last` marks the thread's last instruction.
    pub fn step(
        &mut self,
        now: &Effects,
        uniform: Option<u32>,
        context: &Context<'_>,
        is_last: bool,
        report: &mut impl FnMut(Rule),
    ) {
        let may_change_mask = context.fragment.is_none_or(|fragment| fragment.writes_z || fragment.early_tests);
        report_if! { report;
            Tl4 if self.wrote_z && now.runs(Op::Setmsf);
            Tl5 if self.wrote_z && now.runs(Op::Msf);
            Tl6 if self.wrote_z && now.branches_on_sample_mask();
            Tl7 if !may_change_mask && now.runs(Op::Setmsf);
        }
        if !accesses_tile_buffer(now) {
            return;
        }
        let reads = now.signals(Signals::TLB_READS);
        if now.signals(Signals::LDTLBU) || now.alu.writes(Magic::Tlbu) {
            report_if! { report;
                Tl9 if self.words_left > 0;
                Ev1 if uniform.is_some_and(|word| word | 0xff != NO_CONFIG);
            }
            (self.config, self.words_left) = (uniform, 0);
        }
        if self.words_left > 0 {
            report_if!(report; Tl9 if reads != self.reading;);
            self.words_left -= 1;
            return;
        }

        let Some(transfer) = take_config_byte(&mut self.config).map(Transfer) else {
            self.wrote_unknown |= !reads;
            return;
        };
        (self.words_left, self.reading) = (transfer.words() - 1, reads);
        if !reads && transfer.is_z() {
            report_if! { report;
                Tl3 if self.wrote_z || self.wrote_colour || context.fragment.is_some_and(|fragment| !fragment.writes_z);
                Tl8 if transfer.is_pass_through_z() && !transfer.per_pixel();
                End8 if is_last;
            }
            self.wrote_z = true;
        } else {
            self.wrote_colour |= !reads;
        }
    }

    pub fn end(&self, context: &Context<'_>, report: &mut impl FnMut(Rule)) {
        report_if! { report;
            Tl9 if self.words_left > 0;
            End13 if self.config.is_some_and(|rest| rest != NO_CONFIG);
        }
        if let Some(fragment) = context.fragment.filter(|_| !self.wrote_unknown) {
            report_if! { report;
                Tl3 if fragment.writes_z && !self.wrote_z;
                Tl10 if !self.wrote_z && !self.wrote_colour && !fragment.early_tests;
            }
        }
    }
}

pub(super) fn accesses_tile_buffer(now: &Effects) -> bool {
    let accesses = now.alu.peripherals();
    accesses.contains(Peripheral::TlbRead) || accesses.contains(Peripheral::TlbWrite)
}
