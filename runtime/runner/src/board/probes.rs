//! A probe for each fact that no public source settles, and that the emulator guesses or refuses.
//!
//! A probe's lines find their operands in rf11 and rf12 and the scratch memory's address in rf13, and answer in rf10.

use qpuc_isa::v3d::Version::{self, V42, V71};

use super::bench::{Addresses, Snippet};

pub(super) struct Probe {
    pub name: &'static str,
    pub question: &'static str,
    pub only: Option<Version>,
    /// The operands of the first lanes. They repeat over the rest.
    pub pairs: &'static [[u32; 2]],
    pub snippet: Snippet<'static>,
    pub uniforms: fn(Addresses) -> Vec<u32>,
    /// Whether the answer is in every lane, and not only in those that have their own operands.
    pub across_lanes: bool,
    /// How many threads run it. The answer has each bit that any of them sets.
    pub threads: usize,
}

fn probe(name: &'static str, question: &'static str, text: &'static str, pairs: &'static [[u32; 2]]) -> Probe {
    let snippet = Snippet { text, ..Snippet::default() };
    Probe { name, question, only: None, pairs, snippet, uniforms: |_| Vec::new(), across_lanes: false, threads: 1 }
}

impl Probe {
    fn on(self, version: Version) -> Self {
        Self { only: Some(version), ..self }
    }

    fn across_lanes(self) -> Self {
        Self { across_lanes: true, ..self }
    }

    /// Runs it in enough threads that they must take turns on each QPU.
    fn crowded(self) -> Self {
        Self { threads: 128, ..self.launched(|snippet| snippet.four_way = true) }
    }

    fn with(self, uniforms: fn(Addresses) -> Vec<u32>) -> Self {
        Self { uniforms, ..self }
    }

    fn launched(mut self, change: fn(&mut Snippet)) -> Self {
        change(&mut self.snippet);
        self
    }
}

const fn f(value: f32) -> u32 {
    value.to_bits()
}

const INFINITY: u32 = f(f32::INFINITY);
const NAN: u32 = 0x7fc1_2345;
const SIGNALLING_NAN: u32 = 0xff80_0001;
const NONE: &[[u32; 2]] = &[[0, 0]];
const NANS: &[[u32; 2]] = &[[NAN, f(1.0)], [f(1.0), NAN], [SIGNALLING_NAN, f(1.0)], [INFINITY, f(f32::NEG_INFINITY)]];
const UNORDERED: &[[u32; 2]] = &[[NAN, f(1.0)], [f(1.0), NAN], [NAN, NAN], [f(0.0), f(-0.0)], [f(-0.0), f(0.0)]];
const SIGNS: &[[u32; 2]] = &[[f(0.0), 0], [f(-0.0), 0], [1, 0], [f(-1.0), 0], [NAN, 0], [SIGNALLING_NAN, 0]];
const HUGE: &[[u32; 2]] = &[[f(3e9), 0], [f(-3e9), 0], [f(5e9), 0], [INFINITY, 0], [NAN, 0]];
/// Ordinary values, whose last bits show the accuracy, and then the edges.
const SPECIAL: &[[u32; 2]] = &[
    [f(0.3), 0],
    [f(3.0), 0],
    [f(0.0), 0],
    [f(-0.0), 0],
    [f(-2.0), 0],
    [0x0040_0000, 0],
    [f(3e38), 0],
    [f(-140.0), 0],
    [INFINITY, 0],
    [NAN, 0],
];
/// Halves whose products lie halfway between two others.
const HALF_TIES: &[[u32; 2]] = &[[0x3c01_3c03, 0x3e00_3e00], [0x0001_0003, 0x3800_3800]];
const HALVES: &[[u32; 2]] = &[[0x8001_7fff, 0x0001_0001], [0xffff_0000, 0x0001_0000], [0xbc00_3c00, 0]];
const FRACTIONS: &[[u32; 2]] = &[
    [f(0.1), 0],
    [f(0.125), 0],
    [f(0.2), 0],
    [f(0.25), 0],
    [f(0.375), 0],
    [f(0.5), 0],
    [f(0.625), 0],
    [f(0.8), 0],
    [f(0.875), 0],
    [f(0.99), 0],
];
const BETWEEN_TEXELS: &[[u32; 2]] = &[[f(0.1255), 0], [f(0.126), 0], [f(0.128), 0], [f(0.2), 0], [f(0.25), 0]];
const INDICES: &[[u32; 2]] = &[[0, 0], [1, 0], [2, 0], [4, 0], [!0, 0]];

/// Turns the lanes' numbers in r2, r3 and r4, and gives each a hexadecimal digit.
const ROTATIONS: &str = "eidx r2 | shl r3, r2, 4 | shl r4, r2, 8 | mov r0, r2; rotate 1 | mov r1, r3; rotate 1 \
    | mov rf10, r4; rotate 1 | or rf10, rf10, r0 | or rf10, rf10, r1";
/// Each of a QPU's threads sets flag B in other lanes, and flag A in the rest, and waits for a lookup, 64 times over.
const FLAG_B: &str = "tidx rf14 | and rf14, rf14, 3 | eidx rf15 | xor rf15, rf15, rf14 | and rf15, rf15, 3 \
    | add rf14, rf14, 4 | mov rf10, 1 | shl rf10, rf10, rf14 | mov rf16, 1 | shl rf16, rf16, 6 \
    | again: mov.pushz -, rf15 | vfla rf17 | mov.pushz -, rf17 | mov tmua, rf13 | thrsw | nop | nop | ldtmu.rf18 \
    | vflb rf18 | xor.pushz -, rf17, rf18 | or.ifna rf10, rf10, 1 \
    | sub.pushz rf16, rf16, 1 | b.na0 again | nop | nop | nop";
/// Empties the sample masks from lane 11 up. Then bit 0 says that `q` heeds lane 11, whose quad lives, and bit 1 that
/// it heeds lane 15. Bit 2 says that `p` heeds lane 11, and so that the masks were not emptied.
const DEAD_QUADS: &str = "eidx rf14 | mov rf10, 0 | sub.pushn -, rf14, 11 | setmsf.ifna -, 0 \
    | sub.pushz -, rf14, 11 | b.allnaq 8 | nop | nop | nop | or rf10, rf10, 1 \
    | b.allnap 8 | nop | nop | nop | or rf10, rf10, 4 \
    | sub.pushz -, rf14, 15 | b.allnaq 8 | nop | nop | nop | or rf10, rf10, 2";
const TEXELS: &[[u32; 2]] = &[[0, 0], [1, 0], [2, 0], [3, 0]];

/// The probes that could hang the GPU until the kernel resets it come last.
#[rustfmt::skip]
pub(super) fn all() -> Vec<Probe> {
    let fetch = |at: Addresses| vec![at.texture | 1, 0b101];
    vec![
        probe("nan-bits", "Which NaN does arithmetic give?", "fadd rf10, rf11, rf12", NANS),
        probe("nan-off", "And with the record's NaN bit clear?", "fadd rf10, rf11, rf12", NANS)
            .on(V42).launched(|snippet| snippet.without_nan_propagation = true),
        probe("faddnf", "How does faddnf differ from fadd?", "faddnf rf10, rf11, rf12", NANS),
        probe("fmov-nan", "Does fmov keep a NaN's bits?", "fmov rf10, rf11", SIGNS),
        probe("fmin", "What is the minimum of a NaN, or of both zeros?", "fmin rf10, rf11, rf12", UNORDERED),
        probe("fmax", "And the maximum?", "fmax rf10, rf11, rf12", UNORDERED),
        probe("sat", "What does .sat make of a NaN or -0?", "fmov rf10, rf11.sat", SIGNS).on(V71),
        probe("ftoiz", "Does ftoiz saturate?", "ftoiz rf10, rf11", HUGE),
        probe("ftoin", "Does ftoin?", "ftoin rf10, rf11", HUGE),
        probe("ftouz", "Does ftouz?", "ftouz rf10, rf11", HUGE),
        probe("itof", "How does itof round?", "itof rf10, rf11", &[[0x0100_0001, 0], [0x0100_0003, 0], [0x7fff_ffff, 0]]),
        probe("vfmul", "How does vfmul round?", "vfmul rf10, rf11, rf12", HALF_TIES),
        probe("ftoc", "Where are ftoc's thresholds?", "ftoc rf10, rf11", FRACTIONS),
        probe("recip", "What are recip's last bits and edges?", "recip rf10, rf11", SPECIAL),
        probe("rsqrt", "Those of rsqrt?", "rsqrt rf10, rf11", SPECIAL),
        probe("rsqrt2", "Those of rsqrt2?", "rsqrt2 rf10, rf11", SPECIAL),
        probe("exp", "Those of exp?", "exp rf10, rf11", SPECIAL),
        probe("log", "Those of log?", "log rf10, rf11", SPECIAL),
        probe("sin", "Those of sin?", "sin rf10, rf11", SPECIAL),

        probe("vadd", "Does 4.2 have vadd?", "vadd rf10, rf11, rf12", HALVES).on(V42),
        probe("il", "Does .il sign-extend?", "mov rf10, rf11.il", &[[0x8001, 0]]).on(V71),
        probe("mul-unpack", "Does the mul ALU's mov unpack?", "nop; mov rf10, rf11.uh", HALVES).on(V71),
        probe("fmul-pack", "Does fmul pack?", "mov rf10, 0 | fmul rf10.h, rf11, 2.0", FRACTIONS).on(V71),
        probe("itof-pack", "Does itof pack?", "mov rf10, 0 | itof rf10.h, rf11", INDICES),
        probe("unpack-hi", "Does funpackunormhi read the high half?", "funpackunormhi rf10, rf11", HALVES).on(V71),
        probe("snorm16", "What is above ftosnorm16's result?", "ftosnorm16 rf10, rf11", SIGNS).on(V71),
        probe("snorm8", "And above vftosnorm8's?", "vftosnorm8 rf10, rf11", HALVES).on(V71),
        probe("multop", "What does multop itself give?", "multop rf10, rf11, rf12 | umul24 -, rf11, rf12", HALVES),
        probe("v8dot", "Is there a v8dot?", "setnnmode_ss | nop | v8dot rf10, rf11, rf11", HALVES).on(V71),

        probe("fmov-z", "Is -0, a denormal or a NaN zero to fmov?", "fmov.pushz -, rf11 | vfla rf10", SIGNS),
        probe("fmov-n", "Is it negative?", "fmov.pushn -, rf11 | vfla rf10", SIGNS),
        probe("fadd-z", "Does fadd set flags as fmov does?", "fadd.pushz -, rf11, rf11 | vfla rf10", SIGNS),
        probe("half-flags", "Has each half its own flag?", "vadd.pushz -, rf11, rf12 | vfla rf10", HALVES).on(V71),
        probe("shift-carry", "Does shl set the carry?", "shl.pushc -, rf11, 1 | vfla rf10", HALVES),
        probe("flpop", "Does flpop set a flag?", "mov.pushz -, 1 | flpop -, rf11 | vfla rf10", &[[0, 0], [3, 0]]),
        probe("flafirst", "What do the other lanes get?", "mov.pushz -, rf11 | flafirst rf10", INDICES).across_lanes(),
        probe("rep", "Does rep copy lane 0?", "eidx rf14 | add rep, rf14, 3 | nop | mov rf10, rf0", NONE)
            .on(V71).across_lanes(),
        probe("rotate", "Do r2, r3 and r4 rotate across all lanes?", ROTATIONS, NONE).on(V42).across_lanes(),
        probe("flag-b", "Does a switch change flag B (bit 0)? Bits 4 to 7 are the threads of a QPU that ran", FLAG_B, NONE)
            .crowded().across_lanes(),

        probe("masked-load", "What does a lane read that a load masks?",
              "mov rf10, 7 | mov.pushz -, rf11 | mov.ifa tmua, rf13 | thrsw | nop | nop | ldtmu.rf10", INDICES),
        probe("signed-load", "Does type 0 load a signed byte?", "add tmuau, rf13, 3 | thrsw | nop | nop | ldtmu.rf10", NONE)
            .with(|_| vec![0xffff_fff8]),
        probe("vector-wrap", "Does a vector wrap within 16 bytes?",
              "add tmuau, rf13, 12 | thrsw | nop | nop | ldtmu.rf14 | ldtmu.rf10", NONE).with(|_| vec![0xffff_fffa]),
        probe("lane-order", "In which order do lanes reach one address?",
              "mov tmud, 1 | add tmuau, rf13, 8 | thrsw | nop | nop | ldtmu.rf10", NONE)
            .with(|_| vec![0xffff_ff87]).across_lanes(),
        probe("atomic-sub", "Does operation 1 take each lane's 1 from a word that holds 2?",
              "mov tmud, 1 | add tmuau, rf13, 8 | thrsw | nop | nop | ldtmu.rf14 \
               | add tmua, rf13, 8 | thrsw | nop | nop | ldtmu.rf10", NONE).on(V42).with(|_| vec![0xffff_ff8f]),
        probe("image-sub", "Does it from a texel that holds 2?",
              "wrtmuc | wrtmuc | wrtmuc | mov tmud, 1 | mov tmusf, 2 | thrsw | nop | nop | ldtmu.rf14 \
               | add tmua, rf13, 8 | thrsw | nop | nop | ldtmu.rf10", NONE).with(|at| vec![at.image | 1, 0b101, 1 << 20]),
        probe("filter", "How fine are a linear filter's weights?",
              "wrtmuc | wrtmuc | mov tmus, rf11 | thrsw | nop | nop | ldtmu.rf10", BETWEEN_TEXELS)
            .with(|at| vec![at.texture | 1, at.sampler | 0b101]),
        probe("store-outside", "Does a store beyond an image change memory?",
              "wrtmuc | mov tmud, 9 | mov tmusf, 4 | tmuwt - | add tmua, rf13, 8 | thrsw | nop | nop | ldtmu.rf10", NONE)
            .with(|at| vec![at.texture]),
        probe("missing-level", "What does a fetch from a level that is not there give?",
              "wrtmuc | wrtmuc | mov tmub, rf11 | mov tmusf, 1 | thrsw | nop | nop | ldtmu.rf10", INDICES).with(fetch),
        probe("narrow-unorm16", "What are the 16-bit results of a 16-bit normalised texel?",
              "wrtmuc | mov tmusf, rf11 | thrsw | nop | nop | ldtmu.rf10", INDICES).with(|at| vec![at.texture | 1]),

        probe("setmsf", "Can setmsf turn a sample back on?", "msf rf14 | setmsf -, 0 | nop | setmsf -, rf14 | nop | msf rf10", NONE),
        probe("dead-quads", "Does a branch with q ignore dead quads, and only those?", DEAD_QUADS, NONE),
        probe("detour", "Does wrtmuc follow a 4-way thread's stream to the address in a register?",
              "ldunifrf.rf14 | bu 0, rf14 | nop | nop | nop | wrtmuc | wrtmuc | mov tmusf, rf11 | thrsw | nop | nop | ldtmu.rf10",
              TEXELS).launched(|snippet| snippet.four_way = true)
            .with(|at| vec![at.uniforms + 16, at.image | 1, 0b101, 0, at.texture | 1, 0b101]),
        probe("link", "Does the link register outlive a switch?",
              "bl 0 | nop | nop | nop | lr rf14 | thrsw | nop | nop | lr rf10 | sub rf10, rf10, rf14", NONE),
        probe("unswitched", "May a 4-way thread read a result with no switch?", "add tmua, rf13, 8 | ldtmu.rf10", NONE)
            .launched(|snippet| snippet.four_way = true),
        probe("across-branch", "May it keep one across a branch?",
              "add tmua, rf13, 8 | thrsw | nop | nop | b 0 | nop | nop | nop | ldtmu.rf10", NONE)
            .launched(|snippet| snippet.four_way = true),
        probe("final-lookup", "May a lookup be launched in the final section?", "add tmua, rf13, 8 | ldtmu.rf10", NONE)
            .launched(|snippet| snippet.in_final_section = true),
        probe("texture-tmuc", "May a texture's config words come through tmuc?",
              "ldunifrf.rf14 | ldunifrf.rf15 | mov tmuc, rf14 | mov tmuc, rf15 | mov tmusf, rf11 | thrsw | nop | nop | ldtmu.rf10",
              TEXELS).with(fetch),
    ]
}
