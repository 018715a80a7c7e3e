//! Internal to qpuc, with no stable interface: instruction selection, from lowered IR to machine IR.

#![no_std]
#![forbid(unsafe_code)]

extern crate alloc;

mod alu;
mod condition;
mod control;
mod lanes;
mod lookup;
mod memory;
mod stage;
mod vc4;
mod whole;

use alloc::{format, string::String, vec, vec::Vec};
use control::Frame;
use hashbrown::HashMap;
use qpuc_abi::Uniform;
use qpuc_ir::{
    AluOp, EntityRef, Function, MachineOp, MaskedOperands, Op, Shader, ShaderFlags, Stage, SubgroupOp, Value,
};
use qpuc_isa::Family;
use qpuc_isa::v3d::{Op as Qpu, Version};
use qpuc_mir::{self as mir, BlockId, Dst, GroupKind, Inst, Machine, Src, UniformWord, Vreg};
use qpuc_opt::Divergence;

/// An operation that lowering should have removed.
#[derive(Debug, thiserror::Error)]
#[error("no instruction was found for {0}")]
pub struct Unselected(String);

impl Unselected {
    #[cold]
    fn of(inst: &qpuc_ir::Inst) -> Self {
        Self(format!("`{:?}` on {} bits", inst.op, inst.ty.bits))
    }
}

pub struct Selection {
    pub function: mir::Function,
    /// It takes an address from lane 0 of a register, and may discard that lane. A spill keeps only live quads.
    pub must_not_spill: bool,
}

/// Takes a shader that the pass `mask` has left, and the divergence that the pass gave.
///
/// With `will_spill`, the code relies on nothing that a spill loses.
pub fn select(
    shader: &Shader,
    divergence: &Divergence,
    uniforms: &[Uniform],
    machine: &Machine,
    will_spill: bool,
) -> Result<Selection, Unselected> {
    let _span = tracing::trace_span!("select").entered();
    let function = &shader.main;
    let discards = |value: &Value| matches!(function[*value].op, Op::Terminate | Op::Machine(MachineOp::SetSampleMask));
    let last_discard = if shader.stage == Stage::Fragment { function.values().rfind(discards) } else { None };
    let mut selector = Selector {
        shader,
        function,
        divergence,
        uniforms,
        machine,
        version: match machine.family {
            Family::V3d(version) => Some(version),
            Family::Vc4 => None,
        },
        loop_exits: if last_discard.is_some() { control::loop_exits(function) } else { HashMap::new() },
        last_discard,
        values: vec![Selected::NOTHING; function.len()],
        out: mir::Function {
            insts: Vec::with_capacity(2 * function.len()),
            is_fragment: shader.stage == Stage::Fragment,
            scratch_words: shader.scratch_bytes.div_ceil(4),
            ..mir::Function::default()
        },
        block: BlockId::new(0),
        frames: Vec::new(),
        stream_bases: HashMap::new(),
        early_rows: Vec::new(),
        tile_writes: Vec::new(),
        spare_word: None,
        will_spill,
        must_not_spill: false,
        memory: vc4::Memory::default(),
        spare_keys: function.len() as u32,
    };
    for value in function.values() {
        for arg in function.args(value) {
            let used = &mut selector.values[arg.index()];
            (used.uses, used.last_user) = (used.uses + 1, Some(value));
        }
    }
    selector.start_block(Vec::new());
    selector.out.blocks[selector.block].groups.reserve(function.len());
    selector.load_rows_early();
    for (value, inst) in function.iter() {
        let known = selector.out.vreg_count;
        selector.instruction(value)?;
        if inst.line != 0 {
            selector.out.lines.resize(known, 0);
            selector.out.lines.resize(selector.out.vreg_count, inst.line);
        }
    }
    selector.find_whole_values();
    Ok(Selection { function: selector.out, must_not_spill: selector.must_not_spill })
}

/// The lanes that take part in an operation.
#[derive(Clone, Copy)]
struct Lanes {
    /// `None` for all.
    mask: Option<Value>,
    /// Whether the helpers in the mask do.
    helpers: bool,
}

#[derive(Clone, Copy)]
struct Selected {
    /// For a vector, its first register; the others follow. A boolean may have none until it needs one.
    src: Src,
    /// The one instruction that computes it, with the block that has it.
    producer: Option<(BlockId, u32)>,
    uses: u32,
    last_user: Option<Value>,
    /// For a boolean, how many comparisons it takes to get it into a flag.
    terms: u8,
}

impl Selected {
    const NOTHING: Self = Self { src: Src::None, producer: None, uses: 0, last_user: None, terms: 1 };
}

struct Selector<'a> {
    shader: &'a Shader,
    function: &'a Function,
    divergence: &'a Divergence,
    uniforms: &'a [Uniform],
    machine: &'a Machine,
    version: Option<Version>,
    /// The last instruction that changes the sample mask.
    last_discard: Option<Value>,
    loop_exits: HashMap<Value, bool>,
    values: Vec<Selected>,
    out: mir::Function,
    block: BlockId,
    frames: Vec<Frame>,
    /// Numbers the addresses that differ by more than a constant.
    stream_bases: HashMap<(Option<Value>, Option<Uniform>), u32>,
    /// Input rows that were read at the very start.
    early_rows: Vec<(u32, Vreg)>,
    tile_writes: Vec<Inst>,
    /// A word of scratch memory that holds nothing.
    spare_word: Option<u32>,
    will_spill: bool,
    must_not_spill: bool,
    memory: vc4::Memory,
    /// Names booleans that the IR does not have.
    spare_keys: u32,
}

impl<'a> Selector<'a> {
    /// Takes what the masker added off an instruction's operands.
    fn operands_and_lanes(&self, value: Value) -> (&'a [Value], Lanes) {
        let function = self.function;
        let has_mask = self.shader.flags.contains(ShaderFlags::MASKED) && function[value].op.takes_mask();
        if !has_mask {
            return (function.args(value), Lanes { mask: None, helpers: false });
        }
        let MaskedOperands { usual, mask, with_helpers } = function.masked_operands(value).expect("the IR is valid");
        let is_all_lanes = function.constant(mask) == Some(1);
        (usual, Lanes { mask: (!is_all_lanes).then_some(mask), helpers: with_helpers })
    }

    /// What needs no instruction is settled here, which keeps the loop over all instructions small.
    #[inline(always)]
    fn instruction(&mut self, value: Value) -> Result<(), Unselected> {
        let inst = &self.function[value];
        self.values[value.index()].src = match inst.op {
            Op::Const(bits) if matches!(inst.ty.bits, 1 | 32) => Src::constant(bits as u32),
            Op::Machine(MachineOp::Uniform(index)) => Src::Word(UniformWord::Driver(index)),
            Op::Extract(component) => self.component(self.function.args(value)[0], component),
            Op::Alu(op) => return self.arithmetic(value, op),
            _ => return self.other(value),
        };
        Ok(())
    }

    #[inline(never)]
    fn arithmetic(&mut self, value: Value, op: AluOp) -> Result<(), Unselected> {
        let args = self.function.args(value);
        let is_selected = match self.function[value].ty.bits {
            32 if self.version.is_none() && self.vc4_alu(value, op, args) => true,
            1 | 32 => self.alu(value, op, args).is_some(),
            _ => false,
        };
        if is_selected { Ok(()) } else { Err(Unselected::of(&self.function[value])) }
    }

    #[inline(never)]
    fn other(&mut self, value: Value) -> Result<(), Unselected> {
        let inst = &self.function[value];
        let unselected = || Unselected::of(inst);
        let (args, lanes) = self.operands_and_lanes(value);
        let mask = lanes.mask;
        match inst.op {
            _ if !matches!(inst.ty.bits, 0 | 1 | 32) => return Err(unselected()),
            _ if self.version.is_none() && self.for_vc4(value, args).ok_or_else(unselected)? => {}
            Op::Subgroup(SubgroupOp::Any | SubgroupOp::All) if self.may_outlast_voters(value) => {
                self.values[value.index()].src = self.vote_register(value)
            }
            Op::Undef | Op::Phi | Op::Subgroup(SubgroupOp::Any | SubgroupOp::All) => {}
            Op::Ddx => self.unary(value, Qpu::Fdx, args[0]),
            Op::Ddy => self.unary(value, Qpu::Fdy, args[0]),
            Op::If | Op::Else | Op::Block | Op::Loop | Op::End | Op::Exit(_) | Op::Continue(_) => {
                self.control(value, args)
            }
            Op::Terminate => self.set_sample_mask(args[0], Src::constant(0)),
            Op::Return => self.finish_outputs(),
            Op::Barrier(barrier) => self.barrier(barrier.workgroup),
            Op::Subgroup(op) => self.subgroup(value, op, args, lanes).ok_or_else(unselected)?,
            Op::Machine(op) => match op {
                MachineOp::Value(which) => self.machine_value(value, which),
                MachineOp::Varying(mode) => self.varying(value, mode, args),
                MachineOp::LoadVpm => self.load_vpm(value, args).ok_or_else(unselected)?,
                MachineOp::StoreVpm => self.store_vpm(args[0], args[1], mask),
                MachineOp::Load { bytes, read_only } => self.load(value, args[0], bytes, read_only, lanes),
                MachineOp::Store { bytes } => self.store(args[0], &args[1..], bytes, lanes),
                MachineOp::Atomic(op) => self.atomic(value, op, args[0], &args[1..], mask),
                MachineOp::Lookup(lookup) => self.lookup(value, &lookup, args, mask).ok_or_else(unselected)?,
                MachineOp::SampleMask => self.read_sample_mask(value),
                MachineOp::SetSampleMask => {
                    let samples = self.src(args[1]);
                    self.set_sample_mask(args[0], samples)
                }
                MachineOp::AlphaToCoverage => self.unary(value, Qpu::Ftoc, args[0]),
                MachineOp::LoadTile { config } => self.load_tile(value, config),
                MachineOp::StoreTile { config } => self.store_tile(args[0], config),
                MachineOp::Shuffle => self.shuffle(value, args[0], args[1]).ok_or_else(unselected)?,
                MachineOp::Rotate(lanes) => self.rotate(value, args[0], lanes),
                MachineOp::Uniform(_) | MachineOp::Vc4(_) => return Err(unselected()),
                MachineOp::FillInactive => self.fill_inactive(value, args[0], args[1], lanes),
                MachineOp::ForNeighbours | MachineOp::InArray(_) => self.values[value.index()].src = self.src(args[0]),
                MachineOp::Helpers => {}
            },
            _ => return Err(unselected()),
        }
        Ok(())
    }

    /// A vote is normally taken where it is used, but lanes may have been discarded by then.
    fn may_outlast_voters(&self, vote: Value) -> bool {
        let next = Value::new(vote.index() + 1);
        let is_used_at_once = self.values[vote.index()].last_user == Some(next) && self.function[next].op == Op::If;
        self.last_discard > Some(vote) && !is_used_at_once
    }

    /// The value as an operand. What is undefined reads as zero.
    #[inline]
    fn src(&mut self, value: Value) -> Src {
        match self.values[value.index()].src {
            Src::None if self.function[value].op == Op::Undef => Src::constant(0),
            Src::None => self.boolean_register(value),
            src => src,
        }
    }

    fn component(&self, vector: Value, component: u8) -> Src {
        let first = self.values[vector.index()].src.reg();
        first.map_or(Src::None, |first| Src::Reg(Vreg::new(first.index() + usize::from(component))))
    }

    /// Gives the value a register for each component, and returns the first.
    fn result(&mut self, value: Value) -> Dst {
        let first = self.out.new_vreg();
        self.out.vreg_count += usize::from(self.function[value].ty.components.max(1)) - 1;
        self.values[value.index()].src = Src::Reg(first);
        Dst::Reg(first)
    }

    fn temporary(&mut self) -> (Dst, Src) {
        let vreg = self.out.new_vreg();
        (Dst::Reg(vreg), Src::Reg(vreg))
    }

    #[inline]
    fn add(&mut self, kind: GroupKind, insts: &[Inst]) {
        let group = self.out.add_group(kind, insts);
        self.out.blocks[self.block].groups.push(group);
    }

    /// Gives an instruction a new destination and a group of its own.
    fn computed(&mut self, inst: Inst) -> Src {
        let (dst, src) = self.temporary();
        self.add(GroupKind::Pure, &[Inst { dst, ..inst }]);
        src
    }

    /// Computes a value with one instruction, which its user may take over.
    #[inline(always)]
    fn define(&mut self, value: Value, inst: Inst) {
        let inst = Inst { dst: self.result(value), ..inst };
        self.values[value.index()].producer = Some((self.block, self.out.insts.len() as u32));
        self.add(GroupKind::Pure, &[inst]);
    }

    /// The instruction that computes the value, if its only user can run it in its own way instead.
    fn own_producer(&self, value: Value) -> Option<Inst> {
        let Selected { producer, uses, .. } = self.values[value.index()];
        // Packing is repeated for each use, as its uses are nearly always writes to a peripheral.
        let is_wanted_once = uses == 1 || self.function[value].op == Op::Alu(AluOp::PackHalves);
        let (_, position) = producer.filter(|&(block, _)| is_wanted_once && block == self.block)?;
        Some(self.out.insts[position as usize])
            .filter(|inst| !inst.op().is_some_and(Qpu::needs_register_dest) && inst.conversions.special.is_none())
    }

    /// An instruction that sends the value to `dst`: the one that computes it if possible, or else a move.
    fn deliver(&mut self, value: Value, dst: Dst) -> Inst {
        match self.own_producer(value) {
            Some(inst) => Inst { dst, ..inst },
            None => Inst::mov(dst, self.src(value)),
        }
    }
}
