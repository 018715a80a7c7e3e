//! Showing a program between passes, for `qpuc compile --print-after`.

use core::fmt::Display;

/// Decides which listings are wanted, and puts them somewhere. Nothing is formatted unless it does so.
pub trait Viewer {
    /// Offers what a pass has left. `attempt` tells the listings apart where the pass is tried in several ways.
    fn show(&self, pass: &'static str, attempt: Option<&dyn Display>, program: &dyn Display);

    /// Offers a line about the attempts, such as which was kept.
    fn note(&self, line: &dyn Display);
}

/// The viewer of one compile, if it has one. Whatever runs several passes takes this as an argument.
#[derive(Clone, Copy)]
pub struct Watch<'a>(pub Option<&'a dyn Viewer>);

impl Watch<'_> {
    pub const OFF: Self = Self(None);

    #[inline]
    pub fn after(self, pass: &'static str, program: &dyn Display) {
        if let Some(viewer) = self.0 {
            viewer.show(pass, None, program);
        }
    }

    #[inline]
    pub fn after_in(self, attempt: &dyn Display, pass: &'static str, program: &dyn Display) {
        if let Some(viewer) = self.0 {
            viewer.show(pass, Some(attempt), program);
        }
    }

    #[inline]
    pub fn note(self, line: &dyn Display) {
        if let Some(viewer) = self.0 {
            viewer.note(line);
        }
    }
}
