//! Turns divergent control flow into uniform control flow and lane masks.
//!
//! A QPU runs every instruction in all lanes. So arithmetic needs no masking at all: only effects do, and the values
//! that lanes carry to a phi. A jump that only some lanes take is *deferred*: those lanes and their values are recorded
//! against the target, and the thread walks on until it gets there. The mask is an ordinary boolean, which becomes the
//! last operand of each operation that needs it.
//!
//! ```text
//! if c { store; exit a } else { exit b }    =>    store (mask & c); select c, a, b
//! ```
//!
//! Helper lanes are in the mask like any other. [`helpers`] says which operations and votes they take part in.

mod atomics;
mod early;
mod guard;
mod helpers;
mod merge;
mod vote;

use crate::Context;
use crate::family::{FragmentLowering, per_family};
use alloc::{string::String, vec, vec::Vec};
use guard::Guards;
use helpers::{Helpers, leaves_helpers_out};
use qpuc_abi::Uniform;
use qpuc_ir::{
    Builder, DataType, Emit, EntityRef, Function, Kind, MachineOp, MachineValue, Mode, Op, Scalar, Shader, ShaderFlags,
    Stage, SubgroupOp, TmuRegister, Type, Value, Variable,
};
use qpuc_opt::{Divergence, Structure, is_fixed};

/// The operands that an instruction obeys even if its mask is empty, so that a bad one could hang or fault.
fn ignores_mask<'a>(function: &'a Function, divergence: &Divergence, value: Value) -> impl Iterator<Item = Value> + 'a {
    let (op, operands) = (&function[value].op, function.args(value));
    let candidates = match op {
        Op::If | Op::Machine(MachineOp::Load { .. }) if !divergence.is_divergent(operands[0]) => {
            let is_masked_load = *op != Op::If && divergence.is_divergent(value);
            if is_masked_load { &[] } else { operands }
        }
        Op::Machine(MachineOp::Lookup(_)) => operands,
        _ => &[],
    };
    let is_obeyed = move |&(position, &operand): &(usize, &Value)| match op {
        Op::Machine(MachineOp::Lookup(lookup)) => {
            lookup.registers[position] == TmuRegister::Config && !is_fixed(&function[operand].op)
        }
        _ => true,
    };
    candidates.iter().enumerate().filter(is_obeyed).map(|(_, &operand)| operand)
}

/// The pass `mask`. It sets [`ShaderFlags::MASKED`] if the shader needs masks, and leaves alone one that has them.
///
/// It gives the divergence of the code that it leaves, which selection needs and which it often has at hand.
pub fn apply_masks(shader: &mut Shader, context: &Context) -> Divergence {
    let divergence = divergence_of(shader);
    if shader.flags.contains(ShaderFlags::MASKED) {
        return divergence;
    }
    let has_helpers =
        shader.stage == Stage::Fragment && per_family!(context.target, own => own::Fragments::MASKS_HELPERS);
    let Some(masked) = masked(&shader.main, &divergence, &context.uniforms, has_helpers) else { return divergence };
    shader.main = masked;
    shader.flags |= ShaderFlags::MASKED;
    divergence_of(shader)
}

/// Here a uniform value is also one that every lane with an invocation holds, active or not.
fn divergence_of(shader: &Shader) -> Divergence {
    let is_fragment = shader.stage == Stage::Fragment;
    Divergence::of(&shader.main, |op| match op {
        Op::Machine(MachineOp::Value(MachineValue::WorkgroupXy | MachineValue::WorkgroupZAndSlot)) => Some(true),
        Op::Machine(MachineOp::Load { bytes: 4, read_only: true })
        | Op::Subgroup(SubgroupOp::Any | SubgroupOp::All) => None,
        Op::Machine(MachineOp::Load { .. }) => is_fragment.then_some(false),
        Op::Machine(MachineOp::Lookup(_)) | Op::Subgroup(_) => Some(false),
        _ => None,
    })
}

/// `None` if lanes never part and no helper needs to take part in anything. `has_helpers` says whether the hardware
/// leaves out the lanes that have no sample.
fn masked(function: &Function, divergence: &Divergence, uniforms: &[Uniform], has_helpers: bool) -> Option<Function> {
    let parts = function.iter().any(|(value, inst)| inst.op == Op::If && divergence.lanes_part(value));
    let helpers_matter = has_helpers && Helpers::may_matter(function, divergence);
    let voters_may_go = has_helpers && may_lose_voters(function);
    if !parts && !helpers_matter && !voters_may_go {
        return None;
    }
    let structure = Structure::of(function);
    let guards = Guards::new(function, &structure, divergence);
    let helpers = match helpers_matter {
        true => Helpers::of(function, &structure, divergence, &guards, uniforms),
        false => Helpers::default(),
    };
    let is_joined = |value| helpers.join(value) && leaves_helpers_out(function, divergence, value);
    if !parts && !voters_may_go && !function.values().any(is_joined) {
        return None;
    }
    let mut out = Builder::with_capacity(2 * function.len());
    let all_lanes = out.boolean(true);
    let mut masker = Masker {
        old: function,
        divergence,
        guards,
        helpers,
        running: None,
        voters_may_go,
        early_merges: early::early_merges(function, &structure, divergence),
        frames: vec![Frame::default(); structure.constructs.len()],
        structure: &structure,
        out,
        moved: vec![all_lanes; function.len()],
        results: vec![merge::Outcome::default(); function.len()],
        variables: Shader::new(Stage::Compute),
        mask: all_lanes,
        open_guards: Vec::new(),
    };
    if function.iter().any(|(value, inst)| inst.op == Op::Terminate && masker.helpers.join(value)) {
        masker.running = Some(masker.variable(Type::BOOL, Some(all_lanes)));
    }
    let mut args = Vec::new();
    function.values().for_each(|value| masker.instruction(value, &mut args));
    let mut shader = Shader { main: masker.out.function, ..masker.variables };
    qpuc_opt::variables_to_ssa(&mut shader);
    qpuc_opt::simplify(&mut shader.main);
    qpuc_opt::remove_dead(&mut shader.main);
    Some(shader.main)
}

/// Whether a loop could be waiting for the shader's own vote when every lane has been discarded.
fn may_lose_voters(function: &Function) -> bool {
    let after = |start: fn(&Op) -> bool, end: fn(&Op) -> bool| {
        function.iter().skip_while(|(_, inst)| !start(&inst.op)).any(|(_, inst)| end(&inst.op))
    };
    let is_continue = |op: &Op| matches!(op, Op::Continue(_));
    after(|op| matches!(op, Op::Subgroup(SubgroupOp::Any | SubgroupOp::All)), is_continue)
        && after(|op| matches!(op, Op::Terminate | Op::Machine(MachineOp::SetSampleMask)), is_continue)
}

/// A variable, as the one pointer that all its accesses use.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Local(Value);

/// Where deferred jumps gather.
#[derive(Clone, Default)]
struct Label {
    lanes: Option<Local>,
    values: Vec<Local>,
    jumps_seen: u32,
}

#[derive(Clone, Default)]
struct Frame {
    /// The mask on entry, and for a loop at the start of this iteration.
    entry: Option<Value>,
    iteration: Option<Value>,
    exit: Label,
    again: Label,
    has_back_edge: bool,
    /// How many guards were open on entry.
    outer_guards: usize,
}

/// An open `if any(mask)` around the rest of an arm or body.
struct Guard {
    opener: Value,
    mask: Value,
}

struct Masker<'a> {
    old: &'a Function,
    divergence: &'a Divergence,
    structure: &'a Structure,
    guards: Guards<'a>,
    helpers: Helpers,
    /// False in the lanes that a `terminate` has ended, which the sample mask cannot tell from helpers.
    running: Option<Local>,
    voters_may_go: bool,
    early_merges: Vec<Option<Value>>,
    frames: Vec<Frame>,
    out: Builder,
    moved: Vec<Value>,
    /// By phi after a construct.
    results: Vec<merge::Outcome>,
    /// Holds the variables through which masks and deferred values cross the control flow that remains.
    variables: Shader,
    mask: Value,
    open_guards: Vec<Guard>,
}

impl Masker<'_> {
    /// `args` is only room for the operands.
    fn instruction(&mut self, value: Value, args: &mut Vec<Value>) {
        let inst = &self.old[value];
        (self.out.exact, self.out.line) = (inst.exact, inst.line);
        args.clear();
        args.extend(self.old.args(value).iter().map(|arg| self.moved[arg.index()]));
        let is_deferred = |marker: Value| self.divergence.lanes_part(self.structure.at(marker).opener);
        match inst.op {
            Op::If | Op::Block | Op::Loop if is_deferred(value) => return self.open(value, args),
            Op::Else if is_deferred(value) => return self.other_arm(value),
            Op::End if is_deferred(value) => return self.close(value),
            Op::Exit(target) | Op::Continue(target) if is_deferred(target) => return self.defer(value, target, args),
            Op::Phi if self.moved[value.index()] != Value::new(0) => return,
            Op::Continue(target) if self.voters_may_go => self.leave_if_no_lane_lives(target),
            Op::Machine(MachineOp::SetSampleMask) => args[0] = self.out.and(self.mask, args[0]),
            Op::Terminate => args[0] = self.terminate(value, args[0]),
            Op::Subgroup(SubgroupOp::Any) => {
                let agreeing = self.out.and(self.mask, args[0]);
                self.moved[value.index()] = self.any(agreeing, value);
                return;
            }
            Op::Subgroup(SubgroupOp::All) => {
                let fails = self.out.not(args[0]);
                let failing = self.out.and(self.mask, fails);
                let any_fails = self.any(failing, value);
                self.moved[value.index()] = self.out.not(any_fails);
                return;
            }
            // A uniform load runs in all lanes, under a guard, so that its result is good in all of them.
            Op::Machine(MachineOp::Load { .. }) if !self.divergence.is_divergent(value) => {
                args.push(self.out.boolean(true))
            }
            ref op if op.takes_mask() && self.helpers.join(value) => {
                args.push(self.still_running(self.mask));
                args.push(self.out.emit(Op::Machine(MachineOp::Helpers), Type::BOOL, &[]));
            }
            ref op if op.takes_mask() => args.push(self.mask),
            _ => {}
        }
        self.moved[value.index()] =
            self.out.emit(inst.op.retargeted(|target| self.moved[target.index()]), inst.ty, args);
        if let Some(phi) = self.early_merges[value.index()] {
            self.moved[value.index()] = self.out.select(self.mask, self.moved[value.index()], self.moved[phi.index()]);
        }
    }

    fn variable(&mut self, ty: Type, initial: Option<Value>) -> Local {
        let scalar = Scalar { kind: if ty == Type::BOOL { Kind::Bool } else { Kind::Uint }, bits: ty.bits };
        let data_type = self.variables.types.push(DataType::Vector { scalar, components: 1 });
        let variable =
            Variable { name: String::new(), mode: Mode::Local, ty: data_type, io: None, initializer: Vec::new() };
        let local = Local(self.out.emit(Op::Var(self.variables.variables.push(variable)), Type::B32, &[]));
        // Without this store, a loop around the construct would carry the last iteration's value.
        let initial = initial.unwrap_or_else(|| self.out.undef(ty));
        self.store(local, initial);
        local
    }

    fn load(&mut self, Local(pointer): Local, ty: Type) -> Value {
        self.out.emit(Op::LoadVar, ty, &[pointer])
    }

    fn store(&mut self, Local(pointer): Local, value: Value) {
        self.out.effect(Op::StoreVar { write_mask: 1 }, &[pointer, value]);
    }

    /// A condition that splits the lanes, if the construct is an `if` that has one.
    fn splitting_condition(&self, opener: Value) -> Option<Value> {
        let condition = *self.old.args(opener).first().filter(|_| self.old[opener].op == Op::If)?;
        self.divergence.is_divergent(condition).then(|| self.moved[condition.index()])
    }

    fn open(&mut self, opener: Value, args: &[Value]) {
        let index = self.structure.index(opener);
        let mut frame = Frame { entry: Some(self.mask), outer_guards: self.open_guards.len(), ..Frame::default() };
        let is_loop = self.old[opener].op == Op::Loop;
        if is_loop {
            frame.again.lanes = Some(self.variable(Type::BOOL, Some(self.mask)));
            frame.again.values = args.iter().map(|&arg| self.variable(self.out.ty(arg), Some(arg))).collect();
        }
        // Otherwise every lane that enters arrives at the end.
        if self.guards.loses_lanes(index) {
            let none = self.out.boolean(false);
            frame.exit.lanes = Some(self.variable(Type::BOOL, Some(none)));
        }
        self.make_result_variables(opener, &mut frame);
        if let Some(lanes) = frame.again.lanes {
            self.moved[opener.index()] = self.out.effect(Op::Loop, &[]);
            self.mask = self.load(lanes, Type::BOOL);
            frame.iteration = Some(self.mask);
            let none = self.out.boolean(false);
            self.store(lanes, none);
            self.load_phis(opener, &frame.again.values);
        } else if let Some(condition) = self.splitting_condition(opener) {
            self.mask = self.out.and(self.mask, condition);
            self.guard_from(opener);
        } else if self.old[opener].op == Op::If {
            self.moved[opener.index()] = self.out.effect(Op::If, args);
        }
        self.frames[index] = frame;
    }

    fn load_phis(&mut self, marker: Value, variables: &[Local]) {
        for (phi, &variable) in self.old.phis_after(marker).zip(variables) {
            self.moved[phi.index()] = self.load(variable, self.old[phi].ty);
        }
    }

    /// Skips the rest of the arm or body after `marker` when no lane is active, if that is needed or worth a branch.
    fn guard_from(&mut self, marker: Value) {
        if self.guards.is_wanted_after(marker) {
            let any = self.any(self.mask, marker);
            self.open_guards.push(Guard { opener: self.out.effect(Op::If, &[any]), mask: self.mask });
        }
    }

    fn close_if(&mut self, opener: Value) {
        self.out.effect(Op::Else, &[]);
        self.out.effect(Op::Exit(opener), &[]);
        self.out.effect(Op::End, &[]);
    }

    fn defer(&mut self, jump: Value, target: Value, args: &[Value]) {
        let index = self.structure.index(target);
        let is_exit = self.old[jump].op == Op::Exit(target);
        let label = |frame: &Frame| if is_exit { frame.exit.clone() } else { frame.again.clone() };
        let Label { lanes, values, .. } = label(&self.frames[index]);
        for (column, (&variable, &arg)) in values.iter().zip(args).enumerate() {
            if let Some(merged) = self.merge(jump, index, column, variable, arg) {
                self.store(variable, merged);
            }
        }
        let frame = &mut self.frames[index];
        if is_exit { &mut frame.exit } else { &mut frame.again }.jumps_seen += 1;

        // The mask is recorded outside the guards that only test it, so that it needs no phi.
        let owner = self.structure.owner(jump).unwrap_or(index);
        let mut unrecorded = lanes;
        while self.open_guards.len() > self.frames[owner].outer_guards {
            let Some(guard) = self.open_guards.pop() else { break };
            // A guard on the lanes that continue is already the loop's test.
            let is_only_continue = !is_exit && owner == index && self.structure.constructs[index].continues == 1;
            let repeats = guard.mask == self.mask && is_only_continue && unrecorded.is_some();
            if repeats || guard.mask != self.mask {
                unrecorded.take().into_iter().for_each(|lanes| self.record_lanes(lanes));
            }
            self.frames[index].has_back_edge |= repeats;
            self.out
                .effect(if repeats { Op::Continue(self.moved[target.index()]) } else { Op::Exit(guard.opener) }, &[]);
            self.close_if(guard.opener);
        }
        unrecorded.into_iter().for_each(|lanes| self.record_lanes(lanes));
    }

    fn record_lanes(&mut self, lanes: Local) {
        let earlier = self.load(lanes, Type::BOOL);
        let all = self.out.or(earlier, self.mask);
        self.store(lanes, all);
    }

    fn other_arm(&mut self, marker: Value) {
        let opener = self.structure.at(marker).opener;
        self.mask = self.frames[self.structure.index(marker)].entry.unwrap_or(self.mask);
        if let Some(condition) = self.splitting_condition(opener) {
            let opposite = self.out.not(condition);
            self.mask = self.out.and(self.mask, opposite);
            self.guard_from(marker);
        } else {
            self.out.effect(Op::Exit(self.moved[opener.index()]), &[]);
            self.out.effect(Op::Else, &[]);
        }
    }

    fn close(&mut self, end: Value) {
        let (index, opener) = (self.structure.index(end), self.structure.at(end).opener);
        let frame = core::mem::take(&mut self.frames[index]);
        let kept = self.moved[opener.index()];
        if let Some(lanes) = frame.again.lanes.filter(|_| !frame.has_back_edge) {
            let continuing = self.load(lanes, Type::BOOL);
            let any = self.any(continuing, opener);
            let test = self.out.effect(Op::If, &[any]);
            self.out.effect(Op::Continue(kept), &[]);
            self.close_if(test);
        }
        if self.old[opener].op != Op::Block && self.splitting_condition(opener).is_none() {
            self.out.effect(Op::Exit(kept), &[]);
            self.out.effect(Op::End, &[]);
        }
        self.load_phis(end, &frame.exit.values);
        self.mask = frame.entry.unwrap_or(self.mask);
        if let Some(lanes) = frame.exit.lanes {
            self.mask = self.load(lanes, Type::BOOL);
            self.guard_from(end);
        }
    }
}
