//! One thread on a V3D QPU: its state, and the loop that runs it.

mod alu;
mod branch;
mod cross_lane;
mod execute;
mod flags;
mod signals;
mod switch;
mod tile_port;
mod write;

use qpuc_isa::v3d::check::Trace;
use qpuc_isa::v3d::{self, Dest, Instruction};

use self::flags::Flags;
pub(crate) use self::switch::Pause;
use self::switch::Switches;
use self::tile_port::TilePort;
use crate::code::NodeId;
use crate::code::registers::{REGISTERS, RegisterSet};
use crate::code::v3d::{Code, Node};
use crate::cycles::Timeline;
use crate::error::{Error, Result};
use crate::machine::Machine;
use crate::stage::{Payload, Shader, Stage};
use crate::tmu::Tmu;
use crate::trace::Executed;
use crate::vector::{LaneMask, Lanes, TrackedWord, Vector, mask_where};

/// The most instructions in a turn.
const TURN: u32 = 256;

pub(crate) struct Thread {
    shader: Shader,
    fragment: bool,
    /// What `tidx` gives.
    id: u32,
    /// The last instruction executed, and the address of the next.
    node: Option<NodeId>,
    address: u32,
    /// A branch, taken or not: the instructions until it lands, and where.
    jump: Option<(u8, u32)>,
    link: TrackedWord,
    uniforms: u32,
    unifa: Option<u32>,

    registers: [Vector; REGISTERS],
    flags: Flags,
    /// What has been written at all, and what a switch has destroyed since.
    written: RegisterSet,
    lost: RegisterSet,
    /// The results of the last instruction that the next must stall for.
    slow: RegisterSet,
    /// The writes that land after the next instruction: `ldvary`'s constant term and a special function's r4.
    late_constant: Option<Vector>,
    late_r4: Option<Vector>,
    /// Whether rf0's value is one that a switch can destroy (TS9).
    rf0_fragile: bool,
    /// The operands of a `multop` that awaits its `umul24`.
    multop: Option<[Vector; 2]>,
    dot_signs: Option<[bool; 2]>,

    masks: Lanes,
    /// The lanes whose sample mask is not empty.
    live: LaneMask,
    vpm_stores_pending: bool,
    switches: Switches,
    tmu: Tmu,
    tile: TilePort,
    pub timeline: Timeline,
}

impl Thread {
    /// Any [`Machine::thread_capacity`] threads in a row have different numbers.
    pub fn start(machine: &mut Machine, shader: Shader, payload: Payload, masks: Lanes) -> Result<Box<Self>> {
        let slot = machine.next_slot(machine.thread_capacity(shader));
        let (qpu, way) = (slot % machine.chip.qpus, slot / machine.chip.qpus);
        let id = 4 * qpu + if shader.four_way { way } else { 2 * way };
        let mut thread = Box::new(Self {
            shader,
            fragment: matches!(payload, Payload::Fragment { .. }),
            id,
            node: None,
            address: shader.code,
            jump: None,
            link: TrackedWord::UNDEFINED,
            uniforms: shader.uniforms,
            unifa: None,
            registers: [Vector::UNDEFINED; REGISTERS],
            flags: Flags::UNDEFINED,
            written: 0,
            lost: 0,
            slow: 0,
            late_constant: None,
            late_r4: None,
            rf0_fragile: false,
            multop: None,
            dot_signs: None,
            masks,
            live: 0,
            vpm_stores_pending: false,
            switches: Switches::new(shader, payload)?,
            tmu: Tmu::new(shader.four_way),
            tile: TilePort::new(),
            timeline: Timeline::new(if shader.four_way { 4 } else { 2 }),
        });
        thread.masks_changed();
        // 7.1 moved the first word of the payload out of the way of implicit writes.
        let first = if machine.isa_version().has_accumulators() { 0 } else { 3 };
        let registers = &mut thread.registers;
        match payload {
            Payload::Vertex => {}
            Payload::Fragment { w, centroid_w, z, .. } => {
                (registers[first], registers[1], registers[2]) = (*w, *centroid_w, *z);
            }
            Payload::Compute { group_xy, group_z_and_index } => {
                (registers[first], registers[2]) = (*group_xy, *group_z_and_index);
            }
        }
        Ok(thread)
    }

    fn masks_changed(&mut self) {
        self.live = mask_where(|lane| self.masks[lane] != 0);
    }

    /// Runs the thread for at most one turn.
    pub fn resume(&mut self, machine: &mut Machine, stage: &mut dyn Stage) -> Result<Pause> {
        let mut code = std::mem::take(&mut machine.v3d_code);
        let version = machine.isa_version();
        let pause = Qpu { thread: self, machine, stage, version, writes: Vec::new() }.run(&mut code);
        machine.v3d_code = code;
        pause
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
    while thread.resume(machine, stage)? != Pause::Ended {}
    machine.scheduler.start(std::iter::once(thread.timeline));
    Ok(())
}

/// A thread while it runs, with all that it can reach.
struct Qpu<'a> {
    thread: &'a mut Thread,
    machine: &'a mut Machine,
    stage: &'a mut dyn Stage,
    version: v3d::Version,
    /// What the current instruction has written, if there is a trace.
    writes: Vec<(Dest, Vector)>,
}

impl Qpu<'_> {
    fn run(&mut self, code: &mut Code) -> Result<Pause> {
        let mut results = [Vector::UNDEFINED; 2];
        for _ in 0..TURN {
            let warnings = self.machine.rules.warnings.len();
            let id = self.fetch(code)?;
            let node = code.node(id);
            self.thread.node = Some(id);
            let outcome = self.step(node, &mut results);
            if self.machine.trace.is_some() {
                self.trace(node);
            }
            let shader = self.thread.shader;
            let place = |error| node.locate(error, self.version, shader);
            if let Some(pause) = self.machine.rules.locate(outcome, warnings, place)? {
                return Ok(pause);
            }
        }
        Ok(Pause::TurnOver)
    }

    /// The thread's next instruction.
    #[inline]
    fn fetch(&mut self, code: &mut Code) -> Result<NodeId> {
        let Thread { node, address, shader, .. } = *self.thread;
        if let Some(id) = code.successor(node, address) {
            return Ok(id);
        }
        let Machine { memory, rules, .. } = self.machine;
        let first = Trace::new(self.version, shader.four_way, shader.starts_in_final_section);
        code.follow((node, first), address, |trace| Node::new(memory, rules, self.version, shader, address, trace))
    }

    fn step(&mut self, node: &Node, results: &mut [Vector; 2]) -> Result<Option<Pause>> {
        self.machine.step(1)?;
        self.machine.issued += 1;
        let thread = &mut *self.thread;
        let stalls = node.reads & std::mem::take(&mut thread.slow) != 0;
        thread.timeline.issue(1 + u32::from(stalls));
        if node.reads & thread.lost != 0 {
            self.read_lost(node.reads)?;
        }
        match &node.instruction {
            Instruction::Alu(alu) => self.execute(alu, results)?,
            Instruction::Branch(branch) => self.branch(branch)?,
        }
        self.advance()?;
        if self.thread.switches.is_due() { self.switch(&node.instruction) } else { Ok(None) }
    }

    fn trace(&mut self, node: &Node) {
        let named = self.writes.drain(..).map(|(dest, value)| (dest.display(self.version).to_string(), value));
        let writes = named.chain(node.sets_flags().then(|| ("A".to_owned(), self.thread.flags.a.as_bits(1)))).collect();
        let text = &node.instruction.display(self.version);
        self.machine.report(&Executed { thread: self.thread.id, address: node.address, text, writes });
    }

    /// Reports a broken rule, which is an error unless the GPU is lenient and the rule is one that it tolerates.
    fn broke(&mut self, id: &'static str, detail: &str) -> Result {
        self.machine.rules.broke(id, detail)
    }

    fn next_uniform(&mut self) -> Result<TrackedWord> {
        let word = self.load_uniform(self.thread.uniforms)?;
        self.thread.uniforms = self.thread.uniforms.wrapping_add(4);
        Ok(word)
    }

    /// The next uniform, where it configures something.
    fn next_config(&mut self) -> Result<u32> {
        self.next_uniform()?.defined().ok_or_else(|| Error::undefined("a word of the uniform stream"))
    }

    fn load_uniform(&mut self, address: u32) -> Result<TrackedWord> {
        let word = self.machine.load_uniform(address)?;
        if !self.machine.memory.is_mapped(address.wrapping_add(4)) {
            return Err(Error::rule("UN6", format!("the word after the uniform at {address:#010x} is not mapped")));
        }
        Ok(word)
    }
}
