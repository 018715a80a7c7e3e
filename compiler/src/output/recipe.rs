//! Every word of a launch, as arithmetic on values that have names.

use super::names::Scope;
use super::{records, state, streams};
use crate::{Error, Pipeline, Program, ProgramStage};
use alloc::{collections::BTreeMap, format, string::String, vec, vec::Vec};
use serde::Serialize;

/// The version of the generated code's interface. Within one, a name is never given another meaning.
pub const VERSION: u32 = 2;

/// The first revision of V3D 7.1 with the later shader record.
pub const REVISION_D0: u8 = qpuc_packets::table::Version::REVISION_D0;

/// What C and Rust say of the argument.
pub const ABOUT_REVISION: &str = "`revision` is the chip's, such as 10 for V3D 7.1.10: bits 15:8 of its HUB_IDENT3.";

#[derive(Default, Serialize)]
pub struct Recipe {
    pub values: Vec<Value>,
    pub constants: Vec<Constant>,
    pub blocks: Vec<Block>,
    /// The words that some values start with, by their positions in `values`. JSON has them in the fields.
    #[serde(skip)]
    pub initial_values: BTreeMap<usize, Vec<u32>>,
    /// What the buffers with initial values start with.
    #[serde(skip)]
    pub initial_buffers: Vec<Data>,
    /// The position in `values` of the one that says whether the chip has [`REVISION_D0`]. C and Rust take the revision
    /// as an argument instead, since a member that is left out would be 0.
    #[serde(skip)]
    pub revision: Option<usize>,
    /// Positions in `values`, by a text that says what each stands for.
    #[serde(skip)]
    known: BTreeMap<String, usize>,
    #[serde(skip)]
    value_names: Scope,
    #[serde(skip)]
    constant_names: Scope,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Type {
    U32,
    I32,
    F32,
}

/// What the user supplies: a 32-bit scalar or, with a length above 1, an array of them.
#[derive(Serialize)]
pub struct Value {
    pub name: String,
    #[serde(rename = "type")]
    pub ty: Type,
    pub length: u32,
    pub about: String,
}

/// What the user needs to know.
#[derive(Serialize)]
pub struct Constant {
    pub name: String,
    pub value: u32,
    pub about: String,
}

#[derive(Serialize)]
pub struct Block {
    pub name: String,
    pub about: String,
    /// The words go to registers as numbers, rather than to memory as little-endian bytes.
    pub registers: bool,
    pub words: Vec<Formula>,
}

/// `constant + scale * the product of the factors`, wrapping; with no factors, the constant alone.
#[derive(Clone, Serialize)]
pub struct Formula {
    pub constant: u32,
    #[serde(skip_serializing_if = "is_one")]
    pub scale: u32,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub factors: Vec<Factor>,
}

fn is_one(scale: &u32) -> bool {
    *scale == 1
}

/// The bits of one scalar of a value.
#[derive(Clone, Copy, Serialize)]
pub struct Factor {
    /// A position in [`Recipe::values`].
    pub value: usize,
    pub index: u32,
}

impl Formula {
    pub const fn constant(constant: u32) -> Self {
        Self { constant, scale: 1, factors: Vec::new() }
    }
}

impl Factor {
    pub fn at(self, index: impl Into<u32>) -> Self {
        Self { index: index.into(), ..self }
    }

    pub fn plus(self, constant: u32) -> Formula {
        Formula { constant, scale: 1, factors: vec![self] }
    }
}

impl Recipe {
    pub fn of(pipeline: &Pipeline) -> Result<Self, Error> {
        let mut recipe = Self::default();
        let writes_memory = pipeline.programs.iter().any(Program::writes_memory);
        recipe.constant("writes_memory", writes_memory.into(), "1 if the caches must be flushed after the job.");
        if let Some(vertex) = pipeline.program(ProgramStage::Vertex) {
            let about = "1 if Z is clipped from -W to W and the last vertex gives flat values, as in OpenGL.";
            recipe.constant("opengl", vertex.opengl.into(), about);
        }
        state::add(&mut recipe, pipeline);
        streams::add(&mut recipe, pipeline);
        records::add(&mut recipe, pipeline)?;
        Ok(recipe)
    }

    /// The members of the struct in C and Rust.
    pub fn members(&self) -> impl Iterator<Item = &Value> {
        self.values.iter().enumerate().filter(|&(position, _)| Some(position) != self.revision).map(|(_, value)| value)
    }

    /// Each scalar that has an initial value: its name and any index, as C and Rust spell them, its type and its bits.
    pub fn initial_scalars(&self) -> impl Iterator<Item = (String, Type, u32)> {
        self.initial_values.iter().flat_map(|(&position, words)| {
            let Value { name, ty, length, .. } = &self.values[position];
            let place = move |index| if *length > 1 { format!("{name}[{index}]") } else { name.clone() };
            (0..*length).zip(words).map(move |(index, &bits)| (place(index), *ty, bits))
        })
    }

    pub fn needs_revision(&self, block: &Block) -> bool {
        block.words.iter().flat_map(|word| &word.factors).any(|factor| Some(factor.value) == self.revision)
    }

    /// The value that `key` stands for, which `describe` makes if it is new.
    pub fn keyed(&mut self, key: String, describe: impl FnOnce() -> Value) -> Factor {
        let value = *self.known.entry(key).or_insert_with(|| {
            let value = describe();
            self.values.push(Value { name: self.value_names.claim(value.name), ..value });
            self.values.len() - 1
        });
        Factor { value, index: 0 }
    }

    /// A value whose name is ours. None has the `push_` or `uniform_` prefix of a field, or the suffix of a
    /// resource's or an attribute's, so no shader can take it.
    pub fn array(&mut self, name: &str, ty: Type, length: u32, about: &str) -> Factor {
        self.keyed(name.into(), || Value { name: name.into(), ty, length, about: about.into() })
    }

    pub fn integer(&mut self, name: &str, about: &str) -> Factor {
        self.array(name, Type::U32, 1, about)
    }

    pub fn code_address(&mut self, program: &Program) -> Factor {
        self.integer(&format!("{}_code", program.stage), "The GPU address of that code, a multiple of 8.")
    }

    pub fn uniforms_address(&mut self, program: &Program) -> Factor {
        self.integer(&format!("{}_uniforms", program.stage), "The GPU address of that uniform stream, a multiple of 4.")
    }

    pub fn constant(&mut self, name: &str, value: u32, about: &str) {
        self.constants.push(Constant { name: self.constant_names.claim(name.into()), value, about: about.into() });
    }

    pub fn memory_block(&mut self, name: &str, about: &str, words: Vec<Formula>) {
        self.blocks.push(Block { name: name.into(), about: about.into(), registers: false, words });
    }
}

/// A run of bytes that the user copies to the GPU as they are.
pub struct Data {
    pub name: String,
    pub about: String,
    pub bytes: Vec<u8>,
}

impl Data {
    /// Each program's code, and its constant data if it has any.
    pub fn of(pipeline: &Pipeline) -> Vec<Self> {
        let of_program = |program: &Program| {
            let stage = program.stage;
            let code = program.code.iter().flat_map(|word| word.to_le_bytes()).collect();
            let about = format!("The {stage} program's instructions.");
            let code = Self { name: format!("{stage}_code"), about, bytes: code };
            let about = format!("The tables that the {stage} program reads.");
            [code, Self { name: format!("{stage}_constant_data"), about, bytes: program.constant_data.clone() }]
        };
        pipeline.programs.iter().flat_map(of_program).filter(|data| !data.bytes.is_empty()).collect()
    }

    /// The bytes as indented lines of an array, which C and Rust spell alike.
    pub fn elements(&self) -> String {
        let line = |bytes: &[u8]| Vec::from_iter(bytes.iter().map(|byte| format!("{byte:#04x},"))).join(" ");
        self.bytes.chunks(16).map(|bytes| format!("    {}\n", line(bytes))).collect()
    }
}
