//! Runs a VC4 binning list: its configuration, its start, draws and their state, and a flush.

use std::ops::Range;
use std::rc::Rc;

use qpuc_packets::control::binning::{IndexType, Topology};
use qpuc_packets::control::state::{DepthBias, DepthClip, LineMode, Raster, subpixels};
use qpuc_packets::table::Version;
use qpuc_packets::vc4::control::{self, BinningConfig, DrawIndexed, MAX_PACKET_BYTES, MAX_VERTICES, Packet};

use crate::draw::bins::{Bins, Call, Indices, check_count, consecutive};
use crate::draw::list::next_packet;
use crate::draw::records::Draw;
use crate::draw::records::vc4::Programs;
use crate::draw::state::{State, required};
use crate::draw::tile::Grid;
use crate::error::{Error, Result};
use crate::machine::Machine;
use crate::raster::{PIXEL, Rect};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Phase {
    Configured,
    Binning,
    Signalled,
    Flushed,
}

/// What a binning list leaves for rendering.
pub(super) struct Binned {
    pub config: BinningConfig,
    pub bins: Bins,
    /// It incremented the semaphore.
    pub signals: bool,
}

struct Binner<'a> {
    machine: &'a mut Machine,
    binned: Binned,
    phase: Phase,
    state: State,
    programs: Option<Programs>,
}

/// Gives nothing for an empty list. `configure` judges the list's first packet, and says which tiles there are.
pub(super) fn bin(
    machine: &mut Machine,
    Range { start: mut address, end }: Range<u32>,
    configure: impl FnOnce(&mut Machine, BinningConfig) -> Result<Grid>,
) -> Result<Option<Binned>> {
    if address == end {
        return Ok(None);
    }
    let config = match decode(machine, &mut address)? {
        Packet::BinningConfig(config) => config,
        packet => return Err(misplaced(packet)),
    };
    let binned = Binned { config, bins: Bins::new(configure(machine, config)?, 1), signals: false };
    let mut binner = Binner { machine, binned, phase: Phase::Configured, state: State::default(), programs: None };
    while address < end {
        let packet = decode(binner.machine, &mut address)?;
        binner.run(packet)?;
    }
    if (binner.phase, address) != (Phase::Flushed, end) {
        return Err(Error::invalid("the binning list does not end with a Flush packet"));
    }
    Ok(Some(binner.binned))
}

fn decode(machine: &mut Machine, address: &mut u32) -> Result<Packet> {
    let size = |opcode| Packet::size(Version::Vc4, opcode);
    next_packet::<_, MAX_PACKET_BYTES>(machine, address, size, |opcode, body| {
        Packet::decode(Version::Vc4, opcode, body)
    })
}

fn misplaced(packet: Packet) -> Error {
    Error::invalid(format!("a {} packet at this point of a binning list", packet.name()))
}

impl Binner<'_> {
    fn run(&mut self, packet: Packet) -> Result {
        match (packet, self.phase) {
            (Packet::StartBinning, Phase::Configured) => self.phase = Phase::Binning,
            (Packet::Shaders(shaders), Phase::Binning) => self.programs = Some(Programs::read(self.machine, shaders)?),
            (Packet::DrawArrays(draw), Phase::Binning) => {
                if draw.first.saturating_add(draw.vertices) > MAX_VERTICES {
                    return Err(Error::invalid(format!("a draw's vertex numbers do not stay below {MAX_VERTICES}")));
                }
                self.draw(draw.topology, &consecutive(draw.first, draw.vertices)?)?;
            }
            (Packet::DrawIndexed(draw), Phase::Binning) => self.draw(draw.topology, &self.indices(draw)?)?,
            (Packet::IncrementSemaphore, Phase::Binning) => {
                (self.phase, self.binned.signals) = (Phase::Signalled, true)
            }
            (Packet::Flush | Packet::FlushWithState, Phase::Binning | Phase::Signalled) => self.phase = Phase::Flushed,
            (_, Phase::Binning) if apply(&mut self.state, packet) => {}
            _ => return Err(misplaced(packet)),
        }
        Ok(())
    }

    fn indices(&self, draw: DrawIndexed) -> Result<Indices> {
        if draw.index_type == IndexType::U32 {
            return Err(Error::invalid("VC4 has no 32-bit indices"));
        }
        let (size, largest) = (draw.index_type.bytes(), draw.largest_index);
        let index = |number: u32| match self
            .machine
            .memory
            .load(draw.address.wrapping_add(number * size), size as usize)?
            .defined()
        {
            Some(index) if index <= largest => Ok(Some(index)),
            Some(index) => Err(Error::invalid(format!("index {index} is beyond the draw's largest, {largest}"))),
            None => Err(Error::undefined("a vertex index")),
        };
        (0..check_count(draw.indices, "indices in a draw")?).map(index).collect()
    }

    fn draw(&mut self, topology: Topology, indices: &Indices) -> Result {
        if topology as u32 > Topology::TriangleFan as u32 {
            return Err(Error::invalid("VC4 has no primitives with adjacency"));
        }
        let draw = Rc::new(Draw::on_vc4(required(self.programs.clone(), "Shaders")?, &self.state));
        self.binned.bins.add(self.machine, &Call { draw, topology, indices, instances: 1 }, &mut |_, _| Ok(()))
    }
}

/// Takes in a state packet. Gives false for any other.
fn apply(state: &mut State, packet: Packet) -> bool {
    match packet {
        Packet::Nop | Packet::TileListFormat(_) => {}
        Packet::Raster(raster) => state.raster = common_raster(raster),
        Packet::FlatVaryings(flags) => state.flat = flags.value.into(),
        Packet::PointSize(size) => state.point_size = Some(size.value),
        Packet::LineWidth(width) => state.line_width = Some(width.value),
        Packet::DepthBias(bias) => {
            state.depth_bias = DepthBias { slope: bias.slope, constant: bias.constant, limit: 0.0 }
        }
        Packet::Scissor(area) => state.scissor = Some(Rect::new([area.x, area.y], [area.width, area.height])),
        Packet::ViewportCentre(centre) => {
            state.viewport_centre = Some([centre.x, centre.y].map(|at| at * PIXEL / subpixels(Version::Vc4) as i32));
        }
        Packet::ViewportScale(scale) => state.viewport_scale = Some(scale),
        Packet::DepthTransform(transform) => state.depth_transform = Some(transform),
        _ => return false,
    }
    true
}

fn common_raster(raster: control::Raster) -> Raster {
    Raster {
        draw_front: raster.draw_front,
        draw_back: raster.draw_back,
        front_is_clockwise: raster.front_is_clockwise,
        depth_bias: raster.depth_bias,
        multisampled: raster.multisampled,
        depth_test: raster.depth_test,
        depth_write: raster.depth_write,
        early_depth_test: raster.early_depth_test,
        line_mode: LineMode::Rectangle,
        depth_clip: DepthClip::MinusOneToOne,
        ..Raster::default()
    }
}
