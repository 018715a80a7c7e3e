//! Recorded jobs.

use crate::harness::{CODE, RESULTS, UNIFORMS, assemble, bytes};
use qpuc_emu::Version::V71;
use qpuc_emu::job::{Element, Expect, Job, Step};
use qpuc_emu::{Files, Gpu};
use qpuc_packets::dispatch::Dispatch;

/// Replays a job that stores rf10, expects `wanted` in the first lanes, and saves 8 bytes.
fn replay(text: &str, wanted: &[f32], tolerance: &[Option<f64>]) -> Result<Files, String> {
    let code = assemble(V71, &format!("{text} | OUTPUT"));
    let write =
        |address, file: &str, size: usize| Step::Write { address, file: file.into(), offset: 0, size: size as u32 };
    let dispatch = Dispatch { code: CODE, uniforms: UNIFORMS, ..Dispatch::sized([1; 3], 16, 1).unwrap() };
    let (file, tolerance, element) = ("wanted".into(), tolerance.to_vec(), Element::F32);
    let steps = vec![
        Step::Map { address: CODE, size: 0x1_0000 },
        write(CODE, "code", code.len()),
        write(UNIFORMS, "uniforms", 4),
        Step::Csd(dispatch.to_csd(V71).unwrap()),
        Step::Expect(Expect {
            address: RESULTS,
            rows: 2,
            stride: 16,
            size: 8,
            file,
            offset: 0,
            element,
            tolerance,
            line: 9,
        }),
        Step::Read { address: RESULTS, size: 8, file: "saved".into() },
    ];
    let wanted: Vec<_> = wanted.iter().map(|value| value.to_bits()).collect();
    let files = [("code", code), ("uniforms", bytes(&[RESULTS])), ("wanted", bytes(&wanted))];
    let files = files.into_iter().map(|(name, bytes)| (name.to_owned(), bytes)).collect();
    Gpu::new(V71).replay(&Job::new(V71, steps), &files).map_err(|error| error.to_string())
}

const LANE_NUMBERS: &str = "eidx rf10 | itof rf10, rf10";

#[test]
fn a_job_within_its_tolerances_passes_and_gives_its_files() {
    let files = replay(LANE_NUMBERS, &[0.25, 99.0, 4.0, 99.0], &[Some(0.25), None]).unwrap();
    assert_eq!(files["saved"], bytes(&[0, 1f32.to_bits()]));
}

#[test]
fn a_wrong_undefined_or_missing_value_is_placed() {
    let error = |text, wanted: &[f32]| replay(text, wanted, &[Some(0.25)]).unwrap_err();
    assert_eq!(
        error(LANE_NUMBERS, &[0.0, 1.0, 4.0, 5.5]),
        "step 5 (line 9): row 1, element 1 at 0x00018014 is 5, not 5.5"
    );
    assert!(error(LANE_NUMBERS, &[f32::NAN; 4]).contains("is 0, not NaN"));
    assert!(error("nop", &[f32::from_bits(0xdead_beef); 4]).contains("an undefined value decides row 0, element 0"));
    assert_eq!(error(LANE_NUMBERS, &[0.0]), "step 5: `wanted` has 4 bytes, too few for 16 at offset 0");
}
