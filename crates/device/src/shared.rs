//! Memory that the threads of a block share. It starts with arbitrary contents and lasts as long as the block.
//!
//! Declare a fixed amount with [`shared!`](crate::shared!), or take what the launch gave with [`dynamic`]. It is ordinary
//! memory to Rust, so any function that takes cells takes it. Where a release build sees that an address is shared, it
//! uses `LDS`, `STS` and `ATOMS`.

use core::mem::MaybeUninit;
use core::sync::atomic;

use crate::cell::Cell;
use crate::sealed::Sealed;
use crate::{Pod, target};

/// What [`shared!`](crate::shared!) can declare: a cell of [plain data](Pod), an atomic integer, or an array of those.
#[diagnostic::on_unimplemented(
    message = "shared memory cannot hold `{Self}`",
    note = "it holds `Cell<T>` where any bytes make a `T`, and arrays of those: derive `bytemuck::Pod` for a struct"
)]
pub trait Cells: Sealed + 'static {
    /// Two kinds never have the same memory. Atomics are `Sync` and cells are not, and Hopper's hardware works on its own.
    #[doc(hidden)]
    const KIND: Kind = Kind::Cells;
    /// A launch on the CPU is not told of its plain accesses.
    #[doc(hidden)]
    const NEEDS_WATCHING: bool = false;
}

#[doc(hidden)]
pub enum Kind {
    Cells,
    Atomics,
    Barriers,
    Tiles,
}

impl<T: Pod> Cells for Cell<T> {}
#[cfg(not(target_arch = "nvptx64"))]
impl<T: Pod> Cells for core::cell::Cell<T> {
    const NEEDS_WATCHING: bool = true;
}
impl<T: Cells, const N: usize> Cells for [T; N] {
    const KIND: Kind = T::KIND;
    const NEEDS_WATCHING: bool = T::NEEDS_WATCHING;
}

macro_rules! atomic_cells {
    ($($atomic:ident),*) => {$(
        impl Cells for atomic::$atomic {
            const KIND: Kind = Kind::Atomics;
        }
    )*};
}

atomic_cells!(AtomicU32, AtomicI32, AtomicU64, AtomicI64, AtomicUsize);

/// What an immutable static with rust-cuda's `#[address_space(shared)]` can hold, since it starts with arbitrary bytes.
///
/// # Safety
///
/// Safe code stays sound whatever bytes a value has.
#[diagnostic::on_unimplemented(
    message = "a static in shared memory starts with arbitrary bytes, so it cannot be a `{Self}`",
    note = "use atomics, or a `static mut` of `MaybeUninit`, or implement `cuda_std::AnyBytes` for your type"
)]
pub unsafe trait AnyBytes {}

// SAFETY: it promises nothing about its bytes.
unsafe impl<T> AnyBytes for MaybeUninit<T> {}
// SAFETY: it is only its elements.
unsafe impl<T: AnyBytes, const N: usize> AnyBytes for [T; N] {}
// SAFETY: a raw pointer may be anything.
unsafe impl<T> AnyBytes for atomic::AtomicPtr<T> {}

macro_rules! any_bytes {
    ($($atomic:ident),*) => {$(
        // SAFETY: any bytes make an integer.
        unsafe impl AnyBytes for atomic::$atomic {}
    )*};
}

any_bytes!(
    AtomicU8,
    AtomicU16,
    AtomicU32,
    AtomicU64,
    AtomicUsize,
    AtomicI8,
    AtomicI16,
    AtomicI32,
    AtomicI64,
    AtomicIsize
);
// SAFETY: through `&` it is only read by testing its byte against 0.
unsafe impl AnyBytes for atomic::AtomicBool {}

/// The launch's dynamic shared memory, as many whole `T` as it holds. Every call gives the same memory.
#[inline(always)]
#[cfg_attr(not(target_arch = "nvptx64"), track_caller)]
pub fn dynamic<T: Pod>() -> &'static [Cell<T>] {
    const { assert!(align_of::<T>() <= 16 && size_of::<T>() > 0, "dynamic shared memory is aligned to 16 bytes") };
    let (address, bytes) = target::dynamic_shared::<false>();
    // SAFETY: the memory is aligned, is this long and outlives the kernel; any bytes make a `T`.
    unsafe { core::slice::from_raw_parts(address.cast(), bytes / size_of::<T>()) }
}

/// Declares static shared memory, in a function or outside one. Each block has its own copy.
///
/// ```
/// use launchfit_device::prelude::*;
///
/// shared! {
///     static TILE: [[Cell<f32>; 16]; 16];
/// }
/// let (x, y) = (thread::thread_idx_x() as usize, thread::thread_idx_y() as usize);
/// TILE[y][x].set(1.5);
/// thread::sync_threads();
/// assert_eq!(TILE[x][y].get(), 1.5);
/// ```
///
/// A static cannot name a generic parameter. There, `shared!(TYPE)` is a reference to memory of its own, which is the same
/// each time that it is evaluated for cells of that layout, or for atomics of that layout.
///
/// ```
/// # use launchfit_device::prelude::*;
/// fn from_first_thread<T: Float>(value: T) -> T {
///     let first = shared!(Cell<T>);
///     if thread::index_in_block() == 0 {
///         first.set(value);
///     }
///     thread::sync_threads();
///     first.get()
/// }
/// assert_eq!(from_first_thread(2.5), 2.5);
/// ```
#[macro_export]
macro_rules! shared {
    ($($(#[$attribute:meta])* $visibility:vis static $name:ident: $type:ty;)*) => {$(
        $(#[$attribute])*
        #[allow(non_camel_case_types, clippy::upper_case_acronyms)]
        $visibility struct $name;

        impl ::core::ops::Deref for $name where $type: $crate::shared::Cells {
            type Target = $type;

            #[inline(always)]
            fn deref(&self) -> &$type {
                #[cfg(target_arch = "nvptx64")]
                let address: *const u8 = {
                    #[unsafe(link_section = "launchfit.shared")]
                    static mut MEMORY: ::core::mem::MaybeUninit<$type> = ::core::mem::MaybeUninit::uninit();
                    (&raw mut MEMORY).cast()
                };
                #[cfg(not(target_arch = "nvptx64"))]
                let address = {
                    static KEY: ::core::sync::atomic::AtomicU8 = ::core::sync::atomic::AtomicU8::new(0);
                    $crate::__private::static_shared::<$type>(&KEY, ::core::concat!("`", ::core::stringify!($name), "`"))
                };
                // SAFETY: the memory is aligned, large enough and outlives the kernel; any bytes make `Cells`.
                unsafe { &*address.cast() }
            }
        }
    )*};
    ($type:ty) => {{
        static KEY: ::core::sync::atomic::AtomicU8 = ::core::sync::atomic::AtomicU8::new(0);
        #[cfg(target_arch = "nvptx64")]
        let address = $crate::__private::new_shared(
            &KEY,
            const { ::core::mem::size_of::<$type>() },
            const { ::core::mem::align_of::<$type>() },
            const { <$type as $crate::shared::Cells>::KIND as u8 },
        );
        #[cfg(not(target_arch = "nvptx64"))]
        let address = {
            static OTHER_KEY: ::core::sync::atomic::AtomicU8 = ::core::sync::atomic::AtomicU8::new(0);
            let key = if <$type as $crate::shared::Cells>::KIND as u8 == 0 { &KEY } else { &OTHER_KEY };
            $crate::__private::static_shared::<$type>(key, ::core::concat!("a `", ::core::stringify!($type), "`"))
        };
        // SAFETY: the memory has the type's layout, and outlives the kernel.
        unsafe { $crate::shared::cells::<$type>(address) }
    }};
}

/// # Safety
///
/// `address` is that of shared memory with the layout of a `T`.
#[doc(hidden)]
#[inline(always)]
pub unsafe fn cells<T: Cells>(address: *const u8) -> &'static T {
    // SAFETY: any bytes make `Cells`.
    unsafe { &*address.cast() }
}

/// Only compiles if shared memory can hold a `T`.
#[doc(hidden)]
pub const fn takes_any_bytes<T: AnyBytes>() {}
