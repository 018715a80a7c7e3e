//! Launches the shader that `build.rs` compiled. It writes a job for each GPU, which `qpuc replay` runs and checks.
//!
//!     cargo run -- jobs && qpuc replay jobs/v3d42 jobs/v3d71

use serde_json::json;
use std::{env, error::Error, fs, io, path::Path};

const BASE: u32 = 0x10_0000;
const MEMORY_BYTES: usize = 1 << 16;
const COUNT: u16 = 1000;
const A: f32 = 3.0;

/// The GPU's memory, filled from the bottom up.
#[derive(Default)]
struct Memory(Vec<u8>);

impl Memory {
    fn place(&mut self, bytes: &[u8]) -> u32 {
        let address = BASE + self.0.len() as u32;
        self.0.extend(bytes);
        self.0.resize(self.0.len().next_multiple_of(16), 0);
        address
    }
}

fn floats(of: impl Fn(f32) -> f32) -> Vec<u8> {
    (0..COUNT).flat_map(|index| of(index.into()).to_le_bytes()).collect()
}

/// A program for one GPU would have this once, without the macro.
macro_rules! launcher {
    ($target:ident) => {
        pub mod $target {
            include!(concat!(env!("OUT_DIR"), "/saxpy_", stringify!($target), ".rs"));
        }

        fn $target(folder: &Path) -> io::Result<()> {
            let mut memory = Memory::default();
            let mut values = $target::Values {
                x_address: memory.place(&floats(|x| x)),
                y_address: memory.place(&floats(|_| 0.5)),
                cs_code: memory.place(&$target::CS_CODE),
                push_a: A,
                push_count: COUNT.into(),
                workgroups: [u32::from(COUNT).div_ceil($target::WORKGROUP_SIZE_X), 1, 1],
                ..$target::Values::ZERO
            };
            values.cs_uniforms = memory.place(&values.fill_cs_uniforms());
            save_job(folder, $target::TARGET, memory, values.fill_dispatch(), values.y_address)
        }
    };
}

launcher!(v3d42);
launcher!(v3d71);

/// On a Pi, `cfg` would go to the kernel in a `drm_v3d_submit_csd`.
fn save_job(folder: &Path, target: &str, mut memory: Memory, cfg: [u32; 7], y_address: u32) -> io::Result<()> {
    let (folder, expected) = (folder.join(target), floats(|x| A * x + 0.5));
    let job = json!({"format": "qpuc-job", "version": 1, "target": target, "steps": [
        {"map": {"address": BASE, "size": MEMORY_BYTES}},
        {"write": {"address": BASE, "size": MEMORY_BYTES, "file": "memory.bin", "offset": 0}},
        {"csd": {"cfg": cfg, "coef": [0, 0, 0, 0]}},
        {"expect": {"address": y_address, "rows": 1, "stride": 0, "size": expected.len(), "file": "expected.bin",
            "offset": 0, "as": "f32", "tolerance": [0], "line": 0}},
    ]});
    memory.0.resize(MEMORY_BYTES, 0);
    fs::create_dir_all(&folder)?;
    fs::write(folder.join("memory.bin"), memory.0)?;
    fs::write(folder.join("expected.bin"), expected)?;
    fs::write(folder.join("job.json"), job.to_string())
}

fn main() -> Result<(), Box<dyn Error>> {
    let folder = env::args_os().nth(1).ok_or("name a folder for the jobs")?;
    v3d42(folder.as_ref())?;
    Ok(v3d71(folder.as_ref())?)
}
