//! `skip_zeroed`: branches round work whose result is about to be multiplied by zero in every lane.
//!
//! A shape is given smooth edges by a *coverage*: a distance over the size of a pixel, clamped between 0 and 1. It is
//! at one of those bounds everywhere but at the very edge. A coverage and a bound are a *gate*, which is *shut* in the
//! lanes that are at the bound. Other clamps are left alone, as many never bite, and the branch would be wasted.
//!
//! **Invariant.** The work runs in all lanes unless the gate is shut in all, so it needs no mask. Where it is skipped,
//! each result is what it would have been, but for NaN, infinity, the sign of zero and a blend's rounding.
//!
//! ```text
//! inside = clamp(d / fwidth(d), 0, 1)        inside = clamp(d / fwidth(d), 0, 1)
//! shadow = ...                         =>    if any(inside != 1)
//! colour = fill + shadow * (1 - inside)        shadow = ...
//!                                              exit fill + shadow * (1 - inside)
//!                                            else
//!                                              exit fill
//! ```

mod gates;

use alloc::vec::Vec;
use core::ops::RangeInclusive;
use gates::{Analysis, Gate, Gates};
use qpuc_ir::{AluOp, Builder, Emit, Function, Marks, Op, PrimaryMap, Shader, SubgroupOp, Type, Value};
use qpuc_opt::cost;

/// The test and the branch take some eight instructions. This much work repays them if a third of the threads skip it.
const WORTH_SKIPPING: u32 = 40;

/// The work that one gate can skip, which is gathered at the end of its span.
struct Region {
    gate: Gate,
    bit: Gates,
    span: RangeInclusive<Value>,
    work: u32,
    /// The other values of the span that depend on it, and so must come after it.
    followers: Vec<Value>,
}

pub fn skip_zeroed(shader: &mut Shader) {
    let function = &shader.main;
    if !function.any(|op| matches!(op, Op::Ddx | Op::Ddy)) {
        return;
    }
    let analysis = Analysis::of(function);
    let mut regions: Vec<Region> = Vec::new();
    for mut region in candidates(function, &analysis) {
        let is_apart =
            |other: &Region| other.span.end() < region.span.start() || region.span.end() < other.span.start();
        if regions.iter().all(is_apart) && region.find_followers(function, &analysis) {
            regions.push(region);
        }
    }
    if regions.is_empty() {
        return;
    }
    qpuc_ir::sort_by_rank(&mut regions, |region| region.span.start().as_u32().into());
    let (out, moved) = (Builder::with_capacity(function.len()), function.table(Value::from_u32(0)));
    let mut copier = Copier { old: function, analysis: &analysis, out, moved };
    let mut regions = regions.iter().peekable();
    for value in function.values() {
        let region = regions.peek().filter(|region| region.span.contains(&value));
        if !region
            .is_some_and(|region| region.holds(&analysis, value) || region.followers.binary_search(&value).is_ok())
        {
            copier.copy(value);
        }
        if let Some(region) = regions.next_if(|region| *region.span.end() == value) {
            copier.branch_round(region);
        }
    }
    shader.main = copier.out.function;
}

/// The regions that are worth a branch, the largest first.
fn candidates(function: &Function, analysis: &Analysis) -> Vec<Region> {
    let empty = |(number, &gate): (usize, &Gate)| Region {
        gate,
        bit: 1 << number,
        span: gate.value..=gate.value,
        work: 0,
        followers: Vec::new(),
    };
    let mut regions = Vec::from_iter(analysis.gates.iter().enumerate().map(empty));
    for (value, facts) in analysis.facts.iter() {
        let mut gates = facts.settled | facts.unneeded;
        while let Some(region) = regions.get_mut(gates.trailing_zeros() as usize) {
            gates &= gates - 1;
            region.span = value.min(*region.span.start())..=value.max(*region.span.end());
            // A zero that is needed takes a move on the other way.
            if facts.zero & !facts.unneeded & region.bit == 0 {
                region.work += cost(function, value);
            }
        }
    }
    regions.retain(|region| region.work >= WORTH_SKIPPING);
    qpuc_ir::sort_by_rank(&mut regions, |region| !(region.work as u64));
    regions
}

impl Region {
    fn values(&self) -> impl Iterator<Item = Value> + use<> {
        (self.span.start().as_u32()..=self.span.end().as_u32()).map(Value::from_u32)
    }

    fn holds(&self, analysis: &Analysis, value: Value) -> bool {
        let facts = &analysis.facts[value];
        (facts.settled | facts.unneeded) & self.bit != 0
    }

    /// Says whether the region can be gathered, which it cannot if it needs one of its own followers.
    fn find_followers(&mut self, function: &Function, analysis: &Analysis) -> bool {
        let mut follows = Marks::new(function.len());
        for value in self.values() {
            let mut args = function.args(value).iter();
            if self.holds(analysis, value) {
                if args.any(|&arg| follows.contains(arg)) {
                    return false;
                }
            } else if args.any(|&arg| follows.contains(arg) || self.holds(analysis, arg)) {
                follows.insert(value);
                self.followers.push(value);
            }
        }
        true
    }
}

struct Copier<'a> {
    old: &'a Function,
    analysis: &'a Analysis,
    out: Builder,
    moved: PrimaryMap<Value, Value>,
}

impl Copier<'_> {
    fn copy(&mut self, value: Value) {
        self.moved[value] = self.out.function.push_copy(self.old, value, &self.moved);
    }

    fn branch_round(&mut self, region: &Region) {
        let analysis = self.analysis;
        let members = || region.values().filter(|&value| region.holds(analysis, value));
        let results = Vec::from_iter(members().filter(|&value| analysis.facts[value].unneeded & region.bit == 0));
        self.out.line = self.old[region.gate.value].line;
        let is_open = self.out.with_float(AluOp::Fne, self.moved[region.gate.value], region.gate.bound.into());
        let any_is_open = self.out.emit(Op::Subgroup(SubgroupOp::Any), Type::BOOL, &[is_open]);
        let construct = self.out.effect(Op::If, &[any_is_open]);
        members().for_each(|value| self.copy(value));
        self.out.effect(Op::Exit(construct), &Vec::from_iter(results.iter().map(|&value| self.moved[value])));
        self.out.effect(Op::Else, &[]);
        // A result may stand in for a later one.
        for &value in &results {
            let stand_in = analysis.stand_ins(self.old, value).find(|(gates, _)| gates & region.bit != 0);
            self.moved[value] = match stand_in.filter(|_| analysis.facts[value].zero & region.bit == 0) {
                Some((_, stand_in)) => self.moved[stand_in],
                None => self.out.word(0),
            };
        }
        self.out.effect(Op::Exit(construct), &Vec::from_iter(results.iter().map(|&value| self.moved[value])));
        self.out.effect(Op::End, &[]);
        for &value in &results {
            self.moved[value] = self.out.emit(Op::Phi, Type::B32, &[]);
        }
        region.followers.iter().for_each(|&value| self.copy(value));
    }
}
