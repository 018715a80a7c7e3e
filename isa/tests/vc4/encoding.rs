//! Words and instructions: golden files of every form, and round trips of random words.

use goldenfile::Mint;
use proptest::prelude::{any, prop_assert_eq, proptest};
use proptest::sample::select;
use qpuc_isa::vc4::{
    Acc, Alu, AluInstruction, AluOp, Branch, BranchCond, Cond, Dest, File, Flag, Input, Instruction, LoadImm, LoadKind,
    Magic, Op, Operand, Pack, Reg, Rotation, Semaphore, Signal, SmallImm, Unpack, Write, assemble,
};
use std::io::Write as _;

fn reg(file: File, index: u8) -> Reg {
    Reg::new(file, index).unwrap()
}

fn simple(op: Op) -> AluOp {
    let (dest, a, b) = (reg(File::A, 3).into(), reg(File::A, 1).into(), reg(File::B, 2).into());
    [AluOp::NOP, AluOp::unary(op, dest, a), AluOp::binary(op, dest, a, b)][op.operand_count()]
}

fn alone(alu: Alu, op: AluOp) -> AluInstruction {
    let mut instruction = AluInstruction::NOP;
    *instruction.op_mut(alu) = op;
    instruction
}

fn on_each_alu(op: impl Fn(Alu) -> AluOp) -> [AluInstruction; 2] {
    [Alu::Add, Alu::Mul].map(|alu| alone(alu, op(alu)))
}

/// Pins the word of each candidate that has one, and checks that the word and its text both lead back to it.
fn pin<I: Into<Instruction>>(name: &str, candidates: impl IntoIterator<Item = I>) {
    let mut mint = Mint::new("tests/golden");
    let mut file = mint.new_goldenfile(format!("{name}.vc4.txt")).unwrap();
    for instruction in candidates.into_iter().map(Into::into) {
        let Ok(word) = instruction.encode() else { continue };
        assert_eq!(Instruction::decode(word), Ok(instruction));
        assert_eq!(assemble(&instruction.to_string()), Ok(vec![word]), "{instruction}");
        writeln!(file, "{word:#018x}  {instruction}").unwrap();
    }
}

#[test]
fn every_op_pack_and_unpack() {
    let ops = Op::ALL.iter().flat_map(|&op| on_each_alu(|_| simple(op)));
    let copy = |alu, write| AluOp { write, ..AluOp::mov(alu, Dest::Discard, Acc::R1.into()) };
    let packs = (Pack::ALL.iter())
        .flat_map(|&pack| on_each_alu(|alu| copy(alu, Write { pack, ..Write::to(reg(File::A, 3).into()) })));
    let unpacks = Unpack::ALL.iter().flat_map(|&unpack| {
        let sources = [reg(File::A, 1).into(), Acc::R4.into()];
        sources.map(|source| AluOp { unpacks: [unpack; 2], ..AluOp::mov(Alu::Add, Acc::R0.into(), source) })
    });
    pin("ops", ops.chain(packs).chain(unpacks.map(|op| alone(Alu::Add, op))));
}

#[test]
fn every_condition_and_flag_write() {
    let conditional = |&cond| {
        on_each_alu(|_| {
            let op = simple(Op::V8adds);
            AluOp { write: Write { cond, ..op.write }, ..op }
        })
    };
    let all = Cond::ALL.iter().flat_map(conditional);
    pin("flags", all.flat_map(|plain| [plain, AluInstruction { sets_flags: true, ..plain }]));
}

#[test]
fn every_signal_and_rotation() {
    let signals = Signal::ALL.iter().map(|&signal| AluInstruction { signal, ..AluInstruction::NOP });
    let copy = alone(Alu::Mul, AluOp::mov(Alu::Mul, Acc::R0.into(), Acc::R1.into()));
    let rotations =
        (0..16).map(|lanes| AluInstruction { rotation: Rotation::by(lanes).or(Some(Rotation::BY_R5)), ..copy });
    let unselected =
        [[Some(Operand::UNIFORM), None], [None, Some(Input::Varying.into())], [None, Some(SmallImm::ZERO.into())]];
    pin("signals", signals.chain(rotations).chain(unselected.map(|unselected| AluInstruction { unselected, ..copy })));
}

fn small_immediates() -> Vec<u32> {
    let floats = (0..8).chain(-8..0).map(|n| 2f32.powi(n).to_bits());
    (0..16).chain(-16..0).map(|n: i32| n as u32).chain(floats).collect()
}

#[test]
fn every_destination_and_operand() {
    let dests = Acc::ALL.iter().copied().map(Dest::Acc).chain(Magic::ALL.iter().copied().map(Dest::Magic));
    let writes = dests.chain([Dest::Discard, reg(File::B, 31).into()]).map(|dest| (dest, Acc::R0.into()));
    let immediates = small_immediates().into_iter().map(|bits| SmallImm::from_bits(bits).unwrap().into());
    let inputs = Input::ALL.iter().copied().map(Operand::Input);
    let reads = Acc::ALL.iter().copied().map(Operand::Acc).chain(inputs).chain(immediates);
    let moves = writes.chain(reads.map(|read| (Acc::R0.into(), read)));
    pin("operands", moves.map(|(dest, read)| alone(Alu::Add, AluOp::mov(Alu::Add, dest, read))));
}

#[test]
fn every_load_immediate_form() {
    let plain = LoadImm::word(Acc::R1.into(), 0x3fc0_0013);
    let mul = Write { dest: reg(File::A, 2).into(), cond: Cond::CarrySet, pack: Pack::HighHalfSat };
    let kinds = LoadKind::ALL.iter().map(|&kind| LoadImm { kind, ..plain });
    let floats = [f32::NAN, f32::NEG_INFINITY].map(|float| LoadImm { value: float.to_bits(), ..plain });
    let others = [
        LoadImm { writes: [plain.writes[0], mul], sets_flags: true, ..plain },
        Semaphore { number: 9, acquire: true }.into(),
    ];
    pin("loads", kinds.chain(floats).chain(others));
}

#[test]
fn every_branch_form() {
    let plain = Branch::between(BranchCond::Always, 6, 5);
    let others = [
        Branch { relative: false, offset: 0x1230, ..plain },
        Branch { register: Some(reg(File::A, 6)), ..plain },
        Branch { links: [reg(File::B, 7).into(), Acc::R1.into()], ..plain },
    ];
    pin("branches", BranchCond::ALL.iter().map(|&cond| Branch { cond, ..plain }).chain(others));
}

#[test]
fn the_idle_word_is_the_known_one() {
    assert_eq!(Instruction::NOP.encode(), Ok(0x1000_09e7_009e_7000));
}

#[test]
fn small_immediates_are_exactly_the_listed_bit_patterns() {
    let listed = small_immediates();
    for &bits in &listed {
        for near in [bits, bits.wrapping_add(1), bits.wrapping_sub(1), bits ^ 1 << 31, bits ^ 1 << 23, bits ^ 1 << 27] {
            assert_eq!(SmallImm::from_bits(near).map(SmallImm::bits), listed.contains(&near).then_some(near));
        }
    }
    assert_eq!(Rotation::by(3).unwrap().immediate().bits() as i32, -13);
}

#[test]
fn modifiers_say_what_they_do() {
    assert_eq!(Cond::when(Flag::Negative, false), Cond::NegativeClear);
    assert_eq!(Cond::CarrySet.inverse().test(), Some((Flag::Carry, false)));
    assert_eq!(BranchCond::any(Flag::Carry, true), BranchCond::AnyCarrySet);
    assert_eq!(BranchCond::all(Flag::Negative, false).test(), Some((Flag::Negative, false)));
    let masks = [Pack::Saturate, Pack::HighHalfSat, Pack::Unorms, Pack::Unorm2, Pack::Byte3Sat].map(Pack::mask);
    assert_eq!(masks, [u32::MAX, 0xffff_0000, u32::MAX, 0x00ff_0000, 0xff00_0000]);

    let lanes =
        |kind| [0, 1, 2, 3].map(|lane| LoadImm { kind, ..LoadImm::word(Dest::Discard, 0xc_000a) }.lane(lane) as i32);
    assert_eq!([LoadKind::SignedLanes, LoadKind::UnsignedLanes].map(lanes), [[0, 1, -2, -1], [0, 1, 2, 3]]);
}

/// Few enough that the two ports often carry the same thing.
const READ_ADDRESSES: [u64; 9] = [1, 31, 32, 35, 38, 39, 42, 48, 51];

proptest! {
    #![proptest_config(crate::seeded(30_000))]

    #[test]
    fn a_word_keeps_its_meaning_through_encoding_and_text(
        bits in any::<u64>(),
        ports in proptest::option::of([select(&READ_ADDRESSES[..]), select(&READ_ADDRESSES[..])]),
    ) {
        let word = ports.map_or(bits, |[a, b]| bits & !0x00ff_f000 | a << 18 | b << 12);
        if let Ok(instruction) = Instruction::decode(word) {
            let (canonical, text) = (instruction.encode().unwrap(), instruction.to_string());
            prop_assert_eq!(Instruction::decode(canonical).unwrap().encode(), Ok(canonical));
            prop_assert_eq!(Instruction::decode(canonical).unwrap().to_string(), text.clone());
            prop_assert_eq!(Instruction::decode(assemble(&text).unwrap()[0]).unwrap().to_string(), text);
        }
    }
}
