//! What a line of `[test]` does when the script runs.

use super::draw::DrawCommand;
use super::probe::BufferProbe;
use qpuc_compiler::Binding;

pub(super) enum Command {
    /// Runs of bytes by offset, to a buffer or else to the push constants.
    Write(Option<Binding>, Vec<(u32, Vec<u8>)>),
    Dispatch([u32; 3]),
    ProbeBuffer(Binding, BufferProbe),
    Draw(DrawCommand),
}
