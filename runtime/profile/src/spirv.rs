//! The source text that a SPIR-V module holds, if it was made with debug information.

use crate::{Source, renumbers_lines};
use std::collections::HashMap;

const HEADER_WORDS: usize = 5;
const SOURCE_CONTINUED: u32 = spirv::Op::SourceContinued as u32;
const SOURCE: u32 = spirv::Op::Source as u32;
const STRING: u32 = spirv::Op::String as u32;
const LINE: u32 = spirv::Op::Line as u32;
const NO_LINE: u32 = spirv::Op::NoLine as u32;
const IMPORT: u32 = spirv::Op::ExtInstImport as u32;
const EXTENDED: u32 = spirv::Op::ExtInst as u32;

/// A version follows.
const DEBUG_SET: &str = "NonSemantic.Shader.DebugInfo.";
const DEBUG_SOURCE: u32 = 35;
const DEBUG_SOURCE_CONTINUED: u32 = 102;
const DEBUG_LINE: u32 = 103;
const DEBUG_NO_LINE: u32 = 104;

/// The first file that a module names, which is the one that was compiled.
#[derive(Default)]
struct MainFile {
    name: Option<String>,
    text: String,
    /// The ids by which lines name it.
    ids: Vec<u32>,
    debug_set: Option<u32>,
}

impl Source {
    /// It has no text if some lines are another file's, as a program's lines do not say whose they are.
    pub fn of_spirv(words: &[u32], unnamed: &str) -> Self {
        let main = MainFile::of(words);
        let is_whole = !instructions(words).any(|(op, operands)| main.is_line_elsewhere(op, operands));
        // Below SPIR-V 1.1, glslang puts its options before the text.
        let preamble = main.text.strip_prefix("// OpModuleProcessed").and_then(|rest| rest.split_once("#line 1\n"));
        let text = preamble.map_or(&*main.text, |(_, text)| text);
        let name = main.name.clone().filter(|name| !name.is_empty()).unwrap_or_else(|| unnamed.into());
        Self { name, text: (is_whole && !text.is_empty() && !renumbers_lines(text)).then(|| text.into()) }
    }
}

/// The module with no lines in what came from included files, which is then charged to the lines that call it.
pub fn keep_main_file_lines(words: &[u32]) -> Vec<u32> {
    let main = MainFile::of(words);
    let mut read = HEADER_WORDS.min(words.len());
    let mut kept = words[..read].to_vec();
    for (op, operands) in instructions(words) {
        read += 1 + operands.len();
        let (op, operands) = match op {
            _ if !main.is_line_elsewhere(op, operands) => (op, operands.to_vec()),
            LINE => (NO_LINE, Vec::new()),
            _ => (op, [&operands[..3], &[DEBUG_NO_LINE]].concat()),
        };
        kept.push((operands.len() as u32 + 1) << 16 | op);
        kept.extend(operands);
    }
    // What is damaged stays, for the compiler to refuse.
    kept.extend(&words[read..]);
    kept
}

impl MainFile {
    fn of(words: &[u32]) -> Self {
        let (mut main, mut strings, mut is_current) = (Self::default(), HashMap::new(), false);
        for (op, operands) in instructions(words) {
            let by_id = |id: Option<&u32>| id.and_then(|id| strings.get(id)).cloned();
            let (ids, name, text) = match (op, operands) {
                (STRING, [id, text @ ..]) => {
                    strings.insert(*id, string(text));
                    continue;
                }
                (IMPORT, [id, name @ ..]) if string(name).starts_with(DEBUG_SET) => {
                    main.debug_set = Some(*id);
                    continue;
                }
                (SOURCE, [_, _, file, text @ ..]) => (vec![*file], by_id(Some(file)), string(text)),
                (SOURCE_CONTINUED, text) => (Vec::new(), None, string(text)),
                (EXTENDED, [_, id, set, kind, rest @ ..]) if Some(*set) == main.debug_set => match (*kind, rest) {
                    (DEBUG_SOURCE, [file, text @ ..]) => {
                        (vec![*id, *file], by_id(Some(file)), by_id(text.first()).unwrap_or_default())
                    }
                    (DEBUG_SOURCE_CONTINUED, text) => (Vec::new(), None, by_id(text.first()).unwrap_or_default()),
                    _ => continue,
                },
                _ => continue,
            };
            if let Some(name) = name {
                let is_main = *main.name.get_or_insert(name.clone()) == name;
                main.ids.extend(ids.into_iter().filter(|_| is_main));
                is_current = is_main && main.text.is_empty();
            }
            if is_current {
                main.text += &text;
            }
        }
        main
    }

    fn is_line_elsewhere(&self, op: u32, operands: &[u32]) -> bool {
        let file = match (op, operands) {
            (LINE, [file, ..]) => file,
            (EXTENDED, [_, _, set, DEBUG_LINE, file, ..]) if Some(*set) == self.debug_set => file,
            _ => return false,
        };
        !self.ids.is_empty() && !self.ids.contains(file)
    }
}

/// Each opcode and its operands, up to any damage.
fn instructions(words: &[u32]) -> impl Iterator<Item = (u32, &[u32])> {
    let mut rest = words.get(HEADER_WORDS..).unwrap_or_default();
    std::iter::from_fn(move || {
        let (whole, later) = rest.split_at_checked((rest.first()? >> 16) as usize)?;
        rest = later;
        whole.split_first().map(|(first, operands)| (first & 0xffff, operands))
    })
}

fn string(words: &[u32]) -> String {
    let bytes = words.iter().flat_map(|word| word.to_le_bytes()).take_while(|&byte| byte != 0);
    String::from_utf8_lossy(&Vec::from_iter(bytes)).into()
}

#[cfg(test)]
mod tests {
    use super::{LINE, NO_LINE, SOURCE, SOURCE_CONTINUED, STRING, Source, instructions, keep_main_file_lines};

    fn instruction(op: u32, operands: &[u32], text: Option<&str>) -> Vec<u32> {
        let bytes = text.map_or(Vec::new(), |text| [text.as_bytes(), &[0; 4]].concat());
        let words = Vec::from_iter(bytes.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word)));
        [&[((1 + operands.len() + words.len()) as u32) << 16 | op], operands, &words].concat()
    }

    #[test]
    fn the_main_file_s_text_is_given_once_no_line_is_another_file_s() {
        let module = [
            vec![0; 5],
            instruction(STRING, &[1], Some("a.frag")),
            instruction(STRING, &[2], Some("b.glsl")),
            instruction(SOURCE, &[2, 450, 1], Some("// OpModuleProcessed client vulkan100\n#line 1\none\n")),
            instruction(SOURCE_CONTINUED, &[], Some("two\n")),
            instruction(SOURCE, &[2, 450, 2], Some("other\n")),
            instruction(LINE, &[1, 2, 0], None),
            instruction(LINE, &[2, 1, 0], None),
        ]
        .concat();
        assert_eq!(Source::of_spirv(&module, "").text, None);
        let kept = keep_main_file_lines(&module);
        assert_eq!(Vec::from_iter(instructions(&kept).skip(5)), [(LINE, &[1, 2, 0][..]), (NO_LINE, &[])]);
        let Source { name, text } = Source::of_spirv(&kept, "");
        assert_eq!((&*name, text.as_deref()), ("a.frag", Some("one\ntwo\n")));
        assert_eq!(keep_main_file_lines(&module[..7]), module[..7]);
    }
}
