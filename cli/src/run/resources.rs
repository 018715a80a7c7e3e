//! The buffers, images and push constants of a run, from the options that give them to those that show them.

use super::data::{self, Contents, Data, ResultFile};
use super::picture;
use super::report::Printed;
use anyhow::{Context, Result, anyhow, ensure};
use qpuc_compiler::{Binding, Field, Pipeline, Program, Resource, ResourceKind};
use qpuc_driver::{Bindings, Buffer, Driver, Image, Sampler};
use qpuc_runner::script::{self, DataType};
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

#[derive(clap::Args)]
pub struct ResourceArgs {
    /// Fill a buffer
    #[arg(long, value_name = "BINDING=DATA", value_parser = |text: &str| pair(text, Data::parse))]
    buffer: Vec<(String, Data)>,
    /// Append to the push constants
    #[arg(long, value_name = "DATA", value_parser = Data::parse)]
    push: Vec<Data>,
    /// Set a member of a buffer or of the push constants, by its name in the shader
    #[arg(long, value_name = "NAME=VALUE,...", value_parser = |text: &str| pair(text, |values| Ok(values.to_owned())))]
    set: Vec<(String, String)>,
    /// Give a sampled or storage image the pixels of a PNG file, or make it blank at a size
    #[arg(long, visible_alias = "image", value_name = "BINDING=FILE|WxH", value_parser = |text: &str| pair(text, picture::Source::parse))]
    texture: Vec<(String, picture::Source)>,
    /// How textures are sampled: nearest or linear, and repeat, mirror, clamp or border
    #[arg(long, value_name = "WORD,...", default_value = "linear,repeat", value_parser = |text: &str| script::sampler(&data::values(text)))]
    sampler: Sampler,
    /// Afterwards, print a buffer's member on a line, or the whole buffer as an array of a type
    #[arg(long, value_name = "NAME|BINDING=TYPE", value_parser = parse_print)]
    print: Vec<(String, Option<DataType>)>,
    /// Afterwards, write a buffer to a file, or an image to a PNG file
    #[arg(long, value_name = "BINDING=FILE", value_parser = |text: &str| pair(text, |path| Ok(PathBuf::from(path))))]
    save: Vec<(String, PathBuf)>,
}

pub fn pair<T>(text: &str, parse: impl Fn(&str) -> Result<T>) -> Result<(String, T)> {
    let (name, value) = text.split_once('=').context("it has no `=`")?;
    Ok((name.into(), parse(value)?))
}

fn parse_print(text: &str) -> Result<(String, Option<DataType>)> {
    if text.contains('=') { pair(text, |ty| Ok(Some(ty.parse()?))) } else { Ok((text.into(), None)) }
}

impl ResourceArgs {
    /// The files that `--save` names.
    pub fn saved(&self) -> impl Iterator<Item = &Path> {
        self.save.iter().map(|(_, path)| path.as_path())
    }
}

/// What a pipeline's shaders call their resources.
#[derive(Clone, Copy)]
pub struct Names<'a>(pub &'a Pipeline);

impl<'a> Names<'a> {
    fn resources(self) -> impl Iterator<Item = &'a Resource> {
        self.0.programs().iter().flat_map(Program::resources)
    }

    pub fn binding(self, text: &str) -> Result<Binding> {
        let (set, number) = text.split_once(':').unwrap_or(("0", text));
        if let (Ok(set), Ok(binding)) = (set.parse(), number.parse()) {
            return Ok(Binding { set, binding });
        }
        let named = self.resources().find(|resource| resource.name == text).map(|resource| resource.binding);
        named.ok_or_else(|| unknown("block or image", text, self.resources().map(|resource| resource.name.clone())))
    }

    /// A member by its name, alone or after its block's and a point. The binding is `None` for the push constants.
    fn field(self, name: &str) -> Result<(Option<Binding>, &'a Field)> {
        let pushed = self.0.programs().iter().flat_map(Program::push_constants).map(|field| (None, field));
        let in_blocks = self.resources().flat_map(|block| block.fields.iter().map(move |field| (Some(block), field)));
        let all: Vec<_> = pushed.chain(in_blocks).collect();
        let mut matches = all.iter().filter_map(|&(block, field)| {
            let is_it =
                field.name == name || block.is_some_and(|block| format!("{}.{}", block.name, field.name) == name);
            is_it.then_some((block.map(|block| block.binding), field))
        });
        let first =
            matches.next().ok_or_else(|| unknown("member", name, all.iter().map(|(_, field)| field.name.clone())))?;
        ensure!(matches.all(|other| other == first), "several blocks have a member `{name}`: write BLOCK.{name}");
        Ok(first)
    }
}

pub fn unknown(what: &str, name: &str, known: impl Iterator<Item = String>) -> anyhow::Error {
    let mut known: Vec<_> = known.filter(|name| !name.is_empty()).take(32).collect();
    known.sort();
    known.dedup();
    let known = if known.is_empty() { "none with a name".into() } else { known.join(", ") };
    anyhow!("the code uses no {what} `{name}`; it has {known}")
}

pub struct Resources<'a> {
    pub bindings: Bindings,
    args: &'a ResourceArgs,
    names: Names<'a>,
    buffers: BTreeMap<Binding, Buffer>,
    images: BTreeMap<Binding, Image>,
}

impl<'a> Resources<'a> {
    pub fn create(
        args: &'a ResourceArgs,
        pipeline: &'a Pipeline,
        parameters: &[(String, f32)],
        driver: &Driver,
    ) -> Result<Self> {
        let names = Names(pipeline);
        let mut contents = BTreeMap::<Option<Binding>, Vec<u8>>::new();
        for (binding, data) in &args.buffer {
            ensure!(
                contents.insert(Some(names.binding(binding)?), data.bytes()?).is_none(),
                "buffer {binding} is given twice"
            );
        }
        for data in &args.push {
            contents.entry(None).or_default().extend(data.bytes()?);
        }
        // OpenGL's depth range is the frame's, unless its whole buffer is given.
        let depth_range = [("gl_DepthRange.far", "1"), ("gl_DepthRange.diff", "1")].into_iter();
        let parameters = parameters.iter().map(|(name, value)| (name.as_str(), value.to_string()));
        let depth_range = depth_range.map(|(name, value)| (name, value.to_owned())).chain(parameters);
        let depth_range = depth_range.filter_map(|(name, value)| Some((names.field(name).ok()?, value)));
        let unfilled = Vec::from_iter(depth_range.filter(|((binding, _), _)| !contents.contains_key(binding)));
        for block in names.resources().filter(|block| block.fields.iter().any(|field| !field.initial.is_empty())) {
            contents.entry(Some(block.binding)).or_insert_with(|| block.initial_contents());
        }
        for ((binding, field), value) in unfilled {
            data::set(contents.entry(binding).or_default(), field, &value)?;
        }
        for (name, values) in &args.set {
            let (binding, field) = names.field(name)?;
            data::set(contents.entry(binding).or_default(), field, values).with_context(|| format!("--set {name}"))?;
        }
        // A buffer is at least as large as its block, and one whose block has a fixed size need not be given.
        for block in names
            .resources()
            .filter(|block| matches!(block.kind, ResourceKind::UniformBuffer | ResourceKind::StorageBuffer))
        {
            let is_fixed = block.fields.iter().all(|field| field.length != 0 && !field.name.contains("[0]."));
            let is_wanted = is_fixed || contents.contains_key(&Some(block.binding));
            if let Some(end) = block.fields.iter().map(data::end).max().filter(|_| is_wanted) {
                data::put(contents.entry(Some(block.binding)).or_default(), end, &[])?;
            }
        }
        let (buffers, images) = Default::default();
        let mut resources = Self { bindings: Bindings::new(), args, names, buffers, images };
        resources.create_images(driver)?;
        for (binding, bytes) in contents {
            let Some(binding) = binding else {
                resources.bindings.push(0, &bytes)?;
                continue;
            };
            let buffer = driver.create_buffer_with(&bytes)?;
            resources.bindings.bind(binding, buffer);
            resources.buffers.insert(binding, buffer);
        }
        Ok(resources)
    }

    fn create_images(&mut self, driver: &Driver) -> Result<()> {
        // These come first, as a texture may share a sampler's binding, and then brings both.
        for sampler in self.names.resources().filter(|resource| resource.kind == ResourceKind::Sampler) {
            self.bindings.bind(sampler.binding, self.args.sampler);
        }
        for (name, source) in &self.args.texture {
            let (binding, image) = (self.names.binding(name)?, source.create(driver)?);
            self.bindings.bind(binding, (image.clone(), self.args.sampler));
            ensure!(self.images.insert(binding, image).is_none(), "image {name} is given twice");
        }
        Ok(())
    }

    fn contents(&self, driver: &Driver, binding: Option<Binding>, name: &str) -> Result<Contents> {
        let buffer = *binding
            .and_then(|binding| self.buffers.get(&binding))
            .with_context(|| format!("no buffer is given for `{name}`"))?;
        Ok(Contents {
            bytes: driver.read(buffer, 0, buffer.size())?,
            undefined: driver.read_undefined(buffer, 0, buffer.size())?,
        })
    }

    fn whole(&self, driver: &Driver, name: &str) -> Result<Contents> {
        self.contents(driver, Some(self.names.binding(name)?), name)
    }

    /// What `--print` asks for, in order.
    pub fn printed(&self, driver: &Driver) -> Result<Vec<Printed<'a>>> {
        let numbers = |name: &str, ty: Option<DataType>| match ty {
            Some(ty) => Ok(self.whole(driver, name)?.as_array_of(ty)),
            None => self
                .names
                .field(name)
                .and_then(|(binding, field)| Ok(self.contents(driver, binding, name)?.field(field))),
        };
        self.args.print.iter().map(|(name, ty)| Ok(Printed { name, numbers: numbers(name, *ty)? })).collect()
    }

    /// Saves what was asked for, with the frame if there is one, or nothing if any of it cannot be had.
    pub fn save(&self, driver: &Driver, frame: Option<(&Path, ResultFile)>) -> Result<()> {
        let file = |name: &str| match self.images.get(&self.names.binding(name)?) {
            Some(image) => picture::encode(driver, image),
            None => self.whole(driver, name).map(Contents::into_file),
        };
        let saved = self.args.save.iter().map(|(name, path)| Ok((path.as_path(), file(name)?)));
        data::save(&saved.chain(frame.map(Ok)).collect::<Result<Vec<_>>>()?)
    }
}
