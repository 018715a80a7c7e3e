//! What the lowering passes of one program share.

use alloc::vec::Vec;
use hashbrown::HashMap;
use qpuc_abi::{State, Target, Uniform};
use qpuc_ir::{Emit, MachineOp, Op, Type, Value};

/// Room for this many spares most programs' tables from growing.
const USUAL_UNIFORMS: usize = 28;

#[derive(Clone, Debug)]
pub struct Context<'a> {
    pub target: Target,
    pub state: &'a State,
    /// The shader's clip volume has Z from -W to W.
    pub symmetric_depth: bool,
    /// The words that the driver fills, each once. [`MachineOp::Uniform`] is an index into it.
    pub uniforms: Vec<Uniform>,
    indices: HashMap<Uniform, u32>,
}

impl<'a> Context<'a> {
    pub fn new(target: Target, state: &'a State) -> Self {
        Self { target, state, symmetric_depth: state.symmetric_depth, uniforms: Vec::new(), indices: HashMap::new() }
    }

    /// The word's index in [`Self::uniforms`], where it is added if new.
    pub fn intern(&mut self, word: Uniform) -> u32 {
        if self.uniforms.is_empty() {
            (self.uniforms, self.indices) =
                (Vec::with_capacity(USUAL_UNIFORMS), HashMap::with_capacity(USUAL_UNIFORMS));
        }
        *self.indices.entry(word).or_insert_with(|| {
            self.uniforms.push(word);
            self.uniforms.len() as u32 - 1
        })
    }

    /// Emits a read of the word. A constant is emitted as one, so that it can fold.
    pub fn uniform(&mut self, builder: &mut impl Emit, word: Uniform) -> Value {
        match word {
            Uniform::Constant(bits) => builder.word(bits),
            _ => builder.emit(Op::Machine(MachineOp::Uniform(self.intern(word))), Type::B32, &[]),
        }
    }
}
