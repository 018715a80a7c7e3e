//! NumPy's files as buffers and members.

use super::Folder;

const SHADER: &str = "#version 450
    layout(binding = 0) buffer Numbers { float numbers[]; };
    layout(binding = 1) buffer Points { vec3 points[]; };
    void main() { points[1].z += numbers[1]; numbers[0] *= 2.0; }";

fn npy(ty: &str, is_fortran: &str, shape: &str, data: &[u8]) -> Vec<u8> {
    let header = format!("{{'descr': '{ty}', 'fortran_order': {is_fortran}, 'shape': {shape}, }}\n");
    [b"\x93NUMPY\x01\x00", &(header.len() as u16).to_le_bytes()[..], header.as_bytes(), data].concat()
}

fn read(folder: &Folder, name: &str) -> (Vec<u64>, Vec<f32>) {
    let bytes = folder.read(name);
    let file = npyz::NpyFile::new(&bytes[..]).unwrap();
    (file.shape().to_vec(), file.into_vec().unwrap())
}

#[test]
fn arrays_take_the_shaders_type_and_layout_and_come_back_in_their_shape() {
    let folder = Folder::new()
        .with("a.comp", SHADER)
        .with("n.npy", npy("<f8", "False", "(2, 2)", &[1.5_f64, 10.0, 3.0, 4.0].map(f64::to_le_bytes).concat()))
        .with("p.npy", npy(">i2", "True", "(2, 3)", &[1_i16, 4, 2, 5, 3, 6].map(i16::to_be_bytes).concat()));
    for given in ["--buffer 0=@n.npy --buffer Points=@p.npy", "--set numbers=@n.npy --set points=@p.npy"] {
        folder.run(&format!("run a.comp -t pi5 {given} --save 0=m.npy --save points=q.npy")).done();
        assert_eq!(read(&folder, "m.npy"), (vec![2, 2], vec![3.0, 10.0, 3.0, 4.0]));
        assert_eq!(read(&folder, "q.npy"), (vec![2, 3], vec![1.0, 2.0, 3.0, 4.0, 5.0, 16.0]));
    }
}

#[test]
fn an_array_that_cannot_be_used_is_refused_with_the_cause() {
    for (file, message) in [
        (npy("<f4", "False", "(3,)", &[0; 8]), "8 bytes do not match its shape [3]"),
        (npy("<c8", "False", "(1,)", &[0; 8]), "the array's type is <c8"),
        (npy("<f4", "False", &"(".repeat(99), &[]), "header is damaged"),
        (npy("<f4", "False", "(4294967296, 4294967296, 2)", &[]), "shape"),
    ] {
        let folder = Folder::new().with("a.comp", SHADER).with("a.npy", file);
        folder.run("run a.comp -t pi5 --buffer 0=@a.npy").refused_with(message);
    }
}
