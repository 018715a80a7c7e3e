//! Chooses the loops to unroll, inner ones first, so that each is judged at the size that it will have. The
//! simplifier does the copying.

use super::trips::{TripCounter, Trips};
use super::{Counter, SimpleLoop};
use crate::Abilities;
use crate::cost::{BRANCH, cost};
use crate::fold::Setting;
use crate::structure::{Structure, after, span};
use alloc::{vec, vec::Vec};
use qpuc_ir::{AluOp, Effects, EntityRef, Function, Mode, Op, PrimaryMap, Shader, Space, Value};

/// The most code for which a loop is unrolled when that lets an array live in registers.
const MOST_FOR_AN_ARRAY: u32 = 3000;
/// The most iterations and the most code, when it only saves time.
const MOST_FOR_SPEED: (u32, u32) = (16, 256);
/// The code that a copy may take for each operation that it saves.
const CODE_PER_SAVING: u32 = 3;
/// The most code, and the code for each saving, in a loop with a barrier. Such are the stages of a reduction, a scan or
/// a transform, in each of which the whole workgroup waits for the arithmetic on the counter.
const FOR_STAGES: (u32, u32) = (512, 4);
/// What is saved when a lookup shares its wait with those of other iterations.
const SHARED_WAIT: u32 = 2;
/// What a loop spends in each iteration on its mask, when the lanes do not share its counter.
const MASKING: u32 = 4;
/// What is saved when an access to an array gets a constant index.
const INDEXED_ACCESS: u32 = 8;
/// The invariant work whose results could wait in registers. A loop repeats the rest, which its copies would share.
const HOISTABLE: u32 = 64;
/// Fewer copies than this share too little to be worth their code.
const FEWEST_SHARING: u32 = 4;
/// No function is unrolled beyond this many instructions.
const LARGEST_FUNCTION: usize = 100_000;
/// A loop with more levels of loops inside it is not examined, which bounds the walks over each instruction.
const TALLEST: u8 = 6;

/// By construct: how many copies of its body are to be put in line. Empty if there are none at all.
pub fn plan_unrolling(shader: &Shader, setting: Setting, abilities: Abilities) -> Vec<u32> {
    let _span = tracing::info_span!("plan_unrolling").entered();
    let function = &shader.main;
    let structure = Structure::of(function);
    let mut counter = TripCounter::new(function, setting.workgroup_size);
    let mut loops = vec![Loop::default(); structure.constructs.len()];
    for (index, _) in structure.loops().rev() {
        let simple = SimpleLoop::new(function, &structure, index).filter(|_| loops[index].height < TALLEST);
        loops[index].counted = simple.and_then(|simple| Some((simple, counter.count(simple)?)));
        if let Some(outer) = structure.outer_loop(index) {
            loops[outer].height = loops[outer].height.max(loops[index].height.saturating_add(1));
        }
    }
    if loops.iter().all(|found| found.counted.is_none()) {
        return Vec::new();
    }
    find_indexing_loops(shader, &structure, &counter, abilities, &mut loops);

    let (classes, times) = (function.table(Class::Fixed), function.table(1));
    let mut planner = Planner { function, counter, classes, times };
    let mut copies = vec![0; loops.len()];
    let mut room = LARGEST_FUNCTION.saturating_sub(function.len());
    for (index, construct) in structure.loops().rev() {
        let found = loops[index];
        let length = construct.end.index() - construct.opener.index() + found.growth;
        let mut growth = found.growth;
        if let Some((of, trips)) = found.counted.filter(|(_, trips)| trips.starts as usize * length <= room) {
            if planner.pays(of, trips, &found) {
                let added = trips.starts as usize * length;
                (copies[index], room, growth) = (trips.starts, room - added, growth + added);
                tracing::debug!("the loop at %{} is unrolled into {} copies", construct.opener.index(), trips.starts);
            } else {
                tracing::debug!(
                    "the loop at %{} is kept: {} copies would not pay",
                    construct.opener.index(),
                    trips.starts
                );
            }
        }
        if let Some(outer) = structure.outer_loop(index) {
            loops[outer].growth += growth;
            loops[outer].holds_a_loop |= found.holds_a_loop || copies[index] == 0;
        }
    }
    if copies.iter().all(|&count| count == 0) { Vec::new() } else { copies }
}

#[derive(Clone, Copy, Default)]
struct Loop<'a> {
    counted: Option<(SimpleLoop<'a>, Trips)>,
    /// The levels of loops inside it.
    height: u8,
    /// Some index that had better be a constant depends on its counter, and otherwise only on those of counted loops.
    indexes: bool,
    /// One such index is a descriptor's, which the GPU cannot choose at run time.
    must_unroll: bool,
    /// One of the loops inside it stays a loop.
    holds_a_loop: bool,
    /// The instructions that unrolling those loops adds.
    growth: usize,
}

fn find_indexing_loops(
    shader: &Shader,
    structure: &Structure,
    counter: &TripCounter<'_>,
    abilities: Abilities,
    loops: &mut [Loop<'_>],
) {
    let function = &shader.main;
    let around = |value| core::iter::successors(structure.loop_around(value), |&index| structure.outer_loop(index));
    // For what depends on counters alone: a bit for the height of each one's loop.
    let mut counters: PrimaryMap<Value, Option<u8>> = PrimaryMap::with_capacity(function.len());
    for (value, inst) in function.iter() {
        let args = function.args(value);
        counters.push(match inst.op {
            Op::Const(_) => Some(0),
            Op::Phi if counter.is_constant_phi(value) => around(value).next().map(|index| 1 << loops[index].height),
            Op::Alu(_) => args.iter().try_fold(0, |heights, &arg| Some(heights | counters[arg]?)),
            _ => None,
        });
        let is_index = matches!(inst.op, Op::Index | Op::Resource(_) | Op::LoadIo(_) | Op::StoreIo(_));
        let Some(heights @ 1..) = args.last().filter(|_| is_index).and_then(|&index| counters[index]) else {
            continue;
        };
        if !matches!(inst.op, Op::Index) || indexes_a_local(shader, value) {
            for index in around(value).take(TALLEST.into()) {
                if heights.checked_shr(loops[index].height.into()).is_some_and(|bit| bit & 1 != 0) {
                    loops[index].indexes = true;
                    loops[index].must_unroll |= matches!(inst.op, Op::Resource(_)) && !abilities.descriptor_indexing;
                }
            }
        }
    }
}

fn indexes_a_local(shader: &Shader, link: Value) -> bool {
    let function = &shader.main;
    let root = core::iter::successors(Some(link), |&link| function.args(link).first().copied()).last();
    matches!(root.map(|root| function[root].op), Some(Op::Var(id)) if shader.variables[id].mode == Mode::Local)
}

/// What becomes of an instruction when its loop is unrolled.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Class {
    /// It is the same in every iteration, so all copies share it.
    Fixed,
    /// It folds away.
    Constant,
    /// It is one shared value plus a constant, which an address takes over.
    Stepped,
    Copied,
}

struct Planner<'a> {
    function: &'a Function,
    counter: TripCounter<'a>,
    /// For the loop in hand.
    classes: PrimaryMap<Value, Class>,
    /// How many of each instruction there will be, once the loops chosen so far are unrolled.
    times: PrimaryMap<Value, u32>,
}

impl Planner<'_> {
    /// If it does, counts the copies in.
    fn pays(&mut self, of: SimpleLoop<'_>, trips: Trips, found: &Loop<'_>) -> bool {
        let (function, construct) = (self.function, of.construct());
        for (column, (phi, ..)) in of.phis().enumerate() {
            self.classes[phi] = match Counter::new(of, phi, column) {
                _ if self.counter.is_constant_phi(phi) => Class::Constant,
                Some(_) => Class::Stepped,
                None => Class::Copied,
            };
        }
        let body = span(after(construct.opener, 1 + of.phis().count()), construct.end);
        // The work of one iteration as a loop and as a copy, its lookups, its accesses to arrays, and its invariant work.
        let (mut rolled, mut each, mut waits, mut indexed, mut fixed) = (0, 0, 0, 0, 0u32);
        for value in body {
            let is_overhead = value == trips.test || value == of.back_edge;
            let class = if is_overhead { Class::Constant } else { self.classify(value, construct.opener) };
            self.classes[value] = class;
            let times = self.times[value];
            *(if class == Class::Fixed { &mut fixed } else { &mut rolled }) += times * cost(function, value);
            if class == Class::Copied {
                each += times * self.cost_of_copy(value, construct.opener);
                waits += times * u32::from(matches!(function[value].op, Op::Load(_) | Op::Image(_)));
                let is_access = matches!(function[value].op, Op::LoadVar | Op::StoreVar { .. } | Op::Resource(_));
                let moves = || self.class_of(function.args(value)[0], construct.opener) != Class::Fixed;
                indexed += times * u32::from(is_access && moves());
            }
        }
        // The test and the way back become one branch.
        let rolled = rolled.saturating_sub(BRANCH);
        // The last copy of a loop that tests first is only its test.
        let tests_first = trips.test.index() * 2 < construct.opener.index() + of.last().index();
        let iterations = trips.starts - u32::from(tests_first && trips.starts > 1);
        let is_masked = !of.phis().any(|(phi, ..)| self.counter.is_constant_phi(phi));
        let saved = rolled.saturating_sub(each) + SHARED_WAIT * waits + MASKING * u32::from(is_masked);
        let has_barrier =
            of.top_level().any(|value| matches!(function[value].op, Op::Barrier(barrier) if barrier.workgroup));
        let (most_code, per_saving) = if has_barrier { FOR_STAGES } else { (MOST_FOR_SPEED.1, CODE_PER_SAVING) };
        let (code, is_worth) = (iterations * each, |saved| each <= per_saving * saved);
        let is_short = code <= most_code;
        let shared = if iterations >= FEWEST_SHARING { fixed.saturating_sub(HOISTABLE) } else { 0 };
        let saved_on_arrays = saved + INDEXED_ACCESS * indexed + shared;
        let pays = iterations <= 1
            || found.must_unroll
            || code <= rolled + BRANCH / 2
            || found.indexes && (is_short || code <= MOST_FOR_AN_ARRAY && is_worth(saved_on_arrays))
            || !found.holds_a_loop && iterations <= MOST_FOR_SPEED.0 && is_short && is_worth(saved);
        if pays {
            self.classes[construct.opener] = Class::Constant;
            for value in span(construct.opener, construct.end) {
                self.times[value] *= match self.classes[value] {
                    Class::Constant => 0,
                    Class::Fixed | Class::Stepped => 1,
                    Class::Copied => iterations,
                };
            }
        }
        pays
    }

    fn class_of(&self, value: Value, opener: Value) -> Class {
        if value < opener { Class::Fixed } else { self.classes[value] }
    }

    fn classify(&self, value: Value, opener: Value) -> Class {
        let (op, args) = (&self.function[value].op, self.function.args(value));
        // What an inner loop's copies have folded is as good as a constant.
        let is_literal = |arg: &Value| self.function.constant(*arg).is_some() || self.times[*arg] == 0;
        let is_constant = |arg: &Value| is_literal(arg) || self.class_of(*arg, opener) == Class::Constant;
        match (op, args.iter().map(|&arg| self.class_of(arg, opener)).max().unwrap_or(Class::Fixed)) {
            _ if self.times[value] == 0 => Class::Fixed,
            (_, Class::Fixed) if op.effects() <= Effects::Guarded => Class::Fixed,
            (Op::Alu(_) | Op::If, Class::Constant) if args.iter().all(is_constant) => Class::Constant,
            (Op::Alu(AluOp::Iadd | AluOp::Isub), Class::Constant | Class::Stepped) => Class::Stepped,
            (Op::Alu(AluOp::Imul | AluOp::Shl), Class::Stepped) if is_literal(&args[1]) => Class::Stepped,
            _ => Class::Copied,
        }
    }

    fn cost_of_copy(&self, value: Value, opener: Value) -> u32 {
        let (inst, args) = (&self.function[value], self.function.args(value));
        let last = args.last().map(|&last| self.class_of(last, opener));
        match inst.op {
            // At a constant offset, the words come through the uniform stream.
            Op::Load(memory) if matches!(memory.space, Space::Ubo | Space::Push) && last == Some(Class::Constant) => {
                inst.ty.components.into()
            }
            Op::Alu(_) => {
                let sums = args.iter().filter(|&&arg| self.class_of(arg, opener) == Class::Stepped);
                cost(self.function, value) + sums.count() as u32
            }
            _ => cost(self.function, value),
        }
    }
}
