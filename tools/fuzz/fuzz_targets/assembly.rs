//! Assembly text of each instruction set: checked, assembled, disassembled and assembled again.

#![no_main]

use qpuc_isa::{v3d, vc4};

libfuzzer_sys::fuzz_target!(|text: &str| qpuc_fuzz::on_small_stack(|| {
    for &version in v3d::Version::ALL {
        if let Ok(listing) = v3d::parse(text, version) {
            v3d::check::check(&listing.instructions, &v3d::check::Context::for_code(version, &listing.instructions));
        }
        for word in v3d::assemble(text, version).unwrap_or_default() {
            let printed = v3d::Instruction::decode(word, version).expect("our words decode").display(version);
            v3d::assemble(&printed.to_string(), version).expect("our text assembles");
        }
    }
    if let Ok(listing) = vc4::parse(text) {
        vc4::check::check(&listing.instructions, &vc4::check::Context::default());
    }
    for word in vc4::assemble(text).unwrap_or_default() {
        let printed = vc4::Instruction::decode(word).expect("our words decode");
        vc4::assemble(&printed.to_string()).expect("our text assembles");
    }
}));

libfuzzer_sys::fuzz_mutator!(|data: &mut [u8], size: usize, max_size: usize, seed: u32| {
    qpuc_fuzz::mutate::text(data, size, max_size, seed)
});
