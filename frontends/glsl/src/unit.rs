//! One compilation unit, from the user's text to a parsed shader.

use crate::arguments::Marks;
use crate::attempt::Attempt;
use crate::code::Code;
use crate::extensions::{self, OWN};
use crate::ffi::{Log, Rules, Shader};
use crate::include::Includes;
use crate::limits::{Excess, check_lengths, check_macros, check_text};
use crate::prepare::{VERSION_MACRO, prepare};
use crate::rewrite::PREFIX;
use crate::token::{is_word, tokens};
use crate::version::Version;
use crate::{Diagnostic, Error, Options, Source, Stage};
use std::path::PathBuf;

/// The most source that one unit may have, included files and all.
pub const MAX_SOURCE_BYTES: usize = 4 << 20;
/// What glslang is told that the unit's own file is called.
pub const MAIN_FILE: &str = "<source>";
const UNORDERED_ARGUMENT: &str = "an argument of this form with side effects is not supported; compute it first";
/// What glslang says of things that ES lacks but some drivers give it, such as `float[2] a` and conversions.
const TOLERATED_IN_ES: [&str; 9] = [
    "extraneous semicolon",
    "consecutive underscores",
    "arrayed type",
    "cannot convert",
    "wrong operand types",
    "no matching overloaded function",
    "type does not match",
    "non-matching or non-convertible",
    "implicit conversion",
];

/// The ends of the names of extensions that drivers give to ES 1.00 or 3.00, and glslang does not.
const UNCHECKED_EXTENSIONS: [&str; 6] = [
    "_shader_framebuffer_fetch",
    "_clip_cull_distance",
    "_clip_distance",
    "_draw_instanced",
    "_sample_variables",
    "_separate_shader_objects",
];

pub struct Unit<'a> {
    pub stage: Stage,
    pub source: Source<'a>,
    pub version: Version<'a>,
    /// Whether a `#version` says that it is ES. Text with none may be meant for desktop drivers too.
    pub is_surely_es: bool,
}

/// How the preprocessor is run on a unit.
#[derive(Clone, Copy)]
pub struct Setting<'a> {
    /// The one that glslang is told.
    pub version: Version<'a>,
    pub rules: Rules,
    options: &'a Options<'a>,
}

impl<'a> Setting<'a> {
    pub fn includes(self, source: Source<'a>) -> Includes<'a> {
        let mut includes = Includes::new(source, self.options.include_dirs);
        includes.family = Some(self.options.family);
        includes
    }
}

/// A unit's text, with its macros expanded.
pub struct Text<'a> {
    pub unit: &'a Unit<'a>,
    pub attempt: Attempt,
    /// As Vulkan GLSL, once it has been rewritten.
    pub code: String,
    /// In its own version, if that is OpenGL's and the attempt is the one whose errors are shown.
    pub written: Option<String>,
    /// Whether some array's length is beyond the first check of the limits.
    pub has_unsure_lengths: bool,
}

impl Text<'_> {
    /// Finishes the check of the limits, once the code's meaning is settled.
    pub fn check_lengths(&self, rules: Rules) -> Result<(), Error> {
        if !self.has_unsure_lengths {
            return Ok(());
        }
        check_lengths(&self.code, self.unit.stage, rules).map_err(|excess| self.unit.exceeds(&self.code, excess))
    }

    pub fn parse(&self, rules: Rules, marks: &mut Marks) -> Result<Shader, Error> {
        let Unit { stage, source, .. } = *self.unit;
        let parse = |rules, text: &str| Shader::parse(stage, rules, text).map_err(|log| Error::from_log(&log, source));
        let parsed = match marks.add_to(&self.code).map(|marked| parse(rules, &marked)) {
            None => parse(rules, &self.code),
            Some(Ok(shader)) => Ok(shader),
            Some(Err(error)) => match parse(rules, &self.code) {
                Ok(_) => return Err(error.with_cause(Some(UNORDERED_ARGUMENT.into()))),
                failed => failed,
            },
        };
        // Errors in the text as it was written are the ones that its author will recognise.
        parsed.map_err(|error| match self.written.as_ref().map(|text| parse(Rules::OpenGl, text)) {
            None => error,
            Some(Ok(_)) => error.with_note("OpenGL allows this, but qpuc does not support it"),
            // An earlier one is about something that is allowed here.
            Some(Err(native)) if native.is_before(&error) => error,
            Some(Err(native)) => native,
        })
    }

    /// Refuses what has a meaning in OpenGL that the code cannot give it.
    pub fn check_as_opengl(&self) -> Result<(), Error> {
        let code = Code::new(&self.code);
        let in_layout = |&index: &usize| code.enclosing[index].is_some_and(|opening| code.at(opening, -1) == "layout");
        let cause = "`origin_upper_left` is not supported; take `gl_FragCoord.y` from the frame's height";
        let refusal = code.uses("origin_upper_left").find(in_layout);
        refusal.map_or(Ok(()), |token| Err(self.unit.refuse(&code, token, cause)))
    }
}

impl Unit<'_> {
    /// Reads the unit as Vulkan GLSL or, under [`Rules::Relaxed`], as OpenGL's. Adds what it includes to `files`.
    pub fn read(
        &self,
        rules: Rules,
        attempt: Attempt,
        options: &Options<'_>,
        files: &mut Vec<PathBuf>,
    ) -> Result<Text<'_>, Error> {
        let (version, preprocessing) = attempt.preprocessed_as(self, rules);
        let code = self.preprocess(Setting { version, rules: preprocessing, options }, files)?;
        let unsure_lengths = check_text(&code).map_err(|excess| self.exceeds(&code, excess))?;
        let written = (rules == Rules::Relaxed && attempt == Attempt::Full).then(|| code.clone());
        let text = Text { unit: self, attempt, code, written, has_unsure_lengths: !unsure_lengths.is_empty() };
        if self.is_surely_es && self.version.becomes_desktop() {
            text.check_lengths(Rules::OpenGl)?;
            self.check_as_es(&text.code)?;
        }
        Ok(text)
    }

    /// Holds the text to its own version, since the desktop one that it becomes allows much more.
    fn check_as_es(&self, text: &str) -> Result<(), Error> {
        let mut enabled = text.lines().filter(|line| line.contains("#extension") && !line.contains("disable"));
        if enabled.any(|line| UNCHECKED_EXTENSIONS.iter().any(|name| line.contains(name))) {
            return Ok(());
        }
        match Shader::parse_leniently(self.stage, text) {
            Err(log) if !is_tolerated(&log) => Err(Error::from_log(&log, self.source)),
            _ => Ok(()),
        }
    }

    fn exceeds(&self, text: &str, (offset, cause): Excess) -> Error {
        let version = Version::declared(text).map_or(self.version, |(version, _)| version);
        let entry = format!("{}: {cause}", place(&text[..offset], version));
        Error { diagnostics: vec![Diagnostic::from_entry(&entry, self.source)] }
    }

    pub fn refuse(&self, code: &Code<'_>, token: usize, cause: &str) -> Error {
        self.exceeds(code.text, (code.tokens.get(token).map_or(0, |token| token.start), cause.into()))
    }

    fn preprocess(&self, setting: Setting<'_>, files: &mut Vec<PathBuf>) -> Result<String, Error> {
        let refuse = |cause| Error::about(self.source, cause);
        self.version.check(self.stage).map_err(refuse)?;
        let mut body = prepare(self.source.text, setting.options.family).map_err(refuse)?;
        if let Some((_, directive)) = Version::declared(&body) {
            let line_breaks = "\n".repeat(body[directive.clone()].matches('\n').count());
            body.replace_range(directive, &line_breaks);
        }
        let header = self.header(setting).map_err(refuse)?;
        check_macros(self, setting, &header, &body)?;
        let mut includes = setting.includes(self.source);
        let text = Shader::preprocess(self.stage, setting.rules, &(header + body.as_str()), &mut includes)
            .map_err(|log| Error::from_log(&log, self.source).with_cause(includes.failure))?;
        files.append(&mut includes.files);
        // Without a name, glslang would credit the main file's code to the file that was included last.
        let name_main_file = |line: &str| match line.strip_prefix("#line ").and_then(|rest| rest.strip_suffix(" 0")) {
            Some(number) => format!("#line {number} \"{MAIN_FILE}\"\n"),
            None => format!("{line}\n"),
        };
        // glslang prints a pragma's words with nothing between them.
        let text = text.replace("#pragma STDGLinvariant(all)", "#pragma STDGL invariant(all)");
        Ok(text.lines().map(name_main_file).collect())
    }

    fn header(&self, Setting { version, rules, options }: Setting<'_>) -> Result<String, String> {
        let mut header =
            format!("{version}\n#extension GL_GOOGLE_include_directive : enable\n#line 1 \"<definitions>\"\n");
        if rules == Rules::Relaxed {
            header += "#undef VULKAN\n";
        }
        header += &format!("#define {VERSION_MACRO} {}\n", self.version.number);
        let exists = |name: &str| rules != Rules::Vulkan && !(version.is_es() && name.starts_with("GL_ARB"));
        for name in OWN.iter().filter(|name| exists(name) && !extensions::is_lacking(name, options.family)) {
            header += &format!("#define {PREFIX}{name} 1\n");
        }
        for &(name, value) in options.defines {
            let value = value.unwrap_or("1");
            if !is_word(name) || value.ends_with('\\') || [name, value].concat().contains(['\n', '\r']) {
                return Err(format!("`{}` cannot be defined as `{}`", name.escape_debug(), value.escape_debug()));
            }
            header += &format!("#define {name} {value}\n");
        }
        Ok(format!("{header}#line {} 0\n", self.source.first_line.saturating_sub(self.version.line_bias())))
    }
}

fn is_tolerated(Log(log): &Log) -> bool {
    let first = log.lines().find(|line| line.starts_with("ERROR: ")).unwrap_or_default();
    TOLERATED_IN_ES.iter().any(|words| first.contains(words))
}

/// `FILE:LINE` of the end of `before`, which is the start of a preprocessed text.
fn place(before: &str, version: Version<'_>) -> String {
    let (mut file, mut next) = (MAIN_FILE, 1);
    for line in before.split_inclusive('\n').filter(|line| line.ends_with('\n')) {
        let mut arguments = line.strip_prefix("#line ").into_iter().flat_map(tokens).map(|token| token.text);
        next = arguments
            .next()
            .and_then(|number| number.parse().ok())
            .map_or(next + 1, |number: usize| number + version.line_bias());
        file = arguments.next().map_or(file, |name| name.trim_matches('"'));
    }
    format!("{file}:{next}")
}
