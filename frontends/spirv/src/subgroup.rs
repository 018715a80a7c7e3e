//! Subgroup operations. A ballot's bits are all in its first word.

use crate::binary::Instruction;
use crate::code::{Code, Lanes};
use crate::error::Result;
use crate::math;
use crate::translator::Translator;
use qpuc_ir::{AluOp as A, Emit, Kind, Op, Scan, SubgroupOp, SystemValue, Type, Value};
use spirv::{GroupOperation, Op as S, Scope};

pub const SUBGROUP_SIZE: u32 = 16;
pub const EVERY_INVOCATION: u64 = (1 << SUBGROUP_SIZE) - 1;

pub fn invocation(code: &mut Code) -> Value {
    code.emit(Op::System(SystemValue::SubgroupInvocation, 0), Type::B32, &[])
}

pub fn ballot(code: &mut Code, condition: Value) -> Value {
    code.emit(Op::Subgroup(SubgroupOp::Ballot), Type::B32, &[condition])
}

/// An operation whose result is like its first operand.
pub fn exchange(code: &mut Code, op: SubgroupOp, args: &[Value]) -> Value {
    code.emit(Op::Subgroup(op), code.ty(args[0]), args)
}

pub fn bit(code: &mut Code, mask: Value, position: Value) -> Value {
    let shifted = code.ushr(mask, position);
    let lowest = code.with_constant(A::And, shifted, 1);
    code.with_constant(A::Ine, lowest, 0)
}

/// `bits`, shifted left by the invocation's number.
pub fn at_own_bit(code: &mut Code, bits: u32) -> Value {
    let (bits, lane) = (code.word(bits), invocation(code));
    code.shl(bits, lane)
}

/// The bits below this invocation's for a `limit` of 1, and with it for 2.
pub fn mask_below(code: &mut Code, limit: u32) -> Value {
    let limit = at_own_bit(code, limit);
    code.with_constant(A::Isub, limit, 1)
}

/// How many of the bits that [`mask_below`] gives are set in the mask.
pub fn count_below(code: &mut Code, mask: Value, limit: u32) -> Value {
    let below = mask_below(code, limit);
    let counted = code.and(mask, below);
    code.alu(A::BitCount, &[counted])
}

fn combining_op(op: S) -> Option<A> {
    Some(match op {
        S::GroupNonUniformIAdd | S::GroupIAdd | S::GroupIAddNonUniformAMD => A::Iadd,
        S::GroupNonUniformFAdd | S::GroupFAdd | S::GroupFAddNonUniformAMD => A::Fadd,
        S::GroupNonUniformFMin | S::GroupFMin | S::GroupFMinNonUniformAMD => A::Fmin,
        S::GroupNonUniformUMin | S::GroupUMin | S::GroupUMinNonUniformAMD => A::Umin,
        S::GroupNonUniformSMin | S::GroupSMin | S::GroupSMinNonUniformAMD => A::Imin,
        S::GroupNonUniformFMax | S::GroupFMax | S::GroupFMaxNonUniformAMD => A::Fmax,
        S::GroupNonUniformUMax | S::GroupUMax | S::GroupUMaxNonUniformAMD => A::Umax,
        S::GroupNonUniformSMax | S::GroupSMax | S::GroupSMaxNonUniformAMD => A::Imax,
        S::GroupNonUniformIMul => A::Imul,
        S::GroupNonUniformFMul => A::Fmul,
        S::GroupNonUniformBitwiseAnd | S::GroupNonUniformLogicalAnd => A::And,
        S::GroupNonUniformBitwiseOr | S::GroupNonUniformLogicalOr => A::Or,
        S::GroupNonUniformBitwiseXor | S::GroupNonUniformLogicalXor => A::Xor,
        _ => return None,
    })
}

impl<'m> Translator<'m> {
    pub fn subgroup_instruction(&mut self, op: S, inst: Instruction<'m>) -> Result<()> {
        let is_scoped =
            !(S::SubgroupBallotKHR..=S::SubgroupReadInvocationKHR).contains(&op) || op == S::GroupNonUniformRotateKHR;
        if is_scoped && self.constant_word(inst.word(2)?)? != Scope::Subgroup as u32 {
            unsupported!("a group operation whose scope is not the subgroup");
        }
        let first = 2 + usize::from(is_scoped);
        if let Some(op) = combining_op(op) {
            return self.combine(op, inst);
        }
        let result = match op {
            S::GroupNonUniformElect => self.vote(SubgroupOp::Elect, &[]),
            S::GroupNonUniformAll | S::GroupAll | S::SubgroupAllKHR => {
                let condition = self.scalar_of(inst.word(first)?, 1)?;
                self.vote(SubgroupOp::All, &[condition])
            }
            S::GroupNonUniformAny | S::GroupAny | S::SubgroupAnyKHR => {
                let condition = self.scalar_of(inst.word(first)?, 1)?;
                self.vote(SubgroupOp::Any, &[condition])
            }
            S::GroupNonUniformAllEqual | S::SubgroupAllEqualKHR => {
                let (ty, _) = self.value(inst.word(first)?)?;
                let is_float = self.types[ty].leaf.is_some_and(|(scalar, _)| scalar.kind == Kind::Float);
                let op = if is_float { SubgroupOp::AllFloatEqual } else { SubgroupOp::AllEqual };
                let votes: Lanes = self.lanes(inst.word(first)?)?.iter().map(|&lane| self.vote(op, &[lane])).collect();
                self.code.reduce(A::And, &votes)
            }
            S::GroupNonUniformBallot | S::SubgroupBallotKHR => {
                let condition = self.scalar_of(inst.word(first)?, 1)?;
                let (mask, zero) = (ballot(&mut self.code, condition), self.code.word(0));
                return self.define(inst, &[mask, zero, zero, zero]);
            }
            S::GroupNonUniformBroadcastFirst | S::SubgroupFirstInvocationKHR => {
                let op = SubgroupOp::BroadcastFirst;
                return self.componentwise::<1>(inst, first, &mut |code, args| exchange(code, op, &args));
            }
            _ if (S::GroupNonUniformInverseBallot..=S::GroupNonUniformBallotFindMSB).contains(&op) => {
                self.read_ballot(op, inst)?
            }
            _ => return self.shuffle_invocations(op, inst, first),
        };
        self.define(inst, &[result])
    }

    fn vote(&mut self, op: SubgroupOp, args: &[Value]) -> Value {
        self.code.emit(Op::Subgroup(op), Type::BOOL, args)
    }

    fn read_ballot(&mut self, op: S, inst: Instruction<'m>) -> Result<Value> {
        let position = if op == S::GroupNonUniformBallotBitCount { 4 } else { 3 };
        let [mask, ..] = self.array::<4>(inst.word(position)?)?;
        let mask = self.code.with_constant(A::And, mask, EVERY_INVOCATION);
        Ok(match op {
            S::GroupNonUniformInverseBallot => {
                let lane = invocation(&mut self.code);
                bit(&mut self.code, mask, lane)
            }
            S::GroupNonUniformBallotBitExtract => {
                let lane = self.index(inst.word(4)?)?;
                bit(&mut self.code, mask, lane)
            }
            S::GroupNonUniformBallotFindLSB => math::lowest_bit(&mut self.code, mask),
            S::GroupNonUniformBallotFindMSB => math::highest_bit(&mut self.code, mask),
            _ => match self.scan(inst)?.0 {
                Scan::Reduce => self.code.alu(A::BitCount, &[mask]),
                Scan::Inclusive => count_below(&mut self.code, mask, 2),
                Scan::Exclusive => count_below(&mut self.code, mask, 1),
            },
        })
    }

    /// A cluster's size, if the instruction has that operand.
    fn cluster(&mut self, inst: Instruction<'m>) -> Result<u8> {
        let size = inst.operands.get(5).map_or(Ok(SUBGROUP_SIZE), |&size| self.constant_word(size))?;
        require!(size.is_power_of_two(), "the cluster size {size} is not a power of two");
        Ok(size.min(SUBGROUP_SIZE) as u8)
    }

    fn scan(&mut self, inst: Instruction<'m>) -> Result<(Scan, u8)> {
        Ok(match inst.choice(3, "group operation", GroupOperation::from_u32)? {
            GroupOperation::Reduce => (Scan::Reduce, SUBGROUP_SIZE as u8),
            GroupOperation::InclusiveScan => (Scan::Inclusive, SUBGROUP_SIZE as u8),
            GroupOperation::ExclusiveScan => (Scan::Exclusive, SUBGROUP_SIZE as u8),
            GroupOperation::ClusteredReduce => (Scan::Reduce, self.cluster(inst)?),
            other => unsupported!("the group operation {other:?}"),
        })
    }

    fn combine(&mut self, op: A, inst: Instruction<'m>) -> Result<()> {
        let (scan, cluster) = self.scan(inst)?;
        let (scalar, _) = self.result_leaf(inst)?;
        let fits = match scalar.kind {
            Kind::Bool => matches!(op, A::And | A::Or | A::Xor),
            kind => (kind == Kind::Float) == (op.result() == Some(Kind::Float)),
        };
        require!(fits, "it cannot combine values of the kind {}", scalar.kind);
        self.componentwise::<1>(inst, 4, &mut |code, args| {
            exchange(code, SubgroupOp::Combine { op, scan, cluster }, &args)
        })
    }

    fn shuffle_invocations(&mut self, op: S, inst: Instruction<'m>, first: usize) -> Result<()> {
        let operand = self.index(inst.word(first + 1)?)?;
        let relative = |code: &mut Code, op| {
            let lane = invocation(code);
            code.alu(op, &[lane, operand])
        };
        let (shuffle, source) = match op {
            S::GroupNonUniformQuadBroadcast => (SubgroupOp::QuadShuffle, operand),
            S::GroupNonUniformQuadSwap => {
                let (lane, flip) = (invocation(&mut self.code), self.code.with_constant(A::Iadd, operand, 1));
                let place = self.code.with_constant(A::And, lane, 3);
                (SubgroupOp::QuadShuffle, self.code.xor(place, flip))
            }
            S::GroupNonUniformShuffleXor => (SubgroupOp::Shuffle, relative(&mut self.code, A::Xor)),
            S::GroupNonUniformShuffleUp => (SubgroupOp::Shuffle, relative(&mut self.code, A::Isub)),
            S::GroupNonUniformShuffleDown => (SubgroupOp::Shuffle, relative(&mut self.code, A::Iadd)),
            S::GroupNonUniformRotateKHR => {
                let (within, code) = (u64::from(self.cluster(inst)?) - 1, &mut self.code);
                let (lane, ahead) = (invocation(code), relative(code, A::Iadd));
                let (cluster, place) =
                    (code.with_constant(A::And, lane, !within), code.with_constant(A::And, ahead, within));
                (SubgroupOp::Shuffle, code.or(cluster, place))
            }
            _ => (SubgroupOp::Shuffle, operand),
        };
        self.componentwise(inst, first, &mut |code, [value]| exchange(code, shuffle, &[value, source]))
    }
}
