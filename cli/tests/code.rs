//! `asm`, `disasm` and `check`, and how outputs are written.

use crate::Folder;
use std::fs;

const PROGRAM: &str = "add rf4, rf5, 1 # a comment\nthrsw\nnop\nnop\n";
const WORDS: &str = "0x39e021843803f141\n0x38203186bb03f000\n0x38003186bb03f000\n0x38003186bb03f000\n";

#[test]
fn code_goes_round_through_text_hex_and_binary() {
    let folder = Folder::new().with("a.qasm", PROGRAM);
    assert_eq!(folder.run("asm a.qasm --target v3d71 --hex").done(), WORDS);
    folder.run("asm a.qasm --target pi5 -o a.bin").done();
    let text = folder.run("disasm a.bin -t pi5").done();
    assert_eq!(folder.pipe(&format!("\u{feff}{}", WORDS.replace('\n', "\r\n")), "disasm - --hex -t pi5").done(), text);
    assert_eq!(folder.pipe(&text, "asm - --hex -t pi5").done(), WORDS);
    assert_eq!(folder.run("check a.bin -t pi5").done(), "");
}

#[test]
fn bad_code_is_refused_with_its_place() {
    let folder = Folder::new().with("short.bin", [0; 12]).with("zero.bin", [0; 8]).with("empty.bin", "");
    folder.pipe("nop\n add rf1", "asm - -t pi4").refused_with("<stdin>:2:2: `add` takes 3 arguments");
    folder.pipe("\nxyz", "disasm - --hex -t pi4").refused_with("<stdin>:2: expected one 64-bit hexadecimal word");
    folder.run("disasm short.bin -t pi4").refused_with("short.bin: 12 bytes are not a whole number");
    folder
        .run("disasm zero.bin -t pi4")
        .refused_with("zero.bin: instruction 0: 0x0000000000000000 is not V3D 4.2 code");
    folder.run("check empty.bin -t pi4").refused_with("empty.bin: there are no instructions");
}

#[test]
fn check_names_the_rule_and_the_instruction() {
    let folder = Folder::new().with("a.s", "# high\nnot rf40, rf1\nthrsw\nnop\nnop");
    folder.run("check a.s -t pi4").done();
    let run = folder.run("check a.s -t pi4 --threads 4");
    assert_eq!(run.status, Some(1));
    assert!(run.stdout.starts_with("a.s:2: instruction 0: ENC7: ") && run.stdout.contains("not rf40, rf1"), "{run:?}");
    assert!(folder.run("check a.s -t pi4 --final-section false").stdout.contains("TS2"));
    assert!(folder.run("check a.s -t pi4 --varyings 1").stdout.contains("VA7"));
}

#[test]
fn check_reads_config_words_from_the_uniforms() {
    let load = "mov tmuau, rf1\nthrsw\nthrsw\nnop\nldtmu.r0\nthrsw\nnop\nnop";
    let folder = Folder::new().with("a.s", load).with("one", [0xff; 4]).with("two", 0xffff_fffa_u32.to_le_bytes());
    folder.run("check a.s -t pi4 --uniforms one").done();
    assert!(folder.run("check a.s -t pi4 --uniforms two").stdout.contains("END12"));
}

#[test]
fn a_failed_command_leaves_the_output_as_it_was() {
    let folder = Folder::new().with("out.bin", "old");
    folder.pipe("nop\nbad", "asm - -t pi4 -o out.bin").refused_with("bad");
    folder.pipe("nop", "asm - -t pi4 -o missing/out.bin").refused_with("cannot write missing/out.bin");
    assert_eq!(fs::read(folder.path("out.bin")).unwrap(), b"old");
    assert_eq!(fs::read_dir(folder.path("")).unwrap().count(), 1);
}

#[cfg(target_os = "linux")]
#[test]
fn output_goes_through_links_and_a_full_disk_is_an_error() {
    let folder = Folder::new().with("real.txt", "old").with("a.s", PROGRAM);
    std::os::unix::fs::symlink("real.txt", folder.path("link.txt")).unwrap();
    folder.run("asm a.s -t pi5 --hex -o link.txt").done();
    assert_eq!(fs::read_to_string(folder.path("real.txt")).unwrap(), WORDS);
    folder.run("asm a.s -t pi5 -o /dev/full").refused_with("cannot write /dev/full: No space left");
}

#[test]
fn a_closed_pipe_is_quiet_and_does_not_hide_a_failed_check() {
    let folder = Folder::new().with("a.s", "nop");
    for (arguments, status) in [("asm a.s -t pi4 --hex", 0), ("check a.s -t pi4", 1)] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let output = folder.command(arguments).stdout(writer).output().unwrap();
        assert_eq!((output.status.code(), output.stderr.as_slice()), (Some(status), &b""[..]));
    }
}

#[test]
fn any_line_ending_will_do_and_no_code_will_not() {
    let folder = Folder::new();
    assert_eq!(folder.pipe(&format!("# A comment\n{PROGRAM}").replace('\n', "\r"), "asm - -t pi5 --hex").done(), WORDS);
    for command in ["asm", "disasm", "check", "check --asm"] {
        folder.run(&format!("{command} - -t pi5")).refused_with("<stdin>: there are no instructions");
    }
}

#[test]
fn vc4_code_assembles_disassembles_and_is_checked() {
    let folder =
        Folder::new().with("a.s", "sig_end nop ; nop\nnop ; nop\nnop ; nop\n").with("endless.s", "nop ; nop\n");
    folder.run("asm a.s -t vc4 -o a.bin").done();
    assert_eq!(folder.read("a.bin")[7], 0x30);
    assert!(folder.run("disasm a.bin -t pi3").done().starts_with("sig_end"));
    folder.run("check a.bin -t vc4").done();
    assert_eq!(folder.run("check endless.s -t vc4").status, Some(1));
}
