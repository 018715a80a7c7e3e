//! Keys for caches of compiled pipelines.

use crate::{Compiler, SpirvOptions};
use alloc::format;
use sha2::{Digest, Sha256};

impl Compiler {
    /// A digest of all that [`compile`](Self::compile) depends on: this release, the chip, the state, and the SPIR-V or
    /// IR text with its options. It is the same on every host, and needs no module to be loaded.
    pub fn compile_key(&self, source: &[u8], options: &SpirvOptions) -> [u8; 32] {
        self.key("compile", [(source, options)])
    }

    /// A digest of all that [`link`](Self::link) depends on, made as [`compile_key`](Self::compile_key) is.
    pub fn link_key<'a>(&self, sources: impl IntoIterator<Item = (&'a [u8], &'a SpirvOptions)>) -> [u8; 32] {
        self.key("link", sources)
    }

    /// The settings go in as text, which unlike `Hash` knows nothing of the host's words.
    fn key<'a>(&self, mode: &str, sources: impl IntoIterator<Item = (&'a [u8], &'a SpirvOptions)>) -> [u8; 32] {
        let Self { target, revision, qpus, state, checks: _ } = self;
        let release = env!("CARGO_PKG_VERSION");
        let mut digest = Sha256::new_with_prefix(format!("qpuc {release} {mode} {target} {revision} {qpus} {state:?}"));
        for (source, options) in sources {
            digest.update(format!("\n{options:?} {}\n", source.len()));
            digest.update(source);
        }
        digest.finalize().into()
    }
}
