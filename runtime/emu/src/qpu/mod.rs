//! One thread on a V3D QPU: its state, its start and its end.

mod alu;
mod branch;
mod cross_lane;
mod execute;
mod flags;
mod halves;
mod run;
mod send;
mod signals;
mod switch;
mod tile_port;

use qpuc_isa::v3d::{self, Dest};

use self::flags::Flags;
pub(crate) use self::switch::Pause;
use self::switch::Switches;
use self::tile_port::TilePort;
use crate::code::NodeId;
use crate::code::v3d::registers::{RegisterFile, RegisterSet, Slot};
use crate::code::v3d::{ProgramId, Programs};
use crate::cycles::Timeline;
use crate::error::{Error, Result};
use crate::machine::Machine;
use crate::stage::{Payload, Shader, Stage};
use crate::tmu::Tmu;
use crate::vector::{LaneMask, Lanes, TrackedWord, Vector, mask_where};

/// The registers that may hold a payload.
const PAYLOAD: RegisterSet = 0xf;

pub(crate) struct Thread {
    version: v3d::Version,
    shader: Shader,
    fragment: bool,
    /// What `tidx` gives.
    id: u32,
    program: ProgramId,
    /// The last block entered, and how many of its instructions have run.
    block: Option<NodeId>,
    done: usize,
    /// Where the thread goes on, once it has left that block.
    next_address: Option<u32>,
    /// Where the last branch lands, taken or not.
    jump: u32,
    link: TrackedWord,
    uniforms: u32,
    unifa: Option<u32>,

    registers: Box<RegisterFile>,
    flags: Flags,
    /// The flags before they were last set.
    earlier_flags: Flags,
    /// What has been written at all, and what a switch has destroyed since, as of the current block's start.
    written: RegisterSet,
    lost: RegisterSet,
    /// Whether rf0's value is one that a switch can destroy (TS9).
    rf0_fragile: bool,
    dot_signs: Option<[bool; 2]>,

    masks: Lanes,
    /// The lanes whose sample mask is not empty.
    live: LaneMask,
    vpm_stores_pending: bool,
    switches: Switches,
    tmu: Tmu,
    tile: TilePort,
    timeline: Timeline,
    /// What the current instruction has written, if there is a trace.
    writes: Vec<(Dest, Vector)>,
}

impl Thread {
    /// Any [`Machine::thread_capacity`] threads in a row have different numbers.
    pub fn start(machine: &mut Machine, shader: Shader, payload: Payload, masks: Lanes) -> Result<Box<Self>> {
        let slot = machine.next_slot(machine.thread_capacity(shader));
        let (qpu, way) = (slot % machine.chip.qpus, slot / machine.chip.qpus);
        let id = 4 * qpu + if shader.four_way { way } else { 2 * way };
        let live = mask_where(|lane| masks[lane] != 0);
        let mut thread = Box::new(Self {
            version: machine.isa_version(),
            shader,
            fragment: matches!(payload, Payload::Fragment { .. }),
            id,
            program: machine.v3d_code.find(shader, &machine.memory),
            block: None,
            done: 0,
            next_address: None,
            jump: 0,
            link: TrackedWord::UNDEFINED,
            uniforms: shader.uniforms,
            unifa: None,
            registers: machine.spare_registers.pop().unwrap_or_else(RegisterFile::new),
            earlier_flags: Flags::UNDEFINED,
            flags: Flags::UNDEFINED,
            written: 0,
            lost: 0,
            rf0_fragile: false,
            dot_signs: None,
            masks,
            live,
            vpm_stores_pending: false,
            switches: Switches::new(shader, payload)?,
            tmu: Tmu::new(shader.four_way),
            tile: TilePort::new(),
            writes: Vec::new(),
            timeline: machine.scheduler.timeline(if shader.four_way { 4 } else { 2 }, shader.code, live),
        });
        // 7.1 moved the first word of the payload out of the way of implicit writes.
        let first = if thread.version.has_accumulators() { 0 } else { 3 };
        let [first, second, third] = [first, 1, 2].map(Slot::register);
        let registers = &mut thread.registers;
        match payload {
            Payload::Vertex => {}
            Payload::Fragment { w, centroid_w, z, .. } => {
                (registers[first], registers[second], registers[third]) = (*w, *centroid_w, *z);
            }
            Payload::Compute { group_xy, group_z_and_index } => {
                (registers[first], registers[third]) = (*group_xy, *group_z_and_index);
            }
        }
        Ok(thread)
    }

    fn masks_changed(&mut self) {
        self.live = mask_where(|lane| self.masks[lane] != 0);
    }

    /// Runs the thread for at most one turn.
    #[inline]
    pub fn resume(&mut self, machine: &mut Machine, programs: &mut Programs, stage: &mut dyn Stage) -> Result<Pause> {
        run::take_turn(&mut Qpu { thread: self, machine, stage }, programs)
    }

    /// Gives the registers of a thread that has ended to a later one.
    pub fn retire(mut self: Box<Self>, machine: &mut Machine) -> Timeline {
        self.registers.forget(self.written | PAYLOAD);
        machine.spare_registers.push(self.registers);
        self.timeline
    }
}

/// Runs a thread of a draw to its end. `masks` holds each lane's sample mask, which is 0 in an empty or helper lane.
pub(crate) fn run_shader(
    machine: &mut Machine,
    shader: Shader,
    payload: Payload,
    masks: Lanes,
    stage: &mut dyn Stage,
) -> Result {
    let mut thread = Thread::start(machine, shader, payload, masks)?;
    // Outside compute, a barrier waits for no other thread.
    machine.with_programs(|machine, programs| {
        while thread.resume(machine, programs, stage)? != Pause::Ended {}
        Ok(())
    })?;
    let timeline = thread.retire(machine);
    machine.scheduler.start(std::iter::once(timeline));
    Ok(())
}

/// A thread while it runs, with all that it can reach.
struct Qpu<'a> {
    thread: &'a mut Thread,
    machine: &'a mut Machine,
    stage: &'a mut dyn Stage,
}

impl Qpu<'_> {
    /// Reports a broken rule, which is an error unless the GPU is lenient and the rule is one that it tolerates.
    fn broke(&mut self, id: &'static str, detail: &str) -> Result {
        self.machine.rules.broke(id, detail)
    }

    #[inline(always)]
    fn next_uniform(&mut self) -> Result<TrackedWord> {
        let word = self.load_uniform(self.thread.uniforms)?;
        self.thread.timeline.read_stream(self.thread.uniforms);
        self.thread.uniforms = self.thread.uniforms.wrapping_add(4);
        Ok(word)
    }

    /// The next uniform, where it configures something.
    #[inline(always)]
    fn next_config(&mut self) -> Result<u32> {
        self.next_uniform()?.defined().ok_or_else(|| Error::undefined("a word of the uniform stream"))
    }

    #[inline(always)]
    fn load_uniform(&mut self, address: u32) -> Result<TrackedWord> {
        let word = self.machine.load_uniform(address)?;
        if !self.machine.memory.is_next_word_mapped(address) {
            return Err(Error::rule("UN6", format!("the word after the uniform at {address:#010x} is not mapped")));
        }
        Ok(word)
    }
}
