//! Programs that the host starts together, and what they share: the VPM, its DMA, the mutex and the semaphores.

use std::collections::VecDeque;

use qpuc_isa::vc4::{Input, Instruction, Semaphore};
use qpuc_packets::vc4::job::{Programs, QPUS};

use super::dma::Engine;
use super::vpm::ROWS;
use super::{Node, Pause, Program, Role, Thread, Units};
use crate::error::{Error, Result};
use crate::machine::Machine;
use crate::vector::{LANES, Vector, Word};

const SEMAPHORE_LIMIT: u8 = 15;
/// The instructions in successive turns. They vary so that a race is lost both by programs in step and by ones far apart.
const TURNS: [u64; 11] = [1, 2, 3, 5, 7, 11, 13, 17, 19, 23, 1000];

pub(super) struct Shared {
    vpm: [Vector; ROWS],
    /// For loads, and for stores.
    pub dma: [Engine; 2],
    /// The QPU that holds it.
    pub mutex: Option<u32>,
    semaphores: [u8; 16],
}

impl Shared {
    pub fn vpm_word(&self, (row, column): (usize, usize)) -> Word {
        self.vpm[row].get(column)
    }

    pub fn set_vpm_word(&mut self, (row, column): (usize, usize), word: Word) {
        self.vpm[row].set(column, word);
    }

    /// Whether an instruction has to wait.
    #[inline]
    pub fn blocks(&self, node: &Node) -> bool {
        match &node.instruction {
            Instruction::LoadImm(load) => load.semaphore().is_some_and(|Semaphore { number, acquire }| {
                self.semaphores[usize::from(number)] == if acquire { 0 } else { SEMAPHORE_LIMIT }
            }),
            _ => self.mutex.is_some() && node.inputs.contains(&Input::MutexAcquire),
        }
    }

    /// For an operation that does not have to wait.
    pub fn count(&mut self, Semaphore { number, acquire }: Semaphore) {
        let counter = &mut self.semaphores[usize::from(number)];
        *counter = if acquire { *counter - 1 } else { *counter + 1 };
    }

    pub fn release(&mut self, qpu: u32) -> Result {
        match self.mutex.take() == Some(qpu) {
            true => Ok(()),
            false => Err(Error::rule("SM3", "a QPU releases the mutex without holding it")),
        }
    }
}

pub(crate) fn run_programs(machine: &mut Machine, job: &Programs) -> Result {
    if !(1..=QPUS).contains(&job.count) {
        return Err(Error::invalid(format!("{} programs start together, and from 1 to {QPUS} can", job.count)));
    }
    let mut running: VecDeque<_> = (0..job.count).map(|number| start(machine, job, number)).collect::<Result<_>>()?;
    let mut shared =
        Box::new(Shared { vpm: [Vector::UNDEFINED; _], dma: Default::default(), mutex: None, semaphores: [0; _] });
    let (mut turns, mut stuck) = (0, 0);
    while let Some(mut thread) = running.pop_front() {
        let issued = machine.issued;
        let pause = thread.resume(machine, Units::Shared(&mut shared), TURNS[turns % TURNS.len()])?;
        (turns, stuck) = (turns + 1, if machine.issued == issued { stuck + 1 } else { 0 });
        match pause {
            Pause::Ended => machine.scheduler.start(std::iter::once(thread.timeline)),
            Pause::Blocked if stuck > running.len() => {
                let (qpu, address) = (thread.qpu, thread.flow.address);
                let why = format!("every program waits for the mutex or a semaphore, QPU {qpu} at {address:#010x}");
                return Err(Error::rule("SM1", why));
            }
            Pause::Blocked | Pause::TurnOver => running.push_back(thread),
        }
    }
    if shared.mutex.is_some() || shared.semaphores != [0; _] {
        machine.rules.broke("SM2", "the mutex is left held or a semaphore raised, as the next job would find it")?;
    }
    Ok(())
}

fn start(machine: &mut Machine, job: &Programs, number: u32) -> Result<Box<Thread>> {
    let word = |offset: u32| {
        let word = machine.memory.load(job.table.wrapping_add(8 * number + offset), 4)?;
        word.defined().ok_or_else(|| Error::undefined("where a program starts"))
    };
    let program = Program { uniforms: word(0)?, code: word(4)? };
    Ok(Thread::new(machine, program, Role::User, [1; LANES]))
}
