//! The version and the rules under which glslang is given a text.
//!
//! For a small shader nearly all of glslang's time goes on parsing its own built-in functions, once for each version and
//! set of rules that it meets, and those of 4.50 take over twice as long as those of 4.40. So the first attempt uses one
//! table, and a small one. Whatever that refuses is given a second, which also words the errors.

use crate::Stage;
use crate::ffi::Rules;
use crate::token::tokens;
use crate::unit::Unit;
use crate::version::Version;

/// The extensions that mean the same in every version.
const PLAIN_EXTENSIONS: [&str; 6] = [
    "GL_GOOGLE_include_directive",
    "GL_GOOGLE_cpp_style_line_directive",
    "GL_ARB_separate_shader_objects",
    "GL_ARB_shading_language_420pack",
    "GL_ARB_explicit_attrib_location",
    "GL_EXT_control_flow_attributes",
];

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Attempt {
    /// Desktop GLSL is 3.30 at the least and 4.40 at the most, and older ES is 3.30.
    Quick,
    /// Vulkan GLSL has its own version. So has ES from 3.10, and the rest of OpenGL's is 4.60.
    Full,
}

impl Attempt {
    /// What a unit of OpenGL's is rewritten as.
    pub fn parsed_as(self, written: Version<'_>) -> Version<'_> {
        match self {
            _ if written.is_es() && !written.becomes_desktop() => written,
            Self::Quick => Version::desktop(written.number.clamp(330, 440)),
            Self::Full => Version::LATEST,
        }
    }

    pub fn preprocessed_as<'a>(self, unit: &Unit<'a>, rules: Rules) -> (Version<'a>, Rules) {
        let written = unit.version;
        match (self, written.number) {
            // Drivers paste tokens in every desktop version, but glslang only from 1.30.
            (_, 110 | 120) if unit.source.text.contains("##") => (Version::desktop(130), Rules::OpenGl),
            (Self::Quick, 450 | 460) if written.suits_vulkan() => (Version::desktop(440), rules),
            (Self::Full, 450 | 460) if written.suits_vulkan() && rules == Rules::Relaxed => (Version::LATEST, rules),
            (Self::Quick, 310..) if written.suits_vulkan() => (written, rules),
            _ => (written, if rules == Rules::Vulkan { rules } else { Rules::OpenGl }),
        }
    }
}

/// Whether a text of this unit's means in the quick attempt what it would in the full one, if it compiles at all. An
/// extension may not, as one that has types for which only 4.50 has functions.
pub fn suits_quick_attempt(unit: &Unit<'_>, text: &str) -> bool {
    let mut recent = [""; 3];
    let has_extension = tokens(text).any(|token| {
        recent = [recent[1], recent[2], token.text];
        matches!(recent, ["#", "extension", name] if !PLAIN_EXTENSIONS.contains(&name))
    });
    !matches!(unit.stage, Stage::Task | Stage::Mesh) && (unit.version.is_es() || !has_extension)
}
