//! Ends a construct of the new function, now that all the jumps to it are known.

use super::{Arm, Copier, Frame, Label, Next, Then};
use crate::fold::Range;
use crate::structure::{after, before};
use alloc::vec::Vec;
use qpuc_ir::{AluOp, Emit, Op, Type, Value};

/// What takes the place of one of a construct's phis.
#[derive(Clone, Copy)]
enum Merged {
    /// Every exit passes this value, which is visible outside.
    Outer(Value),
    /// Every exit passes a constant or an undefined value like this one.
    Like(Value),
    /// The same as this earlier column.
    Column(usize),
    Phi,
}

/// How many earlier phis each is compared with.
const COMPARED_PHIS: usize = 32;

impl Copier<'_> {
    pub(super) fn close(&mut self) -> Next {
        let depth = self.frames.len() - 1;
        if let Some(arm) = self.frames[depth].second_arm.take() {
            let opener = self.frames[depth].opener;
            self.out.leave_scope(opener);
            self.frames[depth].middle = Some(self.out.effect(Op::Else, &[]));
            self.out.assume(self.out.function().args(opener)[0], false);
            if let Arm::Copy(start) = arm {
                return Next::Copy(start);
            }
            self.args.clear();
            self.emit_jump(Label { frame: depth, continues: false });
        }
        let frame = self.frames.remove(depth);
        if let Then::Jump(jump, outer) = frame.then {
            *self.label(jump) = outer;
        }
        if matches!(self.out.function()[frame.opener].op, Op::Loop) {
            self.tidy_loop(&frame);
        }
        let last = before(self.out.next());
        match (self.out.function()[frame.opener].op, &frame.exits[..]) {
            (Op::Block, []) => {
                self.out.erase(frame.opener);
                return Next::Close;
            }
            (Op::Block, &[exit]) if exit == last => {
                self.args.clear();
                self.args.extend(self.out.function().args(exit));
                self.out.erase(frame.opener);
                self.out.erase(exit);
            }
            _ => {
                self.out.leave_scope(frame.opener);
                if !(self.flatten && self.try_flatten(&frame)) {
                    self.end(&frame);
                }
            }
        }
        match frame.then {
            Then::Rest(construct) => self.bind_phis(self.structure.constructs[construct].end),
            Then::Jump(jump, _) => Next::Jump(jump),
            Then::Iterate(construct, copies) => self.iterate(construct, copies),
            Then::Arm { start, condition, truth } => {
                self.out.assume(condition, truth);
                Next::Copy(start)
            }
        }
    }

    /// A loop that turned out never to continue is a block, and its phis are copies.
    fn tidy_loop(&mut self, frame: &Frame) {
        if !frame.continues.is_empty() {
            return;
        }
        self.outcome.reshaped = true;
        let function = &mut self.out.builder.function;
        for column in 0..function.args(frame.opener).len() {
            let (phi, initial) = (after(frame.opener, 1 + column), function.args(frame.opener)[column]);
            function.inst_mut(phi).op = Op::Alu(AluOp::Mov);
            function.set_args(phi, &[initial]);
        }
        function.inst_mut(frame.opener).op = Op::Block;
        function.set_args(frame.opener, &[]);
    }

    /// Emits the `end` and the phis that are needed, and leaves in `args` what each column has become.
    fn end(&mut self, frame: &Frame) {
        self.out.effect(Op::End, &[]);
        self.args.clear();
        let Some(&first) = frame.exits.first() else { return self.leave_unreachable(frame) };
        let columns = self.out.function().args(first).len();
        let merged: Vec<Merged> = (0..columns).map(|column| self.merge(frame, column)).collect();
        let lanes_part = frame.middle.is_none() || self.out.varies(frame.opener);
        for (column, &outcome) in merged.iter().enumerate() {
            let value = match outcome {
                Merged::Outer(value) | Merged::Like(value) => value,
                Merged::Column(earlier) => self.args[earlier],
                Merged::Phi => {
                    let inputs = frame.exits.iter().map(|&exit| self.out.function().args(exit)[column]);
                    let range = inputs.clone().map(|input| self.out.range(input)).reduce(Range::union);
                    let varies = lanes_part || inputs.clone().any(|input| self.out.varies(input));
                    let ty = self.out.ty(self.out.function().args(first)[column]);
                    self.out.phi(ty, range.unwrap_or(Range::ANY), varies)
                }
            };
            self.args.push(value);
        }
        for (column, _) in merged.iter().enumerate().filter(|(_, outcome)| matches!(outcome, Merged::Like(_))) {
            let inst = self.out.function()[self.args[column]];
            self.args[column] = self.out.emit(inst.op, inst.ty, &[]);
        }
        if merged.iter().any(|outcome| !matches!(outcome, Merged::Phi)) {
            let (function, mut kept) = (&mut self.out.builder.function, Vec::new());
            for &exit in &frame.exits {
                let columns = function.args(exit).iter().zip(&merged);
                kept.clear();
                kept.extend(columns.filter(|(_, outcome)| matches!(outcome, Merged::Phi)).map(|(&arg, _)| arg));
                function.set_args(exit, &kept);
            }
        }
    }

    fn merge(&self, frame: &Frame, column: usize) -> Merged {
        let function = self.out.function();
        let inputs = |column: usize| frame.exits.iter().map(move |&exit| function.args(exit)[column]);
        let same = |a: Value, b: Value| {
            a == b
                || (function.constant(a).is_some()
                    && (function[a].op, function[a].ty) == (function[b].op, function[b].ty))
        };
        let mut defined = inputs(column).filter(|&input| !matches!(function[input].op, Op::Undef));
        let Some(first) = defined.next() else { return Merged::Like(function.args(frame.exits[0])[column]) };
        if defined.all(|input| same(input, first)) {
            if function.constant(first).is_some() {
                return Merged::Like(first);
            } else if first < frame.opener {
                return Merged::Outer(first);
            }
        }
        (column.saturating_sub(COMPARED_PHIS)..column)
            .find(|&earlier| inputs(earlier).zip(inputs(column)).all(|(a, b)| same(a, b)))
            .map_or(Merged::Phi, Merged::Column)
    }

    /// Nothing reaches the code after this construct, but its arm or body must still end with a jump.
    fn leave_unreachable(&mut self, frame: &Frame) {
        self.outcome.reshaped |= frame.middle.is_some();
        let marker = match frame.then {
            Then::Rest(construct) => self.structure.constructs[construct].end,
            Then::Jump(jump, _) if !jump.continues => self.structure.constructs[jump.construct].end,
            Then::Jump(super::Jump { construct, .. }, _) | Then::Iterate(construct, _) => {
                self.structure.constructs[construct].opener
            }
            Then::Arm { .. } => return,
        };
        let types: Vec<Type> = self.old.phis_after(marker).map(|phi| self.old[phi].ty).collect();
        self.args.extend(types.into_iter().map(|ty| self.out.undef(ty)));
    }
}
