//! Text that is small but would grow without end, or is simply too large, is refused with its limit.

use crate::Folder;

const GLSL: &str = "#version 450\nlayout(local_size_x = 16) in;\nlayout(binding = 0) buffer B { uint u[]; };\n";
const WGSL: &str = "@group(0) @binding(0) var<storage, read_write> u: array<u32>;\n";

fn glsl(declarations: &str, body: &str) -> Folder {
    Folder::new().with("a.comp", format!("{GLSL}{declarations}\nvoid main() {{ uint x = u[0];\n{body}\nu[0] = x; }}"))
}

fn wgsl(declarations: &str, body: &str) -> Folder {
    let main = format!("@compute @workgroup_size(1) fn main() {{ var x = u[0];\n{body}\nu[0] = x; }}");
    Folder::new().with("a.wgsl", format!("{WGSL}{declarations}\n{main}"))
}

/// `pattern` so many times, with `$` for the count so far and `@` for one more.
fn repeated(count: usize, pattern: &str) -> String {
    (0..count).map(|index| pattern.replace('$', &index.to_string()).replace('@', &(index + 1).to_string())).collect()
}

#[track_caller]
fn is_refused(folder: Folder, file: &str, limit: &str) {
    let run = folder.run(&format!("compile {file} -t pi5"));
    assert!(run.stdout.is_empty() && run.stderr.matches("error: ").count() == 1 && run.stderr.len() < 800, "{run:?}");
    run.refused_with(&format!("limit of {limit}"));
}

#[test]
fn macros_that_multiply_are_refused() {
    let doubling = |first: &str| format!("#define M0 {first}\n{}", repeated(40, "#define M@ M$ \\\n M$\n"));
    let pasting =
        "#define CAT(a, b) a##b\n#define N0(a) a a\n".to_owned() + &repeated(6, "#define N@(a) CAT(N, $)(N$(a))\n");
    for (declarations, body) in [
        (doubling("x++;"), "M40"),
        (doubling(""), "M40"),
        (doubling("+1"), "#if M40\n#endif"),
        (format!("#if defined(A) || 2 * 3 < 6\n#define M40\n#else\n{}#endif", doubling("x++;")), "M40"),
        (pasting, "N6(x++;)"),
    ] {
        is_refused(glsl(&declarations, body), "a.comp", "8388608 bytes");
    }
    let included = glsl("#include \"a.h\"", "M40").with("a.h", doubling(""));
    included.run("compile a.comp -t pi5").refused_with("a.comp:6: expanding macros exceeds");
    is_refused(glsl("#define F(a) a", &("F(".repeat(300) + &")".repeat(300))), "a.comp", "256 levels");
    // What is never expanded costs nothing, and a macro stops at itself.
    let unused = glsl(&(doubling("x++;") + "#define x x"), "M3\n#ifndef VULKAN\nM40\n#endif");
    assert_eq!(unused.run("run a.comp -t pi5 --buffer 0=uint:1 --print 0=uint").done().trim(), "9");
}

#[test]
fn long_and_deep_glsl_is_refused() {
    for (declarations, body, limit) in [
        (format!("const uint T[] = uint[]({}0u);", "1u,".repeat(65_535)), "x = T[x];".into(), "65532 items"),
        (format!("const uint T[] = {{{}0u}};", "1u,".repeat(65_535)), "x = T[x];".into(), "65532 items"),
        (format!("const ivec2 T[] = {{{}}};", repeated(17_000, "ivec2($, 0),")), String::new(), "16384 different"),
        (repeated(5000, "void f$() {}"), String::new(), "4096 functions"),
        (String::new(), format!("x = ({}x);", "x,".repeat(21_000)), "20000 operators"),
        (String::new(), format!("x = x{};", "+min(x, x)".repeat(11_000)), "20000 operators"),
        (String::new(), format!("x = x{};", ".x".repeat(21_000)), "20000 operators"),
        (String::new(), format!("switch (x) {{ {} }}", repeated(9000, "case $u: break;")), "8192 cases"),
        (String::new(), format!("uint a{};", "[1]".repeat(65)), "64 dimensions"),
        (String::new(), "{".repeat(20_000) + &"}".repeat(20_000), "10000 open symbols"),
        (String::new(), ";".repeat(1 << 20), "1048576 tokens"),
    ] {
        is_refused(glsl(&declarations, &body), "a.comp", limit);
    }
}

#[test]
fn glsl_types_and_values_that_are_too_large_are_refused() {
    let first = "struct S0 { uint a; };";
    let arrays = repeated(30, "struct S@ { S$ a[2]; }; const S@ c@ = S@(S$[](c$, c$));");
    let buffers = "const int N = 1 << 20; layout(binding = 1) buffer C { uint a[100 * N], b[100 * N]; };";
    let table = format!("const uint T[] = {{{}}};", "1u,".repeat(20_000));
    for (declarations, body, limit) in [
        (format!("{first}{}", repeated(30, "struct S@ { S$ a, b; };")), "", "16383 members"),
        (format!("{first}{}", repeated(70, "struct S@ { S$ a; };")), "", "64 levels"),
        (format!("{first} const S0 c0 = S0(1u); {arrays}"), "", "1048576 elements"),
        (repeated(17_000, "uniform uint a$;"), "", "16383 members"),
        (String::new(), "uint a[65536][65536];", "1048576 elements"),
        (String::new(), "uint a[uint(65536)][int(65536u)];", "1048576 elements"),
        (buffers.into(), "if (a == b) x++;", "2097152 elements"),
        (table, &"x = T[x];".repeat(1000), "16777216 elements"),
    ] {
        is_refused(glsl(&declarations, body), "a.comp", limit);
    }
    // A large buffer is fine, even if other things share its members' names.
    let namesakes = format!("{buffers} layout(binding = 2) buffer D {{ uint data[100 * N]; }} data;");
    let body = "x = a[x] + b.length() + data.data[x] + uvec4(x).a; uint b = x; x += b;";
    glsl(&namesakes, body).run("compile a.comp -t pi5").done();
}

#[test]
fn the_longest_list_compiles_whole() {
    let folder = glsl(&format!("const uint T[] = {{{}7u}};", "1u,".repeat(65_531)), "x = T[x];");
    assert_eq!(folder.run("run a.comp -t pi5 --buffer 0=uint:65531 --print 0=uint").done().trim(), "7");
}

#[test]
fn a_switch_may_have_more_cases_than_constructs_may_nest() {
    let folder = glsl("", &format!("switch (x) {{ {} }}", repeated(4500, "case $u: x = @7u; break;")));
    for (case, result) in [(3, "47"), (4400, "44017"), (4500, "4500")] {
        let run = folder.run(&format!("run a.comp -t pi5 --buffer 0=uint:{case} --print 0=uint"));
        assert_eq!(run.done().trim(), result);
    }
}

#[test]
fn a_stage_that_its_version_lacks_is_refused_with_nothing_on_standard_output() {
    for (file, version) in [("a.comp", ""), ("a.comp", "#version 130"), ("a.geom", "#version 300 es")] {
        let run =
            Folder::new().with(file, format!("{version}\nvoid main() {{}}")).run(&format!("compile {file} -t pi5"));
        assert_eq!(run.stdout, "");
        run.refused_with("must start with `#version`");
    }
}

#[test]
fn wgsl_that_multiplies_or_is_too_large_is_refused() {
    let table = format!("const T = array({});", "1u,".repeat(2000));
    for (declarations, body, limit) in [
        (repeated(28, "struct S@ { a: S$, b: S$ }") + "struct S0 { a: u32 }", String::new(), "65536 elements"),
        (repeated(28, "const c@ = array(c$, c$);") + "const c0 = 1;", String::new(), "65536 elements"),
        (String::new(), "x = array<u32, 500000000>()[5];".into(), "65536 elements"),
        (table, "x = T[x];".repeat(3000), "4194304 elements"),
        (format!("const T = array({});", "1u,".repeat(3000)), String::new(), "2047 elements"),
        (String::new(), repeated(30_000, "let a$ = x * x;"), "131072 tokens"),
        (String::new(), "if x == 0 {} else ".repeat(3000) + "{}", "2048 links"),
        (String::new(), format!("switch x {{ {} default {{}} }}", repeated(20_000, "case $ {}")), "16383 items"),
        (String::new(), format!("x = x{};", "+min(x, x)".repeat(5000)), "4000 operators"),
        (String::new(), format!("x = {}x{};", "(".repeat(300), ")".repeat(300)), "200 levels"),
        (String::new(), "{".repeat(150) + &"}".repeat(150), "127 levels"),
    ] {
        is_refused(wgsl(&declarations, &body), "a.wgsl", limit);
    }
    wgsl(&(repeated(60, "const c@ = c$ * c$;") + "const c0 = 1u;"), "x += c60;").run("compile a.wgsl -t pi5").done();
    let external = wgsl("@group(0) @binding(1) var video: texture_external;", "x = textureDimensions(video).x;");
    external.run("compile a.wgsl -t pi5").refused_with("texture_external is not supported");
}

#[test]
fn wgsl_keeps_its_lines() {
    let listing = wgsl("", "if x > 9 {\n\nx = x >> u[1];\n}").run("compile a.wgsl -t pi5 --annotate").done();
    assert!(listing.contains("x = x >> u[1];"), "{listing}");
}
