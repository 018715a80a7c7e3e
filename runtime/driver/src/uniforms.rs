//! Puts a program in a device's memory, and fills its uniform stream.

use crate::{Bindings, Driver, Error, ImageKind, LoadedProgram, Wrap, vc4};
use qpuc_compiler::{Binding, Descriptor, DescriptorWord, Program, ResourceKind, TextureParameter, Uniform};
use std::collections::HashMap;

/// Thread numbers count in fours even for a program that runs two to a QPU.
const THREADS_PER_QPU: u64 = 4;
/// The most elements of an array of descriptors.
const TABLE_ELEMENTS: u32 = 1 << 20;

impl Driver {
    /// Loads a program for the job being built. `stage_word` gives the words that depend on the dispatch or draw.
    pub(crate) fn load(
        &mut self,
        program: &Program,
        bindings: &Bindings,
        stage_word: impl Fn(Uniform) -> Option<u32>,
    ) -> Result<LoadedProgram, Error> {
        if program.target() != self.target() {
            return Err(Error::Invalid(format!(
                "the program is for {}, the device is {}",
                program.target(),
                self.target()
            )));
        }
        let code: Vec<u8> = program.code().iter().flat_map(|word| word.to_le_bytes()).collect();
        let (code_start, stream_bytes) = (self.upload(&code, 8)?, 4 * program.uniforms().len());
        let stream_start = self.upload(&vec![0; stream_bytes], 4)?;
        let mut known = HashMap::from([(Uniform::StreamAddress, stream_start)]);
        let mut stream = Vec::with_capacity(stream_bytes);
        for &uniform in program.uniforms() {
            // Words that differ only by an offset share one upload.
            let (key, offset) = match uniform {
                Uniform::PushConstantAddress(offset) => (Uniform::PushConstantAddress(0), offset),
                Uniform::ConstantDataAddress(offset) => (Uniform::ConstantDataAddress(0), offset),
                _ => (uniform, 0),
            };
            let word = match known.get(&key).copied().or_else(|| stage_word(key)) {
                Some(word) => word,
                None => self.uniform_word(key, program, bindings)?,
            };
            known.insert(key, word);
            stream.extend(word.wrapping_add(offset).to_le_bytes());
        }
        self.device.write(stream_start, &stream)?;
        let loaded = LoadedProgram {
            code: code_start..code_start + code.len() as u32,
            uniforms: stream_start..stream_start + stream_bytes as u32,
            pointers: (0..program.uniforms().len()).filter(|&word| is_pointer(program.uniforms()[word])).collect(),
        };
        self.device.declare(&loaded);
        Ok(loaded)
    }

    fn uniform_word(&mut self, uniform: Uniform, program: &Program, bindings: &Bindings) -> Result<u32, Error> {
        match uniform {
            Uniform::Constant(bits) => Ok(bits),
            Uniform::Descriptor(descriptor, word) => self.descriptor_word(program, bindings, descriptor, word),
            Uniform::DescriptorTable(binding, word) => self.descriptor_table(program, bindings, binding, word),
            Uniform::PushConstant(offset) => {
                let bytes = bindings.push_constants().get(offset as usize..).and_then(<[u8]>::first_chunk);
                let limit = Bindings::PUSH_CONSTANT_BYTES;
                let beyond =
                    || Error::Invalid(format!("push constant offset {offset} is past the limit of {limit} bytes"));
                bytes.map(|&bytes| u32::from_le_bytes(bytes)).ok_or_else(beyond)
            }
            Uniform::PushConstantAddress(_) => self.upload(bindings.push_constants(), 16),
            Uniform::LastPushConstant(less) => Ok(last_word(Bindings::PUSH_CONSTANT_BYTES, less)),
            Uniform::Texture { image, sampler, parameter } => {
                let border = Uniform::Texture { image, sampler, parameter: TextureParameter::Border };
                let (image, sampler) = (bindings.image(image)?, bindings.sampler(sampler)?);
                let needs_border = sampler.wrap == Wrap::Border && image.info().kind != ImageKind::Cube;
                if needs_border && !program.uniforms().contains(&border) {
                    return Err(Error::Invalid("a sampler has a border, and the program was compiled for none".into()));
                }
                vc4::texture_word(image, sampler, parameter)
            }
            Uniform::ConstantDataAddress(_) => self.upload(program.constant_data(), 16),
            Uniform::ScratchBytesPerThread => Ok(program.scratch_bytes_per_thread()),
            Uniform::ScratchAddress => {
                let threads = u64::from(self.device.qpus()) * THREADS_PER_QPU;
                self.uninitialised(threads * u64::from(program.scratch_bytes_per_thread()))
            }
            _ => Err(Error::Unsupported(format!("the uniform {uniform:?} in a {} program", program.stage()))),
        }
    }

    fn descriptor_word(
        &mut self,
        program: &Program,
        bindings: &Bindings,
        descriptor: Descriptor,
        word: DescriptorWord,
    ) -> Result<u32, Error> {
        match word {
            DescriptorWord::Address(offset) => Ok(bindings.buffer(descriptor)?.address().wrapping_add(offset)),
            DescriptorWord::Bytes => Ok(bindings.buffer(descriptor)?.size()),
            DescriptorWord::LastWord(less) => Ok(last_word(bindings.buffer(descriptor)?.size(), less)),
            DescriptorWord::Contents(offset) => {
                let (buffer, mut bytes) = (bindings.buffer(descriptor)?, [0; 4]);
                if offset.saturating_add(4) <= buffer.size() {
                    self.device.read(buffer.address() + offset, &mut bytes)?;
                }
                Ok(u32::from_le_bytes(bytes))
            }
            DescriptorWord::SamplerState(bits) => self.sampler_word(bindings.sampler(descriptor)?, bits),
            _ => {
                let mut declared = program.resources().iter().filter(|resource| resource.binding == descriptor.binding);
                let is_storage = declared.any(|resource| resource.kind == ResourceKind::StorageImage);
                self.image_word(bindings.image(descriptor)?, is_storage, word)
            }
        }
    }

    /// An element that has nothing bound gets 0, and the shader must not use it.
    fn descriptor_table(
        &mut self,
        program: &Program,
        bindings: &Bindings,
        binding: Binding,
        word: DescriptorWord,
    ) -> Result<u32, Error> {
        let mut elements: Vec<_> = bindings.elements(binding).collect();
        if elements.is_empty() {
            elements.push(Descriptor { binding, element: 0 });
        }
        let mut table = Vec::new();
        for descriptor @ Descriptor { element, .. } in elements {
            if element >= TABLE_ELEMENTS {
                return Err(Error::Invalid(format!(
                    "descriptor element {element} is past the limit of {TABLE_ELEMENTS}"
                )));
            }
            table.resize(4 * element as usize, 0);
            table.extend(self.descriptor_word(program, bindings, descriptor, word)?.to_le_bytes());
        }
        self.upload(&table, 16)
    }
}

/// The offset of the last whole word of so many bytes, less some, or else 0.
fn last_word(bytes: u32, less: u32) -> u32 {
    (bytes & !3).saturating_sub(4).saturating_sub(less)
}

fn is_pointer(uniform: Uniform) -> bool {
    matches!(
        uniform,
        Uniform::Texture { parameter: TextureParameter::P0, .. }
            | Uniform::Descriptor(_, DescriptorWord::Address(_))
            | Uniform::PushConstantAddress(_)
            | Uniform::ConstantDataAddress(_)
    )
}
