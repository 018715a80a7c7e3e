//! Puts a program in a device's memory, and fills its uniform stream.

use crate::{Bindings, Bound, Driver, Error};
use qpuc_compiler::{Binding, Descriptor, DescriptorWord, Program, ResourceKind, Uniform};
use std::collections::HashMap;

/// Thread numbers count in fours even for a program that runs two to a QPU.
const THREADS_PER_QPU: u64 = 4;
/// The most elements of an array of descriptors.
const TABLE_ELEMENTS: u32 = 1 << 20;

/// The addresses of a program and of its uniform stream.
pub(crate) struct Loaded {
    pub code: u32,
    pub uniforms: u32,
}

impl Driver {
    /// Loads a program for the job being built. `stage_word` gives the words that depend on the dispatch or draw.
    pub(crate) fn load(
        &mut self,
        program: &Program,
        bindings: &Bindings,
        stage_word: impl Fn(Uniform) -> Option<u32>,
    ) -> Result<Loaded, Error> {
        if program.target() != self.target() {
            return Err(Error::Invalid(format!(
                "the program is for {}, the device is {}",
                program.target(),
                self.target()
            )));
        }
        let mut known = HashMap::new();
        let mut stream = Vec::with_capacity(4 * program.uniforms().len());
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
        let code: Vec<u8> = program.code().iter().flat_map(|word| word.to_le_bytes()).collect();
        Ok(Loaded { code: self.upload(&code, 8)?, uniforms: self.upload(&stream, 4)? })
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
        let unbound = |wanted| Err(Error::Unbound { descriptor, wanted });
        match (word, bindings.get(descriptor)) {
            (DescriptorWord::Address(offset), Some(Bound::Buffer(buffer))) => Ok(buffer.address().wrapping_add(offset)),
            (DescriptorWord::Bytes, Some(Bound::Buffer(buffer))) => Ok(buffer.size()),
            (DescriptorWord::Address(_) | DescriptorWord::Bytes, _) => unbound("a buffer"),
            (DescriptorWord::SamplerState(bits), Some(&(Bound::Sampler(sampler) | Bound::Sampled(_, sampler)))) => {
                self.sampler_word(sampler, bits)
            }
            (DescriptorWord::SamplerState(_), _) => unbound("a sampler"),
            (_, Some(Bound::Image(image) | Bound::Sampled(image, _))) => {
                let mut declared = program.resources().iter().filter(|resource| resource.binding == descriptor.binding);
                self.image_word(image, declared.any(|resource| resource.kind == ResourceKind::StorageImage), word)
            }
            _ => unbound("an image"),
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
