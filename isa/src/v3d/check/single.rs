//! The rules about one instruction by itself.

use super::Rule;
use super::effects::Effects;
use crate::v3d::peripheral::Conflict;
use crate::v3d::{Dest, EncodeError, Instruction, Magic, Op, Pack, Peripheral, Signals, Version};

pub(super) fn check(
    instruction: &Instruction,
    now: &Effects,
    version: Version,
    four_way: bool,
    report: &mut impl FnMut(Rule),
) {
    if let Err(error) = instruction.encode(version) {
        report(encoding_rule(error, version));
    }
    match now.alu.peripherals().conflict(version) {
        Some(Conflict::Per1) => report(Rule::Per1),
        Some(Conflict::Per2) => report(Rule::Per2),
        Some(Conflict::Per3) => report(Rule::Per3),
        Some(Conflict::Per4) => report(Rule::Per4),
        None => {}
    }

    let (alu, ops, targets) = (&now.alu, now.ops(), now.targets);
    let repeats = |index: usize| targets[index] != Dest::Discard && targets[..index].contains(&targets[index]);
    report_if! { report;
        Enc6 if !version.has_accumulators() && alu.writes(Magic::Rep);
        Enc7 if four_way && (now.reads.rf | now.writes.rf) >> 32 != 0;
        Enc8 if alu.add.op.needs_register_dest() && !matches!(alu.add.dest, Dest::Rf(_));
        Enc9 if (1..targets.len()).any(repeats);
        Enc10 if ops.iter().any(|op| op.pack != Pack::None && op.dest.magic().is_some());
        Per6 if alu.signal_dest.magic().is_some_and(|magic| magic != Magic::Unifa);
        Un1 if now.stream_reads + usize::from(now.signals(Signals::UNIFA_READS)) > 1;
        Un4 if now.any_conditional(|op| op.dest == Dest::Magic(Magic::Unifa));
        Va4 if now.signals(Signals::LDVARY) && alu.signal_dest == version.implicit_dest();
        Mu2 if now.any_conditional(|op| op.op == Op::Multop);
        Tl11 if now.any_conditional(|op| op.dest.peripheral() == Some(Peripheral::TlbWrite));
        Vp4 if now.any_conditional(|op| matches!(op.op, Op::Stvpmv | Op::Stvpmp));
    }
}

fn encoding_rule(error: EncodeError, version: Version) -> Rule {
    match error {
        EncodeError::FlagsWithSignalDest => Rule::Enc2,
        EncodeError::FlagPair => Rule::Enc3,
        EncodeError::TooManyReads => Rule::Enc4,
        EncodeError::TooManyImmediates => Rule::Enc5,
        EncodeError::SignalsWithImmediate(_) if version.traits().immediate_per_operand => Rule::Enc5,
        EncodeError::NoSuchDest(_) => Rule::Enc6,
        EncodeError::NeedsRegister(_) => Rule::Enc8,
        _ => Rule::Enc1,
    }
}
