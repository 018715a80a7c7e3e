//! The seam between shared lowering and a family of GPUs.
//!
//! A shared pass is generic over one of the traits here, and `v3d` and `vc4` each implement all three. The pass's
//! entry point chooses between them with [`per_family`], which is the only code in this crate that looks at the
//! family. What differs between the chips of one family is data, in [`qpuc_abi::Features`].

use crate::code::Expand;
use crate::operations::{Lowering, Terms};
use crate::stage::fragment::outputs::{Ending, Outputs};
use crate::stage::rows::{Row, Vertex};
use crate::stage::vertex::AttributeRead;
use crate::{Context, LowerError};
use qpuc_abi::{FragmentLaunch, GeometryLaunch, Interpolation, State, Target, Topology, VertexLaunch};
use qpuc_ir::{Emit, Function, ImageAccess, Rewriter, Shader, Value};

/// Evaluates an expression in which the given name is the module of the target's family, as in
/// `per_family!(target, own => lower::<own::Vertices>(shader))`.
macro_rules! per_family {
    ($target:expr, $own:ident => $body:expr) => {
        match $target.family() {
            qpuc_abi::Family::V3d(_) => {
                use $crate::v3d as $own;
                $body
            }
            qpuc_abi::Family::Vc4 => {
                use $crate::vc4 as $own;
                $body
            }
        }
    };
}
pub(crate) use per_family;

/// What a family changes in the lowering of operations.
pub(crate) trait OperationLowering {
    /// Replaces the operations on one word that the family lacks, wherever an expansion emits them.
    const EXPAND: Option<Expand>;

    /// Runs before the walk over the shader, to refuse it or to rewrite it.
    fn prepare(shader: &mut Shader, context: &mut Context<'_>) -> Result<(), LowerError>;

    /// Lowers an instruction in the family's own way, or gives `None` to leave it to the shared code.
    fn lower<'a>(lowering: &Lowering<'a>, value: Value) -> Result<Option<Terms<'a>>, LowerError>;
}

/// How a family fetches vertices and hands them on. A value of the type is one shader's access to its input rows.
pub(crate) trait VertexLowering: Sized {
    /// The rows that the binner reads at the start of each vertex.
    const BINNING_HEADER: &[Row];
    /// The rows that the rasteriser reads at the start of each vertex.
    const RENDERING_HEADER: &[Row];

    /// Refuses what the family cannot run. The launch data says which ids the shader reads.
    fn check(function: &Function, launch: &VertexLaunch) -> Result<(), LowerError>;

    /// Which of an attribute's fetched words holds a component, or `None` if its format lacks the component.
    fn word_of(state: &State, read: AttributeRead) -> Result<Option<u8>, LowerError>;

    /// How many words of a record each of the two variants loads, given how many each needs.
    fn words_loaded(needed: [u8; 2]) -> [u8; 2];

    /// Emits what comes first in a shader that has this many input rows.
    fn start(builder: &mut impl Emit, rows: u32) -> Self;

    /// The value of an attribute's component. `row_of` gives the input row for each of that attribute's words.
    fn load(
        &self,
        builder: &mut impl Emit,
        state: &State,
        read: AttributeRead,
        row_of: impl Fn(u8) -> Result<u32, LowerError>,
    ) -> Result<Value, LowerError>;

    /// What [`Row::Screen`] holds for this word.
    fn screen_word<E: Emit>(vertex: &mut Vertex<'_, '_, E>, word: u8) -> Value;

    /// Shares out the VPM, as [`crate::stage::fit_vpm`] describes.
    fn fit_vpm(
        target: Target,
        state: &State,
        vertex: Option<&mut VertexLaunch>,
        geometry: Option<&mut GeometryLaunch>,
    ) -> Result<(), LowerError>;
}

/// A family's rasteriser and tile buffer. A value of the type is what it must remember while it lowers one shader.
pub(crate) trait FragmentLowering: Sized {
    /// A texture's coordinates are read last first, because that is the order in which they go to the texture unit.
    const REVERSES_COORDINATES: bool;
    /// How the flag that stands for a cull distance is interpolated.
    const CULL_FLAG: Interpolation;
    /// The masker tracks which lanes are helpers and which have ended, so `terminate` stays for it to see. Otherwise
    /// `terminate` becomes a discard.
    const MASKS_HELPERS: bool;
    /// The lowered shader may have local variables.
    const LEAVES_LOCALS: bool;

    /// Refuses what the family cannot run.
    fn check(function: &Function, state: &State, sample_shading: bool) -> Result<(), LowerError>;

    /// Refuses a varying that the rasteriser cannot interpolate so.
    fn check_interpolation(interpolation: Interpolation) -> Result<(), LowerError>;

    /// Refuses the primitive id, if the rasteriser cannot supply it.
    fn check_primitive_id() -> Result<(), LowerError>;

    /// How many entries come first in the queue of varyings although the shader did not ask for them.
    fn unwanted_varyings(topology: Topology, reads_point_coord: bool) -> u8;

    /// Prepares a shader. [`Self::discard`] is called only if `may_discard` is true.
    fn new(shader: &mut Shader, state: &State, may_discard: bool) -> Result<Self, LowerError>;

    /// Emits what follows the varyings, ahead of the shader's own code.
    fn start(&mut self, builder: &mut impl Emit, state: &State);

    /// The fragment's X, Y or Z, as a float.
    fn coordinate(builder: &mut impl Emit, axis: u8) -> Value;

    /// The result of an image operation, if it is a framebuffer fetch.
    fn fetch(&self, rewriter: &mut Rewriter<'_>, access: &ImageAccess, args: &[Value]) -> Option<Value>;

    /// Discards the fragments for which the condition holds. Their lanes go on as helpers.
    fn discard(&self, builder: &mut impl Emit, condition: Value);

    /// Whether a fragment has been discarded, if its sample mask does not show that.
    fn is_discarded(&self, builder: &mut impl Emit) -> Option<Value>;

    /// The pipeline's sample mask, if the rasteriser leaves it to the shader to apply.
    fn pipeline_sample_mask(builder: &mut impl Emit, context: &mut Context<'_>) -> Option<Value>;

    /// The sample mask that alpha to coverage makes of an alpha.
    fn alpha_to_coverage(builder: &mut impl Emit, alpha: Value) -> Value;

    /// Writes depth and colours to the tile buffer, and records in the launch data whether Z is written.
    fn write(
        &self,
        builder: &mut impl Emit,
        context: &mut Context<'_>,
        launch: &mut FragmentLaunch,
        outputs: &Outputs,
        ending: Ending,
    ) -> Result<(), LowerError>;
}
