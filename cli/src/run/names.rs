//! What a pipeline's shaders call their resources, members and inputs.

use crate::support::declared::Declared;
use anyhow::{Result, anyhow, ensure};
use qpuc_compiler::{Binding, Field, Input, Pipeline, Program, Resource};
use std::collections::BTreeSet;

#[derive(Clone, Copy)]
pub struct Names<'a> {
    pub pipeline: &'a Pipeline,
    pub declared: &'a Declared,
}

/// A field, and its block unless it is one of the push constants.
#[derive(Clone, Copy)]
pub struct Member<'a> {
    pub block: Option<&'a Resource>,
    pub field: &'a Field,
}

impl Member<'_> {
    pub fn binding(self) -> Option<Binding> {
        self.block.map(|block| block.binding)
    }

    /// What it has in common with itself in another stage, and with no other member.
    pub fn place(self) -> (Option<Binding>, u32) {
        (self.binding(), self.field.offset)
    }
}

impl<'a> Names<'a> {
    pub fn resources(self) -> impl Iterator<Item = &'a Resource> {
        self.pipeline.programs().iter().flat_map(Program::resources)
    }

    pub fn members(self) -> impl Iterator<Item = Member<'a>> {
        let pushed = self.pipeline.programs().iter().flat_map(Program::push_constants);
        let of = |block: &'a Resource| block.fields.iter().map(move |field| Member { block: Some(block), field });
        pushed.map(|field| Member { block: None, field }).chain(self.resources().flat_map(of))
    }

    /// Those of the first stage, which nothing in the pipeline feeds.
    pub fn inputs(self) -> &'a [Input] {
        self.pipeline.programs().first().map_or(&[], Program::inputs)
    }

    fn in_code(self) -> impl Iterator<Item = &'a str> {
        let inputs = self.pipeline.programs().iter().flat_map(Program::inputs).map(|input| &input.name);
        let members = self.members().filter(move |&member| !self.stands_for_sampler(member)).map(|it| &it.field.name);
        self.resources().map(|resource| &resource.name).chain(members).chain(inputs).map(String::as_str)
    }

    pub fn has(self, name: &str) -> bool {
        self.declared.names.contains(name) || self.in_code().any(|own| own == name)
    }

    /// A sampler that was lifted out of a structure leaves a member behind.
    fn stands_for_sampler(self, member: Member<'_>) -> bool {
        member.field.name.contains('.') && self.declared.names.contains(&without_indices(&member.field.name))
    }

    /// Whether its value can matter.
    pub fn is_read(self, member: Member<'_>) -> bool {
        let outermost = words(&member.field.name).next().unwrap_or_default();
        !self.declared.is_unread(outermost, member.binding()) && !self.stands_for_sampler(member)
    }

    /// Whether the source has this name, and the code has no use for it or for anything that it is part of.
    pub fn is_dropped(self, name: &str) -> bool {
        let (declared, whole) = (&self.declared.names, without_indices(name));
        let Some(first) = words(name).next() else { return false };
        let head = if declared.contains(&whole) { &whole } else { first };
        let has_head = |own: &str| format!(".{}.", without_indices(own)).contains(&format!(".{head}."));
        (declared.contains(&whole) || words(name).all(|word| declared.contains(word)))
            && !self.in_code().any(has_head)
            && !self.members().any(|member| self.declared.names_block(head, member.binding()))
    }

    pub fn binding(self, text: &str) -> Result<Binding> {
        let (set, number) = text.split_once(':').unwrap_or(("0", text));
        if let (Ok(set), Ok(binding)) = (set.parse(), number.parse()) {
            return Ok(Binding { set, binding });
        }
        let named = self.resources().find(|resource| resource.name == text);
        let named = named.or_else(|| self.resources().find(|it| self.declared.names_block(text, Some(it.binding))));
        let named = named.map(|resource| resource.binding);
        named.ok_or_else(|| unknown("block or image", text, self.resources().map(|resource| resource.name.clone())))
    }

    /// A member by its name, alone or after a point and the name of its block or of the block's instance.
    pub fn member(self, name: &str) -> Result<Member<'a>> {
        let (block, rest) = name.split_once('.').unwrap_or_default();
        let is_in_block = |member: &Member<'_>| {
            member.block.is_some_and(|own| own.name == block) || self.declared.names_block(block, member.binding())
        };
        let mut matches = self
            .members()
            .filter(|member| member.field.name == name || member.field.name == rest && is_in_block(member));
        let inputs = self.inputs().iter().map(|input| input.name.clone());
        let known = self.members().map(|member| member.field.name.clone()).chain(inputs);
        let first = matches.next().ok_or_else(|| unknown("member", name, known))?;
        let own = &first.field.name;
        let is_alone = matches.all(|other| (other.binding(), other.field) == (first.binding(), first.field));
        ensure!(is_alone, "several blocks have a member `{own}`: write BLOCK.{own}");
        Ok(first)
    }
}

/// The identifiers of a name such as `lights[2].colour`.
fn words(name: &str) -> impl Iterator<Item = &str> {
    name.split(['.', '[', ']']).filter(|word| word.starts_with(|first: char| !first.is_ascii_digit()))
}

fn without_indices(name: &str) -> String {
    Vec::from_iter(words(name)).join(".")
}

/// The array and the element of a name with one index, such as `maps[1]` or `decals[1].image`.
pub fn split_index(name: &str) -> Option<(String, u32)> {
    let (before, rest) = name.split_once('[')?;
    let (index, after) = rest.split_once(']').filter(|(_, after)| !after.contains('['))?;
    Some(([before, after].concat(), index.parse().ok()?))
}

/// A fragment shader's `gl_Color` is linked as `gl_FrontColor`.
pub fn is_called(input: &Input, name: &str) -> bool {
    input.name == name || input.name == name.replace("gl_", "gl_Front")
}

pub fn unknown(what: &str, name: &str, known: impl Iterator<Item = String>) -> anyhow::Error {
    let known = BTreeSet::from_iter(known.filter(|name| !name.is_empty()));
    let known = if known.is_empty() { "none with a name".into() } else { list(known) };
    anyhow!("the code uses no {what} `{name}`; it has {known}")
}

/// The first few of these, for a message.
pub fn list(names: impl IntoIterator<Item = String>) -> String {
    const SHOWN: usize = 32;
    let names = Vec::from_iter(names);
    match names.split_at_checked(SHOWN) {
        Some((shown, rest @ [_, ..])) => format!("{} and {} more", shown.join(", "), rest.len()),
        _ => names.join(", "),
    }
}
