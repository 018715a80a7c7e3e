//! Objects and cache keys, and that the same input always gives the same bytes.

use crate::{FRAGMENT, VERTEX, module};
use qpuc_compiler::{Compiler, ErrorKind, Module, Pipeline, SpirvOptions, State, Target};
use sha2::{Digest, Sha256};
use std::collections::BTreeSet;

const SAXPY: &[u8] = include_bytes!("../frozen/saxpy.spv");
const HEADER_BYTES: usize = 48;

/// A compute object for the targets that have one, and then a graphics object for each target.
fn objects() -> Vec<Vec<u8>> {
    let compute =
        [Target::V3d42, Target::V3d71].map(|it| Compiler::new(it).compile(Module::from_spirv(SAXPY).unwrap()));
    let graphics = Target::ALL.iter().map(|&target| Compiler::new(target).link([module(VERTEX), module(FRAGMENT)]));
    compute.into_iter().chain(graphics).map(|pipeline| pipeline.unwrap().to_object()).collect()
}

#[test]
fn eight_threads_at_once_give_the_same_bytes_as_one() {
    let (alone, start) = (objects(), std::sync::Barrier::new(8));
    std::thread::scope(|scope| {
        for _ in 0..8 {
            scope.spawn(|| {
                start.wait();
                (0..4).for_each(|_| assert!(objects() == alone));
            });
        }
    });
}

#[test]
fn an_object_loads_as_it_was_saved() {
    for object in objects() {
        assert!(Pipeline::from_object(&object).unwrap().to_object() == object);
    }
}

#[test]
fn every_cut_and_every_changed_byte_is_refused() {
    let object = &objects()[0];
    for index in 0..object.len() {
        let mut changed = object.clone();
        changed[index] ^= 1;
        assert!(Pipeline::from_object(&changed).is_err() && Pipeline::from_object(&object[..index]).is_err());
    }
    let newer = [&object[..8], &[2, 0, 0, 0]].concat();
    let error = Pipeline::from_object(&newer).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Unsupported);
    assert_eq!(error.message(), "the program object has version 2, and this qpuc reads version 1");
}

/// Damage that a checksum hides: each change puts another number in the place of one.
#[test]
fn wrong_numbers_under_a_right_checksum_never_panic() {
    let mut random = fastrand::Rng::with_seed(1);
    let mut outcomes = BTreeSet::new();
    for object in objects() {
        let payload = std::str::from_utf8(&object[HEADER_BYTES..]).unwrap();
        let starts = payload.match_indices([':', '[', ',']).map(|(at, _)| at + 1);
        for start in starts.filter(|&start| payload.as_bytes()[start].is_ascii_digit()) {
            let rest = payload[start..].trim_start_matches(|c: char| c.is_ascii_digit());
            for number in [0, u32::MAX, random.u32(1..256)] {
                let payload = format!("{}{number}{rest}", &payload[..start]).into_bytes();
                let length = (payload.len() as u32).to_le_bytes();
                let loaded =
                    Pipeline::from_object(&[&object[..12], &length, &Sha256::digest(&payload), &payload].concat());
                for program in loaded.iter().flat_map(Pipeline::programs) {
                    let _ = (program.cycles(), program.pressure_peaks(), program.broken_rules(false));
                }
                outcomes.insert(loaded.and_then(|pipeline| pipeline.to_c("a")).is_ok());
            }
        }
    }
    assert_eq!(outcomes.len(), 2);
}

#[test]
fn a_key_changes_with_all_that_the_output_does() {
    let (plain, options) = (Compiler::new(Target::V3d71), SpirvOptions::default());
    let key = |compiler: Compiler| compiler.compile_key(SAXPY, &options);
    let keys = [
        key(plain.clone()),
        key(Compiler::new(Target::V3d42)),
        key(plain.clone().with_revision(10)),
        key(plain.clone().with_qpus(4.try_into().unwrap())),
        key(plain.clone().with_state(State::default().with_multisample(true))),
        plain.compile_key(&SAXPY[4..], &options),
        plain.compile_key(SAXPY, &options.clone().with_specialization(0, 0)),
        plain.link_key([(SAXPY, &options)]),
        plain.link_key([(&SAXPY[..8], &options), (&SAXPY[8..], &options)]),
    ];
    assert_eq!(BTreeSet::from(keys).len(), keys.len());
    assert_eq!(key(plain.clone().with_checks(true)), key(plain.with_checks(false)));
}
