//! The same shader as different tools write it.

use crate::{Binary, PRELUDE, run, string};
use qpuc_glsl::Stage;
use qpuc_ir::{AluOp, Shader};
use qpuc_spirv::{ErrorKind, Options};
use spirv::{ExecutionMode, ExecutionModel, Op};

const TEXT: &str = "void other() { MINE += 100; }
void main() { if (MINE > 1 && MINE < 9) other(); else MINE *= 3; }";
const INPUTS: [u32; 3] = [0, 1, 2];
const RESULTS: [u32; 3] = [0, 3, 102];

#[test]
fn byte_order_does_not_matter() {
    let binary = Binary::kernel(TEXT);
    let swapped = Vec::from_iter(binary.words().into_iter().flat_map(u32::to_be_bytes));
    assert_eq!(qpuc_spirv::translate(&swapped, &Options::default()).unwrap(), binary.translate());
}

#[test]
fn a_struct_may_hold_an_empty_one() {
    let mut binary = Binary::kernel(
        "struct Inner { uint gone; }; struct Outer { uint a; Inner inner; uint b; };
        void main() {
            Outer pair[2];
            pair[0] = Outer(MINE, Inner(MINE), 10);
            pair[1] = Outer(20, Inner(7), MINE);
            Outer chosen = pair[MINE & 1];
            MINE = 100 * chosen.a + chosen.b;
        }",
    );
    let name = string("Inner");
    let inner =
        binary.instructions.iter().find(|(op, operands)| *op == Op::Name && operands[1..] == name).unwrap().1[0];
    for (op, operands) in &mut binary.instructions {
        match op {
            Op::TypeStruct if operands[0] == inner => operands.truncate(1),
            Op::CompositeConstruct | Op::ConstantComposite if operands[0] == inner => operands.truncate(2),
            _ => {}
        }
    }
    assert_eq!(run(&binary.translate(), &INPUTS), [10, 2001, 210]);
}

#[test]
fn lines_are_kept() {
    let shader = Binary::compile(Stage::Compute, &format!("{PRELUDE}{TEXT}"), true).translate();
    let line_of = |op| shader.main.iter().find(|(_, inst)| inst.op == qpuc_ir::Op::Alu(op)).unwrap().1.line;
    assert_eq!([line_of(AluOp::Iadd), line_of(AluOp::Imul)], [5, 6]);
}

#[test]
fn non_semantic_instructions_are_skipped_wherever_they_stand() {
    let mut binary = Binary::kernel(TEXT);
    let (clean, set, void) = (binary.translate(), binary.new_id(), binary.first(Op::TypeVoid)[0]);
    binary.insert_before(Op::MemoryModel, Op::ExtInstImport, &[vec![set], string("NonSemantic.Anything")].concat());
    for anchor in [Op::TypeFunction, Op::Function, Op::Phi, Op::Store, Op::Return] {
        let id = binary.new_id();
        binary.insert_before(anchor, Op::ExtInst, &[void, id, set, 99, void]);
        binary.insert_before(anchor, Op::NoLine, &[]);
    }
    assert_eq!(binary.translate(), clean);
}

#[test]
fn an_array_of_samplers_may_be_loaded_whole() {
    let mut binary = Binary::compile(
        Stage::Fragment,
        "#version 450
        layout(binding = 0) uniform sampler2D maps[3];
        layout(location = 0) out vec4 colour;
        void main() { colour = texture(maps[2], vec2(0.5)); }",
        false,
    );
    let (clean, all, array) = (binary.translate(), binary.new_id(), binary.first(Op::TypeArray)[0]);
    let (chain, load) = (binary.position(Op::AccessChain), binary.position(Op::Load));
    let (maps, loaded) = (binary.instructions[chain].1[2], binary.instructions[load].1.clone());
    binary.instructions[chain] = (Op::Load, vec![array, all, maps]);
    binary.instructions[load] = (Op::CompositeExtract, vec![loaded[0], loaded[1], all, 2]);
    assert_eq!(binary.translate(), clean);
    binary.instructions[load].1[3] = 3;
    assert_eq!(binary.translate_with(&Options::default()).unwrap_err().kind, ErrorKind::Malformed);
}

#[test]
fn an_entry_point_is_chosen_by_name_or_stage() {
    let mut binary = Binary::kernel(TEXT);
    let other = binary.first(Op::FunctionCall)[2];
    let entry = [vec![ExecutionModel::GLCompute as u32, other], string("other")].concat();
    binary.insert_before(Op::ExecutionMode, Op::EntryPoint, &entry);
    binary.insert_before(Op::ExecutionMode, Op::ExecutionMode, &[other, ExecutionMode::LocalSize as u32, 1, 1, 1]);
    let named = |entry_point| binary.translate_with(&Options { entry_point, ..Options::default() });
    assert_eq!(run(&named(None).unwrap(), &INPUTS), RESULTS);
    assert_eq!(run(&named(Some("other")).unwrap(), &INPUTS), [100, 101, 102]);

    let error =
        binary.translate_with(&Options { stage: Some(qpuc_ir::Stage::Vertex), ..Options::default() }).unwrap_err();
    assert_eq!(error.kind, ErrorKind::Options);
    assert_eq!(error.cause, r#"there is no vertex entry point; the module has "main" (compute), "other" (compute)"#);
}

#[test]
fn blocks_in_shared_memory_alias() {
    let binary = Binary::kernel(
        "#extension GL_EXT_shared_memory_block : require
        shared Words { uint words[2]; };
        shared Pair { uvec2 pair; };
        void main() { words[1] = MINE + 5; barrier(); MINE = pair.y; }",
    );
    assert_eq!(run(&binary.translate(), &INPUTS), [5, 6, 7]);
}

#[test]
fn specialisation_reaches_expressions_and_array_lengths() {
    let binary = Binary::kernel(
        "layout(constant_id = 4) const uint COUNT = 2;
        shared uint cells[COUNT * 2];
        void main() { MINE = cells.length() + COUNT; }",
    );
    let given = |specialisation| binary.translate_with(&Options { specialisation, ..Options::default() }).unwrap();
    assert_eq!([run(&given(&[]), &[0]), run(&given(&[(4, 5), (9, 1)]), &[0])], [[6], [15]]);
}

fn transform(qualifier: &str) -> Shader {
    let text = format!(
        "#version 450
        layout(binding = 0) uniform Camera {{ mat4 projection, view; }};
        layout(location = 0) in vec4 position;
        {qualifier};
        void main() {{ gl_Position = projection * view * position; }}"
    );
    Binary::compile(Stage::Vertex, &text, false).translate()
}

#[test]
fn invariant_and_precise_outputs_are_computed_as_written() {
    let exact_products = |qualifier| {
        let shader = transform(qualifier);
        shader.main.iter().filter(|(_, inst)| inst.op == qpuc_ir::Op::Alu(AluOp::Fmul) && inst.exact).count()
    };
    assert_eq!(exact_products("const int unused = 0"), 0);
    assert_eq!(exact_products("invariant gl_Position"), 64 + 16);
    assert_eq!(exact_products("precise gl_Position"), 64 + 16);
}

#[test]
fn a_chain_of_matrices_is_applied_in_the_right_order() {
    let result = |qualifier: &str| {
        let text = format!(
            "void main() {{
                float x = MINE;
                mat3x2 a = mat3x2(1, x, 3, 4, 5, 6); mat3 b = mat3(2, 0, 1, x, 1, 0, 0, 3, 1); mat2x3 c = mat2x3(1, 2, x, 4, 5, 7);
                {qualifier} vec2 v = a * b * c * vec2(x, 2);
                MINE = uint(v.x) * 10000 + uint(v.y);
            }}"
        );
        run(&Binary::kernel(&text).translate(), &INPUTS)
    };
    assert_eq!(result("")[0], 282 * 10_000 + 340);
    assert_eq!(result(""), result("precise"));
}

#[test]
fn a_product_in_a_variable_is_forgotten_when_that_changes() {
    let text = "void main() {
        mat2 a = mat2(1, 2, 3, MINE), product = a * a;
        vec2 before = product * vec2(1, 0);
        product[0].x = 50;
        MINE = uint(before.x) * 100 + uint((product * vec2(1, 0)).x);
    }";
    assert_eq!(run(&Binary::kernel(text).translate(), &[4]), [750]);
}

#[test]
fn another_entry_points_output_is_not_initialised() {
    let text = "#version 450\nlayout(location = 0) out vec4 colour;\nvoid main() { colour = vec4(1); }";
    let mut binary = Binary::compile(Stage::Fragment, text, false);
    let (clean, null, position) = (binary.translate(), binary.new_id(), binary.new_id());
    let (vector, pointer) = (binary.first(Op::TypeVector)[0], binary.first(Op::TypePointer)[0]);
    let decoration = [position, spirv::Decoration::BuiltIn as u32, spirv::BuiltIn::Position as u32];
    binary.insert_before(Op::Decorate, Op::Decorate, &decoration);
    binary.insert_before(Op::Function, Op::ConstantNull, &[vector, null]);
    binary.insert_before(Op::Function, Op::Variable, &[pointer, position, spirv::StorageClass::Output as u32, null]);
    assert_eq!(binary.translate(), clean);
}

#[test]
fn what_a_reference_points_to_is_read_only_only_with_restrict() {
    let is_read_only = |qualifier: &str| {
        let text = format!(
            "#version 450
            #extension GL_EXT_buffer_reference : require
            layout(buffer_reference) {qualifier} readonly buffer Reader {{ uint word; }};
            layout(binding = 0) buffer Data {{ Reader given; uint result; }};
            void main() {{ Reader reader = given; result = reader.word; }}"
        );
        let shader = Binary::compile(Stage::Compute, &text, false).translate();
        shader.main.iter().any(|(_, inst)| matches!(inst.op, qpuc_ir::Op::Load(memory) if memory.is_read_only()))
    };
    assert_eq!([is_read_only(""), is_read_only("restrict")], [false, true]);
}

/// A fragment shader that reads the one member of `given`, which has this decoration.
fn with_decorated_member(declaration: &str, decoration: &[u32]) -> Shader {
    let text = format!(
        "#version 450
        layout(location = 0) in {declaration} {{ vec4 member; }} given;
        layout(location = 0) out vec4 colour;
        void main() {{ colour = given.member; }}"
    );
    let mut binary = Binary::compile(Stage::Fragment, &text, false);
    let operands = [vec![binary.first(Op::TypeStruct)[0], 0], decoration.to_vec()].concat();
    binary.insert_before(Op::Decorate, Op::MemberDecorate, &operands);
    binary.translate()
}

#[test]
fn a_structs_member_may_be_flat() {
    let shader = with_decorated_member("struct Plain", &[spirv::Decoration::Flat as u32]);
    let mut interface = shader.variables.iter().filter_map(|(_, variable)| variable.io);
    assert!(interface.any(|io| io.interpolation == qpuc_ir::Interpolation::Flat), "{shader}");
}

#[test]
fn a_blocks_member_may_be_a_system_value() {
    let shader = with_decorated_member("Block", &[spirv::Decoration::BuiltIn as u32, spirv::BuiltIn::FragCoord as u32]);
    assert!(shader.main.iter().any(|(_, inst)| matches!(inst.op, qpuc_ir::Op::System(..))), "{shader}");
}
