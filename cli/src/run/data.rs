//! Bytes as they are given on the command line, and as they are printed.

use crate::support::{files, input, output};
use anyhow::{Context, Result, bail, ensure};
use qpuc_compiler::{Field, Number, NumberKind};
use qpuc_runner::script::{DataType, Kind, Layout, Scalar};
use std::path::{Path, PathBuf};

pub const HELP: &str = "\
BINDING is a number, SET:NUMBER, or the name of a block or an image in the shader.
DATA is @FILE, zeros:BYTES, or TYPE:VALUE,VALUE,... in std430 layout, such as float:1,2.5 or uvec2:3,4.
A file holds plain bytes, or a NumPy array (.npy).";

const MAX_BYTES: usize = 256 << 20;

#[derive(Clone)]
pub enum Data {
    File(PathBuf),
    Bytes(Vec<u8>),
}

impl Data {
    pub fn parse(text: &str) -> Result<Self> {
        if let Some(path) = text.strip_prefix('@') {
            return Ok(Self::File(path.into()));
        }
        let (kind, rest) = text.split_once(':').context("expected @FILE, zeros:BYTES or TYPE:VALUES")?;
        let mut bytes = Vec::new();
        if kind == "zeros" {
            put(&mut bytes, rest.parse().with_context(|| format!("`{rest}` is not a number of bytes"))?, &[])?;
        } else {
            for (offset, number) in kind.parse::<DataType>()?.encode(Layout::default(), &values(rest))? {
                put(&mut bytes, offset, &number)?;
            }
        }
        Ok(Self::Bytes(bytes))
    }

    pub fn bytes(&self) -> Result<Vec<u8>> {
        match self {
            Self::File(path) => input::read(path),
            Self::Bytes(bytes) => Ok(bytes.clone()),
        }
    }
}

pub fn values(text: &str) -> Vec<&str> {
    text.split(',').map(str::trim).collect()
}

/// Writes at an offset, growing the buffer as far as needed.
pub fn put(buffer: &mut Vec<u8>, offset: usize, bytes: &[u8]) -> Result<()> {
    let end = offset.saturating_add(bytes.len());
    ensure!(end <= MAX_BYTES, "a buffer of {end} bytes exceeds the limit of {MAX_BYTES}");
    buffer.resize(buffer.len().max(end), 0);
    buffer[offset..end].copy_from_slice(bytes);
    Ok(())
}

pub fn scalar(number: Number) -> Scalar {
    match (number.kind, number.bits) {
        (NumberKind::Float, bits) => Scalar { kind: Kind::Float, bits },
        (NumberKind::Int, bits) => Scalar { kind: Kind::Int, bits },
        (NumberKind::Uint, bits) => Scalar { kind: Kind::Uint, bits },
        _ => Scalar { kind: Kind::Uint, bits: 32 },
    }
}

/// Where a field's numbers are, by element, column and row. An array whose length the buffer decides has no end.
fn offsets(field: &Field) -> impl Iterator<Item = usize> {
    let (size, stride) = (scalar(field.number).bytes(), field.matrix_stride as usize);
    let (down, across) = if field.row_major && field.columns > 1 { (stride, size) } else { (size, stride) };
    let elements = 0..if field.length == 0 { MAX_BYTES } else { field.length as usize };
    elements.flat_map(move |element| {
        let start = field.offset as usize + element * field.array_stride as usize;
        (0..usize::from(field.columns * field.rows))
            .map(move |index| start + index / usize::from(field.rows) * across + index % usize::from(field.rows) * down)
    })
}

/// Whether its numbers follow one another with no padding.
pub fn is_tight(field: &Field) -> bool {
    let places = (field.offset as usize..).step_by(scalar(field.number).bytes());
    offsets(field).zip(places).take(2 * usize::from(field.columns * field.rows)).all(|(own, tight)| own == tight)
}

/// Where a field ends, or where it starts if the buffer decides its length.
pub fn end(field: &Field) -> usize {
    let Some(last) = field.length.checked_sub(1) else { return field.offset as usize };
    let in_first = offsets(field).take(usize::from(field.columns * field.rows)).max().unwrap_or(0);
    in_first + last as usize * field.array_stride as usize + scalar(field.number).bytes()
}

/// Writes comma-separated values to a field. An array may be given only its first elements.
pub fn set(buffer: &mut Vec<u8>, field: &Field, text: &str) -> Result<()> {
    set_all(buffer, field, values(text).into_iter())
}

pub fn set_all(buffer: &mut Vec<u8>, field: &Field, values: impl ExactSizeIterator<Item: AsRef<str>>) -> Result<()> {
    let each = usize::from(field.columns * field.rows);
    match (values.len(), field.length as usize) {
        (given, 1) if given != each => bail!("it takes {each} numbers, not {given}"),
        (given, _) if !given.is_multiple_of(each) => bail!("each element takes {each} numbers, and {given} are given"),
        (given, length @ 1..) if given > each * length => {
            bail!("it has room for {} numbers, not {given}", each * length)
        }
        _ => {}
    }
    offsets(field).zip(values).try_for_each(|(offset, value)| {
        let value = match value.as_ref() {
            "true" => "1",
            "false" => "0",
            number => number,
        };
        put(buffer, offset, &scalar(field.number).encode(value)?)
    })
}

/// A result that is ready to be written.
pub struct ResultFile {
    pub bytes: Vec<u8>,
    /// The first part of it that the shader left undefined, such as "byte 4".
    pub undefined: Option<String>,
}

pub fn save(results: &[(&Path, ResultFile)]) -> Result<()> {
    files::write(&Vec::from_iter(results.iter().map(|(path, file)| (path, &file.bytes))))?;
    for (path, file) in results {
        if let Some(part) = &file.undefined {
            output::note(format_args!("warning: {}: the shader left {part} undefined", path.display()));
        }
    }
    Ok(())
}

/// What a buffer holds after a run.
pub struct Contents {
    pub bytes: Vec<u8>,
    /// For each byte, the bits that the shader left undefined.
    pub undefined: Vec<u8>,
}

impl Contents {
    /// The numbers at these offsets, as far as the buffer goes.
    fn numbers(&self, scalar: Scalar, offsets: impl Iterator<Item = usize>) -> Vec<String> {
        let numbers = offsets.map_while(|offset| {
            let is_undefined = self.undefined.get(offset..offset + scalar.bytes())?.iter().any(|&mask| mask != 0);
            Some(if is_undefined { "undefined".into() } else { scalar.decode(&self.bytes[offset..]).to_string() })
        });
        numbers.collect()
    }

    /// A field's whole elements, as far as the buffer goes.
    pub fn without_padding(&self, field: &Field) -> Self {
        let size = scalar(field.number).bytes();
        let gather = |all: &[u8]| {
            let numbers = offsets(field).take(all.len()).map_while(|offset| all.get(offset..offset + size));
            let mut bytes = Vec::from_iter(numbers.flatten().copied());
            bytes.truncate(bytes.len() - bytes.len() % (size * usize::from(field.columns * field.rows)));
            bytes
        };
        Self { bytes: gather(&self.bytes), undefined: gather(&self.undefined) }
    }

    pub fn into_file(self) -> ResultFile {
        let undefined = self.undefined.iter().position(|&mask| mask != 0).map(|byte| format!("byte {byte}"));
        ResultFile { bytes: self.bytes, undefined }
    }

    pub fn as_array_of(&self, ty: DataType) -> Vec<String> {
        self.numbers(ty.scalar, (0..).map(|index| ty.offset(Layout::default(), index)))
    }

    pub fn field(&self, field: &Field) -> Vec<String> {
        self.numbers(scalar(field.number), offsets(field).take(self.bytes.len()))
    }
}
