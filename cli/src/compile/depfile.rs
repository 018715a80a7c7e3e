//! `--depfile`: a rule that make and ninja both read.

use anyhow::{Context, Result};
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

/// Each include also gets an empty rule, so that deleting one does not stop make.
pub fn text(outputs: &[PathBuf], inputs: &[&Path], includes: &[PathBuf]) -> Result<String> {
    let list = |paths: &mut dyn Iterator<Item = &Path>| paths.map(escaped).collect::<Result<Vec<_>>>();
    let outputs = list(&mut outputs.iter().map(PathBuf::as_path))?;
    let includes = list(&mut BTreeSet::from_iter(includes.iter().map(PathBuf::as_path)).into_iter())?;
    let needed = [list(&mut inputs.iter().copied())?, includes.clone()].concat();
    let empty_rules: String = includes.iter().map(|include| format!("{include}:\n")).collect();
    Ok(format!("{}: {}\n{empty_rules}", outputs.join(" "), needed.join(" ")))
}

fn escaped(path: &Path) -> Result<String> {
    let text = path.to_str().filter(|text| !text.contains(|c: char| c.is_control() || c == ';'));
    let text = text.with_context(|| format!("a dependency file cannot name {path:?}"))?;
    Ok(text.replace(' ', "\\ ").replace('#', "\\#").replace(':', "\\:").replace('$', "$$"))
}
