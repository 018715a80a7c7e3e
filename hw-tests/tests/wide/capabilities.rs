//! Keeps the tables of `docs/reference/capabilities.md` true.

use crate::scene::vertex;
use qpuc_compiler::{Compiler, Module, Target};
use qpuc_glsl::{Source, Stage};
use std::path::Path;

const PAGE: &str = include_str!("../../../docs/reference/capabilities.md");
/// A paragraph for each row: a capability, a stage and extensions; then any declarations; then one line of `main`.
const PROBES: &str = include_str!("probes.txt");

/// The rows under a heading. The last cells are those of the targets, in order.
fn table(heading: &str) -> Vec<Vec<&'static str>> {
    let lines = PAGE.split_once(&format!("## {heading}\n")).unwrap().1.lines();
    let rows = lines.skip_while(|line| !line.starts_with('|')).take_while(|line| line.starts_with('|'));
    rows.skip(2).map(|row| row.trim_matches('|').split('|').map(str::trim).collect()).collect()
}

fn quoted(cell: &str) -> Vec<&str> {
    cell.split('`').skip(1).step_by(2).collect()
}

fn by_target<'a>(row: &[&'a str]) -> impl Iterator<Item = (Target, &'a str)> {
    Target::ALL.iter().copied().zip(row[row.len() - Target::ALL.len()..].iter().copied())
}

fn module(words: &[u32]) -> Result<Module, qpuc_compiler::Error> {
    Module::from_spirv(&Vec::from_iter(words.iter().flat_map(|word| word.to_le_bytes())))
}

fn probe(capability: &str) -> Vec<u32> {
    let paragraph = PROBES.split("\n\n").find(|paragraph| paragraph.split(' ').next() == Some(capability));
    let lines = Vec::from_iter(paragraph.unwrap_or_else(|| panic!("{capability} has no probe")).lines());
    let [title, declarations @ .., main] = &lines[..] else { panic!("{capability} has no `main`") };
    let title = Vec::from_iter(title.split(' '));
    let extensions: String = title[2..].iter().map(|name| format!("#extension GL_{name} : require\n")).collect();
    let interface = match title[1] {
        "comp" => "layout(binding = 8) buffer Data { vec4 v, o; };",
        "geom" => "layout(points) in; layout(points, max_vertices = 1) out; layout(location = 0) out vec4 o;",
        _ => "layout(location = 0) in vec4 v; layout(location = 0) out vec4 o;",
    };
    let declarations = declarations.join("\n");
    let text = format!(
        "#version 460\n{extensions}{declarations}
        layout(binding = 9) uniform Numbers {{ int i; uint u; }}; {interface} void main() {{ {main} }}"
    );
    let stage = Stage::from_extension(title[1]).unwrap();
    qpuc_glsl::compile(stage, &[Source::new(Path::new(capability), &text)]).unwrap_or_else(|error| panic!("{error}"))
}

/// `OpCapability`.
const DECLARE: u32 = 2 << 16 | 17;

#[test]
fn the_table_lists_exactly_the_capabilities_that_are_read() {
    let mut listed = Vec::from_iter(table("Capabilities").iter().flat_map(|row| quoted(row[0])));
    let (mut names, numbers): (Vec<_>, Vec<_>) = qpuc_spirv::capabilities().into_iter().unzip();
    listed.sort_unstable();
    names.sort_unstable();
    assert_eq!(listed, names);

    let plain = probe("Shader");
    for number in 0..8000 {
        let result = module(&[&plain[..5], &[DECLARE, number], &plain[5..]].concat());
        assert_eq!(result.is_ok(), numbers.contains(&number), "capability {number}");
        assert!(result.err().is_none_or(|error| error.to_string().contains("capability")));
    }
}

#[test]
fn each_row_compiles_wherever_it_is_not_said_to_be_refused() {
    let (numbers, mut wrong) = (qpuc_spirv::capabilities(), String::new());
    for row in table("Capabilities") {
        let capability = quoted(row[0])[0];
        let (words, number) = (probe(capability), numbers.iter().find(|(name, _)| name == capability).unwrap().1);
        if !words.windows(2).any(|pair| pair == [DECLARE, number]) {
            wrong += &format!("the probe does not declare {capability}\n");
        }
        for (target, cell) in by_target(&row) {
            let (compiler, shader) = (Compiler::new(target).with_checks(true), module(&words).unwrap());
            let writer = || vertex("layout(location = 0) in vec4 a; layout(location = 0) out vec4 v;", "v = a;");
            let linked = |_| compiler.link([writer(), shader.clone()]);
            let result = compiler.compile(shader.clone()).or_else(linked);
            let error = result.err().map(|error| error.to_string());
            if error.is_some() != (cell == "refused") || error.as_ref().is_some_and(|error| error.contains("internal"))
            {
                wrong += &format!("{capability} on {target} is not {cell}: {error:?}\n");
            }
        }
    }
    assert!(wrong.is_empty(), "{wrong}");
}

/// Of a fragment shader that makes `%a`, `%b` and `%c` of this width from its inputs, and writes the result.
fn instructions(target: Target, width: u8, operation: &str) -> Option<u32> {
    let mut text = String::from("qir 1\nstage fragment\nmain\n");
    for (slot, name) in ["a", "b", "c"].into_iter().enumerate() {
        text += &format!(
            "%low_{name} = load_io.input 0 location=generic{slot} type=u32
            %high_{name} = load_io.input 0 location=generic{slot} component=1 type=u32
            %whole_{name} = pack64 %low_{name}, %high_{name}
            %{name}: b{width} = u2u %whole_{name}\n"
        );
    }
    text += &format!(
        "%result = {operation}\n%whole: b64 = u2u %result\n%low = low32 %whole\n%high = high32 %whole
        %pair = vec %low, %high\nstore_io.output %pair, 0 location=color0 type=f32\nreturn"
    );
    let pipeline = Compiler::new(target).compile(Module::from_text(&text).unwrap()).ok()?;
    Some(pipeline.programs()[0].statistics().instructions)
}

#[test]
fn costs_are_within_a_quarter_of_those_stated() {
    let mut wrong = String::new();
    for row in table("Costs") {
        let (operation, width) = (quoted(row[1])[0], row[2].parse().unwrap());
        for (target, cell) in by_target(&row) {
            let copy = instructions(target, width, "mov %a").unwrap();
            let cost = instructions(target, width, operation).map(|count| count.saturating_sub(copy).max(1));
            let is_close = match (cost, cell.parse::<u32>()) {
                (Some(cost), Ok(stated)) => cost.abs_diff(stated) <= stated / 4 + 3,
                _ => cost.is_none() && cell == "refused",
            };
            wrong.extend((!is_close).then(|| format!("{} on {target} costs {cost:?}, not {cell}\n", row[0])));
        }
    }
    assert!(wrong.is_empty(), "{wrong}");
}
