//! A function: a flat list of instructions.

use crate::{AluOp, Marks, Op, Type};
use alloc::{vec, vec::Vec};
use core::{mem::replace, ops::Index, ops::Range};
use cranelift_entity::{EntityRef, PrimaryMap, entity_impl};

/// An instruction, and its result if it has one: a position in its function.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Value(u32);
entity_impl!(Value, "%");

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Inst {
    pub op: Op,
    pub ty: Type,
    /// The float result must be the one written: no reassociation, and NaN, infinity and signed zero are kept.
    /// A texel is read at full precision.
    pub exact: bool,
    /// The source line that it came from, or 0.
    pub line: u32,
    /// How many of `slots` hold its operands, or [`POOLED`].
    arg_count: u8,
    slots: [Value; SLOTS],
}

/// Nearly every instruction has no more operands than this, and holds them itself.
const SLOTS: usize = 4;
/// The count of an instruction that has more. Its first two slots say where they start and end in the function's pool.
const POOLED: u8 = u8::MAX;

const _: () = assert!(size_of::<Inst>() <= 64, "every pass copies instructions, and one should fit a cache line");

impl Inst {
    #[inline(always)]
    fn args_mut<'a>(&'a mut self, pool: &'a mut [Value]) -> &'a mut [Value] {
        match self.arg_count.into() {
            count @ ..=SLOTS => &mut self.slots[..count],
            _ => &mut pool[self.place_in_pool()],
        }
    }

    #[inline(always)]
    fn set_args(&mut self, args: &[Value], pool: &mut Vec<Value>) {
        if args.len() > SLOTS {
            return self.move_to_pool(args, pool);
        }
        // A copy of unknown length would be a call, which takes longer than all the rest.
        self.slots = core::array::from_fn(|slot| args.get(slot).copied().unwrap_or(Value(0)));
        self.arg_count = args.len() as u8;
    }

    #[inline(always)]
    fn move_to_pool(&mut self, args: &[Value], pool: &mut Vec<Value>) {
        let start = add_to_pool(pool, args);
        (self.arg_count, self.slots) = (POOLED, [start, Value::new(pool.len()), Value(0), Value(0)]);
    }

    #[inline(always)]
    fn place_in_pool(&self) -> Range<usize> {
        self.slots[0].index()..self.slots[1].index()
    }
}

#[cold]
fn add_to_pool(pool: &mut Vec<Value>, args: &[Value]) -> Value {
    pool.extend_from_slice(args);
    Value::new(pool.len() - args.len())
}

/// Operands come before their uses and are in scope there: a value is visible until the end of the arm, block or
/// loop that defines it, and leaves only as an operand of an [`Op::Exit`]. The last instruction is the one `return`.
#[derive(Clone, Debug, Default)]
pub struct Function {
    insts: Vec<Inst>,
    /// The operands of the instructions that have too many to hold.
    pool: Vec<Value>,
}

impl Function {
    /// With a little more room than is asked for, as even the smallest shaders gain a few instructions in most passes.
    pub fn with_capacity(insts: usize) -> Self {
        Self { insts: Vec::with_capacity(insts + 24), pool: Vec::new() }
    }

    #[inline]
    pub fn len(&self) -> usize {
        self.insts.len()
    }

    pub fn is_empty(&self) -> bool {
        self.insts.is_empty()
    }

    #[inline]
    pub fn values(&self) -> impl DoubleEndedIterator<Item = Value> + ExactSizeIterator + Clone + use<> {
        (0..self.insts.len()).map(Value::new)
    }

    #[inline]
    pub fn iter(&self) -> impl DoubleEndedIterator<Item = (Value, &Inst)> + ExactSizeIterator {
        self.insts.iter().enumerate().map(|(position, inst)| (Value(position as u32), inst))
    }

    /// A side table with an entry for each instruction that there is now. It is cheaper to read than a `SecondaryMap`.
    #[inline]
    pub fn table<T: Clone>(&self, initial: T) -> PrimaryMap<Value, T> {
        vec![initial; self.len()].into()
    }

    /// Whether any instruction's operation passes the test, which is how a pass finds that it has nothing to do.
    pub fn any(&self, mut test: impl FnMut(&Op) -> bool) -> bool {
        self.insts.iter().any(|inst| test(&inst.op))
    }

    #[inline(always)]
    pub fn args(&self, value: Value) -> &[Value] {
        let inst = &self[value];
        inst.slots.get(..inst.arg_count.into()).unwrap_or_else(|| self.pooled_args(inst))
    }

    #[cold]
    fn pooled_args(&self, inst: &Inst) -> &[Value] {
        &self.pool[inst.place_in_pool()]
    }

    /// For changes that need no new instruction.
    #[inline]
    pub fn inst_mut(&mut self, value: Value) -> &mut Inst {
        &mut self.insts[value.index()]
    }

    /// Gives an instruction new operands, such as a jump whose phis were not known when it was built.
    pub fn set_args(&mut self, value: Value, args: &[Value]) {
        self.insts[value.index()].set_args(args, &mut self.pool);
    }

    #[inline(always)]
    pub fn push(&mut self, op: Op, ty: Type, args: &[Value], exact: bool, line: u32) -> Value {
        let mut inst = Inst { op, ty, exact, line, arg_count: 0, slots: [Value(0); SLOTS] };
        inst.set_args(args, &mut self.pool);
        self.insts.push(inst);
        Value::new(self.insts.len() - 1)
    }

    /// Appends a copy of another function's instruction. `moved` gives what that one's values are here.
    #[inline(always)]
    pub fn push_copy(&mut self, from: &Self, value: Value, moved: &PrimaryMap<Value, Value>) -> Value {
        let copy = Value::new(self.insts.len());
        self.insts.push(from[value]);
        let inst = &mut self.insts[copy.index()];
        if inst.arg_count == POOLED {
            inst.move_to_pool(from.pooled_args(inst), &mut self.pool);
        }
        inst.args_mut(&mut self.pool).iter_mut().for_each(|arg| *arg = moved[*arg]);
        if let Op::Exit(target) | Op::Continue(target) = &mut inst.op {
            *target = moved[*target];
        }
        copy
    }

    /// Drops the instructions that are not `live`, and what jumps pass to the phis among them. `end_of` gives a
    /// construct's `end`.
    pub fn retain(&mut self, live: &Marks<Value>, end_of: impl Fn(Value) -> Value) {
        let mut moved = self.table(Value(0));
        let mut kept = 0;
        for value in live.iter() {
            self.insts[kept] = self.insts[value.index()];
            let inst = &mut self.insts[kept];
            inst.args_mut(&mut self.pool).iter_mut().for_each(|arg| *arg = moved[*arg]);
            let phis_follow = match &mut inst.op {
                Op::Loop => Some(value),
                Op::Continue(target) => Some(replace(target, moved[*target])),
                Op::Exit(target) => Some(end_of(replace(target, moved[*target]))),
                _ => None,
            };
            if let Some(marker) = phis_follow {
                self.keep_columns(Value::new(kept), |column| live.contains(Value::new(marker.index() + 1 + column)));
            }
            moved[value] = Value::new(kept);
            kept += 1;
        }
        self.insts.truncate(kept);
    }

    /// Drops the operands whose positions fail the test.
    fn keep_columns(&mut self, jump: Value, keeps: impl Fn(usize) -> bool) {
        let inst = &mut self.insts[jump.index()];
        let (args, mut kept) = (inst.args_mut(&mut self.pool), 0);
        for column in (0..args.len()).filter(|&column| keeps(column)) {
            args[kept] = args[column];
            kept += 1;
        }
        match inst.arg_count {
            POOLED => inst.slots[1] = Value::new(inst.slots[0].index() + kept),
            _ => inst.arg_count = kept as u8,
        }
    }

    /// Drops every instruction from position `len` on.
    pub fn truncate(&mut self, len: usize) {
        self.insts.truncate(len);
    }

    /// The value's bits, if it is a constant.
    #[inline]
    pub fn constant(&self, value: Value) -> Option<u64> {
        match self[value].op {
            Op::Const(bits) => Some(bits),
            _ => None,
        }
    }

    /// The operation and operands, if the value is arithmetic.
    #[inline]
    pub fn alu(&self, value: Value) -> Option<(AluOp, &[Value])> {
        match self[value].op {
            Op::Alu(op) => Some((op, self.args(value))),
            _ => None,
        }
    }

    /// The phis that follow a `loop` or an `end`.
    pub fn phis_after(
        &self,
        marker: Value,
    ) -> impl DoubleEndedIterator<Item = Value> + ExactSizeIterator + Clone + use<> {
        let first = marker.index() + 1;
        let count = self.insts[first..].iter().take_while(|inst| matches!(inst.op, Op::Phi)).count();
        (first..first + count).map(Value::new)
    }

    /// For each `if`, `else`, `block` and `loop` its `end`, and for each `end` what it closes.
    pub fn partners(&self) -> PrimaryMap<Value, Value> {
        let mut partners: PrimaryMap<Value, Value> = self.values().collect();
        let mut open = Vec::new();
        for (value, inst) in self.iter() {
            match inst.op {
                Op::If | Op::Else | Op::Block | Op::Loop => open.push(value),
                Op::End => {
                    while let Some(marker) = open.pop() {
                        partners[marker] = value;
                        partners[value] = marker;
                        if !matches!(self[marker].op, Op::Else) {
                            break;
                        }
                    }
                }
                _ => {}
            }
        }
        partners
    }

    /// How many operands name each value.
    pub fn use_counts(&self) -> PrimaryMap<Value, u32> {
        let mut counts = self.table(0);
        for value in self.values() {
            self.args(value).iter().for_each(|&arg| counts[arg] += 1);
        }
        counts
    }
}

/// Where the operands are stored does not count.
impl PartialEq for Function {
    fn eq(&self, other: &Self) -> bool {
        let unplaced = |inst: &Inst| Inst { arg_count: 0, slots: [Value(0); SLOTS], ..*inst };
        self.insts.iter().map(unplaced).eq(other.insts.iter().map(unplaced))
            && self.values().all(|value| self.args(value) == other.args(value))
    }
}

impl Index<Value> for Function {
    type Output = Inst;

    #[inline]
    fn index(&self, value: Value) -> &Inst {
        &self.insts[value.index()]
    }
}
