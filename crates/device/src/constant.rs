//! Constant memory: 64 KiB that the host fills and kernels only read. It is fastest when a whole warp reads one address.

use core::cell::UnsafeCell;
use core::ops::Deref;

use crate::Pod;

/// What [`constant!`](crate::constant!) declares. It dereferences to its value.
#[repr(transparent)]
pub struct Constant<T>(UnsafeCell<T>);

// SAFETY: only the host writes it, and not while a kernel runs.
unsafe impl<T: Pod> Sync for Constant<T> {}

impl<T: Pod> Constant<T> {
    #[doc(hidden)]
    pub const fn new(value: T) -> Self {
        Self(UnsafeCell::new(value))
    }
}

impl<T: Pod> Deref for Constant<T> {
    type Target = T;

    #[inline(always)]
    fn deref(&self) -> &T {
        // SAFETY: nothing writes it while a kernel runs, and any bytes that the host wrote make a `T`.
        unsafe { &*self.0.get() }
    }
}

/// Declares [plain data](Pod) in constant memory. Between launches the host can change it by its name, with cust's
/// `Module::get_global`.
///
/// ```
/// launchfit_device::constant! {
///     static WEIGHTS: [f32; 3] = [0.25, 0.5, 0.25];
/// }
/// assert_eq!(WEIGHTS[1], 0.5);
/// ```
#[macro_export]
macro_rules! constant {
    ($($(#[$attribute:meta])* $visibility:vis static $name:ident: $type:ty = $value:expr;)*) => {$(
        $(#[$attribute])*
        #[cfg_attr(target_arch = "nvptx64", unsafe(no_mangle), unsafe(link_section = "launchfit.constant"))]
        $visibility static $name: $crate::constant::Constant<$type> = $crate::constant::Constant::new($value);
    )*};
}
