//! The driver calls that cust lacks, or whose results it loses.
//!
//! cust's bindings are those of CUDA 11.4, and give results as a Rust enum that cannot hold a newer code.

use std::ffi::{CStr, c_char, c_int, c_void};
use std::sync::LazyLock;
use std::{fmt, mem, ptr};

use cust::context::{CurrentContext, ResourceLimit};
use cust::error::{CudaError, CudaResult};
use cust::function::Function;
use cust::stream::Stream;
use launchfit::{Dim3, Gpu, Launch};

use crate::Error;

/// A `CUresult`. Unlike [`CudaError`], it keeps every code: cust turns 720, 912 and others into `UnknownError`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[repr(transparent)]
pub struct DriverResult(u32);

impl DriverResult {
    /// `CUDA_SUCCESS`.
    pub const SUCCESS: Self = Self(0);

    /// Its number.
    pub const fn code(self) -> u32 {
        self.0
    }

    /// The driver's name for it, such as `CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES`.
    pub fn name(self) -> &'static str {
        let mut name = ptr::null();
        if cuGetErrorName(self, &mut name) != Self::SUCCESS || name.is_null() {
            return "an unnamed CUDA error";
        }
        // SAFETY: the name is a C string in the driver, which stays loaded.
        unsafe { CStr::from_ptr(name) }.to_str().unwrap_or_default()
    }

    fn of(self, call: &'static str) -> Result<(), Error> {
        match self {
            Self::SUCCESS => Ok(()),
            result => Err(Error::Driver { call, result }),
        }
    }
}

impl From<u32> for DriverResult {
    fn from(code: u32) -> Self {
        Self(code)
    }
}

impl From<CudaError> for DriverResult {
    fn from(error: CudaError) -> Self {
        Self(error as u32)
    }
}

impl fmt::Display for DriverResult {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} ({})", self.name(), self.0)
    }
}

/// Names the call behind an error of cust's.
pub(crate) fn named<T>(call: &'static str, result: CudaResult<T>) -> Result<T, Error> {
    result.map_err(|error| Error::Driver { call, result: error.into() })
}

type Handle = *mut c_void;
type Addresses = *const *const c_void;

unsafe extern "system" {
    safe fn cuGetErrorName(result: DriverResult, name: &mut *const c_char) -> DriverResult;
    safe fn cuDeviceGetAttribute(value: &mut c_int, attribute: c_int, device: c_int) -> DriverResult;
    safe fn cuCtxGetCurrent(context: &mut Handle) -> DriverResult;
    fn cuGetProcAddress(name: *const c_char, address: &mut Handle, version: c_int, flags: u64) -> DriverResult;
    fn cuFuncGetAttribute(value: &mut c_int, attribute: c_int, function: Handle) -> DriverResult;
    fn cuFuncSetAttribute(function: Handle, attribute: c_int, value: c_int) -> DriverResult;
    fn cuLaunchKernel(
        function: Handle,
        grid_x: u32,
        grid_y: u32,
        grid_z: u32,
        x: u32,
        y: u32,
        z: u32,
        shared_bytes: u32,
        stream: Handle,
        arguments: Addresses,
        extra: Addresses,
    ) -> DriverResult;
    fn cuLaunchCooperativeKernel(
        function: Handle,
        grid_x: u32,
        grid_y: u32,
        grid_z: u32,
        x: u32,
        y: u32,
        z: u32,
        shared_bytes: u32,
        stream: Handle,
        arguments: Addresses,
    ) -> DriverResult;
}

type LaunchEx = unsafe extern "system" fn(&Config, Handle, Addresses, Addresses) -> DriverResult;
type ParamInfo = unsafe extern "system" fn(Handle, usize, &mut usize, &mut usize) -> DriverResult;
type ContextResource = unsafe extern "system" fn(Handle, &mut [u64; 32], u32) -> DriverResult;

// These are looked up when first used, so that a program still starts with a driver that lacks them.
// SAFETY: the type is the function's signature in cuda.h.
static LAUNCH_EX: LazyLock<Option<LaunchEx>> = LazyLock::new(|| unsafe { look_up(c"cuLaunchKernelEx", 11080) });
// SAFETY: the type is the function's signature in cuda.h.
static PARAM_INFO: LazyLock<Option<ParamInfo>> = LazyLock::new(|| unsafe { look_up(c"cuFuncGetParamInfo", 12040) });
// SAFETY: the type is the function's signature in cuda.h, with a buffer that is larger than a `CUdevResource`.
static CONTEXT_RESOURCE: LazyLock<Option<ContextResource>> =
    LazyLock::new(|| unsafe { look_up(c"cuCtxGetDevResource", 12040) });

/// # Safety
/// `F` must be the type of a pointer to that function, as it was in that version of CUDA.
unsafe fn look_up<F>(name: &CStr, version: c_int) -> Option<F> {
    let mut address = ptr::null_mut();
    // SAFETY: `name` is a C string, and the caller vouches for the type.
    unsafe {
        let found = cuGetProcAddress(name.as_ptr(), &mut address, version, 0) == DriverResult::SUCCESS;
        (found && !address.is_null()).then(|| mem::transmute_copy(&address))
    }
}

/// `CUlaunchConfig`.
#[repr(C)]
struct Config {
    grid: [u32; 3],
    block: [u32; 3],
    shared_bytes: u32,
    stream: Handle,
    attributes: *const Attribute,
    attribute_count: u32,
}

/// `CUlaunchAttribute`.
#[repr(C, align(8))]
struct Attribute {
    id: [u32; 2],
    value: [u32; 3],
    rest_of_union: [u32; 13],
}

impl Attribute {
    const COOPERATIVE: u32 = 2;
    const CLUSTER_DIMENSION: u32 = 4;

    fn new(id: u32, value: [u32; 3]) -> Self {
        Self { id: [id, 0], value, rest_of_union: [0; 13] }
    }
}

/// The device of the current context, with the limits that its driver reports.
pub fn current_gpu() -> Result<Gpu, Error> {
    let device = named("cuCtxGetDevice", CurrentContext::get_device())?;
    let name = named("cuDeviceGetName", device.name())?;
    let memory_bytes = named("cuDeviceTotalMem", device.total_memory())?;
    let attribute = |number| {
        let mut value = 0;
        (cuDeviceGetAttribute(&mut value, number, device.as_raw()) == DriverResult::SUCCESS).then_some(value)
    };
    Gpu::query(&name, memory_bytes as u64, attribute).ok_or(Error::OldDriver("a compute capability"))
}

/// Fills in what `launch` does not say about the current context: its limits and its free memory.
pub(crate) fn with_context(mut launch: Launch) -> Launch {
    let limit = |which| Some(CurrentContext::get_resource_limit(which).ok()? as u64);
    let free = || Some(cust::memory::mem_get_info().ok()?.0 as u64);
    launch.stack_limit_bytes = launch.stack_limit_bytes.or_else(|| limit(ResourceLimit::StackSize));
    launch.heap_limit_bytes = launch.heap_limit_bytes.or_else(|| limit(ResourceLimit::MallocHeapSize));
    launch.free_memory_bytes = launch.free_memory_bytes.or_else(free);
    launch.context_sms = launch.context_sms.or_else(|| launch.cooperative.then(context_sms)?);
    launch
}

/// The SMs of the current context, which a green context has only some of. `None` before CUDA 12.4.
pub(crate) fn context_sms() -> Option<u32> {
    const SMS: u32 = 1;
    let (ask, mut resource) = ((*CONTEXT_RESOURCE)?, [0; 32]);
    let mut context = ptr::null_mut();
    cuCtxGetCurrent(&mut context).of("cuCtxGetCurrent").ok()?;
    // SAFETY: the context is current. The count of SMs is 96 bytes into what the call writes.
    let result = unsafe { ask(context, &mut resource, SMS) };
    Some(resource[12] as u32).filter(|&sms| result == DriverResult::SUCCESS && sms > 0)
}

pub(crate) fn attribute(function: &Function, number: c_int) -> Option<c_int> {
    let mut value = 0;
    // SAFETY: a `Function` is a live handle.
    let result = unsafe { cuFuncGetAttribute(&mut value, number, function.to_raw().cast()) };
    (result == DriverResult::SUCCESS).then_some(value)
}

/// The attributes of a function that a launch may need set.
pub(crate) enum OptIn {
    DynamicSharedBytes = 8,
    NonPortableCluster = 14,
}

pub(crate) fn opt_in(function: &Function, what: OptIn, value: u64) -> Result<(), Error> {
    let value = value.try_into().unwrap_or(c_int::MAX);
    // SAFETY: a `Function` is a live handle.
    unsafe { cuFuncSetAttribute(function.to_raw().cast(), what as c_int, value) }.of("cuFuncSetAttribute")
}

/// The size of each parameter, and of the whole list. `None` before CUDA 12.4.
pub(crate) fn parameters(function: &Function) -> Option<(Vec<usize>, u64)> {
    let (mut sizes, mut end) = (Vec::new(), 0);
    loop {
        let (mut offset, mut size) = (0, 0);
        // SAFETY: a `Function` is a live handle, and an index past its last parameter is refused.
        match unsafe { (*PARAM_INFO)?(function.to_raw().cast(), sizes.len(), &mut offset, &mut size) } {
            DriverResult::SUCCESS => sizes.push(size),
            past_the_end if past_the_end == CudaError::InvalidValue.into() => {
                return Some((sizes, end));
            }
            _ => return None,
        }
        end = (offset + size) as u64;
    }
}

/// Gives a launch to the driver, through the plainest call that can express it.
///
/// # Safety
/// `arguments` must point to values that the kernel can run with, in this shape.
#[inline]
pub(crate) unsafe fn launch(
    function: &Function,
    stream: &Stream,
    launch: &Launch,
    arguments: &[*const c_void],
) -> Result<DriverResult, Error> {
    let (Dim3(grid), Dim3(block)) = launch.grid.zip(launch.block).ok_or(Error::NoShape)?;
    let ([gx, gy, gz], [x, y, z]) = (grid, block);
    let shared = launch.dynamic_shared_bytes.try_into().unwrap_or(u32::MAX);
    let (function, stream, arguments) = (function.to_raw().cast(), stream.as_inner().cast(), arguments.as_ptr());
    // SAFETY: the handles are live, `attributes` outlives the call, and the caller vouches for the rest.
    Ok(unsafe {
        match (launch.cluster, launch.cooperative) {
            (None, false) => cuLaunchKernel(function, gx, gy, gz, x, y, z, shared, stream, arguments, ptr::null()),
            (None, true) => cuLaunchCooperativeKernel(function, gx, gy, gz, x, y, z, shared, stream, arguments),
            (Some(Dim3(cluster)), cooperative) => {
                let attributes = [
                    Attribute::new(Attribute::CLUSTER_DIMENSION, cluster),
                    Attribute::new(Attribute::COOPERATIVE, [cooperative.into(), 0, 0]),
                ];
                let config = Config {
                    grid,
                    block,
                    shared_bytes: shared,
                    stream,
                    attributes: attributes.as_ptr(),
                    attribute_count: 2,
                };
                LAUNCH_EX.ok_or(Error::OldDriver("cuLaunchKernelEx"))?(&config, function, arguments, ptr::null())
            }
        }
    })
}
