//! The whole pipeline, from modules to code.
//!
//! To add a pass, write its function and give it a row in one of the three tables. That runs it, and makes its name
//! known to `qpuc opt`, `--print-after`, `--timings` and the file tests.

use crate::passes::{Row, rows};
use crate::{Error, ErrorKind, Program, backend, graphics::Graphics, unit::Unit};
use alloc::{sync::Arc, vec::Vec};
use qpuc_io::{DynamicIndices, Modes};
use qpuc_ir::{Op, ShaderFlags};
use qpuc_lower::Guarding;

/// Leaves one function, with one instruction for each word of the interface.
pub(crate) const FLATTEN: &[Row] = rows! { |u|
    "inline", "Replace calls with their bodies" => qpuc_opt::inline(&mut u.shader);
    "lower_io", "Turn variables into offsets" => qpuc_io::lower_io(&mut u.shader, DynamicIndices::Expand)?;
    "io_to_scalar" if u.is_graphics(), "Split accesses by channel" =>
        qpuc_io::io_to_scalar(&mut u.shader, Modes::INPUT | Modes::OUTPUT);
    "io_to_words" if u.is_graphics(), "Widen or split them to 32 bits" => qpuc_io::io_to_words(&mut u.shader);
    "buffer_outputs" if u.is_graphics(), "Store each output once" => qpuc_io::buffer_outputs(&mut u.shader)?;
};

/// Improves IR that has nothing of the chip's in it yet. `qpuc_opt` has the order of the optimiser's own passes.
pub(crate) const OPTIMISE: &[Row] = rows! { |u|
    "expand_dots" if !u.context.target.features().byte_dots, "Write out dot products of bytes" =>
        qpuc_lower::expand_dots(&mut u.shader);
    "optimise", "Everything that runs before lowering" => u.optimise();
    "confine_arrays" if u.is_robust(), "With robust buffers, keep indices inside the shader's own arrays too" =>
        qpuc_lower::confine_arrays(&mut u.shader);
};

/// Leaves only what the chip can do, once a program's inputs and outputs have been lowered.
pub(crate) const LOWER: &[Row] = rows! { |u|
    "widen_halves", "Round a chain of half-precision arithmetic only at its end" =>
        qpuc_lower::widen_halves(&mut u.shader);
    "lower_operations", "Rewrite arithmetic, memory and images as what the chip has" =>
        qpuc_lower::lower_operations(&mut u.shader, &mut u.context)?;
    "zero_undefined" if u.is_robust(), "With robust buffers, start unwritten variables at zero" =>
        qpuc_lower::zero_undefined(&mut u.shader);
    "optimise_lowered", "Optimise again" => qpuc_opt::optimise_lowered(&mut u.shader, u.view.watch());
    "combine_dots" if u.context.target.features().byte_dots, "Find dot products in sums of bytes' products" =>
        qpuc_lower::combine_dots(&mut u.shader);
    "spread_taps" if u.is_fragment_on_v3d(), "Add each of a filter's taps to its total as it arrives" =>
        qpuc_lower::spread_taps(&mut u.shader);
    "skip_zeroed" if u.is_fragment_on_v3d(), "Branch round work whose factor is zero in every lane" =>
        qpuc_lower::skip_zeroed(&mut u.shader);
    "chain_sums" if !u.is_graphics(), "Make one chain of each long sum of products" =>
        qpuc_lower::chain_sums(&mut u.shader);
};

pub(crate) fn compile_compute(mut unit: Unit<'_>) -> Result<Program, Error> {
    unit.run_all(FLATTEN)?;
    unit.run_all(OPTIMISE)?;
    unit.lower_workgroups()?;
    finish(unit)
}

pub(crate) fn compile_graphics(mut stages: Graphics<'_>) -> Result<Vec<Program>, Error> {
    stages.check_interfaces()?;
    stages.capture_outputs()?;
    stages.each().try_for_each(|unit| unit.run_all(FLATTEN))?;
    stages.read_own_layer()?;

    // Forward: each stage is optimised with what is known of the outputs of the one before.
    let drawn = stages.primitives_drawn()?;
    stages.vertex.iter_mut().try_for_each(|vertex| vertex.run_all(OPTIMISE))?;
    stages.add_geometry_if_needed(drawn)?;
    stages.propagate_outputs(|reader| reader.run_all(OPTIMISE))?;
    stages.move_to_vertex()?;

    // Backward: what a stage reads decides the rows that the one before writes, for binning and for rendering.
    if let Some(mut rows) = stages.lower_fragment(drawn)? {
        stages.lower_geometry(&mut rows)?;
        stages.lower_vertex(&rows)?;
        stages.fit_vpm()?;
    }
    stages.lowered.into_iter().map(finish).collect()
}

/// Every program ends the same way. `qpuc_regalloc` has the steps from ordering to assignment.
fn finish(mut unit: Unit<'_>) -> Result<Program, Error> {
    let stores = qpuc_lower::stage::writes_memory(&unit.shader);
    unit.run_all(LOWER)?;
    if unit.stores_by_dma() {
        unit.run("lower_to_dma", Unit::lower_to_dma)?;
    }
    let loops = unit.count_loops();
    let looping_ir = (loops > 0 && unit.compiler.trip_counts).then(|| Arc::new(unit.shader.clone()));
    let allocated = mask_and_allocate(&mut unit)?;
    let code = backend::emit(&mut unit, allocated, loops)?;
    Ok(Program { looping_ir, ..unit.into_program(code, stores) })
}

/// On a chip that cannot spill, a shader that runs out of registers is tried again with fewer branches.
fn mask_and_allocate(unit: &mut Unit<'_>) -> Result<backend::Allocated, Error> {
    let attempt = |unit: &mut Unit<'_>, guarding| {
        let divergence = unit.run("mask", |u| qpuc_lower::apply_masks(&mut u.shader, &u.context, guarding))?;
        backend::select_and_allocate(unit, &divergence)
    };
    let can_spill = qpuc_mir::Machine::of(unit.compiler.target.family()).can_spill;
    let unmasked = (!can_spill && unit.shader.main.any(|op| matches!(op, Op::If))).then(|| unit.shader.main.clone());
    match (attempt(unit, Guarding::WhereItPays), unmasked) {
        (Err(error), Some(main))
            if error.kind() == ErrorKind::Limit && unit.shader.flags.contains(ShaderFlags::MASKED) =>
        {
            unit.view.watch().note(&"all that is dropped, and masked again with no branch that only saves time");
            unit.shader.main = main;
            unit.shader.flags.remove(ShaderFlags::MASKED);
            attempt(unit, Guarding::OnlyWhereNeeded)
        }
        (result, _) => result,
    }
}
