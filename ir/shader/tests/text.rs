//! The text form: its frozen samples, its shorthands, and its errors.

use proptest::prelude::{ProptestConfig, any, proptest};
use proptest::sample::Index;
use proptest::test_runner::RngSeed;
use qpuc_ir::parse;

const SAMPLES: [&str; 2] =
    [include_str!("samples/version1-fragment.qir"), include_str!("samples/version1-geometry.qir")];

fn error(text: &str) -> String {
    parse(text).unwrap_err().to_string()
}

#[test]
fn version_1_samples_print_as_they_are_written() {
    for sample in SAMPLES {
        assert_eq!(parse(sample).unwrap().to_string(), sample);
    }
}

#[test]
fn the_way_a_file_is_saved_makes_no_difference() {
    for sample in SAMPLES {
        let saved = format!("\u{feff}{}", sample.trim_end().replace('\n', " \r\n").replace("  %", "\t%"));
        assert_eq!(parse(&saved), parse(sample));
    }
}

#[test]
fn shorthands_expand() {
    let short = "qir 1 ; a comment
        stage compute
        main
          %x: b16 = load.shared 8
          %small = flt %x, 2
          %branch = if %small
            store.shared -1, 4
          end
          return";
    let long = "qir 1
stage compute

main
  %0 = const 8
  %1: b16 = load.shared %0
  %2: b16 = const 2.0
  %3 = flt %1, %2
  %4 = if %3
    %5 = const -1
    %6 = const 4
    store.shared %5, %6
    exit %4
  else
    exit %4
  end
  return
";
    assert_eq!(parse(short).unwrap().to_string(), long);
}

#[test]
fn a_constant_takes_its_type_through_selects_vectors_and_phis() {
    let text = "qir 1 \n stage compute \n main
        %b = block \n exit %b, 0x40000000 \n end \n %p = phi
        %s = select true, %p, 0x40400000
        %v = vec %s, 0x40800000
        %e = extract.x %v
        %f = fneg %e
        %i = ineg 0x40a00000
        return";
    let printed = parse(text).unwrap().to_string();
    for constant in ["const 2.0", "const 3.0", "const 4.0", "const 0x40a00000"] {
        assert!(printed.contains(constant), "{printed}");
    }
}

#[test]
fn errors_give_the_place_and_the_cause() {
    assert_eq!(error(""), "1:1: expected `qir 1`, but the file ends");
    assert_eq!(error("qir 2\nstage compute"), "1:5: this file has version 2, and only 1 can be read");
    assert_eq!(error("qir 1\nstage compute\n"), "2:1: expected `main`, but the file ends");
    for (line, message) in [
        ("%a = fsum 1, 2", "4:6: expected an operation, found `fsum`"),
        ("%a = fneg %b", "4:11: expected the %name of an earlier instruction, found `%b`"),
        ("%a: b8 = const 256", "4:16: `256` does not fit 8 bits"),
        ("%a: b16 = const 1e9", "4:17: `1e9` does not fit a 16-bit float"),
        ("%a = load.shared 0 bass=4", "4:20: `bass` does not belong on this line, or is repeated"),
        ("%a = extract 0", "4:13: expected `.` and then one of x, y, z, w"),
        ("%a = var @v", "4:10: expected the @name of an earlier variable, found `@v`"),
        ("%a = undef name=\"x", "4:17: this string has no closing quote"),
        ("  %a = fadd 1.0, true", "4:3: operand 2 is a b1, not a b32"),
    ] {
        assert_eq!(error(&format!("qir 1\nstage compute\nmain\n{line}\nreturn")), message);
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 3000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    /// A word is replaced by another, and a character dropped.
    #[test]
    fn a_damaged_file_is_refused_or_survives_printing([sample, from, to, cut] in any::<[Index; 4]>(), drop: bool) {
        let mut words: Vec<&str> = sample.get(&SAMPLES).split_inclusive([' ', '\n', '=', '.']).collect();
        let replaced = to.index(words.len());
        words[replaced] = *from.get(&words);
        let mut characters: Vec<char> = words.concat().chars().collect();
        if drop {
            characters.remove(cut.index(characters.len()));
        }
        if let Ok(shader) = parse(&String::from_iter(characters)) {
            let printed = shader.to_string();
            assert_eq!(parse(&printed).unwrap().main, shader.main, "{printed}");
        }
    }

    #[test]
    fn float_constants_keep_their_bits(bits: u64, width in proptest::sample::select(&[16, 32, 64][..])) {
        let bits = bits >> (64 - width);
        let text = format!("qir 1\nstage compute\nmain\n%a: b{width} = const {bits:#x}\nfneg %a\nreturn");
        let shader = parse(&text).unwrap();
        assert_eq!(parse(&shader.to_string()).unwrap(), shader);
    }
}
