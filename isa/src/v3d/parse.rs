//! Text to instructions: the printer's syntax, with labels and comments.

use super::print::{R5_REP, SIGNAL_NAMES};
use super::{
    Acc, Alu, AluInstruction, AluOp, Branch, BranchCond, CodeTarget, Cond, Dest, FlagTest, FlagUpdate, FlagUse,
    IgnoredLanes, Instruction, Magic, Op, Operand, Pack, PortHint, Rf, Signals, SmallImm, UniformTarget, Unpack,
    Version,
};
use crate::source::{Source, Span, exactly, parse_bits, parse_float, wrong_count};
use crate::{Listing, ParseError};
use alloc::format;
use alloc::vec::Vec;

/// Reads assembly text, an instruction a line.
pub fn parse(text: &str, version: Version) -> Result<Listing<'_, Instruction>, ParseError> {
    let source = Source::new(text, |label| label == "lri" || register(label).is_some())?;
    source.listing(|source, index, statement| match branch_mnemonic(statement) {
        Some(branch) => branch_targets(branch, statement, index, source).map(Instruction::Branch),
        None => alu_instruction(statement, version).map(Instruction::Alu),
    })
}

/// Turns assembly text into words.
pub fn assemble(text: &str, version: Version) -> Result<Vec<u64>, ParseError> {
    parse(text, version)?.encode(|instruction| instruction.encode(version))
}

fn alu_instruction(statement: Span<'_>, version: Version) -> Result<AluInstruction, ParseError> {
    let mut instruction = AluInstruction::NOP;
    let mut ops = Vec::new();
    for part in statement.split(';') {
        let (head, arguments) = part.head_and_arguments();
        let (name, suffix) = head.split_once(|c| c == '.');
        if let Some(op) = Op::from_name(name.text) {
            if ops.len() == Alu::ALL.len() {
                return Err(name.error("an instruction has at most two ops"));
            }
            ops.push(alu_op(op, name, suffix, &arguments)?);
        } else if let Some(&(signal, _)) = SIGNAL_NAMES.iter().find(|(_, known)| *known == name.text) {
            add_signal(&mut instruction, signal, name, suffix, &arguments)?;
        } else if head.text == "ports" {
            let [a, b] = exactly(head, &arguments)?.map(|port| register(port.text).ok_or(port.expected("a register")));
            instruction.port_hint = Some(PortHint { a: a?, b: b? });
        } else {
            return Err(head.expected("an op, a signal or a branch"));
        }
    }
    match ops[..] {
        [add, mul] => (instruction.add, instruction.mul) = (add, mul),
        [only] if !only.op.runs_on(version, Alu::Add) && only.op.exists_on(version) => instruction.mul = only,
        [only] => instruction.add = only,
        _ => {}
    }
    Ok(instruction)
}

fn alu_op(op: Op, name: Span<'_>, suffix: Option<Span<'_>>, arguments: &[Span<'_>]) -> Result<AluOp, ParseError> {
    let results = usize::from(op.has_result());
    if arguments.len() != results + op.operand_count() {
        return Err(wrong_count(name, results + op.operand_count(), arguments.len()));
    }
    let mut parsed = AluOp { op, ..AluOp::NOP };
    if let Some(suffix) = suffix {
        parsed.flags = flag_use(suffix.text).ok_or_else(|| suffix.expected("one condition, push or update"))?;
    }
    if op.has_result() {
        let (target, pack) = with_modifier(arguments[0], Pack::from_name, "the pack `l` or `h`")?;
        (parsed.dest, parsed.pack) = (dest(target)?, pack);
    }
    for (slot, &argument) in arguments[results..].iter().enumerate() {
        (parsed.operands[slot], parsed.unpacks[slot]) = operand(argument)?;
    }
    Ok(parsed)
}

fn flag_use(text: &str) -> Option<FlagUse> {
    if let Some(cond) = Cond::from_name(text) {
        return Some(FlagUse::If(cond));
    }
    let (how, test) = text.split_at_checked(text.len().checked_sub(1)?)?;
    let test = FlagTest::from_name(test)?;
    if how == "push" { Some(FlagUse::Push(test)) } else { Some(FlagUse::Update(FlagUpdate::from_name(how)?, test)) }
}

fn with_modifier<'a, M: Default>(
    argument: Span<'a>,
    from_name: fn(&str) -> Option<M>,
    what: &str,
) -> Result<(Span<'a>, M), ParseError> {
    match argument.split_once(|c| c == '.') {
        (value, None) => Ok((value, M::default())),
        (value, Some(name)) => Ok((value, name.named(from_name).ok_or_else(|| name.expected(what))?)),
    }
}

fn register(text: &str) -> Option<Rf> {
    let digits = text.strip_prefix("rf").filter(|digits| digits.bytes().all(|digit| digit.is_ascii_digit()))?;
    Rf::new(digits.parse().ok()?)
}

fn dest(span: Span<'_>) -> Result<Dest, ParseError> {
    match span.text {
        "-" => Ok(Dest::Discard),
        R5_REP => Ok(Dest::Magic(Magic::Rep)),
        text => (register(text).map(Dest::Rf))
            .or_else(|| Acc::from_name(text).map(Dest::Acc))
            .or_else(|| Magic::from_name(text).map(Dest::Magic))
            .ok_or_else(|| span.expected("a destination: rf0 to rf63, r0 to r5, a magic address or `-`")),
    }
}

fn operand(argument: Span<'_>) -> Result<(Operand, Unpack), ParseError> {
    if let Some(bits) = parse_float(argument.text) {
        return Ok((Operand::Imm(immediate(argument, bits)?), Unpack::None));
    }
    let (value, unpack) = with_modifier(argument, Unpack::from_name, "an unpack such as `abs`, `l` or `h`")?;
    let operand = match parse_bits(value.text) {
        Some(bits) => Operand::Imm(immediate(value, bits)?),
        None => (register(value.text).map(Operand::Rf))
            .or_else(|| Acc::from_name(value.text).map(Operand::Acc))
            .ok_or_else(|| value.expected("an operand: rf0 to rf63, r0 to r5 or a small immediate"))?,
    };
    Ok((operand, unpack))
}

fn immediate(span: Span<'_>, bits: u32) -> Result<SmallImm, ParseError> {
    SmallImm::from_bits(bits).ok_or_else(|| span.expected_immediate())
}

fn add_signal(
    instruction: &mut AluInstruction,
    signal: Signals,
    name: Span<'_>,
    suffix: Option<Span<'_>>,
    arguments: &[Span<'_>],
) -> Result<(), ParseError> {
    if instruction.signals.contains(signal) {
        return Err(name.error(format!("`{}` is given twice", name.text)));
    }
    instruction.signals |= signal;
    match (signal.has_dest(), suffix) {
        (true, Some(suffix)) => instruction.signal_dest = dest(suffix)?,
        (true, None) => return Err(name.error(format!("`{0}` needs a destination, as in `{0}.rf1`", name.text))),
        (false, Some(suffix)) => return Err(suffix.error(format!("`{}` takes no destination", name.text))),
        (false, None) => {}
    }
    if signal != Signals::ROTATE {
        return exactly::<0>(name, arguments).map(drop);
    }
    let [lanes] = exactly(name, arguments)?;
    instruction.rotation = match operand(lanes)? {
        (Operand::Acc(Acc::R5), Unpack::None) => SmallImm::ZERO,
        (Operand::Imm(lanes), Unpack::None) if lanes != SmallImm::ZERO => lanes,
        _ => return Err(lanes.expected("`r5` or a small immediate other than 0")),
    };
    Ok(())
}

/// The branch that the first word spells, with placeholders for its targets.
fn branch_mnemonic(statement: Span<'_>) -> Option<Branch> {
    let rest = statement.text.split_whitespace().next()?.strip_prefix('b')?;
    let (rest, moves_uniforms) = rest.strip_prefix('u').map_or((rest, false), |rest| (rest, true));
    let (rest, link) = rest.strip_prefix('l').map_or((rest, false), |rest| (rest, true));
    let (rest, ignored) =
        IgnoredLanes::ALL.iter().rev().find_map(|&ignored| Some((rest.strip_suffix(ignored.name())?, ignored)))?;
    let cond = match rest {
        "" => BranchCond::Always,
        _ => BranchCond::from_name(rest.strip_prefix('.').filter(|name| !name.is_empty())?)?,
    };
    let uniforms = moves_uniforms.then_some(UniformTarget::Relative);
    Some(Branch { cond, ignored, target: CodeTarget::Link, uniforms, link })
}

fn branch_targets(
    branch: Branch,
    statement: Span<'_>,
    index: usize,
    source: &Source<'_>,
) -> Result<Branch, ParseError> {
    if let (_, Some(rest)) = statement.split_once(|c| c == ';') {
        return Err(rest.error("a branch carries no op and no signal"));
    }
    let (head, arguments) = statement.head_and_arguments();
    let (code, uniforms) = match branch.uniforms {
        Some(_) => exactly(head, &arguments).map(|[code, uniforms]| (code, Some(uniforms)))?,
        None => exactly(head, &arguments).map(|[code]| (code, None))?,
    };
    Ok(Branch {
        target: code_target(code, index, source)?,
        uniforms: uniforms.map(uniform_target).transpose()?,
        ..branch
    })
}

fn code_target(span: Span<'_>, index: usize, source: &Source<'_>) -> Result<CodeTarget, ParseError> {
    let text = span.text;
    (text == "lri")
        .then_some(CodeTarget::Link)
        .or_else(|| register(text).map(CodeTarget::Register))
        .or_else(|| text.strip_prefix("zero_addr+").and_then(parse_bits).map(CodeTarget::Absolute))
        .or_else(|| text.parse().ok().map(CodeTarget::Relative))
        .map_or_else(
            || {
                let target = source.label(span, "a label, a byte offset, `zero_addr+ADDRESS`, `lri` or a register")?;
                Ok(Branch::relative_target(index, target))
            },
            Ok,
        )
}

fn uniform_target(span: Span<'_>) -> Result<UniformTarget, ParseError> {
    match span.text {
        "a:unif" => Ok(UniformTarget::Absolute),
        "r:unif" => Ok(UniformTarget::Relative),
        "lri" => Ok(UniformTarget::Link),
        text => (register(text).map(UniformTarget::Register))
            .ok_or_else(|| span.expected("`a:unif`, `r:unif`, `lri` or a register")),
    }
}
