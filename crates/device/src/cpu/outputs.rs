//! Gives every thread of a launch its own handle to the same output.

use crate::output::{Output, Plane, Rows};
use crate::sealed::Sealed;

/// What [`Launch::run_with`](super::Launch::run_with) takes: an [`Output`], [`Rows`], a [`Plane`], or a tuple of up to six.
pub trait Outputs: Sealed {
    /// The same type, lent to one thread.
    type Handle<'thread>;

    /// # Safety
    ///
    /// Only handles are used while one lives. They are all of one launch, a thread has at most one, and only it uses it.
    #[doc(hidden)]
    unsafe fn handle<'thread>(&self) -> Self::Handle<'thread>;
}

macro_rules! outputs {
    ($($name:ident<$($parameter:ident),*>)*) => {$(
        impl<$($parameter),*> Sealed for $name<'_, $($parameter),*> {}

        impl<$($parameter: 'static),*> Outputs for $name<'_, $($parameter),*> {
            type Handle<'thread> = $name<'thread, $($parameter),*>;

            unsafe fn handle<'thread>(&self) -> Self::Handle<'thread> {
                // SAFETY: it is an address and sizes, and the copies of different threads give out different elements.
                unsafe { core::mem::transmute_copy(self) }
            }
        }
    )*};
}

outputs!(Output<T> Plane<T> Rows<T, Team>);

macro_rules! tuples {
    ($(($($member:ident $index:tt),*))*) => {$(
        impl<$($member: Outputs),*> Sealed for ($($member,)*) {}

        impl<$($member: Outputs),*> Outputs for ($($member,)*) {
            type Handle<'thread> = ($($member::Handle<'thread>,)*);

            unsafe fn handle<'thread>(&self) -> Self::Handle<'thread> {
                // SAFETY: the caller's promise covers each member.
                unsafe { ($(self.$index.handle(),)*) }
            }
        }
    )*};
}

tuples!((A 0, B 1) (A 0, B 1, C 2) (A 0, B 1, C 2, D 3) (A 0, B 1, C 2, D 3, E 4) (A 0, B 1, C 2, D 3, E 4, F 5));
