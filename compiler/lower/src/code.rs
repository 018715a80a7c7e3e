//! The function being built. It takes only what selection accepts, and knows an upper bound for every word in it.

use crate::term::{Term, TermWord};
use alloc::vec::Vec;
use arrayvec::ArrayVec;
use core::cell::RefCell;
use qpuc_ir::{AluOp, Builder, Emit, Function, MachineOp, MachineValue, Op, PrimaryMap, Type, Value};

/// Shared by every [`Term`], so that expansions can be written as expressions.
pub(crate) struct Code {
    state: RefCell<State>,
    expand: Option<Expand>,
}

/// Gives what stands for an operation on one word, if the GPU needs something else for it.
pub(crate) type Expand = fn(AluOp, Term<'_>) -> Option<Term<'_>>;

struct State {
    builder: Builder,
    /// The most that each value can be, read as an unsigned word.
    bounds: PrimaryMap<Value, u32>,
    /// Constants in scope, by a hash of their bits.
    constants: [Option<(u32, Value)>; 64],
    args: Vec<Value>,
}

impl State {
    #[inline(always)]
    fn push(&mut self, op: Op, ty: Type, args: &[Value], bound: u32) -> Value {
        self.bounds.push(bound);
        self.builder.emit(op, ty, args)
    }

    #[inline(always)]
    fn materialise(&mut self, word: TermWord, is_boolean: bool) -> Value {
        match word {
            TermWord::Value(value) => value,
            TermWord::Constant(bits) => self.constant(bits, is_boolean),
        }
    }

    fn constant(&mut self, bits: u32, is_boolean: bool) -> Value {
        if is_boolean {
            return self.push(Op::Const(bits.into()), Type::BOOL, &[], bits);
        }
        let slot = (bits.wrapping_mul(0x9e37_79b1) >> 26) as usize;
        let known = self.constants[slot].filter(|&(known, _)| known == bits).map(|(_, value)| value);
        let value = known.unwrap_or_else(|| self.push(Op::Const(bits.into()), Type::B32, &[], bits));
        self.constants[slot] = Some((bits, value));
        value
    }
}

impl Code {
    pub fn new(insts: usize, expand: Option<Expand>) -> Self {
        let (builder, bounds) = (Builder::with_capacity(insts), PrimaryMap::with_capacity(insts));
        let state = State { builder, bounds, constants: [None; 64], args: Vec::with_capacity(16) };
        Self { state: RefCell::new(state), expand }
    }

    pub fn finish(self) -> Function {
        self.state.into_inner().builder.function
    }

    /// Sets what new instructions inherit.
    pub fn set_origin(&self, line: u32, exact: bool) {
        let builder = &mut self.state.borrow_mut().builder;
        (builder.line, builder.exact) = (line, exact);
    }

    /// Whether the instruction being lowered is exact.
    pub fn is_exact(&self) -> bool {
        self.state.borrow().builder.exact
    }

    /// Builds float arithmetic that the optimiser may not rearrange.
    pub fn exactly<T>(&self, build: impl FnOnce() -> T) -> T {
        let before = core::mem::replace(&mut self.state.borrow_mut().builder.exact, true);
        let result = build();
        self.state.borrow_mut().builder.exact = before;
        result
    }

    /// Appends an instruction as it is. A 64-bit operand becomes two, low word first.
    pub fn push(&self, op: Op, ty: Type, operands: &[Term<'_>]) -> Value {
        let state = &mut *self.state.borrow_mut();
        state.args.clear();
        for operand in operands {
            for &word in operand.raw_words() {
                let arg = state.materialise(word, operand.width == 1);
                state.args.push(arg);
            }
        }
        if matches!(op, Op::Else | Op::End) {
            state.constants.fill(None);
        }
        state.bounds.push(if ty == Type::BOOL { 1 } else { u32::MAX });
        state.builder.emit(op, ty, &state.args)
    }

    /// Appends an instruction that has no result.
    pub fn effect(&self, op: Op, operands: &[Term<'_>]) -> Value {
        self.push(op, Type::VOID, operands)
    }

    /// Appends an instruction that gives a word, or a boolean if the width is 1.
    pub fn scalar<'a>(&'a self, op: Op, width: u8, operands: &[Term<'_>]) -> Term<'a> {
        let expanded = match (self.expand, op, operands) {
            (Some(expand), Op::Alu(op), [word]) => expand(op, Term::new(self, word.width, word.raw_words()[0])),
            _ => None,
        };
        expanded.unwrap_or_else(|| self.plain(op, width, operands))
    }

    /// Like [`Self::scalar`], but the family's [`Expand`] is not applied.
    pub fn plain(&self, op: Op, width: u8, operands: &[Term<'_>]) -> Term<'_> {
        let value = self.push(op, if width == 1 { Type::BOOL } else { Type::B32 }, operands);
        Term::new(self, width, TermWord::Value(value))
    }

    /// [`Self::plain`] for arithmetic on two words.
    #[inline(always)]
    pub fn binary(&self, op: AluOp, a: Term<'_>, b: Term<'_>) -> Term<'_> {
        let state = &mut *self.state.borrow_mut();
        let args = [state.materialise(a.raw_words()[0], false), state.materialise(b.raw_words()[0], false)];
        Term::new(self, 32, TermWord::Value(state.push(Op::Alu(op), Type::B32, &args, u32::MAX)))
    }

    /// [`Self::plain`] for a word that has no operand.
    #[inline(always)]
    pub fn source(&self, op: Op) -> Term<'_> {
        Term::new(self, 32, TermWord::Value(self.state.borrow_mut().push(op, Type::B32, &[], u32::MAX)))
    }

    /// Appends an instruction that gives up to four words.
    pub fn words(&self, op: Op, count: u8, operands: &[Term<'_>]) -> ArrayVec<Term<'_>, 4> {
        let vector = if count == 0 { Type::VOID } else { Type::vector(32, count) };
        let vector = Term::new(self, 32, TermWord::Value(self.push(op, vector, operands)));
        (0..count).map(|word| if count == 1 { vector } else { self.scalar(Op::Extract(word), 32, &[vector]) }).collect()
    }

    pub fn machine(&self, op: MachineOp, operands: &[Term<'_>]) -> Term<'_> {
        self.scalar(Op::Machine(op), 32, operands)
    }

    pub fn lane(&self) -> Term<'_> {
        self.machine(MachineOp::Value(MachineValue::Lane), &[]).at_most(15)
    }

    /// A phi or an undefined value, of any width.
    pub fn nullary(&self, op: Op, width: u8) -> Term<'_> {
        self.constant(width, 0).map_words(|word| self.scalar(op, word.width, &[]))
    }

    /// A constant, cut to its width.
    pub fn constant(&self, width: u8, bits: u64) -> Term<'_> {
        let bits = bits & Type::scalar(width).mask();
        Term::from_words(self, width, [bits, bits >> 32].map(|word| TermWord::Constant(word as u32)))
    }

    pub fn word(&self, bits: u32) -> Term<'_> {
        self.constant(32, bits.into())
    }

    /// Builds `if condition { body }`. The words that the body gives are zero where it does not run.
    pub fn when<'a>(
        &'a self,
        condition: Term<'a>,
        body: impl FnOnce() -> ArrayVec<Term<'a>, 4>,
    ) -> ArrayVec<Term<'a>, 4> {
        if condition.is(1) {
            return body();
        }
        let construct = self.effect(Op::If, &[condition]);
        let words = body();
        self.effect(Op::Exit(construct), &words);
        self.effect(Op::Else, &[]);
        self.effect(Op::Exit(construct), &[self.word(0); 4][..words.len()]);
        self.effect(Op::End, &[]);
        words.iter().map(|_| self.nullary(Op::Phi, 32)).collect()
    }

    pub fn bound(&self, value: Value) -> u32 {
        self.state.borrow().bounds[value]
    }

    pub fn tighten(&self, value: Value, bound: u32) {
        let known = &mut self.state.borrow_mut().bounds[value];
        *known = bound.min(*known);
    }

    /// The first two operands, if the value is a result of this operation.
    pub fn operands(&self, value: Value, op: AluOp) -> Option<[TermWord; 2]> {
        let function = &self.state.borrow().builder.function;
        let (_, args) = function.alu(value).filter(|&(found, _)| found == op)?;
        let word =
            |arg: Value| function.constant(arg).map_or(TermWord::Value(arg), |bits| TermWord::Constant(bits as u32));
        Some([word(args[0]), word(*args.get(1)?)])
    }
}
