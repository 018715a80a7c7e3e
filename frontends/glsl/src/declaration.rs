//! Where the parts of a declaration lie among the tokens. Nothing is checked: what has another shape is passed over,
//! for glslang to judge.

use crate::code::Code;
use crate::token::is_word;
use crate::words;
use std::collections::BTreeMap;
use std::ops::Range;

const PACKINGS: [&str; 5] = ["shared", "packed", "std140", "std430", "scalar"];

/// Of variables, members, a parameter or a block.
pub struct Declaration {
    /// Without the semicolon.
    pub tokens: Range<usize>,
    pub qualifiers: Range<usize>,
    /// The name of the type or the block, or the `struct` of one that has none.
    pub ty: usize,
    /// What is between the braces of a structure or a block.
    pub members: Option<Range<usize>>,
    /// The brackets after the type.
    pub sizes: Range<usize>,
    pub variables: Vec<Variable>,
}

pub struct Variable {
    pub name: usize,
    /// The brackets after the name.
    pub sizes: Range<usize>,
    /// What follows its `=`.
    pub value: Option<Range<usize>>,
}

/// A definition or a prototype.
pub struct Function {
    pub name: usize,
    pub parameters: Vec<Declaration>,
    /// The brace that opens its body.
    pub body: Option<usize>,
}

pub struct Block<'a> {
    pub declaration: Declaration,
    /// `uniform` or `buffer`.
    pub kind: &'static str,
    /// Its own, or that of the last statement such as `layout(std140) uniform;`.
    pub packing: Option<&'a str>,
}

impl<'a> Code<'a> {
    /// The declarations outside all functions.
    pub fn globals(&self) -> impl Iterator<Item = Declaration> {
        self.declarations(0..self.tokens.len())
    }

    pub fn declarations(&self, tokens: Range<usize>) -> impl Iterator<Item = Declaration> {
        self.statements(tokens).filter_map(|statement| self.declaration(statement))
    }

    /// Where the statement that starts here ends, and what it declares.
    pub fn statement_at(&self, start: usize) -> (usize, Option<Declaration>) {
        let statement = self.statements(start..self.tokens.len()).next();
        statement.map_or((self.tokens.len(), None), |statement| (statement.end, self.declaration(statement)))
    }

    pub fn functions(&self) -> impl Iterator<Item = Function> {
        self.statements(0..self.tokens.len()).filter_map(|statement| {
            let name = self.after_sizes(self.after_qualifiers(statement.start) + 1);
            (name < statement.end && is_word(self.at(name, 0)) && self.at(name, 1) == "(").then(|| Function {
                name,
                parameters: self.list(name + 1).into_iter().filter_map(|tokens| self.declaration(tokens)).collect(),
                body: Some(statement.end).filter(|&end| self.at(end, 0) == "{"),
            })
        })
    }

    pub fn blocks(&self) -> impl Iterator<Item = Block<'a>> {
        let packing = |tokens| self.words(tokens).filter(|word| PACKINGS.contains(word)).last();
        let mut defaults = BTreeMap::new();
        self.statements(0..self.tokens.len()).filter_map(move |statement| {
            if self.after_qualifiers(statement.start) == statement.end {
                defaults.extend(packing(statement.clone()).map(|packing| (self.at(statement.end, -1), packing)));
            }
            let is_block = |it: &Declaration| it.members.is_some() && self.at(it.qualifiers.end, 0) != "struct";
            let declaration = self.declaration(statement).filter(is_block)?;
            let kind = ["uniform", "buffer"].into_iter().find(|kind| self.is_qualified(&declaration, kind))?;
            let packing = packing(declaration.qualifiers.clone()).or(defaults.get(kind).copied());
            Some(Block { declaration, kind, packing })
        })
    }

    pub fn is_qualified(&self, declaration: &Declaration, qualifier: &str) -> bool {
        declaration.qualifiers.clone().any(|index| self.at(index, 0) == qualifier && self.enclosing[index].is_none())
    }

    /// What follows `key =` in the declaration's `layout`.
    pub fn layout(&self, declaration: &Declaration, key: &str) -> Option<Range<usize>> {
        let lists = declaration.qualifiers.clone().filter(|&index| self.at(index, 0) == "layout");
        let items = lists.flat_map(|layout| self.list(layout + 1));
        let item = items.rev().find(|item| self.at(item.start, 0) == key)?;
        Some((item.start + 2).min(item.end)..item.end)
    }

    /// Each ends before a semicolon or a function's body.
    fn statements(&self, tokens: Range<usize>) -> impl Iterator<Item = Range<usize>> {
        let mut index = tokens.start;
        std::iter::from_fn(move || {
            let start = index;
            while index < tokens.end {
                let end = index;
                index = self.closing[end] + 1;
                if matches!((self.at(end, -1), self.at(end, 0)), (_, ";") | (")", "{")) {
                    return Some(start..end);
                }
            }
            None
        })
    }

    fn after_qualifiers(&self, mut index: usize) -> usize {
        loop {
            index = match (self.at(index, 0), self.at(index, 1)) {
                ("layout", "(") => self.closing[index + 1] + 1,
                (word, _) if words::is_qualifier(word) => index + 1,
                _ => return index,
            };
        }
    }

    fn after_sizes(&self, mut index: usize) -> usize {
        while self.at(index, 0) == "[" {
            index = self.closing[index] + 1;
        }
        index
    }

    fn declaration(&self, tokens: Range<usize>) -> Option<Declaration> {
        let qualifiers = tokens.start..self.after_qualifiers(tokens.start);
        let ty =
            qualifiers.end + usize::from(self.at(qualifiers.end, 0) == "struct" && is_word(self.at(qualifiers.end, 1)));
        if ty >= tokens.end || !is_word(self.at(ty, 0)) || self.at(ty, 1) == "," {
            return None;
        }
        let members = (self.at(ty, 1) == "{").then(|| ty + 2..self.closing[ty + 1]);
        let after_type = members.as_ref().map_or(ty, |members| members.end) + 1;
        let sizes = after_type..self.after_sizes(after_type);
        let variable = |item: Range<usize>| {
            let sizes = item.start + 1..self.after_sizes(item.start + 1);
            let value = (self.at(sizes.end, 0) == "=").then(|| sizes.end + 1..item.end);
            let is_whole = value.as_ref().map_or(sizes.end == item.end, |value| !value.is_empty());
            (is_word(self.at(item.start, 0)) && is_whole).then_some(Variable { name: item.start, sizes, value })
        };
        let variables = self.items(sizes.end..tokens.end).into_iter().map(variable).collect::<Option<_>>()?;
        Some(Declaration { tokens, qualifiers, ty, members, sizes, variables })
    }
}
