//! What a trace hook sees.

use std::fmt;

use qpuc_isa::v3d::{Dest, Instruction, Version};

use crate::vector::{LANES, Vector};

pub(crate) type Hook = Box<dyn FnMut(&Executed<'_>) + Send>;

/// An instruction that a thread has executed. It displays as its text, and a line for each value that it wrote.
#[derive(Debug)]
pub struct Executed<'a> {
    pub(crate) version: Version,
    pub(crate) thread: u32,
    pub(crate) address: u32,
    pub(crate) instruction: &'a Instruction,
    pub(crate) writes: &'a [(Dest, Vector)],
    /// Flag A as 0 or 1, if the instruction set it.
    pub(crate) flag_a: Option<Vector>,
}

impl Executed<'_> {
    /// The thread's `tidx`.
    pub fn thread(&self) -> u32 {
        self.thread
    }

    pub fn address(&self) -> u32 {
        self.address
    }

    /// The instruction, as assembly text.
    pub fn text(&self) -> String {
        self.instruction.display(self.version).to_string()
    }

    /// The name of each destination written, and its value in each lane that is wholly defined.
    pub fn writes(&self) -> impl Iterator<Item = (String, [Option<u32>; LANES])> {
        self.named_writes().map(|(name, value)| (name, std::array::from_fn(|lane| value.get(lane).defined())))
    }

    fn named_writes(&self) -> impl Iterator<Item = (String, &Vector)> {
        let registers = self.writes.iter().map(|(dest, value)| (dest.display(self.version).to_string(), value));
        registers.chain(self.flag_a.iter().map(|flag| ("A".to_owned(), flag)))
    }
}

impl fmt::Display for Executed<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "t{:<2} {:08x}  {}", self.thread, self.address, self.text().trim_end())?;
        self.named_writes().try_for_each(|(name, value)| write!(f, "\n{name:>20} = {value}"))
    }
}
