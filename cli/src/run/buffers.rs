//! What each buffer and the push constants hold when a run starts.
//!
//! A buffer that is given whole is left as it is. Any other starts from its initial values, to which come the host's, the
//! defaults of `#pragma parameter`, and last those of `--set`.

use super::data::{self, Data};
use super::host::{FROM_UNIT_SQUARE, Host, Sizes};
use super::names::{Member, Names, list, split_index};
use super::npy::Array;
use crate::support::output;
use anyhow::{Context, Result, ensure};
use qpuc_compiler::{Binding, Field, NumberKind, ResourceKind};
use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

pub struct Buffers<'a> {
    names: Names<'a>,
    /// `None` is for the push constants.
    pub contents: BTreeMap<Option<Binding>, Vec<u8>>,
    /// The shapes of the arrays that were read, by their buffer and their offset in it.
    pub shapes: BTreeMap<(Option<Binding>, u32), Vec<u64>>,
    whole: BTreeSet<Option<Binding>>,
    /// The places of the members that have a value.
    filled: BTreeSet<(Option<Binding>, u32)>,
}

impl<'a> Buffers<'a> {
    pub fn given(names: Names<'a>, buffers: &[(String, Data)], pushed: &[Data]) -> Result<Self> {
        let (contents, shapes, whole, filled) = Default::default();
        let mut all = Self { names, contents, shapes, whole, filled };
        for (name, data) in buffers.iter().filter(|(name, _)| !names.is_dropped(name)) {
            let binding = Some(names.binding(name)?);
            ensure!(!all.whole.contains(&binding), "buffer {name} is given twice");
            all.append(binding, data).with_context(|| format!("--buffer {name}"))?;
        }
        pushed.iter().try_for_each(|data| all.append(None, data)).context("--push")?;
        for block in names.resources().filter(|block| block.fields.iter().any(|field| !field.initial.is_empty())) {
            all.contents.entry(Some(block.binding)).or_insert_with(|| block.initial_contents());
        }
        Ok(all)
    }

    fn append(&mut self, binding: Option<Binding>, data: &Data) -> Result<()> {
        let mut bytes = data.bytes()?;
        if let Some(array) = Array::recognise(&bytes)? {
            let members = self.names.members().filter(|member| member.binding() == binding);
            self.shapes.insert((binding, 0), array.shape.clone());
            bytes = array.into_buffer(&Vec::from_iter(members.map(|member| member.field)))?;
        }
        self.contents.entry(binding).or_default().extend(bytes);
        self.whole.insert(binding);
        Ok(())
    }

    /// The members of uniform blocks and of the push constants that the options did not give whole.
    fn open_uniforms(&self) -> Vec<Member<'a>> {
        let is_uniform = |member: &Member<'_>| member.block.is_none_or(|it| it.kind == ResourceKind::UniformBuffer);
        self.names.members().filter(is_uniform).filter(|member| !self.whole.contains(&member.binding())).collect()
    }

    pub fn fill_in(&mut self, host: Host, textures: Sizes<'_>, parameters: &[(String, f32)]) -> Result<()> {
        let parameters = BTreeMap::from_iter(parameters.iter().rev().map(|(name, value)| (name, *value)));
        for member @ Member { field, .. } in self.open_uniforms() {
            let parameter = parameters.get(&field.name).map(|&value| vec![value]);
            let fixed = || host.fixed(field).filter(|_| field.initial.is_empty());
            let usual = parameter.or_else(|| host.measured(field, textures)).or_else(fixed);
            if let Some(numbers) = usual.and_then(|numbers| fitted(&numbers, field)) {
                data::set_all(self.contents.entry(member.binding()).or_default(), field, numbers.iter())?;
                self.filled.insert(member.place());
            }
        }
        Ok(())
    }

    /// Takes the values of one `--set`: numbers, or `@` and a NumPy file.
    pub fn set(&mut self, member: Member<'_>, text: &str) -> Result<()> {
        let buffer = self.contents.entry(member.binding()).or_default();
        self.filled.insert(member.place());
        let Some(path) = text.strip_prefix('@') else { return data::set(buffer, member.field, text) };
        let array = Array::read(Path::new(path))?;
        self.shapes.insert(member.place(), array.shape.clone());
        array.set(buffer, member.field)
    }

    /// Sets what is no field of its own: an array from one element on, or a matrix of WGSL's that has a field for each
    /// column. Says whether the name is one of those.
    pub fn set_part(&mut self, name: &str, text: &str) -> Result<bool> {
        let names = self.names;
        if names.member(name).is_ok() {
            return Ok(false);
        }
        if let Some((array, index)) = split_index(name).filter(|_| name.ends_with(']'))
            && let Ok(member) = names.member(&array)
            && member.field.array_stride != 0
        {
            let mut field = member.field.clone();
            ensure!(field.length == 0 || index < field.length, "`{array}` has {} elements", field.length);
            field.offset = field.offset.saturating_add(index.saturating_mul(field.array_stride));
            field.length = field.length.saturating_sub(index);
            self.filled.insert(member.place());
            return self.set(Member { field: &field, ..member }, text).map(|()| true);
        }
        let columns = Vec::from_iter((0..4).map_while(|index| names.member(&format!("{name}_col{index}")).ok()));
        let (values, wanted) = (data::values(text), 2 * columns.len());
        ensure!(wanted == 0 || values.len() == wanted, "it takes {wanted} numbers, not {}", values.len());
        columns.iter().zip(values.chunks(2)).try_for_each(|(&column, pair)| self.set(column, &pair.join(",")))?;
        Ok(wanted > 0)
    }

    /// Whether a matrix that the code reads takes positions from 0 to 1.
    pub fn has_unit_positions(&self) -> bool {
        let wanted = FROM_UNIT_SQUARE.map(f32::to_le_bytes);
        self.names.members().filter(|member| member.field.name.starts_with("MVP")).any(|member| {
            let bytes = self.contents.get(&member.binding()).and_then(|all| all.get(member.field.offset as usize..));
            bytes.is_some_and(|bytes| bytes.starts_with(wanted.as_flattened()))
        })
    }

    pub fn report_zeros(&mut self) {
        let read = self.open_uniforms().into_iter().filter(|&member| self.names.is_read(member));
        let unset = read.filter(|member| self.filled.insert(member.place()));
        let fields =
            unset.map(|member| member.field).filter(|field| !field.name.is_empty() && field.initial.is_empty());
        let names = list(fields.map(|field| field.name.clone()));
        if !names.is_empty() {
            output::note(format_args!("note: left at zero, as no --set gives them: {names}"));
        }
    }

    /// A buffer is at least as large as its block, and one whose block has a fixed size need not be given.
    pub fn complete(&mut self) -> Result<()> {
        let is_buffer = |kind| matches!(kind, ResourceKind::UniformBuffer | ResourceKind::StorageBuffer);
        for block in self.names.resources().filter(|block| is_buffer(block.kind)) {
            let is_fixed = block.kind == ResourceKind::UniformBuffer
                || block.fields.iter().all(|field| field.length != 0 && !field.name.contains("[0]."));
            let is_wanted = is_fixed || self.contents.contains_key(&Some(block.binding));
            if let Some(end) = block.fields.iter().map(data::end).max().filter(|_| is_wanted) {
                data::put(self.contents.entry(Some(block.binding)).or_default(), end, &[])?;
            }
        }
        Ok(())
    }
}

/// As many of these as the field takes, if its type can hold them.
fn fitted(numbers: &[f32], field: &Field) -> Option<Vec<String>> {
    let each = usize::from(field.rows * field.columns);
    let count = (numbers.len() / each).min(field.length as usize) * each;
    let numbers = numbers[..count].iter().map(|&number| match field.number.kind {
        NumberKind::Float => number.to_string(),
        NumberKind::Int => (number as i32).to_string(),
        _ => (number as u32).to_string(),
    });
    (count > 0 && field.number.bits >= 32 && (field.columns > 1) == (each > 4)).then(|| numbers.collect())
}
