//! Texture and image lookups.

use super::V3d;
use super::memory::Insts;
use crate::selector::Selector;
use arrayvec::ArrayVec;
use qpuc_ir::{Effects, EntityRef, Lookup, TmuRegister, Value};
use qpuc_isa::v3d::{FlagTest, FlagUse, Magic, Op as Qpu, Signals};
use qpuc_mir::{Action, Dst, Inst, MemoryEffect, Src, UniformWord};

/// `None` for a configuration word, which only `wrtmuc` may write.
fn register(register: TmuRegister) -> Option<Magic> {
    Some(match register {
        TmuRegister::Config | TmuRegister::Table => return None,
        TmuRegister::Data => Magic::Tmud,
        TmuRegister::T => Magic::Tmut,
        TmuRegister::R => Magic::Tmur,
        TmuRegister::Layer => Magic::Tmui,
        TmuRegister::Bias => Magic::Tmub,
        TmuRegister::Reference => Magic::Tmudref,
        TmuRegister::Offset => Magic::Tmuoff,
        TmuRegister::S => Magic::Tmus,
        TmuRegister::SCube => Magic::Tmuscm,
        TmuRegister::SFetch => Magic::Tmusf,
        TmuRegister::SLod => Magic::Tmuslod,
    })
}

impl Selector<'_, V3d<'_>> {
    /// `None` if a configuration word is in neither the uniform stream nor a table, or its tables are apart.
    pub(super) fn lookup(&mut self, value: Value, lookup: &Lookup, args: &[Value], mask: Option<Value>) -> Option<()> {
        let mut insts = Insts::new();
        let mut operands = lookup.registers.into_iter().zip(args.iter().copied()).peekable();
        let mut has_left_stream = false;
        while let Some((target, arg)) = operands.next() {
            match (target, self.values[arg].src) {
                (TmuRegister::Config, Src::Word(word)) => {
                    insts.push(Inst { config: Some(word), ..Inst::signal(Signals::WRTMUC, Dst::None) });
                }
                (TmuRegister::Table, _) if !has_left_stream => {
                    let mut entries = ArrayVec::<_, 2>::new();
                    let mut next = Some((target, arg));
                    while let Some((_, table)) = next {
                        let (_, offset) = operands.next_if(|operand| operand.0 == TmuRegister::Config)?;
                        entries.try_push([table, offset]).ok()?;
                        next = operands.next_if(|operand| operand.0 == TmuRegister::Table);
                    }
                    self.add_detours(value, &entries, &mut insts);
                    has_left_stream = true;
                }
                _ => insts.push(self.deliver(arg, Dst::Magic(register(target)?))),
            }
        }
        let effect = match lookup.effects {
            Effects::Writes => MemoryEffect::Writes,
            Effects::Reads => MemoryEffect::Reads,
            _ => MemoryEffect::None,
        };
        self.add_lookup(effect, insts, Some(value), mask);
        Some(())
    }

    /// Takes the uniform stream to each entry, a table and an offset, and then back.
    fn add_detours(&mut self, lookup: Value, entries: &[[Value; 2]], insts: &mut Insts) {
        let resumption = UniformWord::Resumption(lookup.index() as u32);
        let ((to_sum, sum), (to_back, back)) = (self.temporary(), self.temporary());
        insts.push(Inst::alu(Qpu::Add, to_sum, Src::Word(UniformWord::StreamAddress), Src::Word(resumption)));
        insts.push(Inst::alu(Qpu::And, to_back, sum, Src::constant(!7)));
        let mut detours = ArrayVec::<Inst, 2>::new();
        for (position, &[table, offset]) in entries.iter().enumerate() {
            let (to_entry, entry) = self.temporary();
            insts.push(Inst::alu(Qpu::Add, to_entry, self.src(offset), self.src(table)));
            self.out.whole_values.extend(entry.reg());
            let srcs = [entry, if position + 1 == entries.len() { back } else { Src::None }];
            let flags = FlagUse::Push(FlagTest::Zero);
            detours.push(Inst { srcs, flags, config: Some(resumption), ..Inst::new(Action::Detour, Dst::None) });
        }
        insts.extend(detours);
    }
}
