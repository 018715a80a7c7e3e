//! The IR being built. It folds constants, checks widths, and lets a value be used wherever its definition dominates,
//! which is more than the IR's scopes allow.

use alloc::{collections::BTreeMap, string::String, vec::Vec};
use arrayvec::ArrayVec;
use qpuc_ir::{
    AluOp, Builder, DataType, DataTypeId, Emit, EntityRef, Function, Kind, Marks, Mode, Op, PrimaryMap, Scalar, Shader,
    Stage, Step, Type, Value, VarId, Variable,
};

/// The scalars of a vector or a matrix.
pub type Lanes = ArrayVec<Value, 16>;

/// Stores that prove to be needed after an instruction that has already been built.
enum Patch {
    /// Of its result.
    Save(VarId),
    /// Of a variable's scalars.
    Fill(VarId, Vec<u64>),
}

pub struct Code {
    pub shader: Shader,
    pub builder: Builder,
    /// An operation that was given operands of the wrong widths.
    pub misused: Option<AluOp>,
    /// The values whose scope has ended. Only closing an arm makes room, so emitting costs nothing here.
    hidden: Marks<Value>,
    /// Where each open arm starts.
    arms: Vec<Value>,
    recent_constants: [Option<Value>; 128],
    vector_types: Vec<(Scalar, u8, DataTypeId)>,
    patches: BTreeMap<Value, Patch>,
}

impl Emit for Code {
    #[inline]
    fn function(&self) -> &Function {
        &self.builder.function
    }

    #[inline(always)]
    fn emit(&mut self, op: Op, ty: Type, args: &[Value]) -> Value {
        match op {
            Op::Const(bits) => self.shared_constant(ty, bits),
            Op::Alu(op) => self.arithmetic(op, ty, args),
            _ => self.other(op, ty, args),
        }
    }
}

impl Code {
    pub fn with_capacity(insts: usize) -> Self {
        let (variables, types) = (PrimaryMap::with_capacity(16), PrimaryMap::with_capacity(16));
        Self {
            shader: Shader { variables, types, ..Shader::new(Stage::Compute) },
            builder: Builder::with_capacity(insts),
            misused: None,
            hidden: Marks::default(),
            arms: Vec::with_capacity(16),
            recent_constants: [None; 128],
            vector_types: Vec::with_capacity(16),
            patches: BTreeMap::new(),
        }
    }

    #[inline(always)]
    fn push(&mut self, op: Op, ty: Type, args: &[Value]) -> Value {
        self.builder.emit(op, ty, args)
    }

    fn arithmetic(&mut self, op: AluOp, ty: Type, args: &[Value]) -> Value {
        if !self.widths_fit(op, ty, args) {
            self.misused = self.misused.or(Some(op));
        } else if let Some(folded) = self.fold(op, ty, args) {
            return folded;
        }
        if self.are_visible(args) { self.push(Op::Alu(op), ty, args) } else { self.other(Op::Alu(op), ty, args) }
    }

    fn other(&mut self, op: Op, ty: Type, args: &[Value]) -> Value {
        if self.are_visible(args) { self.push(op, ty, args) } else { self.with_hidden_operands(op, ty, args) }
    }

    #[cold]
    fn with_hidden_operands(&mut self, op: Op, ty: Type, args: &[Value]) -> Value {
        let args: Lanes = args.iter().map(|&arg| self.bring_into_scope(arg)).collect();
        self.push(op, ty, &args)
    }

    #[inline]
    fn are_visible(&self, values: &[Value]) -> bool {
        values.iter().all(|&value| self.is_visible(value))
    }

    #[inline]
    pub fn is_visible(&self, value: Value) -> bool {
        !self.hidden.contains(value)
    }

    #[inline]
    pub fn width(&self, value: Value) -> u8 {
        self.ty(value).bits
    }

    /// Forgets the instructions so far, to which nothing may refer any longer.
    pub fn clear(&mut self) {
        self.builder.function.truncate(0);
        self.hidden = Marks::default();
        self.recent_constants.fill(None);
    }

    /// Builds something whose floats must be computed as written.
    pub fn exactly<T>(&mut self, build: impl FnOnce(&mut Self) -> T) -> T {
        let before = core::mem::replace(&mut self.builder.exact, true);
        let result = build(self);
        self.builder.exact = before;
        result
    }

    /// A conversion, or the value itself if it has that width.
    pub fn resize(&mut self, op: AluOp, width: u8, value: Value) -> Value {
        if self.width(value) == width { value } else { self.convert(op, width, value) }
    }

    /// A signed integer as a word, or the nearest word if it does not fit.
    pub fn nearest_word(&mut self, mut value: Value) -> Value {
        if self.width(value) == 64 {
            value = self.with_constant(AluOp::Imax, value, i64::from(i32::MIN) as u64);
            value = self.with_constant(AluOp::Imin, value, i32::MAX as u64);
        }
        self.resize(AluOp::I2i, 32, value)
    }

    /// Combines one or more values from left to right.
    pub fn reduce(&mut self, op: AluOp, values: &[Value]) -> Value {
        values[1..].iter().fold(values[0], |total, &value| self.alu(op, &[total, value]))
    }

    /// The value at an index that may vary. An index past the end gives the first.
    pub fn choose(&mut self, values: &[Value], index: Value) -> Value {
        (1..).zip(&values[1..]).fold(values[0], |chosen, (position, &value)| {
            let is_it = self.with_constant(AluOp::Ieq, index, position);
            self.select(is_it, value, chosen)
        })
    }

    fn shared_constant(&mut self, ty: Type, bits: u64) -> Value {
        let slot = ((bits ^ u64::from(ty.bits) << 40).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 57) as usize;
        match self.recent_constants[slot] {
            Some(old) if self.is_visible(old) && self.function().constant(old) == Some(bits) && self.ty(old) == ty => {
                old
            }
            _ => {
                let value = self.push(Op::Const(bits), ty, &[]);
                *self.recent_constants[slot].insert(value)
            }
        }
    }

    #[inline]
    fn widths_fit(&self, op: AluOp, result: Type, args: &[Value]) -> bool {
        let first = self.width(args[0]);
        let rest_are = |from: usize, bits: u8| args[from..].iter().all(|&arg| self.width(arg) == bits);
        let holds = |kind: Option<Kind>, bits: u8| match kind {
            Some(Kind::Float) => bits >= 16,
            Some(Kind::Bool) => bits == 1,
            _ => bits >= 8,
        };
        let agree = match op {
            AluOp::Select => return first == 1 && rest_are(1, result.bits),
            AluOp::And | AluOp::Or | AluOp::Xor | AluOp::Not | AluOp::Ieq | AluOp::Ine => return rest_are(1, first),
            AluOp::Shl | AluOp::Ushr | AluOp::Ishr | AluOp::Ubfe | AluOp::Ibfe | AluOp::Fldexp => rest_are(1, 32),
            AluOp::Bfi => self.width(args[1]) == first && rest_are(2, 32),
            AluOp::Imul24 | AluOp::PackHalves | AluOp::HalfLow | AluOp::HalfHigh | AluOp::Pack64 => rest_are(0, 32),
            AluOp::Low32 | AluOp::High32 => first == 64,
            _ => rest_are(1, first),
        };
        agree && holds(op.operands()[0], first) && holds(op.result(), result.bits)
    }

    #[inline]
    fn fold(&mut self, op: AluOp, ty: Type, args: &[Value]) -> Option<Value> {
        let function = self.function();
        if op == AluOp::Select {
            return function.constant(args[0]).map(|truth| args[if truth != 0 { 1 } else { 2 }]);
        }
        let mut operands = [0; 4];
        for (operand, &arg) in operands.iter_mut().zip(args) {
            *operand = function.constant(arg)?;
        }
        let bits = qpuc_ir::evaluate(op, self.width(args[0]), ty.bits, &operands[..args.len()]);
        Some(self.shared_constant(ty, bits))
    }

    fn bring_into_scope(&mut self, value: Value) -> Value {
        let inst = self.function()[value];
        match inst.op {
            _ if self.is_visible(value) => value,
            Op::Const(_) | Op::Undef | Op::System(..) => self.emit(inst.op, inst.ty, &[]),
            // A component is extracted where it is first wanted, which need not dominate its other uses.
            Op::Extract(_) => self.emit(inst.op, inst.ty, &[self.function().args(value)[0]]),
            _ => {
                let variable = match self.patches.get(&value) {
                    Some(&Patch::Save(variable)) => variable,
                    _ => self.temporary(inst.ty),
                };
                self.patches.insert(value, Patch::Save(variable));
                let pointer = self.push(Op::Var(variable), Type::B32, &[]);
                self.push(Op::LoadVar, inst.ty, &[pointer])
            }
        }
    }

    pub fn vector_type(&mut self, scalar: Scalar, components: u8) -> DataTypeId {
        if let Some(known) = self.vector_types.iter().find(|known| (known.0, known.1) == (scalar, components)) {
            return known.2;
        }
        let ty = self.shader.types.push(DataType::Vector { scalar, components });
        self.vector_types.push((scalar, components, ty));
        ty
    }

    pub fn variable(&mut self, name: String, mode: Mode, ty: DataTypeId) -> VarId {
        self.shader.variables.push(Variable { name, mode, ty, io: None, initializer: Vec::new() })
    }

    /// A local variable that holds one IR value.
    pub fn temporary(&mut self, ty: Type) -> VarId {
        let kind = if ty.bits == 1 { Kind::Bool } else { Kind::Uint };
        let data = self.vector_type(Scalar { kind, bits: ty.bits }, ty.components);
        self.variable(String::new(), Mode::Local, data)
    }

    /// Turns a variable's initializer into stores after this instruction.
    pub fn fill_after(&mut self, place: Value, variable: VarId) {
        let scalars = core::mem::take(&mut self.shader.variables[variable].initializer);
        self.patches.insert(place, Patch::Fill(variable, scalars));
    }

    /// How many constructs are open.
    pub fn depth(&self) -> usize {
        self.arms.len()
    }

    pub fn open(&mut self, op: Op, args: &[Value]) -> Value {
        let construct = self.effect(op, args);
        self.arms.push(construct);
        construct
    }

    /// Ends an arm with this jump, then `else` or `end`.
    pub fn close(&mut self, jump: Op, marker: Op) {
        self.push(jump, Type::VOID, &[]);
        let start = self.arms.pop().expect("a construct is open");
        let len = self.function().len();
        self.hidden.grow(len);
        self.hidden.insert_span(start, Value::new(len));
        if marker == Op::Else {
            self.open(marker, &[]);
        } else {
            self.push(marker, Type::VOID, &[]);
        }
    }

    /// Takes away the innermost construct, a block that no jump names, and keeps its contents.
    pub fn dissolve(&mut self) {
        let block = self.arms.pop().expect("a block is open");
        let inst = self.builder.function.inst_mut(block);
        (inst.op, inst.ty) = (Op::Undef, Type::B32);
    }

    /// Ends an `if` that has nothing in its second arm.
    pub fn close_lone_arm(&mut self, construct: Value) {
        self.close(Op::Exit(construct), Op::Else);
        self.close(Op::Exit(construct), Op::End);
    }

    pub fn finish(mut self) -> Shader {
        self.push(Op::Return, Type::VOID, &[]);
        let Self { mut shader, builder: Builder { mut function, .. }, patches, .. } = self;
        if !patches.is_empty() {
            let mut patches = patches.iter().peekable();
            qpuc_ir::rewrite(&mut function, |out, inst, args| {
                let Some((_, patch)) = patches.next_if(|patch| *patch.0 == out.current) else { return Step::Keep };
                let value = out.emit(inst.op, inst.ty, args);
                let (Patch::Save(variable) | Patch::Fill(variable, _)) = *patch;
                let pointer = out.emit(Op::Var(variable), Type::B32, &[]);
                match patch {
                    Patch::Save(_) => store_whole(out, pointer, value),
                    Patch::Fill(_, scalars) => {
                        fill(out, &shader, pointer, shader.variables[variable].ty, &mut scalars.iter());
                    }
                }
                Step::Replace(value)
            });
        }
        shader.main = function;
        shader
    }
}

pub fn full_mask(components: u8) -> u8 {
    (1 << components) - 1
}

/// Stores every component of a value through a pointer to a variable.
pub fn store_whole(out: &mut impl Emit, pointer: Value, value: Value) {
    out.effect(Op::StoreVar { write_mask: full_mask(out.ty(value).components) }, &[pointer, value]);
}

/// A vector of these scalars, or the one scalar.
pub fn gather(out: &mut impl Emit, components: &[Value]) -> Value {
    if let [only] = *components { only } else { out.vec(components) }
}

fn fill(
    out: &mut impl Emit,
    shader: &Shader,
    pointer: Value,
    ty: DataTypeId,
    scalars: &mut core::slice::Iter<'_, u64>,
) {
    match shader.types[ty] {
        DataType::Vector { scalar, components } => {
            let lanes: Lanes = scalars.take(components.into()).map(|&bits| out.constant(scalar.bits, bits)).collect();
            let value = gather(out, &lanes);
            store_whole(out, pointer, value);
        }
        DataType::Array { element, length } => {
            for index in 0..length {
                let index = out.word(index);
                let part = out.emit(Op::Index, Type::B32, &[pointer, index]);
                fill(out, shader, part, element, scalars);
            }
        }
        DataType::Struct { ref members } => {
            for (index, &member) in (0..).zip(members) {
                let part = out.emit(Op::Member(index), Type::B32, &[pointer]);
                fill(out, shader, part, member, scalars);
            }
        }
    }
}
