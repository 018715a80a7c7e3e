//! Seeded random programs, with nested and divergent control flow, local arrays and memory traffic.

use crate::{assert_same_results, run_passes};
use fastrand::Rng;
use std::fmt::Write;

const HEADER: &str = "qir 1
stage compute
workgroup_size 16 1 1
descriptor @data storage_buffer binding=0
descriptor @table uniform_buffer binding=1
variable @scalars local [4]u32
initializer 1 2 3 4
variable @array local [4]u32
initializer 5 6 7 8
main
%data = resource @data, 0
%table = resource @table, 0
%id = system.local_invocation_index
%at = shl %id, 7
%n = load.push 0
%scalars = var @scalars
%array = var @array
";

struct Generator {
    rng: Rng,
    text: String,
    names: usize,
    words: Vec<String>,
    /// The constructs that a jump may leave.
    targets: Vec<String>,
    fuel: u32,
}

impl Generator {
    fn line(&mut self, text: &str) {
        writeln!(self.text, "{text}").unwrap();
    }

    fn value(&mut self, text: &str) -> String {
        self.names += 1;
        self.line(&format!("%v{} = {text}", self.names));
        format!("%v{}", self.names)
    }

    fn pick<'a>(&mut self, choices: &'a str) -> &'a str {
        self.rng.choice(Vec::from_iter(choices.split(' '))).unwrap()
    }

    fn word(&mut self) -> String {
        match self.rng.u8(..8) {
            0 | 1 => self.rng.u32(..6).to_string(),
            2 | 3 => {
                let pointer = self.pointer();
                self.value(&format!("load_var {pointer}"))
            }
            _ => self.words[self.rng.usize(..self.words.len()).max(self.rng.usize(..self.words.len()))].clone(),
        }
    }

    fn masked(&mut self, mask: u32) -> String {
        let word = self.word();
        self.value(&format!("and {word}, {mask}"))
    }

    fn pointer(&mut self) -> String {
        let (array, index) = match self.rng.u8(..6) {
            0 => ("%array", self.masked(3)),
            _ => ("%scalars", self.rng.u8(..4).to_string()),
        };
        self.value(&format!("index {array}, {index}"))
    }

    fn condition(&mut self) -> String {
        let (op, a, b) = (self.pick("ult ile ieq ine"), self.masked(7), self.word());
        let condition = self.value(&format!("{op} {a}, {b}"));
        if self.rng.u8(..4) == 0 { self.value(&format!("not {condition}")) } else { condition }
    }

    /// An offset into the invocation's own part of the buffer.
    fn offset(&mut self) -> String {
        let start = match self.rng.u8(..4) {
            0 => {
                let step = self.masked(16);
                self.value(&format!("iadd %at, {step}"))
            }
            _ => "%at".into(),
        };
        let constant = 4 * self.rng.u8(..8);
        self.value(&format!("iadd {start}, {constant}"))
    }

    /// An arm or a block's body, which may end by leaving some construct around it.
    fn body(&mut self, may_leave: bool) {
        let visible = self.words.len();
        for _ in 0..self.rng.u8(..5) {
            self.statement();
        }
        if may_leave && self.rng.u8(..3) == 0 {
            let target = self.rng.choice(&self.targets).unwrap().clone();
            self.line(&format!("exit {target}"));
        }
        self.words.truncate(visible);
    }

    fn construct(&mut self, opener: &str, inside: impl FnOnce(&mut Self, &str)) {
        let (name, visible) = (self.value(opener), self.words.len());
        self.targets.push(name.clone());
        inside(self, &name);
        self.targets.pop();
        self.words.truncate(visible);
        self.line("end");
    }

    fn counted_loop(&mut self) {
        let bound = if self.rng.bool() { self.rng.u8(..5).to_string() } else { self.masked(3) };
        let (tests_first, counts_down) = (self.rng.u8(..3) > 0, self.rng.u8(..4) == 0);
        self.construct(&format!("loop {}", if counts_down { &bound } else { "0" }), |this, name| {
            let counter = this.value("phi");
            this.words.push(counter.clone());
            let test = |this: &mut Self, counter: &str| {
                let op = if counts_down { "ile" } else { this.pick("ile ule") };
                let done = this.value(&if counts_down {
                    format!("{op} {counter}, 0")
                } else {
                    format!("{op} {bound}, {counter}")
                });
                this.value(&format!("if {done}\nexit {name}\nend"));
            };
            if tests_first {
                test(this, &counter);
            }
            if this.rng.bool() {
                let scaled = this.value(&format!("imul {counter}, %n"));
                let linear = this.value(&format!("iadd {scaled}, %id"));
                this.words.push(linear);
            }
            this.construct("block", |this, _| this.body(true));
            let next = this.value(&format!("iadd {counter}, {}", if counts_down { -1 } else { 1 }));
            if !tests_first {
                test(this, &next);
            } else if this.rng.u8(..6) == 0 {
                let condition = this.condition();
                this.value(&format!("if {condition}\ncontinue {name}, {next}\nend"));
                this.body(false);
            }
            this.line(&format!("continue {name}, {next}"));
        });
    }

    fn statement(&mut self) {
        self.fuel = self.fuel.saturating_sub(1);
        match self.rng.u8(..if self.fuel > 0 && self.targets.len() < 7 { 14 } else { 9 }) {
            0 | 1 => {
                let (op, a, b) = (self.pick("iadd isub imul xor or umin shl ushr"), self.word(), self.word());
                let word = self.value(&format!("{op} {a}, {b}"));
                self.words.push(word);
            }
            2..=4 => {
                let (pointer, word) = (self.pointer(), self.word());
                self.line(&format!("store_var {pointer}, {word}"));
            }
            5 | 6 => {
                let (offset, mut word) = (self.offset(), self.word());
                if self.rng.u8(..4) == 0 {
                    word = self.value(&format!("vec {word}, %id"));
                }
                self.line(&format!("store.ssbo {word}, %data, {offset}"));
            }
            7 | 8 => {
                let (offset, buffer) = (self.offset(), ["ssbo %data", "ssbo %data", "ubo %table"][self.rng.usize(..3)]);
                let word = self.value(&format!("load.{buffer}, {offset}"));
                self.words.push(word);
            }
            9 => self.construct("block", |this, _| this.body(true)),
            10 => self.counted_loop(),
            _ => {
                let condition = self.condition();
                self.construct(&format!("if {condition}"), |this, _| {
                    this.body(true);
                    if this.rng.bool() {
                        this.line("else");
                        this.body(true);
                    }
                });
            }
        }
    }
}

fn program(seed: u64) -> qpuc_ir::Shader {
    let (words, text) = (vec!["%n".into(), "%id".into()], HEADER.into());
    let mut generator =
        Generator { rng: Rng::with_seed(seed), text, names: 0, words, targets: Vec::new(), fuel: 5 + seed as u32 % 40 };
    while generator.fuel > 0 {
        generator.statement();
    }
    for cell in 0..8 {
        let pointer = generator.value(&format!("index {}, {}", ["%scalars", "%array"][cell / 4], cell % 4));
        let word = generator.value(&format!("load_var {pointer}"));
        generator.line(&format!("store.ssbo {word}, %data, %at base={}", 64 + 4 * cell));
    }
    qpuc_ir::parse(&(generator.text.clone() + "return"))
        .unwrap_or_else(|error| panic!("{error} in\n{}", generator.text))
}

/// `QPUC_OPT_PROGRAMS` asks for a longer run.
fn seeds() -> std::ops::Range<u64> {
    0..std::env::var("QPUC_OPT_PROGRAMS").map_or(300, |count| count.parse().unwrap())
}

#[test]
fn the_pipeline_keeps_the_meaning_of_random_programs() {
    for before in seeds().map(program) {
        let after = run_passes(&before, ["optimise", "optimise_lowered"]);
        assert!(!after.main.any(|op| matches!(op, qpuc_ir::Op::Var(_))), "a local is left in\n{after}");
        assert_same_results(&before, &after);
    }
}

#[test]
fn passes_in_any_order_keep_the_meaning_of_random_programs() {
    for seed in seeds() {
        let (mut shader, mut rng) = (program(seed), Rng::with_seed(!seed));
        let mut names = vec!["variables_to_ssa"; seed as usize % 2];
        names.extend((0..5).map(|_| rng.choice(qpuc_opt::PASSES).unwrap().name));
        for name in names {
            let after = run_passes(&shader, [name]);
            assert_same_results(&shader, &after);
            shader = after;
        }
    }
}
