//! The end of a fragment shader: the sample mask, then depth, then each colour.

use super::blend::Combiner;
use super::discard::Discards;
use super::packed::{self, Packed};
use super::tile::{Samples, Tile, write_depth};
use crate::stage::{machine, writes_memory};
use crate::{Context, LowerError, vc4};
use alloc::format;
use qpuc_abi::{ColorTarget, FragmentLaunch, MAX_COLOR_TARGETS, NumberFormat, State, Uniform};
use qpuc_ir::{AluOp, Emit, IoAccess, Kind, MachineOp, Op, Rewriter, Shader, ShaderFlags, Slot, SystemValue, Value};

/// The channels of a colour output that the shader writes.
type Partial = [Option<Value>; 4];

pub(super) struct Outputs {
    pub discards: Discards,
    colors: [Partial; MAX_COLOR_TARGETS],
    formats: [Option<ColorTarget>; MAX_COLOR_TARGETS],
    second_color: Partial,
    depth: Option<Value>,
    sample_mask: Option<Value>,
    broadcasts_color: bool,
    asks_for_early_tests: bool,
    /// It can change which samples survive, or do something that a failed test would not undo.
    needs_late_tests: bool,
    reads_depth: bool,
}

/// Whether a shader asks for early tests, and would show if they were made late.
pub fn tests_must_be_early(shader: &Shader, state: &State) -> bool {
    let drops_samples = |op: &Op| match op {
        Op::StoreIo(io) => io.semantics.location == Slot::SampleMask,
        _ => matches!(op, Op::Demote | Op::Terminate),
    };
    shader.flags.contains(ShaderFlags::EARLY_FRAGMENT_TESTS)
        && (shader.main.any(drops_samples) || writes_memory(shader) || state.alpha_to_coverage && state.multisample)
}

impl Outputs {
    pub fn new(shader: &mut Shader, context: &Context<'_>, clips: bool) -> Self {
        let discards = shader.main.any(|op| matches!(op, Op::Demote | Op::Terminate));
        let masks = shader.main.any(|op| matches!(op, Op::StoreIo(io) if io.semantics.location == Slot::SampleMask));
        Self {
            discards: Discards::new(shader, context.target, clips || discards || masks),
            colors: Default::default(),
            second_color: Partial::default(),
            depth: None,
            sample_mask: None,
            formats: context.state.color_targets.unwrap_or_default(),
            broadcasts_color: shader.flags.contains(ShaderFlags::BROADCASTS_COLOR),
            asks_for_early_tests: shader.flags.contains(ShaderFlags::EARLY_FRAGMENT_TESTS),
            needs_late_tests: discards || writes_memory(shader),
            reads_depth: shader.main.any(|op| *op == Op::System(SystemValue::FragCoord, 2)),
        }
    }

    /// Notes the value of the current instruction, a store.
    pub fn record(
        &mut self,
        rewriter: &Rewriter<'_>,
        io: &IoAccess,
        value: Value,
        state: &State,
    ) -> Result<(), LowerError> {
        let line = rewriter.builder.line;
        let (slot, component) =
            qpuc_io::place_of(rewriter.old, rewriter.current).ok_or(qpuc_io::IoError::NotFlat { line })?;
        let value = Some(value).filter(|&value| rewriter.function()[value].op != Op::Undef);
        match slot {
            Slot::Color(index) => {
                self.colors[usize::from(index)][usize::from(component)] = value;
                if self.broadcasts_color && index == 0 {
                    self.colors.iter_mut().for_each(|color| color[usize::from(component)] = value);
                }
                if state.color_targets.is_none() {
                    self.formats[usize::from(index)] = Some(default_format(io.scalar.kind));
                }
            }
            Slot::SecondColor => self.second_color[usize::from(component)] = value,
            Slot::Depth => self.depth = value,
            Slot::SampleMask => self.sample_mask = value,
            Slot::Stencil => {
                let reason = "no way for a shader to send a stencil value to the tile buffer is known to work";
                return Err(LowerError::unsupported("stencil export", reason).at(line));
            }
            _ => return Err(LowerError::invalid(format!("a fragment shader has no output {slot:?}")).at(line)),
        }
        Ok(())
    }

    /// `clipped` says that the fragment is outside a clip or cull distance.
    pub fn write(
        &self,
        builder: &mut impl Emit,
        context: &mut Context<'_>,
        launch: &mut FragmentLaunch,
        clipped: Option<Value>,
    ) -> Result<(), LowerError> {
        for (index, color) in self.colors.iter().enumerate() {
            launch.color_targets[index] = self.formats[index].filter(|_| color.iter().any(Option::is_some));
        }
        let tiles = (0..).zip(launch.color_targets).filter_map(|(index, format)| Some(Tile { index, format: format? }));
        let needed = tiles.clone().last().map_or(0, |tile| tile.index + 1);
        LowerError::check_limit("colour targets", needed, context.target.limits().color_targets)?;

        let changes_mask = self.mask_samples(builder, context);
        let depth = self.depth.filter(|_| !self.asks_for_early_tests);
        let (is_raw, order_shows) =
            (!context.target.features().converts_formats, self.needs_late_tests || changes_mask);
        launch.no_early_z = match self.asks_for_early_tests {
            true if clipped.is_some() && order_shows && !is_raw => {
                let feature =
                    "clipping or culling for a shader with early tests that discards, masks samples or stores";
                let reason = "a geometry stage must do it, which needs the stages linked and no transform feedback";
                return Err(LowerError::unsupported(feature, reason));
            }
            // An early test would write a clipped fragment's depth, and a late one changes nothing else.
            true => clipped.is_some(),
            false => order_shows || clipped.is_some() || depth.is_some() || needed == 0,
        };
        if is_raw {
            return self.write_packed(builder, context, launch, depth, clipped);
        }
        // Reading Z needs the write too (rule TL7), as does a shader with no other (rule TL10).
        launch.writes_z = launch.no_early_z || self.reads_depth || needed == 0;
        if launch.writes_z {
            write_depth(builder, depth);
        }
        tiles.into_iter().try_for_each(|tile| self.write_color(builder, context, tile))
    }

    /// With no colour to write, the shader still makes a tile access, as that is what waits for the scoreboard.
    fn write_packed(
        &self,
        builder: &mut impl Emit,
        context: &mut Context<'_>,
        launch: &mut FragmentLaunch,
        depth: Option<Value>,
        clipped: Option<Value>,
    ) -> Result<(), LowerError> {
        let (state, kept) = (context.state, self.discards.kept(builder));
        launch.writes_z = state.depth_test || state.stencil_setup_words > 0;
        if launch.writes_z {
            let masks = state.multisample && (self.sample_mask.is_some() || state.alpha_to_coverage);
            let tested = match clipped {
                _ if !self.asks_for_early_tests => kept,
                _ if masks => {
                    return Err(vc4::refuse("masking samples after early tests", "the tests take the final mask"));
                }
                Some(clipped) => builder.not(clipped),
                None => builder.boolean(true),
            };
            packed::write_depth(builder, context, depth, tested)?;
        }
        let target = match launch.color_targets[0] {
            Some(format) => Packed::new(format, state.color_write_mask)?,
            None => Packed::new(default_format(Kind::Float), 0)?,
        };
        let zero = builder.word(0);
        let sources = self.sources(builder, state, 0).map(|partial| partial.map(|channel| channel.unwrap_or(zero)));
        target.write(builder, context, sources, kept);
        Ok(())
    }

    /// A colour output, and the second one of dual-source blending.
    fn sources(&self, builder: &mut impl Emit, state: &State, index: usize) -> [Partial; 2] {
        let mut partials = [self.colors[index], self.second_color];
        if state.alpha_to_one && state.multisample && self.formats[index].is_some_and(|format| !format.is_integer()) {
            partials.iter_mut().for_each(|partial| partial[3] = Some(builder.float(32, 1.0)));
        }
        partials
    }

    /// Applies the shader's sample mask and alpha to coverage, and says whether there was either.
    fn mask_samples(&self, builder: &mut impl Emit, context: &mut Context<'_>) -> bool {
        let (state, is_raw) = (context.state, !context.target.features().converts_formats);
        let alpha = self.colors[0][3].filter(|_| state.alpha_to_coverage && state.multisample);
        let coverage = alpha.map(|alpha| match is_raw {
            true => packed::coverage(builder, alpha),
            false => machine(builder, MachineOp::AlphaToCoverage, &[alpha]),
        });
        let stated = (is_raw && state.multisample).then(|| context.uniform(builder, Uniform::SampleMask));
        let masks = self.sample_mask.into_iter().chain(coverage).chain(stated);
        let Some(mask) = masks.reduce(|mask, other| builder.and(mask, other)) else { return false };
        if state.multisample {
            let current = machine(builder, MachineOp::SampleMask, &[]);
            let args = [builder.boolean(true), builder.and(current, mask)];
            builder.effect(Op::Machine(MachineOp::SetSampleMask), &args);
        } else {
            let only_sample = builder.with_constant(AluOp::And, mask, 1);
            let is_masked = builder.with_constant(AluOp::Ieq, only_sample, 0);
            self.discards.discard(builder, is_masked);
        }
        true
    }

    fn write_color(&self, builder: &mut impl Emit, context: &mut Context<'_>, tile: Tile) -> Result<(), LowerError> {
        let (state, format) = (context.state, tile.format);
        if matches!(format.number, NumberFormat::Unorm | NumberFormat::Srgb)
            && format.bits.iter().any(|&bits| bits > 10)
        {
            let feature = format!("colour target {}, with normalised channels of over 10 bits,", tile.index);
            return Err(LowerError::unsupported(feature, "such colours reach the tile buffer as half floats"));
        }
        let partials = self.sources(builder, state, tile.index.into());
        // Blending may use an alpha that the target does not store, but integers are never blended.
        let written = partials[0].iter().rposition(Option::is_some).map_or(1, |last| last as u8 + 1);
        let channels = if format.is_integer() { written.min(tile.channels()) } else { written };
        let zero = builder.word(0);
        let [color, second] = partials.map(|partial| partial.map(|channel| channel.unwrap_or(zero)));
        match Combiner::of(state, format) {
            None => tile.write(builder, &[color], channels),
            Some(combiner) => {
                let held = tile.read(builder, state.multisample);
                let combined: Samples =
                    held.into_iter().map(|held| combiner.combine(builder, context, [color, second], held)).collect();
                tile.write(builder, &combined, tile.channels());
            }
        }
        Ok(())
    }
}

fn default_format(kind: Kind) -> ColorTarget {
    let number = match kind {
        Kind::Float => NumberFormat::Unorm,
        Kind::Int => NumberFormat::Sint,
        Kind::Uint | Kind::Bool => NumberFormat::Uint,
    };
    ColorTarget::new(number, [8; 4])
}
