//! On V3D, points `unifa` at an array before a loop that walks through it, and not again in each iteration.
//!
//! A write of the pointer takes two operations for the address, three instructions of delay, and a stall. But the
//! pointer steps on by itself, across branches too, so it is at the next element once this one has been read.
//!
//! **Invariant.** The loop has no other use of `unifa`, and each iteration reads exactly one stride, in its first
//! block. It reads words that it does not want only from a uniform buffer, and where they are surely mapped.
//!
//! ```text
//! block0: jump block1(0)                     block0: unifa = (0 << 3) + lights; jump block1(0)
//! block1(i): unifa = (i << 3) + lights       block1(i):
//!         a = ldunifa; b = ldunifa    =>             a = ldunifa; b = ldunifa
//!         ... jump block1(i + 1)                     ... jump block1(i + 1)
//! ```

use super::batch::WORD_BYTES;
use super::expand::{Sequence, sweep};
use super::resident::{InnerLoop, inner_loops};
use alloc::vec::Vec;
use qpuc_isa::v3d::{Magic, Op, Signals};
use qpuc_mir::{Action, BlockId, Dst, EntityRef, Function, Inst, Liveness, Src, Transfer, UniformWord, Vreg};

const POINTER: Dst = Dst::Magic(Magic::Unifa);
/// The most unwanted words that an iteration reads, which is what a std140 array of scalars has.
const MOST_SKIPPED: u32 = 3;
/// Buffers start at multiples of this.
const BLOCK_BYTES: u32 = 16;
/// The most operations between a counter and an address.
const LONGEST_CHAIN: usize = 4;

/// An address of the form `counter * scale + constant + terms`, where the terms do not change in the loop.
struct Address {
    /// The counter, as a position among the loop's phis.
    column: usize,
    scale: u32,
    constant: u32,
    terms: Vec<Src>,
}

/// Takes the [`Function::buffer_offsets`], and brings the liveness up to date.
pub(crate) fn point_before_loops(sequence: &mut Sequence, liveness: &mut Liveness, offsets: &[(u32, i32)]) {
    let mut changed = false;
    for found in inner_loops(sequence.function.blocks.values().map(|block| &block.transfer)) {
        changed |= point_before(sequence, liveness, found, offsets).is_some();
    }
    if changed {
        *liveness = sweep(sequence);
    }
}

fn point_before(sequence: &mut Sequence, liveness: &Liveness, found: InnerLoop, offsets: &[(u32, i32)]) -> Option<()> {
    let InnerLoop { header, last } = found;
    let Sequence { function, insts, .. } = sequence;
    let (entry, first, blocks) = (BlockId::new(header - 1), BlockId::new(header), (header..=last).map(BlockId::new));
    let is_load = |inst: &&Inst| inst.action == Action::Signal(Signals::LDUNIFARF);
    let position = insts[first].iter().position(|inst| inst.dst == POINTER)?;
    let body = || blocks.clone().flat_map(|block| &insts[block]);
    if body().filter(|inst| inst.dst == POINTER).count() != 1 {
        return None;
    }
    let mut back_edges = blocks.clone().filter_map(|block| args_to(&function.blocks[block].transfer, first));
    let (starts, nexts) = (args_to(&function.blocks[entry].transfer, first)?, back_edges.next()?);
    let phis = &function.blocks[first].phis;
    let is_invariant =
        |src: Src| src.reg().is_none_or(|vreg| liveness.live_in[first].contains(&vreg) && !phis.contains(&vreg));
    let definition = |vreg: Vreg| body().find(|inst| inst.dst == Dst::Reg(vreg));
    let mut address = Address::of(&insts[first][position], phis, definition, is_invariant)?;

    let step = match plain(definition(nexts[address.column].reg()?)?)? {
        (Op::Add, [counter, step]) if counter == Src::Reg(phis[address.column]) => constant(step)?,
        _ => return None,
    };
    let read = WORD_BYTES * insts[first].iter().filter(is_load).count() as u32;
    let gap = address.scale.checked_mul(step)?.checked_sub(read).filter(|gap| gap % WORD_BYTES == 0)?;
    if back_edges.next().is_some() || gap > MOST_SKIPPED * WORD_BYTES {
        return None;
    }
    let start = starts[address.column];
    // A loop's guard may come between.
    let mut earlier = (header.saturating_sub(2)..header).flat_map(|block| &insts[BlockId::new(block)]);
    let set_to = start.reg().and_then(|start| earlier.find(|inst| inst.dst == Dst::Reg(start))).and_then(plain);
    let known_start = set_to.filter(|&(op, _)| op == Op::Mov).and_then(|(_, [source, _])| constant(source));
    if let Some(start) = known_start {
        address.constant = address.constant.wrapping_add(start.wrapping_mul(address.scale));
    }
    let place = known_start.and_then(|_| address.bytes_into_buffer(offsets));
    let before = if gap == 0 { 0 } else { bytes_read_before(place?, read, gap)? };
    if start == Src::None {
        return None;
    }

    address.constant = address.constant.wrapping_sub(before);
    let pointing = address.compute(function, known_start.is_none().then_some(start));
    // A fixed place in a uniform buffer may be pointed at even if the loop is skipped, and earlier work hides the delay.
    let guard =
        guard_of(function, entry).filter(|_| place.is_some() && insts[entry].iter().all(|it| it.dst != POINTER));
    let early = &mut insts[guard.unwrap_or(entry)];
    let after_loads = early.iter().rposition(|inst| is_load(&inst) || inst.dst == POINTER).map_or(0, |last| last + 1);
    let at = if guard.is_some() { after_loads } else { early.len() };
    early.splice(at..at, pointing);
    let unwanted = |bytes: u32| (0..bytes / WORD_BYTES).map(|_| Inst::signal(Signals::LDUNIFARF, Dst::None));
    insts[first].splice(position..=position, unwanted(before));
    insts[first].extend(unwanted(gap - before));
    Some(())
}

/// The block before this one, if it branches here.
fn guard_of(function: &Function, block: BlockId) -> Option<BlockId> {
    let guard = BlockId::new(block.index().checked_sub(1)?);
    let transfer = &function.blocks[guard].transfer;
    (matches!(transfer, Transfer::Branch { .. }) && transfer.successors().any(|next| next == block)).then_some(guard)
}

/// How much of the gap to read before each element, where the first is at `place` in its buffer. After it is better, as
/// nothing waits for that. But the hardware reads a word ahead, and only the element's own block is surely mapped.
fn bytes_read_before(place: u32, read: u32, gap: u32) -> Option<u32> {
    let keeps_alignment = (read + gap) % BLOCK_BYTES == 0;
    let left_in_block = if keeps_alignment { (place + read).wrapping_neg() % BLOCK_BYTES } else { 0 };
    Some(gap.saturating_sub(left_in_block.saturating_sub(WORD_BYTES))).filter(|&before| before <= place)
}

impl Address {
    /// Follows the instruction that sets the pointer back to a phi.
    fn of<'a>(
        mut inst: &'a Inst,
        phis: &[Vreg],
        definition: impl Fn(Vreg) -> Option<&'a Inst>,
        is_invariant: impl Fn(Src) -> bool,
    ) -> Option<Self> {
        let mut address = Self { column: 0, scale: 1, constant: 0, terms: Vec::new() };
        for _ in 0..LONGEST_CHAIN {
            let (op, [a, b]) = plain(inst)?;
            let (varying, other) = if op == Op::Add && is_invariant(a) { (b, a) } else { (a, b) };
            match (op, constant(other)) {
                (Op::Mov, _) => {}
                (Op::Shl, Some(count)) => address.scale = address.scale.checked_mul(1_u32.checked_shl(count)?)?,
                (Op::Add, Some(bits)) => {
                    address.constant = address.constant.wrapping_add(bits.wrapping_mul(address.scale))
                }
                (Op::Add, None) if address.scale == 1 && is_invariant(other) => address.terms.push(other),
                _ => return None,
            }
            match phis.iter().position(|&phi| Src::Reg(phi) == varying) {
                Some(column) => return Some(Self { column, ..address }),
                None => inst = definition(varying.reg()?)?,
            }
        }
        None
    }

    /// How far into a uniform buffer it is, where the counter is 0.
    fn bytes_into_buffer(&self, offsets: &[(u32, i32)]) -> Option<u32> {
        let [Src::Word(UniformWord::Driver(word))] = self.terms[..] else { return None };
        let &(_, offset) = offsets.iter().find(|&&(known, _)| known == word)?;
        offset.checked_add(self.constant as i32)?.try_into().ok()
    }

    /// The instructions that point `unifa` at it, with this for the counter unless the constant has that in it.
    fn compute(mut self, function: &mut Function, counter: Option<Src>) -> Vec<Inst> {
        let mut insts = Vec::new();
        let mut emit = |op: Op, a: Src, b: Src| {
            let result = function.new_vreg();
            insts.push(Inst::alu(op, Dst::Reg(result), a, b));
            Src::Reg(result)
        };
        let shift = Src::constant(self.scale.trailing_zeros());
        self.terms.extend(counter.map(|counter| if self.scale == 1 { counter } else { emit(Op::Shl, counter, shift) }));
        self.terms.extend((self.constant != 0).then_some(Src::constant(self.constant)));
        let sum = self.terms.into_iter().reduce(|sum, term| emit(Op::Add, sum, term));
        match insts.last_mut() {
            Some(last) => last.dst = POINTER,
            None => insts.push(Inst::mov(POINTER, sum.unwrap_or(Src::constant(0)))),
        }
        insts
    }
}

/// The operation and operands of an instruction that has no condition and no modifier.
fn plain(inst: &Inst) -> Option<(Op, [Src; 2])> {
    let op = inst.op()?;
    (*inst == Inst::alu(op, inst.dst, inst.srcs[0], inst.srcs[1])).then_some((op, inst.srcs))
}

fn constant(src: Src) -> Option<u32> {
    if let Src::Word(UniformWord::Constant(bits)) = src { Some(bits) } else { None }
}

fn args_to(transfer: &Transfer, block: BlockId) -> Option<&[Src]> {
    matches!(transfer, Transfer::Jump { target, .. } if *target == block).then(|| transfer.args())
}
