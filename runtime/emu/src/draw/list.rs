//! Walks a control list, following its branches and calls.

use qpuc_packets::control::{MAX_PACKET_BYTES, Packet, PacketError};
use qpuc_packets::table::Record;

use crate::error::{Error, Result};
use crate::machine::Machine;

const MAX_CALL_DEPTH: usize = 2;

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
            machine.step(1)?;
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

    fn decode(&mut self, machine: &Machine) -> Result<Packet> {
        let address = self.next;
        let located = |error: PacketError| Error::invalid(format!("{error}, at {address:#010x}"));
        let opcode = machine.memory.load(address, 1)?.bits as u8;
        let size = Packet::size(machine.version, opcode).map_err(located)?;
        let bytes = &mut [0; MAX_PACKET_BYTES][..size];
        machine.memory.read(address, bytes)?;
        self.next = address.wrapping_add(size as u32);
        Packet::decode(machine.version, opcode, &mut bytes[1..]).map_err(located)
    }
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
