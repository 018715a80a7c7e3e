//! One channel an instruction.

use crate::{check, check_pruned, parse};
use qpuc_io::{Modes, io_to_scalar, io_to_scalar_where};
use qpuc_ir::interpret::Location;
use qpuc_ir::{Op, Shader, Slot};

fn split(shader: &mut Shader) -> bool {
    io_to_scalar(shader, Modes::all())
}

#[test]
fn fragment_inputs_of_each_kind_become_a_load_a_channel() {
    let text = "stage fragment
        main
          %flat: b32x2 = load_io.input 0 location=generic0 component=1 type=u32
          %at = barycentric.at_sample 2
          %smooth: b32x2 = load_io.interpolated_input %at, 0 location=generic1 component=2
          %corner: b32x2 = load_io.explicit_vertex_input 1, 0 location=generic2
          %face: b32x2 = load_io.per_primitive_input 0 location=generic3
          store_io.output %flat, 0 location=color0 type=u32
          store_io.output %smooth, 0 location=color1
          store_io.output %corner, 0 location=color2
          store_io.output %face, 0 location=color3 mask=y
          return";
    check("scalar_fragment", text, split);
}

#[test]
fn per_vertex_and_patch_accesses_are_split() {
    let text = "stage tess_control
        main
          %id = system.invocation_id
          %in: b32x3 = load_io.per_vertex_input %id, 0 location=generic0
          store_io.per_vertex_output %in, %id, 0 location=generic1 mask=xz
          %back: b32x3 = load_io.per_vertex_output %id, 0 location=generic1
          store_io.per_vertex_output %back, %id, 0 location=generic2 mask=z
          %levels = vec 1.0, 2.0
          store_io.output %levels, 0 location=tess_level_inner
          %inner: b32x2 = load_io.output 0 location=tess_level_inner
          store_io.output %inner, 0 location=patch0 component=2
          return";
    check("scalar_tess_control", text, split);
}

#[test]
fn per_view_and_per_primitive_outputs_are_split() {
    let text = "stage mesh
        main
          %pair = vec 1.0, 2.0
          store_io.per_view_output %pair, 1, 0 location=generic0
          %view: b32x2 = load_io.per_view_output 1, 0 location=generic0
          store_io.per_primitive_output %view, 5, 0 location=generic1
          %face: b32x2 = load_io.per_primitive_output 5, 0 location=generic1
          store_io.per_vertex_output %face, 2, 0 location=generic2
          return";
    check("scalar_mesh", text, split);
}

#[test]
fn wide_channels_count_double() {
    let text = "stage vertex
        main
          %vertex = system.vertex_index
          %offset = and %vertex, 2
          %in: b64x4 = load_io.input %offset location=generic0 slots=4
          store_io.output %in, 0 location=generic4 slots=2
          return";
    check("scalar_wide", text, split);
}

#[test]
fn the_rest_carries_over_and_each_channel_keeps_its_own_stream() {
    let text = "stage geometry
        geometry input=triangles output=points max_vertices=4 invocations=1
        main
          %in: b64x3 = load_io.per_vertex_input 2, 0 location=generic2 slots=2 base=5 type=i64 name=\"ticks\"
          store_io.output %in, 0 location=generic6 slots=2 base=9 type=i64 name=\"copy\" streams=54
          emit_vertex stream=1
          store_io.output %in, 0 location=generic6 slots=2 base=9 type=i64 name=\"copy\" streams=54
          emit_vertex stream=3
          return";
    check("scalar_streams", text, split);
}

#[test]
fn each_captured_channel_gets_a_range_of_its_own() {
    let text = "stage vertex
        xfb_strides 32 40 0 0
        main
          %floats: b32x4 = load_io.input 0 location=generic0
          store_io.output %floats, 0 location=generic0 xfb0=buffer0[7..8] xfb2=buffer0[2..4]
          %doubles: b64x4 = load_io.input 0 location=generic1 slots=2
          store_io.output %doubles, 0 location=generic1 slots=2 mask=xzw xfb0=buffer1[2..10]
          return";
    check("scalar_captured", text, split);
}

#[test]
fn a_store_that_nothing_reads_is_not_created() {
    let text = "stage vertex
        xfb_strides 4 0 0 0
        main
          %four: b32x4 = load_io.input 0 location=generic0
          %one = extract.x %four
          store_io.output %four, 0 location=generic0 no_varying=14 xfb2=buffer0[0..1]
          store_io.output %one, 0 location=generic1 no_varying=1
          store_io.output %four, 0 location=position no_varying=15
          store_io.output %one, 0 location=clip_distance0 no_sysval_output
          store_io.output %one, 0 location=point_size no_varying=1 no_sysval_output
          return";
    let pruned = [(Slot::Generic(0), 1), (Slot::Generic(0), 3), (Slot::Generic(1), 0), (Slot::PointSize, 0)];
    check_pruned("scalar_pruned", text, &pruned.map(|(slot, component)| Location::new(slot, component)), split);
}

#[test]
fn a_control_shader_keeps_what_it_reads_back_and_tracks_kinds_of_slot_apart() {
    let text = "stage tess_control
        main
          store_io.output 1.0, 0 location=patch3 no_varying=1
          store_io.output 2.0, 0 location=generic3 no_varying=1
          store_io.output 3.0, 0 location=half3 no_varying=1
          %back = load_io.output 0 location=patch3
          store_io.output %back, 0 location=tess_level_outer
          return";
    let pruned = [Location::new(Slot::Generic(3), 0), Location::new(Slot::Generic16(3), 0)];
    check_pruned("scalar_read_back", text, &pruned, split);
}

#[test]
fn fragment_outputs_are_never_pruned() {
    let text = "stage fragment
        main
          %pair = vec 1.0, 2.0
          store_io.output %pair, 0 location=color0 no_varying=3 no_sysval_output
          return";
    check("scalar_fragment_outputs", text, split);
}

const MEMORY: &str = "stage compute
    shared_bytes 64
    descriptor @constants uniform_buffer binding=0
    descriptor @data storage_buffer binding=1
    main
      %constants = resource @constants, 0
      %data = resource @data, 0
      %index = system.local_invocation_index
      %offset = shl %index, 4
      %a: b32x3 = load.ubo %constants, %offset base=8 align_mul=16 align_offset=8 range_base=8 range=64
      %b: b16x2 = load.ssbo %data, 6 coherent
      %c: b64x2 = load.global 4096 align_mul=16
      %d: b32x2 = load.push 4 base=16
      store.shared %a, %offset base=4 mask=xz align_mul=8 align_offset=4
      store.shared 9, 8
      %e: b32x3 = load.shared 4
      store.ssbo %e, %data, 32 restrict
      store.ssbo %b, %data, 48 mask=y
      store.ssbo %c, %data, 64
      %far: b64 = const 4128
      store.global %d, %far
      return";

#[test]
fn memory_accesses_split_with_their_alignments() {
    check("scalar_memory", MEMORY, split);
}

#[test]
fn modes_and_the_filter_choose_what_is_split() {
    let vector_loads = |shader: &Shader| {
        let loads = shader.main.iter().filter(|(_, inst)| matches!(inst.op, Op::Load(_)) && inst.ty.components > 1);
        Vec::from_iter(loads.filter_map(|(_, inst)| Some(inst.op.space()?.to_string()))).join(" ")
    };
    let mut shader = parse(MEMORY);
    assert!(!io_to_scalar(&mut shader, Modes::INPUT | Modes::OUTPUT));
    assert!(io_to_scalar(&mut shader, Modes::UBO | Modes::SHARED));
    assert_eq!(vector_loads(&shader), "ssbo global push");
    assert!(io_to_scalar_where(&mut shader, Modes::all(), |function, value| function[value].ty.bits == 64));
    assert_eq!(vector_loads(&shader), "ssbo push");
}

#[test]
fn scalars_are_left_alone() {
    let mut shader = parse(MEMORY);
    split(&mut shader);
    let once = shader.clone();
    assert!(!split(&mut shader));
    assert_eq!(shader, once);
}
