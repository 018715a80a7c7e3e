//! Turns logical operands into read fields: the shared ports of 4.2, the per-operand addresses of 7.1.

use super::form::{FLOAT, Variant};
use super::word::{SELECT_PORT_A, SELECT_PORT_B};
use super::{Alu, AluInstruction, AluOp, EncodeError, Operand, PortHint, Rf, Signals, SmallImm, Version};
use arrayvec::ArrayVec;

/// The contents of the two read ports of 4.2.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Ports {
    pub a: u8,
    pub b: u8,
    pub b_is_immediate: bool,
}

impl Ports {
    #[inline(always)]
    pub fn assign(instruction: &AluInstruction) -> Result<Self, EncodeError> {
        let mut registers = ArrayVec::<u8, 2>::new();
        let mut immediate = None::<SmallImm>;
        for op in [&instruction.add, &instruction.mul] {
            for &operand in op.sources() {
                let fits = match operand {
                    Operand::Rf(rf) => {
                        registers.iter().any(|&read| read == rf.index()) || registers.try_push(rf.index()).is_ok()
                    }
                    Operand::Imm(imm) => *immediate.get_or_insert(imm) == imm,
                    Operand::Acc(_) => true,
                };
                if !fits {
                    return Err(EncodeError::TooManyReads);
                }
            }
        }
        let b_is_immediate = immediate.is_some();
        let rotation = instruction.signals.contains(Signals::ROTATE).then_some(instruction.rotation);
        let fixed_b = immediate.or(rotation).map(SmallImm::code);
        let hint = instruction.port_hint.map(|hint| (hint.a.index(), fixed_b.unwrap_or(hint.b.index())));
        let covers = |&(a, b): &(u8, u8)| registers.iter().all(|&rf| rf == a || rf == b && !b_is_immediate);

        let (a, b) = match (hint.filter(covers), &registers[..]) {
            (Some(hint), _) => hint,
            (None, &[_, _]) if fixed_b.is_some() => return Err(EncodeError::TooManyReads),
            (None, &[first, second]) => return Ok(Self::for_two_registers(instruction, first, second)),
            (None, _) => (registers.first().copied().unwrap_or(0), fixed_b.unwrap_or(0)),
        };
        Ok(Self { a, b, b_is_immediate })
    }

    /// Either order works. This one is Mesa's in all but a few words, so that its code seldom needs a hint.
    #[inline(always)]
    fn for_two_registers(instruction: &AluInstruction, first: u8, second: u8) -> Self {
        let paired = !instruction.add.is_nop() && !instruction.mul.is_nop();
        let sorted = paired || instruction.signals.contains(Signals::LDTMU);
        let (a, b) = if sorted && first > second { (second, first) } else { (first, second) };
        let ports = Self { a, b, b_is_immediate: false };
        let flipped = Self { a: b, b: a, ..ports };
        let in_order = |ports| Reads::Shared(ports).order_selects_op(&instruction.add);
        if !in_order(ports) && in_order(flipped) { flipped } else { ports }
    }

    fn selector(self, operand: Operand) -> u8 {
        match operand {
            Operand::Acc(acc) => acc.index(),
            Operand::Rf(rf) if rf.index() == self.a => SELECT_PORT_A,
            Operand::Rf(_) | Operand::Imm(_) => SELECT_PORT_B,
        }
    }

    pub fn hint(self) -> PortHint {
        PortHint { a: Rf::from_field(self.a), b: Rf::from_field(self.b) }
    }
}

/// How one instruction's operands reach the ALUs.
#[derive(Clone, Copy)]
pub(super) enum Reads {
    /// 4.2.
    Shared(Ports),
    /// 7.1.
    PerOperand,
}

impl Reads {
    pub fn version(self) -> Version {
        match self {
            Self::Shared(_) => Version::V42,
            Self::PerOperand => Version::V71,
        }
    }

    /// The operand's selector on 4.2, or its read address on 7.1.
    pub fn field(self, operand: Operand) -> u8 {
        match (self, operand) {
            (Self::Shared(ports), _) => ports.selector(operand),
            (Self::PerOperand, Operand::Rf(rf)) => rf.index(),
            (Self::PerOperand, Operand::Imm(imm)) => imm.code(),
            (Self::PerOperand, Operand::Acc(acc)) => acc.index(),
        }
    }

    /// Whether the add op's operands, as they stand, spell that op rather than its twin.
    #[inline(always)]
    pub fn order_selects_op(self, add: &AluOp) -> bool {
        match add.op.form(self.version(), Alu::Add).map(|form| form.variant) {
            Some(Variant::Descending(descending)) => {
                descending == descends(self.version(), add, add.operands.map(|operand| self.field(operand)))
            }
            _ => true,
        }
    }
}

/// The order rule: `faddnf` and `fmax` are `fadd` and `fmin` with the operands in descending order.
pub(super) fn descends(version: Version, op: &AluOp, fields: [u8; 2]) -> bool {
    let key = |slot: usize| {
        let immediate_first = version.traits().immediate_per_operand && matches!(op.operands[slot], Operand::Imm(_));
        (immediate_first, FLOAT.code(op.unpacks[slot]), fields[slot])
    };
    key(0) > key(1)
}
