//! The configuration words of a compute dispatch.

use alloc::vec::Vec;
use qpuc_abi::ComputeLaunch;

use crate::job::Csd;
use crate::table::{ABSENT, FieldError, Record, Version, bit, bits, count, records, top};

const BATCH_INVOCATIONS: u32 = 16;
const SUPERGROUPS_AT_ONCE: u32 = 16;

records! {
    /// A batch is 16 invocations on one thread. A supergroup is workgroups laid end to end and cut into batches.
    pub struct Dispatch[28] {
        first_x: u32 = bits(0, 16);
        groups_x: u32 = bits(16, 16);
        first_y: u32 = bits(32, 16);
        groups_y: u32 = bits(48, 16);
        first_z: u32 = bits(64, 16);
        groups_z: u32 = bits(80, 16);
        /// Invocations in a workgroup, modulo 256.
        group_size: u32 = bits(96, 8);
        /// Workgroups in a supergroup, modulo 16.
        groups_per_supergroup: u32 = bits(104, 4);
        batches_per_supergroup: u32 = count(108, 8);
        highest_supergroup: u32 = bits(116, 6);
        may_overlap: bool = bit(122);
        batches: u32 = count(128, 32), bits(128, 32);
        four_way: bool = bit(160);
        starts_in_final_section: bool = bit(161);
        propagate_nans: bool = bit(162), ABSENT;
        code: u32 = top(163, 29);
        uniforms: u32 = bits(192, 32);
    }
}

impl Dispatch {
    /// The counts for `groups` workgroups of `size` invocations (1 to 256), `packed` (1 to 16) to a supergroup.
    /// The shader's fields are left for the caller. Gives `None` if the batches are too many to count.
    pub fn sized(groups: [u32; 3], size: u32, packed: u32) -> Option<Self> {
        let total = groups.iter().try_fold(1u64, |total, &count| total.checked_mul(count.into()))?;
        let batches_for = |groups: u32| (groups * size).div_ceil(BATCH_INVOCATIONS);
        let whole = (total / u64::from(packed)).checked_mul(batches_for(packed).into())?;
        let rest = batches_for((total % u64::from(packed)) as u32);
        Some(Self {
            groups_x: groups[0],
            groups_y: groups[1],
            groups_z: groups[2],
            group_size: size % 256,
            groups_per_supergroup: packed % 16,
            batches_per_supergroup: batches_for(packed),
            batches: u32::try_from(whole).ok()?.checked_add(rest)?,
            ..Self::default()
        })
    }

    pub fn to_csd(&self, version: Version) -> Result<Csd, FieldError> {
        let mut bytes = Vec::new();
        self.pack(version, &mut bytes)?;
        let word = |index| u32::from_le_bytes(core::array::from_fn(|byte| bytes[4 * index + byte]));
        Ok(Csd { cfg: core::array::from_fn(word), coef: [0; 4] })
    }

    pub fn from_csd(version: Version, csd: &Csd) -> Result<Self, FieldError> {
        Self::unpack(version, csd.cfg.map(u32::to_le_bytes).as_flattened())
    }
}

/// The fewest with which the supergroups that run at once keep every thread busy. That is far fewer batches than
/// there are threads, so a barrier can always gather them (rule SY4).
pub fn workgroups_per_supergroup(launch: &ComputeLaunch, size: u32, threads: u32) -> u32 {
    let batches = size.div_ceil(BATCH_INVOCATIONS);
    threads.div_ceil(SUPERGROUPS_AT_ONCE * batches).min(launch.max_workgroups_per_supergroup).max(1)
}

#[cfg(test)]
mod tests {
    use super::{Dispatch, Version};

    #[test]
    fn only_the_last_batch_of_a_supergroup_is_padded() {
        let dispatch = Dispatch { code: 0x1000, four_way: true, ..Dispatch::sized([5, 1, 1], 24, 2).unwrap() };
        assert_eq!((dispatch.batches_per_supergroup, dispatch.batches), (3, 8));
        let words = |version| dispatch.to_csd(version).unwrap().cfg;
        assert_eq!(words(Version::V42), [0x5_0000, 0x1_0000, 0x1_0000, 0x2218, 7, 0x1001, 0]);
        assert_eq!(words(Version::V71)[4], 8);
        assert_eq!(Dispatch::sized([65535; 3], 256, 1), None);
    }
}
