//! In these functions `line=1` marks what must be divergent, or where lanes must part, and `line=2` what must not.

use qpuc_ir::{Op, SystemValue};
use qpuc_opt::Divergence;

fn check(body: &str, uniform: impl Fn(&Op) -> Option<bool>) {
    let start = "qir 1\nstage compute\nmain\n%id = system.local_invocation_index\n%n = load.push 0";
    let text = format!("{start}\n%some = ult %id, 4\n%all = ult %n, 4\n{body}\nreturn");
    let function = qpuc_ir::parse(&text).unwrap().main;
    let divergence = Divergence::of(&function, uniform);
    let marked: Vec<_> = function.iter().filter(|(_, inst)| inst.line != 0).collect();
    assert_eq!(marked.len(), body.matches("line=").count());
    for (value, inst) in marked {
        let found = if inst.ty.components == 0 { divergence.lanes_part(value) } else { divergence.is_divergent(value) };
        assert_eq!(found, inst.line == 1, "{value} in\n{function}");
    }
}

#[test]
fn a_phi_is_divergent_when_lanes_arrive_by_different_jumps() {
    let body = "%a = if %some line=1\n exit %a, 1\n else\n exit %a, 2\n end\n %p = phi line=1
        %b = if %all line=2\n exit %b, 1 line=2\n else\n exit %b, %n\n end\n %q = phi line=2";
    check(body, |_| None);
}

#[test]
fn a_counter_is_uniform_in_its_loop_but_not_after_it() {
    let body = "%l = loop 0 line=1\n %i = phi line=2\n %done = ule %id, %i
        %t = if %done\n exit %l, %i line=1\n end\n %next = iadd %i, 1 line=2\n continue %l, %next\n end\n %p = phi line=1";
    check(body, |_| None);
}

#[test]
fn divergence_goes_round_a_loop() {
    let body = "%l = loop 0, 0\n %i = phi line=1\n %j = phi line=1\n %done = ult 9, %i
        %t = if %done line=1\n exit %l\n end\n continue %l, %j, %id\n end";
    check(body, |_| None);
}

#[test]
fn the_caller_overrides_the_default() {
    let is_index = |op: &Op| matches!(op, Op::System(SystemValue::LocalInvocationIndex, _));
    check("%sum = iadd %id, %n line=2", |op| is_index(op).then_some(true));
    check("%sum = iadd %n, %n line=1", |op| matches!(op, Op::Load(_)).then_some(false));
}
