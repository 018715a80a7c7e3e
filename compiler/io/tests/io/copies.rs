//! Copying shaders and instructions, and gathering vectors, which the other passes are built on.

use crate::{check, check_pruned, parse, run};
use qpuc_abi::Channel;
use qpuc_io::{Need, keep_outputs};
use qpuc_ir::interpret::Location;
use qpuc_ir::{Emit, Op, Slot, Step, rewrite};

#[test]
fn a_variant_is_pruned_and_its_original_is_not() {
    let text = "stage vertex
        main
          %x = load_io.input 0 location=generic0
          store_io.output %x, 0 location=position
          store_io.output %x, 0 location=generic0
          return";
    let original = parse(text);
    check_pruned("copies_variant", text, &[Location::new(Slot::Generic(0), 0)], |variant| {
        *variant = original.clone();
        keep_outputs(variant, |channel| Need { fixed_function: channel == Channel::Position(0), ..Need::default() })
    });
    assert_eq!(run(&original).outputs[0].len(), 2);
}

#[test]
fn an_instruction_is_copied_whole_and_a_vector_of_one_is_a_move() {
    let text = "stage vertex
        main
          %one = load_io.input 0 location=generic0 component=3 name=\"one\"
          %three: b32x3 = load_io.input 0 location=generic1 type=u32
          store_io.output %one, 0 location=generic0
          store_io.output %three, 0 location=generic1 type=u32
          return";
    check("copies_instruction", text, |shader| {
        rewrite(&mut shader.main, |rewriter, inst, args| {
            let Op::LoadIo(_) = inst.op else { return Step::Keep };
            let copy = rewriter.emit(inst.op, inst.ty, args);
            let components = Vec::from_iter((0..inst.ty.components).map(|index| rewriter.extract(copy, index)));
            Step::Replace(rewriter.vec(&components))
        })
    });
}
