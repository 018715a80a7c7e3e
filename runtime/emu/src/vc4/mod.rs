//! One thread on a VC4 QPU: its state, and the loop that runs it.

mod alu;
mod dma;
mod execute;
mod float;
mod flow;
mod peripherals;
mod programs;
mod shared;
mod texture;
mod tmu;
mod vpm;

use qpuc_isa::vc4::check::Trace;
use qpuc_isa::vc4::{Acc, Instruction, Reg};

use self::flow::Flow;
pub(crate) use self::programs::run_programs;
use self::shared::Units;
pub(crate) use self::texture::{expand_texel, narrow_texel};
use self::tmu::Tmu;
use self::vpm::Streams;
use crate::code::vc4::{Code, Node};
use crate::code::{NodeId, Site};
use crate::cycles::Timeline;
use crate::cycles::profile::Usage;
use crate::error::{Error, Result};
use crate::machine::Machine;
use crate::stage::Stage;
use crate::trace::Executed;
use crate::truth::Truth;
use crate::vector::{LaneMask, Lanes, Vector, mask_where, whole_quads};

#[derive(Clone, Copy, Debug)]
pub(crate) struct Program {
    pub code: u32,
    pub uniforms: u32,
}

/// What a thread is started for.
#[derive(Clone, Copy)]
pub(crate) enum Role<'a> {
    /// A coordinate or vertex shader.
    Vertex {
        input_rows: usize,
    },
    Fragment {
        w: &'a Vector,
        z: &'a Vector,
        threaded: bool,
    },
    /// A program that the host started.
    User,
}

/// Why a thread stopped running.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Pause {
    Ended,
    TurnOver,
    /// Its next instruction waits for the mutex or a semaphore.
    Blocked,
}

struct Thread {
    program: Program,
    qpu: u32,
    fragment: bool,
    threaded: bool,
    /// The last instruction executed.
    node: Option<NodeId>,
    flow: Flow,
    uniforms: u32,

    registers: [Vector; 2 * Reg::PER_FILE as usize],
    accumulators: [Vector; Acc::ALL.len()],
    /// Z, N and C.
    flags: [Truth; 3],

    masks: Lanes,
    /// The lanes that carry a vertex or belong to a quad.
    occupied: LaneMask,
    /// The lanes that the condition of the Z write left out.
    untested: LaneMask,
    tmus: [Tmu; 2],
    vpm: Streams,
    timeline: Timeline,
}

impl Thread {
    fn new(machine: &mut Machine, program: Program, role: Role, masks: Lanes) -> Box<Self> {
        let live = mask_where(|lane| masks[lane] != 0);
        let (fragment, threaded) =
            (matches!(role, Role::Fragment { .. }), matches!(role, Role::Fragment { threaded: true, .. }));
        let mut thread = Box::new(Self {
            program,
            qpu: machine.next_slot(machine.chip.qpus),
            fragment,
            threaded,
            node: None,
            flow: Flow::new(program.code),
            uniforms: program.uniforms,
            registers: [Vector::UNDEFINED; _],
            accumulators: [Vector::UNDEFINED; _],
            flags: [Truth::UNDEFINED; _],
            masks,
            occupied: if fragment { whole_quads(live) } else { live },
            untested: 0,
            tmus: Default::default(),
            vpm: Streams::default(),
            timeline: machine.scheduler.timeline(if threaded { 2 } else { 1 }, program.code, live),
        });
        if let Role::Fragment { w, z, .. } = role {
            thread.registers[Reg::FRAGMENT_W.number()] = *w;
            thread.registers[Reg::FRAGMENT_Z.number()] = *z;
        }
        thread
    }

    /// Runs at most `turn` instructions.
    fn resume(&mut self, machine: &mut Machine, units: Units, turn: u64) -> Result<Pause> {
        let mut code = std::mem::take(&mut machine.vc4_code);
        let pause = Qpu { thread: self, machine, units, writes: Vec::new() }.run(&mut code, turn);
        machine.vc4_code = code;
        pause
    }
}

/// Runs a thread of a draw to its end. `masks` holds each lane's sample mask, which is 0 in an empty or helper lane.
pub(crate) fn run_shader(
    machine: &mut Machine,
    program: Program,
    role: Role,
    masks: Lanes,
    stage: &mut dyn Stage,
) -> Result {
    let mut thread = Thread::new(machine, program, role, masks);
    thread.resume(machine, Units::Stage(stage), u64::MAX)?;
    let read = thread.vpm.reads_made;
    match role {
        Role::Vertex { input_rows } if read != input_rows => {
            return Err(Error::rule("H33", format!("the shader reads {read} of its {input_rows} input words")));
        }
        _ => machine.scheduler.start(std::iter::once(thread.timeline)),
    }
    Ok(())
}

/// A thread while it runs, with all that it can reach.
struct Qpu<'a, 'b> {
    thread: &'a mut Thread,
    machine: &'a mut Machine,
    units: Units<'b>,
    /// What the current instruction has written, if there is a trace.
    writes: Vec<(String, Vector)>,
}

impl Qpu<'_, '_> {
    fn run(&mut self, code: &mut Code, turn: u64) -> Result<Pause> {
        let is_watched = self.machine.trace.is_some() || self.machine.scheduler.books.is_some();
        for _ in 0..turn {
            let (last, site) =
                (self.thread.node, Site { address: self.thread.flow.address, start: self.thread.program.code });
            let id = match code.successor(last, site.address) {
                Some(id) => id,
                None => {
                    let Machine { memory, rules, .. } = self.machine;
                    code.follow((last, Trace::new()), site.address, |trace| Node::new(memory, rules, site, trace))?
                }
            };
            let node = code.node(id);
            if matches!(&self.units, Units::Shared(shared) if shared.blocks(node)) {
                return Ok(Pause::Blocked);
            }
            self.thread.node = Some(id);
            let warnings = self.machine.rules.warnings.len();
            let outcome = self.step(node);
            if is_watched {
                self.report(node);
            }
            if self
                .machine
                .rules
                .locate(outcome, warnings, |error| site.locate(error, &node.instruction.to_string()))?
            {
                return Ok(Pause::Ended);
            }
        }
        Ok(Pause::TurnOver)
    }

    /// Returns whether the thread has ended.
    fn step(&mut self, node: &Node) -> Result<bool> {
        self.machine.step(1)?;
        self.machine.issued += 1;
        self.thread.timeline.read_code(node.address, 1);
        self.thread.timeline.issue(1);
        self.check_threading(node)?;
        match &node.instruction {
            Instruction::Alu(alu) => self.execute(node, alu)?,
            Instruction::LoadImm(load) => self.load_immediate(load)?,
            Instruction::Branch(branch) => self.branch(node, branch)?,
        }
        self.advance(node.instruction.signal())
    }

    /// Tells the trace and the profile of an instruction that has run.
    #[inline(never)]
    fn report(&mut self, node: &Node) {
        let (text, writes) = (&node.instruction, std::mem::take(&mut self.writes));
        self.machine.report(&Executed { thread: self.thread.qpu, address: node.address, text, writes });
        if let Some(books) = &mut self.machine.scheduler.books {
            let Thread { timeline, masks, .. } = self.thread;
            let usage = std::iter::once_with(|| Usage::of_vc4(&node.instruction));
            books.ran(timeline, (node.address, false), usage, mask_where(|lane| masks[lane] != 0));
        }
    }

    #[inline]
    fn note(&mut self, name: impl ToString, value: &Vector) {
        if self.machine.trace.is_some() {
            self.writes.push((name.to_string(), *value));
        }
    }
}
