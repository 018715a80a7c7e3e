//! The images of a run, and how they are sampled.

use super::host::Host;
use super::names::{Names, split_index};
use super::picture::{Picture, Source};
use crate::support::output;
use anyhow::{Context, Result, ensure};
use qpuc_compiler::{Binding, Descriptor, Resource, ResourceKind};
use qpuc_driver::{Bindings, Driver, Image, Sampler};
use qpuc_runner::script;
use std::collections::{BTreeMap, BTreeSet};

/// One `--texture`. Without a name it is for every texture that no other gives.
#[derive(Clone)]
pub struct Given {
    name: Option<String>,
    source: Source,
}

impl Given {
    pub fn parse(text: &str) -> Result<Self> {
        let (name, source) = text.split_once('=').map_or((None, text), |(name, source)| (Some(name.into()), source));
        Ok(Self { name, source: Source::parse(source)? })
    }
}

/// A word of `--sampler`.
pub fn parse_word(word: &str) -> Result<String> {
    sampler(&[word.trim()]).map(|_| word.trim().into())
}

/// Also says whether textures get mipmaps. Levels are blended if texels are.
fn sampler(words: &[&str]) -> Result<(Sampler, bool)> {
    let has_levels = words.iter().rfind(|word| matches!(**word, "nomip" | "miplinear")) != Some(&"nomip");
    let mut sampler = script::sampler(&Vec::from_iter(words.iter().copied().filter(|&word| word != "nomip")))?;
    sampler.mip_linear |= sampler.minify_linear;
    Ok((sampler, has_levels))
}

#[derive(Default)]
pub struct Textures {
    pub images: BTreeMap<Binding, Image>,
    /// By name, starting with those that were given.
    pub sizes: Vec<(String, [u32; 2])>,
}

impl Textures {
    pub fn create(
        (given, words): (&[Given], &[String]),
        names: Names<'_>,
        host: Host,
        driver: &Driver,
        bindings: &mut Bindings,
    ) -> Result<Self> {
        let words = host.sampler().iter().copied().chain(words.iter().map(String::as_str));
        let (sampler, has_levels) = sampler(&Vec::from_iter(words))?;
        // These come first, as a texture may share a sampler's binding, and then brings both.
        for resource in names.resources().filter(|resource| resource.kind == ResourceKind::Sampler) {
            bindings.bind(resource.binding, sampler);
        }
        let pictures = given.iter().map(|given| given.source.read()).collect::<Result<Vec<_>>>()?;
        let (mut textures, mut chosen) = (Self::default(), BTreeMap::new());
        for (Given { name, .. }, picture) in given.iter().zip(&pictures) {
            textures.sizes.push((name.clone().unwrap_or_else(|| "texture".into()), picture.size));
            if let Some(name) = name.as_ref().filter(|name| !names.is_dropped(name)) {
                let place = place(names, name)?;
                ensure!(chosen.insert(place, picture).is_none(), "image {name} is given twice");
            }
        }
        let for_all = given.iter().rposition(|given| given.name.is_none()).map(|index| &pictures[index]);
        let sampled = names.resources().filter(|resource| is_sampled(resource)).map(|resource| resource.binding);
        for binding in BTreeSet::from_iter(sampled.chain(chosen.keys().map(|&(binding, _)| binding))) {
            let users = Vec::from_iter(names.resources().filter(|resource| resource.binding == binding));
            let name = users.iter().find(|user| is_sampled(user)).map_or("", |user| &user.name);
            let has_levels = has_levels && users.iter().all(|user| user.kind != ResourceKind::StorageImage);
            let upload = |picture: Picture| {
                let picture = if host.turns_textures() { picture.upside_down() } else { picture };
                picture.upload(driver, has_levels, names.declared.dimensions.get(&binding).copied())
            };
            let whole = chosen.get(&(binding, None)).copied().or(for_all);
            let (whole, mut shared) = (whole.or(pictures.first().filter(|_| host.is_other_frame(name))), None::<Image>);
            for element in 0..users.iter().map(|user| user.count).fold(1, u32::max) {
                let image = match (chosen.get(&(binding, Some(element))), shared.clone()) {
                    (Some(&own), _) => upload(own.clone())?,
                    (None, Some(image)) => image,
                    (None, None) => {
                        let picture = whole.cloned().map_or_else(|| blank(host, name, binding), Ok)?;
                        shared.insert(upload(picture)?).clone()
                    }
                };
                bindings.bind_element(Descriptor { binding, element }, (image.clone(), sampler));
                textures.images.entry(binding).or_insert(image);
            }
            let [width, height, _] = textures.images[&binding].info().size;
            textures.sizes.extend((!name.is_empty()).then(|| (name.into(), [width, height])));
        }
        Ok(textures)
    }
}

/// A binding, and one of its elements unless the name is for them all.
fn place(names: Names<'_>, name: &str) -> Result<(Binding, Option<u32>)> {
    let Some((array, element)) = split_index(name) else { return Ok((names.binding(name)?, None)) };
    let binding = names.binding(&array)?;
    let exists = names.resources().any(|resource| resource.binding == binding && element < resource.count);
    ensure!(exists, "`{array}` has no element {element}");
    Ok((binding, Some(element)))
}

fn is_sampled(resource: &Resource) -> bool {
    matches!(resource.kind, ResourceKind::SampledImage | ResourceKind::CombinedImageSampler)
}

fn blank(host: Host, name: &str, Binding { set, binding }: Binding) -> Result<Picture> {
    let colour = host.blank(name).with_context(|| {
        let name = if name.is_empty() { format!("{set}:{binding}") } else { name.into() };
        format!("binding {binding} of set {set} needs an image; give --texture {name}=FILE")
    })?;
    output::note(format_args!("note: left blank, as no --texture gives it: {name}"));
    Ok(Picture { size: [1, 1], pixels: vec![colour] })
}
