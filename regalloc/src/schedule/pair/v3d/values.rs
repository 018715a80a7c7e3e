//! What the pairer knows of each value, and how reads and writes keep that and the timeline in step.
//!
//! A block's reads are counted before any is placed. A value is open on the timeline from its write until that count
//! falls to zero, and then ends at the latest bundle that reads it, which need not be the one placed last.

use super::{Pairer, posted};
use crate::schedule::pair::Block;
use crate::schedule::pair::timeline::Volatile;
use alloc::vec::Vec;
use core::ops::{Index, IndexMut};
use qpuc_isa::v3d::Op;
use qpuc_mir::{Action, EntityRef, Inst, Vreg};

/// A rotation cannot read what the previous bundle wrote (RO1).
const ROTATION_LATENCY: u32 = 2;

#[derive(Clone, Copy)]
pub(super) struct Value {
    /// The bundle that writes it, or 0 if it enters the block.
    pub born: u32,
    /// The first bundle that may read it.
    pub ready: u32,
    /// The latest bundle that reads it so far. A value that nothing reads still takes its home for one bundle.
    pub last_read: u32,
    /// Reads still to be placed, and one more if it leaves the block.
    pub reads_left: u32,
    /// Whether any read has been placed.
    pub is_read: bool,
    /// The position of its last reader among the block's instructions.
    pub last_reader: u32,
    /// It lives within this block, is in no web, and is written and read by operations that allow an accumulator.
    pub may_use_accumulator: bool,
    /// It is the operand of a rotation, so it must be in [`Volatile::RESERVED`].
    pub is_rotated: bool,
    /// Its home, if that is not a register.
    pub volatile: Option<Volatile>,
    /// It is the result of a special function, such as a reciprocal, so a read in the very next bundle stalls.
    pub is_special: bool,
}

impl Value {
    pub const UNSEEN: Self = Self {
        born: 0,
        ready: 0,
        last_read: 0,
        reads_left: 0,
        is_read: false,
        last_reader: 0,
        may_use_accumulator: false,
        is_rotated: false,
        volatile: None,
        is_special: false,
    };
}

/// The function's values, and then the loads of uniforms that pairing adds. Unlike a `PrimaryMap`, it can take back the
/// latest, as a plan that fails must.
pub(super) struct Values(Vec<Value>);

impl Values {
    pub fn new(count: usize) -> Self {
        let mut values = Vec::with_capacity(2 * count);
        values.resize(count, Value::UNSEEN);
        Self(values)
    }

    pub fn all(&self) -> &[Value] {
        &self.0
    }

    #[inline]
    pub fn push(&mut self, value: Value) -> Vreg {
        self.0.push(value);
        Vreg::new(self.0.len() - 1)
    }

    #[inline]
    pub fn truncate(&mut self, count: usize) {
        self.0.truncate(count);
    }
}

impl Index<Vreg> for Values {
    type Output = Value;

    #[inline(always)]
    fn index(&self, vreg: Vreg) -> &Value {
        &self.0[vreg.index()]
    }
}

impl IndexMut<Vreg> for Values {
    #[inline(always)]
    fn index_mut(&mut self, vreg: Vreg) -> &mut Value {
        &mut self.0[vreg.index()]
    }
}

impl Pairer<'_> {
    /// Looks through a block before it is paired, and returns how many registers are in use as it starts.
    pub(super) fn count_reads(&mut self, block: &Block<'_>) -> usize {
        let entering = || block.live_in.iter().chain(block.phis);
        for &vreg in entering() {
            self.reset(vreg, false);
        }
        self.recurrences.begin(block.insts.len());
        self.pushes_for_b.clear();
        self.last_special = self.posts.then(|| posted::last_to_post(block.insts)).flatten();
        let mut latest_push = None;
        for (position, inst) in block.insts.iter().enumerate() {
            inst.for_each_use(|vreg| {
                let value = &mut self.values[vreg];
                value.reads_left += 1;
                value.last_reader = position as u32;
                value.is_rotated |= matches!(inst.action, Action::Rotate(_));
                value.may_use_accumulator &= !matches!(inst.action, Action::Detour);
            });
            if inst.flags.pushes() {
                latest_push = Some(position);
            } else if latest_push.is_some() && inst.reads_flag_b() {
                self.pushes_for_b.extend(latest_push.take());
            }
            let may_be_posted = || self.last_special.is_some() && posted::address_of(inst).is_some();
            let may_use_accumulator = !inst.op().is_some_and(Op::needs_register_dest) || may_be_posted();
            inst.for_each_def(|vreg| self.reset(vreg, may_use_accumulator));
            self.recurrences.note(position, inst);
        }
        for &vreg in block.live_out {
            let value = &mut self.values[vreg];
            value.reads_left += 1;
            value.may_use_accumulator = false;
        }
        entering().filter(|&&vreg| self.values[vreg].reads_left > 0).count()
    }

    #[inline(always)]
    fn reset(&mut self, vreg: Vreg, may_use_accumulator: bool) {
        let web = self.webs.web(vreg);
        self.values[vreg] = Value { may_use_accumulator: may_use_accumulator && web.is_none(), ..Value::UNSEEN };
        if let Some(web) = web {
            self.web_free_at[web] = 0;
        }
    }

    /// Records the write of a value, in a register unless `volatile` says otherwise.
    #[inline(always)]
    pub(super) fn write(&mut self, vreg: Vreg, time: usize, volatile: Option<Volatile>) {
        let value = &mut self.values[vreg];
        value.born = time as u32;
        value.ready = value.born + if value.is_rotated { ROTATION_LATENCY } else { 1 };
        value.last_read = value.born + 1;
        value.volatile = volatile;
        self.timeline.occupy(volatile, time, (value.reads_left == 0).then_some(time + 1));
    }

    /// Records a read, and frees the value's home if no more are to come.
    #[inline(always)]
    pub(super) fn read(&mut self, vreg: Vreg, time: usize) {
        let value = &mut self.values[vreg];
        debug_assert!(time as u32 >= value.ready, "{vreg} is read before it is ready");
        value.last_read = value.last_read.max(time as u32);
        value.reads_left -= 1;
        value.is_read = true;
        if value.reads_left == 0 {
            self.timeline.release(value.volatile, value.last_read as usize);
            if let Some(web) = self.webs.web(vreg) {
                self.web_free_at[web] = self.web_free_at[web].max(value.last_read);
            }
        }
    }
}

/// How many times the instruction reads the value.
#[inline(always)]
pub(super) fn reads_of(inst: &Inst, vreg: Vreg) -> u32 {
    let mut count = 0;
    inst.for_each_use(|read| count += u32::from(read == vreg));
    count
}
