//! The allocation checker accepts what the allocator makes, and notices when that is spoilt.

use qpuc_isa::v3d::{Dest, Magic, Op, Rf};
use qpuc_mir::{Block, Dst, Function, GroupKind, Inst, Machine, MemoryEffect, Src, Transfer, Vreg};
use qpuc_regalloc::{Allocation, allocate, check};

const MACHINE: Machine = Machine::V3D71;

/// Reads the lane and the thread, and stores their sum at the lane's address.
fn allocated() -> (Allocation, [Vreg; 2]) {
    let mut function = Function::default();
    let [lane, thread] = [(); 2].map(|()| function.new_vreg());
    let store = [
        Inst::alu(Op::Add, Dst::Magic(Magic::Tmud), Src::Reg(lane), Src::Reg(thread)),
        Inst::mov(Dst::Magic(Magic::Tmua), Src::Reg(lane)),
    ];
    let groups = vec![
        function.add_group(GroupKind::Pure, &[Inst::alu(Op::Eidx, Dst::Reg(lane), Src::None, Src::None)]),
        function.add_group(GroupKind::Pure, &[Inst::alu(Op::Tidx, Dst::Reg(thread), Src::None, Src::None)]),
        function.add_group(GroupKind::Lookup(MemoryEffect::Writes), &store),
    ];
    function.blocks.push(Block { phis: Vec::new(), groups, transfer: Transfer::End, loop_depth: 0, runs_once: true });
    (allocate(function, &MACHINE, qpuc_mir::Watch::OFF).unwrap(), [lane, thread])
}

fn home(allocation: &mut Allocation, vreg: Vreg) -> &mut Dest {
    &mut allocation.homes[vreg.as_u32() as usize]
}

#[test]
fn two_live_values_in_one_register_are_noticed() {
    let (mut allocation, [lane, thread]) = allocated();
    assert_eq!(check(&allocation, &MACHINE), Ok(()));
    *home(&mut allocation, thread) = *home(&mut allocation, lane);
    let message = check(&allocation, &MACHINE).unwrap_err().to_string();
    assert!(message.contains("expects v0") && message.contains("v1"), "{message}");
}

#[test]
fn a_register_beyond_the_thread_s_share_is_noticed() {
    let (mut allocation, [lane, _]) = allocated();
    *home(&mut allocation, lane) = Rf::from_field(40).into();
    assert!(check(&allocation, &MACHINE).is_err());
}

#[test]
fn a_read_before_its_write_is_noticed() {
    let (mut allocation, _) = allocated();
    allocation.blocks.values_mut().for_each(|block| block.bundles.reverse());
    assert!(check(&allocation, &MACHINE).is_err());
}
