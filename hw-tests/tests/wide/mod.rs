//! Features beyond a plain 32-bit shader that a script cannot ask for. The others are in `scripts/wide`.

mod capabilities;
mod descriptors;
