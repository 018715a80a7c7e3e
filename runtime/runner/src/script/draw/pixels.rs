//! Comparing the framebuffer with what a script expects.

use crate::script::error::{Error, Result};
use crate::script::probe::Tolerance;
use crate::script::text;
use qpuc_driver::{Format, Numeric};
use qpuc_packets::target::{self, Encoding};

/// The framebuffer as it was read back.
pub(super) struct Picture {
    pub format: Format,
    pub size: [u32; 2],
    pub bytes: Vec<u8>,
    /// For each byte, its undefined bits.
    pub undefined: Vec<u8>,
}

impl Picture {
    /// A channel as it is stored, so with any sRGB curve still on it. `None` if it is undefined.
    fn channel(&self, [x, y]: [u32; 2], channel: usize) -> Option<f64> {
        let (size, width) = (self.format.bytes() as usize, self.format.widths()[channel]);
        let numeric = match self.format.numeric() {
            Numeric::Uint => target::Numeric::Unsigned,
            Numeric::Sint => target::Numeric::Signed,
            Numeric::Sfloat | Numeric::Ufloat => target::Numeric::Float,
            _ => target::Numeric::Unorm,
        };
        let encoding = Encoding { numeric, width };
        let [bits, undefined] = [&self.bytes, &self.undefined].map(|bytes| {
            let pixel = &bytes[(y * self.size[0] + x) as usize * size..][..size];
            let pixel = pixel.iter().rev().fold(0, |bits, &byte| bits << 8 | u128::from(byte));
            (pixel >> self.format.shifts()[channel]) as u32 & encoding.mask()
        });
        (undefined == 0).then(|| encoding.decode(bits))
    }
}

pub(in crate::script) struct PixelProbe {
    /// X and Y, then any width and height. Empty for the whole frame.
    area: Vec<f64>,
    /// The area is in fractions of the frame.
    relative: bool,
    color: Vec<f64>,
    tolerances: [Tolerance; 4],
}

impl PixelProbe {
    /// The words are those after `probe`.
    pub(super) fn parse(words: &[&str], relative: bool, tolerances: [Tolerance; 4]) -> Result<Self> {
        let (area_numbers, words) = match words {
            ["all", rest @ ..] => (0, rest),
            ["rect", rest @ ..] => (4, rest),
            _ => (2, words),
        };
        let (channels, numbers) = match words {
            ["rgb", numbers @ ..] => (3, numbers),
            ["rgba", numbers @ ..] => (4, numbers),
            _ => return Err(Error::stopped("a probe is of `rgb`, `rgba`, `ssbo` or `xfb`")),
        };
        if numbers.len() != area_numbers + channels {
            return Err(Error::stopped(format_args!(
                "this probe takes {} numbers, not {}",
                area_numbers + channels,
                numbers.len()
            )));
        }
        let mut area = numbers.iter().map(|word| text::real(word)).collect::<Result<Vec<_>>>()?;
        let color = area.split_off(area_numbers);
        Ok(Self { area, relative, color, tolerances })
    }

    /// The first pixel, and the width and height.
    fn pixels(&self, frame: [u32; 2]) -> Result<[u32; 4]> {
        let mut area = if self.area.is_empty() { [0, 0, frame[0], frame[1]].map(i64::from) } else { [1; 4] };
        for (index, &number) in self.area.iter().enumerate() {
            // In single precision, as VkRunner rounds.
            let scale = if self.relative { frame[index % 2] as f32 } else { 1.0 };
            area[index] = (number as f32 * scale).clamp(-1.0, 1e9) as i64;
        }
        if (0..2).any(|axis| area[axis] < 0 || area[axis + 2] < 0 || area[axis] + area[axis + 2] > frame[axis].into()) {
            return Err(Error::stopped(format_args!(
                "the probe reaches outside the {}x{} framebuffer",
                frame[0], frame[1]
            )));
        }
        Ok(area.map(|number| number as u32))
    }

    pub(super) fn check(&self, picture: &Picture) -> Result {
        let [left, top, width, height] = self.pixels(picture.size)?;
        let channels = || (0..self.color.len()).filter(|&channel| picture.format.widths()[channel] > 0);
        let matches = |pixel, channel: usize| {
            let (expected, found) = (self.color[channel], picture.channel(pixel, channel));
            found.is_some_and(|found| {
                found == expected || (found - expected).abs() <= self.tolerances[channel].around(expected)
            })
        };
        let mut pixels = (top..top + height).flat_map(|y| (left..left + width).map(move |x| [x, y]));
        let Some(pixel @ [x, y]) = pixels.find(|&pixel| !channels().all(|channel| matches(pixel, channel))) else {
            return Ok(());
        };
        let list = |value: &dyn Fn(usize) -> Option<f64>| {
            let shown = |channel| value(channel).map_or("undefined".into(), |value| (value as f32).to_string());
            channels().map(shown).collect::<Vec<String>>().join(", ")
        };
        let (found, expected) =
            (list(&|channel| picture.channel(pixel, channel)), list(&|channel| Some(self.color[channel])));
        Err(Error::mismatch(format_args!("the pixel at ({x}, {y}) is ({found}); expected ({expected})")))
    }
}
