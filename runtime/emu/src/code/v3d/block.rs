//! Runs of instructions that always execute together.
//!
//! All that follows from the path alone is worked out here, once: the rules on the order of instructions, where
//! branches land and switches fall, what stalls, and which results arrive late. The [`State`] carries that from block
//! to block, and code that is reached in two states is decoded twice.

use qpuc_isa::v3d::check::Trace;
use qpuc_isa::v3d::{Branch, Instruction, Signals, Version};

use super::action::Action;
use super::plan::{Pending, Planner};
use super::registers::{RegisterSet, read_by};
use crate::code::{INSTRUCTION_BYTES, Site};
use crate::error::Result;
use crate::memory::Memory;
use crate::rules::Rules;
use crate::stage::Shader;

/// An instruction takes at most two issue slots, and a block's are counted in a byte.
const MAX_LENGTH: usize = 127;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct State {
    trace: Trace,
    pending: Pending,
    /// Bit n is set if a switch falls after n more instructions than the next.
    switches: u8,
    /// Whether a second `thrsw` has said that the coming switch is the last.
    last_announced: bool,
    /// The instructions until a branch lands, or 0.
    until_landing: u8,
}

impl State {
    pub fn new(version: Version, shader: Shader) -> Self {
        let trace = Trace::new(version, shader.four_way, shader.starts_in_final_section);
        Self { trace, pending: Pending::default(), switches: 0, last_announced: false, until_landing: 0 }
    }

    /// Counts down past an instruction. Returns whether a branch lands after it, and the switch that falls there.
    fn pass(&mut self, instruction: &Instruction) -> (bool, Option<Switch>) {
        const NEW: u8 = 1 << Instruction::SWITCH_DELAY_SLOTS;
        match instruction {
            Instruction::Branch(_) => self.until_landing = 1 + Branch::DELAY_SLOTS as u8,
            Instruction::Alu(alu) if !alu.signals.contains(Signals::THRSW) => {}
            Instruction::Alu(_) if self.switches & NEW >> 1 == 0 => self.switches |= NEW,
            Instruction::Alu(_) => self.last_announced = true,
        }
        let switch = (self.switches & 1 != 0).then(|| Switch {
            is_last: std::mem::take(&mut self.last_announced),
            splits_multiply: self.pending.multop,
        });
        let lands = self.until_landing == 1;
        (self.switches, self.until_landing) = (self.switches >> 1, self.until_landing.saturating_sub(1));
        (lands, switch)
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Switch {
    /// Whether the final section follows.
    pub is_last: bool,
    /// Whether a `multop` awaits its `umul24`.
    pub splits_multiply: bool,
}

#[derive(Default)]
pub(crate) struct Block {
    address: u32,
    words: Vec<u8>,
    pub instructions: Vec<Decoded>,
    actions: Vec<Action>,
    /// Where each instruction's actions start, and where the last's end.
    starts: Vec<u16>,
    /// What it reads before it writes it, and what it writes.
    pub inputs: RegisterSet,
    pub outputs: RegisterSet,
    /// If it writes rf0, whether a switch can destroy the last value (TS9).
    pub leaves_rf0_fragile: Option<bool>,
    /// The issue slots after its last timed action.
    pub last_slots: u8,
    /// What follows it.
    pub branch_lands: bool,
    pub switch: Option<Switch>,
}

pub(crate) struct Decoded {
    pub instruction: Instruction,
    /// What it reads that the block has not written yet.
    pub inputs: RegisterSet,
    /// Whether it takes a second slot, to wait for the instruction before.
    pub waits: bool,
}

impl Block {
    #[inline]
    pub fn actions(&self, instructions: std::ops::Range<usize>) -> &[Action] {
        &self.actions[self.starts[instructions.start].into()..self.starts[instructions.end].into()]
    }

    #[inline]
    pub fn address_of(&self, instruction: usize) -> u32 {
        self.address.wrapping_add(instruction as u32 * INSTRUCTION_BYTES)
    }

    /// Whether memory still holds what it was decoded from.
    pub(super) fn is_in(&self, memory: &Memory) -> bool {
        let words = &mut [0; MAX_LENGTH * Instruction::BYTES][..self.words.len()];
        memory.read(self.address, words).is_ok() && *words == *self.words
    }

    fn push(&mut self, word: u64, instruction: Instruction, state: &mut State, decoder: &Decoder) {
        let reads = read_by(&instruction);
        let waits = reads & state.pending.slow != 0;
        self.last_slots += 1 + u8::from(waits);
        let before_switch = state.switches & 1 != 0;
        let plan = Planner::plan(&instruction, &mut state.pending, decoder, before_switch);
        for action in plan.actions {
            let slots = if action.is_timed() { std::mem::take(&mut self.last_slots) } else { 0 };
            self.actions.push(Action { instruction: self.instructions.len() as u8, slots, ..action });
        }
        self.starts.push(self.actions.len() as u16);
        self.words.extend(word.to_le_bytes());
        self.instructions.push(Decoded { instruction, inputs: reads & !self.outputs, waits });
        self.inputs |= reads & !self.outputs;
        self.outputs |= plan.outputs;
        self.leaves_rf0_fragile = plan.leaves_rf0_fragile.or(self.leaves_rf0_fragile);
        (self.branch_lands, self.switch) = state.pass(&instruction);
    }
}

pub(crate) struct Decoder<'a> {
    pub memory: &'a Memory,
    pub rules: &'a mut Rules,
    pub version: Version,
    pub shader: Shader,
    /// Whether to report each write.
    pub traces: bool,
}

impl Decoder<'_> {
    /// A faulty instruction always starts a block, so that it is reported only if a thread gets that far.
    pub(super) fn decode(self, address: u32, state: &mut State) -> Result<Block> {
        let mut block = Block { address, starts: vec![0], ..Block::default() };
        while block.instructions.len() < MAX_LENGTH && !block.branch_lands && block.switch.is_none() {
            let is_first = block.instructions.is_empty();
            let site = Site { address: block.address_of(block.instructions.len()), start: self.shader.code };
            let decode = |word| Instruction::decode(word, self.version).map(|instruction| (word, instruction));
            let (word, instruction) = match site.decode(self.memory, decode) {
                Ok(decoded) => decoded,
                Err(error) if is_first => return Err(error),
                Err(_) => break,
            };
            let (mut trace, mut broken) = (state.trace, Vec::new());
            trace.step(&instruction, &mut |rule| broken.push(rule));
            if !is_first && !broken.is_empty() {
                break;
            }
            for rule in broken {
                let earlier = self.rules.warnings.len();
                let outcome = self.rules.broke(rule.id(), rule.summary());
                let place = |error| site.locate(error, &instruction.display(self.version).to_string());
                self.rules.locate(outcome, earlier, place)?;
            }
            state.trace = trace;
            block.push(word, instruction, state, &self);
        }
        Ok(block)
    }
}
