//! From channels of any width, stored anywhere, to words stored once.

use crate::{check, parse, pin, run};
use qpuc_io::{Modes, buffer_outputs, io_to_scalar, io_to_words};
use qpuc_ir::{Op, Shader};

fn stores(shader: &Shader) -> usize {
    shader.main.iter().filter(|(_, inst)| matches!(inst.op, Op::StoreIo(_))).count()
}

#[test]
fn three_doubles_are_six_words() {
    let text = "stage vertex
        xfb_strides 24 0 0 0
        main
          %in: b64x3 = load_io.input 0 location=generic0 slots=2
          store_io.output %in, 0 location=generic0 slots=2 xfb0=buffer0[0..6]
          return";
    let shader = check("words_wide", text, |shader| io_to_scalar(shader, Modes::all()) && io_to_words(shader));
    assert_eq!(stores(&shader), 6);
}

#[test]
fn narrow_channels_are_converted() {
    let mut shader = parse(
        "stage vertex
        main
          %half: b16 = const 0xc100
          store_io.output %half, 0 location=generic0
          store_io.output %half, 0 location=generic1 type=i16
          store_io.output %half, 0 location=generic2 type=u16
          return",
    );
    assert!(io_to_words(&mut shader));
    let written = Vec::from_iter(run(&shader).outputs[0].values().copied());
    assert_eq!(written, [(-2.5f32).to_bits(), 0xffff_c100, 0xc100].map(Some));
    pin("words_narrow", &shader);
}

fn buffer(shader: &mut Shader) -> bool {
    let changed = buffer_outputs(shader).unwrap();
    qpuc_opt::optimise(shader);
    changed
}

#[test]
fn an_output_that_is_rewritten_and_read_back_is_stored_once() {
    let text = "stage vertex
        main
          %in = load_io.input 0 location=generic0
          store_io.output %in, 0 location=generic0
          %negative = flt %in, 0.0
          %flip = if %negative
            %back = load_io.output 0 location=generic0
            %doubled = fadd %back, %back
            store_io.output %doubled, 0 location=generic0
          end
          return";
    assert_eq!(stores(&check("buffer_vertex", text, buffer)), 1);
}

#[test]
fn a_geometry_shader_stores_at_each_vertex() {
    let text = "stage geometry
        geometry input=points output=points max_vertices=1 invocations=1
        main
          %in = load_io.per_vertex_input 0, 0 location=generic0
          store_io.output %in, 0 location=generic0
          %negative = flt %in, 0.0
          %emit = if %negative
            emit_vertex
          end
          return";
    let mut shader = parse(text);
    let before = run(&shader);
    assert!(buffer(&mut shader));
    assert_eq!(run(&shader).emitted, before.emitted);
    pin("buffer_geometry", &shader);
}

#[test]
fn outputs_that_are_already_stored_once_need_no_locals() {
    let mut shader = parse("stage vertex\nmain\nstore_io.output 1.0, 0 location=point_size\nreturn");
    assert_eq!(buffer_outputs(&mut shader), Ok(false));
}
