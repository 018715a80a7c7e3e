//! The kernel's interface: the argument of each ioctl that we use, laid out as in `v3d_drm.h` and `drm.h`.

pub mod vc4;

use rustix::ioctl::{Opcode, opcode};

const DRM: u8 = b'd';
/// Where a driver's own ioctl numbers start.
const DRIVER: u8 = 0x40;

pub const GEM_CLOSE: Opcode = opcode::write::<GemClose>(DRM, 0x09);
pub const SUBMIT_CL: Opcode = opcode::read_write::<SubmitCl>(DRM, DRIVER);
pub const WAIT_BO: Opcode = opcode::read_write::<WaitBo>(DRM, DRIVER + 1);
pub const CREATE_BO: Opcode = opcode::read_write::<CreateBo>(DRM, DRIVER + 2);
pub const MMAP_BO: Opcode = opcode::read_write::<MmapBo>(DRM, DRIVER + 3);
pub const GET_PARAM: Opcode = opcode::read_write::<GetParam>(DRM, DRIVER + 4);
pub const SUBMIT_TFU: Opcode = opcode::write::<SubmitTfu>(DRM, DRIVER + 6);
pub const SUBMIT_CSD: Opcode = opcode::write::<SubmitCsd>(DRM, DRIVER + 7);

pub const PARAM_HUB_IDENT3: u32 = 3;
pub const PARAM_CORE0_IDENT0: u32 = 4;
pub const PARAM_CORE0_IDENT1: u32 = 5;
pub const PARAM_GLOBAL_RESET_COUNTER: u32 = 15;

/// Makes the TMU's writes visible to the CPU once the job is done. A compute dispatch always does that.
pub const SUBMIT_CL_FLUSH_CACHE: u32 = 1;

#[derive(Default)]
#[repr(C)]
pub struct GemClose {
    pub handle: u32,
    pub pad: u32,
}

#[derive(Default)]
#[repr(C)]
pub struct GetParam {
    pub param: u32,
    pub pad: u32,
    pub value: u64,
}

#[derive(Default)]
#[repr(C)]
pub struct CreateBo {
    pub size: u32,
    pub flags: u32,
    pub handle: u32,
    /// The buffer's GPU address. It is padding for vc4, which keeps addresses to itself.
    pub offset: u32,
}

#[derive(Default)]
#[repr(C)]
pub struct MmapBo {
    pub handle: u32,
    pub flags: u32,
    /// What to pass to `mmap`.
    pub offset: u64,
}

#[derive(Default)]
#[repr(C)]
pub struct WaitBo {
    pub handle: u32,
    pub pad: u32,
    pub timeout_ns: u64,
}

#[derive(Default)]
#[repr(C)]
pub struct SubmitCl {
    pub bcl_start: u32,
    pub bcl_end: u32,
    pub rcl_start: u32,
    pub rcl_end: u32,
    pub in_sync_bcl: u32,
    pub in_sync_rcl: u32,
    pub out_sync: u32,
    pub qma: u32,
    pub qms: u32,
    pub qts: u32,
    pub bo_handles: u64,
    pub bo_handle_count: u32,
    pub flags: u32,
    pub perfmon_id: u32,
    pub pad: u32,
    pub extensions: u64,
}

#[derive(Default)]
#[repr(C)]
pub struct SubmitCsd {
    pub cfg: [u32; 7],
    pub coef: [u32; 4],
    /// The C compiler pads here. We spell that out, so that no byte is left uninitialised.
    pub alignment: u32,
    pub bo_handles: u64,
    pub bo_handle_count: u32,
    pub in_sync: u32,
    pub out_sync: u32,
    pub perfmon_id: u32,
    pub extensions: u64,
    pub flags: u32,
    pub pad: u32,
}

#[derive(Default)]
#[repr(C)]
pub struct SubmitTfu {
    pub icfg: u32,
    pub iia: u32,
    pub iis: u32,
    pub ica: u32,
    pub iua: u32,
    pub ioa: u32,
    pub ios: u32,
    pub coef: [u32; 4],
    /// The output buffer, then the inputs; 0 ends the list.
    pub bo_handles: [u32; 4],
    pub in_sync: u32,
    pub out_sync: u32,
    pub flags: u32,
    pub extensions: u64,
    pub ioc: u32,
    pub pad: u32,
}

#[cfg(test)]
mod tests {
    use super::{CREATE_BO, GEM_CLOSE, GET_PARAM, MMAP_BO, SUBMIT_CL, SUBMIT_CSD, SUBMIT_TFU, WAIT_BO};
    use super::{CreateBo, GetParam, MmapBo, SubmitCl, SubmitCsd, SubmitTfu, WaitBo};
    use std::mem::offset_of;

    /// The figures are what a C compiler makes of the kernel's headers. An opcode includes its argument's size.
    #[test]
    fn opcodes_and_layouts_are_the_kernels() {
        assert_eq!([SUBMIT_CL, WAIT_BO, CREATE_BO, MMAP_BO], [0xc048_6440, 0xc010_6441, 0xc010_6442, 0xc010_6443]);
        assert_eq!(
            [GET_PARAM, SUBMIT_TFU, SUBMIT_CSD, GEM_CLOSE],
            [0xc010_6444, 0x4058_6446, 0x4058_6447, 0x4008_6409]
        );
        assert_eq!(
            [offset_of!(SubmitCl, qma), offset_of!(SubmitCl, bo_handles), offset_of!(SubmitCl, flags)],
            [28, 40, 52]
        );
        assert_eq!([offset_of!(SubmitCsd, bo_handles), offset_of!(SubmitCsd, bo_handle_count)], [48, 56]);
        assert_eq!([offset_of!(SubmitTfu, bo_handles), offset_of!(SubmitTfu, ioc)], [44, 80]);
        assert_eq!([offset_of!(CreateBo, offset), offset_of!(MmapBo, offset)], [12, 8]);
        assert_eq!([offset_of!(WaitBo, timeout_ns), offset_of!(GetParam, value)], [8, 8]);
    }
}
