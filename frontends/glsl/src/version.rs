//! Which GLSL a unit is written in.

use crate::Stage;
use crate::token::tokens;
use std::fmt;
use std::ops::Range;

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Version<'a> {
    pub number: u32,
    /// `es`, `core`, `compatibility` or nothing.
    profile: &'a str,
}

impl<'a> Version<'a> {
    pub const LATEST: Self = Self::desktop(460);

    pub const fn desktop(number: u32) -> Self {
        Self { number, profile: "" }
    }

    /// The `#version` that starts `text`, and where it is. One that is malformed is left for glslang to refuse.
    pub fn declared(text: &'a str) -> Option<(Self, Range<usize>)> {
        let mut directive = tokens(text).take_while(|token| token.in_directive);
        let (hash, keyword, number) = (directive.next()?, directive.next()?, directive.next()?);
        let profile = directive.next().filter(|token| token.text != "#");
        let last = profile.unwrap_or(number);
        let version = Self { number: number.text.parse().ok()?, profile: profile.map_or("", |token| token.text) };
        (keyword.text == "version").then_some((version, hash.start..last.start + last.text.len()))
    }

    /// What a unit with no `#version` means: ES 1.00 or desktop 1.10, as the rest of its pipeline suggests.
    pub fn implied(mut texts: impl Iterator<Item = &'a str> + Clone) -> Self {
        let mentions_es =
            |text| tokens(text).any(|token| ["precision", "highp", "mediump", "lowp", "GL_ES"].contains(&token.text));
        let declared = texts.clone().find_map(Self::declared);
        let is_es = declared.map_or_else(|| texts.any(mentions_es), |(version, _)| version.is_es());
        Self { number: if is_es { 100 } else { 110 }, profile: "" }
    }

    /// Refuses a stage that this version lacks. glslang would go on, and may print its built-ins on standard output.
    pub fn check(self, stage: Stage) -> Result<(), String> {
        let (desktop, es) = match stage {
            Stage::Vertex | Stage::Fragment => return Ok(()),
            Stage::Geometry | Stage::TessellationControl | Stage::TessellationEvaluation => (150, 310),
            Stage::Compute => (420, 310),
            Stage::Task | Stage::Mesh => (450, 320),
        };
        if self.number >= if self.is_es() { es } else { desktop } {
            return Ok(());
        }
        Err(format!("a shader of this stage must start with `#version` {desktop} or later, or {es} es or later"))
    }

    pub fn is_es(self) -> bool {
        self.profile == "es" || self.number == 100
    }

    /// Whether Vulkan GLSL has this version.
    pub fn suits_vulkan(self) -> bool {
        self.number >= if self.is_es() { 310 } else { 140 } && self.profile != "compatibility"
    }

    /// Whether this is an ES that is too old for Vulkan, and so is rewritten as desktop GLSL.
    pub fn becomes_desktop(self) -> bool {
        self.is_es() && !self.suits_vulkan()
    }

    /// The desktop version that has much the same built-in functions.
    pub fn as_desktop(self) -> u32 {
        match self.number {
            100 => 110,
            300 => 330,
            310 | 320 => Self::LATEST.number,
            number => number,
        }
    }

    /// What to add to a `#line` directive's number to get that of the next line.
    pub fn line_bias(self) -> usize {
        usize::from(!self.is_es() && self.number < 330)
    }
}

/// As a directive.
impl fmt::Display for Version<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "#version {}{}{}", self.number, if self.profile.is_empty() { "" } else { " " }, self.profile)
    }
}
