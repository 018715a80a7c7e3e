//! Runs a V3D render list, which takes each tile through its loads, its primitives and its stores.

use std::rc::Rc;

use qpuc_packets::control::Packet;
use qpuc_packets::control::rendering::{RenderingConfig, Supertile, SupertileConfig, TileProgram, TileTransfer};
use qpuc_packets::job::Cl;

use super::transfer::Transfer;
use crate::behaviour::Behaviour;
use crate::draw::bins::{Binned, Bins, draw_tile};
use crate::draw::list::{ListReader, misplaced};
use crate::draw::state::required;
use crate::draw::tile::{TRANSFER_STEPS, TileBuffers, TileConfig, TileId};
use crate::error::{Error, Result};
use crate::machine::Machine;
use crate::raster::Rect;

/// Where the renderer is within a tile.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Phase {
    Between,
    Loading,
    Drawing,
    Storing,
}

struct Renderer<'a> {
    machine: &'a mut Machine,
    job: &'a Cl,
    /// With the size of each list's first block.
    bins: Option<&'a (Bins, u32)>,
    buffers: TileBuffers,
    supertiles: Option<SupertileConfig>,
    program: Option<TileProgram>,
    list_base: Option<u32>,
    first_block_bytes: Option<u32>,
    tile: TileId,
    phase: Phase,
}

pub(super) fn render(machine: &mut Machine, job: &Cl, bins: Option<&(Bins, u32)>) -> Result {
    let mut list = ListReader::new(job.rcl_start, job.rcl_end);
    let buffers = match next(machine, &mut list)? {
        Packet::RenderingConfig(common) => configure(machine, &mut list, common)?,
        packet => return Err(misplaced(&packet, "at the start of a render list")),
    };
    let (supertiles, program, list_base, first_block_bytes, tile) = Default::default();
    let phase = Phase::Between;
    let mut renderer =
        Renderer { machine, job, bins, buffers, supertiles, program, list_base, first_block_bytes, tile, phase };
    loop {
        match (next(renderer.machine, &mut list)?, renderer.phase) {
            (Packet::EndOfRendering, Phase::Between) => return Ok(()),
            (Packet::RenderSupertile(supertile), Phase::Between) => renderer.render_supertile(supertile)?,
            (packet, _) => renderer.run(&packet)?,
        }
    }
}

fn next(machine: &mut Machine, list: &mut ListReader) -> Result<Packet> {
    list.packet(machine)?.ok_or_else(|| Error::invalid("the render list ends without an EndOfRendering packet"))
}

fn configure(machine: &mut Machine, list: &mut ListReader, common: RenderingConfig) -> Result<TileBuffers> {
    let mut config = TileConfig::new(machine.version, common);
    loop {
        match next(machine, list)? {
            Packet::DepthStencilClear(clear) => return config.finish(clear),
            packet => config.apply(&packet)?,
        }
    }
}

impl<'a> Renderer<'a> {
    fn render_supertile(&mut self, Supertile { column, row }: Supertile) -> Result {
        let config = required(self.supertiles, "SupertileConfig")?;
        let program = required(self.program, "TileProgram")?;
        let frame = self.buffers.layout.grid.size();
        if [config.tiles_across, config.tiles_down] != frame {
            return Err(Error::invalid(format!(
                "the supertile configuration disagrees with a frame of {frame:?} tiles"
            )));
        }
        let size = [config.width_in_tiles, config.height_in_tiles];
        for tile in Rect::new([column * size[0], row * size[1]], size).intersect(Rect::new([0, 0], frame)).cells([1, 1])
        {
            self.tile = tile.map(|at| at as u32);
            let mut list = ListReader::called(program.start, program.end);
            while let Some(packet) = list.packet(self.machine)? {
                self.run(&packet)?;
            }
        }
        Ok(())
    }

    fn run(&mut self, packet: &Packet) -> Result {
        match (*packet, self.phase) {
            (Packet::SupertileConfig(config), _) => self.supertiles = Some(config),
            (Packet::TileProgram(program), _) => self.program = Some(program),
            (Packet::TileListBlockSize(size), _) => self.first_block_bytes = Some(size.first_block.bytes()),
            (Packet::TileListBase(base), _) if base.set == 0 => self.list_base = Some(base.address),
            // These prime the decoder of the hardware's tile lists, and ours need none.
            (Packet::TileListFormat(_) | Packet::SetInstance(_), _) => {}
            (Packet::StartTile(tile), Phase::Between) => self.start_tile([tile.column, tile.row]),
            (Packet::StartImplicitTile, Phase::Between) => self.start_tile(self.tile),
            (Packet::LoadTile(load), Phase::Loading) => {
                self.transfer(load)?.load(&self.machine.memory, &mut self.buffers)?
            }
            (Packet::EndOfLoads, Phase::Loading) => self.phase = Phase::Drawing,
            (Packet::DrawTile(set), Phase::Drawing) if set.value == 0 => {
                let list = self.tile_list()?;
                draw_tile(self.machine, &mut self.buffers, self.tile, list)?;
            }
            (Packet::StoreTile(store), Phase::Drawing | Phase::Storing) => {
                self.phase = Phase::Storing;
                self.transfer(store)?.store(&mut self.machine.memory, &mut self.buffers)?;
            }
            (Packet::ClearTile(clear), Phase::Storing) => {
                if clear.color || !Behaviour::of(self.machine.version).clears_only_when_told {
                    self.buffers.colors.iter_mut().for_each(|color| color.samples.clear());
                }
                if clear.depth_stencil {
                    self.buffers.depth_stencil.clear();
                }
            }
            (Packet::EndOfTile, Phase::Storing) => self.end_tile(),
            _ => return Err(misplaced(packet, "at this point of a render list")),
        }
        Ok(())
    }

    fn start_tile(&mut self, tile: TileId) {
        (self.tile, self.phase) = (tile, Phase::Loading);
        if self.buffers.clears_depth_itself {
            self.buffers.depth_stencil.clear();
        }
    }

    fn end_tile(&mut self) {
        self.phase = Phase::Between;
        self.buffers.colors.iter_mut().for_each(|color| color.samples.end_tile());
        self.buffers.depth_stencil.depth.end_tile();
        self.buffers.depth_stencil.stencil.end_tile();
    }

    fn transfer(&mut self, packet: TileTransfer) -> Result<Transfer> {
        self.machine.step(TRANSFER_STEPS)?;
        let layout = self.buffers.layout;
        Transfer::new(packet, layout, layout.grid.pixels(self.tile))
    }

    /// The list that the hardware would find by its address.
    fn tile_list(&self) -> Result<&'a [Rc<Binned>]> {
        let (bins, binned_block) =
            self.bins.ok_or_else(|| Error::invalid("a tile is drawn in a job with no binning list"))?;
        let block = required(self.first_block_bytes, "TileListBlockSize")?;
        if bins.grid != self.buffers.layout.grid || block != *binned_block {
            return Err(Error::invalid(
                "binning and rendering disagree on the size of the frame, its tiles or their lists",
            ));
        }
        let offset = required(self.list_base, "TileListBase")?.wrapping_sub(self.job.qma);
        let list = bins.lists.get((offset / block) as usize + bins.grid.index(self.tile));
        let list = list.filter(|_| offset.is_multiple_of(block));
        Ok(list.ok_or_else(|| Error::invalid("the binner wrote no list where the renderer looks for one"))?)
    }
}
