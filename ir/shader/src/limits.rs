//! Bounds that [`validate`](crate::validate) enforces, so that no pass needs its own.

/// In the whole shader, and also in `main` once every call is inlined.
pub const INSTRUCTIONS: usize = 1 << 22;
/// Constructs within constructs.
pub const NESTING: usize = 4096;
/// Operands of a call.
pub const PARAMETERS: usize = 4096;
/// Types within types.
pub const TYPE_DEPTH: usize = 64;
/// In one type, and in all variables together.
pub const SCALARS: u64 = 1 << 24;
/// Of shared memory, of an invocation's scratch memory, and of constant data.
pub const MEMORY_BYTES: u64 = 1 << 26;
/// In a workgroup.
pub const INVOCATIONS: u64 = 1 << 16;
