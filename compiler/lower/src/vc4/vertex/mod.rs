//! The vertex fetcher copies raw words, which a shader must read once each and in order, and then convert.

mod loops;
mod unpack;

use super::{emit, refuse};
use crate::LowerError;
use crate::family::VertexLowering;
use crate::stage::rows::{Row, Vertex};
use crate::stage::vertex::AttributeRead;
use alloc::vec::Vec;
use qpuc_abi::{GeometryLaunch, State, Target, VertexLaunch};
use qpuc_ir::{AluOp, Emit, Function, Value, Vc4Op};
use unpack::Field;

pub(crate) struct Vertices {
    /// Every input row, read as the shader starts.
    rows: Vec<Value>,
}

impl VertexLowering for Vertices {
    const BINNING_HEADER: &[Row] = &[
        Row::position(0),
        Row::position(1),
        Row::SymmetricZ,
        Row::position(3),
        Row::Screen(0),
        Row::Depth,
        Row::InverseW,
    ];
    const RENDERING_HEADER: &[Row] = &[Row::Screen(0), Row::Depth, Row::InverseW];

    fn check(function: &Function, launch: &VertexLaunch) -> Result<(), LowerError> {
        if launch.reads_base_instance || launch.reads_vertex_id {
            return Err(refuse("the vertex or instance index", "the chip gives a shader only its attributes"));
        }
        loops::check_loops_end(function)
    }

    /// An attribute whose format is not stated has a word for each component.
    fn word_of(state: &State, read: AttributeRead) -> Result<Option<u8>, LowerError> {
        let Some(format) = state.attribute_format(read.location) else { return Ok(Some(read.component)) };
        Ok(Field::of(format, read.component)?.map(|field| field.word))
    }

    /// A record has one size, and a variant loads all of its words or none.
    fn words_loaded(needed: [u8; 2]) -> [u8; 2] {
        needed.map(|own| if own == 0 { 0 } else { needed[0].max(needed[1]) })
    }

    fn start(builder: &mut impl Emit, rows: u32) -> Self {
        Self { rows: (0..rows).map(|_| emit(builder, Vc4Op::Attribute, &[])).collect() }
    }

    fn load(
        &self,
        builder: &mut impl Emit,
        state: &State,
        read: AttributeRead,
        row_of: impl Fn(u8) -> Result<u32, LowerError>,
    ) -> Result<Value, LowerError> {
        let word = |word| row_of(word).map(|row| self.rows[row as usize]);
        let Some(format) = state.attribute_format(read.location) else { return word(read.component) };
        Ok(match Field::of(format, read.component)? {
            Some(field) => field.convert(builder, word(field.word)?),
            None => unpack::absent(builder, format, read.component),
        })
    }

    /// X and Y share one word, with a half each.
    fn screen_word<E: Emit>(vertex: &mut Vertex<'_, '_, E>, _: u8) -> Value {
        let halves = [0, 1].map(|axis| {
            let scaled = vertex.on_screen(axis);
            vertex.builder.alu(AluOp::F2i, &[scaled])
        });
        emit(vertex.builder, Vc4Op::PackShorts, &halves)
    }

    /// The chip shares out its VPM by itself.
    fn fit_vpm(
        _: Target,
        _: &State,
        _: Option<&mut VertexLaunch>,
        _: Option<&mut GeometryLaunch>,
    ) -> Result<(), LowerError> {
        Ok(())
    }
}
