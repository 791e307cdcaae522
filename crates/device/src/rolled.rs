//! Loops that are certain not to be unrolled.

/// Keeps the innermost loop around it from being unrolled: Rust's `#pragma unroll 1`. In a closure, that is the loop of
/// the iterator that calls it.
///
/// Unrolled copies overlap, and each holds registers. An array that the loop indexes moves to the stack.
///
/// ```
/// let mut sum = 0;
/// for k in 0..24 {
///     launchfit_device::no_unroll!();
///     sum += k;
/// }
/// assert_eq!(sum, 276);
/// ```
#[macro_export]
macro_rules! no_unroll {
    () => {
        $crate::__private::no_unroll()
    };
}

#[cfg(target_arch = "nvptx64")]
unsafe extern "C" {
    /// `launchfit-build` removes each call, and marks its loop.
    #[link_name = "launchfit.no_unroll"]
    pub safe fn no_unroll();
}

/// A CPU's compiler may do as it likes.
#[cfg(not(target_arch = "nvptx64"))]
pub fn no_unroll() {}
