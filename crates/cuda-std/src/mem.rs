//! The device heap, and the sizes of shared memory.

#[cfg(target_arch = "nvptx64")]
use core::alloc::{GlobalAlloc, Layout};
#[cfg(target_arch = "nvptx64")]
use core::ffi::c_void;

#[cfg(target_arch = "nvptx64")]
#[allow(clashing_extern_declarations, reason = "the pointers differ only in type")]
unsafe extern "C" {
    /// A block of the device heap, aligned to 16 bytes, or null.
    pub fn malloc(size: usize) -> *mut c_void;
    /// Gives a block of [`malloc`]'s back.
    pub fn free(ptr: *mut c_void);
}

/// The device heap, which `alloc` uses.
pub struct CUDAAllocator;

/// The device heap.
#[cfg(target_arch = "nvptx64")]
pub static GLOBAL_ALLOCATOR: CUDAAllocator = CUDAAllocator;

#[cfg(target_arch = "nvptx64")]
// SAFETY: it only passes the calls on to launchfit-device's allocator.
unsafe impl GlobalAlloc for CUDAAllocator {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller makes the same promises.
        unsafe { alloc::alloc::alloc(layout) }
    }

    unsafe fn dealloc(&self, ptr: *mut u8, layout: Layout) {
        // SAFETY: as above.
        unsafe { alloc::alloc::dealloc(ptr, layout) }
    }
}

/// The bytes of dynamic shared memory that the launch gave each block.
#[inline(always)]
pub fn dynamic_smem_size() -> u32 {
    launchfit_device::shared::dynamic::<u8>().len() as u32
}

assembly! {
    /// The bytes of static and dynamic shared memory that each block has, rounded up as they are allocated.
    fn total_smem_size() -> u32, reg32 = "mov.u32 {}, %total_smem_size;";
}
