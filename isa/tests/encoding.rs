//! Words and instructions: golden files of every form, and round trips of random words.

use goldenfile::Mint;
use proptest::prelude::{any, prop_assert_eq, proptest};
use qpuc_isa::v3d::{
    Acc, Alu, AluInstruction, AluOp, Branch, BranchCond, CodeTarget, Cond, Dest, FlagTest, FlagUpdate, FlagUse,
    IgnoredLanes, Instruction, Magic, Op, Operand, Pack, Rf, Signals, SmallImm, UniformTarget, Unpack, Version,
    assemble,
};
use std::io::Write;

fn rf(index: u8) -> Rf {
    Rf::new(index).unwrap()
}

fn simple(op: Op) -> AluOp {
    let dest = if op.has_result() { rf(3).into() } else { Dest::Discard };
    AluOp::new(op, dest, &[rf(1).into(), rf(2).into()][..op.operand_count()])
}

fn alone(alu: Alu, op: AluOp) -> AluInstruction {
    let mut instruction = AluInstruction::NOP;
    *instruction.op_mut(alu) = op;
    instruction
}

/// Pins the word of each candidate that has one, and checks that the word and its text both lead back to it.
fn pin<I: Into<Instruction>>(name: &str, candidates: impl Fn(Version) -> Vec<I>) {
    let mut mint = Mint::new("tests/golden");
    for (version, target) in [(Version::V42, "v3d42"), (Version::V71, "v3d71")] {
        let mut file = mint.new_goldenfile(format!("{name}.{target}.txt")).unwrap();
        for word in candidates(version).into_iter().filter_map(|candidate| candidate.into().encode(version).ok()) {
            let decoded = Instruction::decode(word, version).unwrap();
            let text = decoded.display(version).to_string();
            assert_eq!(decoded.encode(version), Ok(word), "{text}");
            assert_eq!(assemble(&text, version), Ok(vec![word]), "{text}");
            writeln!(file, "{word:#018x}  {}", text.split_whitespace().collect::<Vec<_>>().join(" ")).unwrap();
        }
    }
}

#[test]
fn every_op_with_each_modifier() {
    pin("ops", |_| {
        let mut all = Vec::new();
        for (&alu, op) in Alu::ALL.iter().flat_map(|alu| Op::ALL.iter().map(move |&op| (alu, simple(op)))) {
            let packed = Pack::ALL.iter().map(|&pack| AluOp { pack, ..op });
            let unpacks = Unpack::ALL[1..].iter().flat_map(|&unpack| [[unpack, Unpack::None], [Unpack::None, unpack]]);
            all.extend(packed.chain(unpacks.map(|unpacks| AluOp { unpacks, ..op })).map(|op| alone(alu, op)));
        }
        all
    });
}

#[test]
fn every_signal_combination() {
    pin("signals", |_| {
        let with_immediate = AluOp::new(Op::Add, rf(3).into(), &[rf(1).into(), SmallImm::ZERO.into()]);
        let instructions = |signals: Signals| {
            let signal_dest = if signals.has_dest() { rf(9).into() } else { Dest::Discard };
            [AluOp::NOP, with_immediate].map(|add| AluInstruction { add, signals, signal_dest, ..AluInstruction::NOP })
        };
        (0..=Signals::all().bits()).map(Signals::from_bits_retain).flat_map(instructions).collect()
    });
}

fn flag_uses() -> Vec<FlagUse> {
    let updates =
        FlagTest::ALL.iter().flat_map(|&test| FlagUpdate::ALL.iter().map(move |&how| FlagUse::Update(how, test)));
    let conds = Cond::ALL.iter().copied().map(FlagUse::If);
    [FlagUse::None]
        .into_iter()
        .chain(conds)
        .chain(FlagTest::ALL.iter().copied().map(FlagUse::Push))
        .chain(updates)
        .collect()
}

fn with_flags(add: FlagUse, mul: FlagUse) -> AluInstruction {
    let (add, mul) =
        (AluOp { flags: add, ..simple(Op::Sub) }, AluOp { flags: mul, dest: Dest::Discard, ..simple(Op::Add) });
    AluInstruction { add, mul, ..AluInstruction::NOP }
}

#[test]
fn every_condition_and_flag_write() {
    pin("flags", |_| {
        flag_uses().into_iter().flat_map(|add| flag_uses().into_iter().map(move |mul| with_flags(add, mul))).collect()
    });
}

#[test]
fn every_destination_and_immediate() {
    pin("operands", |_| {
        let dests = Acc::ALL.iter().copied().map(Dest::Acc).chain(Magic::ALL.iter().copied().map(Dest::Magic));
        let writes = dests.map(|dest| AluOp { dest, ..simple(Op::Not) });
        let immediates = (0..64).filter_map(SmallImm::from_code).map(Operand::Imm);
        let reads = Acc::ALL.iter().copied().map(Operand::Acc).chain(immediates);
        writes
            .chain(reads.map(|read| AluOp::new(Op::Not, rf(3).into(), &[read])))
            .map(|op| alone(Alu::Add, op))
            .collect()
    });
}

#[test]
fn every_branch_form() {
    pin("branches", |_| {
        let plain = Branch::to(CodeTarget::Relative(-40));
        let mut all = vec![Branch { link: true, ..plain }];
        for &cond in BranchCond::ALL {
            all.extend(IgnoredLanes::ALL.iter().map(|&ignored| Branch { cond, ignored, ..plain }));
        }
        for target in [CodeTarget::Absolute(0x8765_4320), plain.target, CodeTarget::Link, CodeTarget::Register(rf(7))] {
            let moves =
                [UniformTarget::Absolute, UniformTarget::Relative, UniformTarget::Link, UniformTarget::Register(rf(7))];
            all.extend(moves.map(|uniforms| Branch { target, uniforms: Some(uniforms), ..plain }));
        }
        all
    });
}

#[test]
fn the_idle_words_are_the_known_ones() {
    assert_eq!(Instruction::NOP.encode(Version::V42), Ok(0x3c00_3186_bb80_0000));
    assert_eq!(Instruction::NOP.encode(Version::V71), Ok(0x3800_3186_bb03_f000));
}

#[test]
fn no_two_ops_share_an_encoding() {
    for (&version, &alu, &op) in Version::ALL
        .iter()
        .flat_map(|v| Alu::ALL.iter().flat_map(move |alu| Op::ALL.iter().map(move |op| (v, alu, op))))
    {
        let unpacks = Unpack::ALL.iter().flat_map(|&a| Unpack::ALL.iter().map(move |&b| [a, b]));
        for (pack, unpacks) in unpacks.flat_map(|unpacks| Pack::ALL.iter().map(move |&pack| (pack, unpacks))) {
            let given = AluOp { pack, unpacks, ..simple(op) };
            let word = alone(alu, given).encode(version);
            assert_eq!(word.is_ok(), op.accepts(version, alu, pack, unpacks));
            if let Ok(word) = word {
                let decoded = *Instruction::decode(word, version).unwrap().as_alu().unwrap().op(alu);
                let exchanged = AluOp {
                    operands: [given.operands[1], given.operands[0]],
                    unpacks: [unpacks[1], unpacks[0]],
                    ..given
                };
                assert!(decoded == given || op.commutes() && decoded == exchanged, "{given:?} became {decoded:?}");
            }
        }
    }
}

#[test]
fn the_schedulers_queries_agree_with_the_encoder() {
    for (add, mul) in flag_uses().into_iter().flat_map(|add| flag_uses().into_iter().map(move |mul| (add, mul))) {
        assert_eq!(FlagUse::pair_is_encodable(add, mul), with_flags(add, mul).encode(Version::V42).is_ok());
    }
    let immediate = AluOp::new(Op::Add, rf(3).into(), &[SmallImm::ZERO.into(), rf(1).into()]);
    for signals in (0..=Signals::all().bits()).map(Signals::from_bits_retain) {
        for (&version, mul) in Version::ALL.iter().flat_map(|version| [(version, AluOp::NOP), (version, immediate)]) {
            let encodes = AluInstruction { mul, signals, ..AluInstruction::NOP }.encode(version).is_ok();
            assert_eq!(signals.is_encodable(version, !mul.is_nop()), encodes, "{signals:?}");
        }
    }
}

#[test]
fn small_immediates_are_exactly_the_listed_bit_patterns() {
    let listed: Vec<u32> =
        (0..16).chain(-16..0).map(|n: i32| n as u32).chain((-8..8).map(|n| 2f32.powi(n).to_bits())).collect();
    for (code, &bits) in (0..).zip(&listed) {
        assert_eq!(SmallImm::from_code(code).map(SmallImm::bits), Some(bits));
        for near in [bits, bits.wrapping_add(1), bits.wrapping_sub(1), bits ^ 1 << 31, bits ^ 1 << 23, bits ^ 1 << 27] {
            assert_eq!(SmallImm::from_bits(near).map(SmallImm::bits), listed.contains(&near).then_some(near));
        }
    }
}

/// Two ports can name one register, which is the only way to spell these; they encode as their twins.
fn is_descending_op_of_one_value(instruction: &Instruction) -> bool {
    instruction.as_alu().is_some_and(|AluInstruction { add, .. }| {
        matches!(add.op, Op::Fmax | Op::Faddnf) && add.operands[0] == add.operands[1]
    })
}

proptest! {
    #![proptest_config(crate::seeded(30_000))]

    #[test]
    fn a_word_keeps_its_meaning_through_encoding_and_text(bits in any::<u64>(), as_branch in any::<bool>()) {
        let word = if as_branch { bits & 0x00ff_ffff_ffe3_ffc0 | 2 << 56 } else { bits };
        for &version in Version::ALL {
            let Ok(instruction) = Instruction::decode(word, version) else { continue };
            let canonical = instruction.encode(version).unwrap();
            if !is_descending_op_of_one_value(&instruction) {
                prop_assert_eq!(Instruction::decode(canonical, version), Ok(instruction));
            }
            prop_assert_eq!(assemble(&instruction.display(version).to_string(), version), Ok(vec![canonical]));
        }
    }
}
