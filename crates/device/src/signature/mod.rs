//! What a kernel's signature tells its typed launch.
//!
//! The GPU's build describes each parameter to `launchfit-build`. The CPU's declares each one's type, so that the launch can
//! name it whatever module it is in.

#![allow(missing_docs, reason = "only #[kernel] and the generated launches name these")]

/// One parameter of the kernel whose source has this hash.
pub struct Slot<const KERNEL: u64, const POSITION: usize>;

/// The parameter is that of the function pointer `F`. `Local` only lets the kernel's crate implement this.
#[diagnostic::on_unimplemented(
    message = "this kernel takes a type that its crate defines or imports, and the program does not link that kernel",
    note = "add the kernel crate to [dependencies], with the same features, and name it: `use the_kernel_crate as _;`"
)]
pub trait Declares<Local, F> {}

/// Declares calls that tell `launchfit-build` how the function that makes them divides its work.
macro_rules! markers {
    ($($(#[$doc:meta])* $name:ident = $symbol:literal;)*) => {$(
        #[cfg(target_arch = "nvptx64")]
        unsafe extern "C" {
            $(#[$doc])*
            #[link_name = $symbol]
            pub safe fn $name();
        }

        #[cfg(not(target_arch = "nvptx64"))]
        #[inline(always)]
        pub fn $name() {}
    )*};
}

markers! {
    /// It needs a thread for each element of an output.
    mark_own = "launchfit.own";
    /// It takes all of a thread's elements of an output.
    mark_loop = "launchfit.loop";
    /// It numbers the threads of a grid in one line.
    mark_index = "launchfit.index";
    /// It is right in a grid of any size.
    mark_any_grid = "launchfit.any_grid";
    /// It reads y and z only to suit a launch of any shape.
    mark_any_shape = "launchfit.any_shape";
}

#[cfg(target_arch = "nvptx64")]
pub use gpu::*;

#[cfg(target_arch = "nvptx64")]
mod gpu;
