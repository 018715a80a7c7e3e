//! What programs that the host starts together share: the VPM, its DMA, the mutex and the semaphores.

use qpuc_isa::vc4::{Input, Instruction, Semaphore};

use crate::code::vc4::Node;
use crate::error::{Error, Result};
use crate::stage::Stage;
use crate::vector::{TrackedWord, Vector};

/// The rows that a setup can address.
pub(super) const ROWS: usize = 64;

const SEMAPHORE_LIMIT: u8 = 15;

/// A word's address in memory, and its row and column in the VPM.
pub(super) type Link = (u32, (usize, usize));

/// All QPUs share an engine's registers.
#[derive(Default)]
pub(super) struct Engine {
    /// With the QPU that wrote it.
    pub basic: Option<(u32, u32)>,
    pub stride: Option<u32>,
    /// The words of the copy that is under way, with what their sources held at its start.
    pub copying: Vec<(Link, TrackedWord)>,
}

pub(super) struct Shared {
    vpm: [Vector; ROWS],
    /// For loads, and for stores.
    pub dma: [Engine; 2],
    /// The QPU that holds it.
    pub mutex: Option<u32>,
    semaphores: [u8; 16],
}

impl Shared {
    pub fn new() -> Self {
        Self { vpm: [Vector::UNDEFINED; _], dma: Default::default(), mutex: None, semaphores: [0; _] }
    }

    /// Whether the mutex is free and every semaphore is at zero.
    pub fn is_released(&self) -> bool {
        self.mutex.is_none() && self.semaphores == [0; _]
    }

    pub fn vpm_word(&self, (row, column): (usize, usize)) -> TrackedWord {
        self.vpm[row].get(column)
    }

    pub fn set_vpm_word(&mut self, (row, column): (usize, usize), word: TrackedWord) {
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

/// What a thread reaches besides the TMUs.
pub(super) enum Units<'a> {
    Stage(&'a mut dyn Stage),
    Shared(&'a mut Shared),
}

impl Units<'_> {
    pub fn stage(&mut self) -> Result<&mut dyn Stage> {
        match self {
            Self::Stage(stage) => Ok(*stage),
            Self::Shared(_) => Err(Error::invalid("a program that the host starts has no pixels or varyings")),
        }
    }

    pub fn shared(&mut self) -> Result<&mut Shared> {
        match self {
            Self::Stage(_) => Err(Error::unsupported("DMA, the mutex or semaphores in a draw")),
            Self::Shared(shared) => Ok(shared),
        }
    }
}
