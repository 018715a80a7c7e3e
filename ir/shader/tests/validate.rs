//! Each kind of malformed shader is refused, with its cause.

use qpuc_ir::{EntityRef, Op, Value, VarId, limits, parse, validate};

/// Lines are separated by `|`.
#[track_caller]
fn assert_refused(text: &str, cause: &str) {
    let message = parse(&format!("qir 1\nstage compute\n{}", text.replace('|', "\n"))).unwrap_err().message;
    assert!(message.contains(cause), "{text}: {message}");
}

#[test]
fn malformed_code_is_refused() {
    let declarations = "variable @v local f32x2 | descriptor @u uniform_buffer binding=0
        descriptor @t combined_image_sampler.2d binding=1";
    for (code, cause) in [
        ("end", "no construct is open"),
        ("%b = block", "`return` is inside a construct"),
        ("return", "nothing may follow `return`"),
        ("%l = loop | end", "does not end with `exit` or `continue`"),
        ("%b = block | continue %b | end", "its target is not a loop"),
        ("%b = block | end | %c = block | exit %b | end", "its target does not enclose it"),
        ("%b = block | exit %b | undef | end", "only `else` or `end` may follow a jump"),
        ("%b = block | else | end", "`else` must close the first arm"),
        ("%i = if true | %x = undef | else | mov %x | end", "operand 1 is out of scope"),
        ("%b = block | mov %b | end", "operand 1 has no result"),
        ("undef | phi", "a phi must follow"),
        ("%b = block | exit %b, 1 | end", "it passes 1 values to 0 phis"),
        ("%l = loop true | phi | exit %l | end", "operand 1 is a b1, not a b32"),
        ("param.0", "`main` has no parameters"),
        ("fadd 1.0", "operand 2 is missing"),
        ("fneg 1.0, 2.0", "it takes 1 operands, not 2"),
        ("iadd true, true", "iadd does not work on a b1"),
        ("%x: b64 = iadd 1, 2", "its result cannot be a b64"),
        ("%x = vec 1, 2 | extract.z %x", "a b32x2 has no component 2"),
        ("%x = vec 1, 2 | ineg %x", "not a scalar"),
        ("load_var 0", "operand 1 is not a pointer"),
        ("%p = var @v | load_var %p", "points to a b32x2, not a b32"),
        ("%p = var @v | member.0 %p", "does not point to a struct"),
        ("%p = var @v | iadd %p, 1", "where data is needed"),
        ("%h = resource @u, 0 | store.ssbo 1, %h, 0", "not the handle of a storage buffer"),
        ("store.push 1, 0", "push memory cannot be written"),
        ("store.shared 1, 0 mask=y", "does not suit a b32"),
        ("load.shared 0 align_mul=3", "not a power of two"),
        ("%h = resource @t, 0 | image.sample.2d %h, coord=0.0", "it needs `sampler=`"),
        ("%h = resource @t, 0 | image.fetch.2d %h, coord=0", "`coord=` is a b32, not a b32x2"),
        ("subgroup.combine.isub 1", "isub cannot combine"),
        ("system.workgroup_id.w", "has no component 3"),
        ("demote true", "a compute shader cannot do this"),
    ] {
        assert_refused(&format!("{declarations} | main | {code} | return"), cause);
    }
}

#[test]
fn parameters_are_what_callers_pass() {
    let routine = "variable @v local f32 | routine @r | %p = param.0 | load_var %p | return | main | %v = var @v";
    assert_refused(&format!("{routine} | call @r, 1 | return"), "operand 1 is not a pointer");
    assert_refused(&format!("{routine} | call @r | return"), "its callers pass only 0 operands");
    assert_refused(&format!("{routine} | call @r, %v | call @r, 1 | return"), "another kind of value as operand 1");
}

#[test]
fn malformed_declarations_are_refused() {
    for (declaration, cause) in [
        ("workgroup_size 0 1 1", "1 to 65536 invocations, not 0"),
        ("variable @v local f8", "there is no 8-bit float"),
        ("variable @v local [0]f32", "an array has no elements"),
        ("variable @v local [65536][65536]f32", "scalars exceed the limit"),
        ("variable @v local f32x2 | initializer 1.0", "has 1 scalars, and its type 2"),
        ("variable @v input f32", "have a location"),
        ("variable @v input f32x3 location=generic0 component=2", "a b32x3 cannot start at component 2"),
        ("variable @v input [9]f32 location=clip_distance0 compact", "3 slots from clip_distance0 do not exist"),
        ("variable @v input f32 location=generic0 per_vertex", "must be an array"),
    ] {
        assert_refused(&format!("{declaration} | main | return"), cause);
    }
}

#[test]
fn limits_hold() {
    let depth = limits::NESTING + 1;
    assert_refused(&format!("main | {} {} return", "block|".repeat(depth), "end|".repeat(depth)), "nest more than");
    assert_refused(&format!("variable @v local {}f32", "[1]".repeat(100_000)), "types nest more than 64 deep");
    let doubling: String = (0..99).map(|n| format!("routine @{} | call @{n} | call @{n} | return |", n + 1)).collect();
    assert_refused(&format!("routine @0 | return | {doubling} main | return"), "with calls inlined");
}

#[test]
fn what_no_text_can_say_is_named_too() {
    let valid = parse("qir 1\nstage compute\nmain\n%a = undef\n%b = ineg %a\nreturn").unwrap();
    let mut shader = valid.clone();
    shader.main.set_args(Value::new(1), &[Value::new(9)]);
    let message = "main, instruction 1 `%1 = ineg %9`: operand 1 is not defined before this use";
    assert_eq!(validate(&shader).unwrap_err().to_string(), message);
    assert!(shader.to_string().contains("ineg %9"));

    let mut shader = valid;
    shader.main.inst_mut(Value::new(0)).op = Op::Var(VarId::new(3));
    let message = "main, instruction 0 `%0 = var @3`: the variable does not exist";
    assert_eq!(validate(&shader).unwrap_err().to_string(), message);
}
