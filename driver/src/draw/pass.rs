//! Render passes: the images that draws go to, and whether each starts cleared.

use qpuc_compiler::Target;
use qpuc_packets::control::rendering::DepthStencilClear;
use qpuc_packets::table::Version;

use super::frame::{ColorPlane, DepthPlane, Frame, Plane};
use crate::{Error, Format, Image, ImageKind};

const MAX_FRAME_SIZE: u32 = 4096;
const MAX_LAYERS: u32 = 256;

/// An image that takes one of a fragment shader's colour outputs.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct ColorAttachment {
    /// Its level 0 is drawn into.
    pub image: Image,
    /// The red, green, blue and alpha that it starts with, in place of its contents.
    pub clear: Option<[f64; 4]>,
    /// An image with one sample, which gets the average of the four.
    pub resolve: Option<Image>,
}

impl ColorAttachment {
    /// An attachment that is not resolved.
    pub fn new(image: Image, clear: Option<[f64; 4]>) -> Self {
        Self { image, clear, resolve: None }
    }
}

/// The image that holds depth, and stencil if its format has any.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct DepthAttachment {
    /// Its level 0 is tested and written.
    pub image: Image,
    /// The depth and stencil that it starts with, in place of its contents.
    pub clear: Option<(f32, u8)>,
}

impl DepthAttachment {
    /// An attachment with these fields.
    pub fn new(image: Image, clear: Option<(f32, u8)>) -> Self {
        Self { image, clear }
    }
}

/// What some draws go to.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct RenderPass {
    /// The width and height of the frame, each from 1 to 4096. No attachment is smaller.
    pub size: [u32; 2],
    /// From 1 to 256. A shader can choose among them.
    pub layers: u32,
    /// The attachments' layer at which the frame starts, which shaders see as the view index.
    pub view: u32,
    /// The attachments have four samples.
    pub multisample: bool,
    /// In the order of the fragment shader's outputs.
    pub colors: Vec<ColorAttachment>,
    /// Without one, depth and stencil tests always pass.
    pub depth: Option<DepthAttachment>,
}

impl RenderPass {
    /// A frame with one layer, one sample and no attachment.
    pub fn new(size: [u32; 2]) -> Self {
        Self { size, layers: 1, view: 0, multisample: false, colors: Vec::new(), depth: None }
    }

    pub(super) fn depth_format(&self) -> Option<Format> {
        self.depth.as_ref().map(|depth| depth.image.info().format)
    }

    pub(super) fn frame(&self, version: Version, target: Target) -> Result<Frame, Error> {
        let Self { size, layers, multisample, .. } = *self;
        let limits = [
            ("pixels across", size[0], 1..=MAX_FRAME_SIZE),
            ("pixels down", size[1], 1..=MAX_FRAME_SIZE),
            ("layers", layers, 1..=MAX_LAYERS),
            ("colour attachments", self.colors.len() as u32, 0..=target.limits().color_targets),
        ];
        if let Some((what, count, range)) = limits.into_iter().find(|(_, count, range)| !range.contains(count)) {
            return Err(Error::Invalid(format!(
                "a frame has from {} to {} {what}, not {count}",
                range.start(),
                range.end()
            )));
        }
        let colors = self.colors.iter().map(|attachment| self.color_plane(attachment)).collect::<Result<_, _>>()?;
        let depth = self.depth.as_ref().map(|attachment| self.depth_plane(attachment)).transpose()?;
        Ok(Frame { version, size, layers, multisampled: multisample, colors, depth })
    }

    fn color_plane(&self, ColorAttachment { image, clear, resolve }: &ColorAttachment) -> Result<ColorPlane, Error> {
        let (plane, format) = (self.plane(image, self.multisample)?, image.info().format);
        let layout =
            plane.format.color_layout().ok_or_else(|| Error::Invalid(format!("{format} is not a colour format")))?;
        if let Some(resolve) = resolve {
            if !self.multisample || resolve.info().format != format {
                return Err(Error::Invalid("only four samples can be resolved, and only to the same format".into()));
            }
            if format.is_integer() || layout.widths[0] == 32 {
                return Err(Error::Unsupported(format!("resolving a {format} attachment")));
            }
        }
        let resolve = resolve.as_ref().map(|image| self.plane(image, false)).transpose()?;
        Ok(ColorPlane { plane, color: layout.tile_color(), clear: *clear, resolve })
    }

    fn depth_plane(&self, DepthAttachment { image, clear }: &DepthAttachment) -> Result<DepthPlane, Error> {
        if !image.info().format.is_depth() {
            return Err(Error::Invalid(format!("{} is not a depth format", image.info().format)));
        }
        let clear = clear.map(|(depth, stencil)| DepthStencilClear { depth, stencil: stencil.into() });
        Ok(DepthPlane { plane: self.plane(image, self.multisample)?, clear })
    }

    fn plane(&self, image: &Image, multisampled: bool) -> Result<Plane, Error> {
        let info = image.info();
        let (format, swap_red_blue) =
            info.format.target().ok_or_else(|| Error::Unsupported(format!("drawing into {}", info.format)))?;
        let covers = info.size[0] >= self.size[0] && info.size[1] >= self.size[1];
        let has_layers = info.layers.checked_sub(self.layers).is_some_and(|spare| spare >= self.view);
        if !matches!(info.kind, ImageKind::D2 | ImageKind::Cube)
            || !covers
            || !has_layers
            || (info.samples > 1) != multisampled
        {
            return Err(Error::Invalid(format!(
                "the {} attachment is not a two-dimensional image with the frame's size, layers and samples",
                info.format
            )));
        }
        let (offset, surface) = image.layout.plane(0, self.view);
        Ok(Plane {
            address: image.memory.address() + offset,
            layer_stride: image.layout.layer_stride,
            surface,
            format,
            swap_red_blue,
        })
    }
}
