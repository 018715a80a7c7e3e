//! Running the unoptimised IR on a scene, with the fixed function around it worked out from Vulkan's rules.

use super::chip::Chip;
use super::compare::{Observed, OutputList, Variant};
use super::needs::Needs;
use super::precision::{Rounding, ulp};
use super::sampler::Images;
use super::scene::{FRAME, Scene, corners};
use bitvec::vec::BitVec;
use qpuc_ir::interpret::{
    Arithmetic, Emitted, Environment, Fault, ImageRequest, Input, Location, Outputs, Region, Results, Site, interpret,
};
use qpuc_ir::{
    Interpolation, Kind, Primitive, Sampling, Scalar, Shader, ShaderFlags, Slot, Stage, SystemValue, float_from_bits,
    sign_extend,
};

/// Each word of a colour target where nothing is drawn, and the depth there.
pub(super) const CLEAR_COLOR: u32 = 0x4640_e45a;
pub(super) const CLEAR_DEPTH: f32 = 0.987;
/// The viewport's width and height. A fragment shader's triangle is its top left half, and so covers the frame.
pub(super) const VIEWPORT: u32 = 2 * FRAME;

pub(super) fn clear_channel(chip: Chip, channel: u8) -> u32 {
    if chip.is_narrow { CLEAR_COLOR >> (8 * channel) & 0xff } else { CLEAR_COLOR }
}

pub(super) struct Reference {
    pub observed: Observed,
    pub reached: BitVec,
    pub steps: u64,
}

struct World<'a> {
    shader: &'a Shader,
    needs: &'a Needs,
    scene: &'a Scene,
    rounding: Rounding,
    images: Images<'a>,
}

/// A subgroup is a square of four quads, as the emulator packs them.
fn pixel(invocation: u32) -> [u32; 2] {
    let (square, quad, corner) = (invocation / 16, invocation / 4 % 4, invocation % 4);
    [square % (FRAME / 4) * 4 + quad % 2 * 2 + corner % 2, square / (FRAME / 4) * 4 + quad / 2 * 2 + corner / 2]
}

fn word(number: f64) -> Option<u32> {
    Some((number as f32).to_bits())
}

impl World<'_> {
    /// Each corner's weight in screen space. A point has only one corner.
    fn weights(&self, invocation: u32, offset: [f64; 2]) -> [f64; 3] {
        let [x, y] = [0, 1].map(|axis| (f64::from(pixel(invocation)[axis]) + 0.5 + offset[axis]) / f64::from(VIEWPORT));
        if self.needs.point_coord { [1.0, 0.0, 0.0] } else { [1.0 - x - y, x, y] }
    }

    fn interpolation_weights(&self, invocation: u32, interpolation: Interpolation, offset: [f64; 2]) -> [f64; 3] {
        let linear = self.weights(invocation, offset);
        let divided = [0, 1, 2].map(|corner| linear[corner] / f64::from(self.scene.corners[corner][1]));
        if interpolation == Interpolation::Smooth {
            divided.map(|weight| weight / divided.iter().sum::<f64>())
        } else {
            linear
        }
    }

    /// Vulkan states no precision for this. Allowed here is that of a plane equation and a division in floats.
    fn interpolate(&mut self, weights: [f64; 3], values: [f64; 3]) -> f64 {
        let sum = weights.iter().zip(values).map(|(weight, value)| weight * value).sum::<f64>();
        let largest = values.iter().fold(0.0, |largest, value| value.abs().max(largest));
        self.rounding.within(sum, 4.0 * ulp(32, largest))
    }

    fn frag_coord(&mut self, invocation: u32, component: u8) -> f64 {
        let corners = self.scene.corners.map(|[z, w]| f64::from(if component == 2 { z } else { 1.0 / w }));
        match pixel(invocation).get(usize::from(component)) {
            Some(&position) => f64::from(position) + 0.5,
            None => {
                let number = self.interpolate(self.weights(invocation, [0.0; 2]), corners);
                self.rounding.within(number, if component == 2 { self.needs.chip.depth_step() } else { 0.0 })
            }
        }
    }

    /// The geometry shader's input primitive.
    fn primitive(&self, invocation: u32) -> u32 {
        self.shader.geometry.map_or(0, |geometry| invocation / geometry.invocations)
    }
}

impl Environment for World<'_> {
    fn input(&mut self, invocation: u32, Input { slot, component, site }: Input) -> Option<u32> {
        let (location, scene) = (Location::new(slot, component), self.scene);
        let at = |vertex: u32| scene.vertices.get(vertex as usize)?.get(&location).copied();
        match site {
            _ if matches!(slot, Slot::Layer | Slot::Viewport | Slot::PrimitiveId) => Some(0),
            Site::Interpolated(barycentric, _) if slot == Slot::Barycentric => {
                let weights = self.interpolation_weights(invocation, barycentric.interpolation, [0.0; 2]);
                let corner = [0, 1, 2].map(|corner| f64::from(u8::from(corner == component)));
                word(self.interpolate(weights, corner))
            }
            Site::Only => at(if self.shader.stage == Stage::Vertex { invocation } else { 0 }),
            Site::Vertex(vertex) => {
                let count = self.shader.geometry.map_or(3, |geometry| corners(geometry.input));
                at(self.primitive(invocation) * count + (vertex < count).then_some(vertex)?)
            }
            Site::Interpolated(barycentric, operands) => {
                let scalar = self.needs.inputs.get(&location).filter(|scalar| scalar.kind == Kind::Float)?;
                let offset = match barycentric.sampling {
                    // An offset has four bits of fraction at the least.
                    Sampling::AtOffset => {
                        operands.map(|bits| self.rounding.within(f32::from_bits(bits).into(), 1.0 / 16.0))
                    }
                    _ => [0.0; 2],
                };
                let weights = self.interpolation_weights(invocation, barycentric.interpolation, offset);
                let values = [at(0)?, at(1)?, at(2)?].map(|bits| float_from_bits(scalar.bits, bits.into()));
                let number = self.interpolate(weights, values);
                offset
                    .iter()
                    .all(|offset| offset.abs() <= 0.5)
                    .then(|| self.rounding.narrowed(scalar.bits, number) as u32)
            }
        }
    }

    fn system_value(&mut self, invocation: u32, value: SystemValue, component: u8) -> Option<u32> {
        let scene = self.scene;
        match value {
            SystemValue::VertexIndex => Some(scene.first_vertex + invocation),
            SystemValue::BaseVertex => Some(scene.first_vertex),
            SystemValue::InstanceIndex | SystemValue::BaseInstance => Some(scene.first_instance),
            SystemValue::PrimitiveId => Some(self.primitive(invocation)),
            SystemValue::FragCoord => word(self.frag_coord(invocation, component)),
            SystemValue::PointCoord => {
                let exact = self.frag_coord(invocation, component) / f64::from(FRAME);
                word(self.rounding.within(exact, ulp(32, 1.0)))
            }
            SystemValue::FrontFacing => Some((scene.front_facing || self.needs.point_coord).into()),
            SystemValue::SamplePosition => word(0.5),
            SystemValue::SampleMaskIn => Some(1),
            _ => Some(0),
        }
    }

    fn image(&mut self, invocation: u32, request: &ImageRequest) -> Result<[Option<u32>; 4], Fault> {
        let words = self.images.run(request, invocation, pixel(invocation).map(|at| at as i32), &mut self.rounding)?;
        if !request.access.relaxed || request.access.image.texel != Kind::Float {
            return Ok(words);
        }
        Ok(words.map(|bits| {
            let number = f64::from(f32::from_bits(bits?));
            let is_half = float_from_bits(16, self.rounding.narrowed(16, number)) == number;
            word(self.rounding.within(number, if is_half { 0.0 } else { ulp(16, number) }))
        }))
    }

    fn gradient_origin(&mut self) -> Option<usize> {
        self.rounding.gradient_origin()
    }

    fn round(&mut self, arithmetic: Arithmetic<'_>) -> Option<u64> {
        self.rounding.arithmetic(arithmetic)
    }
}

/// The error says why the scene has no defined result.
pub(super) fn run(
    shader: &Shader,
    needs: &Needs,
    scene: &Scene,
    rounding: Rounding,
) -> Result<Reference, (String, u64)> {
    let mut world = World { shader, needs, scene, rounding, images: Images::new(&scene.pictures, scene.repeats) };
    let outcome =
        interpret(shader, &scene.launch, &mut world).map_err(|stopped| (stopped.to_string(), stopped.steps))?;
    if outcome.order_dependent {
        return Err(("the result depends on the order of atomics, or on the clock".into(), outcome.steps));
    }
    let mut observed = Observed::new();
    for (region, bytes) in &outcome.results.memory {
        if let &Region::Buffer(descriptor) = region
            && needs.storage.contains(&(descriptor.set, descriptor.binding))
        {
            observed.insert(OutputList::Buffer(descriptor), bytes.words());
        }
    }
    for (&descriptor, picture) in &scene.pictures {
        if picture.is_storage {
            let texels = picture.levels[0].iter().enumerate();
            let texels =
                texels.map(|(index, &old)| world.images.touched.get(&(descriptor, index)).map_or(old, |new| new.texel));
            observed.insert(OutputList::Image(descriptor), texels.flatten().collect());
        }
    }
    let results = &outcome.results;
    match (shader.stage, shader.geometry) {
        (Stage::Fragment, _) => world.observe_pixels(results, &mut observed),
        (Stage::Vertex, _) => world.observe_corners(&Vec::from_iter(&results.outputs), &mut observed),
        (_, Some(geometry)) => world.observe_corners(&assemble(results, geometry.output), &mut observed),
        _ => {}
    }
    Ok(Reference { observed, reached: outcome.reached, steps: outcome.steps })
}

/// The corners of the primitives in stream 0's strips.
fn assemble(results: &Results, primitive: Primitive) -> Vec<&Outputs> {
    let strips =
        results.emitted.iter().flat_map(|emitted| emitted.split(|step| *step == Emitted::EndPrimitive { stream: 0 }));
    let mut all = Vec::new();
    for strip in strips {
        let vertices = strip.iter().filter_map(|step| match step {
            Emitted::Vertex { stream: 0, outputs } => Some(outputs),
            _ => None,
        });
        for (index, window) in Vec::from_iter(vertices).windows(corners(primitive) as usize).enumerate() {
            match *window {
                [first, second, third] if index % 2 == 1 => all.extend([first, third, second]),
                _ => all.extend(window),
            }
        }
    }
    all
}

impl World<'_> {
    fn observe_pixels(&mut self, results: &Results, observed: &mut Observed) {
        let chip = self.needs.chip;
        for (invocation, outputs) in (0..).zip(&results.outputs) {
            let mask = outputs.get(&Location::new(Slot::SampleMask, 0)).copied();
            let mask = if self.needs.writes(Slot::SampleMask) { mask.flatten() } else { Some(1) };
            let is_drawn =
                if results.discarded[invocation as usize] { Some(false) } else { mask.map(|mask| mask & 1 != 0) };
            let [x, y] = pixel(invocation);
            let mut put = |location: Location, drawn: Option<u32>, clear: Option<u32>| {
                let words =
                    observed.entry(OutputList::Pixel(location)).or_insert_with(|| vec![None; (FRAME * FRAME) as usize]);
                words[(y * FRAME + x) as usize] = is_drawn.and_then(|is_drawn| if is_drawn { drawn } else { clear });
            };
            for (&location, &scalar) in self.needs.outputs.iter().filter(|(at, _)| matches!(at.slot, Slot::Color(_))) {
                let written = outputs.get(&location).copied().flatten();
                let stored = written.and_then(|bits| self.channel(widened(scalar, bits)));
                put(location, stored, Some(clear_channel(chip, location.component)));
            }
            let (depth, is_early) =
                (Location::new(Slot::Depth, 0), self.shader.flags.contains(ShaderFlags::EARLY_FRAGMENT_TESTS));
            let drawn = match self.needs.writes(Slot::Depth) && !is_early {
                true => outputs.get(&depth).copied().flatten().filter(|&bits| bits <= 1_f32.to_bits()),
                false => word(self.frag_coord(invocation, 2)),
            };
            let drawn =
                drawn.and_then(|bits| word(self.rounding.within(f32::from_bits(bits).into(), chip.depth_step())));
            put(depth, drawn, if is_early { drawn } else { Some(chip.load_depth(chip.store_depth(CLEAR_DEPTH))) });
        }
    }

    /// What the colour target keeps of an output.
    fn channel(&mut self, bits: u32) -> Option<u32> {
        if !self.needs.chip.is_narrow {
            return Some(bits);
        }
        let steps = Some(f64::from(f32::from_bits(bits)).clamp(0.0, 1.0) * 255.0).filter(|steps| !steps.is_nan())?;
        // Either neighbour may be stored, unless the number is all but one of them.
        Some(self.rounding.within(steps, 0.49).round() as u32)
    }

    fn observe_corners(&mut self, corners: &[&Outputs], observed: &mut Observed) {
        for variant in [Variant::Binning, Variant::Rendering] {
            observed.insert(OutputList::Corners(variant), vec![Some(corners.len() as u32)]);
            for (index, outputs) in corners.iter().enumerate() {
                let mut put =
                    |place, word| observed.entry(place).or_insert_with(|| vec![None; corners.len()])[index] = word;
                for (location, word) in *outputs {
                    put(
                        OutputList::Vertex(variant, *location),
                        word.map(|bits| widened(self.needs.outputs[location], bits)),
                    );
                }
                (0..4).for_each(|axis| put(OutputList::Screen(variant, axis), self.screen(outputs, axis)));
            }
        }
    }

    /// X and Y in pixels from the viewport's centre, depth, and 1/W.
    fn screen(&mut self, outputs: &Outputs, axis: u8) -> Option<u32> {
        let position = |axis| Some(f64::from(f32::from_bits((*outputs.get(&Location::new(Slot::Position, axis))?)?)));
        let (scaled, snapping) = match axis {
            0 | 1 => (position(axis)? * f64::from(VIEWPORT / 2), 1.0 / self.needs.chip.subpixels),
            2 => (position(axis)?, 0.0),
            _ => (1.0, 0.0),
        };
        let mut exact = Some(scaled / position(3)?).filter(|number| {
            number.abs() < if axis < 2 && self.needs.chip.packs_screen_position { 2000.0 } else { 65536.0 }
        })?;
        let mut error = if exact == 0.0 { 0.0 } else { 4.0 * ulp(32, exact) };
        if axis == 2 && self.shader.stage == Stage::Vertex && self.shader.flags.contains(ShaderFlags::OPENGL) {
            exact = exact / 2.0 + 0.5;
            error += ulp(32, 0.5);
        }
        word(self.rounding.within(exact, snapping + error + f64::from(f32::from_bits(1))))
    }
}

/// What a 32-bit attribute, row or channel holds for a scalar of this type.
pub(super) fn widened(scalar: Scalar, bits: u32) -> u32 {
    match scalar.kind {
        Kind::Float if scalar.bits == 16 => (float_from_bits(16, bits.into()) as f32).to_bits(),
        Kind::Int => sign_extend(scalar.bits.min(32), bits.into()) as u32,
        _ => bits,
    }
}
