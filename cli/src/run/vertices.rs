//! The vertices of a draw: those that the options give, or else the corners of the frame.

use super::data;
use super::resources::unknown;
use anyhow::{Context, Result, bail, ensure};
use qpuc_compiler::{Input, Module, NumberKind, Program};
use qpuc_driver::{Format, Numeric, VertexAttribute};
use std::collections::BTreeMap;
use std::fmt::Write;

/// Of a strip of two triangles, from (0, 0) at the top left to (1, 1).
const CORNERS: [[f32; 2]; 4] = [[0.0, 0.0], [1.0, 0.0], [0.0, 1.0], [1.0, 1.0]];

/// Four words for each vertex, at one location.
struct Column {
    numeric: Numeric,
    words: Vec<[u32; 4]>,
}

/// By location.
#[derive(Default)]
pub struct Vertices(BTreeMap<u8, Column>);

impl Vertices {
    /// The first input is the corner's clip-space position. Any other is its place in the frame, from 0 to 1.
    pub fn corners(inputs: &[Input]) -> Result<Self> {
        let (mut vertices, first) = (Self::default(), inputs.iter().map(|input| input.location).min());
        for input in inputs {
            let is_plain = input.number.kind == NumberKind::Float && input.locations == 1;
            ensure!(is_plain, "{} is no float vector, so the vertices must be given with --attribute", describe(input));
            let corners = CORNERS.iter().flat_map(|corner| {
                let [x, y] = corner.map(|at| if Some(input.location) == first { 2.0 * at - 1.0 } else { at });
                [x, y, 0.0, 1.0].into_iter().take(input.components.into()).map(f32::to_bits)
            });
            vertices.fill(input, &Vec::from_iter(corners))?;
        }
        Ok(vertices)
    }

    /// Every input needs values, and each for the same number of vertices.
    pub fn given(inputs: &[Input], attributes: &[(String, String)]) -> Result<Self> {
        let names = |input: &Input, name: &str| input.name == name || name.parse() == Ok(input.location);
        if let Some((name, _)) = attributes.iter().find(|(name, _)| !inputs.iter().any(|input| names(input, name))) {
            return Err(unknown("attribute", name, inputs.iter().map(|input| input.name.clone())));
        }
        let mut vertices = Self::default();
        for input in inputs {
            let given = attributes.iter().rfind(|(name, _)| names(input, name));
            let (name, text) = given.with_context(|| format!("no --attribute gives {}", describe(input)))?;
            words(input, text)
                .and_then(|words| vertices.fill(input, &words))
                .with_context(|| format!("--attribute {name}"))?;
        }
        Ok(vertices)
    }

    fn fill(&mut self, input: &Input, words: &[u32]) -> Result<()> {
        let (numeric, one) = match input.number.kind {
            _ if input.number.bits > 32 => bail!("{} has 64-bit numbers, which `run` cannot feed", describe(input)),
            NumberKind::Float => (Numeric::Sfloat, 1f32.to_bits()),
            NumberKind::Int => (Numeric::Sint, 1),
            _ => (Numeric::Uint, 1),
        };
        let (components, locations) = (usize::from(input.components), input.locations as usize);
        let (each, given) = (components * locations, words.len());
        ensure!(given.is_multiple_of(each), "each vertex takes {each} numbers, and {given} are given");
        let (count, earlier) = (given / each, self.count().unwrap_or(given / each));
        ensure!(count == earlier, "it has {count} vertices, and an earlier attribute has {earlier}");
        for (index, vector) in words.chunks(components).enumerate() {
            let location = input.location.saturating_add((index % locations) as u8);
            let column =
                self.0.entry(location).or_insert_with(|| Column { numeric, words: vec![[0, 0, 0, one]; count] });
            let room = column.words[index / locations].iter_mut().skip(input.component.into());
            room.zip(vector).for_each(|(place, &word)| *place = word);
        }
        Ok(())
    }

    /// `None` if there are no attributes to count.
    pub fn count(&self) -> Option<usize> {
        self.0.values().next().map(|column| column.words.len())
    }

    /// One vertex buffer, and the attributes that read it.
    pub fn pack(&self) -> (Vec<u8>, Vec<VertexAttribute>) {
        let (mut bytes, mut attributes) = (Vec::new(), Vec::new());
        for (&location, column) in &self.0 {
            let format = Format::plain(column.numeric, 4, 32);
            attributes.push(VertexAttribute::new(location, format, bytes.len() as u32, format.bytes()));
            bytes.extend(column.words.as_flattened().iter().flat_map(|word| word.to_le_bytes()));
        }
        (bytes, attributes)
    }
}

fn describe(input: &Input) -> String {
    match input.name.as_str() {
        "" => format!("the input at location {}", input.location),
        name => format!("the input `{name}`"),
    }
}

fn words(input: &Input, text: &str) -> Result<Vec<u32>> {
    let mut bytes = Vec::new();
    if let Some(path) = text.strip_prefix('@') {
        bytes = crate::support::input::read(path.as_ref())?;
        ensure!(!bytes.is_empty() && bytes.len().is_multiple_of(4), "{path} does not hold whole 32-bit numbers");
    } else {
        let mut scalar = data::scalar(input.number);
        scalar.bits = 32;
        for value in data::values(text) {
            bytes.extend(scalar.encode(value)?);
        }
    }
    Ok(bytes.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word)).collect())
}

/// The vertex shader for a fragment shader that comes alone. It takes [`Vertices::corners`], and gives each of that
/// shader's float inputs the pixel's place in the frame as (x, y, 0, 1). Integer inputs are 0.
pub fn frame_shader(fragment: &Program) -> Result<Module> {
    let flags = if fragment.is_opengl() { "flag opengl" } else { "" };
    let mut text = format!(
        "qir 1
        stage vertex
        {flags}
        variable @corner input f32x4 location=generic0
        main
        %corner = var @corner
        %position: b32x4 = load_var %corner
        store_io.output %position, 0 location=position
        %x = extract.x %position
        %y = extract.y %position
        %across = fadd %x, 1.0
        %down = fadd %y, 1.0
        %u = fmul %across, 0.5
        %v = fmul %down, 0.5\n",
    );
    for input in fragment.inputs() {
        ensure!(input.number.bits == 32, "{} is not of 32-bit numbers, so it needs a vertex shader", describe(input));
        let values = if input.number.kind == NumberKind::Float { ["%u", "%v", "0.0", "1.0"] } else { ["0"; 4] };
        for location in (u32::from(input.location)..).take(input.locations as usize) {
            let components = if input.locations == 1 { input.components } else { 4 };
            for (component, value) in (input.component..4).zip(values).take(components.into()) {
                writeln!(text, "store_io.output {value}, 0 location=generic{location} component={component}")?;
            }
        }
    }
    Ok(Module::from_text(&(text + "return"))?)
}
