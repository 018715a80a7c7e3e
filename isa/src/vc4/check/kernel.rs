//! What Linux refuses. The GPU has no MMU, so the kernel proves, in one scan in address order, that a shader reads only
//! its own buffers. The proof is simple, and code must take the few shapes that it knows.

use super::{Rule, is_threaded};
use crate::rules::Ago;
use crate::vc4::{
    Acc, Alu, AluOp, Branch, Cond, Dest, Input, Instruction, LoadKind, Magic, Op, Operand, Pack, Reg, Signal, SmallImm,
    Unpack, Write, word,
};
use alloc::collections::{BTreeMap, BTreeSet};

const MAX_LOOKUP_WRITES: u8 = 4;

pub(super) fn check(code: &[Instruction], report: &mut impl FnMut(usize, Rule)) {
    let end = code.iter().position(|instruction| instruction.signal() == Signal::End).unwrap_or(code.len());
    let program = code.get(..=end + Instruction::SWITCH_DELAY_SLOTS).unwrap_or_else(|| {
        report(code.len().saturating_sub(1), Rule::K2);
        code
    });
    let (block_starts, threaded) = (check_branches(program, end, report), is_threaded(program));
    let mut scan = Scan::default();
    let mut switch = Ago::LONG;
    for (index, now) in program.iter().enumerate() {
        let report = &mut |rule| report(index, rule);
        let signal = now.signal();
        let mut named = now.reads().chain(now.writes().into_iter().filter_map(|write| write.dest.operand()));
        report_if! { report;
            K1 if signal == Signal::Breakpoint || signal.loads_tlb() && signal != Signal::LoadColor;
            K7 if switch.next_within(2) && (signal.switches() || now.as_branch().is_some());
            K8 if threaded && named.any(|operand| matches!(operand, Operand::Reg(reg) if reg.index() >= Reg::PER_FILE_THREADED));
        }
        if block_starts.contains(&index) {
            scan.start_block(report);
        }
        if now.as_branch().is_none() {
            scan.step(now, report);
        }
        switch.advance(signal.switches());
        if usize::from(switch.0) == Instruction::SWITCH_DELAY_SLOTS {
            scan.forget(|operand| matches!(operand, Operand::Acc(_)));
        }
    }
}

/// Returns every branch's target and fall-through.
fn check_branches(program: &[Instruction], end: usize, report: &mut impl FnMut(usize, Rule)) -> BTreeSet<usize> {
    let (mut block_starts, mut earliest) = (BTreeSet::new(), 2);
    for (index, branch) in program.iter().enumerate().filter_map(|(index, now)| Some((index, now.as_branch()?))) {
        let fall_through = index + 1 + Branch::DELAY_SLOTS;
        let target = branch.target_index(index).map(|target| usize::try_from(target).unwrap_or(usize::MAX));
        report_if! { |rule| report(index, rule);
            K4 if target.is_none() || branch.offset % Instruction::BYTES as i32 != 0 || branch.links != [Dest::Discard; 2];
            K5 if index < earliest;
            K6 if fall_through > end || target.is_some_and(|target| target >= program.len());
        }
        block_starts.extend(target.into_iter().chain([fall_through]));
        earliest = fall_through;
    }
    block_starts
}

/// What the kernel knows of a value.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Fact {
    Constant(u32),
    NotNegative,
    /// Not negative, and no more than a uniform.
    Clamped,
    /// It knew one of the above until a branch or a thread switch.
    Forgotten,
}

#[derive(Default)]
struct Scan {
    facts: BTreeMap<Operand, Fact>,
    /// The words of the uniform stream that have been read.
    uniforms: u32,
    /// The writes so far of each TMU's unfinished lookup.
    lookup_writes: [u8; 2],
    pointer_is_unknown: bool,
}

impl Scan {
    fn forget(&mut self, which: impl Fn(&Operand) -> bool) {
        self.facts.iter_mut().filter(|(operand, _)| which(operand)).for_each(|(_, fact)| *fact = Fact::Forgotten);
    }

    fn start_block(&mut self, report: &mut impl FnMut(Rule)) {
        report_if!(report; K12 if self.lookup_writes != [0; 2];);
        self.forget(|_| true);
        self.pointer_is_unknown = true;
    }

    /// The kernel goes by write addresses, whatever their conditions.
    fn step(&mut self, now: &Instruction, report: &mut impl FnMut(Rule)) {
        let magics = now.writes().map(|write| write.dest.magic());
        report_if!(report; K9 if magics.iter().all(|magic| magic.and_then(Magic::tmu).is_some()););
        for (&alu, magic) in Alu::ALL.iter().zip(magics).filter_map(|(alu, magic)| Some((alu, magic?))) {
            let sum = sum_with_uniform(now, alu);
            match (magic, magic.tmu()) {
                (_, Some(tmu)) if magic.launches_lookup() && self.lookup_writes[tmu] == 0 => {
                    self.direct_read(now, sum, report);
                }
                (_, Some(tmu)) => self.texture_write(now, tmu, magic.launches_lookup(), report),
                (Magic::UniformPointer | Magic::UniformPointerB, _) => self.pointer_write(now, sum, report),
                (Magic::TmuNoSwap | Magic::HostInterrupt | Magic::TlbAlphaMask, _)
                | (Magic::DmaLoad | Magic::DmaStore | Magic::MutexRelease, _) => report(Rule::K3),
                _ => {}
            }
        }
        if now.reads_input(Input::Uniform) {
            self.take_uniform(report);
        }
        self.learn(now);
    }

    fn take_uniform(&mut self, report: &mut impl FnMut(Rule)) {
        report_if!(report; K16 if self.pointer_is_unknown;);
        self.uniforms += 1;
    }

    fn direct_read(&self, now: &Instruction, sum: Option<AluOp>, report: &mut impl FnMut(Rule)) {
        match sum.filter(|_| !has_immediate(now)).map(|sum| self.facts.get(&sum.operands[0])) {
            None => report(Rule::K13),
            Some(Some(Fact::Clamped)) => {}
            Some(Some(Fact::Forgotten)) => report(Rule::K15),
            Some(_) => report(Rule::K14),
        }
    }

    fn texture_write(&mut self, now: &Instruction, tmu: usize, launches: bool, report: &mut impl FnMut(Rule)) {
        // The kernel looks at the read-address fields even where they are bits of a load immediate's value.
        let looks_like_uniform = matches!(now, Instruction::LoadImm(load)
            if word::RADDR.iter().any(|field| field.byte(load.value.into()) == Operand::UNIFORM.address()));
        report_if! { report;
            K10 if self.lookup_writes[tmu] >= MAX_LOOKUP_WRITES;
            K11 if now.reads_input(Input::Uniform) || looks_like_uniform;
        }
        self.lookup_writes[tmu] = if launches { 0 } else { self.lookup_writes[tmu].saturating_add(1) };
        self.take_uniform(report);
    }

    fn pointer_write(&mut self, now: &Instruction, sum: Option<AluOp>, report: &mut impl FnMut(Rule)) {
        let is_plain =
            |sum: &AluOp| sum.write == Write::to(Magic::UniformPointer.into()) && sum.unpacks == [Unpack::None; 2];
        match sum.filter(is_plain).and_then(|sum| self.facts.get(&sum.operands[0])) {
            Some(&Fact::Constant(offset)) => report_if!(report; K18 if offset != 4 * (self.uniforms + 1);),
            Some(Fact::Forgotten) => report(Rule::K15),
            _ => report(Rule::K17),
        }
        let signal = now.signal();
        let is_allowed =
            matches!(signal, Signal::None | Signal::UnlockScoreboard | Signal::LoadColor) || signal.tmu().is_some();
        report_if!(report; K19 if !is_allowed || has_immediate(now););
        self.pointer_is_unknown = false;
    }

    fn learn(&mut self, now: &Instruction) {
        let learnt = match now {
            Instruction::LoadImm(load) => load.writes.map(|write| {
                (load.kind == LoadKind::Word && write.pack == Pack::None).then_some(Fact::Constant(load.value))
            }),
            Instruction::Alu(alu) => [self.clamp(&alu.add), None],
            Instruction::Branch(_) => [None; 2],
        };
        for (write, fact) in now.writes().into_iter().zip(learnt) {
            let is_tracked = |operand: &Operand| *operand != Acc::R5.into();
            let Some(operand) = write.dest.operand().filter(is_tracked) else { continue };
            match fact.filter(|_| write.cond == Cond::Always) {
                Some(fact) => self.facts.insert(operand, fact),
                None => self.facts.remove(&operand),
            };
        }
    }

    fn clamp(&self, op: &AluOp) -> Option<Fact> {
        match (op.op, op.operands) {
            (Op::Max, operands) if operands.contains(&SmallImm::ZERO.into()) => Some(Fact::NotNegative),
            (Op::Min, [value, Operand::UNIFORM]) => match self.facts.get(&value)? {
                Fact::NotNegative => Some(Fact::Clamped),
                Fact::Forgotten => Some(Fact::Forgotten),
                _ => None,
            },
            _ => None,
        }
    }
}

/// The op on `alu`, if that is the add ALU and it adds a uniform, as its second operand, to something.
fn sum_with_uniform(now: &Instruction, alu: Alu) -> Option<AluOp> {
    now.as_alu()
        .map(|now| now.add)
        .filter(|op| alu == Alu::Add && op.op == Op::Add && op.operands[1] == Operand::UNIFORM)
}

fn has_immediate(now: &Instruction) -> bool {
    now.as_alu().is_some_and(|alu| alu.has_immediate())
}
