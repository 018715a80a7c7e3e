//! naga's complaints, in WGSL's words rather than those of naga's own data structures.

use naga::common::wgsl::TypeContext;
use naga::front::wgsl::ParseError;
use naga::proc::TypeResolution;
use naga::valid::{CallError, ExpressionError, FunctionError, ValidationError, VaryingError};
use naga::{AddressSpace, Module, TypeInner, WithSpan};
use std::error::Error;

/// Longer pieces of the source are left to the caret.
const QUOTED_BYTES: usize = 40;

pub fn syntax(error: &ParseError) -> String {
    let mentions = |text| error.message().contains(text) || error.notes().any(|note| note.contains(text));
    let known = [
        ("recursion limit", "expressions, types and statements nest past the limit of 200 levels"),
        ("brace nesting limit", "braces nest past the limit of 127 levels"),
        ("maximum of 2047", "an array's constructor exceeds the limit of 2047 elements"),
        ("Not implemented as constant", "this is not supported in a constant; work it out in a `let` or a `var`"),
    ];
    let known = known.into_iter().find(|(text, _)| mentions(*text));
    known.map_or_else(|| without_internals(error.message(), |_| None), |(_, message)| message.into())
}

/// The other causes only lead to its place.
pub fn innermost(error: &WithSpan<ValidationError>) -> &(dyn Error + 'static) {
    let outermost: &dyn Error = error.as_inner();
    std::iter::successors(Some(outermost), |&error| error.source()).last().unwrap_or(outermost)
}

pub fn invalid(error: &WithSpan<ValidationError>, module: &Module, text: &str) -> String {
    let cause = innermost(error);
    let quote = |handle: &str| {
        let (span, _) = error.spans().filter(|(_, label)| label.ends_with(handle)).last()?;
        text.get(span.to_range()?).filter(|piece| piece.len() <= QUOTED_BYTES && !piece.contains('\n'))
    };
    let function = match error.as_inner() {
        ValidationError::Function { source, .. } => Some(source),
        ValidationError::EntryPoint { source: naga::valid::EntryPointError::Function(source), .. } => Some(source),
        _ => None,
    };
    let known = function.and_then(|error| in_function(error, module)).or_else(|| about_types(cause, module));
    known.unwrap_or_else(|| without_internals(&cause.to_string(), quote))
}

fn in_function(error: &FunctionError, module: &Module) -> Option<String> {
    Some(match error {
        FunctionError::InvalidArgumentPointerSpace { name, space, .. } => {
            let space = match space {
                AddressSpace::Storage { .. } => "storage",
                AddressSpace::Uniform => "uniform",
                AddressSpace::WorkGroup => "workgroup",
                _ => "such",
            };
            format!(
                "`{name}`: a parameter that points to {space} memory is not supported; use the variable by its name"
            )
        }
        FunctionError::InvalidReturnType { expected_ty: Some(ty), .. } => {
            format!("the function must return a value of type {}", module.types.type_to_string(*ty))
        }
        FunctionError::InvalidReturnType { .. } => {
            "the function has no return type, so it cannot return a value".into()
        }
        FunctionError::InvalidCall { error: CallError::ArgumentType { index, required, .. }, .. } => {
            format!("argument {} must have type {}", index + 1, module.types.type_to_string(*required))
        }
        _ => return None,
    })
}

fn about_types(cause: &(dyn Error + 'static), module: &Module) -> Option<String> {
    let name = |ty: &TypeInner| match ty {
        TypeInner::Struct { .. } => "a structure".into(),
        _ => module.types.type_resolution_to_string(&TypeResolution::Value(ty.clone())),
    };
    if let Some(VaryingError::InvalidBuiltInType(_, ty)) = cause.downcast_ref() {
        return Some(format!("this built-in value cannot have type {}", name(ty)));
    }
    Some(match cause.downcast_ref()? {
        ExpressionError::InvalidBinaryOperandTypes { lhs_type, rhs_type, .. } => {
            format!("this operator does not take {} and {}", name(lhs_type), name(rhs_type))
        }
        ExpressionError::SelectValuesTypeMismatch { accept, reject } => {
            format!("`select` cannot choose between {} and {}", name(reject), name(accept))
        }
        ExpressionError::SelectConditionNotABool { actual } => {
            format!("`select` cannot take {} as its condition", name(actual))
        }
        _ => return None,
    })
}

/// Drops the fields of naga's structures, and quotes or drops its handles, such as `[7]`.
pub fn without_internals<'a>(message: &str, quote: impl Fn(&str) -> Option<&'a str>) -> String {
    let (mut words, mut depth) = (Vec::new(), 0);
    for word in message.split(' ') {
        let number = word.strip_prefix('[').and_then(|rest| rest.strip_suffix(']'));
        if word == "{" {
            depth += 1;
        } else if depth > 0 {
            depth -= i32::from(word.starts_with('}'));
        } else if number.is_some_and(|number| number.parse::<u32>().is_ok()) {
            words.extend(quote(word).map(|piece| format!("`{piece}`")));
        } else {
            words.push(word.into());
        }
    }
    words.join(" ")
}
