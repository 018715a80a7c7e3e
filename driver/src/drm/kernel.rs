//! The calls into the kernel. This is the only unsafe code in the driver.

#![allow(unsafe_code)]

use super::uapi;
use rustix::ioctl::{Opcode, Updater, ioctl};
use rustix::mm::{MapFlags, ProtFlags, mmap, munmap};
use std::fs::File;
use std::io;
use std::os::fd::{AsFd, BorrowedFd};

/// An ioctl and its argument. A submit comes with the handles that its `bo_handles` is to point at.
pub enum Request<'a> {
    GetParam(&'a mut uapi::GetParam),
    CreateBo(&'a mut uapi::CreateBo),
    MmapBo(&'a mut uapi::MmapBo),
    WaitBo(uapi::WaitBo),
    GemClose(uapi::GemClose),
    SubmitCl(uapi::SubmitCl, &'a [u32]),
    SubmitCsd(uapi::SubmitCsd, &'a [u32]),
    SubmitTfu(uapi::SubmitTfu),
}

/// An open render node, or a stand-in for one.
pub trait Kernel: Send {
    fn call(&mut self, request: Request<'_>) -> io::Result<()>;

    /// The file that buffers are mapped from.
    fn file(&self) -> BorrowedFd<'_>;
}

impl Kernel for File {
    fn call(&mut self, request: Request<'_>) -> io::Result<()> {
        let list = |handles: &[u32]| (handles.as_ptr().expose_provenance() as u64, handles.len() as u32);
        // SAFETY: each opcode is built from the type that it is paired with here. The only pointer in any argument
        // is to `handles`, which outlives the call and which the kernel only reads.
        unsafe {
            match request {
                Request::GetParam(argument) => call::<{ uapi::GET_PARAM }, _>(self, argument),
                Request::CreateBo(argument) => call::<{ uapi::CREATE_BO }, _>(self, argument),
                Request::MmapBo(argument) => call::<{ uapi::MMAP_BO }, _>(self, argument),
                Request::WaitBo(mut argument) => call::<{ uapi::WAIT_BO }, _>(self, &mut argument),
                Request::GemClose(mut argument) => call::<{ uapi::GEM_CLOSE }, _>(self, &mut argument),
                Request::SubmitTfu(mut argument) => call::<{ uapi::SUBMIT_TFU }, _>(self, &mut argument),
                Request::SubmitCl(mut argument, handles) => {
                    (argument.bo_handles, argument.bo_handle_count) = list(handles);
                    call::<{ uapi::SUBMIT_CL }, _>(self, &mut argument)
                }
                Request::SubmitCsd(mut argument, handles) => {
                    (argument.bo_handles, argument.bo_handle_count) = list(handles);
                    call::<{ uapi::SUBMIT_CSD }, _>(self, &mut argument)
                }
            }
        }
    }

    fn file(&self) -> BorrowedFd<'_> {
        self.as_fd()
    }
}

/// # Safety
/// `T` must be the argument type of `OPCODE`, and any pointer in it valid for what the kernel does with it.
unsafe fn call<const OPCODE: Opcode, T>(node: &File, argument: &mut T) -> io::Result<()> {
    loop {
        // SAFETY: the caller's promise.
        match unsafe { ioctl(node, Updater::<OPCODE, T>::new(argument)) } {
            // DRM asks for a retry with either. A wait has by then been charged for the time already spent.
            Err(rustix::io::Errno::INTR | rustix::io::Errno::AGAIN) => {}
            result => return Ok(result?),
        }
    }
}

/// A buffer's memory, as the CPU sees it. The GPU writes it too, so it is copied to and from and never borrowed.
pub struct Mapping {
    start: *mut u8,
    size: usize,
}

// SAFETY: the mapping belongs to this value alone, and is valid on any thread.
unsafe impl Send for Mapping {}

impl Mapping {
    pub fn new(file: BorrowedFd<'_>, offset: u64, size: usize) -> io::Result<Self> {
        let access = ProtFlags::READ | ProtFlags::WRITE;
        // SAFETY: the kernel chooses the address, so nothing that is mapped already is replaced.
        let start = unsafe { mmap(std::ptr::null_mut(), size, access, MapFlags::SHARED, file, offset) }?;
        Ok(Self { start: start.cast(), size })
    }

    pub fn holds(&self, offset: usize, length: usize) -> bool {
        offset.checked_add(length).is_some_and(|end| end <= self.size)
    }

    pub fn read(&self, offset: usize, bytes: &mut [u8]) {
        assert!(self.holds(offset, bytes.len()));
        // SAFETY: the range is inside the mapping, and no reference into the mapping exists to overlap it.
        unsafe { self.start.add(offset).copy_to_nonoverlapping(bytes.as_mut_ptr(), bytes.len()) }
    }

    pub fn write(&mut self, offset: usize, bytes: &[u8]) {
        assert!(self.holds(offset, bytes.len()));
        // SAFETY: as for `read`.
        unsafe { self.start.add(offset).copy_from_nonoverlapping(bytes.as_ptr(), bytes.len()) }
    }
}

impl Drop for Mapping {
    fn drop(&mut self) {
        // SAFETY: this is the range that `new` mapped, and nothing points into it. So unmapping cannot fail either.
        let _ = unsafe { munmap(self.start.cast(), self.size) };
    }
}
