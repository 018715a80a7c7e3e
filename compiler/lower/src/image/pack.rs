//! Packing a texel into its format's words, as the texture unit stores only raw bits.

use crate::operations::Terms;
use crate::term::Term;
use qpuc_abi::{TexelEncoding, TexelLayout};
use qpuc_ir::{AluOp, ImageFormat, Kind};

pub(super) fn layout(format: ImageFormat) -> Option<TexelLayout> {
    use ImageFormat as F;
    let encoding = match format {
        F::Rgba32f | F::Rg32f | F::R32f | F::Rgba16f | F::Rg16f | F::R16f | F::R11fG11fB10f => TexelEncoding::Float,
        F::Rgba16 | F::Rg16 | F::R16 | F::Rgb10A2 | F::Rgba8 | F::Rg8 | F::R8 => TexelEncoding::Unorm,
        F::Rgba16Snorm | F::Rg16Snorm | F::R16Snorm | F::Rgba8Snorm | F::Rg8Snorm | F::R8Snorm => TexelEncoding::Snorm,
        _ => TexelEncoding::Integer,
    };
    let bits = match format {
        F::Unknown => return None,
        F::Rgba32f | F::Rgba32i | F::Rgba32ui => [32; 4],
        F::Rg32f | F::Rg32i | F::Rg32ui => [32, 32, 0, 0],
        F::R32f | F::R32i | F::R32ui => [32, 0, 0, 0],
        F::Rgba16f | F::Rgba16 | F::Rgba16Snorm | F::Rgba16i | F::Rgba16ui => [16; 4],
        F::Rg16f | F::Rg16 | F::Rg16Snorm | F::Rg16i | F::Rg16ui => [16, 16, 0, 0],
        F::R16f | F::R16 | F::R16Snorm | F::R16i | F::R16ui => [16, 0, 0, 0],
        F::Rgba8 | F::Rgba8Snorm | F::Rgba8i | F::Rgba8ui => [8; 4],
        F::Rg8 | F::Rg8Snorm | F::Rg8i | F::Rg8ui => [8, 8, 0, 0],
        F::R8 | F::R8Snorm | F::R8i | F::R8ui => [8, 0, 0, 0],
        F::Rgb10A2 | F::Rgb10A2ui => [10, 10, 10, 2],
        F::R11fG11fB10f => [11, 11, 10, 0],
    };
    Some(TexelLayout::new(encoding, bits))
}

/// Whether a half holds every value of the format.
pub(super) fn fits_halves(layout: TexelLayout) -> bool {
    layout.encoding == TexelEncoding::Float && layout.bits[0] <= 16
}

/// The words of a texel whose format is known now.
pub(super) fn pack<'a>(layout: TexelLayout, channels: [Term<'a>; 4]) -> Terms<'a> {
    let code = channels[0].code;
    let words: &[Term<'a>] = match (layout.encoding, layout.bits[0]) {
        (_, 32) => &channels,
        (TexelEncoding::Float, 16) => &halves(channels),
        (TexelEncoding::Float, _) => &[small_floats(channels)],
        (encoding, _) => {
            let is_signed = code.constant(1, (encoding == TexelEncoding::Snorm).into());
            let mut words = [code.word(0); 4];
            let mut at = 0;
            for (channel, bits) in channels.into_iter().zip(layout.bits).filter(|&(_, bits)| bits != 0) {
                let ones = code.word((1 << bits) - 1);
                let number =
                    if encoding == TexelEncoding::Integer { channel } else { normalise(channel, ones, is_signed) };
                let ends_word = (at + u32::from(bits)) % 32 == 0;
                let field = if ends_word || encoding == TexelEncoding::Unorm { number } else { number & ones };
                words[at as usize / 32] = words[at as usize / 32] | (field << (at % 32));
                at += u32::from(bits);
            }
            &{ words }
        }
    };
    words.iter().copied().take(layout.words() as usize).collect()
}

pub(super) fn layout_byte(layout: Term<'_>, byte: u32) -> Term<'_> {
    (layout >> (8 * byte)) & 0xff
}

/// The words of a texel whose format is given by a [`TexelLayout::word`]. Those past its length are arbitrary.
pub(super) fn pack_any<'a>(layout: Term<'a>, kind: Kind, [red, green, blue, alpha]: [Term<'a>; 4]) -> [Term<'a>; 4] {
    let bits = layout_byte(layout, TexelLayout::CHANNEL_BITS_BYTE);
    let is = |encoding: TexelEncoding| (layout_byte(layout, TexelLayout::ENCODING_BYTE) & 3).ieq(encoding as u32);
    let swaps = layout.is_negative();
    let channels = [swaps.select(blue, red), green, swaps.select(red, blue), alpha];

    let ones = [bits, layout_byte(layout, TexelLayout::ALPHA_BITS_BYTE)].map(|bits| (bits.like(1) << bits) - 1);
    let is_signed = is(TexelEncoding::Snorm);
    let fields = [0, 1, 2, 3].map(|channel| {
        let (number, ones) = (channels[channel], ones[channel / 3]);
        (if kind == Kind::Float { normalise(number, ones, is_signed) } else { number }) & ones
    });
    let [first, second] = [0, 2].map(|channel| fields[channel] | (fields[channel + 1] << bits));
    let mut packed = [first.unless(bits.ult(16), first | (second << (bits << 1))), second];
    if kind == Kind::Float {
        let [first, second] = halves(channels);
        let floats = [first.unless(bits.ult(16), small_floats(channels)), second];
        packed = [0, 1].map(|word| is(TexelEncoding::Float).select(floats[word], packed[word]));
    }
    let [first, second] = [0, 1].map(|word| bits.ieq(32).select([red, green][word], packed[word]));
    [first, second, blue, alpha]
}

/// A float as a normalised integer for a field with these ones. A negative one is sign-extended.
fn normalise<'a>(float: Term<'a>, ones: Term<'a>, is_signed: Term<'a>) -> Term<'a> {
    let least = is_signed.select(float.like((-1_f32).to_bits().into()), 0.0);
    let scale = (ones >> is_signed.as_word()).unary(AluOp::U2f);
    float.fmax(least).fmin(1.0).fmul(scale).unary(AluOp::Fround).unary(AluOp::F2i)
}

fn halves<'a>(channels: [Term<'a>; 4]) -> [Term<'a>; 2] {
    [0, 2].map(|channel| channels[channel].binary(AluOp::PackHalves, channels[channel + 1]))
}

/// The unsigned floats of 11, 11 and 10 bits are the tops of halves, less the sign.
fn small_floats(channels: [Term<'_>; 4]) -> Term<'_> {
    // A NaN must stay one, which `fmax` would not ensure. As integers, only negative numbers are at most -infinity.
    let is_negative = channels.map(|channel| channel.ile(f32::NEG_INFINITY.to_bits()));
    let [red, green, blue] = [0, 1, 2].map(|channel| channels[channel].unless(is_negative[channel], 0));
    let [first, second] = halves([red, green, blue, blue]);
    ((first >> 4) & 0x7ff) | ((first >> 9) & (0x7ff << 11)) | ((second >> 21) << 22)
}
