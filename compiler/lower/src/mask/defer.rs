//! The constructs whose lanes part, and the deferred jumps to them.
//!
//! Such a `block` leaves no trace, and nor does an `if` with a divergent condition: its arms run one after the other.
//! A loop stays, and repeats while any lane has continued.
//!
//! ```text
//! loop                            continuing = mask
//!                                 loop
//!                                   mask = continuing; continuing = false
//!   if %done                 =>
//!     exit loop                     (the lanes in `mask and %done` drop out)
//!   ...                             mask = mask and not %done; ...
//!   continue                        continuing = continuing or mask
//!                                   if any(continuing): continue
//! end                             end
//!                                 mask = the mask on entry
//! ```
//!
//! The lanes that exit are recorded only if some may jump past the construct's end, to an outer one. Otherwise all that
//! entered arrive there, and the mask on entry is simply taken up again.
//!
//! Every arm and body ends with a jump, which closes the guards that were opened in it. So the guards that are open
//! at a construct's `else` and `end` are those that were open at its start.

use super::merge::Arrival;
use super::{Local, Masker};
use alloc::vec::Vec;
use qpuc_ir::{Emit, Op, Type, Value};

/// What deferred jumps have recorded against one target: a construct's end, or a loop's start.
#[derive(Clone, Default)]
pub(super) struct Waiting {
    /// The lanes that have jumped there, if they need recording.
    lanes: Option<Local>,
    /// A variable for each phi there.
    pub values: Vec<Local>,
    /// The walk has passed a jump to it.
    pub is_reached: bool,
}

/// What the walk knows of an open construct whose lanes part.
#[derive(Clone, Default)]
pub(super) struct Frame {
    /// The mask on entry.
    entry: Option<Value>,
    /// For a loop, the mask at the start of this iteration.
    pub iteration: Option<Value>,
    /// Where its exits go.
    pub exit: Waiting,
    /// For a loop, where its `continue`s go.
    pub repeat: Waiting,
    /// A guard has become the loop's test, so its end needs none.
    has_back_edge: bool,
    /// How many guards were open on entry.
    outer_guards: usize,
}

impl Frame {
    fn waiting(&mut self, is_exit: bool) -> &mut Waiting {
        if is_exit { &mut self.exit } else { &mut self.repeat }
    }
}

/// An `if any(mask)` around the rest of an arm or body.
pub(super) struct OpenGuard {
    opener: Value,
    mask: Value,
}

impl Masker<'_> {
    /// A condition that splits the lanes, if the construct is an `if` that has one.
    pub(super) fn splitting_condition(&self, opener: Value) -> Option<Value> {
        let condition = *self.old.args(opener).first().filter(|_| self.old[opener].op == Op::If)?;
        self.divergence.is_divergent(condition).then(|| self.moved[condition])
    }

    /// Starts a construct, and makes the variables that its jumps will write.
    pub(super) fn open(&mut self, opener: Value, args: &[Value]) {
        let index = self.structure.index(opener);
        let mut frame = Frame { entry: Some(self.mask), outer_guards: self.open_guards.len(), ..Frame::default() };
        let is_loop = self.old[opener].op == Op::Loop;
        if is_loop {
            frame.repeat.lanes = Some(self.variable(Type::BOOL, Some(self.mask)));
            frame.repeat.values = args.iter().map(|&arg| self.variable(self.out.ty(arg), Some(arg))).collect();
        }
        if self.guards.loses_lanes(index) {
            let none = self.out.boolean(false);
            frame.exit.lanes = Some(self.variable(Type::BOOL, Some(none)));
        }
        self.make_result_variables(opener, &mut frame);
        if let Some(lanes) = frame.repeat.lanes {
            self.moved[opener] = self.out.effect(Op::Loop, &[]);
            self.mask = self.load(lanes, Type::BOOL);
            frame.iteration = Some(self.mask);
            let none = self.out.boolean(false);
            self.store(lanes, none);
            self.load_phis(opener, &frame.repeat.values);
        } else if let Some(condition) = self.splitting_condition(opener) {
            self.mask = self.out.and(self.mask, condition);
            self.guard_from(opener);
        } else if self.old[opener].op == Op::If {
            self.moved[opener] = self.out.effect(Op::If, args);
        }
        self.frames[index] = frame;
    }

    /// Replaces the phis after a `loop` or an `end` with loads of their variables.
    fn load_phis(&mut self, marker: Value, variables: &[Local]) {
        for (phi, &variable) in self.old.phis_after(marker).zip(variables) {
            self.moved[phi] = self.load(variable, self.old[phi].ty);
        }
    }

    /// Skips the rest of the arm or body after `marker` when no lane is active, if that is needed or worth a branch.
    fn guard_from(&mut self, marker: Value) {
        if self.guards.is_wanted_after(marker) {
            let any = self.any(self.mask, marker);
            self.open_guards.push(OpenGuard { opener: self.out.effect(Op::If, &[any]), mask: self.mask });
        }
    }

    /// Ends a new `if` whose first arm is complete, with an empty `else`.
    pub(super) fn close_if(&mut self, opener: Value) {
        self.out.effect(Op::Else, &[]);
        self.out.effect(Op::Exit(opener), &[]);
        self.out.effect(Op::End, &[]);
    }

    /// Records the active lanes, and the values that they bring, against the target of a jump.
    pub(super) fn defer(&mut self, jump: Value, opener: Value, args: &[Value]) {
        let (target, is_exit) = (self.structure.index(opener), self.old[jump].op == Op::Exit(opener));
        debug_assert_eq!(self.frames[target].waiting(is_exit).values.len(), args.len(), "each phi has a variable");
        for (column, &value) in args.iter().enumerate() {
            let variable = self.frames[target].waiting(is_exit).values[column];
            if let Some(merged) = self.merge(Arrival { jump, target, column, variable, value }) {
                self.store(variable, merged);
            }
        }
        let waiting = self.frames[target].waiting(is_exit);
        waiting.is_reached = true;
        let mut unrecorded = waiting.lanes;

        // The jump ends its arm, and so the guards in that. The lanes are recorded outside the guards that test this
        // very mask, where the record needs no phi: if such a guard is skipped, there are no lanes to add.
        let owner = self.structure.owner(jump).expect("a jump stands inside a construct");
        let is_only_continue = !is_exit && owner == target && self.structure.constructs[target].continues == 1;
        while self.open_guards.len() > self.frames[owner].outer_guards {
            let Some(guard) = self.open_guards.pop() else { break };
            // A guard on all the lanes that continue is already the loop's test.
            let is_loop_test = guard.mask == self.mask && is_only_continue && unrecorded.is_some();
            if is_loop_test || guard.mask != self.mask {
                self.record_lanes(unrecorded.take());
            }
            self.frames[target].has_back_edge |= is_loop_test;
            self.out.effect(if is_loop_test { Op::Continue(self.moved[opener]) } else { Op::Exit(guard.opener) }, &[]);
            self.close_if(guard.opener);
        }
        self.record_lanes(unrecorded);
    }

    /// Adds the active lanes to a record, if there is one.
    fn record_lanes(&mut self, lanes: Option<Local>) {
        let Some(lanes) = lanes else { return };
        let earlier = self.load(lanes, Type::BOOL);
        let all = self.out.or(earlier, self.mask);
        self.store(lanes, all);
    }

    /// Goes on to the `else` of an `if`.
    pub(super) fn other_arm(&mut self, marker: Value) {
        let opener = self.structure.at(marker).opener;
        self.mask = self.frames[self.structure.index(marker)].entry.unwrap_or(self.mask);
        if let Some(condition) = self.splitting_condition(opener) {
            let opposite = self.out.not(condition);
            self.mask = self.out.and(self.mask, opposite);
            self.guard_from(marker);
        } else {
            self.out.effect(Op::Exit(self.moved[opener]), &[]);
            self.out.effect(Op::Else, &[]);
        }
    }

    /// Ends a construct, and makes the lanes that wait at its end active again.
    pub(super) fn close(&mut self, end: Value) {
        let (index, opener) = (self.structure.index(end), self.structure.at(end).opener);
        let frame = core::mem::take(&mut self.frames[index]);
        debug_assert_eq!(self.open_guards.len(), frame.outer_guards, "its last jump closed its guards");
        // The new function has kept a loop, and an `if` with a uniform condition.
        let kept = self.moved[opener];
        if let Some(lanes) = frame.repeat.lanes.filter(|_| !frame.has_back_edge) {
            let continuing = self.load(lanes, Type::BOOL);
            let any = self.any(continuing, opener);
            let test = self.out.effect(Op::If, &[any]);
            self.out.effect(Op::Continue(kept), &[]);
            self.close_if(test);
        }
        if self.old[opener].op != Op::Block && self.splitting_condition(opener).is_none() {
            self.out.effect(Op::Exit(kept), &[]);
            self.out.effect(Op::End, &[]);
        }
        self.load_phis(end, &frame.exit.values);
        self.mask = frame.entry.unwrap_or(self.mask);
        if let Some(lanes) = frame.exit.lanes {
            self.mask = self.load(lanes, Type::BOOL);
            self.guard_from(end);
        }
    }
}
