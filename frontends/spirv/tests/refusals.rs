//! Damaged modules, and those past a limit. The limits on nesting and inlining are tested with the benchmark's shapes.

use crate::{Binary, string, translate_words};
use qpuc_spirv::{ErrorKind, Options};
use spirv::{Capability, Decoration, ExecutionMode, Op};

const TEXT: &str = "struct Pair { vec2 a; mat2 b; };
shared uint counts[8];
uint weigh(Pair pair, uint x) { switch (x) { case 1: x += 2; case 2: return uint(length(pair.b * pair.a)); } return x; }
void main() {
    Pair pairs[2];
    for (uint i = 0; i < MINE && data[1] > 0; i++) pairs[i & 1] = Pair(vec2(i), mat2(MINE));
    barrier();
    MINE = atomicAdd(counts[MINE], weigh(pairs[MINE], MINE));
}";

fn assert_refused(binary: &Binary, kind: ErrorKind, cause: &str) {
    let error = binary.translate_with(&Options::default()).expect_err(cause);
    assert!(error.kind == kind && error.cause.contains(cause), "{:?}: {error}", error.kind);
}

fn patched(patch: impl FnOnce(&mut Binary)) -> Binary {
    let mut binary = Binary::kernel(TEXT);
    patch(&mut binary);
    binary
}

#[test]
fn a_truncated_module_is_refused() {
    let words = Binary::kernel(TEXT).words();
    for length in 0..words.len() {
        let error = translate_words(&words[..length], &Options::default()).expect_err("it is cut short");
        assert_eq!(error.kind, ErrorKind::Malformed, "{error}");
    }
}

#[test]
fn a_damaged_module_gives_an_error_or_valid_ir() {
    let (words, mut rng) = (Binary::kernel(TEXT).words(), fastrand::Rng::with_seed(1));
    let accepted = (0..5000).filter(|_| {
        let (mut damaged, place) = (words.clone(), rng.usize(4..words.len()));
        damaged[place] =
            [rng.u32(..words[3]), words[place] ^ 1 << rng.u32(..32), words[rng.usize(..words.len())]][rng.usize(..3)];
        translate_words(&damaged, &Options::default()).is_ok()
    });
    assert!((100..4900).contains(&accepted.count()));
}

#[test]
fn an_error_names_its_instruction() {
    let binary = patched(|binary| binary.first(Op::Capability)[0] = Capability::Kernel as u32);
    let error = binary.translate_with(&Options::default()).unwrap_err();
    assert_eq!(error.to_string(), "word 5: OpCapability: the capability Kernel is not supported");
}

#[test]
fn cycles_are_refused() {
    let recursive = patched(|binary| binary.first(Op::FunctionCall)[2] = binary.first(Op::Function)[1]);
    assert_refused(&recursive, ErrorKind::Malformed, "is recursive");
    let mut endless = Binary::kernel("void main() {}");
    let (label, end) = (endless.first(Op::Label)[0], endless.position(Op::Return));
    endless.instructions[end] = (Op::Branch, vec![label]);
    assert_refused(&endless, ErrorKind::Malformed, "a cycle that has no OpLoopMerge");
}

#[test]
fn each_limit_is_named() {
    let limit = |binary, cause| assert_refused(&binary, ErrorKind::Limit, cause);
    limit(patched(|binary| binary.header[3] = 1 << 22), "an id bound of 4194304 exceeds the limit of 4194303");
    limit(Binary::kernel("void main() { uint big[70000]; MINE = big[MINE]; }"), "70000 scalars; the limit is 65536");
    limit(Binary::kernel("shared uvec4 big[500000]; void main() { MINE = big[MINE].x; }"), "the limit is 1048576");
    limit(
        patched(|binary| binary.instructions.extend(vec![(Op::Nop, vec![0; 0xfffe]); 257])),
        "bytes of SPIR-V exceed",
    );

    let import = [vec![1], string("NonSemantic.Many")].concat();
    let sets =
        patched(|binary| (0..64).for_each(|_| binary.insert_before(Op::MemoryModel, Op::ExtInstImport, &import)));
    limit(sets, "the instruction sets exceed the limit of 64");
    let note = [1, Decoration::RelaxedPrecision as u32];
    let notes = patched(|binary| (0..65).for_each(|_| binary.insert_before(Op::TypeVoid, Op::Decorate, &note)));
    limit(notes, "decorations of %1 exceed the limit of 64");
}

/// A shader that copies a struct which is this many structs deep from a buffer to a local and back.
fn nested_structs(depth: usize) -> Binary {
    let types = String::from_iter((1..depth).map(|level| format!("struct S{level} {{ S{} inner; }};\n", level - 1)));
    let (top, path) = (depth - 1, ".inner".repeat(depth - 1));
    Binary::kernel(&format!(
        "struct S0 {{ uint x; }};\n{types}layout(binding = 1) buffer Deep {{ S{top} deep; }};
        void main() {{ S{top} copy = deep; copy{path}.x++; deep = copy; }}"
    ))
}

#[test]
fn the_deepest_types_take_little_stack() {
    let deepest = nested_structs(59);
    let translate = move || deepest.translate_with(&Options { reflect: true, ..Options::default() }).unwrap();
    let shader = std::thread::Builder::new().stack_size(256 << 10).spawn(translate).unwrap().join().unwrap();
    assert_eq!(shader.resources.values().flat_map(|resource| &resource.fields).count(), 1);
    assert_refused(&nested_structs(60), ErrorKind::Limit, "types nest deeper than the limit of 60");
}

#[test]
fn flushing_subnormals_is_refused() {
    let binary = patched(|binary| {
        let main = binary.first(Op::EntryPoint)[1];
        let mode = [main, ExecutionMode::DenormFlushToZero as u32, 32];
        binary.insert_before(Op::ExecutionMode, Op::ExecutionMode, &mode);
    });
    assert_refused(&binary, ErrorKind::Unsupported, "DenormFlushToZero");
}
