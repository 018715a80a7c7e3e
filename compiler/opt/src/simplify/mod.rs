//! Copies a function through the folding builder, reshaping its control flow on the way.
//!
//! The copy follows the flow of control rather than the order of the text. So it never visits an arm whose condition
//! is constant, it places the code after a construct with a single exit at that exit, and it unrolls a loop by
//! following its back edge.

mod close;
mod flatten;

use crate::fold::{Folder, Range, Setting};
use crate::loops::{Counter, SimpleLoop};
use crate::structure::{Construct, Structure, after, before};
use alloc::{vec, vec::Vec};
use qpuc_ir::{AluOp, Emit, EntityRef, Function, Op, PrimaryMap, Value, limits};

/// From this depth on, a row of `if`s that leave, such as a long switch, stays a row. The rest of the IR's limit is for
/// the source's own nesting, which may take half of it, and for what lowering adds.
const DEEPEST_MERGE: usize = limits::NESTING / 2 - 32;

/// Leaves dead instructions behind, for [`remove_dead`](crate::remove_dead).
pub fn simplify(function: &mut Function) {
    run(function, Setting::GENERAL, &[], false);
}

/// What a copy did, and whether more may be found by another.
#[derive(Clone, Copy, Debug, Default)]
pub struct Outcome {
    pub reshaped: bool,
}

/// `copies` says by construct how far to unroll it, or is empty. With `flatten`, cheap `if`s become selects.
pub fn run(function: &mut Function, setting: Setting, copies: &[u32], flatten: bool) -> Outcome {
    let _span = tracing::info_span!("simplify").entered();
    let old = &*function;
    let structure = Structure::if_any(old);
    let mut copier = Copier {
        old,
        copies,
        flatten,
        uses: use_counts(old),
        moved: old.table(Value::new(0)),
        labels: vec![[None; 2]; structure.constructs.len()],
        destinations: destinations(old, &structure),
        structure: &structure,
        out: Folder::new(setting, old.len()),
        frames: Vec::new(),
        args: Vec::with_capacity(16),
        outcome: Outcome::default(),
    };
    let mut next = Next::Copy(Value::new(0));
    loop {
        next = match next {
            Next::Copy(position) => copier.copy_from(position),
            Next::Jump(jump) => copier.jump(jump),
            Next::Close => copier.close(),
            Next::Done => break,
        };
    }
    let outcome = copier.outcome;
    *function = copier.out.builder.function;
    outcome
}

/// How many operands name each value, but for those of arithmetic that is itself unused.
fn use_counts(function: &Function) -> PrimaryMap<Value, u32> {
    let mut counts = function.table(0);
    for (value, inst) in function.iter().rev() {
        if counts[value] > 0 || !inst.op.is_arithmetic() {
            function.args(value).iter().for_each(|&arg| counts[arg] += 1);
        }
    }
    counts
}

enum Next {
    /// Goes on from this old instruction.
    Copy(Value),
    /// Takes this old jump, with the operands in `args`.
    Jump(Jump),
    /// The innermost arm or body has had its jump.
    Close,
    Done,
}

/// A jump of the old function, by the number of its construct.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Jump {
    construct: usize,
    continues: bool,
}

impl Jump {
    fn at(function: &Function, structure: &Structure, jump: Value) -> Self {
        let op = function[jump].op;
        let target = op.target().expect("an arm or a body ends with a jump");
        Self { construct: structure.index(target), continues: matches!(op, Op::Continue(_)) }
    }
}

/// Where a jump leads in the new function.
#[derive(Clone, Copy)]
struct Label {
    frame: usize,
    continues: bool,
}

/// An open construct of the new function.
struct Frame {
    opener: Value,
    /// For an `if` whose first arm is being copied: what makes the second.
    second_arm: Option<Arm>,
    middle: Option<Value>,
    exits: Vec<Value>,
    continues: Vec<Value>,
    then: Then,
}

#[derive(Clone, Copy)]
enum Arm {
    Copy(Value),
    Empty,
}

/// What follows a new construct.
#[derive(Clone, Copy)]
enum Then {
    /// What followed this old construct.
    Rest(usize),
    /// The jump that both arms led to, whose label was this before.
    Jump(Jump, Option<Label>),
    /// The arm that starts here, as the other has left.
    Arm { start: Value, condition: Value, truth: bool },
    /// Another iteration of an unrolled loop, which has this many more.
    Iterate(usize, u32),
}

/// Whether the code after a construct can be moved to the one exit that reaches it.
fn dissolves(construct: &Construct) -> bool {
    construct.exits <= 1 && !construct.exited_from_loop
}

/// By construct: the jump that control reaches by running on from its end, past any constructs that dissolve.
fn destinations(function: &Function, structure: &Structure) -> Vec<Option<Jump>> {
    let mut destinations: Vec<Option<Jump>> = Vec::with_capacity(structure.constructs.len());
    for construct in &structure.constructs {
        let jump = structure.jump_after(construct).map(|jump| Jump::at(function, structure, jump));
        destinations.push(jump.and_then(|jump| resolve(structure, &destinations, jump)));
    }
    destinations
}

fn resolve(structure: &Structure, destinations: &[Option<Jump>], jump: Jump) -> Option<Jump> {
    let passes = !jump.continues && dissolves(&structure.constructs[jump.construct]);
    if passes { destinations[jump.construct] } else { Some(jump) }
}

struct Copier<'a> {
    old: &'a Function,
    structure: &'a Structure,
    copies: &'a [u32],
    flatten: bool,
    uses: PrimaryMap<Value, u32>,
    moved: PrimaryMap<Value, Value>,
    /// By old construct: where its exits and its continues lead. An exit with no label dissolves.
    labels: Vec<[Option<Label>; 2]>,
    destinations: Vec<Option<Jump>>,
    out: Folder,
    frames: Vec<Frame>,
    args: Vec<Value>,
    outcome: Outcome,
}

impl Copier<'_> {
    #[inline]
    fn bind(&mut self, old: Value, new: Value) {
        self.moved[old] = new;
        self.out.expect_uses(new, self.uses[old]);
    }

    /// Gives the phis after an old marker the values in `args`, and goes on after them.
    fn bind_phis(&mut self, marker: Value) -> Next {
        for column in 0..self.args.len() {
            self.bind(after(marker, 1 + column), self.args[column]);
        }
        Next::Copy(after(marker, 1 + self.args.len()))
    }

    fn copy_from(&mut self, mut position: Value) -> Next {
        let mut args = core::mem::take(&mut self.args);
        let op = loop {
            let inst = &self.old[position];
            if self.uses[position] == 0 && inst.op.is_arithmetic() {
                position = after(position, 1);
                continue;
            }
            (self.out.builder.exact, self.out.builder.line) = (inst.exact, inst.line);
            // Most instructions are of this form, which needs no list.
            let new = if let Some((op, &[a, b])) = self.old.alu(position) {
                self.out.binary(op, inst.ty, [self.moved[a], self.moved[b]])
            } else {
                args.clear();
                self.old.args(position).iter().for_each(|&arg| args.push(self.moved[arg]));
                if matches!(inst.op, Op::If | Op::Block | Op::Loop | Op::Exit(_) | Op::Continue(_) | Op::Return) {
                    break inst.op;
                }
                self.out.emit(inst.op, inst.ty, &args)
            };
            self.bind(position, new);
            position = after(position, 1);
        };
        self.args = args;
        match op {
            Op::If => self.open_if(self.structure.index(position)),
            Op::Block => self.open_block(self.structure.index(position), after(position, 1)),
            Op::Loop => self.open_loop(self.structure.index(position)),
            Op::Return => {
                self.out.effect(Op::Return, &self.args);
                Next::Done
            }
            _ => Next::Jump(Jump::at(self.old, self.structure, position)),
        }
    }

    fn label(&mut self, jump: Jump) -> &mut Option<Label> {
        &mut self.labels[jump.construct][usize::from(jump.continues)]
    }

    fn jump(&mut self, jump: Jump) -> Next {
        let Some(label) = *self.label(jump) else {
            return self.bind_phis(self.structure.constructs[jump.construct].end);
        };
        self.emit_jump(label);
        Next::Close
    }

    fn emit_jump(&mut self, label: Label) {
        let frame = &mut self.frames[label.frame];
        if label.continues {
            frame.continues.push(self.out.effect(Op::Continue(frame.opener), &self.args));
        } else {
            frame.exits.push(self.out.effect(Op::Exit(frame.opener), &self.args));
        }
    }

    /// Gives the label of the new construct's exits.
    fn open(&mut self, opener: Value, second_arm: Option<Arm>, then: Then) -> Option<Label> {
        self.frames.push(Frame { opener, second_arm, middle: None, exits: Vec::new(), continues: Vec::new(), then });
        Some(Label { frame: self.frames.len() - 1, continues: false })
    }

    fn open_block(&mut self, construct: usize, start: Value) -> Next {
        if !dissolves(&self.structure.constructs[construct]) {
            let opener = self.out.effect(Op::Block, &[]);
            self.labels[construct][0] = self.open(opener, None, Then::Rest(construct));
        }
        Next::Copy(start)
    }

    fn open_if(&mut self, index: usize) -> Next {
        let construct = &self.structure.constructs[index];
        let mut condition = self.args[0];
        // Each arm's first instruction and its jump.
        let mut arms = [(construct.opener, construct.middle), (construct.middle, construct.end)]
            .map(|(start, end)| (after(start, 1), before(end)));
        if let Some(truth) = self.out.truth(condition) {
            self.outcome.reshaped = true;
            return self.open_block(index, arms[usize::from(!truth)].0);
        }
        if let Some((AluOp::Not, &[inverse])) = self.out.function().alu(condition) {
            condition = inverse;
            arms.swap(0, 1);
        }
        let opener = self.out.effect(Op::If, &[condition]);
        self.out.assume(condition, true);
        let [(first, _), (second, _)] = arms;
        if !dissolves(construct) {
            self.labels[index][0] = self.open(opener, Some(Arm::Copy(second)), Then::Rest(index));
            return Next::Copy(first);
        }

        let [first_goes, second_goes] =
            arms.map(|(_, jump)| resolve(self.structure, &self.destinations, Jump::at(self.old, self.structure, jump)));
        let may_meet = first_goes == second_goes && self.frames.len() < DEEPEST_MERGE;
        if let Some(jump) = first_goes.filter(|&jump| may_meet && !self.leaves_a_loop(jump)) {
            // Both arms end up at one place, so they may as well meet first and go there together.
            let outer = *self.label(jump);
            *self.label(jump) = self.open(opener, Some(Arm::Copy(second)), Then::Jump(jump, outer));
            return Next::Copy(first);
        }
        // The arm that goes further stays in the `if`, and the other is placed after it.
        if second_goes.is_none() || (first_goes.is_some() && first_goes <= second_goes) {
            self.open(opener, Some(Arm::Empty), Then::Arm { start: second, condition, truth: false });
            return Next::Copy(first);
        }
        let label = self.open(opener, Some(Arm::Copy(second)), Then::Arm { start: first, condition, truth: true });
        self.args.clear();
        label.into_iter().for_each(|label| self.emit_jump(label));
        Next::Close
    }

    fn leaves_a_loop(&mut self, jump: Jump) -> bool {
        let label = *self.label(jump);
        label.is_some_and(|label| {
            !label.continues && matches!(self.out.function()[self.frames[label.frame].opener].op, Op::Loop)
        })
    }

    fn open_loop(&mut self, construct: usize) -> Next {
        let never_repeats = self.structure.constructs[construct].continues == 0;
        let unrolled = self.copies.get(construct).copied().unwrap_or(0).max(never_repeats.into());
        if unrolled == 0 {
            return self.emit_loop(construct, true);
        }
        self.outcome.reshaped = true;
        let opener = self.out.effect(Op::Block, &[]);
        self.labels[construct][0] = self.open(opener, None, Then::Rest(construct));
        self.iterate(construct, unrolled)
    }

    /// Copies a loop's body in line, with `args` for its phis. Should it still continue after the planned number of
    /// copies, the loop itself follows.
    fn iterate(&mut self, construct: usize, copies: u32) -> Next {
        if copies == 0 {
            return self.emit_loop(construct, false);
        }
        let opener = self.out.effect(Op::Block, &[]);
        self.labels[construct][1] = self.open(opener, None, Then::Iterate(construct, copies - 1));
        self.bind_phis(self.structure.constructs[construct].opener)
    }

    fn emit_loop(&mut self, construct: usize, takes_exits: bool) -> Next {
        let exit = Jump { construct, continues: false };
        let then = if takes_exits { Then::Rest(construct) } else { Then::Jump(exit, *self.label(exit)) };
        let (old, header) = (self.old, self.structure.constructs[construct].opener);
        let opener = self.out.effect(Op::Loop, &self.args);
        let label = self.open(opener, None, then);
        self.labels[construct] = [label, label.map(|label| Label { continues: true, ..label })];
        let continues = self.structure.jumps_to(construct).filter(|&jump| matches!(old[jump].op, Op::Continue(_)));
        let simple = SimpleLoop::new(old, self.structure, construct);
        for (column, phi) in old.phis_after(header).enumerate() {
            let initial = self.args[column];
            let outside = |value: Value| self.out.range(self.moved[value]);
            let counter = simple.and_then(|simple| Counter::new(simple, phi, column));
            let range = counter.map_or(Range::ANY, |counter| counter.range(self.out.range(initial), outside));
            let new = self.out.phi(old[phi].ty, range, self.out.varies(initial));
            // A phi that is only ever given itself keeps its first value.
            if continues.clone().any(|jump| old.args(jump)[column] != phi) {
                self.args[column] = new;
            }
        }
        self.bind_phis(header)
    }
}
