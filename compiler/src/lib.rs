//! A shader compiler for the Raspberry Pi's GPUs: SPIR-V in; QPU code, and all that a driver needs to launch it, out.
//!
//! Load each shader as a [`Module`], then hand a [`Compiler`] one alone or a whole pipeline:
//!
//! ```no_run
//! use qpuc_compiler::{Compiler, Module, ProgramStage, Target};
//!
//! # fn main() -> Result<(), Box<dyn std::error::Error>> {
//! let vertex = Module::from_spirv(&std::fs::read("triangle.vert.spv")?)?;
//! let fragment = Module::from_spirv(&std::fs::read("triangle.frag.spv")?)?;
//! let pipeline = Compiler::new(Target::V3d71).link([vertex, fragment])?;
//! for program in pipeline.programs() {
//!     println!("{}: {} instructions", program.stage(), program.code().len());
//! }
//! let uniforms = pipeline.program(ProgramStage::Fragment).map(|program| program.uniforms());
//! # Ok(())
//! # }
//! ```
//!
//! The same input gives the same bytes on every host. There is no global state, so compiles may run side by side.

#![no_std]
#![forbid(unsafe_code)]
#![warn(missing_docs)]

extern crate alloc;

mod backend;
mod compiler;
mod error;
mod graphics;
mod module;
mod passes;
mod pipeline;
mod program;
mod reflect;
mod select;
mod unit;

pub use compiler::Compiler;
pub use error::{Error, ErrorKind, Place};
pub use module::{Module, SpirvOptions, Stage};
pub use passes::Pass;
pub use program::{Pipeline, Program, ProgramStage, Statistics};
pub use qpuc_abi::{
    Attribute, AttributeEncoding, AttributeFormat, Binding, Blend, BlendEquation, BlendFactor, BlendOp, Capture,
    Channel, ColorTarget, CompareOp, ComputeLaunch, Descriptor, DescriptorWord, FeedbackSpec, FragmentLaunch,
    GeometryLaunch, Interpolation, Launch, Limits, LogicOp, MAX_COLOR_TARGETS, NumberFormat, Output, OutputSource,
    ReturnWidth, State, Swizzle, Target, TexelEncoding, TexelLayout, TextureFormat, TextureParameter, Topology,
    Uniform, UnknownTarget, Varying, VertexLaunch, VertexLayout,
};
pub use reflect::{Field, Input, Number, NumberKind, Resource, ResourceKind};
