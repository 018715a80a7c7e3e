//! The vertex fetcher converts each component to a word of its own, and a shader reads the rows in any order.

use super::budget;
use crate::LowerError;
use crate::family::VertexLowering;
use crate::stage::rows::{Row, Vertex, load_row};
use crate::stage::vertex::AttributeRead;
use qpuc_abi::{GeometryLaunch, State, Target, VertexLaunch};
use qpuc_ir::{AluOp, Emit, Function, Value};

pub(crate) struct Vertices;

impl VertexLowering for Vertices {
    const BINNING_HEADER: &[Row] =
        &[Row::position(0), Row::position(1), Row::position(2), Row::position(3), Row::Screen(0), Row::Screen(1)];
    const RENDERING_HEADER: &[Row] = &[Row::Screen(0), Row::Screen(1), Row::Depth, Row::InverseW];

    fn check(_: &Function, _: &VertexLaunch) -> Result<(), LowerError> {
        Ok(())
    }

    fn word_of(_: &State, read: AttributeRead) -> Result<Option<u8>, LowerError> {
        Ok(Some(read.component))
    }

    fn words_loaded(needed: [u8; 2]) -> [u8; 2] {
        needed
    }

    fn start(_: &mut impl Emit, _: u32) -> Self {
        Self
    }

    fn load(
        &self,
        builder: &mut impl Emit,
        _: &State,
        read: AttributeRead,
        row_of: impl Fn(u8) -> Result<u32, LowerError>,
    ) -> Result<Value, LowerError> {
        Ok(load_row(builder, row_of(read.component)?))
    }

    /// X and Y have a word each.
    fn screen_word<E: Emit>(vertex: &mut Vertex<'_, '_, E>, axis: u8) -> Value {
        let scaled = vertex.on_screen(axis);
        let floors = vertex.context.target.features().floors_screen_position;
        let rounded = vertex.builder.alu(if floors { AluOp::Ffloor } else { AluOp::Fround }, &[scaled]);
        vertex.builder.alu(AluOp::F2i, &[rounded])
    }

    fn fit_vpm(
        target: Target,
        state: &State,
        vertex: Option<&mut VertexLaunch>,
        geometry: Option<&mut GeometryLaunch>,
    ) -> Result<(), LowerError> {
        budget::fit_vpm(target, state, vertex, geometry)
    }
}
