//! Finds the values that are linear in a loop's counter, and chooses those that are worth stepping.
//!
//! A *chain* leads from a counter through sums and products with invariants. Each link grows by a fixed amount in every
//! iteration, its *pace*, which is known as a product. A link that is read by anything but another link is an *end*.
//!
//! ```text
//! k                    pace 1
//! k * n                pace n
//! (k * n + x) << 2     pace 4 * n, an end if a load reads it
//! ```

use super::SimpleLoop;
use crate::cost::{cost, is_fixed};
use crate::motion::Pressure;
use crate::structure::Structure;
use alloc::{vec, vec::Vec};
use arrayvec::ArrayVec;
use qpuc_ir::{AluOp, Function, MachineOp, Marks, Op, PrimaryMap, Type, Value};

/// What stepping costs beyond one addition for each end: the step, and often a move.
const COST_OF_A_PHI: u32 = 2;
/// Each holds a register, and another for its step.
const MOST_NEW_PHIS: usize = 4;
/// Each holds a register.
const MOST_ENDS: usize = 8;
/// The registers that an innermost loop may take beyond its budget. What its chains read can then wait elsewhere.
const INNERMOST_CREDIT: i32 = 3;
const LONGEST_CHAIN: u8 = 12;
/// How many operations deep an invariant may be that is still inside its loop.
const DEEPEST_INVARIANT: u8 = 6;

/// A factor of a pace. Each arm has its own instruction for a uniform, so those go by their number.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Factor {
    Uniform(u32),
    Other(Value),
}

#[derive(Clone, Default, PartialEq)]
struct Pace {
    constant: u32,
    /// Sorted.
    factors: ArrayVec<Factor, 3>,
}

impl Pace {
    fn times(mut self, function: &Function, factor: Value) -> Option<Self> {
        match function[factor].op {
            Op::Const(bits) => self.constant = self.constant.wrapping_mul(bits as u32),
            Op::Machine(MachineOp::Uniform(index)) => self.factors.try_push(Factor::Uniform(index)).ok()?,
            _ => self.factors.try_push(Factor::Other(factor)).ok()?,
        }
        qpuc_ir::sort(&mut self.factors);
        Some(self)
    }

    /// The pace of the result of an operation on a value that has this pace and on an invariant.
    fn after(self, function: &Function, op: AluOp, invariant: Value) -> Option<Self> {
        let constant = function.constant(invariant).map(|bits| bits as u32);
        match op {
            AluOp::Imul => self.times(function, invariant),
            AluOp::Shl => Some(Self { constant: self.constant.checked_shl(constant?)?, ..self }),
            // Rounding down to a multiple of a power of two keeps a pace that is such a multiple.
            AluOp::And => constant
                .filter(|mask| mask.wrapping_neg().is_power_of_two() && self.constant & !mask == 0)
                .map(|_| self),
            _ => Some(self),
        }
    }
}

struct Link {
    value: Value,
    /// The counter's loop.
    construct: usize,
    /// The link before it; none for the counter itself.
    from: Option<usize>,
    pace: Pace,
    length: u8,
    /// How many of its readers are links.
    followers: u32,
    /// How many of those only add a fixed offset.
    offsets: u32,
}

pub struct Chains {
    links: Vec<Link>,
    link_of: PrimaryMap<Value, Option<u32>>,
    /// How many operations of a value are inside the loop around it, at most, if it is an invariant of that loop.
    depths: PrimaryMap<Value, Option<u8>>,
}

pub struct End<'a> {
    value: Value,
    construct: usize,
    pace: &'a Pace,
    /// The operations that an iteration would be spared.
    gain: u32,
    /// It would not take the place of an invariant that only its chain reads.
    needs_a_register: bool,
}

/// Ends of one loop that have the same pace, and so stay a fixed distance apart.
pub type Family = ArrayVec<Value, MOST_ENDS>;

/// A counter's step, if it is the same in every iteration.
pub fn step_of(of: SimpleLoop<'_>, phi: Value, next: Value) -> Option<Value> {
    let (AluOp::Iadd, &[a, b]) = of.function.alu(next)? else { return None };
    let step = [(a, b), (b, a)].into_iter().find(|&(counter, _)| counter == phi)?.1;
    let is_invariant = step < of.construct().opener || is_fixed(&of.function[step].op);
    (of.function[phi].ty == Type::B32 && is_invariant).then_some(step)
}

impl Chains {
    pub fn of(function: &Function, structure: &Structure) -> Self {
        let mut chains = Self { links: Vec::new(), link_of: function.table(None), depths: function.table(None) };
        for of in structure.loops().filter_map(|(index, _)| SimpleLoop::new(function, structure, index)) {
            for (phi, _, next) in of.phis() {
                let unit = Pace { constant: 1, ..Pace::default() };
                if let Some(pace) = step_of(of, phi, next).and_then(|step| unit.times(function, step)) {
                    chains.add(phi, of.index, None, pace);
                }
            }
        }
        for value in function.values() {
            let (Some((op, args)), Some(around)) = (function.alu(value), structure.loop_around(value)) else {
                continue;
            };
            let opener = structure.constructs[around].opener;
            let depth_of = |arg: Value| match chains.depths[arg] {
                _ if arg < opener || is_fixed(&function[arg].op) => Some(0),
                depth => depth,
            };
            let deepest = args.iter().try_fold(0, |deepest, &arg| Some(depth_of(arg)?.max(deepest)));
            let orders = match (op, args) {
                (AluOp::Iadd | AluOp::Imul | AluOp::And, &[a, b]) => [Some((a, b)), Some((b, a))],
                (AluOp::Isub | AluOp::Shl, &[a, b]) => [Some((a, b)), None],
                _ => [None; 2],
            };
            let link = orders.into_iter().flatten().find_map(|(from, other)| {
                let from = depth_of(other).and(chains.link_of[from])? as usize;
                let source = Some(&chains.links[from]).filter(|it| it.construct == around && it.length < LONGEST_CHAIN);
                Some((from, other, source?.pace.clone().after(function, op, other)?))
            });
            chains.depths[value] = deepest.map(|depth| depth + 1).filter(|&depth| depth <= DEEPEST_INVARIANT);
            if let Some((from, other, pace)) = link {
                chains.add(value, around, Some(from), pace);
                chains.links[from].followers += 1;
                chains.links[from].offsets += u32::from(op == AluOp::Iadd && is_fixed(&function[other].op));
            }
        }
        chains
    }

    fn add(&mut self, value: Value, construct: usize, from: Option<usize>, pace: Pace) {
        let length = from.map_or(0, |from| self.links[from].length + 1);
        self.link_of[value] = Some(self.links.len() as u32);
        self.links.push(Link { value, construct, from, pace, length, followers: 0, offsets: 0 });
    }

    /// The operand through which a link depends on its counter; none for the counter itself.
    pub fn source(&self, link: Value) -> Option<Value> {
        self.links[self.link_of[link]? as usize].from.map(|from| self.links[from].value)
    }

    /// The ends whose stepping would save something, in order.
    pub fn ends(&self, function: &Function, structure: &Structure) -> Vec<End<'_>> {
        let (uses, mut ends) = (function.use_counts(), Vec::new());
        let mut addresses = Marks::new(function.len());
        for (value, inst) in function.iter() {
            if let Op::Machine(MachineOp::Load { .. } | MachineOp::Store { .. } | MachineOp::Atomic(_)) = inst.op {
                addresses.insert(function.args(value)[0]);
            }
        }
        // By link: each follower's share of the work, and of the registers, that would go if none needed it.
        let mut shares: Vec<(u32, i32)> = Vec::with_capacity(self.links.len());
        for link in &self.links {
            let Some((from, args)) = link.from.map(|from| (from, function.args(link.value))) else {
                shares.push((0, 0));
                continue;
            };
            let opener = structure.constructs[link.construct].opener;
            let is_freed = |&arg: &Value| arg < opener && uses[arg] == 1 && !is_fixed(&function[arg].op);
            let saving = shares[from].0 + cost(function, link.value);
            let freed = shares[from].1 + i32::from(args.iter().any(is_freed));
            // An access adds a fixed offset for nothing, so a link that has several is the end that they share.
            let is_end = uses[link.value] > link.followers || link.offsets > 1;
            let followers = link.followers.max(1);
            shares.push(if is_end { (0, 0) } else { (saving / followers, freed / followers as i32) });
            let is_address = addresses.contains(link.value) || link.offsets > 1;
            if is_end && saving >= if is_address { 2 } else { 3 } {
                let (value, construct, pace) = (link.value, link.construct, &link.pace);
                ends.push(End { value, construct, pace, gain: saving - 1, needs_a_register: freed == 0 });
            }
        }
        ends
    }
}

/// By construct: the ends to step.
pub fn choose(ends: &[End<'_>], function: &Function, structure: &Structure) -> Vec<Vec<Family>> {
    let mut found: Vec<Vec<(&Pace, u32, Family)>> = vec![Vec::new(); structure.constructs.len()];
    let mut room: Vec<i32> = Pressure::of(function, structure).spare;
    let mut holds_a_loop = vec![false; room.len()];
    structure.loops().filter_map(|(index, _)| structure.outer_loop(index)).for_each(|outer| holds_a_loop[outer] = true);
    for (room, holds_a_loop) in room.iter_mut().zip(holds_a_loop) {
        *room = if holds_a_loop { *room } else { INNERMOST_CREDIT + (*room).max(0) };
    }
    for end in ends {
        let (families, room) = (&mut found[end.construct], &mut room[end.construct]);
        let taken: usize = families.iter().map(|(.., family)| family.len()).sum();
        if taken == MOST_ENDS || end.needs_a_register && *room <= 0 {
            continue;
        }
        *room -= i32::from(end.needs_a_register);
        match families.iter_mut().find(|(pace, ..)| *pace == end.pace) {
            Some((_, gain, family)) => {
                *gain += end.gain;
                family.push(end.value);
            }
            None => families.push((end.pace, end.gain, Family::from_iter([end.value]))),
        }
    }
    let worth_a_phi = |families: Vec<(&Pace, u32, Family)>| {
        let families = families.into_iter().filter(|&(_, gain, _)| gain >= COST_OF_A_PHI);
        families.map(|(.., family)| family).take(MOST_NEW_PHIS).collect()
    };
    found.into_iter().map(worth_a_phi).collect()
}
