//! From a resource's handle to the words that the driver derives from its descriptor.
//!
//! A handle goes straight from [`Op::Resource`] to its use, so the binding is always known. It is lowered to its index.

use crate::LowerError;
use crate::operations::Lowering;
use crate::term::Term;
use alloc::format;
use qpuc_abi::{Binding, Descriptor, DescriptorWord, Uniform};
use qpuc_ir::{MachineOp, Op, ResourceId, Value};

impl<'a> Lowering<'a> {
    pub fn handle(&self, id: ResourceId, index: Term<'a>) -> Result<Term<'a>, LowerError> {
        let resource = &self.shader.resources[id];
        if let Some(index) = index.constant().filter(|&index| resource.count != 0 && index >= resource.count.into()) {
            let (name, count) = (&resource.name, resource.count);
            return Err(LowerError::invalid(format!("index {index} is outside the {count} descriptors of `{name}`")));
        }
        Ok(if resource.count == 1 { index.like(0) } else { index })
    }

    pub fn binding(&self, handle: Value) -> Binding {
        let Op::Resource(id) = self.old[handle].op else { unreachable!("the validator allows no other handle") };
        let resource = &self.shader.resources[id];
        Binding { set: resource.set, binding: resource.binding }
    }

    /// Whether the descriptor is known now, so that its words are in the uniform stream.
    pub fn is_static(&self, handle: Value) -> bool {
        self.term(handle).constant().is_some()
    }

    pub fn describe(&self, handle: Value, word: DescriptorWord) -> Term<'a> {
        let (binding, index) = (self.binding(handle), self.term(handle));
        if let Some(element) = index.constant() {
            return self.uniform(Uniform::Descriptor(Descriptor { binding, element: element as u32 }, word));
        }
        // One table of addresses serves every offset.
        let (word, offset) = match word {
            DescriptorWord::Address(offset) => (DescriptorWord::Address(0), offset),
            _ => (word, 0),
        };
        let entry = (index << 2) + self.table(handle, word);
        self.code.machine(MachineOp::Load { bytes: 4, read_only: true }, &[entry]) + offset
    }

    /// The address of an array that has the word for each descriptor of the handle's binding.
    pub fn table(&self, handle: Value, word: DescriptorWord) -> Term<'a> {
        self.uniform(Uniform::DescriptorTable(self.binding(handle), word))
    }

    pub fn buffer_size(&self, handle: Value) -> Term<'a> {
        self.describe(handle, DescriptorWord::Bytes)
    }
}
