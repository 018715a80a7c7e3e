//! The first pass: where each function and block starts, and what is said about each id.

use crate::binary::{HEADER_WORDS, Id, Instruction, Text};
use crate::error::{Error, Result};
use crate::{capabilities, limits};
use alloc::{collections::BTreeMap, string::String, vec, vec::Vec};
use qpuc_ir::ShaderFlags;
use spirv::{Capability, Decoration, Op};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum InstructionSet {
    Glsl,
    TrinaryMinMax,
    Gcn,
    Ballot,
    ExplicitVertex,
    DebugInfo,
    Ignored,
}

/// A decoration or a name.
#[derive(Clone, Copy)]
pub struct Note<'m> {
    pub member: Option<u32>,
    /// `None` for a name.
    pub decoration: Option<Decoration>,
    operands: &'m [u32],
    /// The same id's previous note, counted from 1.
    previous: u32,
}

impl<'m> Note<'m> {
    /// The decoration's operand.
    pub fn number(&self) -> u32 {
        self.operands.first().copied().unwrap_or(0)
    }

    pub fn text(&self) -> Text<'m> {
        Text(self.operands)
    }
}

#[derive(Default)]
pub struct Module<'m> {
    pub words: &'m [u32],
    /// The offsets of the `OpEntryPoint`s.
    pub entry_points: Vec<usize>,
    /// The offsets of the `OpExecutionMode`s.
    pub modes: Vec<usize>,
    /// The offsets of the types, constants and global variables.
    pub declarations: Vec<u32>,
    pub block_count: usize,
    /// Whether pointers into shared memory may be values, or its layout is given.
    pub addresses_shared_memory: bool,
    /// Whether anything is decorated `Invariant`.
    pub has_invariants: bool,
    /// What the GLSL front end says in source extensions, since Vulkan's SPIR-V has no words for it.
    pub source_flags: ShaderFlags,
    /// Said in the same way: the words that loose uniforms start with, by their names.
    pub initial_values: BTreeMap<String, Vec<u32>>,
    sets: Vec<(Id, InstructionSet)>,
    notes: Vec<Note<'m>>,
    /// By id, as are the next three: its own last note and its members' last, counted from 1.
    last_note: Vec<[u32; 2]>,
    /// The offset of its `OpLabel` or `OpFunction`, or 0.
    start: Vec<u32>,
    /// The offset of the block's `OpLoopMerge`, or 0.
    loop_merge: Vec<u32>,
    /// Whether a branch other than `OpSwitch` names the block.
    branched_to: Vec<bool>,
}

impl<'m> Module<'m> {
    pub fn index(words: &'m [u32]) -> core::result::Result<Self, Error> {
        let bound = words[3] as usize;
        let mut module = Self {
            words,
            declarations: Vec::with_capacity(128),
            notes: Vec::with_capacity(96),
            last_note: vec![[0; 2]; bound],
            start: vec![0; bound],
            loop_merge: vec![0; bound],
            branched_to: vec![false; bound],
            ..Self::default()
        };
        let mut offset = HEADER_WORDS;
        module.index_from(&mut offset).map_err(|fault| fault.at(words, offset, 0))?;
        Ok(module)
    }

    fn index_from(&mut self, offset: &mut usize) -> Result<()> {
        while *offset < self.words.len() {
            let inst = Instruction::at(self.words, *offset)?;
            if inst.is(Op::Function) {
                break;
            }
            if [Op::Name, Op::MemberName, Op::Decorate, Op::MemberDecorate].into_iter().any(|op| inst.is(op)) {
                self.index_note(inst)?;
            } else if inst.is_common_declaration() {
                self.declarations.push(*offset as u32);
            } else {
                self.index_global(inst, *offset)?;
            }
            *offset += inst.length();
        }
        let (mut block, mut unfinished) = (0, None);
        while *offset < self.words.len() {
            let inst = Instruction::at(self.words, *offset)?;
            if inst.is(Op::Label) {
                block = self.index_start(inst.word(0)?, *offset)?;
                self.block_count += 1;
            } else if inst.is(Op::Branch) {
                self.index_branch(inst.word(0)?)?;
            } else if inst.is(Op::BranchConditional) {
                self.index_branch(inst.word(1)?)?;
                self.index_branch(inst.word(2)?)?;
            } else if inst.is(Op::LoopMerge) {
                self.loop_merge[block] = *offset as u32;
            } else if inst.is(Op::Function) {
                self.index_start(inst.word(1)?, *offset)?;
                unfinished = Some(*offset);
            } else if inst.is(Op::FunctionEnd) {
                unfinished = None;
            }
            *offset += inst.length();
        }
        if let Some(function) = unfinished {
            *offset = function;
            malformed!("the module ends inside this function");
        }
        Ok(())
    }

    fn index_start(&mut self, id: Id, offset: usize) -> Result<usize> {
        let index = self.checked(id)?;
        require!(self.start[index] == 0, "%{id} is defined twice");
        self.start[index] = offset as u32;
        Ok(index)
    }

    fn index_branch(&mut self, label: Id) -> Result<()> {
        let index = self.checked(label)?;
        self.branched_to[index] = true;
        Ok(())
    }

    fn index_note(&mut self, inst: Instruction<'m>) -> Result<()> {
        let id = inst.word(0)?;
        let member = if inst.is(Op::MemberName) || inst.is(Op::MemberDecorate) { Some(inst.word(1)?) } else { None };
        let position = 1 + usize::from(member.is_some());
        let is_name = inst.is(Op::Name) || inst.is(Op::MemberName);
        let decoration =
            if is_name { None } else { Some(inst.choice(position, "decoration", Decoration::from_u32)?) };
        self.add_note(id, member, decoration, inst.rest(position + usize::from(!is_name)))
    }

    fn index_global(&mut self, inst: Instruction<'m>, offset: usize) -> Result<()> {
        let Some(op) = inst.op() else { unsupported!("this instruction") };
        match op {
            Op::Capability => {
                capabilities::check_capability(inst.word(0)?)?;
                let addressing = [Capability::VariablePointers, Capability::WorkgroupMemoryExplicitLayoutKHR];
                self.addresses_shared_memory |= addressing.map(|capability| capability as u32).contains(&inst.word(0)?);
            }
            Op::ExtInstImport if self.sets.len() == limits::INSTRUCTION_SETS => {
                too_large!("the instruction sets exceed the limit of {}", limits::INSTRUCTION_SETS);
            }
            Op::ExtInstImport => self.sets.push((inst.word(0)?, instruction_set(inst.text(1))?)),
            Op::EntryPoint => self.entry_points.push(offset),
            Op::ExecutionMode | Op::ExecutionModeId => self.modes.push(offset),
            Op::GroupDecorate | Op::GroupMemberDecorate => {
                let group: Vec<_> = self.notes(inst.word(0)?).filter(|note| note.decoration.is_some()).collect();
                for target in inst.rest(1).chunks_exact(if op == Op::GroupDecorate { 1 } else { 2 }) {
                    for note in &group {
                        self.add_note(target[0], target.get(1).copied(), note.decoration, note.operands)?;
                    }
                    if self.notes.len() > limits::INSTRUCTIONS {
                        too_large!("the decorations exceed the limit of {}", limits::INSTRUCTIONS);
                    }
                }
            }
            // An extension only makes capabilities and instructions available, and those are checked.
            Op::Extension | Op::MemoryModel | Op::DecorationGroup => {}
            Op::DecorateId | Op::DecorateString | Op::MemberDecorateString => {}
            Op::SourceExtension if inst.text(0).is("QPUC_opengl") => self.source_flags |= ShaderFlags::OPENGL,
            Op::SourceExtension if inst.text(0).is("QPUC_broadcast_color") => {
                self.source_flags |= ShaderFlags::BROADCASTS_COLOR
            }
            Op::SourceExtension if inst.text(0).starts_with("QPUC_initial ") => self.add_initial_words(inst.text(0))?,
            Op::Nop | Op::Source | Op::SourceContinued | Op::SourceExtension | Op::String | Op::ModuleProcessed => {}
            Op::Line | Op::NoLine | Op::ExtInst | Op::ExtInstWithForwardRefsKHR => {}
            _ => self.declarations.push(offset as u32),
        }
        Ok(())
    }

    /// The text is `QPUC_initial NAME WORD...`, in hexadecimal. Further ones for a name add to it.
    fn add_initial_words(&mut self, text: Text<'_>) -> Result<()> {
        let text = text.decode();
        let mut parts = text.split(' ').skip(1);
        let words = self.initial_values.entry(parts.next().unwrap_or_default().into()).or_default();
        for part in parts {
            let Ok(word) = u32::from_str_radix(part, 16) else { malformed!("an initial value is not hexadecimal") };
            words.push(word);
        }
        Ok(())
    }

    #[inline(always)]
    fn add_note(&mut self, id: Id, member: Option<u32>, kind: Option<Decoration>, operands: &'m [u32]) -> Result<()> {
        let index = self.checked(id)?;
        if member.is_none() && self.notes.len() >= limits::NOTES && self.notes(id).count() == limits::NOTES {
            too_large!("the names and decorations of %{id} exceed the limit of {}", limits::NOTES);
        }
        self.has_invariants |= kind == Some(Decoration::Invariant);
        let last = &mut self.last_note[index][usize::from(member.is_some())];
        self.notes.push(Note { member, decoration: kind, operands, previous: *last });
        *last = self.notes.len() as u32;
        Ok(())
    }

    pub fn bound(&self) -> usize {
        self.start.len()
    }

    #[inline]
    pub fn checked(&self, id: Id) -> Result<usize> {
        require!(id != 0 && (id as usize) < self.bound(), "%{id} is outside the header's id bound, {}", self.bound());
        Ok(id as usize)
    }

    #[inline]
    pub fn notes(&self, id: Id) -> impl Iterator<Item = Note<'m>> + '_ {
        self.chain_of_notes(id, 0)
    }

    pub fn member_notes(&self, id: Id) -> impl Iterator<Item = Note<'m>> + '_ {
        self.chain_of_notes(id, 1)
    }

    #[inline]
    fn chain_of_notes(&self, id: Id, chain: usize) -> impl Iterator<Item = Note<'m>> + '_ {
        let numbered = |number: u32| number.checked_sub(1).map(|index| self.notes[index as usize]);
        let last = self.last_note.get(id as usize).map_or(0, |last| last[chain]);
        core::iter::successors(numbered(last), move |note| numbered(note.previous))
    }

    /// The operand of a decoration on the id itself, or 0 for one that has none.
    #[inline]
    pub fn decoration(&self, id: Id, decoration: Decoration) -> Option<u32> {
        self.notes(id).find(|note| note.decoration == Some(decoration)).map(|n| n.number())
    }

    #[inline]
    pub fn has(&self, id: Id, decoration: Decoration) -> bool {
        self.decoration(id, decoration).is_some()
    }

    /// Empty if it has none.
    pub fn name(&self, id: Id) -> Text<'m> {
        let name = self.notes(id).find(|note| note.decoration.is_none());
        name.map(|note| note.text()).unwrap_or_default()
    }

    pub fn instruction_set(&self, id: Id) -> Result<InstructionSet> {
        let set = self.sets.iter().find(|set| set.0 == id);
        set.map(|set| set.1).ok_or_else(|| fault!(Malformed, "%{id} is not an instruction set"))
    }

    /// The offset of a block's `OpLabel` or a function's `OpFunction`, whichever `op` asks for.
    #[inline]
    pub fn start(&self, id: Id, op: Op) -> Result<usize> {
        let offset = self.start[self.checked(id)?] as usize;
        require!(offset != 0 && self.words[offset] as u16 == op as u16, "%{id} is not an Op{op:?}");
        Ok(offset)
    }

    /// For a loop's header, its merge block and its continue target.
    pub fn loop_merge(&self, label: Id) -> Result<Option<(Id, Id)>> {
        let offset = self.loop_merge[self.checked(label)?] as usize;
        if offset == 0 {
            return Ok(None);
        }
        let inst = Instruction::at(self.words, offset)?;
        Ok(Some((inst.word(0)?, inst.word(1)?)))
    }

    pub fn is_branched_to(&self, label: Id) -> bool {
        self.branched_to.get(label as usize).is_some_and(|bit| *bit)
    }
}

fn instruction_set(name: Text<'_>) -> Result<InstructionSet> {
    const SETS: [(&str, InstructionSet); 7] = [
        ("GLSL.std.450", InstructionSet::Glsl),
        ("SPV_AMD_shader_trinary_minmax", InstructionSet::TrinaryMinMax),
        ("SPV_AMD_gcn_shader", InstructionSet::Gcn),
        ("SPV_AMD_shader_ballot", InstructionSet::Ballot),
        ("SPV_AMD_shader_explicit_vertex_parameter", InstructionSet::ExplicitVertex),
        ("OpenCL.DebugInfo.100", InstructionSet::Ignored),
        ("DebugInfo", InstructionSet::Ignored),
    ];
    match SETS.iter().find(|set| name.is(set.0)) {
        Some(set) => Ok(set.1),
        // Its versions from 100 on share the instructions that give lines.
        None if name.starts_with("NonSemantic.Shader.DebugInfo.") => Ok(InstructionSet::DebugInfo),
        None if name.starts_with("NonSemantic.") => Ok(InstructionSet::Ignored),
        None => unsupported!("the instruction set {:?}", name.decode()),
    }
}
