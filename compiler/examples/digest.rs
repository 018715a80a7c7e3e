//! Prints a digest of each shader's object and cache key, for each target, so that two builds can be compared.
//!
//!     cargo run -p qpuc-compiler --example digest -- a.spv b.qir

use qpuc_compiler::{Compiler, Module, SpirvOptions, Target};
use sha2::{Digest, Sha256};
use std::{env, error::Error, fs};

fn main() -> Result<(), Box<dyn Error>> {
    for path in env::args().skip(1) {
        let bytes = fs::read(&path)?;
        let module = if path.ends_with(".qir") {
            Module::from_text(std::str::from_utf8(&bytes)?)
        } else {
            Module::from_spirv(&bytes)
        };
        for &target in Target::ALL {
            let compiler = Compiler::new(target);
            let digest = Sha256::new_with_prefix(compiler.compile_key(&bytes, &SpirvOptions::default()));
            match module.clone().and_then(|module| compiler.compile(module)) {
                Ok(pipeline) => println!("{path} {target} {:x}", digest.chain_update(pipeline.to_object()).finalize()),
                Err(error) => println!("{path} {target} refused: {error}"),
            }
        }
    }
    Ok(())
}
