//! The calls of the driver that work on its own handles, whichever library made those.
//!
//! They go through that library's bindings. Those are for one version of CUDA, which the program chooses, and have enums
//! that cannot hold a newer number. So the calls in [`newer`] are found by name in the driver that is installed.
//! With both libraries the bindings are cudarc's, so that only a program that itself uses cust links the driver.

use std::ffi::{CStr, c_int, c_void};
use std::{fmt, ptr};

#[cfg(feature = "cudarc")]
use cudarc::driver::sys;
#[cfg(not(feature = "cudarc"))]
use cust::sys;
use launchfit_model::{Dim3, Gpu, Launch};

use crate::Error;

mod newer;

pub(crate) use newer::{encode_tensor_map, open};

/// A `CUresult`. It keeps every code, where cust turns 720, 912 and others into `UnknownError`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[repr(transparent)]
pub struct DriverResult(u32);

impl DriverResult {
    /// `CUDA_SUCCESS`.
    pub const SUCCESS: Self = Self(0);
    pub(crate) const INVALID_VALUE: Self = Self(1);
    const STUB_LIBRARY: Self = Self(34);
    pub(crate) const NOT_FOUND: Self = Self(500);
    const NOT_READY: Self = Self(600);
    /// What every call returns after a trap.
    pub(crate) const LAUNCH_FAILED: Self = Self(719);
    const ALREADY_REGISTERED: Self = Self(712);

    /// Its number.
    pub const fn code(self) -> u32 {
        self.0
    }

    /// The driver's name for it, such as `CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES`.
    pub fn name(self) -> &'static str {
        match self {
            // A stub of the driver gives this answer to every call, also to the one that names a result.
            Self::STUB_LIBRARY => "CUDA_ERROR_STUB_LIBRARY",
            _ => newer::error_name(self).unwrap_or("an unnamed CUDA error"),
        }
    }

    #[inline]
    pub(crate) fn of(self, call: &'static str) -> Result<(), Error> {
        match self {
            Self::SUCCESS => Ok(()),
            result => Err(Error::driver(call, result)),
        }
    }
}

impl From<u32> for DriverResult {
    fn from(code: u32) -> Self {
        Self(code)
    }
}

impl fmt::Display for DriverResult {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} ({})", self.name(), self.0)
    }
}

/// Names the call behind an error of a library's.
#[inline]
pub(crate) fn named<T>(call: &'static str, result: Result<T, impl Into<DriverResult>>) -> Result<T, Error> {
    result.map_err(|error| Error::driver(call, error.into()))
}

/// Calls a function of the bindings, and names it in the error.
macro_rules! call {
    ($name:ident($($argument:expr),*)) => {
        DriverResult(sys::$name($($argument),*) as u32).of(stringify!($name))
    };
}

pub(crate) type Handle = *mut c_void;

/// The device of the current context, with the limits that its driver reports.
pub fn current_gpu() -> Result<Gpu, Error> {
    open()?;
    let (mut device, mut name, mut memory_bytes) = (0, [0_u8; 256], 0);
    // SAFETY: each call writes only what it is given.
    unsafe {
        call!(cuCtxGetDevice(&mut device))?;
        call!(cuDeviceGetName(name.as_mut_ptr().cast(), name.len() as c_int, device))?;
        call!(cuDeviceTotalMem_v2(&mut memory_bytes, device))?;
    }
    let name = CStr::from_bytes_until_nul(&name).unwrap_or_default().to_string_lossy();
    Gpu::query(&name, memory_bytes as u64, |number| newer::device_attribute(device, number))
        .ok_or(Error::OldDriver("a compute capability"))
}

pub(crate) fn current_context() -> Result<Handle, Error> {
    let mut context = ptr::null_mut();
    // SAFETY: the call writes only what it is given.
    unsafe { call!(cuCtxGetCurrent(&mut context)) }.map(|()| context.cast())
}

/// Waits for every stream of the current context.
pub(crate) fn synchronize_context() -> Result<(), Error> {
    // SAFETY: it takes nothing.
    unsafe { call!(cuCtxSynchronize()) }
}

/// Waits for every stream of a context that is live, and leaves any error for the program's next call to find.
pub(crate) fn wait_in(context: Handle) {
    // SAFETY: the handle is live, and is popped only if it was pushed.
    unsafe {
        if sys::cuCtxPushCurrent_v2(context.cast()) as u32 == 0 {
            _ = (sys::cuCtxSynchronize(), sys::cuCtxPopCurrent_v2(&mut ptr::null_mut()));
        }
    }
}

/// Fills in what `launch` does not say about the current context: its limits and its free memory.
pub(crate) fn with_context(mut launch: Launch) -> Launch {
    let (mut bytes, mut total) = (0, 0);
    // SAFETY: the call writes only what it is given.
    let mut limit = |which| unsafe { call!(cuCtxGetLimit(&mut bytes, which)) }.ok().map(|()| bytes as u64);
    launch.stack_limit_bytes = launch.stack_limit_bytes.or_else(|| limit(sys::CUlimit::CU_LIMIT_STACK_SIZE));
    launch.heap_limit_bytes = launch.heap_limit_bytes.or_else(|| limit(sys::CUlimit::CU_LIMIT_MALLOC_HEAP_SIZE));
    // SAFETY: as above.
    let free = || unsafe { call!(cuMemGetInfo_v2(&mut bytes, &mut total)) }.ok().map(|()| bytes as u64);
    launch.free_memory_bytes = launch.free_memory_bytes.or_else(free);
    launch.context_sms = launch.context_sms.or_else(|| launch.cooperative.then(context_sms)?);
    launch
}

/// The SMs of the current context, which a green context has only some of. `None` before CUDA 12.4.
pub(crate) fn context_sms() -> Option<u32> {
    newer::context_sms(current_context().ok()?)
}

/// The address at which kernels of the current context reach this memory of the host's.
pub(crate) fn share_with_device<T: Sync>(memory: &'static T) -> Result<u64, Error> {
    let (start, mut address) = (ptr::from_ref(memory).cast_mut().cast(), 0);
    // SAFETY: the memory is never freed.
    unsafe {
        let result =
            DriverResult(sys::cuMemHostRegister_v2(start, size_of::<T>(), sys::CU_MEMHOSTREGISTER_DEVICEMAP) as u32);
        if result != DriverResult::ALREADY_REGISTERED {
            result.of("cuMemHostRegister")?;
        }
        call!(cuMemHostGetDevicePointer_v2(&mut address, start, 0)).map(|()| address)
    }
}

/// An event of the current context.
pub(crate) struct Event(Handle);

impl Event {
    pub fn new() -> Result<Self, Error> {
        let mut event = ptr::null_mut();
        // SAFETY: the call writes only what it is given.
        unsafe { call!(cuEventCreate(&mut event, 0)) }.map(|()| Self(event.cast()))
    }

    /// `stream` comes from a library's stream that is live.
    pub fn record(&self, stream: Handle) -> Result<(), Error> {
        // SAFETY: both handles are live.
        unsafe { call!(cuEventRecord(self.0.cast(), stream.cast())) }
    }

    pub fn has_passed(&self) -> Result<bool, Error> {
        // SAFETY: the handle is live.
        match DriverResult(unsafe { sys::cuEventQuery(self.0.cast()) } as u32) {
            DriverResult::NOT_READY => Ok(false),
            result => result.of("cuEventQuery").map(|()| true),
        }
    }
}

impl Drop for Event {
    fn drop(&mut self) {
        // SAFETY: nothing else has the handle.
        _ = unsafe { sys::cuEventDestroy_v2(self.0.cast()) };
    }
}

/// The attributes of a function that a launch may need set.
pub(crate) enum OptIn {
    DynamicSharedBytes = 8,
    NonPortableCluster = 14,
}

/// A kernel of a module that is loaded.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Function(Handle);

// SAFETY: the driver's calls can come from any thread.
unsafe impl Send for Function {}
// SAFETY: as above.
unsafe impl Sync for Function {}

/// A variable of a module that is loaded.
pub(crate) struct Variable {
    address: u64,
    bytes: usize,
}

impl Variable {
    pub fn read(&self) -> Result<Vec<u8>, Error> {
        let mut bytes = vec![0_u8; self.bytes];
        // SAFETY: both have this length.
        unsafe { call!(cuMemcpyDtoH_v2(bytes.as_mut_ptr().cast(), self.address, self.bytes)) }.map(|()| bytes)
    }

    /// It returns once any stream would see the bytes.
    pub fn write(&self, bytes: &[u8]) -> Result<(), Error> {
        // SAFETY: neither is shorter than this.
        unsafe { call!(cuMemcpyHtoD_v2(self.address, bytes.as_ptr().cast(), bytes.len().min(self.bytes))) }?;
        synchronize_default_stream()
    }
}

/// Waits for the copies and fills that name no stream.
pub(crate) fn synchronize_default_stream() -> Result<(), Error> {
    // SAFETY: null is that stream.
    unsafe { call!(cuStreamSynchronize(ptr::null_mut())) }
}

impl Function {
    /// # Safety
    /// It is a `CUfunction`, and its module stays loaded while this is used.
    pub unsafe fn new(handle: Handle) -> Self {
        Self(handle)
    }

    pub fn handle(self) -> Handle {
        self.0
    }

    /// The variable of this name in the kernel's module, if there is one.
    pub fn variable(self, name: &CStr) -> Result<Option<Variable>, Error> {
        let (mut module, mut address, mut bytes) = (ptr::null_mut(), 0, 0);
        // SAFETY: the handle is live.
        unsafe { call!(cuFuncGetModule(&mut module, self.0.cast())) }?;
        // SAFETY: so is its module, and the name is a C string.
        match DriverResult(unsafe { sys::cuModuleGetGlobal_v2(&mut address, &mut bytes, module, name.as_ptr()) } as u32)
        {
            DriverResult::NOT_FOUND => Ok(None),
            result => result.of("cuModuleGetGlobal").map(|()| Some(Variable { address, bytes })),
        }
    }

    pub fn blocks_per_sm(self, threads: c_int, shared_bytes: usize) -> Result<u32, Error> {
        let mut blocks = 0;
        // SAFETY: the handle is live.
        unsafe {
            call!(cuOccupancyMaxActiveBlocksPerMultiprocessor(&mut blocks, self.0.cast(), threads, shared_bytes))
        }?;
        Ok(blocks as u32)
    }

    /// Gives a launch to the driver, through the plainest call that can express it.
    ///
    /// # Safety
    /// `stream` is live, and `arguments` point to values that the kernel can run with, in this shape.
    #[inline]
    pub unsafe fn launch(
        self,
        stream: Handle,
        launch: &Launch,
        arguments: &[*const c_void],
    ) -> Result<DriverResult, Error> {
        let Some((Dim3(grid @ [gx, gy, gz]), Dim3(block @ [x, y, z]))) = launch.grid.zip(launch.block) else {
            return Err(Error::NoShape);
        };
        let shared = launch.dynamic_shared_bytes.try_into().unwrap_or(u32::MAX);
        let (function, arguments, extra) = (self.0.cast(), arguments.as_ptr().cast_mut().cast(), ptr::null_mut());
        // SAFETY: the caller's promise. The driver only reads the arguments.
        Ok(DriverResult(unsafe {
            match (launch.cluster, launch.cooperative) {
                (None, false) => {
                    sys::cuLaunchKernel(function, gx, gy, gz, x, y, z, shared, stream.cast(), arguments, extra)
                }
                (None, true) => {
                    sys::cuLaunchCooperativeKernel(function, gx, gy, gz, x, y, z, shared, stream.cast(), arguments)
                }
                (Some(Dim3(cluster)), cooperative) => {
                    return self.launch_clusters(stream, [grid, block, cluster], shared, cooperative, arguments);
                }
            }
        } as u32))
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_result_of_a_stub_has_a_name() {
        assert_eq!(super::DriverResult(34).name(), "CUDA_ERROR_STUB_LIBRARY");
    }
}
