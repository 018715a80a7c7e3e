//! Choosing the entry point, and what its execution modes say.

use crate::binary::{Id, Instruction};
use crate::error::Result;
use crate::translator::{Translator, allows_fast_math};
use alloc::{collections::BTreeSet, format, string::String, vec::Vec};
use qpuc_ir::{GeometryInfo, Primitive, ShaderFlags, Stage};
use spirv::{BuiltIn, Decoration, ExecutionMode as Mode, ExecutionModel, Op, StorageClass as Class};

pub fn stage(entry: Instruction<'_>) -> Result<Stage> {
    match entry.choice(0, "execution model", ExecutionModel::from_u32)? {
        ExecutionModel::Vertex => Ok(Stage::Vertex),
        ExecutionModel::Geometry => Ok(Stage::Geometry),
        ExecutionModel::Fragment => Ok(Stage::Fragment),
        ExecutionModel::GLCompute => Ok(Stage::Compute),
        other => unsupported!("the {other:?} stage"),
    }
}

impl<'m> Translator<'m> {
    pub fn entry_point(&mut self) -> Result<()> {
        let offset = self.choose_entry_point()?;
        let entry = self.read(offset)?;
        let function = entry.word(1)?;
        self.code.shader.stage = stage(entry)?;
        self.code.shader.flags |= self.module.source_flags;
        if self.stage() == Stage::Geometry {
            let (input, output) = (Primitive::Points, Primitive::Points);
            self.code.shader.geometry = Some(GeometryInfo { input, output, max_vertices: 0, invocations: 1 });
        }
        let mut globals = self.declarations()?;
        for &offset in &self.module.modes {
            let inst = self.read(offset)?;
            if inst.word(0)? == function {
                self.execution_mode(inst)?;
            }
        }
        self.offset = offset;
        if self.stage() == Stage::Compute {
            let size = globals.workgroup_size.unwrap_or(self.code.shader.workgroup_size);
            require!(!size.contains(&0), "the workgroup size {size:?} is empty");
            let (invocations, limit) = (size.map(u128::from).iter().product::<u128>(), qpuc_ir::limits::INVOCATIONS);
            if invocations > limit.into() {
                too_large!("a workgroup of {invocations} invocations exceeds the limit of {limit}");
            }
            self.code.shader.workgroup_size = size;
        }
        let interface = entry.text(2).following();
        self.declare_outputs(interface)?;
        let mut builtins = interface.iter().filter_map(|&id| self.module.decoration(id, Decoration::BuiltIn));
        if builtins.any(|it| matches!(BuiltIn::from_u32(it), Some(BuiltIn::SampleId | BuiltIn::SamplePosition))) {
            self.code.shader.flags |= ShaderFlags::SAMPLE_SHADING;
        }
        // Other entry points' variables are left alone. Before SPIR-V 1.4, only inputs and outputs are listed.
        let lists_all = self.module.words[1] >= 0x1_0400;
        if !globals.initialised.is_empty() {
            let mut listed = BTreeSet::<Id>::new();
            listed.extend(interface.iter().copied());
            globals.initialised.retain(|(id, _, class)| listed.contains(id) || !(lists_all || *class == Class::Output));
        }
        self.initialise(&globals.initialised)?;
        self.offset = offset;
        let start = self.begin_call(function, &[])?;
        self.follow(start)?;
        self.charge(0)
    }

    fn choose_entry_point(&self) -> Result<usize> {
        let entries = self.module.entry_points.iter().filter_map(|&offset| {
            let entry = Instruction::at(self.module.words, offset).ok()?;
            Some((offset, entry.text(2), stage(entry).ok()))
        });
        let mut chosen = entries.clone().filter(|(_, name, stage)| {
            self.options.entry_point.is_none_or(|wanted| name.is(wanted))
                && self.options.stage.is_none_or(|wanted| *stage == Some(wanted))
        });
        if let Some(first) = chosen.next() {
            return Ok(first.0);
        }
        require!(!self.module.entry_points.is_empty(), "the module has no entry point");
        let stage = self.options.stage.map(|stage| format!(" {stage}")).unwrap_or_default();
        let name = self.options.entry_point.map(|name| format!(" named {name:?}")).unwrap_or_default();
        let listed = entries.take(16).map(|(_, name, stage)| match stage {
            Some(stage) => format!("{:?} ({stage})", name.decode()),
            None => format!("{:?}", name.decode()),
        });
        let listed = listed.collect::<Vec<String>>().join(", ");
        Err(fault!(Options, "there is no{stage} entry point{name}; the module has {listed}"))
    }

    fn mode_operand(&mut self, inst: Instruction<'m>, position: usize) -> Result<u32> {
        let word: Id = inst.word(2 + position)?;
        if inst.is(Op::ExecutionModeId) { self.constant_word(word) } else { Ok(word) }
    }

    fn execution_mode(&mut self, inst: Instruction<'m>) -> Result<()> {
        let mode = inst.choice(1, "execution mode", Mode::from_u32)?;
        match mode {
            Mode::LocalSize | Mode::LocalSizeId => {
                self.only_in(Stage::Compute)?;
                for axis in 0..3 {
                    self.code.shader.workgroup_size[axis] = self.mode_operand(inst, axis)?;
                }
            }
            Mode::EarlyFragmentTests => self.code.shader.flags |= ShaderFlags::EARLY_FRAGMENT_TESTS,
            Mode::MaximallyReconvergesKHR => self.code.shader.flags |= ShaderFlags::MAXIMAL_RECONVERGENCE,
            Mode::Xfb => self.captures_outputs = true,
            Mode::FPFastMathDefault => self.always_exact |= !allows_fast_math(self.mode_operand(inst, 1)?),
            // Floats are IEEE's everywhere but in VC4's singles, for which lowering refuses the flag.
            Mode::DenormPreserve | Mode::RoundingModeRTE | Mode::SignedZeroInfNanPreserve => {
                self.always_exact |= mode == Mode::SignedZeroInfNanPreserve;
                if inst.word(2)? == 32 {
                    self.code.shader.flags |= ShaderFlags::SUBNORMAL_SINGLES;
                } else if inst.word(2)? == 16 && mode == Mode::RoundingModeRTE {
                    self.code.shader.flags |= ShaderFlags::ROUNDED_HALVES;
                }
            }
            Mode::DenormFlushToZero => unsupported!("the execution mode {mode:?}"),
            // These are how shaders always run, or are promises that nothing here relies on.
            Mode::OriginUpperLeft
            | Mode::DepthReplacing
            | Mode::DepthGreater
            | Mode::DepthLess
            | Mode::DepthUnchanged
            | Mode::StencilRefReplacingEXT
            | Mode::SubgroupUniformControlFlowKHR
            | Mode::LocalSizeHint
            | Mode::LocalSizeHintId => {}
            _ => return self.geometry_mode(mode, inst),
        }
        Ok(())
    }

    fn geometry_mode(&mut self, mode: Mode, inst: Instruction<'m>) -> Result<()> {
        let Some(geometry) = &mut self.code.shader.geometry else { unsupported!("the execution mode {mode:?}") };
        match mode {
            Mode::Invocations => geometry.invocations = inst.word(2)?.max(1),
            Mode::OutputVertices => geometry.max_vertices = inst.word(2)?,
            Mode::InputPoints => geometry.input = Primitive::Points,
            Mode::InputLines => geometry.input = Primitive::Lines,
            Mode::InputLinesAdjacency => geometry.input = Primitive::LinesAdjacency,
            Mode::Triangles => geometry.input = Primitive::Triangles,
            Mode::InputTrianglesAdjacency => geometry.input = Primitive::TrianglesAdjacency,
            Mode::OutputPoints => geometry.output = Primitive::Points,
            Mode::OutputLineStrip => geometry.output = Primitive::Lines,
            Mode::OutputTriangleStrip => geometry.output = Primitive::Triangles,
            _ => unsupported!("the execution mode {mode:?}"),
        }
        Ok(())
    }
}
