//! Linking two stages.

use crate::{launch, parse, pin, run};
use qpuc_abi::{Channel, Topology};
use qpuc_io::{Need, channels_read, channels_written, check_interface, keep_outputs, pass_through, propagate_outputs};
use qpuc_ir::interpret::{Emitted, Environment, Input, Location, Outputs, Site, interpret};
use qpuc_ir::{Shader, validate};

/// Inputs are the outputs of earlier vertices: the one named, or else the first.
struct After(Vec<Outputs>);

impl Environment for After {
    fn input(&mut self, _: u32, Input { slot, component, site }: Input) -> Option<u32> {
        let vertex = if let Site::Vertex(vertex) = site { vertex as usize } else { 0 };
        *self.0[vertex].get(&Location::new(slot, component))?
    }
}

/// The results of a pipeline's last stage.
fn run_after(vertices: Vec<Outputs>, shader: &Shader) -> qpuc_ir::interpret::Results {
    validate(shader).unwrap();
    interpret(shader, &launch(), &mut After(vertices)).unwrap().results
}

const fn generic(location: u8, component: u8) -> Channel {
    Channel::Generic { location, component }
}

#[test]
fn constants_uniforms_and_copies_go_forward_and_unread_outputs_vanish() {
    let mut vertex = parse(
        "stage vertex
        descriptor @material uniform_buffer binding=1
        main
          %x = load_io.input 0 location=generic0
          %material = resource @material, 0
          %tint: b32x2 = load.ubo %material, 16
          %green = extract.y %tint
          %unread = fsqrt %x
          store_io.output %x, 0 location=position
          store_io.output %x, 0 location=generic0
          store_io.output 0.5, 0 location=generic0 component=1
          store_io.output %green, 0 location=generic0 component=2
          store_io.output %unread, 0 location=generic0 component=3
          store_io.output %x, 1 location=generic0 slots=2 component=2
          return",
    );
    let mut fragment = parse(
        "stage fragment
        main
          %at = barycentric.center
          %constant = load_io.interpolated_input %at, 0 location=generic0 component=1
          %uniform = load_io.interpolated_input %at, 0 location=generic0 component=2
          %copy = load_io.interpolated_input %at, 0 location=generic1 component=2
          %colour = vec %constant, %uniform, %copy
          store_io.output %colour, 0 location=color0
          return",
    );
    let expected = run_after(run(&vertex).outputs, &fragment);
    assert!(expected.outputs[0].values().all(Option::is_some));

    assert_eq!(propagate_outputs(&vertex, &mut fragment), Ok(true));
    qpuc_opt::remove_dead(&mut fragment.main);
    let read = channels_read(&fragment);
    assert_eq!(read, [generic(0, 0)]);
    assert!(keep_outputs(&mut vertex, |channel| Need {
        varying: read.contains(&channel),
        fixed_function: true,
        capture: false
    }));
    qpuc_opt::remove_dead(&mut vertex.main);

    assert_eq!(Vec::from_iter(channels_written(&vertex).unwrap().into_keys()), [Channel::Position(0), generic(0, 0)]);
    assert_eq!(run_after(run(&vertex).outputs, &fragment), expected);
    pin("link_vertex", &vertex);
    pin("link_fragment", &fragment);
}

#[test]
fn a_geometry_output_is_constant_or_a_copy_only_if_it_is_at_every_vertex() {
    let shader = parse(
        "stage geometry
        geometry input=lines output=lines max_vertices=2 invocations=1
        main
          %a = load_io.per_vertex_input 0, 0 location=generic0
          %b = load_io.per_vertex_input 1, 0 location=generic0
          store_io.output %a, 0 location=generic0
          store_io.output %a, 0 location=generic1
          store_io.output %a, 0 location=generic2
          store_io.output 1.0, 0 location=generic3
          store_io.output 1.0, 0 location=generic4
          emit_vertex
          store_io.output %b, 0 location=generic0
          store_io.output %b, 0 location=generic1
          store_io.output %a, 0 location=generic2
          store_io.output 1.0, 0 location=generic3
          store_io.output 2.0, 0 location=generic4
          emit_vertex
          return",
    );
    let written = channels_written(&shader).unwrap();
    assert_eq!(Vec::from_iter(written.values().map(|output| output.original)), [0, 0, 2, 3, 4].map(|n| generic(n, 0)));
    assert_eq!(
        Vec::from_iter(written.values().map(|output| output.constant.is_some())),
        [false, false, false, true, false]
    );
}

#[test]
fn a_generated_stage_passes_flat_copies_of_the_corners() {
    let vertex = parse(
        "stage vertex
        main
          %x = load_io.input 0 location=generic0
          store_io.output %x, 0 location=generic0
          return",
    );
    let mut fragment = parse(
        "stage fragment
        main
          %sample = system.sample_id
          %corner = umin %sample, 2
          %value = load_io.explicit_vertex_input %corner, 0 location=generic0
          store_io.output %value, 0 location=color0
          return",
    );
    let vertices = run(&vertex).outputs;
    let expected = run_after(vertices.clone(), &fragment);
    let geometry = pass_through(&vertex, Some(&mut fragment), Topology::Triangles).unwrap();
    for emitted in &run_after(vertices, &geometry).emitted[0] {
        let Emitted::Vertex { outputs, .. } = emitted else { panic!("one strip needs no end") };
        assert_eq!(run_after(vec![outputs.clone()], &fragment), expected);
    }
    pin("pass_through_geometry", &geometry);
    pin("pass_through_fragment", &fragment);
}

fn match_error(input: &str) -> Option<String> {
    let vertex = parse(
        "stage vertex
        variable @normal output f32x3 location=generic0
        variable @ids output [2]u32 location=generic1
        main
          return",
    );
    let fragment = parse(&format!("stage fragment\nvariable @in input {input}\nmain\n%in = var @in\nreturn"));
    check_interface(&vertex, &fragment).err().map(|error| error.to_string())
}

#[test]
fn an_input_may_be_shorter_or_differ_in_sign() {
    assert_eq!(match_error("f32x2 location=generic0"), None);
    assert_eq!(match_error("i32 location=generic2"), None);
}

#[test]
fn a_mismatch_names_both_variables() {
    let error = match_error("f32 location=generic2").unwrap();
    assert_eq!(error, "location 2.x is uint32 in the output `ids`, but float32 in the input `in`");
    let error = match_error("f32x4 location=generic0").unwrap();
    assert_eq!(error, "the input `in` reads location 0.w, where the stage before has no output");
}
