//! Runs the programs that the host starts together, in turns.

use std::collections::VecDeque;

use qpuc_packets::vc4::job::{Programs, QPUS};

use super::shared::{Shared, Units};
use super::{Pause, Program, Role, Thread};
use crate::error::{Error, Result};
use crate::machine::Machine;
use crate::vector::LANES;

/// The instructions in successive turns. They vary so that a race is lost both by programs in step and by ones far apart.
const TURNS: [u64; 11] = [1, 2, 3, 5, 7, 11, 13, 17, 19, 23, 1000];

pub(crate) fn run_programs(machine: &mut Machine, job: &Programs) -> Result {
    if !(1..=QPUS).contains(&job.count) {
        return Err(Error::invalid(format!("{} programs start together, and from 1 to {QPUS} can", job.count)));
    }
    let mut running: VecDeque<_> = (0..job.count).map(|number| start(machine, job, number)).collect::<Result<_>>()?;
    let mut shared = Box::new(Shared::new());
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
    if !shared.is_released() {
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
