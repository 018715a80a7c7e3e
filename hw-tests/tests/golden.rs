//! What GLSL becomes, pinned in `golden/` and in the docs. `UPDATE_GOLDENFILES=1` rewrites both.

use crate::scene::{fragment, glsl, module};
use qpuc_compiler::{Compiler, Launch, Module, OutputSource, Pipeline, Printer, Target};
use qpuc_glsl::Stage;
use std::cell::RefCell;
use std::io::Write;

fn compiler() -> Compiler {
    Compiler::new(Target::V3d71).with_checks(true)
}

/// The code of `main` after some passes.
fn after(mut module: Module, passes: &str) -> String {
    passes.split(',').for_each(|pass| compiler().run_pass(&mut module, pass).unwrap());
    module.shader().main.to_string()
}

fn pin(folder: &str, name: &str, text: &str) {
    goldenfile::Mint::new(folder).new_goldenfile(name).unwrap().write_all(text.as_bytes()).unwrap();
}

/// Pins what each statement becomes in a compute shader with an extension and a buffer of operands.
fn pin_statements(extension: &str, statements: &[&str]) {
    let declarations = format!(
        "#extension GL_{extension} : require\n#extension GL_ARB_gpu_shader_int64 : require
        layout(binding = 0) buffer Data {{ vec3 f; uint u; int i; uint64_t wide; }};"
    );
    let case = |main: &&str| {
        let code = after(glsl(Stage::Compute, &declarations, main), "variables_to_ssa,simplify,remove_dead");
        format!(";; {main}\n{code}\n")
    };
    pin("tests/golden", &format!("{extension}.txt"), &String::from_iter(statements.iter().map(case)));
}

#[test]
fn two_constants_of_a_trinary_operation_fold_into_one() {
    pin_statements(
        "AMD_shader_trinary_minmax",
        &[
            "f.x = min3(f.x, f.y, f.z);",
            "f.x = max3(2.0, f.x, 3.0);",
            "f.x = mid3(f.x, f.y, f.z);",
            "f.x = mid3(8.0, f.x, 2.0);",
            "u = min3(7u, u, 5u);",
            "u = mid3(u, 9u, 4u);",
            "i = max3(-1, -2, i);",
            "i = mid3(9, -4, i);",
        ],
    );
}

#[test]
fn cube_faces_and_the_time_are_built_from_plain_operations() {
    pin_statements(
        "AMD_gcn_shader",
        &["f.x = cubeFaceIndexAMD(f);", "f.xy = cubeFaceCoordAMD(f);", "wide = timeAMD();"],
    );
}

#[test]
fn swizzles_and_reductions_become_subgroup_operations() {
    pin_statements(
        "AMD_shader_ballot",
        &[
            "u = swizzleInvocationsAMD(u, uvec4(1, 0, 3, 2));",
            "u = swizzleInvocationsMaskedAMD(u, uvec3(14, 0, 4));",
            "u = writeInvocationAMD(u, 7u, 3);",
            "u = mbcntAMD(wide);",
            "i = minInvocationsNonUniformAMD(i);",
            "u = addInvocationsExclusiveScanAMD(u);",
        ],
    );
}

#[test]
fn a_constant_is_shown_as_what_it_is_used_for() {
    let main = "colour.x = id > 7 ? 2.0 : 0.5; whole = id > 1 ? 0x40400000 : id;";
    let shader = fragment("layout(location = 0) flat in int id; layout(location = 1) out int whole;", main);
    pin("tests/golden", "constants.txt", &after(shader, "lower_io,variables_to_ssa,if_convert,remove_dead"));
}

/// A line for each row that a vertex program writes beyond its header, and for what goes to transform feedback.
fn rows(pipeline: &Pipeline) -> String {
    let mut text = String::new();
    for program in pipeline.programs() {
        let Launch::Vertex(launch) = program.launch() else { continue };
        let stores = program.assembly().matches("stvpm").count();
        text += &format!("{}: {} rows, {stores} stores\n", program.stage(), launch.layout.rows);
        for output in &launch.layout.outputs {
            if let OutputSource::Row(row) = output.source {
                text += &format!("  row {row}: {}\n", output.channel);
            }
        }
        for spec in &launch.layout.feedback {
            text += &format!("  buffer {} takes {} rows from row {}\n", spec.buffer, spec.rows, spec.first_row);
        }
    }
    text
}

/// The words after each opening fence say what the block holds. All but the sources are made afresh.
#[test]
fn the_page_on_outputs_shows_real_output() {
    let mut parts = Vec::from_iter(include_str!("../../docs/internals/io.md").split("```").map(String::from));
    let mut modules = Vec::new();
    for block in parts.iter_mut().skip(1).step_by(2) {
        let (title, text) = block.split_once('\n').unwrap();
        let link = || compiler().link(modules.clone()).unwrap();
        let fresh = match *Vec::from_iter(title.split(' ')) {
            ["glsl", extension] => {
                modules.push(module(Stage::from_extension(extension).unwrap(), text));
                continue;
            }
            ["text", "after", passes] => after(modules[0].clone(), passes),
            ["text", "rows"] => rows(&link()),
            _ => panic!("no test keeps the block `{title}` true"),
        };
        *block = format!("{title}\n{fresh}");
    }
    pin("../docs/internals", "io.md", &parts.join("```"));
}

/// The walk has one source, and each other block is fenced as `text after PASS TARGET`.
#[test]
fn the_walk_through_the_back_end_shows_real_output() {
    let page = std::fs::read_to_string("../docs/internals/walk.md").unwrap();
    let mut parts = Vec::from_iter(page.split("```").map(String::from));
    let mut modules = Vec::new();
    for block in parts.iter_mut().skip(1).step_by(2) {
        let (title, text) = block.split_once('\n').unwrap();
        match *Vec::from_iter(title.split(' ')) {
            ["qir"] => modules.push(Module::from_text(text).unwrap()),
            ["text", "after", pass, target] => {
                let fresh = RefCell::new(format!("{title}\n"));
                let print = |listing: &str| fresh.borrow_mut().push_str(listing);
                let printer = Printer::new(&[pass], None, &print).unwrap();
                Compiler::new(target.parse().unwrap()).compile_printing(modules.clone(), &printer).unwrap();
                *block = fresh.take();
            }
            _ => panic!("no test keeps the block `{title}` true"),
        }
    }
    pin("../docs/internals", "walk.md", &parts.join("```"));
}
