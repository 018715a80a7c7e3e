//! Takes initial values off uniforms, where glslang's relaxed rules would drop them.
//!
//! Each goes to a constant, and from there to a global variable, so that glslang works it out and the module has it.
//! [`crate::initial_values`] reads it there.

use super::{PREFIX, Refusal};
use crate::edits::Edits;
use crate::version::Version;

/// Goes before a uniform's name, for that of the variable that holds its value.
pub const HOLDER: &str = "qpucInitial_";

pub fn separate(edits: &mut Edits<'_>, version: Version<'_>) -> Result<(), Refusal> {
    let code = edits.code;
    for declaration in code.globals().filter(|declaration| code.is_qualified(declaration, "uniform")) {
        let (mut constants, mut is_type_unsized) = (String::new(), false);
        for variable in &declaration.variables {
            let Some(value) = variable.value.clone() else { continue };
            let name = code.at(variable.name, 0);
            if version.is_es() && version.suits_vulkan() && !name.starts_with(&format!("{PREFIX}gl_")) {
                return Err(Refusal::new(variable.name, "in OpenGL ES a uniform cannot have an initial value"));
            }
            let ty = format!("{}{}", code.at(declaration.ty, 0), code.on_one_line(declaration.sizes.clone()));
            let (sizes, given) = (code.on_one_line(variable.sizes.clone()), code.on_one_line(value.clone()));
            let constant = format!("qpucConstant_{name}");
            constants += &format!("const {ty} {constant}{sizes} = {given}; {ty} {HOLDER}{name}{sizes} = {constant};");
            edits.remove(value.start - 1..value.end);
            // The value gives an unsized array its length.
            if code.on_one_line(declaration.sizes.clone()).replace(' ', "") == "[]" && variable.sizes.is_empty() {
                edits.add_after(variable.name, &format!("[{constant}.length()]"));
                is_type_unsized = true;
            } else if sizes.replace(' ', "").starts_with("[]") {
                edits.add_after(variable.sizes.start, &format!("{constant}.length()"));
            }
        }
        if is_type_unsized {
            edits.remove(declaration.sizes.clone());
            let others = declaration.variables.iter().filter(|it| it.value.is_none() || !it.sizes.is_empty());
            others.for_each(|variable| edits.add_after(variable.sizes.end - 1, "[]"));
        }
        // A structure that is defined here must come before its value.
        match declaration.members {
            Some(_) => edits.add_after(declaration.tokens.end, &constants),
            None => edits.add_before(declaration.tokens.start, &constants),
        }
    }
    Ok(())
}
