//! The file tests: each `.qir` file under `files/` holds a shader, claims about what it becomes, and that text in full.
//! `files/README.md` gives the format.

use qpuc_compiler::{Compiler, Error, Module, Printer, State, Target};
use qpuc_ir::Op;
use qpuc_runner::verify::{Candidate, Finding};
use rayon::prelude::*;
use std::cell::RefCell;
use std::io::Write;
use std::path::{Path, PathBuf};

const FOLDER: &str = "tests/files";
/// The line after which the expected text stands, as comments.
const OUTPUT: &str = ";; output\n";
/// The least share of a shader that the emulator's inputs must reach.
const LEAST_COVERAGE: f64 = 0.9;

#[derive(Default)]
struct FileTest<'a> {
    targets: Vec<Target>,
    state: State,
    /// To run alone, where the file does not ask for a compile.
    passes: Vec<&'a str>,
    print_after: Vec<&'a str>,
    program: Option<&'a str>,
    is_run: bool,
    claims: Vec<Claim<'a>>,
    /// The IR, with its repetitions written out.
    source: String,
}

struct Claim<'a> {
    /// As the file has it.
    line: &'a str,
    /// `None` for every target.
    target: Option<Target>,
    kind: Kind,
    text: &'a str,
}

enum Kind {
    Somewhere,
    Times(usize),
    InOrder,
    InOneLine,
    InNoLine,
}

impl Claim<'_> {
    fn holds(&self, output: &str) -> bool {
        match self.kind {
            Kind::Somewhere => output.contains(self.text),
            Kind::Times(count) => output.matches(self.text).count() == count,
            Kind::InOrder => has_in_order(output, self.text),
            Kind::InOneLine => output.lines().any(|line| has_in_order(line, self.text)),
            Kind::InNoLine => !output.lines().any(|line| has_in_order(line, self.text)),
        }
    }
}

/// The names in a list, which may have commas as on the command line.
fn names(list: &str) -> Vec<&str> {
    list.split([' ', ',']).filter(|name| !name.is_empty()).collect()
}

fn has_in_order(text: &str, parts: &str) -> bool {
    parts.split(" ... ").try_fold(text, |rest, part| Some(rest.split_once(part)?.1)).is_some()
}

impl<'a> FileTest<'a> {
    fn parse(input: &'a str) -> Result<Self, String> {
        let mut test = Self { is_run: true, ..Self::default() };
        for line in input.lines() {
            match line.trim_start().strip_prefix(";;") {
                Some(directive) => test.obey(directive.trim()).map_err(|error| format!("`{line}`: {error}"))?,
                None => test.source += line,
            }
            test.source.push('\n');
        }
        let has_claim = |&target: &Target| test.claims.iter().any(|claim| claim.target.is_none_or(|own| own == target));
        if !input.starts_with("; ") || test.targets.is_empty() || !test.targets.iter().all(has_claim) {
            return Err("a file needs a sentence first, `;; targets:`, and an `expect` or `forbid` for each".into());
        }
        if test.claims.iter().any(|claim| claim.target.is_some_and(|target| !test.targets.contains(&target))) {
            return Err("a claim is about a target that the file does not list".into());
        }
        if test.passes.is_empty() == test.print_after.is_empty() {
            return Err("a file needs either `;; print-after:` or `;; passes:`".into());
        }
        Ok(test)
    }

    fn obey(&mut self, line: &'a str) -> Result<(), Box<dyn std::error::Error>> {
        let (key, text) = line.split_once(": ").ok_or("a directive is `;; KEY: TEXT`")?;
        let words = Vec::from_iter(key.split_whitespace());
        let (target, words) = match &words[..] {
            ["on", target, rest @ ..] => (Some(target.parse()?), rest),
            all => (None, all),
        };
        let mut claim = |kind| self.claims.push(Claim { line, target, kind, text });
        match words {
            ["expect"] => claim(Kind::Somewhere),
            ["expect", "in", "order"] => claim(Kind::InOrder),
            ["expect", "in", "one", "line"] => claim(Kind::InOneLine),
            ["expect", count] => claim(Kind::Times(count.parse()?)),
            ["forbid"] => claim(Kind::Times(0)),
            ["forbid", "in", "one", "line"] => claim(Kind::InNoLine),
            _ if target.is_some() => return Err("only a claim can be for one target".into()),
            ["targets"] => self.targets = text.split_whitespace().map(str::parse).collect::<Result<_, _>>()?,
            ["state"] => self.state = serde_json::from_str(text).map_err(|error| error.to_string())?,
            ["passes"] => self.passes = names(text),
            ["print-after"] => self.print_after = names(text),
            ["program"] => self.program = Some(text),
            ["not", "run"] => self.is_run = false,
            ["repeat", count] => self.source += &repeated(count.parse()?, text),
            _ => return Err("there is no such directive".into()),
        }
        Ok(())
    }

    /// What the file's shaders become on all its targets, once the claims and the emulator have agreed.
    fn check(&self) -> Result<String, String> {
        let modules = Module::split_text(&self.source).into_iter().map(|text| Module::from_text(&text));
        let modules = modules.collect::<Result<Vec<_>, _>>().map_err(|error| error.to_string())?;
        let mut outputs = String::new();
        for &target in &self.targets {
            let claims = Vec::from_iter(self.claims.iter().filter(|claim| claim.target.is_none_or(|it| it == target)));
            let mut results = modules.clone();
            let output = match self.output(target, &mut results) {
                Ok(output) => self.run(target, &modules, &results).map(|()| output)?,
                Err(error) if claims.iter().any(|claim| claim.text.starts_with("refused")) => {
                    format!("refused: {error}\n")
                }
                Err(error) => return Err(format!("on {target}: {error}")),
            };
            if let Some(claim) = claims.iter().find(|claim| !claim.holds(&output)) {
                let found = match claim.kind {
                    Kind::Times(_) => format!(", which has that text {} times", output.matches(claim.text).count()),
                    _ => String::new(),
                };
                return Err(format!("on {target}, `{}` does not hold of this{found}:\n{output}", claim.line));
            }
            outputs += &format!("\n######## {target}\n{output}");
        }
        Ok(outputs)
    }

    /// Passes that are run alone leave their results in the modules.
    fn output(&self, target: Target, modules: &mut [Module]) -> Result<String, Error> {
        let compiler = Compiler::new(target).with_state(self.state.clone()).with_checks(true);
        if !self.passes.is_empty() {
            for module in modules.iter_mut() {
                self.passes.iter().try_for_each(|pass| compiler.run_pass(module, pass))?;
            }
            return Ok(modules.iter().map(Module::to_string).collect());
        }
        let output = RefCell::new(String::new());
        let print = |listing: &str| listing.lines().for_each(|line| *output.borrow_mut() += &uncommented(line));
        let pipeline =
            compiler.compile_printing(modules.to_vec(), &Printer::new(&self.print_after, self.program, &print)?)?;
        for program in pipeline.programs() {
            let (stage, threads, counts) = (program.stage(), program.threads(), program.statistics());
            if self.program.is_none_or(|wanted| wanted == stage.to_string()) {
                let (instructions, spills, fills) = (counts.instructions, counts.spills, counts.fills);
                print(&format!("{stage}: threads={threads} instructions={instructions} spills={spills} fills={fills}"));
            }
        }
        Ok(output.take())
    }

    /// The text pins a shader's quality, and running it pins its meaning.
    fn run(&self, target: Target, inputs: &[Module], results: &[Module]) -> Result<(), String> {
        for (input, result) in inputs.iter().zip(results).filter(|_| self.is_run) {
            // Lowered IR cannot be compiled again, so only the whole pipeline can show what it means.
            let is_lowered = result.shader().main.any(|op| matches!(op, Op::Machine(_)));
            let candidate = Candidate::new(input, if is_lowered { input } else { result }, target);
            let report = candidate.and_then(|it| it.verify(1)).map_err(|error| format!("on {target}: {error}"))?;
            if let Finding::Differs(reason) | Finding::Undecided(reason) = report.finding {
                return Err(format!("on {target}, running it fails: {reason}"));
            }
            if report.coverage <= LEAST_COVERAGE {
                return Err(format!("on {target}, running it reaches only {:.0}% of it", 100.0 * report.coverage));
            }
        }
        Ok(())
    }
}

/// The expected text is all comments, so the printer's own need no mark.
fn uncommented(line: &str) -> String {
    format!("{}\n", line.strip_prefix("; ").unwrap_or(line))
}

/// The lines between the bars, for each number below `count`. `#` is the number, and `#+` the next, round the end.
fn repeated(count: usize, lines: &str) -> String {
    let one = |n: usize| lines.replace("#+", &((n + 1) % count).to_string()).replace('#', &n.to_string());
    Vec::from_iter((0..count).map(one)).join("\n").replace(" | ", "\n")
}

/// The file as it should be: what stands above its output, and then a fresh output.
fn refreshed(text: &str) -> Result<String, String> {
    let input = text.split_once(OUTPUT).map_or(text, |(input, _)| input);
    let output = FileTest::parse(input)?.check()?;
    let comments: String = output.lines().map(|line| format!("; {line}").trim_end().to_owned() + "\n").collect();
    Ok(format!("{}\n\n{OUTPUT}{comments}", input.trim_end()))
}

fn find_tests(folder: &Path, found: &mut Vec<PathBuf>) {
    for entry in folder.read_dir().unwrap() {
        let path = entry.unwrap().path();
        if path.is_dir() {
            find_tests(&path, found);
        } else if path.extension().is_some_and(|extension| extension == "qir") {
            found.push(path);
        }
    }
}

#[test]
fn each_file_shows_what_it_claims() {
    let (mut paths, filter) = (Vec::new(), std::env::var("FILE_TEST").unwrap_or_default());
    find_tests(Path::new(FOLDER), &mut paths);
    paths.retain(|path| path.to_string_lossy().contains(&filter));
    paths.sort();
    assert!(!paths.is_empty(), "no file's path contains `{filter}`");
    let results: Vec<_> = paths.par_iter().map(|path| refreshed(&std::fs::read_to_string(path).unwrap())).collect();

    let (mut mint, mut failures) = (goldenfile::Mint::new("."), String::new());
    for (path, result) in paths.iter().zip(results) {
        match result {
            Ok(text) => mint.new_goldenfile(path).unwrap().write_all(text.as_bytes()).unwrap(),
            Err(failure) => failures += &format!("{}: {failure}\n", path.display()),
        }
    }
    // A file whose claim has failed is never rewritten. The others are compared, or updated, as the mint is dropped.
    eprint!("{failures}");
    drop(mint);
    assert!(failures.is_empty(), "the files above do not show what they claim");
}

#[test]
fn a_false_or_missing_claim_fails_whatever_the_output_says() {
    let file = |claim: &str| {
        let header = "; Nothing happens.\n;; targets: v3d71\n;; print-after: select\n;; not run: it has no result";
        refreshed(&format!("{header}\n{claim}\nqir 1\nstage compute\nmain\nreturn\n{OUTPUT}; ldtmu\n"))
    };
    let fresh = file(";; expect in order: block0 ... end").unwrap();
    assert!(!fresh.contains("ldtmu") && refreshed(&fresh).unwrap() == fresh, "{fresh}");
    for claim in ["expect: ldtmu", "forbid: end", "expect 2: block0", "expect in order: end ... block0"] {
        assert!(file(&format!(";; {claim}")).unwrap_err().contains("does not hold"), "{claim}");
    }
    assert!(file(";; expect in one line: block0 ... end").unwrap_err().contains("does not hold"));
    assert!(file(";; forbid in one line: cs ... threads").unwrap_err().contains("does not hold"));
    assert!(file("").unwrap_err().contains("`expect` or `forbid`"));
    assert!(file(";; expects: end").unwrap_err().contains("no such directive"));
}

#[test]
fn what_a_pass_makes_is_what_is_run() {
    let text = |sum: &str| {
        format!(
            "; A sum.\n;; targets: v3d71\n;; passes: inline, remove_dead\n;; expect: store\nqir 1\nstage compute
            descriptor @data storage_buffer binding=0\nmain\n%data = resource @data, 0\n%sum = {sum}
            store.ssbo %sum, %data, 0\nreturn\n"
        )
    };
    let file = text("iadd 12, 10");
    let [right, wrong] = [&file, &text("xor 12, 10")].map(|text| [Module::from_text(text).unwrap()]);
    let test = FileTest::parse(&file).unwrap();
    assert_eq!(test.run(Target::V3d71, &right, &right), Ok(()));
    assert!(test.run(Target::V3d71, &right, &wrong).unwrap_err().contains("running it fails"));
}
