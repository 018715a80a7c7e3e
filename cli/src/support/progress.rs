//! A line on the terminal that shows how far the emulator is with a long job.

use indicatif::{HumanCount, HumanDuration, ProgressBar};
use std::time::{Duration, Instant};

/// A job that ends sooner shows nothing.
const PATIENCE: Duration = Duration::from_secs(1);
const INTERVAL: Duration = Duration::from_millis(100);

/// The line goes when this is dropped, or [ended](Self::end). It never shows unless standard error is a terminal.
pub struct Progress {
    line: ProgressBar,
    /// About how many threads the job has, if that is known.
    expected: Option<u64>,
}

impl Progress {
    pub fn new(expected: Option<u64>) -> Self {
        Self { line: ProgressBar::new_spinner(), expected }
    }

    /// What to call with the count of instructions whenever a thread ends, if anybody would see it.
    pub fn hook(&self) -> Option<impl FnMut(u64) + Send + 'static> {
        let (line, expected, start) = (self.line.clone(), self.expected, Instant::now());
        let (mut threads, mut next) = (0, PATIENCE);
        (!line.is_hidden()).then_some(move |issued| {
            threads += 1;
            let elapsed = start.elapsed();
            if elapsed >= next && !line.is_finished() {
                next = elapsed + INTERVAL;
                line.set_message(describe(issued, expected.map(|all| threads as f64 / all as f64), elapsed));
            }
        })
    }

    pub fn end(&self) {
        self.line.finish_and_clear();
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        self.end();
    }
}

fn describe(issued: u64, share: Option<f64>, elapsed: Duration) -> String {
    let so_far = format!("{} instructions in {}", HumanCount(issued), HumanDuration(elapsed));
    let Some(share) = share.filter(|share| (0.001..1.0).contains(share)) else { return so_far };
    format!("{so_far}: about {:.0}%, {} left", 100.0 * share, HumanDuration(elapsed.mul_f64(1.0 / share - 1.0)))
}

#[cfg(test)]
mod tests {
    use super::describe;
    use std::time::Duration;

    #[test]
    fn the_time_left_is_given_only_while_the_estimate_holds() {
        let line = |share| describe(1000, share, Duration::from_secs(5));
        assert_eq!(line(Some(0.25)), "1,000 instructions in 5 seconds: about 25%, 15 seconds left");
        assert_eq!(line(Some(1.5)), line(None));
    }
}
