//! Constants and quoted strings.

use super::word::Spelled;
use crate::{Type, Usage, float_from_bits, float_to_bits, sign_extend};
use alloc::{
    format,
    string::{String, ToString},
};

pub(super) fn is_boolean(word: &str) -> bool {
    matches!(word, "true" | "false")
}

pub(super) fn is_literal(word: &str) -> bool {
    is_boolean(word) || word == "inf" || word.starts_with(|c: char| c.is_ascii_digit() || c == '-')
}

pub(super) fn is_float(word: &str) -> bool {
    !is_boolean(word) && !word.contains('x') && word.contains(['.', 'e', 'n'])
}

/// A literal's bits. Where a float is wanted, a whole decimal number is one too.
pub(super) fn read(word: &str, width: u8, wants_float: bool) -> Result<u64, String> {
    let malformed = || format!("`{word}` is not a number");
    if is_boolean(word) {
        return if width == 1 {
            Ok((word == "true").into())
        } else {
            Err(format!("`{word}` is not {width} bits wide"))
        };
    }
    if is_float(word) || (wants_float && !word.contains('x')) {
        let number = match width {
            32 => word.parse::<f32>().map(f64::from),
            16 | 64 => word.parse(),
            _ => return Err(format!("`{word}` is a float, and no float is {width} bits wide")),
        };
        let bits = float_to_bits(width, number.map_err(|_| malformed())?);
        let fits = float_from_bits(width, bits).is_finite() || word.ends_with("inf");
        return if fits { Ok(bits) } else { Err(format!("`{word}` does not fit a {width}-bit float")) };
    }
    let mask = Type::scalar(width).mask();
    let (bits, fits) = match word.strip_prefix('-') {
        Some(digits) => u64::read(digits).map(|size| (size.wrapping_neg(), size <= mask / 2 + 1)),
        None => u64::read(word).map(|bits| (bits, bits <= mask)),
    }
    .ok_or_else(malformed)?;
    if fits { Ok(bits & mask) } else { Err(format!("`{word}` does not fit {width} bits")) }
}

/// The float that the bits hold, if its digits read back as the same bits.
pub(super) fn spell_float(bits: u64, width: u8) -> Option<String> {
    let number =
        matches!(width, 16 | 32 | 64).then(|| float_from_bits(width, bits)).filter(|number| !number.is_nan())?;
    Some(if width == 64 { format!("{number:?}") } else { format!("{:?}", number as f32) })
}

pub(super) fn spell(bits: u64, width: u8, usage: Usage) -> String {
    if width == 1 && bits < 2 {
        return (bits == 1).to_string();
    }
    let float = spell_float(bits, width).filter(|_| usage == Usage::FLOAT);
    float.unwrap_or_else(|| match sign_extend(width.clamp(1, 64), bits) {
        small @ -4096..0 if usage != Usage::FLOAT => small.to_string(),
        _ => bits.spell(),
    })
}

pub(super) fn quote(text: &str) -> String {
    let mut quoted = String::from('"');
    for character in text.chars() {
        match character {
            '"' | '\\' => quoted.extend(['\\', character]),
            _ if character.is_control() => quoted.extend(character.escape_unicode()),
            _ => quoted.push(character),
        }
    }
    quoted + "\""
}

pub(super) fn unquote(quoted: &str) -> Option<String> {
    let mut rest = quoted.strip_prefix('"')?.strip_suffix('"')?;
    let mut text = String::new();
    while let Some((plain, escape)) = rest.split_once('\\') {
        text += plain;
        if let Some(code) = escape.strip_prefix("u{") {
            let (digits, after) = code.split_once('}')?;
            text.push(char::from_u32(u32::from_str_radix(digits, 16).ok()?)?);
            rest = after;
        } else {
            rest = escape.strip_prefix(['"', '\\'])?;
            text += &escape[..1];
        }
    }
    Some(text + rest)
}
