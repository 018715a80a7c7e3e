//! RetroArch's `#pragma parameter NAME "Description" DEFAULT MINIMUM MAXIMUM STEP`.

/// A uniform that the host lets its user adjust.
#[derive(Clone, Debug, PartialEq)]
pub struct Parameter {
    pub name: String,
    pub default: f32,
}

/// RetroArch reads these line by line, so one counts even inside a block comment or a branch that is not taken.
pub fn declared(text: &str) -> impl Iterator<Item = Parameter> {
    text.lines().filter_map(|line| {
        let rest = line.trim_start().strip_prefix("#pragma")?.trim_start().strip_prefix("parameter")?;
        let mut parts = rest.splitn(3, '"');
        let (name, numbers) = (parts.next()?.trim(), parts.nth(1)?);
        let default = numbers.split_whitespace().next()?.trim_end_matches(['f', ',']).parse().ok()?;
        Some(Parameter { name: name.into(), default })
    })
}
