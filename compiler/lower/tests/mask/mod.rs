//! The pass `mask` on its own, and the IR that it leaves.

use qpuc_abi::{State, Target};
use qpuc_ir::{MachineOp, Op, Shader, ShaderFlags, parse, validate};
use qpuc_lower::{Context, Guarding, apply_masks};

/// Masks a shader, and checks what holds of any result: it is valid, its text reads back, all its branches are uniform,
/// and masking it again changes nothing.
fn masked(stage: &str, body: &str) -> Shader {
    let state = State::default();
    let context = Context::new(Target::V3d71, &state);
    let mut shader = parse(&format!("qir 1\nstage {stage}\nmain\n{body}\nreturn")).unwrap();
    let divergence = apply_masks(&mut shader, &context, Guarding::WhereItPays);
    validate(&shader).unwrap();
    let text = shader.to_string();
    assert!(shader.main.iter().all(|(value, inst)| inst.op != Op::If || !divergence.lanes_part(value)), "{text}");
    let mut again = parse(&text).unwrap();
    apply_masks(&mut again, &context, Guarding::WhereItPays);
    assert_eq!(again.to_string(), text);
    shader
}

/// The operation that makes the mask of the only memory access, and whether helpers take part in that access.
fn mask_of_access(shader: &Shader) -> (Op, bool) {
    let function = &shader.main;
    let is_access = |op| matches!(op, Op::Machine(MachineOp::Load { .. } | MachineOp::Store { .. }));
    let access = function.values().find(|&value| is_access(function[value].op)).unwrap();
    let operands = function.masked_operands(access).unwrap();
    (function[operands.mask].op, operands.with_helpers)
}

fn store_if_below_three(value: &str) -> String {
    format!("%n = machine.value.{value}\n%low = ult %n, 3\nif %low\nmachine.store 64, %n\nend")
}

#[test]
fn a_store_in_a_divergent_arm_takes_the_condition_as_its_mask() {
    let shader = masked("compute", &store_if_below_three("lane"));
    assert!(shader.flags.contains(ShaderFlags::MASKED));
    assert_eq!(mask_of_access(&shader), (Op::Alu(qpuc_ir::AluOp::Ult), false));
}

#[test]
fn a_uniform_branch_needs_no_masks() {
    let shader = masked("compute", &store_if_below_three("thread"));
    assert!(!shader.flags.contains(ShaderFlags::MASKED) && shader.main.any(|op| *op == Op::If));
}

#[test]
fn helpers_load_what_a_derivative_reads() {
    let body = "%x = machine.value.pixel_x\n%word = machine.load %x\n%slope = ddx %word\nmachine.store_tile %slope";
    assert_eq!(mask_of_access(&masked("fragment", body)), (Op::Const(1), true));
}

#[test]
fn a_loop_that_lanes_leave_apart_repeats_on_a_vote() {
    let body = "%lane = machine.value.lane\n%loop = loop 0\n%count = phi\n%done = ule %lane, %count
        if %done\nexit %loop, %count\nend\n%next = iadd %count, 1\ncontinue %loop, %next\nend
        %total = phi\nmachine.store 64, %total";
    let shader = masked("compute", body);
    assert!(shader.main.any(|op| *op == Op::Subgroup(qpuc_ir::SubgroupOp::Any)));
    assert_eq!(mask_of_access(&shader), (Op::Const(1), false));
}

#[test]
fn a_masked_shader_must_have_its_masks() {
    for (instruction, cause) in
        [("machine.store 64, 1", "its mask is a b32"), ("%e = subgroup.elect", "its mask is missing")]
    {
        let error = parse(&format!("qir 1\nstage compute\nflag masked\nmain\n{instruction}\nreturn")).unwrap_err();
        assert!(error.to_string().contains(cause), "{error}");
    }
}
