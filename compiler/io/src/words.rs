//! `io_to_words`: every scalar input and output becomes 32 bits wide.

use crate::scalar::at_position;
use arrayvec::ArrayVec;
use qpuc_ir::{AluOp, Emit, IoAccess, Kind, Op, Rewriter, Scalar, Shader, Step, Type, Value, rewrite};

/// Splits each 64-bit channel into two, low word first, and widens each narrower one. Vectors are left alone, so
/// `io_to_scalar` comes first.
pub fn io_to_words(shader: &mut Shader) -> bool {
    if !shader.main.any(|op| matches!(op, Op::LoadIo(io) | Op::StoreIo(io) if io.scalar.bits != 32)) {
        return false;
    }
    rewrite(&mut shader.main, |rewriter, inst, args| match &inst.op {
        Op::LoadIo(io) if io.scalar.bits != 32 && inst.ty.components == 1 => Step::Replace(load(rewriter, io, args)),
        Op::StoreIo(io) if io.scalar.bits != 32 && rewriter.ty(args[0]).components == 1 => {
            store(rewriter, io, args);
            Step::Drop
        }
        _ => Step::Keep,
    })
}

/// The access to a channel's first or second word.
fn word(io: &IoAccess, index: u8) -> IoAccess {
    let kind = if matches!(io.scalar.bits, 1 | 64) { Kind::Uint } else { io.scalar.kind };
    IoAccess { scalar: Scalar { kind, bits: 32 }, ..at_position(io, io.component + index, 1) }
}

fn resize(kind: Kind) -> AluOp {
    match kind {
        Kind::Float => AluOp::F2f,
        Kind::Int => AluOp::I2i,
        Kind::Uint | Kind::Bool => AluOp::U2u,
    }
}

fn load(rewriter: &mut Rewriter<'_>, io: &IoAccess, args: &[Value]) -> Value {
    let first = rewriter.emit(Op::LoadIo(word(io, 0)), Type::B32, args);
    match io.scalar.bits {
        1 => rewriter.with_constant(AluOp::Ine, first, 0),
        64 => {
            let second = rewriter.emit(Op::LoadIo(word(io, 1)), Type::B32, args);
            rewriter.alu(AluOp::Pack64, &[first, second])
        }
        bits => rewriter.convert(resize(io.scalar.kind), bits, first),
    }
}

fn store(rewriter: &mut Rewriter<'_>, io: &IoAccess, args: &[Value]) {
    let value = args[0];
    let mut words = ArrayVec::<Value, 2>::new();
    match io.scalar.bits {
        1 => {
            let (one, zero) = (rewriter.word(1), rewriter.word(0));
            words.push(rewriter.select(value, one, zero));
        }
        64 => words.extend([AluOp::Low32, AluOp::High32].map(|half| rewriter.alu(half, &[value]))),
        _ => words.push(rewriter.convert(resize(io.scalar.kind), 32, value)),
    }
    let mut args: ArrayVec<Value, 3> = args.iter().copied().collect();
    for (index, value) in (0..).zip(words) {
        args[0] = value;
        rewriter.effect(Op::StoreIo(word(io, index)), &args);
    }
}
