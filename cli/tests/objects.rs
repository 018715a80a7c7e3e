//! Program objects, as every command reads them.

use crate::Folder;

/// Never edit these: objects that people have stored look like them.
const FROZEN: [(&str, &[u8], &str); 3] = [
    ("v3d71", include_bytes!("frozen/saxpy.v3d71.v1.qpo"), "cs"),
    ("v3d42", include_bytes!("frozen/lit.v3d42.v1.qpo"), "vs vs_bin fs"),
    ("vc4", include_bytes!("frozen/lit.vc4.v1.qpo"), "vs vs_bin fs"),
];

#[test]
fn the_frozen_objects_are_read_by_disasm_check_and_stats() {
    for (target, object, stages) in FROZEN {
        let folder = Folder::new().with("a", object);
        let run = |command: &str| folder.run(&format!("{command} a -t {target}")).done();
        assert_eq!(run("check"), "");
        assert_eq!(run("disasm"), run("compile --emit asm"));
        let stats = run("stats");
        let rows = Vec::from_iter(stats.lines().skip(1).map(|row| Vec::from_iter(row.split_whitespace())));
        assert_eq!(Vec::from_iter(rows.iter().map(|row| row[0])).join(" "), stages);
        let instructions = run("disasm").lines().filter(|line| !line.is_empty() && !line.starts_with('#')).count();
        assert_eq!(rows.iter().map(|row| row[1].parse::<usize>().unwrap()).sum::<usize>(), instructions);
        assert!(run("compile --emit c").contains("a_fill_"));
    }
}

#[test]
fn a_frozen_object_runs() {
    let folder = Folder::new().with("a.qpo", FROZEN[0].1);
    let run = "run a.qpo -t pi5 --buffer X=float:1,2 --buffer Y=float:10,20 --set a=3 --set count=2 --print Y=float";
    assert_eq!(Vec::from_iter(folder.run(run).done().split_whitespace()), ["13.0", "26.0"]);
}

#[test]
fn an_object_that_cannot_be_used_is_named_with_the_cause() {
    let object = FROZEN[0].1;
    let folder = Folder::new().with("a.qpo", object).with("cut.qpo", &object[..200]).with("other.qpo", "text");
    for command in ["disasm", "check", "stats", "run", "compile"] {
        let run = |name: &str| folder.run(&format!("{command} {name} -t pi4"));
        run("a.qpo").refused_with("a.qpo: the object is for v3d71, not v3d42");
        run("cut.qpo").refused_with("cut.qpo: the program object is damaged");
        run("other.qpo").refused_with("other.qpo: this is not a program object");
    }
    folder.run("compile a.qpo a.qpo -t pi5").refused_with("cannot be linked");
    folder.run("compile a.qpo -t pi5 --emit ir").refused_with("keeps no IR");
    folder.run("compile a.qpo -t pi5 --revision 10").refused_with("compiled already, so it takes no --revision");
    folder.run("compile a.qpo -t pi5 --mesa-only").refused_with("compiled already, so it takes no --mesa-only");
    folder.run("check a.qpo -t pi5 --threads 4").refused_with("says how it is launched");
}
