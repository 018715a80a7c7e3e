//! A shader compiler for the Raspberry Pi's GPUs: SPIR-V in; QPU code, and all that a driver needs to launch it, out.
//!
//! Load each shader as a [`Module`], then hand a [`Compiler`] one alone or a whole pipeline:
//!
//! ```
//! use qpuc_compiler::{Compiler, Launch, Module, Target, Uniform};
//!
//! # fn main() -> Result<(), qpuc_compiler::Error> {
//! # let spirv = include_bytes!("../tests/frozen/saxpy.spv");
//! let pipeline = Compiler::new(Target::V3d71).compile(Module::from_spirv(spirv)?)?;
//! let program = &pipeline.programs()[0];
//!
//! // A driver copies the code, fills a word for each uniform, and takes the rest from the launch data.
//! let code: Vec<u8> = program.code().iter().flat_map(|word| word.to_le_bytes()).collect();
//! assert!(program.uniforms().contains(&Uniform::PushConstant(0)));
//! assert!(matches!(program.launch(), Launch::Compute(launch) if launch.workgroup_size == [64, 1, 1]));
//! # Ok(())
//! # }
//! ```
//!
//! No pipeline layout is needed: the uniform stream names each descriptor by its set and binding.
//!
//! A cache stores [objects](Pipeline::to_object) under [keys](Compiler::compile_key):
//!
//! ```
//! use qpuc_compiler::{Compiler, Module, Pipeline, SpirvOptions, State, Target};
//!
//! # fn main() -> Result<(), qpuc_compiler::Error> {
//! # let spirv = include_bytes!("../tests/frozen/saxpy.spv");
//! # let mut cache = std::collections::HashMap::<[u8; 32], Vec<u8>>::new();
//! let compiler = Compiler::new(Target::V3d42).with_state(State::default().with_robust_buffer_access(true));
//! let options = SpirvOptions::default().with_entry_point("main");
//! let key = compiler.compile_key(spirv, &options);
//! if !cache.contains_key(&key) {
//!     cache.insert(key, compiler.compile(Module::from_spirv_with(spirv, &options)?)?.to_object());
//! }
//! assert_eq!(Pipeline::from_object(&cache[&key])?.programs().len(), 1);
//! # Ok(())
//! # }
//! ```
//!
//! A refusal is a value, with its kind and its place:
//!
//! ```
//! use qpuc_compiler::{ErrorKind, Module, Place};
//!
//! let error = Module::from_text("qir 1\nstage vertex\nmain\n  fly\n").unwrap_err();
//! assert_eq!((error.kind(), error.place()), (ErrorKind::Invalid, Some(Place::Text { line: 4, column: 3 })));
//! ```
//!
//! The same input gives the same bytes on every host. There is no global state, so compiles may run side by side. The
//! crate is `no_std`, and needs an allocator. Items that these pages do not show are not part of its interface.

#![no_std]
#![forbid(unsafe_code)]
#![warn(missing_docs)]

extern crate alloc;

mod analysis;
mod backend;
mod cache;
mod compiler;
mod error;
mod graphics;
mod module;
mod output;
mod passes;
mod pipeline;
mod printer;
mod program;
mod reflect;
mod unit;

pub use analysis::{Bound, Cycles, Loop, PressurePeak};
pub use compiler::Compiler;
pub use error::{Error, ErrorKind, Place};
pub use module::{Module, SpirvOptions, Stage};
#[doc(hidden)]
pub use passes::Pass;
#[doc(hidden)]
pub use printer::Printer;
pub use program::{Pipeline, Program, ProgramStage, Statistics};
pub use qpuc_abi::{
    Attribute, AttributeEncoding, AttributeFormat, Binding, Blend, BlendEquation, BlendFactor, BlendOp, Capture,
    Channel, ColorTarget, CompareOp, ComputeLaunch, Descriptor, DescriptorWord, FeedbackSpec, FragmentLaunch,
    GeometryLaunch, Interpolation, Launch, Limits, LogicOp, MAX_COLOR_TARGETS, NumberFormat, Output, OutputSource,
    ReturnWidth, State, Swizzle, Target, TexelEncoding, TexelLayout, TextureFormat, TextureParameter, Topology,
    Uniform, UnknownTarget, Varying, VertexLaunch, VertexLayout,
};
pub use reflect::{Field, Input, Number, NumberKind, Resource, ResourceKind};
