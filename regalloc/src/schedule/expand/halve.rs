//! Cuts a store of four words in two, for a thread whose share of the TMU's queue holds only four writes (TM1).
//! With fewer threads it stays whole, and takes half as much of the TMU's time.
//!
//! ```text
//! tmud = x; tmud = y; tmud = z; tmud = w; tmuau = p    =>    tmud = x; tmud = y; tmuau = p
//!                                                            tmud = z; tmud = w; tmuau = p + 8
//! ```

use qpuc_isa::v3d::{Magic, Op};
use qpuc_mir::{Action, Dst, Inst, Src, UniformWord};

/// The bits of a configuration word that hold a vector's length.
const LENGTH_BITS: u32 = 7;

/// The instructions of the two stores, if these end with a store of four words.
pub(crate) fn halves(insts: &[Inst]) -> Option<[Inst; 6]> {
    let &[.., x, y, z, w, launch] = insts else { return None };
    let (Dst::Magic(Magic::Tmuau), Some(UniformWord::Constant(config))) = (launch.dst, launch.config) else {
        return None;
    };
    if [x, y, z, w].iter().any(|word| word.dst != Dst::Magic(Magic::Tmud)) {
        return None;
    }
    debug_assert_eq!(launch.op(), Some(Op::Mov), "selection leaves the address in one operand");
    let first = Inst { config: Some(UniformWord::Constant(config & !LENGTH_BITS | 2)), ..launch };
    let second = Inst { action: Action::Alu(Op::Add), srcs: [launch.srcs[0], Src::constant(8)], ..first };
    Some([x, y, first, z, w, second])
}
