//! The options that say what a pipeline is compiled for.

use crate::support::input;
use anyhow::{Context, Result, bail, ensure};
use qpuc_compiler::{
    AttributeEncoding, AttributeFormat, Blend, BlendEquation, BlendFactor, BlendOp, ColorTarget, NumberFormat, State,
    Target, Topology,
};
use qpuc_isa::Family;
use std::path::PathBuf;

#[derive(clap::Args, Default, PartialEq)]
#[command(next_help_heading = "State")]
pub struct StateArgs {
    /// Compile for the depth test, which a Pi 3 cannot make otherwise
    #[arg(long)]
    depth_test: bool,
    /// Blend in the shader
    #[arg(long, value_name = "HOW")]
    blend: Option<Blending>,
    /// The colour targets' format [default: rgba8]
    #[arg(long, value_name = "FORMAT")]
    color_format: Option<ColorFormat>,
    /// What is drawn [default: triangles]
    #[arg(long, value_name = "KIND")]
    primitives: Option<Primitives>,
    /// Compile for four samples a pixel
    #[arg(long)]
    multisample: bool,
    /// On a Pi 3, how an attribute is stored, such as 1=unorm8x4, 2=float16x2 or 3=sint16 [default: 32-bit words]
    #[arg(long, value_name = "LOCATION=FORMAT", value_parser = parse_attribute)]
    attribute_format: Vec<(u8, AttributeFormat)>,
    /// Any state, as JSON. The options above are applied over it
    #[arg(long = "state", value_name = "FILE")]
    pub file: Option<PathBuf>,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Blending {
    /// The fragment covers the pixel as far as its alpha says
    Alpha,
    /// The same, for a colour that is multiplied by its alpha already
    Premultiplied,
    /// The fragment is added to the pixel
    Add,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum ColorFormat {
    Rgba8,
    Bgra8,
    Rgba8Srgb,
    Rgb565,
    Rgba16f,
    Rgba32f,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Primitives {
    Points,
    Lines,
    Triangles,
}

impl StateArgs {
    pub fn state(&self, target: Target) -> Result<State> {
        let read = |path| serde_json::from_str::<State>(&input::read_text(path)?).with_context(|| input::name(path));
        let mut state = self.file.as_deref().map(read).transpose()?.unwrap_or_default();
        state.depth_test |= self.depth_test;
        state.multisample |= self.multisample;
        state.topology = self.primitives.map(Primitives::topology).or(state.topology);
        let reads_formats = self.attribute_format.is_empty() || target.family() == Family::Vc4;
        ensure!(
            reads_formats,
            "--attribute-format is only for vc4; {target} takes a format at run time, as INPUT_format"
        );
        state.attribute_formats.extend(&self.attribute_format);
        if self.blend.is_some() || self.color_format.is_some() {
            let every = |index| (index < target.limits().color_targets as usize).then(|| ColorFormat::Rgba8.target());
            for target in state.color_targets.get_or_insert_with(|| std::array::from_fn(every)).iter_mut().flatten() {
                let blend = self.blend.map(Blending::blend).or(target.blend);
                *target = self.color_format.map_or(*target, ColorFormat::target);
                target.blend = blend;
            }
        }
        Ok(state)
    }
}

impl Blending {
    fn blend(self) -> Blend {
        use BlendFactor::{One, OneMinusSrcAlpha, SrcAlpha};
        let sum = |source, destination| BlendEquation { op: BlendOp::Add, source, destination };
        let (color, alpha) = match self {
            Self::Alpha => (sum(SrcAlpha, OneMinusSrcAlpha), sum(One, OneMinusSrcAlpha)),
            Self::Premultiplied => (sum(One, OneMinusSrcAlpha), sum(One, OneMinusSrcAlpha)),
            Self::Add => (sum(One, One), sum(One, One)),
        };
        Blend { color, alpha }
    }
}

impl ColorFormat {
    fn target(self) -> ColorTarget {
        match self {
            Self::Rgba8 => ColorTarget::new(NumberFormat::Unorm, [8; 4]),
            Self::Bgra8 => Self::Rgba8.target().with_swap_red_blue(true),
            Self::Rgba8Srgb => ColorTarget::new(NumberFormat::Srgb, [8; 4]),
            Self::Rgb565 => ColorTarget::new(NumberFormat::Unorm, [5, 6, 5, 0]),
            Self::Rgba16f => ColorTarget::new(NumberFormat::Float, [16; 4]),
            Self::Rgba32f => ColorTarget::new(NumberFormat::Float, [32; 4]),
        }
    }
}

impl Primitives {
    fn topology(self) -> Topology {
        match self {
            Self::Points => Topology::Points,
            Self::Lines => Topology::Lines,
            Self::Triangles => Topology::Triangles,
        }
    }
}

/// The names are WebGPU's, with `uscaled` and `sscaled` too.
fn parse_attribute(text: &str) -> Result<(u8, AttributeFormat)> {
    let (location, format) = text.split_once('=').context("it has no `=`")?;
    let (scalar, count) = format.split_once('x').unwrap_or((format, "1"));
    let (name, bits) = scalar.split_at(scalar.find(|c: char| c.is_ascii_digit()).context("it gives no bits")?);
    let encoding = match name {
        "float" => AttributeEncoding::Float,
        "unorm" => AttributeEncoding::Unorm,
        "snorm" => AttributeEncoding::Snorm,
        "uscaled" => AttributeEncoding::Uscaled,
        "sscaled" => AttributeEncoding::Sscaled,
        "uint" => AttributeEncoding::Uint,
        "sint" => AttributeEncoding::Sint,
        _ => bail!("a format starts with float, unorm, snorm, uscaled, sscaled, uint or sint"),
    };
    let (bits, count): (u8, usize) = (bits.parse()?, count.parse()?);
    ensure!(
        [8, 16, 32].contains(&bits) && (1..=4).contains(&count),
        "a format has 1 to 4 components of 8, 16 or 32 bits"
    );
    let widths = std::array::from_fn(|component| if component < count { bits } else { 0 });
    Ok((location.parse()?, AttributeFormat::new(encoding, widths)))
}
