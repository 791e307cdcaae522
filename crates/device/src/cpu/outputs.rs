//! Gives every thread of a launch its own handle to the same output.

use core::marker::PhantomData;
use core::panic::Location;
use std::vec::Vec;

use super::memory::Area;
use crate::Pod;
use crate::output::{Chunks, Output, Plane, Rows, Tiles};
use crate::sealed::Sealed;

/// What [`Launch::run_with`](super::Launch::run_with) takes: any type of [`output`](crate::output), a [`Pointer`], or a tuple of
/// up to six.
pub trait Outputs: Sealed {
    /// The same type, lent to one thread.
    type Handle<'thread>;

    /// # Safety
    ///
    /// Only handles are used while one lives. They are all of one launch, a thread has at most one, and only it uses it.
    #[doc(hidden)]
    unsafe fn handle<'thread>(&self) -> Self::Handle<'thread>;

    /// Adds the memory that the kernel can write through it.
    #[doc(hidden)]
    fn written(&self, areas: &mut Vec<Area>);
}

/// Elements that a kernel writes through a raw pointer, and that the launch [watches](super#races) for races. Each thread
/// gets their address. The kernel must not view them as `core`'s atomics, whose writes look like plain ones.
///
/// ```should_panic
/// use launchfit_device::cpu::{Launch, Pointer};
///
/// let mut count = [0_u32];
/// Launch::new(64).run_with(Pointer::new(&mut count), |count| unsafe { *count = (*count).wrapping_add(1) });
/// ```
pub struct Pointer<'a, T>(Area, PhantomData<&'a mut [T]>);

impl<'a, T: Pod> Pointer<'a, T> {
    /// Lends the elements to a launch.
    #[track_caller]
    pub fn new(elements: &'a mut [T]) -> Self {
        let (bytes, start) = (size_of_val(elements), elements.as_mut_ptr().cast());
        Self(Area { start, bytes, name: "the `Pointer`", line: Location::caller(), needs_watching: true }, PhantomData)
    }
}

impl<T> Sealed for Pointer<'_, T> {}

impl<T> Outputs for Pointer<'_, T> {
    type Handle<'thread> = *mut T;

    unsafe fn handle<'thread>(&self) -> Self::Handle<'thread> {
        self.0.start.cast()
    }

    fn written(&self, areas: &mut Vec<Area>) {
        areas.push(self.0);
    }
}

macro_rules! outputs {
    ($($name:ident<$($parameter:ident),* $(; $side:ident)*>)*) => {$(
        impl<$($parameter),* $(, const $side: usize)*> Sealed for $name<'_, $($parameter),* $(, $side)*> {}

        impl<$($parameter: 'static),* $(, const $side: usize)*> Outputs for $name<'_, $($parameter),* $(, $side)*> {
            type Handle<'thread> = $name<'thread, $($parameter),* $(, $side)*>;

            unsafe fn handle<'thread>(&self) -> Self::Handle<'thread> {
                // SAFETY: it is an address and sizes, and the copies of different threads give out different elements.
                unsafe { core::mem::transmute_copy(self) }
            }

            fn written(&self, areas: &mut Vec<Area>) {
                let (start, bytes) = (self.memory().cast_mut().cast(), self.memory().len() * size_of::<T>());
                areas.push(Area { start, bytes, name: "an output", line: Location::caller(), needs_watching: false });
            }
        }
    )*};
}

outputs!(Output<T> Plane<T> Rows<T, Team> Chunks<T; LEN> Tiles<T; WIDTH; HEIGHT>);

macro_rules! tuples {
    ($(($($member:ident $index:tt),*))*) => {$(
        impl<$($member: Outputs),*> Sealed for ($($member,)*) {}

        impl<$($member: Outputs),*> Outputs for ($($member,)*) {
            type Handle<'thread> = ($($member::Handle<'thread>,)*);

            unsafe fn handle<'thread>(&self) -> Self::Handle<'thread> {
                // SAFETY: the caller's promise covers each member.
                unsafe { ($(self.$index.handle(),)*) }
            }

            fn written(&self, areas: &mut Vec<Area>) {
                $(self.$index.written(areas);)*
            }
        }
    )*};
}

tuples!((A 0, B 1) (A 0, B 1, C 2) (A 0, B 1, C 2, D 3) (A 0, B 1, C 2, D 3, E 4) (A 0, B 1, C 2, D 3, E 4, F 5));
