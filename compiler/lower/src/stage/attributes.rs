//! The attribute records, which the two variants of a vertex shader share.

use super::unpack::Field;
use crate::{Context, LowerError};
use alloc::{collections::BTreeMap, vec::Vec};
use qpuc_abi::{Attribute, AttributeFormat, Channel, State};
use qpuc_ir::Shader;

/// The records as the binning and the rendering variant each load them.
pub fn attribute_records(variants: [&Shader; 2], context: &Context<'_>) -> Result<[Vec<Attribute>; 2], LowerError> {
    let mut counts = BTreeMap::<u8, [u8; 2]>::new();
    for (variant, shader) in variants.into_iter().enumerate() {
        for channel in qpuc_io::channels_read(shader) {
            if let Channel::Generic { location, component } = channel {
                let component = fetched_component(context.state, location, component);
                let row = match raw_format(context, location) {
                    Some(format) => Field::of(format, component)?.map(|field| field.word),
                    None => Some(component),
                };
                if let Some(row) = row {
                    let count = &mut counts.entry(location).or_default()[variant];
                    *count = (row + 1).max(*count);
                }
            }
        }
    }
    LowerError::check_limit("vertex attributes", counts.len() as u32, context.target.limits().attributes)?;
    let mut records: Vec<_> = counts.into_iter().map(|(location, counts)| (Some(location), counts)).collect();
    // Binning must load from the first record if it reads an id (rule DR2), so those that it uses anyway go first.
    records.sort_by_key(|(_, [binning, _])| *binning == 0);
    if records.is_empty() {
        records.push((None, [0; 2]));
    }
    // Each variant loads at least one value (rules DR1 and H33).
    for variant in [0, 1] {
        if records.iter().all(|(_, counts)| counts[variant] == 0) {
            records[0].1[variant] = 1;
        }
    }
    // A record of raw words has one size, and a variant loads all of them or none.
    let is_raw = !context.target.features().converts_formats;
    Ok([0, 1].map(|variant| {
        Vec::from_iter(records.iter().map(|&(location, counts)| {
            let mut attribute = Attribute::default();
            let count = if is_raw && counts[variant] > 0 { counts[0].max(counts[1]) } else { counts[variant] };
            (attribute.location, attribute.components) = (location, count);
            attribute
        }))
    }))
}

/// The attribute's format, if it is the shader that converts it.
pub(super) fn raw_format(context: &Context<'_>, location: u8) -> Option<AttributeFormat> {
    context.state.attribute_format(location).filter(|_| !context.target.features().converts_formats)
}

/// Where the vertex fetcher puts a component, since it cannot exchange red and blue itself.
pub(super) fn fetched_component(state: &State, location: u8, component: u8) -> u8 {
    let is_swapped = state.swapped_attributes.checked_shr(location.into()).is_some_and(|bits| bits & 1 != 0);
    if is_swapped && component % 2 == 0 { 2 - component } else { component }
}
