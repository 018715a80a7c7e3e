//! The lengths of expressions, lists and switches, from a scan that follows brackets but does not parse.

use super::{Brackets, CASES, CONSTANT_LISTS, Cursor, FUNCTIONS, LIST_ITEMS, OPERATORS, TOKENS, TYPE_DEPTH};
use super::{is_name, is_number, within};
use std::collections::HashSet;

/// What lies between a pair of brackets.
#[derive(Default)]
struct Group {
    brackets: Brackets,
    /// The position of the opening one.
    start: usize,
    /// The chain of operators that leads to it, and the longest that a comma has ended within it.
    operators_before: usize,
    most_operators: usize,
    commas: usize,
    cases: usize,
    /// Brackets that stand in a row, as in `a[1][2]`.
    dimensions: usize,
    /// Its current statement is one, so that a comma is no operator.
    is_declaration: bool,
}

#[derive(Default)]
pub struct Shape<'a> {
    group: Group,
    enclosing: Vec<Group>,
    tokens: usize,
    /// No less than the height of the expression's tree so far.
    operators: usize,
    functions: usize,
    /// The position of the last name or the last list's opening bracket.
    last_not_numeric: usize,
    constant_lists: HashSet<&'a [&'a str]>,
}

impl<'a> Shape<'a> {
    /// Gives the brackets that the token is in, or that it opens or closes.
    pub(super) fn take(&mut self, place: Cursor<'a>) -> Result<Brackets, String> {
        let (previous, token) = (place.at(-1), place.at(0));
        // A number with a point counts once.
        self.tokens += usize::from(!(token == "." && is_number(previous) || previous == "." && is_number(token)));
        self.operators += usize::from(token.starts_with(|c| "+-*/%<>=&|^?[(!~".contains(c)));
        let mut closed = None;
        match token {
            "(" | "[" | "{" => self.open(place),
            ")" | "]" | "}" => closed = Some(self.close(place)),
            ";" => (self.operators, self.group.is_declaration) = (0, false),
            "," if self.group.brackets == Brackets::List => {
                self.group.commas += 1;
                self.group.most_operators = self.group.most_operators.max(self.operators);
                self.operators = self.group.operators_before;
            }
            "," => self.operators = if self.group.is_declaration { 0 } else { self.operators + 1 },
            "case" => self.group.cases += 1,
            _ if is_name(token) => {
                self.operators += usize::from(previous == ".");
                self.group.is_declaration |= is_name(previous) || previous == "]";
                self.last_not_numeric = place.index;
            }
            _ => {}
        }
        within(self.tokens, TOKENS, "with its macros expanded, the shader", "tokens")?;
        within(self.operators, OPERATORS, "an expression", "operators")?;
        within(self.group.commas + 1, LIST_ITEMS, "a list", "items")?;
        within(self.group.cases, CASES, "a switch", "cases")?;
        within(self.group.dimensions, TYPE_DEPTH, "an array", "dimensions")?;
        within(self.functions, FUNCTIONS, "the shader", "functions")?;
        within(self.constant_lists.len(), CONSTANT_LISTS, "the shader", "different constant vectors")?;
        Ok(closed.unwrap_or(self.group.brackets))
    }

    fn open(&mut self, place: Cursor) {
        let previous = place.at(-1);
        let brackets = match place.at(0) {
            "(" if is_name(previous) || previous == "]" => Brackets::List,
            "{" if previous == "=" || self.group.brackets == Brackets::List => Brackets::List,
            "{" if is_name(previous) => Brackets::Members,
            "{" => Brackets::Statements,
            "[" => {
                self.group.dimensions = if previous == "]" { self.group.dimensions + 1 } else { 1 };
                Brackets::Expression
            }
            _ => Brackets::Expression,
        };
        match brackets {
            Brackets::Statements => {
                self.functions += usize::from(self.enclosing.is_empty());
                (self.operators, self.group.is_declaration) = (0, false);
            }
            Brackets::List => self.last_not_numeric = place.index,
            Brackets::Members | Brackets::Expression => {}
        }
        let inner = Group { brackets, start: place.index, operators_before: self.operators, ..Group::default() };
        self.enclosing.push(std::mem::replace(&mut self.group, inner));
    }

    fn close(&mut self, place: Cursor<'a>) -> Brackets {
        let inner = std::mem::replace(&mut self.group, self.enclosing.pop().unwrap_or_default());
        self.operators = self.operators.max(inner.most_operators);
        if inner.commas > 0 && inner.start == self.last_not_numeric {
            self.constant_lists.insert(&place.words[inner.start..place.index]);
        }
        inner.brackets
    }
}
