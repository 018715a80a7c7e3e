//! Checks a program against the hardware's rules, as it will be launched.

use crate::{DescriptorWord, Launch, Program, Uniform};
use alloc::vec::Vec;
use qpuc_isa::{Family, v3d, vc4};

/// An instruction's index, and the id and summary of a rule that it breaks.
pub type BrokenRule = (usize, &'static str, &'static str);

impl Program {
    /// With `mesa_only`, what rests on a board test alone breaks a rule too.
    #[doc(hidden)]
    pub fn broken_rules(&self, mesa_only: bool) -> Vec<BrokenRule> {
        match self.target.family() {
            Family::V3d(version) => self.broken_v3d_rules(version, mesa_only),
            Family::Vc4 => self.broken_vc4_rules(),
        }
    }

    fn broken_v3d_rules(&self, version: v3d::Version, mesa_only: bool) -> Vec<BrokenRule> {
        use v3d::check::{Context, Fragment, check};
        let code = Vec::from_iter(self.code.iter().flat_map(|&word| v3d::Instruction::decode(word, version)));
        let known_bits = |uniform: &Uniform| match *uniform {
            Uniform::Constant(bits) => Some(bits),
            Uniform::Descriptor(_, DescriptorWord::TextureState(low) | DescriptorWord::SamplerState(low)) => {
                Some(low.into())
            }
            _ => None,
        };
        let fragment = match &self.launch {
            Launch::Fragment(launch) => Some(Fragment {
                varyings: launch.varyings.len() as u32
                    + u32::from(launch.reads_primitive_id)
                    + 2 * u32::from(launch.reads_point_coord),
                writes_z: launch.writes_z,
                early_tests: self.early_fragment_tests,
                waits_on_first_switch: launch.scoreboard_on_first_switch,
            }),
            _ => None,
        };
        let context = Context {
            version,
            four_way: self.threads == 4,
            starts_in_final_section: self.starts_in_final_section,
            fragment,
            uniforms: &Vec::from_iter(self.uniforms.iter().map(known_bits)),
            mesa_only,
        };
        check(&code, &context)
            .into_iter()
            .map(|broken| (broken.index, broken.rule.id(), broken.rule.summary()))
            .collect()
    }

    fn broken_vc4_rules(&self) -> Vec<BrokenRule> {
        use vc4::check::{Context, check};
        let code = Vec::from_iter(self.code.iter().flat_map(|&word| vc4::Instruction::decode(word)));
        let attribute_words = match &self.launch {
            Launch::Vertex(launch) => Some(launch.attributes.iter().map(|it| u32::from(it.components)).sum()),
            _ => None,
        };
        let broken = check(&code, &Context { bare_metal: matches!(self.launch, Launch::Compute(_)), attribute_words });
        broken.into_iter().map(|broken| (broken.index, broken.rule.id(), broken.rule.summary())).collect()
    }
}
