//! The steps that link the graphics stages and make each one's programs. `pipeline` has their order.
//!
//! A vertex or geometry shader becomes two programs: one for binning, which needs little but positions, and one for
//! rendering. Each hands its outputs on in *rows* of the VPM, the memory between the stages.

use crate::unit::Unit;
use crate::{Channel, Compiler, Error, ErrorKind, Launch, ProgramStage, Stage, Topology, Varying};
use alloc::{boxed::Box, collections::BTreeMap, format, vec::Vec};
use qpuc_io::{Prices, Written};
use qpuc_ir::{Op, SystemValue};
use qpuc_lower::stage::{self, Rasterised, Rows};

/// At least one of the three. A stage that is missing after the last one here is compiled apart.
/// They are boxed so that optimised code cannot read ahead into a missing one, which valgrind would report.
pub(crate) struct Graphics<'a> {
    pub compiler: &'a Compiler,
    pub vertex: Option<Box<Unit<'a>>>,
    pub geometry: Option<Box<Unit<'a>>>,
    pub fragment: Option<Box<Unit<'a>>>,
    /// The programs that the stages have become, which are taken from the three above.
    pub lowered: Vec<Unit<'a>>,
}

/// A stage's binning variant, and then its rendering variant.
type Variants<T> = [T; 2];

impl<'a> Graphics<'a> {
    pub fn each(&mut self) -> impl Iterator<Item = &mut Box<Unit<'a>>> {
        [&mut self.vertex, &mut self.geometry, &mut self.fragment].into_iter().flatten()
    }

    pub fn check_interfaces(&self) -> Result<(), Error> {
        let units = Vec::from_iter([&self.vertex, &self.geometry, &self.fragment].into_iter().flatten());
        for pair in units.windows(2).filter(|_| !self.compiler.state.loose_interfaces) {
            qpuc_io::check_interface(&pair[0].shader, &pair[1].shader).map_err(|error| {
                let (writer, reader) = (pair[0].stage(), pair[1].stage());
                Error::new(ErrorKind::Link, format!("the {writer} and {reader} shaders do not match: {error}"))
            })?;
        }
        Ok(())
    }

    /// Transform feedback takes the outputs of the last stage before the rasteriser.
    pub fn capture_outputs(&mut self) -> Result<(), Error> {
        let captures = &self.compiler.state.captures;
        if let Some(last) = self.geometry.as_mut().or(self.vertex.as_mut()).filter(|_| !captures.is_empty()) {
            last.try_run("capture_outputs", |unit| qpuc_io::capture_outputs(&mut unit.shader, captures))?;
        }
        Ok(())
    }

    /// With multiview, the view gives an input attachment's layer instead.
    pub fn read_own_layer(&mut self) -> Result<(), Error> {
        let last = self.geometry.as_ref().or(self.vertex.as_ref()).filter(|_| !self.compiler.state.multiview);
        if let (Some(last), Some(fragment)) = (last, &mut self.fragment) {
            fragment.run("read_own_layer", |unit| qpuc_io::read_own_layer(&last.shader, &mut unit.shader))?;
        }
        Ok(())
    }

    /// Some things that a vertex or fragment shader can ask for, only a geometry stage can do on this hardware.
    pub fn add_geometry_if_needed(&mut self, drawn: Topology) -> Result<(), Error> {
        let Some(vertex) = &self.vertex else { return Ok(()) };
        let cuts = match self.fragment.as_deref().filter(|&fragment| cannot_clip(fragment)) {
            None => false,
            fragment => !distances_to_cut_by(&qpuc_io::channels_written(&vertex.shader)?, fragment).is_empty(),
        };
        let fragment = self.fragment.as_mut().map(|fragment| &mut fragment.shader);
        if self.geometry.is_none() && (cuts || qpuc_io::needs_pass_through(&vertex.shader, fragment.as_deref())) {
            if self.compiler.target.limits().geometry_invocations == 0 {
                let message = "a layer, viewport, primitive id or triangle's corners are not supported on this GPU: they need a geometry stage";
                return Err(vertex.blame(Error::new(ErrorKind::Unsupported, message)));
            }
            let generated = qpuc_io::pass_through(&vertex.shader, fragment, drawn)?;
            self.geometry = Some(Box::new(Unit::new(self.compiler, generated, vertex.view.printer)?));
        }
        Ok(())
    }

    /// Tells each stage after the vertex shader what is known of its inputs, and then has it optimised.
    pub fn propagate_outputs(&mut self, optimise: impl Fn(&mut Unit<'a>) -> Result<(), Error>) -> Result<(), Error> {
        let mut writer = self.vertex.as_ref();
        for reader in [&mut self.geometry, &mut self.fragment].into_iter().flatten() {
            if let Some(Unit { shader: written, .. }) = writer.map(Box::as_ref) {
                reader.try_run("propagate_outputs", |unit| qpuc_io::propagate_outputs(written, &mut unit.shader))?;
            }
            optimise(reader)?;
            writer = Some(reader);
        }
        Ok(())
    }

    /// VC4 is left out, as its varyings are not known to carry every bit of a word.
    pub fn move_to_vertex(&mut self) -> Result<(), Error> {
        let fragment = self.fragment.as_mut().filter(|unit| unit.is_fragment_on_v3d());
        let (Some(vertex), None, Some(fragment)) = (&mut self.vertex, &self.geometry, fragment) else { return Ok(()) };
        let prices = Prices { varyings: self.compiler.target.limits().varyings, operations: qpuc_opt::cost };
        let pass = |unit: &mut Unit<'a>| qpuc_io::move_to_vertex(&mut unit.shader, &mut fragment.shader, prices);
        if vertex.try_run("move_to_vertex", pass)? {
            fragment.run("move_to_vertex", |unit| qpuc_opt::remove_dead(&mut unit.shader.main))?;
        }
        Ok(())
    }

    /// The primitives that go into the pipeline.
    pub fn primitives_drawn(&self) -> Result<Topology, Error> {
        let stated = self.compiler.state.topology;
        let info = self.geometry.as_ref().and_then(|geometry| geometry.shader.geometry);
        let is_point_coord = |op: &Op| matches!(op, Op::System(SystemValue::PointCoord, _));
        match (stated, info.map(|info| stage::topology_of(info.input))) {
            (Some(stated), Some(input)) if stated != input => Err(Error::new(
                ErrorKind::Link,
                format!("the state draws {stated:?}, but the geometry shader takes {input:?}"),
            )),
            (Some(topology), _) | (_, Some(topology)) => Ok(topology),
            _ if self.fragment.as_ref().is_some_and(|fragment| fragment.shader.main.any(is_point_coord)) => {
                Ok(Topology::Points)
            }
            _ => Ok(Topology::Triangles),
        }
    }

    /// Makes the fragment program, if there is one. Gives the rows that the stage before must write, if there is one.
    pub fn lower_fragment(&mut self, drawn: Topology) -> Result<Option<Variants<Rows>>, Error> {
        let (target, state) = (self.compiler.target, &self.compiler.state);
        let info = self.geometry.as_ref().and_then(|geometry| geometry.shader.geometry);
        let topology = info.map_or(drawn, |info| stage::topology_of(info.output));
        let Some(last) = self.geometry.as_ref().or(self.vertex.as_ref()) else {
            if let Some(fragment) = self.fragment.take() {
                let rasterised = Rasterised { topology, outputs: &state.earlier_outputs, is_cut: false };
                lower_fragment(*fragment, rasterised, &mut self.lowered)?;
            }
            return Ok(None);
        };
        let written = qpuc_io::channels_written(&last.shader).map_err(|error| last.blame(error))?;
        let fragment = self.fragment.as_deref().filter(|_| self.geometry.is_some());
        let (distances, mut read) = (distances_to_cut_by(&written, fragment), Vec::new());
        let varyings = match self.fragment.take() {
            Some(fragment) => {
                let rasterised = Rasterised { topology, outputs: &tested(&written), is_cut: !distances.is_empty() };
                read = lower_fragment(*fragment, rasterised, &mut self.lowered)?;
                read.iter().map(|varying| varying.channel).collect()
            }
            None => varyings_apart(last, &written)?,
        };
        let points = topology == Topology::Points;
        let binning =
            Rows::for_binning(&written, points, last.shader.xfb_strides, self.compiler.state.packed_feedback, target);
        let binning = binning.map_err(|error| last.blame(error))?;
        let rendering = Rows::for_rendering(&written, points, &varyings, target);
        if distances.is_empty() {
            return Ok(Some([binning, rendering]));
        }
        Ok(Some([binning.cut_by(&distances, &[]), rendering.cut_by(&distances, &read)]))
    }

    /// Makes the geometry programs, which write these rows, and leaves in their place the rows that they read.
    pub fn lower_geometry(&mut self, rows: &mut Variants<Rows>) -> Result<(), Error> {
        let Some(unit) = self.geometry.take() else { return Ok(()) };
        let written = self.vertex.as_ref().map(|vertex| qpuc_io::channels_written(&vertex.shader)).transpose()?;
        let written = written.unwrap_or_default();
        let units = split(*unit, [ProgramStage::GeometryBinning, ProgramStage::Geometry], rows)?;
        for (mut unit, rows) in units.into_iter().zip(rows) {
            let inputs = qpuc_io::channels_read(&unit.shader);
            let launch =
                unit.try_run("lower_geometry", |u| stage::lower_geometry(&mut u.shader, &mut u.context, rows))?;
            unit.launch = Some(Launch::Geometry(launch));
            unit.run("variables_to_ssa", |unit| qpuc_opt::variables_to_ssa(&mut unit.shader))?;
            *rows = Rows::for_geometry(&written, &inputs);
            self.lowered.push(unit);
        }
        Ok(())
    }

    /// Makes the vertex programs, which write these rows.
    pub fn lower_vertex(&mut self, rows: &Variants<Rows>) -> Result<(), Error> {
        let Some(unit) = self.vertex.take() else { return Ok(()) };
        let units = split(*unit, [ProgramStage::VertexBinning, ProgramStage::Vertex], rows)?;
        let records = stage::attribute_records(units.each_ref().map(|unit| &unit.shader), &units[0].context);
        let records = records.map_err(|error| units[0].blame(error))?;
        for ((mut unit, records), rows) in units.into_iter().zip(records).zip(rows) {
            let launch =
                unit.try_run("lower_vertex", |u| stage::lower_vertex(&mut u.shader, &mut u.context, records, rows))?;
            unit.launch = Some(Launch::Vertex(launch));
            self.lowered.push(unit);
        }
        Ok(())
    }

    /// Shares the VPM between the vertex and geometry programs that run together.
    pub fn fit_vpm(&mut self) -> Result<(), Error> {
        use ProgramStage::{Geometry, GeometryBinning, Vertex, VertexBinning};
        for together in [[VertexBinning, GeometryBinning], [Vertex, Geometry]] {
            let (mut vertex, mut geometry) = (None, None);
            for unit in &mut self.lowered {
                match &mut unit.launch {
                    _ if !together.map(Some).contains(&unit.view.program) => {}
                    Some(Launch::Vertex(launch)) => vertex = Some(launch),
                    Some(Launch::Geometry(launch)) => geometry = Some(launch),
                    _ => {}
                }
            }
            stage::fit_vpm(self.compiler.target, &self.compiler.state, vertex, geometry)?;
        }
        Ok(())
    }
}

/// Makes the two variants, each without the outputs that its rows lack, or the arithmetic behind them.
fn split<'a>(
    unit: Unit<'a>,
    programs: Variants<ProgramStage>,
    rows: &Variants<Rows>,
) -> Result<Variants<Unit<'a>>, Error> {
    let mut units = [unit.clone(), unit];
    for ((unit, program), rows) in units.iter_mut().zip(programs).zip(rows) {
        unit.view.program = Some(program);
        if unit.run("keep_outputs", |unit| qpuc_io::keep_outputs(&mut unit.shader, |channel| rows.need(channel)))? {
            unit.run("remove_dead", |unit| qpuc_opt::remove_dead(&mut unit.shader.main))?;
        }
    }
    Ok(units)
}

/// Adds the fragment program to `lowered`, and gives its varyings.
fn lower_fragment<'a>(
    mut unit: Unit<'a>,
    rasterised: Rasterised<'_>,
    lowered: &mut Vec<Unit<'a>>,
) -> Result<Vec<Varying>, Error> {
    unit.view.program = Some(ProgramStage::Fragment);
    let launch =
        unit.try_run("lower_fragment", |u| stage::lower_fragment(&mut u.shader, &mut u.context, rasterised))?;
    if stage::fragments_leave_locals(unit.compiler.target) {
        unit.run("variables_to_ssa", |unit| qpuc_opt::variables_to_ssa(&mut unit.shader))?;
    }
    let varyings = launch.varyings.clone();
    unit.launch = Some(Launch::Fragment(launch));
    lowered.push(unit);
    Ok(varyings)
}

/// Whether the depth and stencil tests are over before a fragment shader could test a clip distance. VC4's never are.
fn cannot_clip(fragment: &Unit<'_>) -> bool {
    let Compiler { target, state, .. } = fragment.compiler;
    target.limits().geometry_invocations != 0 && stage::tests_must_be_early(&fragment.shader, state)
}

/// The distances that a geometry stage must clip and cull by. Transform feedback would capture what that leaves, so
/// with it there are none, and lowering refuses the fragment shader.
fn distances_to_cut_by(written: &BTreeMap<Channel, Written>, fragment: Option<&Unit<'_>>) -> Vec<Channel> {
    let captures = || written.values().any(|output| output.captured.is_some());
    let Some(fragment) = fragment.filter(|fragment| cannot_clip(fragment) && !captures()) else { return Vec::new() };
    let planes = (0..8).filter(|plane| fragment.compiler.state.user_clip_planes >> plane & 1 != 0);
    let own = tested(written).into_iter().filter(|&channel| channel != Channel::PrimitiveId);
    own.chain(planes.map(Channel::ClipDistance).filter(|plane| !written.contains_key(plane))).collect()
}

/// The outputs that change how the fragment shader starts. A distance that is never negative needs no test.
fn tested(written: &BTreeMap<Channel, Written>) -> Vec<Channel> {
    let matters = |&(channel, output): &(&Channel, &Written)| match channel {
        Channel::ClipDistance(_) | Channel::CullDistance(_) => {
            output.constant.is_none_or(|bits| f32::from_bits(bits) < 0.0)
        }
        _ => *channel == Channel::PrimitiveId,
    };
    written.iter().filter(matters).map(|(&channel, _)| channel).collect()
}

/// What a fragment shader that is compiled apart reads: what the state says, or else each output that has a value of
/// its own.
fn varyings_apart(last: &Unit<'_>, written: &BTreeMap<Channel, Written>) -> Result<Vec<Channel>, Error> {
    let state = &last.compiler.state;
    let user_planes = (0..8).filter(|plane| state.user_clip_planes >> plane & 1 != 0).map(Channel::ClipDistance);
    let Some(stated) = &state.varyings else {
        let needs_row = |&(&channel, output): &(&Channel, &Written)| {
            let is_header = matches!(channel, Channel::Position(_) | Channel::PointSize);
            !is_header && output.constant.is_none() && output.original == channel
        };
        let own = written.iter().filter(needs_row).map(|(&channel, _)| channel);
        return Ok(own.chain(user_planes.filter(|plane| !written.contains_key(plane))).collect());
    };
    let varyings = Vec::from_iter(stated.iter().map(|varying| varying.channel));
    for channel in tested(written).into_iter().chain(user_planes) {
        let needed = match channel {
            Channel::CullDistance(plane) => Channel::CullFlag(plane),
            Channel::ClipDistance(_) => channel,
            _ => continue,
        };
        if !varyings.contains(&needed) {
            let message = format!(
                "the stated varyings lack {needed}: compile the {} shader with {channel} among the earlier outputs",
                Stage::Fragment
            );
            return Err(last.blame(Error::new(ErrorKind::Link, message)));
        }
    }
    Ok(varyings)
}
