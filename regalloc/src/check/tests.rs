//! Plants faults in what the spiller really makes.

use super::{check_relief, scratch::Access};
use crate::spill;
use alloc::{vec, vec::Vec};
use qpuc_isa::v3d::{FlagTest, FlagUse, Magic, Op};
use qpuc_mir::{
    Block, BlockId, Dst, EntityRef, Function, GroupKind, Inst, Liveness, Machine, MemoryEffect, Src, Test, Transfer,
    Vote, Vreg,
};

const CARRIED: usize = 12;

/// A loop whose phis each become their sum with the next, and are all written out after it.
fn crowded_loop() -> Function {
    let mut function = Function::default();
    let [starts, phis, sums] = [(); 3].map(|()| [(); CARRIED].map(|()| function.new_vreg()));
    let (mut first, mut body, mut last) = (Vec::new(), Vec::new(), Vec::new());
    for index in 0..CARRIED {
        let start = Inst::mov(Dst::Reg(starts[index]), Src::constant(index as u32));
        first.push(function.add_group(GroupKind::Pure, &[start]));
        let sum =
            Inst::alu(Op::Add, Dst::Reg(sums[index]), Src::Reg(phis[index]), Src::Reg(phis[(index + 1) % CARRIED]));
        body.push(function.add_group(GroupKind::Pure, &[sum]));
        let write = [Magic::Tmud, Magic::Tmua].map(|magic| Inst::mov(Dst::Magic(magic), Src::Reg(sums[index])));
        last.push(function.add_group(GroupKind::Lookup(MemoryEffect::Writes), &write));
    }
    let push = Inst { flags: FlagUse::Push(FlagTest::Zero), ..Inst::mov(Dst::None, Src::Reg(sums[0])) };
    let mut test = function.add_group(GroupKind::Branch, &[push]);
    test.test = Some(Test { key: 0, length: 1, inverted: false });
    body.push(test);

    let jump = |args: [Vreg; CARRIED]| Transfer::Jump { target: BlockId::new(1), args: args.map(Src::Reg).to_vec() };
    let branch =
        Transfer::Branch { vote: Vote::Live, expected: true, any: BlockId::new(3), otherwise: BlockId::new(2) };
    let blocks = [
        (vec![], first, jump(starts), 0),
        (phis.to_vec(), body, branch, 1),
        (vec![], vec![], jump(sums), 1),
        (vec![], last, Transfer::End, 0),
    ];
    for (phis, groups, transfer, loop_depth) in blocks {
        function.blocks.push(Block { phis, groups, transfer, loop_depth, runs_once: loop_depth == 0 });
    }
    function
}

#[test]
fn no_store_can_be_dropped_and_no_access_sent_to_another_word() {
    let selected = crowded_loop();
    let mut relieved = selected.clone();
    let traffic = spill::spill(&mut relieved, &Liveness::of_groups(&selected), &Machine::V3D71, 5);
    assert_eq!(check_relief(&selected, &relieved), Ok(()));

    let mut accesses = 0;
    for (id, block) in &relieved.blocks {
        for (position, group) in block.groups.iter().enumerate() {
            let Some(access) = Access::of(&selected, &relieved, group) else { continue };
            accesses += 1;
            let launch = group.range().start + usize::from(access.stored.is_some());
            for word in (0..relieved.scratch_words).filter(|&word| word != access.word) {
                let mut spoilt = relieved.clone();
                spoilt.insts[launch].srcs[1] = Src::constant(64 * word);
                assert!(check_relief(&selected, &spoilt).is_err(), "group {position} of {id}, word {word}");
            }
            if access.stored.is_some() {
                let mut spoilt = relieved.clone();
                spoilt.blocks[id].groups.remove(position);
                assert!(check_relief(&selected, &spoilt).is_err(), "group {position} of {id}");
            }
        }
    }
    assert!(accesses > 2 * CARRIED && accesses as u32 == traffic.spills + traffic.fills);
}
