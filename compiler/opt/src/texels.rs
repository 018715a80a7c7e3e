//! Marks as `exact` the image reads whose last bits can show, so that they are not made at half precision.
//!
//! A byte of 7 read as a half is a little under 7 / 255, so `int(texel * 255.0)` would be 6. The pass starts from each
//! operand in which so small an error makes a whole step, and follows it back through arithmetic, phis and memory.

use crate::structure::Structure;
use alloc::vec::Vec;
use qpuc_ir::{AluOp, Dim, Function, ImageAccess, ImageOperand, Kind, Marks, Op, Space, Stage, Value};

/// Variables must be gone.
pub fn mark_exact_texels(function: &mut Function, stage: Stage) {
    let _span = tracing::info_span!("mark_exact_texels").entered();
    if !function.any(|op| matches!(op, Op::Image(image) if may_be_halves(image))) {
        return;
    }
    let incoming = phi_operands(function);
    let mut pending = Vec::new();
    function.values().for_each(|value| add_sensitive_operands(function, value, stage, &mut pending));
    let (mut seen, mut loaded_spaces) = (Marks::new(function.len()), Vec::new());
    while let Some(value) = pending.pop() {
        // An ordered comparison moves only its threshold.
        if function[value].ty.bits == 1 || !seen.insert(value) {
            continue;
        }
        match function[value].op {
            Op::Image(image) => function.inst_mut(value).exact |= may_be_halves(&image),
            Op::Phi => {
                let first = incoming.partition_point(|&(phi, _)| phi < value);
                pending.extend(incoming[first..].iter().take_while(|edge| edge.0 == value).map(|edge| edge.1));
            }
            Op::Load(memory) if memory.is_read_only() || loaded_spaces.contains(&shared_by(memory.space)) => {}
            Op::Load(memory) => {
                let space = shared_by(memory.space);
                loaded_spaces.push(space);
                let is_store = |op: Op| matches!(op, Op::Store(stored) if shared_by(stored.space) == space);
                pending
                    .extend(function.values().filter(|&at| is_store(function[at].op)).map(|at| function.args(at)[0]));
            }
            _ => pending.extend_from_slice(function.args(value)),
        }
    }
}

/// An input attachment may come from the tile buffer, which gives halves at any precision.
fn may_be_halves(image: &ImageAccess) -> bool {
    image.relaxed || image.image.dim == Dim::Subpass
}

/// Device addresses point into storage buffers.
fn shared_by(space: Space) -> Space {
    if space == Space::Global { Space::Ssbo } else { space }
}

fn add_sensitive_operands(function: &Function, value: Value, stage: Stage, operands: &mut Vec<Value>) {
    let args = function.args(value);
    // A half holds 0 and 1, and no other channel's value becomes either.
    let is_end = |&arg: &Value| function.constant(arg).is_some_and(|bits| bits == 0 || bits == 1_f32.to_bits().into());
    let is_texel = |&arg: &Value| matches!(function[arg].op, Op::Extract(_) | Op::Image(_));
    match function[value].op {
        Op::Alu(AluOp::Feq | AluOp::Fne) if args.iter().any(is_end) && args.iter().any(is_texel) => {}
        Op::Alu(AluOp::F2i | AluOp::F2u | AluOp::Feq | AluOp::Fne)
        | Op::Alu(AluOp::Ffloor | AluOp::Fceil | AluOp::Ftrunc | AluOp::Fround) => operands.extend_from_slice(args),
        // Integer arithmetic sees a float's bits.
        Op::Alu(op) if op != AluOp::Select && op != AluOp::Mov && op.operands()[0] != Some(Kind::Float) => {
            operands.extend_from_slice(args);
        }
        // The texture unit turns a coordinate into an integer, as when a texel is an index into a palette.
        Op::Image(image) if image.image.dim != Dim::Cube => operands.extend(image.operand(args, ImageOperand::Coord)),
        // The next stage may do any of these.
        Op::StoreIo(_) if stage != Stage::Fragment => operands.push(args[0]),
        _ => {}
    }
}

/// Each phi with each value that it can take, in order.
fn phi_operands(function: &Function) -> Vec<(Value, Value)> {
    let (structure, mut edges) = (Structure::if_any(function), Vec::new());
    for (value, inst) in function.iter() {
        let marker = match inst.op {
            Op::Loop => value,
            Op::Continue(target) => target,
            Op::Exit(target) => structure.at(target).end,
            _ => continue,
        };
        edges.extend(function.phis_after(marker).zip(function.args(value).iter().copied()));
    }
    qpuc_ir::sort(&mut edges);
    edges
}
