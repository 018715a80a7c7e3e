//! What a pipeline's shaders call their resources, members and inputs.

use anyhow::{Result, anyhow, ensure};
use qpuc_compiler::{Binding, Field, Input, Pipeline, Program, Resource};
use std::collections::BTreeSet;

#[derive(Clone, Copy)]
pub struct Names<'a> {
    pub pipeline: &'a Pipeline,
    /// The names in the sources, whether or not the code has a use for them. A program object has none.
    pub declared: &'a BTreeSet<String>,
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
        let members = self.members().map(|member| &member.field.name);
        self.resources().map(|resource| &resource.name).chain(members).chain(inputs).map(String::as_str)
    }

    pub fn has(self, name: &str) -> bool {
        self.declared.contains(name) || self.in_code().any(|own| own == name)
    }

    /// Whether the source has this name, and the code has no use for it.
    pub fn is_dropped(self, name: &str) -> bool {
        let last = words(name).last();
        last.is_some()
            && words(name).all(|word| self.declared.contains(word))
            && self.in_code().all(|own| words(own).last() != last)
    }

    pub fn binding(self, text: &str) -> Result<Binding> {
        let (set, number) = text.split_once(':').unwrap_or(("0", text));
        if let (Ok(set), Ok(binding)) = (set.parse(), number.parse()) {
            return Ok(Binding { set, binding });
        }
        let named = self.resources().find(|resource| resource.name == text).map(|resource| resource.binding);
        named.ok_or_else(|| unknown("block or image", text, self.resources().map(|resource| resource.name.clone())))
    }

    /// A member by its name, alone or after a point and the name of its block or of the block's instance.
    pub fn member(self, name: &str) -> Result<Member<'a>> {
        let (block, rest) = name.split_once('.').unwrap_or_default();
        let is_in_block = |member: &Member<'_>| member.block.is_some_and(|own| own.name == block);
        let is_instance = self.declared.contains(block) && self.in_code().all(|own| words(own).next() != Some(block));
        let mut matches = self.members().filter(|member| {
            member.field.name == name || member.field.name == rest && (is_instance || is_in_block(member))
        });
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
