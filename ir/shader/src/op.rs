//! Every operation, with the meaning of its operands.

use crate::{
    Access, AluOp, AtomicOp, Barrier, Barycentric, ImageAccess, ImageOp, IoAccess, MachineOp, MemoryAccess, ResourceId,
    RoutineId, Space, SubgroupOp, SystemValue, Value, VarId,
};
use core::hash::{Hash, Hasher};
use core::mem::discriminant;

#[derive(Clone, Copy, Debug, Eq)]
pub enum Op {
    /// A scalar; the bits above its width are zero.
    Const(u64),
    Undef,
    Alu(AluOp),
    /// Gathers two to four scalars.
    Vec,
    /// One component of a vector.
    Extract(u8),

    /// Opens a two-armed construct on a boolean operand:
    ///
    /// ```text
    /// %1 = if %0          %6 = loop %5            loop operands start its phis
    ///   exit %1, %a         %7 = phi
    /// else                  ...
    ///   exit %1, %b         continue %6, %next    or an exit, to this or any outer construct
    /// end                 end
    /// %2 = phi            %9 = phi                what the exits pass
    /// ```
    ///
    /// Each arm, block and loop body ends with exactly one jump, `exit` or `continue`, and has no other at its own
    /// level. An `if` always has an `else`. Invocations that part in a construct meet again after its `end`.
    If,
    Else,
    /// A construct that runs once, so that jumps have somewhere to go: a `switch`, an early return, a `continue`.
    Block,
    Loop,
    End,
    /// Directly after a `loop` or an `end`: the nth phi is the nth operand of the jump that led there.
    Phi,
    /// Goes to just after the `end` of the enclosing construct opened by this instruction.
    Exit(Value),
    /// Starts the next iteration of this enclosing loop.
    Continue(Value),
    /// A routine's nth scalar argument.
    Param(u32),
    Call(RoutineId),
    /// Ends the function. A routine's operand, if any, is its result.
    Return,

    /// A pointer to a variable, which starts an access chain.
    Var(VarId),
    /// Operands: a pointer to an array or to a vector, and a 32-bit index.
    Index,
    /// Operand: a pointer to a struct.
    Member(u32),
    /// Operand: a pointer to a scalar or vector.
    LoadVar,
    /// Operands: such a pointer, and a value of its whole type. Only the components in the mask are written.
    StoreVar {
        write_mask: u8,
    },
    /// Operands: a pointer to a shared scalar, then the data.
    AtomicVar(AtomicOp),
    /// Operands: a pointer to a fragment input, then those of the barycentric.
    InterpolateVar(Barycentric),

    /// The place at which to interpolate, as an opaque operand of [`Op::LoadIo`].
    Barycentric(Barycentric),
    /// Operands: the vertex, view or barycentric if its kind has one, then the offset in slots.
    LoadIo(IoAccess),
    /// Operands: the value, then as for a load.
    StoreIo(IoAccess),
    /// A scalar that the pipeline provides; the number is its component, for those that have several.
    System(SystemValue, u8),

    /// The handle of a descriptor. Operand: the index in its array, 0 if it is not one.
    Resource(ResourceId),
    /// The size in bytes of the buffer whose handle is the operand.
    BufferSize,
    /// Operands: the address, whose form [`Space`] gives.
    Load(MemoryAccess),
    /// Operands: the value, then the address.
    Store(MemoryAccess),
    /// Operands: the address, then the data. Gives the old contents.
    Atomic(AtomicOp, MemoryAccess),
    Image(ImageAccess),
    Barrier(Barrier),

    /// The float operand's difference across its quad.
    Ddx,
    Ddy,
    Subgroup(SubgroupOp),
    /// Where the boolean operand holds, makes the invocation a helper.
    Demote,
    /// Where the boolean operand holds, ends the invocation and drops its outputs.
    Terminate,
    /// Whether the invocation is a helper by now.
    IsHelper,
    EmitVertex {
        stream: u8,
    },
    EndPrimitive {
        stream: u8,
    },
    /// A 64-bit time that never runs backwards.
    Clock,

    Machine(MachineOp),
}

/// Passes compare each instruction with one operation or another. The derived comparison is too large to be inlined,
/// where this one comes down to a test of the tag.
impl PartialEq for Op {
    #[inline(always)]
    fn eq(&self, other: &Self) -> bool {
        discriminant(self) == discriminant(other) && self.has_fields_of(other)
    }
}

/// Takes the fields in which operations with the same operands mostly differ.
impl Hash for Op {
    #[inline(always)]
    fn hash<H: Hasher>(&self, state: &mut H) {
        let fields = match *self {
            Self::Const(bits) => bits,
            Self::Alu(op) => op as u64,
            Self::Extract(component) => component.into(),
            Self::Param(number) | Self::Member(number) | Self::Machine(MachineOp::Uniform(number)) => number.into(),
            Self::Var(id) => id.as_u32().into(),
            Self::Resource(id) => id.as_u32().into(),
            Self::LoadIo(ref io) => u64::from(io.base) << 8 | u64::from(io.component),
            Self::Load(ref memory) => memory.base.into(),
            _ => 0,
        };
        (discriminant(self), fields).hash(state);
    }
}

keywords! {
    /// What a pass may do with an instruction, from the most freedom to the least.
    pub enum Effects {
        /// Depends on its operands alone and cannot fail: it may be merged, dropped or run anywhere.
        Pure = "pure",
        /// The same, but it may not run where it did not before, as its address might be bad there. Nor may it
        /// move down past anything that [may overwrite](Op::may_overwrite) what it reads.
        Guarded = "guarded",
        /// Also depends on other invocations, so it stays under its own control flow. It may be dropped.
        Convergent = "convergent",
        /// Reads something that changes, so it stays in order with writes. It may be dropped.
        Reads = "reads",
        Writes = "writes",
        /// A marker, a jump or a phi.
        Control = "control",
    }
}

impl Op {
    /// For another operation of the same kind.
    #[inline(always)]
    fn has_fields_of(&self, other: &Self) -> bool {
        macro_rules! compare {
            ($($with:ident($($field:tt),*)),*; $($without:ident)*) => {
                match other {
                    $(Self::$with { .. } => true $(&& matches!(
                        (self, other), (Self::$with { $field: a, .. }, Self::$with { $field: b, .. }) if a == b
                    ))*,)*
                    $(Self::$without)|* => true,
                }
            };
        }
        compare! {
            Const(0), Alu(0), Extract(0), Exit(0), Continue(0), Param(0), Call(0), Var(0), Member(0),
            StoreVar(write_mask), AtomicVar(0), InterpolateVar(0), Barycentric(0), LoadIo(0), StoreIo(0), System(0, 1),
            Resource(0), Load(0), Store(0), Atomic(0, 1), Image(0), Barrier(0), Subgroup(0), EmitVertex(stream),
            EndPrimitive(stream), Machine(0);
            Undef Vec If Else Block Loop End Phi Return Index LoadVar BufferSize Ddx Ddy Demote Terminate IsHelper Clock
        }
    }

    /// Whether it only makes a value of other values. Most instructions do, and few passes have work to do on them.
    #[inline(always)]
    pub fn is_arithmetic(&self) -> bool {
        matches!(self, Self::Const(_) | Self::Undef | Self::Alu(_) | Self::Vec | Self::Extract(_))
    }

    #[inline(always)]
    pub fn effects(&self) -> Effects {
        match self {
            _ if self.is_arithmetic() => Effects::Pure,
            Self::Machine(op) => op.effects(),
            _ => self.look_up_effects(),
        }
    }

    fn look_up_effects(&self) -> Effects {
        match self {
            Self::Const(_)
            | Self::Undef
            | Self::Alu(_)
            | Self::Vec
            | Self::Extract(_)
            | Self::Param(_)
            | Self::Var(_)
            | Self::Index
            | Self::Member(_)
            | Self::Barycentric(_)
            | Self::System(..)
            | Self::Resource(_) => Effects::Pure,
            Self::BufferSize => Effects::Guarded,
            Self::LoadIo(io) if !io.kind.is_output() => Effects::Pure,
            Self::Load(memory) if memory.access.contains(Access::VOLATILE) => Effects::Writes,
            Self::Load(memory) if memory.is_read_only() => Effects::Guarded,
            Self::Image(image) => match image.op {
                ImageOp::Store | ImageOp::Atomic(_) => Effects::Writes,
                ImageOp::Load => Effects::Reads,
                ImageOp::Fetch if image.access.contains(Access::COHERENT) => Effects::Reads,
                _ if image.needs_derivatives() => Effects::Convergent,
                _ => Effects::Guarded,
            },
            Self::Ddx | Self::Ddy | Self::Subgroup(_) => Effects::Convergent,
            Self::LoadVar | Self::InterpolateVar(_) | Self::LoadIo(_) | Self::Load(_) | Self::IsHelper => {
                Effects::Reads
            }
            Self::Call(_)
            | Self::StoreVar { .. }
            | Self::AtomicVar(_)
            | Self::StoreIo(_)
            | Self::Store(_)
            | Self::Atomic(..)
            | Self::Barrier(_)
            | Self::Demote
            | Self::Terminate
            | Self::EmitVertex { .. }
            | Self::EndPrimitive { .. }
            | Self::Clock => Effects::Writes,
            Self::If
            | Self::Else
            | Self::Block
            | Self::Loop
            | Self::End
            | Self::Phi
            | Self::Exit(_)
            | Self::Continue(_)
            | Self::Return => Effects::Control,
            Self::Machine(op) => op.effects(),
        }
    }

    /// Whether memory may be different after it, by its own write or by those of the invocations that it waits for.
    pub fn may_overwrite(&self) -> bool {
        match self {
            Self::Store(_) | Self::Atomic(..) | Self::AtomicVar(_) | Self::Barrier(_) | Self::Call(_) => true,
            Self::Machine(MachineOp::Store { .. } | MachineOp::Atomic(_)) => true,
            Self::Image(_) | Self::Machine(MachineOp::Lookup(_)) => self.effects() == Effects::Writes,
            _ => false,
        }
    }

    /// The construct that a jump names.
    #[inline]
    pub fn target(&self) -> Option<Value> {
        match *self {
            Self::Exit(target) | Self::Continue(target) => Some(target),
            _ => None,
        }
    }

    /// The same operation in a function whose constructs have moved.
    #[inline]
    pub fn retargeted(self, moved: impl FnOnce(Value) -> Value) -> Self {
        match self {
            Self::Exit(target) => Self::Exit(moved(target)),
            Self::Continue(target) => Self::Continue(moved(target)),
            other => other,
        }
    }

    /// The memory that a load, store or atomic reaches.
    pub fn space(&self) -> Option<Space> {
        match self {
            Self::Load(memory) | Self::Store(memory) | Self::Atomic(_, memory) => Some(memory.space),
            _ => None,
        }
    }
}
