//! The tile-based pipeline.
//!
//! The binner shades positions and notes which tiles each primitive touches. The renderer then takes a tile at a time:
//! it shades that tile's vertices in full, and runs the fragment shader into the tile buffer.
//!
//! Each of these modules uses only those below it:
//!
//! | Module | Its job |
//! |---|---|
//! | [`v3d`], [`vc4`] | Carrying out each family's lists |
//! | [`bins`] | Sorting primitives into tiles, and drawing one tile's |
//! | [`fragment`] | From shapes to quads, and the threads that shade them |
//! | [`tile`] | The tile buffer, with its tests and blending |
//! | [`setup`] | From shaded vertices to shapes |
//! | [`vertex`] | The threads that shade vertices and geometry |
//! | [`records`] | A draw and its shaders |
//! | [`state`], [`list`] | Fixed-function state, and walking a control list |

mod bins;
mod fragment;
mod list;
mod records;
mod setup;
mod state;
mod tile;
mod v3d;
mod vc4;
mod vertex;

pub(crate) use self::v3d::{format_texture, run_lists};
pub(crate) use self::vc4::{run_frame, run_own_lists};
