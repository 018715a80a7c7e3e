//! NumPy's `.npy` files, as buffers and their members.

use super::data::{self, Contents, ResultFile};
use crate::support::input;
use anyhow::{Context, Result, bail, ensure};
use npyz::{DType, Endianness, NpyHeader, Order, TypeChar, WriteOptions, WriterBuilder};
use qpuc_compiler::Field;
use qpuc_runner::script::{Kind, Number, Scalar};
use std::path::Path;

const MAGIC: &[u8] = b"\x93NUMPY";
/// NumPy's own limit.
const MAX_HEADER_BYTES: usize = 10_000;
/// Of a header's brackets, which its parser follows by recursion.
const MAX_DEPTH: i32 = 12;

pub struct Array {
    /// `None` for records.
    scalar: Option<Scalar>,
    pub shape: Vec<u64>,
    /// Little-endian, with the last axis running fastest.
    bytes: Vec<u8>,
}

pub fn is_named(path: &Path) -> bool {
    input::extension(path) == "npy"
}

impl Array {
    pub fn read(path: &Path) -> Result<Self> {
        let array = Self::recognise(&input::read(path)?).and_then(|array| array.context("not a NumPy .npy file"));
        array.with_context(|| input::name(path))
    }

    pub fn recognise(file: &[u8]) -> Result<Option<Self>> {
        if !file.starts_with(MAGIC) {
            return Ok(None);
        }
        let (header, data) = split(file).context("the NumPy file's header is damaged")?;
        let (dtype, shape) = (header.dtype(), header.shape().to_vec());
        let (scalar, is_big_endian) = element(&dtype)?;
        let size = dtype.num_bytes().filter(|&size| size > 0).context("the array's elements have no size")?;
        let total = shape.iter().try_fold(size as u64, |total, &length| total.checked_mul(length));
        ensure!(
            total == Some(data.len() as u64),
            "the NumPy file's {} bytes do not match its shape {shape:?}",
            data.len()
        );
        let mut bytes = if header.order() == Order::Fortran { transposed(data, size, &shape) } else { data.to_vec() };
        if is_big_endian {
            bytes.chunks_mut(size).for_each(<[u8]>::reverse);
        }
        Ok(Some(Self { scalar, shape, bytes }))
    }

    /// Each number as it would be typed, so that it is converted and checked as a typed one is.
    pub fn numbers(&self) -> Result<impl ExactSizeIterator<Item = String>> {
        let scalar = self.scalar.context("an array of records can only fill a whole buffer")?;
        Ok(self.bytes.chunks(scalar.bytes()).map(move |bytes| match scalar.decode(bytes) {
            Number::Float(number) => number.to_string(),
            integer => integer.to_string(),
        }))
    }

    pub fn set(&self, buffer: &mut Vec<u8>, field: &Field) -> Result<()> {
        data::set_all(buffer, field, self.numbers()?)
    }

    /// The bytes of a block with these fields. If they have one type of number, the array is converted to it, unless it
    /// is narrower data for integers to hold packed. Records, and arrays for any other block, are taken as they are.
    pub fn into_buffer(self, fields: &[&Field]) -> Result<Vec<u8>> {
        let Some(own) = self.scalar else { return Ok(self.bytes) };
        let Some(wanted) = common_scalar(fields) else {
            let is_wide = fields.is_empty() || fields.iter().any(|field| field.number.bits == 64);
            ensure!(
                own.bits < 64 || is_wide,
                "the array has 64-bit numbers, and the block has none; give each member with --set"
            );
            return Ok(self.bytes);
        };
        let is_packed = wanted.kind != Kind::Float && own.bits < wanted.bits;
        let mut buffer = Vec::new();
        match only_field(fields) {
            _ if is_packed => return Ok(self.bytes),
            // Rows of four are vectors of three with their padding.
            Some(field) if !(data::is_tight(field) || field.rows == 3 && self.shape.last() == Some(&4)) => {
                self.set(&mut buffer, field)?;
            }
            _ if own == wanted => return Ok(self.bytes),
            _ => self.numbers()?.try_for_each(|number| wanted.encode(&number).map(|bytes| buffer.extend(bytes)))?,
        }
        Ok(buffer)
    }
}

fn split(file: &[u8]) -> Result<(NpyHeader, &[u8])> {
    let start = &file[..file.len().min(MAX_HEADER_BYTES)];
    let text = start.iter().skip(MAGIC.len() + 4).take_while(|&&byte| byte != b'\n');
    let mut depths = text.scan(0, |depth, byte| {
        *depth += i32::from(b"([{".contains(byte)) - i32::from(b")]}".contains(byte));
        Some(*depth)
    });
    ensure!(depths.all(|depth| depth <= MAX_DEPTH), "its brackets nest past the limit of {MAX_DEPTH}");
    // The parser multiplies the lengths of the axes unchecked.
    let parsed = std::panic::catch_unwind(|| {
        let mut rest = start;
        NpyHeader::from_reader(&mut rest).map(|header| (header, &file[start.len() - rest.len()..]))
    });
    Ok(parsed.ok().context("its shape is too large")??)
}

/// An element's type, and whether it is big-endian.
fn element(dtype: &DType) -> Result<(Option<Scalar>, bool)> {
    let DType::Plain(plain) = dtype else {
        ensure!(
            !dtype.descr().contains("'>") && !dtype.uses_pickled_array(),
            "records must hold little-endian numbers"
        );
        return Ok((None, false));
    };
    let kind = match (plain.type_char(), plain.size_field()) {
        (TypeChar::Float, 2 | 4 | 8) => Kind::Float,
        (TypeChar::Int, 1 | 2 | 4 | 8) => Kind::Int,
        (TypeChar::Uint | TypeChar::Bool, 1 | 2 | 4 | 8) => Kind::Uint,
        _ => bail!("the array's type is {plain}; only floats, integers, booleans and records are read"),
    };
    Ok((Some(Scalar { kind, bits: 8 * plain.size_field() as u8 }), plain.endianness() == Endianness::Big))
}

/// From the first axis running fastest to the last.
fn transposed(data: &[u8], size: usize, shape: &[u64]) -> Vec<u8> {
    let lengths = Vec::from_iter(shape.iter().rev().map(|&length| length as usize).filter(|&length| length > 1));
    let source =
        |index| lengths.iter().fold((0, index), |(at, rest), length| (at * length + rest % length, rest / length)).0;
    (0..data.len() / size).flat_map(|index| &data[source(index) * size..][..size]).copied().collect()
}

fn common_scalar(fields: &[&Field]) -> Option<Scalar> {
    let first = fields.first()?.number;
    fields.iter().all(|field| field.number == first).then(|| data::scalar(first))
}

/// Each stage lists a block's fields again.
fn only_field<'a>(fields: &[&'a Field]) -> Option<&'a Field> {
    let first = *fields.first()?;
    (fields.iter().all(|&field| field == first) && first.offset == 0 && !first.name.contains("[0].")).then_some(first)
}

/// A member without its padding, by element, column and row, or in the shape that it was given in.
pub fn of_field(contents: &Contents, field: &Field, given: Option<&[u64]>) -> Result<ResultFile> {
    let (scalar, tight) = (data::scalar(field.number), contents.without_padding(field));
    let elements = tight.bytes.len() / scalar.bytes() / usize::from(field.columns * field.rows);
    let axes = [field.columns, field.rows].into_iter().filter(|&length| length > 1).map(u64::from);
    write(tight, scalar, given, (field.length != 1).then_some(elements as u64).into_iter().chain(axes).collect())
}

/// A whole block: as its only member, as the one type of number that it has, or else as bytes.
pub fn of_block(contents: Contents, fields: &[&Field], given: Option<&[u64]>) -> Result<ResultFile> {
    if let Some(field) = only_field(fields) {
        return of_field(&contents, field, given);
    }
    let scalar = common_scalar(fields).filter(|scalar| contents.bytes.len().is_multiple_of(scalar.bytes()));
    let scalar = scalar.unwrap_or(Scalar { kind: Kind::Uint, bits: 8 });
    let length = contents.bytes.len() / scalar.bytes();
    write(contents, scalar, given, vec![length as u64])
}

fn write(contents: Contents, scalar: Scalar, given: Option<&[u64]>, own: Vec<u64>) -> Result<ResultFile> {
    let count = |shape: &[u64]| shape.iter().product::<u64>();
    let shape = given.filter(|given| count(given) == count(&own)).unwrap_or(&own);
    let letter = match scalar.kind {
        Kind::Float => 'f',
        Kind::Int => 'i',
        _ => 'u',
    };
    let dtype = DType::Plain(format!("<{letter}{}", scalar.bytes()).parse()?);
    let header = WriteOptions::new_header_only().dtype(dtype).shape(shape).writer(Vec::new()).write_header_only()?;
    let file = contents.into_file();
    Ok(ResultFile { bytes: [header, file.bytes].concat(), ..file })
}
