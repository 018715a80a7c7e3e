//! What `QPUC_TIMES` and `QPUC_PROFILE` ask for, given when its device is destroyed or the program ends.

use crate::error::{Result, say};
use crate::profile::Profiles;
use crate::settings::Settings;
use qpuc_driver::Driver;
use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::fmt::Write;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, Once};
use std::time::Duration;

/// Many programs end without destroying their device.
static UNREPORTED: Mutex<BTreeMap<u64, Owed>> = Mutex::new(BTreeMap::new());

struct Owed {
    driver: Driver,
    times: bool,
    profiles: Option<Arc<Profiles>>,
}

impl Owed {
    fn give(&self) {
        if self.times {
            print_times(&self.driver);
        }
        self.profiles.iter().for_each(|profiles| profiles.write(&self.driver));
    }
}

/// One device's.
pub struct Reports {
    number: u64,
    pub profiles: Option<Arc<Profiles>>,
}

impl Reports {
    pub fn start(driver: &Driver, settings: &Settings) -> Result<Self> {
        static NEXT: AtomicU64 = AtomicU64::new(0);
        static HOOK: Once = Once::new();
        let (times, profiles) = (settings.times, settings.profile.clone().map(Profiles::new).map(Arc::new));
        if times {
            driver.count_usage();
        }
        if profiles.is_some() {
            driver.start_profile(None)?;
        }
        let number = NEXT.fetch_add(1, Ordering::Relaxed);
        if times || profiles.is_some() {
            HOOK.call_once(crate::entry::report_at_exit);
            let owed = Owed { driver: driver.clone(), times, profiles: profiles.clone() };
            UNREPORTED.lock().unwrap().insert(number, owed);
        }
        Ok(Self { number, profiles })
    }
}

impl Drop for Reports {
    fn drop(&mut self) {
        let owed = UNREPORTED.lock().unwrap().remove(&self.number);
        owed.iter().for_each(Owed::give);
    }
}

pub fn report_all() {
    let owed = std::mem::take(&mut *UNREPORTED.lock().unwrap());
    owed.values().for_each(Owed::give);
}

fn print_times(driver: &Driver) {
    let mut usage = driver.usage();
    usage.sort_by_key(|usage| Reverse(usage.time));
    let total: Duration = usage.iter().map(|usage| usage.time).sum();
    let mut table = format!("modelled time on {}\n", driver.target());
    let mut row = |time: Duration, jobs: u64, issued: u64, name: &str| {
        let (milliseconds, share) =
            (1e3 * time.as_secs_f64(), 100.0 * time.div_duration_f64(total.max(Duration::from_nanos(1))));
        let _ = writeln!(table, "{milliseconds:12.3} ms {share:5.1}% {jobs:8} jobs {issued:13} instructions  {name}");
    };
    usage.iter().for_each(|usage| row(usage.time, usage.jobs, usage.counters.issued, &usage.name));
    row(total, usage.iter().map(|it| it.jobs).sum(), usage.iter().map(|it| it.counters.issued).sum(), "in all");
    say(table.trim_end());
}
