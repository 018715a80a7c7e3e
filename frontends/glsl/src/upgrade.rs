//! Rewrites preprocessed OpenGL GLSL, token by token, as GLSL from which glslang can make SPIR-V. Every token stays on
//! its line. Loose uniforms, locations and bindings are left to glslang's relaxed rules.
//!
//! ES 3.10 and later keep their version. The rest become desktop 4.60, which also accepts what drivers have always let
//! ES 1.00 do, such as a global initialised from a uniform. `overloads` then sees to the calls that 4.60 would resolve
//! otherwise.

use crate::code::Code;
use crate::token::is_word;
use crate::version::Version;
use crate::{Stage, words};
use std::collections::BTreeSet;
use std::ops::Range;

/// Goes before a name that the new version reserves. It is taken off again in modules and messages.
pub const PREFIX: &str = "qpucRenamed_";
/// `gl_MaxDrawBuffers`.
const DRAW_BUFFERS: usize = 4;

/// Something that the relaxed rules would accept but get wrong.
pub struct Refusal {
    /// In bytes.
    pub start: usize,
    pub cause: &'static str,
}

pub fn upgrade(text: &str, stage: Stage, from: Version<'_>) -> Result<String, Refusal> {
    let to = if from.is_es() && from.suits_vulkan() { from } else { Version::LATEST };
    let code = Code::new(text);
    code.check_uniforms()?;
    code.check_structures()?;
    let is_overloaded =
        |(name, forms): &(&'static str, &[&[&str]])| from.as_desktop() < 130 && code.overloads(name, forms[0].len());
    let overloaded = words::ONCE_FLOAT_ONLY.into_iter().filter(is_overloaded).collect();
    let rewriter = Rewriter { names: Names::declared_in(&code), overloaded, code: &code, stage, from, to };
    let mut replacements: Vec<_> = (0..code.tokens.len()).map(|index| rewriter.replacement(index)).collect();
    rewriter.rewrite_phrases(&mut replacements);
    let has_integer_forms = |line: &str| line.starts_with("#extension GL_EXT_gpu_shader4") && !line.contains("disable");
    if from.as_desktop() < 130 && !text.lines().any(has_integer_forms) {
        rewriter.choose_float_forms(&mut replacements);
    }

    let (mut upgraded, mut copied) = (String::new(), 0);
    for (index, (token, replacement)) in code.tokens.iter().zip(&replacements).enumerate() {
        upgraded.extend(text[copied..token.start].split_inclusive('\n').map(|line| rewriter.directive(line)));
        if index == 0 {
            upgraded += &rewriter.declarations();
        }
        upgraded += replacement.as_deref().unwrap_or(token.text);
        copied = token.start + token.text.len();
    }
    upgraded.extend(text[copied..].split_inclusive('\n').map(|line| rewriter.directive(line)));
    Ok(upgraded)
}

impl<'a> Code<'a> {
    /// Whether the token names a fragment shader's output.
    fn is_output(&self, name: usize) -> bool {
        let name = self.at(name, 0);
        matches!(name, "gl_FragColor" | "gl_FragData" | "gl_FragDepth" | "gl_FragDepthEXT" | "gl_SampleMask")
            || self.uses(name).next().is_some_and(|first| self.is_in_output_declaration(first))
    }

    fn is_in_output_declaration(&self, index: usize) -> bool {
        let goes_on = |&other: &usize| !matches!(self.at(other, 0), ";" | "{" | "}");
        let mut statement = (0..index).rev().take_while(goes_on).chain((index..self.tokens.len()).take_while(goes_on));
        statement.any(|other| matches!(self.at(other, 0), "out" | "inout") && self.enclosing[other].is_none())
    }

    /// Whether a function of this name is declared with this many parameters, of which some are not floats or vectors.
    fn overloads(&self, name: &'a str, count: usize) -> bool {
        let is_float = |parameter: &Range<usize>| {
            self.words(parameter.clone()).any(|word| ["float", "vec2", "vec3", "vec4"].contains(&word))
                && self.tokens[parameter.clone()].iter().all(|token| token.text != "[")
        };
        let declared = self.uses(name).filter(|&index| self.at(index, 1) == "(" && self.declares(index));
        declared.map(|index| self.list(index + 1)).any(|list| list.len() == count && !list.iter().all(is_float))
    }

    fn check_uniforms(&self) -> Result<(), Refusal> {
        let mut in_uniform = false;
        for (index, token) in self.tokens.iter().enumerate() {
            in_uniform = token.text == "uniform" || in_uniform && token.text != ";";
            let cause = match token.text {
                "=" if in_uniform && self.enclosing[index].is_none() => {
                    "a uniform with an initial value is not supported; set it from the application, or make it `const`"
                }
                "atomic_uint" if in_uniform => "atomic counters are not supported; use `atomicAdd` on a buffer",
                _ => continue,
            };
            return Err(Refusal { start: token.start, cause });
        }
        Ok(())
    }

    /// glslang lifts a structure's samplers out by the spelling of each use, so `lights[i].map` would be one sampler.
    fn check_structures(&self) -> Result<(), Refusal> {
        let mut with_samplers = BTreeSet::new();
        let (mut structure, mut declares_samplers) = (None, false);
        for (index, token) in self.tokens.iter().enumerate() {
            match token.text {
                "struct" => structure = Some(index + 1),
                ";" | "{" | "(" | ")" | "=" => declares_samplers = false,
                "," if self.enclosing[index].is_some() => declares_samplers = false,
                "}" => {
                    declares_samplers = structure.take().is_some_and(|name| with_samplers.contains(self.at(name, 0)))
                }
                "[" if declares_samplers => {
                    let cause = "arrays of samplers in structures, and of structures with samplers, are not supported";
                    return Err(Refusal { start: token.start, cause });
                }
                word if with_samplers.contains(word)
                    || structure.is_some() && words::is_opaque(word) && !self.declares(index) =>
                {
                    with_samplers.extend(structure.map(|name| self.at(name, 0)));
                    declares_samplers = true;
                }
                _ => {}
            }
        }
        Ok(())
    }
}

/// What the shader declares, in any scope.
struct Names<'a> {
    all: BTreeSet<&'a str>,
    functions: BTreeSet<&'a str>,
}

impl<'a> Names<'a> {
    fn declared_in(code: &Code<'a>) -> Self {
        let declared = (0..code.tokens.len()).filter(|&index| is_word(code.at(index, 0)) && code.declares(index));
        let functions = declared.clone().filter(|&index| code.at(index, 1) == "(");
        let name = |index| code.at(index, 0);
        Self { all: declared.map(name).collect(), functions: functions.map(name).collect() }
    }
}

/// Gives the float forms of a built-in function the name that the shader's own forms of it get.
fn forwarders(name: &str, forms: &[&[&str]]) -> String {
    let mut definitions = BTreeSet::new();
    for ty in ["float", "vec2", "vec3", "vec4"] {
        for form in forms {
            let arguments = &["a", "b", "c"][..form.len()];
            let parameters: Vec<_> = form
                .iter()
                .zip(arguments)
                .map(|(given, argument)| format!("{} {argument}", given.replace('T', ty)))
                .collect();
            let (parameters, arguments) = (parameters.join(", "), arguments.join(", "));
            definitions.insert(format!("{ty} {PREFIX}{name}({parameters}) {{ return {name}({arguments}); }}"));
        }
    }
    definitions.into_iter().collect()
}

struct Rewriter<'a> {
    code: &'a Code<'a>,
    names: Names<'a>,
    /// The built-in functions to which the shader adds a form that the new version may have too.
    overloaded: Vec<(&'static str, &'static [&'static [&'static str]])>,
    stage: Stage,
    from: Version<'a>,
    to: Version<'a>,
}

impl Rewriter<'_> {
    /// A line, or part of one, that lies between tokens.
    fn directive(&self, line: &str) -> String {
        let mut parts = line.splitn(3, [' ', '\n']);
        match (parts.next(), parts.next().unwrap_or_default()) {
            (Some("#version"), _) => format!("{}\n", self.to),
            // The preprocessor has checked ES's extensions, and desktop GLSL has their features without asking.
            (Some("#extension"), name) if self.from.is_es() && !self.to.is_es() && !name.starts_with("GL_GOOGLE") => {
                "\n".into()
            }
            (Some("#line"), number) => number
                .parse::<usize>()
                .map_or(line.into(), |parsed| line.replacen(number, &(parsed + self.from.line_bias()).to_string(), 1)),
            _ => line.into(),
        }
    }

    /// What the old version declares by itself, on one line.
    fn declarations(&self) -> String {
        let is_used = |word| self.code.uses(word).next().is_some();
        let output =
            format!("layout(location = 0) out {} vec4 {PREFIX}", if self.from.is_es() { "mediump" } else { "" });
        let literal_index = |at| self.code.at(at, 2).parse::<usize>().ok().filter(|_| self.code.at(at, 3) == "]");
        let targets = self
            .code
            .uses("gl_FragData")
            .map(|at| literal_index(at).map_or(DRAW_BUFFERS, |index| index.saturating_add(1)))
            .max();
        let is_fragment = self.stage == Stage::Fragment;
        let declarations = [
            (self.from.is_es() && !self.to.is_es()).then(|| "precision lowp sampler2D; precision lowp samplerCube;".into()),
            (is_fragment && is_used("gl_FragColor")).then(|| format!("{output}gl_FragColor;")),
            targets.filter(|_| is_fragment).map(|targets| format!("{output}gl_FragData[{targets}];")),
            is_used("gl_DepthRange").then(|| {
                format!("struct {PREFIX}gl_DepthRangeParameters {{ highp float near, far, diff; }}; uniform {PREFIX}gl_DepthRangeParameters {PREFIX}gl_DepthRange;")
            }),
            (!self.from.is_es() && self.code.tokens.iter().any(|token| token.text.starts_with("shadow")))
                .then(|| format!("vec4 {PREFIX}luminance(float value) {{ return vec4(value, value, value, 1.0); }}")),
        ];
        let float_forms = self.overloaded.iter().map(|(name, forms)| forwarders(name, forms));
        declarations.into_iter().flatten().chain(float_forms).collect()
    }

    fn replacement(&self, index: usize) -> Option<String> {
        let (word, is_call) = (self.code.at(index, 0), self.code.at(index, 1) == "(");
        let is_reserved = self.names.all.contains(word)
            && (words::is_keyword(word)
                || !is_call && words::is_generic_lookup(word)
                || is_call
                    && self.names.functions.contains(word)
                    && words::is_function_added_after(self.from.as_desktop(), word));
        let in_layout = self.code.enclosing[index].is_some_and(|opening| self.code.at(opening, -1) == "layout");
        Some(match word {
            "shared" | "packed" if in_layout => "std140".into(),
            _ if is_reserved => format!("{PREFIX}{word}"),
            _ if is_call && self.overloaded.iter().any(|&(name, _)| name == word) => format!("{PREFIX}{word}"),
            "gl_FragColor" | "gl_FragData" | "gl_DepthRange" | "gl_DepthRangeParameters" => format!("{PREFIX}{word}"),
            "attribute" if self.stage == Stage::Vertex => "in".into(),
            "varying" if self.stage == Stage::Vertex => "out".into(),
            "varying" => "in".into(),
            "gl_FragDepthEXT" => "gl_FragDepth".into(),
            "gl_MaxDrawBuffers" => DRAW_BUFFERS.to_string(),
            "gl_InstanceIDARB" | "gl_InstanceIDEXT" => "gl_InstanceID".into(),
            "samplerExternalOES" => "sampler2D".into(),
            _ if is_call && !self.names.functions.contains(word) => words::generic_lookup(word)?,
            _ => return None,
        })
    }

    /// Makes `abs(n)` into `abs(1.0 * (n))`, which converts an integer of any shape and is still a constant if `n` is.
    fn choose_float_forms(&self, replacements: &mut [Option<String>]) {
        let code = self.code;
        // `mix` takes integers only with a boolean, and an overloaded function has only float forms under its new name.
        for (name, forms) in words::ONCE_FLOAT_ONLY.into_iter().filter(|&(name, _)| name != "mix") {
            for call in code.uses(name).filter(|&index| code.at(index, 1) == "(" && !code.declares(index)) {
                let arguments = code.list(call + 1);
                if arguments.len() == forms[0].len() && replacements[call].is_none() {
                    let end = arguments[0].end;
                    replacements[call + 1] = Some("(1.0 * (".into());
                    replacements[end] = Some(format!("){}", code.at(end, 0)));
                }
            }
        }
    }

    /// The changes that span several tokens.
    fn rewrite_phrases(&self, replacements: &mut [Option<String>]) {
        let code = self.code;
        // Desktop GLSL's old comparing lookups return a colour.
        for closing in code.uses(")").filter(|_| !self.from.is_es()) {
            let name = code.enclosing[closing].and_then(|opening| opening.checked_sub(1));
            let Some(name) = name.filter(|&name| code.at(name, 0).starts_with("shadow")) else { continue };
            if let Some(lookup) = &mut replacements[name] {
                lookup.insert_str(0, &format!("{PREFIX}luminance("));
                replacements[closing] = Some("))".into());
            }
        }
        // Only outputs can be invariant now, so inputs lose the word, and leave a list such as `invariant a, b;`.
        for start in
            code.uses("invariant").filter(|_| self.stage == Stage::Fragment && !self.names.all.contains("invariant"))
        {
            let commas = (0..).take_while(|n| code.at(start, 2 + 2 * n) == ",").count() as isize;
            if code.at(start, 2 + 2 * commas) == ";" {
                let names = (0..=commas as usize).map(|n| start + 1 + 2 * n).filter(|&name| code.is_output(name));
                let kept = names.map(|name| replacements[name].as_deref().unwrap_or(code.at(name, 0)));
                let kept = kept.map(|name| ["invariant ", name, ";"].concat()).collect();
                replacements[start..start + 3 + 2 * commas as usize].fill(Some(String::new()));
                replacements[start] = Some(kept);
            } else if !code.is_in_output_declaration(start) {
                replacements[start] = Some(String::new());
            }
        }
    }
}
