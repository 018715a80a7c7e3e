//! The `--target` option.

pub use qpuc_compiler::Target;

pub const HELP: &str = "The GPU: v3d42 (or pi4), v3d71 (or pi5), or vc4 (or pi3)";
