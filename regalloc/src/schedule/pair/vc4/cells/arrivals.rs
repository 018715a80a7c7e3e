//! Values that can be read where they arrive, before they have a home or without ever getting one.
//!
//! A unit's result can be read in r4 until something else needs that. A vertex's attribute can be read at the VPM's
//! port, by the other operation of the bundle that copies it. If all of a value's readers do so, its copy is dropped.

use super::{Cell, Cells};
use crate::schedule::pair::timeline::{Home, Timeline, Volatile};
use qpuc_mir::Vreg;

/// A value's stay in r4, where it has this name from one bundle up to and including another.
#[derive(Clone, Copy)]
pub(super) struct R4Stay {
    name: Vreg,
    from: u32,
    until: u32,
}

impl Cells<'_> {
    /// A name for what r4 will hold.
    pub fn name_in_r4(&mut self) -> Vreg {
        let name = self.temporary(0, false);
        *self.of_mut(name) =
            Cell { home: Home::Volatile(Volatile::R4), is_placed: true, is_pinned: true, ..Cell::UNSEEN };
        name
    }

    /// Lets the value be read under that name, from that bundle on.
    pub fn enter_r4(&mut self, value: Vreg, name: Vreg, from: usize) {
        self.of_mut(value).r4_stay = Some(R4Stay { name, from: from as u32, until: u32::MAX });
        self.of_mut(name).ready = from as u32;
    }

    /// Ends the value's stay in r4 after this bundle.
    pub fn leave_r4(&mut self, value: Vreg, last_bundle: usize) {
        if let Some(stay) = &mut self.of_mut(value).r4_stay {
            stay.until = stay.until.min(last_bundle as u32);
        }
    }

    /// The name to read, in the copy that takes the value out of r4.
    pub fn source_in_r4(&mut self, value: Vreg) -> Option<Vreg> {
        let name = self.of(value).r4_stay?.name;
        // The name is never counted on the timeline, so its reads must not run out and release it.
        self.of_mut(name).reads_left = u32::MAX;
        Some(name)
    }

    /// The first bundle that might read the value, wherever from.
    pub fn ready(&self, vreg: Vreg) -> usize {
        let cell = self.of(vreg);
        cell.r4_stay.map_or(cell.ready - u32::from(cell.is_attribute), |stay| stay.from) as usize
    }

    /// Whether the value is an attribute that this bundle reads from the VPM.
    pub fn arrives_at(&self, vreg: Vreg, time: usize) -> bool {
        self.of(vreg).is_attribute && self.of(vreg).born as usize == time
    }

    /// Whether it is a copy from a port or r4, and no read of it is to come.
    pub fn is_spent_copy(&self, vreg: Vreg) -> bool {
        let cell = self.of(vreg);
        (cell.is_attribute || cell.r4_stay.is_some()) && cell.is_placed && cell.reads_left == 0
    }

    /// If a spent copy's readers all took the original, frees its register and gives its bundle.
    pub fn drop_unread_copy(&mut self, vreg: Vreg, timeline: &mut Timeline) -> Option<usize> {
        if self.bundles_of(self.cell_of[vreg]).nth(1).is_some() {
            return None;
        }
        let cell = self.of_mut(vreg);
        cell.is_placed = false;
        timeline.vacate(cell.home, cell.born as usize, Some(cell.last_read as usize));
        Some(cell.born as usize)
    }

    /// The name under which that bundle can read the value.
    pub fn name_at(&self, vreg: Vreg, time: usize) -> Option<Vreg> {
        let cell = self.of(vreg);
        match cell.r4_stay {
            Some(stay) if time as u32 <= stay.until => Some(stay.name),
            _ => (cell.is_placed && time as u32 >= cell.ready).then_some(vreg),
        }
    }
}
