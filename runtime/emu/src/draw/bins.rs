//! The tile lists, on every chip: which tiles each primitive touches, and the drawing of one tile's list.

use std::rc::Rc;

use qpuc_packets::control::binning::Topology;

use super::fragment::Rasterizer;
use super::fragment::quad::Face;
use super::records::Draw;
use super::setup::Primitive;
use super::state::{Pass, required};
use super::tile::{Grid, TileBuffers, TileId};
use super::vertex::shaded::{CornerRows, Input, Shaded};
use super::vertex::{observe, shade};
use crate::error::{Error, Result};
use crate::machine::Machine;
use crate::memory::Memory;
use crate::raster::{Clipped, Vertex, assemble};

/// How many primitives share their shaded vertices, which stands in for the vertex cache.
const PRIMITIVES_PER_BATCH: usize = 256;
/// Bounds the emulator's own memory, both for a draw's vertices and for the entries of all tile lists.
const MAX_ITEMS: u32 = 1 << 22;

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
    pub grid: Grid,
    /// For each layer, the list of each tile in raster order.
    pub lists: Vec<Vec<Rc<Binned>>>,
    entries: u32,
}

/// The vertices of a draw. `None` restarts a strip.
pub(super) type Indices = Vec<Option<u32>>;

pub(super) struct Call<'a> {
    pub draw: Rc<Draw>,
    pub topology: Topology,
    pub indices: &'a Indices,
    pub instances: u32,
}

/// Sees each primitive before it is clipped or culled.
type Capture<'a> = dyn FnMut(&mut Memory, &CornerRows) -> Result + 'a;

pub(super) fn check_count(count: u32, what: &str) -> Result<u32> {
    if count > MAX_ITEMS { Err(Error::unsupported(format!("more than {MAX_ITEMS} {what}"))) } else { Ok(count) }
}

pub(super) fn consecutive(first: u32, count: u32) -> Result<Indices> {
    Ok((0..check_count(count, "vertices in a draw")?).map(|step| Some(first.wrapping_add(step))).collect())
}

impl Bins {
    pub fn new(grid: Grid, layers: usize) -> Self {
        Self { grid, lists: vec![Vec::new(); grid.tiles() * layers], entries: 0 }
    }

    pub fn add(&mut self, machine: &mut Machine, call: &Call, capture: &mut Capture) -> Result {
        machine.step((call.indices.len() as u64 + 1) * u64::from(call.instances.max(1)))?;
        let primitives = call.indices.split(Option::is_none).flat_map(|strip| {
            let places = assemble(call.topology, strip.len() as u32, call.draw.state.raster.first_vertex_provokes);
            places.map(|places| places.iter().filter_map(|&place| strip[place as usize]).collect())
        });
        let inputs: Vec<_> = (0..).zip(primitives).map(|(id, vertices)| Input { id, vertices }).collect();
        for instance in 0..call.instances {
            for batch in inputs.chunks(PRIMITIVES_PER_BATCH) {
                self.add_batch(machine, (&call.draw, instance), batch, capture)?;
            }
        }
        Ok(())
    }

    fn add_batch(
        &mut self,
        machine: &mut Machine,
        (draw, instance): (&Rc<Draw>, u32),
        inputs: &[Input],
        capture: &mut Capture,
    ) -> Result {
        let shaded = shade(machine, draw, Pass::Binning, instance, inputs)?;
        observe::corners(machine, draw, instance, inputs, &shaded)?;
        for output in &shaded.primitives {
            let corners = shaded.corners(output);
            capture(&mut machine.memory, &corners)?;
            if !draw.state.raster.draw_front && !draw.state.raster.draw_back {
                continue;
            }
            let primitive = Primitive::new(corners, draw, Pass::Binning, machine.version);
            let cut = match primitive.clip()? {
                Clipped::Gone => continue,
                Clipped::Whole => None,
                Clipped::Cut(vertices) => Some(vertices),
            };
            let input = inputs[output.input].clone();
            let binned = Binned { draw: draw.clone(), instance, input, ordinal: output.ordinal, cut };
            self.enter(machine, &Rc::new(binned), &primitive, output.layer)?;
        }
        Ok(())
    }

    /// Adds a primitive to the list of each tile that it may touch.
    fn enter(&mut self, machine: &mut Machine, binned: &Rc<Binned>, primitive: &Primitive, layer: u32) -> Result {
        let (grid, mut shapes) = (self.grid, Vec::new());
        primitive.shapes(binned.cut.as_deref(), &mut shapes)?;
        let visible = required(binned.draw.state.scissor, "Scissor")?.intersect(grid.frame());
        let beyond = || Error::invalid(format!("a primitive is sent to layer {layer}, which the frame lacks"));
        let lists = self.lists.chunks_mut(grid.tiles()).nth(layer as usize).ok_or_else(beyond)?;
        for shape in &shapes {
            for tile in grid.tiles_over(shape.bounds.intersect(visible)) {
                machine.step(1)?;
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

pub(super) fn draw_tile(machine: &mut Machine, buffers: &mut TileBuffers, tile: TileId, list: &[Rc<Binned>]) -> Result {
    let same_run = |a: &Rc<Binned>, b: &Rc<Binned>| Rc::ptr_eq(&a.draw, &b.draw) && a.instance == b.instance;
    let mut batches = list.chunk_by(same_run).flat_map(|run| run.chunks(PRIMITIVES_PER_BATCH));
    batches.try_for_each(|batch| draw_batch(machine, buffers, tile, batch))
}

/// Shades and draws primitives of one instance of one draw.
fn draw_batch(machine: &mut Machine, buffers: &mut TileBuffers, tile: TileId, batch: &[Rc<Binned>]) -> Result {
    let (draw, version) = (&*batch[0].draw, machine.version);
    let by_input = || batch.chunk_by(|a, b| a.input.id == b.input.id);
    let inputs: Vec<Input> = by_input().map(|outputs| outputs[0].input.clone()).collect();
    let shaded = shade(machine, draw, Pass::Rendering, batch[0].instance, &inputs)?;
    let mut faces = Vec::with_capacity(batch.len());
    for (input, outputs) in by_input().enumerate() {
        for binned in outputs {
            let primitive = Primitive::new(find(&shaded, input, binned.ordinal)?, draw, Pass::Rendering, version);
            faces.push(Face::new(primitive, binned.input.id, binned.cut.as_deref(), buffers, version)?);
        }
    }
    let area = required(draw.state.scissor, "Scissor")?.intersect(buffers.layout.grid.pixels(tile));
    Rasterizer::new(machine, buffers, draw, area).draw(&faces)
}

fn find(shaded: &Shaded, input: usize, ordinal: u32) -> Result<CornerRows<'_>> {
    match shaded.primitives.binary_search_by_key(&(input, ordinal), |output| (output.input, output.ordinal)) {
        Ok(place) => Ok(shaded.corners(&shaded.primitives[place])),
        Err(_) => Err(Error::invalid("the geometry shader emits fewer primitives when rendering than when binning")),
    }
}
