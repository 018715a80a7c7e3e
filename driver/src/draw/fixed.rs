//! Turns fixed-function state into the packets of a binning list.

use qpuc_compiler::{Blend, BlendFactor, BlendOp, FragmentLaunch, Interpolation};
use qpuc_packets::comparison::Comparison;
use qpuc_packets::control::rendering::ChannelType;
use qpuc_packets::control::state::{
    self as hardware, BlendConstant, DepthClip, DepthRange, DepthTransform, FLAGS_PER_PACKET, LineMode, OtherFlags,
    Raster, SampleState, Scissor, Stencil, VaryingFlags, ViewportCentre, ViewportScale, subpixels,
};
use qpuc_packets::control::{Byte, Float, Packet, Word};
use qpuc_packets::table::Version;

use super::state::{GraphicsState, PolygonMode, StencilFace, TargetState, Viewport};
use crate::format::Format;

/// The state packets of a pipeline, for a frame with this depth attachment. `triangles` says what reaches the rasteriser.
pub(super) fn state_packets(
    version: Version,
    state: &GraphicsState,
    fragment: &FragmentLaunch,
    depth: Option<Format>,
    triangles: bool,
) -> Vec<Packet> {
    let stencil = state.stencil.filter(|_| depth.is_some_and(Format::has_stencil));
    let depth_test = state.depth_test.filter(|_| depth.is_some());
    let depth_bounds = state.depth_bounds.filter(|_| depth.is_some());
    let blends: Vec<_> = (0..)
        .zip(&state.targets)
        .filter_map(|(i, target)| Some(blend(i, target, state.fixed_blend(target)?)))
        .collect();
    let raster = Raster {
        // Points and lines count as facing the viewer.
        draw_front: !(state.discard || state.cull_front && triangles),
        draw_back: !(state.discard || state.cull_back),
        front_is_clockwise: !state.front_is_clockwise,
        depth_bias: state.depth_bias.is_some(),
        line_mode: LineMode::Rectangle,
        depth_bounds: depth_bounds.is_some(),
        multisampled: state.multisample,
        depth_clamp: state.depth_clamp,
        outline: state.polygon_mode != PolygonMode::Fill,
        corners_only: state.polygon_mode == PolygonMode::Point,
        depth_test: depth_test.unwrap_or(Comparison::Always),
        depth_write: depth_test.is_some() && state.depth_write,
        stencil: stencil.is_some(),
        blend: !blends.is_empty(),
        first_vertex_provokes: true,
        depth_clip: if state.depth_clamp { DepthClip::None } else { DepthClip::ZeroToOne },
        ..Raster::default()
    };
    let written = state
        .targets
        .iter()
        .zip(fragment.color_targets)
        .map(|(target, output)| output.map_or(0, |_| target.write_mask));
    let protected = written.rev().fold(0, |all, mask| all << 4 | u32::from(!mask & 0xf));
    let [red, green, blue, alpha] = state.blend_constant.map(|value| ChannelType::F16.encoding().encode(value.into()));
    let mut packets = vec![
        Packet::Raster(raster),
        Packet::PointSize(Float { value: 1.0 }),
        Packet::LineWidth(Float { value: state.line_width }),
        Packet::SampleState(SampleState { mask: u32::from(state.sample_mask & 0xf), coverage: 1.0 }),
        Packet::ProtectedChannels(Word { value: protected }),
        Packet::BlendEnables(Byte { value: blends.iter().map(|blend| blend.targets).sum() }),
        Packet::BlendConstant(BlendConstant { red, green, blue, alpha }),
    ];
    packets.extend(blends.into_iter().map(Packet::Blend));
    packets.extend(
        stencil.into_iter().flat_map(|[front, back]| [stencil_packet(front, true), stencil_packet(back, false)]),
    );
    packets.extend(depth_bounds.map(|[min, max]| Packet::DepthBounds(DepthRange { min, max })));
    packets.extend(state.depth_bias.map(|bias| {
        // 4.2 counts in the steps of a 24-bit buffer, whichever it has.
        let steps =
            if version == Version::V42 && depth.is_some_and(|format| format.bytes() == 2) { 256.0 } else { 1.0 };
        let [slope, constant] =
            [bias.slope, bias.constant * steps].map(|value| f32::from_bits(value.to_bits() & !0xffff));
        Packet::DepthBias(hardware::DepthBias { slope, constant, limit: bias.clamp })
    }));
    packets
}

fn stencil_packet(face: StencilFace, front: bool) -> Packet {
    Packet::Stencil(Stencil {
        reference: face.reference.into(),
        compare_mask: face.compare_mask.into(),
        write_mask: face.write_mask.into(),
        test: face.test,
        on_stencil_fail: face.on_fail,
        on_depth_fail: face.on_depth_fail,
        on_pass: face.on_pass,
        front,
        back: !front,
    })
}

fn blend(index: u32, target: &TargetState, Blend { color, alpha }: Blend) -> hardware::Blend {
    let op = |op| match op {
        BlendOp::Add => hardware::BlendOp::Add,
        BlendOp::Subtract => hardware::BlendOp::Subtract,
        BlendOp::ReverseSubtract => hardware::BlendOp::ReverseSubtract,
        BlendOp::Min => hardware::BlendOp::Min,
        BlendOp::Max => hardware::BlendOp::Max,
    };
    let factor = |factor| blend_factor(factor, target.format.widths()[3] == 0);
    hardware::Blend {
        color_op: op(color.op),
        color_source: factor(color.source),
        color_target: factor(color.destination),
        alpha_op: op(alpha.op),
        alpha_source: factor(alpha.source),
        alpha_target: factor(alpha.destination),
        targets: 1 << index,
    }
}

/// The tile buffer keeps an alpha even for an `opaque` format, whose alpha must count as 1.
fn blend_factor(factor: BlendFactor, opaque: bool) -> hardware::BlendFactor {
    use hardware::BlendFactor as Hardware;
    match factor {
        BlendFactor::DstAlpha if opaque => Hardware::One,
        BlendFactor::OneMinusDstAlpha | BlendFactor::SrcAlphaSaturate if opaque => Hardware::Zero,
        BlendFactor::Zero => Hardware::Zero,
        BlendFactor::One => Hardware::One,
        BlendFactor::SrcColor => Hardware::SourceColor,
        BlendFactor::OneMinusSrcColor => Hardware::OneMinusSourceColor,
        BlendFactor::DstColor => Hardware::TargetColor,
        BlendFactor::OneMinusDstColor => Hardware::OneMinusTargetColor,
        BlendFactor::SrcAlpha => Hardware::SourceAlpha,
        BlendFactor::OneMinusSrcAlpha => Hardware::OneMinusSourceAlpha,
        BlendFactor::DstAlpha => Hardware::TargetAlpha,
        BlendFactor::OneMinusDstAlpha => Hardware::OneMinusTargetAlpha,
        BlendFactor::ConstantColor => Hardware::ConstantColor,
        BlendFactor::OneMinusConstantColor => Hardware::OneMinusConstantColor,
        BlendFactor::ConstantAlpha => Hardware::ConstantAlpha,
        BlendFactor::OneMinusConstantAlpha => Hardware::OneMinusConstantAlpha,
        BlendFactor::SrcAlphaSaturate => Hardware::SourceAlphaSaturate,
        BlendFactor::Src1Color
        | BlendFactor::OneMinusSrc1Color
        | BlendFactor::Src1Alpha
        | BlendFactor::OneMinusSrc1Alpha => {
            unreachable!("the shader does dual-source blending")
        }
    }
}

/// The packets that say how each of a fragment shader's varyings is interpolated.
pub(super) fn varying_packets(launch: &FragmentLaunch) -> Vec<Packet> {
    let kinds = [
        (Interpolation::Flat, Packet::NoFlatVaryings, Packet::FlatVaryings as fn(_) -> _),
        (Interpolation::NoPerspective, Packet::NoLinearVaryings, Packet::LinearVaryings),
        (Interpolation::Centroid, Packet::NoCentroidVaryings, Packet::CentroidVaryings),
    ];
    let mut packets = Vec::new();
    for (kind, clear, set) in kinds {
        packets.push(clear);
        for (group, varyings) in (0..).zip(launch.varyings.chunks(FLAGS_PER_PACKET as usize)) {
            let flags =
                varyings.iter().rev().fold(0, |flags, varying| flags << 1 | u32::from(varying.interpolation == kind));
            packets.extend(
                (flags != 0)
                    .then(|| set(VaryingFlags { group, lower: OtherFlags::Keep, higher: OtherFlags::Keep, flags })),
            );
        }
    }
    packets
}

impl Viewport {
    pub(super) fn scale(&self, version: Version) -> ViewportScale {
        let [x, y] = self.size.map(|size| size / 2.0 * subpixels(version) as f32);
        ViewportScale { x, y }
    }

    pub(super) fn depth_transform(&self, version: Version) -> DepthTransform {
        /// 4.2 clips after this transform, and does so wrongly if it flattens depth any further.
        const LEAST_SCALE: f32 = 0.0005;
        let [near, far] = self.depth_range;
        let least = version.pick(&[LEAST_SCALE, 0.0]);
        DepthTransform { scale: (far - near).abs().max(least).copysign(far - near), offset: near }
    }

    /// The GPU clips to a guard band, so the scissor must also keep primitives inside the viewport.
    pub(super) fn packets(&self, version: Version, [min, end]: [[u32; 2]; 2]) -> [Packet; 5] {
        let [(x, width), (y, height)] = [0, 1].map(|axis| {
            let (from, to) = (self.origin[axis], self.origin[axis] + self.size[axis]);
            let first = min[axis].max(from.min(to).round() as u32).min(end[axis]);
            (first, end[axis].min(from.max(to).round() as u32).saturating_sub(first))
        });
        let depth = self.depth_transform(version);
        let far = depth.offset + depth.scale;
        let centre = [0, 1].map(|axis| ((self.origin[axis] + self.size[axis] / 2.0) * 256.0).round() as i32);
        let flat = version != Version::V42 && depth.scale.abs() < 0.01;
        [
            Packet::Scissor(Scissor { x, y, width, height }),
            Packet::ViewportCentre(ViewportCentre::new(centre)),
            Packet::ViewportScale(self.scale(version)),
            if flat { Packet::DepthTransformWithoutGuardBand(depth) } else { Packet::DepthTransform(depth) },
            Packet::DepthPlanes(DepthRange { min: far.min(depth.offset), max: far.max(depth.offset) }),
        ]
    }
}
