//! The interpreter, which gives the IR its meaning: passes and the compiler's binaries are compared with it.
//!
//! A subgroup's 16 invocations run in lockstep under a mask, and a workgroup's subgroups take turns between barriers.
//! Every value knows whether it is defined. An undefined one may be copied about, and shows as `None` in the
//! [`Results`]; one that decides a branch or an address is an error, as are races and accesses out of bounds.
//!
//! ```text
//! let launch = Launch::new().with(Region::buffer(0, 0), Bytes::from_words(&[1, 2, 3]));
//! let before = interpret(&shader, &launch, &mut Seeded(1))?;
//! let after = interpret(&optimised, &launch, &mut Seeded(1))?;
//! assert_eq!(before.results.difference(&after.results), None);
//! ```

mod arithmetic;
mod control;
mod cross_lane;
mod environment;
mod execute;
mod interface;
mod lanes;
mod layout;
mod memory;
mod races;
mod results;
mod variables;

pub use environment::{Arithmetic, Descriptor, Environment, ImageRequest, Input, Seeded, Site};
pub use memory::{Bytes, Region};
pub use results::{Emitted, Location, Outputs, Results};

use crate::{Op, Shader, Stage};
use alloc::{collections::BTreeMap, format, string::String, vec};
use bitvec::vec::BitVec;
use execute::Run;

/// Invocations in a subgroup.
const LANES: usize = 16;

/// How many invocations run, and on what memory.
#[derive(Clone, Debug)]
pub struct Launch {
    /// Workgroups of a compute or mesh shader. The first is also a tessellation control shader's patches.
    pub workgroups: [u32; 3],
    /// In each patch, or for the other stages in all. Each four are a quad: (0, 0), (1, 0), (0, 1), (1, 1).
    pub invocations: u32,
    pub memory: BTreeMap<Region, Bytes>,
    /// Each instruction that a subgroup runs is a step.
    pub max_steps: u64,
}

impl Default for Launch {
    fn default() -> Self {
        Self::new()
    }
}

impl Launch {
    /// One workgroup, or 16 invocations.
    pub fn new() -> Self {
        Self { workgroups: [1; 3], invocations: 16, memory: BTreeMap::new(), max_steps: 1 << 22 }
    }

    #[must_use]
    pub fn with(mut self, region: Region, contents: Bytes) -> Self {
        self.memory.insert(region, contents);
        self
    }
}

#[derive(Clone, Debug)]
pub struct Outcome {
    pub results: Results,
    /// The first store of an undefined value to an output or a buffer.
    pub undefined_store: Option<Stopped>,
    /// Another order of execution could give other results, because of atomics or the clock.
    pub order_dependent: bool,
    pub steps: u64,
    /// Whether each instruction ran: those of the routines, then those of `main`.
    pub reached: BitVec,
}

/// Why a run has no defined result.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Fault {
    #[error("an undefined value is used as {0}")]
    Undefined(&'static str),
    #[error("{0} is out of bounds")]
    OutOfBounds(String),
    #[error("the address {0:#x} lacks the alignment that is claimed for it")]
    Misaligned(u64),
    #[error("invocations race for {0}")]
    Race(String),
    #[error("only part of the workgroup reaches a barrier")]
    DivergentBarrier,
    #[error("it has not ended after {0} steps")]
    NoEnd(u64),
    #[error("the interpreter does not support {0}")]
    Unsupported(String),
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{fault}, at `{instruction}`")]
pub struct Stopped {
    pub fault: Fault,
    pub instruction: String,
    /// Those taken until then.
    pub steps: u64,
}

/// Runs a shader that has passed [`validate`](crate::validate).
pub fn interpret(shader: &Shader, launch: &Launch, environment: &mut dyn Environment) -> Result<Outcome, Stopped> {
    let program = layout::Program::new(shader);
    for (index, function) in program.functions.iter().enumerate() {
        if let Some((value, _)) = function.code.iter().find(|(_, inst)| matches!(inst.op, Op::Machine(_))) {
            return Err(program.stopped(index, value, 0, Fault::Unsupported("machine operations".into())));
        }
    }
    let (size, [width, height, depth]) = match shader.stage {
        Stage::Compute | Stage::Mesh => (shader.workgroup_size.iter().product(), launch.workgroups),
        Stage::TessControl => (launch.invocations, [launch.workgroups[0], 1, 1]),
        _ => (launch.invocations, [1; 3]),
    };
    let bytes = u64::from(size).max(LANES as u64) * program.bytes_per_invocation();
    if bytes > MOST_BYTES {
        let fault = Fault::Unsupported(format!("a workgroup whose values and variables take {bytes} bytes"));
        return Err(Stopped { fault, instruction: "main".into(), steps: 0 });
    }

    let mut run = Run::new(&program, launch, environment, size);
    let mut subgroups = vec![control::Subgroup::new(&program); (size as usize).div_ceil(LANES)];
    for z in 0..depth {
        for y in 0..height {
            for x in 0..width {
                run.workgroup([x, y, z], &mut subgroups)?;
            }
        }
    }
    Ok(run.finish())
}

/// Of the host's memory, for one workgroup.
const MOST_BYTES: u64 = 1 << 30;
