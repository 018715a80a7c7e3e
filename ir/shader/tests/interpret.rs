//! What the interpreter computes, and what it refuses to guess.

use qpuc_ir::interpret::{
    Bytes, Emitted, Environment, Fault, Input, Launch, Location, Outcome, Region, Seeded, Site, Stopped, interpret,
};
use qpuc_ir::{Slot, parse};

const OUT: Region = Region::Global(0x1000);

/// Runs a workgroup of 20 in which `%id` is the invocation and `%out` the address of its word.
fn compute(declarations: &str, code: &str) -> Result<Outcome, Stopped> {
    let text = format!(
        "qir 1 | stage compute | workgroup_size 5 4 1 | shared_bytes 80 | scratch_bytes 8 | {declarations} | main
        %id = system.local_invocation_index | %offset = shl %id, 2 | %out = iadd %offset, 0x1000 | {code} | return"
    );
    let launch = Launch { max_steps: 10_000, ..Launch::new() }.with(OUT, Bytes::from_words(&[0; 20]));
    interpret(&parse(&text.replace('|', "\n")).unwrap(), &launch, &mut Seeded(0))
}

/// Checks each invocation's `%result`.
#[track_caller]
fn assert_computes(declarations: &str, code: &str, expected: impl Fn(u32) -> Option<u32>) {
    let outcome = compute(declarations, &format!("{code} | store.global %result, %out")).unwrap();
    let expected: Vec<_> = (0..20).map(expected).collect();
    assert_eq!(outcome.results.memory[&OUT].words(), expected);
    assert_eq!(outcome.undefined_store.is_some(), expected.contains(&None));
}

fn run(text: &str, environment: &mut dyn Environment) -> Outcome {
    let launch = Launch { invocations: 4, ..Launch::new() };
    interpret(&parse(&format!("qir 1\n{}", text.replace('|', "\n"))).unwrap(), &launch, environment).unwrap()
}

#[test]
fn a_divergent_loop_swaps_its_phis_and_leaves_by_two_ways() {
    let code = "%outer = block
          %loop = loop 0, 1, 2 | %i = phi | %a = phi | %b = phi
            %done = ieq %i, %id | %first = if %done | exit %loop, %a | end
            %long = ieq %i, 9 | %second = if %long | exit %outer, 99 | end
            %next = iadd %i, 1 | continue %loop, %next, %b, %a
          end | %value = phi
          %scaled = imul %value, 10 | exit %outer, %scaled
        end | %result = phi";
    assert_computes("", code, |id| Some(if id > 9 { 99 } else { 10 + id % 2 * 10 }));
}

#[test]
fn subgroups_part_and_meet_again() {
    let code = "%bit = and %id, 1 | %odd = ine %bit, 0
        %if = if %odd | %sum = subgroup.combine.iadd.exclusive 1 | exit %if, %sum | else | exit %if, 100 | end
        %inner = phi | %all = subgroup.ballot true | %result = iadd %inner, %all";
    assert_computes("", code, |id| {
        Some(if id % 2 == 1 { id % 16 / 2 } else { 100 } + if id < 16 { 0xffff } else { 15 })
    });
    assert_computes("", "%result = subgroup.shuffle %id, 7", |id| (id < 16).then_some(7));
}

#[test]
fn routines_take_pointers_into_variables() {
    let declarations = "struct @s u32x2 [3]u32 | variable @v local @s | initializer 1 2 3 4 5
        routine @read | %p = param.0 | %i = param.1 | %e = index %p, %i | %x = load_var %e | return %x";
    let code = "%v = var @v | %array = member.1 %v | %i = urem %id, 3 | %result = call @read, %array, %i";
    assert_computes(declarations, code, |id| Some(3 + id % 3));
}

#[test]
fn a_barrier_orders_shared_memory() {
    let (write, read) = ("store.shared %id, %offset", "%other = isub 76, %offset | %result = load.shared %other");
    assert_computes("", &format!("{write} | barrier workgroup | {read}"), |id| Some(19 - id));
    for barrier in ["", "barrier"] {
        assert!(matches!(compute("", &format!("{write} | {barrier} | {read}")).unwrap_err().fault, Fault::Race(_)));
    }
}

#[test]
fn atomics_say_when_their_order_shows() {
    let counted = compute("", "atomic.add.global 0x1000, %id").unwrap();
    assert_eq!((counted.results.memory[&OUT].words()[0], counted.order_dependent), (Some(190), false));
    assert!(compute("", "%old = atomic.add.global 0x1000, 1 | store.scratch %old, 0").unwrap().order_dependent);
}

#[test]
fn undefined_values_spread_only_where_they_matter() {
    let code = "store.scratch 7, 0 | %pair: b32x2 = load.scratch 0 | %x = extract.x %pair | %y = extract.y %pair
        %low = ult %id, 3 | %result = select %low, %x, %y";
    assert_computes("", code, |id| (id < 3).then_some(7));
    assert_computes("", "%result = udiv 60, %id", |id| 60_u32.checked_div(id));
}

#[test]
fn faults_are_named() {
    for (code, message) in [
        ("%u: b1 = undef | if %u | end", "an undefined value is used as a condition, at `%6 = if %5`"),
        ("load.global %out base=4", "byte 80 of global memory at 0x1000 is out of bounds"),
        ("load.shared 2", "the address 0x2 lacks the alignment"),
        ("%v = var @v | %e = index %v, %id | load_var %e", "an index is out of bounds"),
        ("store.global %id, 0x1000", "invocations race for byte 0"),
        ("%c = ult %id, 16 | if %c | barrier workgroup | end", "only part of the workgroup"),
        ("%l = loop | continue %l | end", "it has not ended after 10000 steps"),
        ("machine.value.lane", "does not support machine operations, at `%5 = machine.value.lane`"),
    ] {
        let stopped = compute("variable @v local [4]u32", code).unwrap_err().to_string();
        assert!(stopped.contains(message), "{stopped}");
    }
}

/// Its input is the square of the invocation's number.
struct Squares;

impl Environment for Squares {
    fn input(&mut self, invocation: u32, input: Input) -> Option<u32> {
        assert!(matches!(input.site, Site::Interpolated(..)));
        Some(((invocation * invocation) as f32).to_bits())
    }
}

#[test]
fn a_helper_still_has_derivatives_and_a_terminated_invocation_does_not() {
    for (discard, beside) in [("demote", Some(1_f32.to_bits())), ("terminate", None)] {
        let text = format!(
            "stage fragment | variable @x input f32 location=generic0 | main | %p = var @x | %x = load_var %p
            %first = feq %x, 0.0 | {discard} %first | %d = ddx %x | store_io.output %d, 0 location=color0 | return"
        );
        let results = run(&text, &mut Squares).results;
        let colors = results.outputs.iter().map(|outputs| outputs.get(&Location::new(Slot::Color(0), 0)).copied());
        let five = Some(Some(5_f32.to_bits()));
        assert_eq!(colors.collect::<Vec<_>>(), [None, Some(beside), five, five]);
        assert_eq!(Vec::from_iter(results.discarded.iter().by_vals()), [true, false, false, false]);
    }
}

#[test]
fn variables_and_lowered_accesses_reach_the_same_words() {
    let header = "stage geometry | xfb_strides 0 40 0 0 | geometry input=lines output=points max_vertices=1";
    let variables = format!(
        "{header} | variable @in input [2][2]f64x3 location=generic1 per_vertex
        variable @out output f64x3 location=generic0 stream=1 xfb=buffer1[8] | main
        %in = var @in | %vertex = index %in, 1 | %element = index %vertex, 1 | %x: b64x3 = load_var %element
        %out = var @out | store_var %out, %x | emit_vertex stream=1 | return"
    );
    let lowered = format!(
        "{header} | main | %x: b64x3 = load_io.per_vertex_input 1, 2 location=generic1 slots=4
        store_io.output %x, 0 location=generic0 slots=2 streams=21 xfb0=buffer1[2..8] | emit_vertex stream=1 | return"
    );
    let results = run(&variables, &mut Seeded(1)).results;
    assert_eq!(results, run(&lowered, &mut Seeded(1)).results);
    assert!(matches!(&results.emitted[0][..], [Emitted::Vertex { stream: 1, outputs }] if outputs.len() == 6));
    let defined: Vec<bool> = results.captured[1].words().iter().map(Option::is_some).collect();
    assert_eq!(defined, [false, false, true, true, true, true, true, true, false, false].repeat(4));

    let other_vertex = run(&lowered.replace("input 1,", "input 0,"), &mut Seeded(1)).results;
    assert!(results.difference(&other_vertex).unwrap().starts_with("emission 0: generic0 component 0 is 0x"));
}

#[test]
fn a_patch_shares_its_outputs() {
    let text = "stage tess_control | main | %id = system.invocation_id
        store_io.per_vertex_output %id, %id, 0 location=generic0 | barrier workgroup
        %last = load_io.per_vertex_output 3, 0 location=generic0 | store_io.output %last, 0 location=patch0 | return";
    let outputs = run(text, &mut Seeded(0)).results.outputs;
    assert_eq!((outputs.len(), outputs[0].len(), outputs[0][&Location::new(Slot::Patch(0), 0)]), (1, 5, Some(3)));
}
