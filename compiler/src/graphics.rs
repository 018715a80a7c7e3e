//! Linking the graphics stages, and making each one's programs.
//!
//! What is known of each stage's outputs flows forward. Then the stages are lowered from last to first, since what a
//! stage reads decides the rows of the one before, once for binning and once for rendering.

use crate::unit::Unit;
use crate::{Channel, Compiler, Error, ErrorKind, Launch, Program, ProgramStage, Stage, Topology, Varying};
use alloc::{boxed::Box, collections::BTreeMap, format, vec::Vec};
use qpuc_io::Written;
use qpuc_ir::{Op, SystemValue};
use qpuc_lower::stage::{self, Rasterised, Rows};

/// At least one of the three. A stage that is missing after the last one here is compiled apart.
/// They are boxed so that optimised code cannot read ahead into a missing one, which valgrind would report.
pub(crate) struct Graphics<'a> {
    pub compiler: &'a Compiler,
    pub vertex: Option<Box<Unit<'a>>>,
    pub geometry: Option<Box<Unit<'a>>>,
    pub fragment: Option<Box<Unit<'a>>>,
}

/// A stage's binning variant, and then its rendering variant.
type Variants<T> = [T; 2];

impl<'a> Graphics<'a> {
    pub fn compile(mut self) -> Result<Vec<Program>, Error> {
        self.check_interfaces()?;
        let topology = self.link()?;
        let mut programs = Vec::new();
        let Some(last) = self.geometry.as_ref().or(self.vertex.as_ref()) else {
            let rasterised = Rasterised { topology, outputs: &self.compiler.state.earlier_outputs, is_cut: false };
            return self.fragment.into_iter().map(|fragment| Ok(compile_fragment(*fragment, rasterised)?.0)).collect();
        };
        let written = qpuc_io::channels_written(&last.shader).map_err(|error| last.blame(error))?;
        let fragment = self.fragment.as_deref().filter(|_| self.geometry.is_some());
        let (distances, mut read) = (distances_to_cut_by(&written, fragment), Vec::new());
        let varyings = match self.fragment.take() {
            Some(fragment) => {
                let rasterised = Rasterised { topology, outputs: &tested(&written), is_cut: !distances.is_empty() };
                let program;
                (program, read) = compile_fragment(*fragment, rasterised)?;
                programs.push(program);
                read.iter().map(|varying| varying.channel).collect()
            }
            None => varyings_apart(last, &written)?,
        };
        let points = topology == Topology::Points;
        let binning = Rows::for_binning(&written, points, last.shader.xfb_strides, self.compiler.target);
        let mut rows = [
            binning.map_err(|error| last.blame(error))?,
            Rows::for_rendering(&written, points, &varyings, self.compiler.target),
        ];
        if !distances.is_empty() {
            let [binning, rendering] = rows;
            rows = [binning.cut_by(&distances, &[]), rendering.cut_by(&distances, &read)];
        }
        self.compile_variants(rows, &mut programs)?;
        programs.sort_by_key(Program::stage);
        Ok(programs)
    }

    fn check_interfaces(&mut self) -> Result<(), Error> {
        let units = Vec::from_iter([&self.vertex, &self.geometry, &self.fragment].into_iter().flatten());
        for pair in units.windows(2) {
            qpuc_io::check_interface(&pair[0].shader, &pair[1].shader).map_err(|error| {
                let (writer, reader) = (pair[0].stage(), pair[1].stage());
                Error::new(ErrorKind::Link, format!("the {writer} and {reader} shaders do not match: {error}"))
            })?;
        }
        let captures = &self.compiler.state.captures;
        if let Some(last) = self.geometry.as_mut().or(self.vertex.as_mut()).filter(|_| !captures.is_empty()) {
            last.try_run("capture_outputs", |shader| qpuc_io::capture_outputs(shader, captures))?;
        }
        Ok(())
    }

    /// Optimises each stage with what is known of the one before, and gives the primitives that are rasterised.
    fn link(&mut self) -> Result<Topology, Error> {
        [&mut self.vertex, &mut self.geometry, &mut self.fragment]
            .into_iter()
            .flatten()
            .try_for_each(|unit| unit.flatten())?;
        let drawn = self.drawn()?;
        if let Some(vertex) = &mut self.vertex {
            vertex.optimise()?;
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
                self.geometry = Some(Box::new(Unit::new(self.compiler, generated)?));
            }
        }
        let mut writer = self.vertex.as_ref();
        for reader in [&mut self.geometry, &mut self.fragment].into_iter().flatten() {
            if let Some(writer) = writer {
                reader.try_run("propagate_outputs", |shader| qpuc_io::propagate_outputs(&writer.shader, shader))?;
            }
            reader.optimise()?;
            writer = Some(reader);
        }
        let info = self.geometry.as_ref().and_then(|geometry| geometry.shader.geometry);
        Ok(info.map_or(drawn, |info| stage::topology_of(info.output)))
    }

    /// The primitives that go into the pipeline.
    fn drawn(&self) -> Result<Topology, Error> {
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

    /// Makes the vertex and geometry programs, given the rows that the last of those stages writes.
    fn compile_variants(self, mut rows: Variants<Rows>, programs: &mut Vec<Program>) -> Result<(), Error> {
        let mut geometry = [None, None];
        if let Some(unit) = self.geometry {
            let written = self.vertex.as_ref().map(|vertex| qpuc_io::channels_written(&vertex.shader)).transpose()?;
            for (variant, mut unit) in prune(*unit, &rows)?.into_iter().enumerate() {
                let (mut context, inputs) = (unit.context(), qpuc_io::channels_read(&unit.shader));
                let launch = unit
                    .try_run("lower_geometry", |shader| stage::lower_geometry(shader, &mut context, &rows[variant]))?;
                unit.run("variables_to_ssa", qpuc_opt::variables_to_ssa)?;
                rows[variant] = Rows::for_geometry(written.as_ref().unwrap_or(&BTreeMap::new()), &inputs);
                geometry[variant] = Some((unit, context, launch));
            }
        }
        let mut vertex = [None, None];
        if let Some(unit) = self.vertex {
            let units = prune(*unit, &rows)?;
            let records = stage::attribute_records(units.each_ref().map(|unit| &unit.shader), &units[0].context());
            let records = records.map_err(|error| units[0].blame(error))?;
            for (variant, (mut unit, records)) in units.into_iter().zip(records).enumerate() {
                let mut context = unit.context();
                let launch = unit.try_run("lower_vertex", |shader| {
                    stage::lower_vertex(shader, &mut context, records, &rows[variant])
                })?;
                vertex[variant] = Some((unit, context, launch));
            }
        }
        let stages = [
            (ProgramStage::VertexBinning, ProgramStage::GeometryBinning),
            (ProgramStage::Vertex, ProgramStage::Geometry),
        ];
        for ((mut vertex, mut geometry), (vertex_stage, geometry_stage)) in vertex.into_iter().zip(geometry).zip(stages)
        {
            let launches = (vertex.as_mut().map(|(.., launch)| launch), geometry.as_mut().map(|(.., launch)| launch));
            stage::fit_vpm(self.compiler.target, &self.compiler.state, launches.0, launches.1)?;
            if let Some((unit, context, launch)) = vertex {
                programs.push(unit.finish(vertex_stage, context, Launch::Vertex(launch))?);
            }
            if let Some((unit, context, launch)) = geometry {
                programs.push(unit.finish(geometry_stage, context, Launch::Geometry(launch))?);
            }
        }
        Ok(())
    }
}

/// Makes the two variants, each without the outputs that its rows lack, or the arithmetic behind them.
fn prune<'a>(unit: Unit<'a>, rows: &Variants<Rows>) -> Result<Variants<Unit<'a>>, Error> {
    let mut units = [unit.clone(), unit];
    for (unit, rows) in units.iter_mut().zip(rows) {
        if unit.run("keep_outputs", |shader| qpuc_io::keep_outputs(shader, |channel| rows.need(channel)))? {
            unit.run("remove_dead", |shader| qpuc_opt::remove_dead(&mut shader.main))?;
        }
    }
    Ok(units)
}

/// Gives the program, and its varyings.
fn compile_fragment(mut unit: Unit<'_>, rasterised: Rasterised<'_>) -> Result<(Program, Vec<Varying>), Error> {
    let mut context = unit.context();
    let launch = unit.try_run("lower_fragment", |shader| stage::lower_fragment(shader, &mut context, rasterised))?;
    if stage::fragments_leave_locals(unit.compiler.target) {
        unit.run("variables_to_ssa", qpuc_opt::variables_to_ssa)?;
    }
    let varyings = launch.varyings.clone();
    Ok((unit.finish(ProgramStage::Fragment, context, Launch::Fragment(launch))?, varyings))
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
