//! How compile time and memory grow with the size of a shader.

mod kernel;
mod shapes;

use crate::Args;
use crate::measure::{MIB, measure};
use anyhow::{Context, Result};
use qpuc_compiler::Compiler;
use std::io::Write;

const SIZES: [usize; 3] = [1000, 10_000, 100_000];

/// Writes a Markdown table, in which each figure but a row's first has its ratio to the one before.
pub fn report(out: &mut impl Write, args: &Args) -> Result<()> {
    let compiler = Compiler::new(args.target).with_checks(false);
    writeln!(out, "| Shape | Instructions | Time, ms | Growth | Heap, MiB | Growth |\n|---|--:|--:|--:|--:|--:|")?;
    for (name, grow) in shapes::SHAPES {
        let mut before = None;
        for size in SIZES {
            let found = measure(&compiler, &shapes::module(grow, size), args.repeat).context(name)?;
            let figures = [found.micros / 1e3, found.peak_bytes as f64 / MIB];
            let growth = |which: usize| {
                before.map_or(String::new(), |old: [f64; 2]| format!("{:.1}", figures[which] / old[which]))
            };
            let label = if before.is_none() { name } else { "" };
            writeln!(
                out,
                "| {label} | {size} | {:.1} | {} | {:.1} | {} |",
                figures[0],
                growth(0),
                figures[1],
                growth(1)
            )?;
            before = Some(figures);
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::{kernel::Kernel, shapes};
    use qpuc_compiler::{Compiler, Error, ErrorKind, Module, Target};

    /// Gives the number of instructions.
    fn compile_on_a_small_stack(bytes: Vec<u8>) -> Result<usize, Error> {
        let compile = move || {
            let pipeline = Compiler::new(Target::V3d71).with_checks(true).compile(Module::from_spirv(&bytes)?)?;
            Ok(pipeline.programs()[0].code().len())
        };
        std::thread::Builder::new().stack_size(256 << 10).spawn(compile).unwrap().join().unwrap()
    }

    fn assert_refused(kernel: Kernel, cause: &str) {
        let error = compile_on_a_small_stack(kernel.finish()).unwrap_err();
        assert!(error.kind() == ErrorKind::Limit && error.message().contains(cause), "{error}");
    }

    #[test]
    fn no_shape_is_optimised_away_or_overflows_a_small_stack() {
        for (name, grow) in shapes::SHAPES {
            let instructions = compile_on_a_small_stack(shapes::module(grow, 10_000)).unwrap();
            assert!(instructions > 2000, "{name} gives {instructions} instructions");
        }
    }

    fn nested_loops(depth: usize) -> Kernel {
        let mut kernel = Kernel::new();
        let open: Vec<_> = (0..depth).map(|level| kernel.open_loop(level)).collect();
        kernel.accumulate(spirv::Op::ShiftRightLogical, kernel.constant(1));
        open.into_iter().rev().for_each(|construct| kernel.close(construct));
        kernel
    }

    #[test]
    fn the_deepest_nesting_that_spirv_allows_takes_little_stack() {
        assert!(compile_on_a_small_stack(nested_loops(1023).finish()).unwrap() > 1023);
        assert_refused(nested_loops(1024), "nest deeper than the limit of 2048");
    }

    #[test]
    fn calls_that_double_at_each_level_are_refused() {
        let mut kernel = Kernel::new();
        (0..40).for_each(|_| kernel.call_the_rest(2));
        assert_refused(kernel, "with its calls inlined");
    }
}
