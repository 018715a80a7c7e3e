//! Parsing a function's instructions.

use super::fields::{self, Visitor};
use super::line::{Line, Symbols, Token};
use super::{ParseError, literal};
use crate::signature::usual_type;
use crate::{AluOp, Function, ImageOperand, Keyword, Kind, MachineOp, Op, Shader, SubgroupOp, Type, Value, limits};
use alloc::{collections::VecDeque, format, vec::Vec};
use hashbrown::HashMap;

/// A function that is being read.
#[derive(Default)]
pub(super) struct Body<'a> {
    pub function: Function,
    /// By position: where each instruction is written.
    pub starts: Vec<Token<'a>>,
    values: HashMap<&'a str, Value>,
    /// The constructs that are open, and whether each is an `if` that still lacks its `else`.
    open: Vec<(Value, bool)>,
}

impl<'a> Body<'a> {
    pub fn instruction(
        &mut self,
        shader: &Shader,
        symbols: &mut Symbols<'a>,
        line: &mut Line<'a>,
    ) -> Result<(), ParseError> {
        if self.function.len() + line.words.len() > limits::INSTRUCTIONS {
            return Err(line.start.error(format!("there are more than {} instructions", limits::INSTRUCTIONS)));
        }
        let mnemonic = line.word();
        line.set_mnemonic(mnemonic);
        let head = line.part();
        let listed = fields::operations().as_ref().iter().find(|row| row.0 == head.text).map(|row| row.1);
        let op = listed.or_else(|| AluOp::from_keyword(head.text).map(Op::Alu));
        let mut op = op.ok_or_else(|| head.unexpected("an operation"))?;
        let mut ty: Option<Type> = line.result.and_then(|result| result.1).map(|ty| ty.read()).transpose()?;

        let mut operands = line.take_words(|word| word.starts_with('%') || literal::is_literal(word));
        let mut labelled = Vec::new();
        match &mut op {
            Op::Const(bits) => {
                let word = operands.pop_front().ok_or_else(|| line.word().unexpected("a number"))?;
                let ty = ty.get_or_insert(if literal::is_boolean(word.text) { Type::BOOL } else { Type::B32 });
                *bits = literal::read(word.text, ty.bits, false).map_err(|cause| word.error(cause))?;
            }
            Op::Exit(target) | Op::Continue(target) => {
                *target = self.value(operands.pop_front().unwrap_or_else(|| line.word()))?;
            }
            Op::Image(access) => {
                for &operand in ImageOperand::ALL {
                    let word = line.pair(operand.keyword());
                    access.operands |= u16::from(word.is_some()) << operand as u16;
                    labelled.extend(word);
                }
            }
            _ => {}
        }
        operands.extend(labelled);
        let args = self.operands(&op, ty, &operands)?;

        let data = match fields::stored_operand(&op) {
            Some(stored) => self.function.type_or_word(args.get(stored)),
            None => ty.unwrap_or_else(|| usual_type(shader, &self.function, &op, &args)),
        };
        let (mut exact, mut source_line) = (false, 0);
        line.read_fields(symbols, |reader| {
            fields::operation(reader, &mut op, data);
            reader.flag("exact", &mut exact);
            reader.field("line", &mut source_line, 0);
        })?;
        let ty = ty.unwrap_or_else(|| usual_type(shader, &self.function, &op, &args));

        self.complete_arm(op, line.start);
        let value = self.function.push(op, ty, &args, exact, source_line);
        self.starts.push(line.start);
        if matches!(op, Op::If | Op::Block | Op::Loop) {
            self.open.push((value, op == Op::If));
        }
        match line.result {
            Some((name, _)) if self.values.insert(name.text, value).is_some() => {
                Err(name.error(format!("`{}` is defined twice", name.text)))
            }
            _ => Ok(()),
        }
    }

    fn value(&self, name: Token<'_>) -> Result<Value, ParseError> {
        self.values.get(name.text).copied().ok_or_else(|| name.unexpected("the %name of an earlier instruction"))
    }

    /// Adds an instruction that the text only implies.
    fn imply(&mut self, op: Op, ty: Type, token: Token<'a>) -> Value {
        self.starts.push(token);
        self.function.push(op, ty, &[], false, 0)
    }

    /// A literal becomes a constant, 32 bits wide unless it must match another operand.
    fn operands(&mut self, op: &Op, ty: Option<Type>, words: &VecDeque<Token<'a>>) -> Result<Vec<Value>, ParseError> {
        let matched = |position: usize| match op {
            Op::Alu(op) => !op.is_count(position) && op.operands().get(position) != Some(&Some(Kind::Bool)),
            Op::Vec => true,
            // A mask may follow the data of these two.
            Op::Machine(MachineOp::FillInactive) => position < 2,
            Op::Subgroup(SubgroupOp::Combine { .. }) => position == 0,
            _ => false,
        };
        let named = words.iter().enumerate().filter(|&(position, _)| matched(position));
        let sibling = named.filter_map(|(_, word)| self.values.get(word.text)).map(|&value| self.function[value].ty);
        let moved = ty.filter(|_| matches!(op, Op::Vec | Op::Alu(AluOp::Select | AluOp::Mov)));
        let shared_width = sibling.chain(moved).map(|ty| ty.bits).next().unwrap_or(32);

        let mut args = Vec::with_capacity(words.len());
        for (position, &word) in words.iter().enumerate() {
            if !literal::is_literal(word.text) {
                args.push(self.value(word)?);
                continue;
            }
            let width = match word.text {
                text if literal::is_boolean(text) => 1,
                _ if matched(position) => shared_width,
                _ => 32,
            };
            let wants_float = matches!(op, Op::Alu(op) if op.operands().get(position) == Some(&Some(Kind::Float)));
            let bits = literal::read(word.text, width, wants_float).map_err(|cause| word.error(cause))?;
            args.push(self.imply(Op::Const(bits), Type::scalar(width), word));
        }
        Ok(args)
    }

    /// Before an `else` or an `end`, adds the plain `exit` and the empty `else` that the text may leave out.
    fn complete_arm(&mut self, next: Op, token: Token<'a>) {
        let (Op::Else | Op::End, Some(&(construct, lacks_else))) = (next, self.open.last()) else { return };
        let has_jump = self.function.iter().next_back().is_some_and(|(_, last)| last.op.target().is_some());
        if !has_jump && self.function[construct].op != Op::Loop {
            self.imply(Op::Exit(construct), Type::VOID, token);
        }
        self.open.pop();
        if next == Op::Else {
            self.open.push((construct, false));
        } else if lacks_else {
            self.imply(Op::Else, Type::VOID, token);
            self.imply(Op::Exit(construct), Type::VOID, token);
        }
    }
}
