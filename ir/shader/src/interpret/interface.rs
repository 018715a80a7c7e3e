//! Inputs and outputs, which are the same words whether a variable or a lowered access reaches them.

use super::control::Subgroup;
use super::execute::Run;
use super::lanes::{Lanes, lanes};
use super::variables::Target;
use super::{Emitted, Fault, Input, Location, Outputs, Results, Site};
use crate::{Barycentric, Interpolation, IoAccess, IoKind, Op, Sampling, Shader, Slot, Stage, Type, Value};
use alloc::{collections::BTreeMap, format, vec, vec::Vec};
use bitvec::vec::BitVec;
use core::{hash::Hash, mem::take};
use hashbrown::HashMap;

/// Of a transform feedback record.
const MOST_CAPTURED_BYTES: u64 = 1 << 16;

/// Gives numbers to things that are too large for a value's bits.
pub(super) struct Interned<T> {
    items: Vec<T>,
    numbers: HashMap<T, u64>,
}

impl<T> Default for Interned<T> {
    fn default() -> Self {
        Self { items: Vec::new(), numbers: HashMap::new() }
    }
}

impl<T: Copy + Eq + Hash> Interned<T> {
    pub fn intern(&mut self, item: T) -> u64 {
        *self.numbers.entry(item).or_insert_with(|| {
            self.items.push(item);
            self.items.len() as u64 - 1
        })
    }

    pub fn get(&self, number: u64) -> T {
        self.items[number as usize]
    }
}

/// One scalar of the interface.
#[derive(Clone, Copy)]
pub(super) struct Cell {
    pub slot: Slot,
    /// In 32-bit components from the start of that slot.
    pub position: u32,
    pub bits: u8,
}

impl Cell {
    fn words(self, selector: Option<u32>) -> impl Iterator<Item = Result<Location, Fault>> {
        (self.position..).take(self.bits.div_ceil(32).into()).map(move |position| {
            let slot = self.slot.advanced(position / 4);
            let slot = slot.ok_or_else(|| Fault::OutOfBounds(format!("component {position} from {}", self.slot)))?;
            Ok(Location { slot, component: position as u8 % 4, selector })
        })
    }

    fn read(self, selector: Option<u32>, mut word: impl FnMut(Location) -> Option<u32>) -> Result<Option<u64>, Fault> {
        let mut bits = Some(0);
        for (index, location) in self.words(selector).enumerate() {
            bits = bits.zip(word(location?)).map(|(bits, word)| bits | u64::from(word) << (32 * index));
        }
        Ok(bits.map(|bits| bits & Type::scalar(self.bits).mask()))
    }
}

/// A stream, and the transform feedback buffer and byte if there is one.
pub(super) type Destination = (u8, Option<(u8, u64)>);

/// Captured words by buffer and byte, with their streams.
type Record = BTreeMap<(u8, u64), (u8, Option<u32>)>;

/// What one invocation has written, or a whole workgroup if its outputs are shared.
#[derive(Clone, Default)]
struct Written {
    outputs: Outputs,
    streams: BTreeMap<Location, u8>,
    record: Record,
    emitted: Vec<Emitted>,
    records: Vec<Record>,
}

#[derive(Default)]
pub(super) struct Interface {
    pub targets: Interned<Target>,
    sites: Interned<Site>,
    written: Vec<Written>,
}

impl Interface {
    pub fn start(&mut self, stage: Stage, invocations: u32) {
        let count = match stage {
            Stage::Compute => 0,
            Stage::TessControl | Stage::Mesh => 1,
            _ => invocations,
        };
        self.written = vec![Written::default(); count as usize];
    }

    fn of(&mut self, invocation: u32) -> &mut Written {
        let last = self.written.len() - 1;
        &mut self.written[last.min(invocation as usize)]
    }

    /// Afterwards the outputs of every stream are undefined.
    pub fn emit(&mut self, shader: &Shader, invocation: u32, stream: u8) -> Result<(), Fault> {
        let written = self.of(invocation);
        if shader.geometry.is_some_and(|geometry| written.records.len() >= geometry.max_vertices as usize) {
            return Err(Fault::OutOfBounds(format!("emitted vertex {}", written.records.len())));
        }
        let (mut outputs, mut record) = (take(&mut written.outputs), take(&mut written.record));
        outputs.retain(|location, _| written.streams[location] == stream);
        record.retain(|_, word| word.0 == stream);
        written.emitted.push(Emitted::Vertex { stream, outputs });
        written.records.push(record);
        Ok(())
    }

    pub fn end_primitive(&mut self, invocation: u32, stream: u8) {
        self.of(invocation).emitted.push(Emitted::EndPrimitive { stream });
    }

    pub fn finish(&mut self, shader: &Shader, discarded: BitVec, results: &mut Results) {
        for (mut written, discarded) in take(&mut self.written).into_iter().zip(discarded.iter().by_vals()) {
            if shader.stage == Stage::Geometry {
                results.emitted.push(written.emitted);
            } else {
                results.outputs.push(if discarded { Outputs::new() } else { written.outputs });
                written.records.push(written.record);
            }
            for record in &written.records {
                for (buffer, bytes) in (0..).zip(&mut results.captured) {
                    let words = record.range((buffer, 0)..(buffer + 1, 0));
                    let Some((&(_, last), _)) = words.clone().next_back() else { continue };
                    let stride = u64::from(shader.xfb_strides[usize::from(buffer)]).min(MOST_CAPTURED_BYTES);
                    let start = bytes.0.len();
                    bytes.0.resize(start + stride.max(last + 4) as usize, None);
                    words.for_each(|(&(_, byte), word)| bytes.write(start + byte as usize, 4, word.1.map(u64::from)));
                }
            }
        }
        results.discarded.extend(discarded);
    }
}

/// Where a fragment input is read, unless an operand is undefined.
pub(super) fn site(subgroup: &Subgroup<'_>, lane: usize, barycentric: Barycentric, args: &[Value]) -> Option<Site> {
    let mut operands = [0; 2];
    for (operand, &arg) in operands.iter_mut().zip(args) {
        *operand = subgroup.scalar(arg).get(lane)? as u32;
    }
    Some(match barycentric {
        Barycentric { interpolation: Interpolation::Flat, .. } => Site::Only,
        Barycentric { sampling: Sampling::AtVertex, .. } => Site::Vertex(operands[0]),
        _ => Site::Interpolated(barycentric, operands),
    })
}

impl Run<'_> {
    pub(super) fn barycentric(&mut self, subgroup: &Subgroup<'_>, barycentric: Barycentric, args: &[Value]) -> Lanes {
        Lanes::from_fn(subgroup.active, |lane| {
            Some(self.interface.sites.intern(site(subgroup, lane, barycentric, args)?))
        })
    }

    pub(super) fn read_input(
        &mut self,
        subgroup: &Subgroup<'_>,
        lane: usize,
        cell: Cell,
        site: Option<Site>,
    ) -> Result<Option<u64>, Fault> {
        let invocation = self.invocation(subgroup, lane);
        cell.read(None, |Location { slot, component, .. }| {
            self.environment.input(invocation, Input { slot, component, site: site? })
        })
    }

    pub(super) fn read_output(
        &mut self,
        subgroup: &Subgroup<'_>,
        lane: usize,
        cell: Cell,
        selector: Option<u32>,
    ) -> Result<Option<u64>, Fault> {
        let written = self.interface.of(subgroup.local_index(lane));
        cell.read(selector, |location| *written.outputs.get(&location)?)
    }

    pub(super) fn write_output(
        &mut self,
        subgroup: &Subgroup<'_>,
        lane: usize,
        cell: Cell,
        selector: Option<u32>,
        (stream, capture): Destination,
        value: Option<u64>,
    ) -> Result<(), Fault> {
        self.stored_undefined |= value.is_none() && subgroup.helpers >> lane & 1 == 0;
        let written = self.interface.of(subgroup.local_index(lane));
        for (index, location) in (0..).zip(cell.words(selector)) {
            let (location, word) = (location?, value.map(|bits| (bits >> (32 * index)) as u32));
            written.outputs.insert(location, word);
            written.streams.insert(location, stream);
            if let Some((buffer, byte)) = capture {
                if byte >= MOST_CAPTURED_BYTES {
                    return Err(Fault::OutOfBounds(format!("byte {byte} of a transform feedback record")));
                }
                written.record.insert((buffer, byte + 4 * index), (stream, word));
            }
        }
        Ok(())
    }

    pub(super) fn io_access(&mut self, subgroup: &mut Subgroup<'_>, value: Value, io: &IoAccess) -> Result<(), Fault> {
        let code = subgroup.function.code;
        let (args, is_store) = (code.args(value), matches!(code[value].op, Op::StoreIo(_)));
        let (data, operands) = if is_store { (args[0], &args[1..]) } else { (value, args) };
        let Type { bits, components } = code[data].ty;
        subgroup.clear(value);
        for lane in lanes(subgroup.active) {
            let operand = |value: Value| subgroup.scalar(value).get(lane).map(|bits| bits as u32);
            let offset = operand(operands[operands.len() - 1]).filter(|&offset| offset < io.semantics.slots.into());
            let selector = if io.kind.has_selector() { operand(operands[0]).map(Some) } else { Some(None) };
            let (Some(offset), Some(selector)) = (offset, selector) else {
                // Loads of inputs may run where they are not needed, so this is no error until the value is.
                if is_store {
                    return Err(Fault::OutOfBounds("an output's offset".into()));
                }
                continue;
            };
            for channel in 0..components {
                let position = io.component + channel * bits.div_ceil(32);
                let cell = Cell { slot: io.semantics.location, position: 4 * offset + u32::from(position), bits };
                if is_store {
                    if io.write_mask >> channel & 1 != 0 {
                        let destination = (io.semantics.streams >> (2 * channel) & 3, capture(io, position));
                        let stored = subgroup.component(data, channel).get(lane);
                        self.write_output(subgroup, lane, cell, selector, destination, stored)?;
                    }
                    continue;
                }
                let loaded = match (io.kind, selector) {
                    (kind, _) if kind.is_output() => self.read_output(subgroup, lane, cell, selector)?,
                    (IoKind::InterpolatedInput, Some(number)) => {
                        self.read_input(subgroup, lane, cell, Some(self.interface.sites.get(number.into())))?
                    }
                    _ => self.read_input(subgroup, lane, cell, Some(selector.map_or(Site::Only, Site::Vertex)))?,
                };
                subgroup.component_mut(value, channel).set(lane, loaded);
            }
        }
        Ok(())
    }
}

/// The buffer and byte at which a store's component is captured.
fn capture(io: &IoAccess, position: u8) -> Option<(u8, u64)> {
    let (start, range) = (0..).zip(io.xfb).find(|&(start, range)| (start..start + range.length).contains(&position))?;
    Some((range.buffer, 4 * (u64::from(range.offset) + u64::from(position - start))))
}
