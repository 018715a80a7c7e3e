//! From a resource's handle to the words that the driver derives from its descriptor.

use crate::LowerError;
use crate::operations::Lowering;
use crate::term::Term;
use alloc::format;
use qpuc_abi::{Binding, Descriptor, DescriptorWord, Uniform};
use qpuc_ir::{MachineOp, Op, ResourceId, ResourceKind, Value};

/// A handle is its index, with its resource's number above this many bits.
const INDEX_BITS: u32 = 20;

fn has_word(kind: ResourceKind, word: DescriptorWord) -> bool {
    let is_buffer = matches!(kind, ResourceKind::UniformBuffer | ResourceKind::StorageBuffer);
    match word {
        DescriptorWord::Address(_) | DescriptorWord::Bytes => is_buffer,
        DescriptorWord::SamplerState(_) => {
            matches!(kind, ResourceKind::Sampler | ResourceKind::CombinedImageSampler(_))
        }
        DescriptorWord::TexelLayout => matches!(kind, ResourceKind::StorageImage(_)),
        _ => !is_buffer && kind != ResourceKind::Sampler,
    }
}

impl<'a> Lowering<'a> {
    /// The handle as a word, which matters only if it passes through a select or a phi.
    pub fn handle(&self, id: ResourceId, index: Term<'a>) -> Result<Term<'a>, LowerError> {
        let resource = &self.shader.resources[id];
        if let Some(index) = index.constant().filter(|&index| resource.count != 0 && index >= resource.count.into()) {
            let (name, count) = (&resource.name, resource.count);
            return Err(LowerError::invalid(format!("index {index} is outside the {count} descriptors of `{name}`")));
        }
        let Ok(number) = self.survey.escaping.binary_search(&id) else { return Ok(index) };
        LowerError::check_limit("resources chosen at run time", number as u64 + 1, 1_u32 << (32 - INDEX_BITS))?;
        Ok(index + ((number as u32) << INDEX_BITS))
    }

    /// The binding of an old handle, if it can be only one.
    pub fn binding(&self, handle: Value) -> Option<Binding> {
        let Op::Resource(id) = self.old[handle].op else { return None };
        Some(self.binding_of(id))
    }

    fn binding_of(&self, id: ResourceId) -> Binding {
        let resource = &self.shader.resources[id];
        Binding { set: resource.set, binding: resource.binding }
    }

    /// Whether an old handle names a descriptor that is known now, so that its words are in the uniform stream.
    pub fn is_static(&self, handle: Value) -> bool {
        let Op::Resource(id) = self.old[handle].op else { return false };
        self.element(id, self.term(self.old.args(handle)[0])).is_some()
    }

    fn element(&self, id: ResourceId, index: Term<'a>) -> Option<u32> {
        if self.shader.resources[id].count == 1 { Some(0) } else { index.constant().map(|index| index as u32) }
    }

    pub fn describe(&self, handle: Value, word: DescriptorWord) -> Term<'a> {
        if let Op::Resource(id) = self.old[handle].op {
            return self.describe_element(id, self.term(self.old.args(handle)[0]), word);
        }
        let handle = self.term(handle);
        let (number, index) = (handle >> INDEX_BITS, handle & ((1 << INDEX_BITS) - 1));
        let candidates = (0_u32..).zip(&self.survey.escaping);
        let candidates = candidates.filter(|&(_, &id)| has_word(self.shader.resources[id].kind, word));
        let chosen = candidates.fold(None, |others: Option<Term<'a>>, (candidate, &id)| {
            let matches = number.ieq(candidate);
            let own = self.describe_element(id, matches.select(index, 0), word);
            Some(others.map_or(own, |others| matches.select(own, others)))
        });
        chosen.unwrap_or(self.code.word(0))
    }

    fn describe_element(&self, id: ResourceId, index: Term<'a>, word: DescriptorWord) -> Term<'a> {
        let binding = self.binding_of(id);
        if let Some(element) = self.element(id, index) {
            return self.uniform(Uniform::Descriptor(Descriptor { binding, element }, word));
        }
        // One table of addresses serves every offset.
        let (word, offset) = match word {
            DescriptorWord::Address(offset) => (DescriptorWord::Address(0), offset),
            _ => (word, 0),
        };
        let entry = (index << 2) + self.uniform(Uniform::DescriptorTable(binding, word));
        self.code.machine(MachineOp::Load { bytes: 4, read_only: true }, &[entry]) + offset
    }

    pub fn buffer_size(&self, handle: Value) -> Term<'a> {
        self.describe(handle, DescriptorWord::Bytes)
    }
}
