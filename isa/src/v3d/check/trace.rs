//! The rules about distances, which need only the last few instructions that a thread ran.

use super::effects::{Effects, Registers};
use super::{Rule, single};
use crate::rules::Ago;
use crate::v3d::{Acc, Branch, Dest, Instruction, Magic, Op, Peripheral, Signals, SmallImm, Version};

/// Where a thread stands with respect to its last switch and its end.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) enum Section {
    Early,
    /// In the delay slots of the last switch.
    LastSwitch,
    Final,
    /// From the `thrsw` that ends the thread.
    Ending,
}

/// Checks the instructions of one thread in the order in which they run, against every rule that needs no
/// memory of registers or queues. Two traces are equal if the same instructions would break the same rules.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Trace {
    version: Version,
    four_way: bool,
    pub(super) section: Section,
    branch: Ago,
    uniform_branch: Ago,
    switch: Ago,
    unifa: Ago,
    ldvary: Ago,
    after_setmsf: bool,
    after_magic_sfu: bool,
    previous_writes: Registers,
}

impl Trace {
    /// After this many instructions, nothing before them matters.
    pub(super) const MEMORY: usize = Ago::LONG.0 as usize;

    pub fn new(version: Version, four_way: bool, starts_in_final_section: bool) -> Self {
        Self {
            version,
            four_way,
            section: if starts_in_final_section { Section::Final } else { Section::Early },
            branch: Ago::LONG,
            uniform_branch: Ago::LONG,
            switch: Ago::LONG,
            unifa: Ago::LONG,
            ldvary: Ago::LONG,
            after_setmsf: false,
            after_magic_sfu: false,
            previous_writes: Registers::default(),
        }
    }

    /// Reports each rule that running `instruction` next would break, and moves past it.
    pub fn step(&mut self, instruction: &Instruction, report: &mut impl FnMut(Rule)) {
        let now = Effects::of(instruction, self.version);
        single::check(instruction, &now, self.version, self.four_way, report);
        self.advance(&now, report);
    }

    /// Whether the thread yields, or ends, after the instruction just passed.
    pub(super) fn at_switch(&self) -> bool {
        usize::from(self.switch.0) == Instruction::SWITCH_DELAY_SLOTS
    }

    /// Whether the instruction just passed is a branch's last delay slot.
    pub(super) fn at_jump(&self) -> bool {
        usize::from(self.branch.0) == Branch::DELAY_SLOTS
    }

    pub(super) fn after_ldvary(&self) -> bool {
        self.ldvary.next_within(1)
    }

    pub(super) fn advance(&mut self, now: &Effects, report: &mut impl FnMut(Rule)) {
        if self.section == Section::LastSwitch && self.at_switch() {
            self.section = Section::Final;
        }
        self.check_distances(now, report);
        let starts_switch = now.signals(Signals::THRSW) && self.take_thrsw(report);

        self.branch.advance(now.branch.is_some());
        self.uniform_branch.advance(now.branch.is_some_and(|branch| branch.uniforms.is_some()));
        self.switch.advance(starts_switch);
        self.unifa.advance(now.alu.writes(Magic::Unifa));
        self.ldvary.advance(now.signals(Signals::LDVARY));
        self.after_setmsf = now.runs(Op::Setmsf);
        self.after_magic_sfu = now.starts_magic_sfu();
        self.previous_writes = now.writes;

        if self.section == Section::Ending {
            self.check_ending(now, report);
        }
    }

    /// Returns whether this `thrsw` starts a switch.
    fn take_thrsw(&mut self, report: &mut impl FnMut(Rule)) -> bool {
        match self.section {
            Section::Early if self.switch.next_within(1) => self.section = Section::LastSwitch,
            Section::Early => {
                report_if!(report; Ts1 if self.switch.next_within(2););
                return true;
            }
            Section::LastSwitch => report(Rule::Ts1),
            Section::Final => {
                self.section = Section::Ending;
                return true;
            }
            Section::Ending => report(Rule::Ts3),
        }
        false
    }

    fn check_distances(&self, now: &Effects, report: &mut impl FnMut(Rule)) {
        let chip = self.version.traits();
        let (branches, thrsw, ldvary) =
            (now.branch.is_some(), now.signals(Signals::THRSW), now.signals(Signals::LDVARY));
        let (in_branch_slots, in_switch_slots) = (self.branch.next_within(3), self.switch.next_within(2));
        let writes_unifa = now.alu.writes(Magic::Unifa);
        let sfu_op = now.alu.add.op.peripheral() == Some(Peripheral::Sfu);
        let rotates = now.signals(Signals::ROTATE);
        report_if! { report;
            Br1 if in_branch_slots && branches;
            Br2 if in_branch_slots && thrsw;
            Br3 if in_switch_slots && branches;
            Br4 if self.uniform_branch.next_within(3) && now.stream_reads > 0;
            Br5 if in_branch_slots && writes_unifa;
            Br6 if self.unifa.next_within(3) && branches;
            Br7 if chip.sample_mask_lags && self.after_setmsf && now.branches_on_sample_mask();
            Ts8 if in_switch_slots && if chip.has_magic_sfu { now.starts_magic_sfu() } else { sfu_op };
            Ts10 if (thrsw || in_switch_slots) && writes_unifa;
            Un2 if self.unifa.next_within(3) && now.signals(Signals::UNIFA_READS);
            Va2 if self.after_ldvary() && now.signals(Signals::IMPLICIT_LOADS);
            Va3 if self.after_ldvary() && now.targets[..3].contains(&self.version.implicit_dest());
            Va5 if chip.varyings_before_switch && in_switch_slots && ldvary;
            Va6 if !chip.varyings_before_switch && self.switch == Ago(1) && ldvary;
            Va9 if self.ldvary.next_within(2) && branches;
            Sf1 if self.after_magic_sfu && now.reads.contains(Acc::R4);
            Sf2 if self.after_magic_sfu && (now.writes.contains(Acc::R4) || now.starts_magic_sfu());
            Ro1 if rotates && self.previous_writes.intersects(Registers::read_by(now.alu.mul.sources().iter().copied()));
            Ro2 if rotates && now.alu.rotation == SmallImm::ZERO && self.previous_writes.contains(Acc::R5);
        }
    }

    /// The next thread's payload arrives while the last three instructions run.
    fn check_ending(&self, now: &Effects, report: &mut impl FnMut(Rule)) {
        const PAYLOAD_42: u64 = 0b0111;
        const PAYLOAD_71: u64 = 0b1100;
        let at_thrsw = self.switch == Ago(0);
        match self.version {
            Version::V42 => report_if! { report;
                End2 if now.writes.rf != 0;
                End3 if now.reads.rf & PAYLOAD_42 != 0;
                End9 if self.at_switch() && now.runs(Op::Tmuwt);
                End10 if now.runs(Op::Vpmwt);
            },
            Version::V71 => report_if! { report;
                End4 if at_thrsw && now.ops().iter().any(|op| matches!(op.dest, Dest::Rf(_)));
                End5 if (now.reads.rf | now.writes.rf) & PAYLOAD_71 != 0;
            },
        }
        report_if! { report;
            End6 if !at_thrsw && now.stream_reads > 0;
            End7 if now.signals(Signals::LDVARY);
        }
    }
}
