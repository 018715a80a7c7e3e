//! Text to instructions: the printer's syntax, with labels, comments and some short forms.

use super::print::{DISCARD, SMALL_IMM_SIGNAL};
use super::{
    Acc, Alu, AluInstruction, AluOp, Branch, BranchCond, Cond, Dest, File, Input, Instruction, LoadImm, LoadKind,
    Magic, Op, Operand, Pack, Reg, Rotation, Semaphore, Signal, SmallImm, Unpack, Write,
};
use crate::source::{Source, Span, exactly, parse_bits, parse_float, wrong_count};
use crate::{Listing, ParseError};
use alloc::format;
use alloc::string::ToString;
use alloc::vec::Vec;

/// Reads assembly text, an instruction a line.
pub fn parse(text: &str) -> Result<Listing<'_, Instruction>, ParseError> {
    Source::new(text, |label| register(label).is_some())?.listing(|source, index, statement| {
        let (head, arguments) = statement.head_and_arguments();
        let (name, suffix) = head.split_once(|c| c == '.');
        match (name.text, LoadKind::from_name(name.text)) {
            (_, Some(kind)) => load_imm(kind, name, suffix, &arguments).map(Instruction::from),
            ("sem_acquire" | "sem_release", _) if suffix.is_none() => semaphore(name, &arguments),
            ("branch" | "branch_abs", _) => branch(name, suffix, &arguments, index, source).map(Instruction::from),
            _ => alu_instruction(statement).map(Instruction::from),
        }
    })
}

/// Turns assembly text into words.
pub fn assemble(text: &str) -> Result<Vec<u64>, ParseError> {
    parse(text)?.encode(Instruction::encode)
}

fn alu_instruction(statement: Span<'_>) -> Result<AluInstruction, ParseError> {
    let mut instruction = AluInstruction::NOP;
    let (mut ops, mut signal) = (Vec::new(), None);
    for mut part in statement.split(';') {
        let (first, rest) = part.split_once(char::is_whitespace);
        if first.text == SMALL_IMM_SIGNAL || first.named(Signal::from_name).is_some() {
            if signal.replace(first).is_some() {
                return Err(first.error("an instruction has one signal"));
            }
            instruction.signal = first.named(Signal::from_name).unwrap_or_default();
            let Some(rest) = rest else { continue };
            part = rest;
        }
        let (head, arguments) = part.head_and_arguments();
        match head.text.strip_prefix("read_").and_then(File::from_name) {
            Some(file) => instruction.unselected[file as usize] = Some(operand(exactly::<1>(head, &arguments)?[0])?),
            None if ops.len() == Alu::ALL.len() => return Err(head.error("an instruction has at most two ops")),
            None => ops.push((head, arguments)),
        }
    }

    let is_mul_only =
        |head: Span<'_>| Op::from_name(head.split_once(|c| c == '.').0.text).is_some_and(|op| !op.runs_on(Alu::Add));
    let first_alu = usize::from(matches!(&ops[..], [(only, _)] if is_mul_only(*only)));
    for (&alu, (head, arguments)) in Alu::ALL[first_alu..].iter().zip(&ops) {
        add_op(&mut instruction, alu, *head, arguments)?;
    }
    match signal.filter(|signal| signal.text == SMALL_IMM_SIGNAL && !instruction.has_immediate()) {
        Some(signal) => Err(signal.error("the instruction has no small immediate and no rotation")),
        None => Ok(instruction),
    }
}

fn add_op(
    instruction: &mut AluInstruction,
    alu: Alu,
    head: Span<'_>,
    arguments: &[Span<'_>],
) -> Result<(), ParseError> {
    let (name, suffixes) = head.split_once(|c| c == '.');
    let (op, operands) = match Op::from_name(name.text) {
        Some(op) => (op, op.operand_count()),
        None if name.text == "mov" => (Op::mov(alu), 1),
        None => return Err(head.expected("an op, a signal, a load immediate or a branch")),
    };
    // The printer gives every op but `mov` a destination and two operands, whether or not it uses them.
    let needed = operands + usize::from(op != Op::Nop);
    if arguments.len() != needed && (arguments.len() != 3 || name.text == "mov") {
        return Err(wrong_count(name, needed, arguments.len()));
    }

    let mut parsed = AluOp { op, write: Write::to(Dest::Discard), ..AluOp::NOP };
    if let [target, sources @ ..] = arguments {
        parsed.write = write(*target, alu)?;
        for (slot, &argument) in sources.iter().cycle().take(2).enumerate() {
            let (operand, unpack, rotation) = source(argument)?;
            (parsed.operands[slot], parsed.unpacks[slot]) = (operand, unpack);
            if rotation.is_some_and(|new| alu == Alu::Add || *instruction.rotation.get_or_insert(new) != new) {
                return Err(argument.error("an instruction has one rotation, on the operands of its mul op"));
            }
        }
    }
    let mut sets_flags = None;
    for suffix in suffixes.into_iter().flat_map(|suffixes| suffixes.split('.')) {
        match suffix.named(Cond::from_name) {
            Some(cond) if parsed.write.cond == Cond::Always => parsed.write.cond = cond,
            None if suffix.text == "sf" => sets_flags = Some(suffix),
            _ => return Err(suffix.expected("`sf`, or one condition such as `zs` or `nc`")),
        }
    }
    if parsed.is_nop() {
        let cond = if parsed.write.dest == Dest::Discard { Cond::Never } else { parsed.write.cond };
        parsed = AluOp { write: Write { cond, ..parsed.write }, ..AluOp::NOP };
    }
    *instruction.op_mut(alu) = parsed;
    instruction.sets_flags |= sets_flags.is_some();
    match sets_flags.filter(|_| instruction.flag_alu() != alu) {
        Some(suffix) => Err(suffix.error("the flags come from the add op, or from the mul op if the add op is `nop`")),
        None => Ok(()),
    }
}

fn register(text: &str) -> Option<Reg> {
    let (file, digits) = text.strip_prefix('r')?.split_at_checked(1)?;
    let digits = Some(digits).filter(|digits| digits.bytes().all(|digit| digit.is_ascii_digit()))?;
    Reg::new(File::from_name(file)?, digits.parse().ok()?)
}

fn dest(span: Span<'_>) -> Result<Dest, ParseError> {
    (matches!(span.text, DISCARD | "-").then_some(Dest::Discard))
        .or_else(|| register(span.text).map(Dest::Reg))
        .or_else(|| Acc::from_name(span.text).map(Dest::Acc))
        .or_else(|| Magic::from_name(span.text).map(Dest::Magic))
        .ok_or_else(|| span.expected("a destination: ra0 to rb31, an accumulator, a peripheral or `nop`"))
}

/// `DEST[.PACK][.COND]`
fn write(argument: Span<'_>, alu: Alu) -> Result<Write, ParseError> {
    let (target, suffixes) = argument.split_once(|c| c == '.');
    let write = Write::to(dest(target)?);
    let Some(suffixes) = suffixes else { return Ok(write) };
    let (before, last) = suffixes.text.rsplit_once('.').unwrap_or(("", suffixes.text));
    let (pack, cond) = Cond::from_name(last).map_or((suffixes.text, Cond::Always), |cond| (before, cond));
    let pack = Pack::ALL.iter().find(|known| known.text(alu) == pack).filter(|_| !last.is_empty());
    Ok(Write { pack: *pack.ok_or_else(|| suffixes.expected("a pack such as `16a` or `8b.sat`"))?, cond, ..write })
}

/// `OPERAND[+ROTATION][.UNPACK]`
fn source(argument: Span<'_>) -> Result<(Operand, Unpack, Option<Rotation>), ParseError> {
    if parse_float(argument.text).is_some() {
        return Ok((operand(argument)?, Unpack::None, None));
    }
    let (value, unpack) = argument.split_once(|c| c == '.');
    let unpack =
        unpack.map(|name| name.named(Unpack::from_name).ok_or(name.expected("an unpack such as `16a` or `8b`")));
    let (value, lanes) = value.split_once(|c| c == '+');
    let rotation = lanes.map(|lanes| match lanes.text {
        "r5" => Ok(Rotation::BY_R5),
        text => text.parse().ok().and_then(Rotation::by).ok_or_else(|| lanes.expected("`r5`, or 1 to 15 lanes")),
    });
    Ok((operand(value)?, unpack.transpose()?.unwrap_or_default(), rotation.transpose()?))
}

fn operand(span: Span<'_>) -> Result<Operand, ParseError> {
    if let Some(bits) = parse_bits(span.text).or_else(|| parse_float(span.text)) {
        // The printer rounds the smallest floats to six places.
        let printed = || (0..SmallImm::COUNT).map(SmallImm::from_code).find(|imm| imm.to_string() == span.text);
        return (SmallImm::from_bits(bits).or_else(printed).map(Operand::Imm)).ok_or_else(|| span.expected_immediate());
    }
    (register(span.text).map(Operand::Reg))
        .or_else(|| Acc::from_name(span.text).map(Operand::Acc))
        .or_else(|| Input::from_name(span.text).map(Operand::Input))
        .ok_or_else(|| span.expected("an operand: ra0 to rb31, r0 to r5, an input such as `uni`, or a small immediate"))
}

fn load_imm(
    kind: LoadKind,
    name: Span<'_>,
    suffix: Option<Span<'_>>,
    arguments: &[Span<'_>],
) -> Result<LoadImm, ParseError> {
    if let Some(suffix) = suffix.filter(|suffix| suffix.text != "sf") {
        return Err(suffix.expected("`sf`; a condition goes after the destination"));
    }
    let (writes, value) = match *arguments {
        [add, value] => ([write(add, Alu::Add)?, Write::to(Dest::Discard)], value),
        [add, mul, value] => ([write(add, Alu::Add)?, write(mul, Alu::Mul)?], value),
        _ => return Err(wrong_count(name, 3, arguments.len())),
    };
    // The printer repeats the value as a float, in brackets.
    let (value, _) = value.split_once(|c| c == '(');
    let bits = parse_bits(value.text).or_else(|| parse_float(value.text));
    let load = LoadImm::word(Dest::Discard, bits.ok_or_else(|| value.expected("a 32-bit integer or float"))?);
    Ok(LoadImm { kind, writes, sets_flags: suffix.is_some(), ..load })
}

fn semaphore(name: Span<'_>, arguments: &[Span<'_>]) -> Result<Instruction, ParseError> {
    let [span] = exactly(name, arguments)?;
    let number = span.text.parse().ok().filter(|number| *number < 16).ok_or_else(|| span.expected("0 to 15"))?;
    Ok(LoadImm::from(Semaphore { number, acquire: name.text == "sem_acquire" }).into())
}

fn branch(
    name: Span<'_>,
    suffix: Option<Span<'_>>,
    arguments: &[Span<'_>],
    index: usize,
    source: &Source<'_>,
) -> Result<Branch, ParseError> {
    let cond = suffix.map_or(Ok(BranchCond::Always), |suffix| {
        suffix.named(BranchCond::from_name).ok_or_else(|| suffix.expected("a condition such as `all_zs` or `any_nc`"))
    })?;
    let (target, links) = match *arguments {
        [target] => (target, [Dest::Discard; 2]),
        [target, add] => (target, [dest(add)?, Dest::Discard]),
        [target, add, mul] => (target, [dest(add)?, dest(mul)?]),
        _ => return Err(wrong_count(name, 1, arguments.len())),
    };
    let relative = name.text == "branch";
    let (base, added) = target.split_once(|c| c == '+');
    let (offset, register) = match (register(base.text), added) {
        (Some(only), None) => (0, Some(only)),
        _ => {
            let offset = match parse_bits(base.text) {
                Some(bits) => bits as i32,
                None if relative => {
                    Branch::between(cond, index, source.label(base, "a label or a byte offset")?).offset
                }
                None => return Err(base.error(format!("`{}` takes an address or a register", name.text))),
            };
            (offset, added.map(|added| register(added.text).ok_or(added.expected("a register"))).transpose()?)
        }
    };
    Ok(Branch { relative, offset, register, links, ..Branch::between(cond, 0, 0) })
}
