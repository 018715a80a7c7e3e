//! `--profile` and `--frame`.

use crate::support::shader::Origin;
use crate::support::{files, input, output};
use anyhow::{Context, Result, ensure};
use qpuc_compiler::ProgramStage;
use qpuc_driver::Driver;
use qpuc_profile::{FrameTime, Report, Source};
use serde_json::{Map, Value};
use std::path::{Path, PathBuf};

/// The most pixels each way of a frame that is only estimated.
const LARGEST_FRAME: u32 = 16384;

#[derive(clap::Args)]
#[command(next_help_heading = "Profiling")]
pub struct ProfileArgs {
    /// Print the source lines that take the most modelled cycles. With a file, also write them all as a web page
    #[arg(long, value_name = "FILE.html", value_parser = parse_page)]
    profile: Option<Option<PathBuf>>,
    /// Estimate the modelled time of the same picture at this size
    #[arg(long, value_name = "WxH", value_parser = parse_frame)]
    frame: Option<[u32; 2]>,
}

pub fn parse_frame(text: &str) -> Result<[u32; 2]> {
    let size = text.split_once('x').and_then(|(width, height)| Some([width.parse().ok()?, height.parse().ok()?]));
    let size: [u32; 2] = size.context("expected WIDTHxHEIGHT, such as 1920x1080")?;
    let fits = size.iter().all(|side| (1..=LARGEST_FRAME).contains(side));
    ensure!(fits, "a frame has from 1 to {LARGEST_FRAME} pixels each way");
    Ok(size)
}

/// A shader that follows a bare `--profile` must not be taken for the page, and overwritten.
fn parse_page(text: &str) -> Result<PathBuf> {
    let is_page = matches!(input::extension(Path::new(text)).as_str(), "html" | "htm");
    ensure!(is_page, "a page's name ends in .html; for no page, put the shaders before --profile");
    Ok(text.into())
}

/// What a run drew, and a way to draw it again at another size.
pub struct Drawn<'a> {
    pub size: [u32; 2],
    pub png: Vec<u8>,
    /// The frame's first row is the PNG's last.
    pub starts_at_bottom: bool,
    pub again: &'a dyn Fn([u32; 2]) -> Result<()>,
}

/// What to print, as text and as fields of the run's JSON.
#[derive(Default)]
pub struct Findings {
    pub text: String,
    pub json: Map<String, Value>,
}

impl Findings {
    /// The text goes to standard error if a file has gone to standard output.
    pub fn print(&self, streams_file: bool) -> Result<()> {
        if !streams_file {
            return output::print(&self.text);
        }
        self.text.lines().for_each(output::note);
        Ok(())
    }
}

impl ProfileArgs {
    pub fn is_wanted(&self) -> bool {
        self.profile.is_some() || self.frame.is_some()
    }

    /// Comes before the driver's first job.
    pub fn start(&self, driver: &Driver, draws: bool) -> Result<()> {
        ensure!(
            draws || self.frame.is_none(),
            "--frame needs a draw; for a compute shader, use `qpuc compile --frame`"
        );
        if self.is_wanted() {
            driver.start_profile(None)?;
        }
        Ok(())
    }

    /// Writes the page. This comes after the run's results have been read, since an estimate runs the shaders again.
    pub fn finish(
        &self,
        driver: &Driver,
        title: &str,
        origins: &[Origin],
        drawn: Option<Drawn<'_>>,
    ) -> Result<Findings> {
        let (profile, mut findings) = (driver.take_profile(), Findings::default());
        let estimate =
            |(frame, drawn): (_, &Drawn<'_>)| FrameTime::of_run(driver, (&profile, drawn.size), frame, drawn.again);
        let frame = self.frame.zip(drawn.as_ref()).map(estimate).transpose().context("--frame")?;
        if let Some(frame) = &frame {
            findings.json.insert("frame".into(), frame.to_json());
            findings.text = frame.to_text();
        }
        let Some(page) = &self.profile else { return Ok(findings) };
        let mut report = Report::new(title, driver, &profile, |name, stage| Some(source(origins, title, name, stage)));
        (report.frame, report.picture) = (frame, drawn.as_ref().map(|drawn| (drawn.size, &drawn.png[..])));
        report.starts_at_bottom = drawn.as_ref().is_some_and(|drawn| drawn.starts_at_bottom);
        findings.json.insert("profile".into(), report.to_json());
        findings.text = report.to_text();
        if let Some(path) = page {
            files::write(&[(path, report.to_html())])?;
        }
        Ok(findings)
    }
}

/// Of the pipelines, only the driver's own have a `name`.
fn source(origins: &[Origin], title: &str, name: &str, stage: ProgramStage) -> Source {
    match origins.iter().find(|origin| name.is_empty() && origin.stage == stage.source()) {
        Some(Origin { name, text: None, spirv: Some(bytes), .. }) => {
            Source::of_spirv(&Vec::from_iter(bytes.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word))), name)
        }
        Some(origin) => Source { name: origin.name.clone(), text: origin.text.clone() },
        None if !name.is_empty() => Source { name: name.into(), text: None },
        None if origins.is_empty() => Source { name: title.into(), text: None },
        None => Source { name: "(added by qpuc)".into(), text: None },
    }
}
