//! What `core` and `alloc` expect the program around them to provide.

use core::alloc::{GlobalAlloc, Layout};
use core::panic::PanicInfo;

use crate::target;

/// A trap ends the launch and ruins its context: every later call in that context fails.
///
/// The section lets `launchfit-build` put a bare trap in its place, which it does unless it is asked for messages.
#[panic_handler]
#[cfg_attr(not(feature = "panic-message"), unsafe(link_section = "launchfit.panic"))]
fn panic(info: &PanicInfo<'_>) -> ! {
    crate::print::formatted(format_args!("{info}\n"));
    target::trap()
}

/// It is left out of a module that does not allocate.
#[global_allocator]
static HEAP: Heap = Heap;

struct Heap;

const MALLOC_ALIGNMENT: usize = 16;

// SAFETY: `malloc` gives distinct blocks. For a stricter alignment, the block is larger by that much, and its address is
// kept just below the aligned one.
unsafe impl GlobalAlloc for Heap {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        let slack = if layout.align() > MALLOC_ALIGNMENT { layout.align() } else { 0 };
        let block = target::malloc(layout.size() + slack);
        if slack == 0 || block.is_null() {
            return block;
        }
        // SAFETY: the offset is from 16 to `slack`.
        unsafe {
            let aligned = block.add(slack - block.addr() % slack);
            aligned.cast::<*mut u8>().sub(1).write(block);
            aligned
        }
    }

    unsafe fn dealloc(&self, address: *mut u8, layout: Layout) {
        let is_block = layout.align() <= MALLOC_ALIGNMENT;
        // SAFETY: `alloc` gave this address for this layout.
        unsafe { target::free(if is_block { address } else { address.cast::<*mut u8>().sub(1).read() }) };
    }
}
