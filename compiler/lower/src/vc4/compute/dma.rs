//! Loads and stores as DMA through the VPM, and barriers as semaphores.
//!
//! The QPUs share the DMA engines' registers, so an access holds the mutex throughout. That also lets them all use the
//! same 16 rows of the VPM. If the lanes' addresses are consecutive, one transfer moves everything; otherwise each lane
//! has its own.

use super::{LANES, lane};
use crate::Context;
use crate::vc4::emit;
use arrayvec::ArrayVec;
use qpuc_abi::Uniform;
use qpuc_ir::{AluOp, Emit, MachineOp, Op, Shader, Step, SubgroupOp, Type, Value, Vc4Op, rewrite};

/// After operations are lowered and optimised. `programs` is how many run a workgroup.
pub fn lower_to_dma(shader: &mut Shader, context: &mut Context<'_>, programs: u32) {
    rewrite(&mut shader.main, |rewriter, inst, args| match inst.op {
        Op::Machine(MachineOp::Load { .. }) => {
            let access = Access { words: inst.ty.components.into(), stores: false };
            let words = access.load(rewriter, context, args[0]);
            Step::Replace(if let [only] = *words { only } else { rewriter.vec(&words) })
        }
        Op::Machine(MachineOp::Store { .. }) => {
            Access { words: args.len() as u32 - 1, stores: true }.store(rewriter, context, args[0], &args[1..]);
            Step::Drop
        }
        Op::Extract(component) if rewriter.function()[args[0]].op == Op::Vec => {
            Step::Replace(rewriter.extract(args[0], component))
        }
        Op::Barrier(barrier) => {
            if barrier.workgroup {
                meet(rewriter, context, programs - 1);
            }
            Step::Drop
        }
        _ => Step::Keep,
    });
    qpuc_opt::remove_dead(&mut shader.main);
}

fn send(builder: &mut impl Emit, op: Vc4Op, word: u32) {
    let word = builder.word(word);
    emit(builder, op, &[word]);
}

fn machine(builder: &mut impl Emit, op: MachineOp, args: &[Value]) -> Value {
    builder.emit(Op::Machine(op), Type::B32, args)
}

fn choose<B: Emit>(builder: &mut B, condition: Value, if_true: impl FnOnce(&mut B), if_false: impl FnOnce(&mut B)) {
    let construct = builder.effect(Op::If, &[condition]);
    if_true(builder);
    builder.effect(Op::Exit(construct), &[]);
    builder.effect(Op::Else, &[]);
    if_false(builder);
    builder.effect(Op::Exit(construct), &[]);
    builder.effect(Op::End, &[]);
}

/// The first program waits for the others and then lets them go. That happens twice, on other semaphores, or one that
/// raced on to the next barrier could take the release that was meant for one still at this.
fn meet<B: Emit>(builder: &mut B, context: &mut Context<'_>, others: u32) {
    let rounds = |builder: &mut B, [arrival, release]: [Vc4Op; 2], times| {
        for (op, semaphore) in [arrival, release, arrival, release].into_iter().zip(0..) {
            (0..times).for_each(|_| send(builder, op, semaphore));
        }
    };
    let first = context.uniform(builder, Uniform::FirstInvocation);
    let leads = builder.with_constant(AluOp::Ieq, first, 0);
    choose(
        builder,
        leads,
        |builder| rounds(builder, [Vc4Op::Acquire, Vc4Op::Release], others),
        |builder| rounds(builder, [Vc4Op::Release, Vc4Op::Acquire], 1),
    );
}

/// One word for each lane is a row of the VPM. More are a row for each lane, which the QPU reaches by columns.
#[derive(Clone, Copy)]
struct Access {
    words: u32,
    stores: bool,
}

impl Access {
    /// The setup for the QPU's own accesses: 32 bits wide, from the start, in steps of one.
    fn vpm_setup(self) -> u32 {
        const HORIZONTAL: u32 = 1 << 11;
        0x1200 | if self.words == 1 { HORIZONTAL } else { 0 }
    }

    /// The setup for a transfer of some rows, from the start of the VPM. A load of several needs a stride word.
    fn dma_setup(self, rows: u32, length: u32) -> u32 {
        const ANY_PITCH: u32 = 3 << 24;
        match self.stores {
            true => 0x8000_4000 | rows << 23 | length << 16,
            false => 0x8000_1000 | if rows == 1 { ANY_PITCH } else { 0 } | (length % 16) << 20 | (rows % 16) << 16,
        }
    }

    /// What such a setup gains from one lane to the next: a column, or a row.
    fn lane_step(self) -> u32 {
        (if self.words == 1 { 1 } else { LANES }) << if self.stores { 3 } else { 0 }
    }

    /// The word that lays a transfer's rows end to end in memory. A store's gives the gap, and a load's the pitch.
    fn stride_word(self) -> u32 {
        if self.stores { 0xc000_0000 } else { 0x9000_0000 | (4 * self.words) }
    }

    /// The operations that set a transfer up, start it and wait for it.
    fn ops(self) -> [Vc4Op; 3] {
        match self.stores {
            true => [Vc4Op::WriteSetup, Vc4Op::StartStore, Vc4Op::WaitForStore],
            false => [Vc4Op::ReadSetup, Vc4Op::StartLoad, Vc4Op::WaitForLoad],
        }
    }

    fn load(self, builder: &mut impl Emit, context: &mut Context<'_>, address: Value) -> ArrayVec<Value, 4> {
        let plan = self.lock(builder, context, address);
        self.transfer(builder, plan);
        send(builder, Vc4Op::ReadSetup, self.vpm_setup() | self.words << 20);
        let words = (0..self.words).map(|_| emit(builder, Vc4Op::ReadVpm, &[])).collect();
        emit(builder, Vc4Op::Unlock, &[]);
        words
    }

    fn store(self, builder: &mut impl Emit, context: &mut Context<'_>, address: Value, words: &[Value]) {
        let plan = self.lock(builder, context, address);
        send(builder, Vc4Op::WriteSetup, self.vpm_setup());
        words.iter().for_each(|&word| _ = emit(builder, Vc4Op::WriteVpm, &[word]));
        self.transfer(builder, plan);
        emit(builder, Vc4Op::Unlock, &[]);
    }

    /// Takes the mutex, having found an address for every lane and where the next lane's does not follow on.
    fn lock(self, builder: &mut impl Emit, context: &mut Context<'_>, address: Value) -> [Value; 2] {
        let (sink, lane) = (context.uniform(builder, Uniform::SharedAddress(0)), lane(builder));
        let addresses = machine(builder, MachineOp::FillInactive, &[address, sink]);
        let offset = match self.words {
            3 => builder.with_constant(AluOp::Umul24, lane, 12),
            words => builder.with_constant(AluOp::Shl, lane, (4 * words).ilog2().into()),
        };
        // No active lane's start is odd. So if none of them differs from its neighbour, all are active or none is.
        let (start, odd) = (builder.isub(address, offset), builder.word(1));
        let start = machine(builder, MachineOp::FillInactive, &[start, odd]);
        let neighbour = machine(builder, MachineOp::Rotate(1), &[start]);
        let differs = builder.ine(start, neighbour);
        emit(builder, Vc4Op::Lock, &[]);
        [addresses, differs]
    }

    fn transfer<B: Emit>(self, builder: &mut B, [addresses, differs]: [Value; 2]) {
        let is_scattered = builder.emit(Op::Subgroup(SubgroupOp::Any), Type::BOOL, &[differs]);
        let all_at_once = |builder: &mut B| {
            let (rows, length) = if self.words == 1 { (1, LANES) } else { (LANES, self.words) };
            if rows > 1 {
                send(builder, self.ops()[0], self.stride_word());
            }
            let setup = builder.word(self.dma_setup(rows, length));
            self.run(builder, setup, addresses);
        };
        choose(builder, is_scattered, |builder| self.lane_by_lane(builder, addresses), all_at_once);
    }

    fn lane_by_lane<B: Emit>(self, builder: &mut B, addresses: Value) {
        let first = self.dma_setup(1, self.words);
        let setup = builder.word(first);
        let construct = builder.effect(Op::Loop, &[setup, addresses]);
        let [setup, addresses] = [(); 2].map(|()| builder.emit(Op::Phi, Type::B32, &[]));
        self.run(builder, setup, addresses);
        let setup = builder.with_constant(AluOp::Iadd, setup, self.lane_step().into());
        let addresses = machine(builder, MachineOp::Rotate(1), &[addresses]);
        let goes_on = builder.with_constant(AluOp::Ine, setup, (first + LANES * self.lane_step()).into());
        let test = builder.effect(Op::If, &[goes_on]);
        builder.effect(Op::Exit(test), &[]);
        builder.effect(Op::Else, &[]);
        builder.effect(Op::Exit(construct), &[]);
        builder.effect(Op::End, &[]);
        builder.effect(Op::Continue(construct), &[setup, addresses]);
        builder.effect(Op::End, &[]);
    }

    /// The engine takes the first lane's address.
    fn run(self, builder: &mut impl Emit, setup: Value, addresses: Value) {
        let [set_up, start, wait] = self.ops();
        emit(builder, set_up, &[setup]);
        emit(builder, start, &[addresses]);
        emit(builder, wait, &[]);
    }
}
