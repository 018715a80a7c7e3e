//! The attribute records, which the two variants of a vertex shader share.

use super::vertex::AttributeRead;
use crate::family::{VertexLowering, per_family};
use crate::{Context, LowerError};
use alloc::{collections::BTreeMap, vec::Vec};
use qpuc_abi::{Attribute, Channel};
use qpuc_ir::Shader;

/// The records as the binning and the rendering variant each load them.
pub fn attribute_records(variants: [&Shader; 2], context: &Context<'_>) -> Result<[Vec<Attribute>; 2], LowerError> {
    per_family!(context.target, own => records_for::<own::Vertices>(variants, context))
}

fn records_for<F: VertexLowering>(
    variants: [&Shader; 2],
    context: &Context<'_>,
) -> Result<[Vec<Attribute>; 2], LowerError> {
    let mut counts = BTreeMap::<u8, [u8; 2]>::new();
    for (variant, shader) in variants.into_iter().enumerate() {
        for channel in qpuc_io::channels_read(shader) {
            if let Channel::Generic { location, component } = channel {
                let read = AttributeRead::new(context.state, location, component);
                if let Some(word) = F::word_of(context.state, read)? {
                    let count = &mut counts.entry(location).or_default()[variant];
                    *count = (word + 1).max(*count);
                }
            }
        }
    }
    LowerError::check_limit("vertex attributes", counts.len() as u32, context.target.limits().attributes)?;
    let mut records: Vec<_> = counts.into_iter().map(|(location, counts)| (Some(location), counts)).collect();
    // Binning must load from the first record if it reads an id (rule DR2), so those that it uses anyway go first.
    qpuc_ir::sort_by_rank(&mut records, |(_, [binning, _])| u64::from(*binning == 0));
    if records.is_empty() {
        records.push((None, [0; 2]));
    }
    // Each variant loads at least one value (rules DR1 and H33).
    for variant in [0, 1] {
        if records.iter().all(|(_, counts)| counts[variant] == 0) {
            records[0].1[variant] = 1;
        }
    }
    Ok([0, 1].map(|variant| {
        Vec::from_iter(records.iter().map(|&(location, counts)| {
            let mut attribute = Attribute::default();
            (attribute.location, attribute.components) = (location, F::words_loaded(counts)[variant]);
            attribute
        }))
    }))
}
