//! Code that each of the builder's settings changes.

use cuda_std::{GpuFloat, externally_visible, kernel};

static TABLE: [f32; 4] = [1.5, 2.5, 3.5, 9.0];

#[kernel]
unsafe fn floats(x: *mut f32, i: usize) {
    unsafe { *x = GpuFloat::sqrt(*x * TABLE[i] + 1.0) / *x };
}

#[externally_visible]
#[unsafe(no_mangle)]
extern "C" fn kept() {}
