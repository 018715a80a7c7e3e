//! Selection, allocation and emission under pressure, by running the code. The file tests pin its shape.

use crate::scene::{fragment, glsl};
use qpuc_compiler::{Compiler, Module, Program, Target};
use qpuc_glsl::Stage;
use qpuc_runner::verify::{Finding, verify};

const DATA: &str = "layout(local_size_x = 16) in;
    layout(binding = 0) readonly buffer Input { uint count; uint src[]; };
    layout(binding = 1) writeonly buffer Output { uint dst[]; };
    #define LANE gl_LocalInvocationIndex\n";

pub fn compute(main: &str) -> Module {
    glsl(Stage::Compute, DATA, main)
}

/// `text` for each number below `count`, with `#` standing for the number and `@` for the next, round the end.
pub fn each(count: usize, text: &str) -> String {
    (0..count).map(|n| text.replace('#', &n.to_string()).replace('@', &((n + 1) % count).to_string())).collect()
}

/// The shader's last program on each V3D, once it has given the interpreter's results there.
pub fn proven(module: &Module) -> [Program; 2] {
    [Target::V3d42, Target::V3d71].map(|target| {
        let report = verify(module, target, 1).unwrap();
        assert_eq!(report.finding, Finding::Agrees, "{target}");
        assert!(report.coverage > 0.9, "the inputs reach only {} of the shader", report.coverage);
        let pipeline = Compiler::new(target).with_checks(true).compile(module.clone()).unwrap();
        pipeline.programs()[0].clone()
    })
}

fn traffic(program: &Program) -> u32 {
    program.statistics().spills + program.statistics().fills
}

/// Carries `count` values round a loop.
fn carrying(count: usize, trips: &str, step: &str) -> Module {
    let (start, finish) = (each(count, "uint v# = src[LANE + #u];"), each(count, "dst[16u * #u + LANE] = v#;"));
    compute(&format!("{start} for (uint n = 0u; n < {trips}; n++) {{ {step} }} {finish}"))
}

#[test]
fn pressure_decides_the_threads() {
    for (values, threads) in [(24, 4), (50, 2)] {
        for program in proven(&carrying(values, "(count & 3u)", &each(values, "v# += v@ ^ n;"))) {
            assert_eq!((program.threads(), traffic(&program)), (threads, 0), "{values} values");
        }
    }
}

#[test]
fn only_the_excess_is_spilled_and_once_an_iteration() {
    // The lanes that skip a divergent loop must not cost a second set of values.
    for trips in ["(count & 3u)", "(src[LANE] & 3u)"] {
        for program in proven(&carrying(70, trips, &each(70, "v# = v# * 3u + n;"))) {
            assert!((1..=4 * 18).contains(&traffic(&program)), "{:?}", program.statistics());
        }
    }
}

#[test]
fn spilled_values_can_change_places() {
    let rotate = [each(90, "uint old# = v#;"), each(90, "v# = old@;")].concat();
    for program in proven(&carrying(90, "(count & 3u) + 2u", &rotate)) {
        assert!(traffic(&program) > 0);
    }
}

#[test]
fn varyings_can_be_spilled() {
    let declarations = each(16, "layout(location = #) in vec4 v#;\n") + "layout(binding = 0) uniform sampler2D image;";
    let main = format!("vec4 sum = texture(image, v0.xy); {} colour = sum;", each(16, "sum = sum.yzwx * 0.5 + v#;"));
    let [on_v42, _] = proven(&fragment(&declarations, &main));
    assert!(traffic(&on_v42) > 0, "4.2 reads all 64 before its first switch");
}

#[test]
fn uniform_loads_are_repeated_rather_than_spilled() {
    let pass = |name: &str| each(80, &format!("{name} = ({name} ^ src[#]) + ({name} >> 1);"));
    let main = format!("uint x = LANE; {} uint y = src[x & 15u]; {} dst[LANE] = y;", pass("x"), pass("y"));
    for program in proven(&compute(&main)) {
        assert_eq!(traffic(&program), 0);
    }
}

#[test]
fn a_chain_of_divergent_arms_shares_its_results() {
    let level = "v = v.yzwx * 5u + src[(v.x & 15u) + #u]; if ((v.x & 15u) == 1u) v += #u; else {";
    let main = format!(
        "uvec4 v = LANE + uvec4(0, 1, 2, 3); {} {} {}",
        each(12, level),
        each(12, "}"),
        each(4, "dst[4u * LANE + #u] = v[#];")
    );
    for program in proven(&compute(&main)) {
        assert_eq!((program.threads(), traffic(&program)), (4, 0));
    }
}

#[test]
fn code_that_nothing_reaches_may_read_short_lived_values() {
    let start = "uint a = LANE + (gl_WorkGroupID.x >> 1), b = LANE | (gl_WorkGroupID.x >> 2);
        uint c = b ^ (LANE >> 3), d = c ^ (b >> 4); dst[LANE] = d;";
    // Only the optimiser finds that the loop's own test never fails.
    let endless = "for (uint n = 0u, on = 1u; on > 0u; n++, on += src[n] & 0u) {
        if (n == (count & 3u)) return; dst[LANE + 16u] = n; }";
    let module = compute(&format!("{start} {endless} dst[LANE] = a + b + c + d;"));
    for target in [Target::V3d42, Target::V3d71] {
        assert_eq!(verify(&module, target, 1).unwrap().finding, Finding::Agrees, "{target}");
    }
}
