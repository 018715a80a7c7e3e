//! Local variables become SSA values where their indices are constant, and selects or memory where they are not.

mod arrays;
mod promote;

pub use arrays::lower_arrays;
pub(crate) use promote::promote;
pub use promote::variables_to_ssa;

use alloc::{vec, vec::Vec};
use qpuc_ir::{DataType, DataTypeId, Mode, Op, PrimaryMap, Shader, Value, VarId};

/// Where a pointer into a local variable points. A variable is a row of scalars, its cells.
#[derive(Clone, Copy, Debug)]
struct LocalAddress {
    variable: VarId,
    /// `None` for a component of a vector.
    ty: Option<DataTypeId>,
    /// The first cell, with each dynamic index taken as 0.
    cell: u32,
    /// How many values the dynamic indices on the way can take together; 0 if there is no such index.
    choices: u32,
}

/// How the code uses a variable.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
enum Usage {
    #[default]
    Unused,
    Direct,
    Indexed,
    /// A pointer to it goes somewhere other than to a load, a store or an access chain.
    Escapes,
}

/// Every pointer to a local in the entry point.
struct Pointers {
    cells: PrimaryMap<DataTypeId, u32>,
    addresses: PrimaryMap<Value, Option<LocalAddress>>,
    usage: PrimaryMap<VarId, Usage>,
    /// The loads and stores of locals, in order.
    accesses: Vec<(Value, LocalAddress)>,
}

pub fn uses_locals(shader: &Shader) -> bool {
    let is_local = |op: &Op| matches!(op, Op::Var(variable) if shader.variables[*variable].mode == Mode::Local);
    !shader.variables.is_empty() && shader.main.any(is_local)
}

/// How many scalars each type has.
fn cells_by_type(shader: &Shader) -> PrimaryMap<DataTypeId, u32> {
    let mut cells: PrimaryMap<DataTypeId, u32> = PrimaryMap::with_capacity(shader.types.len());
    for ty in shader.types.values() {
        cells.push(match ty {
            DataType::Vector { components, .. } => (*components).into(),
            DataType::Array { element, length } => cells[*element].saturating_mul(*length),
            DataType::Struct { members } => members.iter().fold(0, |sum, &ty| cells[ty].saturating_add(sum)),
        });
    }
    cells
}

impl Pointers {
    fn of(shader: &Shader) -> Self {
        let function = &shader.main;
        let cells = cells_by_type(shader);
        let (addresses, usage) = (function.table(None), vec![Usage::Unused; shader.variables.len()].into());
        let mut pointers = Self { cells, addresses, usage, accesses: Vec::with_capacity(function.len() / 4) };
        for (value, inst) in function.iter() {
            let mut args = function.args(value);
            match inst.op {
                Op::Var(variable) if shader.variables[variable].mode == Mode::Local => {
                    let ty = Some(shader.variables[variable].ty);
                    pointers.addresses[value] = Some(LocalAddress { variable, ty, cell: 0, choices: 0 });
                    pointers.note(variable, Usage::Direct);
                }
                Op::Index | Op::Member(_) => {
                    pointers.addresses[value] = pointers.step(shader, value);
                    args = &args[1..];
                }
                Op::LoadVar | Op::StoreVar { .. } => {
                    if let Some(address) = pointers.addresses[args[0]] {
                        pointers
                            .note(address.variable, if address.choices > 0 { Usage::Indexed } else { Usage::Direct });
                        pointers.accesses.push((value, address));
                    }
                    args = &args[1..];
                }
                _ => {}
            }
            for &arg in args {
                if let Some(address) = pointers.addresses[arg] {
                    pointers.note(address.variable, Usage::Escapes);
                }
            }
        }
        // A routine may reach a variable by name.
        for (_, inst) in shader.routines.values().flat_map(|routine| routine.iter()) {
            if let Op::Var(variable) = inst.op {
                pointers.note(variable, Usage::Escapes);
            }
        }
        pointers
    }

    fn note(&mut self, variable: VarId, usage: Usage) {
        self.usage[variable] = self.usage[variable].max(usage);
    }

    /// What an `index` steps over: the element's type and cells, and how many elements there are.
    fn elements(&self, shader: &Shader, address: LocalAddress) -> Option<(Option<DataTypeId>, u32, u32)> {
        match shader.types[address.ty?] {
            DataType::Vector { components, .. } => Some((None, 1, components.into())),
            DataType::Array { element, length } => Some((Some(element), self.cells[element], length.max(1))),
            DataType::Struct { .. } => None,
        }
    }

    /// Follows one link of an access chain. A constant index out of range is undefined, and takes the last element.
    fn step(&self, shader: &Shader, link: Value) -> Option<LocalAddress> {
        let args = shader.main.args(link);
        let address = self.addresses[args[0]]?;
        if let (Op::Member(member), DataType::Struct { members }) = (shader.main[link].op, &shader.types[address.ty?]) {
            let earlier = members[..member as usize].iter().map(|&ty| self.cells[ty]);
            let cell = earlier.fold(address.cell, u32::saturating_add);
            return Some(LocalAddress { ty: Some(members[member as usize]), cell, ..address });
        }
        let (ty, stride, length) = self.elements(shader, address)?;
        Some(match shader.main.constant(args[1]) {
            Some(index) => {
                let skipped = (index as u32).min(length - 1).saturating_mul(stride);
                LocalAddress { ty, cell: address.cell.saturating_add(skipped), ..address }
            }
            None => LocalAddress { ty, choices: address.choices.max(1).saturating_mul(length), ..address },
        })
    }

    fn cells_of(&self, shader: &Shader, variable: VarId) -> u32 {
        self.cells[shader.variables[variable].ty]
    }
}

/// The components that a load or store touches, and their width.
#[inline(always)]
fn touched(shader: &Shader, access: Value) -> (impl Iterator<Item = u8> + Clone + use<>, u8) {
    let function = &shader.main;
    let (mask, ty) = match function[access].op {
        Op::StoreVar { write_mask } => (write_mask, function[function.args(access)[1]].ty),
        _ => (u8::MAX, function[access].ty),
    };
    ((0..ty.components).filter(move |component| mask >> component & 1 != 0), ty.bits)
}
