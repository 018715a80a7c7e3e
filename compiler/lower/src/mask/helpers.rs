//! Decides where helper lanes take part. A helper has no sample, and fills out a quad so that it has derivatives.
//!
//! The hardware runs arithmetic in every lane, but leaves helpers out of memory accesses and branches unless the code
//! goes to some trouble. There is one rule for when it does: **helpers take part in whatever a derivative depends on.**
//! A mask is a dependency like any other, so the rule reaches loads, private stores, subgroup operations and the
//! conditions that lead to them alike. With maximal reconvergence, every subgroup operation is a root as a derivative is.
//!
//! ```text
//! if c                 the mask of this arm: needed by the load and by the phi, so `c` is needed too
//!   i = subgroupMin x  needed: helpers count in it
//!   a = load i         needed: helpers load
//!   b = load j         not needed
//!   exit a
//! ...
//! ddx phi              the root
//! ```
//!
//! A helper gets no result from an atomic. What is made from one is *spoiled*: it must not become a helper's address or
//! keep it in a loop, so the search stops there. The language leaves a derivative of such a value undefined.

use super::guard::Guards;
use super::{atomics, ignores_mask};
use alloc::{vec, vec::Vec};
use cranelift_entity::entity_impl;
use qpuc_abi::Uniform;
use qpuc_ir::{Effects, EntityRef, Function, MachineOp, Marks, Op, SubgroupOp, TmuRegister, Value};
use qpuc_opt::{Divergence, Structure};

/// An instruction's position, or a number beyond them all. A marker, a jump or a `terminate` stands for the mask there.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Node(u32);
entity_impl!(Node);

impl Node {
    fn of(value: Value) -> Self {
        Self::new(value.index())
    }
}

/// A node, and one that depends on it.
type Edge = (Node, Node);

/// What a shader's helpers must take part in.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Role {
    Derivatives,
    /// Every subgroup operation as well.
    Subgroups,
}

#[derive(Default)]
pub(super) struct Helpers {
    /// The nodes that a derivative depends on.
    needed: Marks<Node>,
}

impl Helpers {
    /// Whether the analysis could find anything to do: most shaders take derivatives of plain arithmetic.
    pub fn may_matter(function: &Function, divergence: &Divergence, role: Role) -> bool {
        function.values().any(|value| roots(function, value, role).next().is_some())
            && function.iter().any(|(value, inst)| {
                inst.op == Op::If && divergence.lanes_part(value) || leaves_helpers_out(function, divergence, value)
            })
    }

    /// Builds the graph of dependencies, and searches it backwards from each derivative.
    pub fn of(
        function: &Function,
        structure: &Structure,
        divergence: &Divergence,
        guards: &Guards<'_>,
        uniforms: &[Uniform],
        role: Role,
    ) -> Self {
        let mut graph = Graph { function, structure, nodes: function.len(), edges: Vec::new() };
        graph.add_operands();
        let operand_edges = graph.edges.len();
        graph.add_masks(divergence, guards);
        let direct_edges = graph.edges.len();
        graph.add_private_arrays(uniforms, operand_edges);

        let spoiled = graph.spoiled(direct_edges);
        let roots = function.values().flat_map(|value| roots(function, value, role)).map(Node::of);
        let backwards = graph.edges.iter().filter(|&&(from, _)| !spoiled.contains(from)).map(|&(from, to)| (to, from));
        Self { needed: reached(graph.nodes, roots.filter(|&root| !spoiled.contains(root)), backwards) }
    }

    /// Whether helpers take part in an operation. For a marker or a jump: whether they count in votes on its mask.
    pub fn join(&self, value: Value) -> bool {
        self.needed.contains(Node::of(value))
    }
}

/// Whether the hardware would run the instruction without the helpers.
pub(super) fn leaves_helpers_out(function: &Function, divergence: &Divergence, value: Value) -> bool {
    match function[value].op {
        Op::Machine(MachineOp::Load { .. }) => divergence.is_divergent(value),
        Op::Subgroup(SubgroupOp::Any | SubgroupOp::All) => true,
        ref op => op.takes_mask(),
    }
}

/// What must be right in helpers for the sake of this instruction.
fn roots(function: &Function, value: Value, role: Role) -> impl Iterator<Item = Value> {
    let crosses_lanes = matches!(
        function[value].op,
        Op::Subgroup(_) | Op::Machine(MachineOp::FillInactive | MachineOp::Shuffle | MachineOp::Rotate(_))
    );
    read_by_neighbours(function, value).chain((role == Role::Subgroups && crosses_lanes).then_some(value))
}

/// The operands that an instruction reads in the other lanes of its quad.
fn read_by_neighbours(function: &Function, value: Value) -> impl Iterator<Item = Value> {
    use TmuRegister::{R, S, SCube, T};
    let op = &function[value].op;
    let may_read = op.effects() == Effects::Convergent;
    let operands = if may_read { function.args(value) } else { &[] };
    let is_read = move |&(position, _): &(usize, &Value)| match op {
        Op::Ddx | Op::Ddy | Op::Machine(MachineOp::ForNeighbours) => true,
        Op::Machine(MachineOp::Lookup(lookup)) => matches!(lookup.registers[position], S | T | R | SCube),
        _ => false,
    };
    operands.iter().enumerate().filter(is_read).map(|(_, &operand)| operand)
}

/// Where the walk over the masks is.
#[derive(Clone, Copy, Default)]
struct Position {
    /// The node of the mask, or `None` while that holds all lanes.
    mask: Option<Node>,
    /// Stands for the latest vote that can have let the thread in here.
    gate: Option<Node>,
    /// How many `terminate`s the walk has passed. One inside a construct changes the mask after it.
    terminates_seen: u32,
}

/// What depends on what, through operands, masks and private arrays.
struct Graph<'a> {
    function: &'a Function,
    structure: &'a Structure,
    nodes: usize,
    edges: Vec<Edge>,
}

impl Graph<'_> {
    fn new_node(&mut self) -> Node {
        self.nodes += 1;
        Node::new(self.nodes - 1)
    }

    /// Records that `to` depends on `from`, if both exist.
    fn link(&mut self, from: Option<Node>, to: Option<Node>) {
        self.edges.extend(from.zip(to));
    }

    /// The marker after which a loop's opener or a jump leaves its operands.
    fn arrival(&self, value: Value) -> Option<Value> {
        match self.function[value].op {
            Op::Loop => Some(value),
            Op::Continue(target) => Some(target),
            Op::Exit(target) => Some(self.structure.at(target).end),
            _ => None,
        }
    }

    /// Links each operand to its user, or to the phi that it is passed to.
    fn add_operands(&mut self) {
        let function = self.function;
        for value in function.values() {
            let operands = function.args(value).iter().map(|&operand| Node::of(operand));
            match self.arrival(value) {
                Some(marker) => self.edges.extend(operands.zip(function.phis_after(marker).map(Node::of))),
                None => self.edges.extend(operands.map(|operand| (operand, Node::of(value)))),
            }
        }
    }

    /// Links each mask to those that it is made from, and to the instructions that use it.
    ///
    /// Where helpers count in a vote, they may come through it alone. So what no mask can switch off behind that gate
    /// must be right for them too, and the gate is made to depend on it.
    fn add_masks(&mut self, divergence: &Divergence, guards: &Guards<'_>) {
        let (function, structure) = (self.function, self.structure);
        let mut entries = vec![Position::default(); structure.constructs.len()];
        let mut now = Position::default();
        for (value, inst) in function.iter() {
            let here = Some(Node::of(value));
            for operand in ignores_mask(function, divergence, value) {
                self.link(Some(Node::of(operand)), now.gate);
            }
            match inst.op {
                Op::If | Op::Else => {
                    let (index, opener) = (structure.index(value), structure.at(value).opener);
                    if inst.op == Op::If {
                        entries[index] = now;
                    }
                    let condition = function.args(opener)[0];
                    self.link(entries[index].mask, here);
                    self.link(Some(Node::of(condition)), here);
                    now.mask = here;
                    now.gate = if divergence.is_divergent(condition) { here } else { entries[index].gate };
                }
                Op::Block => entries[structure.index(value)] = now,
                Op::Loop => {
                    entries[structure.index(value)] = now;
                    self.link(now.mask, here);
                    now.mask = here;
                    if divergence.lanes_part(value) {
                        // The first turn is behind the outer gate, and the others behind the loop's own vote.
                        let either = Some(self.new_node());
                        self.link(either, now.gate);
                        self.link(either, here);
                        now.gate = either;
                    }
                }
                Op::End => {
                    let (index, entry) = (structure.index(value), entries[structure.index(value)]);
                    let all_arrive = !guards.has_escape(index) && entry.terminates_seen == now.terminates_seen;
                    now.mask = if all_arrive { entry.mask } else { here };
                    now.gate = if guards.loses_lanes(index) { here } else { entry.gate };
                }
                Op::Exit(_) | Op::Continue(_) => self.add_jump(value, now.mask, divergence),
                Op::Terminate => {
                    self.link(now.mask, here);
                    now.mask = here;
                    now.terminates_seen += 1;
                }
                _ if leaves_helpers_out(function, divergence, value) => self.link(now.mask, here),
                _ => {}
            }
        }
    }

    /// Links a jump to the mask where it arrives, and to the phis whose values depend on which lanes took it.
    fn add_jump(&mut self, jump: Value, mask: Option<Node>, divergence: &Divergence) {
        let marker = self.arrival(jump).expect("a jump has a target");
        self.link(mask, Some(Node::of(jump)));
        self.edges.push((Node::of(jump), Node::of(marker)));
        // A counter takes its next value whichever lanes go on.
        let is_only_continue = self.function[marker].op == Op::Loop && self.structure.at(marker).continues == 1;
        let chosen = self.function.phis_after(marker).filter(|&phi| !is_only_continue || divergence.is_divergent(phi));
        self.edges.extend(chosen.map(|phi| (Node::of(jump), Node::of(phi))));
    }

    /// Links the stores to scratch memory to each load that can follow them, by a node for the memory after each.
    fn add_private_arrays(&mut self, uniforms: &[Uniform], operand_edges: usize) {
        let function = self.function;
        let is_base = |value: &Value| match function[*value].op {
            Op::Machine(MachineOp::Uniform(index)) => uniforms[index as usize] == Uniform::ScratchAddress,
            _ => false,
        };
        let keeps_address = |&(_, to): &Edge| {
            matches!(function[Value::new(to.index())].op, Op::Alu(_) | Op::Phi | Op::Machine(MachineOp::InArray(_)))
        };
        let sums = self.edges[..operand_edges].iter().copied().filter(keeps_address);
        let is_private = reached(function.len(), function.values().filter(is_base).map(Node::of), sums);
        let is_access = |&value: &Value| {
            matches!(function[value].op, Op::Machine(MachineOp::Load { .. } | MachineOp::Store { .. }))
                && is_private.contains(Node::of(function.args(value)[0]))
        };
        let array_of = |access: Value| match function[function.args(access)[0]].op {
            Op::Machine(MachineOp::InArray(array)) => Some(array),
            _ => None,
        };
        let mut accesses = Vec::from_iter(function.values().filter(is_access));
        // An access that names no array could reach any.
        if accesses.iter().any(|&access| array_of(access).is_none()) {
            return self.add_array(&accesses);
        }
        qpuc_ir::sort_by_rank(&mut accesses, |&access| array_of(access).map_or(0, u64::from));
        for array in accesses.chunk_by(|&a, &b| array_of(a) == array_of(b)) {
            self.add_array(array);
        }
    }

    fn add_array(&mut self, accesses: &[Value]) {
        let (function, structure) = (self.function, self.structure);
        let is_store = |access: &Value| matches!(function[*access].op, Op::Machine(MachineOp::Store { .. }));
        let mut memories: Vec<(Value, Node)> = Vec::new();
        for store in accesses.iter().copied().filter(is_store) {
            let memory = self.new_node();
            self.link(Some(Node::of(store)), Some(memory));
            self.link(memories.last().map(|&(_, earlier)| earlier), Some(memory));
            memories.push((store, memory));
        }
        for &load in accesses.iter().filter(|access| !is_store(access)) {
            // In a loop, a load also follows the stores that stand after it.
            let loops = core::iter::successors(structure.loop_around(load), |&inner| structure.outer_loop(inner));
            let end = loops.last().map_or(load, |outermost| structure.constructs[outermost].end);
            let earlier = &memories[..memories.partition_point(|&(store, _)| store < end)];
            self.link(earlier.last().map(|&(_, memory)| memory), Some(Node::of(load)));
        }
    }

    /// What depends on an atomic that helpers reach. The first `direct_edges` do not pass through memory.
    fn spoiled(&self, direct_edges: usize) -> Marks<Node> {
        let function = self.function;
        let reachable = atomics::reached_by_helpers(function, self.structure);
        let atomics = || reachable.iter().copied().map(Node::of);
        // A word from a private array only may be spoiled, so it is fit for arithmetic but not to steer a lane.
        let suspect = reached(self.nodes, atomics(), self.edges.iter().copied());
        let is_misled = |value: &Value| {
            let op = &function[*value].op;
            let steers = op.takes_mask() || matches!(op, Op::If | Op::Terminate | Op::Subgroup(_));
            steers && function.args(*value).first().is_some_and(|first| suspect.contains(Node::of(*first)))
        };
        let misled = function.values().filter(is_misled).flat_map(|value| match function[value].op {
            Op::If => [value, self.structure.at(value).middle],
            _ => [value; 2],
        });
        reached(self.nodes, atomics().chain(misled.map(Node::of)), self.edges[..direct_edges].iter().copied())
    }
}

/// Marks the starts, and all that the edges lead to from them.
fn reached(nodes: usize, starts: impl Iterator<Item = Node>, edges: impl Iterator<Item = Edge>) -> Marks<Node> {
    let mut marks = Marks::new(nodes);
    let mut pending = Vec::from_iter(starts);
    if pending.is_empty() {
        return marks;
    }
    let mut edges = Vec::from_iter(edges);
    qpuc_ir::sort(&mut edges);
    while let Some(node) = pending.pop() {
        if marks.insert(node) {
            let first = edges.partition_point(|&(from, _)| from < node);
            pending.extend(edges[first..].iter().take_while(|&&(from, _)| from == node).map(|&(_, to)| to));
        }
    }
    marks
}
