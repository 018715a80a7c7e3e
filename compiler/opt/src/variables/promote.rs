//! SSA construction. Control flow is structured, so phis go at a construct's markers, for the cells stored in it.

use super::{Pointers, Usage, touched, uses_locals};
use crate::structure::Structure;
use alloc::vec::Vec;
use arrayvec::ArrayVec;
use core::{iter::successors, ops::Range};
use qpuc_ir::{Builder, Emit, EntityRef, Op, PrimaryMap, Shader, Type, Value, VarId};

/// Larger variables stay in memory, however they are indexed.
const MOST_CELLS: u32 = 4096;

/// Turns into SSA values the entry point's local variables whose indices are all constant. The others stay, as
/// unrolling may yet make them so; [`optimise`](crate::optimise) leaves none.
pub fn variables_to_ssa(shader: &mut Shader) {
    promote(shader);
}

/// Says whether any variable went.
pub(crate) fn promote(shader: &mut Shader) -> bool {
    if !uses_locals(shader) {
        return false;
    }
    let _span = tracing::info_span!("variables_to_ssa").entered();
    let pointers = Pointers::of(shader);
    let mut cells = Vec::with_capacity(4 * shader.variables.len());
    let first_cells: PrimaryMap<VarId, Option<usize>> = (shader.variables.iter())
        .map(|(id, variable)| {
            let count = pointers.cells_of(shader, id);
            (pointers.usage[id] == Usage::Direct && count <= MOST_CELLS).then(|| {
                cells.extend((0..count as usize).map(|cell| Cell::new(variable.initializer.get(cell).copied())));
                cells.len() - count as usize
            })
        })
        .collect();
    if cells.is_empty() {
        return false;
    }
    let mut promoter = Promoter {
        shader,
        structure: Structure::if_any(&shader.main),
        pointers,
        first_cells,
        cells,
        stored: Vec::new(),
        last_stored: Vec::new(),
        builder: Builder::with_capacity(shader.main.len()),
        frames: Vec::new(),
        changed: Vec::new(),
    };
    if !promoter.structure.constructs.is_empty() {
        promoter.find_lifetimes();
    }
    promoter.copy();
    shader.main = promoter.builder.function;
    true
}

#[derive(Clone, Copy)]
struct Cell {
    initializer: Option<u64>,
    bits: u8,
    /// `None` while it holds what it started with.
    value: Option<Value>,
    /// A store that comes before every other access, on every path, so that no construct around it needs a phi.
    born: Option<Value>,
    /// The end of the arm or body that holds its first access.
    first_scope_end: Option<Value>,
    /// No load after this point can see a value that it had here.
    last_read: Option<Value>,
    /// The latest store that has been listed with the constructs around it.
    listed_store: Option<Value>,
}

impl Cell {
    fn new(initializer: Option<u64>) -> Self {
        Self {
            initializer,
            bits: 32,
            value: None,
            born: None,
            first_scope_end: None,
            last_read: None,
            listed_store: None,
        }
    }

    fn is_read_after(&self, point: Value) -> bool {
        self.last_read > Some(point)
    }
}

struct Promoter<'a> {
    shader: &'a Shader,
    structure: Structure,
    pointers: Pointers,
    /// For the variables being promoted.
    first_cells: PrimaryMap<VarId, Option<usize>>,
    cells: Vec<Cell>,
    /// Linked lists, last store first: a cell that a construct changes for later readers, and the next entry.
    stored: Vec<(usize, Option<usize>)>,
    /// By construct: the head of its list.
    last_stored: Vec<Option<usize>>,
    builder: Builder,
    /// By construct: its part of `changed`.
    frames: Vec<Range<usize>>,
    /// The cells that each open construct stores to, with their values on entry.
    changed: Vec<(usize, Option<Value>)>,
}

impl Promoter<'_> {
    fn first_cell(&self, pointer: Value) -> Option<usize> {
        let address = self.pointers.addresses[pointer]?;
        Some(self.first_cells[address.variable]? + address.cell as usize)
    }

    fn find_lifetimes(&mut self) {
        let function = &self.shader.main;
        let mut loads = Vec::with_capacity(2 * self.pointers.accesses.len());
        let mut stores = Vec::with_capacity(loads.capacity());
        for &(access, _) in &self.pointers.accesses {
            let Some(first) = self.first_cell(function.args(access)[0]) else { continue };
            let is_store = !matches!(function[access].op, Op::LoadVar);
            let scope_end = self.structure.scope_end(function, access);
            let (components, bits) = touched(self.shader, access);
            for index in components.map(|component| first + usize::from(component)) {
                let cell = &mut self.cells[index];
                match cell.first_scope_end {
                    None => (cell.first_scope_end, cell.born) = (Some(scope_end), is_store.then_some(access)),
                    Some(end) if access > end => cell.born = None,
                    Some(_) => {}
                }
                cell.bits = bits;
                if is_store { &mut stores } else { &mut loads }.push((access, index));
            }
        }
        for (load, index) in loads {
            let cell = &mut self.cells[index];
            if cell.is_read_after(load) {
                continue;
            }
            let (mut last, mut around) = (load, self.structure.loop_around(load));
            while let Some(index) = around.filter(|&index| Some(self.structure.constructs[index].opener) > cell.born) {
                (last, around) = (self.structure.constructs[index].end, self.structure.outer_loop(index));
            }
            cell.last_read = Some(last);
        }
        self.last_stored.resize(self.structure.constructs.len(), None);
        self.stored.reserve(stores.len());
        stores.into_iter().for_each(|(store, index)| self.list_store(store, index));
    }

    /// Lists the cell with each construct around the store, up to one that holds an earlier store or the cell's birth.
    fn list_store(&mut self, store: Value, index: usize) {
        let cell = &mut self.cells[index];
        let earlier = cell.listed_store.replace(store).max(cell.born);
        let mut around = self.structure.owner(store);
        while let Some(number) = around.filter(|&number| Some(self.structure.constructs[number].opener) > earlier) {
            let construct = &self.structure.constructs[number];
            if cell.is_read_after(construct.opener) {
                self.stored.push((index, self.last_stored[number].replace(self.stored.len())));
            }
            around = construct.parent;
        }
    }

    #[inline(always)]
    fn read(&mut self, index: usize, bits: u8) -> Value {
        self.cells[index].value.unwrap_or_else(|| self.initial_value(index, bits))
    }

    fn initial_value(&mut self, index: usize, bits: u8) -> Value {
        match self.cells[index].initializer {
            Some(initial) => self.builder.constant(bits, initial),
            None => self.builder.undef(Type::scalar(bits)),
        }
    }

    fn open(&mut self, opener: Value) {
        let start = self.changed.len();
        let links = successors(self.last_stored[self.structure.index(opener)], |&link| self.stored[link].1);
        self.changed.extend(links.map(|link| self.stored[link].0).map(|index| (index, self.cells[index].value)));
        self.changed[start..].reverse();
        self.frames.push(start..self.changed.len());
    }

    /// Calls `visit` for each cell that has a phi after this `loop` or `end`.
    fn for_each_phi(&mut self, marker: Value, mut visit: impl FnMut(&mut Self, usize)) {
        for entry in self.frames[self.structure.index(marker)].clone() {
            let index = self.changed[entry].0;
            if self.cells[index].is_read_after(marker) {
                visit(self, index);
            }
        }
    }

    fn copy(&mut self) {
        let old = &self.shader.main;
        let mut moved = old.table(Value::new(0));
        let mut args = Vec::with_capacity(16);
        let mut awaiting_phis = None;
        for (value, inst) in old.iter() {
            if let Some(marker) = awaiting_phis.take_if(|_| !matches!(inst.op, Op::Phi)) {
                self.for_each_phi(marker, |this, index| {
                    this.cells[index].value =
                        Some(this.builder.emit(Op::Phi, Type::scalar(this.cells[index].bits), &[]));
                });
                if matches!(old[marker].op, Op::End) {
                    self.changed.truncate(self.frames[self.structure.index(marker)].start);
                }
            }
            (self.builder.exact, self.builder.line) = (inst.exact, inst.line);
            if matches!(inst.op, Op::Alu(_) | Op::Const(_)) {
                moved[value] = self.builder.function.push_copy(old, value, &moved);
                continue;
            }
            args.clear();
            old.args(value).iter().for_each(|&arg| args.push(moved[arg]));
            let mut passes_to = None;
            match inst.op {
                Op::Var(_) | Op::Index | Op::Member(_) if self.first_cell(value).is_some() => continue,
                Op::LoadVar | Op::StoreVar { .. } => {
                    if let Some(first) = self.first_cell(old.args(value)[0]) {
                        moved[value] = self.access(value, first, args.get(1).copied());
                        continue;
                    }
                }
                Op::Extract(component) => {
                    moved[value] = self.builder.extract(args[0], component);
                    continue;
                }
                Op::If | Op::Block => self.open(value),
                Op::Loop => {
                    self.open(value);
                    (passes_to, awaiting_phis) = (Some(value), Some(value));
                }
                Op::Else => {
                    for &(index, on_entry) in &self.changed[self.frames[self.structure.index(value)].clone()] {
                        self.cells[index].value = on_entry;
                    }
                }
                Op::End => awaiting_phis = Some(value),
                Op::Exit(target) => passes_to = Some(self.structure.at(target).end),
                Op::Continue(target) => passes_to = Some(target),
                _ => {}
            }
            if let Some(marker) = passes_to {
                self.for_each_phi(marker, |this, index| args.push(this.read(index, this.cells[index].bits)));
            }
            let op = inst.op.retargeted(|target| moved[target]);
            moved[value] = self.builder.emit(op, inst.ty, &args);
        }
    }

    fn access(&mut self, access: Value, first: usize, stored: Option<Value>) -> Value {
        let (components, bits) = touched(self.shader, access);
        if let Some(stored) = stored {
            for component in components {
                self.cells[first + usize::from(component)].value = Some(self.builder.extract(stored, component));
            }
            return stored;
        }
        let parts: ArrayVec<Value, 4> =
            components.map(|component| self.read(first + usize::from(component), bits)).collect();
        if let [scalar] = parts[..] { scalar } else { self.builder.vec(&parts) }
    }
}
