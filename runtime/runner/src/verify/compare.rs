//! Judging what the GPU gave against what the reference gives under many roundings.

use super::needs::Needs;
use qpuc_ir::interpret::{Descriptor, Location, Region};
use qpuc_ir::{float_from_bits, float_to_bits, sign_extend};
use std::collections::BTreeMap;
use std::fmt;

/// Perturbed runs after which the remaining differences are judged. Few verifications need the later ones.
const ROUNDS: [u64; 4] = [8, 32, 160, 800];

/// A vertex shader is compiled twice.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Variant {
    Binning,
    Rendering,
}

/// A list of words that a shader leaves behind.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum OutputList {
    /// One word: the corners of all the primitives that were made.
    Corners(Variant),
    /// A word for each corner.
    Vertex(Variant, Location),
    /// For each corner: x and y in fixed point, depth, or 1/w.
    Screen(Variant, u8),
    /// A word for each pixel.
    Pixel(Location),
    Buffer(Descriptor),
    /// Four channels for each texel, as they are stored.
    Image(Descriptor),
}

pub(super) type Observed = BTreeMap<OutputList, Vec<Option<u32>>>;

impl OutputList {
    fn describe(self, index: usize) -> String {
        match self {
            Self::Corners(variant) => format!("the count of vertices from the {variant}"),
            Self::Vertex(variant, location) => format!("{location} of vertex {index} from the {variant}"),
            Self::Screen(variant, axis) => {
                format!("screen {} of vertex {index} from the {variant}", ["x", "y", "z", "1/w"][usize::from(axis)])
            }
            Self::Pixel(location) => format!("{location} of pixel {index}"),
            Self::Buffer(descriptor) => format!("the word at byte {} of {}", 4 * index, Region::Buffer(descriptor)),
            Self::Image(Descriptor { set, binding, element }) => {
                format!("channel {} of texel {} of image {set}:{binding}[{element}]", index % 4, index / 4)
            }
        }
    }
}

impl fmt::Display for Variant {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(if *self == Self::Binning { "binning variant" } else { "rendering variant" })
    }
}

/// A way to read a word: as floats or integers of a width.
#[derive(Clone, Copy)]
struct View {
    width: u8,
    is_float: bool,
}

const VIEWS: [View; 5] = [
    View { width: 32, is_float: true },
    View { width: 16, is_float: true },
    View { width: 32, is_float: false },
    View { width: 16, is_float: false },
    View { width: 8, is_float: false },
];

impl View {
    /// The numbers in a word. Integers are measured from those in `origin`, so that their signedness does not matter.
    fn numbers(self, word: u32, origin: u32) -> impl Iterator<Item = f64> {
        (0..32).step_by(self.width.into()).map(move |shift| match self.is_float {
            true => float_from_bits(self.width, (word >> shift).into()),
            false => sign_extend(self.width, (word >> shift).wrapping_sub(origin >> shift).into()) as f64,
        })
    }

    /// A number's place among all those of the view.
    fn rank(self, number: f64) -> f64 {
        if self.is_float { (float_to_bits(self.width, number.abs()) as f64).copysign(number) } else { number }
    }

    /// The range of each number over the samples.
    fn ranges(self, samples: &[u32]) -> Option<Vec<[f64; 2]>> {
        let mut ranges = vec![[f64::INFINITY, f64::NEG_INFINITY]; (32 / self.width).into()];
        for &sample in samples {
            for ([low, high], number) in ranges.iter_mut().zip(self.numbers(sample, samples[0])) {
                if number.is_nan() {
                    return None;
                }
                (*low, *high) = (low.min(number), high.max(number));
            }
        }
        Some(ranges)
    }
}

/// Whether a word lies among the samples: as the floats that it is known to hold, or in the view that describes the
/// samples most tightly. Samples seldom reach the ends of what is possible, so each range is widened on both sides: by
/// its own length, or half that for integers.
fn is_among(word: u32, samples: &[u32], has_floats: impl Fn(u8) -> bool) -> bool {
    if samples.iter().all(|&sample| sample == samples[0]) {
        return word == samples[0];
    }
    let size = |(view, ranges): &&(View, Vec<[f64; 2]>)| -> f64 {
        ranges.iter().map(|&[low, high]| view.rank(high) - view.rank(low) + 1.0).product()
    };
    let views = Vec::from_iter(VIEWS.into_iter().filter_map(|view| Some((view, view.ranges(samples)?))));
    let known = views.iter().filter(|(view, _)| view.is_float && has_floats(view.width));
    known.chain(views.iter().min_by(|a, b| size(a).total_cmp(&size(b)))).any(|(view, ranges)| {
        view.numbers(word, samples[0]).zip(ranges).all(|(number, &[low, high])| {
            let margin = if low == high { 0.0 } else { (high - low) / if view.is_float { 1.0 } else { 2.0 } };
            number == low || number == high || (low - margin..=high + margin).contains(&number)
        })
    })
}

/// A word that is not the correctly rounded one, and what the reference has given for it.
struct Suspect {
    place: OutputList,
    index: usize,
    actual: Option<u32>,
    samples: Vec<u32>,
}

fn spell(word: u32) -> String {
    format!("{word:#010x} ({:?})", f32::from_bits(word))
}

impl fmt::Display for Suspect {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (place, actual) = (self.place.describe(self.index), self.actual.map_or("undefined".into(), spell));
        write!(f, "{place} is {actual}, not {}", spell(self.samples[0]))?;
        let order = |word: &&u32| if (**word as i32) < 0 { !**word } else { **word | 1 << 31 };
        match (self.samples.iter().min_by_key(order), self.samples.iter().max_by_key(order)) {
            (Some(&low), Some(&high)) if low != high => {
                write!(f, "; rounding allows {} to {}", spell(low), spell(high))
            }
            _ => Ok(()),
        }
    }
}

/// The first word that no allowed rounding explains. `perturbed` reruns the reference from a seed. Only the places that
/// the GPU reports are compared.
pub(super) fn first_difference(
    needs: &Needs,
    expected: &Observed,
    actual: &Observed,
    mut perturbed: impl FnMut(u64) -> Option<Observed>,
) -> Option<String> {
    let mut suspects = Vec::new();
    for (&place, words) in actual {
        let Some(expected) = expected.get(&place) else { continue };
        // Linking moves a varying that is only a uniform's value into the fragment shader.
        if words.is_empty()
            && matches!(place, OutputList::Vertex(..))
            && expected.iter().all(|word| *word == expected[0])
        {
            continue;
        }
        for (index, &expected) in expected.iter().enumerate() {
            let actual = words.get(index).copied().flatten();
            let differing = expected.filter(|_| expected != actual);
            suspects.extend(differing.map(|expected| Suspect { place, index, actual, samples: vec![expected] }));
        }
    }
    let mut seeds = 0..0;
    for round in ROUNDS {
        seeds = seeds.end..if suspects.is_empty() { 0 } else { round };
        for observed in seeds.clone().filter_map(&mut perturbed) {
            // A word that some rounding leaves undefined may be anything.
            suspects.retain_mut(|suspect| {
                let sample = observed.get(&suspect.place).and_then(|words| *words.get(suspect.index)?);
                suspect.samples.extend(sample);
                sample.is_some()
            });
        }
        suspects.retain(|Suspect { place, actual, samples, .. }| {
            !actual.is_some_and(|actual| is_among(actual, samples, |width| needs.has_floats(*place, width)))
        });
    }
    suspects.first().map(Suspect::to_string)
}

#[cfg(test)]
mod tests {
    fn is_among(word: u32, samples: &[u32]) -> bool {
        super::is_among(word, samples, |_| false)
    }

    #[test]
    fn a_known_float_may_lie_between_samples_that_cancellation_has_made_coarse() {
        let (word, samples) = (0x3a46_5db6, [0x3a46_5d00, 0x3a46_5b00, 0x3a46_6000]);
        assert!(super::is_among(word, &samples, |width| width == 32) && !is_among(word, &samples));
    }

    #[test]
    fn a_word_is_judged_in_its_tightest_view() {
        let floats = [1.0, 1.000_001, 0.999_999].map(f32::to_bits);
        assert!(is_among(1.000_002_f32.to_bits(), &floats) && !is_among(1.000_01_f32.to_bits(), &floats));
        let halves = [0x3c00_4000, 0x3c01_4000];
        assert!(is_among(0x3c02_4000, &halves) && !is_among(0x3c00_4001, &halves));
        assert!(is_among(u32::MAX, &[0, u32::MAX]) && !is_among(1, &[0, u32::MAX]));
        assert!(!is_among(0x8000_0000, &[0, 0]) && !is_among(0x7fc0_0000, &floats));
    }
}
