//! Checking that one stage's outputs are what the next stage's inputs say.

use crate::layout::words;
use crate::lower_io::variables_named;
use crate::{IoError, Layouts, interface_type};
use alloc::{collections::BTreeMap, format, string::String, vec::Vec};
use cranelift_entity::SecondaryMap;
use qpuc_abi::Channel;
use qpuc_ir::{Kind, Mode, Op, Scalar, Shader, Slot, VarId, Variable, VariableIo};

/// Before `lower_io`: each word of each numbered input in use must be an output with the same sort of scalar.
/// Signed and unsigned integers match. Outputs that nothing reads, and components beyond an input's, are allowed.
pub fn check_interface(writer: &Shader, reader: &Shader) -> Result<(), IoError> {
    if writer.main.any(|op| matches!(op, Op::StoreIo(_))) {
        // Outputs that are already instructions have no declarations to compare.
        return Ok(());
    }
    let layouts = Layouts::of(writer);
    let mut outputs = BTreeMap::new();
    for output in writer.variables.values().filter(|variable| variable.mode == Mode::Output) {
        let channels = channels(writer, &layouts, output);
        outputs.extend(channels.into_iter().map(|(channel, scalar)| (channel, (output, scalar))));
    }
    let mut used = SecondaryMap::<VarId, bool>::new();
    reader.routines.values().chain([&reader.main]).flat_map(variables_named).for_each(|id| used[id] = true);
    let layouts = Layouts::of(reader);
    for (_, input) in reader.variables.iter().filter(|&(id, variable)| variable.mode == Mode::Input && used[id]) {
        for (channel, read) in channels(reader, &layouts, input) {
            let Some(&(output, written)) = outputs.get(&channel) else {
                return Err(IoError::NoOutput { channel, input: input.name.clone() });
            };
            if read.bits != written.bits || (read.kind == Kind::Float) != (written.kind == Kind::Float) {
                let (output, input) = (output.name.clone(), input.name.clone());
                return Err(IoError::Mismatch {
                    channel,
                    output,
                    output_type: name(written),
                    input,
                    input_type: name(read),
                });
            }
        }
    }
    Ok(())
}

fn name(scalar: Scalar) -> String {
    format!("{}{}", scalar.kind, scalar.bits)
}

/// Each word of a numbered variable, with the type of the scalar that it is part of.
fn channels(shader: &Shader, layouts: &Layouts, variable: &Variable) -> Vec<(Channel, Scalar)> {
    let mut channels = Vec::new();
    let ty = interface_type(shader, variable);
    let Some(VariableIo { location: first @ Slot::Generic(mut location), component, .. }) = variable.io else {
        return channels;
    };
    // `lower_io` refuses a variable that runs past the last location.
    if layouts[ty].slots.checked_sub(1).and_then(|last| first.advanced(last)).is_some() {
        shader.for_each_vector(ty, &mut |scalar, components| {
            let length = components * words(scalar);
            channels.extend((component..component + length).map(|position| {
                (Channel::Generic { location: location.saturating_add(position / 4), component: position % 4 }, scalar)
            }));
            location += length.div_ceil(4);
        });
    }
    channels
}
