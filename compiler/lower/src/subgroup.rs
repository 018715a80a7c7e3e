//! Subgroup operations. Both versions can vote and rotate lanes; 7.1 can also shuffle, ballot and broadcast.
//!
//! Arithmetic runs in all 16 lanes, so a reduction gives the inactive ones its identity and then ignores divergence.

use crate::LowerError;
use crate::operations::Lowering;
use crate::term::Term;
use arrayvec::ArrayVec;
use qpuc_ir::{AluOp, MachineOp, Op, Scan, Stage, SubgroupOp, SystemValue, Value, evaluate};

const LANES: u32 = 16;

/// How many operations deep the source lane of a shuffle is followed, in the hope that it is known for each lane.
const EVALUATION_DEPTH: u32 = 6;

/// A number for each lane.
type PerLane = [u64; LANES as usize];

fn per_lane(number: impl FnMut(usize) -> u64) -> PerLane {
    core::array::from_fn(number)
}

/// Applies a machine operation to each word of a term, or to a boolean as a word.
fn move_words<'a>(term: Term<'a>, other: Term<'a>, each: impl Fn(Term<'a>, Term<'a>) -> Term<'a>) -> Term<'a> {
    if term.width == 1 { each(term.as_word(), other.as_word()).ine(0) } else { term.zip_words(other, each) }
}

/// Lane `n` takes the term from lane `(n + distance) % 16`.
fn rotate(term: Term<'_>, distance: u32) -> Term<'_> {
    match (distance % LANES) as u8 {
        0 => term,
        distance => move_words(term, term, |word, _| word.code.machine(MachineOp::Rotate(distance), &[word])),
    }
}

fn fill_inactive<'a>(term: Term<'a>, filler: Term<'a>) -> Term<'a> {
    move_words(term, filler, |word, filler| word.code.machine(MachineOp::FillInactive, &[word, filler]))
}

fn identity(op: AluOp, model: Term<'_>) -> Term<'_> {
    model.like(op.identity(model.width).expect("the validator allows only operations with an identity"))
}

/// The distances by which a cluster of this size is combined: 1, 2, 4 and so on.
fn steps(cluster: u32) -> impl Iterator<Item = u32> {
    (0..cluster.ilog2()).map(|power| 1 << power)
}

/// Combines the active lanes. Every lane gets the same bits, as the two sides of each step only change places.
fn reduce(op: AluOp, term: Term<'_>) -> Term<'_> {
    let filled = fill_inactive(term, identity(op, term));
    [8, 4, 2, 1].into_iter().fold(filled, |total, distance| total.binary(op, rotate(total, distance)))
}

/// Gives every lane, active or not, the value on which the active lanes agree. Those that hold zero have no say.
pub(crate) fn in_every_lane(term: Term<'_>) -> Term<'_> {
    reduce(AluOp::Or, term)
}

/// The term of the one active lane where the condition holds.
fn take_where<'a>(condition: Term<'a>, term: Term<'a>) -> Term<'a> {
    in_every_lane(condition.select(term, 0))
}

fn vote<'a>(op: SubgroupOp, operand: Term<'a>) -> Term<'a> {
    operand.code.scalar(Op::Subgroup(op), 1, &[operand])
}

impl<'a> Lowering<'a> {
    fn has_cross_lane_ops(&self) -> bool {
        self.target.features().cross_lane_ops
    }

    /// The masker decides whether a fragment shader's helpers count as active. The GPU's own broadcast and comparison
    /// of all lanes are not known to obey that.
    fn has_helpers(&self) -> bool {
        self.shader.stage == Stage::Fragment
    }

    /// The term, marked so that helpers compute it for the lanes that read it from them.
    fn for_neighbours(&self, term: Term<'a>) -> Term<'a> {
        if !self.has_helpers() {
            return term;
        }
        move_words(term, term, |word, _| self.code.machine(MachineOp::ForNeighbours, &[word]))
    }

    pub fn subgroup(&self, op: SubgroupOp, args: &[Value]) -> Result<Term<'a>, LowerError> {
        let Some(operand) = args.first().map(|&arg| self.term(arg)) else { return Ok(self.elect()) };
        let is_native = match op {
            SubgroupOp::Any | SubgroupOp::All => true,
            SubgroupOp::Combine { op, scan, cluster } => {
                operand.width == 1 && op != AluOp::Xor && scan == Scan::Reduce && cluster >= 16
            }
            _ => self.has_cross_lane_ops(),
        };
        if !is_native && !self.has_cross_lane_ops() && !self.state.board_tested_features {
            return Err(LowerError::unsupported(
                "a subgroup operation other than a vote",
                "this GPU moves values between lanes only by rotation, and board-tested features are off",
            ));
        }
        Ok(match op {
            SubgroupOp::Elect | SubgroupOp::Any | SubgroupOp::All => vote(op, operand),
            SubgroupOp::AllEqual | SubgroupOp::AllFloatEqual
                if is_native && operand.width == 32 && !self.has_helpers() =>
            {
                vote(op, operand)
            }
            SubgroupOp::AllEqual => vote(SubgroupOp::All, operand.ieq(self.broadcast_first(operand))),
            SubgroupOp::AllFloatEqual => {
                vote(SubgroupOp::All, operand.binary(AluOp::Feq, self.broadcast_first(operand)))
            }
            SubgroupOp::Ballot if is_native => self.code.scalar(Op::Subgroup(op), 32, &[operand]).at_most(0xffff),
            SubgroupOp::Ballot => take_where(operand, self.code.word(1) << self.code.lane()).at_most(0xffff),
            SubgroupOp::BroadcastFirst => self.broadcast_first(operand),
            SubgroupOp::Shuffle if !is_native && !self.is_divergent(args[1]) => {
                take_where(self.code.lane().ieq(self.term(args[1]).resize(32) % LANES), operand)
            }
            SubgroupOp::Shuffle => {
                let operand = if self.is_divergent(args[1]) { self.for_neighbours(operand) } else { operand };
                self.shuffle(operand, self.term(args[1]), self.evaluate_per_lane(args[1], EVALUATION_DEPTH))
            }
            SubgroupOp::QuadShuffle => self.quad_shuffle(self.for_neighbours(operand), args[1]),
            SubgroupOp::Combine { op: AluOp::And, .. } if is_native => vote(SubgroupOp::All, operand),
            SubgroupOp::Combine { op: AluOp::Or, .. } if is_native => vote(SubgroupOp::Any, operand),
            SubgroupOp::Combine { op, scan, cluster } => {
                self.combine(op, scan, u32::from(cluster).clamp(1, LANES), operand)
            }
        })
    }

    fn elect(&self) -> Term<'a> {
        self.code.scalar(Op::Subgroup(SubgroupOp::Elect), 1, &[])
    }

    /// Unlike a broadcast, this reaches the inactive lanes.
    pub fn first_in_every_lane(&self, term: Term<'a>) -> Term<'a> {
        take_where(self.elect(), term)
    }

    fn broadcast_first(&self, term: Term<'a>) -> Term<'a> {
        if !self.has_cross_lane_ops() || self.has_helpers() {
            return self.first_in_every_lane(term);
        }
        move_words(term, term, |word, _| self.code.scalar(Op::Subgroup(SubgroupOp::BroadcastFirst), 32, &[word]))
    }

    fn combine(&self, op: AluOp, scan: Scan, cluster: u32, term: Term<'a>) -> Term<'a> {
        if (scan, cluster) == (Scan::Reduce, LANES) {
            return reduce(op, term);
        }
        let (lane, neutral) = (self.code.lane(), identity(op, term));
        let filled = fill_inactive(term, neutral);
        let below = |term, distance| rotate(term, LANES - distance).unless((lane % cluster).ult(distance), neutral);
        let partner = |term, distance| {
            self.shuffle(term, lane ^ distance, Some(per_lane(|lane| lane as u64 ^ u64::from(distance))))
        };
        let start = if scan == Scan::Exclusive { below(filled, 1) } else { filled };
        steps(cluster).fold(start, |total, distance| {
            total.binary(op, if scan == Scan::Reduce { partner(total, distance) } else { below(total, distance) })
        })
    }

    fn quad_shuffle(&self, term: Term<'a>, index: Value) -> Term<'a> {
        let source = (self.code.lane() & 12) | (self.term(index).resize(32) & 3);
        match self.evaluate_per_lane(index, 6) {
            Some(indices) => self.shuffle(term, source, Some(per_lane(|lane| lane as u64 & 12 | indices[lane] & 3))),
            None => self.shuffle_among(term, source, [0, 1, 2, 3, 13, 14, 15].into_iter().collect()),
        }
    }

    /// Takes the term from the lane `source`, whose value in each lane may be known already.
    fn shuffle(&self, term: Term<'a>, source: Term<'a>, sources: Option<PerLane>) -> Term<'a> {
        let source = source.resize(32);
        let is_needed = |&distance: &u32| {
            let goes_that_far = |(lane, source): (u32, u64)| (source as u32).wrapping_sub(lane) % LANES == distance;
            sources.is_none_or(|sources| (0..).zip(sources).any(goes_that_far))
        };
        self.shuffle_among(term, source, (0..LANES).filter(is_needed).collect())
    }

    /// The same, where each lane's source lies one of these distances ahead of it.
    fn shuffle_among(&self, term: Term<'a>, source: Term<'a>, distances: ArrayVec<u32, 16>) -> Term<'a> {
        if distances.len() > 1 && self.has_cross_lane_ops() {
            return move_words(term, term, |word, _| self.code.machine(MachineOp::Shuffle, &[word, source]));
        }
        let wanted = (source - self.code.lane()) % LANES;
        let choose = |others: Term<'a>, &distance| others.unless(wanted.ieq(distance), rotate(term, distance));
        distances[1..].iter().fold(rotate(term, distances[0]), choose)
    }

    /// An old value in each lane, if it is shallow arithmetic on the lane's number and constants.
    fn evaluate_per_lane(&self, value: Value, depth: u32) -> Option<PerLane> {
        let (inst, args) = (&self.old[value], self.old.args(value));
        match inst.op {
            Op::Const(bits) => Some([bits; LANES as usize]),
            Op::System(SystemValue::SubgroupSize, _) => Some([LANES.into(); LANES as usize]),
            Op::System(SystemValue::SubgroupInvocation, _) => Some(per_lane(|lane| lane as u64)),
            Op::Alu(op) if depth > 0 => {
                let operands: ArrayVec<_, 4> =
                    args.iter().map(|&arg| self.evaluate_per_lane(arg, depth - 1)).collect::<Option<_>>()?;
                let width = self.old[args[usize::from(op == AluOp::Select)]].ty.bits;
                let in_lane = |lane: usize| operands.iter().map(|operand| operand[lane]).collect::<ArrayVec<_, 4>>();
                Some(per_lane(|lane| evaluate(op, width, inst.ty.bits, &in_lane(lane))))
            }
            _ => None,
        }
    }
}
