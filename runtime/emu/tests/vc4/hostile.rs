//! Damaged jobs end in a result or an error, and never in a panic.

use super::scene::{JOB_BYTES, Scene, TEXTURE};
use super::{assemble, assert_refused, start};
use crate::harness::{CODE, DATA, Test, UNIFORMS};
use qpuc_emu::job::{Csd, Submit};
use qpuc_emu::{Gpu, Version};

/// Flips a few bits in one of the ranges.
fn damage(gpu: &mut Gpu, random: &mut fastrand::Rng, ranges: &[(u32, u32)]) {
    let &(start, size) = random.choice(ranges).unwrap();
    for _ in 0..random.u32(1..4) {
        let (address, mut byte) = (start + random.u32(..size), [0]);
        gpu.read(address, &mut byte).unwrap();
        gpu.write(address, &[byte[0] ^ 1 << random.u32(..8)]).unwrap();
    }
}

fn assert_both_outcomes(outcomes: impl Iterator<Item = bool>) {
    let (passed, refused): (Vec<_>, Vec<_>) = outcomes.partition(|&passed| passed);
    assert!(passed.len() > 20 && refused.len() > 20, "{} pass and {} are refused", passed.len(), refused.len());
}

#[test]
fn damaged_frames() {
    let mut random = fastrand::Rng::with_seed(1);
    assert_both_outcomes((0..400).map(|_| {
        let mut scene = Scene::new();
        scene.record.varyings = 1;
        scene.vertices.iter_mut().for_each(|vertex| vertex[1] /= 16.0);
        let text = "fmul r0, vary, ra15 | mov tmu0_t, r5 | mov tmu0_s, r0 | load_tmu0 | mov tlb_z, rb15 | mov tlb_color_all, r4";
        scene.prepare(text, &[TEXTURE | 3, 0x0080_0850]);
        damage(&mut scene.test.gpu, &mut random, &[(DATA, JOB_BYTES), (CODE, 88), (CODE + 0x400, 128), (UNIFORMS, 8)]);
        scene.submit().is_ok()
    }));
}

#[test]
fn damaged_programs() {
    let mut random = fastrand::Rng::with_seed(2);
    let code =
        assemble("mov -, mutex_acq | LOAD | mov -, vpm_ld_wait | shl r0, elem, uni | OUTPUT | mov mutex_release, 0");
    assert_both_outcomes((0..2000).map(|_| {
        let (mut test, mut code) = (Test::on(Gpu::new(Version::Vc4).with_step_budget(2000)), code.clone());
        test.gpu.write(CODE, &code).unwrap();
        damage(&mut test.gpu, &mut random, &[(CODE, code.len() as u32)]);
        test.gpu.read(CODE, &mut code).unwrap();
        start(&mut test, 2, &code, &[3]).is_ok()
    }));
}

#[test]
fn frames_that_make_no_sense_are_named() {
    let refused = |change: fn(&mut Scene)| {
        let mut scene = Scene::new();
        scene.prepare("nop", &[]);
        change(&mut scene);
        scene.submit()
    };
    assert_refused(refused(|scene| scene.frame.width = u32::MAX), "is not from 1 to 2048");
    assert_refused(refused(|scene| scene.frame.height = 200), "disagree on the frame's tiles");
    assert_refused(refused(|scene| scene.frame.bcl_end -= 1), "does not end with");
    assert_refused(refused(|scene| scene.frame.color_samples_write = Some(TEXTURE)), "has four samples");
    let other = Gpu::new(Version::Vc4).submit(&Submit::Csd(Csd::default()));
    assert_refused(other.map_err(|error| error.to_string()), "for another GPU");
}
