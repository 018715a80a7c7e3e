//! Runs one job for each input on all cores, and reports the results in the order of the inputs.

use super::{input, signals};
use anyhow::{Context, Result, anyhow};
use indicatif::{ProgressBar, ProgressStyle};
use rayon::iter::{ParallelBridge, ParallelIterator};
use std::any::Any;
use std::collections::BTreeMap;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};
use std::sync::mpsc;

/// As much as the main thread has, so that an input behaves the same alone and in a batch.
const STACK_BYTES: usize = 8 << 20;

/// Calls `report` with each input's result as soon as all earlier ones are reported. A failed input does not stop
/// the batch; an error from `report` does. A progress bar shows if standard error is a terminal.
pub fn run<T: Send>(
    inputs: &[PathBuf],
    work: impl Fn(&Path) -> Result<T> + Sync,
    report: impl FnMut(&Path, Result<T>) -> Result<()>,
) -> Result<()> {
    run_on(None, inputs, work, report)
}

/// [`run`] on this many threads, or else on all cores.
pub fn run_on<T: Send>(
    threads: Option<usize>,
    inputs: &[PathBuf],
    work: impl Fn(&Path) -> Result<T> + Sync,
    mut report: impl FnMut(&Path, Result<T>) -> Result<()>,
) -> Result<()> {
    let builder = rayon::ThreadPoolBuilder::new().num_threads(threads.unwrap_or(0)).stack_size(STACK_BYTES);
    let pool = signals::postponed(|| builder.build()).context("cannot start threads")?;
    let progress = if inputs.len() > 1 { ProgressBar::new(inputs.len() as u64) } else { ProgressBar::hidden() };
    progress.set_style(ProgressStyle::with_template("{wide_bar} {pos}/{len}, {eta} left")?);
    let (sender, receiver) = mpsc::channel();
    let result = pool.in_place_scope(|scope| {
        scope.spawn(|_| {
            // A bridge hands out inputs in order. Sending fails, and ends the work, once the receiver has given up.
            let _ = inputs.iter().enumerate().par_bridge().try_for_each_with(sender, |sender, (index, path)| {
                sender.send((index, contain_panic(path, &work))).map_err(drop)
            });
        });
        let mut waiting = BTreeMap::new();
        let mut next = 0;
        for (index, result) in receiver {
            progress.inc(1);
            waiting.insert(index, result);
            while let Some(result) = waiting.remove(&next) {
                progress.suspend(|| report(&inputs[next], result))?;
                next += 1;
            }
        }
        Ok(())
    });
    progress.finish_and_clear();
    result
}

/// A panic is a bug of ours, but it should cost one input rather than the batch.
fn contain_panic<T>(path: &Path, work: impl Fn(&Path) -> Result<T>) -> Result<T> {
    catch_unwind(AssertUnwindSafe(|| work(path)))
        .unwrap_or_else(|panic| Err(anyhow!("{}: internal error: {}", input::name(path), panic_message(&panic))))
}

pub fn panic_message(panic: &Box<dyn Any + Send>) -> &str {
    panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref::<&str>().copied()).unwrap_or("no message")
}

#[cfg(test)]
mod tests {
    use super::run;
    use anyhow::bail;
    use std::path::PathBuf;

    #[test]
    fn results_come_in_order_and_a_panic_costs_one_input() {
        let inputs: Vec<_> = (0..100).map(|index| PathBuf::from(index.to_string())).collect();
        let work = |path: &std::path::Path| {
            assert_ne!(path, "7", "planted");
            Ok(path.to_owned())
        };
        let mut seen = Vec::new();
        run(&inputs, work, |path, result| {
            seen.push(path.to_owned());
            assert_eq!(result.ok(), (path != "7").then(|| path.to_owned()));
            Ok(())
        })
        .unwrap();
        assert_eq!(seen, inputs);
    }

    #[test]
    fn an_error_in_reporting_ends_the_batch() {
        let mut reports = 0;
        let result = run(
            &vec![PathBuf::new(); 50],
            |_| Ok(()),
            |_, _| {
                reports += 1;
                bail!("full")
            },
        );
        assert_eq!((result.unwrap_err().to_string().as_str(), reports), ("full", 1));
    }
}
