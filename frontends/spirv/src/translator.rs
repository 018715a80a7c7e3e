//! The state of a translation: what each id stands for, and the ways to read operands and define results.

use crate::binary::{Id, Instruction};
use crate::calls::Frame;
use crate::code::{Code, Lanes, gather};
use crate::control::Pending;
use crate::error::{Error, Fault, Result};
use crate::image::Texture;
use crate::interface::Block;
use crate::matrix::Product;
use crate::module::Module;
use crate::pointer::Pointer;
use crate::targets::Targets;
use crate::types::{Shape, TypeId, Types};
use crate::variable_pointers::PointedBuffers;
use crate::variables::{Link, Written};
use crate::{Options, limits};
use alloc::{vec, vec::Vec};
use core::ops::Range;
use qpuc_ir::{AluOp, Emit, PrimaryMap, ResourceId, Scalar, SecondaryMap, Stage, Type, Value, VarId};
use spirv::Decoration;

/// One scalar of a SPIR-V value. Only those that something uses become instructions.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Part {
    Value(Value),
    Component(Value, u8),
    Constant { width: u8, bits: u64 },
    Undefined { width: u8 },
}

impl Part {
    pub fn word(bits: u32) -> Self {
        Self::Constant { width: 32, bits: bits.into() }
    }
}

/// A SPIR-V value: consecutive entries of [`Translator::parts`], a matrix's by column.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Run {
    pub start: u32,
    pub length: u32,
}

impl Run {
    pub fn range(self) -> Range<usize> {
        self.start as usize..(self.start + self.length) as usize
    }
}

#[derive(Clone, Copy)]
pub enum Item {
    Undefined,
    Type(TypeId),
    Value(TypeId, Run),
    /// A null or undefined value, whose run is made only if it is used, as it may be long.
    Blank {
        ty: TypeId,
        zero: bool,
    },
    /// A global variable that nothing has used yet, by the offset of its instruction.
    Global(u32),
    /// With its own type, rather than its pointee's.
    Pointer(TypeId, Pointer),
    Texture(Texture),
    /// An array of images or samplers that was loaded whole. They never change, so each is loaded as it is extracted.
    Textures(Pointer),
}

pub struct Translator<'m> {
    pub module: &'m Module<'m>,
    pub options: &'m Options<'m>,
    pub code: Code,
    pub types: Types<'m>,
    /// The offset of the instruction being translated.
    pub offset: usize,
    pub parts: Vec<Part>,
    pub links: Vec<Link>,
    pub written: SecondaryMap<VarId, Written>,
    pub blocks: Vec<Block>,
    /// The last handle made for each resource's first descriptor.
    pub handles: PrimaryMap<ResourceId, Option<Value>>,
    pub targets: Targets,
    /// For each open construct and call: how it goes on, and `blocks_in_arm` for the arm that it stands in.
    pub pending: Vec<(Pending, usize)>,
    /// More than the module has means a cycle.
    pub blocks_in_arm: usize,
    /// The latest matrix products of the current block.
    pub products: Vec<Product>,
    pub frames: Vec<Frame>,
    pub pointed_buffers: PointedBuffers,
    /// The entry point asks for signed zeros, infinities and NaNs to be kept, or some output must be what any other
    /// shader would compute from the same expression.
    pub always_exact: bool,
    pub captures_outputs: bool,
    /// By id: its place in `items`, the first of which is undefined.
    places: Vec<u32>,
    items: Vec<Item>,
    /// By id, once there is an `OpPhi`: its variable's place in `phis`, counted from 1.
    pub phi_variables: Vec<u32>,
    pub phis: Vec<Pointer>,
    work: usize,
}

impl<'m> Translator<'m> {
    pub fn new(module: &'m Module<'m>, options: &'m Options<'m>, pointed_buffers: Vec<Id>) -> Self {
        let estimate = (module.words.len() / 3).min(1 << 14);
        let mut items = Vec::with_capacity(module.bound().min(estimate) + 1);
        items.push(Item::Undefined);
        Self {
            module,
            options,
            code: Code::with_capacity(estimate),
            types: Types::new(),
            offset: 0,
            parts: Vec::with_capacity(estimate),
            links: Vec::with_capacity(estimate / 8),
            written: SecondaryMap::with_capacity(32),
            blocks: Vec::new(),
            handles: PrimaryMap::with_capacity(16),
            targets: Targets::new(module.bound()),
            pending: Vec::with_capacity(8),
            blocks_in_arm: 0,
            products: Vec::new(),
            frames: Vec::new(),
            pointed_buffers: PointedBuffers::new(pointed_buffers),
            always_exact: module.has_invariants,
            captures_outputs: false,
            places: vec![0; module.bound()],
            items,
            phi_variables: Vec::new(),
            phis: Vec::new(),
            work: 0,
        }
    }

    pub fn locate(&self, fault: Fault) -> Error {
        fault.at(self.module.words, self.offset, self.code.builder.line)
    }

    /// Moves to an instruction, once the one before has proved sound.
    #[inline(always)]
    pub fn read(&mut self, offset: usize) -> Result<Instruction<'m>> {
        self.charge(1)?;
        self.offset = offset;
        Instruction::at(self.module.words, offset)
    }

    /// Counts work against the limits, and reports arithmetic that was misused since the last call.
    #[inline(always)]
    pub fn charge(&mut self, work: usize) -> Result<()> {
        self.work += work;
        let is_within =
            self.code.function().len() <= limits::INSTRUCTIONS && self.work + self.parts.len() <= limits::WORK;
        if is_within && self.code.misused.is_none() { Ok(()) } else { self.refuse() }
    }

    #[cold]
    fn refuse(&self) -> Result<()> {
        if let Some(op) = self.code.misused {
            malformed!("the types of its operands do not fit it (as `{op}`)");
        }
        if self.code.function().len() > limits::INSTRUCTIONS {
            too_large!("with its calls inlined, the shader exceeds the limit of {} instructions", limits::INSTRUCTIONS);
        }
        too_large!("with its calls inlined, the shader exceeds the limit of {} values", limits::WORK)
    }

    pub fn stage(&self) -> Stage {
        self.code.shader.stage
    }

    pub fn only_in(&self, stage: Stage) -> Result<()> {
        require!(self.stage() == stage, "it belongs in a {stage} shader, not in a {} shader", self.stage());
        Ok(())
    }

    #[inline]
    pub fn item(&self, id: Id) -> Item {
        self.items[self.places.get(id as usize).map_or(0, |&place| place as usize)]
    }

    /// Defines an id, anew each time that its function is inlined.
    #[inline]
    pub fn set(&mut self, id: Id, item: Item) -> Result<()> {
        let place = &mut self.places[self.module.checked(id)?];
        if *place == 0 {
            *place = self.items.len() as u32;
            self.items.push(item);
        } else {
            self.items[*place as usize] = item;
        }
        Ok(())
    }

    /// The error for an operand of the wrong kind.
    #[cold]
    pub fn not_a(&self, id: Id, wanted: &str) -> Fault {
        match self.item(id) {
            Item::Undefined => fault!(Malformed, "%{id} is not defined here"),
            _ => fault!(Malformed, "%{id} is not {wanted}"),
        }
    }

    #[inline]
    pub fn type_of(&self, id: Id) -> Result<TypeId> {
        match self.item(id) {
            Item::Type(ty) => Ok(ty),
            _ => Err(self.not_a(id, "a type")),
        }
    }

    #[inline]
    pub fn result_type(&self, inst: Instruction<'_>) -> Result<TypeId> {
        self.type_of(inst.word(0)?)
    }

    /// The components of a result that must be a scalar or a vector.
    #[inline(always)]
    pub fn result_leaf(&self, inst: Instruction<'_>) -> Result<(Scalar, u8)> {
        let leaf = self.types[self.result_type(inst)?].leaf;
        leaf.ok_or_else(|| fault!(Malformed, "its result is not a scalar or a vector"))
    }

    /// Checks that a value or a local variable can have this type.
    #[inline]
    pub fn check_size(&self, ty: TypeId, limit: u32) -> Result<()> {
        match (self.types[ty].id, self.types[ty].scalars) {
            (id, u32::MAX) => unsupported!("a value of the type %{id}, which is opaque or has no size,"),
            (id, scalars) if scalars > limit => {
                too_large!("the type %{id} has {scalars} scalars; the limit is {limit}")
            }
            _ => Ok(()),
        }
    }

    #[inline(always)]
    pub fn value(&mut self, id: Id) -> Result<(TypeId, Run)> {
        match self.item(id) {
            Item::Value(ty, run) => Ok((ty, run)),
            _ => self.unusual_value(id),
        }
    }

    fn unusual_value(&mut self, id: Id) -> Result<(TypeId, Run)> {
        match self.item(id) {
            Item::Blank { ty, zero } => {
                let run = self.blank(ty, zero)?;
                self.set(id, Item::Value(ty, run))?;
                Ok((ty, run))
            }
            Item::Global(_) | Item::Pointer(..) if !self.frames.is_empty() => self.pointer_as_value(id),
            _ => Err(self.not_a(id, "a value")),
        }
    }

    pub fn blank(&mut self, ty: TypeId, zero: bool) -> Result<Run> {
        self.check_size(ty, limits::SCALARS)?;
        let start = self.parts.len();
        if let Some((Scalar { bits: width, .. }, count)) = self.types[ty].leaf {
            let part = if zero { Part::Constant { width, bits: 0 } } else { Part::Undefined { width } };
            self.parts.resize(start + usize::from(count), part);
        } else if self.types.is_empty_struct(ty) {
            self.parts.push(Part::word(0));
        } else {
            for index in 0..self.types.length(ty) {
                self.blank(self.types.part(ty, index)?.0, zero)?;
            }
        }
        Ok(self.run_from(start))
    }

    /// The parts that have been added since there were this many.
    #[inline]
    pub fn run_from(&self, start: usize) -> Run {
        Run { start: start as u32, length: (self.parts.len() - start) as u32 }
    }

    #[inline]
    pub fn part_width(&self, part: Part) -> u8 {
        match part {
            Part::Value(value) | Part::Component(value, _) => self.code.width(value),
            Part::Constant { width, .. } | Part::Undefined { width } => width,
        }
    }

    #[inline]
    pub fn part_constant(&self, part: Part) -> Option<u64> {
        match part {
            Part::Constant { bits, .. } => Some(bits),
            Part::Value(value) => self.code.function().constant(value),
            _ => None,
        }
    }

    #[inline]
    pub fn materialise(&mut self, part: Part) -> Value {
        match part {
            Part::Value(value) => value,
            Part::Component(vector, component) => self.code.extract(vector, component),
            Part::Constant { width, bits } => self.code.constant(width, bits),
            Part::Undefined { width } => self.code.undef(Type::scalar(width)),
        }
    }

    /// The scalar at this place in `parts`.
    #[inline(always)]
    pub fn lane(&mut self, place: usize) -> Value {
        if let Part::Value(value) = self.parts[place] { value } else { self.build_lane(place) }
    }

    #[inline(never)]
    fn build_lane(&mut self, place: usize) -> Value {
        let part = self.parts[place];
        let value = self.materialise(part);
        // A vector that is out of scope was read back here, and that copy does not exist on other paths.
        if matches!(part, Part::Component(vector, _) if self.code.is_visible(vector)) {
            self.parts[place] = Part::Value(value);
        }
        value
    }

    /// The one part of a scalar operand.
    #[inline]
    pub fn part(&mut self, id: Id) -> Result<Part> {
        let (_, run) = self.value(id)?;
        require!(run.length == 1, "%{id} is not a scalar");
        Ok(self.parts[run.start as usize])
    }

    pub fn scalar(&mut self, id: Id) -> Result<Value> {
        Ok(self.array::<1>(id)?[0])
    }

    /// A scalar operand that must have this width.
    pub fn scalar_of(&mut self, id: Id, width: u8) -> Result<Value> {
        let value = self.scalar(id)?;
        require!(self.code.width(value) == width, "%{id} has {} bits, not {width}", self.code.width(value));
        Ok(value)
    }

    /// An integer operand of any width, as 32 bits.
    pub fn index(&mut self, id: Id) -> Result<Value> {
        let value = self.scalar(id)?;
        Ok(self.code.resize(AluOp::U2u, 32, value))
    }

    pub fn constant_word(&mut self, id: Id) -> Result<u32> {
        let part = self.part(id)?;
        let bits = self.part_constant(part).ok_or_else(|| self.not_a(id, "a constant"))?;
        Ok(bits.try_into().unwrap_or(u32::MAX))
    }

    /// The scalars of an operand that is a scalar, a vector or a matrix.
    pub fn lanes(&mut self, id: Id) -> Result<Lanes> {
        let (ty, run) = self.value(id)?;
        let is_aggregate = matches!(self.types[ty].shape, Shape::Array { .. } | Shape::Struct { .. });
        require!(!is_aggregate, "%{id} is an array or a struct");
        Ok(run.range().map(|place| self.lane(place)).collect())
    }

    /// The scalars of an operand that must have this many.
    pub fn array<const N: usize>(&mut self, id: Id) -> Result<[Value; N]> {
        let (_, run) = self.value(id)?;
        require!(run.length as usize == N, "%{id} has {} components, not {N}", run.length);
        Ok(core::array::from_fn(|index| self.lane(run.start as usize + index)))
    }

    /// Two operands of one length.
    pub fn lane_pair(&mut self, inst: Instruction<'_>, first: usize) -> Result<(Lanes, Lanes)> {
        let (a, b) = (self.lanes(inst.word(first)?)?, self.lanes(inst.word(first + 1)?)?);
        require!(a.len() == b.len(), "its operands have {} and {} components", a.len(), b.len());
        Ok((a, b))
    }

    /// One IR value that holds the next `ty.components` parts from this place.
    pub fn vector(&mut self, start: usize, ty: Type) -> Result<Value> {
        let places = start..start + usize::from(ty.components);
        let parts = &self.parts[places.clone()];
        require!(parts.iter().all(|&part| self.part_width(part) == ty.bits), "it needs a value of {} bits", ty.bits);
        if let Part::Component(vector, 0) = parts[0] {
            if self.code.ty(vector) == ty
                && (0..).zip(parts).all(|(index, &part)| part == Part::Component(vector, index))
            {
                return Ok(vector);
            }
        }
        let lanes: Lanes = places.map(|place| self.lane(place)).collect();
        Ok(gather(&mut self.code, &lanes))
    }

    /// Appends each component of an IR value to `parts`.
    #[inline]
    pub fn push_components(&mut self, value: Value) {
        match self.code.ty(value).components {
            1 => self.parts.push(Part::Value(value)),
            count => self.parts.extend((0..count).map(|component| Part::Component(value, component))),
        }
    }

    /// Makes a run the instruction's result. The widths in an array or a struct are checked as they leave it.
    #[inline]
    pub fn define_run(&mut self, inst: Instruction<'_>, run: Run) -> Result<()> {
        let ty = self.result_type(inst)?;
        let info = &self.types[ty];
        require!(info.scalars == run.length, "it gives {} scalars, which do not fit the type %{}", run.length, info.id);
        if let Some((scalar, _)) = info.leaf {
            let fits = self.parts[run.range()].iter().all(|&part| self.part_width(part) == scalar.bits);
            require!(fits, "its operands do not give the {} bits of the type %{}", scalar.bits, info.id);
        }
        self.set(inst.word(1)?, Item::Value(ty, run))
    }

    /// Makes the parts added since there were this many the result.
    #[inline]
    pub fn define_from(&mut self, inst: Instruction<'_>, start: usize) -> Result<()> {
        self.define_run(inst, self.run_from(start))
    }

    pub fn define(&mut self, inst: Instruction<'_>, lanes: &[Value]) -> Result<()> {
        let start = self.parts.len();
        self.parts.extend(lanes.iter().map(|&lane| Part::Value(lane)));
        self.define_from(inst, start)
    }

    /// Defines the result a component at a time, from the `N` operands that start at `first`. A scalar is repeated.
    #[inline]
    pub fn componentwise<const N: usize>(
        &mut self,
        inst: Instruction<'_>,
        first: usize,
        build: &mut dyn FnMut(&mut Code, [Value; N]) -> Value,
    ) -> Result<()> {
        let count = self.types[self.result_type(inst)?].scalars;
        require!(count <= 16, "its result is not a scalar, a vector or a matrix");
        let mut runs = [Run::default(); N];
        for (position, run) in (first..).zip(&mut runs) {
            *run = self.value(inst.word(position)?)?.1;
            require!(run.length == count || run.length == 1, "an operand has {} components, not {count}", run.length);
        }
        let start = self.parts.len();
        for index in 0..count {
            let args = runs.map(|run| self.lane((run.start + index.min(run.length - 1)) as usize));
            self.parts.push(Part::Value(build(&mut self.code, args)));
        }
        self.define_from(inst, start)
    }

    /// Whether the result's floats must be computed as written.
    #[inline]
    pub fn is_exact(&self, result: Id) -> bool {
        self.always_exact
            || self.module.notes(result).any(|note| match note.decoration {
                Some(Decoration::NoContraction) => true,
                Some(Decoration::FPFastMathMode) => !allows_fast_math(note.number()),
                _ => false,
            })
    }
}

/// The IR has one switch, so floats are exact unless every liberty is allowed.
pub fn allows_fast_math(mode: u32) -> bool {
    use spirv::FPFastMathMode as Mode;
    let all =
        Mode::NOT_NAN | Mode::NOT_INF | Mode::NSZ | Mode::ALLOW_RECIP | Mode::ALLOW_CONTRACT | Mode::ALLOW_REASSOC;
    Mode::from_bits_retain(mode).contains(all)
}
