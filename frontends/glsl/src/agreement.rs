//! What OpenGL's linker asks of a pipeline's stages, and glslang does not under Vulkan's rules.

use crate::code::Code;
use crate::declaration::{Block, Declaration};
use crate::integers::Integers;
use crate::rewrite::Refusal;
use crate::unit::{Text, Unit};
use crate::{Error, Stage};
use std::collections::BTreeMap;

/// `texts` are as they were written.
pub fn check(texts: &[Text<'_>]) -> Result<(), Error> {
    let mut units = Vec::from_iter(texts.iter().map(|text| (text.unit, Code::new(&text.code))));
    units.sort_by_key(|(unit, _)| unit.stage);
    let mut seen = Seen::default();
    for (unit, code) in &units {
        let checked = seen.interpolations(unit, code).and(seen.packings(code)).and(seen.locations(code));
        checked.map_err(|Refusal { token, cause }| unit.refuse(code, token, &cause))?;
    }
    Ok(())
}

/// What the units so far have declared.
#[derive(Default)]
struct Seen<'a> {
    /// Of the outputs of the last stage that has each name, which follows that of its block if it is in one.
    interpolations: BTreeMap<(Option<&'a str>, &'a str), &'static str>,
    /// By the block's kind and name.
    packings: BTreeMap<(&'static str, &'a str), &'a str>,
    locations: BTreeMap<&'a str, u32>,
    /// By a uniform's first location, its name and the location after its last.
    occupied: BTreeMap<u32, (&'a str, u32)>,
}

impl<'a> Seen<'a> {
    /// From 4.40 the fragment shader's word alone counts. Varyings with a location are not matched by name.
    fn interpolations(&mut self, unit: &Unit<'_>, code: &Code<'a>) -> Result<(), Refusal> {
        let is_fragment = unit.stage == Stage::Fragment;
        let is_varying = |it: &Declaration| {
            ["varying", if is_fragment { "in" } else { "out" }].iter().any(|word| code.is_qualified(it, word))
        };
        for outer in code.globals().filter(|it| code.layout(it, "location").is_none() && is_varying(it)) {
            let members = outer.members.clone().map(|members| Vec::from_iter(code.declarations(members)));
            let block = members.is_some().then(|| code.at(outer.ty, 0));
            for declaration in members.as_deref().unwrap_or(std::slice::from_ref(&outer)) {
                let has = |word: &&str| code.is_qualified(declaration, word) || code.is_qualified(&outer, word);
                let own = ["flat", "noperspective"].into_iter().find(has).unwrap_or("smooth");
                for variable in &declaration.variables {
                    let name = code.at(variable.name, 0);
                    let earlier = self.interpolations.insert((block, name), own).filter(|&earlier| earlier != own);
                    if let Some(earlier) = earlier.filter(|_| is_fragment && unit.version.number < 440) {
                        let cause =
                            format!("the interpolation of `{name}` is {own} here, but {earlier} in the stage before");
                        return Err(Refusal::new(variable.name, cause));
                    }
                }
            }
        }
        Ok(())
    }

    fn packings(&mut self, code: &Code<'a>) -> Result<(), Refusal> {
        for Block { declaration, kind, packing } in code.blocks() {
            let (name, own) = (code.at(declaration.ty, 0), packing.unwrap_or("shared"));
            if let Some(other) = self.packings.insert((kind, name), own).filter(|&other| other != own) {
                let cause = format!("the layout of the block `{name}` is {own} here, but {other} in another shader");
                return Err(Refusal::new(declaration.ty, cause));
            }
        }
        Ok(())
    }

    fn locations(&mut self, code: &Code<'a>) -> Result<(), Refusal> {
        let (integers, mut structures) = (Integers::new(code), BTreeMap::new());
        for declaration in code.globals() {
            let each = count_locations(code, &integers, &declaration, &mut structures);
            let tokens = code.layout(&declaration, "location").filter(|_| code.is_qualified(&declaration, "uniform"));
            let Some(first) = tokens.and_then(|tokens| integers.value(tokens)) else { continue };
            let Some(variable) = declaration.variables.first() else { continue };
            let name = code.at(variable.name, 0);
            let end = first.saturating_add(each.saturating_mul(integers.elements(&declaration, variable).unwrap_or(1)));
            let overlap =
                self.occupied.range(..end).next_back().filter(|(_, other)| other.1 > first && other.0 != name);
            let cause = match (self.locations.insert(name, first), overlap) {
                (Some(other), _) if other != first => {
                    format!("`{name}` has location {first} here, but {other} elsewhere")
                }
                (_, Some((&start, (other, _)))) => {
                    format!("`{name}` and `{other}` both have location {}", start.max(first))
                }
                _ if code.at(declaration.ty, 0) == "atomic_uint" => "an atomic counter cannot have a location".into(),
                _ => {
                    self.occupied.insert(first, (name, end));
                    continue;
                }
            };
            return Err(Refusal::new(variable.name, cause));
        }
        Ok(())
    }
}

/// How many uniform locations the declaration's type takes. If it defines a structure, that is added to `structures`.
fn count_locations<'a>(
    code: &Code<'a>,
    integers: &Integers<'_>,
    declaration: &Declaration,
    structures: &mut BTreeMap<&'a str, u32>,
) -> u32 {
    let name = code.at(declaration.ty, 0);
    let Some(members) = declaration.members.clone() else { return structures.get(name).copied().unwrap_or(1) };
    let mut count = 0u32;
    for member in code.declarations(members) {
        let each = count_locations(code, integers, &member, structures);
        let lengths = member.variables.iter().map(|variable| integers.elements(&member, variable).unwrap_or(1));
        count = lengths.fold(count, |count, length| count.saturating_add(each.saturating_mul(length)));
    }
    structures.insert(name, count);
    count
}
