//! The rules about one thread's TMU queues.

use super::effects::Effects;
use super::{Context, Rule};
use crate::v3d::{Magic, Op, Peripheral, Signals};

/// The entries of the input queue, and of the result queue, that a QPU's threads share.
const QUEUE_DEPTH: u8 = 16;
const MAX_IN_FLIGHT: u32 = 8;
/// The atomic that Mesa never uses. A board test does, on 7.1 and at an address.
const SUBTRACT: u32 = 1;
/// A config word with no bytes left. Each `0xff` is a per-pixel access to one word.
pub(super) const NO_CONFIG: u32 = u32::MAX;

/// Takes the next byte of a config word that may be unknown.
pub(super) fn take_config_byte(word: &mut Option<u32>) -> Option<u8> {
    let byte = word.map(|word| word as u8);
    *word = word.map(|word| word >> 8 | 0xff00_0000);
    byte
}

/// The lookup being built.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
struct Lookup {
    writes: u8,
    has_data: bool,
    has_texture_inputs: bool,
    /// A word came through `tmuc`, as board tests show for general lookups alone.
    has_computed_config: bool,
    config_count: u8,
    config: [Option<u32>; 3],
}

/// The words requested and not yet read.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
struct Results {
    count: u8,
    /// Whether `count` is only a lower bound, since a config word was unknown.
    maybe_more: bool,
    /// Bit n is set if the nth word in the queue is the first of its lookup.
    firsts: u32,
    /// How many of the newest words no switch has followed.
    unswitched: u8,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Tmu {
    lookup: Lookup,
    results: Results,
    general_config: Option<u32>,
    /// Whether the next `ldtmu` is the first since a switch.
    resumed: bool,
}

/// What one instruction did about stores.
#[derive(Default)]
pub(super) struct StoreEvents {
    pub waited: bool,
    pub launched: bool,
}

impl Tmu {
    pub fn new() -> Self {
        Self { lookup: Lookup::default(), results: Results::default(), general_config: Some(NO_CONFIG), resumed: false }
    }

    /// `uniform` is the stream's next word, if known.
    pub fn step(
        &mut self,
        now: &Effects,
        uniform: Option<u32>,
        context: &Context<'_>,
        in_final_section: bool,
        report: &mut impl FnMut(Rule),
    ) -> StoreEvents {
        let depth = QUEUE_DEPTH / if context.four_way { 4 } else { 2 };
        let reads = now.signals(Signals::LDTMU);
        let read_may_stall = reads && !self.resumed && self.results.firsts & 1 != 0 && !self.results.maybe_more;
        if reads {
            let Results { count, maybe_more, unswitched, .. } = self.results;
            report_if! { report;
                Tm4 if count == 0 && !maybe_more;
                Tm14 if needs_mesa_shape(context) && count > 0 && count == unswitched && !maybe_more;
            }
            self.results.pop();
            self.resumed = false;
        }
        report_if!(report; Tm13 if now.runs(Op::Setmsf) && self.lookup.writes > 0;);
        if now.signals(Signals::WRTMUC) {
            self.lookup.configure(uniform);
        }

        let mut events = StoreEvents { waited: now.runs(Op::Tmuwt), launched: false };
        for (magic, conditional) in now.magic_writes() {
            match magic.peripheral() {
                Some(Peripheral::TmucWrite) => {
                    self.lookup.configure(None);
                    self.lookup.has_computed_config = true;
                }
                Some(Peripheral::TmuWrite) => self.lookup.write(magic, uniform),
                _ => continue,
            }
            report_if!(report; Tm1 if self.lookup.writes == depth + 1;);
            if magic.launches_lookup() {
                events.launched = self.launch(magic, conditional, context, report);
                report_if! { report;
                    Tm2 if self.results.count > depth;
                    Tm3 if self.results.count == depth && read_may_stall;
                    Tm14 if in_final_section;
                }
            }
        }
        events
    }

    /// Returns whether the lookup is known to be a store.
    fn launch(
        &mut self,
        magic: Magic,
        conditional: bool,
        context: &Context<'_>,
        report: &mut impl FnMut(Rule),
    ) -> bool {
        let lookup = core::mem::take(&mut self.lookup);
        let words = if matches!(magic, Magic::Tmua | Magic::Tmuau) {
            if let Some(last) = lookup.config.get(usize::from(lookup.config_count).wrapping_sub(1)) {
                self.general_config = *last;
            }
            let byte = take_config_byte(&mut self.general_config);
            let more_bytes = self.general_config.is_some_and(|rest| rest != NO_CONFIG);
            let subtracts = lookup.writes > 1 && byte.is_some_and(|byte| u32::from(byte) >> 3 & 15 == SUBTRACT);
            let is_tested = context.version.traits().subtraction_is_tested;
            report_if! { report;
                Tm6 if lookup.has_texture_inputs;
                Tm12 if conditional && lookup.writes > 1 && byte.is_some_and(|byte| byte & 0x80 == 0);
                Ev1 if subtracts && !is_tested;
                Ev2 if context.mesa_only && (more_bytes || subtracts && is_tested);
            }
            byte.map(|byte| general_result_words(byte, lookup.writes > 1))
        } else {
            lookup.texture_result_words(magic, report)
        };
        self.results.push(words.unwrap_or(u8::from(!lookup.has_data)));
        self.results.maybe_more |= words.is_none();
        lookup.has_data && words == Some(0)
    }

    pub fn check_in_flight(&self, stores: u8, report: &mut impl FnMut(Rule)) {
        report_if!(report; Tm15 if self.results.firsts.count_ones() + u32::from(stores) > MAX_IN_FLIGHT;);
    }

    pub fn has_results(&self) -> bool {
        self.results.count > 0
    }

    pub fn jump(&self, context: &Context<'_>, report: &mut impl FnMut(Rule)) {
        report_if!(report; Tm14 if needs_mesa_shape(context) && self.has_results(););
    }

    pub fn switch(&mut self, report: &mut impl FnMut(Rule)) {
        report_if!(report; Tm7 if self.lookup.writes > 0;);
        self.results.unswitched = 0;
        self.resumed = self.has_results();
    }

    pub fn end(&self, report: &mut impl FnMut(Rule)) {
        report_if! { report;
            Tm6 if self.lookup.writes > 0;
            End12 if self.has_results();
            End13 if self.lookup.config_count > 0 || self.general_config.is_some_and(|rest| rest != NO_CONFIG);
        }
    }
}

impl Lookup {
    fn configure(&mut self, word: Option<u32>) {
        if let Some(slot) = self.config.get_mut(usize::from(self.config_count)) {
            *slot = word;
        }
        self.config_count = self.config_count.saturating_add(1);
    }

    fn write(&mut self, magic: Magic, uniform: Option<u32>) {
        self.writes = self.writes.saturating_add(1);
        match magic {
            Magic::Tmuau => self.configure(uniform),
            Magic::Tmud => self.has_data = true,
            Magic::Tmut | Magic::Tmur | Magic::Tmui | Magic::Tmub => self.has_texture_inputs = true,
            _ => {}
        }
    }

    fn texture_result_words(&self, launch: Magic, report: &mut impl FnMut(Rule)) -> Option<u8> {
        const RESULT_MASK: u32 = 15;
        const RESULTS_32_BIT: u32 = 1;
        const NO_AUTOMATIC_LOD: u32 = 2;
        const OPERATION_SHIFT: u32 = 20;
        let [p0, p1, p2] = self.config;
        let mask = p0.map(|p0| p0 & RESULT_MASK);
        let halves = self.config_count < 2 || p1.is_some_and(|p1| p1 & RESULTS_32_BIT == 0);
        report_if! { report;
            Tm8 if !(1..=3).contains(&self.config_count);
            Tm9 if mask.is_some_and(|mask| mask == 0 && !self.has_data || halves && mask > 3);
            Tm10 if launch == Magic::Tmusf && p2.is_some_and(|p2| p2 & NO_AUTOMATIC_LOD != 0);
            Ev1 if self.has_computed_config || p2.is_some_and(|p2| p2 >> OPERATION_SHIFT & 15 == SUBTRACT);
        }
        mask.map(|mask| mask.count_ones() as u8)
    }
}

/// Mesa reads every result after a switch and in the block that asked for it. Board tests do neither, but only 2-way.
fn needs_mesa_shape(context: &Context<'_>) -> bool {
    context.four_way || context.mesa_only
}

fn general_result_words(config: u8, has_data: bool) -> u8 {
    const PLAIN_ACCESS: u8 = 15;
    match (config >> 3 & 15, has_data, config & 7) {
        (PLAIN_ACCESS, true, _) => 0,
        (PLAIN_ACCESS, false, words @ 2..=4) => words,
        // Without data, the operations below 8 only act on the caches.
        (0..8, false, _) => 0,
        _ => 1,
    }
}

impl Results {
    fn push(&mut self, words: u8) {
        // Past the depth the count no longer matters, and stopping there bounds the states that a loop can reach.
        if words > 0 && self.count <= QUEUE_DEPTH {
            self.firsts |= 1 << self.count;
            self.count += words;
            self.unswitched += words;
        }
    }

    fn pop(&mut self) {
        self.count = self.count.saturating_sub(1);
        self.unswitched = self.unswitched.min(self.count);
        self.firsts >>= 1;
    }
}
