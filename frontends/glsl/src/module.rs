//! Edits to the SPIR-V that glslang makes.

use crate::rewrite::as_written;
use crate::unit::MAIN_FILE;
use spirv::Op;

pub const HEADER_WORDS: usize = 5;

/// Each instruction's opcode, and all of its words.
pub fn instructions(module: &[u32]) -> impl Iterator<Item = (Op, &[u32])> {
    let mut rest = &module[HEADER_WORDS..];
    std::iter::from_fn(move || {
        let instruction;
        (instruction, rest) = rest.split_at(*rest.first()? as usize >> 16);
        Some((Op::from_u32(instruction[0] & 0xffff).unwrap_or(Op::Nop), instruction))
    })
}

/// Replaces each instruction for which `edit` gives an opcode and operands.
pub fn edit(module: &mut Vec<u32>, mut edit: impl FnMut(Op, &[u32]) -> Option<(Op, Vec<u32>)>) {
    let mut edited = module[..HEADER_WORDS].to_vec();
    for (op, words) in instructions(module) {
        match edit(op, &words[1..]) {
            Some((op, operands)) => {
                edited.extend([(operands.len() as u32 + 1) << 16 | op as u32].into_iter().chain(operands))
            }
            None => edited.extend(words),
        }
    }
    *module = edited;
}

pub fn string(words: &[u32]) -> String {
    let bytes: Vec<_> = words.iter().flat_map(|word| word.to_le_bytes()).take_while(|&byte| byte != 0).collect();
    String::from_utf8_lossy(&bytes).into_owned()
}

fn literal(text: &str) -> Vec<u32> {
    let padded = format!("{text}\0\0\0\0");
    padded.as_bytes().as_chunks().0.iter().map(|&word| u32::from_le_bytes(word)).collect()
}

/// Says that the module is OpenGL's, and whether it has `gl_FragColor`. Vulkan's SPIR-V has no words for those, so they
/// are source extensions that `qpuc-spirv` knows.
pub fn declare_opengl(module: &mut Vec<u32>) {
    let has_color = instructions(module).any(|(op, words)| op == Op::Name && string(&words[2..]) == "gl_FragColor");
    add_source_extensions(module, &["QPUC_opengl", "QPUC_broadcast_color"][..1 + usize::from(has_color)]);
}

pub fn add_source_extensions(module: &mut Vec<u32>, texts: &[impl AsRef<str>]) {
    let before_source = instructions(module).take_while(|&(op, _)| !matches!(op, Op::Source | Op::Name));
    let place = HEADER_WORDS + before_source.map(|(_, words)| words.len()).sum::<usize>();
    let added = texts.iter().map(|text| literal(text.as_ref())).flat_map(|text| {
        let first = (text.len() as u32 + 1) << 16 | Op::SourceExtension as u32;
        [first].into_iter().chain(text)
    });
    module.splice(place..place, added);
}

/// Gives renamed variables and members the names that their author gave them.
pub fn restore_names(module: &mut Vec<u32>) {
    edit(module, |op, operands| {
        let (target, name) = match op {
            Op::Name => operands.split_at(1),
            Op::MemberName => operands.split_at(2),
            _ => return None,
        };
        Some((op, [target, &literal(&as_written(&string(name)))].concat()))
    });
}

/// Leaves code from included files without a line, since a line is later taken to be one of the main file.
pub fn keep_main_file_lines(module: &mut Vec<u32>) {
    let names_main_file = |(op, words): &(Op, &[u32])| *op == Op::String && string(&words[2..]) == MAIN_FILE;
    let main_file: Vec<_> = instructions(module).filter(names_main_file).map(|(_, words)| words[1]).collect();
    edit(module, |op, operands| {
        (op == Op::Line && !main_file.contains(&operands[0])).then(|| (Op::NoLine, Vec::new()))
    });
}
