//! The printer. It also copes with IR that a faulty pass has left malformed.

use super::fields::{self, Table, Visitor};
use super::word::{Spelled, Vector};
use super::{VERSION, literal};
use crate::signature::usual_type;
use crate::{
    DataType, DataTypeId, Field, Function, Keyword, NameId, Op, ResourceId, Shader, Stage, Type, Usage, Value, VarId,
    gather_types,
};
use alloc::{
    format,
    string::{String, ToString},
    vec::Vec,
};
use core::{fmt, mem::discriminant};
use cranelift_entity::{EntityRef, PrimaryMap};
use hashbrown::HashSet;

/// Keeps the text linear in the size of the code.
const DEEPEST_INDENT: usize = 32;

/// A declaration's symbol is its name if that is a plain word that is not yet taken, and otherwise its number.
fn symbols<'a>(names: impl Iterator<Item = &'a str>) -> Vec<Option<&'a str>> {
    let mut taken = HashSet::new();
    let is_plain = |name: &str| {
        name.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_')
            && name.chars().all(|c| c.is_ascii_alphanumeric() || matches!(c, '_' | '.'))
    };
    names.map(|name| (is_plain(name) && taken.insert(name)).then_some(name)).collect()
}

struct Printer<'a> {
    shader: &'a Shader,
    variables: PrimaryMap<VarId, Option<&'a str>>,
    resources: PrimaryMap<ResourceId, Option<&'a str>>,
}

/// One line's parts, in the order in which they are printed.
struct Parts<'a> {
    printer: &'a Printer<'a>,
    mnemonic: Vec<String>,
    operands: Vec<String>,
    fields: Vec<String>,
}

impl Visitor for Parts<'_> {
    fn variant<T: Copy>(&mut self, value: &mut T, variants: &[(&'static str, T)]) {
        let row = variants.iter().find(|row| discriminant(&row.1) == discriminant(value));
        self.mnemonic.push(row.expect("every variant has a row").0.into());
    }

    fn suffix<T: Spelled>(&mut self, value: &mut T, default: Option<T>) {
        if default.as_ref() != Some(value) {
            self.mnemonic.push(value.spell());
        }
    }

    fn optional<T: Spelled>(&mut self, key: &'static str, value: &mut Option<T>) {
        value.iter_mut().for_each(|value| self.required(key, value));
    }

    fn required<T: Spelled>(&mut self, key: &'static str, value: &mut T) {
        self.fields.push(format!("{key}={}", value.spell()));
    }

    fn flag(&mut self, key: &'static str, value: &mut bool) {
        self.fields.extend(value.then(|| key.into()));
    }

    fn symbol<T: EntityRef>(&mut self, table: Table, id: &mut T) {
        self.operands.push(self.printer.symbol(table, id.index()));
    }

    fn name(&mut self, name: &mut NameId) {
        let text = self.printer.shader.names.get(usize::from(name.0));
        self.fields.extend(text.map(|text| format!("name={}", literal::quote(text))));
    }
}

impl fmt::Display for Parts<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let groups = [self.mnemonic.join("."), self.operands.join(", "), self.fields.join(" ")];
        f.write_str(&groups.into_iter().filter(|group| !group.is_empty()).collect::<Vec<_>>().join(" "))
    }
}

impl<'a> Printer<'a> {
    fn new(shader: &'a Shader) -> Self {
        let variables = symbols(shader.variables.values().map(|variable| variable.name.as_str()));
        let resources = symbols(shader.resources.values().map(|resource| resource.name.as_str()));
        Self { shader, variables: variables.into(), resources: resources.into() }
    }

    fn parts(&self) -> Parts<'_> {
        Parts { printer: self, mnemonic: Vec::new(), operands: Vec::new(), fields: Vec::new() }
    }

    fn symbol(&self, table: Table, index: usize) -> String {
        let name = match table {
            Table::Variable => self.variables.get(EntityRef::new(index)),
            Table::Resource => self.resources.get(EntityRef::new(index)),
            Table::Routine | Table::Struct => None,
        };
        name.copied().flatten().map_or_else(|| format!("@{index}"), |name| format!("@{name}"))
    }

    /// The field that gives a name which the symbol does not.
    fn name_field(symbol: Option<&str>, name: &str) -> Option<String> {
        (symbol.is_none() && !name.is_empty()).then(|| format!("name={}", literal::quote(name)))
    }

    /// `structs` holds the ids of those declared so far.
    fn data_type(&self, mut id: DataTypeId, structs: &[usize]) -> String {
        let mut text = String::new();
        loop {
            match self.shader.types.get(id) {
                Some(&DataType::Array { element, length }) if element.index() < id.index() => {
                    text += &format!("[{length}]");
                    id = element;
                }
                Some(&DataType::Vector { scalar, components }) => return text + &Vector(scalar, components).spell(),
                _ => return text + &self.symbol(Table::Struct, structs.partition_point(|&other| other < id.index())),
            }
        }
    }

    fn settings(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (shader, plain) = (self.shader, Shader::new(self.shader.stage));
        writeln!(f, "qir {VERSION}\nstage {}", shader.stage)?;
        for (name, _) in shader.flags.iter_names() {
            writeln!(f, "flag {}", name.to_ascii_lowercase())?;
        }
        for (key, numbers, default) in [
            ("workgroup_size", &shader.workgroup_size[..], &plain.workgroup_size[..]),
            ("xfb_strides", &shader.xfb_strides, &plain.xfb_strides),
            ("shared_bytes", &[shader.shared_bytes], &[0]),
            ("scratch_bytes", &[shader.scratch_bytes], &[0]),
        ] {
            if numbers != default {
                list(f, key, numbers.iter().map(Spelled::spell))?;
            }
        }
        if let Some(mut geometry) = shader.geometry {
            let mut parts = self.parts();
            fields::geometry(&mut parts, &mut geometry);
            writeln!(f, "geometry {parts}")?;
        }
        for bytes in shader.constant_data.chunks(16) {
            list(f, "constant_data", bytes.iter().map(|byte| format!("{byte:#04x}")))?;
        }
        shader.push_constants.iter().try_for_each(|field| self.buffer_field(f, "push_constant", field))
    }

    fn buffer_field(&self, f: &mut fmt::Formatter<'_>, key: &str, field: &Field) -> fmt::Result {
        let mut parts = self.parts();
        fields::buffer_field(&mut parts, &mut field.clone());
        writeln!(f, "{key} {} {parts}", literal::quote(&field.name))?;
        field.initial.chunks(8).try_for_each(|words| list(f, "    initial", words.iter().map(Spelled::spell)))
    }

    fn declarations(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut structs = Vec::new();
        for (id, ty) in &self.shader.types {
            if let DataType::Struct { members } = ty {
                let key = format!("struct {}", self.symbol(Table::Struct, structs.len()));
                list(f, &key, members.iter().map(|&member| self.data_type(member, &structs)))?;
                structs.push(id.index());
            }
        }
        for (id, variable) in &self.shader.variables {
            let mut parts = self.parts();
            parts.operands.push(self.data_type(variable.ty, &structs));
            fields::variable_io(&mut parts, &mut variable.io.clone());
            parts.fields.extend(Self::name_field(self.variables[id], &variable.name));
            writeln!(f, "variable {} {} {parts}", self.symbol(Table::Variable, id.index()), variable.mode)?;
            for scalars in variable.initializer.chunks(8) {
                list(f, "  initializer", scalars.iter().map(Spelled::spell))?;
            }
        }
        for (id, resource) in &self.shader.resources {
            let mut parts = self.parts();
            fields::resource(&mut parts, &mut resource.clone());
            parts.fields.extend(Self::name_field(self.resources[id], &resource.name));
            writeln!(f, "descriptor {} {parts}", self.symbol(Table::Resource, id.index()))?;
            resource.fields.iter().try_for_each(|field| self.buffer_field(f, "  field", field))?;
        }
        Ok(())
    }

    fn body(&self, f: &mut fmt::Formatter<'_>, function: &Function) -> fmt::Result {
        let usages = gather_types(function);
        let mut depth = 1_usize;
        for (value, inst) in function.iter() {
            depth = depth.saturating_sub(matches!(inst.op, Op::Else | Op::End).into());
            let indent = 2 * depth.min(DEEPEST_INDENT);
            writeln!(f, "{:indent$}{}", "", self.instruction(function, value, usages[value]))?;
            depth += usize::from(matches!(inst.op, Op::If | Op::Else | Op::Block | Op::Loop));
        }
        Ok(())
    }

    fn instruction(&self, function: &Function, value: Value, usage: Usage) -> String {
        let (mut inst, args) = (function[value], function.args(value));
        let mut parts = self.parts();
        match inst.op {
            Op::Alu(op) => parts.mnemonic.push(op.keyword().into()),
            _ => parts.variant(&mut inst.op, fields::operations().as_ref()),
        }
        let data = fields::stored_operand(&inst.op).map_or(inst.ty, |stored| function.type_or_word(args.get(stored)));
        fields::operation(&mut parts, &mut inst.op, data);
        parts.flag("exact", &mut inst.exact);
        parts.field("line", &mut inst.line, 0);

        parts.operands.extend(inst.op.target().iter().chain(args).map(Value::to_string));
        let mut comment = String::new();
        match inst.op {
            Op::Const(bits) => {
                parts.operands.push(literal::spell(bits, inst.ty.bits, usage));
                let float = literal::spell_float(bits, inst.ty.bits).filter(|_| usage.is_all() && bits != 0);
                comment.extend(float.map(|float| format!(" ; {float}")));
            }
            Op::Image(access) => {
                for (text, operand) in parts.operands.iter_mut().skip(1).zip(access.present()) {
                    *text = format!("{operand}={text}");
                }
            }
            _ => {}
        }
        let is_boolean_constant = matches!(inst.op, Op::Const(0 | 1)) && inst.ty == Type::BOOL;
        if inst.ty != usual_type(self.shader, function, &inst.op, args) && !is_boolean_constant {
            format!("{value}: {} = {parts}{comment}", inst.ty)
        } else if inst.ty.components != 0 || matches!(inst.op, Op::If | Op::Block | Op::Loop) {
            format!("{value} = {parts}{comment}")
        } else {
            parts.to_string()
        }
    }
}

fn list(f: &mut fmt::Formatter<'_>, key: &str, mut words: impl Iterator<Item = String>) -> fmt::Result {
    f.write_str(key)?;
    words.try_for_each(|word| write!(f, " {word}"))?;
    writeln!(f)
}

/// One instruction, for a message.
pub(crate) fn instruction_text(shader: &Shader, function: &Function, value: Value) -> String {
    Printer::new(shader).instruction(function, value, Usage::empty())
}

impl fmt::Display for Shader {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let printer = Printer::new(self);
        printer.settings(f)?;
        printer.declarations(f)?;
        for (id, routine) in &self.routines {
            writeln!(f, "\nroutine {}", printer.symbol(Table::Routine, id.index()))?;
            printer.body(f, routine)?;
        }
        writeln!(f, "\nmain")?;
        printer.body(f, &self.main)
    }
}

/// The instructions alone, with numbers in place of names.
impl fmt::Display for Function {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        Printer::new(&Shader::new(Stage::Compute)).body(f, self)
    }
}
