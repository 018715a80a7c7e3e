//! The chip and the state to compile for.

use crate::error::{Error, QPUC_BAD_ARGUMENT, QPUC_INVALID};
use crate::formats::{self, AttributeFormat, Blend, TextureFormat};
use crate::memory::{Growing, look_up, slice, text};
use qpuc_compiler::{Compiler, MAX_COLOR_TARGETS, NumberFormat, State, Target, Topology};
use std::ffi::c_char;
use std::num::NonZeroU8;

/// For qpuc_options.flags: link even one shader. A vertex shader then gets a fragment shader that writes no colour.
pub const QPUC_OPTION_LINK: u32 = 1 << 0;
/// Use only what Mesa's code also relies on, and nothing that rests on a board test alone.
pub const QPUC_OPTION_MESA_ONLY: u32 = 1 << 1;
/// Have the compiler check its own work after each pass. This changes no output.
pub const QPUC_OPTION_CHECK: u32 = 1 << 2;
pub const QPUC_OPTION_ROBUST_BUFFER_ACCESS: u32 = 1 << 3;
pub const QPUC_OPTION_ROBUST_IMAGE_ACCESS: u32 = 1 << 4;
pub const QPUC_OPTION_DISPATCH_BASE: u32 = 1 << 5;
pub const QPUC_OPTION_MULTIVIEW: u32 = 1 << 6;
pub const QPUC_OPTION_MULTISAMPLE: u32 = 1 << 7;
pub const QPUC_OPTION_SAMPLE_SHADING: u32 = 1 << 8;
pub const QPUC_OPTION_ALPHA_TO_COVERAGE: u32 = 1 << 9;
pub const QPUC_OPTION_ALPHA_TO_ONE: u32 = 1 << 10;
/// On VC4: allow compute shaders, whose code Linux refuses.
pub const QPUC_OPTION_BARE_METAL: u32 = 1 << 11;
/// Compile for the depth test, which VC4 cannot make otherwise.
pub const QPUC_OPTION_DEPTH_TEST: u32 = 1 << 12;
/// On VC4: clip Z from -W to W, as OpenGL does.
pub const QPUC_OPTION_SYMMETRIC_DEPTH: u32 = 1 << 13;
/// `logic_op` applies.
pub const QPUC_OPTION_LOGIC_OP: u32 = 1 << 14;
const ALL_FLAGS: u32 = (QPUC_OPTION_LOGIC_OP << 1) - 1;

pub const QPUC_TOPOLOGY_POINTS: u32 = 1;
pub const QPUC_TOPOLOGY_LINES: u32 = 2;
pub const QPUC_TOPOLOGY_TRIANGLES: u32 = 3;
pub const QPUC_TOPOLOGY_LINES_ADJACENCY: u32 = 4;
pub const QPUC_TOPOLOGY_TRIANGLES_ADJACENCY: u32 = 5;

pub(crate) const TOPOLOGIES: [(u32, Topology); 5] = [
    (QPUC_TOPOLOGY_POINTS, Topology::Points),
    (QPUC_TOPOLOGY_LINES, Topology::Lines),
    (QPUC_TOPOLOGY_TRIANGLES, Topology::Triangles),
    (QPUC_TOPOLOGY_LINES_ADJACENCY, Topology::LinesAdjacency),
    (QPUC_TOPOLOGY_TRIANGLES_ADJACENCY, Topology::TrianglesAdjacency),
];

pub const QPUC_NUMBER_UNORM: u32 = 1;
pub const QPUC_NUMBER_SRGB: u32 = 2;
pub const QPUC_NUMBER_FLOAT: u32 = 3;
pub const QPUC_NUMBER_UINT: u32 = 4;
pub const QPUC_NUMBER_SINT: u32 = 5;

const NUMBERS: [(u32, NumberFormat); 5] = [
    (QPUC_NUMBER_UNORM, NumberFormat::Unorm),
    (QPUC_NUMBER_SRGB, NumberFormat::Srgb),
    (QPUC_NUMBER_FLOAT, NumberFormat::Float),
    (QPUC_NUMBER_UINT, NumberFormat::Uint),
    (QPUC_NUMBER_SINT, NumberFormat::Sint),
];

#[repr(C)]
#[derive(Clone, Copy)]
pub struct ColorTarget {
    /// A QPUC_NUMBER_*, or 0 if there is no attachment.
    pub number: u32,
    /// The bits of red, green, blue and alpha; 0 for a channel that it lacks.
    pub bits: [u8; 4],
    /// Not 0 if the shader exchanges red and blue.
    pub swap_red_blue: u32,
}

/// The chip and the state. All but `size` and `target` may be 0, for the default.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct Options {
    pub size: usize,
    /// "v3d42", "v3d71" or "vc4"; or "pi4", "pi5" or "pi3".
    pub target: *const c_char,
    /// Any state, as the JSON that `qpuc compile --state` reads. The other members are applied over it.
    pub state_json: *const c_char,
    /// If NULL, each colour output has an RGBA8 target.
    pub color_targets: *const ColorTarget,
    pub color_target_count: u32,
    /// QPUC_OPTION_* bits.
    pub flags: u32,
    /// A QPUC_TOPOLOGY_*.
    pub topology: u32,
    /// The last part of the chip's version, such as 10 for V3D 7.1.10. It changes only the shader record, so it
    /// may be left until qpuc_draw.
    pub revision: u32,
    pub qpus: u32,
    pub vpm_bytes: u32,
    /// VC4 needs one for each target that blends, and V3D for each with two sources. With any, `color_targets` defaults
    /// to RGBA8 UNORM.
    pub blends: *const Blend,
    /// On VC4. Any other attribute has a 32-bit word for each component that is read.
    pub attribute_formats: *const AttributeFormat,
    /// On VC4. Any other texture is RGBA8.
    pub texture_formats: *const TextureFormat,
    pub blend_count: u32,
    pub attribute_format_count: u32,
    pub texture_format_count: u32,
    /// A VkLogicOp.
    pub logic_op: u32,
    /// A bit for each attribute location whose red and blue the shader exchanges.
    pub swapped_attributes: u32,
    /// On VC4: a bit for each channel of the colour target that is not written, from red up.
    pub masked_channels: u32,
    /// On VC4: how many QPUC_UNIFORM_STENCIL_SETUP words the shader sends, up to 3. With 0 the stencil test is off.
    pub stencil_setup_words: u32,
    /// A bit for each user clip plane.
    pub user_clip_planes: u32,
}

// SAFETY: it has sizes, pointers and an even number of words.
unsafe impl Growing for Options {
    const FIRST_BYTES: usize = std::mem::offset_of!(Self, blends);
}

impl Options {
    pub(crate) fn links(&self) -> bool {
        self.flags & QPUC_OPTION_LINK != 0
    }

    pub(crate) unsafe fn compiler(&self) -> Result<Compiler, Error> {
        let target = unsafe { text(self.target, "target") }?.ok_or_else(|| Error::null("target"))?;
        let target = target.parse::<Target>().map_err(|error| Error::new(QPUC_BAD_ARGUMENT, error))?;
        let mut state = unsafe { self.state() }?;
        unsafe { self.add_formats(&mut state, target) }?;
        let compiler = Compiler::new(target)
            .with_state(state)
            .with_revision(byte(self.revision, "revision")?)
            .with_checks(self.flags & QPUC_OPTION_CHECK != 0);
        Ok(NonZeroU8::new(byte(self.qpus, "qpus")?).into_iter().fold(compiler, Compiler::with_qpus))
    }

    unsafe fn state(&self) -> Result<State, Error> {
        // Objects are read from bytes too, so the library needs only one copy of the reader.
        let json = unsafe { text(self.state_json, "state_json") }?.map(str::as_bytes);
        let json = json.map(serde_json::from_slice::<State>).transpose();
        let json = json.map_err(|error| Error::new(QPUC_INVALID, format!("`state_json`: {error}")))?;
        let mut state = json.unwrap_or_default();
        if self.flags & !ALL_FLAGS != 0 {
            return Err(Error::unknown("flags", self.flags));
        }
        let has = |flag| self.flags & flag != 0;
        state.board_tested_features &= !has(QPUC_OPTION_MESA_ONLY);
        state.robust_buffer_access |= has(QPUC_OPTION_ROBUST_BUFFER_ACCESS);
        state.robust_image_access |= has(QPUC_OPTION_ROBUST_IMAGE_ACCESS);
        state.dispatch_base |= has(QPUC_OPTION_DISPATCH_BASE);
        state.multiview |= has(QPUC_OPTION_MULTIVIEW);
        state.multisample |= has(QPUC_OPTION_MULTISAMPLE);
        state.sample_shading |= has(QPUC_OPTION_SAMPLE_SHADING);
        state.alpha_to_coverage |= has(QPUC_OPTION_ALPHA_TO_COVERAGE);
        state.alpha_to_one |= has(QPUC_OPTION_ALPHA_TO_ONE);
        state.bare_metal |= has(QPUC_OPTION_BARE_METAL);
        state.depth_test |= has(QPUC_OPTION_DEPTH_TEST);
        state.symmetric_depth |= has(QPUC_OPTION_SYMMETRIC_DEPTH);
        state.user_clip_planes |= byte(self.user_clip_planes, "user_clip_planes")?;
        if self.stencil_setup_words != 0 {
            state.stencil_setup_words = byte(self.stencil_setup_words, "stencil_setup_words")?;
        }
        if self.topology != 0 {
            state.topology = Some(look_up(&TOPOLOGIES, self.topology, "topology")?);
        }
        if self.vpm_bytes != 0 {
            state.vpm_bytes = self.vpm_bytes;
        }
        if self.color_target_count as usize > MAX_COLOR_TARGETS {
            return Err(Error::unknown("color_target_count", self.color_target_count));
        }
        let given = unsafe { slice(self.color_targets, self.color_target_count as usize, "color_targets") }?;
        if !self.color_targets.is_null() {
            let mut targets = [None; MAX_COLOR_TARGETS];
            for (target, given) in targets.iter_mut().zip(given).filter(|(_, given)| given.number != 0) {
                let plain = qpuc_compiler::ColorTarget::new(look_up(&NUMBERS, given.number, "number")?, given.bits);
                *target = Some(plain.with_swap_red_blue(given.swap_red_blue != 0));
            }
            state.color_targets = Some(targets);
        }
        Ok(state)
    }

    unsafe fn add_formats(&self, state: &mut State, target: Target) -> Result<(), Error> {
        for blend in unsafe { slice(self.blends, self.blend_count as usize, "blends") }? {
            let plain = qpuc_compiler::ColorTarget::new(NumberFormat::Unorm, [8; 4]);
            let every = |index| (index < target.limits().color_targets as usize).then_some(plain);
            blend.apply(state.color_targets.get_or_insert_with(|| std::array::from_fn(every)))?;
        }
        for format in
            unsafe { slice(self.attribute_formats, self.attribute_format_count as usize, "attribute_formats") }?
        {
            state.attribute_formats.push(format.typed()?);
        }
        for format in unsafe { slice(self.texture_formats, self.texture_format_count as usize, "texture_formats") }? {
            state.texture_formats.push(format.typed()?);
        }
        if self.flags & QPUC_OPTION_LOGIC_OP != 0 {
            state.logic_op = Some(formats::logic_op(self.logic_op)?);
        }
        state.swapped_attributes |= self.swapped_attributes;
        state.color_write_mask &= !byte(self.masked_channels, "masked_channels")?;
        Ok(())
    }
}

fn byte(number: u32, name: &str) -> Result<u8, Error> {
    u8::try_from(number).map_err(|_| Error::unknown(name, number))
}
