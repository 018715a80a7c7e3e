//! Walks a control list, following its branches and calls.

use qpuc_packets::control::{MAX_PACKET_BYTES, Packet, PacketError};
use qpuc_packets::table::Record;

use crate::error::{Error, Result};
use crate::machine::Machine;

pub(super) const MAX_CALL_DEPTH: usize = 2;

pub(super) struct ListReader {
    next: u32,
    end: u32,
    returns: Vec<u32>,
}

impl ListReader {
    pub fn new(start: u32, end: u32) -> Self {
        Self { next: start, end, returns: Vec::new() }
    }

    /// A list that was called, and so may end by returning.
    pub fn called(start: u32, end: u32) -> Self {
        Self { next: start, end, returns: vec![end] }
    }

    /// The next packet that is not about the flow of the list itself.
    pub fn packet(&mut self, machine: &mut Machine) -> Result<Option<Packet>> {
        while self.next != self.end {
            match self.decode(machine)? {
                Packet::Nop | Packet::FlushVertexCache => {}
                Packet::Halt => {
                    return Err(Error::invalid(format!("the control list halts at {:#010x}", self.next - 1)));
                }
                Packet::Branch(target) => self.next = target.value,
                Packet::Call(_) if self.returns.len() == MAX_CALL_DEPTH => {
                    return Err(Error::invalid(format!("control lists nest more than {MAX_CALL_DEPTH} deep")));
                }
                Packet::Call(target) => self.returns.push(std::mem::replace(&mut self.next, target.value)),
                Packet::Return => self.next = self.returns.pop().unwrap_or(self.next),
                packet => return Ok(Some(packet)),
            }
        }
        Ok(None)
    }

    /// A record that follows a packet in the list.
    pub fn record<R: Record>(&mut self, machine: &Machine) -> Result<R> {
        next_record(machine, &mut self.next)
    }

    fn decode(&mut self, machine: &mut Machine) -> Result<Packet> {
        let version = machine.version;
        let (size, decode) = (|opcode| Packet::size(version, opcode), Packet::decode);
        next_packet::<_, MAX_PACKET_BYTES>(machine, &mut self.next, size, |opcode, body| decode(version, opcode, body))
    }
}

/// Reads the packet at `address`, in any kind of list, and moves `address` past it.
pub(super) fn next_packet<P, const MAX_BYTES: usize>(
    machine: &mut Machine,
    address: &mut u32,
    size: impl Fn(u8) -> Result<usize, PacketError>,
    decode: impl Fn(u8, &mut [u8]) -> Result<P, PacketError>,
) -> Result<P> {
    machine.step(1)?;
    let start = *address;
    let located = |error: PacketError| Error::invalid(format!("{error}, at {start:#010x}"));
    let opcode = machine.memory.load(start, 1)?.defined();
    let opcode = opcode.ok_or_else(|| Error::undefined(format!("the control list at {start:#010x}")))? as u8;
    let bytes = &mut [0; MAX_BYTES][..size(opcode).map_err(located)?];
    machine.memory.read(start, bytes)?;
    *address = start.saturating_add(bytes.len() as u32);
    decode(opcode, &mut bytes[1..]).map_err(located)
}

/// Reads the record at `address`, and moves `address` past it.
pub(super) fn next_record<R: Record>(machine: &Machine, address: &mut u32) -> Result<R> {
    let record = machine.memory.record(machine.version, *address)?;
    *address = address.wrapping_add(R::size(machine.version) as u32);
    Ok(record)
}

/// The error for a packet that has no meaning where it stands.
pub(super) fn misplaced(packet: &Packet, place: &str) -> Error {
    Error::invalid(format!("a {} packet {place}", packet.name()))
}
