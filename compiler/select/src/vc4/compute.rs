//! What a compute program does with the units that the QPUs share: the VPM, its DMA, the mutex and the semaphores.

use super::{Vc4, input};
use crate::selector::Selector;
use qpuc_ir::{Value, Vc4Op};
use qpuc_isa::vc4::{Input, Magic, Semaphore};
use qpuc_mir::{Dst, GroupKind, Inst, Src, UniformWord};

impl Selector<'_, Vc4> {
    pub(super) fn shared_unit(&mut self, value: Value, op: Vc4Op, args: &[Value]) -> Option<()> {
        let mut write = |port| Inst::mov(Dst::Port(port), args.first().map_or(Src::constant(0), |&arg| self.src(arg)));
        let wait = |port| Inst::mov(Dst::None, input(port));
        let inst = match op {
            Vc4Op::Lock => wait(Input::MutexAcquire),
            Vc4Op::Unlock => write(Magic::MutexRelease),
            Vc4Op::ReadSetup => write(Magic::VpmReadSetup),
            Vc4Op::WriteSetup => write(Magic::VpmWriteSetup),
            Vc4Op::ReadVpm => Inst::mov(self.result(value), input(Input::Vpm)),
            Vc4Op::WriteVpm => write(Magic::Vpm),
            Vc4Op::StartLoad => write(Magic::DmaLoad),
            Vc4Op::StartStore => write(Magic::DmaStore),
            Vc4Op::WaitForLoad => wait(Input::DmaLoadWait),
            Vc4Op::WaitForStore => wait(Input::DmaStoreWait),
            Vc4Op::Acquire | Vc4Op::Release => {
                let semaphore =
                    Semaphore { number: self.function.constant(args[0])? as u8, acquire: op == Vc4Op::Acquire };
                Inst::mov(Dst::None, Src::Word(UniformWord::Semaphore(semaphore)))
            }
            _ => return None,
        };
        // Groups of this kind keep their order, and no lookup is outstanding across one.
        self.add(GroupKind::SampleMask, &[inst]);
        Some(())
    }

    /// A compute program has an invocation in every lane, so only a mask can make one inactive.
    pub(super) fn fill_masked(&mut self, value: Value, args: &[Value], mask: Option<Value>) {
        let source = self.src(args[0]);
        let Some(mask) = mask else {
            self.values[value].src = source;
            return;
        };
        let (prior, active) = (self.src(args[1]), self.test(mask));
        let write = Inst { prior, flags: active.holds(), ..Inst::mov(self.result(value), source) };
        self.add_tested(GroupKind::Pure, Some(&active), &[write]);
    }
}
