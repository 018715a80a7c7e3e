//! Geometry shaders and the VPM's budget.

use crate::{FRAGMENT, VERTEX, alone, generic, linked, program};
use qpuc_compiler::{Channel, ErrorKind, GeometryLaunch, Launch, Pipeline, ProgramStage, State, Topology};

fn launch(pipeline: &Pipeline, stage: ProgramStage) -> &GeometryLaunch {
    let Launch::Geometry(launch) = program(pipeline, stage).launch() else { panic!("{pipeline:?}") };
    launch
}

fn shader(max_vertices: u32, emit: &str) -> String {
    format!(
        "stage geometry
        geometry input=lines output=points max_vertices={max_vertices} invocations=2
        main
          %x = load_io.per_vertex_input 1, 0 location=position
          %pair: b32x2 = load_io.per_vertex_input 0, 0 location=generic0
          store_io.output %x, 0 location=position
          store_io.output %pair, 0 location=generic0
          {emit}
          return"
    )
}

#[test]
fn each_variant_reads_only_what_its_own_outputs_need() {
    let pipeline = linked(State::default(), &[VERTEX, &shader(1, "emit_vertex"), FRAGMENT]).unwrap();
    let inputs = |stage| Vec::from_iter(launch(&pipeline, stage).inputs.iter().map(|input| input.channel));
    assert_eq!(inputs(ProgramStage::GeometryBinning), [Channel::Position(0)]);
    assert_eq!(inputs(ProgramStage::Geometry), [Channel::Position(0), generic(0, 1)]);
    let Launch::Vertex(vertex) = program(&pipeline, ProgramStage::Vertex).launch() else { panic!("{pipeline:?}") };
    assert_eq!((vertex.layout.rows, vertex.cache_batches, vertex.extra_segments), (2, 2, 3));
}

#[test]
fn the_dispatch_narrows_until_the_output_fits() {
    let fit = |max_vertices, vpm_bytes| {
        let pipeline = alone(State::default().with_vpm_bytes(vpm_bytes), &shader(max_vertices, "emit_vertex"))?;
        let launch = launch(&pipeline, ProgramStage::Geometry);
        Ok::<_, qpuc_compiler::Error>((launch.dispatch_width, launch.segment_sectors, launch.vertex_segments))
    };
    // Each vertex takes a word and six rows.
    assert_eq!(fit(18, 65536), Ok((16, 16, 3)));
    assert_eq!(fit(19, 65536), Ok((8, 9, 3)));
    assert_eq!(fit(64, 65536), Ok((4, 15, 3)));
    assert_eq!(fit(256, 65536), Ok((1, 15, 3)));
    assert_eq!(fit(18, 8192), Ok((4, 4, 2)));
    assert_eq!(fit(256, 8192).unwrap_err().message(), "17 VPM sectors exceed the limit of 16");
    assert_eq!(
        fit(300, 65536).unwrap_err().message(),
        "2101 VPM rows for a geometry shader's output exceed the limit of 2048"
    );
}

#[test]
fn another_stream_or_the_wrong_primitives_are_refused() {
    assert_eq!(alone(State::default(), &shader(1, "emit_vertex stream=1")).unwrap_err().kind(), ErrorKind::Unsupported);
    let error = alone(State::default().with_topology(Topology::Points), &shader(1, "emit_vertex")).unwrap_err();
    assert_eq!(error.message(), "the state draws Points, but the geometry shader takes Lines");
}

#[test]
fn a_vertex_shader_that_chooses_a_layer_gets_a_generated_stage() {
    let vertex =
        "stage vertex\nmain\n%id = system.instance_index\nstore_io.output %id, 0 location=layer type=i32\nreturn";
    let pipeline = linked(State::default().with_topology(Topology::Lines), &[vertex]).unwrap();
    let launch = launch(&pipeline, ProgramStage::GeometryBinning);
    assert_eq!((launch.input, launch.output, launch.max_vertices), (Topology::Lines, Topology::Lines, 2));
    assert!(launch.writes_layer && !launch.reads_primitive_id);
}

#[test]
fn corners_need_a_vertex_shader_to_link_with() {
    let fragment = "stage fragment\nmain\n%v = load_io.explicit_vertex_input 2, 0 location=generic0
        store_io.output %v, 0 location=color0\nreturn";
    assert_eq!(linked(State::default(), &[VERTEX, fragment]).unwrap().programs().len(), 5);
    assert_eq!(alone(State::default(), fragment).unwrap_err().kind(), ErrorKind::Unsupported);
}
