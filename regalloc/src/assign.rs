//! Gives each value a register, in one forward walk.
//!
//! Blocks come after those that dominate them, so every value that is live where another is written has its register
//! already, and the new one may take any other. Pairing has counted the registers, so one is always free. This is the
//! colouring of SSA form in dominance order (Hack, Grund and Goos, "Register Allocation for Programs in SSA-Form").
//!
//! The only choice that matters is to keep each [web](crate::webs) in one register, so that phis need no moves. The
//! first member to be assigned makes its register the web's *preference*, which other values avoid until the last
//! member has been assigned.
//!
//! ```text
//! block0:      v0 = mov 0          rf4, which the web of v0, v1 and v3 now prefers
//! block1(v1):                      rf4, as preferred
//!              v2 = shl v1, 1      rf5: v1 has died, but rf4 is kept for the web
//!              v3 = add v2, 1      rf4, as preferred
//!              jump block1(v3)     needs no move
//! ```
//!
//! An operand that ends up elsewhere than its phi is [copied](crate::copies) at the end of its block.

use crate::allocation::{AllocatedBlock, Allocation, Bundle, Move};
use crate::copies::in_sequence;
use crate::schedule::expand::Sequence;
use crate::schedule::pair::Paired;
use crate::webs::Webs;
use alloc::vec::Vec;
use arrayvec::ArrayVec;
use core::mem::take;
use cranelift_entity::PrimaryMap;
use qpuc_isa::v3d::{Acc, Dest, Rf};
use qpuc_mir::{Dst, Liveness, Machine, SecondaryMap, Threads, Transfer, Vreg, table};

/// The time of death of a value that leaves the block.
const NEVER: u32 = u32::MAX;
/// The registers of VC4's first file. The two files take turns in the numbering.
const FIRST_FILE: u64 = 0x5555_5555_5555_5555;

#[inline(never)]
pub(crate) fn assign(
    sequence: Sequence,
    mut paired: Paired,
    liveness: &Liveness,
    webs: &Webs,
    machine: &Machine,
    threads: Threads,
) -> Allocation {
    let _span = tracing::trace_span!("assign").entered();
    let Sequence { function, starts_in_final_section, early_scoreboard, .. } = sequence;
    let below = |register: u8| u64::MAX.checked_shl(register.into()).map_or(u64::MAX, |rest| !rest);
    let mut assigner = Assigner {
        webs,
        homes: paired.homes.values().map(|home| home.unwrap_or(Dest::Discard)).collect(),
        files: take(&mut paired.files),
        dies_at: table(paired.homes.len(), 0),
        preferences: table(webs.count(), None),
        unassigned: webs.sizes.clone(),
        preferred_by: [0; Rf::COUNT as usize],
        reserved: 0,
        usable: below(machine.registers(threads)) & !below(machine.first_register),
        launch_registers: machine.launch_registers,
        free: 0,
        peak: 0,
    };
    for &(vreg, register) in &function.payload {
        assigner.take(vreg, register, true);
    }

    let mut blocks = PrimaryMap::with_capacity(function.blocks.len());
    for (id, block) in function.blocks {
        let bundles = take(&mut paired.bundles[id]);
        assigner.enter(&block.phis, &bundles, &liveness.live_in[id], &liveness.live_out[id]);
        let live_in = assigner.usable & !assigner.free;
        (1..).zip(&bundles).for_each(|(time, bundle)| assigner.bundle(time, bundle));
        blocks.push(AllocatedBlock { phis: block.phis, bundles, moves: Vec::new(), transfer: block.transfer, live_in });
    }

    let scratch = if machine.accumulators > 0 { Dest::Acc(Acc::R0) } else { machine.implicit() };
    let homes = assigner.homes;
    for id in blocks.keys() {
        let AllocatedBlock { transfer: Transfer::Jump { target, args }, .. } = &blocks[id] else { continue };
        let pairs = blocks[*target].phis.iter().zip(args).filter_map(|(phi, arg)| Some((phi, arg.reg()?)));
        let copies = pairs.map(|(phi, arg)| Move { from: homes[arg], to: homes[*phi] });
        blocks[id].moves =
            in_sequence(copies.filter(|copy| copy.to != copy.from && copy.to != Dest::Discard).collect(), scratch);
    }
    Allocation {
        blocks,
        homes,
        payload: function.payload.iter().map(|&(vreg, register)| (vreg, register.into())).collect(),
        threads,
        starts_in_final_section,
        early_scoreboard,
        registers: assigner.peak,
        spills: 0,
        fills: 0,
        scratch_words: function.scratch_words,
        lookup_lines: Vec::new(),
    }
}

struct Assigner<'a> {
    webs: &'a Webs,
    /// `Discard` until the value is assigned.
    homes: PrimaryMap<Vreg, Dest>,
    /// By value, on a chip with two files: which of them it is in.
    files: PrimaryMap<Vreg, u8>,
    /// Each value's last reader in this block, counting bundles from 1. It is 0 if nothing reads the value.
    dies_at: SecondaryMap<Vreg, u32>,
    /// By web: the register that its members want, and how many have yet to get one.
    preferences: SecondaryMap<Vreg, Option<Rf>>,
    unassigned: SecondaryMap<Vreg, u32>,
    /// By register: how many webs want it. `reserved` has a bit for each that any does.
    preferred_by: [u32; Rf::COUNT as usize],
    reserved: u64,
    /// A bit for each register that this thread may use.
    usable: u64,
    /// These are taken last, as a use of one near the end delays the end of the thread.
    launch_registers: u64,
    free: u64,
    /// The most registers in use at once so far.
    peak: u32,
}

fn bit(home: Dest) -> u64 {
    if let Dest::Rf(register) = home { 1 << register.index() } else { 0 }
}

impl Assigner<'_> {
    /// Finds the free registers at the start of a block, and assigns its phis: first those whose preference is free.
    fn enter(&mut self, phis: &[Vreg], bundles: &[Bundle], live_in: &[Vreg], live_out: &[Vreg]) {
        for (time, bundle) in (1..).zip(bundles) {
            bundle.for_each_use(|vreg| self.dies_at[vreg] = time);
        }
        live_out.iter().for_each(|&vreg| self.dies_at[vreg] = NEVER);
        self.free = live_in.iter().fold(self.usable, |free, &vreg| free & !bit(self.homes[vreg]));
        for only_if_preferred in [true, false] {
            for &phi in phis {
                let is_waiting = self.dies_at[phi] > 0 && self.homes[phi] == Dest::Discard;
                if is_waiting && (!only_if_preferred || self.preferred(phi).is_some()) {
                    self.take(phi, self.choose(phi), true);
                }
            }
        }
    }

    /// Frees the operands that die, and then assigns the results, starting with those that have the least choice.
    fn bundle(&mut self, time: u32, bundle: &Bundle) {
        bundle.for_each_use(|vreg| {
            if self.dies_at[vreg] == time {
                self.free |= bit(self.homes[vreg]) & self.usable;
            }
        });
        let mut results = ArrayVec::<Vreg, 3>::new();
        for operation in bundle.each_operation() {
            let Dst::Reg(result) = operation.dst else { continue };
            results.push(result);
            // A conditional write must go where the value that it partly overwrites is.
            if let Some(Dest::Rf(register)) = operation.prior.map(|prior| self.homes[prior]) {
                self.take(result, register, false);
            }
        }
        if let Dst::Reg(result) = bundle.signal_dst {
            results.push(result);
        }
        let is_waiting = |this: &Self, vreg: Vreg| matches!(this.homes[vreg], Dest::Discard);
        for &vreg in &results {
            if let Some(register) = self.preferred(vreg).filter(|_| is_waiting(self, vreg)) {
                self.take(vreg, register, false);
            }
        }
        // A result that nothing reads still needs a register of its own during this bundle.
        let mut unread = 0;
        for &vreg in &results {
            if is_waiting(self, vreg) {
                self.take(vreg, self.choose(vreg), false);
            }
            unread |= if self.dies_at[vreg] == 0 { bit(self.homes[vreg]) } else { 0 };
        }
        self.peak = self.peak.max((self.usable & !self.free).count_ones());
        self.free |= unread & self.usable;
    }

    /// The free registers of the value's file.
    fn open_to(&self, vreg: Vreg) -> u64 {
        self.files.get(vreg).map_or(self.free, |&file| self.free & FIRST_FILE << file)
    }

    /// The register of the value's web, if that is free.
    #[inline]
    fn preferred(&self, vreg: Vreg) -> Option<Rf> {
        self.preferences[self.webs.web(vreg)?].filter(|&register| self.open_to(vreg) & bit(register.into()) != 0)
    }

    #[inline]
    fn choose(&self, vreg: Vreg) -> Rf {
        if let Some(register) = self.preferred(vreg) {
            return register;
        }
        let mut best = self.open_to(vreg);
        debug_assert!(best != 0, "pairing left no register for {vreg}");
        if best & !self.reserved != 0 {
            best &= !self.reserved;
            if best & !self.launch_registers != 0 {
                best &= !self.launch_registers;
            }
        }
        Rf::from_field(best.trailing_zeros() as u8)
    }

    /// `overrides` makes the register its web's preference, even if the web had another.
    #[inline(always)]
    fn take(&mut self, vreg: Vreg, register: Rf, overrides: bool) {
        debug_assert!(self.free & bit(register.into()) != 0 || overrides, "{register} is not free for {vreg}");
        self.homes[vreg] = register.into();
        self.free &= !bit(register.into());
        if let Some(web) = self.webs.web(vreg) {
            self.update_preference(web, register, overrides);
        }
    }

    fn update_preference(&mut self, web: Vreg, register: Rf, overrides: bool) {
        self.unassigned[web] -= 1;
        let old = self.preferences[web];
        self.preferences[web] = match old {
            _ if self.unassigned[web] == 0 => None,
            Some(kept) if !overrides => Some(kept),
            _ => Some(register),
        };
        for (preference, change) in [(old, -1), (self.preferences[web], 1)] {
            if let Some(register) = preference {
                let count = &mut self.preferred_by[usize::from(register.index())];
                *count = count.wrapping_add_signed(change);
                self.reserved = self.reserved & !bit(register.into()) | u64::from(*count > 0) << register.index();
            }
        }
    }
}
