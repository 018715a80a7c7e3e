//! A table of programs for a checker: on each line, what it must find, its options, and the program.

use std::collections::BTreeSet;

pub struct Cases(pub &'static str);

impl Cases {
    fn rows(&self) -> impl Iterator<Item = [&'static str; 3]> {
        let lines = self.0.lines().filter(|line| !line.is_empty() && !line.starts_with('#'));
        lines.map(|line| line.splitn(3, " / ").map(str::trim).collect::<Vec<_>>().try_into().unwrap())
    }

    /// `violations` takes the options and the program.
    pub fn assert_found_by(&self, violations: fn(&str, &str) -> Vec<String>) {
        let mismatch = |[expected, options, program]: [&str; 3]| {
            let found = violations(options, program).join(" ");
            (found != expected.replace("sound", "")).then(|| format!("{program}\n  expected {expected}, found {found}"))
        };
        let mismatches: Vec<_> = self.rows().filter_map(mismatch).collect();
        assert!(mismatches.is_empty(), "{}", mismatches.join("\n"));
    }

    pub fn assert_cover(&self, rules: impl Iterator<Item = &'static str>, manual: &str) {
        let shown: BTreeSet<_> = self.rows().flat_map(|[expected, ..]| expected.split([' ', '@'])).collect();
        let manual = std::fs::read_to_string(manual).unwrap();
        for rule in rules {
            assert!(shown.contains(rule), "no program breaks {rule}");
            assert!(manual.contains(&format!("| {rule} |")), "the manual lacks {rule}");
        }
    }
}
