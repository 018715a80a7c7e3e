//! What is known of a 32-bit integer: its bounds, and which bits can be set.

use qpuc_ir::{AluOp, Function, MachineOp, MachineValue, Op, SubgroupOp, SystemValue, Type, Value};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Range {
    pub min: i32,
    pub max: i32,
    /// The other bits are zero.
    pub bits: u32,
}

/// The most workgroups that a dispatch has in one dimension.
const MOST_WORKGROUPS: i64 = 65535;

impl Range {
    pub const ANY: Self = Self { min: i32::MIN, max: i32::MAX, bits: u32::MAX };

    pub fn exactly(word: u32) -> Self {
        Self { min: word as i32, max: word as i32, bits: word }
    }

    /// Bounds that wrapped say nothing. Bounds and bits then tighten each other.
    pub fn new(min: i64, max: i64, bits: u32) -> Self {
        let (min, max) = match (i32::try_from(min), i32::try_from(max)) {
            (Ok(min), Ok(max)) => (min, max),
            _ => (i32::MIN, i32::MAX),
        };
        let (min, max) = if bits as i32 >= 0 { (min.max(0), max.min(bits as i32)) } else { (min, max) };
        let reachable = if min >= 0 { u32::MAX.checked_shr(max.leading_zeros()).unwrap_or(0) } else { u32::MAX };
        Self { min, max, bits: bits & reachable }
    }

    pub fn up_to(max: i64) -> Self {
        Self::new(0, max, u32::MAX)
    }

    fn with_bits(bits: u32) -> Self {
        Self::new(i32::MIN.into(), i32::MAX.into(), bits)
    }

    pub fn constant(self) -> Option<u32> {
        (self.min == self.max).then_some(self.min as u32)
    }

    /// Itself, if it has both bounds.
    pub fn bounded(self) -> Option<Self> {
        (self.min > i32::MIN && self.max < i32::MAX).then_some(self)
    }

    pub fn is_natural(self) -> bool {
        self.min >= 0
    }

    pub fn signed(self) -> (i64, i64) {
        (self.min.into(), self.max.into())
    }

    pub fn unsigned(self) -> (i64, i64) {
        if self.min >= 0 || self.max < 0 {
            ((self.min as u32).into(), (self.max as u32).into())
        } else {
            (0, self.bits.into())
        }
    }

    pub fn fits_unsigned(self, width: u32) -> bool {
        self.unsigned().1 < 1 << width
    }

    pub fn fits_signed(self, width: u32) -> bool {
        let (min, max) = self.signed();
        min >= -(1 << (width - 1)) && max < 1 << (width - 1)
    }

    /// How many low bits are zero.
    pub fn alignment(self) -> u32 {
        self.bits.trailing_zeros()
    }

    pub fn union(self, other: Self) -> Self {
        Self { min: self.min.min(other.min), max: self.max.max(other.max), bits: self.bits | other.bits }
    }

    fn times(self, other: Self) -> Self {
        let ((a, b), (c, d)) = (self.signed(), other.signed());
        let (low, high) = ((a * c).min(a * d).min(b * c).min(b * d), (a * c).max(a * d).max(b * c).max(b * d));
        Self::new(low, high, aligned(self.alignment() + other.alignment()))
    }

    /// The result of 32-bit arithmetic; `operand` gives each operand's range.
    #[inline]
    pub fn of_alu(op: AluOp, operand: impl Fn(usize) -> Self) -> Self {
        let pair = || (operand(0), operand(1));
        let shift = || operand(1).constant().map(|count| count % 32);
        match op {
            AluOp::Select => operand(1).union(operand(2)),
            AluOp::Iadd | AluOp::Isub => {
                let (a, b) = pair();
                let (low, high) = if op == AluOp::Iadd { b.signed() } else { (-b.signed().1, -b.signed().0) };
                let disjoint = op == AluOp::Iadd && a.bits & b.bits == 0;
                let bits = if disjoint { a.bits | b.bits } else { aligned(a.alignment().min(b.alignment())) };
                Self::new(a.signed().0 + low, a.signed().1 + high, bits)
            }
            AluOp::Ineg => operand(0).times(Self::exactly(u32::MAX)),
            AluOp::Imul => operand(0).times(operand(1)),
            AluOp::Umul24 => {
                let low = |position| Some(operand(position)).filter(|range| range.fits_unsigned(24));
                let low = |position| low(position).unwrap_or(Self::with_bits(operand(position).bits & 0xff_ffff));
                low(0).times(low(1))
            }
            AluOp::Imul24 if operand(0).fits_signed(24) && operand(1).fits_signed(24) => operand(0).times(operand(1)),
            AluOp::UmulHigh => {
                Self::up_to(((operand(0).unsigned().1 as u64 * operand(1).unsigned().1 as u64) >> 32) as i64)
            }
            // Division by zero may give anything.
            AluOp::Udiv if operand(1).unsigned().0 > 0 => {
                Self::up_to(operand(0).unsigned().1 / operand(1).unsigned().0)
            }
            AluOp::Urem if operand(1).unsigned().0 > 0 => {
                Self::up_to(operand(0).unsigned().1.min(operand(1).unsigned().1 - 1))
            }
            AluOp::Imin | AluOp::Imax => {
                let ((a, b), pick) = (pair(), if op == AluOp::Imin { i32::min } else { i32::max });
                Self::new(pick(a.min, b.min).into(), pick(a.max, b.max).into(), a.bits | b.bits)
            }
            AluOp::Umin | AluOp::Umax => {
                let ((a, b), pick) = (pair(), if op == AluOp::Umin { i64::min } else { i64::max });
                Self::new(pick(a.unsigned().0, b.unsigned().0), pick(a.unsigned().1, b.unsigned().1), a.bits | b.bits)
            }
            AluOp::And => {
                let (a, b) = pair();
                Self::new(0, a.unsigned().1.min(b.unsigned().1), a.bits & b.bits)
            }
            AluOp::Or | AluOp::Xor => Self::with_bits(operand(0).bits | operand(1).bits),
            AluOp::Shl => match (operand(0), shift()) {
                (a, Some(count)) => Self::new(a.signed().0 << count, a.signed().1 << count, a.bits << count),
                (a, None) if a.is_natural() && operand(1).fits_unsigned(5) => {
                    Self::new(0, a.signed().1 << operand(1).max, aligned(a.alignment()))
                }
                (a, None) => Self::with_bits(aligned(a.alignment())),
            },
            AluOp::Ushr => match (operand(0), shift()) {
                (a, Some(count)) => Self::new(a.unsigned().0 >> count, a.unsigned().1 >> count, a.bits >> count),
                (a, None) => Self::up_to(a.unsigned().1),
            },
            AluOp::Ishr => match (operand(0), shift()) {
                (a, Some(count)) => {
                    Self::new(a.signed().0 >> count, a.signed().1 >> count, (a.bits as i32 >> count) as u32)
                }
                (a, None) => Self::new(a.signed().0.min(0), a.signed().1.max(0), u32::MAX),
            },
            AluOp::Clz | AluOp::BitCount => Self::up_to(64),
            _ => Self::ANY,
        }
    }

    /// What a few levels of a value's operands show, for a pass that has no folding builder to ask.
    pub fn looking_back(function: &Function, value: Value, workgroup_size: Option<[u32; 3]>) -> Self {
        fn within(levels: u32, function: &Function, value: Value, size: Option<[u32; 3]>) -> Range {
            match function[value].op {
                _ if function[value].ty != Type::B32 || levels == 0 => Range::ANY,
                Op::Const(bits) => Range::exactly(bits as u32),
                Op::Alu(op) => {
                    Range::of_alu(op, |position| within(levels - 1, function, function.args(value)[position], size))
                }
                ref op => Range::of_source(op, size),
            }
        }
        within(5, function, value, workgroup_size)
    }

    /// The result of an operation that is not arithmetic.
    #[inline(always)]
    pub fn of_source(op: &Op, workgroup_size: Option<[u32; 3]>) -> Self {
        let size = |axis: u8| Some(i64::from(*workgroup_size?.get(usize::from(axis))?));
        let last = match *op {
            Op::System(SystemValue::LocalInvocationId, axis) => size(axis).map(|size| size - 1),
            Op::System(SystemValue::GlobalInvocationId, axis) => size(axis).map(|size| size * MOST_WORKGROUPS - 1),
            Op::System(SystemValue::LocalInvocationIndex, _) => {
                workgroup_size.map(|size| i64::from(size.into_iter().fold(1, u32::saturating_mul)) - 1)
            }
            Op::System(SystemValue::WorkgroupId | SystemValue::WorkgroupCount, _)
            | Op::Subgroup(SubgroupOp::Ballot)
            | Op::Machine(MachineOp::Load { bytes: 2, .. }) => Some(0xffff),
            Op::Machine(MachineOp::Load { bytes: 1, .. }) => Some(0xff),
            Op::System(SystemValue::SubgroupInvocation | SystemValue::SampleId, _)
            | Op::Machine(MachineOp::Value(MachineValue::Lane | MachineValue::Sample)) => Some(15),
            Op::Machine(MachineOp::Value(MachineValue::Thread | MachineValue::PixelX | MachineValue::PixelY)) => {
                Some(0xffff)
            }
            _ => None,
        };
        last.map_or(Self::ANY, Self::up_to)
    }
}

/// The bits that a multiple of 2 to the `zeros` can have.
fn aligned(zeros: u32) -> u32 {
    u32::MAX.checked_shl(zeros).unwrap_or(0)
}
