//! Atomic counters. Those of each binding become the members of a storage buffer, at their offsets. glslang's relaxed
//! rules would do much the same, but drop the offsets.

use super::{PREFIX, Refusal};
use crate::Error;
use crate::code::Code;
use crate::declaration::Declaration;
use crate::edits::Edits;
use crate::integers::Integers;
use crate::unit::Text;
use std::collections::BTreeMap;

/// A buffer's name, before its binding.
pub const COUNTER_BLOCK: &str = "gl_AtomicCounterBlock_";
const TYPE: &str = "atomic_uint";

#[derive(PartialEq)]
struct Counter {
    name: String,
    elements: u32,
    is_array: bool,
}

/// The counters of all stages, by binding and offset.
#[derive(Default)]
pub struct Counters(BTreeMap<u32, BTreeMap<u32, Counter>>);

fn declarations(code: &Code<'_>) -> impl Iterator<Item = Declaration> {
    code.globals().filter(|declaration| code.at(declaration.ty, 0) == TYPE && code.is_qualified(declaration, "uniform"))
}

pub fn gather(texts: &[Text<'_>]) -> Result<Counters, Error> {
    let mut counters = Counters::default();
    for text in texts.iter().filter(|text| text.code.contains(TYPE)) {
        let code = Code::new(&text.code);
        counters.add(&code).map_err(|Refusal { token, cause }| text.unit.refuse(&code, token, &cause))?;
    }
    Ok(counters)
}

impl Counters {
    fn add(&mut self, code: &Code<'_>) -> Result<(), Refusal> {
        let (integers, mut next_offsets) = (Integers::new(code), BTreeMap::new());
        for declaration in declarations(code) {
            let refuse = |cause: &str| Refusal::new(declaration.ty, format!("an atomic counter {cause}"));
            let binding = code.layout(&declaration, "binding").and_then(|tokens| integers.value(tokens));
            let binding = binding.ok_or_else(|| refuse("needs a `binding` that is a plain number"))?;
            let offset = next_offsets.entry(binding).or_insert(0u32);
            if let Some(tokens) = code.layout(&declaration, "offset") {
                let given = integers.value(tokens).filter(|offset| offset % 4 == 0);
                *offset = given.ok_or_else(|| refuse("needs an `offset` that is a plain multiple of 4"))?;
            }
            for variable in &declaration.variables {
                let sizes = variable.sizes.clone().chain(declaration.sizes.clone());
                let dimensions = sizes.filter(|&index| code.at(index, 0) == "[").count();
                let elements = integers.elements(&declaration, variable).filter(|&count| count > 0 && dimensions < 2);
                let elements = elements.ok_or_else(|| refuse("array needs one length, that is a plain number"))?;
                let counter = Counter { name: code.at(variable.name, 0).into(), elements, is_array: dimensions == 1 };
                let (buffer, end) = (self.0.entry(binding).or_default(), counter.end(*offset));
                match buffer.range(..end).next_back().filter(|&(&start, other)| other.end(start) > *offset) {
                    None => _ = buffer.insert(*offset, counter),
                    Some(same) if same == (offset, &counter) => {}
                    Some((_, other)) => return Err(refuse(&format!("overlaps `{}`", other.name))),
                }
                *offset = end;
            }
        }
        Ok(())
    }
}

impl Counter {
    fn end(&self, offset: u32) -> u32 {
        offset.saturating_add(self.elements.saturating_mul(4))
    }
}

pub fn move_to_buffers(edits: &mut Edits<'_>, counters: &Counters) -> Result<(), Refusal> {
    let code = edits.code;
    code.uses("memoryBarrierAtomicCounter").for_each(|index| edits.set(index, "memoryBarrierBuffer"));
    if code.uses(TYPE).next().is_none() {
        return Ok(());
    }
    declarations(code).for_each(|declaration| edits.remove(declaration.tokens.start..declaration.tokens.end + 1));
    for index in code.uses(TYPE) {
        if code.at(index, -2) == "precision" {
            edits.remove(index - 2..index + 2);
        } else if edits.spelling(index) == TYPE {
            return Err(Refusal::new(index, "an atomic counter is supported only as a uniform, not as a parameter"));
        }
    }
    (0..code.tokens.len()).filter(|&index| code.at(index, 1) == "(").for_each(|call| replace_call(edits, call));
    for (binding, buffer) in &counters.0 {
        let members = String::from_iter(buffer.iter().map(|(offset, Counter { name, elements, is_array })| {
            let size = if *is_array { format!("[{elements}]") } else { String::new() };
            format!("layout(offset = {offset}) highp uint {name}{size};")
        }));
        let block = format!("{PREFIX}{COUNTER_BLOCK}{binding}");
        edits.add_before(0, &format!("layout(std430, binding = {binding}) coherent buffer {block} {{ {members} }};"));
    }
    Ok(())
}

fn replace_call(edits: &mut Edits<'_>, call: usize) {
    let code = edits.code;
    let Some(operation) = code.at(call, 0).strip_prefix("atomicCounter") else { return };
    let (start, end) = match operation.trim_end_matches("ARB") {
        "" => ("atomicAdd".into(), ", 0u)"),
        "Increment" => ("atomicAdd".into(), ", 1u)"),
        // This one alone gives the new value.
        "Decrement" => ("(atomicAdd".into(), ", ~0u) - 1u)"),
        "Subtract" => {
            code.list(call + 1).iter().skip(1).for_each(|amount| edits.add_before(amount.start, "0u - ("));
            ("atomicAdd".into(), "))")
        }
        name @ ("Add" | "Min" | "Max" | "And" | "Or" | "Xor" | "Exchange" | "CompSwap") => {
            (format!("atomic{name}"), ")")
        }
        _ => return,
    };
    let before = edits.spelling(call).replace(code.at(call, 0), &start);
    edits.set(call, before);
    edits.set(code.closing[call + 1], end);
}
