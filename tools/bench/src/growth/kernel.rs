//! Writes a SPIR-V compute shader that works on one buffer of words, and keeps a running total.

use spirv::{BuiltIn, Capability, Decoration, ExecutionMode, ExecutionModel, Op, StorageClass};

pub type Id = u32;

const MAIN: Id = 1;
const VOID: Id = 2;
const PROCEDURE: Id = 3;
const BOOL: Id = 4;
const WORD: Id = 5;
const WORDS: Id = 6;
const BLOCK: Id = 7;
const BLOCK_POINTER: Id = 8;
const WORD_POINTER: Id = 9;
const INPUT_POINTER: Id = 10;
const PRIVATE_POINTER: Id = 11;
const BUFFER: Id = 12;
const INVOCATION: Id = 13;
const TOTAL: Id = 14;
/// The constants from 0 on have the ids from this on.
const ZERO: Id = 15;
const CONSTANTS: u32 = 1024;

pub struct Kernel {
    words: Vec<u32>,
    next_id: Id,
    /// How many instructions the functions have so far.
    pub length: usize,
}

impl Kernel {
    pub fn new() -> Self {
        let mut kernel =
            Self { words: vec![spirv::MAGIC_NUMBER, 0x1_0000, 0, 0, 0], next_id: ZERO + CONSTANTS, length: 0 };
        let [uniform, input, private] =
            [StorageClass::Uniform, StorageClass::Input, StorageClass::Private].map(|c| c as u32);
        let declarations: &[(Op, &[u32])] = &[
            (Op::Capability, &[Capability::Shader as u32]),
            (Op::MemoryModel, &[0, 1]),
            (Op::EntryPoint, &[ExecutionModel::GLCompute as u32, MAIN, u32::from_le_bytes(*b"main"), 0, INVOCATION]),
            (Op::ExecutionMode, &[MAIN, ExecutionMode::LocalSize as u32, 64, 1, 1]),
            (Op::Decorate, &[WORDS, Decoration::ArrayStride as u32, 4]),
            (Op::Decorate, &[BLOCK, Decoration::BufferBlock as u32]),
            (Op::MemberDecorate, &[BLOCK, 0, Decoration::Offset as u32, 0]),
            (Op::Decorate, &[BUFFER, Decoration::DescriptorSet as u32, 0]),
            (Op::Decorate, &[BUFFER, Decoration::Binding as u32, 0]),
            (Op::Decorate, &[INVOCATION, Decoration::BuiltIn as u32, BuiltIn::LocalInvocationIndex as u32]),
            (Op::TypeVoid, &[VOID]),
            (Op::TypeFunction, &[PROCEDURE, VOID]),
            (Op::TypeBool, &[BOOL]),
            (Op::TypeInt, &[WORD, 32, 0]),
            (Op::TypeRuntimeArray, &[WORDS, WORD]),
            (Op::TypeStruct, &[BLOCK, WORDS]),
            (Op::TypePointer, &[BLOCK_POINTER, uniform, BLOCK]),
            (Op::TypePointer, &[WORD_POINTER, uniform, WORD]),
            (Op::TypePointer, &[INPUT_POINTER, input, WORD]),
            (Op::TypePointer, &[PRIVATE_POINTER, private, WORD]),
            (Op::Variable, &[BLOCK_POINTER, BUFFER, uniform]),
            (Op::Variable, &[INPUT_POINTER, INVOCATION, input]),
            (Op::Variable, &[PRIVATE_POINTER, TOTAL, private]),
        ];
        declarations.iter().for_each(|&(op, operands)| kernel.push(op, operands));
        (0..CONSTANTS).for_each(|number| kernel.push(Op::Constant, &[WORD, ZERO + number, number]));
        kernel.length = 0;
        kernel.begin_function(MAIN);
        let invocation = kernel.value(Op::Load, WORD, &[INVOCATION]);
        kernel.push(Op::Store, &[TOTAL, invocation]);
        kernel
    }

    pub fn finish(mut self) -> Vec<u8> {
        self.publish(0);
        self.end_function();
        self.words[3] = self.next_id;
        self.words.into_iter().flat_map(u32::to_le_bytes).collect()
    }

    fn push(&mut self, op: Op, operands: &[u32]) {
        self.words.push((operands.len() as u32 + 1) << 16 | op as u32);
        self.words.extend(operands);
        self.length += 1;
    }

    fn id(&mut self) -> Id {
        self.next_id += 1;
        self.next_id - 1
    }

    fn value(&mut self, op: Op, ty: Id, operands: &[Id]) -> Id {
        let id = self.id();
        self.push(op, &[&[ty, id], operands].concat());
        id
    }

    fn begin_function(&mut self, function: Id) {
        let entry = self.id();
        self.push(Op::Function, &[VOID, function, 0, PROCEDURE]);
        self.push(Op::Label, &[entry]);
    }

    fn end_function(&mut self) {
        self.push(Op::Return, &[]);
        self.push(Op::FunctionEnd, &[]);
    }

    /// Ends the current function with calls to a new one, and goes on in that.
    pub fn call_the_rest(&mut self, times: usize) {
        let function = self.id();
        (0..times).for_each(|_| _ = self.value(Op::FunctionCall, VOID, &[function]));
        self.end_function();
        self.begin_function(function);
    }

    /// A constant, which repeats after a while.
    pub fn constant(&self, number: usize) -> Id {
        ZERO + number as u32 % CONSTANTS
    }

    pub fn compute(&mut self, op: Op, a: Id, b: Id) -> Id {
        self.value(op, WORD, &[a, b])
    }

    pub fn total(&mut self) -> Id {
        self.value(Op::Load, WORD, &[TOTAL])
    }

    pub fn accumulate(&mut self, op: Op, operand: Id) {
        let total = self.total();
        let total = self.compute(op, total, operand);
        self.push(Op::Store, &[TOTAL, total]);
    }

    /// Reads the word at `base + offset`.
    pub fn load(&mut self, base: Id, offset: usize) -> Id {
        let index = self.compute(Op::IAdd, base, self.constant(offset));
        let pointer = self.value(Op::AccessChain, WORD_POINTER, &[BUFFER, ZERO, index]);
        self.value(Op::Load, WORD, &[pointer])
    }

    /// Stores the total to a word of the invocation's own.
    pub fn publish(&mut self, offset: usize) {
        let (invocation, total) = (self.value(Op::Load, WORD, &[INVOCATION]), self.total());
        let index = self.compute(Op::IAdd, invocation, self.constant(offset));
        let pointer = self.value(Op::AccessChain, WORD_POINTER, &[BUFFER, ZERO, index]);
        self.push(Op::Store, &[pointer, total]);
    }

    /// Goes on only if the total is above a limit. Gives the block in which the two ways meet.
    fn branch_on_total(&mut self, limit: usize, merge: impl FnOnce(&mut Self, Id)) -> Id {
        let (total, [inside, after]) = (self.total(), [self.id(), self.id()]);
        let condition = self.value(Op::UGreaterThan, BOOL, &[total, self.constant(limit)]);
        merge(self, after);
        self.push(Op::BranchConditional, &[condition, inside, after]);
        self.push(Op::Label, &[inside]);
        after
    }

    fn go_to(&mut self, label: Id) {
        self.push(Op::Branch, &[label]);
        self.push(Op::Label, &[label]);
    }

    pub fn open_if(&mut self, limit: usize) -> Construct {
        let after = self.branch_on_total(limit, |kernel, after| kernel.push(Op::SelectionMerge, &[after, 0]));
        Construct { after, back: None }
    }

    pub fn open_loop(&mut self, limit: usize) -> Construct {
        let [header, continued] = [self.id(), self.id()];
        self.go_to(header);
        let after = self.branch_on_total(limit, |kernel, after| kernel.push(Op::LoopMerge, &[after, continued, 0]));
        Construct { after, back: Some([continued, header]) }
    }

    pub fn close(&mut self, construct: Construct) {
        let Some([continued, header]) = construct.back else { return self.go_to(construct.after) };
        self.go_to(continued);
        self.push(Op::Branch, &[header]);
        self.push(Op::Label, &[construct.after]);
    }
}

pub struct Construct {
    after: Id,
    /// A loop's continue target and header.
    back: Option<[Id; 2]>,
}
