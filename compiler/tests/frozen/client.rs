//! A client of the first release. Never edit it: programs that people have written look like it.

use qpuc_compiler::{
    Binding, Bound, ColorTarget, Compiler, Descriptor, DescriptorWord, Error, ErrorKind, Launch, Module, NumberFormat,
    NumberKind, Pipeline, Place, ProgramStage, ResourceKind, SpirvOptions, Stage, State, Target, Topology, Uniform,
};
use std::num::NonZeroU8;

const SAXPY: &[u8] = include_bytes!("saxpy.spv");

#[test]
fn a_driver_compiles_caches_and_reflects() -> Result<(), Box<dyn std::error::Error + Send + Sync>> {
    let target: Target = "pi5".parse()?;
    let state = State::default().with_vpm_bytes(64 << 10).with_board_tested_features(false);
    let compiler = Compiler::new(target).with_revision(10).with_qpus(NonZeroU8::try_from(12)?).with_state(state);
    let options = SpirvOptions::default().with_entry_point("main").with_stage(Stage::Compute).with_specialization(9, 1);
    let keys: [[u8; 32]; 2] = [compiler.compile_key(SAXPY, &options), compiler.link_key([(SAXPY, &options)])];
    assert_ne!(keys[0], keys[1]);

    let object: Vec<u8> = compiler.compile(Module::from_spirv_with(SAXPY, &options)?)?.to_object();
    let pipeline = Pipeline::from_object(&object)?;
    let program = pipeline.program(ProgramStage::Compute).ok_or("no program")?;
    let (code, threads): (&[u64], u32) = (program.code(), program.threads());
    assert_eq!((pipeline.target(), program.statistics().instructions as usize, threads), (target, code.len(), 4));
    assert!(program.writes_memory() && program.constant_data().is_empty() && program.scratch_bytes_per_thread() == 0);
    assert!(matches!(program.launch(), Launch::Compute(launch) if launch.workgroup_size == [64, 1, 1]));

    let y = program.resource("Y").ok_or("no resource")?;
    assert_eq!((y.kind, y.binding), (ResourceKind::StorageBuffer, Binding { set: 0, binding: 1 }));
    let address = Uniform::Descriptor(Descriptor { binding: y.binding, element: 0 }, DescriptorWord::Address(0));
    assert!(program.uniforms().contains(&address));
    let count = &program.push_constants()[1];
    assert_eq!((count.name.as_str(), count.offset, count.number.kind), ("count", 4, NumberKind::Uint));

    let per_instruction =
        [program.assembly().lines().count(), program.live_registers().len(), program.source_lines().len()];
    assert_eq!(per_instruction, [code.len(); 3]);
    assert!(program.pressure_peaks().is_empty() && program.cycles().shortest <= program.cycles().longest);
    assert!(matches!(program.cycles().bound, Bound::Alu | Bound::Tmu | Bound::Latency));
    assert!(pipeline.to_c("saxpy")?.contains("saxpy_fill_dispatch") && pipeline.to_rust()?.contains("fill_dispatch"));
    assert!(pipeline.to_json()?.contains("qpuc-pipeline"));
    Ok(())
}

#[test]
fn a_driver_links_and_is_told_what_is_wrong() -> Result<(), Error> {
    let vertex = "qir 1\nstage vertex\nmain\n%p: b32x4 = load_io.input 0 location=generic2\n\
                  store_io.output %p, 0 location=position\nreturn";
    let mut targets = [None; qpuc_compiler::MAX_COLOR_TARGETS];
    targets[0] = Some(ColorTarget::new(NumberFormat::Unorm, [5, 6, 5, 0]).with_swap_red_blue(true));
    let state = State::default().with_topology(Topology::Lines).with_color_targets(targets);
    let pipeline = Compiler::new(Target::V3d42).with_state(state).link([Module::from_text(vertex)?])?;
    let stages = Vec::from_iter(pipeline.programs().iter().map(|program| program.stage().to_string()));
    assert_eq!(stages, ["vs", "vs_bin", "fs"]);
    let launch = pipeline.programs()[1].launch();
    assert!(matches!(launch, Launch::Vertex(vertex) if vertex.attributes[0].location == Some(2)));

    let error = Module::from_text("qir 1\nfly").unwrap_err();
    assert!(error.kind() == ErrorKind::Invalid && error.stage().is_none() && !error.message().is_empty());
    assert!(matches!(error.place(), Some(Place::Text { line: 2, .. })));
    Ok(())
}
