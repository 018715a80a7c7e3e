//! Vertex fetch: attributes from memory, converted to the words that a shader finds in the VPM.

use qpuc_packets::shader_record::{AttributeRecord, AttributeType};

use crate::behaviour::Behaviour;
use crate::draw::records::v3d::Programs;
use crate::draw::state::Pass;
use crate::error::{Error, Result};
use crate::machine::Machine;
use crate::vector::{TrackedWord, Vector};

/// The input rows for up to 16 vertices of one instance. Empty lanes are undefined.
pub(super) fn input_rows(
    machine: &Machine,
    programs: &Programs,
    pass: Pass,
    instance: u32,
    vertices: &[u32],
) -> Result<Vec<Vector>> {
    let mut rows = Vec::new();
    let mut push_row = |word: &dyn Fn(u32) -> Result<TrackedWord>| {
        let mut row = Vector::UNDEFINED;
        for (lane, &vertex) in vertices.iter().enumerate() {
            row.set(lane, word(vertex)?);
        }
        rows.push(row);
        Ok::<_, Error>(())
    };
    let ids = programs.vertex_ids(pass);
    for (wanted, value) in
        [(ids.instance, Some(instance)), (ids.base_instance, Some(programs.base_instance)), (ids.vertex, None)]
    {
        if wanted {
            push_row(&|vertex| Ok(TrackedWord::new(value.unwrap_or(vertex))))?;
        }
    }
    for ((number, attribute), reads) in (0..).zip(&programs.attributes).zip(programs.reads(pass)) {
        if reads > 4 {
            return Err(Error::invalid(format!("attribute {number} has {reads} components read")));
        }
        let per_instance =
            instance.checked_div(attribute.divisor).map(|step| step.wrapping_add(programs.base_instance));
        let present = if attribute.components == 0 { 4 } else { attribute.components };
        for component in 0..reads {
            push_row(&|vertex| match component < present {
                true => fetch(machine, attribute, per_instance.unwrap_or(vertex), component),
                false => missing_component(machine, programs, number, component),
            })?;
        }
    }
    Ok(rows)
}

fn missing_component(machine: &Machine, programs: &Programs, attribute: u32, component: u32) -> Result<TrackedWord> {
    if Behaviour::of(machine.version).reads_default_attributes {
        return machine.memory.load(programs.record.default_attributes.wrapping_add(16 * attribute + 4 * component), 4);
    }
    let one = if programs.attributes[attribute as usize].as_integer { 1 } else { 1f32.to_bits() };
    Ok(TrackedWord::new(if component == 3 { one } else { 0 }))
}

fn fetch(machine: &Machine, attribute: &AttributeRecord, index: u32, component: u32) -> Result<TrackedWord> {
    let element = attribute.address.wrapping_add(index.min(attribute.last_index).wrapping_mul(attribute.stride));
    let (offset, bytes, shift, width) = match attribute.component_type {
        AttributeType::Int8 => (component, 1, 0, 8),
        AttributeType::Int16 | AttributeType::F16 => (2 * component, 2, 0, 16),
        AttributeType::Int10_10_10_2 => (0, 4, 10 * component, if component == 3 { 2 } else { 10 }),
        AttributeType::Int32 | AttributeType::F32 | AttributeType::Fixed => (4 * component, 4, 0, 32),
    };
    let word = machine.memory.load(element.wrapping_add(offset), bytes)?;
    let bits = convert(attribute, word.bits >> shift, width);
    Ok(word.defined().map_or(TrackedWord::UNDEFINED, |_| TrackedWord::new(bits)))
}

/// Converts a component from the low `width` bits of `bits`.
fn convert(attribute: &AttributeRecord, bits: u32, width: u32) -> u32 {
    let (high, spare) = (bits << (32 - width), 32 - width);
    let integer = if attribute.signed { i64::from(high as i32 >> spare) } else { i64::from(high >> spare) };
    let largest = (1i64 << (width - u32::from(attribute.signed))) - 1;
    match attribute.component_type {
        AttributeType::F32 => bits,
        AttributeType::F16 => half::f16::from_bits(bits as u16).to_f32().to_bits(),
        AttributeType::Fixed => (bits as i32 as f32 / 65536.0).to_bits(),
        _ if attribute.as_integer => integer as u32,
        _ if attribute.normalized => ((integer as f64 / largest as f64).max(-1.0) as f32).to_bits(),
        _ => (integer as f32).to_bits(),
    }
}

#[cfg(test)]
mod tests {
    use super::{AttributeRecord, AttributeType, convert};

    #[test]
    fn integers_are_widened_scaled_or_normalised() {
        let byte = AttributeRecord { component_type: AttributeType::Int8, ..AttributeRecord::default() };
        let signed = AttributeRecord { signed: true, ..byte };
        assert_eq!(convert(&AttributeRecord { as_integer: true, ..signed }, 0xfe, 8), -2i32 as u32);
        assert_eq!(convert(&byte, 0xfe, 8), 254f32.to_bits());
        assert_eq!(convert(&AttributeRecord { normalized: true, ..byte }, 51, 8), 0.2f32.to_bits());
        assert_eq!(convert(&AttributeRecord { normalized: true, ..signed }, 0x80, 8), (-1f32).to_bits());
    }
}
