//! Has a function's arguments evaluated once each, from left to right, before the call.
//!
//! glslang reads a variable that is passed only after it has evaluated all the other arguments, and it evaluates the
//! indices of an `out` argument that needs a conversion only after the call. Its SPIR-V does not show where an argument
//! began, so this module marks that in the text, with an assignment to a variable of its own:
//!
//! `f(x, g(), a[i])` becomes `(mark = 0, f(x, (mark = 1, g()), a[(mark = 2, i)]))`.
//!
//! `reorder` then moves the read of `x` up to mark 1 and, if mark 2 came out after the call, brings `i` before it.

mod multiply;
mod reorder;

use crate::code::{Code, Insertion};
use crate::module::{instructions, string};
use crate::token::is_word;
use spirv::Op;
use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

const VARIABLE: &str = "qpucArgumentMark";
/// What glslang calls the variable that an `out` argument is converted from.
const CONVERTED: &str = "tempArg";

/// The built-in functions that write to an argument or to memory, by the start of their names.
const WRITERS: [&str; 9] =
    ["atomic", "imageAtomic", "modf", "frexp", "uaddCarry", "usubBorrow", "umulExtended", "imulExtended", "sparse"];

/// A function's name, and how many arguments it takes.
type Callee = (String, usize);

#[derive(Clone, Copy)]
struct Argument {
    position: usize,
    has_effects: bool,
}

enum Mark {
    Call(Callee),
    /// With the number of its call's mark.
    Argument(usize, Argument),
}

/// The marks of one program, by the numbers that the text assigns.
pub struct Marks {
    marks: Vec<Mark>,
    /// Whether the indices of `out` arguments are marked. Only a program with a conversion needs that.
    with_indices: bool,
}

/// Whether the module passes an `out` argument of another type than the parameter's.
pub fn has_conversion(module: &[u32]) -> bool {
    instructions(module).any(|(op, words)| op == Op::Name && string(&words[2..]) == CONVERTED)
}

impl Marks {
    pub fn new(with_indices: bool) -> Self {
        Self { marks: Vec::new(), with_indices }
    }

    /// The text with marks, if it needs any. Every token stays on its line.
    pub fn add_to(&mut self, text: &str) -> Option<String> {
        let forwarded = self.with_indices.then(|| multiply::forward(text)).flatten();
        let code = Code::new(forwarded.as_deref().unwrap_or(text));
        let calls = Calls::new(&code);
        let planned = Vec::from_iter(calls.names.iter().map(|&name| (name, calls.to_mark(name, self.with_indices))));
        // All calls of such a function are marked, so that none is taken for another.
        let functions = planned.iter().filter(|(_, arguments)| !arguments.is_empty());
        let functions = BTreeSet::from_iter(functions.map(|&(name, _)| code.at(name, 0)));
        if functions.is_empty() {
            return None;
        }
        let mut insertions = vec![(code.tokens[0].start, format!("highp int {VARIABLE}; "))];
        for (name, arguments) in planned.into_iter().filter(|&(name, _)| functions.contains(code.at(name, 0))) {
            let (call, callee) = (self.marks.len(), (code.at(name, 0).into(), code.list(name + 1).len()));
            insertions.extend(self.around(code.span(name..code.closing[name + 1] + 1), Mark::Call(callee)));
            for (tokens, argument) in arguments {
                insertions.extend(self.around(code.span(tokens), Mark::Argument(call, argument)));
            }
        }
        Some(code.with(insertions))
    }

    fn around(&mut self, bytes: Range<usize>, mark: Mark) -> [Insertion; 2] {
        self.marks.push(mark);
        [(bytes.start, format!("({VARIABLE} = {}, ", self.marks.len() - 1)), (bytes.end, ")".into())]
    }
}

/// The calls of a unit's own functions.
struct Calls<'a> {
    code: &'a Code<'a>,
    /// The token that names each.
    names: Vec<usize>,
    /// For each function, the positions at which some form of it has an `out` parameter.
    outputs: BTreeMap<&'a str, BTreeSet<usize>>,
    /// How many of the tokens before each may have an effect.
    effects_before: Vec<usize>,
}

impl<'a> Calls<'a> {
    fn new(code: &'a Code<'a>) -> Self {
        let (mut names, mut outputs) = (Vec::new(), BTreeMap::<_, BTreeSet<_>>::new());
        let (mut effects_before, mut depth, mut in_constant) = (vec![0], 0usize, false);
        for (index, token) in code.tokens.iter().enumerate() {
            let [second_last, last, next] = [-2, -1, 1].map(|offset| code.at(index, offset));
            let mut has_effect = false;
            match token.text {
                "{" => depth += 1,
                "}" => depth = depth.saturating_sub(1),
                // There, a name that the shader overloads can only be the built-in function's.
                "const" | ";" if depth == 0 && code.enclosing[index].is_none() => in_constant = token.text == "const",
                "+" | "-" => has_effect = next == token.text,
                "=" => has_effect = next != "=" && !matches!(last, "=" | "!" | "<" | ">") || second_last == last,
                word if next != "(" || last == "." || !is_word(word) || word == "layout" => {}
                word if code.declares(index) => {
                    let parameters = code.list(index + 1).into_iter().enumerate();
                    let written = parameters.filter(|(_, tokens)| code.words(tokens.clone()).any(|word| word == "out"));
                    outputs.entry(word).or_default().extend(written.map(|(position, _)| position));
                    in_constant = false;
                }
                word if outputs.contains_key(word) && !in_constant => {
                    names.push(index);
                    has_effect = true;
                }
                word => has_effect = WRITERS.iter().any(|start| word.starts_with(start)),
            }
            effects_before.push(effects_before[index] + usize::from(has_effect));
        }
        Self { code, names, outputs, effects_before }
    }

    /// The arguments of a call whose start matters, each with the tokens to put the mark around.
    fn to_mark(&self, name: usize, with_indices: bool) -> Vec<(Range<usize>, Argument)> {
        let (mut marked, mut follows_late_effects) = (Vec::new(), false);
        for (position, tokens) in self.code.list(name + 1).into_iter().enumerate() {
            let has_effects = self.effects_before[tokens.end] > self.effects_before[tokens.start];
            let may_be_late = with_indices && self.outputs[self.code.at(name, 0)].contains(&position);
            if has_effects && position > 0 || may_be_late || follows_late_effects {
                marked.extend(self.first_evaluated(tokens).map(|tokens| (tokens, Argument { position, has_effects })));
            }
            follows_late_effects |= may_be_late && has_effects;
        }
        marked
    }

    /// All of an argument or, since a variable's part must stay one that can be written, its first index that varies.
    fn first_evaluated(&self, argument: Range<usize>) -> Option<Range<usize>> {
        let (code, mut index, mut first) = (self.code, argument.start, None);
        while index < argument.end {
            match code.at(index, 0) {
                "[" if code.closing[index] > index => {
                    let inside = index + 1..code.closing[index];
                    first = first.or_else(|| code.words(inside.clone()).next().map(|_| inside));
                    index = code.closing[index];
                }
                "." | "(" | ")" => {}
                word if is_word(word) && code.at(index, 1) != "(" => {}
                _ => return Some(argument),
            }
            index += 1;
        }
        // A mark outside this would hide it from the access.
        let is_non_uniform = |inside: &Range<usize>| code.at(inside.start, 0) == "nonuniformEXT" && inside.len() > 3;
        first.map(|inside| if is_non_uniform(&inside) { inside.start + 2..inside.end } else { inside })
    }
}
