//! Moves instructions to where the marks say that they belong, and drops the marks.
//!
//! An argument's own code lies before the next argument's mark. So whatever its value depends on after that mark is a
//! read that glslang put off, and can go before the mark.

use super::{Argument, CONVERTED, Callee, Mark, Marks, VARIABLE};
use crate::module::{HEADER_WORDS, instructions, string};
use spirv::{Op, StorageClass};
use std::collections::{BTreeMap, BTreeSet};

/// A marked call. Places are positions among the module's instructions.
struct Call<'a> {
    callee: &'a Callee,
    start: usize,
    /// The place of its `OpFunctionCall` and that one's arguments, unless it turned out to call a built-in function.
    made: Option<(usize, Vec<u32>)>,
    marks: BTreeMap<usize, (usize, Argument)>,
}

#[derive(Default)]
struct Body<'a> {
    instructions: Vec<(Op, &'a [u32])>,
    names: BTreeMap<u32, String>,
    /// The place of each instruction that reads a variable or rearranges a value, by its result.
    reads: BTreeMap<u32, usize>,
    /// The variable that each access chain is into.
    roots: BTreeMap<u32, u32>,
    /// The variables that no argument can change.
    fixed: BTreeSet<u32>,
    /// For each variable, the place and the value of each store to it.
    stores: BTreeMap<u32, Vec<(usize, u32)>>,
    /// What now goes before each place, in order.
    moved_before: BTreeMap<usize, Vec<usize>>,
    /// The places whose instructions have moved or gone.
    vacated: BTreeSet<usize>,
}

impl Marks {
    /// On failure, gives the cause.
    pub fn reorder(&self, module: &mut Vec<u32>) -> Result<(), String> {
        if self.marks.is_empty() {
            return Ok(());
        }
        let mut body = Body::new(module);
        // Inner calls come first, so that code which moves is in order already.
        for call in self.find_calls(&mut body).values().rev() {
            body.order(call)?;
        }
        let mut words = module[..HEADER_WORDS].to_vec();
        for place in (0..body.instructions.len()).filter(|place| !body.vacated.contains(place)) {
            body.write(place, &mut words);
        }
        *module = words;
        Ok(())
    }

    /// By the numbers of their marks.
    fn find_calls(&self, body: &mut Body<'_>) -> BTreeMap<usize, Call<'_>> {
        let (mut calls, mut open) = (BTreeMap::new(), BTreeMap::<&Callee, Vec<usize>>::new());
        let (mut constants, parameters) = (BTreeMap::new(), body.parameters());
        for place in 0..body.instructions.len() {
            let (op, words) = body.instructions[place];
            match (op, &words[1..]) {
                (Op::Constant, &[_, id, value]) => _ = constants.insert(id, value as usize),
                (Op::Function, _) => open.clear(),
                (Op::Store, &[variable, value, ..]) if body.name(variable) == VARIABLE => {
                    let Some((number, mark)) = constants.get(&value).and_then(|&at| Some((at, self.marks.get(at)?)))
                    else {
                        continue;
                    };
                    body.instructions[place].1 = &[];
                    match mark {
                        Mark::Call(callee) => {
                            open.entry(callee).or_default().push(number);
                            calls.insert(number, Call { callee, start: place, made: None, marks: BTreeMap::new() });
                        }
                        &Mark::Argument(number, argument) => {
                            let Some(call) = calls.get_mut(&number) else { continue };
                            call.marks.insert(argument.position, (place, argument));
                            // Calls that began after this one and are still open were to built-in functions.
                            let open = open.entry(call.callee).or_default();
                            open.truncate(open.iter().rposition(|&it| it == number).map_or(usize::MAX, |at| at + 1));
                        }
                    }
                }
                (Op::FunctionCall, &[_, _, function, ref given @ ..]) => {
                    // A structure's samplers are passed beside it, under names such as `material.map`.
                    let all = given.iter().zip(parameters.get(&function).into_iter().flatten());
                    let written = all.filter(|&(_, &parameter)| !body.name(parameter).contains('.'));
                    let arguments = Vec::from_iter(written.map(|(&argument, _)| argument));
                    let callee = (body.name(function).split('(').next().unwrap_or_default().into(), arguments.len());
                    if let Some(call) = open.get_mut(&callee).and_then(Vec::pop).and_then(|it| calls.get_mut(&it)) {
                        call.made = Some((place, arguments));
                    }
                }
                _ => {}
            }
        }
        calls
    }
}

/// The ids that an instruction takes, if it is one that glslang uses to read a variable or to convert what it read.
fn read_operands(op: Op, words: &[u32]) -> Option<&[u32]> {
    match op {
        Op::Load | Op::CompositeExtract => words.get(3..4),
        Op::VectorShuffle => words.get(3..5),
        Op::AccessChain | Op::VectorExtractDynamic | Op::CompositeConstruct | Op::CopyLogical | Op::CopyObject => {
            words.get(3..)
        }
        Op::INotEqual | Op::Select | Op::Bitcast | Op::ConvertSToF | Op::ConvertUToF => words.get(3..),
        Op::FConvert | Op::SConvert | Op::UConvert => words.get(3..),
        _ => None,
    }
}

impl<'a> Body<'a> {
    fn new(module: &'a [u32]) -> Self {
        let mut body = Self { instructions: instructions(module).collect(), ..Self::default() };
        for (place, (op, words)) in instructions(module).enumerate() {
            body.reads.extend(read_operands(op, words).map(|_| (words[2], place)));
            match (op, &words[1..]) {
                (Op::Name, &[id, ..]) => _ = body.names.insert(id, string(&words[2..])),
                (Op::AccessChain, &[_, id, base, ..]) => _ = body.roots.insert(id, body.root(base)),
                (Op::Store, &[pointer, value, ..]) => {
                    body.stores.entry(body.root(pointer)).or_default().push((place, value))
                }
                (Op::Variable, &[_, id, class, ..]) => {
                    use StorageClass::{Input, PushConstant, Uniform, UniformConstant};
                    let is_read_only =
                        matches!(StorageClass::from_u32(class), Some(Input | PushConstant | Uniform | UniformConstant));
                    // glslang copies a value to an `indexable` just before it takes an element.
                    body.fixed.extend((is_read_only || body.name(id) == "indexable").then_some(id));
                }
                _ => {}
            }
        }
        body
    }

    fn name(&self, id: u32) -> &str {
        self.names.get(&id).map_or("", String::as_str)
    }

    fn root(&self, pointer: u32) -> u32 {
        self.roots.get(&pointer).copied().unwrap_or(pointer)
    }

    fn parameters(&self) -> BTreeMap<u32, Vec<u32>> {
        let (mut parameters, mut function) = (BTreeMap::<_, Vec<_>>::new(), 0);
        for &(op, words) in &self.instructions {
            match op {
                Op::Function => function = words[2],
                Op::FunctionParameter => parameters.entry(function).or_default().push(words[2]),
                _ => {}
            }
        }
        parameters
    }

    /// The reads after a place that give an argument its value. It is a value, or a variable made for the call.
    fn reads_of(&self, argument: u32, after: usize, call: usize) -> BTreeSet<usize> {
        let stores = self.stores.get(&argument).into_iter().flatten().filter(|&&(place, _)| place < call);
        let (mut pending, mut found) = (Vec::from_iter(stores.map(|&(_, value)| value)), BTreeSet::new());
        pending.push(argument);
        while let Some(id) = pending.pop() {
            if let Some(&place) = self.reads.get(&id).filter(|&&place| place > after && found.insert(place)) {
                let (op, words) = self.instructions[place];
                pending.extend(read_operands(op, words).unwrap_or_default());
            }
        }
        found
    }

    fn order(&mut self, call: &Call<'_>) -> Result<(), String> {
        let Some((made, arguments)) = &call.made else { return Ok(()) };
        // From the last argument back: where the next one starts, the next that has effects, and the first read between.
        let (mut next, mut next_effects, mut first_read, mut moves) = (*made, None, *made, Vec::new());
        for (position, &argument) in arguments.iter().enumerate().rev() {
            if let Some(effects) = next_effects {
                let reads = self.reads_of(argument, effects, *made);
                let mut loads = reads.iter().map(|&place| self.instructions[place]).filter(|&(op, _)| op == Op::Load);
                if loads.any(|(_, words)| !self.fixed.contains(&self.root(words[3]))) {
                    moves.push((effects, Vec::from_iter(reads)));
                }
            }
            let Some(&(mark, Argument { has_effects, .. })) = call.marks.get(&position) else {
                first_read = self.reads_of(argument, call.start, *made).into_iter().fold(first_read, usize::min);
                continue;
            };
            if mark < *made {
                next = mark;
            } else {
                next = if has_effects { next.min(first_read) } else { next };
                let refusal = || {
                    format!(
                        "an `out` argument of `{}` that needs a conversion, with conditions in its index and in a later \
                         argument, is not supported; compute the index first",
                        call.callee.0
                    )
                };
                moves.push((next, self.late_indices(argument, [next, *made, mark]).ok_or_else(refusal)?));
            }
            next_effects = if has_effects { Some(next) } else { next_effects };
        }
        for (target, mut places) in moves.into_iter().rev() {
            places.retain(|&place| self.vacated.insert(place));
            self.moved_before.entry(target).or_default().extend(places);
        }
        Ok(())
    }

    /// The code from an argument's mark to its conversion, if it can go to the target.
    fn late_indices(&self, argument: u32, [target, call, mark]: [usize; 3]) -> Option<Vec<usize>> {
        let load_of = |variable, from: usize| {
            let mut rest = self.instructions[from..].iter();
            Some(from + rest.position(|&(op, words)| op == Op::Load && words[3] == variable)?)
        };
        let mut copy_out = self.instructions[load_of(argument, call)?..].iter();
        let converted =
            *copy_out.find(|&&(op, _)| op == Op::Store)?.1.get(1).filter(|&&id| self.name(id) == CONVERTED)?;
        let end = load_of(converted, mark)?;
        // Blocks can move only within the block that they start in, which an `OpPhi` may name.
        let has_label = |from, to| self.instructions[from..to].iter().any(|&(op, _)| op == Op::Label);
        (!has_label(mark, end) || !has_label(target, call)).then(|| Vec::from_iter(mark..end))
    }

    fn write(&self, place: usize, words: &mut Vec<u32>) {
        self.moved_before.get(&place).into_iter().flatten().for_each(|&moved| self.write(moved, words));
        words.extend(self.instructions[place].1);
    }
}
