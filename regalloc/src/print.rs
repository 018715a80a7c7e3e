//! What each step leaves, as text. The instructions are spelled as `qpuc_mir::print` spells them.
//!
//! From pairing on, a line is one QPU instruction: what the add ALU does, what the mul ALU does, and the signals, with
//! semicolons between. A value that has its register is written `v7@rf3`.

use crate::allocation::{Allocation, Bundle, Operation, Read};
use crate::schedule::{batch::Orders, expand::Sequence, pair::Paired};
use alloc::string::{String, ToString};
use alloc::{format, vec::Vec};
use core::fmt::{Display, Formatter, Result};
use qpuc_isa::Family;
use qpuc_isa::v3d::{Dest, Signals};
use qpuc_mir::print::{Names, block_label, signal_names};
use qpuc_mir::{Function, Inst, Machine, Src, Vreg};

/// The width of each ALU's column.
const COLUMN: usize = 34;

pub(crate) struct AfterBatching<'a>(pub &'a Function, pub &'a Orders<'a>);

impl Display for AfterBatching<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> Result {
        let Self(function, orders) = self;
        function.write_blocks(f, &|f, id| function.write_groups(f, &orders[id]))
    }
}

impl Display for Sequence {
    fn fmt(&self, f: &mut Formatter<'_>) -> Result {
        self.function.write_blocks(f, &|f, id| self.insts[id].iter().try_for_each(|inst| writeln!(f, "    {inst}")))
    }
}

pub(crate) struct AfterPairing<'a>(pub &'a Sequence, pub &'a Paired, pub &'a Machine);

impl Display for AfterPairing<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> Result {
        let Self(sequence, paired, machine) = self;
        let names = |value: Vreg| name(value, paired.homes[value], machine);
        sequence.function.write_blocks(f, &|f, id| write_bundles(f, &paired.bundles[id], &names))
    }
}

pub(crate) struct AfterAssignment<'a>(pub &'a Allocation, pub &'a Machine);

impl Display for AfterAssignment<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> Result {
        let Self(allocation, machine) = self;
        let names = |value: Vreg| name(value, Some(allocation.homes[value]), machine);
        for &(value, home) in &allocation.payload {
            writeln!(f, "{} is given at launch", name(value, Some(home), machine))?;
        }
        for (id, block) in &allocation.blocks {
            writeln!(f, "{}", block_label(id, &block.phis, &names))?;
            write_bundles(f, &block.bundles, &names)?;
            for copy in &block.moves {
                writeln!(f, "    {} = mov {}", register(copy.to, machine), register(copy.from, machine))?;
            }
            writeln!(f, "    {}", block.transfer.text(&names))?;
        }
        Ok(())
    }
}

fn name(value: Vreg, home: Option<Dest>, machine: &Machine) -> String {
    match home {
        None | Some(Dest::Discard) => value.to_string(),
        Some(home) => format!("{value}@{}", register(home, machine)),
    }
}

/// As the chip's assembly spells it.
fn register(home: Dest, machine: &Machine) -> String {
    match (machine.family, home) {
        (Family::V3d(version), _) => home.display(version).to_string(),
        (Family::Vc4, Dest::Rf(number)) => qpuc_mir::vc4::register_at(number).to_string(),
        (Family::Vc4, Dest::Acc(accumulator)) => accumulator.to_string(),
        (Family::Vc4, Dest::Magic(peripheral)) => peripheral.to_string(),
        (Family::Vc4, Dest::Discard) => "-".into(),
    }
}

fn write_bundles(f: &mut Formatter<'_>, bundles: &[Bundle], names: Names<'_>) -> Result {
    for bundle in bundles {
        let [add, mul] = bundle.operations.map(|slot| slot.map_or("nop".into(), |it| inst_of(&it).text(names)));
        let mut line = format!("    {add:COLUMN$} ; {mul:COLUMN$}");
        for signal in signals(bundle, names) {
            line += &format!(" ; {signal}");
        }
        // A word that no signal loads configures a peripheral, or on VC4 is an operand.
        if let Some(word) = bundle.word {
            line += &format!(" [{word}]");
        }
        writeln!(f, "{}", line.trim_end())?;
        if bundle.ends_switch {
            writeln!(f, "    -- other threads run --")?;
        }
    }
    Ok(())
}

/// Each signal, with the values that it loads.
fn signals(bundle: &Bundle, names: Names<'_>) -> Vec<String> {
    let mut texts = Vec::new();
    for signal in bundle.signals.iter() {
        let mut results = Vec::from_iter(bundle.signal_dst.text(names).filter(|_| signal.has_dest()));
        results.extend(bundle.loaded.filter(|_| signal == Signals::LDUNIF).map(names));
        results.extend(bundle.late_result.filter(|_| signal == Signals::LDVARY).map(names));
        let name = signal_names(signal).concat();
        texts.push(if results.is_empty() { name } else { format!("{} = {name}", results.join(", ")) });
    }
    texts.extend(bundle.late_result.filter(|_| bundle.posts()).map(|result| format!("{} follows", names(result))));
    texts
}

fn inst_of(operation: &Operation) -> Inst {
    let Operation { action, dst, reads, unpacks, conversions, flags, prior } = *operation;
    let srcs = reads.map(|read| match read {
        Read::None => Src::None,
        Read::Value(value) => Src::Reg(value),
        Read::Immediate(immediate) => Src::constant(immediate.bits()),
        Read::Port(operand) => Src::Port(operand),
    });
    Inst { srcs, unpacks, conversions, flags, prior: prior.map_or(Src::None, Src::Reg), ..Inst::new(action, dst) }
}
