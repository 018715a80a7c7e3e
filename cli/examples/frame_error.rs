//! Checks `--frame` against whole frames: draws each script small, estimates a large frame, and then draws that too.
//!
//!     cargo run --release -p qpuc --example frame_error -- TARGET SCRIPT...

use anyhow::{Context, Result};
use cpu_time::ThreadTime;
use qpuc_driver::Driver;
use qpuc_profile::FrameTime;
use qpuc_runner::script::Script;

const SMALL: [u32; 2] = [128, 72];
const LARGE: [u32; 2] = [1280, 720];
const WATCHDOG_STEPS: u64 = 100_000_000;

/// Runs a script on a frame of this size, without its probes, which are for its own size.
fn draw(driver: &Driver, script: &str, [width, height]: [u32; 2]) -> Result<()> {
    let lines = script.lines().filter(|line| !line.starts_with("probe") && !line.starts_with("relative probe"));
    let resized = |line: &str| {
        if line.starts_with("fbsize") { format!("fbsize {width} {height}\n") } else { format!("{line}\n") }
    };
    Ok(Script::parse("script".as_ref(), &String::from_iter(lines.map(resized)))?.run(driver)?)
}

fn main() -> Result<()> {
    let mut arguments = std::env::args().skip(1);
    let target = arguments.next().context("usage: frame_error TARGET SCRIPT...")?.parse()?;
    println!("  estimated      whole   error  stated  by pixels  profiling's time  script");
    for path in arguments {
        let (script, driver) =
            (std::fs::read_to_string(&path)?, Driver::emulated_with_watchdog(target, WATCHDOG_STEPS));
        let seconds = || {
            let start = ThreadTime::now();
            draw(&driver, &script, LARGE).map(|()| start.elapsed().as_secs_f64())
        };
        let Ok(plain) = seconds().inspect_err(|error| eprintln!("{path}: {error}")) else { continue };
        let whole = driver.counters().cycles as f64;
        driver.start_profile(None)?;
        let slowdown = seconds()? / plain;
        driver.take_profile();
        draw(&driver, &script, SMALL)?;
        let small = driver.take_profile();
        let frame = FrameTime::of_run(&driver, (&small, SMALL), LARGE, |size| draw(&driver, &script, size))?;
        let scaled = small.cycles as f64 * f64::from(LARGE[0] * LARGE[1]) / f64::from(SMALL[0] * SMALL[1]);
        let [error, naive] = [frame.cycles, scaled].map(|cycles| 100.0 * (cycles / whole - 1.0));
        let stated = 100.0 * frame.sample.map_or(0.0, |(.., margin)| margin);
        println!("{:11.0} {whole:10} {error:+6.1}% {stated:6.1}% {naive:+9.1}% {slowdown:17.2}  {path}", frame.cycles);
    }
    Ok(())
}
