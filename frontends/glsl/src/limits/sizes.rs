//! The sizes of structures, arrays and constants, from a scan that picks out declarations but does not parse.
//!
//! An element is a scalar, a vector or a matrix. The only scopes are functions: of the variables and members
//! that share a name, the smallest stands for all, so that a mistake lets a shader through rather than refuses it.

use super::integer::{Known, evaluate};
use super::{Brackets, CONSTANT_ELEMENTS, COPIED_ELEMENTS, Cursor, ELEMENTS, MEMBERS, TYPE_DEPTH};
use super::{is_name, is_number, within};
use std::collections::HashMap;
use std::ops::Range;

/// With the structures within it.
#[derive(Clone, Copy, Default)]
struct Structure {
    members: usize,
    depth: usize,
    elements: usize,
}

/// What lies between a pair of brackets.
#[derive(Default)]
struct Group<'a> {
    /// The position of the opening one.
    start: usize,
    /// Its members so far.
    structure: Structure,
    statement: Statement<'a>,
}

#[derive(Default)]
struct Statement<'a> {
    is_declaration: bool,
    is_const: bool,
    is_uniform: bool,
    /// The declared type, if it is one.
    structure: Structure,
    declarator: Declarator<'a>,
}

/// One of a declaration's names, with what follows it.
#[derive(Default)]
struct Declarator<'a> {
    name: Option<&'a str>,
    /// The product of an array's lengths, taking an unknown one for 1.
    length: Option<usize>,
    /// The positions of the lengths that are more than sums and products of numbers.
    unsure_lengths: Vec<Range<usize>>,
    /// Where its initial value starts.
    value: Option<usize>,
}

#[derive(Default)]
pub struct Sizes<'a> {
    /// The lengths that glslang has worked out, by the positions at which they start.
    pub given_lengths: HashMap<usize, usize>,
    /// Those of all the declarations so far.
    pub unsure_lengths: Vec<Range<usize>>,
    group: Group<'a>,
    enclosing: Vec<Group<'a>>,
    structures: HashMap<&'a str, Structure>,
    variables: HashMap<&'a str, usize>,
    /// What the current function's parameters and locals have replaced there.
    hidden: Vec<(&'a str, usize)>,
    /// Arrays and structures, by the numbers written in them.
    constants: HashMap<&'a str, usize>,
    integers: Known<'a>,
    /// In the value that is being written, with the constants that it names written out.
    written: usize,
    members: usize,
    copied: usize,
    constants_copied: usize,
}

impl<'a> Sizes<'a> {
    pub(super) fn take(&mut self, place: Cursor<'a>, brackets: Brackets) -> Result<(), String> {
        let statement = &mut self.group.statement;
        match place.at(0) {
            "(" | "[" | "{" => {
                let inner = Group { start: place.index, ..Group::default() };
                self.enclosing.push(std::mem::replace(&mut self.group, inner));
            }
            ")" | "]" | "}" => self.close(place, brackets)?,
            "," if brackets == Brackets::List => {
                self.written += 1;
                self.declare(place, brackets)?;
                self.group.statement = Statement::default();
            }
            "," => self.declare(place, brackets)?,
            ";" => {
                self.declare(place, brackets)?;
                (self.group.statement, self.written) = (Statement::default(), 0);
            }
            "=" if statement.declarator.name.is_some() && statement.declarator.value.is_none() => {
                (statement.declarator.value, self.written) = (Some(place.index + 1), 0);
            }
            "const" => statement.is_const = true,
            "uniform" => statement.is_uniform = true,
            token if is_name(token) => self.name(place),
            _ => {}
        }
        within(self.written, ELEMENTS, "with its parts written out, a value", "elements")?;
        within(self.members, MEMBERS, "the shader", "members of structures and blocks")?;
        within(self.copied, COPIED_ELEMENTS, "the shader", "elements in arrays and structures that it uses whole")?;
        within(
            self.constants_copied,
            CONSTANT_ELEMENTS,
            "with constants written out at each use, the shader",
            "elements",
        )
    }

    fn name(&mut self, place: Cursor<'a>) {
        let (statement, [previous, name, following]) =
            (&mut self.group.statement, [-1, 0, 1].map(|step| place.at(step)));
        if statement.structure.members == 0 && statement.declarator.value.is_none() {
            statement.structure = self.structures.get(name).copied().unwrap_or_default();
        }
        if is_name(previous) || previous == "]" || matches!(previous, "," | "}") && statement.is_declaration {
            (statement.is_declaration, statement.declarator.name) = (true, Some(name));
            return;
        }
        // Neither a swizzle, a call nor a layout's qualifier is a variable. Of `a = b` and `a == b`, `b` is counted.
        let is_swizzle =
            previous == "." && name.len() <= 4 && name.chars().all(|letter| "xyzwrgbastpq".contains(letter));
        if is_swizzle || matches!(following, "(" | "=") {
            return;
        }
        let constant = self.constants.get(name).copied().unwrap_or(0);
        if !matches!(following, "[" | ".") {
            self.written += constant;
            self.copied += self.variables.get(name).map_or(0, |&elements| elements.min(COPIED_ELEMENTS + 2) - 1);
        }
        // glslang picks an element out at once if it knows which.
        if !(following == "[" && is_number(place.at(2)) && place.at(3) == "]") {
            self.constants_copied += constant;
        }
    }

    fn close(&mut self, place: Cursor<'a>, brackets: Brackets) -> Result<(), String> {
        self.declare(place, brackets)?;
        let Some(outer) = self.enclosing.pop() else { return Ok(()) };
        let inner = std::mem::replace(&mut self.group, outer);
        if brackets == Brackets::Statements && self.enclosing.is_empty() {
            self.variables.extend(self.hidden.drain(..).rev());
        }
        let statement = &mut self.group.statement;
        match brackets {
            Brackets::Statements => *statement = Statement::default(),
            Brackets::Members => {
                let heading = &place.words[..inner.start];
                if let [.., "struct", name] = heading {
                    self.structures.insert(name, inner.structure);
                }
                // A block's instance is no variable, and has no limit.
                let is_structure = matches!(heading, [.., "struct"] | [.., "struct", _]);
                let structure = if is_structure { inner.structure } else { Structure::default() };
                *statement = Statement { structure, is_declaration: true, ..Statement::default() };
            }
            Brackets::Expression if place.at(0) == "]" && statement.declarator.value.is_none() => {
                let inside = inner.start + 1..place.index;
                let words = &place.words[inside.clone()];
                let estimate = || evaluate(words, &self.integers).max(1) as usize;
                let length = self.given_lengths.get(&inside.start).copied().unwrap_or_else(estimate);
                let is_plain = words.iter().all(|&word| is_number(word) || matches!(word, "+" | "*" | "(" | ")"));
                // Two brackets open an attribute.
                if !is_plain && words[0] != "[" {
                    statement.declarator.unsure_lengths.push(inside);
                }
                statement.declarator.length = Some(statement.declarator.length.unwrap_or(1).saturating_mul(length));
            }
            Brackets::Expression | Brackets::List => {}
        }
        Ok(())
    }

    /// Ends the current declarator, if there is one.
    fn declare(&mut self, place: Cursor<'a>, brackets: Brackets) -> Result<(), String> {
        let Group { structure: whole, statement, .. } = &mut self.group;
        let Declarator { name, length, unsure_lengths, value } = std::mem::take(&mut statement.declarator);
        let elements = statement.structure.elements.max(1).saturating_mul(length.unwrap_or(1));
        if brackets == Brackets::Members && place.at(0) != "}" {
            self.members += 1;
            whole.members += 1 + statement.structure.members;
            whole.depth = whole.depth.max(1 + statement.structure.depth);
            whole.elements = whole.elements.saturating_add(elements);
            within(whole.members, MEMBERS, "with the structures in it, a structure", "members")?;
            within(whole.depth, TYPE_DEPTH, "a structure", "levels")?;
        }
        let Some(name) = name else { return Ok(()) };
        self.unsure_lengths.extend(unsure_lengths);
        // Loose uniforms become the members of a block. Only a member can be larger than the limit, as in a buffer.
        self.members += usize::from(statement.is_uniform);
        if brackets != Brackets::Members {
            within(elements, ELEMENTS, &format!("`{name}`"), "elements")?;
        }
        if brackets != Brackets::Members && !self.enclosing.is_empty() {
            self.hidden.extend(self.variables.get(name).map(|&outer| (name, outer)));
        }
        self.variables.entry(name).and_modify(|least| *least = elements.min(*least)).or_insert(elements);
        self.constants.remove(name);
        self.integers.remove(name);
        match value.filter(|_| statement.is_const) {
            Some(_) if length.is_some() || statement.structure.members > 0 => {
                self.constants.insert(name, self.written + 1);
            }
            Some(start) => _ = self.integers.insert(name, evaluate(&place.words[start..place.index], &self.integers)),
            None => {}
        }
        Ok(())
    }
}
