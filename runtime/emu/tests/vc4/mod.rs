//! VC4: programs that the host starts, and frames.

mod alu;
mod frames;
mod hostile;
mod render_lists;
mod scene;
mod sharing;

use crate::harness::{CODE, DATA, Lanes, RESULTS, Test, UNIFORMS, bytes};
use qpuc_emu::job::Submit;
use qpuc_emu::{Error, Version};
use qpuc_packets::vc4::job::Programs;

const TABLE: u32 = UNIFORMS - 0x100;

/// Instructions are separated by `|`, and these words stand for common runs of them.
const SHORTHANDS: [(&str, &str); 7] = [
    // Stores r0 to the results, by way of row 0 of the VPM.
    ("OUTPUT", "load_imm vw_setup, 0x1a00 | mov vpm, r0 | STORE"),
    ("STORE", "load_imm vw_setup, 0x80904000 | load_imm vw_addr, 0x18000 | mov -, vpm_st_wait"),
    // Starts to load the first 16 words of the data into row 1.
    ("LOAD", "load_imm vr_setup, 0x83011010 | load_imm vr_addr, 0x20000"),
    ("SLOTS", "nop | nop | nop"),
    ("LAST", "sig_thread_switch | nop | nop"),
    ("EXIT", "sig_end | nop | nop"),
    ("|", "\n"),
];
const _: () = assert!(RESULTS == 0x18000 && DATA == 0x20000);

fn assemble(text: &str) -> Vec<u8> {
    let text = SHORTHANDS.iter().fold(format!("{text} | EXIT"), |text, (short, long)| text.replace(short, long));
    let words = qpuc_isa::vc4::assemble(&text).unwrap_or_else(|error| panic!("{error}\n{text}"));
    words.into_iter().flat_map(u64::to_le_bytes).collect()
}

/// Runs `count` copies of a program on the same uniforms.
fn start(test: &mut Test, count: u32, code: &[u8], uniforms: &[u32]) -> Result<(), Error> {
    test.gpu.write(CODE, code)?;
    test.gpu.write(UNIFORMS, &bytes(uniforms))?;
    test.gpu.write(TABLE, &bytes(&[UNIFORMS, CODE].repeat(12)))?;
    test.gpu.submit(&Submit::Programs(Programs { table: TABLE, count }))
}

/// The results that `count` copies of `text` leave. The data are the numbers from 100 on.
fn run(count: u32, text: &str, uniforms: &[u32]) -> Result<Lanes, String> {
    let mut test = Test::new(Version::Vc4).data(&Vec::from_iter(100..400));
    start(&mut test, count, &assemble(text), uniforms).map_err(|error| error.to_string())?;
    Ok(std::array::from_fn(|lane| test.word(RESULTS + 4 * lane as u32)))
}

/// What `text` leaves in r0.
#[track_caller]
fn result(text: &str, uniforms: &[u32]) -> Lanes {
    run(1, &format!("{text} | OUTPUT"), uniforms).unwrap_or_else(|error| panic!("{text}: {error}"))
}

#[track_caller]
fn assert_refused<T: std::fmt::Debug>(outcome: Result<T, String>, cause: &str) {
    let message = outcome.expect_err(cause);
    assert!(message.contains(cause), "`{message}` is not `{cause}`");
}
