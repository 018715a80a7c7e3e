//! Runs a few lines of assembly as a compute shader.

use qpuc_emu::job::Submit;
use qpuc_emu::{Error, Gpu, Version};
use qpuc_isa::v3d;
use qpuc_packets::dispatch::Dispatch;

pub const BOTH: [Version; 2] = [Version::V42, Version::V71];
pub const CODE: u32 = 0x1_0000;
pub const UNIFORMS: u32 = 0x1_4000;
/// Where `OUTPUT` stores, and free memory.
pub const RESULTS: u32 = 0x1_8000;
pub const DATA: u32 = 0x2_0000;
pub const END_OF_MEMORY: u32 = 0x10_0000;

/// Instructions are separated by `|`, and these words stand for common runs of them.
const SHORTHANDS: [(&str, &str); 6] = [
    // Stores rf10 of lane n to word n of the results. It takes their address from the uniform stream.
    ("OUTPUT", "OFFSETS | mov tmud, rf10; ldunifrf.rf29 | add tmua, rf29, rf30 | tmuwt -"),
    ("OFFSETS", "eidx rf30 | shl rf30, rf30, 2"),
    ("SWITCH", "thrsw | nop | nop"),
    ("SLOTS", "nop | nop | nop"),
    ("EXIT", "thrsw | thrsw | nop | thrsw | nop | nop"),
    ("|", "\n"),
];

pub type Lanes = [Option<u32>; 16];

pub fn lanes(value: impl Fn(u32) -> u32) -> Lanes {
    std::array::from_fn(|lane| Some(value(lane as u32)))
}

pub fn bytes(words: &[u32]) -> Vec<u8> {
    words.iter().flat_map(|word| word.to_le_bytes()).collect()
}

pub fn assemble(version: Version, text: &str) -> Vec<u8> {
    let text = SHORTHANDS.iter().fold(format!("{text} | EXIT"), |text, (short, long)| text.replace(short, long));
    let words = v3d::assemble(&text, version.pick(&[v3d::Version::V42, v3d::Version::V71]));
    words.unwrap_or_else(|error| panic!("{error}\n{text}")).into_iter().flat_map(u64::to_le_bytes).collect()
}

pub struct Test {
    pub gpu: Gpu,
    pub dispatch: Dispatch,
}

impl Test {
    /// One 2-way thread with all sixteen lanes live.
    pub fn new(version: Version) -> Self {
        Self::on(Gpu::new(version).with_step_budget(1_000_000))
    }

    pub fn on(mut gpu: Gpu) -> Self {
        gpu.map(CODE, END_OF_MEMORY - CODE).unwrap();
        Self { gpu, dispatch: Dispatch::sized([1; 3], 16, 1).unwrap() }
    }

    pub fn groups(self, groups: [u32; 3], size: u32, packed: u32) -> Self {
        Self { dispatch: Dispatch::sized(groups, size, packed).unwrap(), ..self }
    }

    pub fn four_way(mut self) -> Self {
        self.dispatch.four_way = true;
        self
    }

    pub fn data(mut self, words: &[u32]) -> Self {
        self.gpu.write(DATA, &bytes(words)).unwrap();
        self
    }

    /// Runs `text` and then ends the thread.
    pub fn run(&mut self, text: &str, uniforms: &[u32]) -> Result<(), Error> {
        let version = self.gpu.version();
        self.gpu.write(CODE, &assemble(version, text))?;
        self.gpu.write(UNIFORMS, &bytes(uniforms))?;
        let dispatch = Dispatch { code: CODE, uniforms: UNIFORMS, ..self.dispatch };
        self.gpu.submit(&Submit::Csd(dispatch.to_csd(version).unwrap()))
    }

    /// What `text` leaves in rf10, with `None` in a lane that is not wholly defined.
    #[track_caller]
    pub fn result(&mut self, text: &str, uniforms: &[u32]) -> Lanes {
        let uniforms = [uniforms, &[RESULTS]].concat();
        if let Err(error) = self.run(&format!("{text} | OUTPUT"), &uniforms) {
            panic!("{text}: {error}");
        }
        std::array::from_fn(|lane| self.word(RESULTS + 4 * lane as u32))
    }

    #[track_caller]
    pub fn error(&mut self, text: &str, uniforms: &[u32]) -> String {
        self.run(text, uniforms).expect_err(text).to_string()
    }

    pub fn word(&self, address: u32) -> Option<u32> {
        let (mut bytes, mut undefined) = ([0; 4], [0; 4]);
        self.gpu.read(address, &mut bytes).unwrap();
        self.gpu.read_undefined(address, &mut undefined).unwrap();
        (undefined == [0; 4]).then_some(u32::from_le_bytes(bytes))
    }
}
