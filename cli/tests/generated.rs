//! `--emit c`, `rust` and `json`: the three agree word for word, and what they say launches the shader.

use crate::Folder;
use crate::shaders::examples;
use serde_json::{Value, json};

fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

fn number(value: &Value) -> u32 {
    value.as_u64().unwrap() as u32
}

fn name(value: &Value) -> &str {
    value["name"].as_str().unwrap()
}

/// `bits` gives a scalar from its value's declaration and its index.
fn fill(recipe: &Value, block: &str, bits: impl Fn(&Value, u32) -> u32) -> Vec<u32> {
    let block = list(&recipe["blocks"]).iter().find(|own| name(own) == block).unwrap();
    let factor = |factor: &Value| bits(&recipe["values"][number(&factor["value"]) as usize], number(&factor["index"]));
    let word = |word: &Value| {
        let product = list(&word["factors"]).iter().map(factor).reduce(u32::wrapping_mul).unwrap_or(0);
        product.wrapping_mul(word.get("scale").map_or(1, number)).wrapping_add(number(&word["constant"]))
    };
    list(&block["words"]).iter().map(word).collect()
}

fn code_bytes(program: &Value) -> Vec<u8> {
    let word = |text: &Value| u64::from_str_radix(&text.as_str().unwrap()[2..], 16).unwrap().to_le_bytes();
    list(&program["code"]).iter().flat_map(word).collect()
}

/// Builds a C and a Rust program that fill every block, and holds what they print against the JSON's recipe.
fn assert_all_agree(folder: Folder, inputs: &str) {
    for output in ["a.json", "a.h", "a.rs"] {
        folder.run(&format!("compile {inputs} -o {output}")).done();
    }
    let recipe = &serde_json::from_slice::<Value>(&folder.read("a.json")).unwrap()["recipe"];
    let is_revision = |value: &Value| name(value) == "from_revision_10";
    let sample = |value: &Value, index| name(value).bytes().map(u32::from).sum::<u32>() * 32 + index;
    let (mut c, mut rust, mut expected) = (String::new(), String::new(), String::new());
    for value in list(&recipe["values"]).iter().filter(|value| !is_revision(value)) {
        for index in 0..number(&value["length"]) {
            let element = if value["length"] == 1 { String::new() } else { format!("[{index}]") };
            let point = if value["type"] == "f32" { ".0" } else { "" };
            let line = format!("values.{}{element} = {}{point};\n", name(value), sample(value, index));
            (c, rust) = (c + &line, rust + &line);
        }
    }
    for (block, revision) in list(&recipe["blocks"]).iter().flat_map(|block| [(block, 9), (block, 10)]) {
        let takes_revision = name(block) == "record" && list(&recipe["values"]).iter().any(is_revision);
        let [in_c, in_rust] =
            if takes_revision { [format!(", {revision}"), revision.to_string()] } else { Default::default() };
        let bits = |value: &Value, index| match sample(value, index) {
            _ if is_revision(value) => u32::from(revision == 10),
            sample if value["type"] == "f32" => (sample as f32).to_bits(),
            sample => sample,
        };
        let (words, block_name) = (fill(recipe, name(block), bits), name(block));
        let (element, numbers) = match block["registers"].as_bool().unwrap() {
            true => ("uint32_t", words),
            false => ("uint8_t", words.iter().flat_map(|word| word.to_le_bytes()).map(u32::from).collect()),
        };
        let count = numbers.len();
        c += &format!("{{ {element} out[{count}]; a_fill_{block_name}(out, &values{in_c});\n");
        c += &format!("for (int i = 0; i < {count}; i++) printf(\"%lu \", (unsigned long)out[i]); }}\n");
        rust += &format!("for number in values.fill_{block_name}({in_rust}) {{ print!(\"{{number}} \"); }}\n");
        expected.extend(numbers.iter().map(|number| format!("{number} ")));
    }
    let folder = folder
        .with("main.c", format!("#include \"a.h\"\n#include <stdio.h>\nint main(void) {{ a_values values;\n{c}}}\n"))
        .with("alone.c", "#include \"a.h\"\n")
        .with("lib.rs", "#![no_std]\n//! Generated.\ninclude!(\"a.rs\");\n")
        .with("main.rs", format!("fn main() {{ let mut values = a::Values::ZERO;\n{rust}}}\n"));
    folder.tool("cc -std=c99 -Wall -Wextra -pedantic -Wconversion -Werror -ffreestanding -c alone.c");
    folder.tool("cc -std=c99 main.c -o from-c");
    folder.tool("rustc --edition 2021 -D warnings -D missing-docs --crate-type lib --crate-name a lib.rs");
    folder.tool("rustc --edition 2021 --extern a=liba.rlib main.rs -o from-rust");
    assert_eq!(["from-c", "from-rust"].map(|program| folder.tool(&format!("env ./{program}"))), [&*expected; 2]);
}

#[test]
fn the_three_forms_agree_on_a_draw() {
    assert_all_agree(examples(), "lit.vert lit.frag -t v3d42");
    assert_all_agree(examples(), "lit.vert lit.frag -t v3d71");
    assert_all_agree(examples(), "lit.vert lit.frag -t vc4");
}

#[test]
fn a_revision_at_run_time_gives_the_record_of_one_that_is_stated() {
    let record = |options: &str, is_later: Option<u32>| {
        let text = examples().run(&format!("compile lit.vert lit.frag -t pi5 --emit json {options}")).done();
        let bits = |value: &Value, _| if name(value) == "from_revision_10" { is_later.unwrap() } else { 64 };
        fill(&serde_json::from_str::<Value>(&text).unwrap()["recipe"], "record", bits)
    };
    let stated = [record("--revision 7", None), record("--revision 10", None)];
    assert_eq!([record("", Some(0)), record("", Some(1))], stated);
    assert_ne!(stated[0], stated[1]);
}

#[test]
fn names_stay_text() {
    let names = [r#"*/ #error \" \\"#, "int", "fn", "Int", "9", "", "\u{e9}\u{202e}", "constants", r"a\u{a}b"];
    let fields = (0..).zip(names).map(|(n, name)| format!("field \"{name}\" offset={} type=u32\n", 4 * n));
    let shader = format!(
        "qir 1\nstage compute\nworkgroup_size 1 1 1\ndescriptor @out storage_buffer binding=0 name=\"*/ cs\"\n{}\
         descriptor @cs storage_buffer binding=1\n\
         main\n%out = resource @out, 0\nstore.ssbo 1, %out, 0\nreturn",
        fields.collect::<String>()
    );
    let folder = Folder::new().with("a.qir", shader);
    assert!(folder.run("compile a.qir -t pi5 --emit json").done().contains(names[0]));
    assert!(folder.run("compile a.qir -t pi5 --emit c --name */1").done().contains("shader_fill_dispatch"));
    assert_all_agree(folder, "a.qir -t pi5");
}

/// It needs a uniform of nearly every kind that a dispatch has. With 24 invocations, batches are part full.
const KERNEL: &str = "#version 450
layout(local_size_x = SIZE) in;
layout(binding = 0) buffer Out { uint words[]; } result;
layout(push_constant) uniform P { uint pick; layout(row_major) mat2x3 m; uint list[2]; };
const uint TABLE[48] = uint[](TWELVE(1), TWELVE(2), TWELVE(3), TWELVE(4));
shared uint passed[SIZE];
void main() {
    uint lane = gl_LocalInvocationIndex;
    uvec3 id = gl_WorkGroupID, count = gl_NumWorkGroups;
    uint group = id.x + count.x * (id.y + count.y * id.z);
    passed[lane] = TABLE[lane] + 1000 * group;
    barrier();
    result.words[SIZE * group + lane] = passed[SIZE - 1 - lane] + uint(m[1][2]) + list[1] + pick + result.words.length();
}";

#[test]
fn the_recipe_alone_launches_a_kernel() {
    const TWELVE: &str = "-DTWELVE(n)=n,n*3,n*7,n*2,n*9,n*4,n*11,n*5,n*13,n*6,n*17,n*8";
    const STEPS: [u32; 12] = [1, 3, 7, 2, 9, 4, 11, 5, 13, 6, 17, 8];
    for (target, size) in [("v3d42", 24), ("v3d42", 16), ("v3d71", 24), ("v3d71", 16)] {
        let folder = Folder::new().with("a.comp", KERNEL);
        let text = folder.run(&format!("compile a.comp -t {target} -DSIZE={size} {TWELVE} --emit json")).done();
        let pipeline: Value = serde_json::from_str(&text).unwrap();
        let (recipe, program, count) = (&pipeline["recipe"], &pipeline["programs"][0], 35 * size);
        let bits = |value: &Value, index: u32| match name(value) {
            "result_address" => 0x10000,
            "result_bytes" => 4 * count,
            "shared_memory" => 0x12000,
            "cs_code" => 0x14000,
            "cs_uniforms" => 0x15000,
            "cs_constant_data" => 0x16000,
            "workgroups" => [5, 7, 1][index as usize],
            "push_pick" => 100_000,
            "push_m" => (index as f32 * 1e6).to_bits(),
            "push_list" => 10_000_000 * index,
            other => panic!("{other}"),
        };
        let block = |wanted| fill(recipe, wanted, bits);
        let mut memory = code_bytes(program);
        memory.resize(0x1000, 0);
        memory.extend(block("cs_uniforms").into_iter().flat_map(u32::to_le_bytes));
        memory.resize(0x2000, 0);
        memory.extend(list(&program["constant_data"]).iter().map(|byte| number(byte) as u8));
        let job = json!({"format": "qpuc-job", "version": 1, "target": target, "steps": [
            {"map": {"address": 0x10000, "size": 0x8000}},
            {"write": {"address": 0x14000, "size": memory.len(), "file": "memory.bin", "offset": 0}},
            {"csd": {"cfg": block("dispatch"), "coef": [0, 0, 0, 0]}},
            {"read": {"address": 0x10000, "size": 4 * count, "file": "out.bin"}},
        ]});
        let folder = folder.with("memory.bin", memory).with("job.json", job.to_string());
        folder.run("replay . -o .").done();
        let expected = |at: u32| {
            let other = size - 1 - at % size;
            (1 + other / 12) * STEPS[other as usize % 12] + 1000 * (at / size) + 15_100_000 + count
        };
        assert!(folder.read("out.bin") == Vec::from_iter((0..count).flat_map(|at| expected(at).to_le_bytes())));
    }
}

#[test]
fn the_recipe_alone_launches_a_kernel_on_vc4() {
    let folder = examples();
    let pipeline: Value =
        serde_json::from_str(&folder.run("compile saxpy.comp -t vc4 --bare-metal --emit json").done()).unwrap();
    let recipe = &pipeline["recipe"];
    assert!(list(&recipe["constants"]).iter().any(|it| name(it) == "programs_per_workgroup" && it["value"] == 4));
    let mut memory = vec![0; 0x4000];
    let mut put =
        |address: u32, bytes: Vec<u8>| memory[address as usize - 0x10000..][..bytes.len()].copy_from_slice(&bytes);
    put(0x10000, (0..128u8).flat_map(|x| f32::from(x).to_le_bytes()).collect());
    put(0x13000, code_bytes(&pipeline["programs"][0]));
    for copy in 0..8 {
        let bits = |value: &Value, index: u32| match name(value) {
            "x_address" => 0x10000,
            "y_address" => 0x10400,
            "x_last_word" | "y_last_word" => 508,
            "push_a" => 3f32.to_bits(),
            "push_count" => 100,
            "workgroup" => [copy / 4, 0, 0][index as usize],
            "first_invocation" => copy % 4 * 16,
            "cs_uniforms" => 0x11000 + 0x200 * copy,
            "cs_code" => 0x13000,
            "shared_memory" => 0x10800 + 0x400 * (copy / 4),
            other => panic!("{other}"),
        };
        for (block, address) in [("cs_uniforms", 0x11000 + 0x200 * copy), ("program", 0x12000 + 8 * copy)] {
            put(address, fill(recipe, block, bits).into_iter().flat_map(u32::to_le_bytes).collect());
        }
    }
    let job = json!({"format": "qpuc-job", "version": 1, "target": "vc4", "steps": [
        {"map": {"address": 0x10000, "size": 0x4000}},
        {"write": {"address": 0x10000, "size": 0x4000, "file": "memory.bin", "offset": 0}},
        {"programs": {"table": 0x12000, "count": 8}},
        {"read": {"address": 0x10400, "size": 512, "file": "out.bin"}},
    ]});
    let folder = folder.with("memory.bin", memory).with("job.json", job.to_string());
    folder.run("replay . -o .").done();
    let expected = (0..128u8).map(|x| if x < 100 { 3.0 * f32::from(x) } else { 0.0 });
    assert!(folder.read("out.bin") == Vec::from_iter(expected.flat_map(f32::to_le_bytes)));
}
