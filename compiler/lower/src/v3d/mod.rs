//! What V3D does in its own way: its fixed function converts vertices and colours, and it shares out the VPM as told.

mod budget;
mod fragment;
mod vertex;

pub(crate) use fragment::Fragments;
pub(crate) use vertex::Vertices;

use crate::code::Expand;
use crate::family::OperationLowering;
use crate::operations::{Lowering, Terms};
use crate::{Context, LowerError};
use qpuc_ir::{Shader, Value};

/// The shared expansions end in operations that V3D has, so it changes none of them.
pub(crate) struct Operations;

impl OperationLowering for Operations {
    const EXPAND: Option<Expand> = None;

    fn prepare(_: &mut Shader, _: &mut Context<'_>) -> Result<(), LowerError> {
        Ok(())
    }

    #[inline(always)]
    fn lower<'a>(_: &Lowering<'a>, _: Value) -> Result<Option<Terms<'a>>, LowerError> {
        Ok(None)
    }
}
