//! Loading, choosing stages, running passes, and what each says when it refuses.

use crate::{FRAGMENT, VERTEX, alone, compiler, linked, lowered, module, program};
use qpuc_compiler::{
    Compiler, Error, ErrorKind, Launch, Module, Pass, Pipeline, Place, ProgramStage, SpirvOptions, State, Target,
};

fn compute(size: u32) -> String {
    format!(
        "stage compute
        workgroup_size {size} 1 1
        variable @count shared u32
        descriptor @out storage_buffer set=1 binding=2
        field \"totals\" offset=16 type=u32 length=0 array_stride=4
        main
          %count = var @count
          store_var %count, 1
          barrier workgroup
          %total = atomic_var.add %count, 1
          %out = resource @out, 0
          store.ssbo %total, %out, 16
          return"
    )
}

#[test]
fn workgroups_share_a_supergroup_only_if_they_fill_batches_and_never_wait() {
    for (size, packed, uses_barrier) in [(32, 1, true), (24, 1, true), (16, 16, false)] {
        let pipeline = alone(State::default(), &compute(size)).unwrap();
        let program = program(&pipeline, ProgramStage::Compute);
        let Launch::Compute(launch) = program.launch() else { panic!("{program:?}") };
        assert_eq!((launch.max_workgroups_per_supergroup, launch.uses_barrier), (packed, uses_barrier));
        assert_eq!((launch.workgroup_size, launch.shared_bytes), ([size, 1, 1], 16));
        assert!(program.writes_memory());
    }
}

#[test]
fn a_large_workgroup_is_launched_as_whole_subgroups_that_can_all_meet() {
    for (size, hardware_size) in [(255, 255), (256, 256), (257, 144), (512, 256), (527, 176), (1000, 256), (1024, 256)]
    {
        let pipeline = alone(State::default(), &compute(size)).unwrap();
        let Launch::Compute(launch) = pipeline.programs()[0].launch() else { panic!("{pipeline:?}") };
        assert_eq!((launch.workgroup_size, launch.hardware_size), ([size, 1, 1], hardware_size));
    }
}

#[test]
fn words_load_and_hash_as_their_bytes_do() {
    let (bytes, options) = (include_bytes!("../frozen/saxpy.spv"), SpirvOptions::default());
    let words = Vec::from_iter(bytes.chunks(4).map(|word| u32::from_le_bytes(word.try_into().unwrap())));
    let swapped = Vec::from_iter(words.iter().map(|word| word.swap_bytes()));
    for words in [&words, &swapped] {
        assert_eq!(Module::from_spirv_words(words, &options).unwrap(), Module::from_spirv(bytes).unwrap());
    }
    for length in 0..5 {
        assert_eq!(Module::from_spirv_words(&words[..length], &options).unwrap_err().kind(), ErrorKind::Invalid);
    }
    let compiler = compiler(State::default());
    assert_eq!(compiler.compile_key_words(&words, &options), compiler.compile_key(bytes, &options));
    assert_eq!(compiler.link_key_words([(&words[..], &options)]), compiler.link_key([(&bytes[..], &options)]));
}

#[test]
fn resources_and_fields_are_found_by_name() {
    let pipeline = alone(State::default(), &compute(1)).unwrap();
    let resource = pipeline.programs()[0].resource("out").unwrap();
    assert_eq!((resource.binding.set, resource.binding.binding), (1, 2));
    assert_eq!(resource.field("totals").map(|field| (field.offset, field.array_stride)), Some((16, 4)));
}

#[test]
fn a_pipeline_links_in_any_order_and_checks_change_nothing() {
    let code = |pipeline: Pipeline| Vec::from_iter(pipeline.programs().iter().map(|p| (p.stage(), p.code().to_vec())));
    let unchecked = Compiler::new(Target::V3d71).with_checks(false).link([module(FRAGMENT), module(VERTEX)]).unwrap();
    assert_eq!(code(linked(State::default(), &[VERTEX, FRAGMENT]).unwrap()), code(unchecked));
}

#[test]
fn stages_that_make_no_pipeline_are_refused() {
    let refusal = |texts: &[&str]| linked(State::default(), texts).unwrap_err().to_string();
    assert_eq!(refusal(&[]), "a pipeline needs a vertex shader or a compute shader");
    assert_eq!(refusal(&[FRAGMENT]), "a pipeline needs a vertex shader or a compute shader");
    assert_eq!(refusal(&[VERTEX, VERTEX]), "the pipeline has two vertex shaders");
    assert_eq!(refusal(&[VERTEX, &compute(1)]), "a compute shader cannot be linked with another shader");
    assert_eq!(
        refusal(&[VERTEX, "stage tess_eval\nmain\nreturn"]),
        "tessellation evaluation shader: this stage is not supported: no driver for these GPUs has it"
    );
}

#[test]
fn errors_have_a_kind_a_place_and_the_numbers() {
    let error = Module::from_text("qir 1\nstage vertex\nmain\n  fly\n").unwrap_err();
    assert_eq!((error.kind(), error.place()), (ErrorKind::Invalid, Some(Place::Text { line: 4, column: 3 })));
    assert_eq!(Module::from_spirv(b"#version 450").unwrap_err().kind(), ErrorKind::Invalid);
    let error = alone(State::default(), &compute(1025)).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Limit);
    assert_eq!(error.to_string(), "compute shader: 1025 invocations in a workgroup exceed the limit of 1024");
}

#[test]
fn lowered_ir_is_refused() {
    let lowered = Module::from_text(&lowered(State::default(), VERTEX)).unwrap();
    assert_eq!(compiler(State::default()).compile(lowered).unwrap_err().kind(), ErrorKind::Unsupported);
}

#[test]
fn every_listed_pass_runs_by_name() {
    for pass in Pass::standalone() {
        // Some passes are for one chip, one stage or robust access, and lowering takes only a shader with no variables.
        let runs_on = |&target: &Target| {
            let compiler = Compiler::new(target).with_state(State::default().with_robust_buffer_access(true));
            [module(&compute(1)), module("stage fragment\nmain\nreturn")].into_iter().any(|mut module| {
                ["lower_io", "optimise", pass.name].iter().all(|name| compiler.run_pass(&mut module, name).is_ok())
            })
        };
        assert!(Target::ALL.iter().any(runs_on), "`{}` runs on no target", pass.name);
    }
}

#[test]
fn a_pass_takes_arguments() {
    let run = |name: &str| {
        let mut module = module(VERTEX);
        compiler(State::default()).run_pass(&mut module, name).map(|()| module.to_string())
    };
    assert_eq!(run("io_to_scalar:output+ubo").unwrap().matches("_io.").count(), 2 + 6);
    assert_eq!(run("io_to_scalar").unwrap().matches("_io.").count(), 6 + 6);
    assert_eq!(run("inline:all").unwrap_err().message(), "`all` is not an argument of this pass, which takes none");
    assert!(run("fly").unwrap_err().message().starts_with("there is no pass `fly`; the passes are lower_io, "));
}

#[test]
fn everything_can_cross_threads() {
    fn shared<T: Send + Sync>() {}
    shared::<(Compiler, Module, Pipeline, Error)>();
}
