//! What the pipeline around a shader provides: inputs, system values and images.

use super::Fault;
use crate::{AluOp, Barycentric, ImageAccess, ImageOp, ImageOperand, Kind, Slot, SystemValue, float_to_bits};
use core::hash::{Hash, Hasher};

/// Which of an input's values is read.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Site {
    /// It has only one: an attribute, or a flat, per-patch or per-primitive input.
    Only,
    Vertex(u32),
    /// With the barycentric's operands, then zeros.
    Interpolated(Barycentric, [u32; 2]),
}

/// One 32-bit component of an input. A narrower value is its low bits, and a 64-bit one takes two, low word first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Input {
    pub slot: Slot,
    pub component: u8,
    pub site: Site,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Descriptor {
    pub set: u32,
    pub binding: u32,
    pub element: u32,
}

/// One invocation's image operation.
#[derive(Clone, Debug, Hash)]
pub struct ImageRequest {
    pub access: ImageAccess,
    pub image: Descriptor,
    pub sampler: Option<Descriptor>,
    /// By [`ImageOperand`]. Where the level comes from the quad, the coordinate's derivatives are the gradients.
    pub(super) operands: [[Option<u32>; 4]; ImageOperand::Data as usize + 1],
}

impl ImageRequest {
    /// Components that are absent or undefined are `None`. Only gradients and data can be undefined.
    pub fn operand(&self, operand: ImageOperand) -> [Option<u32>; 4] {
        self.operands[operand as usize]
    }
}

/// One invocation's arithmetic on defined floats, and its correctly rounded result.
#[derive(Clone, Copy, Debug)]
pub struct Arithmetic<'a> {
    pub op: AluOp,
    pub exact: bool,
    pub operand_bits: u8,
    pub operands: &'a [u64],
    pub result_bits: u8,
    pub result: u64,
}

/// Invocations are numbered through the whole launch. By default, values are drawn from the seed and depend only on
/// what is asked for, so that a pass may reorder, repeat or retype its reads. Inputs are floats from -4 to 4.
pub trait Environment {
    fn seed(&self) -> u64 {
        0
    }

    fn input(&mut self, invocation: u32, input: Input) -> Option<u32> {
        Some(float(draw(self.seed(), (invocation, input))))
    }

    /// Those that do not follow from the launch's shape.
    fn system_value(&mut self, invocation: u32, value: SystemValue, component: u8) -> Option<u32> {
        let bits = draw(self.seed(), (invocation, value, component));
        Some(match value {
            SystemValue::VertexIndex => invocation,
            SystemValue::FragCoord | SystemValue::PointCoord | SystemValue::SamplePosition => float(bits) << 1 >> 1,
            SystemValue::FrontFacing => bits & 1,
            _ => bits & 3,
        })
    }

    /// Whether a fragment invocation starts as a helper.
    fn is_helper(&mut self, _invocation: u32) -> bool {
        false
    }

    fn image(&mut self, _invocation: u32, request: &ImageRequest) -> Result<[Option<u32>; 4], Fault> {
        let (op, texel) = (request.access.op, request.access.image.texel);
        if matches!(op, ImageOp::Store | ImageOp::Atomic(_)) {
            return Err(Fault::Unsupported("image writes in this environment".into()));
        }
        let is_count = matches!(op, ImageOp::Size | ImageOp::Levels | ImageOp::Samples);
        Ok([0_u8, 1, 2, 3].map(|component| {
            let bits = draw(self.seed(), (request, component));
            Some(if texel == Kind::Float && !is_count { float(bits) } else { 1 + bits % 16 })
        }))
    }

    /// The invocation of each quad whose row and column give a lookup's gradients, unless each uses its own.
    fn gradient_origin(&mut self) -> Option<usize> {
        None
    }

    /// The result of arithmetic, which an environment may move by the error that an implementation is allowed.
    #[inline]
    fn round(&mut self, arithmetic: Arithmetic<'_>) -> Option<u64> {
        Some(arithmetic.result)
    }
}

/// The default environment, with this seed.
#[derive(Clone, Copy, Debug)]
pub struct Seeded(pub u64);

impl Environment for Seeded {
    fn seed(&self) -> u64 {
        self.0
    }
}

/// A multiple of 1/16, so that a few sums and products of them are exact in any order.
fn float(bits: u32) -> u32 {
    float_to_bits(32, f64::from(bits % 129) / 16.0 - 4.0) as u32
}

fn draw(seed: u64, key: impl Hash) -> u32 {
    struct Mixer(u64);
    impl Hasher for Mixer {
        fn write(&mut self, bytes: &[u8]) {
            for &byte in bytes {
                self.0 = (self.0.rotate_left(29) ^ u64::from(byte) ^ 0x100).wrapping_mul(0x9e37_79b9_7f4a_7c15);
            }
        }

        fn finish(&self) -> u64 {
            self.0
        }
    }
    let mut mixer = Mixer(seed);
    key.hash(&mut mixer);
    (mixer.finish() >> 32) as u32
}
