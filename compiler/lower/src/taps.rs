//! `spread_taps`: in a filter's loop, adds each of two taps to the total as it arrives.
//!
//! Collecting a word of a texel takes an instruction, whose ALUs are idle if nothing can use the word yet. So weighting
//! the first tap by itself costs nothing, and leaves less to do once the second has come.
//!
//! ```text
//! total + (left + right) * weight    =>    (total + left * weight) + right * weight
//! ```

use alloc::collections::BTreeMap;
use qpuc_ir::{AluOp, Emit, Function, MachineOp, Marks, Op, Shader, Step, Value, rewrite_where};

/// Two lookups of this many words do not fit the TMU's queue together, so a thread switch comes between them.
const WORDS_OF_A_BATCH: u8 = 3;

struct Taps {
    total: Value,
    /// In the order of their lookups.
    texels: [Value; 2],
    weight: Value,
    /// The sum of the texels, and its product.
    steps: [Value; 2],
}

pub fn spread_taps(shader: &mut Shader) {
    let function = &shader.main;
    if !function.any(|op| matches!(op, Op::Loop)) {
        return;
    }
    let mut found = BTreeMap::new();
    found.extend(function.values().filter_map(|value| Some((value, taps_at(function, value)?))));
    if found.is_empty() {
        return;
    }
    let (uses, mut changed) = (function.use_counts(), Marks::new(function.len()));
    found.retain(|_, taps| taps.steps.iter().all(|&step| uses[step] == 1));
    changed.extend(found.iter().flat_map(|(&value, taps)| taps.steps.into_iter().chain([value])));
    rewrite_where(
        &mut shader.main,
        |_, value| changed.contains(value),
        |out, _, _| {
            let Some(taps) = found.get(&out.current) else { return Step::Drop };
            Step::Replace(taps.texels.into_iter().fold(out.moved(taps.total), |total, texel| {
                let weighted = out.fmul(out.moved(texel), out.moved(taps.weight));
                out.fadd(total, weighted)
            }))
        },
    );
}

fn taps_at(function: &Function, value: Value) -> Option<Taps> {
    let either_way = |value: Value, op: AluOp| {
        let found = function.alu(value).filter(|&(found, _)| found == op && !function[value].exact);
        found.into_iter().flat_map(|(_, args)| [(args[0], args[1]), (args[1], args[0])])
    };
    let lookup_of = |texel: Value| {
        let &lookup = function.args(texel).first().filter(|_| matches!(function[texel].op, Op::Extract(_)))?;
        let is_lookup = matches!(function[lookup].op, Op::Machine(MachineOp::Lookup(_)));
        (is_lookup && function[lookup].ty.components >= WORDS_OF_A_BATCH).then_some(lookup)
    };
    let (total, product) = either_way(value, AluOp::Fadd).find(|&(total, _)| function[total].op == Op::Phi)?;
    either_way(product, AluOp::Fmul).find_map(|(sum, weight)| {
        let is_in_order = |&(a, b): &(Value, Value)| lookup_of(a).is_some() && lookup_of(a) < lookup_of(b);
        let (first, second) = either_way(sum, AluOp::Fadd).find(is_in_order)?;
        Some(Taps { total, texels: [first, second], weight, steps: [sum, product] })
    })
}
