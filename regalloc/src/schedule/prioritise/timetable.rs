//! A rough schedule of one block, built from its end. It knows which units each bundle has in use and how many values
//! are live there, but nothing of read ports or accumulators.
//!
//! Bundles are numbered by their lead: the last is 1, and a greater lead is earlier. An instruction takes the least
//! lead that its readers, its [`Chain`]s, the registers and the units allow.

use super::{v3d, vc4};
use crate::schedule::tables::VpmRows;
use crate::webs::Webs;
use alloc::vec::Vec;
use core::mem::take;
use qpuc_isa::Family;
use qpuc_isa::v3d::{Branch, Magic, Op, Peripheral, Signals};
use qpuc_mir::{Action, Dst, Inst, Machine, SecondaryMap, Vreg, table};

/// How many bundles an instruction may sink past the earliest so far. It bounds the work for each instruction.
const WINDOW: usize = 48;
/// A branch's test is due before the branch and its delay slots.
const BRANCH_LEAD: u32 = 1 + Branch::DELAY_SLOTS as u32;
/// This many bundles come between a write of `unifa` and the first load through it (UN2).
const POINTER_DELAY: u32 = 3;
/// A block's timetable is seldom longer than its instructions by more than this.
const USUAL_STALLS: usize = 8;

// The units of a bundle, as bits of a set.
pub(super) const ADD: u16 = 1 << 0;
pub(super) const MUL: u16 = 1 << 1;
pub(super) const SIGNAL: u16 = 1 << 2;
pub(super) const PERIPHERAL: u16 = 1 << 3;

/// Two sets of units, either of which can run an instruction. The first is preferred.
pub(super) type UnitChoices = [u16; 2];

/// A piece of state that no value names. Instructions that are in the same chain keep their order.
#[derive(Clone, Copy)]
pub(super) enum Chain {
    /// Lookups, switches, the sample mask and the tile buffer.
    Tmu,
    Flags,
    /// Switches, the readers of flag B, and the pushes that those read (TS6).
    FlagB,
    /// The two halves of a 32-bit multiply.
    Multiply,
    /// What is read or written in sequence: `unifa` on V3D, and the writes to the VPM on VC4.
    Stream,
    /// The data of stores, and barriers. An earlier load through `unifa` does not pass them (UN5).
    Data,
    /// Varyings, and on VC4 the reads of the VPM.
    Varying,
}

impl Chain {
    const COUNT: usize = Self::Varying as usize + 1;

    pub const fn bit(self) -> u8 {
        1 << self as u8
    }
}

#[derive(Clone, Copy)]
struct RoughBundle {
    busy_units: u16,
    /// How many values are live before it.
    live: u8,
}

pub(super) struct Timetable<'a> {
    machine: &'a Machine,
    webs: &'a Webs,
    limit: u32,
    /// The bundles so far, each at the index of its lead.
    bundles: Vec<RoughBundle>,
    /// How many values are live before the earliest bundle.
    live_at_start: u8,
    /// The least lead at which each value can be written for its readers so far, or 0 if it is not live.
    due: SecondaryMap<Vreg, u32>,
    /// By web: the lead at which a member is next written. Reads stay before that, so that one register can serve.
    overwritten: SecondaryMap<Vreg, u32>,
    /// The entries of `overwritten` to reset for the next block.
    written_webs: Vec<Vreg>,
    /// The lead of each chain's earliest member so far.
    chain_leads: [u32; Chain::COUNT],
    /// A reader of flag B has been placed, and the push that it reads has not.
    flag_b_is_live: bool,
    /// The leads of the VPM stores, which no earlier access to the same row may pass.
    vpm_stores: VpmRows,
    recent_words: v3d::RecentWords,
    vpm_order: vc4::VpmOrder,
}

impl<'a> Timetable<'a> {
    pub fn new(machine: &'a Machine, webs: &'a Webs, limit: u32, values: usize, longest_block: usize) -> Self {
        Self {
            machine,
            webs,
            limit,
            bundles: Vec::with_capacity(longest_block + USUAL_STALLS),
            live_at_start: 0,
            due: table(values, 0),
            overwritten: table(webs.count(), 0),
            written_webs: Vec::new(),
            chain_leads: [0; Chain::COUNT],
            flag_b_is_live: false,
            vpm_stores: VpmRows::default(),
            recent_words: v3d::RecentWords::default(),
            vpm_order: vc4::VpmOrder::default(),
        }
    }

    pub fn begin(&mut self, insts: &[Inst], live_out: &[Vreg], branches: bool) {
        if self.machine.family == Family::Vc4 {
            self.vpm_order.begin(insts);
        }
        for &vreg in live_out {
            self.due[vreg] = 1;
        }
        self.live_at_start = live_out.len() as u8;
        for web in self.written_webs.drain(..) {
            self.overwritten[web] = 0;
        }
        self.chain_leads = [0; Chain::COUNT];
        self.chain_leads[Chain::Flags as usize] = if branches { BRANCH_LEAD } else { 0 };
        self.flag_b_is_live = false;
        self.vpm_stores.clear();
        self.bundles.clear();
        self.recent_words.fill(None);
    }

    /// Forgets the values that enter the block, so that none is live when the next begins.
    pub fn finish<'v>(&mut self, entering: impl Iterator<Item = &'v Vreg>) {
        for &vreg in entering {
            self.due[vreg] = 0;
        }
    }

    /// Every lead so far is less than this.
    pub fn len(&self) -> usize {
        self.bundles.len()
    }

    /// The most values that are live between two bundles.
    pub fn peak(&self) -> u32 {
        self.bundles.iter().fold(0, |peak, bundle| bundle.live.max(peak)).into()
    }

    /// Places instructions that must stay together, and returns the lead of the first, which stands for them all.
    #[inline]
    pub fn place_run(&mut self, run: &[Inst]) -> u32 {
        let mut lead = 0;
        for inst in run.iter().rev() {
            lead = self.place(inst, lead);
        }
        if run.len() > 1 {
            // The sort will move the whole run to that lead, so all its operands are due before it.
            for inst in run {
                inst.for_each_use(|vreg| {
                    let due = &mut self.due[vreg];
                    if *due > 0 {
                        *due = (lead + 1).max(*due);
                    }
                });
            }
        }
        lead
    }

    #[inline]
    fn place(&mut self, inst: &Inst, least_lead: u32) -> u32 {
        let mut lead = least_lead.max(self.bundles.len().saturating_sub(WINDOW) as u32).max(1);
        let peripheral = inst.op().and_then(Op::peripheral);
        // How many lives begin at this instruction, and how many end.
        let (mut born, mut dying) = (0, 0);
        inst.for_each_def(|vreg| {
            let due = take(&mut self.due[vreg]);
            lead = lead.max(due + u32::from(peripheral == Some(Peripheral::Sfu)) + vc4::extra_latency(inst));
            born += u8::from(due > 0);
        });
        inst.for_each_use(|vreg| {
            if let Some(web) = self.webs.web(vreg) {
                lead = lead.max(self.overwritten[web]);
            }
            let due = &mut self.due[vreg];
            if *due == 0 {
                *due = 1;
                dying += 1;
            }
        });
        let (mut chains, mut uses_vpm) = (0, false);
        if !inst.is_plain() {
            chains = self.chains_of(inst);
            lead = lead.max(self.lead_for_chains(inst, chains));
            uses_vpm =
                matches!(peripheral, Some(Peripheral::VpmStore | Peripheral::Vpmwt)) || inst.op() == Some(Op::LdvpmvIn);
        }
        if uses_vpm {
            lead = lead.max(self.vpm_stores.conflict(VpmRows::row_of(inst)));
        }
        if dying > born {
            lead = self.lead_with_room(lead, dying - born);
        }
        let lead = self.take_units(inst, peripheral, lead as usize) as u32;

        inst.for_each_use(|vreg| {
            let due = &mut self.due[vreg];
            *due = (lead + 1).max(*due);
        });
        if dying != born {
            self.live_at_start = self.live_at_start + dying - born;
            for bundle in &mut self.bundles[lead as usize..] {
                bundle.live = (bundle.live + dying).saturating_sub(born);
            }
        }
        if let Some(web) = inst.dst.reg().and_then(|vreg| self.webs.web(vreg)) {
            self.overwritten[web] = lead.max(self.overwritten[web]);
            self.written_webs.push(web);
        }
        for_each_bit(chains, |chain| {
            debug_assert!(lead >= self.chain_leads[chain], "a chain keeps its order");
            self.chain_leads[chain] = lead;
        });
        if uses_vpm && peripheral != Some(Peripheral::VpmLoad) {
            self.vpm_stores.record(VpmRows::row_of(inst), lead);
        }
        lead
    }

    /// The set of chains that the instruction is in.
    #[inline]
    fn chains_of(&mut self, inst: &Inst) -> u8 {
        let mut chains = match self.machine.family {
            Family::V3d(_) => v3d::chains(inst),
            Family::Vc4 => vc4::chains(inst),
        };
        if inst.reads_flag_b() {
            self.flag_b_is_live = true;
            chains |= Chain::FlagB.bit();
        } else if inst.flags.pushes() && take(&mut self.flag_b_is_live) {
            chains |= Chain::FlagB.bit();
        }
        chains
    }

    /// The least lead that keeps the instruction before the later members of its chains.
    #[inline]
    fn lead_for_chains(&self, inst: &Inst, chains: u8) -> u32 {
        let is_stream_load = inst.action == Action::Signal(Signals::LDUNIFARF);
        let mut lead = if is_stream_load { self.chain_leads[Chain::Data as usize] } else { 0 };
        let delay = if matches!(inst.dst, Dst::Magic(Magic::Unifa)) { POINTER_DELAY } else { 0 };
        for_each_bit(chains, |chain| lead = lead.max(self.chain_leads[chain] + delay));
        lead
    }

    /// The least lead from `lead` on at which that bundle and all earlier ones have room for `more` live values.
    #[inline]
    fn lead_with_room(&self, lead: u32, more: u8) -> u32 {
        let most = self.limit.saturating_sub(more.into());
        let earlier = self.bundles.get(lead as usize..).unwrap_or_default();
        match earlier.iter().rposition(|bundle| u32::from(bundle.live) > most) {
            Some(crowded) => lead + crowded as u32 + 1,
            None => lead,
        }
    }

    /// Takes the units for the instruction and the loads of its uniforms, and returns the instruction's lead.
    #[inline]
    fn take_units(&mut self, inst: &Inst, peripheral: Option<Peripheral>, least_lead: usize) -> usize {
        let version = match self.machine.family {
            Family::V3d(version) => version,
            Family::Vc4 => {
                let least_lead = self.vpm_order.least_lead(inst).max(least_lead);
                let lead = self.take(vc4::units(inst), least_lead);
                self.vpm_order.record(inst, lead);
                return lead;
            }
        };
        let (choices, loads) = v3d::units(inst, peripheral, version, &mut self.recent_words);
        let lead = self.take(choices, least_lead);
        for _ in 0..loads {
            self.take([SIGNAL; 2], lead + 1);
        }
        lead
    }

    /// Takes one of the sets of units, at the least lead from `lead` on at which one is free.
    #[inline(always)]
    fn take(&mut self, [first, second]: UnitChoices, mut lead: usize) -> usize {
        loop {
            while lead >= self.bundles.len() {
                self.bundles.push(RoughBundle { busy_units: 0, live: self.live_at_start });
            }
            let busy = &mut self.bundles[lead].busy_units;
            if *busy & first == 0 || *busy & second == 0 {
                *busy |= if *busy & first == 0 { first } else { second };
                return lead;
            }
            lead += 1;
        }
    }
}

#[inline(always)]
fn for_each_bit(mut set: u8, mut visit: impl FnMut(usize)) {
    while set != 0 {
        visit(set.trailing_zeros() as usize);
        set &= set - 1;
    }
}
