//! `--depfile`: a rule that make and ninja both read.

use anyhow::{Context, Result};
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

/// Each include also gets an empty rule, so that deleting one does not stop make.
pub fn text(outputs: &[PathBuf], inputs: &[&Path], includes: &[PathBuf]) -> Result<String> {
    let includes = BTreeSet::from_iter(includes.iter().map(PathBuf::as_path));
    let outputs = outputs.iter().map(|path| target(path)).collect::<Result<Vec<_>>>()?;
    let needed = inputs.iter().chain(&includes).map(|path| prerequisite(path)).collect::<Result<Vec<_>>>()?;
    // make takes `a: b=c` for an assignment unless a word comes first. To make and to ninja, this word is nothing.
    let filler = if needed.first().is_some_and(|first| first.contains('=')) { "$^ " } else { "" };
    let empty_rules = includes.iter().map(|include| Ok(target(include)? + ":\n")).collect::<Result<String>>()?;
    Ok(format!("{}: {filler}{}\n{empty_rules}", outputs.join(" "), needed.join(" ")))
}

/// No backslash hides `=` from make, but a function's result comes too late to be taken for an assignment.
fn target(path: &Path) -> Result<String> {
    Ok(escaped(path)?.replace('%', "\\%").replace('=', "$(strip =)"))
}

fn prerequisite(path: &Path) -> Result<String> {
    Ok(escaped(path)?.replace('|', "\\|"))
}

fn escaped(path: &Path) -> Result<String> {
    let escapes_more = |text: &str| {
        text.split('\\').skip(1).any(|rest| rest.is_empty() || rest.starts_with([' ', '#', ':', '|', '%']))
    };
    let text = path.to_str().filter(|text| !text.contains(|c: char| c.is_control() || c == ';') && !escapes_more(text));
    let text = text.with_context(|| format!("a dependency file cannot name {path:?}"))?;
    Ok(text.replace(' ', "\\ ").replace('#', "\\#").replace(':', "\\:").replace('$', "$$"))
}
