//! `lower_io`: access chains on inputs, outputs, uniforms and shared variables become offsets.

mod interface;
mod memory;

use crate::{Extent, IoError, Layouts};
use alloc::vec::Vec;
use core::{cell::Cell, mem::take};
use cranelift_entity::{EntityRef, SecondaryMap};
use qpuc_ir::{Emit, Function, Mode, Op, Rewriter, Shader, Step, Value, VarId, try_rewrite_where};

/// What becomes of a dynamic index into an input or output. One into a vector, a compact array or a captured output
/// is always expanded, since an offset counts whole slots and a capture has one place.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DynamicIndices {
    /// It is part of the offset operand.
    Keep,
    /// A load selects among all the elements, and a store branches to one.
    Expand,
}

/// One step of an access chain.
#[derive(Clone, Copy, Debug)]
enum Link {
    Index(Value),
    Member(u32),
}

/// Lowers every variable that is not a local, removes it, and says whether there was one.
pub fn lower_io(shader: &mut Shader, indices: DynamicIndices) -> Result<bool, IoError> {
    if shader.variables.values().all(|variable| variable.mode == Mode::Local) {
        return Ok(false);
    }
    let is_lowered = |id: VarId| shader.variables[id].mode != Mode::Local;
    if let Some(id) = shader.routines.values().flat_map(variables_named).find(|&id| is_lowered(id)) {
        return Err(IoError::NotInlined { name: shader.variables[id].name.clone() });
    }
    let mut local_ids = SecondaryMap::with_default(VarId::new(0));
    local_ids.resize(shader.variables.len());
    for (position, id) in shader.variables.keys().filter(|&id| !is_lowered(id)).enumerate() {
        local_ids[id] = VarId::new(position);
    }

    let layouts = Layouts::of(shader);
    let mut shared = Extent { size: shader.shared_bytes, align: 1 };
    let offsets = memory::place_variables(shader, &layouts, &mut shared);
    let templates = interface::templates(shader, &layouts)?;
    let mut main = take(&mut shader.main);
    let roots = main.table(Cell::new(None::<VarId>));
    let has_root = |&value: &Value| roots[value].get().is_some();
    let wanted =
        |old: &Function, value: Value| matches!(old[value].op, Op::Var(_)) || old.args(value).iter().any(has_root);
    let mut links = Vec::new();
    let outcome = try_rewrite_where(&mut main, wanted, |rewriter, inst, args| {
        let old_args = rewriter.old.args(rewriter.current);
        let pointer = old_args.iter().position(has_root);
        let root = pointer.and_then(|position| roots[old_args[position]].get());
        match (inst.op, root) {
            (Op::Var(id), _) if shader.variables[id].mode == Mode::Local => {
                Ok(Step::Replace(rewriter.emit(Op::Var(local_ids[id]), inst.ty, &[])))
            }
            (Op::Var(id), _) | (Op::Index | Op::Member(_), Some(id)) => {
                roots[rewriter.current].set(Some(id));
                Ok(Step::Drop)
            }
            (_, None) => Ok(Step::Keep),
            (Op::LoadVar | Op::StoreVar { .. } | Op::AtomicVar(_) | Op::InterpolateVar(_), Some(id))
                if pointer == Some(0) =>
            {
                follow(rewriter, old_args[0], &mut links);
                let (variable, operands) = (&shader.variables[id], &args[1..]);
                let result = match &templates[id] {
                    Some(template) => {
                        let access = interface::Access { shader, layouts: &layouts, template, indices, inst, operands };
                        access.emit(rewriter, variable, &links)
                    }
                    None => {
                        let access = memory::Access { shader, layouts: &layouts, inst, operands };
                        access.emit(rewriter, variable, offsets[id], &links)
                    }
                };
                Ok(result.map_or(Step::Drop, Step::Replace))
            }
            (_, Some(id)) => Err(IoError::PointerEscapes { name: shader.variables[id].name.clone(), line: inst.line }),
        }
    });
    shader.main = main;
    outcome?;

    for routine in shader.routines.values_mut() {
        for value in routine.values() {
            if let Op::Var(id) = &mut routine.inst_mut(value).op {
                *id = local_ids[*id];
            }
        }
    }
    shader.shared_bytes = shared.size;
    let variables = take(&mut shader.variables).into_iter().map(|(_, variable)| variable);
    shader.variables = variables.filter(|variable| variable.mode == Mode::Local).collect();
    Ok(true)
}

/// The variables at which a function's access chains start.
pub(crate) fn variables_named(function: &Function) -> impl Iterator<Item = VarId> {
    function.iter().filter_map(|(_, inst)| if let Op::Var(id) = inst.op { Some(id) } else { None })
}

/// Lists the steps from a variable to a pointer of the old function, with indices as values of the new one.
fn follow(rewriter: &Rewriter<'_>, mut pointer: Value, links: &mut Vec<Link>) {
    links.clear();
    loop {
        let args = rewriter.old.args(pointer);
        links.push(match rewriter.old[pointer].op {
            Op::Index => Link::Index(rewriter.moved(args[1])),
            Op::Member(member) => Link::Member(member),
            _ => return links.reverse(),
        });
        pointer = args[0];
    }
}

/// `sum + index * stride`.
fn add_scaled(builder: &mut impl Emit, sum: Option<Value>, index: Value, stride: u32) -> Value {
    let term = if stride == 1 { index } else { builder.with_constant(qpuc_ir::AluOp::Imul, index, stride.into()) };
    sum.map_or(term, |sum| builder.iadd(sum, term))
}
