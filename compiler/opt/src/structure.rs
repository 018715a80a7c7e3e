//! Where a function's constructs begin and end, and which jumps reach them.

use alloc::vec::Vec;
use core::iter::successors;
use qpuc_ir::{EntityRef, Function, Op, PrimaryMap, Value};

/// The instruction `distance` places after this one.
#[inline]
pub fn after(value: Value, distance: usize) -> Value {
    Value::new(value.index() + distance)
}

#[inline]
pub fn before(value: Value) -> Value {
    Value::new(value.index() - 1)
}

/// The instructions from `first` up to `end`, which is left out.
#[inline]
pub fn span(first: Value, end: Value) -> impl DoubleEndedIterator<Item = Value> + ExactSizeIterator + Clone {
    (first.index()..end.index()).map(Value::new)
}

pub fn has_control_flow(function: &Function) -> bool {
    function.any(|op| matches!(op, Op::End))
}

#[derive(Clone, Debug)]
pub struct Construct {
    pub opener: Value,
    /// An `if`'s `else`; for other constructs, the `end`.
    pub middle: Value,
    pub end: Value,
    pub parent: Option<usize>,
    /// The innermost loop that is, or holds, this construct.
    pub innermost_loop: Option<usize>,
    pub exits: u32,
    pub continues: u32,
    /// Some exit to it leaves a loop.
    pub exited_from_loop: bool,
    last_jump: Option<usize>,
}

/// Constructs are numbered in the order in which they open, so a parent comes before its children.
#[derive(Debug, Default)]
pub struct Structure {
    pub constructs: Vec<Construct>,
    /// A marker's own construct, or the innermost one around any other instruction.
    owners: PrimaryMap<Value, u32>,
    /// Each jump, with the previous one to the same construct.
    jumps: Vec<(Value, Option<usize>)>,
}

const NO_OWNER: u32 = u32::MAX;

impl Structure {
    pub fn of(function: &Function) -> Self {
        let (constructs, jumps) = (Vec::with_capacity(8), Vec::with_capacity(16));
        let mut structure = Self { owners: function.table(NO_OWNER), constructs, jumps };
        let mut open: Option<usize> = None;
        for (value, inst) in function.iter() {
            if matches!(inst.op, Op::If | Op::Block | Op::Loop) {
                open = Some(structure.open(value, matches!(inst.op, Op::Loop), open));
            }
            let Some(current) = open else { continue };
            structure.owners[value] = current as u32;
            if inst.op.is_arithmetic() {
                continue;
            }
            let construct = &mut structure.constructs[current];
            match inst.op {
                Op::Else => construct.middle = value,
                Op::End => {
                    if construct.middle == construct.opener {
                        construct.middle = value;
                    }
                    construct.end = value;
                    open = construct.parent;
                }
                Op::Exit(target) | Op::Continue(target) => {
                    let (enclosing_loop, target) = (construct.innermost_loop, structure.index(target));
                    let construct = &mut structure.constructs[target];
                    if matches!(inst.op, Op::Exit(_)) {
                        construct.exits += 1;
                        construct.exited_from_loop |= enclosing_loop >= Some(target);
                    } else {
                        construct.continues += 1;
                    }
                    structure.jumps.push((value, construct.last_jump.replace(structure.jumps.len())));
                }
                _ => {}
            }
        }
        structure
    }

    /// For a caller that asks only about constructs, so that a function without any takes no work.
    pub fn if_any(function: &Function) -> Self {
        if has_control_flow(function) { Self::of(function) } else { Self::default() }
    }

    fn open(&mut self, opener: Value, is_loop: bool, parent: Option<usize>) -> usize {
        let index = self.constructs.len();
        let outer_loop = parent.and_then(|parent| self.constructs[parent].innermost_loop);
        self.constructs.push(Construct {
            opener,
            middle: opener,
            end: opener,
            parent,
            innermost_loop: if is_loop { Some(index) } else { outer_loop },
            exits: 0,
            continues: 0,
            exited_from_loop: false,
            last_jump: None,
        });
        index
    }

    /// The number of the construct that a marker belongs to.
    #[inline]
    pub fn index(&self, marker: Value) -> usize {
        self.owners[marker] as usize
    }

    #[inline]
    pub fn at(&self, marker: Value) -> &Construct {
        &self.constructs[self.index(marker)]
    }

    /// A marker's own construct, or the innermost one around any other instruction.
    #[inline]
    pub fn owner(&self, value: Value) -> Option<usize> {
        Some(self.owners[value]).filter(|&owner| owner != NO_OWNER).map(|owner| owner as usize)
    }

    #[inline]
    pub fn loop_around(&self, value: Value) -> Option<usize> {
        self.constructs[self.owner(value)?].innermost_loop
    }

    /// The end of the arm or body in which an instruction stands. An opener stands outside its own construct.
    pub fn scope_end(&self, function: &Function, value: Value) -> Value {
        let is_opener = matches!(function[value].op, Op::If | Op::Block | Op::Loop);
        let owner = if is_opener { self.at(value).parent } else { self.owner(value) };
        owner.map(|owner| &self.constructs[owner]).map_or(Value::new(function.len()), |construct| {
            if value < construct.middle { construct.middle } else { construct.end }
        })
    }

    /// The loop around a loop.
    pub fn outer_loop(&self, construct: usize) -> Option<usize> {
        self.constructs[self.constructs[construct].parent?].innermost_loop
    }

    pub fn loops(&self) -> impl DoubleEndedIterator<Item = (usize, &Construct)> {
        self.constructs.iter().enumerate().filter(|(index, construct)| construct.innermost_loop == Some(*index))
    }

    /// The exits and continues that name a construct, last first.
    pub fn jumps_to(&self, construct: usize) -> impl Iterator<Item = Value> + Clone {
        successors(self.constructs[construct].last_jump, |&link| self.jumps[link].1).map(|link| self.jumps[link].0)
    }

    /// The jump that ends the arm or body in which a construct stands, unless it stands at the top level.
    pub fn jump_after(&self, construct: &Construct) -> Option<Value> {
        let parent = &self.constructs[construct.parent?];
        Some(before(if construct.opener < parent.middle { parent.middle } else { parent.end }))
    }
}
