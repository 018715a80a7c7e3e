//! Functions, each of which is translated again wherever it is called.

use crate::binary::{Id, Instruction};
use crate::control::Flow;
use crate::error::Result;
use crate::pointer::Pointer;
use crate::translator::{Item, Translator};
use crate::types::{Shape, TypeId};
use spirv::Op;

/// A function that is being inlined.
pub struct Frame {
    function: Id,
    result_type: TypeId,
    /// Its own first entry in the translator's targets: the place that it returns to.
    pub first_target: usize,
    /// How many constructs are open at its top level.
    depth: usize,
    result: Returned,
    /// The line of the call. Code with no line of its own, such as that of an included file, takes it.
    pub line: u32,
}

#[derive(Clone, Copy)]
enum Returned {
    Nothing,
    /// By the only return, which ends the function.
    Directly(Item),
    Through(Pointer),
}

impl<'m> Translator<'m> {
    /// Gives the flow to the function's first block.
    pub fn begin_call(&mut self, function: Id, arguments: &[Id]) -> Result<Flow> {
        // A function's id is a target for as long as it is being translated.
        require!(self.targets.find(function).is_none(), "the function %{function} is recursive");
        let (result_type, entry) = self.bind_parameters(function, arguments)?;
        let (first_target, depth) = (self.targets.depth(), self.code.depth() + 1);
        self.frames.push(Frame {
            function,
            result_type,
            first_target,
            depth,
            result: Returned::Nothing,
            line: self.code.builder.line,
        });
        self.open_region(function)?;
        Ok(Flow::To(entry))
    }

    /// Whether the body of the innermost function has been closed.
    pub fn has_returned(&self) -> bool {
        self.frames.last().is_some_and(|frame| frame.first_target == self.targets.depth())
    }

    pub fn finish_call(&mut self, call: Instruction<'m>) -> Result<()> {
        let Frame { result_type, result, .. } = self.frames.pop().expect("a call has begun");
        let result = match result {
            Returned::Nothing => Item::Blank { ty: result_type, zero: false },
            Returned::Directly(item) => item,
            Returned::Through(variable) => Item::Value(result_type, self.load(variable)?),
        };
        self.set(call.word(1)?, result)
    }

    /// Gives the function's result type and first block.
    fn bind_parameters(&mut self, function: Id, arguments: &[Id]) -> Result<(TypeId, Id)> {
        let mut offset = self.module.start(function, Op::Function)?;
        let mut inst = Instruction::at(self.module.words, offset)?;
        let result_type = self.result_type(inst)?;
        let mut arguments = arguments.iter();
        while !inst.is(Op::Label) {
            require!(!inst.is(Op::FunctionEnd), "the function %{function} has no body");
            if inst.is(Op::FunctionParameter) {
                let Some(&argument) = arguments.next() else { malformed!("too few arguments for %{function}") };
                let item = self.passed(argument)?;
                self.set(inst.word(1)?, item)?;
            }
            self.charge(1)?;
            offset += inst.length();
            inst = Instruction::at(self.module.words, offset)?;
        }
        require!(arguments.next().is_none(), "too many arguments for %{function}");
        Ok((result_type, inst.word(0)?))
    }

    /// What another id may stand for, to be the same object.
    pub fn passed(&mut self, id: Id) -> Result<Item> {
        match self.item(id) {
            Item::Undefined | Item::Type(_) => Err(self.not_a(id, "an object")),
            Item::Global(_) => self.pointer(id).map(|_| self.item(id)),
            item => Ok(item),
        }
    }

    pub fn return_from(&mut self, value: Option<Id>) -> Result<Flow> {
        let last = self.frames.len() - 1;
        let Frame { function, result_type, depth, result, .. } = self.frames[last];
        let is_void = matches!(self.types[result_type].shape, Shape::Nothing);
        require!(value.is_none() == is_void, "it does not fit the result type of %{function}");
        if let Some(value) = value {
            self.frames[last].result = match result {
                Returned::Nothing if depth == self.code.depth() => Returned::Directly(self.passed(value)?),
                _ => {
                    let variable = if let Returned::Through(old) = result { old } else { self.temporary(result_type)? };
                    self.store_id(variable, value)?;
                    Returned::Through(variable)
                }
            };
        }
        Ok(Flow::To(function))
    }
}
