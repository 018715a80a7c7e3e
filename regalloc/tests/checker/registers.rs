//! Values in registers.

use crate::{add, function, lane, output, thread, v};
use qpuc_isa::v3d::Rf;
use qpuc_mir::{Machine, Transfer, Watch};
use qpuc_regalloc::{AllocateError, Allocation, CheckError, allocate, check};

const MACHINE: Machine = Machine::V3D71;

/// Spoils the allocation of a sum of two values.
fn complaint(plant: impl FnOnce(&mut Allocation)) -> String {
    let function = function(&[(&[], &[lane(0), thread(1), add(2, 0, 1), output(2)], Transfer::End)]);
    let mut allocation = allocate(function.clone(), &MACHINE, Watch::OFF, true).unwrap();
    plant(&mut allocation);
    match check(&function, &function, &allocation, &MACHINE) {
        Err(CheckError::Register(wrong)) => wrong.to_string(),
        other => panic!("{other:?}"),
    }
}

#[test]
fn two_live_values_in_one_register_are_noticed() {
    let message = complaint(|allocation| allocation.homes[v(1)] = allocation.homes[v(0)]);
    assert!(message.contains("v0") && message.contains("v1"), "{message}");
}

#[test]
fn a_register_beyond_the_thread_s_share_is_noticed() {
    let message = complaint(|allocation| allocation.homes[v(0)] = Rf::from_field(40).into());
    assert!(message.contains("expects v0"), "{message}");
}

#[test]
fn a_read_before_its_write_is_noticed() {
    let message = complaint(|allocation| allocation.blocks.values_mut().for_each(|block| block.bundles.reverse()));
    assert!(message.contains("expects v2"), "{message}");
}

#[test]
fn an_invalid_function_is_blamed_on_selection() {
    let mut function = function(&[(&[], &[lane(0), output(0)], Transfer::End)]);
    function.blocks.values_mut().for_each(|block| block.groups.reverse());
    let Err(AllocateError::Fault(fault)) = allocate(function, &MACHINE, Watch::OFF, true) else { panic!() };
    let message = fault.to_string();
    assert!(message.starts_with("after `select`: block0, instruction 0"), "{message}");
}
