//! The validator. On a shader that passes, a pass may index by any id and operand position, and trust every type.

/// Gives up with a cause unless the condition holds.
macro_rules! require {
    ($condition:expr, $($cause:tt)*) => {
        match $condition {
            true => {}
            false => return Err(alloc::format!($($cause)*)),
        }
    };
}

mod access;
mod declarations;
mod operands;
mod structure;

pub use declarations::check_interface;

use crate::text::instruction_text;
use crate::{DataTypeId, Function, Op, ResourceId, RoutineId, Shader, Value, VarId, limits};
use alloc::{format, string::String, vec, vec::Vec};
use cranelift_entity::EntityRef;

/// The part of a shader that is wrong.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Place {
    Shader,
    Type(DataTypeId),
    Variable(VarId),
    Resource(ResourceId),
    /// In a routine, or else in `main`.
    Instruction(Option<RoutineId>, Value),
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{subject}: {cause}")]
pub struct ValidationError {
    pub place: Place,
    /// The place, in words.
    subject: String,
    pub cause: String,
}

/// The error is the cause.
type Checked<T = ()> = Result<T, String>;

/// Checks declarations, structure, scopes, operands, types and [`limits`], in time linear in the shader's size.
pub fn validate(shader: &Shader) -> Result<(), ValidationError> {
    check(shader).map_err(|(place, cause)| ValidationError { place, subject: describe(shader, place), cause })
}

fn function_of(shader: &Shader, routine: Option<RoutineId>) -> &Function {
    routine.map_or(&shader.main, |routine| &shader.routines[routine])
}

fn check(shader: &Shader) -> Result<(), (Place, String)> {
    let canonical_types = declarations::check(shader)?;
    let functions = || shader.routines.keys().map(Some).chain([None]);
    let located = |routine| move |(value, cause)| (Place::Instruction(routine, value), cause);
    for routine in functions() {
        structure::check(shader, routine).map_err(located(routine))?;
    }
    check_size(shader).map_err(|cause| (Place::Shader, cause))?;
    // Callers come first, as they decide which parameters are pointers and handles.
    let mut arguments = vec![None; shader.routines.len()];
    for routine in functions().rev() {
        operands::check(shader, &canonical_types, &mut arguments, routine).map_err(located(routine))?;
    }
    Ok(())
}

fn check_size(shader: &Shader) -> Checked {
    let (mut inlined_sizes, mut total) = (Vec::new(), 0);
    for function in shader.routines.values().chain([&shader.main]) {
        let sizes = function.iter().map(|(_, inst)| match inst.op {
            Op::Call(routine) => inlined_sizes[routine.index()],
            _ => 1,
        });
        let size = sizes.fold(0, usize::saturating_add);
        total += function.len();
        let limit = limits::INSTRUCTIONS;
        require!(total.max(size) <= limit, "there are more than {limit} instructions, with calls inlined");
        inlined_sizes.push(size);
    }
    Ok(())
}

fn describe(shader: &Shader, place: Place) -> String {
    match place {
        Place::Shader => format!("the {} shader", shader.stage),
        Place::Type(id) => format!("type {}", id.index()),
        Place::Variable(id) => format!("variable {} `{}`", id.index(), shader.variables[id].name.escape_debug()),
        Place::Resource(id) => format!("descriptor {} `{}`", id.index(), shader.resources[id].name.escape_debug()),
        Place::Instruction(routine, value) => {
            let function = function_of(shader, routine);
            let name = routine.map_or("main".into(), |routine| format!("routine @{}", routine.index()));
            match value.index() < function.len() {
                true => {
                    format!("{name}, instruction {} `{}`", value.index(), instruction_text(shader, function, value))
                }
                false => name,
            }
        }
    }
}
