//! Internal to qpuc, with no stable interface: the GPU emulator.
