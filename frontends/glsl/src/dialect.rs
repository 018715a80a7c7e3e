//! Whether a pipeline is Vulkan's or OpenGL's, and the steps from its units to its modules in each.

use crate::arguments::{self, Marks};
use crate::attempt::{Attempt, suits_quick_attempt};
use crate::bindings::{self, Among};
use crate::ffi::{self, Rules};
use crate::token::{is_word, tokens, unconditional_tokens};
use crate::unit::{self, Text, Unit};
use crate::{Diagnostic, Error, Linked, Options, Stage};
use crate::{agreement, arrays, constants, initial_values, module, overloads, rewrite, words};

pub fn link(units: &[Unit<'_>], options: &Options<'_>) -> Result<Linked, Error> {
    let as_opengl = || {
        let mut program = Program::new(Rules::Relaxed, units, options)?;
        program.linked.modules.iter_mut().for_each(module::restore_names);
        bindings::complete(&mut program.linked.modules);
        initial_values::declare(&mut program.linked.modules).map_err(|name| {
            Error::about(units[units.len() - 1].source, format!("the uniform `{name}` has two initial values"))
        })?;
        program.into_opengl(Among::Declared)
    };
    let is_for_vulkan = units.iter().any(|unit| is_meant_for_vulkan(unit.source.text));
    let is_for_opengl =
        |unit: &Unit<'_>| !unit.version.suits_vulkan() || !is_for_vulkan && lacks_layout(unit.source.text);
    if options.opengl || units.iter().any(is_for_opengl) {
        return as_opengl();
    }
    let as_vulkan = match Program::new(Rules::Vulkan, units, options) {
        Ok(program) => return program.into_likelier_dialect(),
        Err(error) if is_for_vulkan => return Err(error),
        Err(error) => error,
    };
    // The dialect in which it got further is the likelier to be the one meant.
    let progress = |Error { diagnostics }: &Error| {
        let Diagnostic { path, line, .. } = &diagnostics[0];
        (units.iter().position(|unit| unit.source.path == path), line.unwrap_or(usize::MAX))
    };
    as_opengl().map_err(|as_opengl| if progress(&as_opengl) >= progress(&as_vulkan) { as_opengl } else { as_vulkan })
}

fn is_meant_for_vulkan(text: &str) -> bool {
    tokens(text).any(|token| words::is_vulkan_only(token.text)) || names_a_set(text)
}

/// Whether it has, outside any `#if`, a declaration such as `uniform vec4 tint;`, which Vulkan is sure to refuse.
fn lacks_layout(text: &str) -> bool {
    let mut statement = [";"; 5];
    unconditional_tokens(text).filter(|token| !token.in_directive).any(|token| {
        statement = [statement[1], statement[2], statement[3], statement[4], token.text];
        matches!(statement, [";" | "}", "uniform" | "in" | "out", ty, name, ";"] if is_word(ty) && !name.starts_with("gl_"))
    })
}

fn names_a_set(text: &str) -> bool {
    let (mut recent, mut has_layout) = ([""; 3], false);
    tokens(text).any(|token| {
        recent = [recent[1], recent[2], token.text];
        has_layout = token.text == "layout" || has_layout && token.text != ";";
        has_layout && matches!(recent, ["(" | ",", "set", "="])
    })
}

/// What glslang made of all the units.
struct Program<'a> {
    texts: Vec<Text<'a>>,
    linked: Linked,
}

impl<'a> Program<'a> {
    fn new(rules: Rules, units: &'a [Unit<'a>], options: &Options<'_>) -> Result<Self, Error> {
        if units.iter().all(|unit| suits_quick_attempt(unit, unit.source.text)) {
            let program = Self::read(rules, Attempt::Quick, units, options)?;
            // An included file may have brought an extension.
            if program.texts.iter().all(|text| suits_quick_attempt(text.unit, &text.code))
                && let Ok(program) = program.compile(rules, units, options)
            {
                return Ok(program);
            }
        }
        Self::read(rules, Attempt::Full, units, options)?.compile(rules, units, options)
    }

    fn read(rules: Rules, attempt: Attempt, units: &'a [Unit<'a>], options: &Options<'_>) -> Result<Self, Error> {
        let mut linked = Linked::default();
        let texts = units.iter().map(|unit| unit.read(rules, attempt, options, &mut linked.includes));
        let mut texts = texts.collect::<Result<Vec<_>, _>>()?;
        if rules == Rules::Relaxed {
            agreement::check(&texts)?;
            rewrite::pipeline(&mut texts, options)?;
        }
        if rules == Rules::Relaxed && attempt == Attempt::Full {
            texts.iter_mut().try_for_each(overloads::keep_float_mix)?;
            texts.chunk_by_mut(|a, b| a.unit.stage == b.unit.stage).try_for_each(overloads::keep_conversions)?;
        }
        texts.iter_mut().for_each(|text| text.code = constants::separate(std::mem::take(&mut text.code)));
        Ok(Self { texts, linked })
    }

    fn compile(self, rules: Rules, units: &[Unit<'_>], options: &Options<'_>) -> Result<Self, Error> {
        let Self { mut texts, mut linked } = self;
        texts.iter().try_for_each(|text| text.check_lengths(rules))?;
        arrays::size(&mut texts, rules);
        let mut rest = &texts[..];
        for units in units.chunk_by(|a, b| rules == Rules::Relaxed || a.stage == b.stage) {
            let together;
            (together, rest) = rest.split_at(units.len());
            let mut modules = generate(units, together, rules, options, Marks::new(false))?;
            if modules.iter().any(|module| arguments::has_conversion(module)) {
                modules = generate(units, together, rules, options, Marks::new(true))?;
            }
            linked.modules.extend(modules);
        }
        if options.lines {
            linked.modules.iter_mut().for_each(module::keep_main_file_lines);
        }
        linked.includes.sort();
        linked.includes.dedup();
        Ok(Self { texts, linked })
    }

    /// For text that Vulkan's rules accept. It gives every location and binding, so its modules serve OpenGL too.
    fn into_likelier_dialect(mut self) -> Result<Linked, Error> {
        let has =
            |test: fn(&str) -> bool| self.texts.iter().any(|text| test(&text.code) || test(text.unit.source.text));
        // Before 4.20 a shader needs this extension to give a binding, so early shaders for Vulkan ask for it.
        let is_old = |text: &Text<'_>| {
            let version = text.unit.version;
            !version.is_es() && version.number < 420 && !text.code.contains("GL_ARB_shading_language_420pack")
        };
        let shares = bindings::shared(&self.linked.modules, Among::Used).is_some();
        if (shares || self.texts.iter().any(is_old)) && !has(is_meant_for_vulkan) {
            return self.into_opengl(Among::Used);
        }
        if shares && !has(names_a_set) {
            self.linked.modules.iter_mut().for_each(bindings::separate);
        } else if let Some((set, binding)) =
            shares.then(|| bindings::shared(&self.linked.modules, Among::UsedAlone)).flatten()
        {
            let cause = format!(
                "binding {binding} of set {set} is used as two kinds of resource; give each a binding of its own or, for \
                 OpenGL's separate numbers, name no set"
            );
            return Err(Error::about(self.texts[self.texts.len() - 1].unit.source, cause));
        }
        Ok(self.linked)
    }

    fn into_opengl(mut self, among: Among) -> Result<Linked, Error> {
        self.texts.iter().try_for_each(Text::check_as_opengl)?;
        let shares = bindings::shared(&self.linked.modules, among).is_some();
        let stages = self.texts.chunk_by(|a, b| a.unit.stage == b.unit.stage).map(|texts| texts[0].unit.stage);
        for (module, stage) in self.linked.modules.iter_mut().zip(stages) {
            if shares {
                bindings::separate(module);
            }
            if stage != Stage::Compute {
                module::declare_opengl(module);
            }
        }
        Ok(self.linked)
    }
}

/// Links the units, and gives a module for each of their stages.
fn generate(
    units: &[Unit<'_>],
    texts: &[Text<'_>],
    rules: Rules,
    options: &Options<'_>,
    mut marks: Marks,
) -> Result<Vec<Vec<u32>>, Error> {
    let shaders = texts.iter().map(|text| text.parse(rules, &mut marks)).collect::<Result<Vec<_>, _>>()?;
    let firsts = Vec::from_iter(units.chunk_by(|a, b| a.stage == b.stage).map(|units| &units[0]));
    let stages = Vec::from_iter(firsts.iter().map(|unit| unit.stage));
    let modules = ffi::link(&shaders, &stages, rules, options.lines.then_some(unit::MAIN_FILE));
    let mut modules = modules.map_err(|log| Error::from_link_log(&log, units))?;
    for (module, unit) in modules.iter_mut().zip(firsts) {
        marks.reorder(module).map_err(|cause| Error::about(unit.source, rewrite::as_written(&cause)))?;
    }
    Ok(modules)
}
