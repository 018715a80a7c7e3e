//! The parts of a script that draw: the framebuffer, vertices, pipeline state, draws, and probes of their results.

mod canvas;
mod enums;
mod pixels;
mod settings;
mod vertices;

pub(super) use canvas::Canvas;
pub use enums::topology;

use super::error::{Error, Result};
use super::number::Layout;
use super::probe::{BufferProbe, Tolerance};
use super::text::{self, Section};
use pixels::PixelProbe;
use qpuc_driver::{Format, Topology};
use settings::Settings;
use vertices::Vertices;

const MAX_CAPTURE_BYTES: u32 = 1 << 28;

/// What `clear` fills the attachments with.
#[derive(Clone, Copy)]
pub(super) struct Clear {
    color: [f64; 4],
    depth: f32,
    stencil: u8,
}

enum Geometry {
    /// X, Y, width and height, in pixels if `ortho`.
    Rectangle { area: [f64; 4], ortho: bool },
    /// From `[vertex data]`.
    Arrays { topology: Topology, indexed: bool, first: u32, count: u32, instances: u32 },
}

pub(super) struct DrawCall {
    geometry: Geometry,
    settings: Settings,
}

pub(super) enum DrawCommand {
    Clear(Clear),
    Draw(Box<DrawCall>),
    ProbePixels(PixelProbe),
    ProbeCapture(usize, BufferProbe),
}

/// What a script declares for drawing. The clear values and settings are those of the line being parsed.
pub(super) struct Drawing {
    size: [u32; 2],
    color_format: Format,
    depth_format: Option<Format>,
    multisample: bool,
    vertices: Vertices,
    indices: Vec<u8>,
    /// The sizes of the transform feedback buffers.
    captures: [Option<u32>; 4],
    clear: Clear,
    settings: Settings,
}

impl Default for Drawing {
    fn default() -> Self {
        Self {
            size: [250, 250],
            color_format: Format::BGRA8,
            depth_format: None,
            multisample: false,
            vertices: Vertices::default(),
            indices: Vec::new(),
            captures: [None; 4],
            clear: Clear { color: [0.0; 4], depth: 1.0, stencil: 0 },
            settings: Settings::default(),
        }
    }
}

fn reals<const N: usize>(words: [&str; N]) -> Result<[f64; N]> {
    let mut numbers = [0.0; N];
    for (number, word) in numbers.iter_mut().zip(words) {
        *number = text::real(word)?;
    }
    Ok(numbers)
}

fn capture_buffer(word: &str) -> Result<usize> {
    match text::whole(word)? {
        buffer @ 0..4 => Ok(buffer as usize),
        buffer => Err(Error::stopped(format_args!("the xfb buffers are 0 to 3, not {buffer}"))),
    }
}

impl Drawing {
    pub fn vertex_data(&mut self, section: &Section<'_>) -> Result {
        Vertices::parse(section).map(|vertices| self.vertices = vertices)
    }

    pub fn indices(&mut self, section: &Section<'_>) -> Result {
        vertices::indices(section).map(|indices| self.indices = indices)
    }

    /// Takes a line of `[require]` that nothing else knows.
    pub fn require(&mut self, words: &[&str]) -> Result {
        match *words {
            ["fbsize", width, height] => self.size = [text::whole(width)?, text::whole(height)?],
            ["framebuffer", name] => self.color_format = name.parse().map_err(Error::stopped)?,
            ["depthstencil", name] => self.depth_format = Some(name.parse().map_err(Error::stopped)?),
            ["samples", count @ ("1" | "4")] => self.multisample = count == "4",
            _ => return Err(Error::unsupported(format_args!("the requirement `{}`", words.join(" ")))),
        }
        Ok(())
    }

    /// Takes a line of `[test]` that nothing else knows. `None` for one that only declares or sets something.
    pub fn command(
        &mut self,
        words: &[&str],
        layout: Layout,
        tolerances: [Tolerance; 4],
    ) -> Result<Option<DrawCommand>> {
        let probe =
            |words, relative| PixelProbe::parse(words, relative, tolerances).map(DrawCommand::ProbePixels).map(Some);
        match *words {
            ["clear"] => return Ok(Some(DrawCommand::Clear(self.clear))),
            ["clear", "color", red, green, blue, alpha] => self.clear.color = reals([red, green, blue, alpha])?,
            ["clear", "depth", depth] => self.clear.depth = text::real(depth)? as f32,
            ["clear", "stencil", stencil] => self.clear.stencil = text::whole(stencil)? as u8,
            ["draw", ref operands @ ..] => {
                let call = DrawCall { geometry: geometry(operands)?, settings: self.settings.clone() };
                return Ok(Some(DrawCommand::Draw(Box::new(call))));
            }
            ["xfb", buffer, size] => match text::whole(size)? {
                size @ 1..=MAX_CAPTURE_BYTES => self.captures[capture_buffer(buffer)?] = Some(size),
                size => {
                    return Err(Error::stopped(format_args!(
                        "an xfb buffer has 1 to {MAX_CAPTURE_BYTES} bytes, not {size}"
                    )));
                }
            },
            ["probe", "xfb", ty, buffer, ref rest @ ..] => {
                return Ok(Some(DrawCommand::ProbeCapture(
                    capture_buffer(buffer)?,
                    BufferProbe::parse(ty, rest, layout, tolerances)?,
                )));
            }
            ["probe", ref rest @ ..] => return probe(rest, false),
            ["relative", "probe", ref rest @ ..] => return probe(rest, true),
            [name @ ("clear" | "xfb"), ..] => return Err(wrong_operands(name)),
            [name, ref value @ ..] if self.settings.set(name, &value.concat())? => {}
            _ => {
                return Err(Error::unsupported(format_args!(
                    "the command `{}`",
                    words[..words.len().min(3)].join(" ")
                )));
            }
        }
        Ok(None)
    }
}

pub(super) fn wrong_operands(command: &str) -> Error {
    Error::stopped(format_args!("`{command}` has too few or too many operands, or the wrong ones"))
}

fn geometry(operands: &[&str]) -> Result<Geometry> {
    let has = |flag| operands.contains(&flag);
    let rest: Vec<_> =
        operands.iter().copied().filter(|word| !matches!(*word, "ortho" | "indexed" | "instanced")).collect();
    match *rest {
        _ if has("patch") || has("PATCH_LIST") => Err(Error::unsupported("tessellation")),
        ["rect", x, y, width, height] => {
            Ok(Geometry::Rectangle { area: reals([x, y, width, height])?, ortho: has("ortho") })
        }
        ["arrays", topology, first, count, ref instances @ ..] if instances.len() <= 1 => Ok(Geometry::Arrays {
            topology: enums::topology(topology)?,
            indexed: has("indexed"),
            first: text::whole(first)?,
            count: text::whole(count)?,
            instances: instances.first().map_or(Ok(1), |word| text::whole(word))?,
        }),
        _ => Err(wrong_operands("draw")),
    }
}
