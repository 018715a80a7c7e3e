//! Parsing the lines that come before the code.

use super::fields::{self, FLOAT, Table};
use super::line::{Line, Token};
use super::parse::Parser;
use super::word::{Spelled, Vector};
use super::{ParseError, literal};
use crate::{
    DataType, DataTypeId, Field, GeometryInfo, Primitive, Resource, ResourceKind, ShaderFlags, Subject, Variable,
    limits,
};
use alloc::{format, string::String, vec::Vec};
use cranelift_entity::EntityRef;

fn numbers(line: &mut Line<'_>, numbers: &mut [u32]) -> Result<(), ParseError> {
    for number in numbers {
        *number = line.word().read()?;
    }
    Ok(())
}

/// A declaration's name: the one given, or else its symbol, unless that is a number.
fn debug_name(line: &mut Line<'_>, symbol: Token<'_>) -> Result<String, ParseError> {
    let implied = symbol.text.strip_prefix('@').filter(|name| !name.starts_with(|c: char| c.is_ascii_digit()));
    line.pair("name").map_or_else(|| Ok(implied.unwrap_or_default().into()), |name| name.string())
}

impl<'a> Parser<'a> {
    pub(super) fn declaration(&mut self, line: &mut Line<'a>) -> Result<(), ParseError> {
        let key = line.word();
        if matches!(key.text, "workgroup_size" | "xfb_strides" | "shared_bytes" | "scratch_bytes" | "geometry")
            && !self.settings.insert(key.text)
        {
            return Err(key.error(format!("`{}` is given twice", key.text)));
        }
        match key.text {
            "workgroup_size" => numbers(line, &mut self.shader.workgroup_size)?,
            "xfb_strides" => numbers(line, &mut self.shader.xfb_strides)?,
            "shared_bytes" => self.shader.shared_bytes = line.word().read()?,
            "scratch_bytes" => self.shader.scratch_bytes = line.word().read()?,
            "flag" => {
                let name = line.word();
                let flag = match name.text.to_ascii_uppercase().as_str() {
                    // Version 1 of the format allows this flag, which says nothing that the instructions do not.
                    "TERMINATES" => Some(ShaderFlags::empty()),
                    name => ShaderFlags::from_name(name),
                };
                self.shader.flags |= flag.ok_or_else(|| name.unexpected("a flag such as early_fragment_tests"))?;
            }
            "geometry" => {
                let (input, output) = (Primitive::Points, Primitive::Points);
                let geometry =
                    self.shader.geometry.insert(GeometryInfo { input, output, max_vertices: 0, invocations: 0 });
                line.read_fields(&mut self.symbols, |reader| fields::geometry(reader, geometry))?;
            }
            "constant_data" => {
                for byte in line.words.drain(..) {
                    self.shader.constant_data.push(byte.read()?);
                }
            }
            "push_constant" => {
                let field = self.buffer_field(line)?;
                self.shader.push_constants.push(field);
            }
            "struct" => {
                let symbol = line.word();
                let members = line.words.drain(..).map(|member| self.data_type(member)).collect::<Result<_, _>>()?;
                let id = self.shader.types.push(DataType::Struct { members });
                self.places.insert(Subject::Type(id), line.start);
                self.declare(Table::Struct, symbol, id.index())?;
            }
            "variable" => self.variable(line)?,
            "initializer" => {
                let variable = self.shader.variables.values_mut().next_back();
                let variable = variable.ok_or_else(|| key.error("an initializer must follow a variable"))?;
                for word in line.words.drain(..) {
                    let width = if literal::is_float(word.text) || word.text.starts_with('-') { 32 } else { 64 };
                    variable
                        .initializer
                        .push(literal::read(word.text, width, false).map_err(|cause| word.error(cause))?);
                }
            }
            "descriptor" => self.descriptor(line)?,
            "field" => {
                let field = self.buffer_field(line)?;
                let resource = self.shader.resources.values_mut().next_back();
                resource.ok_or_else(|| key.error("a field must follow a descriptor"))?.fields.push(field);
            }
            "initial" => {
                let field = self.shader.resources.values_mut().next_back().and_then(|last| last.fields.last_mut());
                let field = field.ok_or_else(|| key.error("an initial value must follow a descriptor's field"))?;
                for word in line.words.drain(..) {
                    field.initial.push(literal::read(word.text, 32, false).map_err(|cause| word.error(cause))? as u32);
                }
            }
            _ => return Err(key.unexpected("a declaration, `routine` or `main`")),
        }
        match line.result {
            Some((name, _)) => Err(name.error("instructions come after `routine` or `main`")),
            None => Ok(()),
        }
    }

    pub(super) fn declare(&mut self, table: Table, symbol: Token<'a>, id: usize) -> Result<(), ParseError> {
        if !symbol.text.starts_with('@') {
            return Err(symbol.unexpected("an @name"));
        }
        let earlier = self.symbols.ids.insert((table, symbol.text), id);
        earlier.map_or(Ok(()), |_| Err(symbol.error(format!("`{}` is declared twice", symbol.text))))
    }

    fn data_type(&mut self, token: Token<'a>) -> Result<DataTypeId, ParseError> {
        let (mut text, mut lengths) = (token.text, Vec::new());
        while let Some((length, element)) = text.strip_prefix('[').and_then(|rest| rest.split_once(']')) {
            lengths.push(u32::read(length).ok_or_else(|| token.unexpected(&Vector::expected()))?);
            text = element;
        }
        if lengths.len() >= limits::TYPE_DEPTH {
            return Err(token.error(format!("types nest more than {} deep", limits::TYPE_DEPTH)));
        }
        let element = if text.starts_with('@') {
            DataTypeId::new(self.symbols.find(Table::Struct, Token { text, ..token })?)
        } else {
            let Vector(scalar, components) = Token { text, ..token }.read()?;
            self.intern(DataType::Vector { scalar, components }, token)
        };
        Ok(lengths
            .into_iter()
            .rfold(element, |element, length| self.intern(DataType::Array { element, length }, token)))
    }

    fn intern(&mut self, ty: DataType, token: Token<'a>) -> DataTypeId {
        let id = *self.types.entry(ty).or_insert_with_key(|ty| self.shader.types.push(ty.clone()));
        self.places.entry(Subject::Type(id)).or_insert(token);
        id
    }

    fn variable(&mut self, line: &mut Line<'a>) -> Result<(), ParseError> {
        let symbol = line.word();
        self.declare(Table::Variable, symbol, self.shader.variables.len())?;
        let (mode, ty, mut io) = (line.word().read()?, self.data_type(line.word())?, None);
        line.read_fields(&mut self.symbols, |reader| fields::variable_io(reader, &mut io))?;
        let name = debug_name(line, symbol)?;
        let id = self.shader.variables.push(Variable { name, mode, ty, io, initializer: Vec::new() });
        self.places.insert(Subject::Variable(id), line.start);
        Ok(())
    }

    fn descriptor(&mut self, line: &mut Line<'a>) -> Result<(), ParseError> {
        let (symbol, kind) = (line.word(), line.word());
        self.declare(Table::Resource, symbol, self.shader.resources.len())?;
        line.set_mnemonic(kind);
        let name = debug_name(line, symbol)?;
        let mut resource =
            Resource { name, set: 0, binding: 0, count: 1, kind: ResourceKind::Sampler, fields: Vec::new() };
        line.read_fields(&mut self.symbols, |reader| fields::resource(reader, &mut resource))?;
        self.places.insert(Subject::Resource(self.shader.resources.push(resource)), line.start);
        Ok(())
    }

    fn buffer_field(&mut self, line: &mut Line<'a>) -> Result<Field, ParseError> {
        let mut field = Field {
            name: line.word().string()?,
            offset: 0,
            scalar: FLOAT,
            rows: 1,
            columns: 1,
            matrix_stride: 0,
            row_major: false,
            length: 1,
            array_stride: 0,
            initial: Vec::new(),
        };
        line.read_fields(&mut self.symbols, |reader| fields::buffer_field(reader, &mut field))?;
        Ok(field)
    }
}
