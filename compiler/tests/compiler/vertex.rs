//! The rows that vertex shaders read and write.

use crate::{FRAGMENT, VERTEX, alone, count, generic, linked, module, program};
use qpuc_compiler::{
    AttributeEncoding, AttributeFormat, Capture, Channel, Compiler, Interpolation, Launch, OutputSource, Pipeline,
    ProgramStage, State, Target, Topology, Varying, VertexLaunch,
};

fn launch(pipeline: &Pipeline, stage: ProgramStage) -> &VertexLaunch {
    let Launch::Vertex(launch) = program(pipeline, stage).launch() else { panic!("{pipeline:?}") };
    launch
}

/// The binning variant's, then the rendering variant's.
fn both<T>(pipeline: &Pipeline, part: impl Fn(&VertexLaunch) -> T) -> [T; 2] {
    [ProgramStage::VertexBinning, ProgramStage::Vertex].map(|stage| part(launch(pipeline, stage)))
}

fn attributes(launch: &VertexLaunch) -> Vec<(Option<u8>, u8)> {
    launch.attributes.iter().map(|attribute| (attribute.location, attribute.components)).collect()
}

fn outputs(launch: &VertexLaunch) -> Vec<(Channel, OutputSource)> {
    launch.layout.outputs.iter().map(|output| (output.channel, output.source)).collect()
}

#[test]
fn linking_removes_unread_outputs_and_binning_keeps_only_the_position() {
    let pipeline = linked(State::default(), &[VERTEX, FRAGMENT]).unwrap();
    assert_eq!(both(&pipeline, attributes), [[(Some(0), 4), (Some(1), 0)], [(Some(0), 4), (Some(1), 2)]]);
    assert_eq!(outputs(launch(&pipeline, ProgramStage::Vertex)), [(generic(0, 1), OutputSource::Row(4))]);
    let (binning, rendering) =
        (program(&pipeline, ProgramStage::VertexBinning), program(&pipeline, ProgramStage::Vertex));
    assert_eq!([count(binning, "ldvpm"), count(binning, "stvpm")], [4, 6]);
    assert_eq!([count(rendering, "ldvpm"), count(rendering, "stvpm")], [5, 5]);
}

#[test]
fn three_doubles_are_six_stores() {
    let vertex = "stage vertex
        main
          %in: b64x3 = load_io.input 0 location=generic0 slots=2
          store_io.output %in, 0 location=generic0 slots=2
          return";
    let fragment = "stage fragment
        descriptor @out storage_buffer binding=0
        main
          %in: b64x3 = load_io.input 0 location=generic0 slots=2
          %out = resource @out, 0
          store.ssbo %in, %out, 0
          return";
    let pipeline = linked(State::default(), &[vertex, fragment]).unwrap();
    assert_eq!(count(program(&pipeline, ProgramStage::Vertex), "stvpm"), 4 + 6);
}

#[test]
fn alone_constant_unwritten_and_copied_outputs_need_no_row() {
    let text = "stage vertex
        main
          %x = load_io.input 0 location=generic0
          %nothing = undef
          %all = vec %x, 0.5, %nothing, %x
          store_io.output %all, 0 location=generic2
          return";
    let pipeline = alone(State::default(), text).unwrap();
    let launch = launch(&pipeline, ProgramStage::Vertex);
    let constant = OutputSource::Constant(0.5f32.to_bits());
    let expected =
        [(generic(2, 0), OutputSource::Row(4)), (generic(2, 1), constant), (generic(2, 3), OutputSource::Row(4))];
    assert_eq!((launch.layout.rows, outputs(launch)), (5, expected.into()));
}

#[test]
fn a_stated_interface_decides_the_rows() {
    let varyings =
        [generic(0, 1), generic(7, 0), generic(0, 0)].map(|channel| Varying::new(channel, Interpolation::Flat));
    let pipeline = alone(State::default().with_varyings(varyings.into()), VERTEX).unwrap();
    let rows = [(generic(0, 0), 6), (generic(0, 1), 4), (generic(7, 0), 5)]
        .map(|(channel, row)| (channel, OutputSource::Row(row)));
    assert_eq!(outputs(launch(&pipeline, ProgramStage::Vertex)), rows);
}

#[test]
fn a_stated_interface_that_would_skip_clipping_is_refused() {
    let text = "stage vertex\nmain\nstore_io.output -1.0, 0 location=cull_distance0\nreturn";
    assert_eq!(
        alone(State::default().with_varyings(Vec::new()), text).unwrap_err().message(),
        "the stated varyings lack cull flag 0: compile the fragment shader with cull distance 0 among the earlier outputs"
    );
}

#[test]
fn each_variant_loads_a_value_and_binning_loads_from_the_first_record() {
    let ids = |rest: &str| {
        format!(
            "stage vertex\nmain\n%id = system.instance_index\nstore_io.output %id, 0 location=position\n{rest}return"
        )
    };
    let pipeline = alone(State::default(), &ids("")).unwrap();
    assert_eq!(both(&pipeline, attributes), [[(None, 1)]; 2]);
    let reads = |launch: &VertexLaunch| [launch.reads_instance_id, launch.reads_base_instance, launch.reads_vertex_id];
    assert_eq!(both(&pipeline, reads), [[true, true, false]; 2]);

    let rest = "%a = load_io.input 0 location=generic0\nstore_io.output %a, 0 location=generic0
        %b = load_io.input 0 location=generic5 component=1\nstore_io.output %b, 0 location=position component=1\n";
    let pipeline = alone(State::default(), &ids(rest)).unwrap();
    assert_eq!(both(&pipeline, attributes), [[(Some(5), 2), (Some(0), 0)], [(Some(5), 2), (Some(0), 1)]]);
}

#[test]
fn a_swapped_attribute_is_fetched_as_far_as_its_red() {
    let pipeline = alone(State::default().with_swapped_attributes(2), VERTEX).unwrap();
    assert_eq!(attributes(launch(&pipeline, ProgramStage::Vertex))[1], (Some(1), 3));
}

#[test]
fn the_point_size_is_kept_only_for_points() {
    let text = "stage vertex\nmain\nstore_io.output 3.0, 0 location=point_size\nreturn";
    let rows = |state| both(&alone(state, text).unwrap(), |launch| (launch.layout.point_size, launch.layout.rows));
    assert_eq!(rows(State::default()), [(false, 6), (false, 4)]);
    assert_eq!(rows(State::default().with_topology(Topology::Points)), [(true, 7), (true, 5)]);
}

const CAPTURED: &str = "stage vertex
    variable @pair output f32x2 location=generic0
    variable @id output u32 location=generic1
    main
      %in: b32x2 = load_io.input 0 location=generic0
      %pair = var @pair
      store_var %pair, %in
      %id = var @id
      store_var %id, 7
      return";

#[test]
fn only_binning_stores_what_is_captured_with_fillers_for_gaps() {
    let list =
        vec![Capture::Skip(16), Capture::Output("pair".into()), Capture::NextBuffer, Capture::Output("id".into())];
    let pipeline = linked(State::default().with_captures(list), &[CAPTURED]).unwrap();
    let binning = launch(&pipeline, ProgramStage::VertexBinning);
    let specs = Vec::from_iter(binning.layout.feedback.iter().map(|spec| (spec.first_row, spec.rows, spec.buffer)));
    assert_eq!(specs, [(6, 16, 0), (22, 2, 0), (24, 1, 1)]);
    assert_eq!(binning.layout.feedback_strides, [72, 4, 0, 0]);
    assert_eq!(
        outputs(binning)[4..],
        [(generic(0, 0), 22), (generic(0, 1), 23), (generic(1, 0), 24)].map(|(c, row)| (c, OutputSource::Row(row)))
    );
    assert_eq!(count(program(&pipeline, ProgramStage::Vertex), "stvpm"), 4);
}

#[test]
fn a_store_is_in_the_binary_only_if_something_reads_it() {
    for (width, words) in [("b32", 1), ("b64", 2)] {
        for component in (0..4).step_by(words) {
            for (is_read, is_captured) in [(false, false), (false, true), (true, false), (true, true)] {
                let place = format!("location=generic3 component={component}");
                let capture = if is_captured { format!("xfb{component}=buffer0[0..{words}]") } else { String::new() };
                let vertex = format!(
                    "stage vertex\nmain\n%v: {width} = load_io.input 0 location=generic0\nstore_io.output %v, 0 {place} {capture}\nreturn"
                );
                let fragment = format!(
                    "stage fragment\ndescriptor @out storage_buffer binding=0\nmain\n%v: {width} = load_io.input 0 {place}
                    %out = resource @out, 0\n%used = if {is_read}\nstore.ssbo %v, %out, 0\nend\nreturn"
                );
                let pipeline = linked(State::default(), &[&vertex, &fragment]).unwrap();
                let stores = [ProgramStage::VertexBinning, ProgramStage::Vertex]
                    .map(|stage| count(program(&pipeline, stage), "stvpm"));
                assert_eq!(
                    stores,
                    [6 + words * usize::from(is_captured), 4 + words * usize::from(is_read)],
                    "{vertex}"
                );
            }
        }
    }
}

#[test]
fn captures_that_overlap_or_overflow_are_refused() {
    let refusal = |strides: &str, offset: u32| {
        let text = format!(
            "stage vertex\nxfb_strides {strides}\nmain
            store_io.output 1.0, 0 location=generic0 xfb0=buffer0[1..2]
            store_io.output 2.0, 0 location=generic1 xfb0=buffer0[{offset}..{}]\nreturn",
            offset + 1
        );
        alone(State::default(), &text).unwrap_err().message().to_owned()
    };
    assert_eq!(
        refusal("8 0 0 0", 1),
        "location 0.x and location 1.x are both captured at byte 4 of transform feedback buffer 0"
    );
    assert_eq!(
        refusal("8 0 0 0", 2),
        "transform feedback buffer 0 has a stride of 8 bytes, but needs a multiple of 4 that is at least 12"
    );
    assert_eq!(refusal("512 0 0 0", 2), "134 VPM rows for a vertex and its captured words exceed the limit of 120");
}

#[test]
fn too_many_attributes_are_refused() {
    let sums =
        (0..17).map(|n| format!("%a{n} = load_io.input 0 location=generic{n}\n%s{} = fadd %s{n}, %a{n}\n", n + 1));
    let text = format!(
        "stage vertex\nmain\n%s0 = const 0\n{}store_io.output %s17, 0 location=position\nreturn",
        String::from_iter(sums)
    );
    assert_eq!(
        alone(State::default(), &text).unwrap_err().to_string(),
        "vertex shader: 17 vertex attributes exceed the limit of 16"
    );
}

#[test]
fn the_last_format_for_an_attribute_decides_its_words_on_vc4() {
    let words = |target, state: &State| {
        let compiler = Compiler::new(target).with_state(state.clone());
        attributes(launch(&compiler.compile(module(VERTEX)).unwrap(), ProgramStage::Vertex))
    };
    let format = |bits| AttributeFormat::new(AttributeEncoding::Unorm, [bits; 4]);
    let bytes = State::default().with_attribute_format(0, format(8));
    assert_eq!(words(Target::Vc4, &bytes), [(Some(0), 1), (Some(1), 2)]);
    assert_eq!(words(Target::V3d71, &bytes), [(Some(0), 4), (Some(1), 2)]);
    assert_eq!(words(Target::Vc4, &bytes.with_attribute_format(0, format(16))), [(Some(0), 2), (Some(1), 2)]);
}
