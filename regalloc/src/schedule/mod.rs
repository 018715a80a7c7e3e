//! Scheduling: the order of a block's instructions, and which of them issue together.
//!
//! A QPU issues one 64-bit *bundle* at a time. A bundle can hold an operation for the add ALU, one for the mul ALU, and
//! a *signal*, which loads a value or switches threads. Memory is mostly read by *lookups*: a thread writes an address
//! to the texture and memory unit (TMU), lets another thread run, and then collects the result. So good code has full
//! bundles, few thread switches, and few enough live values for the most threads to share the registers.
//!
//! These aims conflict, so the steps first save registers and then spend what is spare. Each works on one block at a
//! time, and none names a register.
//!
//! | Step | Works on | What it does |
//! |---|---|---|
//! | [`order`] | Groups | Lowers the *pressure*, the number of values live at once, which decides the thread count |
//! | [`batch`] | Groups | Moves loads earlier, so that lookups share a switch and buffer words are read in sequence |
//! | [`expand`] | Groups to instructions | Adds the switches, and drops the tests and pointer writes that repeat |
//! | [`resident`] | Instructions | Loads an innermost loop's uniforms before it, if registers are spare |
//! | [`prioritise`] | Instructions | Puts the most urgent first |
//! | [`pair`] | Instructions to bundles | Gives each instruction, in that order, the earliest bundle with room for it |
//!
//! A *group* is a run of instructions that selection wants kept together, such as all those of one lookup. Batching and
//! prioritising only make the code faster: if pairing then runs out of registers, the caller tries again without them.
//!
//! A *position* is an index into a block's groups or instructions, and a *time* is an index into its bundles. Names
//! such as TM14 and H2 are those of hardware rules, which the manual lists.

pub(crate) mod batch;
#[cfg(test)]
mod examples;
pub(crate) mod expand;
pub(crate) mod order;
pub(crate) mod pair;
pub(crate) mod prioritise;
pub(crate) mod resident;
mod tables;
pub(crate) mod walk;

use qpuc_mir::{Function, Inst, Marks};

/// What every reordering must preserve: no instruction defines a value that an earlier one in the block has read.
fn defines_before_use<'a>(function: &Function, insts: impl IntoIterator<Item = &'a Inst>) -> bool {
    let mut read = Marks::new(function.vreg_count);
    for inst in insts {
        inst.for_each_use(|vreg| read.set(vreg, true));
        if inst.defs().any(|vreg| read.contains(vreg)) {
            return false;
        }
    }
    true
}
