//! What the hooks see: each instruction, and each shaded corner.

use std::fmt;

use crate::vector::{LANES, Vector};

pub(crate) type Hook = Box<dyn FnMut(&Executed<'_>) + Send>;

/// An instruction that a thread has executed. It displays as its text, and a line for each value that it wrote.
pub struct Executed<'a> {
    pub(crate) thread: u32,
    pub(crate) address: u32,
    pub(crate) text: &'a dyn fmt::Display,
    /// By name. A flag that the instruction set is among them, as 0 or 1.
    pub(crate) writes: Vec<(String, Vector)>,
}

impl Executed<'_> {
    /// The thread's `tidx`, or on VC4 its QPU's number.
    pub fn thread(&self) -> u32 {
        self.thread
    }

    pub fn address(&self) -> u32 {
        self.address
    }

    /// The instruction, as assembly text.
    pub fn text(&self) -> String {
        self.text.to_string()
    }

    /// The name of each destination written, and its value in each lane that is wholly defined.
    pub fn writes(&self) -> impl Iterator<Item = (String, [Option<u32>; LANES])> {
        self.writes.iter().map(|(name, value)| (name.clone(), std::array::from_fn(|lane| value.get(lane).defined())))
    }
}

impl fmt::Debug for Executed<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl fmt::Display for Executed<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "t{:<2} {:08x}  {}", self.thread, self.address, self.text().trim_end())?;
        self.writes.iter().try_for_each(|(name, value)| write!(f, "\n{name:>20} = {value}"))
    }
}

/// Takes whether the rendering variants wrote a corner, and its VPM rows, which are `None` where undefined.
pub(crate) type CornerHook = Box<dyn FnMut(bool, Vec<Option<u32>>) + Send>;
