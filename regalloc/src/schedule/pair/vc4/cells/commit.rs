//! Records what a placed instruction does to its cells, and to the registers in use.

use super::{CellId, Cells, Hand, Moves};
use crate::allocation::Read;
use crate::schedule::pair::timeline::{Fast, Home, Timeline};
use qpuc_isa::vc4::Input;
use qpuc_mir::{EntityRef, Inst, Src, Vreg};

impl Cells<'_> {
    /// For an instruction that is in its bundle, with the moves that it took. Says whether it reads r4.
    pub fn commit(
        &mut self,
        inst: &Inst,
        hand: &Hand,
        reads: [Read; 2],
        time: usize,
        moves: &Moves,
        timeline: &mut Timeline,
    ) -> bool {
        // Each moved cell is taken off the timeline, and put back below as the instruction leaves it.
        let moved = || moves.iter().filter(|&&(id, _)| Some(id) != hand.new);
        for &(id, before) in moved() {
            let cell = &self.cells[id.index()];
            timeline.vacate(before, cell.born as usize, cell.end());
        }
        let mut reads_r4 = false;
        for read in reads {
            if let Read::Value(name) = read {
                reads_r4 |= self.touch(self.cell_of(name), time, time) == Home::Fast(Fast::R4);
            }
        }
        let is_written = hand.written != CellId::NONE && self.home(hand.written) != Home::Fast(Fast::R4);
        if is_written {
            self.touch(hand.written, time, time + 1);
        }
        inst.for_each_use(|vreg| self.count_read(vreg, moves, timeline));
        if is_written {
            self.note_write(inst, hand.written, time);
        }
        moved().for_each(|&(id, _)| self.occupy(id, timeline));
        if let Some(id) = hand.new {
            self.occupy(id, timeline);
        }
        reads_r4
    }

    /// Lists the bundle among the cell's, keeps the cell until `end` at least, and gives its home.
    #[inline(always)]
    fn touch(&mut self, id: CellId, time: usize, end: usize) -> Home {
        let cell = &mut self.cells[id.index()];
        cell.last_read = cell.last_read.max(end as u32);
        self.touches.push((time as u32, cell.touch));
        cell.touch = self.touches.len() as u32 - 1;
        cell.home
    }

    #[inline(always)]
    fn count_read(&mut self, vreg: Vreg, moves: &Moves, timeline: &mut Timeline) {
        let id = self.cell_of(vreg);
        let cell = &mut self.cells[id.index()];
        cell.reads_left -= 1;
        if cell.reads_left == 0 && cell.is_placed {
            let (home, end, family) = (cell.home, cell.last_read, self.family(vreg.index()));
            self.families[family].free_at = self.families[family].free_at.max(end);
            if moves.iter().all(|&(other, _)| other != id) {
                timeline.release(home, end as usize);
            }
        }
    }

    fn note_write(&mut self, inst: &Inst, id: CellId, time: usize) {
        let cell = &mut self.cells[id.index()];
        cell.ready = time as u32 + 1;
        if cell.is_placed {
            (cell.passage, cell.is_attribute) = (None, false);
        } else {
            cell.is_attribute =
                inst.reads_port(Input::Vpm) && *inst == Inst::mov(inst.dst, Src::Port(Input::Vpm.into()));
            (cell.is_placed, cell.born) = (true, time as u32);
        }
    }

    fn occupy(&mut self, id: CellId, timeline: &mut Timeline) {
        let (cell, family) = (&self.cells[id.index()], self.family(id.index()));
        timeline.occupy(cell.home, cell.born as usize, cell.end());
        if let Home::File(file) = cell.home {
            self.families[family].file = Some(file);
        }
    }
}
