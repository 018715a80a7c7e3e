//! Generated interfaces give the same outputs and captured bytes after each pass.

use crate::{parse, run};
use proptest::prelude::{Strategy, any};
use proptest::test_runner::{Config, RngAlgorithm, TestRng, TestRunner};
use qpuc_io::{DynamicIndices, Modes, Need, buffer_outputs, io_to_scalar, io_to_words, keep_outputs, lower_io};
use qpuc_ir::Shader;
use std::fmt::Write;

/// An input, and the output that it is copied to.
#[derive(Clone, Debug)]
struct Copied {
    scalar: &'static str,
    components: u8,
    first_component: u8,
    /// Of the array; 0 if it is not one.
    length: u32,
    write_mask: u8,
    stream: u8,
    /// The buffer, and the words to skip in it.
    capture: Option<(u8, u32)>,
    has_dynamic_index: bool,
    is_conditional: bool,
}

impl Copied {
    fn words(&self) -> u8 {
        if self.scalar.ends_with("64") { 2 } else { 1 }
    }
}

fn copied() -> impl Strategy<Value = Copied> {
    let scalar = proptest::sample::select(&["f32", "i32", "u32", "f64", "u64"][..]);
    let capture = proptest::option::of((0..4u8, 0..3u32));
    (scalar, 1..=4u8, 0..4u8, 0..3u32, 1..16u8, 0..2u8, capture, any::<[bool; 2]>()).prop_map(
        |(scalar, components, start, length, mask, stream, capture, [has_dynamic_index, is_conditional])| {
            let write_mask = (mask & ((1 << components) - 1)).max(1);
            let mut copied = Copied {
                scalar,
                components,
                first_component: 0,
                length,
                write_mask,
                stream,
                capture,
                has_dynamic_index,
                is_conditional,
            };
            let room = 4u8.saturating_sub(components * copied.words());
            copied.first_component = start.min(room) / copied.words() * copied.words();
            copied
        },
    )
}

fn shader(copies: &[Copied], is_geometry: bool) -> Shader {
    let (mut declarations, mut code) = (String::new(), String::new());
    let mut strides = [0u32; 4];
    for (n, copy) in copies.iter().enumerate() {
        let Copied { scalar, components, first_component, length, .. } = *copy;
        let vector = if components == 1 { scalar.into() } else { format!("{scalar}x{components}") };
        let ty = if length == 0 { vector } else { format!("[{length}]{vector}") };
        let place = format!("location=generic{} component={first_component}", 4 * n);
        let stream = if is_geometry { copy.stream } else { 0 };
        let capture = copy.capture.map_or(String::new(), |(buffer, gap)| {
            // A buffer takes its vertices from one stream.
            let (buffer, word) = (usize::from(buffer & 2 | stream), 4 * u32::from(copy.words()));
            let offset = (strides[buffer] + 4 * gap).next_multiple_of(word);
            strides[buffer] = (offset + word * u32::from(components) * length.max(1)).next_multiple_of(8);
            format!("xfb=buffer{buffer}[{offset}]")
        });
        let (outer, per_vertex, vertex) = if is_geometry { ("[2]", "per_vertex", ", 1") } else { ("", "", "") };
        writeln!(declarations, "variable @in{n} input {outer}{ty} {place} {per_vertex}").unwrap();
        writeln!(declarations, "variable @out{n} output {ty} {place} stream={stream} {capture}").unwrap();

        let (mut from, mut to) = (format!("%in{n}"), format!("%out{n}"));
        writeln!(code, "{from} = var @in{n}\n{to} = var @out{n}").unwrap();
        let element =
            if copy.has_dynamic_index && length == 2 { ", %bit".into() } else { format!(", {}", length.max(1) - 1) };
        let mut index = |pointer: &mut String, index: &str| {
            writeln!(code, "{pointer}_ = index {pointer}{index}").unwrap();
            pointer.push('_');
        };
        if is_geometry {
            index(&mut from, vertex);
        }
        if length != 0 {
            index(&mut from, &element);
            index(&mut to, &element);
        }
        let width =
            format!("b{}{}", 32 * copy.words(), if components == 1 { String::new() } else { format!("x{components}") });
        let mask = String::from_iter(
            "xyzw".chars().enumerate().filter(|(bit, _)| copy.write_mask >> bit & 1 != 0).map(|(_, c)| c),
        );
        // The interpreter gives a vertex a record only in the buffers that it writes to.
        let always = if copy.is_conditional { format!("store_var {to}, %value{n} mask=x\n") } else { String::new() };
        let condition = if copy.is_conditional { "%odd" } else { "true" };
        writeln!(
            code,
            "%value{n}: {width} = load_var {from}\n{always}%if{n} = if {condition}\nstore_var {to}, %value{n} mask={mask}\nend"
        )
        .unwrap();
    }
    let [a, b, c, d] = strides;
    let (header, id, emit) = match is_geometry {
        true => (
            "geometry\ngeometry input=lines output=points max_vertices=1 invocations=1",
            "primitive_id",
            "%which = if %high\nemit_vertex stream=1\nelse\nemit_vertex\nend",
        ),
        false => ("vertex", "vertex_index", ""),
    };
    parse(&format!(
        "stage {header}\nxfb_strides {a} {b} {c} {d}\n{declarations}main\n%id = system.{id}\n%bit = and %id, 1\n\
         %odd = ine %bit, 0\n%high = ult 1, %id\n{code}{emit}\nreturn"
    ))
}

#[test]
fn no_pass_changes_what_an_interface_carries() {
    let config = Config { cases: 300, failure_persistence: None, ..Config::default() };
    let mut runner = TestRunner::new_with_rng(config, TestRng::deterministic_rng(RngAlgorithm::ChaCha));
    let cases = (proptest::collection::vec(copied(), 1..5), any::<[bool; 2]>());
    let outcome = runner.run(&cases, |(copies, [is_geometry, expands])| {
        let mut shader = shader(&copies, is_geometry);
        let mut expected = run(&shader);
        if is_geometry {
            // Only what is emitted counts.
            expected.outputs.clear();
        }
        let mut check = |name: &str, pass: &dyn Fn(&mut Shader)| {
            pass(&mut shader);
            assert_eq!(expected.difference(&run(&shader)), None, "after {name}:\n{shader}");
        };
        let indices = if expands { DynamicIndices::Expand } else { DynamicIndices::Keep };
        check("lower_io", &|shader| _ = lower_io(shader, indices).unwrap());
        check("io_to_scalar", &|shader| _ = io_to_scalar(shader, Modes::all()));
        check("io_to_words", &|shader| _ = io_to_words(shader));
        if expands {
            check("buffer_outputs", &|shader| _ = buffer_outputs(shader).unwrap());
            check("optimise", &qpuc_opt::optimise);
            keep_outputs(&mut shader, |_| Need { capture: true, ..Need::default() });
            let only_captures = qpuc_ir::interpret::Results { captured: expected.captured.clone(), ..run(&shader) };
            assert_eq!(only_captures.difference(&run(&shader)), None, "after keep_outputs:\n{shader}");
        }
        Ok(())
    });
    outcome.unwrap();
}
