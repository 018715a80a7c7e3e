//! Variables to offsets.

use crate::{check, parse};
use qpuc_abi::Capture;
use qpuc_io::{DynamicIndices, capture_outputs, lower_io};
use qpuc_ir::{Op, Shader};

fn keep(shader: &mut Shader) -> bool {
    lower_io(shader, DynamicIndices::Keep).unwrap()
}

fn refusal(text: &str) -> String {
    lower_io(&mut parse(text), DynamicIndices::Keep).unwrap_err().to_string()
}

const CHAINS: &str = "stage vertex
    struct @light f32x3 [2]f32x2
    variable @weights input [3]f32x2 location=generic2 component=2
    variable @scale uniform f32
    variable @lights uniform [2]@light
    variable @lit output [2]@light location=generic1
    main
      %vertex = system.vertex_index
      %i = and %vertex, 1
      %weights = var @weights
      %weight = index %weights, %i
      %w: b32x2 = load_var %weight
      %lights = var @lights
      %light = index %lights, %i
      %pairs = member.1 %light
      %pair = index %pairs, 1
      %y = index %pair, 1
      %u = load_var %y
      %lit = var @lit
      %out = index %lit, %i
      %outs = member.1 %out
      %second = index %outs, 1
      store_var %second, %w
      %colour = member.0 %out
      %blue = index %colour, 2
      store_var %blue, %u
      return";

#[test]
fn a_chain_becomes_a_base_an_offset_and_a_component() {
    check("lower_io_chains", CHAINS, keep);
}

#[test]
fn dynamic_indices_can_become_selects_and_branches() {
    check("lower_io_expanded", CHAINS, |shader| lower_io(shader, DynamicIndices::Expand).unwrap());
}

#[test]
fn the_outermost_index_of_per_vertex_io_is_an_operand() {
    let text = "stage tess_control
        variable @in input [4][2]f32x4 location=generic0 per_vertex
        variable @out output [4]f32x4 location=generic3 per_vertex
        main
          %id = system.invocation_id
          %in = var @in
          %vertex = index %in, %id
          %element = index %vertex, 1
          %value: b32x4 = load_var %element
          %out = var @out
          %own = index %out, %id
          store_var %own, %value
          return";
    check("lower_io_per_vertex", text, keep);
}

#[test]
fn a_compact_array_packs_four_to_a_slot() {
    let text = "stage vertex
        variable @d input f32 location=generic0
        variable @clip output [5]f32 location=clip_distance0 component=2 compact
        main
          %in = var @d
          %d = load_var %in
          %clip = var @clip
          %last = index %clip, 4
          store_var %last, 1.0
          %i = system.vertex_index
          %chosen = index %clip, %i
          store_var %chosen, %d
          return";
    check("lower_io_compact", text, keep);
}

#[test]
fn interpolating_takes_a_barycentric_unless_the_input_is_flat() {
    let text = "stage fragment
        variable @uv input [2]f32x2 location=generic0 interpolation=noperspective
        variable @clip input [6]f32 location=clip_distance0 compact
        variable @flat input f32 location=generic2 interpolation=flat
        variable @colour output f32x4 location=color0
        main
          %uv = var @uv
          %second = index %uv, 1
          %v = index %second, 1
          %r = interpolate_var.centroid %v interpolation=noperspective
          %clip = var @clip
          %fifth = index %clip, 5
          %g = interpolate_var.at_sample %fifth, 3
          %b = interpolate_var.at_offset %fifth, 0.25, -0.125
          %flat = var @flat
          %a = interpolate_var.at_offset %flat, 0.25, 0.25 interpolation=flat
          %rgba = vec %r, %g, %b, %a
          %colour = var @colour
          store_var %colour, %rgba
          return";
    check("lower_io_interpolate", text, keep);
}

#[test]
fn a_corner_of_a_dynamically_indexed_component_is_selected_from_loads() {
    let text = "stage fragment
        variable @v input f32x2 location=generic0 interpolation=explicit
        variable @colour output f32 location=color0
        main
          %sample = system.sample_id
          %i = and %sample, 1
          %v = var @v
          %component = index %v, %i
          %value = interpolate_var.at_vertex %component, 2 interpolation=explicit
          %colour = var @colour
          store_var %colour, %value
          return";
    check("lower_io_explicit_vertex", text, keep);
}

const SHARED: &str = "stage compute
    workgroup_size 4 1 1
    variable @unused shared [100]f32
    variable @count shared u32
    variable @ready shared bool
    variable @tile shared [4]u32x3
    descriptor @out storage_buffer binding=0
    main
      %i = system.local_invocation_index
      %count = var @count
      %ready = var @ready
      %tile = var @tile
      %row = index %tile, %i
      %own = index %row, 1
      store_var %own, %i
      %first = ieq %i, 0
      %once = if %first
        store_var %count, 10
        store_var %ready, true
      end
      barrier workgroup
      %early = load_var %count
      %never = load_var %own
      barrier workgroup
      %old = atomic_var.add %count, %i
      barrier workgroup
      %late = load_var %count
      %flag: b1 = load_var %ready
      %last_row = index %tile, 3
      %last = index %last_row, 1
      %three = load_var %last
      %chosen = select %flag, %three, 0
      %result = vec %early, %late, %chosen
      %out = resource @out, 0
      %offset = shl %i, 4
      store.ssbo %result, %out, %offset
      return";

#[test]
fn a_constant_shared_address_is_held_in_base() {
    assert_eq!(check("lower_io_shared", SHARED, keep).shared_bytes, 80);
}

#[test]
fn an_unused_shared_load_goes_but_none_crosses_an_atomic_or_a_barrier() {
    let shader = check("lower_io_shared_optimised", SHARED, |shader| {
        let changed = keep(shader);
        qpuc_opt::simplify(&mut shader.main);
        qpuc_opt::remove_dead(&mut shader.main);
        changed
    });
    assert_eq!(shader.main.iter().filter(|(_, inst)| matches!(inst.op, Op::Load(_))).count(), 4);
}

const LISTED: &str = "stage vertex
    variable @0 output f32x4 location=position
    variable @wide output f64 location=generic0
    variable @id output u32 location=generic1 xfb=buffer3[0]
    main
      %i = system.vertex_index
      %f = u2f %i
      %d: b64 = u2f %i
      %all = vec %f, %f, %f, %f
      %position = var @0
      store_var %position, %all
      %wide = var @wide
      store_var %wide, %d
      %id = var @id
      store_var %id, %i
      return";

fn output(name: &str) -> Capture {
    Capture::Output(name.into())
}

#[test]
fn a_list_of_captures_replaces_the_decorations() {
    let mut shader = parse(LISTED);
    capture_outputs(&mut shader, &[Capture::Skip(2), output("wide"), Capture::NextBuffer, output("gl_Position")])
        .unwrap();
    assert_eq!(shader.xfb_strides, [16, 16, 0, 0]);
    check("lower_io_capture_list", shader.to_string().trim_start_matches("qir 1\n"), keep);
}

#[test]
fn a_bad_list_of_captures_is_refused() {
    let refusal = |list: &[Capture]| {
        let mut shader = parse(LISTED);
        capture_outputs(&mut shader, list)
            .and_then(|()| lower_io(&mut shader, DynamicIndices::Keep))
            .unwrap_err()
            .to_string()
    };
    assert_eq!(refusal(&[output("colour")]), "the transform feedback list names `colour`, which is not an output");
    assert_eq!(refusal(&[output("id"), output("id")]), "`id` cannot be captured: the list names it twice");
    assert_eq!(refusal(&vec![Capture::NextBuffer; 5]), "the transform feedback list needs more than 4 buffers");
    assert_eq!(
        refusal(&[output("id"), output("wide")]),
        "`wide` cannot be captured: its offset is not a multiple of its scalars' size"
    );
}

#[test]
fn what_has_no_offset_is_refused_by_name() {
    let in_routine = "stage vertex
        variable @size output f32 location=point_size
        routine @set
          %size = var @size
          store_var %size, 1.0
          return
        main
          call @set
          return";
    assert_eq!(refusal(in_routine), "`size` is used in a routine, which must be inlined first");
    let passed = "stage vertex
        variable @size output f32 location=point_size
        routine @set
          %size = param.0
          store_var %size, 1.0
          return
        main
          %size = var @size
          call @set, %size
          return";
    assert_eq!(refusal(passed), "a pointer to `size` is passed on instead of being loaded or stored");
}
