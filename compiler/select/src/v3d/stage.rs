//! What a stage reads and writes: the payload, varyings, the VPM, the sample mask and the tile buffer.

use super::V3d;
use crate::selector::Selector;
use qpuc_ir::{EntityRef, MachineOp, MachineValue, Op, Stage, Value, VaryingMode};
use qpuc_isa::v3d::{Evidence, FlagUse, Magic, Op as Qpu, Rf, Signals, Version};
use qpuc_mir::{Action, Dst, GroupKind, Inst, Src, UniformWord};

/// With more writes to the tile buffer than this in one group, their operands would crowd the registers.
const MOST_TILE_WRITES: usize = 8;

/// Where a value that the hardware gives comes from.
enum Origin {
    /// It is in a register when the thread starts: the first on 4.2, and the second on 7.1.
    Payload(u8, u8),
    /// An operation with no operands gives it.
    Op(Qpu),
}

fn origin(value: MachineValue) -> Origin {
    match value {
        MachineValue::FragW | MachineValue::WorkgroupXy => Origin::Payload(0, 3),
        MachineValue::CentroidW => Origin::Payload(1, 1),
        MachineValue::FragZ | MachineValue::WorkgroupZAndIndex | MachineValue::WorkgroupZAndSlot => {
            Origin::Payload(2, 2)
        }
        MachineValue::Thread => Origin::Op(Qpu::Tidx),
        MachineValue::Lane => Origin::Op(Qpu::Eidx),
        MachineValue::PixelX => Origin::Op(Qpu::Xcd),
        MachineValue::PixelY => Origin::Op(Qpu::Ycd),
        MachineValue::FloatX => Origin::Op(Qpu::Fxcd),
        MachineValue::FloatY => Origin::Op(Qpu::Fycd),
        MachineValue::BackFacing => Origin::Op(Qpu::Revf),
        MachineValue::Invocation => Origin::Op(Qpu::Iid),
        MachineValue::Sample => Origin::Op(Qpu::Sampid),
    }
}

impl Selector<'_, V3d<'_>> {
    pub(super) fn machine_value(&mut self, value: Value, which: MachineValue) {
        let register = match origin(which) {
            Origin::Op(op) => return self.define(value, Inst::alu(op, Dst::None, Src::None, Src::None)),
            Origin::Payload(v42, v71) => match self.chip.version {
                Version::V42 => Rf::from_field(v42),
                Version::V71 => Rf::from_field(v71),
            },
        };
        self.payload(value, register);
    }

    pub(super) fn varying(&mut self, value: Value, mode: VaryingMode, args: &[Value]) {
        let (dst, constant) = (self.result(value), self.out.new_vreg());
        let ((to_linear, linear), (to_scaled, scaled)) = (self.temporary(), self.temporary());
        let load = |dst| Inst::new(Action::Varying(Some(constant)), dst);
        let plus_constant = |term| Inst::alu(Qpu::Fadd, dst, term, Src::Reg(constant));
        let insts: &[Inst] = match mode {
            VaryingMode::Perspective => {
                &[load(to_linear), Inst::alu(Qpu::Fmul, to_scaled, linear, self.src(args[0])), plus_constant(scaled)]
            }
            VaryingMode::Linear => &[load(to_linear), plus_constant(linear)],
            VaryingMode::Flat => &[load(Dst::None), Inst::mov(dst, Src::Reg(constant))],
            VaryingMode::Terms => {
                &[load(dst), Inst::mov(self.component(value, 1).reg().map_or(Dst::None, Dst::Reg), Src::Reg(constant))]
            }
        };
        self.add(GroupKind::Varying, insts);
    }

    fn constant_row(&self, row: Value) -> Option<u32> {
        self.function.constant(row).map(|row| row as u32)
    }

    /// Outputs overwrite inputs (VP1). Ordering sees to that within a block; if a store could come in an earlier
    /// block, all the loads move to the start.
    pub(super) fn load_rows_early(&mut self) {
        let is_row_load = |value: Value| {
            matches!(self.function[value].op, Op::Machine(MachineOp::LoadVpm)) && self.function.args(value).len() == 1
        };
        let is_store = |&value: &Value| matches!(self.function[value].op, Op::Machine(MachineOp::StoreVpm));
        let Some(first_store) = self.function.values().find(is_store) else { return };
        if !self.function.iter().skip(first_store.index()).any(|(_, inst)| inst.op == Op::End) {
            return;
        }
        let rows = self
            .function
            .values()
            .filter(|&value| is_row_load(value))
            .filter_map(|load| self.constant_row(self.function.args(load)[0]));
        let mut rows = alloc::vec::Vec::<u32>::from_iter(rows);
        qpuc_ir::sort(&mut rows);
        rows.dedup();
        for row in rows {
            let vreg = self.out.new_vreg();
            self.load_row(row, Dst::Reg(vreg));
            self.chip.early_rows.push((row, vreg));
        }
    }

    fn load_row(&mut self, row: u32, dst: Dst) {
        self.add(GroupKind::VpmLoad { row }, &[Inst::alu(Qpu::LdvpmvIn, dst, Src::constant(row), Src::None)]);
    }

    pub(super) fn load_vpm(&mut self, value: Value, args: &[Value]) -> Option<()> {
        if args.len() == 2 {
            let inst = self.operation(Qpu::LdvpmgIn, args);
            self.define(value, inst);
            return Some(());
        }
        let row = self.constant_row(args[0])?;
        match self.chip.early_rows.binary_search_by_key(&row, |early| early.0) {
            Ok(early) => self.values[value].src = Src::Reg(self.chip.early_rows[early].1),
            Err(_) => {
                let dst = self.result(value);
                self.load_row(row, dst);
            }
        }
        Some(())
    }

    pub(super) fn store_vpm(&mut self, row: Value, data: Value, mask: Option<Value>) {
        let by_lane = mask.is_some() || self.chip.divergence.is_divergent(row);
        let store = self.operation(if by_lane { Qpu::Stvpmd } else { Qpu::Stvpmv }, &[row, data]);
        let condition = mask.map(|mask| self.test(mask));
        let flags = condition.as_ref().map_or(FlagUse::None, |condition| condition.holds());
        self.add_tested(
            GroupKind::VpmStore { row: self.constant_row(row) },
            condition.as_ref(),
            &[Inst { flags, ..store }],
        );
    }

    pub(super) fn read_sample_mask(&mut self, value: Value) {
        let dst = self.result(value);
        self.add(self.sample_mask_reader(), &[Inst::alu(Qpu::Msf, dst, Src::None, Src::None)]);
    }

    pub(super) fn set_sample_mask(&mut self, lanes: Value, samples: Src) {
        let set = Inst::alu(Qpu::Setmsf, Dst::None, samples, Src::None);
        let condition = (self.function.constant(lanes) != Some(1)).then(|| self.test(lanes));
        let flags = condition.as_ref().map_or(FlagUse::None, |condition| condition.holds());
        self.add_tested(GroupKind::SampleMask, condition.as_ref(), &[Inst { flags, ..set }]);
    }

    pub(super) fn load_tile(&mut self, value: Value, config: Option<u32>) {
        let signal = if config.is_some() { Signals::LDTLBU } else { Signals::LDTLB };
        let load = Inst { config: config.map(UniformWord::Constant), ..Inst::signal(signal, self.result(value)) };
        self.flush_tile_writes();
        self.add(GroupKind::Tile, &[load]);
    }

    /// Writes are kept together, so that no spill, with its thread switch, comes between them.
    pub(super) fn store_tile(&mut self, data: Value, config: Option<u32>) {
        if config.is_some() && self.chip.tile_writes.len() >= MOST_TILE_WRITES {
            self.flush_tile_writes();
        }
        let write = self.deliver(data, Dst::Magic(if config.is_some() { Magic::Tlbu } else { Magic::Tlb }));
        self.chip.tile_writes.push(Inst { config: config.map(UniformWord::Constant), ..write });
    }

    fn flush_tile_writes(&mut self) {
        let writes = core::mem::take(&mut self.chip.tile_writes);
        if !writes.is_empty() {
            self.add(GroupKind::Tile, &writes);
        }
    }

    pub(super) fn finish_outputs(&mut self) {
        self.flush_tile_writes();
        let uses_vpm = matches!(self.shader.stage, Stage::Vertex | Stage::Geometry);
        // Only the version that needs the wait is known to have it (END11).
        if uses_vpm && Qpu::Vpmwt.evidence(self.chip.version) == Evidence::Mesa {
            self.add(GroupKind::VpmWait, &[Inst::new(Action::Alu(Qpu::Vpmwt), Dst::None)]);
        }
        self.find_whole_values();
    }
}
