//! The pass `mask`: turns divergent control flow into uniform control flow and lane masks.
//!
//! A QPU runs every instruction in all 16 lanes, and a branch takes them all. So where lanes would part, the thread
//! runs both ways in turn, and a boolean, the *mask*, says which lanes are active. Arithmetic needs no masking, as an
//! inactive lane's result is never used. Only effects do, and the values that lanes carry to a phi.
//!
//! A jump that only some lanes take is *deferred*: those lanes and their values are recorded against its target, and
//! the thread walks on until it gets there. A construct whose lanes stay together keeps its branches and its jumps.
//!
//! ```text
//! if %c                                  %then = and %mask, %c
//!   machine.store %p, %x                 machine.store %p, %x, %then
//!   exit %a                       =>
//! else
//!   exit %b
//! end
//! %r = phi                               %r = select %c, %a, %b
//! ```
//!
//! The invariant: at each instruction, **the mask holds in exactly the lanes that would have run it**. Every other
//! lane that entered an open construct is waiting: for the `else`, or in the record of one jump's target.
//!
//! One forward walk copies the function. It keeps masks and recorded values in local variables, so that it never has
//! to place a phi. The optimiser then turns those into SSA, and folds the masks like any other booleans.
//!
//! | File | Its job |
//! |---|---|
//! | `defer.rs` | Opens and closes the constructs whose lanes part, and defers the jumps to them |
//! | `merge.rs`, `early.rs` | Merge the values that lanes bring to a phi |
//! | `guard.rs` | Decides what is skipped by a branch when no lane is active |
//! | `lookups.rs` | Masks the uniform loads of a short arm, which then needs no such branch |
//! | `helpers.rs` | Decides where helper lanes take part. They are in the mask like any other |
//! | `atomics.rs` | Finds the atomics that a helper can reach, whose results it must not act on |
//! | `vote.rs` | Asks whether any lane is active |
//!
//! This is if-conversion (Allen, Kennedy, Porterfield and Warren, "Conversion of Control Dependence to Data
//! Dependence", 1983), on structured code, and only where lanes part.

mod atomics;
mod defer;
mod early;
mod guard;
mod helpers;
mod lookups;
mod merge;
mod vote;

pub use guard::Guarding;

use crate::Context;
use crate::family::{FragmentLowering, per_family};
use alloc::{string::String, vec, vec::Vec};
use defer::{Frame, OpenGuard};
use guard::Guards;
use helpers::{Helpers, Role, leaves_helpers_out};
use qpuc_abi::Uniform;
use qpuc_ir::{
    Builder, DataType, Emit, Function, Kind, MachineOp, MachineValue, Mode, Op, Scalar, SecondaryMap, Shader,
    ShaderFlags, Stage, SubgroupOp, TmuRegister, Type, Value, Variable, table,
};
use qpuc_opt::{Divergence, Structure, is_fixed};

/// The operands that an instruction obeys even if its mask is empty, so that a bad one could hang or fault.
fn ignores_mask<'a>(function: &'a Function, divergence: &Divergence, value: Value) -> impl Iterator<Item = Value> + 'a {
    let (op, operands) = (&function[value].op, function.args(value));
    let is_uniform = |value| !divergence.is_divergent(value);
    let candidates = match op {
        Op::If if is_uniform(operands[0]) => operands,
        Op::Machine(MachineOp::Load { .. }) if is_uniform(operands[0]) && is_uniform(value) => operands,
        Op::Machine(MachineOp::Lookup(_)) => operands,
        _ => &[],
    };
    // Of a lookup's operands, only a configuration word that is computed can be bad.
    let is_obeyed = move |&(position, &operand): &(usize, &Value)| match op {
        Op::Machine(MachineOp::Lookup(lookup)) => {
            lookup.registers[position] == TmuRegister::Config && !is_fixed(&function[operand].op)
        }
        _ => true,
    };
    candidates.iter().enumerate().filter(is_obeyed).map(|(_, &operand)| operand)
}

/// Sets [`ShaderFlags::MASKED`] if the shader needs masks, and leaves alone one that has them.
///
/// It gives the divergence of the code that it leaves, which selection needs and which it often has at hand.
pub fn apply_masks(shader: &mut Shader, context: &Context, guarding: Guarding) -> Divergence {
    let mut divergence = divergence_of(shader);
    if shader.flags.contains(ShaderFlags::MASKED) {
        return divergence;
    }
    lookups::make_loads_conditional(&shader.main, &mut divergence);
    let has_helpers =
        shader.stage == Stage::Fragment && per_family!(context.target, own => own::Fragments::MASKS_HELPERS);
    let role =
        if shader.flags.contains(ShaderFlags::MAXIMAL_RECONVERGENCE) { Role::Subgroups } else { Role::Derivatives };
    let role = has_helpers.then_some(role);
    let Some(masked) = masked(&shader.main, &divergence, &context.uniforms, role, guarding) else { return divergence };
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

/// The function with masks, or `None` if lanes never part and no helper needs to take part in anything.
/// Helpers have a `role` if the hardware leaves out the lanes that have no sample.
fn masked(
    function: &Function,
    divergence: &Divergence,
    uniforms: &[Uniform],
    role: Option<Role>,
    guarding: Guarding,
) -> Option<Function> {
    let parts = function.iter().any(|(value, inst)| inst.op == Op::If && divergence.lanes_part(value));
    let voters_may_go = role.is_some() && may_lose_voters(function);
    let role = role.filter(|&role| Helpers::may_matter(function, divergence, role));
    if !parts && role.is_none() && !voters_may_go {
        return None;
    }
    let structure = Structure::of(function);
    let guards = Guards::new(function, &structure, divergence, guarding);
    let helpers = match role {
        Some(role) => Helpers::of(function, &structure, divergence, &guards, uniforms, role),
        None => Helpers::default(),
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
        moved: table(function.len(), all_lanes),
        results: SecondaryMap::new(),
        variables: Shader::new(Stage::Compute),
        all_lanes,
        mask: all_lanes,
        open_guards: Vec::new(),
    };
    if function.iter().any(|(value, inst)| inst.op == Op::Terminate && masker.helpers.join(value)) {
        masker.running = Some(masker.variable(Type::BOOL, Some(all_lanes)));
    }
    let mut args = Vec::new();
    function.values().for_each(|value| masker.instruction(value, &mut args));
    debug_assert!(masker.open_guards.is_empty(), "every guard has been closed");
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

struct Masker<'a> {
    old: &'a Function,
    divergence: &'a Divergence,
    structure: &'a Structure,
    guards: Guards<'a>,
    helpers: Helpers,
    /// False in the lanes that a `terminate` has ended, which the sample mask cannot tell from helpers.
    running: Option<Local>,
    /// The result of [`may_lose_voters`].
    voters_may_go: bool,
    early_merges: SecondaryMap<Value, Option<Value>>,
    /// By construct. Only those that are deferred and open have anything in theirs.
    frames: Vec<Frame>,
    out: Builder,
    /// What each old value has become. It is `all_lanes` until the value has been copied.
    moved: SecondaryMap<Value, Value>,
    results: SecondaryMap<Value, merge::ResultFacts>,
    /// Holds the variables through which masks and deferred values cross the control flow that remains.
    variables: Shader,
    /// The constant `true`.
    all_lanes: Value,
    /// The lanes that are active where the walk is.
    mask: Value,
    /// Outermost first.
    open_guards: Vec<OpenGuard>,
}

impl Masker<'_> {
    /// Copies one instruction. `args` is only room for its operands, which spares an allocation.
    fn instruction(&mut self, value: Value, args: &mut Vec<Value>) {
        let inst = &self.old[value];
        (self.out.exact, self.out.line) = (inst.exact, inst.line);
        args.clear();
        args.extend(self.old.args(value).iter().map(|&arg| self.moved[arg]));
        let is_deferred = |marker: Value| self.divergence.lanes_part(self.structure.at(marker).opener);
        match inst.op {
            Op::If | Op::Block | Op::Loop if is_deferred(value) => return self.open(value, args),
            Op::Else if is_deferred(value) => return self.other_arm(value),
            Op::End if is_deferred(value) => return self.close(value),
            Op::Exit(target) | Op::Continue(target) if is_deferred(target) => return self.defer(value, target, args),
            // The phi of a deferred construct has become a load of its variable.
            Op::Phi if self.moved[value] != self.all_lanes => return,
            Op::Continue(target) if self.voters_may_go => self.leave_if_no_lane_lives(target),
            Op::Machine(MachineOp::SetSampleMask) => args[0] = self.out.and(self.mask, args[0]),
            Op::Terminate => args[0] = self.terminate(value, args[0]),
            Op::Subgroup(SubgroupOp::Any) => {
                let agreeing = self.out.and(self.mask, args[0]);
                self.moved[value] = self.any(agreeing, value);
                return;
            }
            Op::Subgroup(SubgroupOp::All) => {
                let fails = self.out.not(args[0]);
                let failing = self.out.and(self.mask, fails);
                let any_fails = self.any(failing, value);
                self.moved[value] = self.out.not(any_fails);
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
        self.moved[value] = self.out.emit(inst.op.retargeted(|target| self.moved[target]), inst.ty, args);
        if let Some(phi) = self.early_merges[value] {
            self.moved[value] = self.out.select(self.mask, self.moved[value], self.moved[phi]);
        }
    }

    /// A new variable, which is set here: to `initial`, or to an undefined value.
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
}
