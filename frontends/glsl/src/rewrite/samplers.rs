//! Lifts samplers and images out of structures, which SPIR-V cannot keep them in.
//!
//! Each becomes a variable of its own, with the dimensions of every array on the way to it, and leaves an `int` behind.
//! A parameter of such a structure is followed by one for each of its samplers.
//!
//!     struct Decal { sampler2D image; vec3 tint; };      struct Decal { int image; vec3 tint; };
//!     uniform Decal decals[2];                       =>  uniform Decal decals[2]; uniform sampler2D decals.image[2];
//!     texture(decals[i].image, uv) + shade(decals[0])    texture(decals.image[i], uv) + shade(decals[0], decals.image[0])

use super::Refusal;
use crate::code::Code;
use crate::declaration::{Declaration, Variable};
use crate::edits::Edits;
use crate::token::is_word;
use crate::words;
use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

/// Stands for the point in a lifted name, until modules and messages get that back.
pub const POINT: &str = "qpucPoint_";
const ANCHOR: &str = "qpucAnchor";
/// Each variable and argument repeats its structure's samplers, so a short text could otherwise become a huge one.
const MAX_LIFTED: usize = 16_384;

/// A sampler within a structure.
#[derive(Clone)]
struct Leaf {
    /// The members that lead to it, each after a [`POINT`].
    path: String,
    /// With its qualifiers.
    ty: String,
    sizes: String,
}

struct Lifter<'a, 'e> {
    code: &'a Code<'a>,
    edits: &'e mut Edits<'a>,
    /// The structures that hold samplers.
    structures: BTreeMap<&'a str, Vec<Leaf>>,
    /// For the token that declares a variable of such a structure, that structure.
    holders: BTreeMap<usize, &'a str>,
    /// The functions that take one.
    takers: BTreeSet<&'a str>,
    lifted: usize,
}

pub fn lift(edits: &mut Edits<'_>) -> Result<(), Refusal> {
    let code = edits.code;
    let (structures, holders, takers) = Default::default();
    let mut lifter = Lifter { code, edits, structures, holders, takers, lifted: 0 };
    for declaration in code.globals() {
        lifter.define(&declaration)?;
        for variable in declaration.variables.iter().filter(|_| code.is_qualified(&declaration, "uniform")) {
            for lifted in lifter.declare(&declaration, variable)? {
                lifter.edits.add_after(declaration.tokens.end, &format!(" uniform {lifted};"));
            }
        }
    }
    if lifter.structures.is_empty() {
        return Ok(());
    }
    lifter.add_parameters()?;
    lifter.replace_uses()
}

impl<'a> Lifter<'a, '_> {
    /// Notes the samplers of the structure that this defines, if it does, and takes them out.
    fn define(&mut self, declaration: &Declaration) -> Result<(), Refusal> {
        let code = self.code;
        let is_structure = code.at(declaration.qualifiers.end, 0) == "struct";
        let Some(members) = declaration.members.clone().filter(|_| is_structure) else { return Ok(()) };
        let mut leaves = Vec::new();
        for member in code.declarations(members) {
            self.define(&member)?;
            let inner = if words::is_opaque(code.at(member.ty, 0)) {
                self.edits.remove(member.qualifiers.clone());
                self.edits.set(member.ty, "highp int");
                let ty = code.on_one_line(member.tokens.start..member.ty + 1);
                vec![Leaf { path: String::new(), ty, sizes: String::new() }]
            } else {
                self.structures.get(type_name(code, &member)).cloned().unwrap_or_default()
            };
            for variable in &member.variables {
                self.count(inner.len(), variable.name)?;
                let (name, sizes) = (code.at(variable.name, 0), self.sizes(&member, variable));
                leaves.extend(inner.iter().map(|leaf| Leaf {
                    path: format!("{POINT}{name}{}", leaf.path),
                    ty: leaf.ty.clone(),
                    sizes: format!("{sizes}{}", leaf.sizes),
                }));
            }
        }
        self.structures.extend((!leaves.is_empty()).then_some((type_name(code, declaration), leaves)));
        Ok(())
    }

    fn sizes(&self, declaration: &Declaration, variable: &Variable) -> String {
        [&variable.sizes, &declaration.sizes].map(|sizes| self.code.on_one_line(sizes.clone())).concat()
    }

    fn count(&mut self, samplers: usize, token: usize) -> Result<(), Refusal> {
        self.lifted += samplers;
        if self.lifted <= MAX_LIFTED {
            return Ok(());
        }
        Err(Refusal::new(token, format!("the samplers in structures exceed the limit of {MAX_LIFTED}")))
    }

    /// The declarations of a variable's samplers.
    fn declare(&mut self, declaration: &Declaration, variable: &Variable) -> Result<Vec<String>, Refusal> {
        let (structure, name) = (type_name(self.code, declaration), self.code.at(variable.name, 0));
        let Some(leaves) = self.structures.get(structure) else { return Ok(Vec::new()) };
        let outer = self.sizes(declaration, variable);
        let all =
            Vec::from_iter(leaves.iter().map(|Leaf { path, ty, sizes }| format!("{ty} {name}{path}{outer}{sizes}")));
        self.holders.insert(variable.name, structure);
        self.count(all.len(), variable.name)?;
        Ok(all)
    }

    fn add_parameters(&mut self) -> Result<(), Refusal> {
        let code = self.code;
        for function in code.functions() {
            for parameter in &function.parameters {
                // A prototype may leave out the name, and the type's will do.
                let unnamed = Variable { name: parameter.ty, sizes: 0..0, value: None };
                for lifted in self.declare(parameter, parameter.variables.first().unwrap_or(&unnamed))? {
                    self.edits.add_after(parameter.tokens.end - 1, &format!(", {lifted}"));
                    self.takers.insert(code.at(function.name, 0));
                }
                self.holders.remove(&parameter.ty);
            }
        }
        Ok(())
    }

    /// Follows the scopes, since a name may be a holder in one and something else in another.
    fn replace_uses(&mut self) -> Result<(), Refusal> {
        let code = self.code;
        let function_ends = code
            .functions()
            .map(|function| (function.name + 1, code.closing[function.body.unwrap_or(function.name + 1)]));
        let function_ends = BTreeMap::from_iter(function_ends);
        // For each name its declarations, innermost last, with the token at which each one's scope ends.
        let (mut meanings, mut scope_ends) = (BTreeMap::<&str, Vec<(usize, Option<&str>)>>::new(), Vec::new());
        for (index, token) in code.tokens.iter().enumerate() {
            scope_ends.extend(function_ends.get(&index).copied().or((token.text == "{").then(|| code.closing[index])));
            while scope_ends.pop_if(|end| *end <= index).is_some() {}
            if !is_word(token.text) || code.at(index, -1) == "." {
                continue;
            }
            let meanings = meanings.entry(token.text).or_default();
            while meanings.pop_if(|(end, _)| *end < index).is_some() {}
            if self.holders.contains_key(&index) || code.declares(index) {
                meanings.push((scope_ends.last().copied().unwrap_or(usize::MAX), self.holders.get(&index).copied()));
            } else if let Some(&(_, Some(structure))) = meanings.last() {
                self.replace_use(index, structure)?;
            }
        }
        Ok(())
    }

    fn replace_use(&mut self, name: usize, structure: &str) -> Result<(), Refusal> {
        let (code, leaves) = (self.code, &self.structures[structure]);
        let (mut end, mut path, mut points, mut indices) = (name + 1, String::new(), Vec::new(), Vec::new());
        while !leaves.iter().any(|leaf| leaf.path == path) {
            let start = end;
            match code.at(start, 0) {
                "[" => {
                    end = code.closing[start] + 1;
                    indices.push(start..end);
                }
                "." => {
                    end += 2;
                    path.extend([POINT, code.at(start, 1)]);
                    points.push(start);
                }
                _ => return self.add_arguments(name..end, structure, &path, &indices),
            }
        }
        self.edits.add_after(name, &path);
        points.into_iter().for_each(|point| self.edits.remove(point..point + 2));
        Ok(())
    }

    /// Passes the samplers along with a structure, if these tokens are an argument that holds some.
    fn add_arguments(
        &mut self,
        tokens: Range<usize>,
        structure: &str,
        path: &str,
        indices: &[Range<usize>],
    ) -> Result<(), Refusal> {
        let code = self.code;
        let is_argument = matches!((code.at(tokens.start, -1), code.at(tokens.end, 0)), ("(" | ",", ")" | ","))
            && code.enclosing[tokens.start].is_some_and(|opening| self.takers.contains(code.at(opening, -1)));
        let start = format!("{path}{POINT}");
        let within = self.structures[structure].iter().filter(|leaf| is_argument && leaf.path.starts_with(&start));
        let name = code.at(tokens.start, 0);
        let repeated = String::from_iter(indices.iter().map(|tokens| code.on_one_line(tokens.clone())));
        let arguments = Vec::from_iter(within.map(|leaf| format!(", {name}{}{repeated}", leaf.path)));
        let may_have_effect = |index| match [0, 1].map(|offset| code.at(index, offset)) {
            [word, "("] => is_word(word) && !matches!(word, "int" | "uint" | "min" | "max" | "clamp"),
            marks => matches!(marks, ["=", _] | ["+", "+"] | ["-", "-"]),
        };
        if !arguments.is_empty() && indices.iter().cloned().flatten().any(may_have_effect) {
            let cause =
                "an argument that holds samplers may not have a call or an assignment in its index; compute it first";
            return Err(Refusal::new(tokens.start, cause));
        }
        self.edits.add_after(tokens.end - 1, &arguments.concat());
        self.count(arguments.len(), tokens.start)
    }
}

/// Under its relaxed rules glslang takes an argument such as `maps[1]`, where `maps` is a parameter, for a sampler of a
/// structure, and passes a new uniform in its place. It leaves the argument alone if the last sampler that it names is a
/// uniform, so the index becomes `(anchor, 1)`. Nothing reads that uniform.
pub fn anchor_elements_of_parameters(edits: &mut Edits<'_>) {
    let (code, mut is_needed) = (edits.code, false);
    for function in code.functions() {
        let opaque = function.parameters.iter().filter(|parameter| words::is_opaque(code.at(parameter.ty, 0)));
        let names = BTreeSet::from_iter(opaque.flat_map(|it| &it.variables).map(|it| code.at(it.name, 0)));
        for index in function.body.map_or(0..0, |body| body..code.closing[body]) {
            if code.at(index, 1) == "["
                && names.contains(code.at(index, 0))
                && code.at(index, -1) != "."
                && !code.declares(index)
            {
                edits.add_after(index + 1, &format!("({ANCHOR}, "));
                edits.add_before(code.closing[index + 1], ")");
                is_needed = true;
            }
        }
    }
    if is_needed {
        edits.add_before(0, &format!("uniform lowp sampler2D {ANCHOR};"));
    }
}

/// A structure with no name goes by its whole definition.
fn type_name<'a>(code: &Code<'a>, declaration: &Declaration) -> &'a str {
    match code.at(declaration.ty, 0) {
        "struct" => &code.text[code.span(declaration.ty..declaration.sizes.start)],
        name => name,
    }
}
