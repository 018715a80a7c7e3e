//! `qpuc support`: the layer that a bare-metal program draws with, in C or Rust.
//!
//! Its loops and sizes are written by hand, in the templates under `c` and `rust`. All that the GPU decodes comes from
//! the tables of `qpuc-packets`: a family's file lists the packets, and [`piece`] turns each list into a function.

mod piece;
mod v3d;
mod vc4;

use crate::support::target::{self, Target};
use crate::support::{Outcome, input, output};
use anyhow::Result;
use piece::Piece;
use qpuc_isa::Family;
use qpuc_packets::comparison::Comparison;
use qpuc_packets::control::binning::Topology;
use qpuc_packets::control::state::subpixels;
use qpuc_packets::table::Version;
use std::path::PathBuf;

/// Write the code that a bare-metal program needs around its shaders: textures and control lists
#[derive(clap::Args)]
pub struct Args {
    #[arg(long, short, help = target::HELP)]
    target: Target,
    /// Where to write; standard output if left out
    #[arg(long, short)]
    output: Option<PathBuf>,
    /// What to write [default: Rust if -o ends in .rs, and otherwise C]
    #[arg(long)]
    emit: Option<Language>,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Language {
    /// One freestanding C99 header
    C,
    /// `no_std` Rust items, to `include!` in a module of their own
    Rust,
}

/// What a family gives to the layer.
struct Parts {
    /// In C and in Rust.
    templates: [&'static str; 2],
    pieces: Vec<Piece>,
    /// What stands for each `@name@`.
    numbers: Vec<(&'static str, u32)>,
}

/// The arguments of the pieces that every family has.
const BINNING_START: &str = "width height across down lists list_bytes states";
const STATE: &str = "width height front back comparison depth_write opengl scale_x scale_y depth_scale depth_offset";
const DRAW: &str = "topology first count";
const INDEXED_DRAW: &str = "topology address count largest";

pub fn run(args: &Args) -> Result<Outcome> {
    let is_rust = args.output.as_deref().is_some_and(|path| input::extension(path) == "rs");
    let language = args.emit.unwrap_or(if is_rust { Language::Rust } else { Language::C });
    output::write(args.output.as_deref(), layer(args.target, language))?;
    Ok(Outcome::Done)
}

fn layer(target: Target, language: Language) -> String {
    let version = Version::of(target, 0);
    let Parts { templates, pieces, mut numbers } = match target.family() {
        Family::V3d(_) => v3d::parts(version),
        Family::Vc4 => vc4::parts(),
    };
    numbers.extend([
        ("half_subpixels", subpixels(version) / 2),
        ("less_or_equal", Comparison::LessOrEqual as u32),
        ("always", Comparison::Always as u32),
        ("triangles", Topology::Triangles as u32),
        ("triangle_strip", Topology::TriangleStrip as u32),
        ("triangle_fan", Topology::TriangleFan as u32),
    ]);
    let (common, function): (_, fn(&Piece) -> String) = match language {
        Language::C => (include_str!("c/common.h"), Piece::in_c),
        Language::Rust => (include_str!("rust/common.in"), Piece::in_rust),
    };
    let texts = [
        ("family".into(), templates[language as usize].into()),
        ("pieces".into(), pieces.iter().map(function).collect()),
        ("target".into(), target.name().into()),
        ("TARGET".into(), target.name().to_uppercase()),
    ];
    let sizes = pieces.iter().map(|piece| (format!("{}_bytes", piece.name), piece.size().to_string()));
    let numbers = numbers.into_iter().map(|(name, number)| (name.into(), number.to_string()));
    let all = texts.into_iter().chain(sizes).chain(numbers);
    all.fold(common.into(), |text, (name, value): (String, String)| text.replace(&format!("@{name}@"), &value))
}
