//! `buffer_outputs`: outputs wait in locals, and are stored once, when their vertex or fragment is complete.

use crate::{IoError, place_of};
use alloc::{collections::BTreeMap, string::String, vec::Vec};
use qpuc_ir::{
    DataType, Emit, Function, IoAccess, IoKind, Kind, Mode, Op, Rewriter, Scalar, Shader, Slot, Stage, Step, Type,
    VarId, Variable, rewrite_where,
};

/// One word of output, and the local that stands for it.
struct Buffered {
    local: VarId,
    /// A store to it, and that store's offset.
    store: Option<(IoAccess, u32)>,
}

/// Leaves each output word stored just before the `return`, or in a geometry shader just before each `emit_vertex`,
/// and never loaded. It follows `io_to_words`, and `variables_to_ssa` then removes the locals.
pub fn buffer_outputs(shader: &mut Shader) -> Result<bool, IoError> {
    let is_geometry = shader.stage == Stage::Geometry;
    if !is_geometry && is_buffered(&shader.main) {
        return Ok(false);
    }
    let outputs = declare_locals(shader)?;
    let pointer = |rewriter: &mut Rewriter<'_>| {
        let place = place_of(rewriter.old, rewriter.current)?;
        Some(rewriter.emit(Op::Var(outputs[&place].local), Type::B32, &[]))
    };
    Ok(rewrite_where(
        &mut shader.main,
        |old, value| !old[value].op.is_arithmetic(),
        |rewriter, inst, args| match inst.op {
            Op::LoadIo(IoAccess { kind: IoKind::Output, .. }) => pointer(rewriter)
                .map_or(Step::Keep, |pointer| Step::Replace(rewriter.emit(Op::LoadVar, inst.ty, &[pointer]))),
            Op::StoreIo(IoAccess { kind: IoKind::Output, .. }) => pointer(rewriter).map_or(Step::Keep, |pointer| {
                rewriter.effect(Op::StoreVar { write_mask: 1 }, &[pointer, args[0]]);
                Step::Drop
            }),
            Op::EmitVertex { stream } => store_all(rewriter, &outputs, stream),
            Op::Return if !is_geometry => store_all(rewriter, &outputs, 0),
            _ => Step::Keep,
        },
    ))
}

/// Most shaders store each output once, outside control flow, and need no locals.
fn is_buffered(function: &Function) -> bool {
    let mut depth = 0;
    let mut stored = Vec::with_capacity(32);
    for (value, inst) in function.iter() {
        match &inst.op {
            Op::If | Op::Block | Op::Loop => depth += 1,
            Op::End => depth -= 1,
            Op::StoreIo(_) if depth == 0 => stored.push(place_of(function, value)),
            Op::StoreIo(io) | Op::LoadIo(io) if io.kind.is_output() => return false,
            _ => {}
        }
    }
    qpuc_ir::sort(&mut stored);
    stored.windows(2).all(|pair| pair[0] != pair[1])
}

fn declare_locals(shader: &mut Shader) -> Result<BTreeMap<(Slot, u8), Buffered>, IoError> {
    let ty = shader.types.push(DataType::Vector { scalar: Scalar { kind: Kind::Uint, bits: 32 }, components: 1 });
    let mut outputs = BTreeMap::new();
    for (value, inst) in shader.main.iter() {
        let (Op::LoadIo(io) | Op::StoreIo(io)) = inst.op else { continue };
        if io.kind != IoKind::Output {
            continue;
        }
        let place = place_of(&shader.main, value).ok_or(IoError::NotFlat { line: inst.line })?;
        let output = outputs.entry(place).or_insert_with(|| {
            let local = Variable { name: String::new(), mode: Mode::Local, ty, io: None, initializer: Vec::new() };
            Buffered { local: shader.variables.push(local), store: None }
        });
        if let (Op::StoreIo(_), &[_, offset]) = (inst.op, shader.main.args(value)) {
            output.store = shader.main.constant(offset).map(|offset| (io, offset as u32));
        }
    }
    Ok(outputs)
}

fn store_all(rewriter: &mut Rewriter<'_>, outputs: &BTreeMap<(Slot, u8), Buffered>, stream: u8) -> Step {
    for output in outputs.values() {
        let Some((io, offset)) = output.store.filter(|(io, _)| io.semantics.streams == stream) else { continue };
        let pointer = rewriter.emit(Op::Var(output.local), Type::B32, &[]);
        let args = [rewriter.emit(Op::LoadVar, Type::B32, &[pointer]), rewriter.word(offset)];
        rewriter.effect(Op::StoreIo(io), &args);
    }
    Step::Keep
}
