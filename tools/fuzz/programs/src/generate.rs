//! Drawing a program from a seed. Each program uses only some of the features, so that those meet often.

use super::tree::{Echo, Kind, Memory, Node, Shape, Walk};
use super::{FLAGS, Program, VARYINGS};
use fastrand::Rng;
use qpuc_compiler::Target;
use qpuc_ir::{AluOp, AtomicOp, Keyword, Scan, Stage};

const PLAIN: &[AluOp] = {
    use AluOp::{And, Iadd, Imax, Imin, Imul, Ineg, Ishr, Isub, Not, Or, Shl, Umax, Umin, Ushr, Xor};
    &[Iadd, Iadd, Iadd, Isub, Isub, Xor, Xor, Imul, And, Or, Not, Ineg, Shl, Ushr, Ishr, Imin, Imax, Umin, Umax]
};
const LOWERED: &[AluOp] = {
    use AluOp::{Bfi, BitCount, BitReverse, Clz, Iabs, Ibfe, Idiv, Imod, ImulHigh, Irem, Ubfe, Udiv, UmulHigh, Urem};
    &[Iabs, Clz, BitCount, BitReverse, Ubfe, Ibfe, Bfi, UmulHigh, ImulHigh, Udiv, Urem, Idiv, Irem, Imod]
};
const INTEGER_COMPARISONS: &[AluOp] = &[AluOp::Ieq, AluOp::Ine, AluOp::Ilt, AluOp::Ile, AluOp::Ult, AluOp::Ule];
const EDGES: &[u32] = &[0, 1, u32::MAX, 0x8000_0000, 0x7fff_ffff, 0xff, 0xffff, 0xff_ffff, 0x100_0000, 31, 32, 256];

#[derive(Clone, Copy)]
enum Feature {
    Branches,
    Loops,
    Jumps,
    Stores,
    Atomics,
    Barriers,
    Floats,
    Lowered,
    Widths,
    Subgroups,
    Textures,
    Discards,
    /// Derivatives beside helper lanes, of what subgroup operations and textures chosen by each lane have made.
    Helpers,
}

/// Those that the program's stage and the GPU have no means for, or that would leave it undefined.
fn ruled_out(stage: Stage, has_storage: bool, discards: bool) -> &'static [Feature] {
    use Feature::{Atomics, Barriers, Discards, Stores, Subgroups, Textures, Widths};
    match stage {
        Stage::Compute => &[Discards],
        // A vertex shader runs twice.
        Stage::Vertex if has_storage => &[Atomics, Barriers, Discards, Subgroups],
        Stage::Vertex => &[Atomics, Barriers, Discards, Stores, Subgroups, Textures, Widths],
        _ if !has_storage => &[Atomics, Barriers, Stores, Subgroups, Widths],
        // A helper's atomics return nothing.
        _ if discards => &[Atomics, Barriers, Subgroups],
        _ => &[Barriers, Subgroups],
    }
}

struct Generator {
    rng: Rng,
    stage: Stage,
    features: u32,
    has_subgroups: bool,
    /// Memory that can only be read.
    sources: &'static [Memory],
    /// Memory that can be written too, with the local array last.
    places: &'static [Memory],
    /// What it reads may be the output buffer under another name.
    works_in_place: bool,
    variables: u32,
    /// Statements that may still be added.
    budget: u32,
    /// Expressions draw only on what all invocations share, so that branches can be uniform.
    uniform: bool,
}

pub(super) fn program(seed: u64, target: Target) -> Program {
    use Memory::{Array, Input, Output, Push, Shared, Uniforms};
    let (mut rng, has_storage) = (Rng::with_seed(seed), target.features().computes_under_linux);
    let stage = match rng.u32(..if has_storage { 8 } else { 4 }) {
        0 => Stage::Vertex,
        1..4 => Stage::Fragment,
        _ => Stage::Compute,
    };
    // Control flow is in most programs, and each other feature in fewer than half.
    let mut features = (rng.u32(..) | rng.u32(..)) & 0b1111 | rng.u32(..) & (rng.u32(..) | rng.u32(..));
    features &= !(1 << Feature::Helpers as u32);
    if stage == Stage::Fragment && rng.bool() {
        features |= 1 << Feature::Helpers as u32 | 1 << Feature::Discards as u32;
    }
    for &feature in ruled_out(stage, has_storage, features >> Feature::Discards as u32 & 1 != 0) {
        features &= !(1 << feature as u32);
    }
    let sources: &[Memory] = if has_storage { &[Input, Uniforms, Push] } else { &[Uniforms, Push] };
    let places: &[Memory] = match stage {
        Stage::Compute => &[Output, Output, Shared, Array],
        Stage::Fragment => &[Output, Array],
        _ => &[Array],
    };
    // Without storage there is nowhere to spill to.
    let most_variables = (if has_storage { [8, 16, 40, 90] } else { [4, 8, 12, 20] })[rng.usize(..4)];
    let (variables, budget) = (rng.u32(4..=most_variables), 4 << rng.u32(..5));
    // This draws no number, so the seeds that tests name keep their programs.
    let works_in_place = seed % 4 == 2 && has_storage && stage != Stage::Vertex;
    let mut generator = Generator {
        rng,
        stage,
        features,
        has_subgroups: has_storage,
        sources,
        places,
        works_in_place,
        variables,
        budget,
        uniform: false,
    };
    let sizes: &[u32] = if generator.has(Feature::Subgroups) { &[16, 32] } else { &[16, 16, 32, 1, 7, 24, 48] };
    let (size, workgroups) = (generator.pick(sizes), generator.rng.u32(1..=2));
    // A few have workgroups that must be folded, some with a last turn that not every lane takes.
    let size = if seed % 16 == 9 && stage == Stage::Compute { 256 + 16 * size.min(40) } else { size };

    let mut statements: Vec<Node> = (0..variables).map(|variable| generator.start(variable)).collect();
    if generator.has(Feature::Helpers) {
        statements.insert(0, generator.make_helpers());
    }
    while generator.budget > 0 {
        statements.push(generator.whole_workgroup(0));
    }
    if generator.has(Feature::Helpers) {
        statements.extend([(); 2].map(|()| generator.derivative()));
    }
    if stage == Stage::Compute && seed.is_multiple_of(3) {
        statements.extend([(); 3].map(|()| generator.kernel()));
    }
    statements.extend((0..variables).map(|variable| Node::new(Kind::Keep(variable), [])));
    Program { seed, stage, has_storage, size, workgroups, variables, body: Node::new(Kind::Sequence, statements) }
}

impl Generator {
    fn has(&self, feature: Feature) -> bool {
        self.features >> feature as u32 & 1 != 0
    }

    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.rng.usize(..choices.len())]
    }

    /// Every fourth variable is given only uniform values, though perhaps under divergent control flow.
    fn is_uniform(variable: u32) -> bool {
        variable % 4 == 3
    }

    fn variable(&mut self) -> u32 {
        if self.uniform { 4 * self.rng.u32(..self.variables / 4) + 3 } else { self.rng.u32(..self.variables) }
    }

    fn drawn(&mut self, uniform: bool, draw: impl FnOnce(&mut Self) -> Node) -> Node {
        self.uniform = uniform;
        let node = draw(self);
        self.uniform = false;
        node
    }

    /// Where to read instead, in a program that works in place. The output differs between invocations.
    fn in_place(&mut self, memory: Memory, is_uniform: bool) -> Memory {
        let may_alias = self.works_in_place && !is_uniform && matches!(memory, Memory::Input | Memory::Output);
        if may_alias && self.rng.u32(..4) != 0 { Memory::Alias } else { memory }
    }

    fn start(&mut self, variable: u32) -> Node {
        let base = if Self::is_uniform(variable) { Kind::Workgroup } else { Kind::Invocation };
        let terms = [base, Kind::Constant(variable * 3)].map(|kind| Node::new(kind, []));
        let memory = self.in_place(self.sources[0], Self::is_uniform(variable));
        let load = Node::new(Kind::Load(memory), [Node::new(Kind::Alu(AluOp::Iadd, 32), terms)]);
        Node::new(Kind::Assign(variable), [load])
    }

    /// A walk along a row or a reduction, in the shapes that the optimiser looks for.
    fn kernel(&mut self) -> Node {
        let variable = 4 * self.rng.u32(..self.variables / 4);
        let [a, b] =
            [self.rng.bool(), self.rng.bool()].map(|uniform| self.drawn(uniform, |generator| generator.word(1)));
        if self.rng.bool() {
            let slot = if self.rng.bool() { Node::new(Kind::Constant(self.rng.u32(..3)), []) } else { b };
            let reduction = Node::new(Kind::Reduce { variable, left: self.pick(&[1, 1, 2, 5]) }, [a, slot]);
            return if self.rng.bool() { Node::new(Kind::Twice, [reduction]) } else { reduction };
        }
        let (memory, bits) = (self.pick(&[Memory::Input, Memory::Uniforms]), self.pick(&[32, 32, 16, 8]));
        let shape = Shape { memory, bits, components: self.rng.u8(1..=2), alignment: self.pick(&[4, 8, 16]) };
        let count = self.pick(&[None, None, Some(20), Some(23)]);
        let walk = Node::new(Kind::Walk(Walk { shape, first: self.pick(&[0, 0, 1, -4]), count }, variable), [a, b]);
        if self.rng.bool() {
            walk
        } else {
            Node::new(Kind::If, [self.condition(1), walk, Node::new(Kind::Sequence, [])])
        }
    }

    fn whole_workgroup(&mut self, depth: u32) -> Node {
        match self.rng.u32(..8) {
            0 | 1 if self.has(Feature::Barriers) => Node::new(Kind::Exchange(self.variable()), self.words(2, 1)),
            2 if self.has(Feature::Barriers) && depth == 0 => {
                let body: Vec<Node> = (0..3).map(|_| self.whole_workgroup(1)).collect();
                Node::new(Kind::Twice, [Node::new(Kind::Sequence, body)])
            }
            3 if self.has(Feature::Subgroups) => Node::new(Kind::Shuffle(self.variable()), self.words(2, 1)),
            3 if self.stage == Stage::Fragment && !self.has(Feature::Discards) => self.derivative(),
            2 | 3 if self.has(Feature::Helpers) => self.derivative(),
            4 if self.has(Feature::Helpers) && self.rng.u32(..4) == 0 => {
                Node::new(Kind::TerminateQuads(self.rng.u16(..) & self.rng.u16(..)), [])
            }
            _ => self.statement(0, depth),
        }
    }

    fn derivative(&mut self) -> Node {
        let variables = [(); 2].map(|()| Node::new(Kind::Variable(self.variable()), []));
        let word = if self.rng.bool() { self.word(1) } else { Node::new(Kind::Alu(AluOp::Xor, 32), variables) };
        Node::new(Kind::Derivative { variable: self.variable(), vertical: self.rng.bool() }, [word])
    }

    /// The frame is covered, so helpers come from demoting about half of the pixels, which takes some whole quads.
    fn make_helpers(&mut self) -> Node {
        let [factor, middle] = [self.rng.u32(..), 1 << 31].map(|bits| Node::new(Kind::Constant(bits), []));
        let scattered = Node::new(Kind::Alu(AluOp::Imul, 32), [Node::new(Kind::Invocation, []), factor]);
        Node::new(Kind::Demote, [Node::new(Kind::Compare(AluOp::Ult), [middle, scattered])])
    }

    fn body(&mut self, depth: u32, loops: u32) -> Node {
        let mut statements: Vec<Node> = (0..self.rng.u32(..5)).map(|_| self.statement(depth + 1, loops)).collect();
        if self.rng.u32(..6) == 0 && self.has(Feature::Jumps) {
            statements.push(self.jump());
        }
        Node::new(Kind::Sequence, statements)
    }

    fn jump(&mut self) -> Node {
        let levels = self.pick(&[0, 0, 1, 2, 3]);
        Node::new(self.pick(&[Kind::Exit(levels), Kind::Exit(levels), Kind::Continue(levels)]), [])
    }

    fn statement(&mut self, depth: u32, loops: u32) -> Node {
        self.budget = self.budget.saturating_sub(1);
        let (nests, uniform) = (self.budget > 0 && depth < 5, self.rng.u32(..3) == 0);
        match self.rng.u32(..20) {
            0..3 if nests && self.has(Feature::Branches) => {
                let condition = self.drawn(uniform, |generator| generator.condition(2));
                let otherwise = if self.rng.bool() { self.body(depth, loops) } else { Node::new(Kind::Sequence, []) };
                Node::new(Kind::If, [condition, self.body(depth, loops), otherwise])
            }
            3..6 if nests && loops < 3 && self.has(Feature::Loops) => {
                let count = self.drawn(uniform, |generator| generator.word(1));
                Node::new(Kind::Loop { tests_first: self.rng.bool() }, [count, self.body(depth, loops + 1)])
            }
            6 if nests && self.has(Feature::Jumps) => Node::new(Kind::Block, [self.body(depth, loops)]),
            7..10 if depth > 0 && self.has(Feature::Jumps) => {
                let condition = self.drawn(uniform, |generator| generator.condition(2));
                Node::new(Kind::If, [condition, self.jump(), Node::new(Kind::Sequence, [])])
            }
            10 | 11 if self.has(Feature::Stores) => {
                let shape = self.shape(self.places);
                let full = (1 << shape.components) - 1;
                let mask = if self.rng.bool() { full } else { self.rng.u8(1..=full) };
                Node::new(Kind::Store(shape, mask), self.words(1 + usize::from(shape.components), 1))
            }
            12 | 13 => {
                let may_change = self.has(Feature::Stores) && self.rng.bool();
                let shape = self.shape(if may_change { self.places } else { self.sources });
                let shape = Shape { memory: self.in_place(shape.memory, false), ..shape };
                Node::new(Kind::LoadInto(shape, self.variable()), [self.drawn(uniform, |generator| generator.word(1))])
            }
            14 if self.has(Feature::Atomics) && uniform => {
                let op = self.pick(&[AtomicOp::Add, AtomicOp::Xor, AtomicOp::Umax, AtomicOp::Imin]);
                Node::new(Kind::Count(op), self.words(2, 1))
            }
            14 if self.has(Feature::Atomics) => {
                let (memory, op) = (self.pick(&self.places[..self.places.len() - 1]), self.pick(AtomicOp::ALL));
                Node::new(Kind::Atomic(memory, op, self.variable()), self.words(3, 1))
            }
            15 => Node::new(Kind::AssignFlag(self.rng.u32(..FLAGS)), [self.condition(2)]),
            16 if self.has(Feature::Discards) && (depth > 0 || uniform) => {
                // Most invocations should live on.
                let condition = Node::new(Kind::Logic(AluOp::And), [self.condition(1), self.condition(1)]);
                // A terminated lane would leave its neighbours' derivatives undefined.
                let is_demote = self.has(Feature::Helpers) || self.rng.bool();
                Node::new(if is_demote { Kind::Demote } else { Kind::Terminate }, [condition])
            }
            _ => {
                let target = self.variable();
                let value = self.drawn(Self::is_uniform(target), |generator| generator.word(3));
                // Keeping the old value in play stops earlier statements from being dead.
                let kept = Node::new(Kind::Variable(target), []);
                let value = match self.rng.u32(..3) {
                    0 => value,
                    _ => Node::new(Kind::Alu(self.pick(&[AluOp::Iadd, AluOp::Xor]), 32), [kept, value]),
                };
                Node::new(Kind::Assign(target), [value])
            }
        }
    }

    fn shape(&mut self, memories: &[Memory]) -> Shape {
        let memory = self.pick(memories);
        if memory == Memory::Array {
            return Shape::word(memory);
        }
        let bits = if self.has(Feature::Widths) { self.pick(&[8, 16, 32]) } else { 32 };
        Shape { memory, bits, components: self.rng.u8(1..=4), alignment: (bits / 8) << self.rng.u8(..3) }
    }

    fn words(&mut self, count: usize, depth: u32) -> Vec<Node> {
        (0..count).map(|_| self.word(depth)).collect()
    }

    fn word(&mut self, depth: u32) -> Node {
        if depth == 0 || self.rng.u32(..5) == 0 {
            let kind = match self.rng.u32(..16) {
                0 | 1 => Kind::Constant(self.rng.i32(-17..17) as u32),
                2 => Kind::Constant(self.pick(EDGES)),
                3 => Kind::Constant(self.rng.u32(..)),
                4 | 5 => Kind::Iteration(self.rng.u32(..3)),
                6 if !self.uniform => Kind::Invocation,
                7 if self.uniform => Kind::Workgroup,
                7 if self.stage != Stage::Compute => Kind::Varying(self.rng.u32(..VARYINGS)),
                _ => Kind::Variable(self.variable()),
            };
            return Node::new(kind, []);
        }
        let depth = depth - 1;
        let (op, width) = match self.rng.u32(..16) {
            0 | 1 => return Node::new(Kind::Select, [self.condition(depth), self.word(depth), self.word(depth)]),
            2 | 3 => {
                let memory = self.pick(self.sources);
                return Node::new(Kind::Load(self.in_place(memory, self.uniform)), self.words(1, depth));
            }
            4 | 5 if self.has(Feature::Floats) => {
                let ops = [AluOp::Fadd, AluOp::Fsub, AluOp::Fmul, AluOp::Fmin, AluOp::Fmax];
                let roundings = [AluOp::Fabs, AluOp::Fneg, AluOp::Ffloor, AluOp::Fceil, AluOp::Ftrunc, AluOp::Fround];
                let (first, second, round) = (self.pick(&ops), self.pick(&ops), self.pick(&roundings));
                let sign = self.pick(&[AluOp::Mov, AluOp::Fneg, AluOp::Fabs]);
                let width = if self.has(Feature::Widths) { self.pick(&[16, 16, 32, 32, 32, 32, 32, 64]) } else { 32 };
                return Node::new(Kind::Float { first, sign, second, round, width }, self.words(3, depth));
            }
            10 if self.has(Feature::Floats) && self.has(Feature::Widths) => {
                let special = self.pick(&[AluOp::Frcp, AluOp::Frsqrt, AluOp::Fsqrt, AluOp::Fexp2, AluOp::Flog2]);
                let halves = self.pick(&[Kind::Pack, Kind::Unpack(AluOp::HalfLow), Kind::Unpack(AluOp::HalfHigh)]);
                return match self.pick(&[halves, Kind::Special(special)]) {
                    Kind::Pack => Node::new(Kind::Pack, self.words(2, depth)),
                    kind => Node::new(kind, self.words(1, depth)),
                };
            }
            12..15 if self.has(Feature::Helpers) && self.has_subgroups => {
                return match self.has(Feature::Textures) && self.rng.u32(..3) == 0 {
                    true => Node::new(Kind::ChosenTexel(self.rng.u8(1..16)), self.words(2, depth)),
                    false => Node::new(Kind::Echo(self.pick(Echo::ALL)), self.words(1, depth)),
                };
            }
            11 if self.has(Feature::Textures) => {
                return Node::new(Kind::Texel(self.rng.u8(1..16)), self.words(1, depth));
            }
            6 if self.has(Feature::Subgroups) => {
                let (op, scan) = (self.pick(&[AluOp::Iadd, AluOp::Umin, AluOp::Xor]), self.pick(Scan::ALL));
                let combine =
                    Kind::Combine(op, scan, if scan == Scan::Reduce { self.pick(&[2, 4, 16, 16]) } else { 16 });
                return match self.pick(&[combine, Kind::BroadcastFirst, Kind::Ballot]) {
                    Kind::Ballot => Node::new(Kind::Ballot, [self.condition(depth)]),
                    kind => Node::new(kind, self.words(1, depth)),
                };
            }
            7 if self.has(Feature::Widths) => (self.pick(PLAIN), self.pick(&[8, 16, 64])),
            8 if self.has(Feature::Lowered) => (self.pick(LOWERED), 32),
            9 if self.has(Feature::Lowered) => {
                use AluOp::{Imul24, Ror, Sdot4, Sudot4, Udot4, Umul24};
                (self.pick(&[Umul24, Imul24, Ror, Udot4, Sudot4, Sdot4]), 32)
            }
            _ => (self.pick(PLAIN), 32),
        };
        Node::new(Kind::Alu(op, width), self.words(op.operands().len(), depth))
    }

    fn condition(&mut self, depth: u32) -> Node {
        match self.rng.u32(..12) {
            0 | 1 if !self.uniform => Node::new(Kind::Flag(self.rng.u32(..FLAGS)), []),
            2..5 if depth > 0 => {
                let op = self.pick(&[AluOp::And, AluOp::Or, AluOp::Xor, AluOp::Not, AluOp::Ieq, AluOp::Select]);
                Node::new(Kind::Logic(op), Vec::from_iter(op.operands().iter().map(|_| self.condition(depth - 1))))
            }
            5 if depth > 0 && self.has(Feature::Subgroups) => match self.pick(&[Kind::Any, Kind::All, Kind::Elect]) {
                Kind::Elect => Node::new(Kind::Elect, []),
                vote => Node::new(vote, [self.condition(depth - 1)]),
            },
            6 if self.has(Feature::Floats) => {
                let op = self.pick(&[AluOp::Feq, AluOp::Fne, AluOp::Flt, AluOp::Fle]);
                Node::new(Kind::Compare(op), self.words(2, depth.min(1)))
            }
            // Random words are seldom equal, and their low bits often are.
            7..10 => {
                let [mask, bits] =
                    [self.pick(&[1, 3]), self.rng.u32(..2)].map(|bits| Node::new(Kind::Constant(bits), []));
                let low = Node::new(Kind::Alu(AluOp::And, 32), [self.word(depth.min(1)), mask]);
                Node::new(Kind::Compare(self.pick(&[AluOp::Ieq, AluOp::Ine])), [low, bits])
            }
            _ => Node::new(Kind::Compare(self.pick(INTEGER_COMPARISONS)), self.words(2, depth.min(1))),
        }
    }
}
