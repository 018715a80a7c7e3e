//! Mutations that keep a format's shape, so that most mutants get past the parser. libFuzzer's own do the rest.

use fastrand::Rng;
use libfuzzer_sys::fuzzer_mutate;

/// Where sizes, counts and indices go wrong.
const EDGES: [u32; 16] =
    [0, 1, 2, 3, 4, 8, 16, 32, 64, 255, 256, 0xffff, 0x1_0000, 0x7fff_ffff, 0x8000_0000, 0xffff_ffff];
const SPIRV_HEADER_WORDS: usize = 5;

/// Changes the words of a SPIR-V module, or its instructions.
pub fn spirv(data: &mut [u8], size: usize, max_size: usize, seed: u32) -> usize {
    with_fallback(data, size, max_size, seed, |input, rng| {
        let words: Vec<_> = input.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word)).collect();
        let (header, mut rest) = words.split_at_checked(SPIRV_HEADER_WORDS)?;
        let mut instructions = Vec::new();
        while let Some(first) = rest.first() {
            instructions.push(rest.split_off(..(*first as usize >> 16).max(1))?.to_vec());
        }
        let (at, other) = (rng.choice(0..instructions.len())?, rng.choice(0..instructions.len())?);
        let opcode = instructions[at][0];
        let relative = instructions.iter().cycle().skip(other).find(|words| words[0] >> 16 == opcode >> 16)?.clone();
        let word = rng.usize(..instructions[at].len());
        match rng.u8(..8) {
            0 => rearrange(&mut instructions, at, other, rng),
            _ if word == 0 => {
                instructions[at][0] = [relative[0], opcode.wrapping_add(rng.u32(..9)).wrapping_sub(4)][rng.usize(..2)]
            }
            1 | 2 => instructions[at][word] = rng.choice(EDGES)?,
            3 | 4 => instructions[at][word] = instructions[at][word].wrapping_add(rng.u32(..9)).wrapping_sub(4),
            _ => instructions[at][word] = relative[word],
        }
        Some(header.iter().chain(instructions.iter().flatten()).flat_map(|word| word.to_le_bytes()).collect())
    })
}

/// Changes a word or a number of a text, or its lines.
pub fn text(data: &mut [u8], size: usize, max_size: usize, seed: u32) -> usize {
    with_fallback(data, size, max_size, seed, |input, rng| {
        if rng.u8(..5) == 0 {
            let mut lines: Vec<_> = input.split_inclusive(|&byte| byte == b'\n').collect();
            let (at, other) = (rng.choice(0..lines.len())?, rng.choice(0..lines.len())?);
            rearrange(&mut lines, at, other, rng);
            return Some(lines.concat());
        }
        let is_word = |byte: &u8| byte.is_ascii_alphanumeric() || *byte == b'_';
        let mut pieces: Vec<_> = input.chunk_by(|a, b| is_word(a) == is_word(b)).collect();
        let words: Vec<_> = (0..pieces.len()).filter(|&at| is_word(&pieces[at][0])).collect();
        let at = *rng.choice(&words)?;
        let is_number = |at: usize| pieces[at][0].is_ascii_digit();
        // A word that follows the same punctuation is likely to be of the same kind.
        let is_alike = |&&other: &&usize| {
            is_number(other) == is_number(at) && pieces[other.saturating_sub(1)] == pieces[at.saturating_sub(1)]
        };
        let alike = *rng.choice(words.iter().filter(is_alike).collect::<Vec<_>>())?;
        let edge = rng.choice(EDGES)?.to_string();
        pieces[at] = if is_number(at) && rng.bool() { edge.as_bytes() } else { pieces[alike] };
        Some(pieces.concat())
    })
}

/// Removes, copies or moves the item at `at`.
fn rearrange<T: Clone>(items: &mut Vec<T>, at: usize, other: usize, rng: &mut Rng) {
    match rng.u8(..3) {
        0 => drop(items.remove(at)),
        1 => items.insert(other, items[at].clone()),
        _ => items.swap(at, at.saturating_sub(rng.usize(1..4))),
    }
}

fn with_fallback(
    data: &mut [u8],
    size: usize,
    max_size: usize,
    seed: u32,
    mutate: impl FnOnce(&[u8], &mut Rng) -> Option<Vec<u8>>,
) -> usize {
    let mut rng = Rng::with_seed(seed.into());
    let mutant = if rng.u8(..5) == 0 { None } else { mutate(&data[..size], &mut rng) };
    match mutant.filter(|mutant| mutant.len() <= max_size) {
        Some(mutant) => {
            data[..mutant.len()].copy_from_slice(&mutant);
            mutant.len()
        }
        None => fuzzer_mutate(data, size, max_size),
    }
}
