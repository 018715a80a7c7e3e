//! Rewrites preprocessed OpenGL GLSL as GLSL from which glslang can make SPIR-V, in small steps. Each edits tokens, and
//! every token stays on its line. Loose uniforms, locations and bindings are left to glslang's relaxed rules.

mod counters;
mod fetch;
mod fixed_function;
mod functions;
mod initial;
mod samplers;
mod spelling;
mod zeros;

pub use counters::COUNTER_BLOCK;
pub use initial::HOLDER;
pub use zeros::SHADERTOY_COLOUR;

use crate::code::Code;
use crate::edits::Edits;
use crate::unit::{Text, Unit};
use crate::{Error, Options};

/// Goes before a name that the new version reserves. It is taken off again in modules and messages.
pub const PREFIX: &str = "qpucRenamed_";

/// The text, with the names that the author gave in place of those that the steps made.
pub fn as_written(text: &str) -> String {
    text.replace(PREFIX, "").replace(samplers::POINT, ".")
}

/// Something that cannot be given its meaning.
pub struct Refusal {
    pub token: usize,
    pub cause: String,
}

impl Refusal {
    pub fn new(token: usize, cause: impl Into<String>) -> Self {
        Self { token, cause: cause.into() }
    }
}

pub fn pipeline(texts: &mut [Text<'_>], options: &Options<'_>) -> Result<(), Error> {
    each(texts, |edits, _| zeros::initialise(edits));
    each(texts, spelling::modernise);
    each(texts, spelling::keep_invariant_outputs);
    each(texts, |edits, _| spelling::state_packings(edits));
    each(texts, |edits, unit| functions::rename_redefined(edits, unit.version));
    each(texts, |edits, unit| functions::choose_float_forms(edits, unit.version));
    each(texts, |edits, unit| functions::define_noise(edits, unit.version));
    each(texts, |edits, unit| functions::nest_bodies(edits, unit.version));
    let varyings = fixed_function::varyings(texts);
    each(texts, |edits, unit| fixed_function::declare(edits, unit, &varyings));
    try_each(texts, |edits, unit| fetch::read_targets(edits, unit, options.family))?;
    let counters = counters::gather(texts)?;
    try_each(texts, |edits, _| counters::move_to_buffers(edits, &counters))?;
    try_each(texts, |edits, _| samplers::lift(edits))?;
    each(texts, |edits, _| samplers::anchor_elements_of_parameters(edits));
    try_each(texts, |edits, unit| initial::separate(edits, unit.version))?;
    texts.iter_mut().for_each(spelling::set_version);
    Ok(())
}

fn each(texts: &mut [Text<'_>], step: impl Fn(&mut Edits<'_>, &Unit<'_>)) {
    for text in texts {
        let code = Code::new(&text.code);
        let mut edits = Edits::new(&code);
        step(&mut edits, text.unit);
        text.code = edits.finish();
    }
}

fn try_each(
    texts: &mut [Text<'_>],
    step: impl Fn(&mut Edits<'_>, &Unit<'_>) -> Result<(), Refusal>,
) -> Result<(), Error> {
    for text in texts {
        let code = Code::new(&text.code);
        let mut edits = Edits::new(&code);
        step(&mut edits, text.unit).map_err(|Refusal { token, cause }| text.unit.refuse(&code, token, &cause))?;
        text.code = edits.finish();
    }
    Ok(())
}
