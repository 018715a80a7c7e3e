//! The folding builder. Whatever is emitted through it is evaluated if constant, rewritten by the algebraic rules and
//! by what is known of its operands, and shared with an equal instruction in scope. Operands are already in their
//! simplest form when their user arrives, so one walk does most of the work.

mod address;
mod division;
mod float;
mod integer;
mod numbering;
mod outline;
mod pattern;
mod range;
mod rules;
#[cfg(test)]
mod tests;

pub use pattern::Fidelity;
pub use range::Range;

use crate::divergence::always_uniform;
use alloc::vec::Vec;
use arrayvec::ArrayVec;
use numbering::Numbering;
use outline::{Features, Outline, Sketch};
use pattern::Pattern;
use qpuc_ir::{
    AluOp, Builder, Effects, Emit, EntityRef, Function, Kind, MachineOp, Op, PrimaryMap, ResultWidth, Shader, Space,
    Stage, Type, Value, evaluate,
};

/// What holds for a whole function.
#[derive(Clone, Copy, Debug)]
pub struct Setting {
    /// Lowering is over, so nothing is gained by keeping arithmetic in a general form.
    pub lowered: bool,
    /// The most freedom that is taken with floats not marked exact.
    pub fidelity: Fidelity,
    pub workgroup_size: Option<[u32; 3]>,
}

impl Setting {
    pub const GENERAL: Self = Self { lowered: false, fidelity: Fidelity::Real, workgroup_size: None };

    pub fn before_lowering(shader: &Shader) -> Self {
        Self { workgroup_size: (shader.stage == Stage::Compute).then_some(shader.workgroup_size), ..Self::GENERAL }
    }

    /// The binning and rendering variants of a shader are lowered apart and must agree on position to the last bit,
    /// so from then on nothing in those stages is rounded differently.
    pub fn after_lowering(shader: &Shader) -> Self {
        let has_one_variant = matches!(shader.stage, Stage::Fragment | Stage::Compute);
        let fidelity = if has_one_variant { Fidelity::Real } else { Fidelity::Finite };
        Self { lowered: true, fidelity, ..Self::before_lowering(shader) }
    }
}

#[derive(Clone, Copy)]
struct Facts {
    range: Range,
    /// How many uses it is expected to have.
    uses: u16,
    /// What a boolean must be for control to have got here.
    truth: Option<bool>,
    /// A guess at divergence, good enough for costs.
    varies: bool,
    outline: Outline,
}

impl Facts {
    #[inline]
    fn new(range: Range, varies: bool) -> Self {
        Self { range, uses: 0, truth: None, varies, outline: Outline::default() }
    }
}

/// Memory that only its own writes can change.
#[derive(Clone, Copy)]
enum Region {
    Shared,
    Scratch,
    Other,
}

impl Region {
    fn of(op: &Op) -> Self {
        match op.space() {
            Some(Space::Shared) => Self::Shared,
            Some(Space::Scratch) => Self::Scratch,
            _ => Self::Other,
        }
    }
}

/// Rules call for further rules; beyond this depth, which no sound chain reaches, they are emitted as they stand.
const DEEPEST_REWRITE: u32 = 24;

/// Arithmetic from further back is done again. A long shader would otherwise keep thousands of values live that its
/// author did not, and the allocator's work grows with values times blocks.
const FARTHEST_SHARED: usize = 2048;
/// The same for a fixed offset from a value, of which there can be many, each as cheap to make as to keep.
const FARTHEST_OFFSET: usize = 256;

pub struct Folder {
    pub builder: Builder,
    pub setting: Setting,
    numbering: Numbering,
    facts: PrimaryMap<Value, Facts>,
    /// The booleans whose truth is assumed, each with the position from which it is.
    assumed: Vec<(Value, Value)>,
    /// By region: reads before this position are out of date.
    fresh_from: [Value; 3],
    depth: u32,
}

impl Folder {
    pub fn new(setting: Setting, capacity: usize) -> Self {
        Self {
            builder: Builder::with_capacity(capacity),
            setting,
            numbering: Numbering::with_capacity(capacity),
            facts: PrimaryMap::with_capacity(capacity),
            assumed: Vec::new(),
            fresh_from: [Value::new(0); 3],
            depth: 0,
        }
    }

    /// The position that the next instruction will have.
    #[inline]
    pub fn next(&self) -> Value {
        self.facts.next_key()
    }

    #[inline]
    pub fn range(&self, value: Value) -> Range {
        self.facts[value].range
    }

    /// Adds to what is known of a word, wherever it is used.
    pub fn narrow(&mut self, value: Value, range: Range) {
        let known = &mut self.facts[value].range;
        *known = Range::new(known.min.max(range.min).into(), known.max.min(range.max).into(), known.bits & range.bits);
    }

    pub fn varies(&self, value: Value) -> bool {
        self.facts[value].varies
    }

    #[inline]
    pub fn expect_uses(&mut self, value: Value, uses: u32) {
        let facts = &mut self.facts[value];
        facts.uses = facts.uses.saturating_add(uses.min(2) as u16);
    }

    fn is_unshared(&self, value: Value) -> bool {
        self.facts[value].uses <= 1
    }

    #[inline]
    fn fidelity(&self) -> Fidelity {
        if self.builder.exact { Fidelity::Exact } else { self.setting.fidelity }
    }

    /// What a boolean is known to be here. An undefined one may as well be false.
    pub fn truth(&self, value: Value) -> Option<bool> {
        match self.function()[value].op {
            Op::Const(bits) => Some(bits != 0),
            Op::Undef => Some(false),
            _ => self.facts[value].truth,
        }
    }

    /// Takes a boolean's value as known until the scope that the last instruction is in ends.
    pub fn assume(&mut self, condition: Value, truth: bool) {
        let mut pending = ArrayVec::<_, 8>::new();
        pending.push((condition, truth));
        while let Some((value, truth)) = pending.pop() {
            if self.truth(value).is_some() {
                continue;
            }
            self.facts[value].truth = Some(truth);
            self.assumed.push((value, Value::new(self.facts.len() - 1)));
            let (parts, truth) = match self.function().alu(value) {
                Some((AluOp::Not, parts)) => (parts, !truth),
                Some((AluOp::And, parts)) if truth => (parts, true),
                Some((AluOp::Or, parts)) if !truth => (parts, false),
                _ => {
                    pending.extend(self.opposite(value).map(|opposite| (opposite, !truth)));
                    continue;
                }
            };
            pending.extend(parts.iter().map(|&part| (part, truth)).take(pending.remaining_capacity()));
        }
    }

    /// The comparison in scope that holds exactly when this one does not, if there is one.
    fn opposite(&self, comparison: Value) -> Option<Value> {
        let (op, &[a, b]) = self.function().alu(comparison)? else { return None };
        let (op, args) = match op {
            AluOp::Ieq => (AluOp::Ine, [a, b]),
            AluOp::Ine => (AluOp::Ieq, [a, b]),
            AluOp::Feq => (AluOp::Fne, [a, b]),
            AluOp::Fne => (AluOp::Feq, [a, b]),
            AluOp::Ilt => (AluOp::Ile, [b, a]),
            AluOp::Ile => (AluOp::Ilt, [b, a]),
            AluOp::Ult => (AluOp::Ule, [b, a]),
            AluOp::Ule => (AluOp::Ult, [b, a]),
            _ => return None,
        };
        let op = Op::Alu(op);
        self.numbering.find(self.function(), Numbering::hash(&op, &args), &op, Type::BOOL, &args)
    }

    /// Ends the scope that began at a marker: what was defined or assumed since is no longer available.
    pub fn leave_scope(&mut self, marker: Value) {
        self.numbering.forget_from(marker);
        while let Some(&(value, _)) = self.assumed.last().filter(|&&(_, from)| from >= marker) {
            self.facts[value].truth = None;
            self.assumed.pop();
        }
    }

    /// Turns an instruction into one that the next removal of dead code drops.
    pub fn erase(&mut self, value: Value) {
        let inst = self.builder.function.inst_mut(value);
        (inst.op, inst.ty) = (Op::Undef, Type::B32);
        self.builder.function.set_args(value, &[]);
    }

    /// Makes an instruction that is already there available again, after its scope was dissolved.
    pub fn readmit(&mut self, value: Value) {
        let function = &self.builder.function;
        self.numbering.insert(Numbering::hash(&function[value].op, function.args(value)), value);
    }

    pub fn phi(&mut self, ty: Type, range: Range, varies: bool) -> Value {
        self.append(Op::Phi, ty, &[], Facts::new(range, varies))
    }

    #[inline(always)]
    fn append(&mut self, op: Op, ty: Type, args: &[Value], facts: Facts) -> Value {
        self.facts.push(facts);
        self.builder.emit(op, ty, args)
    }

    /// An equal instruction at `earliest` or later, or else a new one.
    #[inline(always)]
    fn share(&mut self, op: Op, ty: Type, args: &[Value], facts: Facts, earliest: Value) -> Value {
        let hash = Numbering::hash(&op, args);
        if let Some(value) = self.numbering.find(self.function(), hash, &op, ty, args).filter(|&v| v >= earliest) {
            self.builder.function.inst_mut(value).exact |= self.builder.exact;
            return value;
        }
        let value = self.append(op, ty, args, facts);
        self.numbering.insert(hash, value);
        value
    }

    fn literal(&mut self, ty: Type, bits: u64) -> Value {
        let range = if ty.bits == 32 { Range::exactly(bits as u32) } else { Range::ANY };
        let facts = Facts { outline: Outline::of_constant(ty.bits, bits), ..Facts::new(range, false) };
        self.share(Op::Const(bits), ty, &[], facts, Value::new(0))
    }

    fn uniform(&mut self, ty: Type, index: u32) -> Value {
        self.share(Op::Machine(MachineOp::Uniform(index)), ty, &[], Facts::new(Range::ANY, false), Value::new(0))
    }

    fn component(&mut self, vector: Value, component: u8, ty: Type) -> Value {
        let inst = &self.function()[vector];
        match inst.op {
            Op::Vec => self.function().args(vector)[usize::from(component)],
            Op::Undef => self.undef(ty),
            _ if inst.ty.components == 1 => vector,
            _ => {
                let facts = Facts::new(Range::ANY, self.varies(vector));
                self.share(Op::Extract(component), ty, &[vector], facts, Value::new(0))
            }
        }
    }

    /// Most arithmetic has two operands, and with their number known the loops over them are straight code.
    #[inline(always)]
    pub fn binary(&mut self, op: AluOp, ty: Type, operands: [Value; 2]) -> Value {
        self.fold_arithmetic(op, ty, &operands)
    }

    fn arithmetic(&mut self, op: AluOp, ty: Type, operands: &[Value]) -> Value {
        self.fold_arithmetic(op, ty, operands)
    }

    #[inline(always)]
    fn fold_arithmetic(&mut self, op: AluOp, ty: Type, given: &[Value]) -> Value {
        if op == AluOp::Mov {
            return given[0];
        }
        if op == AluOp::Select {
            let is_undef = |position: usize| matches!(self.function()[given[position]].op, Op::Undef);
            match self.truth(given[0]) {
                Some(truth) => return given[if truth { 1 } else { 2 }],
                None if is_undef(1) => return given[2],
                None if is_undef(2) => return given[1],
                // What `a || b` becomes once the `not` before its branch has been folded into the comparison.
                None if ty.bits == 1 && self.opposite(given[0]) == Some(given[2]) => {
                    return self.or(given[2], given[1]);
                }
                None => {}
            }
        }
        let (mut args, mut constants, mut count) = ([given[0]; 4], [0; 4], 0);
        let (mut sketch, mut varies) = (Sketch::default(), false);
        for (arg, &given) in args.iter_mut().zip(given) {
            let inst = &self.function()[given];
            *arg = match (&inst.op, self.facts[given].truth) {
                (Op::Undef, _) => self.literal(inst.ty, 0),
                (Op::Const(_), _) | (_, None) => given,
                (_, Some(truth)) => self.literal(inst.ty, truth.into()),
            };
            if let Some(bits) = self.function().constant(*arg) {
                constants[count] = bits;
                count += 1;
            }
            let facts = &self.facts[*arg];
            sketch.add(*arg, facts.outline);
            varies |= facts.varies;
        }
        let args = &mut args[..given.len()];
        let operand_bits = self.ty(args[usize::from(op == AluOp::Select)]).bits;
        if count == args.len() {
            return self.constant(ty.bits, evaluate(op, operand_bits, ty.bits, &constants[..count]));
        }
        if op.commutes() {
            let rank = |value: Value| (self.function().constant(value).is_some(), value);
            if rank(args[0]) > rank(args[1]) {
                args.swap(0, 1);
            }
        }
        let mut range = Range::ANY;
        if ty.bits == 32 && op.result() != Some(Kind::Float) {
            range = match (op, operand_bits) {
                (AluOp::U2u, ..32) => Range::up_to((1 << operand_bits) - 1),
                (AluOp::I2i, ..32) => Range::new(-(1 << (operand_bits - 1)), (1 << (operand_bits - 1)) - 1, u32::MAX),
                _ => Range::of_alu(op, |position| self.range(args[position])),
            };
            if let Some(word) = range.constant() {
                return self.word(word);
            }
        }
        if self.depth < DEEPEST_REWRITE {
            self.depth += 1;
            let first_new = self.next();
            let rewritten = self.rewrite(op, ty, args, count, sketch.features);
            self.depth -= 1;
            if let Some(value) = rewritten {
                if value >= first_new && range != Range::ANY {
                    self.narrow(value, range);
                }
                return value;
            }
        }
        let facts = Facts { outline: sketch.outline(op), ..Facts::new(range, varies) };
        let is_fixed =
            |&arg: &Value| matches!(self.function()[arg].op, Op::Const(_) | Op::Machine(MachineOp::Uniform(_)));
        let reach = if op == AluOp::Iadd && args.iter().any(is_fixed) { FARTHEST_OFFSET } else { FARTHEST_SHARED };
        self.share(Op::Alu(op), ty, args, facts, Value::new(self.next().index().saturating_sub(reach)))
    }

    #[inline(always)]
    fn rewrite(&mut self, op: AluOp, ty: Type, args: &[Value], constants: usize, features: Features) -> Option<Value> {
        const CHOICE: Features = Features::needed_by(&[Pattern::Op(AluOp::Select, &[Pattern::Constant(0)])]);
        if constants + 1 == args.len() && op != AluOp::Select && features.include(CHOICE) {
            if let Some(value) = self.fold_into_select(op, ty, args) {
                return Some(value);
            }
        }
        if let Some(value) = self.apply_rules(rules::rules_for(op, features), ty, args, features) {
            return Some(value);
        }
        match (op.operands()[0], args) {
            _ if matches!(op, AluOp::Fadd | AluOp::Fsub | AluOp::Fmul) => None,
            _ if op.result_width() == ResultWidth::Chosen => self.fold_conversion(op, ty.bits, args[0]),
            (Some(Kind::Float), _) => self.fold_float(op, args),
            (Some(Kind::Int | Kind::Uint), &[a, b]) if self.ty(a).bits == 32 => {
                self.fold_by_constant(op, ty, args).or_else(|| self.fold_by_range(op, a, b))
            }
            (Some(Kind::Int | Kind::Uint), _) => self.fold_by_constant(op, ty, args),
            _ => None,
        }
    }

    /// Arithmetic on constants and a choice between two constants is another such choice.
    fn fold_into_select(&mut self, op: AluOp, ty: Type, args: &[Value]) -> Option<Value> {
        let function = self.function();
        let position = args.iter().position(|&arg| function.constant(arg).is_none())?;
        let (AluOp::Select, &[condition, if_true, if_false]) = function.alu(args[position])? else { return None };
        function.constant(if_true).and(function.constant(if_false))?;
        if ty.bits != 1 && !self.is_unshared(args[position]) {
            return None;
        }
        let [if_true, if_false] = [if_true, if_false].map(|choice| {
            let mut args: ArrayVec<Value, 4> = args.iter().copied().collect();
            args[position] = choice;
            self.arithmetic(op, ty, &args)
        });
        Some(self.select(condition, if_true, if_false))
    }

    /// An operation other than arithmetic that needs no instruction.
    fn shortcut(&mut self, op: &Op, ty: Type, args: &[Value]) -> Option<Value> {
        let function = self.function();
        match *op {
            Op::Vec => {
                let whole = *function.args(args[0]).first().filter(|&&whole| function[whole].ty == ty)?;
                let in_place = |(component, &part): (u8, &Value)| {
                    matches!(function[part].op, Op::Extract(found) if found == component)
                        && function.args(part)[0] == whole
                };
                (0..).zip(args).all(in_place).then_some(whole)
            }
            Op::Ddx | Op::Ddy if self.fidelity() > Fidelity::Exact => {
                function.constant(args[0]).map(|_| self.constant(ty.bits, 0))
            }
            Op::Demote | Op::Terminate | Op::Machine(MachineOp::SetSampleMask) => {
                (self.truth(args[0]) == Some(false)).then_some(args[0])
            }
            _ => None,
        }
    }

    fn access(&mut self, mut op: Op, ty: Type, args: &[Value]) -> Value {
        let mut args: ArrayVec<Value, 4> = args.iter().copied().collect();
        let data_first = usize::from(matches!(op, Op::Store(_)));
        if let Op::Load(memory) | Op::Store(memory) | Op::Atomic(_, memory) = &mut op {
            let offset = &mut args[data_first + memory.space.address_operands() - 1];
            *offset = self.fold_address(memory, *offset);
        }
        self.other(op, ty, &args)
    }

    fn other(&mut self, op: Op, ty: Type, args: &[Value]) -> Value {
        if let Some(value) = self.shortcut(&op, ty, args) {
            return value;
        }
        let range = if ty == Type::B32 { Range::of_source(&op, self.setting.workgroup_size) } else { Range::ANY };
        if let Some(word) = range.constant() {
            return self.word(word);
        }
        let varies = always_uniform(&op).map_or_else(|| args.iter().any(|&arg| self.varies(arg)), |uniform| !uniform);
        let (next, facts) = (self.next(), Facts::new(range, varies));
        let earliest = match (op.effects(), &op) {
            // Fewer lanes may be active here than at an earlier one, which only derivatives do not mind.
            (Effects::Convergent, Op::Ddx | Op::Ddy | Op::Image(_) | Op::Machine(MachineOp::Lookup(_)))
            | (Effects::Pure | Effects::Guarded, _) => Value::new(0),
            (Effects::Reads, _) => self.fresh_from[Region::of(&op) as usize],
            unshared => {
                match unshared {
                    (Effects::Writes, Op::Store(_)) => self.fresh_from[Region::of(&op) as usize] = next,
                    // A later part of a loop may write before an earlier part reads again.
                    (Effects::Writes, _) | (_, Op::Loop) => self.fresh_from = [next; 3],
                    _ => {}
                }
                return self.append(op, ty, args, facts);
            }
        };
        self.share(op, ty, args, facts, earliest)
    }
}

impl Emit for Folder {
    #[inline]
    fn function(&self) -> &Function {
        &self.builder.function
    }

    #[inline(always)]
    fn emit(&mut self, op: Op, ty: Type, args: &[Value]) -> Value {
        match op {
            Op::Alu(op) => self.arithmetic(op, ty, args),
            Op::Machine(MachineOp::Uniform(index)) => self.uniform(ty, index),
            Op::Const(bits) => self.literal(ty, bits),
            Op::Extract(component) => self.component(args[0], component, ty),
            Op::Load(_) | Op::Store(_) | Op::Atomic(..) => self.access(op, ty, args),
            _ => self.other(op, ty, args),
        }
    }
}
