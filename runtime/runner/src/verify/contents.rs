//! Guessing what a shader expects in its buffers from how it uses them, since most modules have no names or types
//! for reflection to give. A wrong guess only makes a scene less useful.

use qpuc_ir::interpret::Region;
use qpuc_ir::{
    AluOp, Function, ImageOp, ImageOperand, Kind, Op, Scalar, SecondaryMap, Shader, Space, Usage, Value, gather_types,
    table,
};
use std::collections::{BTreeMap, BTreeSet};

/// A scalar at `offset`, and unless `stride` is 0 at each multiple of that further on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Item {
    pub offset: u32,
    pub stride: u32,
    pub kind: Kind,
    pub bits: u8,
}

impl Item {
    pub fn scalar(self) -> Scalar {
        Scalar { kind: self.kind, bits: self.bits }
    }
}

/// By buffer, with the first of an array standing for all.
#[derive(Default)]
pub(super) struct Contents {
    pub loaded: BTreeMap<Region, BTreeSet<Item>>,
    /// The widths of the floats that are stored.
    pub stored_floats: BTreeMap<Region, BTreeSet<u8>>,
    /// The sets and bindings of the images that are compared with a reference, and of those whose texels are read.
    pub compared_images: BTreeSet<(u32, u32)>,
    pub read_images: BTreeSet<(u32, u32)>,
}

fn common_divisor(a: u32, b: u32) -> u32 {
    if b == 0 { a } else { common_divisor(b, a % b) }
}

/// Each value as a constant plus an unknown multiple of a stride.
fn progressions(function: &Function) -> SecondaryMap<Value, (u32, u32)> {
    let mut all = table(function.len(), (0_u32, 1_u32));
    for value in function.values() {
        let of = |value: Value| all[value];
        let scaled =
            |(start, stride): (u32, u32), factor: u32| (start.wrapping_mul(factor), stride.wrapping_mul(factor));
        all[value] = match (function.constant(value), function.alu(value)) {
            (Some(bits), _) => (bits as u32, 0),
            (_, Some((AluOp::Iadd, &[a, b]))) => (of(a).0.wrapping_add(of(b).0), common_divisor(of(a).1, of(b).1)),
            (_, Some((AluOp::Imul, &[a, b]))) if of(a).1 == 0 => scaled(of(b), of(a).0),
            (_, Some((AluOp::Imul, &[a, b]))) if of(b).1 == 0 => scaled(of(a), of(b).0),
            (_, Some((AluOp::Shl, &[a, b]))) if of(b).1 == 0 => scaled(of(a), 1 << (of(b).0 % 32)),
            _ => (0, 1),
        };
    }
    all
}

pub(super) fn infer(shader: &Shader) -> Contents {
    let mut shader = shader.clone();
    let needed =
        qpuc_opt::PASSES.iter().filter(|pass| ["inline", "variables_to_ssa", "lower_arrays"].contains(&pass.name));
    needed.for_each(|pass| (pass.run)(&mut shader));
    let (code, mut contents) = (&shader.main, Contents::default());
    let (usages, progressions) = (gather_types(code), progressions(code));
    for (value, inst) in code.iter() {
        if let Op::Image(access) = inst.op
            && matches!(access.op, ImageOp::Sample | ImageOp::Gather { .. } | ImageOp::Fetch)
            && let Op::Resource(id) = code[code.args(value)[0]].op
        {
            let compares = access.has(ImageOperand::Reference);
            let images = if compares { &mut contents.compared_images } else { &mut contents.read_images };
            images.insert((shader.resources[id].set, shader.resources[id].binding));
        }
        let (access, stored, args) = match (inst.op, code.args(value)) {
            (Op::Load(access), args) => (access, None, args),
            (Op::Store(access), [data, args @ ..]) => (access, Some(*data), args),
            _ => continue,
        };
        let region = match (access.space, code[args[0]].op) {
            (Space::Push, _) => Region::Push,
            (_, Op::Resource(id)) => Region::buffer(shader.resources[id].set, shader.resources[id].binding),
            _ => continue,
        };
        if let Some(data) = stored {
            let is_float = usages[data].contains(Usage::FLOAT);
            contents.stored_floats.entry(region).or_default().extend(is_float.then_some(code[data].ty.bits));
            continue;
        }
        let (start, stride) = progressions[args[args.len() - 1]];
        let (start, bits) = (start.wrapping_add(access.base), inst.ty.bits);
        let kind = if usages[value] == Usage::INTEGER || bits == 8 { Kind::Uint } else { Kind::Float };
        let offsets = (0..inst.ty.components).map(|component| start.wrapping_add((component * (bits / 8)).into()));
        let stride = if stride == 0 { 0 } else { stride.max((bits / 8).into()) };
        contents.loaded.entry(region).or_default().extend(offsets.map(|offset| Item { offset, stride, kind, bits }));
    }
    contents
}
