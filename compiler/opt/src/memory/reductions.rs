//! Keeps the last steps of a reduction in registers, once all that is left of it lies in the first subgroup.
//!
//! ```text
//! sums[id] = x                                     own = x
//! barrier
//! if id < 2 { sums[id] += sums[id + 2] }     =>    t = shuffle own, lane + 2;  if id < 2 { own += t }
//! barrier
//! if id < 1 { sums[id] += sums[id + 1] }           t = shuffle own, lane + 1;  if id < 1 { sums[id] = own += t }
//! barrier                                          barrier
//! ```
//!
//! A *stretch* is a run of statements that the whole workgroup goes through. It starts where each invocation stores
//! to its own [slot](super::slots), has a barrier and no loop, and ends before anything else writes to the slots.
//!
//! **Invariant.** Within a stretch, each invocation's copy equals its slot. So a load of a slot that belongs to the
//! same subgroup can take the copy. A store then goes if no load is left to see it, and a barrier if no access comes
//! between it and the one before.

use super::slots::{SharedAccess, Slot, is_own_index};
use crate::divergence::Divergence;
use crate::structure::{Structure, after, span};
use crate::variables::promote;
use alloc::{collections::BTreeMap, vec::Vec};
use arrayvec::ArrayVec;
use core::ops::Range;
use qpuc_ir::{
    Access, AluOp, Effects, Emit, EntityRef, Function, Op, Rewriter, Shader, Space, Step, SubgroupOp, SystemValue,
    Type, Value, VarId, rewrite,
};

const SUBGROUP: i64 = 16;
/// No chip has larger workgroups, and lowering refuses them.
const MOST_INVOCATIONS: u32 = 1024;
/// The arrays that a stretch may keep copies of.
const MOST_SLOTS: usize = 8;
/// Each takes a walk over the function.
const MOST_STRETCHES: usize = 16;

/// An access to shared memory in a stretch.
struct Visit {
    value: Value,
    /// The statement of the stretch that it is, or stands in.
    statement: Value,
    /// Only the invocations with a lower index make it.
    invocations: i64,
    /// All of those do.
    is_certain: bool,
    /// Which of the stretch's arrays it reaches, and how many slots beyond the invocation's own.
    place: Option<(usize, i64)>,
}

#[derive(Default)]
struct Stretch {
    slots: ArrayVec<Slot, MOST_SLOTS>,
    visits: Vec<Visit>,
    statements: Vec<Value>,
}

/// What becomes of an instruction. Copies are numbered through all the stretches.
#[derive(Clone, Copy)]
enum Fate {
    Store { copy: usize, stays: bool },
    Load { copy: usize, distance: i64, statement: Value },
    Dropped,
}

struct Planner<'a> {
    function: &'a Function,
    structure: Structure,
    workgroup: [u32; 3],
    fates: BTreeMap<Value, Fate>,
}

/// Says whether anything changed.
pub fn shuffle_reductions(shader: &mut Shader) -> bool {
    let _span = tracing::info_span!("shuffle_reductions").entered();
    let (function, workgroup) = (&shader.main, shader.workgroup_size);
    let invocations = workgroup.iter().fold(1, |product: u32, &size| product.saturating_mul(size));
    if shader.shared_bytes == 0 || !(1..=MOST_INVOCATIONS).contains(&invocations) || !function.any(is_barrier) {
        return false;
    }
    let mut planner = Planner { function, structure: Structure::of(function), workgroup, fates: BTreeMap::new() };
    let stretches = planner.stretches();
    let mut slots = Vec::new();
    for stretch in &stretches {
        planner.forward_loads(stretch, slots.len());
        slots.extend(stretch.slots.iter().copied());
    }
    let mut first_copy = 0;
    for stretch in &stretches {
        planner.drop_stores(stretch, first_copy);
        planner.drop_barriers(stretch);
        first_copy += stretch.slots.len();
    }
    let fates = planner.fates;
    if fates.is_empty() {
        return false;
    }
    let copies: Vec<VarId> = slots.iter().map(|slot| slot.declare_copy(shader)).collect();
    apply(&mut shader.main, &fates, &copies);
    promote(shader)
}

fn is_barrier(op: &Op) -> bool {
    matches!(op, Op::Barrier(barrier) if barrier.workgroup)
}

impl Planner<'_> {
    /// Those in which some load can take a copy.
    fn stretches(&self) -> Vec<Stretch> {
        let (mut found, mut divergence, mut position) = (Vec::new(), None, Value::new(0));
        while position.index() < self.function.len() && found.len() < MOST_STRETCHES {
            let starts = self.access(position).is_some_and(|access| access.writes && access.slot.is_some());
            let stretch = if starts { self.stretch_from(position) } else { Stretch::default() };
            let start = position;
            position = stretch.statements.last().map_or(after(start, 1), |&last| self.end_of(last));
            let has_barrier = stretch.statements.iter().any(|&value| is_barrier(&self.function[value].op));
            if has_barrier && stretch.visits.iter().any(|visit| self.distance_in_subgroup(&stretch, visit).is_some()) {
                // A shuffle needs the neighbour, even where a shader lets invocations leave before a barrier.
                let divergence = divergence.get_or_insert_with(|| Divergence::of(self.function, |_| None));
                if self.around(start).all(|index| !divergence.lanes_part(self.structure.constructs[index].opener)) {
                    found.push(stretch);
                }
            }
        }
        found
    }

    fn invocations(&self) -> i64 {
        self.workgroup.iter().map(|&size| i64::from(size)).product()
    }

    fn access(&self, value: Value) -> Option<SharedAccess> {
        SharedAccess::of(self.function, value, self.workgroup)
    }

    fn around(&self, value: Value) -> impl Iterator<Item = usize> {
        core::iter::successors(self.structure.owner(value), |&index| self.structure.constructs[index].parent)
    }

    /// The instruction that follows a statement.
    fn end_of(&self, statement: Value) -> Value {
        after(if self.function[statement].op == Op::If { self.structure.at(statement).end } else { statement }, 1)
    }

    fn stretch_from(&self, mut statement: Value) -> Stretch {
        let mut stretch = Stretch::default();
        while let Some(visits) = self.visits_in(statement, &mut stretch.slots) {
            stretch.visits.extend(visits);
            stretch.statements.push(statement);
            statement = self.end_of(statement);
        }
        stretch
    }

    /// `None` if the statement cannot be part of a stretch.
    fn visits_in(&self, statement: Value, slots: &mut ArrayVec<Slot, MOST_SLOTS>) -> Option<Vec<Visit>> {
        let (function, mut visits) = (self.function, Vec::new());
        let everyone = self.invocations();
        let is_if = function[statement].op == Op::If;
        let guard = is_if.then(|| self.bound_of(function.args(statement)[0])).flatten();
        for value in span(statement, self.end_of(statement)) {
            match function[value].op {
                Op::Exit(target) if is_if && target >= statement => {}
                Op::If | Op::Else | Op::End if is_if => {}
                Op::Barrier(_) if is_if => return None,
                Op::Phi => {}
                ref op if op.effects() == Effects::Control => return None,
                _ => {}
            }
            let Some(access) = self.access(value) else { continue };
            let bound = guard.filter(|_| value < self.structure.at(statement).middle);
            let is_certain = !is_if || bound.is_some() && self.is_always_reached(value, statement);
            let invocations = bound.map_or(everyone, |bound| bound.min(everyone));
            let slot = access.slot.or_else(|| self.first_slot(value, slots).filter(|_| invocations == 1));
            let mut place = slot.and_then(|slot| place_of(slot, slots));
            if access.writes {
                let is_own = |&(_, distance): &(usize, i64)| distance == 0;
                let reach = |slot: &Slot| slot.base..slot.base + slot.stride * everyone;
                place = place.filter(is_own);
                let mut others = slots.iter().enumerate().filter(|&(index, _)| Some((index, 0)) != place);
                if others.any(|(_, other)| access.disturbs(*other, &reach(other))) {
                    return None;
                }
                if let (None, Some(slot), false) = (place, access.slot, is_if) {
                    place = slots.try_push(slot).ok().map(|()| (slots.len() - 1, 0));
                }
            }
            visits.push(Visit { value, statement, invocations, is_certain, place });
        }
        Some(visits)
    }

    /// Whether all that enter the first arm of the `if` come to this instruction in it.
    fn is_always_reached(&self, value: Value, opener: Value) -> bool {
        let index = self.structure.index(opener);
        self.structure.owner(value) == Some(index) && self.structure.jumps_to(index).all(|jump| jump > value)
    }

    /// The `n` of a condition that holds for just the first `n` invocations.
    fn bound_of(&self, condition: Value) -> Option<i64> {
        let (op, &[index, limit]) = self.function.alu(condition)? else { return None };
        let limit = self.function.constant(limit).filter(|_| is_own_index(self.function, index, self.workgroup))?;
        match (op, limit) {
            (AluOp::Ult | AluOp::Ilt, 1..0x10000) => Some(limit as i64),
            (AluOp::Ieq, 0) => Some(1),
            _ => None,
        }
    }

    /// The bytes of a plain access at a constant offset, and its type.
    fn fixed_bytes(&self, value: Value) -> Option<(Range<i64>, Type)> {
        let args = self.function.args(value);
        let (memory, ty) = match self.function[value].op {
            Op::Load(memory) => (memory, self.function[value].ty),
            Op::Store(memory) => (memory, self.function[args[0]].ty),
            _ => return None,
        };
        let is_whole = args.len() == 1 || memory.write_mask.trailing_ones() >= ty.components.into();
        let start = i64::from(memory.base.wrapping_add(self.function.constant(args[args.len() - 1])? as u32));
        let is_plain = is_whole && ty.bits == 32 && !memory.access.contains(Access::VOLATILE);
        is_plain.then(|| (start..start + 4 * i64::from(ty.components), ty))
    }

    /// An access at a constant offset, as the first invocation sees it: a slot of one of the arrays.
    fn first_slot(&self, value: Value, slots: &[Slot]) -> Option<Slot> {
        let (bytes, ty) = self.fixed_bytes(value)?;
        let mut views = slots.iter().map(|slot| Slot { base: bytes.start, ty, ..*slot });
        views.find(|&view| place_of(view, slots).is_some())
    }

    /// How many lanes ahead the copy is that a load could take.
    fn distance_in_subgroup(&self, stretch: &Stretch, load: &Visit) -> Option<i64> {
        let (_, distance) = load.place.filter(|_| matches!(self.function[load.value].op, Op::Load(_)))?;
        // The shuffle comes ahead of the statement, so it would miss a store in that.
        let earlier = stretch.visits[..stretch.visits.partition_point(|visit| visit.value < load.value)].iter();
        let mut earlier = earlier.rev().take_while(|visit| visit.statement == load.statement);
        let is_store = |visit: &Visit| matches!(self.function[visit.value].op, Op::Store(_));
        let mut is_stale =
            || earlier.any(|visit| is_store(visit) && visit.place == load.place.map(|(array, _)| (array, 0)));
        (distance == 0 || load.invocations + distance <= self.invocations().min(SUBGROUP) && !is_stale())
            .then_some(distance)
    }

    fn forward_loads(&mut self, stretch: &Stretch, first_copy: usize) {
        for visit in &stretch.visits {
            if let (Some(distance), Some((array, _))) = (self.distance_in_subgroup(stretch, visit), visit.place) {
                let fate = Fate::Load { copy: first_copy + array, distance, statement: visit.statement };
                self.fates.insert(visit.value, fate);
            }
        }
    }

    /// A bit for each of the first subgroup's slots that an instruction may still read from memory, and one for the rest.
    fn slots_read(&self, value: Value, slot: Slot) -> u32 {
        let is_read = !matches!(self.function[value].op, Op::Store(_)) && !self.fates.contains_key(&value);
        let Some(access) = is_read.then(|| self.access(value)).flatten() else { return 0 };
        let bytes = self.fixed_bytes(value).map_or(access.reach, |(bytes, _)| bytes);
        let start = |lane: i64| slot.base + slot.stride * lane;
        let last = |lane: i64| if lane < SUBGROUP { lane } else { self.invocations() - 1 };
        let is_read = |&lane: &i64| start(lane) < bytes.end && bytes.start < start(last(lane)) + slot.bytes();
        (0..=SUBGROUP).filter(is_read).map(|lane| 1 << lane).sum()
    }

    /// The instructions that may run after a stretch, and some that cannot.
    fn later_than(&self, stretch: &Stretch) -> impl Iterator<Item = Value> {
        let first = stretch.statements[0];
        let outermost_loop =
            self.around(first).filter_map(|index| self.structure.constructs[index].innermost_loop).last();
        let start = match outermost_loop {
            Some(index) => self.structure.constructs[index].opener,
            None => self.end_of(stretch.statements[stretch.statements.len() - 1]),
        };
        core::iter::successors(Some(start), move |&value| {
            let is_other_arm = outermost_loop.is_none()
                && self.function[value].op == Op::Else
                && self.structure.at(value).opener < first;
            let next = if is_other_arm { self.structure.at(value).end } else { after(value, 1) };
            (next.index() < self.function.len()).then_some(next)
        })
    }

    /// Walks back through the stretch, with the slots that may yet be read.
    fn drop_stores(&mut self, stretch: &Stretch, first_copy: usize) {
        for (array, &slot) in stretch.slots.iter().enumerate() {
            let mut wanted = self.later_than(stretch).fold(0, |wanted, value| wanted | self.slots_read(value, slot));
            for visit in stretch.visits.iter().rev() {
                wanted |= self.slots_read(visit.value, slot);
                if visit.place == Some((array, 0)) && matches!(self.function[visit.value].op, Op::Store(_)) {
                    let first = |count: i64| (1 << count) - 1;
                    let stays = wanted & first(visit.invocations.min(SUBGROUP + 1)) != 0;
                    self.fates.insert(visit.value, Fate::Store { copy: first_copy + array, stays });
                    wanted &= !first(if visit.is_certain { visit.invocations.min(SUBGROUP) } else { 0 });
                }
            }
        }
    }

    fn drop_barriers(&mut self, stretch: &Stretch) {
        let mut is_needed = true;
        for value in span(stretch.statements[0], self.end_of(stretch.statements[stretch.statements.len() - 1])) {
            match (&self.function[value].op, self.fates.get(&value)) {
                (op, _) if is_barrier(op) => {
                    if !core::mem::take(&mut is_needed) {
                        self.fates.insert(value, Fate::Dropped);
                    }
                }
                (_, Some(Fate::Load { .. } | Fate::Store { stays: false, .. })) | (Op::Barrier(_) | Op::Phi, _) => {}
                (Op::Load(memory), _) if matches!(memory.space, Space::Push | Space::Ubo) => {}
                (op, _) => is_needed |= !matches!(op.effects(), Effects::Pure | Effects::Control),
            }
        }
    }
}

/// Which array a slot is in, and how many elements beyond the invocation's own it is, if that is less than a subgroup.
fn place_of(slot: Slot, slots: &[Slot]) -> Option<(usize, i64)> {
    let distance = |own: &Slot| {
        let bytes = slot.base - own.base;
        let is_element = (own.stride, own.ty) == (slot.stride, slot.ty) && bytes % own.stride == 0;
        Some(bytes / own.stride).filter(|distance| is_element && (0..SUBGROUP).contains(distance))
    };
    slots.iter().enumerate().filter_map(|(array, own)| Some((array, distance(own)?))).min_by_key(|place| place.1)
}

fn apply(function: &mut Function, fates: &BTreeMap<Value, Fate>, copies: &[VarId]) {
    let mut shuffled = BTreeMap::new();
    let mut shuffles = fates
        .iter()
        .filter_map(|(&load, fate)| match *fate {
            Fate::Load { copy, distance: distance @ 1.., statement } => Some((statement, load, copies[copy], distance)),
            _ => None,
        })
        .peekable();
    rewrite(function, |out, inst, args| {
        while let Some((_, load, copy, distance)) = shuffles.next_if(|shuffle| shuffle.0 == out.current) {
            let own = read_copy(out, copy, out.old[load].ty);
            shuffled.insert(load, from_lane_ahead(out, own, distance));
        }
        match (fates.get(&out.current), inst.op) {
            (Some(&Fate::Load { copy, distance: 0, .. }), _) => Step::Replace(read_copy(out, copies[copy], inst.ty)),
            (Some(Fate::Load { .. }), _) => Step::Replace(shuffled[&out.current]),
            (Some(&Fate::Store { copy, stays }), Op::Store(memory)) => {
                let variable = out.emit(Op::Var(copies[copy]), Type::B32, &[]);
                out.effect(Op::StoreVar { write_mask: memory.write_mask }, &[variable, args[0]]);
                if stays { Step::Keep } else { Step::Drop }
            }
            (Some(_), _) => Step::Drop,
            (None, _) => Step::Keep,
        }
    });
}

fn read_copy(out: &mut Rewriter<'_>, copy: VarId, ty: Type) -> Value {
    let variable = out.emit(Op::Var(copy), Type::B32, &[]);
    out.emit(Op::LoadVar, ty, &[variable])
}

fn from_lane_ahead(out: &mut Rewriter<'_>, vector: Value, distance: i64) -> Value {
    let lane = out.emit(Op::System(SystemValue::SubgroupInvocation, 0), Type::B32, &[]);
    let ahead = out.with_constant(AluOp::Iadd, lane, distance as u64);
    let source = out.with_constant(AluOp::And, ahead, SUBGROUP as u64 - 1);
    let components = out.ty(vector).components;
    let shuffle = |component| {
        let word = out.extract(vector, component);
        out.emit(Op::Subgroup(SubgroupOp::Shuffle), Type::B32, &[word, source])
    };
    let words: ArrayVec<Value, 4> = (0..components).map(shuffle).collect();
    out.vec(&words)
}
