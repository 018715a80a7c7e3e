//! The binner: runs a binning list, and gives each tile the list of primitives that touch it.

use std::rc::Rc;

use qpuc_packets::control::Packet;
use qpuc_packets::control::binning::{BinningConfig, DrawBases, IndexBuffer, IndexType, Topology};
use qpuc_packets::job::Cl;

use super::feedback::Feedback;
use super::list::{ListReader, misplaced};
use super::setup::Primitive;
use super::state::{Draw, Pass, Programs, State, required};
use super::tile::Grid;
use super::vertex::{Input, shade};
use crate::error::{Error, Result};
use crate::machine::Machine;
use crate::raster::{Clipped, Vertex, assemble};

/// How many primitives share their shaded vertices, which stands in for the vertex cache.
pub(super) const PRIMITIVES_PER_BATCH: usize = 256;
/// Bounds the emulator's own memory, both for a draw's vertices and for the entries of all tile lists.
const MAX_ITEMS: u32 = 1 << 22;
const TILE_STATE_BYTES: usize = 256;

/// A primitive in a tile's list.
pub(super) struct Binned {
    pub draw: Rc<Draw>,
    pub instance: u32,
    pub input: Input,
    /// Which of the primitives that a geometry shader makes of the input.
    pub ordinal: u32,
    /// What clipping left. The renderer has no clip coordinates, so it takes this from the binner.
    pub cut: Option<Vec<Vertex>>,
}

/// What binning leaves for the renderer.
pub(super) struct Bins {
    pub config: BinningConfig,
    pub grid: Grid,
    /// For each layer, the list of each tile in raster order.
    pub lists: Vec<Vec<Rc<Binned>>>,
}

/// The vertices of a draw. `None` restarts a strip.
type Indices = Vec<Option<u32>>;

struct Binner<'a> {
    machine: &'a mut Machine,
    bins: Bins,
    entries: u32,
    state: State,
    programs: Option<Programs>,
    index_buffer: Option<IndexBuffer>,
    bases: DrawBases,
    feedback: Feedback,
}

/// Runs the job's binning list, if it has one.
pub(super) fn bin(machine: &mut Machine, job: &Cl) -> Result<Option<Bins>> {
    if job.bcl_start == job.bcl_end {
        return Ok(None);
    }
    let mut list = ListReader::new(job.bcl_start, job.bcl_end);
    let mut state = State::default();
    let bins = read_prologue(machine, job, &mut list, &mut state)?;
    let (bases, feedback) = Default::default();
    let mut binner = Binner { machine, bins, entries: 0, state, programs: None, index_buffer: None, bases, feedback };
    loop {
        match list.packet(binner.machine)? {
            Some(Packet::Flush) => return Ok(Some(binner.bins)),
            Some(packet) => binner.run(&packet, &mut list)?,
            None => return Err(Error::invalid("the binning list ends without a Flush packet")),
        }
    }
}

/// Reads up to the packet that starts binning.
fn read_prologue(machine: &mut Machine, job: &Cl, list: &mut ListReader, state: &mut State) -> Result<Bins> {
    let (mut layers, mut config) = (1, None);
    let config: BinningConfig = loop {
        match (list.packet(machine)?, config) {
            (Some(Packet::Layers(count)), None) => layers = count.layers,
            (Some(Packet::BinningConfig(new)), _) => config = Some(new),
            (Some(Packet::StartBinning), Some(config)) => break config,
            (Some(packet), _) if state.apply(&packet)? => {}
            (Some(packet), _) => return Err(misplaced(&packet, "before binning is configured and started")),
            (None, _) => return Err(Error::invalid("the binning list ends without a StartBinning packet")),
        }
    };
    let grid = Grid::for_binning(machine.version, &config)?;
    let tiles = grid.tiles() * layers as usize;
    if (job.qms as usize) < tiles * config.first_block.bytes() as usize {
        return Err(Error::invalid(format!("{} bytes of tile list memory are too few for {tiles} tiles", job.qms)));
    }
    machine.memory.check_mapped(job.qma, job.qms as usize)?;
    machine.memory.check_mapped(job.qts, tiles * TILE_STATE_BYTES)?;
    Ok(Bins { config, grid, lists: vec![Vec::new(); tiles] })
}

fn check_count(count: u32, what: &str) -> Result<u32> {
    if count > MAX_ITEMS { Err(Error::unsupported(format!("more than {MAX_ITEMS} {what}"))) } else { Ok(count) }
}

fn consecutive(first: u32, count: u32) -> Result<Indices> {
    Ok((0..check_count(count, "vertices in a draw")?).map(|step| Some(first.wrapping_add(step))).collect())
}

impl Binner<'_> {
    fn run(&mut self, packet: &Packet, list: &mut ListReader) -> Result {
        match *packet {
            Packet::Shaders(shaders) => self.programs = Some(Programs::read(self.machine, shaders, false)?),
            Packet::ShadersWithGeometry(shaders) => self.programs = Some(Programs::read(self.machine, shaders, true)?),
            Packet::IndexBuffer(buffer) => self.index_buffer = Some(buffer),
            Packet::DrawBases(bases) => self.bases = bases,
            Packet::DrawArrays(draw) => self.draw(draw.topology, &consecutive(draw.first, draw.vertices)?, 1)?,
            Packet::DrawArraysInstanced(draw) => {
                self.draw(draw.topology, &consecutive(draw.first, draw.vertices)?, draw.instances)?;
            }
            Packet::DrawIndexed(draw) => {
                let indices = self.indices(draw.index_type, draw.byte_offset, draw.indices, draw.restart)?;
                self.draw(draw.topology, &indices, 1)?;
            }
            Packet::DrawIndexedInstanced(draw) => {
                let indices = self.indices(draw.index_type, draw.byte_offset, draw.indices, draw.restart)?;
                self.draw(draw.topology, &indices, draw.instances)?;
            }
            Packet::FeedbackBuffer(buffer) => self.feedback.set_buffer(buffer),
            Packet::FeedbackSpecs(header) => {
                let specs = (0..header.specs).map(|_| list.record(self.machine)).collect::<Result<_>>()?;
                self.feedback.set_specs(if header.enabled { specs } else { Vec::new() })?;
            }
            Packet::FlushFeedbackAndCount => self.feedback.flush(),
            // Captured values reach memory at once here.
            Packet::FlushFeedback | Packet::WaitForFeedback(_) => {}
            _ if self.state.apply(packet)? => {}
            _ => return Err(misplaced(packet, "in a binning list")),
        }
        Ok(())
    }

    fn indices(&self, kind: IndexType, offset: u32, count: u32, restart: bool) -> Result<Indices> {
        let (buffer, size) = (required(self.index_buffer, "IndexBuffer")?, kind.bytes());
        if u64::from(offset) + u64::from(check_count(count, "indices in a draw")? * size) > u64::from(buffer.size) {
            return Err(Error::invalid(format!("a draw reads past the {} bytes of its index buffer", buffer.size)));
        }
        let index = |number: u32| {
            let word = self.machine.memory.load(buffer.address.wrapping_add(offset + number * size), size as usize)?;
            let index = word.defined().ok_or_else(|| Error::undefined("a vertex index"))?;
            let restarts = restart && index == u32::MAX >> (32 - 8 * size);
            Ok((!restarts).then_some(index.wrapping_add_signed(self.bases.vertex)))
        };
        (0..count).map(index).collect()
    }

    fn draw(&mut self, topology: Topology, indices: &Indices, instances: u32) -> Result {
        let programs = required(self.programs.clone(), "Shaders")?;
        programs.check(&self.state)?;
        let base_instance = std::mem::take(&mut self.bases).instance;
        let draw = Rc::new(Draw { state: self.state.clone(), programs, base_instance });
        self.machine.step((indices.len() as u64 + 1) * u64::from(instances))?;
        let primitives = indices.split(Option::is_none).flat_map(|strip| {
            let places = assemble(topology, strip.len() as u32, draw.state.raster.first_vertex_provokes);
            places.map(|places| places.iter().filter_map(|&place| strip[place as usize]).collect())
        });
        let inputs: Vec<_> = (0..).zip(primitives).map(|(id, vertices)| Input { id, vertices }).collect();
        for instance in 0..instances {
            inputs.chunks(PRIMITIVES_PER_BATCH).try_for_each(|batch| self.bin_batch(&draw, instance, batch))?;
        }
        Ok(())
    }

    fn bin_batch(&mut self, draw: &Rc<Draw>, instance: u32, inputs: &[Input]) -> Result {
        let shaded = shade(self.machine, draw, Pass::Binning, instance, inputs)?;
        super::observe::corners(self.machine, draw, instance, inputs, &shaded)?;
        for output in &shaded.primitives {
            let corners = shaded.corners(output);
            self.feedback.capture(&mut self.machine.memory, &corners)?;
            if !draw.state.raster.draw_front && !draw.state.raster.draw_back {
                continue;
            }
            let primitive = Primitive::new(corners, draw, Pass::Binning, self.machine.version);
            let cut = match primitive.clip()? {
                Clipped::Gone => continue,
                Clipped::Whole => None,
                Clipped::Cut(vertices) => Some(vertices),
            };
            let input = inputs[output.input].clone();
            let binned = Binned { draw: draw.clone(), instance, input, ordinal: output.ordinal, cut };
            self.enter(&Rc::new(binned), &primitive, output.layer)?;
        }
        Ok(())
    }

    /// Adds a primitive to the list of each tile that it may touch.
    fn enter(&mut self, binned: &Rc<Binned>, primitive: &Primitive, layer: u32) -> Result {
        let (grid, mut shapes) = (self.bins.grid, Vec::new());
        primitive.shapes(binned.cut.as_deref(), &mut shapes)?;
        let visible = required(binned.draw.state.scissor, "Scissor")?.intersect(grid.frame());
        let beyond = || Error::invalid(format!("a primitive is sent to layer {layer}, which the frame lacks"));
        let lists = self.bins.lists.chunks_mut(grid.tiles()).nth(layer as usize).ok_or_else(beyond)?;
        for shape in &shapes {
            for tile in grid.tiles_over(shape.bounds.intersect(visible)) {
                self.machine.step(1)?;
                let list = &mut lists[grid.index(tile)];
                if shape.may_touch(grid.pixels(tile)) && !list.last().is_some_and(|last| Rc::ptr_eq(last, binned)) {
                    list.push(binned.clone());
                    self.entries = check_count(self.entries + 1, "entries in the tile lists")?;
                }
            }
        }
        Ok(())
    }
}
