//! Each file in `cases` holds cases that start with a line `;; NAME: PASS...`. What the passes make of them is pinned
//! in the file of the same name in `golden`; `UPDATE_GOLDENFILES=1` rewrites those.

use crate::{assert_same_results, run_passes};
use std::io::Write;

/// A case that names no stage is a compute shader with two buffers, whose `main` starts with these values.
const DECLARATIONS: &str = "stage compute
workgroup_size 16 1 1
descriptor @data storage_buffer binding=0
descriptor @table uniform_buffer binding=1
";
const PROLOGUE: &str = "main
%data = resource @data, 0
%table = resource @table, 0
%id = system.local_invocation_index
%at = shl %id, 6
%x = load.ssbo %data, %at
%n = load.push 0
";

fn check(topic: &str) {
    let folder = concat!(env!("CARGO_MANIFEST_DIR"), "/tests");
    let cases = std::fs::read_to_string(format!("{folder}/cases/{topic}.txt")).unwrap();
    let mut mint = goldenfile::Mint::new(format!("{folder}/golden"));
    let mut golden = mint.new_goldenfile(format!("{topic}.txt")).unwrap();
    for case in cases.split(";; ").skip(1) {
        let (title, text) = case.split_once('\n').unwrap();
        let (declarations, body) = text.split_once("main\n").unwrap_or(("", text));
        let text = match text.starts_with("stage") {
            true => format!("qir 1\n{text}"),
            false => format!("qir 1\n{DECLARATIONS}{declarations}{PROLOGUE}{body}\nreturn"),
        };
        let before = qpuc_ir::parse(&text).unwrap_or_else(|error| panic!("{title}: {error}"));
        let after = run_passes(&before, title.split_once(':').unwrap().1.split_whitespace());
        assert_same_results(&before, &after);
        writeln!(golden, ";; {title}\n{}", after.main).unwrap();
    }
}

macro_rules! topics {
    ($($topic:ident)*) => {$(
        #[test]
        fn $topic() {
            check(stringify!($topic));
        }
    )*};
}

topics!(arithmetic control loops memory variables);
