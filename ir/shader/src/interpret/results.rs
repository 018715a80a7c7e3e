//! Everything that a run leaves behind.

use super::{Bytes, Region};
use crate::Slot;
use alloc::{collections::BTreeMap, format, string::String, vec::Vec};
use bitvec::vec::BitVec;
use core::fmt;

/// One 32-bit component of an output.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Location {
    pub slot: Slot,
    pub component: u8,
    /// The vertex, view or primitive, for an output that has several.
    pub selector: Option<u32>,
}

impl Location {
    pub fn new(slot: Slot, component: u8) -> Self {
        Self { slot, component, selector: None }
    }
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.selector.iter().try_for_each(|selector| write!(f, "[{selector}] "))?;
        write!(f, "{} component {}", self.slot, self.component)
    }
}

/// The components that were written, as [`Input`](super::Input) lays them out; `None` if with an undefined value.
pub type Outputs = BTreeMap<Location, Option<u32>>;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Emitted {
    Vertex { stream: u8, outputs: Outputs },
    EndPrimitive { stream: u8 },
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Results {
    /// The launch's memory, afterwards.
    pub memory: BTreeMap<Region, Bytes>,
    /// By invocation, or by workgroup for tessellation control and mesh shaders.
    pub outputs: Vec<Outputs>,
    /// By invocation: it ended as a helper or was terminated, and so has no outputs.
    pub discarded: BitVec,
    /// By invocation of a geometry shader.
    pub emitted: Vec<Vec<Emitted>>,
    /// By transform feedback buffer: a record for each vertex in order, undefined where nothing is captured.
    pub captured: [Bytes; 4],
}

fn difference<T: PartialEq + fmt::LowerHex>(expected: Option<T>, actual: Option<T>) -> Option<String> {
    match (expected?, actual) {
        (expected, None) => Some(format!("is undefined, not {expected:#x}")),
        (expected, Some(actual)) => (actual != expected).then(|| format!("is {actual:#x}, not {expected:#x}")),
    }
}

fn output_difference(expected: &Outputs, actual: &Outputs) -> Option<String> {
    expected.iter().find_map(|(location, &word)| {
        Some(format!("{location} {}", difference(word, actual.get(location).copied().flatten())?))
    })
}

fn byte_difference(expected: &Bytes, actual: &Bytes) -> Option<String> {
    let (expected, actual) = (&expected.0, &actual.0);
    let mut bytes = expected.iter().enumerate();
    bytes.find_map(|(at, &byte)| Some(format!("byte {at} {}", difference(byte, actual.get(at).copied().flatten())?)))
}

impl Results {
    /// The first way in which `actual` differs. It may hold anything where these are undefined or unwritten.
    pub fn difference(&self, actual: &Self) -> Option<String> {
        let shape = |results: &Self| {
            let step = |emitted: &Emitted| match *emitted {
                Emitted::Vertex { stream, .. } => (stream, true),
                Emitted::EndPrimitive { stream } => (stream, false),
            };
            results.emitted.iter().map(|emitted| emitted.iter().map(step).collect()).collect::<Vec<Vec<_>>>()
        };
        if self.discarded != actual.discarded {
            return Some("other invocations are discarded".into());
        }
        if shape(self) != shape(actual) {
            return Some("other vertices or primitives are emitted".into());
        }
        let nothing = Bytes::default();
        let memory = self.memory.iter().filter_map(|(region, bytes)| {
            Some(format!("{region}: {}", byte_difference(bytes, actual.memory.get(region).unwrap_or(&nothing))?))
        });
        let outputs = self.outputs.iter().zip(&actual.outputs).enumerate().filter_map(|(index, (expected, actual))| {
            Some(format!("invocation {index}: {}", output_difference(expected, actual)?))
        });
        let pairs = self.emitted.iter().flatten().zip(actual.emitted.iter().flatten());
        let emitted = pairs.enumerate().filter_map(|(index, pair)| match pair {
            (Emitted::Vertex { outputs: expected, .. }, Emitted::Vertex { outputs: actual, .. }) => {
                Some(format!("emission {index}: {}", output_difference(expected, actual)?))
            }
            _ => None,
        });
        let captured =
            self.captured.iter().zip(&actual.captured).enumerate().filter_map(|(index, (expected, actual))| {
                Some(format!("transform feedback buffer {index}: {}", byte_difference(expected, actual)?))
            });
        memory.chain(outputs).chain(emitted).chain(captured).next()
    }
}
