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
use alloc::{format, string::String};
use cranelift_entity::{EntityRef, PrimaryMap};

/// The part of a shader that is wrong.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Subject {
    Shader,
    Type(DataTypeId),
    Variable(VarId),
    Resource(ResourceId),
    /// In a routine, or else in `main`.
    Instruction(Option<RoutineId>, Value),
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{description}: {cause}")]
pub struct ValidationError {
    pub subject: Subject,
    /// The subject, in words.
    description: String,
    pub cause: String,
}

/// The error is the cause.
type Checked<T = ()> = Result<T, String>;

/// Checks declarations, structure, scopes, operands, types and [`limits`], in time linear in the shader's size.
pub fn validate(shader: &Shader) -> Result<(), ValidationError> {
    check(shader).map_err(|(subject, cause)| ValidationError { subject, description: describe(shader, subject), cause })
}

fn function_of(shader: &Shader, routine: Option<RoutineId>) -> &Function {
    routine.map_or(&shader.main, |routine| &shader.routines[routine])
}

fn check(shader: &Shader) -> Result<(), (Subject, String)> {
    let canonical_types = declarations::check(shader)?;
    let functions = || shader.routines.keys().map(Some).chain([None]);
    let located = |routine| move |(value, cause)| (Subject::Instruction(routine, value), cause);
    for routine in functions() {
        structure::check(shader, routine).map_err(located(routine))?;
    }
    check_size(shader).map_err(|cause| (Subject::Shader, cause))?;
    // Callers come first, as they decide which parameters are pointers and handles.
    let mut arguments = shader.routines.keys().map(|_| None).collect();
    for routine in functions().rev() {
        operands::check(shader, &canonical_types, &mut arguments, routine).map_err(located(routine))?;
    }
    Ok(())
}

fn check_size(shader: &Shader) -> Checked {
    let (mut inlined_sizes, mut total) = (PrimaryMap::new(), 0);
    for function in shader.routines.values().chain([&shader.main]) {
        let sizes = function.iter().map(|(_, inst)| match inst.op {
            Op::Call(routine) => inlined_sizes[routine],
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

fn describe(shader: &Shader, subject: Subject) -> String {
    match subject {
        Subject::Shader => format!("the {} shader", shader.stage),
        Subject::Type(id) => format!("type {}", id.index()),
        Subject::Variable(id) => format!("variable {} `{}`", id.index(), shader.variables[id].name.escape_debug()),
        Subject::Resource(id) => format!("descriptor {} `{}`", id.index(), shader.resources[id].name.escape_debug()),
        Subject::Instruction(routine, value) => {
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
