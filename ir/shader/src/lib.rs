//! Internal to qpuc, with no stable interface: the shader IR.
//!
//! A [`Function`] is one flat list of instructions in SSA form, and a [`Value`] is a position in it. Control flow is
//! structured, and marked in the same list (see [`Op::If`]), so a pass is a loop rather than a graph walk. Passes do
//! not edit the list: they copy it through a [`Builder`], changing what they like on the way (see [`rewrite`]).

#![no_std]
#![forbid(unsafe_code)]

extern crate alloc;

#[macro_use]
mod keyword;

mod alu;
mod builder;
mod evaluate;
mod function;
mod image;
pub mod interpret;
mod io;
pub mod limits;
mod machine;
mod masked;
mod memory;
mod op;
mod rewrite;
mod shader;
mod signature;
mod sort;
mod subgroup;
mod tables;
mod text;
mod types;
mod usage;
mod validate;
mod vc4;
mod watch;

pub use alu::{AluOp, ResultWidth};
pub use builder::{Builder, Emit};
pub use evaluate::{evaluate, float_from_bits, float_to_bits, sign_extend};
pub use function::{Function, Inst, Value};
pub use image::{Dim, ImageAccess, ImageFormat, ImageOp, ImageOperand, ImageType};
pub use io::{Barycentric, Interpolation, IoAccess, IoKind, IoSemantics, Sampling, Slot, SystemValue, XfbRange};
pub use keyword::Keyword;
pub use machine::{Lookup, MachineOp, MachineValue, TmuRegister, VaryingMode};
pub use masked::MaskedOperands;
pub use memory::{Access, AtomicOp, Barrier, MemoryAccess, Space};
pub use op::{Effects, Op};
pub use rewrite::{Rewriter, Step, rewrite, rewrite_where, try_rewrite, try_rewrite_where};
pub use shader::{
    Field, GeometryInfo, Mode, NameId, Primitive, Resource, ResourceId, ResourceKind, RoutineId, Shader, ShaderFlags,
    Stage, VarId, Variable, VariableIo, XfbPlace,
};
pub use sort::{sort, sort_by, sort_by_rank};
pub use subgroup::{Scan, SubgroupOp};
pub use tables::{Marks, table};
pub use text::{ParseError, parse};
pub use types::{DataType, DataTypeId, Kind, Scalar, Type};
pub use usage::{Usage, gather_types};
pub use validate::{Subject, ValidationError, check_interface, validate};
pub use vc4::Vc4Op;
pub use watch::{Viewer, Watch};

pub use cranelift_entity::{EntityRef, PrimaryMap, SecondaryMap};
