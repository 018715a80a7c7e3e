//! Jobs: what a driver hands the kernel, with the memory it works on and the results it should give.
//!
//! A job is stored as a folder holding `job.json` and the data files that it names.

use alloc::{borrow::ToOwned, collections::BTreeSet, string::String, vec::Vec};

use serde::{Deserialize, Serialize};

use crate::table::Version;
use crate::vc4::job::{Frame, Programs};

const FORMAT: &str = "qpuc-job";
const VERSION: u32 = 1;

/// Steps that run in order, each finishing before the next.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Job {
    format: String,
    version: u32,
    /// The GPU that the job was made for.
    pub target: Version,
    pub steps: Vec<Step>,
}

/// Text that is not a job of a version that we read.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum JobError {
    #[error(transparent)]
    Json(#[from] serde_json::Error),
    #[error("the format is `{format}` version {version}, and only `{FORMAT}` version {VERSION} is supported")]
    Format { format: String, version: u32 },
    #[error("`{0}` is not the name of a file in the job's own folder")]
    FileName(String),
}

impl Job {
    pub fn new(target: Version, steps: Vec<Step>) -> Self {
        Self { format: FORMAT.to_owned(), version: VERSION, target, steps }
    }

    /// Reads the text of a `job.json`.
    pub fn from_json(text: &str) -> Result<Self, JobError> {
        #[derive(Deserialize)]
        struct Header {
            format: String,
            version: u32,
        }
        let text = text.strip_prefix('\u{feff}').unwrap_or(text);
        // The header goes first, so that a newer job is refused for its version and not for a step that is new in it.
        let Header { format, version } = serde_json::from_str(text)?;
        if (format.as_str(), version) != (FORMAT, VERSION) {
            return Err(JobError::Format { format, version });
        }
        let job: Self = serde_json::from_str(text)?;
        let is_plain = |name: &str| !matches!(name, "" | "." | "..") && !name.contains(['/', '\\', ':']);
        match job.steps.iter().filter_map(Step::file).find(|name| !is_plain(name)) {
            Some(name) => Err(JobError::FileName(name.to_owned())),
            None => Ok(job),
        }
    }

    /// The files that the steps take bytes from.
    pub fn input_files(&self) -> BTreeSet<&str> {
        self.steps.iter().filter(|step| !matches!(step, Step::Read { .. })).filter_map(Step::file).collect()
    }

    pub fn to_json(&self) -> String {
        serde_json::to_string(self).expect("a job has only string keys")
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase", deny_unknown_fields)]
#[non_exhaustive]
pub enum Step {
    /// Zero-filled memory appears.
    Map {
        address: u32,
        size: u32,
    },
    /// The CPU stores `size` bytes from `offset` in `file`.
    Write {
        address: u32,
        file: String,
        offset: u32,
        size: u32,
    },
    /// The CPU saves memory as `file`.
    Read {
        address: u32,
        size: u32,
        file: String,
    },
    Csd(Csd),
    Cl(Cl),
    Tfu(Tfu),
    Frame(Frame),
    Programs(Programs),
    Expect(Expect),
}

impl Step {
    fn file(&self) -> Option<&str> {
        match self {
            Self::Write { file, .. } | Self::Read { file, .. } | Self::Expect(Expect { file, .. }) => Some(file),
            Self::Map { .. } | Self::Csd(_) | Self::Cl(_) | Self::Tfu(_) | Self::Frame(_) | Self::Programs(_) => None,
        }
    }
}

/// One piece of work for the GPU. The first three are V3D's, and the others VC4's.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Submit {
    Csd(Csd),
    Cl(Cl),
    Tfu(Tfu),
    Frame(Frame),
    Programs(Programs),
}

/// A compute dispatch, as in the kernel's `drm_v3d_submit_csd`. [`crate::dispatch::Dispatch`] gives `cfg` its meaning.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Csd {
    pub cfg: [u32; 7],
    pub coef: [u32; 4],
}

/// A binning list, which may be empty, and then a render list, as in `drm_v3d_submit_cl`.
///
/// VC4 has the binner's memory in its binning list, so there the last three are 0.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Cl {
    pub bcl_start: u32,
    pub bcl_end: u32,
    pub rcl_start: u32,
    pub rcl_end: u32,
    /// The address of the memory for tile lists.
    pub qma: u32,
    /// The size of the memory for tile lists.
    pub qms: u32,
    /// The address of the binner's per-tile state.
    pub qts: u32,
}

/// Work for the texture formatting unit, as in `drm_v3d_submit_tfu`. Only 7.1 has `ioc`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Tfu {
    pub icfg: u32,
    pub iia: u32,
    pub iis: u32,
    pub ica: u32,
    pub iua: u32,
    pub ioa: u32,
    pub ios: u32,
    pub ioc: u32,
    pub coef: [u32; 4],
}

/// `rows` runs of `size` bytes, `stride` apart in memory, must match those that lie back to back in `file`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Expect {
    pub address: u32,
    pub rows: u32,
    pub stride: u32,
    pub size: u32,
    pub file: String,
    pub offset: u32,
    #[serde(rename = "as")]
    pub element: Element,
    /// Absolute differences, repeating along each row. `None` skips that element.
    pub tolerance: Vec<Option<f64>>,
    /// The line of the script that the job was recorded from.
    pub line: u32,
}

/// How an [`Expect`] reads bytes as numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Element {
    F32,
    F16,
    U32,
    U8,
    /// A byte over 255.
    Unorm8,
}

impl Element {
    /// The size in bytes.
    pub fn size(self) -> usize {
        match self {
            Self::F32 | Self::U32 => 4,
            Self::F16 => 2,
            Self::U8 | Self::Unorm8 => 1,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::{Job, Step, Version};

    /// Never edit this sample: jobs that people have stored look like it.
    const VERSION_1: &str = include_str!("../tests/job-v1.json");

    #[test]
    fn the_frozen_sample_reads_and_writes_back() {
        let job = Job::from_json(VERSION_1).unwrap();
        assert_eq!((job.target, job.steps.len()), (Version::V71, 7));
        assert_eq!(job.steps[0], Step::Map { address: 0x20000, size: 8192 });
        assert_eq!(job.to_json(), VERSION_1.replace('\n', ""));
    }

    #[test]
    fn the_frozen_vc4_sample_reads_and_writes_back() {
        let text = include_str!("../tests/job-v1-vc4.json");
        let job = Job::from_json(text).unwrap();
        assert!(matches!(job.steps[..], [Step::Programs(_), Step::Frame(_)]) && job.target == Version::Vc4);
        assert_eq!(job.to_json(), text.replace('\n', ""));
    }

    #[test]
    fn an_editor_s_marks_change_nothing() {
        let saved = format!("\u{feff}{}", VERSION_1.replace('\n', "\r\n"));
        assert_eq!(Job::from_json(&saved).unwrap(), Job::from_json(VERSION_1).unwrap());
    }

    #[test]
    fn what_is_unknown_is_named() {
        let message = |from, to| Job::from_json(&VERSION_1.replace(from, to)).unwrap_err().to_string();
        assert!(message("\"version\":1", "\"version\":2").contains("`qpuc-job` version 2"));
        assert!(message("\"tfu\"", "\"blit\"").contains("unknown variant `blit`"));
        assert!(message("\"stride\"", "\"pitch\"").contains("unknown field `pitch`"));
        assert!(message("after.bin", "../after.bin").contains("`../after.bin` is not the name of a file"));
    }
}
