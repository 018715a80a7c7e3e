//! Makes one chain of a long integer sum of products, as written-out dot products of bytes are.
//!
//! A tree holds a register for each level while it is under way, and a chain holds one. That matters in a matrix
//! product, where many sums advance together so that each byte is unpacked only once.
//!
//! ```text
//! s + ((p0 + p1) + (p2 + p3))    =>    (((s + p0) + p1) + p2) + p3
//! ```

use alloc::collections::BTreeMap;
use alloc::vec::Vec;
use qpuc_ir::{AluOp, Effects, Emit, EntityRef, Function, Op, PrimaryMap, Shader, Step, Value, rewrite_where};
use qpuc_opt::remove_dead;

/// A sum with fewer products keeps its shape, whose branches can run side by side.
const FEWEST_PRODUCTS: usize = 8;

/// For each value, the whole sum of which it is a term that nothing else reads, or else itself.
pub(crate) fn whole_sums(function: &Function) -> PrimaryMap<Value, Value> {
    let uses = function.use_counts();
    let mut sums: PrimaryMap<Value, Value> = function.values().collect();
    for value in function.values().rev().filter(|&value| is_addition(function, value)) {
        for &term in function.args(value).iter().filter(|&&term| uses[term] == 1) {
            sums[term] = sums[value];
        }
    }
    sums
}

fn is_addition(function: &Function, value: Value) -> bool {
    function[value].op == Op::Alu(AluOp::Iadd)
}

pub fn chain_sums(shader: &mut Shader) {
    let function = &mut shader.main;
    let is_product = |op: &Op| matches!(op, Op::Alu(AluOp::Imul24 | AluOp::Umul24));
    if function.iter().filter(|(_, inst)| is_product(&inst.op)).count() < 4 * FEWEST_PRODUCTS {
        return;
    }
    let sums = whole_sums(function);
    let (mut chains, mut run_start) = (BTreeMap::new(), Value::new(0));
    for (value, inst) in function.iter() {
        if inst.op.effects() == Effects::Control {
            run_start = value;
        } else if sums[value] == value && is_addition(function, value) {
            // A part that comes before a branch or a loop stays there.
            let is_part = |part: Value| part > run_start && sums[part] == value && is_addition(function, part);
            let (mut parts, mut terms) = (Vec::from([value]), Vec::new());
            while let Some(part) = parts.pop() {
                if is_part(part) { parts.extend(function.args(part)) } else { terms.push(part) }
            }
            if terms.iter().filter(|&&term| is_product(&function[term].op)).count() >= FEWEST_PRODUCTS {
                qpuc_ir::sort(&mut terms);
                chains.insert(value, terms);
            }
        }
    }
    if chains.is_empty() {
        return;
    }
    rewrite_where(
        function,
        |_, value| chains.contains_key(&value),
        |out, _, _| {
            let terms = &chains[&out.current];
            Step::Replace(terms[1..].iter().fold(out.moved(terms[0]), |sum, &term| out.iadd(sum, out.moved(term))))
        },
    );
    remove_dead(function);
}
