//! Runs the worked examples that open the steps of scheduling, so that they stay true.

use super::expand::Sequence;
use super::{batch, expand, order, pair, prioritise};
use crate::pressure::Pressure;
use crate::webs::Webs;
use alloc::{string::String, vec::Vec};
use qpuc_isa::v3d::{Dest, Magic, Op, Rf, Signals};
use qpuc_mir::{
    Action, Block, BlockId, Dst, EntityRef, Function, GroupKind, Inst, Liveness, Machine, MemoryEffect, Src, Transfer,
    Vreg,
};

/// The examples call their values by letters.
fn value(letter: char) -> Vreg {
    Vreg::new(usize::from(letter as u8 - b'a'))
}

fn letter(vreg: Vreg) -> char {
    char::from(b'a' + vreg.index() as u8)
}

fn alu(op: Op, result: char, first: char, second: char) -> Inst {
    Inst::alu(op, Dst::Reg(value(result)), Src::Reg(value(first)), Src::Reg(value(second)))
}

/// The letters of the values that the instructions write, with `|` for a thread switch.
fn results<'a>(insts: impl IntoIterator<Item = &'a Inst>) -> String {
    let result = |inst: &Inst| match inst.action {
        Action::Switch { .. } => Some('|'),
        _ => inst.dst.reg().map(letter),
    };
    insts.into_iter().filter_map(result).collect()
}

/// A function of one block, and the values that enter and leave that.
struct Example {
    function: Function,
    liveness: Liveness,
    block: BlockId,
}

impl Example {
    /// The entering values are in the first registers, and so on VC4 in files A and B by turns.
    fn new(entering: &str, leaving: &str) -> Self {
        let mut function = Function { vreg_count: value('z').index() + 1, ..Function::default() };
        function.payload = entering.chars().map(value).zip((0..).map(Rf::from_field)).collect();
        let block =
            Block { phis: Vec::new(), groups: Vec::new(), transfer: Transfer::End, loop_depth: 0, runs_once: true };
        let block = function.blocks.push(block);
        let mut liveness = Liveness::of_groups(&function);
        liveness.live_in[block] = entering.chars().map(value).collect();
        liveness.live_out[block] = leaving.chars().map(value).collect();
        Self { function, liveness, block }
    }

    fn group(&mut self, kind: GroupKind, insts: &[Inst]) {
        let group = self.function.add_group(kind, insts);
        self.function.blocks[self.block].groups.push(group);
    }

    fn lookup(&mut self, result: char, address: char) {
        let launch = Inst::mov(Dst::Magic(Magic::Tmua), Src::Reg(value(address)));
        self.group(
            GroupKind::Lookup(MemoryEffect::None),
            &[launch, Inst::signal(Signals::LDTMU, Dst::Reg(value(result)))],
        );
    }

    fn store(&mut self, stored: char) {
        let store = Inst::alu(Op::Stvpmv, Dst::None, Src::constant(0), Src::Reg(value(stored)));
        self.group(GroupKind::VpmStore { row: Some(0) }, &[store]);
    }

    fn sequence(&self, insts: &[Inst]) -> (Sequence, Webs) {
        let sequence = Sequence {
            function: self.function.clone(),
            insts: [insts.to_vec()].into_iter().collect(),
            starts_in_final_section: true,
            early_scoreboard: false,
        };
        (sequence, Webs::of(&self.function, |_| insts.iter(), |_, _| false))
    }

    /// Each bundle's results, from the add ALU and the mul ALU. One that is in an accumulator is a capital.
    fn pair(&self, insts: &[Inst], machine: &Machine) -> Vec<String> {
        let (mut sequence, webs) = self.sequence(insts);
        // The last bundles of a thread have rules of their own.
        sequence.function.blocks[self.block].transfer = Transfer::Jump { target: self.block, args: Vec::new() };
        let paired = pair::pair(&sequence, &self.liveness, &webs, machine, machine.fewest_threads).unwrap();
        let name = |result: Option<Vreg>| match result {
            Some(vreg) if matches!(paired.homes[vreg], Some(Dest::Acc(_))) => letter(vreg).to_ascii_uppercase(),
            Some(vreg) => letter(vreg),
            None => '-',
        };
        let bundles = paired.bundles[self.block].iter();
        bundles
            .map(|bundle| {
                bundle.operations.iter().map(|operation| name(operation.and_then(|it| it.dst.reg()))).collect()
            })
            .collect()
    }
}

#[test]
fn ordering_computes_values_on_demand() {
    let mut example = Example::new("", "");
    for (offset, result) in (0..).zip("abcd".chars()) {
        example
            .group(GroupKind::Stream { base: 0, offset }, &[Inst::signal(Signals::LDUNIFARF, Dst::Reg(value(result)))]);
    }
    for inst in [alu(Op::Fadd, 'e', 'a', 'b'), alu(Op::Fadd, 'f', 'c', 'd'), alu(Op::Fmul, 'g', 'e', 'f')] {
        example.group(GroupKind::Pure, &[inst]);
    }
    example.store('g');
    let Example { mut function, liveness, block } = example;
    assert_eq!(Pressure::new(&function).measure(&function, &liveness, block, &function.blocks[block].groups), 4);

    // With few registers, even this block is worth reordering.
    let mut machine = Machine::V3D42;
    machine.first_register = machine.registers(machine.most_threads) - 10;
    assert_eq!(order::order(&mut function, &liveness, &machine), 3);
    assert_eq!(results(function.blocks[block].groups.iter().flat_map(|group| function.insts_of(group))), "abecdfg");
}

#[test]
fn batching_shares_a_switch_unless_one_lookup_needs_the_other() {
    let expanded = |source_of_v: char, limit: u32| {
        let mut example = Example::new("u", "");
        example.lookup('s', 'u');
        example.group(GroupKind::Pure, &[alu(Op::Fmul, 'x', 's', 's')]);
        let next = Inst::alu(Op::Add, Dst::Reg(value('v')), Src::Reg(value(source_of_v)), Src::constant(1));
        example.group(GroupKind::Pure, &[next]);
        example.lookup('t', 'v');
        example.group(GroupKind::Pure, &[alu(Op::Fadd, 'y', 'x', 't')]);
        example.store('y');
        let (machine, threads) = (&Machine::V3D42, Machine::V3D42.most_threads);
        let orders = batch::batch(&example.function, &example.liveness, machine, threads, limit);
        results(&expand::expand(&example.function, &orders, machine, threads).0.insts[example.block])
    };
    assert_eq!(expanded('u', 30), "v|stxy");
    assert_eq!(expanded('s', 30), "|sxv|ty");
    assert_eq!(expanded('u', 2), "|sxv|ty", "there is no register to spare");
}

#[test]
fn prioritising_starts_the_longest_chain_first() {
    let example = Example::new("pq", "d");
    let recip = Inst::alu(Op::Recip, Dst::Reg(value('b')), Src::Reg(value('p')), Src::None);
    let insts = [alu(Op::Fadd, 'a', 'p', 'q'), recip, alu(Op::Fmul, 'c', 'b', 'b'), alu(Op::Fadd, 'd', 'a', 'c')];
    let (mut sequence, webs) = example.sequence(&insts);
    prioritise::prioritise(&mut sequence, &example.liveness, &webs, &Machine::V3D42, 29);
    assert_eq!(results(&sequence.insts[example.block]), "bacd");
}

#[test]
fn pairing_moves_an_independent_instruction_up() {
    let insts = [alu(Op::Fadd, 'x', 'a', 'b'), alu(Op::Fsub, 'y', 'x', 'a'), alu(Op::Fmul, 'z', 'a', 'b')];
    assert_eq!(Example::new("ab", "yz").pair(&insts, &Machine::V3D42), ["xz", "y-"]);
}

#[test]
fn v3d_spares_a_read_port_with_an_accumulator() {
    let insts = [alu(Op::Fadd, 'x', 'a', 'b'), alu(Op::Fmul, 'y', 'c', 'c'), alu(Op::Fadd, 'z', 'x', 'd')];
    assert_eq!(Example::new("abcd", "yz").pair(&insts, &Machine::V3D42), ["X-", "zy"]);
    assert_eq!(Example::new("abcd", "yz").pair(&insts, &Machine::V3D71), ["xy", "z-"]);
}

#[test]
fn vc4_reads_a_fresh_value_from_an_accumulator() {
    let insts = [alu(Op::Fadd, 'x', 'a', 'b'), alu(Op::Fmul, 'y', 'x', 'b'), alu(Op::Fmul, 'z', 'a', 'b')];
    assert_eq!(Example::new("ab", "yz").pair(&insts, &Machine::VC4), ["Xz", "-y"]);
}
