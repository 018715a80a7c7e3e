//! Bounds on a module, far above real use, that keep a bad one from taking much time, memory or stack.

pub const MODULE_BYTES: usize = 64 << 20;
/// SPIR-V's own limit.
pub const ID_BOUND: u32 = 0x3f_ffff;
pub const TYPE_DEPTH: u8 = 60;
/// Selections, loops and calls inside one another. A loop counts twice, so this admits SPIR-V's own limit of 1023.
pub const NESTING: usize = 2048;
pub const INSTRUCTION_SETS: usize = 64;
/// Names and decorations of one id, apart from those of its members.
pub const NOTES: usize = 64;
/// In one value or local variable.
pub const SCALARS: u32 = 1 << 16;
/// In one shared variable.
pub const SHARED_SCALARS: u32 = 1 << 20;
/// IR instructions, after inlining.
pub const INSTRUCTIONS: usize = 1 << 19;
/// Instructions read and scalars named, after inlining.
pub const WORK: usize = 1 << 22;
pub const LOCATIONS: u32 = 128;
/// Described in one buffer.
pub const FIELDS: usize = 4096;
