//! A dry run of the preprocessor, which measures the expansion of macros and throws the result away.
//!
//! Forty lines such as `#define M2 M1 M1` would keep glslang busy for days, even if `M0` is empty. So every word that
//! goes into a macro or comes out of one is charged to a budget. Only the cost matters here: what is malformed is
//! passed over, for glslang to report.

use super::{MACRO_BYTES, MACRO_DEPTH, OPERATORS, integer};
use crate::ffi::Rules;
use crate::include::Includes;
use crate::token::{Token, is_word, tokens};
use crate::unit::Unit;
use crate::{Diagnostic, Error, Options};
use std::cell::Cell;
use std::collections::HashMap;
use std::rc::Rc;

/// `header` has the definitions that come before the unit's own text, `body`.
pub fn check_macros(unit: &Unit, rules: Rules, options: &Options, header: &str, body: &str) -> Result<(), Error> {
    let includes = Includes::new(unit.source, options.include_dirs);
    let mut meter = Meter { macros: HashMap::new(), includes, bytes: 0, file: String::new(), line: 0 };
    let mut header = format!("#define __VERSION__ {}\n{header}", unit.version.number);
    for (name, applies) in [("GL_ES 1", unit.version.is_es()), ("VULKAN 100", rules == Rules::Vulkan)] {
        header.extend(applies.then(|| format!("#define {name}\n")));
    }
    meter.read(&header, 1, 0).and_then(|()| meter.read(body, unit.source.first_line, 0)).map_err(|message| {
        let path = if meter.file.is_empty() { unit.source.path.into() } else { meter.file.into() };
        Error { diagnostics: vec![Diagnostic { path, line: Some(meter.line), message }] }
    })
}

#[derive(Clone)]
struct MacroToken {
    text: Rc<str>,
    /// `None` in a macro's body.
    line: Option<usize>,
}

impl MacroToken {
    fn new(text: &str) -> Self {
        Self { text: text.into(), line: None }
    }

    fn is(&self, text: &str) -> bool {
        *self.text == *text
    }
}

struct Macro {
    /// Each one's position, by its name.
    parameters: Option<HashMap<Rc<str>, usize>>,
    body: Vec<MacroToken>,
    /// A macro is not expanded within its own expansion.
    is_expanding: Cell<bool>,
}

/// What remains to be scanned, last first.
enum Pending {
    Token(MacroToken),
    EndOf(Rc<Macro>),
}

fn next(pending: &mut Vec<Pending>) -> Option<MacroToken> {
    loop {
        match pending.pop()? {
            Pending::Token(word) => return Some(word),
            Pending::EndOf(ended) => ended.is_expanding.set(false),
        }
    }
}

/// Where the text is in an `#if` and its branches.
#[derive(Clone, Copy, PartialEq)]
enum Branch {
    Taken,
    Sought,
    Past,
}

struct Meter<'a> {
    macros: HashMap<Rc<str>, Rc<Macro>>,
    includes: Includes<'a>,
    bytes: usize,
    /// Empty for the unit's own.
    file: String,
    line: usize,
}

impl Meter<'_> {
    fn read(&mut self, text: &str, mut line: usize, depth: usize) -> Result<(), String> {
        let text = &join_continued_lines(text);
        let (all, mut branches, mut counted) = (Vec::from_iter(tokens(text)), Vec::new(), 0);
        let is_joined = |a: &Token, b: &Token| match b.text {
            "#" => a.in_directive && !text[a.start..b.start].contains('\n'),
            _ => a.in_directive == b.in_directive,
        };
        for stretch in all.chunk_by(is_joined) {
            let words = Vec::from_iter(stretch.iter().map(|token| {
                line += text[std::mem::replace(&mut counted, token.start)..token.start].matches('\n').count();
                MacroToken { text: token.text.into(), line: Some(line) }
            }));
            self.line = line;
            let is_live = branches.last().is_none_or(|&branch| branch == Branch::Taken);
            let directive = stretch.get(1).filter(|token| token.in_directive).map(|token| token.text);
            let rest = words.get(2..).unwrap_or_default();
            match directive {
                Some(kind @ ("if" | "ifdef" | "ifndef")) => {
                    branches.push(if is_live { self.branch(kind, rest)? } else { Branch::Past });
                }
                Some(kind @ ("elif" | "else")) => {
                    let is_sought = branches.pop() == Some(Branch::Sought);
                    branches.push(if is_sought { self.branch(kind, rest)? } else { Branch::Past });
                }
                Some("endif") => _ = branches.pop(),
                _ if !is_live => {}
                Some("define") if !rest.is_empty() => {
                    let takes_arguments = text[stretch[2].start + stretch[2].text.len()..].starts_with('(');
                    self.define(rest, takes_arguments);
                }
                Some("undef") if !rest.is_empty() => _ = self.macros.remove(&rest[0].text),
                Some("include") if !rest.is_empty() => self.include(&text[stretch[2].start..], depth + 1)?,
                Some("line") | None => _ = self.expand(words, 0)?,
                Some(_) => {}
            }
        }
        Ok(())
    }

    fn branch(&mut self, directive: &str, words: &[MacroToken]) -> Result<Branch, String> {
        // Which extensions glslang defines is its own affair, and it defines most.
        let is_defined = |word: &MacroToken| {
            self.macros.contains_key(&word.text) || word.text.starts_with("GL_") && !word.is("GL_ES")
        };
        let is_taken = match directive {
            "else" => true,
            "ifdef" | "ifndef" => words.first().is_some_and(is_defined) == (directive == "ifdef"),
            _ => {
                let mut is_asked = false;
                let answered = Vec::from_iter(words.iter().filter_map(|word| {
                    if is_word(&word.text) && std::mem::replace(&mut is_asked, word.is("defined")) {
                        return Some(MacroToken::new(if is_defined(word) { "1" } else { "0" }));
                    }
                    (!word.is("defined")).then(|| word.clone())
                }));
                let words = self.expand(answered, 0)?;
                if words.iter().filter(|word| !word.text.starts_with(char::is_alphanumeric)).count() > OPERATORS {
                    return Err(format!("a condition exceeds the limit of {OPERATORS} operators"));
                }
                integer::evaluate(&Vec::from_iter(words.iter().map(|word| &*word.text)), &HashMap::new()) != 0
            }
        };
        Ok(if is_taken { Branch::Taken } else { Branch::Sought })
    }

    /// `words` start with the name.
    fn define(&mut self, words: &[MacroToken], takes_arguments: bool) {
        let head = if takes_arguments { words.iter().position(|word| word.is(")")).unwrap_or(0) } else { 0 };
        let names = words[1..=head].iter().filter(|word| is_word(&word.text)).map(|word| word.text.clone());
        let parameters = takes_arguments.then(|| names.zip(0..).collect());
        let body = words[head + 1..].iter().map(|word| MacroToken { line: None, ..word.clone() }).collect();
        self.macros.insert(words[0].text.clone(), Rc::new(Macro { parameters, body, is_expanding: false.into() }));
    }

    /// `text` starts with the mark that opens the file's name.
    fn include(&mut self, text: &str, depth: usize) -> Result<(), String> {
        let Some(name) = text.split(['"', '<', '>', '\n']).nth(1) else { return Ok(()) };
        let beside = text.starts_with('"').then(|| self.includes.find(name, Some(&self.file), depth)).flatten();
        let Some((file, text)) = beside.or_else(|| self.includes.find(name, None, depth)) else { return Ok(()) };
        let includer = std::mem::replace(&mut self.file, file);
        self.read(&text, 1, depth)?;
        self.file = includer;
        Ok(())
    }

    fn charge(&mut self, word: &MacroToken) -> Result<(), String> {
        self.bytes += word.text.len() + 1;
        if self.bytes > MACRO_BYTES {
            return Err(format!("expanding macros exceeds the limit of {MACRO_BYTES} bytes"));
        }
        Ok(())
    }

    fn expand(&mut self, words: Vec<MacroToken>, depth: usize) -> Result<Vec<MacroToken>, String> {
        if depth > MACRO_DEPTH {
            return Err(format!("macros in the arguments of macros exceed the limit of {MACRO_DEPTH} levels"));
        }
        let (mut pending, mut expanded) = (Vec::from_iter(words.into_iter().rev().map(Pending::Token)), Vec::new());
        while let Some(word) = next(&mut pending) {
            self.line = word.line.unwrap_or(self.line);
            let Some(used) = self.macros.get(&word.text).cloned() else {
                expanded.push(word);
                continue;
            };
            if used.is_expanding.get() {
                // Nor may a later scan expand it.
                expanded.push(MacroToken::new("0"));
                continue;
            }
            let Some(arguments) = self.arguments(&used, &mut pending)? else {
                expanded.push(word);
                continue;
            };
            let body = self.substitute(&used, &arguments, depth)?;
            used.is_expanding.set(true);
            pending.push(Pending::EndOf(used));
            pending.extend(body.into_iter().rev().map(Pending::Token));
        }
        Ok(expanded)
    }

    /// `None` if the macro takes arguments and is given none, which leaves it a plain name.
    fn arguments(&mut self, used: &Macro, pending: &mut Vec<Pending>) -> Result<Option<Vec<Vec<MacroToken>>>, String> {
        if used.parameters.is_none() {
            return Ok(Some(Vec::new()));
        }
        let following = next(pending);
        if !following.as_ref().is_some_and(|word| word.is("(")) {
            pending.extend(following.map(Pending::Token));
            return Ok(None);
        }
        let (mut arguments, mut current, mut open) = (Vec::new(), Vec::new(), 0);
        while let Some(word) = next(pending).filter(|word| open > 0 || !word.is(")")) {
            self.charge(&word)?;
            open += i32::from(word.is("(")) - i32::from(word.is(")"));
            if open == 0 && word.is(",") {
                arguments.push(std::mem::take(&mut current));
            } else {
                current.push(word);
            }
        }
        arguments.push(current);
        Ok(Some(arguments))
    }

    /// The macro's body with its arguments in place: as they were written beside `##`, and otherwise expanded.
    fn substitute(
        &mut self,
        used: &Macro,
        arguments: &[Vec<MacroToken>],
        depth: usize,
    ) -> Result<Vec<MacroToken>, String> {
        let expanded = arguments.iter().map(|argument| self.expand(argument.clone(), depth + 1));
        let (expanded, mut result) = (expanded.collect::<Result<Vec<_>, _>>()?, Vec::<MacroToken>::new());
        let is_paste = |index: usize| used.body.get(index).is_some_and(|word| word.is("#"));
        for (index, word) in used.body.iter().enumerate() {
            self.charge(word)?;
            let mut joins = is_paste(index.wrapping_sub(1));
            let given = if joins || is_paste(index + 1) { arguments } else { &expanded };
            let argument = used.parameters.as_ref().and_then(|all| given.get(*all.get(&word.text)?));
            for piece in argument.map_or(std::slice::from_ref(word), Vec::as_slice).iter().filter(|it| !it.is("#")) {
                let left = result.pop_if(|_| std::mem::take(&mut joins));
                let is_new = argument.is_some() || left.is_some();
                let piece =
                    left.map_or_else(|| piece.clone(), |left| MacroToken::new(&[&*left.text, &piece.text].concat()));
                if is_new {
                    self.charge(&piece)?;
                }
                result.push(piece);
            }
        }
        Ok(result)
    }
}

/// The line breaks that are taken out follow the joined line, so that later lines keep their numbers.
fn join_continued_lines(text: &str) -> String {
    let (mut joined, mut owed) = (String::with_capacity(text.len()), 0);
    for line in text.lines() {
        owed += 1;
        joined += line.strip_suffix('\\').unwrap_or(line);
        if !line.ends_with('\\') {
            joined.extend(std::iter::repeat_n('\n', std::mem::take(&mut owed)));
        }
    }
    joined
}
