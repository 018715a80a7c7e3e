//! PNG and JPEG files to images on a device, and images to PNG files.
//!
//! An image is 8-bit RGBA, and its values are the file's, with no curve.

use super::data::ResultFile;
use crate::support::{input, output};
use anyhow::{Context, Result, anyhow, ensure};
use exif::{In, Tag};
use png::Transformations;
use qpuc_driver::{Driver, Format, Image, ImageInfo, ImageKind};
use qpuc_ir::Dim;
use std::io::Cursor;
use std::path::PathBuf;
use zune_jpeg::JpegDecoder;
use zune_jpeg::zune_core::{colorspace::ColorSpace, options::DecoderOptions};

const MAX_SIZE: u32 = 4096;

pub fn parse_size(text: &str) -> Result<[u32; 2]> {
    let size = text.split_once('x').and_then(|(width, height)| Some([width.parse().ok()?, height.parse().ok()?]));
    check_size(size.context("expected WIDTHxHEIGHT, such as 640x480")?)
}

fn check_size(size @ [width, height]: [u32; 2]) -> Result<[u32; 2]> {
    let fits = size.iter().all(|side| (1..=MAX_SIZE).contains(side));
    ensure!(fits, "a picture has from 1 to {MAX_SIZE} pixels each way, not {width}x{height}");
    Ok(size)
}

pub fn blank(driver: &Driver, format: Format, [width, height]: [u32; 2]) -> Result<Image> {
    Ok(driver.create_image(ImageInfo::new(ImageKind::D2, format, [width, height, 1]))?)
}

/// Where an image's pixels come from.
#[derive(Clone)]
pub enum Source {
    File(PathBuf),
    Blank([u32; 2]),
}

impl Source {
    pub fn parse(text: &str) -> Result<Self> {
        let is_size = text.contains('x') && text.chars().all(|letter| letter == 'x' || letter.is_ascii_digit());
        if is_size { parse_size(text).map(Self::Blank) } else { Ok(Self::File(text.into())) }
    }

    pub fn read(&self) -> Result<Picture> {
        match self {
            &Self::Blank(size @ [width, height]) => {
                Ok(Picture { size, pixels: vec![[0; 4]; (width * height) as usize] })
            }
            Self::File(path) => {
                let file = input::read(path)?;
                let decode = if file.starts_with(&[0xff, 0xd8]) { decode_jpeg } else { decode_png };
                decode(&file).with_context(|| input::name(path))
            }
        }
    }
}

#[derive(Clone)]
pub struct Picture {
    pub size: [u32; 2],
    pub pixels: Vec<[u8; 4]>,
}

impl Picture {
    pub fn upside_down(self) -> Self {
        Self { pixels: rows_reversed(&self.pixels, self.size[0] as usize), ..self }
    }

    /// Its next mipmap level. A pixel is the mean of those that it covers, which along an odd side are three at the end.
    fn halved(&self) -> Self {
        let size @ [width, height] = self.size.map(|side| (side / 2).max(1));
        let covered = |at: u32, axis: usize| at * self.size[axis] / size[axis]..(at + 1) * self.size[axis] / size[axis];
        let pixel = |index: u32| {
            let (across, down) = (covered(index % width, 0), covered(index / width, 1));
            let (mut sums, count) = ([0; 4], across.len() * down.len());
            for at in down.flat_map(|y| across.clone().map(move |x| y * self.size[0] + x)) {
                sums.iter_mut().zip(self.pixels[at as usize]).for_each(|(sum, channel)| *sum += usize::from(channel));
            }
            sums.map(|sum| ((sum + count / 2) / count) as u8)
        };
        Self { size, pixels: (0..width * height).map(pixel).collect() }
    }

    /// As it is meant to be seen, by the number that Exif has for how it is stored.
    fn oriented(self, orientation: u32) -> Self {
        let [width, height] = self.size;
        let (swaps, mirrors, turns) = (
            (5..=8).contains(&orientation),
            matches!(orientation, 2 | 3 | 7 | 8),
            matches!(orientation, 3 | 4 | 6 | 7),
        );
        let size = if swaps { [height, width] } else { self.size };
        let pixel = |index: u32| {
            let (across, down) = (index % size[0], index / size[0]);
            let (x, y) = if swaps { (down, across) } else { (across, down) };
            let (x, y) = (if mirrors { width - 1 - x } else { x }, if turns { height - 1 - y } else { y });
            self.pixels[(y * width + x) as usize]
        };
        Self { size, pixels: (0..width * height).map(pixel).collect() }
    }

    /// A cube has it on every face.
    pub fn upload(self, driver: &Driver, has_levels: bool, dimensions: Option<Dim>) -> Result<Image> {
        let [width, height] = self.size;
        let kind = match dimensions {
            Some(Dim::D1) => ImageKind::D1,
            Some(Dim::Cube) => ImageKind::Cube,
            _ => ImageKind::D2,
        };
        ensure!(kind != ImageKind::D1 || height == 1, "a 1D texture needs a picture of one row, not {width}x{height}");
        ensure!(kind != ImageKind::Cube || height == width, "a cube needs a square picture, not {width}x{height}");
        let info = ImageInfo::new(kind, Format::RGBA8, [width, height, 1]);
        let next = |level: &Self| (has_levels && level.size != [1, 1]).then(|| level.halved());
        let levels = Vec::from_iter(
            std::iter::successors(Some(self), next).map(|level| level.pixels.repeat(info.layers as usize)),
        );
        let info = info.with_levels(levels.len() as u32);
        let image = driver.create_image(info).with_context(|| format!("a picture of {width}x{height}"))?;
        driver.write_image(&image, levels.concat().as_flattened())?;
        Ok(image)
    }
}

fn rows_reversed<T: Copy>(all: &[T], row: usize) -> Vec<T> {
    all.chunks(row).rev().flatten().copied().collect()
}

fn decode_jpeg(file: &[u8]) -> Result<Picture> {
    let damaged = |error| anyhow!("the JPEG file cannot be read: {error}");
    let options = DecoderOptions::default().set_strict_mode(true).jpeg_set_out_colorspace(ColorSpace::RGB);
    let mut decoder = JpegDecoder::new_with_options(Cursor::new(file), options);
    decoder.decode_headers().map_err(damaged)?;
    let info = decoder.info().context("the JPEG file has no picture")?;
    let size = check_size([info.width, info.height].map(u32::from))?;
    let samples = decoder.decode().map_err(damaged)?;
    let tags = decoder.exif().and_then(|tags| exif::Reader::new().read_raw(tags.clone()).ok());
    let orientation = tags.and_then(|tags| tags.get_field(Tag::Orientation, In::PRIMARY)?.value.get_uint(0));
    Ok(from_samples(size, &samples, samples.len() / (size[0] * size[1]) as usize).oriented(orientation.unwrap_or(1)))
}

fn decode_png(file: &[u8]) -> Result<Picture> {
    let mut decoder = png::Decoder::new(Cursor::new(file));
    decoder.set_transformations(Transformations::normalize_to_color8());
    let mut reader = decoder.read_info().context("not a PNG or JPEG file")?;
    let size = check_size(reader.info().size().into())?;
    let mut samples = vec![0; reader.output_buffer_size().context("the picture is too large")?];
    let frame = reader.next_frame(&mut samples).context("the PNG file is damaged")?;
    Ok(from_samples(size, &samples[..frame.buffer_size()], frame.color_type.samples()))
}

fn from_samples(size: [u32; 2], samples: &[u8], channels: usize) -> Picture {
    let pixels = samples.chunks(channels).map(|pixel| match *pixel {
        [grey] => [grey, grey, grey, u8::MAX],
        [grey, alpha] => [grey, grey, grey, alpha],
        [red, green, blue] => [red, green, blue, u8::MAX],
        _ => [pixel[0], pixel[1], pixel[2], pixel[3]],
    });
    Picture { size, pixels: pixels.collect() }
}

/// Its first level as a PNG file, which starts at the top even if the image starts at the bottom.
pub fn encode(driver: &Driver, image: &Image, starts_at_bottom: bool) -> Result<ResultFile> {
    let image = &image.level(0)?;
    let [width, height, _] = image.info().size;
    let upright = |all: Vec<u8>| if starts_at_bottom { rows_reversed(&all, 4 * width as usize) } else { all };
    let bytes = output::png([width, height], &upright(driver.read_image(image)?))?;
    let first = upright(driver.read_image_undefined(image)?).iter().position(|&mask| mask != 0);
    let undefined = first.map(|byte| {
        let (pixel, channel) = (byte as u32 / 4, ["red", "green", "blue", "alpha"][byte % 4]);
        format!("the {channel} of pixel ({}, {})", pixel % width, pixel / width)
    });
    Ok(ResultFile { bytes, undefined })
}

#[cfg(test)]
mod tests {
    use super::Picture;

    #[test]
    fn each_orientation_is_undone() {
        let shown = ["abcdef", "cbafed", "fedcba", "defabc", "adbecf", "daebfc", "fcebda", "cfbead"];
        for (orientation, expected) in (1..).zip(shown) {
            let stored = Picture { size: [3, 2], pixels: b"abcdef".map(|letter| [letter; 4]).into() };
            let Picture { size, pixels } = stored.oriented(orientation);
            assert_eq!(String::from_iter(pixels.iter().map(|pixel| char::from(pixel[0]))), expected);
            assert_eq!(size, if orientation < 5 { [3, 2] } else { [2, 3] });
        }
    }
}
