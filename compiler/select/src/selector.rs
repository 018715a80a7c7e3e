//! The walk over a shader, and what it knows of each value.

use crate::chip::Chip;
use crate::control::{self, Frame};
use crate::{Selection, Unselected};
use alloc::vec::Vec;
use hashbrown::HashMap;
use qpuc_ir::{
    AluOp, EntityRef, Function, MachineOp, MaskedOperands, Op, SecondaryMap, Shader, ShaderFlags, Stage, SubgroupOp,
    Value, table,
};
use qpuc_isa::v3d::{Op as Qpu, Rf};
use qpuc_mir::{self as mir, BlockId, Dst, GroupKind, Inst, Machine, Src, UniformWord, Vreg};

/// The lanes that take part in an operation.
#[derive(Clone, Copy)]
pub(crate) struct Lanes {
    /// The boolean that holds in them, or `None` if they all take part.
    pub mask: Option<Value>,
    /// Whether helper lanes take part too, where the mask holds.
    pub helpers: bool,
}

/// What the walk knows of one value of the IR.
#[derive(Clone, Copy)]
pub(crate) struct Selected {
    /// The operand that reads it. A vector has consecutive registers, and this is the first. A boolean that is
    /// computed where it is used has none.
    pub src: Src,
    /// If one instruction computes it: the block that has that instruction, and its position in the function.
    producer: Option<(BlockId, u32)>,
    pub uses: u32,
    pub last_user: Option<Value>,
    /// It is used in a loop that it is made outside.
    pub enters_a_loop: bool,
    /// For a boolean, how many comparisons it takes to get it into a flag.
    pub terms: u8,
}

impl Selected {
    const NOTHING: Self =
        Self { src: Src::None, producer: None, uses: 0, last_user: None, enters_a_loop: false, terms: 1 };
}

pub(crate) struct Selector<'a, C> {
    pub shader: &'a Shader,
    pub function: &'a Function,
    pub machine: &'a Machine,
    /// What only this family's selection needs to remember.
    pub chip: C,
    /// The last instruction that changes the sample mask.
    pub last_discard: Option<Value>,
    /// The result of [`control::loop_exits`], if the shader can discard.
    pub loop_exits: HashMap<Value, bool>,
    pub values: SecondaryMap<Value, Selected>,
    pub out: mir::Function,
    /// The block that new groups are added to.
    pub block: BlockId,
    /// The constructs that are open, outermost first.
    pub frames: Vec<Frame>,
    /// The last key that was given to a boolean which the IR does not have. Those that it has go by their position.
    pub last_key: u32,
}

impl<'a, C: Chip> Selector<'a, C> {
    pub fn new(shader: &'a Shader, machine: &'a Machine, chip: C) -> Self {
        let (function, is_fragment) = (&shader.main, shader.stage == Stage::Fragment);
        let discards =
            |value: &Value| matches!(function[*value].op, Op::Terminate | Op::Machine(MachineOp::SetSampleMask));
        let last_discard = if is_fragment { function.values().rfind(discards) } else { None };
        let mut values = table(function.len(), Selected::NOTHING);
        // The opener of the innermost loop, and what that was outside each open construct.
        let (mut innermost, mut outer) = (None, Vec::new());
        for (user, inst) in function.iter() {
            for &arg in function.args(user) {
                let used = &mut values[arg];
                used.uses += 1;
                used.last_user = Some(user);
                used.enters_a_loop |= Some(arg) < innermost;
            }
            match inst.op {
                Op::If | Op::Block => outer.push(innermost),
                Op::Loop => outer.push(innermost.replace(user)),
                Op::End => innermost = outer.pop().flatten(),
                _ => {}
            }
        }
        Self {
            shader,
            function,
            machine,
            chip,
            last_discard,
            loop_exits: if last_discard.is_some() { control::loop_exits(function) } else { HashMap::new() },
            values,
            out: mir::Function {
                insts: Vec::with_capacity(2 * function.len()),
                is_fragment,
                scratch_words: shader.scratch_bytes.div_ceil(4),
                ..mir::Function::default()
            },
            block: BlockId::new(0),
            frames: Vec::new(),
            last_key: function.len() as u32,
        }
    }

    pub fn run(mut self) -> Result<Selection, Unselected> {
        let function = self.function;
        self.start_block(Vec::new());
        self.out.blocks[self.block].groups = Vec::with_capacity(function.len());
        C::prologue(&mut self);
        for (value, inst) in function.iter() {
            let (earlier_vregs, earlier_insts) = (self.out.vreg_count, self.out.insts.len());
            self.instruction(value)?;
            if inst.line != 0 {
                self.out.lines.resize(earlier_vregs, 0);
                self.out.lines.resize(self.out.vreg_count, inst.line);
                self.out.inst_lines.resize(earlier_insts, 0);
                self.out.inst_lines.resize(self.out.insts.len(), inst.line);
            }
        }
        debug_assert!(self.frames.is_empty(), "every construct has ended");
        Ok(Selection { must_not_spill: self.chip.must_not_spill(), function: self.out })
    }

    /// Takes the mask off an instruction's operands.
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
        self.values[value].src = match inst.op {
            Op::Const(bits) if matches!(inst.ty.bits, 1 | 32) => Src::constant(bits as u32),
            Op::Machine(MachineOp::Uniform(index)) => Src::Word(UniformWord::Driver(index)),
            Op::Extract(component) => self.component(self.function.args(value)[0], component),
            Op::Alu(op) => return self.arithmetic(value, op).ok_or_else(|| Unselected::of(inst)),
            _ => return self.other(value).ok_or_else(|| Unselected::of(inst)),
        };
        Ok(())
    }

    /// Selects anything but arithmetic, or gives `None` if the chip cannot do it.
    #[inline(never)]
    fn other(&mut self, value: Value) -> Option<()> {
        let inst = &self.function[value];
        let (args, lanes) = self.operands_and_lanes(value);
        match inst.op {
            _ if !matches!(inst.ty.bits, 0 | 1 | 32) => return None,
            // A phi got its register when its block started.
            Op::Undef | Op::Phi => {}
            Op::Subgroup(SubgroupOp::Any | SubgroupOp::All) => {
                if self.may_outlast_voters(value) {
                    self.values[value].src = self.vote_register(value);
                }
            }
            Op::If | Op::Else | Op::Block | Op::Loop | Op::End | Op::Exit(_) | Op::Continue(_) => {
                self.control(value, args)
            }
            _ => C::other(self, value, args, lanes)?,
        }
        Some(())
    }

    /// A vote is normally taken where it is used, but lanes may have been discarded by then.
    fn may_outlast_voters(&self, vote: Value) -> bool {
        let next = Value::new(vote.index() + 1);
        let is_used_at_once = self.values[vote].last_user == Some(next) && self.function[next].op == Op::If;
        self.last_discard > Some(vote) && !is_used_at_once
    }

    /// The value as an operand. What is undefined reads as zero.
    #[inline]
    pub fn src(&mut self, value: Value) -> Src {
        match self.values[value].src {
            Src::None if self.function[value].op == Op::Undef => Src::constant(0),
            Src::None => self.boolean_register(value),
            src => src,
        }
    }

    pub fn component(&self, vector: Value, component: u8) -> Src {
        let first = self.values[vector].src.reg();
        first.map_or(Src::None, |first| Src::Reg(Vreg::new(first.index() + usize::from(component))))
    }

    /// Gives the value a register for each component, and returns the first.
    pub fn result(&mut self, value: Value) -> Dst {
        let first = self.out.new_vreg();
        self.out.vreg_count += usize::from(self.function[value].ty.components.max(1)) - 1;
        self.values[value].src = Src::Reg(first);
        Dst::Reg(first)
    }

    /// A new register, as a destination and as an operand.
    pub fn temporary(&mut self) -> (Dst, Src) {
        let vreg = self.out.new_vreg();
        (Dst::Reg(vreg), Src::Reg(vreg))
    }

    /// Adds a group to the current block.
    #[inline]
    pub fn add(&mut self, kind: GroupKind, insts: &[Inst]) {
        let group = self.out.add_group(kind, insts);
        self.out.blocks[self.block].groups.push(group);
    }

    /// Gives an instruction a new destination and a group of its own.
    pub fn computed(&mut self, inst: Inst) -> Src {
        let (dst, src) = self.temporary();
        self.add(GroupKind::Pure, &[Inst { dst, ..inst }]);
        src
    }

    /// Computes a value with one instruction, which its user may take over.
    #[inline(always)]
    pub fn define(&mut self, value: Value, inst: Inst) {
        let inst = Inst { dst: self.result(value), ..inst };
        self.values[value].producer = Some((self.block, self.out.insts.len() as u32));
        self.add(GroupKind::Pure, &[inst]);
    }

    /// The instruction that computes the value, if its only user can run it in its own way instead.
    pub fn own_producer(&self, value: Value) -> Option<Inst> {
        let Selected { producer, uses, .. } = self.values[value];
        // Packing is repeated for each use, as its uses are nearly always writes to a peripheral.
        let is_wanted_once = uses == 1 || self.function[value].op == Op::Alu(AluOp::PackHalves);
        let (_, position) = producer.filter(|&(block, _)| is_wanted_once && block == self.block)?;
        Some(self.out.insts[position as usize])
            .filter(|inst| !inst.op().is_some_and(Qpu::needs_register_dest) && inst.conversions.special.is_none())
    }

    /// An instruction that sends the value to `dst`: the one that computes it if possible, or else a move.
    pub fn deliver(&mut self, value: Value, dst: Dst) -> Inst {
        match self.own_producer(value) {
            Some(inst) => Inst { dst, ..inst },
            None => Inst::mov(dst, self.src(value)),
        }
    }

    /// Takes the value from a register that the hardware fills before the thread starts.
    pub fn payload(&mut self, value: Value, register: Rf) {
        let known = self.out.payload.iter().find(|payload| payload.1 == register).map(|payload| payload.0);
        let vreg = known.unwrap_or_else(|| {
            let vreg = self.out.new_vreg();
            self.out.payload.push((vreg, register));
            vreg
        });
        self.values[value].src = Src::Reg(vreg);
    }

    /// The kind of a group that reads the sample mask. It must keep its place only if something changes that mask.
    pub fn sample_mask_reader(&self) -> GroupKind {
        if self.last_discard.is_some() { GroupKind::SampleMask } else { GroupKind::Pure }
    }
}
