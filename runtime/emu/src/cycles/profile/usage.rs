//! What an instruction uses, as far as a profile goes.

use qpuc_isa::v3d::{Magic, Op, Peripheral, Signals};
use qpuc_isa::{v3d, vc4};

#[derive(Clone, Copy, Default)]
pub(crate) struct Usage {
    /// Both ALUs are idle, and it loads nothing.
    pub is_idle: bool,
    pub uses_tmu: bool,
    pub launches_lookup: bool,
    /// It takes a second slot, to wait for a special function.
    pub waits: bool,
    /// It uses `unifa` or loads from the VPM, which take time beyond its slot.
    pub streams: bool,
}

impl Usage {
    pub fn of_v3d(instruction: &v3d::Instruction, waits: bool) -> Self {
        let Some(alu) = instruction.as_alu() else { return Self::default() };
        let ops_are_idle = alu.add.is_nop() && alu.mul.is_nop();
        let dests = || alu.dests().into_iter().filter_map(v3d::Dest::magic);
        Self {
            is_idle: ops_are_idle && alu.signals.difference(Signals::THRSW).is_empty(),
            uses_tmu: dests().any(|magic| magic.peripheral() == Some(Peripheral::TmuWrite))
                || ops_are_idle && alu.signals.intersects(Signals::LDTMU | Signals::WRTMUC),
            launches_lookup: dests().any(Magic::launches_lookup),
            waits,
            streams: alu.writes(Magic::Unifa)
                || alu.signals.intersects(Signals::UNIFA_READS)
                || matches!(alu.add.op, Op::LdvpmvIn | Op::LdvpmgIn),
        }
    }

    pub fn of_vc4(instruction: &vc4::Instruction) -> Self {
        let ops_are_idle = instruction.as_alu().is_some_and(|alu| alu.add.is_nop() && alu.mul.is_nop());
        let signal = instruction.signal();
        Self {
            is_idle: ops_are_idle && !signal.writes_r4(),
            uses_tmu: instruction.magic_writes().any(|magic| magic.tmu().is_some())
                || ops_are_idle && signal.tmu().is_some(),
            launches_lookup: instruction.magic_writes().any(vc4::Magic::launches_lookup),
            ..Self::default()
        }
    }
}
