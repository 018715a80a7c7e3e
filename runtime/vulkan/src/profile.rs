//! `QPUC_PROFILE`: each pipeline's profile, as a web page and as text.

use crate::error::say;
use crate::pipeline::{Shader, ShaderModule, file_name, save};
use qpuc_compiler::Stage;
use qpuc_driver::Driver;
use qpuc_profile::{Report, Source, keep_main_file_lines};
use std::collections::{BTreeSet, HashMap};
use std::path::PathBuf;
use std::sync::{Arc, Mutex};

pub struct Profiles {
    folder: PathBuf,
    /// By the pipeline's name.
    sources: Mutex<HashMap<String, Vec<(Stage, Source)>>>,
}

impl Profiles {
    pub fn new(folder: PathBuf) -> Self {
        Self { folder, sources: Mutex::default() }
    }

    /// Keeps what a pipeline's modules hold of their source. Gives the shaders to compile, whose lines are that text's.
    pub fn note(&self, name: &str, shaders: &[Shader]) -> Vec<Shader> {
        let module = |shader: &Shader| Arc::new(ShaderModule(keep_main_file_lines(&shader.module.0)));
        let shaders = Vec::from_iter(shaders.iter().map(|shader| Shader { module: module(shader), ..shader.clone() }));
        let source = |shader: &Shader| (shader.stage, Source::of_spirv(&shader.module.0, &file_name(name, shader)));
        self.sources.lock().unwrap().insert(name.into(), shaders.iter().map(source).collect());
        shaders
    }

    /// The driver's own pipelines, which copy and clear, get no files.
    pub fn write(&self, driver: &Driver) {
        let (profile, sources) = (driver.take_profile(), self.sources.lock().unwrap());
        let names = profile.programs.keys().map(|(name, _)| name).filter(|&name| sources.contains_key(name));
        let names = BTreeSet::from_iter(names);
        for &name in &names {
            let report = Report::new(name, driver, &profile, |own, stage| {
                let known = sources[name].iter().find(|(own, _)| *own == stage.source());
                let added = || Source { name: "added by the compiler".into(), text: None };
                (own == name).then(|| known.map_or_else(added, |(_, source)| source.clone()))
            });
            for (extension, contents) in [("html", report.to_html()), ("txt", report.to_text())] {
                save("QPUC_PROFILE", &self.folder, &format!("{name}.profile.{extension}"), contents.as_bytes());
            }
        }
        say(format_args!("QPUC_PROFILE: pipelines profiled in {}: {}", self.folder.display(), names.len()));
    }
}
