//! Type gathering: whether the untyped bits of each value are used as a float, as an integer or as both.

use crate::{Function, ImageOp, ImageOperand, Kind, Op, SubgroupOp, Value};
use cranelift_entity::{EntityRef, PrimaryMap};

bitflags::bitflags! {
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct Usage: u8 {
        const FLOAT = 1;
        const INTEGER = 2;
    }
}

/// Sets of values between which bits are only moved.
struct Classes {
    parents: PrimaryMap<Value, Value>,
    usages: PrimaryMap<Value, Usage>,
}

impl Classes {
    fn root(&mut self, mut value: Value) -> Value {
        while self.parents[value] != value {
            self.parents[value] = self.parents[self.parents[value]];
            value = self.parents[value];
        }
        value
    }

    fn join(&mut self, value: Value, other: Value) {
        let (root, other) = (self.root(value), self.root(other));
        let (root, other) = (root.min(other), root.max(other));
        self.parents[other] = root;
        self.usages[root] = self.usages[root] | self.usages[other];
    }

    fn mark(&mut self, value: Value, kind: Kind) {
        let root = self.root(value);
        self.usages[root] |= match kind {
            Kind::Float => Usage::FLOAT,
            Kind::Int | Kind::Uint => Usage::INTEGER,
            Kind::Bool => Usage::empty(),
        };
    }
}

/// How each value is used, by arithmetic and typed accesses, seen through moves, vectors, selects and
/// phis. The printer calls this on functions that may be malformed.
pub fn gather_types(function: &Function) -> PrimaryMap<Value, Usage> {
    let count = function.len();
    let mut classes = Classes { parents: function.values().collect(), usages: function.table(Usage::empty()) };
    let partners = function.partners();
    for (value, inst) in function.iter() {
        let args = function.args(value);
        if args.iter().chain(&inst.op.target()).any(|arg| arg.index() >= count) {
            continue;
        }
        match inst.op {
            Op::Alu(op) => {
                for (&arg, kind) in args.iter().zip(op.operands()) {
                    match kind {
                        Some(kind) => classes.mark(arg, *kind),
                        None if function[arg].ty == inst.ty => classes.join(value, arg),
                        None => {}
                    }
                }
                op.result().into_iter().for_each(|kind| classes.mark(value, kind));
            }
            Op::Vec | Op::Extract(_) => args.iter().for_each(|&arg| classes.join(value, arg)),
            Op::Subgroup(SubgroupOp::BroadcastFirst | SubgroupOp::Shuffle | SubgroupOp::QuadShuffle) => {
                args.iter().take(1).for_each(|&arg| classes.join(value, arg));
            }
            Op::Loop | Op::Exit(_) | Op::Continue(_) if !args.is_empty() => {
                let marker = match inst.op {
                    Op::Exit(construct) => partners[construct],
                    _ => inst.op.target().unwrap_or(value),
                };
                function.phis_after(marker).zip(args).for_each(|(phi, &arg)| classes.join(phi, arg));
            }
            Op::Ddx | Op::Ddy => args.iter().chain([&value]).for_each(|&arg| classes.mark(arg, Kind::Float)),
            Op::LoadIo(io) => classes.mark(value, io.scalar.kind),
            Op::StoreIo(io) => args.iter().take(1).for_each(|&arg| classes.mark(arg, io.scalar.kind)),
            Op::Image(access) => {
                let filtered = matches!(access.op, ImageOp::Sample | ImageOp::Gather { .. } | ImageOp::QueryLod);
                for (operand, &arg) in access.present().zip(args.iter().skip(1)) {
                    let kind = match operand {
                        ImageOperand::Data | ImageOperand::Compare => access.image.texel,
                        ImageOperand::Sampler | ImageOperand::Offset | ImageOperand::Sample => Kind::Int,
                        _ if filtered => Kind::Float,
                        _ => Kind::Int,
                    };
                    classes.mark(arg, kind);
                }
            }
            _ => {}
        }
    }
    for value in function.values() {
        let root = classes.root(value);
        classes.usages[value] = classes.usages[root];
    }
    classes.usages
}
