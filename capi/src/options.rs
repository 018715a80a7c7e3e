//! The chip and the state to compile for.

use crate::error::{Error, QPUC_BAD_ARGUMENT, QPUC_INVALID};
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
const ALL_FLAGS: u32 = (QPUC_OPTION_BARE_METAL << 1) - 1;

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
    /// The rest of the state, such as blending and VC4's formats, as the JSON that `qpuc compile --state` reads. The
    /// other members are applied over it.
    pub state_json: *const c_char,
    /// If NULL, each colour output has an RGBA8 target.
    pub color_targets: *const ColorTarget,
    pub color_target_count: u32,
    /// QPUC_OPTION_* bits.
    pub flags: u32,
    /// A QPUC_TOPOLOGY_*.
    pub topology: u32,
    /// The last part of the chip's version, such as 10 for V3D 7.1.10. It changes only the shader record in the JSON's
    /// recipe, which with 0 takes the revision as a value. A driver that packs its own record must ask the chip.
    pub revision: u32,
    pub qpus: u32,
    pub vpm_bytes: u32,
}

// SAFETY: it has sizes, pointers and an even number of words.
unsafe impl Growing for Options {}

impl Options {
    pub(crate) fn links(&self) -> bool {
        self.flags & QPUC_OPTION_LINK != 0
    }

    pub(crate) unsafe fn compiler(&self) -> Result<Compiler, Error> {
        let target = unsafe { text(self.target, "target") }?.ok_or_else(|| Error::null("target"))?;
        let target = target.parse::<Target>().map_err(|error| Error::new(QPUC_BAD_ARGUMENT, error))?;
        let byte = |number, name| u8::try_from(number).map_err(|_| Error::unknown(name, number));
        let compiler = Compiler::new(target)
            .with_state(unsafe { self.state() }?)
            .with_revision(byte(self.revision, "revision")?)
            .with_checks(self.flags & QPUC_OPTION_CHECK != 0);
        Ok(NonZeroU8::new(byte(self.qpus, "qpus")?).into_iter().fold(compiler, Compiler::with_qpus))
    }

    unsafe fn state(&self) -> Result<State, Error> {
        let json = unsafe { text(self.state_json, "state_json") }?.map(serde_json::from_str::<State>).transpose();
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
}
