//! Gives the TMU a configuration word from an address that is known only at run time.
//!
//! Only `wrtmuc` is known to configure a texture lookup, and it reads the uniform stream. So a branch takes the stream
//! to the word, and another brings it back. Boards drop the low three bits of such an address, while the word and the
//! stream may each lie at any multiple of 4, so both trips end with a step over the word that may be in the way:
//!
//! ```text
//! and.pushz -, entry, 4
//! and entry, entry, -8
//! bu 0, entry
//! b.a0 8                  an entry at a multiple of 8 is already next
//! ldunifrf.entry
//! wrtmuc
//! bu 0, back              lands on the stream's words 4, 0 or, 4 bytes later, on the 0
//! bu 0, r:unif            either of them leads to the word after the 0
//! ```
//!
//! The stream still has a word for each instruction that reads one, so the 4 stands in the place of `wrtmuc`'s.

use crate::{Emitted, EncodeError, Homes};
use qpuc_isa::v3d::{
    AluInstruction, AluOp, Branch, BranchCond, CodeTarget, Dest, FlagTest, FlagUse, Instruction, Op, Rf, Signals,
    SmallImm, UniformTarget, Version,
};
use qpuc_mir::UniformWord;
use qpuc_regalloc::Read;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Detour {
    entry: Rf,
    /// `None` if another detour follows at once.
    back: Option<Rf>,
}

impl Detour {
    pub(super) fn new(reads: [Read; 2], homes: &Homes) -> Self {
        let register = |read: Read| match read.value().map(|vreg| homes[vreg]) {
            Some(Dest::Rf(register)) => register,
            _ => unreachable!("pairing keeps a detour's operands in the register file"),
        };
        Self { entry: register(reads[0]), back: (reads[1] != Read::None).then(|| register(reads[1])) }
    }

    /// `resumption` is the word that `back` was computed from, whose value is settled here.
    pub(super) fn append(
        self,
        resumption: Option<UniformWord>,
        version: Version,
        out: &mut Emitted,
    ) -> Result<(), EncodeError> {
        let Self { entry, back } = self;
        let and = |dest, mask: i32, flags| {
            let mask = SmallImm::from_bits(mask as u32).expect("the mask is small");
            let add = AluOp { flags, ..AluOp::new(Op::And, dest, &[entry.into(), mask.into()]) };
            Instruction::from(AluInstruction { add, ..AluInstruction::NOP })
        };
        let signal =
            |signals, signal_dest| Instruction::from(AluInstruction { signals, signal_dest, ..AluInstruction::NOP });
        let move_stream = |to| Instruction::from(Branch { uniforms: Some(to), ..Branch::to(CodeTarget::Relative(0)) });
        let skip_one = Branch { cond: BranchCond::A0, ..Branch::to(CodeTarget::Relative(Instruction::BYTES as i32)) };
        let there = [
            and(Dest::Discard, 4, FlagUse::Push(FlagTest::Zero)),
            and(entry.into(), -8, FlagUse::None),
            move_stream(UniformTarget::Register(entry)),
            skip_one.into(),
            signal(Signals::LDUNIFRF, entry.into()),
            signal(Signals::WRTMUC, Dest::Discard),
        ];
        let home = back.into_iter().flat_map(|back| [UniformTarget::Register(back), UniformTarget::Relative]);
        for instruction in there.into_iter().chain(home.map(move_stream)) {
            out.words.push(instruction.encode(version)?);
            if instruction.as_branch().is_some() {
                out.words.extend([Instruction::NOP.encode(version)?; Branch::DELAY_SLOTS]);
                out.nops += Branch::DELAY_SLOTS as u32;
            }
        }

        out.stream.extend([UniformWord::Constant(0), UniformWord::Constant(4)]);
        if back.is_some() {
            let offset = UniformWord::Constant(4 * out.stream.len() as u32);
            *out.stream.iter_mut().rfind(|word| Some(**word) == resumption).expect("`back` was computed") = offset;
            out.stream.push(UniformWord::Constant(0));
        }
        Ok(())
    }
}
