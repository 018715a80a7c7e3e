//! The sample mask cannot tell a terminated lane from a helper, so after a `terminate` neither loads nor has a say in
//! a branch. Where a derivative needs the helpers to, the terminated lanes jump to the end, and lane masks tell them apart.

use crate::LowerError;
use alloc::{vec, vec::Vec};
use qpuc_ir::{Effects, Emit, EntityRef, Function, ImageOperand, Op, Shader, Step, SubgroupOp, Value, rewrite};
use qpuc_opt::{Divergence, Structure};

/// Says whether it replaced the `terminate`s. If the shader `clips`, it starts with a discard.
pub(super) fn spare_helpers(shader: &mut Shader, clips: bool) -> Result<bool, LowerError> {
    if !starves_a_derivative(&shader.main, clips) {
        return Ok(false);
    }
    let mut opened = None;
    rewrite(&mut shader.main, |rewriter, inst, args| {
        let body = *opened.get_or_insert_with(|| rewriter.effect(Op::Block, &[]));
        if inst.op == Op::Terminate {
            rewriter.effect(Op::Demote, args);
            let test = rewriter.effect(Op::If, args);
            for op in [Op::Exit(body), Op::Else, Op::Exit(test), Op::End] {
                rewriter.effect(op, &[]);
            }
            return Step::Drop;
        }
        if inst.op == Op::Return {
            rewriter.effect(Op::Exit(body), &[]);
            rewriter.effect(Op::End, &[]);
        }
        Step::Keep
    });
    qpuc_io::buffer_outputs(shader)?;
    qpuc_opt::variables_to_ssa(shader);
    Ok(true)
}

/// Whether a derivative depends on a divergent load, loop or branch that can follow a discard. Selection cannot
/// tell which discards were `terminate`s, so any kind counts.
fn starves_a_derivative(function: &Function, clips: bool) -> bool {
    let discards = |&value: &Value| clips || matches!(function[value].op, Op::Demote | Op::Terminate);
    let Some(first) = function.values().find(discards) else { return false };
    let structure = Structure::of(function);
    let around = structure.loops().find(|(_, it)| it.opener < first && first < it.end);
    let start = around.map_or(first, |(_, it)| it.opener);
    // Selection takes only whole words of read-only memory to be uniform.
    let has_narrow = function.iter().any(|(_, inst)| matches!(inst.op, Op::Load(_)) && inst.ty.bits < 32);
    let divergence = Divergence::of(function, |op| match op {
        Op::Load(_) if !has_narrow && op.effects() == Effects::Guarded => None,
        Op::Load(_) | Op::Image(_) | Op::Subgroup(_) => Some(false),
        _ => None,
    });
    let mut pending = Vec::from_iter(function.values().filter_map(|value| read_by_neighbours(function, value)));
    let mut seen = vec![false; function.len()];
    while let Some(value) = pending.pop() {
        if value < start || core::mem::replace(&mut seen[value.index()], true) {
            continue;
        }
        match function[value].op {
            Op::Load(_) | Op::Resource(_) if divergence.is_divergent(value) => return true,
            Op::Phi => {
                let mut earlier = (0..value.index()).rev().map(Value::new);
                let marker = earlier.find(|&at| function[at].op != Op::Phi).expect("a phi follows a marker");
                let (opener, column) = (structure.at(marker).opener, value.index() - marker.index() - 1);
                if divergence.is_divergent(value) && divergence.lanes_part(opener) {
                    return true;
                }
                let arrival = if marker == opener { Op::Continue(opener) } else { Op::Exit(opener) };
                let jumps = structure.jumps_to(structure.index(marker)).filter(|&jump| function[jump].op == arrival);
                pending.extend(jumps.chain([marker]).filter_map(|from| function.args(from).get(column).copied()));
            }
            _ => pending.extend_from_slice(function.args(value)),
        }
    }
    false
}

fn read_by_neighbours(function: &Function, value: Value) -> Option<Value> {
    let args = function.args(value);
    match function[value].op {
        Op::Ddx | Op::Ddy | Op::Subgroup(SubgroupOp::QuadShuffle) => Some(args[0]),
        Op::Image(image) if image.needs_derivatives() => image.operand(args, ImageOperand::Coord),
        _ => None,
    }
}
