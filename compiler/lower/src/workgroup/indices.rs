//! The pass `zero_shared_indices`: starts at zero each shared variable whose contents can become an address.
//!
//! Robust access lets a shader index a buffer with a value that it never wrote, and drop what comes back. Where it then
//! reads would depend on what an earlier workgroup left. Only the variables that such an index comes from are cleared:
//!
//! ```text
//! tile[i] = data[rows[i]]      becomes      rows = zeros; barrier; tile[i] = data[rows[i]]
//! ```

use alloc::vec::Vec;
use qpuc_ir::{AluOp, Barrier, Emit, Function, ImageOperand, MemoryAccess, Op, Shader, Space, Step, SystemValue};
use qpuc_ir::{Type, Value, rewrite};

const WORD_BYTES: u32 = 4;

/// For a compute shader that has no calls or variables.
pub fn zero_shared_indices(shader: &mut Shader) {
    let Some(all @ 1..) = shader.shared_bytes.checked_next_multiple_of(WORD_BYTES) else { return };
    let in_words = |MemoryAccess { range_base, range, .. }| {
        (range_base / WORD_BYTES * WORD_BYTES, range_base.saturating_add(range).min(all).next_multiple_of(WORD_BYTES))
    };
    let mut ranges = Vec::from_iter(shared_indices(&shader.main).into_iter().map(in_words));
    qpuc_ir::sort(&mut ranges);
    ranges.dedup();
    if ranges.is_empty() {
        return;
    }
    let invocations = shader.workgroup_size.iter().fold(1, |count: u32, &size| count.saturating_mul(size));
    let mut pending = Some(ranges);
    rewrite(&mut shader.main, |out, _, _| {
        if let Some(ranges) = pending.take() {
            ranges.into_iter().for_each(|range| clear(out, range, invocations));
            out.effect(Op::Barrier(Barrier { workgroup: true }), &[]);
        }
        Step::Keep
    });
    shader.shared_bytes = all;
}

/// The reads of shared memory that the address of a buffer's or an image's access is computed from.
fn shared_indices(function: &Function) -> Vec<MemoryAccess> {
    let (mut incoming, partners) = (function.table(Vec::new()), function.partners());
    let mut work = Vec::new();
    for (value, inst) in function.iter() {
        let args = function.args(value);
        work.extend(address(&inst.op, args));
        let marker = match inst.op {
            Op::Loop => value,
            Op::Continue(target) => target,
            Op::Exit(target) => partners[target],
            _ => continue,
        };
        function.phis_after(marker).zip(args).for_each(|(phi, &arg)| incoming[phi].push(arg));
    }

    let (mut seen, mut reads) = (function.table(false), Vec::new());
    while let Some(value) = work.pop() {
        if core::mem::replace(&mut seen[value], true) {
            continue;
        }
        if let Op::Load(memory) | Op::Atomic(_, memory) = function[value].op {
            reads.extend((memory.space == Space::Shared).then_some(memory));
        }
        work.extend(function.args(value).iter().chain(&incoming[value]));
    }
    reads
}

/// The operands that say where in a buffer or an image an operation goes.
fn address(op: &Op, args: &[Value]) -> Vec<Value> {
    let is_buffer = matches!(op.space(), Some(Space::Ubo | Space::Ssbo));
    match op {
        Op::Load(_) | Op::Atomic(..) if is_buffer => args[..2].into(),
        Op::Store(_) if is_buffer => args[1..].into(),
        Op::Image(image) => {
            let places = image.present().filter(|it| !matches!(it, ImageOperand::Data | ImageOperand::Compare));
            places.filter_map(|operand| image.operand(args, operand)).collect()
        }
        _ => Vec::new(),
    }
}

/// The invocations take the words in turn.
fn clear(out: &mut impl Emit, (start, end): (u32, u32), invocations: u32) {
    let index = out.emit(Op::System(SystemValue::LocalInvocationIndex, 0), Type::B32, &[]);
    let own = out.with_constant(AluOp::Imul, index, WORD_BYTES.into());
    let (first, zero) = (out.with_constant(AluOp::Iadd, own, start.into()), out.word(0));
    let words = out.effect(Op::Loop, &[first]);
    let offset = out.emit(Op::Phi, Type::B32, &[]);
    let is_inside = out.with_constant(AluOp::Ult, offset, end.into());
    let test = out.effect(Op::If, &[is_inside]);
    for op in [Op::Exit(test), Op::Else, Op::Exit(words), Op::End] {
        out.effect(op, &[]);
    }
    let memory = MemoryAccess { write_mask: 1, ..MemoryAccess::new(Space::Shared, WORD_BYTES) };
    out.effect(Op::Store(memory), &[zero, offset]);
    let next = out.with_constant(AluOp::Iadd, offset, invocations.saturating_mul(WORD_BYTES).into());
    out.effect(Op::Continue(words), &[next]);
    out.effect(Op::End, &[]);
}

#[cfg(test)]
mod tests {
    use super::{Op, zero_shared_indices};
    use alloc::format;

    #[test]
    fn only_a_shared_value_that_becomes_an_address_is_cleared() {
        for (operands, is_cleared) in [("%read, %data, %offset", false), ("%offset, %data, %read", true)] {
            let text = format!(
                "qir 1\nstage compute\nworkgroup_size 8 1 1\nshared_bytes 64\ndescriptor @data storage_buffer binding=0
                main
                  %data = resource @data, 0
                  %offset = load.push 0
                  %read = load.shared %offset range=16
                  store.ssbo {operands}
                  return"
            );
            let mut shader = qpuc_ir::parse(&text).unwrap();
            let before = shader.main.clone();
            zero_shared_indices(&mut shader);
            qpuc_ir::validate(&shader).unwrap();
            let has_barrier = shader.main.any(|op| matches!(op, Op::Barrier(_)));
            assert_eq!((shader.main != before, has_barrier), (is_cleared, is_cleared));
        }
    }
}
