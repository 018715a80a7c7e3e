//! `QPUC_PROFILE`.

use super::dispatch::ADD;
use super::harness::{Connection, Gpu, Plan, drawing_gpu, messages};
use ash::vk;
use std::ffi::CString;

/// The cycles in a row of a profile's text.
fn cycles(row: &str) -> u64 {
    row.split_whitespace().nth(1).unwrap().parse().unwrap()
}

#[test]
fn each_pipeline_that_ran_gets_a_profile_by_instruction() {
    let folder = tempfile::tempdir().unwrap();
    let setting = CString::new(folder.path().to_str().unwrap()).unwrap();
    let settings = [(c"device", c"emu"), (c"target", c"pi4"), (c"profile", &*setting), (c"times", c"1")];
    let gpu: Gpu = drawing_gpu(Connection::new(true, &settings).unwrap(), |_| {});
    let compute = gpu.compute_pipeline(ADD, gpu.storage_layout(1));
    gpu.compute_pipeline("void main() {}", gpu.storage_layout(1));
    gpu.run(|commands| unsafe {
        gpu.bind_storage(commands, compute, &[gpu.buffer(&[0])]);
        gpu.push(commands, compute.layout, 0, &[1]);
        (0..3).for_each(|_| gpu.cmd_dispatch(commands, 1, 1, 1));
    });
    let graphics = gpu.graphics_pipeline(&Plan::default());
    assert_eq!(gpu.drawn(vk::Format::R32_UINT, |it| gpu.fill(it, graphics, 7, 0.0)), [7; 16]);
    drop(gpu);

    let mut files = Vec::from_iter(std::fs::read_dir(&folder).unwrap().map(|entry| entry.unwrap().path()));
    files.sort();
    let texts = Vec::from_iter(files.iter().map(|path| std::fs::read_to_string(path).unwrap()));
    let [compute_page, compute_text, graphics_page, graphics_text] = &texts[..] else { panic!("{files:?}") };
    assert!(compute_page.contains("in 3 jobs") && !compute_page.contains("<img"));
    assert!(graphics_page.contains(r#"<img id="map""#) && graphics_text.contains(" instruction "));

    let rows = Vec::from_iter(compute_text.lines().skip(2).map(cycles));
    let (all, parts) = rows.split_last().unwrap();
    assert_eq!(parts.iter().sum::<u64>(), *all, "{compute_text}");
    assert!(compute_text.lines().nth(2).unwrap().contains("cs instruction "), "{compute_text}");
    let said = messages();
    let timed = said.lines().find(|line| line.contains("compute-")).unwrap().split_whitespace().next().unwrap();
    assert_eq!(timed, format!("{:.3}", *all as f64 / 500e3), "{said}");
}
