//! The line `# qpuc targets: pi4 pi5`. It is a comment, so that other readers of the format pass over it.

use super::error::{Error, Result};
use qpuc_compiler::Target;

/// The targets that the script's lines name, or all if it has no such line.
pub(super) fn stated(text: &str) -> Result<Vec<Target>> {
    let mut named = Vec::new();
    for (number, line) in (1..).zip(text.trim_start_matches('\u{feff}').lines()) {
        let comment = line.trim_start().strip_prefix('#').unwrap_or_default();
        let Some(list) = comment.trim_start().strip_prefix("qpuc targets:") else { continue };
        let names = Vec::from_iter(list.split([' ', '\t', ',']).filter(|name| !name.is_empty()));
        if names.is_empty() {
            return Err(Error::stopped("`qpuc targets:` names no target").at(number));
        }
        for name in names {
            named.push(name.parse::<Target>().map_err(|error| Error::stopped(error).at(number))?);
        }
    }
    Ok(Target::ALL.iter().copied().filter(|target| named.is_empty() || named.contains(target)).collect())
}
