//! One compilation unit, from the user's text to a parsed shader.

use crate::arguments::Marks;
use crate::code::Code;
use crate::ffi::{Rules, Shader};
use crate::include::Includes;
use crate::limits::{Excess, check_lengths, check_macros, check_text};
use crate::token::{is_word, tokens};
use crate::upgrade::{Refusal, upgrade};
use crate::version::Version;
use crate::{Diagnostic, Error, Options, Source, Stage, constants, overloads};
use std::path::PathBuf;

/// The most source that one unit may have, included files and all.
pub const MAX_SOURCE_BYTES: usize = 4 << 20;
/// What glslang is told that the unit's own file is called.
pub const MAIN_FILE: &str = "<source>";
const UNORDERED_ARGUMENT: &str = "an argument of this form with side effects is not supported; compute it first";

pub struct Unit<'a> {
    pub stage: Stage,
    pub source: Source<'a>,
    pub version: Version<'a>,
}

/// A unit's text, with its macros expanded.
pub struct Text<'a> {
    pub unit: &'a Unit<'a>,
    /// As Vulkan GLSL.
    pub code: String,
    /// In its own version, if that is OpenGL's.
    written: Option<String>,
    /// Whether some array's length is beyond the first check of the limits.
    has_unsure_lengths: bool,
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
            Some(Err(native)) => native,
        })
    }

    /// Refuses what has a meaning in OpenGL that the code cannot give it.
    pub fn check_as_opengl(&self) -> Result<(), Error> {
        let text = self.written.as_ref().unwrap_or(&self.code);
        let code = Code::new(text);
        let in_layout = |&index: &usize| code.enclosing[index].is_some_and(|opening| code.at(opening, -1) == "layout");
        let cause = "`origin_upper_left` is not supported; take `gl_FragCoord.y` from the frame's height";
        let refusal = code.uses("origin_upper_left").find(in_layout).map(|index| code.tokens[index].start);
        refusal.map_or(Ok(()), |start| Err(self.unit.refuse(text, &Refusal { start, cause })))
    }
}

impl Unit<'_> {
    /// Reads the unit as Vulkan GLSL or, under [`Rules::Relaxed`], as OpenGL's. Adds what it includes to `files`.
    pub fn read(&self, rules: Rules, options: &Options<'_>, files: &mut Vec<PathBuf>) -> Result<Text<'_>, Error> {
        let text = self.preprocess(if rules == Rules::Vulkan { rules } else { Rules::OpenGl }, options, files)?;
        let unsure_lengths = check_text(&text).map_err(|excess| self.exceeds(&text, excess))?;
        let (code, written) = if rules == Rules::Vulkan {
            (text, None)
        } else {
            let code = upgrade(&text, self.stage, self.version).map_err(|refusal| self.refuse(&text, &refusal))?;
            (overloads::keep_float_mix(self, &text, code)?, Some(text))
        };
        Ok(Text {
            unit: self,
            code: constants::separate(code),
            written,
            has_unsure_lengths: !unsure_lengths.is_empty(),
        })
    }

    fn exceeds(&self, text: &str, (offset, cause): Excess) -> Error {
        let version = Version::declared(text).map_or(self.version, |(version, _)| version);
        let entry = format!("{}: {cause}", place(&text[..offset], version));
        Error { diagnostics: vec![Diagnostic::from_entry(&entry, self.source)] }
    }

    fn refuse(&self, text: &str, refusal: &Refusal) -> Error {
        let entry = format!("{}: {}", place(&text[..refusal.start], self.version), refusal.cause);
        Error { diagnostics: vec![Diagnostic::from_entry(&entry, self.source)] }
    }

    fn preprocess(&self, rules: Rules, options: &Options<'_>, files: &mut Vec<PathBuf>) -> Result<String, Error> {
        let refuse = |cause| Error::about(self.source, cause);
        self.version.check(self.stage).map_err(refuse)?;
        let mut body = sanitize(self.source.text).map_err(refuse)?;
        if let Some((_, directive)) = Version::declared(&body) {
            let line_breaks = "\n".repeat(body[directive.clone()].matches('\n').count());
            body.replace_range(directive, &line_breaks);
        }
        let header = self.header(options).map_err(refuse)?;
        check_macros(self, rules, options, &header, &body)?;
        let text = header + without_requiring_draw_buffers(body).as_str();
        let mut includes = Includes::new(self.source, options.include_dirs);
        let text = Shader::preprocess(self.stage, rules, &text, &mut includes)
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

    fn header(&self, options: &Options<'_>) -> Result<String, String> {
        let mut header =
            format!("{}\n#extension GL_GOOGLE_include_directive : enable\n#line 1 \"<definitions>\"\n", self.version);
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

/// glslang does not know the extensions that give `gl_FragData` more than one element, so it can only "enable" them.
fn without_requiring_draw_buffers(mut text: String) -> String {
    let mut recent = [""; 5];
    let requirements = tokens(&text).filter(|token| {
        recent = [recent[1], recent[2], recent[3], recent[4], token.text];
        matches!(recent, ["#", "extension", "GL_EXT_draw_buffers" | "GL_ARB_draw_buffers", ":", "require"])
    });
    let places: Vec<_> = requirements.map(|token| token.start..token.start + token.text.len()).collect();
    for place in places {
        text.replace_range(place, "enable ");
    }
    text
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

/// Makes a file's text safe to hand to glslang, keeping every line where it is.
pub fn sanitize(text: &str) -> Result<String, String> {
    if text.len() > MAX_SOURCE_BYTES {
        return Err(format!("{} bytes of GLSL exceed the limit of {MAX_SOURCE_BYTES}", text.len()));
    }
    if text.contains('\0') {
        return Err("the text holds a NUL character; save it as UTF-8".into());
    }
    Ok(text.trim_start_matches('\u{feff}').replace("\r\n", "\n").replace('\r', "\n") + "\n")
}
