//! VC4's shader records.

use qpuc_packets::vc4::control;
use qpuc_packets::vc4::shader_record::{AttributeRecord, MAX_ATTRIBUTES, MAX_VARYINGS, ShaderRecord};

use crate::draw::list::next_record;
use crate::error::{Error, Result};
use crate::machine::Machine;

/// A draw's shaders, as its records give them.
#[derive(Clone, Debug)]
pub(crate) struct Programs {
    pub record: ShaderRecord,
    pub attributes: Vec<AttributeRecord>,
}

impl Programs {
    pub fn read(machine: &Machine, packet: control::Shaders) -> Result<Self> {
        let at = &mut { packet.address };
        let record: ShaderRecord = next_record(machine, at)?;
        if record.varyings > MAX_VARYINGS {
            return Err(Error::unsupported(format!("more than {MAX_VARYINGS} varyings")));
        }
        if !record.clipping {
            return Err(Error::unsupported("draws with clipping turned off"));
        }
        let count = if packet.attributes == 0 { MAX_ATTRIBUTES } else { packet.attributes as usize };
        if (record.vertex_attributes | record.coordinate_attributes) >> count != 0 {
            return Err(Error::invalid(format!("a shader loads an attribute beyond the {count} that have a record")));
        }
        Ok(Self { record, attributes: (0..count).map(|_| next_record(machine, at)).collect::<Result<_>>()? })
    }
}
