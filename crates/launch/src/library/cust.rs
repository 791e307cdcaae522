//! Launches with cust.

use std::ffi::c_void;
use std::{mem, ptr};

use cust::context::CurrentContext;
use cust::error::{CudaError, CudaResult};
use cust::function::Function;
use cust::memory::{DeviceBox, DeviceCopy};
use cust::prelude::*;
use launchfit_model::Launch;

use super::{Buffer, BufferMut, Library, Loan, sealed};
use crate::arguments::Arguments;
use crate::driver::{Handle, named};
use crate::typed::{Pointer, PointerMut};
use crate::{DriverResult, Error, Launcher, Tuning};

/// The [`cust`] crate.
#[derive(Clone, Copy, Debug)]
pub enum Cust {}

impl sealed::Sealed for Cust {}

impl Library for Cust {
    type Context = Context;
    type Stream = Stream;
    type Module = Module;
    type Function = Function<'static>;
    type Guard<'a> = ();
    type Tracking = ();

    fn track_buffers(_: &Stream, (): &()) -> Result<bool, Error> {
        Ok(false)
    }

    fn raw_context(context: &Context) -> Handle {
        context.as_raw().cast()
    }

    fn enter(context: &Context) -> Result<(), Error> {
        named("cuCtxSetCurrent", CurrentContext::set_current(context))
    }

    #[inline]
    fn enter_stream(stream: &Stream, expected: Option<&Context>) -> Result<Handle, Error> {
        expected.map_or(Ok(()), Self::enter).map(|()| stream.as_inner().cast())
    }

    fn load(_: &Context, ptx: &str) -> Result<Module, Error> {
        named("cuModuleLoadData", Module::from_ptx(ptx, &[]))
    }

    unsafe fn function(module: &Module, symbol: &str) -> Result<(Self::Function, Handle), Error> {
        let function = named("cuModuleGetFunction", module.get_function(symbol))?;
        let handle = function.to_raw().cast();
        // SAFETY: the caller keeps the module for as long as the function.
        Ok((unsafe { mem::transmute::<Function<'_>, Function<'static>>(function) }, handle))
    }

    fn synchronize(stream: &Stream) -> Result<(), Error> {
        named("cuStreamSynchronize", stream.synchronize())
    }
}

impl super::Context for Context {
    type Library = Cust;

    fn get(&self) -> &Self {
        self
    }
}

impl From<CudaError> for DriverResult {
    fn from(error: CudaError) -> Self {
        Self::from(error as u32)
    }
}

impl From<CudaError> for Error {
    fn from(error: CudaError) -> Self {
        Self::driver("a call of cust's", error.into())
    }
}

macro_rules! buffers {
    ($($buffer:ident: |$it:ident| $address:expr, $len:expr;)*) => {$(
        // SAFETY: it owns the memory, and a typed launch with cust ends before the loan does.
        unsafe impl<T: DeviceCopy> Buffer<Cust, T> for $buffer<T> {
            #[inline]
            fn lend<'a>(&'a self, _: &'a Stream) -> Result<Loan<'a, Cust>, Error> {
                let $it = self;
                Ok(Loan::untracked::<T>($address, $len))
            }
        }

        // SAFETY: it owns the memory, and a typed launch with cust ends before the loan does.
        unsafe impl<T: DeviceCopy> BufferMut<Cust, T> for $buffer<T> {
            #[inline]
            fn lend_mut<'a>(&'a mut self, stream: &'a Stream) -> Result<Loan<'a, Cust>, Error> {
                Self::lend(self, stream)
            }
        }
    )*};
}

// A `DeviceSlice` is left out: it is `Copy` and has no lifetime, so it proves nothing.
buffers! {
    DeviceBuffer: |it| it.as_device_ptr().as_raw(), it.len();
    DeviceBox: |it| it.as_device_ptr().as_raw(), 1;
    UnifiedBuffer: |it| it.as_ptr().expose_provenance() as u64, it.len();
}

impl<'a, T: DeviceCopy> Pointer<'a, Cust, T> for DevicePointer<T> {
    fn into_loan(self, _: &'a Stream) -> Result<Loan<'a, Cust>, Error> {
        Ok(Loan::untracked::<T>(self.as_raw(), 0))
    }
}

impl<T: DeviceCopy> PointerMut<'_, Cust, T> for DevicePointer<T> {}

/// A value that a kernel can take: anything that is [`DeviceCopy`]. A launch takes them as `&[&pointer, &length]`.
pub trait Argument: copied::Sealed {}

impl<T: DeviceCopy> Argument for T {}

mod copied {
    pub trait Sealed {}

    impl<T: super::DeviceCopy> Sealed for T {}
}

#[inline]
fn with_listed<T>(arguments: &[&dyn Argument], launch: impl FnOnce(&Arguments<'_>) -> T) -> T {
    let all = arguments.iter().map(|&argument| (ptr::from_ref(argument).cast::<c_void>(), 1, size_of_val(argument)));
    Arguments::with(arguments.len(), all, launch)
}

impl<'module> Launcher<'module, Cust> {
    /// The kernel with this symbol, in a module that cust has loaded.
    pub fn new(module: &'module Module, symbol: &str) -> Result<Self, Error> {
        // SAFETY: the launcher borrows the module.
        unsafe { Self::find(module, symbol, crate::current_gpu()?, true) }
    }

    /// cust's handle, for calls that this crate does not make.
    pub fn function(&self) -> &Function<'module> {
        &self.owner
    }

    /// Checks a launch and its arguments, makes the opt-ins that it names, and queues it on `stream`.
    ///
    /// A launch that breaks a limit of the kernel or the device is [`Error::Refused`]. Free memory is too slow to read
    /// before each launch, so a stack or heap that does not fit in it is [`Error::Failed`], with the same explanation.
    ///
    /// # Safety
    /// The kernel must be sound to run with these arguments in this shape. Their number and sizes are checked from
    /// CUDA 12.4 on; their types and the memory behind them never are.
    #[inline]
    pub unsafe fn launch(&self, stream: &Stream, launch: &Launch, arguments: &[&dyn Argument]) -> Result<(), Error> {
        // SAFETY: the contract is the same.
        with_listed(arguments, |all| unsafe { self.checked(stream, None, launch, all) })
    }

    /// Like [`Self::launch`], but leaves the limits to the driver, and explains its refusal as [`Error::Failed`].
    ///
    /// The arguments are still checked, as the driver would read past them.
    ///
    /// # Safety
    /// As for [`Self::launch`].
    pub unsafe fn launch_unchecked(
        &self,
        stream: &Stream,
        launch: &Launch,
        arguments: &[&dyn Argument],
    ) -> Result<(), Error> {
        // SAFETY: the contract is the same.
        with_listed(arguments, |all| unsafe { self.unchecked(stream, launch, all) })
    }

    /// [`tune`](crate::tune), for this kernel with these arguments.
    ///
    /// `reset` is called, untimed, before every run: it restores whatever the kernel consumes. No launch is running then.
    ///
    /// # Safety
    /// As for [`Self::launch`], for every candidate, again and again.
    pub unsafe fn tune(
        &self,
        stream: &Stream,
        candidates: impl IntoIterator<Item = Launch>,
        arguments: &[&dyn Argument],
        mut reset: impl FnMut() -> CudaResult<()>,
    ) -> Result<Tuning, Error> {
        Cust::synchronize(stream)?;
        crate::tune(candidates, |launch| {
            self.check(&launch)?;
            named("the tuner's reset", reset())?;
            // SAFETY: the caller vouches for every candidate.
            unsafe { self.launch(stream, &launch, arguments) }
        })
    }
}
