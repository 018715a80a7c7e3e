//! What is worked out before a run: where each value and each scalar of each variable lives.

use super::lanes::Lanes;
use super::{Fault, LANES, Stopped};
use crate::text::instruction_text;
use crate::{DataType, DataTypeId, Function, Mode, Op, Scalar, Shader, Value, VarId, Variable};
use alloc::vec::Vec;
use cranelift_entity::{PrimaryMap, SecondaryMap};

pub(super) struct Prepared<'a> {
    pub code: &'a Function,
    /// Its place among the routines, after which comes `main`.
    pub index: usize,
    /// Instructions in the functions before it.
    pub first_instruction: usize,
    /// The register that holds a value's first component.
    pub registers: PrimaryMap<Value, u32>,
    /// The `else` or `end` that closes the arm which a marker opens.
    pub arm_ends: PrimaryMap<Value, Value>,
    pub partners: PrimaryMap<Value, Value>,
    use_counts: PrimaryMap<Value, u32>,
}

impl Prepared<'_> {
    pub fn is_used(&self, value: Value) -> bool {
        self.use_counts[value] > 0
    }
}

/// A scalar of an input, an output or a loose uniform.
#[derive(Clone, Copy, Default)]
pub(super) struct Placed {
    /// In 32-bit components from the start of the variable's first slot.
    pub position: u32,
    pub selector: Option<u32>,
    /// Of a uniform in its memory, or of an output in its transform feedback record.
    pub byte: u64,
}

pub(super) struct Storage {
    /// Its first scalar, among those of all the variables of its mode.
    pub first: usize,
    pub placed: Vec<Placed>,
}

pub(super) struct Program<'a> {
    pub shader: &'a Shader,
    pub functions: Vec<Prepared<'a>>,
    pub registers: usize,
    /// Each type's scalars, and where each member of a struct starts among them.
    pub scalar_counts: PrimaryMap<DataTypeId, u32>,
    pub member_starts: SecondaryMap<DataTypeId, Vec<u32>>,
    pub storage: PrimaryMap<VarId, Storage>,
    pub local_scalars: usize,
    pub shared_scalars: usize,
}

impl<'a> Program<'a> {
    pub fn new(shader: &'a Shader) -> Self {
        let (mut functions, mut registers, mut instructions) = (Vec::new(), 0, 0);
        for code in shader.routines.values().chain([&shader.main]) {
            let widths = code.iter().map(|(_, inst)| u32::from(inst.ty.components));
            let partners = code.partners();
            let mut arm_ends = partners.clone();
            for (value, _) in code.iter().filter(|(_, inst)| inst.op == Op::Else) {
                arm_ends[partners[partners[value]]] = value;
            }
            functions.push(Prepared {
                code,
                index: functions.len(),
                first_instruction: instructions,
                registers: starts(widths, &mut registers).into(),
                arm_ends,
                partners,
                use_counts: code.use_counts(),
            });
            instructions += code.len();
        }

        let (mut scalar_counts, mut member_starts) = (PrimaryMap::<DataTypeId, u32>::new(), SecondaryMap::new());
        for (id, ty) in &shader.types {
            let mut count = 0;
            match ty {
                &DataType::Vector { components, .. } => count = components.into(),
                DataType::Array { element, length } => count = scalar_counts[*element] * length,
                DataType::Struct { members } => {
                    let counts = members.iter().map(|&member| scalar_counts[member]);
                    member_starts[id] = starts(counts, &mut count);
                }
            }
            scalar_counts.push(count);
        }

        let (mut local_scalars, mut shared_scalars, mut uniform_bytes) = (0, 0, 0);
        let storage = shader.variables.values().map(|variable| {
            let total = match variable.mode {
                Mode::Local => &mut local_scalars,
                Mode::Shared => &mut shared_scalars,
                _ => return Storage { first: 0, placed: place(shader, variable, &mut uniform_bytes) },
            };
            let first = *total;
            *total += scalar_counts[variable.ty] as usize;
            Storage { first, placed: Vec::new() }
        });
        let (storage, registers) = (storage.collect(), registers as usize);
        Self { shader, functions, registers, scalar_counts, member_starts, storage, local_scalars, shared_scalars }
    }

    pub fn bytes_per_invocation(&self) -> u64 {
        let lanes = (self.registers + self.local_scalars) as u64 * size_of::<Lanes>() as u64;
        lanes / LANES as u64 + size_of::<Option<u8>>() as u64 * u64::from(self.shader.scratch_bytes)
    }

    pub fn stopped(&self, function: usize, value: Value, steps: u64, fault: Fault) -> Stopped {
        Stopped { fault, instruction: instruction_text(self.shader, self.functions[function].code, value), steps }
    }
}

/// Where each of a run of sizes starts, from `total`, which they are added to.
fn starts(sizes: impl Iterator<Item = u32>, total: &mut u32) -> Vec<u32> {
    sizes.map(|size| core::mem::replace(total, *total + size)).collect()
}

/// Walks a type, giving each scalar its place.
struct Placer<'a> {
    shader: &'a Shader,
    is_uniform: bool,
    is_compact: bool,
    component: u32,
    next: Placed,
    placed: Vec<Placed>,
}

fn place(shader: &Shader, variable: &Variable, uniform_bytes: &mut u64) -> Vec<Placed> {
    let io = variable.io;
    let (is_compact, component) = io.map_or((false, 0), |io| (io.compact, io.component.into()));
    let (is_uniform, next) = (io.is_none(), Placed::default());
    let mut placer = Placer { shader, is_uniform, is_compact, component, next, placed: Vec::new() };
    let byte = match io {
        Some(io) => io.xfb.map_or(0, |xfb| xfb.offset.into()),
        None => uniform_bytes.next_multiple_of(placer.alignment(variable.ty)),
    };
    let (ty, copies) = match shader.types[variable.ty] {
        DataType::Array { element, length } if io.is_some_and(|io| io.per_vertex || io.per_view) => {
            (element, Some(length))
        }
        _ => (variable.ty, None),
    };
    for copy in 0..copies.unwrap_or(1) {
        placer.next = Placed { position: component, selector: copies.map(|_| copy), byte };
        placer.walk(ty);
    }
    if is_uniform {
        *uniform_bytes = placer.next.byte;
    }
    placer.placed
}

impl Placer<'_> {
    fn bytes(&self, scalar: Scalar) -> u64 {
        if scalar.bits == 64 || (self.is_uniform && scalar.bits > 1) { (scalar.bits / 8).into() } else { 4 }
    }

    fn alignment(&self, ty: DataTypeId) -> u64 {
        match &self.shader.types[ty] {
            &DataType::Vector { scalar, components } if self.is_uniform => {
                (self.bytes(scalar) * u64::from(components.next_power_of_two())).min(16)
            }
            &DataType::Vector { scalar, .. } => self.bytes(scalar),
            &DataType::Array { element, .. } => self.alignment(element),
            DataType::Struct { members } => members.iter().map(|&member| self.alignment(member)).fold(1, u64::max),
        }
    }

    fn walk(&mut self, ty: DataTypeId) {
        let alignment = self.alignment(ty);
        self.next.byte = self.next.byte.next_multiple_of(alignment);
        let is_padded = match &self.shader.types[ty] {
            &DataType::Vector { scalar, components } => {
                for _ in 0..components {
                    self.placed.push(self.next);
                    self.next.position += u32::from(scalar.bits).div_ceil(32);
                    self.next.byte += self.bytes(scalar);
                }
                if !self.is_compact {
                    self.next.position = self.next.position.next_multiple_of(4) + self.component;
                }
                false
            }
            &DataType::Array { element, length } => {
                (0..length).for_each(|_| self.walk(element));
                true
            }
            DataType::Struct { members } => {
                members.iter().for_each(|&member| self.walk(member));
                !self.is_uniform
            }
        };
        if is_padded {
            self.next.byte = self.next.byte.next_multiple_of(alignment);
        }
    }
}
