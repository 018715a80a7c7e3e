//! The `[vertex data]` and `[indices]` sections.

use crate::script::error::{Error, Result};
use crate::script::number::Scalar;
use crate::script::text::{self, Section};
use qpuc_driver::{Format, Numeric, VertexAttribute};
use qpuc_ir::Kind;

const GL_TYPES: [(&str, Numeric, u32); 9] = [
    ("half", Numeric::Sfloat, 16),
    ("float", Numeric::Sfloat, 32),
    ("double", Numeric::Sfloat, 64),
    ("byte", Numeric::Sint, 8),
    ("ubyte", Numeric::Uint, 8),
    ("short", Numeric::Sint, 16),
    ("ushort", Numeric::Uint, 16),
    ("int", Numeric::Sint, 32),
    ("uint", Numeric::Uint, 32),
];

/// Interleaved vertices, and the attributes that read them.
#[derive(Clone, Default)]
pub(super) struct Vertices {
    pub attributes: Vec<VertexAttribute>,
    pub bytes: Vec<u8>,
}

impl Vertices {
    /// A strip of two triangles at location 0.
    pub fn rectangle([x, y, width, height]: [f64; 4]) -> Self {
        let corners = [[x, y, 0.0], [x + width, y, 0.0], [x, y + height, 0.0], [x + width, y + height, 0.0]];
        let format = Format::plain(Numeric::Sfloat, 3, 32);
        Self {
            attributes: vec![VertexAttribute::new(0, format, 0, format.bytes())],
            bytes: corners.as_flattened().iter().flat_map(|&value| (value as f32).to_le_bytes()).collect(),
        }
    }

    /// The first line names the columns, and each later one is a vertex. Numbers are aligned as in a C struct.
    pub fn parse(section: &Section<'_>) -> Result<Self> {
        let lines = section.lines();
        let (header, rows) =
            lines.split_first().ok_or_else(|| Error::stopped("[vertex data] has no line of columns"))?;
        let (mut attributes, mut numbers, mut end) = (Vec::new(), Vec::new(), 0usize);
        for word in &header.words {
            let (location, format) = column(word).map_err(|error| error.at(header.number))?;
            let scalar = scalar(format);
            let start = end.next_multiple_of(scalar.bytes());
            end = start + format.bytes() as usize;
            attributes.push(VertexAttribute::new(location, format, start as u32, 0));
            numbers.extend((start..end).step_by(scalar.bytes()).map(|offset| (offset, scalar)));
        }
        let stride = end.next_multiple_of(numbers.iter().map(|(_, scalar)| scalar.bytes()).fold(1, usize::max));
        attributes.iter_mut().for_each(|attribute| attribute.stride = stride as u32);
        let mut bytes = Vec::new();
        for row in rows {
            if row.words.len() != numbers.len() {
                let (found, wanted) = (row.words.len(), numbers.len());
                return Err(Error::stopped(format_args!("the vertex has {found} numbers, not {wanted}")).at(row.number));
            }
            let start = bytes.len();
            for (word, &(offset, scalar)) in row.words.iter().zip(&numbers) {
                bytes.resize(start + offset, 0);
                bytes.extend(scalar.encode(word).map_err(|error| error.at(row.number))?);
            }
            bytes.resize(start + stride, 0);
        }
        Ok(Self { attributes, bytes })
    }
}

/// `LOCATION/FORMAT`, or `LOCATION/GL_TYPE/GLSL_TYPE`.
fn column(word: &str) -> Result<(u8, Format)> {
    let malformed =
        || Error::stopped(format_args!("`{word}` is not a column, such as 0/R32G32_SFLOAT or 0/float/vec2"));
    let (location, format) = match *word.split('/').collect::<Vec<_>>() {
        [location, name] => (location, name.parse().map_err(Error::stopped)?),
        [location, name, glsl] => {
            let &(_, numeric, width) = GL_TYPES.iter().find(|known| known.0 == name).ok_or_else(malformed)?;
            let channels = glsl.chars().last().and_then(|last| last.to_digit(10)).unwrap_or(1);
            (location, Format::plain(numeric, channels.clamp(1, 4), width))
        }
        _ => return Err(malformed()),
    };
    Ok((text::whole(location)?.try_into().map_err(|_| malformed())?, format))
}

/// How a script writes a channel, or the whole of a packed format. Normalised values are given as stored.
fn scalar(format: Format) -> Scalar {
    let whole = format.is_packed() || format.is_depth();
    let kind = match format.numeric() {
        Numeric::Sfloat => Kind::Float,
        Numeric::Snorm | Numeric::Sscaled | Numeric::Sint if !whole => Kind::Int,
        _ => Kind::Uint,
    };
    Scalar { kind, bits: if whole { 8 * format.bytes() } else { format.widths()[0] } as u8 }
}

/// The bytes of 16-bit indices.
pub(super) fn indices(section: &Section<'_>) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    for line in section.lines() {
        for word in line.words {
            bytes.extend(Scalar { kind: Kind::Uint, bits: 16 }.encode(word).map_err(|error| error.at(line.number))?);
        }
    }
    Ok(bytes)
}
