//! A frame of one draw, built packet by packet.

use super::assemble;
use crate::harness::{CODE, DATA, Test, UNIFORMS, bytes};
use qpuc_emu::Version::Vc4;
use qpuc_emu::job::Submit;
use qpuc_packets::comparison::Comparison;
use qpuc_packets::control::binning::{DrawArrays, Topology};
use qpuc_packets::control::state::{DepthTransform, Scissor, ViewportScale};
use qpuc_packets::table::Record;
use qpuc_packets::vc4::control::{BinningConfig, Packet, Raster, Shaders, ViewportCentre, tile_size};
use qpuc_packets::vc4::job::{Attachment, Clear, Frame};
use qpuc_packets::vc4::shader_record::{AttributeRecord, ShaderRecord};

/// The frame is this many pixels each way, so it has more than one tile.
pub const SIZE: u32 = 72;
pub const CLEAR: u32 = 0x1122_3344;
pub const COLOR: u32 = 0x4_0000;
pub const DEPTH: u32 = 0x6_0000;
pub const TEXTURE: u32 = 0x9_0000;
/// The vertices, the records and the list lie in the `JOB_BYTES` from `DATA`.
pub const JOB_BYTES: u32 = 0x180;
const RECORDS: u32 = DATA + 0xc0;
const LIST: u32 = DATA + 0x100;

/// A vertex is its clip position, its screen position, its depth, 1 / W and one varying: the shaders only copy.
const READ: &str = "load_imm vr_setup, 0x801a00 | mov ra0, vpm_read | mov ra1, vpm_read | mov ra2, vpm_read
    mov ra3, vpm_read | mov r0, vpm_read | mov r1, vpm_read | mov r2, vpm_read | mov r3, vpm_read
    load_imm vw_setup, 0x1a00";
const CLIP: &str = "mov vpm, ra0 | mov vpm, ra1 | mov vpm, ra2 | mov vpm, ra3";
const SCREEN: &str = "mov vpm, r0 | mov vpm, r1 | mov vpm, r2";

pub struct Scene {
    pub test: Test,
    pub frame: Frame,
    pub raster: Raster,
    pub record: ShaderRecord,
    /// Clip X, Y and Z, and the varying, of a strip.
    pub vertices: Vec<[f32; 4]>,
    /// What the coordinate shader does once it has read its vertices.
    pub before_binning: &'static str,
}

impl Scene {
    /// Covers the frame at depth 0.5. The varying runs from 0 at the left to 1 at the right.
    pub fn new() -> Self {
        let clear = Some(Clear { color: CLEAR, depth: 0xff_ffff, stencil: 3 });
        let [color_write, depth_write] =
            [COLOR, DEPTH].map(|address| Some(Attachment { address, ..Attachment::default() }));
        Self {
            test: Test::new(Vc4),
            frame: Frame { width: SIZE, height: SIZE, clear, color_write, depth_write, ..Frame::default() },
            raster: Raster { draw_front: true, draw_back: true, depth_test: Comparison::Always, ..Raster::default() },
            record: ShaderRecord {
                single_threaded: true,
                clipping: true,
                fragment_code: CODE,
                fragment_uniforms: UNIFORMS,
                vertex_attributes: 1,
                vertex_input_bytes: 32,
                vertex_code: CODE + 0x400,
                coordinate_attributes: 1,
                coordinate_input_bytes: 32,
                coordinate_code: CODE + 0x600,
                ..ShaderRecord::default()
            },
            vertices: vec![[-1.0, -1.0, 0.0, 0.0], [1.0, -1.0, 0.0, 1.0], [-1.0, 1.0, 0.0, 0.0], [1.0, 1.0, 0.0, 1.0]],
            before_binning: "nop",
        }
    }

    /// Writes the job to memory.
    pub fn prepare(&mut self, fragment: &str, uniforms: &[u32]) {
        let half = 8 * SIZE as i32;
        let vertex = |&[x, y, z, varying]: &[f32; 4]| {
            let [screen_x, screen_y] = [x, y].map(|at| (at * half as f32) as i32 as u32 & 0xffff);
            let mut words = [x, y, z, 1.0, 0.0, 0.5 * z + 0.5, 1.0, varying].map(f32::to_bits);
            words[4] = screen_x | screen_y << 16;
            words
        };
        let (mut records, mut list) = (Vec::new(), Vec::new());
        self.record.pack(Vc4, &mut records).unwrap();
        AttributeRecord { address: DATA, bytes: 32, stride: 32, ..Default::default() }.pack(Vc4, &mut records).unwrap();
        let multisampled = self.frame.multisampled;
        let tiles = SIZE.div_ceil(tile_size(multisampled));
        let packets = [
            Packet::BinningConfig(BinningConfig {
                tiles_across: tiles,
                tiles_down: tiles,
                multisampled,
                ..Default::default()
            }),
            Packet::StartBinning,
            Packet::Raster(Raster { multisampled, ..self.raster }),
            Packet::Scissor(Scissor { x: 0, y: 0, width: SIZE, height: SIZE }),
            Packet::ViewportCentre(ViewportCentre { x: half, y: half }),
            Packet::ViewportScale(ViewportScale { x: half as f32, y: half as f32 }),
            Packet::DepthTransform(DepthTransform { scale: 0.5, offset: 0.5 }),
            Packet::Shaders(Shaders { attributes: 1, address: RECORDS }),
            Packet::DrawArrays(DrawArrays {
                topology: Topology::TriangleStrip,
                vertices: self.vertices.len() as u32,
                first: 0,
            }),
            Packet::IncrementSemaphore,
            Packet::Flush,
        ];
        packets.iter().for_each(|packet| packet.encode(Vc4, &mut list).unwrap());
        (self.frame.bcl_start, self.frame.bcl_end) = (LIST, LIST + list.len() as u32);
        let varyings = "| mov vpm, r3".repeat(self.record.varyings as usize);
        let contents = [
            (CODE, assemble(&format!("nop | nop | {fragment}"))),
            (self.record.vertex_code, assemble(&format!("{READ} | {SCREEN} {varyings}"))),
            (self.record.coordinate_code, assemble(&format!("{READ} | {} | {CLIP} | {SCREEN}", self.before_binning))),
            (UNIFORMS, bytes(uniforms)),
            (DATA, bytes(&Vec::from_iter(self.vertices.iter().flat_map(vertex)))),
            (RECORDS, records),
            (LIST, list),
        ];
        contents.iter().for_each(|(address, bytes)| self.test.gpu.write(*address, bytes).unwrap());
    }

    pub fn submit(&mut self) -> Result<(), String> {
        self.test.gpu.submit(&Submit::Frame(self.frame)).map_err(|error| error.to_string())
    }

    pub fn draw(&mut self, fragment: &str, uniforms: &[u32]) -> Result<(), String> {
        self.prepare(fragment, uniforms);
        self.submit()
    }

    /// A pixel of the raster image at `image`.
    pub fn pixel(&self, image: u32, x: u32, y: u32) -> Option<u32> {
        self.test.word(image + 4 * (y * SIZE + x))
    }
}
