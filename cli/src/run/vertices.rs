//! The vertices of a draw: those that the options give, or else the corners of the frame.

use super::data;
use super::names::{is_called, unknown};
use super::npy::Array;
use super::resources::Resources;
use anyhow::{Context, Result, bail, ensure};
use qpuc_compiler::{Input, Module, NumberKind, Program};
use qpuc_driver::{Format, Numeric, VertexAttribute};
use qpuc_runner::script::Scalar;
use std::collections::BTreeMap;
use std::fmt::Write;

/// Of a strip of two triangles, from (0, 0) at the first pixel in memory to (1, 1).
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
    /// The frame's corners, with what the host gives each input there unless `--set` does.
    pub fn corners(inputs: &[Input], resources: &Resources<'_>) -> Result<Self> {
        let (mut vertices, host) = (Self::default(), resources.host);
        for input in inputs {
            if let Some(words) = constant(input, resources)? {
                vertices.fill(input, &words.repeat(CORNERS.len()))?;
                continue;
            }
            let is_plain = input.number.kind == NumberKind::Float && input.locations == 1;
            ensure!(is_plain, "{} is no float vector, so it must be given with --set or --attribute", describe(input));
            let is_position = host.position(inputs) == Some(input);
            let corners = CORNERS.into_iter().flat_map(|corner| {
                let numbers = if is_position { host.position_at(corner) } else { host.input_at(&input.name, corner) };
                numbers.into_iter().take(input.components.into()).map(f32::to_bits)
            });
            vertices.fill(input, &Vec::from_iter(corners))?;
        }
        Ok(vertices)
    }

    /// Every input needs values, each for the same number of vertices, or one value from `--set`.
    pub fn given(inputs: &[Input], attributes: &[(String, String)], resources: &Resources<'_>) -> Result<Self> {
        let names = |input: &Input, name: &str| input.name == name || name.parse() == Ok(input.location);
        let is_known = |name: &str| inputs.iter().any(|input| names(input, name)) || resources.names.is_dropped(name);
        if let Some((name, _)) = attributes.iter().find(|(name, _)| !is_known(name)) {
            return Err(unknown("attribute", name, inputs.iter().map(|input| input.name.clone())));
        }
        let (mut vertices, mut constants) = (Self::default(), Vec::new());
        for input in inputs {
            let Some((name, text)) = attributes.iter().rfind(|(name, _)| names(input, name)) else {
                let words = constant(input, resources)?;
                constants.push((input, words.with_context(|| format!("no --attribute gives {}", describe(input)))?));
                continue;
            };
            words(input, text)
                .and_then(|words| vertices.fill(input, &words))
                .with_context(|| format!("--attribute {name}"))?;
        }
        let count = vertices.count().unwrap_or(3);
        constants.into_iter().try_for_each(|(input, words)| vertices.fill(input, &words.repeat(count)))?;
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

/// The words that `--set` gives an input for every vertex or pixel.
fn constant(input: &Input, resources: &Resources<'_>) -> Result<Option<Vec<u32>>> {
    let Some((name, text)) = resources.inputs.iter().rfind(|(name, _)| is_called(input, name)) else { return Ok(None) };
    let words = words(input, text).with_context(|| format!("--set {name}"))?;
    let each = usize::from(input.components) * input.locations as usize;
    ensure!(words.len() == each, "--set {name}: it takes {each} numbers, not {}", words.len());
    Ok(Some(words))
}

fn words(input: &Input, text: &str) -> Result<Vec<u32>> {
    let scalar = Scalar { bits: 32, ..data::scalar(input.number) };
    let encode = |values: &mut dyn Iterator<Item = String>| {
        values.map(|value| scalar.encode(&value)).collect::<Result<Vec<_>, _>>().map(|all| all.concat())
    };
    let bytes = match text.strip_prefix('@') {
        Some(path) => {
            let file = crate::support::input::read(path.as_ref())?;
            let bytes = Array::recognise(&file)?.map(|array| anyhow::Ok(encode(&mut array.numbers()?)?));
            let bytes = bytes.transpose()?.unwrap_or(file);
            ensure!(!bytes.is_empty() && bytes.len().is_multiple_of(4), "{path} does not hold whole 32-bit numbers");
            bytes
        }
        None => encode(&mut data::values(text).into_iter().map(String::from))?,
    };
    Ok(bytes.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word)).collect())
}

/// The vertex shader for a fragment shader that comes alone. It takes [`Vertices::corners`], and gives each of that
/// shader's inputs what `--set` or else the host gives it. Integer inputs are otherwise 0.
pub fn frame_shader(fragment: &Program, resources: &Resources<'_>) -> Result<Module> {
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
        let (given, width) = (constant(input, resources)?, usize::from(input.components));
        let [origin, right, up, _] = CORNERS.map(|corner| resources.host.input_at(&input.name, corner));
        for (slot, location) in (u32::from(input.location)..).take(input.locations as usize).enumerate() {
            let components = if input.locations == 1 { width } else { 4 };
            for (index, component) in (input.component..4).take(components).enumerate() {
                let name = format!("%v{location}_{component}");
                // Each of the host's values changes along one axis at most.
                let mut slopes =
                    [("%u", right), ("%v", up)].into_iter().map(|(axis, far)| (axis, far[index] - origin[index]));
                let value = match (&given, slopes.find(|&(_, slope)| slope != 0.0)) {
                    (Some(words), _) => words[slot * width + index.min(width - 1)].to_string(),
                    _ if input.number.kind != NumberKind::Float => "0".into(),
                    (None, None) => origin[index].to_bits().to_string(),
                    (None, Some((axis, slope))) => {
                        writeln!(text, "{name}_scaled = fmul {axis}, {slope:.9}")?;
                        writeln!(text, "{name} = fadd {name}_scaled, {:.9}", origin[index])?;
                        name
                    }
                };
                writeln!(text, "store_io.output {value}, 0 location=generic{location} component={component}")?;
            }
        }
    }
    Ok(Module::from_text(&(text + "return"))?)
}
