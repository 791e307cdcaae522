//! What differs between cudarc and cust: their modules, streams and buffers.

use std::fmt::Debug;
use std::marker::PhantomData;
use std::rc::Rc;
use std::sync::Arc;

use crate::Error;
use crate::driver::Handle;

#[cfg(feature = "cudarc")]
pub(crate) mod cudarc;
#[cfg(feature = "cust")]
pub(crate) mod cust;

mod sealed {
    pub trait Sealed {}
}

/// The crate that owns the contexts, streams and buffers: `Cudarc` or `Cust`.
pub trait Library: sealed::Sealed + Sized + 'static {
    /// Its context.
    type Context: Clone + Send + Sync;
    /// Its stream.
    type Stream;
    /// Its module.
    type Module: Send + Sync;
    /// Its kernel.
    #[doc(hidden)]
    type Function: Debug + Send + Sync;
    /// What tells a buffer, when it is dropped, that a launch has been queued.
    #[doc(hidden)]
    type Guard<'a>;
    #[doc(hidden)]
    type Tracking: Default + Send + Sync;

    /// Whether its buffers will wait for a launch on this stream, for as long as `tracking` is kept.
    #[doc(hidden)]
    fn track_buffers(stream: &Self::Stream, tracking: &Self::Tracking) -> Result<bool, Error>;
    #[doc(hidden)]
    fn raw_context(context: &Self::Context) -> Handle;
    /// Makes the context current.
    #[doc(hidden)]
    fn enter(context: &Self::Context) -> Result<(), Error>;
    /// Makes the stream's context current, if the stream knows it. It must be `expected`, if that is given.
    #[doc(hidden)]
    fn enter_stream(stream: &Self::Stream, expected: Option<&Self::Context>) -> Result<Handle, Error>;
    #[doc(hidden)]
    fn load(context: &Self::Context, ptx: &str) -> Result<Self::Module, Error>;
    /// # Safety
    /// The module outlives the function.
    #[doc(hidden)]
    unsafe fn function(module: &Self::Module, symbol: &str) -> Result<(Self::Function, Handle), Error>;
    #[doc(hidden)]
    fn synchronize(stream: &Self::Stream) -> Result<(), Error>;
}

/// A context of either library, for loading kernels: cudarc's `Arc<CudaContext>`, or cust's `Context`.
pub trait Context {
    /// Whose it is.
    type Library: Library;

    #[doc(hidden)]
    fn get(&self) -> &<Self::Library as Library>::Context;
}

impl<C: Context> Context for &C {
    type Library = C::Library;

    fn get(&self) -> &<Self::Library as Library>::Context {
        C::get(self)
    }
}

/// A buffer's memory, lent to one launch.
#[doc(hidden)]
pub struct Loan<'a, L: Library> {
    pub(crate) address: u64,
    pub(crate) bytes: usize,
    pub(crate) guard: Option<L::Guard<'a>>,
}

impl<L: Library> Loan<'_, L> {
    #[inline]
    pub(crate) fn untracked<T>(address: u64, len: usize) -> Self {
        Self { address, bytes: len * size_of::<T>(), guard: None }
    }
}

/// Device memory that holds values of `T`, for a kernel to read.
///
/// cudarc's `CudaSlice`, `UnifiedSlice` and their views are, and so are cust's `DeviceBuffer`, `UnifiedBuffer` and
/// `DeviceBox`. Anything else goes through a [`RawBuffer`].
///
/// # Safety
/// Only this crate implements it.
#[diagnostic::on_unimplemented(message = "the kernel takes a device buffer of `{T}`, and this is `{Self}`")]
pub unsafe trait Buffer<L: Library, T> {
    #[doc(hidden)]
    fn lend<'a>(&'a self, stream: &'a L::Stream) -> Result<Loan<'a, L>, Error>;
}

/// Device memory that holds values of `T`, for a kernel to write. Every [`Buffer`] is, but a view that only reads.
///
/// # Safety
/// Only this crate implements it.
#[diagnostic::on_unimplemented(message = "the kernel writes a device buffer of `{T}`, and this is `{Self}`")]
pub unsafe trait BufferMut<L: Library, T> {
    #[doc(hidden)]
    fn lend_mut<'a>(&'a mut self, stream: &'a L::Stream) -> Result<Loan<'a, L>, Error>;
}

macro_rules! through {
    ($trait:ident::$method:ident($this:ty): $($pointer:ty),*) => {$(
        // SAFETY: it lends what it points to.
        unsafe impl<L: Library, T, B: $trait<L, T>> $trait<L, T> for $pointer {
            #[inline]
            fn $method<'a>(self: $this, stream: &'a L::Stream) -> Result<Loan<'a, L>, Error> {
                B::$method(self, stream)
            }
        }
    )*};
}

through!(Buffer::lend(&'a Self): &B, &mut B, Box<B>, Rc<B>, Arc<B>);
through!(BufferMut::lend_mut(&'a mut Self): &mut B, Box<B>);

/// Device memory that neither library tracks, such as cust's `DeviceSlice` or another framework's tensor.
#[derive(Debug)]
pub struct RawBuffer<T> {
    address: u64,
    len: usize,
    elements: PhantomData<T>,
}

impl<T> RawBuffer<T> {
    /// The `len` elements at this device address.
    ///
    /// # Safety
    /// They hold values of `T` from the start of each launch that is given them until its end. In that time nothing else
    /// writes them, and if the kernel writes them nothing else reads them.
    pub unsafe fn new(address: u64, len: usize) -> Self {
        Self { address, len, elements: PhantomData }
    }
}

// SAFETY: whoever made it has promised so.
unsafe impl<L: Library, T> Buffer<L, T> for RawBuffer<T> {
    #[inline]
    fn lend<'a>(&'a self, _: &'a L::Stream) -> Result<Loan<'a, L>, Error> {
        Ok(Loan::untracked::<T>(self.address, self.len))
    }
}

// SAFETY: whoever made it has promised so.
unsafe impl<L: Library, T> BufferMut<L, T> for RawBuffer<T> {
    #[inline]
    fn lend_mut<'a>(&'a mut self, stream: &'a L::Stream) -> Result<Loan<'a, L>, Error> {
        Self::lend(self, stream)
    }
}
