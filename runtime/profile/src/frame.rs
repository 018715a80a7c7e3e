//! How long a whole frame would take: from the code alone, or from a sample of its threads.

use qpuc_compiler::{Launch, Program, ProgramStage, ResourceKind};
use qpuc_driver::{Driver, Error, Profile, Version};
use qpuc_emu::{Fragments, Rates, Sample, Split};
use std::fmt;

/// A thread shades this many pixels each way.
const THREAD_SIDE: u32 = 4;
/// What a pixel is taken to be, in the frame and in each image.
const PIXEL_BYTES: f64 = 4.0;
/// How many threads a sample aims to time.
const SAMPLED_THREADS: f64 = 1024.0;
/// They are timed in patches of this many, which tend to cost alike.
const PATCH_THREADS: f64 = 4.0;
/// Waits for memory are put down to its bandwidth once it is busy for this much of the time.
const SATURATED: f64 = 0.8;

/// The modelled time of one frame. It displays as milliseconds and frames a second.
#[derive(Clone, Copy, Debug)]
pub struct FrameTime {
    pub size: [u32; 2],
    pub rates: Rates,
    /// The cycles that the QPUs take, as `qpuc run` counts them.
    pub cycles: f64,
    /// The bytes that are read from memory, and written to it. The cycles leave out the writing of the frame itself.
    pub traffic: [f64; 2],
    /// The threads that shade it.
    threads: f64,
    /// What the QPUs spend most of their time on.
    qpu_bound: &'static str,
    /// If it comes from a run: the threads that were timed, those of the frame, and twice the relative standard error.
    pub sample: Option<(u64, u64, f64)>,
}

impl FrameTime {
    /// For a shader that runs once for each pixel, and takes its longest path there. Others have no such time.
    pub fn of_code(program: &Program, size: [u32; 2]) -> Option<Self> {
        let threads = match program.launch() {
            Launch::Fragment(_) => pixels(size.map(|side| side.div_ceil(THREAD_SIDE))),
            // Workgroups share no thread, so a small one leaves lanes empty.
            Launch::Compute(launch) => {
                let groups = pixels(size) / launch.workgroup_size.map(f64::from).iter().product::<f64>();
                groups.ceil() * f64::from(launch.hardware_size.div_ceil(THREAD_SIDE * THREAD_SIDE))
            }
            _ => return None,
        };
        let (rates, cost) = (Rates::of(Version::of(program.target(), 0)), program.cycles());
        let is_streamed = |kind| !matches!(kind, ResourceKind::UniformBuffer | ResourceKind::Sampler);
        let streams = program.resources().iter().filter(|resource| is_streamed(resource.kind)).count() as u64;
        // A compute shader writes its result to one of them.
        let read = streams.saturating_sub((program.stage() == ProgramStage::Compute).into());
        let read = read.min(cost.lookups.saturating_add(cost.memory_accesses));
        let qpu_bound = match cost.bound {
            qpuc_compiler::Bound::Alu => "arithmetic",
            qpuc_compiler::Bound::Tmu => "lookups",
            _ => "memory latency",
        };
        let (cycles, bytes) = (cost.longest as f64 * threads / f64::from(rates.qpus), PIXEL_BYTES * pixels(size));
        Some(Self { size, rates, cycles, traffic: [read as f64 * bytes, bytes], threads, qpu_bound, sample: None })
    }

    /// What the QPUs would take longer if each thread took this many more clocks.
    pub fn milliseconds_for(&self, clocks: u64) -> f64 {
        clocks as f64 * self.threads / f64::from(self.rates.qpus) / (1e3 * f64::from(self.rates.megahertz))
    }

    /// For the picture that a `small` run drew, with more pixels. `draw` must draw it again at the size given.
    ///
    /// That frame's vertices are all shaded and its triangles all rasterised, so its threads are counted exactly. Only a
    /// sample of them runs. They see the small run's pixel coordinates, so its uniforms still describe the picture.
    pub fn of_run<E: From<Error>>(
        driver: &Driver,
        (small, small_size): (&Profile, [u32; 2]),
        size: [u32; 2],
        mut draw: impl FnMut([u32; 2]) -> Result<(), E>,
    ) -> Result<Self, E> {
        let rates = Rates::of(driver.version());
        // Any other job made the run's textures, which is no part of a frame.
        if size == small_size && small.jobs == 1 {
            return Ok(Self::of_profile(small, size, rates));
        }
        let coordinate_scale = [0, 1].map(|axis| f64::from(small_size[axis]) / f64::from(size[axis]));
        let expected = small.fragments.threads.max(1) as f64 * pixels(size) / pixels(small_size);
        let mut share = if size == small_size { 1.0 } else { SAMPLED_THREADS / expected };
        loop {
            driver.start_profile(Some(Sample { share: share.min(1.0), coordinate_scale }))?;
            let drawn = draw(size);
            driver.start_profile(None)?;
            let profile = driver.take_profile();
            drawn?;
            let Fragments { threads, timed, .. } = profile.fragments;
            if timed == threads || timed as f64 >= 0.75 * SAMPLED_THREADS {
                return Ok(Self::of_profile(&profile, size, rates));
            }
            // A small frame has more threads for its pixels, since more of them lie on edges.
            share = (1.25 * share).max(SAMPLED_THREADS / threads as f64);
        }
    }

    fn of_profile(profile: &Profile, size: [u32; 2], rates: Rates) -> Self {
        let Fragments { threads, timed, time, warm_up_clocks, squares, lines_read, lines_written, .. } =
            profile.fragments;
        let (count, clocks) = (timed.max(1) as f64, time.total() as f64);
        let recurring = clocks - warm_up_clocks as f64;
        let scale = threads.max(1) as f64 / count;
        let shading = scale * recurring / f64::from(rates.qpus);
        let cycles = profile.cycles as f64 + shading * (1.0 - 1.0 / scale);
        let [read, written] =
            [lines_read, lines_written].map(|lines| scale * lines as f64 * f64::from(rates.line_bytes));
        let Split { arithmetic, lookups, stalls, memory } = time;
        // Memory's queue hides part of a short sample's misses, and next to none of a frame's.
        let missing = read / rates.read_bytes + written / rates.written_bytes;
        let cycles = if timed < threads { cycles.max(missing) } else { cycles };
        let is_saturated = missing > SATURATED * cycles;
        let kinds = [
            (memory, if is_saturated { "memory bandwidth" } else { "memory latency" }),
            (stalls, "stalls"),
            (lookups, "lookups"),
            (arithmetic, "arithmetic"),
        ];
        let largest = kinds.into_iter().max_by_key(|&(clocks, _)| clocks).map_or("", |(_, name)| name);
        let vertex_clocks = profile.busy_clocks as f64 - clocks;
        let qpu_bound = if vertex_clocks > scale * clocks { "vertices" } else { largest };
        let variance = (count * squares / (clocks * clocks).max(1.0) - 1.0).max(0.0);
        let margin = 2.0 * (variance * PATCH_THREADS / count * (1.0 - 1.0 / scale)).sqrt();
        let traffic = [read, written + PIXEL_BYTES * pixels(size)];
        Self {
            size,
            rates,
            cycles,
            traffic,
            threads: threads as f64,
            qpu_bound,
            sample: Some((timed, threads, margin)),
        }
    }

    /// What is read and written.
    pub fn bytes(&self) -> f64 {
        self.traffic[0] + self.traffic[1]
    }

    /// The time that the QPUs take, and that memory does.
    pub fn qpu_and_memory_milliseconds(&self) -> [f64; 2] {
        let memory = self.traffic[0] / self.rates.read_bytes + self.traffic[1] / self.rates.written_bytes;
        [self.cycles, memory].map(|cycles| cycles / (1e3 * f64::from(self.rates.megahertz)))
    }

    /// The QPUs and memory work side by side, so the slower sets the time.
    pub fn milliseconds(&self) -> f64 {
        let [qpus, memory] = self.qpu_and_memory_milliseconds();
        qpus.max(memory)
    }

    pub fn frames_a_second(&self) -> f64 {
        1e3 / self.milliseconds()
    }

    pub fn bound(&self) -> &'static str {
        let [qpus, memory] = self.qpu_and_memory_milliseconds();
        if memory > qpus { "memory bandwidth" } else { self.qpu_bound }
    }

    /// As `1920x1080`.
    pub fn name(&self) -> String {
        format!("{}x{}", self.size[0], self.size[1])
    }

    /// The two times that might bound it, in words.
    pub fn parts(&self) -> String {
        let [qpus, memory] = self.qpu_and_memory_milliseconds();
        let megabytes = self.bytes() / 1e6;
        format!("{qpus:.2} ms on the QPUs, {memory:.2} ms to move {megabytes:.1} MB")
    }

    /// How far it may be from a run of the whole frame, if it comes from a sample.
    pub(crate) fn error_percent(&self) -> Option<f64> {
        let (.., margin) = self.sample.filter(|(timed, threads, _)| timed < threads)?;
        Some((100.0 * margin).ceil().max(1.0))
    }

    /// The same in words.
    pub(crate) fn error(&self) -> Option<String> {
        let ((timed, threads, _), percent) = self.sample.zip(self.error_percent())?;
        Some(format!("{timed} of {threads} threads timed: sampling error within {percent}%"))
    }
}

impl fmt::Display for FrameTime {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let rate = self.frames_a_second();
        let digits = if rate < 1.0 { 3 } else { usize::from(rate < 100.0) };
        write!(f, "{:.2} ms, {rate:.digits$} frames a second", self.milliseconds())
    }
}

fn pixels([width, height]: [u32; 2]) -> f64 {
    f64::from(width) * f64::from(height)
}
