//! Gives each value a register, in one forward walk.
//!
//! In SSA form a value can take any register that is free where it is written, and pairing has made sure that one is.
//! The only choice that matters is to keep each web in one register, so that phis need no moves.

use crate::allocation::{AllocatedBlock, Allocation, Bundle, Move};
use crate::schedule::expand::Sequence;
use crate::schedule::pair::Paired;
use crate::webs::Webs;
use alloc::{vec, vec::Vec};
use arrayvec::ArrayVec;
use core::mem::take;
use cranelift_entity::PrimaryMap;
use qpuc_isa::v3d::{Acc, Dest, Rf};
use qpuc_mir::{Dst, EntityRef, Liveness, Machine, Threads, Transfer, Vreg};

const NEVER: u32 = u32::MAX;
/// Two files take turns in the numbering of registers.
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
        homes: paired.homes.iter().map(|home| home.unwrap_or(Dest::Discard)).collect(),
        files: take(&mut paired.files),
        dies_at: vec![0; paired.homes.len()],
        wishes: vec![None; webs.count()],
        unassigned: webs.sizes.clone(),
        wished_for: [0; Rf::COUNT as usize],
        reserved: 0,
        all: below(machine.registers(threads)) & !below(machine.first_register),
        last_resort: machine.launch_registers,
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
        let live_in = assigner.all & !assigner.free;
        (1..).zip(&bundles).for_each(|(time, bundle)| assigner.bundle(time, bundle));
        blocks.push(AllocatedBlock { phis: block.phis, bundles, moves: Vec::new(), transfer: block.transfer, live_in });
    }

    let scratch = if machine.accumulators > 0 { Dest::Acc(Acc::R0) } else { machine.implicit() };
    let homes = assigner.homes;
    for id in blocks.keys() {
        let AllocatedBlock { transfer: Transfer::Jump { target, args }, .. } = &blocks[id] else { continue };
        let pairs = blocks[*target].phis.iter().zip(args).filter_map(|(phi, arg)| Some((phi, arg.reg()?)));
        let copies = pairs.map(|(phi, arg)| Move { from: homes[arg.index()], to: homes[phi.index()] });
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
    }
}

struct Assigner<'a> {
    webs: &'a Webs,
    homes: Vec<Dest>,
    /// By value, on a chip with two files: which of them it is in.
    files: Vec<u8>,
    /// By value: its last reader in this block, counting bundles from 1.
    dies_at: Vec<u32>,
    /// By web: the register that its members want, and how many have yet to get one.
    wishes: Vec<Option<Rf>>,
    unassigned: Vec<u32>,
    /// By register: how many webs want it. `reserved` has a bit for each that any does.
    wished_for: [u32; Rf::COUNT as usize],
    reserved: u64,
    all: u64,
    last_resort: u64,
    free: u64,
    peak: u32,
}

fn bit(home: Dest) -> u64 {
    if let Dest::Rf(register) = home { 1 << register.index() } else { 0 }
}

impl Assigner<'_> {
    fn enter(&mut self, phis: &[Vreg], bundles: &[Bundle], live_in: &[Vreg], live_out: &[Vreg]) {
        for (time, bundle) in (1..).zip(bundles) {
            bundle.for_each_use(|vreg| self.dies_at[vreg.index()] = time);
        }
        live_out.iter().for_each(|vreg| self.dies_at[vreg.index()] = NEVER);
        self.free = live_in.iter().fold(self.all, |free, vreg| free & !bit(self.homes[vreg.index()]));
        for only_if_wished in [true, false] {
            for &phi in phis {
                let is_waiting = self.dies_at[phi.index()] > 0 && self.homes[phi.index()] == Dest::Discard;
                if is_waiting && (!only_if_wished || self.wish(phi).is_some()) {
                    self.take(phi, self.choose(phi), true);
                }
            }
        }
    }

    fn bundle(&mut self, time: u32, bundle: &Bundle) {
        bundle.for_each_use(|vreg| {
            if self.dies_at[vreg.index()] == time {
                self.free |= bit(self.homes[vreg.index()]) & self.all;
            }
        });
        let mut results = ArrayVec::<Vreg, 3>::new();
        for operation in bundle.each_operation() {
            let Dst::Reg(result) = operation.dst else { continue };
            results.push(result);
            if let Some(Dest::Rf(register)) = operation.prior.map(|prior| self.homes[prior.index()]) {
                self.take(result, register, false);
            }
        }
        if let Dst::Reg(result) = bundle.signal_dst {
            results.push(result);
        }
        let is_waiting = |this: &Self, vreg: Vreg| matches!(this.homes[vreg.index()], Dest::Discard);
        for &vreg in &results {
            if let Some(register) = self.wish(vreg).filter(|_| is_waiting(self, vreg)) {
                self.take(vreg, register, false);
            }
        }
        let mut unread = 0;
        for &vreg in &results {
            if is_waiting(self, vreg) {
                self.take(vreg, self.choose(vreg), false);
            }
            unread |= if self.dies_at[vreg.index()] == 0 { bit(self.homes[vreg.index()]) } else { 0 };
        }
        self.peak = self.peak.max((self.all & !self.free).count_ones());
        self.free |= unread & self.all;
    }

    /// The free registers of the value's file.
    fn open_to(&self, vreg: Vreg) -> u64 {
        self.files.get(vreg.index()).map_or(self.free, |&file| self.free & FIRST_FILE << file)
    }

    /// The register of the value's web, if that is free.
    #[inline]
    fn wish(&self, vreg: Vreg) -> Option<Rf> {
        self.wishes[self.webs.web(vreg)?].filter(|&register| self.open_to(vreg) & bit(register.into()) != 0)
    }

    #[inline]
    fn choose(&self, vreg: Vreg) -> Rf {
        self.wish(vreg).unwrap_or_else(|| {
            let free = self.open_to(vreg);
            let unreserved = free & !self.reserved;
            let best = [unreserved & !self.last_resort, unreserved].into_iter().find(|&set| set != 0).unwrap_or(free);
            debug_assert!(best != 0, "pairing left no register for {vreg}");
            Rf::from_field(best.trailing_zeros() as u8)
        })
    }

    /// `leads` makes the register its web's wish, even if the web had another.
    #[inline(always)]
    fn take(&mut self, vreg: Vreg, register: Rf, leads: bool) {
        self.homes[vreg.index()] = register.into();
        self.free &= !bit(register.into());
        if let Some(web) = self.webs.web(vreg) {
            self.update_wish(web, register, leads);
        }
    }

    fn update_wish(&mut self, web: usize, register: Rf, leads: bool) {
        self.unassigned[web] -= 1;
        let old = self.wishes[web];
        self.wishes[web] = old.filter(|_| !leads).or(Some(register)).filter(|_| self.unassigned[web] > 0);
        for (wish, change) in [(old, -1), (self.wishes[web], 1)] {
            if let Some(register) = wish {
                let count = &mut self.wished_for[usize::from(register.index())];
                *count = count.wrapping_add_signed(change);
                self.reserved = self.reserved & !bit(register.into()) | u64::from(*count > 0) << register.index();
            }
        }
    }
}

/// Orders copies that should happen at once, breaking each cycle through `scratch`.
fn in_sequence(mut pending: Vec<Move>, scratch: Dest) -> Vec<Move> {
    let mut moves = Vec::with_capacity(pending.len());
    while let Some(&first) = pending.first() {
        if let Some(ready) = pending.iter().position(|copy| pending.iter().all(|other| other.from != copy.to)) {
            moves.push(pending.swap_remove(ready));
        } else {
            moves.push(Move { from: first.from, to: scratch });
            pending.iter_mut().filter(|copy| copy.from == first.from).for_each(|copy| copy.from = scratch);
        }
    }
    moves
}
