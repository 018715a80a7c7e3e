//! What the emulator has spent on each instruction of each program.

use crate::{Driver, Error, Resident, lock};
use qpuc_compiler::{Program, ProgramStage};
use qpuc_emu::{Cost, Fragments, PixelCosts, Sample};
use std::collections::{BTreeMap, BTreeSet};

/// The jobs since a profile was started or last taken.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Profile {
    /// By the name of their [`Resident`], and by stage.
    pub programs: BTreeMap<(String, ProgramStage), ProgramProfile>,
    /// How many jobs there were.
    pub jobs: u64,
    /// Their modelled cycles, which the times of all instructions add up to.
    pub cycles: u64,
    /// The clocks in which a QPU had a thread, summed over the QPUs.
    pub busy_clocks: u64,
    /// Those of all the jobs.
    pub fragments: Fragments,
}

/// One program's part of a [`Profile`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct ProgramProfile {
    /// What ran.
    pub program: Program,
    /// By instruction. A job's cycles are shared out by how long each instruction held a QPU.
    pub costs: Vec<Cost>,
    /// For a fragment program, the clocks of one QPU that went to each pixel.
    pub pixels: PixelCosts,
    /// How many jobs it was in.
    pub jobs: u64,
}

impl Driver {
    /// Starts keeping a profile, which only the emulator can. With a `sample`, draws shade only part of their pixels.
    pub fn start_profile(&self, sample: Option<Sample>) -> Result<(), Error> {
        let emulator = self.device.as_emulator().ok_or_else(|| Error::Invalid("only the emulator can profile".into()));
        emulator.map(|emulator| lock(&emulator.gpu).start_profile(sample))
    }

    /// The profile so far. The next one starts empty.
    pub fn take_profile(&self) -> Profile {
        self.device.as_emulator().map(|emulator| std::mem::take(&mut *lock(&emulator.profile))).unwrap_or_default()
    }

    /// Takes in the job that has just run these pipelines, if a profile is being kept.
    pub(crate) fn add_to_profile(&self, pipelines: &[Resident], cycles: u64) {
        let Some(emulator) = self.device.as_emulator() else { return };
        let Some(job) = lock(&emulator.gpu).take_profile() else { return };
        let busy: u64 = job.instructions.values().map(|cost| cost.time.total()).sum();
        let mut profile = lock(&emulator.profile);
        profile.jobs += 1;
        profile.cycles += cycles;
        profile.busy_clocks += busy;
        profile.fragments += job.fragments;
        // Rounding the running sum, and not each part, makes the parts add up.
        let (mut clocks_so_far, mut cycles_so_far) = (0, 0);
        let mut share = |clocks: u64| {
            clocks_so_far += u128::from(clocks);
            let reached = (clocks_so_far * u128::from(cycles) / u128::from(busy.max(1))) as u64;
            reached - std::mem::replace(&mut cycles_so_far, reached)
        };
        let mut seen = BTreeSet::new();
        for resident in pipelines.iter().flat_map(Resident::programs).filter(|it| seen.insert(it.code().start)) {
            let (program, code) = (resident.program, resident.code());
            let own = profile.programs.entry((resident.owner.name().into(), program.stage())).or_insert_with(|| {
                let costs = vec![Cost::default(); program.code().len()];
                ProgramProfile { program: program.clone(), costs, pixels: PixelCosts::default(), jobs: 0 }
            });
            own.jobs += 1;
            job.pixels.get(&code.start).inspect(|pixels| own.pixels.add(pixels));
            for (address, cost) in job.instructions.range(code.clone()) {
                // Pipelines that share a name are taken to be the same, and one that is not must do no harm.
                let index = ((address - code.start) as usize / size_of::<u64>()).min(own.costs.len() - 1);
                own.costs[index] += Cost { time: cost.time.map(&mut share), ..*cost };
            }
        }
    }
}
