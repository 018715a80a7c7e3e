//! Keeps the form of a function that a call has in desktop 1.30 to 4.40, where 4.60 would choose another.
//!
//! Two things came later. 4.00 converts `int` to `uint`, so `max(-1, 2u)` ceased to be a call with floats. And 4.50 has
//! `mix` for integers. Which calls they touch depends on types, which only glslang knows, so it is asked.

use crate::Error;
use crate::code::Code;
use crate::ffi::{Log, Rules, Shader};
use crate::unit::Text;
use crate::version::Version;
use std::collections::BTreeSet;

const INTEGER_MIX: &str = "GL_EXT_shader_integer_mix";
/// The built-in functions that take several arguments of one type, which may be `uint` or `float`.
const UNSIGNED_OR_FLOAT: [&str; 10] =
    ["min", "max", "clamp", "mix", "equal", "notEqual", "lessThan", "lessThanEqual", "greaterThan", "greaterThanEqual"];

/// The text as the last version that has the conversions of 1.30.
fn older(upgraded: &str) -> String {
    upgraded.replacen(&Version::LATEST.to_string(), "#version 330", 1)
}

/// Has `mix` take floats where the unit's version has no other form.
pub fn keep_float_mix(text: &mut Text<'_>) -> Result<(), Error> {
    let (unit, upgraded) = (text.unit, &text.code);
    let number = unit.version.number;
    let Some(written) = text.written.as_ref().filter(|_| !unit.version.is_es() && (130..450).contains(&number)) else {
        return Ok(());
    };
    let parse = |rules, text: &str| Shader::parse(unit.stage, rules, text);

    let code = Code::new(upgraded);
    let mixes = Vec::from_iter(code.uses("mix").filter(|&index| code.at(index, 1) == "("));
    if !mixes.is_empty() {
        // From 1.50 on, glslang takes such a call for the extension's, and misses the extension.
        let parsed = if number < 150 { parse(Rules::Relaxed, &older(upgraded)) } else { parse(Rules::OpenGl, written) };
        if let Some(log) = parsed.err().filter(|Log(log)| log.contains(INTEGER_MIX)) {
            if mixes.iter().any(|&index| code.declares(index)) {
                return Err(Error::from_log(&log, unit.source));
            }
            let firsts = mixes.iter().filter_map(|&name| code.list(name + 1).into_iter().next());
            let bytes = firsts.map(|tokens| code.span(tokens));
            text.code = code.with(bytes.flat_map(|at| [(at.start, "1.0 * (".into()), (at.end, ")".into())]).collect());
        }
    }
    Ok(())
}

/// Takes a stage's upgraded units back to 3.30 if that could matter. They go together, or their built-in blocks
/// would differ.
pub fn keep_conversions(stage: &mut [Text<'_>]) -> Result<(), Error> {
    let converts = |line: &str| {
        line.starts_with("#extension")
            && (line.contains("_gpu_shader5") || line.contains("GL_MESA_shader_integer_functions"))
            && !line.contains("disable")
    };
    let is_early = |version: Version<'_>| !version.is_es() && version.number < 400;
    let early = Vec::from_iter(stage.iter_mut().filter(|text| is_early(text.unit.version)));
    let matters = |text: &Text<'_>| {
        text.unit.version.number >= 130
            && !text.code.lines().any(converts)
            && may_choose_unsigned(&Code::new(&text.code))
    };
    if !early.iter().any(|text| matters(text)) {
        return Ok(());
    }
    for text in &early {
        let Err(log) = Shader::parse(text.unit.stage, Rules::Relaxed, &older(&text.code)) else { continue };
        // glslang cannot choose between a comparison's float form and the 64-bit ones of an extension.
        let is_ambiguous = |name: &&str| log.0.contains(&format!("'{name}' : ambiguous"));
        // Any other text that 3.30 refuses leans on a later version, and takes that one's meaning.
        let Some(name) = UNSIGNED_OR_FLOAT.into_iter().find(is_ambiguous) else { return Ok(()) };
        let cause =
            format!("`{name}` of signed with unsigned integers is not supported before 4.00; convert one of them");
        return Err(Error::from_log(&log, text.unit.source).with_cause(Some(cause)));
    }
    early.into_iter().for_each(|text| text.code = older(&text.code));
    Ok(())
}

/// Whether the code may have both an unsigned value and a function with several forms.
fn may_choose_unsigned(code: &Code<'_>) -> bool {
    let is_unsigned = |word: &str| {
        ["uint", "uvec", "usampler", "uimage", "pack"].iter().any(|start| word.starts_with(start))
            || word == "floatBitsToUint"
            || word.starts_with(|c: char| c.is_ascii_digit()) && word.ends_with(['u', 'U'])
    };
    let mut declared = BTreeSet::new();
    let mut functions = (0..code.tokens.len()).filter(|&index| code.at(index, 1) == "(");
    code.tokens.iter().any(|token| is_unsigned(token.text))
        && functions.any(|index| {
            let name = code.at(index, 0);
            UNSIGNED_OR_FLOAT.contains(&name) || code.declares(index) && !declared.insert(name)
        })
}
