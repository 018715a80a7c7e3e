//! A dry run of the preprocessor, which measures the expansion of macros and throws the result away.
//!
//! Forty lines such as `#define M2 M1 M1` would keep glslang busy for days, even if `M0` is empty. So every word that
//! goes into a macro or comes out of one is charged to a budget. Only the cost matters here: what is malformed is
//! passed over, for glslang to report.
//!
//! The run must take the branches that glslang will. So glslang is asked which `GL_` names it defines, and since the
//! values of `__LINE__` and `__FILE__` are not followed, the text is read once for each way that conditions on them
//! can go.

use super::{MACRO_BYTES, MACRO_DEPTH, OPERATORS, READINGS, integer};
use crate::ffi::{Rules, Shader};
use crate::include::Includes;
use crate::token::{Token, is_word, tokens};
use crate::unit::{Setting, Unit};
use crate::{Diagnostic, Error};
use std::cell::Cell;
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::rc::Rc;

/// What a question to glslang is charged, so that pasted names cannot raise them without end.
const BYTES_PER_QUESTION: usize = 16 << 10;

/// `header` has the definitions that come before the unit's own text, `body`.
pub fn check_macros(unit: &Unit, setting: Setting, header: &str, body: &str) -> Result<(), Error> {
    let vulkan = if setting.rules == Rules::Vulkan { "#define VULKAN 100\n" } else { "" };
    let header = format!("#define __VERSION__ {}\n{vulkan}{header}", setting.version.number);
    let (mut guesses, mut bytes) = (Vec::new(), 0);
    for _ in 0..READINGS {
        let mut meter = Meter {
            unit,
            setting,
            macros: BTreeMap::new(),
            settled: BTreeSet::new(),
            includes: setting.includes(unit.source),
            guesses,
            guessed: 0,
            in_condition: false,
            bytes,
            file: String::new(),
            renamed: None,
            line: 0,
        };
        if let Err(message) = meter.read(&header, 1, 0).and_then(|()| meter.read(body, unit.source.first_line, 0)) {
            let file = meter.renamed.unwrap_or(meter.file);
            let path = if file.is_empty() { unit.source.path.into() } else { file.into() };
            return Err(Error { diagnostics: vec![Diagnostic { path, line: Some(meter.line), message }] });
        }
        // The next reading differs at the last condition that has not yet been taken for false.
        (guesses, bytes) = (meter.guesses, meter.bytes);
        let Some(last) = guesses.iter().rposition(|&guess| guess) else { return Ok(()) };
        guesses.truncate(last);
        guesses.push(false);
    }
    let cause = format!("conditions on `__LINE__` and `__FILE__` exceed the limit of {READINGS} ways through the text");
    Err(Error::about(unit.source, cause))
}

/// Where `__LINE__` or `__FILE__` stands in a word, which may have been pasted together.
fn find_position_macro(word: &str) -> Option<usize> {
    let mut underscores = word.match_indices('_').map(|(start, _)| start);
    underscores.find(|&start| matches!(word.get(start..start + 8), Some("__LINE__" | "__FILE__")))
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

impl Macro {
    /// Whether, in a condition, glslang would evaluate the word before a `##` and drop the rest of the line.
    fn pastes_unseen(&self) -> bool {
        self.body.get(1).is_some_and(|word| word.is("#"))
            || self.body.windows(3).any(|words| words[0].is("defined") && words[2].is("#"))
    }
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
    unit: &'a Unit<'a>,
    setting: Setting<'a>,
    macros: BTreeMap<Rc<str>, Rc<Macro>>,
    /// The `GL_` names that glslang has been asked about.
    settled: BTreeSet<Rc<str>>,
    includes: Includes<'a>,
    /// What this reading takes each undecided condition for, and how many it has met.
    guesses: Vec<bool>,
    guessed: usize,
    /// Whether `defined` is an operator.
    in_condition: bool,
    bytes: usize,
    /// Empty for the unit's own.
    file: String,
    /// What a `#line` has called that file since.
    renamed: Option<String>,
    line: usize,
}

impl Meter<'_> {
    fn read(&mut self, text: &str, mut line: usize, depth: usize) -> Result<(), String> {
        let text = &join_continued_lines(text);
        let (all, mut branches, mut counted) = (Vec::from_iter(tokens(text)), Vec::new(), 0);
        self.line = line;
        let is_not_extension = |pair: &&[Token]| pair[0].text != "extension";
        self.learn_predefined(all.windows(2).filter(is_not_extension).map(|pair| pair[1].text))?;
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
                // glslang reads no further.
                Some("error") if depth == 0 => break,
                Some("line") => line = self.renumber(rest)?.unwrap_or(line),
                None => _ = self.expand(words, 0)?,
                Some(_) => {}
            }
        }
        Ok(())
    }

    /// Takes what follows `#line`, and gives the number that the directive's own line would have.
    fn renumber(&mut self, words: &[MacroToken]) -> Result<Option<usize>, String> {
        let words = self.expand(words.to_vec(), 0)?;
        if let Some(name) = words.get(1) {
            self.renamed = Some(name.text.strip_prefix('"').unwrap_or_default().trim_end_matches('"').into());
        }
        let number = words.first().and_then(|word| word.text.parse::<u32>().ok());
        Ok(number.map(|number| (number as usize + self.unit.version.line_bias()).saturating_sub(1)))
    }

    /// Defines those of these names that glslang does for this version and stage. It gives them all the value 1.
    fn learn_predefined<'w>(&mut self, words: impl Iterator<Item = &'w str>) -> Result<(), String> {
        let new = words.filter(|&word| word.starts_with("GL_") && self.settled.insert(word.into()));
        let questions = String::from_iter(new.map(|name| format!("#ifdef {name}\nis{name}\n#endif\n")));
        if questions.is_empty() {
            return Ok(());
        }
        self.spend(BYTES_PER_QUESTION)?;
        let (&Unit { stage, source, .. }, Setting { version, rules, .. }) = (self.unit, self.setting);
        let answers = Shader::preprocess(stage, rules, &format!("{version}\n{questions}"), &mut self.includes)
            .map_err(|log| Error::from_log(&log, source).diagnostics.swap_remove(0).message)?;
        for name in tokens(&answers).filter_map(|token| token.text.strip_prefix("is")) {
            self.define(&[MacroToken::new(name), MacroToken::new("1")], false);
        }
        Ok(())
    }

    fn find(&mut self, name: &str) -> Result<Option<Rc<Macro>>, String> {
        self.learn_predefined(std::iter::once(name))?;
        if let Some(stem) = find_position_macro(name).map(|start| &name[..start]) {
            // A colon sorts just after the digits.
            let numbered = Rc::from(format!("{stem}0"))..Rc::from(format!("{stem}:"));
            if let Some((other, _)) = self.macros.range::<Rc<str>, _>(numbered).next() {
                return Err(format!(
                    "pasting `__LINE__` or `__FILE__` into a macro's name, as of `{other}`, is not supported"
                ));
            }
        }
        Ok(self.macros.get(name).cloned())
    }

    fn branch(&mut self, directive: &str, words: &[MacroToken]) -> Result<Branch, String> {
        let is_taken = match (directive, words) {
            ("else", _) => true,
            ("ifdef" | "ifndef", [name, ..]) => self.find(&name.text)?.is_some() == (directive == "ifdef"),
            _ => self.holds(words)?,
        };
        Ok(if is_taken { Branch::Taken } else { Branch::Sought })
    }

    fn holds(&mut self, condition: &[MacroToken]) -> Result<bool, String> {
        self.in_condition = true;
        let words = self.expand(condition.to_vec(), 0)?;
        self.in_condition = false;
        if words.iter().filter(|word| !word.text.starts_with(char::is_alphanumeric)).count() > OPERATORS {
            return Err(format!("a condition exceeds the limit of {OPERATORS} operators"));
        }
        if words.iter().any(|word| find_position_macro(&word.text).is_some()) {
            self.guessed += 1;
            self.guesses.resize(self.guesses.len().max(self.guessed), true);
            return Ok(self.guesses[self.guessed - 1]);
        }
        Ok(integer::evaluate(&Vec::from_iter(words.iter().map(|word| &*word.text)), &HashMap::new()) != 0)
    }

    /// Takes what follows `defined`, and gives its value.
    fn defined(&mut self, pending: &mut Vec<Pending>) -> Result<MacroToken, String> {
        let mut name = next(pending);
        if name.as_ref().is_some_and(|word| word.is("(")) {
            name = next(pending);
            next(pending);
        }
        let found = self.find(name.as_ref().map_or("", |name| &name.text))?;
        Ok(MacroToken::new(if found.is_some() { "1" } else { "0" }))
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
        let includer = (std::mem::replace(&mut self.file, file), self.renamed.take());
        self.read(&text, 1, depth)?;
        (self.file, self.renamed) = includer;
        Ok(())
    }

    fn charge(&mut self, word: &MacroToken) -> Result<(), String> {
        self.spend(word.text.len() + 1)
    }

    fn spend(&mut self, bytes: usize) -> Result<(), String> {
        self.bytes += bytes;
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
            if self.in_condition && depth == 0 && word.is("defined") {
                expanded.push(self.defined(&mut pending)?);
                continue;
            }
            let Some(used) = self.find(&word.text)? else {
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
            if self.in_condition && depth == 0 && used.pastes_unseen() {
                return Err(format!(
                    "in a condition, `{}` may paste with `##` only in parentheses, and not for `defined`",
                    word.text
                ));
            }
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
