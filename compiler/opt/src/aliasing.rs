//! Finds the read-only loads that no write can come before.
//!
//! `readonly` says only that nothing is written through that declaration: a kernel that works in place has one buffer
//! bound as its input and as its output. So such a load is an ordinary one until this pass marks it `early`. It then
//! gives what the memory held at the start, and may be shared, moved up, or read through the uniform path (rule UN5).
//! No pass moves it down past a write.
//!
//! ```text
//! loop { x += in[i]; }     early, as the loop writes no buffer
//! if (c) { out[j] = x; return; }
//! y = in[k];               early, as the store's path has left
//! out[j] = y;
//! z = in[k];               not early, and so not shared with y
//! ```
//!
//! Another invocation's write shows only after a barrier or an atomic. Each invocation passes a workgroup's barrier
//! together with the writer, so that write is on a path to the load too. An atomic can hear from any path, so it
//! counts as a write itself.

use crate::structure::Structure;
use alloc::vec;
use qpuc_ir::{Access, Dim, Function, ImageOp, Op, Space};

/// Where a construct may have an access after which no load is early.
#[derive(Clone, Copy, Default)]
struct Hazards {
    inside: bool,
    before_start: bool,
    before_end: bool,
}

/// Routines must have been inlined.
pub fn mark_early_loads(function: &mut Function) {
    let _span = tracing::info_span!("mark_early_loads").entered();
    if !function.any(is_in_doubt) {
        return;
    }
    let has_writes = function.any(writes_buffer);
    let is_hazard = |op: &Op| has_writes && (writes_buffer(op) || hears_from_others(op));
    let structure = Structure::if_any(function);
    let mut hazards = vec![Hazards::default(); structure.constructs.len()];
    for (value, _) in function.iter().filter(|(_, inst)| !structure.constructs.is_empty() && is_hazard(&inst.op)) {
        structure.owner(value).into_iter().for_each(|owner| hazards[owner].inside = true);
    }
    for (index, construct) in structure.constructs.iter().enumerate().rev() {
        construct.parent.into_iter().for_each(|parent| hazards[parent].inside |= hazards[index].inside);
    }

    let mut is_late = false;
    for value in function.values() {
        let op = &mut function.inst_mut(value).op;
        match op {
            Op::If => hazards[structure.index(value)].before_start = is_late,
            Op::Else => is_late = hazards[structure.index(value)].before_start,
            Op::Loop => is_late |= hazards[structure.index(value)].inside,
            Op::Exit(target) => hazards[structure.index(*target)].before_end |= is_late,
            Op::End => is_late = hazards[structure.index(value)].before_end,
            _ if !is_in_doubt(op) => is_late |= is_hazard(op),
            Op::Load(memory) => memory.access.set(Access::EARLY, !is_late),
            Op::Image(image) => image.access.set(Access::COHERENT, is_late),
            _ => {}
        }
    }
}

/// A read of memory that the shader may also have as a storage buffer or image.
fn is_in_doubt(op: &Op) -> bool {
    match op {
        Op::Load(memory) => memory.access.contains(Access::READ_ONLY) && !memory.is_read_only(),
        Op::Image(image) => image.op == ImageOp::Fetch && image.image.dim == Dim::Buffer,
        _ => false,
    }
}

/// Whether it writes what another declaration may read. A device address can be cast, so its `restrict` is not trusted.
fn writes_buffer(op: &Op) -> bool {
    match op {
        Op::Store(memory) | Op::Atomic(_, memory) => {
            memory.space == Space::Global || memory.space == Space::Ssbo && !memory.access.contains(Access::RESTRICT)
        }
        Op::Image(image) => op.may_overwrite() && !image.access.contains(Access::RESTRICT),
        _ => matches!(op, Op::Call(_)),
    }
}

fn hears_from_others(op: &Op) -> bool {
    match op {
        Op::Load(memory) => memory.access.contains(Access::VOLATILE),
        Op::Image(image) => matches!(image.op, ImageOp::Atomic(_)),
        _ => matches!(op, Op::Atomic(..) | Op::AtomicVar(_)),
    }
}
