//! Readies the heap for glslang, which asks for tens of megabytes of built-in tables 8 KiB at a time. glibc would grow a
//! thread's heap with a system call for each request and a fault for each page, and that is a third of a small compile.

#![allow(unsafe_code)]

use std::hint::black_box;
use std::sync::Once;

/// glibc maps a large block apart from the heap, until one has been freed. From then on it takes blocks of that size, up to
/// 32 MiB, from the heap, and keeps twice as much free.
const BLOCK_BYTES: usize = 28 << 20;
const HUGE_PAGE_BYTES: usize = 2 << 20;

/// Grows this thread's heap in two steps, and asks for huge pages there. Nothing is touched, so only what glslang goes on
/// to use takes memory.
pub fn prepare() {
    static PREPARED: Once = Once::new();
    PREPARED.call_once(|| {
        let block = |bytes| black_box(Vec::<u8>::with_capacity(bytes));
        drop(block(BLOCK_BYTES + HUGE_PAGE_BYTES));
        for mut block in [block(BLOCK_BYTES), block(BLOCK_BYTES)] {
            let start = block.as_mut_ptr().wrapping_add(block.as_ptr().align_offset(HUGE_PAGE_BYTES));
            // SAFETY: the range lies within the block, and the advice changes no contents. It may be refused.
            unsafe { libc::madvise(start.cast(), BLOCK_BYTES - HUGE_PAGE_BYTES, libc::MADV_HUGEPAGE) };
        }
    });
}
