//! Loads, stores and atomics.

use super::V3d;
use crate::selector::{Lanes, Selector};
use arrayvec::ArrayVec;
use qpuc_abi::{Descriptor, DescriptorWord, Uniform};
use qpuc_ir::{AluOp, AtomicOp, MachineOp, Op, Resource, ResourceKind, Shader, Stage, Value};
use qpuc_isa::v3d::{Magic, Op as Qpu, Signals};
use qpuc_mir::{Dst, GroupKind, Inst, MemoryEffect, Src, Threads, UniformWord};

/// The bit of a configuration word that makes an access skip helper lanes. Without it, whole quads take part.
const PER_PIXEL: u32 = 0x80;
/// The operation of a plain access, which is a store if data was written first.
const LOAD_OR_STORE: u32 = 15;
/// What the TMU does when it is given no configuration: one word, per pixel.
const DEFAULT_CONFIG: u32 = u32::MAX;
/// The lanes of a thread.
const SUBGROUP: u32 = 16;

pub(super) type Insts = ArrayVec<Inst, 20>;

/// The word that tells the TMU what kind of access to make.
fn config(per_pixel: bool, operation: u32, bytes: u8, words: usize) -> u32 {
    let data_type = match (bytes, words) {
        (1, _) => 5,
        (2, _) => 6,
        (_, 1) => 7,
        _ => words as u32,
    };
    0xffff_ff00 | if per_pixel { PER_PIXEL } else { 0 } | operation << 3 | data_type
}

/// A subtraction adds the negative, as Mesa's does: the TMU's own has been tried only on 7.1.
fn operation(op: AtomicOp) -> u32 {
    match op {
        AtomicOp::Add | AtomicOp::Sub => 0,
        AtomicOp::Exchange => 2,
        AtomicOp::CompareExchange => 3,
        AtomicOp::Umin => 4,
        AtomicOp::Umax => 5,
        AtomicOp::Imin => 6,
        AtomicOp::Imax => 7,
        AtomicOp::And => 8,
        AtomicOp::Or => 9,
        AtomicOp::Xor => 10,
    }
}

/// Makes an instruction that computes an address launch a lookup there.
fn launch(address: Inst, config: u32) -> Inst {
    match config {
        DEFAULT_CONFIG => Inst { dst: Dst::Magic(Magic::Tmua), ..address },
        _ => Inst { dst: Dst::Magic(Magic::Tmuau), config: Some(UniformWord::Constant(config)), ..address },
    }
}

/// Splits an address that the driver fills into its buffer and its offset.
fn split(address: Uniform) -> (Uniform, u32) {
    match address {
        Uniform::Descriptor(buffer, DescriptorWord::Address(offset)) => {
            (Uniform::Descriptor(buffer, DescriptorWord::Address(0)), offset)
        }
        Uniform::PushConstantAddress(offset) => (Uniform::PushConstantAddress(0), offset),
        Uniform::ConstantDataAddress(offset) => (Uniform::ConstantDataAddress(0), offset),
        other => (other, 0),
    }
}

/// Whether the word is the address of a buffer that no shader writes.
fn is_uniform_buffer(shader: &Shader, word: Uniform) -> bool {
    match word {
        Uniform::Descriptor(Descriptor { binding, .. }, DescriptorWord::Address(_)) => {
            let is_it = |it: &&Resource| (it.set, it.binding) == (binding.set, binding.binding);
            shader.resources.values().find(is_it).is_some_and(|it| it.kind == ResourceKind::UniformBuffer)
        }
        _ => matches!(word, Uniform::PushConstantAddress(_) | Uniform::ConstantDataAddress(_)),
    }
}

impl Selector<'_, V3d<'_>> {
    /// Adds a lookup whose last instruction launches it, and reads its results into `result`.
    pub(super) fn add_lookup(
        &mut self,
        effect: MemoryEffect,
        mut insts: Insts,
        result: Option<Value>,
        mask: Option<Value>,
    ) {
        let condition = mask.map(|mask| self.test(mask));
        if let (Some(condition), Some(launch)) = (&condition, insts.last_mut()) {
            launch.flags = condition.holds();
        }
        insts.extend(result.map(|result| self.receive(result, Signals::LDTMU)).into_iter().flatten());
        self.add_tested(GroupKind::Lookup(effect), condition.as_ref(), &insts);
    }

    /// A signal for each component of the value.
    fn receive(&mut self, value: Value, signal: Signals) -> ArrayVec<Inst, 4> {
        self.result(value);
        let components =
            (0..self.function[value].ty.components).filter_map(|component| self.component(value, component).reg());
        components.map(|vreg| Inst::signal(signal, Dst::Reg(vreg))).collect()
    }

    pub(super) fn load(&mut self, value: Value, address: Value, bytes: u8, read_only: bool, lanes: Lanes) {
        let mask = lanes.mask;
        let is_shared = !self.chip.divergence.is_divergent(address) && !self.chip.streaming.contains(value);
        let is_uniform = read_only && bytes == 4 && mask.is_none() && is_shared;
        if is_uniform {
            // `unifa` takes its address from lane 0, which a spill does not keep once its quad is discarded.
            let needs_dead_lane = self.last_discard.is_some() && self.src(address).reg().is_some();
            if !(needs_dead_lane && self.chip.will_spill) {
                self.chip.must_not_spill |= needs_dead_lane;
                return self.load_through_unifa(value, address);
            }
        }
        let for_helpers = is_uniform || lanes.helpers;
        let config = config(!for_helpers, LOAD_OR_STORE, bytes, self.function[value].ty.components.into());
        let (address, mask) = match mask {
            Some(mask) if for_helpers => (Inst::mov(Dst::None, self.divert(address, mask)), None),
            _ => (self.deliver(address, Dst::None), mask),
        };
        let insts = Insts::from_iter([launch(address, config)]);
        self.add_lookup(if read_only { MemoryEffect::None } else { MemoryEffect::Reads }, insts, Some(value), mask);
    }

    /// An access for whole quads cannot be masked, so the lanes outside the mask go to a word that holds nothing.
    fn divert(&mut self, address: Value, mask: Value) -> Src {
        let word = self.chip.spare_word.unwrap_or(self.out.scratch_words);
        (self.chip.spare_word, self.out.scratch_words) = (Some(word), self.out.scratch_words.max(word + 1));
        let base = self.computed(Inst::mov(Dst::None, Src::Word(UniformWord::ScratchAddress)));
        let prior = self.computed(Inst::alu(Qpu::Add, Dst::None, base, Src::constant(4 * SUBGROUP * word)));
        let (source, active) = (self.src(address), self.test(mask));
        let (dst, chosen) = self.temporary();
        let write = Inst { prior, flags: active.holds(), ..Inst::mov(dst, source) };
        self.add_tested(GroupKind::Pure, Some(&active), &[write]);
        chosen
    }

    /// Loads from an address that all lanes share by pointing `unifa` at it, which needs no thread switch. The group
    /// records the address as a base and a constant, so that a later pass can read neighbouring words in one run.
    fn load_through_unifa(&mut self, value: Value, address: Value) {
        let fixed_part = |value: Value| match self.function[value].op {
            Op::Machine(MachineOp::Uniform(index)) => {
                Some(split(self.chip.uniforms[index as usize])).map(|(buffer, offset)| (Some(buffer), offset))
            }
            Op::Const(offset) => Some((None, offset as u32)),
            _ => None,
        };
        let sum = match self.function.alu(address) {
            Some((AluOp::Iadd, &[a, b])) => {
                [(a, b), (b, a)].into_iter().find_map(|(varying, fixed)| Some((varying, fixed, fixed_part(fixed)?)))
            }
            _ => None,
        };
        let unifa = Dst::Magic(Magic::Unifa);
        let (pointer, varying, (buffer, offset)) = match (sum, fixed_part(address)) {
            (Some((varying, fixed, part)), _) => {
                (Inst::alu(Qpu::Add, unifa, self.src(varying), self.src(fixed)), Some(varying), part)
            }
            (None, Some(part)) => (self.deliver(address, unifa), None, part),
            (None, None) => (self.deliver(address, unifa), Some(address), (None, 0)),
        };
        if let Some(Op::Machine(MachineOp::Uniform(word))) = sum.map(|(_, fixed, _)| self.function[fixed].op) {
            let buffer = buffer.filter(|&buffer| is_uniform_buffer(self.shader, buffer));
            self.out.buffer_offsets.extend(buffer.map(|_| (word, offset as i32)));
        }
        let next_base = self.chip.stream_bases.len() as u32;
        let base = *self.chip.stream_bases.entry((varying, buffer)).or_insert(next_base);
        let insts: Insts = [pointer].into_iter().chain(self.receive(value, Signals::LDUNIFARF)).collect();
        self.add(GroupKind::Stream { base, offset }, &insts);
    }

    pub(super) fn store(&mut self, address: Value, data: &[Value], bytes: u8, lanes: Lanes) {
        let mask = lanes.mask;
        if let (&[word], true) = (data, lanes.helpers) {
            let address = match mask {
                Some(mask) => self.divert(address, mask),
                None => self.src(address),
            };
            let config = config(false, LOAD_OR_STORE, bytes, 1);
            let insts = [self.deliver(word, Dst::Magic(Magic::Tmud)), launch(Inst::mov(Dst::None, address), config)];
            return self.add_lookup(MemoryEffect::Writes, Insts::from_iter(insts), None, None);
        }
        let mut insts: Insts = data.iter().map(|&word| self.deliver(word, Dst::Magic(Magic::Tmud))).collect();
        // Four words and an address overflow a 4-way thread's queue. Expansion then makes two stores, which both read it.
        let address = match data.len() < self.machine.queue_depth(Threads::Four) {
            true => self.deliver(address, Dst::None),
            false => Inst::mov(Dst::None, self.src(address)),
        };
        insts.push(launch(address, config(true, LOAD_OR_STORE, bytes, data.len())));
        self.add_lookup(MemoryEffect::Writes, insts, None, mask);
    }

    pub(super) fn atomic(&mut self, value: Value, op: AtomicOp, address: Value, data: &[Value], mask: Option<Value>) {
        let write = |&word: &Value| match op {
            AtomicOp::Sub => Inst::alu(Qpu::Neg, Dst::Magic(Magic::Tmud), self.src(word), Src::None),
            _ => self.deliver(word, Dst::Magic(Magic::Tmud)),
        };
        let mut insts: Insts = data.iter().map(write).collect();
        insts.push(launch(self.deliver(address, Dst::None), config(true, operation(op), 4, data.len())));
        self.add_lookup(MemoryEffect::Writes, insts, Some(value), mask);
    }

    /// A workgroup that fits in one thread has nobody to wait for.
    pub(super) fn barrier(&mut self, workgroup: bool) {
        let has_others =
            self.shader.stage == Stage::Compute && self.shader.workgroup_size.iter().product::<u32>() > SUBGROUP;
        let request = [Inst::alu(Qpu::Barrierid, Dst::Magic(Magic::Syncb), Src::None, Src::None)];
        self.add(GroupKind::Barrier, if workgroup && has_others { &request } else { &[] });
    }
}
