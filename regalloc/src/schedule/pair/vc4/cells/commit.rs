//! Records what a placed instruction and its moves do to the cells, and brings the timeline up to date.

use super::{CellId, Cells, InstCells, Moves};
use crate::allocation::Read;
use crate::schedule::pair::timeline::{Home, Timeline, Volatile};
use qpuc_isa::vc4::Input;
use qpuc_mir::{Inst, Src, Vreg};

impl Cells<'_> {
    /// Records an instruction that has taken this bundle, with these reads and moves. Says whether it reads r4.
    pub fn commit(
        &mut self,
        inst: &Inst,
        inst_cells: &InstCells,
        reads: [Read; 2],
        time: usize,
        moves: &Moves,
        timeline: &mut Timeline,
    ) -> bool {
        // Each moved cell is taken off the timeline, and put back below as the instruction leaves it.
        let moved = || moves.iter().filter(|&&(id, _)| Some(id) != inst_cells.new);
        for &(id, before) in moved() {
            let cell = &self.cells[id];
            debug_assert!(!cell.is_pinned, "a pinned cell never moves");
            timeline.vacate(before, cell.born as usize, cell.end());
        }
        let mut reads_r4 = false;
        for read in reads {
            if let Read::Value(name) = read {
                reads_r4 |= self.note_access(self.cell_of(name), time, time) == Home::Volatile(Volatile::R4);
            }
        }
        let is_written =
            inst_cells.written != CellId::NONE && self.home(inst_cells.written) != Home::Volatile(Volatile::R4);
        if is_written {
            self.note_access(inst_cells.written, time, time + 1);
        }
        inst.for_each_use(|vreg| self.count_read(vreg, moves, timeline));
        if is_written {
            self.note_write(inst, inst_cells.written, time);
        }
        for &(id, _) in moved() {
            self.occupy(id, timeline);
        }
        if let Some(id) = inst_cells.new {
            self.occupy(id, timeline);
        }
        reads_r4
    }

    /// Lists the bundle among the cell's, keeps the cell until `end` at least, and gives its home.
    #[inline(always)]
    fn note_access(&mut self, id: CellId, time: usize, end: usize) -> Home {
        let cell = &mut self.cells[id];
        cell.last_read = cell.last_read.max(end as u32);
        self.accesses.push(&mut cell.bundles, time as u32);
        cell.home
    }

    /// Counts off one read, and frees the cell's home if no more are to come. A cell that has moved is off the
    /// timeline.
    #[inline(always)]
    fn count_read(&mut self, vreg: Vreg, moves: &Moves, timeline: &mut Timeline) {
        let id = self.cell_of(vreg);
        let cell = &mut self.cells[id];
        cell.reads_left -= 1;
        if cell.reads_left == 0 && cell.is_placed {
            let (home, end, web) = (cell.home, cell.last_read, self.web_of(vreg));
            self.web_states[web].free_at = self.web_states[web].free_at.max(end);
            if moves.iter().all(|&(other, _)| other != id) {
                timeline.release(home, end as usize);
            }
        }
    }

    fn note_write(&mut self, inst: &Inst, id: CellId, time: usize) {
        let cell = &mut self.cells[id];
        cell.ready = time as u32 + 1;
        if cell.is_placed {
            // The cell is overwritten in part, so it no longer equals what arrived.
            (cell.r4_stay, cell.is_attribute) = (None, false);
        } else {
            cell.is_attribute =
                inst.reads_port(Input::Vpm) && *inst == Inst::mov(inst.dst, Src::Port(Input::Vpm.into()));
            (cell.is_placed, cell.born) = (true, time as u32);
        }
    }

    /// Counts the cell on the timeline, for its whole life so far.
    fn occupy(&mut self, id: CellId, timeline: &mut Timeline) {
        let (cell, web) = (&self.cells[id], self.web_of(id.first_value()));
        timeline.occupy(cell.home, cell.born as usize, cell.end());
        if let Home::File(file) = cell.home {
            self.web_states[web].file = Some(file);
        }
    }
}
