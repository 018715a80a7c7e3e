//! The buffers, images and push constants of a run, from the options that give them to those that show them.

use super::buffers::Buffers;
use super::data::{self, Contents, Data, ResultFile};
use super::host::Host;
use super::names::{Names, is_called};
use super::report::Printed;
use super::textures::{self, Textures};
use super::{npy, picture};
use anyhow::{Context, Result, bail, ensure};
use qpuc_compiler::{Binding, Program, ProgramStage};
use qpuc_driver::{Bindings, Buffer, Driver, Image};
use qpuc_runner::script::DataType;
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
    /// Set a uniform, a member of a buffer or an input of the first stage, by its name in the shader
    #[arg(long, value_name = "NAME=VALUE,...|@FILE.npy", value_parser = |text: &str| pair(text, |values| Ok(values.to_owned())))]
    set: Vec<(String, String)>,
    /// Give an image the pixels of a PNG or JPEG file, or make it blank at a size. With no binding, it is for every texture
    #[arg(long, visible_alias = "image", value_name = "[BINDING=]FILE|WxH", value_parser = textures::Given::parse)]
    texture: Vec<textures::Given>,
    /// How textures are sampled: nearest or linear; repeat, mirror, clamp or border; nomip or miplinear
    /// [default: linear,repeat, or as RetroArch or raylib do]
    #[arg(long, value_name = "WORD,...", value_delimiter = ',', value_parser = textures::parse_word)]
    sampler: Vec<String>,
    /// Afterwards, print a buffer's member on a line, or the whole buffer as an array of a type
    #[arg(long, value_name = "NAME|BINDING=TYPE", value_parser = parse_print)]
    print: Vec<(String, Option<DataType>)>,
    /// Afterwards, write a buffer to a file, a buffer or a member to a .npy file, or an image to a PNG file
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

pub struct Resources<'a> {
    pub bindings: Bindings,
    pub names: Names<'a>,
    pub host: Host,
    /// What `--set` gives to inputs of the first stage.
    pub inputs: Vec<&'a (String, String)>,
    args: &'a ResourceArgs,
    buffers: BTreeMap<Binding, Buffer>,
    shapes: BTreeMap<(Option<Binding>, u32), Vec<u64>>,
    images: BTreeMap<Binding, Image>,
}

impl<'a> Resources<'a> {
    pub fn create(
        args: &'a ResourceArgs,
        names: Names<'a>,
        mut host: Host,
        parameters: &[(String, f32)],
        driver: &Driver,
    ) -> Result<Self> {
        let (mut bindings, mut inputs, mut buffers) = (Bindings::new(), Vec::new(), BTreeMap::new());
        let mut given = Buffers::given(names, &args.buffer, &args.push)?;
        let Textures { images, sizes } =
            Textures::create((&args.texture, &args.sampler), names, host, driver, &mut bindings)?;
        given.fill_in(host, &sizes, parameters)?;
        let is_parameter = |name: &str| parameters.iter().any(|(own, _)| own == name);
        for setting @ (name, values) in &args.set {
            if given.set_part(name, values).with_context(|| format!("--set {name}"))? {
                continue;
            }
            match names.member(name) {
                Ok(member) => given.set(member, values).with_context(|| format!("--set {name}"))?,
                Err(_) if names.inputs().iter().any(|input| is_called(input, name)) => inputs.push(setting),
                Err(_) if names.is_dropped(name) || is_parameter(name) && !names.has(name) => {}
                Err(error) => {
                    let mut fed = names.pipeline.programs().iter().flat_map(Program::inputs);
                    ensure!(
                        fed.all(|input| !is_called(input, name)),
                        "--set {name}: the stage before gives this input"
                    );
                    return Err(error);
                }
            }
        }
        let has_vertices = names.pipeline.program(ProgramStage::Vertex).is_some();
        host.has_unit_positions = has_vertices && given.has_unit_positions();
        given.complete()?;
        given.report_zeros();
        for (binding, bytes) in given.contents {
            let Some(binding) = binding else {
                bindings.push(0, &bytes)?;
                continue;
            };
            let buffer = driver.create_buffer_with(&bytes)?;
            bindings.bind(binding, buffer);
            buffers.insert(binding, buffer);
        }
        Ok(Self { bindings, names, host, inputs, args, buffers, shapes: given.shapes, images })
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
            None => {
                self.names.member(name).and_then(|it| Ok(self.contents(driver, it.binding(), name)?.field(it.field)))
            }
        };
        self.args.print.iter().map(|(name, ty)| Ok(Printed { name, numbers: numbers(name, *ty)? })).collect()
    }

    /// A buffer, or else a member, as a NumPy file.
    fn array(&self, driver: &Driver, name: &str) -> Result<ResultFile> {
        let shape = |place| self.shapes.get(&place).map(Vec::as_slice);
        let Ok(binding) = self.names.binding(name).map(Some) else {
            let member = self.names.member(name)?;
            return npy::of_field(&self.contents(driver, member.binding(), name)?, member.field, shape(member.place()));
        };
        let fields = self.names.members().filter(|member| member.binding() == binding).map(|member| member.field);
        npy::of_block(self.contents(driver, binding, name)?, &Vec::from_iter(fields), shape((binding, 0)))
    }

    /// Saves what was asked for, with the frame if there is one, or nothing if any of it cannot be had.
    pub fn save(&self, driver: &Driver, frame: Option<(&Path, ResultFile)>) -> Result<()> {
        let file = |name: &str, path| match self.names.binding(name).ok().and_then(|it| self.images.get(&it)) {
            Some(_) if npy::is_named(path) => bail!("--save {name}: an image is saved as a PNG file"),
            Some(image) => picture::encode(driver, image, self.host.turns_textures()),
            None if npy::is_named(path) => self.array(driver, name),
            None => self.whole(driver, name).map(Contents::into_file),
        };
        let saved = self.args.save.iter().map(|(name, path)| Ok((path.as_path(), file(name, path)?)));
        data::save(&saved.chain(frame.map(Ok)).collect::<Result<Vec<_>>>()?)
    }
}
