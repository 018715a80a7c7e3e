//! Transform feedback from a list of names, as OpenGL gives it.

use crate::{IoError, Layouts};
use qpuc_abi::Capture;
use qpuc_ir::{Mode, Shader, Slot, Variable, XfbPlace};

/// Before `lower_io`: captures the listed outputs, end to end, in place of any that the shader's decorations name.
pub fn capture_outputs(shader: &mut Shader, list: &[Capture]) -> Result<(), IoError> {
    let layouts = Layouts::of(shader);
    shader.variables.values_mut().filter_map(|variable| variable.io.as_mut()).for_each(|io| io.xfb = None);
    shader.xfb_strides = [0; 4];
    let mut buffer = 0;
    for entry in list {
        let stride = shader.xfb_strides.get_mut(usize::from(buffer)).ok_or(IoError::TooManyBuffers)?;
        match entry {
            Capture::Output(name) => {
                let is_named = |variable: &&mut Variable| variable.mode == Mode::Output && has_name(variable, name);
                let Some(Variable { io: Some(io), ty, .. }) = shader.variables.values_mut().find(is_named) else {
                    return Err(IoError::UnknownCapture { name: name.clone() });
                };
                if io.xfb.replace(XfbPlace { buffer, offset: *stride }).is_some() {
                    return Err(IoError::NotCapturable { name: name.clone(), reason: "the list names it twice" });
                }
                *stride = stride.saturating_add(layouts[*ty].captured.size);
            }
            Capture::Skip(words) => *stride = stride.saturating_add(words.saturating_mul(4)),
            _ => buffer += 1,
        }
    }
    Ok(())
}

/// A built-in answers to its GLSL name even in a module that has no names.
fn has_name(variable: &Variable, name: &str) -> bool {
    let built_in = variable.io.and_then(|io| match io.location {
        Slot::Position => Some("gl_Position"),
        Slot::PointSize => Some("gl_PointSize"),
        Slot::ClipDistance(_) => Some("gl_ClipDistance"),
        Slot::CullDistance(_) => Some("gl_CullDistance"),
        Slot::Layer => Some("gl_Layer"),
        Slot::PrimitiveId => Some("gl_PrimitiveID"),
        _ => None,
    });
    variable.name == name || built_in == Some(name)
}
