//! Giving `override`s their values. They are gone from the SPIR-V, so no later step can.

use crate::error::{Cause, Error};
use crate::options::{Options, Override};
use naga::back::pipeline_constants::{PipelineConstantError, process_overrides};
use naga::valid::ModuleInfo;
use naga::{EntryPoint, Module, ScalarKind};
use std::path::Path;

pub fn declared(module: &Module) -> impl Iterator<Item = Override> {
    module.overrides.iter().map(|(_, constant)| Override {
        id: constant.id.map(u32::from),
        name: constant.name.clone().unwrap_or_default(),
        is_float: module.types[constant.ty].inner.scalar_kind() == Some(ScalarKind::Float),
    })
}

/// What naga calls it.
fn key(constant: &Override) -> String {
    constant.id.map_or(constant.name.clone(), |id| id.to_string())
}

/// The module with this entry point alone, and with constants in place of its overrides.
pub fn settle(
    (path, text): (&Path, &str),
    (module, info): (&Module, &ModuleInfo),
    entry: &EntryPoint,
    options: &Options<'_>,
) -> Result<(Module, ModuleInfo), Error> {
    let mut values = naga::back::PipelineConstants::default();
    for (constant, (_, own)) in declared(module).zip(module.overrides.iter()) {
        let bits = (options.override_bits)(&constant).map_err(|why| Cause::Refused(why).in_file(path))?;
        let value = |bits: u32| match module.types[own.ty].inner.scalar_kind() {
            Some(ScalarKind::Float) => f32::from_bits(bits).into(),
            Some(ScalarKind::Sint) => (bits as i32).into(),
            _ => f64::from(bits),
        };
        values.extend(bits.map(|bits| (key(&constant), value(bits))));
    }
    match process_overrides(module, info, Some((entry.stage, &entry.name)), &values) {
        Ok((module, info)) => Ok((module.into_owned(), info.into_owned())),
        Err(PipelineConstantError::MissingValue(missing)) => {
            let mut all = declared(module).zip(module.overrides.iter().map(|(it, _)| module.overrides.get_span(it)));
            let (name, span) = all.find(|(it, _)| key(it) == missing).map(|(it, span)| (it.name, span)).unzip();
            Err(Cause::NoValue(name.unwrap_or(missing)).at(path, text, span))
        }
        Err(PipelineConstantError::ValidationError(error)) => {
            // Its handles are those of a module that naga does not give back.
            let span = error.spans().last().map(|&(span, _)| span);
            let cause = crate::explain::without_internals(&crate::explain::innermost(&error).to_string(), |_| None);
            Err(Cause::Refused(format!("with its overrides' values: {cause}")).at(path, text, span))
        }
        Err(error) => Err(Cause::Refused(format!("with its overrides' values: {error}")).in_file(path)),
    }
}
