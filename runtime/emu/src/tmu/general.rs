//! General memory access: loads, stores and atomics at a byte address for each lane.

use arrayvec::ArrayVec;
use qpuc_isa::v3d::Magic;

use super::lookup::{Inputs, Launch, Outcome};
use crate::behaviour::Behaviour;
use crate::cycles::Access;
use crate::error::{Error, Result};
use crate::machine::Machine;
use crate::truth::Truth;
use crate::vector::{LANES, LaneMask, TrackedWord, Vector, lanes_of, whole_quads};

const PER_PIXEL: u8 = 0x80;
/// The operation that is a plain load or store.
pub(super) const REGULAR: u32 = 15;
const PREFETCH: u32 = 0;
pub(super) const SUBTRACT: u32 = 1;
/// On 4.2 a vector stays within a block of this many bytes. On both, the TMU serves one block a clock.
const BLOCK_BYTES: u32 = 16;
/// The time that a line takes to reach the TMU from the cache.
const LINE_CLOCKS: u32 = 4;

pub(super) fn access(config: u8, inputs: &Inputs, launch: &Launch, machine: &mut Machine) -> Result<Outcome> {
    let data = data_words(inputs)?;
    let lanes = launch.lanes(config & PER_PIXEL != 0).decide("whether to access memory")?;
    let addresses = launch.value;
    addresses.expect_defined(lanes, "an address")?;
    let operation = u32::from(config >> 3 & 15);
    if operation == PREFETCH && data.is_empty() {
        return Ok(Outcome {
            access: Access::Prefetch,
            words: ArrayVec::new(),
            clocks: touch(addresses, lanes, machine),
        });
    }
    if operation == SUBTRACT && !Behaviour::of(machine.version).subtraction_is_tested && !data.is_empty() {
        machine.rules.broke("EV1", "no board test subtracts atomically on 4.2")?;
    }
    let (size, signed, count) = match config & 7 {
        0 => (1, true, 1),
        1 => (2, true, 1),
        5 => (1, false, 1),
        6 => (2, false, 1),
        7 => (4, false, 1),
        count => (4, false, usize::from(count)),
    };
    if let Some(lane) = lanes_of(lanes).find(|&lane| !addresses.bits[lane].is_multiple_of(size as u32)) {
        let detail = format!("lane {lane}'s address {:#010x} is not a multiple of {size}", addresses.bits[lane]);
        return Err(Error::rule("TM11", detail));
    }
    let wraps = Behaviour::of(machine.version).wraps_vector_accesses;
    let address = |lane: usize, index: usize| {
        let (first, next) = (addresses.bits[lane], addresses.bits[lane].wrapping_add(4 * index as u32));
        if wraps { first - first % BLOCK_BYTES + next % BLOCK_BYTES } else { next }
    };
    let mut words = ArrayVec::new();
    match operation {
        REGULAR if data.is_empty() => {
            for index in 0..count {
                let mut loaded = Vector::UNDEFINED;
                for lane in lanes_of(lanes) {
                    let word = machine.memory.load(address(lane, index), size)?;
                    loaded.set(lane, if signed { sign_extended(word, size) } else { word });
                }
                words.push(loaded);
            }
        }
        REGULAR => {
            if config & PER_PIXEL == 0
                && launch.passing & Truth::known(whole_quads(lanes)) != Truth::known(whole_quads(lanes))
            {
                return Err(Error::rule("TM12", "a conditional store is not in per-pixel mode"));
            }
            if data.len() != count {
                let detail = format!("a store has {} data words, and its config byte says {count}", data.len());
                machine.rules.broke("END13", &detail)?;
            }
            for lane in lanes_of(lanes) {
                for (index, value) in data.iter().enumerate() {
                    machine.memory.shader_store(address(lane, index), size, value.get(lane))?;
                }
            }
        }
        _ if size != 4 => return Err(Error::unsupported("atomics of fewer than 32 bits")),
        _ => {
            let mut old = Vector::UNDEFINED;
            for lane in lanes_of(lanes) {
                old.set(lane, atomic(operation, &data, lane, addresses.bits[lane], machine)?);
            }
            words.push(old);
        }
    }
    let clocks = touch(addresses, lanes, machine);
    let clocks = if operation == REGULAR { clocks } else { clocks.max(lanes.count_ones()) };
    Ok(Outcome::new(words, clocks))
}

/// The data of a general lookup. `tmudref` and `tmuoff` are other names for its first two words.
fn data_words(inputs: &Inputs) -> Result<ArrayVec<&Vector, LANES>> {
    let word = |(register, value): &'_ (Magic, _)| match register {
        Magic::Tmud | Magic::Tmudref | Magic::Tmuoff => Ok(()),
        other => Err(Error::rule("TM6", format!("a general lookup follows a write of {value} to `{other}`"))),
    };
    inputs.writes.iter().try_for_each(word)?;
    Ok(inputs.writes.iter().map(|(_, value)| value).collect())
}

fn sign_extended(word: TrackedWord, size: usize) -> TrackedWord {
    let spare = 32 - 8 * size as u32;
    let extend = |bits: u32| ((bits << spare) as i32 >> spare) as u32;
    TrackedWord { bits: extend(word.bits), undefined: extend(word.undefined) }
}

/// Passes a lookup's addresses through the cache, and gives the clocks that the TMU spends on them.
fn touch(addresses: &Vector, lanes: LaneMask, machine: &mut Machine) -> u32 {
    let (mut blocks, mut lines, mut previous) = (0, 0, None);
    for address in lanes_of(lanes).map(|lane| addresses.bits[lane]) {
        blocks += u32::from(previous.replace(address / BLOCK_BYTES) != Some(address / BLOCK_BYTES));
        lines += u32::from(machine.cache.touch(address));
    }
    blocks.max(lines * LINE_CLOCKS)
}

/// One lane's atomic. Returns the old word.
pub(super) fn atomic(
    operation: u32,
    data: &[&Vector],
    lane: usize,
    address: u32,
    machine: &mut Machine,
) -> Result<TrackedWord> {
    let before = machine.memory.load(address, 4)?;
    let operands: ArrayVec<u32, LANES> = data.iter().map(|value| value.bits[lane]).collect();
    let old = before.bits;
    let bits = match (operation, &operands[..]) {
        (0, &[value]) => old.wrapping_add(value),
        (SUBTRACT, &[value]) => old.wrapping_sub(value),
        (2, &[_]) => return machine.memory.shader_store(address, 4, data[0].get(lane)).map(|()| before),
        (3, &[expected, new]) if old == expected => new,
        (3, &[_, _]) => old,
        (4, &[value]) => old.min(value),
        (5, &[value]) => old.max(value),
        (6, &[value]) => (old as i32).min(value as i32) as u32,
        (7, &[value]) => (old as i32).max(value as i32) as u32,
        (8, &[value]) => old & value,
        (9, &[value]) => old | value,
        (10, &[value]) => old ^ value,
        (8, []) => old.wrapping_add(1),
        (9, []) => old.wrapping_sub(1),
        _ => return Err(Error::unsupported(format!("TMU operation {operation} with {} data words", data.len()))),
    };
    let defined = before.undefined == 0 && data.iter().all(|value| value.undefined[lane] == 0);
    machine.memory.shader_store(address, 4, TrackedWord { bits, undefined: if defined { 0 } else { !0 } })?;
    Ok(before)
}
