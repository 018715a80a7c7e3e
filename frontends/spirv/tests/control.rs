//! Control flow and calls, each against the same function in Rust.

use crate::{Binary, run};

/// `text` defines `uint f(uint x)`.
fn assert_computes(text: &str, expected: impl Fn(u32) -> u32) {
    let shader = Binary::kernel(&format!("{text}\nvoid main() {{ MINE = f(MINE); }}")).translate();
    let inputs = Vec::from_iter(0..48);
    assert_eq!(run(&shader, &inputs), Vec::from_iter(inputs.iter().map(|&x| expected(x))), "{shader}");
}

#[test]
fn loops_break_continue_and_return() {
    let text = "uint f(uint x) {
        uint sum = 0;
        for (uint i = 0; i < x; i++) {
            if (i % 3 == 0) continue;
            uint j = 0;
            do { sum += j; if (sum > 900) return i; } while (++j < i);
            if (i + x == 23) break;
        }
        return sum;
    }";
    assert_computes(text, |x| {
        let mut sum = 0;
        for i in (0..x).filter(|i| i % 3 != 0) {
            sum += (0..i).sum::<u32>();
            if sum > 900 {
                return i;
            } else if i + x == 23 {
                break;
            }
        }
        sum
    });
}

#[test]
fn cases_fall_through_and_the_default_may_stand_anywhere() {
    let text = "uint f(uint x) {
        uint sum = 0;
        for (uint i = 0; i < 2; i++) {
            switch (x + i) {
                case 1: case 7: sum += 1;
                default: sum += 10; if (x == 20) continue;
                case 3: sum += 100; break;
                case 4: return 5;
                case 9: sum += 1000;
            }
            sum *= 2;
        }
        return sum;
    }";
    assert_computes(text, |x| {
        let step = |sum: u32, selector| match selector {
            1 | 7 => 2 * (sum + 111),
            3 => 2 * (sum + 100),
            9 => 2 * (sum + 1000),
            _ if x == 20 => sum + 10,
            _ => 2 * (sum + 110),
        };
        if matches!(x, 3 | 4) { 5 } else { step(step(0, x), x + 1) }
    });
}

#[test]
fn short_and_long_switches_pick_their_case() {
    for count in [3, 40] {
        let cases = String::from_iter((1..=count).map(|case| format!("case {case}: y = x * {case}; break;")));
        let text = format!("uint f(uint x) {{ uint y = 7; switch (x) {{ {cases} }} return y; }}");
        assert_computes(&text, |x| if (1..=count).contains(&x) { x * x } else { 7 });
    }
}

#[test]
fn each_call_has_its_own_locals_and_short_circuits_skip_calls() {
    let text = "uint calls = 0;
    bool step(inout uint x) { uint table[3] = uint[](5, 6, 7); table[x % 3] = 0; calls++; x += table[1]; return x > 20; }
    uint f(uint x) { bool both = step(x) && step(x); return x + 100 * calls + (both || step(x) ? 1000 : 0); }";
    assert_computes(text, |x| {
        let step = |x| if x % 3 == 1 { x } else { x + 6 };
        if step(x) > 20 { step(step(x)) + 1200 } else { step(x) + 100 + if step(step(x)) > 20 { 1000 } else { 0 } }
    });
}

#[test]
fn a_table_that_a_loop_changes_is_fresh_in_each_iteration() {
    let text = "uint f(uint x) {
        uint sum = 0;
        for (uint i = 0; i < 3; i++) { uint table[2] = uint[](1, 2); sum += table[x & 1]; table[x & 1] = 50; }
        return sum;
    }";
    assert_computes(text, |x| 3 * (1 + x % 2));
}

#[test]
fn a_case_that_is_fallen_to_is_translated_once() {
    // glslang puts the default's block before that of the case that falls to it.
    let shader = Binary::kernel("void main() { switch (MINE) { case 1: MINE += 2; default: MINE *= 3; } }").translate();
    let products = shader.main.iter().filter(|(_, inst)| inst.op == qpuc_ir::Op::Alu(qpuc_ir::AluOp::Imul));
    assert_eq!((products.count(), run(&shader, &[1, 2])), (1, vec![9, 6]));
}
