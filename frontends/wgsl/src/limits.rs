//! Refusing text on which naga would run out of time, memory or stack. `docs/reference/limits.md` lists the limits.

use crate::error::{Cause, Error};
use naga::Span;
use std::collections::HashMap;
use std::path::Path;

const SOURCE_BYTES: usize = 4 << 20;
const TOKENS: usize = 1 << 20;
/// In one function, and outside them all. naga passes over all earlier expressions to find the type of a new one.
const SCOPE_TOKENS: usize = 1 << 17;
/// naga recurses along a chain of operators, and along one of `else if`s.
const OPERATORS: usize = 4000;
const ELSE_IFS: usize = 2048;
/// Arguments, members or cases. One SPIR-V instruction must hold them all.
const LIST_ITEMS: usize = 16_383;
/// Of a constant or a structure, with those that it is made from written out, as naga does.
const ELEMENTS: usize = 1 << 16;
/// naga copies a constant wherever it is used.
const COPIED_ELEMENTS: usize = 1 << 22;

/// Where a limit was passed, as a token of the text, and which.
type Refusal<'a> = (&'a str, String);

pub fn check_text(path: &Path, text: &str) -> Result<(), Error> {
    if text.len() > SOURCE_BYTES {
        return Err(
            Cause::Refused(format!("{} bytes of WGSL exceed the limit of {SOURCE_BYTES}", text.len())).in_file(path)
        );
    }
    let tokens = tokens(text);
    let checked = [check_lengths, check_shape, check_sizes].into_iter().try_for_each(|check| check(&tokens));
    let Err((token, cause)) = checked else { return Ok(()) };
    let start = token.as_ptr().addr() - text.as_ptr().addr();
    Err(Cause::Refused(cause).at(path, text, Some(Span::from(start..start + token.len()))))
}

fn within<'a>(token: &'a str, count: usize, limit: usize, subject: &str, units: &str) -> Result<(), Refusal<'a>> {
    if count <= limit { Ok(()) } else { Err((token, format!("{subject} exceeds the limit of {limit} {units}"))) }
}

/// Words, numbers and single marks, without the comments.
fn tokens(mut text: &str) -> Vec<&str> {
    let (mut tokens, mut open_comments) = (Vec::new(), 0);
    while let Some(first) = text.chars().next() {
        let is_number = first.is_ascii_digit();
        let length = if text.starts_with("/*") {
            open_comments += 1;
            2
        } else if open_comments > 0 && text.starts_with("*/") {
            open_comments -= 1;
            2
        } else if open_comments > 0 || first.is_whitespace() {
            first.len_utf8()
        } else if text.starts_with("//") {
            text.find('\n').unwrap_or(text.len())
        } else {
            let end = text.find(|c: char| !(c.is_alphanumeric() || c == '_' || is_number && c == '.'));
            let length = end.unwrap_or(text.len()).max(first.len_utf8());
            tokens.push(&text[..length]);
            length
        };
        text = &text[length..];
    }
    tokens
}

fn check_lengths<'a>(tokens: &[&'a str]) -> Result<(), Refusal<'a>> {
    let (mut function, mut outside, mut depth) = (None, 0, 0);
    for (index, &token) in tokens.iter().enumerate() {
        depth += i32::from(token == "{") - i32::from(token == "}");
        match token {
            "fn" => function = Some(index),
            "}" if depth == 0 => function = None,
            _ => outside += usize::from(function.is_none()),
        }
        within(token, index + 1, TOKENS, "the shader", "tokens")?;
        within(token, index - function.unwrap_or(index), SCOPE_TOKENS, "a function", "tokens")?;
        within(token, outside, SCOPE_TOKENS, "the text outside functions", "tokens")?;
    }
    Ok(())
}

/// What lies between a pair of brackets.
#[derive(Default)]
struct Group {
    /// The chains that lead to it.
    operators_before: usize,
    else_ifs_before: usize,
    /// The longest chain that a comma has ended within it.
    most_operators: usize,
    items: usize,
}

fn check_shape<'a>(tokens: &[&'a str]) -> Result<(), Refusal<'a>> {
    let (mut group, mut enclosing, mut operators, mut else_ifs) = (Group::default(), Vec::new(), 0, 0);
    for (index, &token) in tokens.iter().enumerate() {
        operators += usize::from(token.starts_with(|c| "+-*/%&|^<>.[!~".contains(c)));
        match tokens[..=index] {
            [.., ",", length, ">", "(", ")"] => {
                let length = length.trim_end_matches(['u', 'i']).parse().unwrap_or(0);
                within(token, length, ELEMENTS, "a value", "elements")?;
            }
            [.., "else", "if"] => else_ifs += 1,
            [.., "if"] => else_ifs = group.else_ifs_before,
            [.., ";" | "{"] => operators = 0,
            _ => {}
        }
        match token {
            "(" | "{" => {
                let inner = Group { operators_before: operators, else_ifs_before: else_ifs, ..Group::default() };
                enclosing.push(std::mem::replace(&mut group, inner));
            }
            ")" | "}" => {
                let inner = std::mem::replace(&mut group, enclosing.pop().unwrap_or_default());
                operators = if token == ")" { operators.max(inner.most_operators) } else { 0 };
                else_ifs = inner.else_ifs_before;
            }
            "," | "case" if !enclosing.is_empty() => {
                group.items += 1;
                group.most_operators = group.most_operators.max(operators);
                operators = group.operators_before;
            }
            _ => {}
        }
        within(token, operators, OPERATORS, "an expression", "operators")?;
        within(token, else_ifs, ELSE_IFS, "a chain of `else if`s", "links")?;
        within(token, group.items, LIST_ITEMS, "a list or a switch", "items")?;
    }
    Ok(())
}

fn check_sizes<'a>(tokens: &[&'a str]) -> Result<(), Refusal<'a>> {
    let (mut declarations, mut rest) = (Declarations::default(), tokens);
    while let Some(keyword) = rest.split_off_first().copied() {
        if let ("struct" | "alias" | "const", [name, after @ ..]) = (keyword, rest) {
            let body;
            (body, rest) = after.split_at(after.iter().take_while(|token| !matches!(**token, ";" | "}")).count());
            declarations.all.insert(name, (keyword, body));
        }
    }
    let mut copied = 0;
    for &token in tokens {
        let size = declarations.size(token)?;
        copied += if size > 0 && !declarations.is_type(token) { size } else { 0 };
        within(token, copied, COPIED_ELEMENTS, "with constants written out at each use, the shader", "elements")?;
    }
    Ok(())
}

/// Structures, aliases and constants, which may be declared in any order.
#[derive(Default)]
struct Declarations<'t, 'a> {
    /// Each one's keyword, and the tokens after its name.
    all: HashMap<&'a str, (&'a str, &'t [&'a str])>,
    sizes: HashMap<&'a str, usize>,
}

impl<'a> Declarations<'_, 'a> {
    fn is_type(&self, name: &str) -> bool {
        name == "array" || self.all.get(name).is_some_and(|&(keyword, _)| keyword != "const")
    }

    /// Roughly its members or elements at every level; 0 for a scalar, and for what is not declared.
    fn size(&mut self, name: &'a str) -> Result<usize, Refusal<'a>> {
        let Some(&(_, body)) = self.all.get(name) else { return Ok(0) };
        if let Some(&size) = self.sizes.get(name) {
            return Ok(size);
        }
        // This ends a cycle, which naga will refuse.
        self.sizes.insert(name, 0);
        let is_composite = self.is_type(name) || body.iter().any(|token| self.is_type(token));
        let mut size = 0;
        for (index, &token) in body.iter().enumerate() {
            let is_whole = match body.get(index + 1) {
                Some(&("[" | "." | ":")) => false,
                // A constant that gives a length is no part of a type.
                _ => !self.is_type(name) || self.is_type(token),
            };
            let part = if is_whole { self.size(token)? } else { 0 };
            size = if is_composite { size + part + usize::from(matches!(token, "," | "{")) } else { size.max(part) };
        }
        within(name, size, ELEMENTS, &format!("with its parts written out, `{name}`"), "elements")?;
        self.sizes.insert(name, size);
        Ok(size)
    }
}
