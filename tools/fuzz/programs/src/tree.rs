//! A random program, as a tree that stays valid and defined when a node is replaced by another of its sort.

use qpuc_ir::{AluOp, AtomicOp, Scan};

/// Where a load or a store goes. Indices wrap, and each invocation has its own part of what can be written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Memory {
    Input,
    Uniforms,
    Push,
    Output,
    /// The output buffer again, declared read-only, as for a kernel that works in place.
    Alias,
    Shared,
    /// A local array.
    Array,
}

/// `components` scalars of `bits` each, at a multiple of `alignment` bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Shape {
    pub memory: Memory,
    pub bits: u8,
    pub components: u8,
    pub alignment: u8,
}

impl Shape {
    pub fn word(memory: Memory) -> Self {
        Self { memory, bits: 32, components: 1, alignment: 4 }
    }
}

/// A counted loop that loads one element after another.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Walk {
    /// Of an element. The alignment is that of a row.
    pub shape: Shape,
    /// The counter's first value. If that is negative, it is compared as signed.
    pub first: i32,
    /// In place of the random count.
    pub count: Option<u8>,
}

/// A way to pass a word through subgroup operations and get it back, whichever other lanes take part.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Echo {
    /// Each turn of a loop lets out the lanes that hold the first lane's word.
    First,
    /// The same, for the least word.
    Least,
    /// Each turn lets out one lane.
    Elected,
    /// An inclusive sum less the exclusive one.
    Scans,
    /// Its low bit is the lane's own bit of a ballot.
    Ballot,
    /// Its low bit is cleared if no lane has it set.
    Vote,
}

impl Echo {
    pub const ALL: &[Self] = &[Self::First, Self::Least, Self::Elected, Self::Scans, Self::Ballot, Self::Vote];
}

/// Each variant lists its children.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    /// Statements.
    Sequence,
    /// A word.
    Assign(u32),
    /// A condition.
    AssignFlag(u32),
    /// An index. The components go to consecutive variables.
    LoadInto(Shape, u32),
    /// An index, then a word for each component.
    Store(Shape, u8),
    /// An index and two words. The old contents go to a variable.
    Atomic(Memory, AtomicOp, u32),
    /// An index and a word, for a counter that all invocations share.
    Count(AtomicOp),
    /// A condition and two statements.
    If,
    /// A statement.
    Block,
    /// A word whose low bits are the count, and a statement. It tests at the top or at the bottom.
    Loop {
        tests_first: bool,
    },
    /// Leaves or repeats the construct this many levels out.
    Exit(u32),
    Continue(u32),
    /// A statement, which the whole workgroup runs twice.
    Twice,
    /// A word, and the invocation whose word goes to the variable. Only the whole workgroup may do this.
    Exchange(u32),
    /// Two words, which choose a row and a count. A loop walks along the row, and its digest goes to the variable.
    Walk(Walk, u32),
    /// A word, which the whole workgroup combines in shared memory, and the slot whose word then goes to the variable.
    /// It stops when this many partial results are left.
    Reduce {
        variable: u32,
        left: u32,
    },
    /// Two words: a value, and the lane whose value goes to the variable. Only a whole subgroup may do this.
    Shuffle(u32),
    /// A word, whose difference across the quad goes to the variable. Only a whole quad may do this.
    Derivative {
        variable: u32,
        vertical: bool,
    },
    /// A condition.
    Demote,
    Terminate,
    /// Terminates the quads that have a bit set in this.
    TerminateQuads(u16),
    /// Writes a variable out.
    Keep(u32),

    Constant(u32),
    Variable(u32),
    /// The iteration of the loop this many levels out.
    Iteration(u32),
    Invocation,
    Workgroup,
    Varying(u32),
    /// An index.
    Load(Memory),
    /// A word that chooses the texel. Each channel in the mask gives a byte.
    Texel(u8),
    /// The same, and a word that chooses among three textures.
    ChosenTexel(u8),
    /// A word.
    Echo(Echo),
    /// Two words, as a pair of halves.
    Pack,
    /// A word, of which this operation reads a half.
    Unpack(AluOp),
    /// A word, as a power of four of which this special function is exact.
    Special(AluOp),
    /// Words, which are first taken to this width.
    Alu(AluOp, u8),
    /// A condition and two words.
    Select,
    /// Three words, as floats so small that `round(second(sign(first(a, b)), c) / 4)` is exact in any order.
    Float {
        first: AluOp,
        sign: AluOp,
        second: AluOp,
        round: AluOp,
        width: u8,
    },
    /// A word. The last field is the cluster's size.
    Combine(AluOp, Scan, u8),
    BroadcastFirst,
    /// A condition.
    Ballot,

    Truth(bool),
    Flag(u32),
    /// Two words.
    Compare(AluOp),
    /// Conditions.
    Logic(AluOp),
    Any,
    All,
    Elect,
}

impl Kind {
    pub fn memory(self) -> Option<Memory> {
        match self {
            Self::LoadInto(shape, _) | Self::Store(shape, _) => Some(shape.memory),
            Self::Atomic(memory, ..) | Self::Load(memory) => Some(memory),
            _ => None,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Node {
    pub kind: Kind,
    pub children: Vec<Node>,
}

impl Node {
    pub fn new(kind: Kind, children: impl Into<Vec<Node>>) -> Self {
        Self { kind, children: children.into() }
    }

    /// The simplest node of the same sort: a statement, a word or a condition.
    fn simplest(&self) -> Kind {
        match self.kind {
            Kind::Constant(_) | Kind::Variable(_) | Kind::Iteration(_) | Kind::Invocation | Kind::Workgroup => {
                Kind::Constant(1)
            }
            Kind::Load(_) | Kind::Alu(..) | Kind::Select | Kind::Float { .. } => Kind::Constant(1),
            Kind::Varying(_) | Kind::Texel(_) | Kind::Pack | Kind::Unpack(_) => Kind::Constant(1),
            Kind::ChosenTexel(_) | Kind::Echo(_) | Kind::Special(_) => Kind::Constant(1),
            Kind::Combine(..) | Kind::BroadcastFirst | Kind::Ballot => Kind::Constant(1),
            Kind::Truth(_) | Kind::Flag(_) | Kind::Compare(_) | Kind::Logic(_) => Kind::Truth(true),
            Kind::Any | Kind::All | Kind::Elect => Kind::Truth(true),
            _ => Kind::Sequence,
        }
    }

    /// Simpler nodes that could take its place.
    pub fn replacements(&self) -> Vec<Node> {
        let simplest = Self::new(self.simplest(), []);
        let children = self.children.iter().filter(|child| child.simplest() == simplest.kind);
        let children: Vec<Node> = children.filter(|_| self.kind != Kind::Sequence).cloned().collect();
        [simplest].into_iter().chain(children).filter(|node| node != self).collect()
    }

    pub fn contains(&self, test: fn(Kind) -> bool) -> bool {
        test(self.kind) || self.children.iter().any(|child| child.contains(test))
    }

    pub fn at(&mut self, path: &[usize]) -> &mut Node {
        path.iter().fold(self, |node, &index| &mut node.children[index])
    }
}
