//! `--spec`: the values of specialisation constants, and of WGSL's overrides.

use super::output;
use anyhow::{Context, Result, bail, ensure};
use qpuc_spirv::SpecConstant;

#[derive(Clone, clap::Args)]
pub struct Constants {
    /// Set a specialisation constant or an override: an integer, 0x and its bits, true, false, or a 32-bit float with a point
    #[arg(long, alias = "specialize", value_name = "ID|NAME=VALUE", value_parser = Given::parse)]
    spec: Vec<Given>,
}

#[derive(Clone, Debug, PartialEq)]
struct Given {
    /// An id, or a name.
    key: String,
    bits: u64,
    written: Written,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Written {
    Bits,
    Integer,
    Float,
}

impl Constants {
    pub fn is_empty(&self) -> bool {
        self.spec.is_empty()
    }

    /// The compiler takes only bits, so a value that is written for another type would silently become another number.
    pub fn bits(&self, constant: &SpecConstant) -> Result<Option<u64>> {
        let Some(given) = self.spec.iter().rfind(|given| given.is_for(constant)) else { return Ok(None) };
        let (Given { key, bits: value, written }, bits) = (given, constant.bits);
        let fits = !(1..64).contains(&bits) || value >> bits == 0 || (*value as i64) >> (bits - 1) == -1;
        match (written, constant.is_float) {
            (Written::Integer | Written::Float, true) if bits != 32 && *value != 0 => {
                bail!("--spec {key}: the constant is a {bits}-bit float; give 0x and its bits")
            }
            // After an id, as in Vulkan's lists, an integer might be meant as a float's bits.
            (Written::Integer, true) if key == &constant.name => Ok(Some((*value as i64 as f32).to_bits().into())),
            (Written::Integer, true) if *value != 0 => {
                bail!("--spec {key}: the constant is a float; write it with a point")
            }
            (Written::Float, false) => bail!("--spec {key}: the constant is an integer; write it without a point"),
            _ if !fits => bail!("--spec {key}: the value does not fit the constant's {bits} bits"),
            _ => Ok(Some(*value)),
        }
    }

    /// A name that no shader declares is an error. An id is only warned of, since Vulkan lets one list serve many shaders.
    pub fn check_declared(&self, declared: &[SpecConstant], files: &str) -> Result<()> {
        for Given { key, .. } in self.spec.iter().filter(|given| !declared.iter().any(|it| given.is_for(it))) {
            let mut known = Vec::from_iter(declared.iter().map(|constant| match (constant.id, &constant.name[..]) {
                (Some(id), "") => id.to_string(),
                (Some(id), name) => format!("{name} ({id})"),
                (None, name) => name.into(),
            }));
            known.sort();
            known.dedup();
            let known = if known.is_empty() { "none".into() } else { known.join(", ") };
            let message = format!("{files}: --spec {key}: the source has no such constant; it has {known}");
            ensure!(key.parse::<u32>().is_ok(), message);
            output::note(format_args!("warning: {message}"));
        }
        Ok(())
    }
}

impl Given {
    fn parse(text: &str) -> Result<Self> {
        let pair = text.split_once('=').filter(|(key, _)| !key.is_empty());
        let (key, value) = pair.context("expected ID=VALUE or NAME=VALUE")?;
        let (bits, written) = match (value, value.strip_prefix("0x")) {
            ("true", _) => (1, Written::Integer),
            ("false", _) => (0, Written::Integer),
            (_, Some(digits)) => (u64::from_str_radix(digits, 16)?, Written::Bits),
            _ if value.contains(['.', 'e']) => (u64::from(value.parse::<f32>()?.to_bits()), Written::Float),
            _ if value.starts_with('-') => (value.parse::<i64>()? as u64, Written::Integer),
            _ => (value.parse::<u64>()?, Written::Integer),
        };
        Ok(Self { key: key.into(), bits, written })
    }

    fn is_for(&self, constant: &SpecConstant) -> bool {
        self.key.parse().map_or(self.key == constant.name, |id| Some(id) == constant.id)
    }
}

#[cfg(test)]
mod tests {
    use super::Given;

    #[test]
    fn values_become_bits() {
        for (text, bits) in [("3=7", 7), ("3=-1", u64::MAX), ("3=0x10", 16), ("3=true", 1), ("3=1.0", 0x3f80_0000)] {
            assert_eq!(Given::parse(text).unwrap().bits, bits);
        }
        assert!(["3", "=1", "3=", "3=one"].into_iter().all(|text| Given::parse(text).is_err()));
    }
}
