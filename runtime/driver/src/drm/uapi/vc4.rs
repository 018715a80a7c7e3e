//! What `vc4_drm.h` adds. Its ioctls for parameters, buffers and waiting have other numbers, but v3d's arguments.

use super::{CreateBo, DRIVER, DRM, GetParam, MmapBo, WaitBo};
use rustix::ioctl::{Opcode, opcode};

pub const SUBMIT_CL: Opcode = opcode::read_write::<SubmitCl>(DRM, DRIVER);
pub const WAIT_BO: Opcode = opcode::read_write::<WaitBo>(DRM, DRIVER + 2);
pub const CREATE_BO: Opcode = opcode::read_write::<CreateBo>(DRM, DRIVER + 3);
pub const MMAP_BO: Opcode = opcode::read_write::<MmapBo>(DRM, DRIVER + 4);
pub const CREATE_SHADER_BO: Opcode = opcode::read_write::<CreateShaderBo>(DRM, DRIVER + 5);
pub const GET_PARAM: Opcode = opcode::read_write::<GetParam>(DRM, DRIVER + 7);

pub const PARAM_IDENT0: u32 = 0;
pub const PARAM_IDENT1: u32 = 1;

pub const SUBMIT_CL_USE_CLEAR_COLOR: u32 = 1;
/// A flag of a surface that is read: it holds every sample.
pub const SURFACE_IS_FULL_RES: u16 = 1;

/// A packet that only the kernel sees. Its first word chooses the buffer of later indexed draws, and its second is unused.
pub const PACKET_GEM_HANDLES: u8 = 254;

#[derive(Default)]
#[repr(C)]
pub struct CreateShaderBo {
    pub size: u32,
    pub flags: u32,
    pub data: u64,
    pub handle: u32,
    pub pad: u32,
}

#[derive(Clone, Copy)]
#[repr(C)]
pub struct Surface {
    /// The buffer's place among the job's handles.
    pub hindex: u32,
    pub offset: u32,
    /// Fields of the packet that the kernel makes of it.
    pub bits: u16,
    pub flags: u16,
}

impl Default for Surface {
    /// No surface.
    fn default() -> Self {
        Self { hindex: !0, offset: 0, bits: 0, flags: 0 }
    }
}

#[derive(Default)]
#[repr(C)]
pub struct SubmitCl {
    pub bin_cl: u64,
    pub shader_rec: u64,
    pub uniforms: u64,
    pub bo_handles: u64,
    pub bin_cl_size: u32,
    pub shader_rec_size: u32,
    pub shader_rec_count: u32,
    pub uniforms_size: u32,
    pub bo_handle_count: u32,
    /// The width and height.
    pub size: [u16; 2],
    /// The columns and rows of the first tile and of the last.
    pub min_tile: [u8; 2],
    pub max_tile: [u8; 2],
    pub color_read: Surface,
    pub color_write: Surface,
    pub zs_read: Surface,
    pub zs_write: Surface,
    pub msaa_color_write: Surface,
    pub msaa_zs_write: Surface,
    pub clear_color: [u32; 2],
    pub clear_z: u32,
    pub clear_s: u8,
    pub pad: [u8; 3],
    pub flags: u32,
    pub seqno: u64,
    pub perfmonid: u32,
    pub in_sync: u32,
    pub out_sync: u32,
    pub pad2: u32,
}

#[cfg(test)]
mod tests {
    use super::{CREATE_BO, CREATE_SHADER_BO, CreateShaderBo, GET_PARAM, MMAP_BO, SUBMIT_CL, SubmitCl, WAIT_BO};
    use std::mem::offset_of;

    /// The figures are what a C compiler makes of the kernel's header.
    #[test]
    fn opcodes_and_layouts_are_the_kernels() {
        assert_eq!([SUBMIT_CL, WAIT_BO, CREATE_BO], [0xc0b0_6440, 0xc010_6442, 0xc010_6443]);
        assert_eq!([MMAP_BO, CREATE_SHADER_BO, GET_PARAM], [0xc010_6444, 0xc018_6445, 0xc010_6447]);
        macro_rules! offsets {
            ($($field:ident)*) => { [$(offset_of!(SubmitCl, $field)),*] };
        }
        let offsets = offsets!(bin_cl_size size color_read msaa_zs_write clear_color clear_s flags seqno pad2);
        assert_eq!(offsets, [32, 52, 60, 120, 132, 144, 148, 152, 172]);
        assert_eq!(offset_of!(CreateShaderBo, handle), 16);
    }
}
