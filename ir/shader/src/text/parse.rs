//! The parser: a version, a stage, declarations, routines, and then `main`.

use super::VERSION;
use super::fields::Table;
use super::instructions::Body;
use super::line::{Line, Symbols, Token};
use crate::{DataType, DataTypeId, Shader, Subject, validate};
use alloc::{format, string::String, vec, vec::Vec};
use cranelift_entity::EntityRef;
use hashbrown::{HashMap, HashSet};

/// Lines and columns count from 1, and columns count characters.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{line}:{column}: {message}")]
pub struct ParseError {
    pub line: usize,
    pub column: usize,
    pub message: String,
}

pub(super) struct Parser<'a> {
    pub shader: Shader,
    pub symbols: Symbols<'a>,
    pub types: HashMap<DataType, DataTypeId>,
    pub settings: HashSet<&'a str>,
    /// Where each declaration is written, for the validator's errors.
    pub places: HashMap<Subject, Token<'a>>,
    /// The same for each instruction of each routine, and then of `main`.
    starts: Vec<Vec<Token<'a>>>,
}

/// Reads and validates a shader.
pub fn parse(text: &str) -> Result<Shader, ParseError> {
    let text = text.strip_prefix('\u{feff}').unwrap_or(text);
    let end = Token { text: "", line: text.lines().count().max(1), column: 1 };
    let mut lines = text.lines().zip(1..).filter_map(|(text, number)| Line::new(text, number).transpose());
    let mut header = |key: &str, example: &str| {
        let mut line =
            lines.next().unwrap_or_else(|| Err(end.error(format!("expected {example}, but the file ends"))))?;
        if line.start.text != key || line.word().text != key {
            return Err(line.start.unexpected(example));
        }
        let word = line.word();
        line.finish().map(|()| word)
    };
    let version = header("qir", &format!("`qir {VERSION}`"))?;
    if version.read::<u32>()? != VERSION {
        return Err(version.error(format!("this file has version {}, and only {VERSION} can be read", version.text)));
    }
    let stage = header("stage", "a line such as `stage compute`")?;

    let mut parser = Parser {
        shader: Shader::new(stage.read()?),
        symbols: Symbols::default(),
        types: HashMap::new(),
        settings: HashSet::new(),
        places: HashMap::new(),
        starts: Vec::new(),
    };
    // The function being read, with its symbol unless it is `main`.
    let mut current: Option<(Option<Token<'_>>, Body<'_>)> = None;
    for line in lines {
        let mut line = line?;
        match (line.start.text, &mut current) {
            ("routine" | "main", Some((None, _))) => return Err(line.start.error("`main` must be the last function")),
            ("routine" | "main", _) => {
                let symbol = (line.word().text == "routine").then(|| line.word());
                if let Some((Some(symbol), body)) = current.replace((symbol, Body::default())) {
                    let id = parser.shader.routines.push(body.function);
                    parser.declare(Table::Routine, symbol, id.index())?;
                    parser.starts.push(body.starts);
                }
            }
            (_, Some((_, body))) => body.instruction(&parser.shader, &mut parser.symbols, &mut line)?,
            (_, None) => parser.declaration(&mut line)?,
        }
        line.finish()?;
    }
    let Some((None, main)) = current else { return Err(end.error("expected `main`, but the file ends")) };
    parser.shader.main = main.function;
    parser.starts.push(main.starts);
    parser.finish(stage)
}

impl Parser<'_> {
    fn finish(mut self, stage: Token<'_>) -> Result<Shader, ParseError> {
        self.shader.names = vec![String::new(); self.symbols.names.len()];
        for (name, id) in self.symbols.names {
            self.shader.names[usize::from(id.0)] = name;
        }
        let Err(invalid) = validate(&self.shader) else { return Ok(self.shader) };
        let token = match invalid.subject {
            Subject::Instruction(routine, value) => {
                self.starts[routine.map_or(self.shader.routines.len(), EntityRef::index)].get(value.index())
            }
            declaration => self.places.get(&declaration),
        };
        Err(token.unwrap_or(&stage).error(invalid.cause))
    }
}
