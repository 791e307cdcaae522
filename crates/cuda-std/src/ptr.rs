//! Which memory a pointer is in, and its address there.

use crate::gpu_only;

/// One of the GPU's memories. Every Rust pointer is generic: it can point into any.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum AddressSpace {
    /// The device's memory, which the host allocates.
    Global,
    /// A block's own.
    Shared,
    /// Read-only, and cached for broadcast.
    Constant,
    /// A thread's stack.
    Local,
}

/// One piece of assembly from a pointer to a number, with the space's name between `$before` and `$after`.
#[cfg(target_arch = "nvptx64")]
macro_rules! in_space {
    ($space:ident, $pointer:ident, $before:literal, $after:literal) => {
        in_space!($space, $pointer, $before, $after: Global "global" Shared "shared" Constant "const" Local "local")
    };
    ($space:ident, $pointer:ident, $before:literal, $after:literal: $($variant:ident $name:literal)*) => {{
        let result: usize;
        // SAFETY: the instructions only compute with the address.
        unsafe {
            match $space {
                $(AddressSpace::$variant => {
                    core::arch::asm!(concat!($before, $name, $after), out(reg64) result, in(reg64) $pointer, options(nostack))
                })*
            }
        }
        result
    }};
}

/// Whether a generic pointer points into this memory.
///
/// # Safety
///
/// `ptr` is generic.
#[gpu_only]
#[inline(always)]
pub unsafe fn is_in_address_space<T>(ptr: *const T, address_space: AddressSpace) -> bool {
    in_space!(address_space, ptr, "{{ .reg .pred inside; isspacep.", " inside, {1}; selp.u64 {0}, 1, 0, inside; }}")
        != 0
}

/// A generic pointer's address within its memory, for assembly that takes one. Rust must not follow the result.
///
/// # Safety
///
/// `ptr` is generic, and points into this memory.
#[gpu_only]
#[inline(always)]
pub unsafe fn convert_generic_to_specific_address_space<T>(ptr: *const T, address_space: AddressSpace) -> *const T {
    core::ptr::with_exposed_provenance(in_space!(address_space, ptr, "cvta.to.", ".u64 {}, {};"))
}

/// The generic pointer for an address within one memory.
///
/// # Safety
///
/// `ptr` is an address within this memory.
#[gpu_only]
#[inline(always)]
pub unsafe fn convert_specific_address_space_to_generic<T>(ptr: *const T, address_space: AddressSpace) -> *const T {
    core::ptr::with_exposed_provenance(in_space!(address_space, ptr, "cvta.", ".u64 {}, {};"))
}
