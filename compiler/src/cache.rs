//! Keys for caches of compiled pipelines.

use crate::{Compiler, SpirvOptions};
use alloc::{format, vec::Vec};
use sha2::{Digest, Sha256};

impl Compiler {
    /// A digest of all that [`compile`](Self::compile) depends on: this release, the chip, the state, and the SPIR-V or
    /// IR text with its options. It is the same on every host, and needs no module to be loaded.
    pub fn compile_key(&self, source: &[u8], options: &SpirvOptions) -> [u8; 32] {
        let mut digest = self.start_key("compile");
        add_bytes(&mut digest, source, options);
        digest.finalize().into()
    }

    /// A digest of all that [`link`](Self::link) depends on, made as [`compile_key`](Self::compile_key) is.
    pub fn link_key<'a>(&self, sources: impl IntoIterator<Item = (&'a [u8], &'a SpirvOptions)>) -> [u8; 32] {
        let mut digest = self.start_key("link");
        sources.into_iter().for_each(|(source, options)| add_bytes(&mut digest, source, options));
        digest.finalize().into()
    }

    /// The [`compile_key`](Self::compile_key) of these words as little-endian bytes.
    pub fn compile_key_words(&self, words: &[u32], options: &SpirvOptions) -> [u8; 32] {
        let mut digest = self.start_key("compile");
        add_words(&mut digest, words, options);
        digest.finalize().into()
    }

    /// The [`link_key`](Self::link_key) of these words as little-endian bytes.
    pub fn link_key_words<'a>(&self, sources: impl IntoIterator<Item = (&'a [u32], &'a SpirvOptions)>) -> [u8; 32] {
        let mut digest = self.start_key("link");
        sources.into_iter().for_each(|(words, options)| add_words(&mut digest, words, options));
        digest.finalize().into()
    }

    /// The settings go in as text, which unlike `Hash` knows nothing of the host's words.
    fn start_key(&self, mode: &str) -> Sha256 {
        let Self { target, revision, qpus, state, checks: _, trip_counts: _ } = self;
        let release = env!("CARGO_PKG_VERSION");
        Sha256::new_with_prefix(format!("qpuc {release} {mode} {target} {revision} {qpus} {state:?}"))
    }
}

fn add_bytes(digest: &mut Sha256, source: &[u8], options: &SpirvOptions) {
    digest.update(format!("\n{options:?} {}\n", source.len()));
    digest.update(source);
}

fn add_words(digest: &mut Sha256, words: &[u32], options: &SpirvOptions) {
    add_bytes(digest, &Vec::from_iter(words.iter().flat_map(|word| word.to_le_bytes())), options);
}
