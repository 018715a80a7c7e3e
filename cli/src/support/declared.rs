//! What a pipeline's sources take from outside, where that is more than its programs tell.

use super::source::{Shader, Source};
use qpuc_compiler::{Binding, Module, Stage};
use qpuc_ir::{Dim, ResourceKind};
use qpuc_spirv::Block;
use std::collections::{BTreeMap, BTreeSet};

/// A program object has none of this.
#[derive(Default)]
pub struct Declared {
    /// Whether or not the code has a use for them.
    pub names: BTreeSet<String>,
    /// Every stage's, by binding. `None` is for the push constants.
    pub blocks: BTreeMap<Option<Binding>, Vec<Block>>,
    /// Of the textures.
    pub dimensions: BTreeMap<Binding, Dim>,
    /// Whether the vertex shader is WGSL, whose Y points up.
    pub has_wgsl_positions: bool,
}

impl Declared {
    pub fn of(shaders: &[Shader], modules: &[Module]) -> Self {
        let mut all = Self::default();
        for (shader, module) in shaders.iter().zip(modules) {
            for (_, resource) in &module.shader().resources {
                if let ResourceKind::SampledImage(image) | ResourceKind::CombinedImageSampler(image) = resource.kind {
                    all.dimensions.insert(Binding { set: resource.set, binding: resource.binding }, image.dim);
                }
            }
            all.names.extend(shader.wgsl_names.iter().flat_map(|names| names.iter().cloned()));
            all.has_wgsl_positions |= shader.wgsl_names.is_some() && module.stage() == Stage::Vertex;
            let Source::Spirv(bytes) = &shader.source else { continue };
            let declarations = qpuc_spirv::declarations(bytes);
            all.names.extend(declarations.names);
            for block in declarations.blocks {
                let binding = block.binding.map(|(set, binding)| Binding { set, binding });
                all.names.extend(block.names.iter().cloned());
                all.blocks.entry(binding).or_default().push(block);
            }
        }
        all
    }

    /// Whether this is the name of the block at that binding, or of its instance.
    pub fn names_block(&self, name: &str, binding: Option<Binding>) -> bool {
        self.blocks.get(&binding).into_iter().flatten().any(|block| block.names.iter().any(|own| own == name))
    }

    /// Whether no stage's source so much as mentions this member of that block.
    pub fn is_unread(&self, member: &str, binding: Option<Binding>) -> bool {
        self.blocks.get(&binding).is_some_and(|all| all.iter().all(|block| block.unread.iter().any(|it| it == member)))
    }
}
