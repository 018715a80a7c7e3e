//! Modules from the GLSL front end, some patched by hand, translated and then run on the IR's interpreter.

mod control;
mod forms;
mod precision;
mod refusals;

use qpuc_glsl::{Source, Stage};
use qpuc_ir::interpret::{Bytes, Launch, Region, Seeded, interpret};
use qpuc_ir::{Shader, validate};
use qpuc_spirv::{Error, Options};
use spirv::Op;

const HEADER_WORDS: usize = 5;
/// The shader's text starts on the line after these.
const PRELUDE: &str = "#version 450
layout(local_size_x = 1) in;
layout(binding = 0) buffer Data { uint data[]; };
#define MINE data[gl_GlobalInvocationID.x]
";

#[derive(Clone)]
struct Binary {
    header: Vec<u32>,
    instructions: Vec<(Op, Vec<u32>)>,
}

impl Binary {
    fn compile(stage: Stage, text: &str, lines: bool) -> Self {
        let sources = [Source::new("test".as_ref(), text)];
        let linked = qpuc_glsl::link(&[(stage, &sources)], &qpuc_glsl::Options { lines, ..Default::default() });
        let words = linked.unwrap_or_else(|error| panic!("{error}")).modules.remove(0);
        let (header, mut rest) = words.split_at(HEADER_WORDS);
        let mut instructions = Vec::new();
        while let Some(&first) = rest.first() {
            let (instruction, after) = rest.split_at(first as usize >> 16);
            instructions.push((Op::from_u32(first & 0xffff).unwrap(), instruction[1..].to_vec()));
            rest = after;
        }
        Self { header: header.to_vec(), instructions }
    }

    /// A compute shader in which each invocation has a word of its own, `MINE`.
    fn kernel(text: &str) -> Self {
        Self::compile(Stage::Compute, &format!("{PRELUDE}{text}"), false)
    }

    fn new_id(&mut self) -> u32 {
        self.header[3] += 1;
        self.header[3] - 1
    }

    fn position(&self, op: Op) -> usize {
        self.instructions.iter().position(|instruction| instruction.0 == op).unwrap_or_else(|| panic!("no Op{op:?}"))
    }

    /// The operands of the first such instruction.
    fn first(&mut self, op: Op) -> &mut Vec<u32> {
        let position = self.position(op);
        &mut self.instructions[position].1
    }

    fn insert_before(&mut self, anchor: Op, op: Op, operands: &[u32]) {
        self.instructions.insert(self.position(anchor), (op, operands.to_vec()));
    }

    fn words(&self) -> Vec<u32> {
        let mut words = self.header.clone();
        for (op, operands) in &self.instructions {
            words.push((operands.len() as u32 + 1) << 16 | *op as u32);
            words.extend(operands);
        }
        words
    }

    fn translate_with(&self, options: &Options<'_>) -> Result<Shader, Error> {
        translate_words(&self.words(), options)
    }

    fn translate(&self) -> Shader {
        self.translate_with(&Options::default()).unwrap_or_else(|error| panic!("{error}"))
    }
}

fn translate_words(words: &[u32], options: &Options<'_>) -> Result<Shader, Error> {
    let shader = qpuc_spirv::translate(&Vec::from_iter(words.iter().flat_map(|word| word.to_le_bytes())), options)?;
    validate(&shader).unwrap_or_else(|error| panic!("{error} in\n{shader}"));
    Ok(shader)
}

fn string(text: &str) -> Vec<u32> {
    let mut bytes = text.as_bytes().to_vec();
    bytes.resize(text.len() / 4 * 4 + 4, 0);
    bytes.chunks(4).map(|word| u32::from_le_bytes(word.try_into().unwrap())).collect()
}

/// What each invocation leaves in its word.
fn run(shader: &Shader, inputs: &[u32]) -> Vec<u32> {
    let buffer = Region::buffer(0, 0);
    let launch = Launch { workgroups: [inputs.len() as u32, 1, 1], ..Launch::new() };
    let outcome = interpret(shader, &launch.with(buffer, Bytes::from_words(inputs)), &mut Seeded(1));
    let words = outcome.unwrap_or_else(|error| panic!("{error} in\n{shader}")).results.memory[&buffer].words();
    words.into_iter().map(|word| word.expect("each result is defined")).collect()
}
