//! Dynamically indexed locals: constant data if their contents never vary, else selects or scratch memory by cost.

use super::{LocalAddress, Pointers, Usage, promote::promote, touched, uses_locals};
use crate::Abilities;
use alloc::{vec, vec::Vec};
use arrayvec::ArrayVec;
use qpuc_ir::{
    AluOp, Emit, EntityRef, MemoryAccess, Op, PrimaryMap, Rewriter, Shader, Space, Step, Type, Value, VarId, rewrite,
};

/// More cells than this would crowd everything else out of the registers.
const MOST_SELECTED_CELLS: u32 = 16;
/// The most cells and the most selects, when there is no other place.
const WITHOUT_SCRATCH: (u32, u32) = (256, 20_000);
/// Instructions for a trip to memory, apart from those for each word.
const TRIP_COST: u32 = 6;

#[derive(Clone, Copy)]
enum Home {
    Registers,
    Memory { space: Space, start: u32, cell_bytes: u32, bytes: u32 },
}

/// What is known of one variable's accesses.
#[derive(Clone, Default)]
struct Survey {
    select_cost: u32,
    memory_cost: u32,
    wide: bool,
    varies: bool,
    /// The one constant that each cell is ever given.
    contents: Vec<Option<u64>>,
}

/// Leaves no local variable, unless a pointer to it escapes.
pub fn lower_arrays(shader: &mut Shader, abilities: Abilities) {
    promote(shader);
    if !uses_locals(shader) {
        return;
    }
    let span = tracing::info_span!("lower_arrays").entered();
    let pointers = Pointers::of(shader);
    let surveys = survey(shader, &pointers);
    let homes: PrimaryMap<VarId, Option<Home>> = (surveys.iter())
        .map(|(id, survey)| {
            matches!(pointers.usage[id], Usage::Direct | Usage::Indexed)
                .then(|| choose_home(shader, survey, pointers.cells_of(shader, id), abilities))
        })
        .collect();

    let mut function = shader.main.clone();
    let lowering = Lowering { shader, pointers: &pointers };
    rewrite(&mut function, |rewriter, inst, args| {
        if !matches!(inst.op, Op::LoadVar | Op::StoreVar { .. }) {
            return Step::Keep;
        }
        let pointer = rewriter.old.args(rewriter.current)[0];
        let Some(address) = pointers.addresses[pointer] else { return Step::Keep };
        match homes[address.variable] {
            Some(Home::Registers) if address.choices > 0 => lowering.with_selects(rewriter, pointer, args.get(1)),
            Some(Home::Memory { space: Space::Constant, .. }) if !matches!(inst.op, Op::LoadVar) => Step::Drop,
            Some(Home::Memory { space, start, cell_bytes, bytes }) => {
                let memory = MemoryAccess { range_base: start, range: bytes, ..MemoryAccess::new(space, cell_bytes) };
                lowering.in_memory(rewriter, pointer, address, memory, args.get(1))
            }
            _ => Step::Keep,
        }
    });
    if homes.values().zip(shader.variables.values()).any(|(home, variable)| {
        matches!(home, Some(Home::Memory { space: Space::Scratch, .. })) && !variable.initializer.is_empty()
    }) {
        rewrite(&mut function, |rewriter, _, _| {
            if rewriter.current.index() == 0 {
                shader.variables.keys().for_each(|id| lowering.initialise(rewriter, id, homes[id]));
            }
            Step::Keep
        });
    }
    shader.main = function;
    drop(span);
    crate::remove_dead(&mut shader.main);
    promote(shader);
}

/// Tables longer than this are not worth checking for constant contents.
const MOST_CONSTANT_CELLS: u32 = 1 << 16;

fn survey(shader: &Shader, pointers: &Pointers) -> PrimaryMap<VarId, Survey> {
    let function = &shader.main;
    let mut surveys = PrimaryMap::from(vec![Survey::default(); shader.variables.len()]);
    for &(access, address) in &pointers.accesses {
        let (survey, variable) = (&mut surveys[address.variable], &shader.variables[address.variable]);
        let (components, bits) = touched(shader, access);
        let words = components.clone().count() as u32 * u32::from(bits).div_ceil(32);
        survey.wide |= bits == 64;
        survey.select_cost =
            survey.select_cost.saturating_add(address.choices.saturating_sub(1).saturating_mul(1 + words));
        let cells = pointers.cells_of(shader, address.variable);
        survey.varies |= cells > MOST_CONSTANT_CELLS;
        if survey.contents.is_empty() && !survey.varies {
            survey.contents = (0..cells as usize).map(|cell| variable.initializer.get(cell).copied()).collect();
        }
        let Some(&stored) = function.args(access).get(1) else {
            survey.memory_cost += TRIP_COST + words;
            continue;
        };
        for component in components {
            let part = if matches!(function[stored].op, Op::Vec) {
                function.args(stored)[usize::from(component)]
            } else {
                stored
            };
            let known = survey.contents.get_mut(address.cell as usize + usize::from(component));
            survey.varies |= match (function.constant(part), known) {
                (Some(bits), Some(known)) if address.choices == 0 => *known.get_or_insert(bits) != bits,
                _ => !matches!(function[part].op, Op::Undef),
            };
        }
    }
    for &(access, address) in &pointers.accesses {
        let survey = &mut surveys[address.variable];
        if survey.varies && !matches!(function[access].op, Op::LoadVar) {
            survey.memory_cost += TRIP_COST + touched(shader, access).0.count() as u32;
        }
    }
    surveys
}

fn choose_home(shader: &mut Shader, survey: &Survey, cells: u32, abilities: Abilities) -> Home {
    // A table in registers has its constants to load as well; scratch memory has its latency.
    let allowance = if survey.varies { 3 * survey.memory_cost } else { survey.memory_cost };
    let (most_cells, allowance) =
        if survey.varies && !abilities.scratch { WITHOUT_SCRATCH } else { (MOST_SELECTED_CELLS, allowance) };
    if cells <= most_cells && survey.select_cost <= allowance {
        return Home::Registers;
    }
    let cell_bytes = if survey.wide { 8 } else { 4 };
    let bytes = cells.saturating_mul(cell_bytes);
    if survey.varies {
        let start = shader.scratch_bytes.checked_next_multiple_of(cell_bytes).unwrap_or(u32::MAX);
        shader.scratch_bytes = start.saturating_add(bytes);
        return Home::Memory { space: Space::Scratch, start, cell_bytes, bytes };
    }
    let data = &mut shader.constant_data;
    let start = data.len().next_multiple_of(16);
    data.resize(start, 0);
    for cell in &survey.contents {
        data.extend(&cell.unwrap_or(0).to_le_bytes()[..cell_bytes as usize]);
    }
    Home::Memory { space: Space::Constant, start: start as u32, cell_bytes, bytes }
}

struct Lowering<'a> {
    shader: &'a Shader,
    pointers: &'a Pointers,
}

/// One step of an access chain, as an instruction of the old function.
struct Link {
    value: Value,
    /// For a dynamic index: the index in the new function, the cells in an element, and the number of elements.
    dynamic: Option<(Value, u32, u32)>,
}

impl Lowering<'_> {
    /// The links that lead to a pointer, starting with the variable.
    fn chain(&self, rewriter: &Rewriter<'_>, pointer: Value) -> Vec<Link> {
        let old = rewriter.old;
        let links = core::iter::successors(Some(pointer), |&link| old.args(link).first().copied()).map(|value| {
            let dynamic = match *old.args(value) {
                [array, index] if old.constant(index).is_none() => (self.pointers.addresses[array])
                    .and_then(|address| self.pointers.elements(self.shader, address))
                    .map(|(_, stride, length)| (rewriter.moved(index), stride, length)),
                _ => None,
            };
            Link { value, dynamic }
        });
        let mut links: Vec<Link> = links.collect();
        links.reverse();
        links
    }

    /// Accesses every place that the pointer could name, each under the condition that it does.
    fn with_selects(&self, rewriter: &mut Rewriter<'_>, pointer: Value, stored: Option<&Value>) -> Step {
        let (old, chain) = (rewriter.old, self.chain(rewriter, pointer));
        let mut candidates = vec![(rewriter.moved(chain[0].value), rewriter.boolean(true))];
        for link in &chain[1..] {
            let Some((index, _, length)) = link.dynamic else {
                let constant = old.args(link.value).get(1).map(|&index| rewriter.moved(index));
                for (pointer, _) in &mut candidates {
                    let args: ArrayVec<Value, 2> = [*pointer].into_iter().chain(constant).collect();
                    *pointer = rewriter.emit(old[link.value].op, Type::B32, &args);
                }
                continue;
            };
            for (pointer, condition) in core::mem::take(&mut candidates) {
                for element in 0..length {
                    let element = rewriter.word(element);
                    let chosen = rewriter.ieq(index, element);
                    candidates.push((
                        rewriter.emit(Op::Index, Type::B32, &[pointer, element]),
                        rewriter.and(condition, chosen),
                    ));
                }
            }
        }
        let inst = &old[rewriter.current];
        let ty = stored.map_or(inst.ty, |&stored| rewriter.ty(stored));
        let mut result = None;
        for (pointer, condition) in candidates {
            let loaded = rewriter.emit(Op::LoadVar, ty, &[pointer]);
            if let Some(&stored) = stored {
                let merged = select_each(rewriter, condition, stored, loaded);
                rewriter.effect(inst.op, &[pointer, merged]);
            } else {
                result = Some(result.map_or(loaded, |other| select_each(rewriter, condition, loaded, other)));
            }
        }
        result.map_or(Step::Drop, Step::Replace)
    }

    fn in_memory(
        &self,
        rewriter: &mut Rewriter<'_>,
        pointer: Value,
        address: LocalAddress,
        memory: MemoryAccess,
        stored: Option<&Value>,
    ) -> Step {
        let cell_bytes = memory.align_mul;
        let mut offset = rewriter.word(0);
        for (index, stride, _) in self.chain(rewriter, pointer).into_iter().filter_map(|link| link.dynamic) {
            let bytes = rewriter.with_constant(AluOp::Imul, index, u64::from(stride) * u64::from(cell_bytes));
            offset = rewriter.iadd(offset, bytes);
        }
        let (components, bits) = touched(self.shader, rewriter.current);
        let cell_type = Type::scalar(bits.max(32));
        let mut parts = ArrayVec::<Value, 4>::new();
        for component in components {
            let cell = address.cell.wrapping_add(component.into());
            let memory = MemoryAccess { base: memory.range_base.wrapping_add(cell.wrapping_mul(cell_bytes)), ..memory };
            if let Some(&stored) = stored {
                let part = rewriter.extract(stored, component);
                let word = resize(rewriter, part, cell_type.bits);
                rewriter.effect(Op::Store(MemoryAccess { write_mask: 1, ..memory }), &[word, offset]);
            } else {
                let word = rewriter.emit(Op::Load(memory), cell_type, &[offset]);
                parts.push(resize(rewriter, word, bits));
            }
        }
        if parts.is_empty() { Step::Drop } else { Step::Replace(rewriter.vec(&parts)) }
    }

    fn initialise(&self, rewriter: &mut Rewriter<'_>, variable: VarId, home: Option<Home>) {
        let Some(Home::Memory { space: Space::Scratch, start, cell_bytes, .. }) = home else { return };
        for (cell, &bits) in (0..).zip(&self.shader.variables[variable].initializer) {
            let args = [rewriter.constant(8 * cell_bytes as u8, bits), rewriter.word(0)];
            let base = start.wrapping_add(cell * cell_bytes);
            let memory = MemoryAccess { write_mask: 1, base, ..MemoryAccess::new(Space::Scratch, cell_bytes) };
            rewriter.effect(Op::Store(memory), &args);
        }
    }
}

fn select_each(rewriter: &mut Rewriter<'_>, condition: Value, if_true: Value, if_false: Value) -> Value {
    let parts: ArrayVec<Value, 4> = (0..rewriter.ty(if_true).components)
        .map(|component| {
            let (if_true, if_false) = (rewriter.extract(if_true, component), rewriter.extract(if_false, component));
            rewriter.select(condition, if_true, if_false)
        })
        .collect();
    rewriter.vec(&parts)
}

/// Booleans and narrow numbers take a whole word in memory.
fn resize(rewriter: &mut Rewriter<'_>, value: Value, bits: u8) -> Value {
    match (rewriter.ty(value).bits, bits) {
        (from, to) if from == to => value,
        (1, _) => {
            let (one, zero) = (rewriter.word(1), rewriter.word(0));
            rewriter.select(value, one, zero)
        }
        (_, 1) => rewriter.with_constant(AluOp::Ine, value, 0),
        _ => rewriter.convert(AluOp::U2u, bits, value),
    }
}
