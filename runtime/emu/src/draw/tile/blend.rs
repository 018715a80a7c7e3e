//! Fixed-function blending.

use half::f16;
use qpuc_packets::control::state::{Blend, BlendConstant, BlendFactor, BlendOp};

/// Red, green, blue and alpha. An undefined channel spoils only the results that depend on it.
pub(crate) type Color = [Option<f64>; 4];

const ALPHA: usize = 3;

pub(crate) struct Blender {
    equation: Blend,
    constant: Color,
}

impl Blender {
    /// `range` is what the render target can hold.
    pub fn new(equation: Blend, constant: BlendConstant, [min, max]: [f64; 2]) -> Self {
        let channels = [constant.red, constant.green, constant.blue, constant.alpha];
        Self { equation, constant: channels.map(|bits| Some(f16::from_bits(bits as u16).to_f64().clamp(min, max))) }
    }

    pub fn blend(&self, source: Color, target: Color) -> Color {
        let Blend { color_op, color_source, color_target, alpha_op, alpha_source, alpha_target, .. } = self.equation;
        std::array::from_fn(|channel| {
            let (op, source_factor, target_factor) = match channel {
                ALPHA => (alpha_op, alpha_source, alpha_target),
                _ => (color_op, color_source, color_target),
            };
            let term = |color: Color, factor| match self.factor(factor, channel, &source, &target)? {
                0.0 => Some(0.0),
                factor => Some(color[channel]? * factor),
            };
            Some(match op {
                BlendOp::Add => term(source, source_factor)? + term(target, target_factor)?,
                BlendOp::Subtract => term(source, source_factor)? - term(target, target_factor)?,
                BlendOp::ReverseSubtract => term(target, target_factor)? - term(source, source_factor)?,
                BlendOp::Min => source[channel]?.min(target[channel]?),
                BlendOp::Max => source[channel]?.max(target[channel]?),
            })
        })
    }

    fn factor(&self, factor: BlendFactor, channel: usize, source: &Color, target: &Color) -> Option<f64> {
        Some(match factor {
            BlendFactor::Zero => 0.0,
            BlendFactor::One => 1.0,
            BlendFactor::SourceColor => source[channel]?,
            BlendFactor::OneMinusSourceColor => 1.0 - source[channel]?,
            BlendFactor::TargetColor => target[channel]?,
            BlendFactor::OneMinusTargetColor => 1.0 - target[channel]?,
            BlendFactor::SourceAlpha => source[ALPHA]?,
            BlendFactor::OneMinusSourceAlpha => 1.0 - source[ALPHA]?,
            BlendFactor::TargetAlpha => target[ALPHA]?,
            BlendFactor::OneMinusTargetAlpha => 1.0 - target[ALPHA]?,
            BlendFactor::ConstantColor => self.constant[channel]?,
            BlendFactor::OneMinusConstantColor => 1.0 - self.constant[channel]?,
            BlendFactor::ConstantAlpha => self.constant[ALPHA]?,
            BlendFactor::OneMinusConstantAlpha => 1.0 - self.constant[ALPHA]?,
            BlendFactor::SourceAlphaSaturate if channel == ALPHA => 1.0,
            BlendFactor::SourceAlphaSaturate => source[ALPHA]?.min(1.0 - target[ALPHA]?),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::{Blend, BlendConstant, BlendFactor, Blender};

    #[test]
    fn an_undefined_channel_spoils_only_what_uses_it() {
        let over = Blend {
            color_source: BlendFactor::SourceAlpha,
            color_target: BlendFactor::OneMinusSourceAlpha,
            alpha_source: BlendFactor::One,
            ..Blend::default()
        };
        let blender = Blender::new(over, BlendConstant::default(), [0.0, 1.0]);
        let blended = blender.blend([Some(1.0), None, Some(0.0), Some(0.25)], [Some(0.0), Some(1.0), Some(1.0), None]);
        assert_eq!(blended, [Some(0.25), None, Some(0.75), Some(0.25)]);
    }
}
