//! What comes before the functions: types, constants and global variables.

use crate::binary::{Id, Instruction};
use crate::error::Result;
use crate::translator::{Item, Part, Translator};
use alloc::vec::Vec;
use qpuc_ir::Type;
use spirv::{BuiltIn, Decoration, Op, StorageClass};

#[derive(Default)]
pub struct Globals {
    /// From the `WorkgroupSize` constant, which overrides the execution mode.
    pub workgroup_size: Option<[u32; 3]>,
    /// The outputs and shared variables that have initializers, with those and their storage classes.
    pub initialised: Vec<(Id, Id, StorageClass)>,
}

impl<'m> Translator<'m> {
    pub fn declarations(&mut self) -> Result<Globals> {
        let mut globals = Globals::default();
        for &offset in &self.module.declarations {
            let inst = self.read(offset as usize)?;
            let op = inst.op().unwrap_or(Op::Nop);
            if op.is_type() || op == Op::TypeForwardPointer {
                self.declare_type(op, inst)?;
                continue;
            }
            let id = inst.word(1)?;
            require!(matches!(self.item(id), Item::Undefined), "%{id} is defined twice");
            if op == Op::Variable {
                self.set(id, Item::Global(offset))?;
                let class = inst.choice(2, "storage class", StorageClass::from_u32)?;
                if let (StorageClass::Output | StorageClass::Workgroup, &[value]) = (class, inst.rest(3)) {
                    globals.initialised.push((id, value, class));
                }
                continue;
            }
            self.declare_constant(op, inst)?;
            if self.module.decoration(id, Decoration::BuiltIn) == Some(BuiltIn::WorkgroupSize as u32) {
                let (_, run) = self.value(id)?;
                let size: Vec<_> =
                    self.parts[run.range()].iter().filter_map(|&part| self.part_constant(part)).collect();
                let [x, y, z] = size[..] else { malformed!("a workgroup size is three constants") };
                globals.workgroup_size = Some([x as u32, y as u32, z as u32]);
            }
        }
        Ok(globals)
    }

    fn declare_constant(&mut self, op: Op, inst: Instruction<'m>) -> Result<()> {
        let bits = match op {
            Op::Constant | Op::SpecConstant => inst.literal(2, self.result_leaf(inst)?.0.bits)?,
            Op::ConstantTrue | Op::SpecConstantTrue => 1,
            Op::ConstantFalse | Op::SpecConstantFalse => 0,
            Op::ConstantComposite | Op::SpecConstantComposite => return self.construct(inst),
            Op::ConstantCompositeReplicateEXT | Op::SpecConstantCompositeReplicateEXT => return self.replicate(inst),
            Op::ConstantNull | Op::Undef => return self.define_blank(inst, op == Op::ConstantNull),
            // The GLSL front end gives one an id if it is the default of a constant that has the id.
            Op::SpecConstantOp => match self.specialised(inst.word(1)?, 64) {
                Some(bits) => bits,
                None => return self.spec_constant_op(inst),
            },
            _ => malformed!("it cannot be outside a function"),
        };
        let (scalar, _) = self.result_leaf(inst)?;
        let bits = self.specialised(inst.word(1)?, scalar.bits).unwrap_or(bits);
        self.parts.push(Part::Constant { width: scalar.bits, bits });
        self.define_from(inst, self.parts.len() - 1)
    }

    pub fn define_blank(&mut self, inst: Instruction<'m>, zero: bool) -> Result<()> {
        self.set(inst.word(1)?, Item::Blank { ty: self.result_type(inst)?, zero })
    }

    /// The bits that the options give a constant, if any.
    fn specialised(&self, id: Id, width: u8) -> Option<u64> {
        let spec_id = self.module.decoration(id, Decoration::SpecId)?;
        let &(_, bits) = self.options.specialisation.iter().rfind(|given| given.0 == spec_id)?;
        Some(if width == 1 { (bits != 0).into() } else { bits & Type::scalar(width).mask() })
    }

    /// Translates the operation as if it were in a function, and keeps only the constants that it folds to.
    fn spec_constant_op(&mut self, inst: Instruction<'m>) -> Result<()> {
        let op = inst.choice(2, "operation", Op::from_u32)?;
        let operands = [&inst.operands[..2], inst.rest(3)].concat();
        let inner = Instruction { opcode: op as u16, operands: &operands };
        let start = self.parts.len();
        self.pure_instruction(op, inner)?;
        self.charge(0)?;
        for place in start..self.parts.len() {
            let (part, width) = (self.parts[place], self.part_width(self.parts[place]));
            self.parts[place] = match self.part_constant(part) {
                Some(bits) => Part::Constant { width, bits },
                None => Part::Undefined { width },
            };
        }
        self.code.clear();
        Ok(())
    }
}
