//! Framebuffer fetch. Colour target n becomes input attachment n, which the compiler reads from the tile buffer in any
//! shader of OpenGL's.

use super::spelling::DRAW_BUFFERS;
use super::{PREFIX, Refusal};
use crate::edits::Edits;
use crate::extensions::{ARM_FETCH, FETCH};
use crate::integers::Integers;
use crate::unit::Unit;
use crate::{Family, Stage};
use std::collections::BTreeMap;

const MAX_TARGETS: u32 = 8;

/// The targets that are read, each with the letter that starts the name of its kind of vector.
#[derive(Default)]
struct Targets<'a>(BTreeMap<usize, &'a str>);

impl<'a> Targets<'a> {
    fn load(&mut self, target: usize, kind: &'a str) -> String {
        self.0.insert(target, kind);
        format!("subpassLoad({PREFIX}gl_LastFragData{target})")
    }
}

pub fn read_targets(edits: &mut Edits<'_>, unit: &Unit<'_>, family: Family) -> Result<(), Refusal> {
    let code = edits.code;
    if unit.stage != Stage::Fragment || ![FETCH, ARM_FETCH].iter().any(|name| code.text.contains(name)) {
        return Ok(());
    }
    let mut targets = Targets::default();
    replace_built_ins(edits, &mut targets);
    start_outputs(edits, &mut targets)?;
    if family == Family::Vc4 && !targets.0.is_empty() {
        let is_read = |&index: &usize| code.at(index, 0).starts_with("gl_LastFrag") || code.at(index, 0) == "inout";
        let first = (0..code.tokens.len()).find(is_read).unwrap_or(0);
        return Err(Refusal::new(first, format!("VC4 has no framebuffer fetch; test for it with `#ifdef {FETCH}`")));
    }
    for (target, kind) in targets.0 {
        let layout = format!("layout(input_attachment_index = {target})");
        edits.add_before(0, &format!("{layout} uniform highp {kind}subpassInput {PREFIX}gl_LastFragData{target};"));
    }
    Ok(())
}

fn replace_built_ins(edits: &mut Edits<'_>, targets: &mut Targets<'_>) {
    let code = edits.code;
    // They may be declared again, for another precision.
    for declaration in code.globals() {
        if matches!(&declaration.variables[..], [only] if code.at(only.name, 0).starts_with("gl_LastFrag")) {
            edits.remove(declaration.tokens.start..declaration.tokens.end + 1);
        }
    }
    for index in 0..code.tokens.len() {
        let load = match (edits.spelling(index), code.literal_index(index)) {
            ("gl_LastFragColorARM", _) => targets.load(0, ""),
            ("gl_LastFragData", Some(target @ ..DRAW_BUFFERS)) => {
                edits.remove(index + 1..index + 4);
                targets.load(target, "")
            }
            ("gl_LastFragData", _) => {
                format!(
                    "vec4[]({})",
                    Vec::from_iter((0..DRAW_BUFFERS).map(|target| targets.load(target, ""))).join(", ")
                )
            }
            _ => continue,
        };
        edits.set(index, load);
    }
}

/// Makes each global `inout` an output that `main` starts by loading.
fn start_outputs<'a>(edits: &mut Edits<'a>, targets: &mut Targets<'a>) -> Result<(), Refusal> {
    let (code, mut loads) = (edits.code, String::new());
    let integers = Integers::new(code);
    for declaration in code.globals().filter(|declaration| code.is_qualified(declaration, "inout")) {
        let ty = code.at(declaration.ty, 0);
        let kind = ty.get(..1).filter(|letter| ["i", "u"].contains(letter)).unwrap_or_default();
        let location = code.layout(&declaration, "location").map_or(Some(0), |tokens| integers.value(tokens));
        for variable in &declaration.variables {
            let range = location.zip(integers.elements(&declaration, variable));
            let cause = "an `inout` variable's location and length must be plain numbers, within the colour targets";
            let (first, count) = range
                .filter(|&(first, count)| first.saturating_add(count) <= MAX_TARGETS)
                .ok_or_else(|| Refusal::new(variable.name, cause))?;
            let is_array = !variable.sizes.is_empty() || !declaration.sizes.is_empty();
            for element in 0..count {
                let index = if is_array { format!("[{element}]") } else { String::new() };
                let load = targets.load((first + element) as usize, kind);
                loads += &format!("{}{index} = {ty}({load});", code.at(variable.name, 0));
            }
        }
        declaration.qualifiers.filter(|&index| code.at(index, 0) == "inout").for_each(|index| edits.set(index, "out"));
    }
    let mains = code.functions().filter(|function| code.at(function.name, 0) == "main");
    match mains.filter_map(|main| main.body).next() {
        Some(body) => edits.add_after(body, &loads),
        None if loads.is_empty() => {}
        None => return Err(Refusal::new(0, "an `inout` variable must be declared in the file that has `main`")),
    }
    Ok(())
}
