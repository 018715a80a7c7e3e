//! Accesses to shared and uniform variables, which become byte offsets.

use super::{Link, add_scaled, variables_named};
use crate::layout::memory_bytes;
use crate::{Extent, Layouts};
use arrayvec::ArrayVec;
use cranelift_entity::SecondaryMap;
use qpuc_ir::{
    AluOp, DataType, Emit, Inst, MemoryAccess, Mode, Op, Rewriter, Shader, Space, Type, Value, VarId, Variable,
};

/// What the start of either space is a multiple of.
const SPACE_ALIGN: u32 = 16;

/// Gives an offset to every uniform, in order, and to each shared variable that is used, after those in `shared`.
pub(super) fn place_variables(shader: &Shader, layouts: &Layouts, shared: &mut Extent) -> SecondaryMap<VarId, u32> {
    let mut used = SecondaryMap::<VarId, bool>::new();
    if shader.variables.values().any(|variable| variable.mode == Mode::Shared) {
        variables_named(&shader.main).for_each(|id| used[id] = true);
    }
    let mut uniforms = Extent::EMPTY;
    let mut offsets = SecondaryMap::new();
    for (id, variable) in &shader.variables {
        match variable.mode {
            Mode::Shared if used[id] => offsets[id] = shared.append(layouts[variable.ty].memory),
            Mode::Uniform => offsets[id] = uniforms.append(layouts[variable.ty].memory),
            _ => {}
        }
    }
    offsets
}

pub(super) struct Access<'a> {
    pub shader: &'a Shader,
    pub layouts: &'a Layouts,
    pub inst: &'a Inst,
    /// Those after the pointer.
    pub operands: &'a [Value],
}

impl Access<'_> {
    pub fn emit(&self, rewriter: &mut Rewriter<'_>, variable: &Variable, start: u32, links: &[Link]) -> Option<Value> {
        let (mut memory, offset) = self.address(rewriter, variable, start, links);
        match self.inst.op {
            Op::StoreVar { write_mask } => {
                memory.write_mask = write_mask;
                let mut value = self.operands[0];
                if rewriter.ty(value).bits == 1 {
                    let (one, zero) = (rewriter.word(1), rewriter.word(0));
                    value = each_component(rewriter, value, |rewriter, truth| rewriter.select(truth, one, zero));
                }
                rewriter.effect(Op::Store(memory), &[value, offset]);
                None
            }
            Op::AtomicVar(op) => {
                let args: ArrayVec<Value, 3> = [offset].into_iter().chain(self.operands.iter().copied()).collect();
                Some(rewriter.emit(Op::Atomic(op, memory), self.inst.ty, &args))
            }
            _ if self.inst.ty.bits == 1 => {
                let words = rewriter.emit(Op::Load(memory), Type::vector(32, self.inst.ty.components), &[offset]);
                Some(each_component(rewriter, words, |rewriter, word| rewriter.with_constant(AluOp::Ine, word, 0)))
            }
            _ => Some(rewriter.emit(Op::Load(memory), self.inst.ty, &[offset])),
        }
    }

    /// All that is constant goes in `base`, and the rest in the operand.
    fn address(
        &self,
        rewriter: &mut Rewriter<'_>,
        variable: &Variable,
        start: u32,
        links: &[Link],
    ) -> (MemoryAccess, Value) {
        let space = if variable.mode == Mode::Shared { Space::Shared } else { Space::Uniform };
        let range = self.layouts[variable.ty].memory.size;
        let mut memory =
            MemoryAccess { base: start, range, range_base: start, ..MemoryAccess::new(space, SPACE_ALIGN) };
        let mut dynamic = None;
        let mut ty = variable.ty;
        for &link in links {
            let (index, stride) = match (&self.shader.types[ty], link) {
                (DataType::Struct { members }, Link::Member(member)) => {
                    let position = self.layouts.member_position(members, member);
                    memory.base = memory.base.wrapping_add(position.memory);
                    ty = members[member as usize];
                    continue;
                }
                (&DataType::Array { element, .. }, Link::Index(index)) => {
                    ty = element;
                    (index, self.layouts[element].memory.stride())
                }
                (&DataType::Vector { scalar, .. }, Link::Index(index)) => (index, memory_bytes(scalar)),
                _ => unreachable!("the validator checks that a chain follows its variable's type"),
            };
            if let Some(index) = rewriter.function().constant(index) {
                memory.base = memory.base.wrapping_add(stride.wrapping_mul(index as u32));
            } else {
                dynamic = Some(add_scaled(rewriter, dynamic, index, stride));
                memory.align_mul = 1 << (memory.align_mul | stride).trailing_zeros();
            }
        }
        memory.align_offset = memory.base % memory.align_mul;
        (memory, dynamic.unwrap_or_else(|| rewriter.word(0)))
    }
}

fn each_component<E: Emit>(builder: &mut E, vector: Value, mut convert: impl FnMut(&mut E, Value) -> Value) -> Value {
    let mut parts = ArrayVec::<Value, 4>::new();
    for component in 0..builder.ty(vector).components {
        let part = builder.extract(vector, component);
        parts.push(convert(builder, part));
    }
    crate::gather(builder, &parts)
}
