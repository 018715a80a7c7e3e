//! Bodies of the packets that hold a draw's fixed-function state.

pub use crate::comparison::Comparison;
use crate::table::{ABSENT, bit, bits, field_enums, records, top};

field_enums! {
    pub enum StencilOp {
        Zero = 0,
        Keep = 1,
        Replace = 2,
        IncrementAndClamp = 3,
        DecrementAndClamp = 4,
        Invert = 5,
        IncrementAndWrap = 6,
        DecrementAndWrap = 7,
    }

    pub enum BlendOp { Add = 0, Subtract = 1, ReverseSubtract = 2, Min = 3, Max = 4 }

    pub enum BlendFactor {
        Zero = 0,
        One = 1,
        SourceColor = 2,
        OneMinusSourceColor = 3,
        TargetColor = 4,
        OneMinusTargetColor = 5,
        SourceAlpha = 6,
        OneMinusSourceAlpha = 7,
        TargetAlpha = 8,
        OneMinusTargetAlpha = 9,
        ConstantColor = 10,
        OneMinusConstantColor = 11,
        ConstantAlpha = 12,
        OneMinusConstantAlpha = 13,
        SourceAlphaSaturate = 14,
    }

    /// What a packet of varying flags does to the groups that it doesn't hold.
    pub enum OtherFlags { Keep = 0, Clear = 1, Set = 2 }

    pub enum LineMode {
        /// One pixel for each step along the major axis.
        DiamondExit = 0,
        /// A rectangle about the segment.
        Rectangle = 1,
    }

    /// The clip-space depths that survive clipping, in units of W.
    pub enum DepthClip { None = 0, MinusOneToOne = 1, ZeroToOne = 2 }
}

/// The varyings that one [`VaryingFlags`] packet covers.
pub const FLAGS_PER_PACKET: u32 = 24;

records! {
    pub struct Raster[3] {
        draw_front: bool = bit(0);
        draw_back: bool = bit(1);
        /// Front faces wind clockwise when Y points up, so anticlockwise in Vulkan's framebuffer.
        front_is_clockwise: bool = bit(2);
        depth_bias: bool = bit(3);
        line_mode: LineMode = bits(4, 2), bit(4);
        depth_bounds: bool = ABSENT, bit(5);
        multisampled: bool = bit(6);
        depth_clamp: bool = ABSENT, bit(10);
        /// Draws a triangle's edges, or with `corners_only` its corners.
        outline: bool = bit(11);
        depth_test: Comparison = bits(12, 3);
        depth_write: bool = bit(15);
        early_depth_test: bool = bit(16), ABSENT;
        early_depth_write: bool = bit(17), ABSENT;
        stencil: bool = bit(18);
        blend: bool = bit(19);
        corners_only: bool = bit(20);
        first_vertex_provokes: bool = bit(21);
        depth_clip: DepthClip = ABSENT, bits(22, 2);
    }

    pub struct Stencil[5] {
        reference: u32 = bits(0, 8);
        compare_mask: u32 = bits(8, 8);
        test: Comparison = bits(16, 3);
        on_stencil_fail: StencilOp = bits(19, 3);
        on_depth_fail: StencilOp = bits(22, 3);
        on_pass: StencilOp = bits(25, 3);
        front: bool = bit(28);
        back: bool = bit(29);
        write_mask: u32 = bits(32, 8);
    }

    pub struct Blend[4] {
        alpha_op: BlendOp = bits(0, 4);
        alpha_source: BlendFactor = bits(4, 4);
        alpha_target: BlendFactor = bits(8, 4);
        color_op: BlendOp = bits(12, 4);
        color_source: BlendFactor = bits(16, 4);
        color_target: BlendFactor = bits(20, 4);
        /// A bit for each render target that this applies to.
        targets: u32 = bits(24, 4), bits(24, 8);
    }

    /// Each channel is the bits of an f16.
    pub struct BlendConstant[8] {
        red: u32 = bits(0, 16);
        green: u32 = bits(16, 16);
        blue: u32 = bits(32, 16);
        alpha: u32 = bits(48, 16);
    }

    pub struct VaryingFlags[4] {
        group: u32 = bits(0, 4);
        lower: OtherFlags = bits(4, 2);
        higher: OtherFlags = bits(6, 2);
        flags: u32 = bits(8, FLAGS_PER_PACKET);
    }

    pub struct SampleState[4] {
        mask: u32 = bits(0, 4);
        coverage: f32 = top(16, 16);
    }

    pub struct DepthRange[8] {
        min: f32 = bits(0, 32);
        max: f32 = bits(32, 32);
    }

    pub struct DepthBias[8] {
        slope: f32 = top(0, 16);
        constant: f32 = top(16, 16);
        limit: f32 = bits(32, 32);
    }

    pub struct Scissor[8] {
        x: u32 = bits(0, 16);
        y: u32 = bits(16, 16);
        width: u32 = bits(32, 16);
        height: u32 = bits(48, 16);
    }

    /// The sum of a fine part in 1/256 pixel and a coarse one in 64 pixels.
    pub struct ViewportCentre[8] {
        fine_x: u32 = bits(0, 22);
        coarse_x: i32 = bits(22, 10);
        fine_y: u32 = bits(32, 22);
        coarse_y: i32 = bits(54, 10);
    }

    /// Half the viewport's size, in the units of screen positions: see [`subpixels`].
    pub struct ViewportScale[8] {
        x: f32 = bits(0, 32);
        y: f32 = bits(32, 32);
    }

    pub struct DepthTransform[8] {
        scale: f32 = bits(0, 32);
        offset: f32 = bits(32, 32);
    }
}

/// The steps in a pixel of the screen positions that shaders write.
pub fn subpixels(version: crate::table::Version) -> u32 {
    version.pick(&[256, 64, 64, 16])
}

impl ViewportCentre {
    const COARSE_STEP: i32 = 64 * 256;

    /// From a position in 1/256 pixel.
    pub fn new([x, y]: [i32; 2]) -> Self {
        let coarse = |position: i32| position.div_euclid(Self::COARSE_STEP).min(0);
        let fine = |position: i32| (position - coarse(position) * Self::COARSE_STEP) as u32;
        Self { fine_x: fine(x), coarse_x: coarse(x), fine_y: fine(y), coarse_y: coarse(y) }
    }

    /// The position in 1/256 pixel.
    pub fn position(self) -> [i32; 2] {
        [(self.fine_x, self.coarse_x), (self.fine_y, self.coarse_y)]
            .map(|(fine, coarse)| fine as i32 + coarse * Self::COARSE_STEP)
    }
}
