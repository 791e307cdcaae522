//! Launches with cudarc.

use std::ptr;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};

use cudarc::driver::{
    CudaContext, CudaFunction, CudaModule, CudaSlice, CudaStream, CudaView, CudaViewMut, DevicePtr, DevicePtrMut,
    DeviceRepr, DeviceSlice, DriverError, SyncOnDrop, UnifiedSlice, UnifiedView, UnifiedViewMut,
};
use cudarc::nvrtc::Ptx;
use launchfit_model::Launch;

use super::{Buffer, BufferMut, Context, Library, Loan, sealed};
use crate::driver::{self, Handle, named};
use crate::typed::{Passed, with_arguments};
use crate::{DriverResult, Error, Launcher};

const PER_THREAD_STREAM: usize = 2;

/// The [`cudarc`] crate.
#[derive(Clone, Copy, Debug)]
pub enum Cudarc {}

/// cudarc's context for the GPU with this number. Where there is no driver this is an error, and `CudaContext::new` panics.
pub fn cudarc_context(ordinal: usize) -> Result<Arc<CudaContext>, Error> {
    driver::open()?;
    CudaContext::new(ordinal).map_err(|error| Error::NoGpu { ordinal, result: error.into() })
}

impl sealed::Sealed for Cudarc {}

impl Library for Cudarc {
    type Context = Arc<CudaContext>;
    type Stream = CudaStream;
    type Module = Arc<CudaModule>;
    type Function = CudaFunction;
    type Guard<'a> = Use<'a>;
    /// cudarc stops tracking when the last stream that it made is dropped, even if a kernel is still running on that.
    type Tracking = OnceLock<Arc<CudaStream>>;

    #[inline]
    fn track_buffers(stream: &CudaStream, tracking: &Self::Tracking) -> Result<bool, Error> {
        if stream.context().is_managing_stream_synchronization() && tracking.get().is_none() {
            _ = tracking.set(stream.context().new_stream()?);
        }
        // cudarc takes each thread's default stream for the same one.
        Ok(stream.cu_stream().addr() != PER_THREAD_STREAM)
    }

    fn raw_context(context: &Self::Context) -> Handle {
        context.cu_ctx().cast()
    }

    #[inline]
    fn enter(context: &Self::Context) -> Result<(), Error> {
        Ok(context.bind_to_thread()?)
    }

    #[inline]
    fn enter_stream(stream: &CudaStream, expected: Option<&Self::Context>) -> Result<Handle, Error> {
        if expected.is_some_and(|context| !Arc::ptr_eq(context, stream.context())) {
            return Err(Error::OtherContext("the kernels were loaded in"));
        }
        Self::enter(stream.context()).map(|()| stream.cu_stream().cast())
    }

    fn load(context: &Self::Context, ptx: &str) -> Result<Self::Module, Error> {
        named("cuModuleLoadData", context.load_module(Ptx::from_src(ptx)))
    }

    unsafe fn function(module: &Self::Module, symbol: &str) -> Result<(CudaFunction, Handle), Error> {
        let function = named("cuModuleGetFunction", module.load_function(symbol))?;
        let handle = function.cu_function().cast();
        Ok((function, handle))
    }

    fn synchronize(stream: &CudaStream) -> Result<(), Error> {
        named("cuStreamSynchronize", stream.synchronize())
    }
}

impl Context for Arc<CudaContext> {
    type Library = Cudarc;

    fn get(&self) -> &Self {
        self
    }
}

impl From<DriverError> for DriverResult {
    fn from(error: DriverError) -> Self {
        Self::from(error.0 as u32)
    }
}

impl From<DriverError> for Error {
    fn from(error: DriverError) -> Self {
        Self::driver("a call of cudarc's", error.into())
    }
}

/// cudarc orders a buffer's uses only among the streams of the `CudaContext` that made it.
#[inline]
fn check_context(own: &CudaStream, stream: &CudaStream) -> Result<(), Error> {
    let is_ordered = Arc::ptr_eq(own.context(), stream.context());
    if is_ordered { Ok(()) } else { Err(Error::OtherContext("a buffer was made in")) }
}

/// Records the buffer's event when it is dropped, after the launch.
pub enum Use<'a> {
    Read(SyncOnDrop<'a>),
    Write(#[allow(dead_code, reason = "it is only dropped")] SyncOnDrop<'a>),
}

impl Drop for Use<'_> {
    /// A buffer has one event for all that read it, and cudarc records over it. So once launches on two streams have read
    /// anything, each reader first waits for the event, which then stands for the earlier readers too.
    #[inline]
    fn drop(&mut self) {
        static FIRST_STREAM: OnceLock<usize> = OnceLock::new();
        static HAS_SEVERAL: AtomicBool = AtomicBool::new(false);
        if let Self::Read(SyncOnDrop::Record(Some((event, stream)))) = self
            && stream.context().is_managing_stream_synchronization()
        {
            let handle = stream.cu_stream().addr();
            if *FIRST_STREAM.get_or_init(|| handle) != handle {
                HAS_SEVERAL.store(true, Ordering::Relaxed);
            }
            if HAS_SEVERAL.load(Ordering::Relaxed) {
                stream.context().record_err(stream.wait(event));
            }
        }
    }
}

// Not every `DevicePtr`, since safe code can implement that with any address.
macro_rules! buffers {
    ($trait:ident::$method:ident($this:ty) = $pointer:ident, $use:ident: $($buffer:ty),*) => {$(
        // SAFETY: the guard makes the buffer's later uses, and its release, wait for the launch.
        unsafe impl<T> $trait<Cudarc, T> for $buffer {
            #[inline(always)]
            fn $method<'a>(self: $this, stream: &'a CudaStream) -> Result<Loan<'a, Cudarc>, Error> {
                check_context(DeviceSlice::stream(self), stream)?;
                let bytes = DeviceSlice::num_bytes(self);
                let (address, guard) = self.$pointer(stream);
                Ok(Loan { address, bytes, guard: Some(Use::$use(guard)) })
            }
        }
    )*};
}

buffers!(Buffer::lend(&'a Self) = device_ptr, Read: CudaSlice<T>, CudaView<'_, T>, CudaViewMut<'_, T>, UnifiedSlice<T>, UnifiedView<'_, T>, UnifiedViewMut<'_, T>);
buffers!(BufferMut::lend_mut(&'a mut Self) = device_ptr_mut, Write: CudaSlice<T>, CudaViewMut<'_, T>, UnifiedSlice<T>, UnifiedViewMut<'_, T>);

impl Launcher<'static, Cudarc> {
    /// The kernel with this symbol, in a module that cudarc has loaded. The module's context is current.
    pub fn from_cudarc(module: &Arc<CudaModule>, symbol: &str) -> Result<Self, Error> {
        // SAFETY: cudarc's function keeps its module.
        unsafe { Self::find(module, symbol, crate::current_gpu()?, true) }
    }

    /// Starts the arguments of a launch, as cudarc's `launch_builder` does.
    #[inline]
    pub fn builder<'a>(&'a self, stream: &'a CudaStream) -> Builder<'a> {
        Builder { launcher: self, stream, passed: Ok(Vec::with_capacity(8)) }
    }
}

/// The arguments of one checked launch with cudarc.
#[must_use]
pub struct Builder<'a> {
    launcher: &'a Launcher<'static, Cudarc>,
    stream: &'a CudaStream,
    passed: Result<Vec<Passed<'a, Cudarc>>, Error>,
}

/// What [`Builder::arg`] takes: `&buffer`, `&mut buffer`, or `&value` for a value that is [`DeviceRepr`].
#[diagnostic::on_unimplemented(message = "an argument is `&buffer`, `&mut buffer` or `&value`, and this is `{Self}`")]
pub trait Arg<'a, Kind> {
    #[doc(hidden)]
    fn pass(self, stream: &'a CudaStream) -> Result<Passed<'a, Cudarc>, Error>;
}

impl<'a, T: DeviceRepr> Arg<'a, ()> for &'a T {
    #[inline(always)]
    fn pass(self, _: &'a CudaStream) -> Result<Passed<'a, Cudarc>, Error> {
        Ok(Passed::bytes(ptr::from_ref(self).cast(), size_of::<T>()))
    }
}

impl<'a, T, B: Buffer<Cudarc, T>> Arg<'a, [T; 0]> for &'a B {
    #[inline(always)]
    fn pass(self, stream: &'a CudaStream) -> Result<Passed<'a, Cudarc>, Error> {
        B::lend(self, stream).map(Passed::address)
    }
}

impl<'a, T, B: BufferMut<Cudarc, T>> Arg<'a, [T; 0]> for &'a mut B {
    #[inline(always)]
    fn pass(self, stream: &'a CudaStream) -> Result<Passed<'a, Cudarc>, Error> {
        B::lend_mut(self, stream).map(Passed::address)
    }
}

impl<'a> Builder<'a> {
    /// Adds an argument. A buffer is one, its address, and cudarc orders its uses as for its own launches.
    #[inline(always)]
    pub fn arg<Kind>(mut self, argument: impl Arg<'a, Kind>) -> Self {
        if let Ok(all) = &mut self.passed {
            match argument.pass(self.stream) {
                Ok(passed) => all.push(passed),
                Err(error) => self.passed = Err(error),
            }
        }
        self
    }

    /// Checks the launch and its arguments, makes the opt-ins that it names, and queues it.
    ///
    /// # Safety
    /// The kernel must be sound to run with these arguments in this shape. Their number and sizes are checked from
    /// CUDA 12.4 on; their types and the memory behind them never are.
    #[inline]
    pub unsafe fn launch(self, launch: &Launch) -> Result<(), Error> {
        // SAFETY: the contract is the same.
        with_arguments(&self.passed?, |all| unsafe { self.launcher.checked(self.stream, None, launch, all) })
    }
}
