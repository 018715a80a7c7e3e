//! The loads that ride along with an instruction's ops.

use qpuc_isa::v3d::{AluInstruction, Signals};

use super::Qpu;
use crate::cycles::Event;
use crate::error::{Error, Result};
use crate::truth::Truth;
use crate::vector::{TrackedWord, Vector};

impl Qpu<'_> {
    pub(super) fn signal(&mut self, instruction: &AluInstruction) -> Result {
        let (signals, dest) = (instruction.signals, instruction.signal_dest);
        if signals.contains(Signals::THRSW) {
            self.thread.switches.request();
        }
        if signals.contains(Signals::WRTMUC) {
            let config = self.next_config()?;
            self.thread.tmu.configure(config)?;
        }
        if signals.intersects(Signals::IMPLICIT_LOADS) {
            let word = if signals.contains(Signals::LDUNIF) { self.next_uniform()? } else { self.next_unifa()? };
            self.set_implicit(&Vector::splat(word), dest);
        }
        let loaded = match signals.intersection(Signals::WITH_DEST | Signals::UCB) {
            Signals::LDUNIFRF => Vector::splat(self.next_uniform()?),
            Signals::LDUNIFARF => Vector::splat(self.next_unifa()?),
            Signals::LDTMU => self.next_result(instruction)?,
            Signals::LDVARY => {
                let varying = self.stage.varying()?;
                self.thread.late_constant = Some(varying.constant);
                varying.value
            }
            Signals::LDTLB => self.thread.tile.read(self.stage)?,
            Signals::LDTLBU => {
                let config = self.next_config()?;
                self.thread.tile.configure(config)?;
                self.thread.tile.read(self.stage)?
            }
            Signals::UCB => return Err(Error::unsupported("the `ucb` signal, whose effect is unconfirmed")),
            _ => return Ok(()),
        };
        self.write(dest, &loaded, Truth::ALL)
    }

    fn next_unifa(&mut self) -> Result<TrackedWord> {
        let address = self.thread.unifa.ok_or_else(|| Error::rule("UN3", "unifa has not been written"))?;
        self.thread.unifa = Some(address.wrapping_add(4));
        self.thread.timeline.issue(self.machine.cache.uniform_stall(address));
        self.load_uniform(address)
    }

    fn next_result(&mut self, instruction: &AluInstruction) -> Result<Vector> {
        let launches = instruction.dests().iter().any(|dest| dest.magic().is_some_and(|to| to.launches_lookup()));
        let result = self.thread.tmu.read(launches, &mut self.machine.rules)?;
        if result.first_of_lookup {
            self.thread.timeline.push(Event::WaitForResult);
        }
        Ok(result.value)
    }
}
