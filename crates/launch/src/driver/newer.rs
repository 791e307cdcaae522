//! The calls that some versions of the bindings lack, or that take numbers which those do.

use std::ffi::{CStr, c_char, c_int};
use std::ptr;
use std::sync::LazyLock;

use libloading::Library;

use super::{DriverResult, Event, Function, Handle, OptIn};
use crate::Error;

static DRIVER: LazyLock<Option<Library>> = LazyLock::new(|| {
    // SAFETY: it is the library that cust links and that cudarc opens.
    unsafe { Library::new(if cfg!(windows) { "nvcuda.dll" } else { "libcuda.so.1" }) }.ok()
});

pub(crate) fn open() -> Result<(), Error> {
    DRIVER.as_ref().map(drop).ok_or(Error::NoDriver)
}

fn find<F: Copy>(name: &str) -> Option<F> {
    // SAFETY: only `by_name` calls this, for the type of an unsafe function, and the driver stays loaded.
    Some(*unsafe { DRIVER.as_ref()?.get(name) }.ok()?)
}

/// Calls a function, whose arguments have their types in cuda.h. It gives `None` if the driver lacks the function.
macro_rules! by_name {
    ($name:ident($($argument:expr => $type:ty),*)) => {{
        static FOUND: LazyLock<Option<unsafe extern "system" fn($($type),*) -> DriverResult>> =
            LazyLock::new(|| find(stringify!($name)));
        FOUND.map(|function| function($($argument),*))
    }};
}

const SUCCESS: Option<DriverResult> = Some(DriverResult::SUCCESS);

pub(super) fn error_name(result: DriverResult) -> Option<&'static str> {
    let mut name = ptr::null();
    // SAFETY: the name is a C string in the driver, which stays loaded.
    unsafe {
        let is_known = by_name!(cuGetErrorName(result => DriverResult, &mut name => &mut *const c_char)) == SUCCESS;
        (is_known && !name.is_null()).then(|| CStr::from_ptr(name).to_str().ok())?
    }
}

pub(super) fn device_attribute(device: c_int, number: c_int) -> Option<c_int> {
    let mut value = 0;
    // SAFETY: the call writes only what it is given.
    let result = unsafe { by_name!(cuDeviceGetAttribute(&mut value => &mut c_int, number => c_int, device => c_int)) };
    (result == SUCCESS).then_some(value)
}

pub(super) fn context_sms(context: Handle) -> Option<u32> {
    const SMS: u32 = 1;
    let mut resource = [0; 32];
    // SAFETY: the buffer is larger than a `CUdevResource`, which has the count of SMs 96 bytes in.
    let result =
        unsafe { by_name!(cuCtxGetDevResource(context => Handle, &mut resource => &mut [u64; 32], SMS => u32)) };
    Some(resource[12] as u32).filter(|&sms| result == SUCCESS && sms > 0)
}

/// A `CUtensorMap` for a matrix of `bf16`, whose tiles have their rows swizzled in 128 bytes. Extents are columns, then rows.
pub(crate) fn encode_tensor_map(
    address: u64,
    matrix: [u64; 2],
    pitch_bytes: u64,
    tile: [u32; 2],
) -> Result<[u64; 16], Error> {
    const BF16: u32 = 9;
    const SWIZZLE_128_BYTES: u32 = 3;
    const FETCH_128_BYTES: u32 = 2;
    #[repr(C, align(128))]
    struct Map([u64; 16]);

    open()?;
    let mut map = Map([0; 16]);
    // SAFETY: the call writes only the map, and reads arrays of the lengths that two dimensions give.
    let result = unsafe {
        by_name!(cuTensorMapEncodeTiled(
            &mut map => &mut Map, BF16 => u32, 2 => u32, address => u64, &matrix => &[u64; 2], &pitch_bytes => &u64,
            &tile => &[u32; 2], &[1, 1] => &[u32; 2], 0 => u32, SWIZZLE_128_BYTES => u32, FETCH_128_BYTES => u32, 0 => u32
        ))
    };
    result.ok_or(Error::OldDriver("cuTensorMapEncodeTiled"))?.of("cuTensorMapEncodeTiled").map(|()| map.0)
}

impl Event {
    /// The bindings for CUDA 13 have only a later version of this call.
    pub fn milliseconds_since(&self, start: &Self) -> Result<f32, Error> {
        let mut time = 0.0;
        // SAFETY: both handles are live.
        let result =
            unsafe { by_name!(cuEventElapsedTime(&mut time => &mut f32, start.0 => Handle, self.0 => Handle)) };
        result.ok_or(Error::NoDriver)?.of("cuEventElapsedTime").map(|()| time)
    }
}

/// `CUlaunchConfig`: the grid, the block, the dynamic shared memory, the stream, and the attributes with their count.
#[repr(C)]
struct Config([u32; 3], [u32; 3], u32, Handle, *const Attribute, u32);

/// `CUlaunchAttribute`: its number, its value, and the rest of its union.
#[repr(C)]
struct Attribute(u64, [u32; 3], [u32; 13]);

const COOPERATIVE: u64 = 2;
const CLUSTER_DIMENSION: u64 = 4;

impl Function {
    pub fn attribute(self, number: c_int) -> Option<c_int> {
        let mut value = 0;
        // SAFETY: the handle is live.
        let result =
            unsafe { by_name!(cuFuncGetAttribute(&mut value => &mut c_int, number => c_int, self.0 => Handle)) };
        (result == SUCCESS).then_some(value)
    }

    pub fn opt_in(self, what: OptIn, value: u64) -> Result<(), Error> {
        let (number, value) = (what as c_int, value.try_into().unwrap_or(c_int::MAX));
        // SAFETY: the handle is live.
        let result = unsafe { by_name!(cuFuncSetAttribute(self.0 => Handle, number => c_int, value => c_int)) };
        result.ok_or(Error::NoDriver)?.of("cuFuncSetAttribute")
    }

    /// The size of each parameter, and of the whole list. `None` before CUDA 12.4.
    pub fn parameters(self) -> Option<(Vec<usize>, u64)> {
        let (mut sizes, mut end) = (Vec::new(), 0);
        loop {
            let (index, mut offset, mut size) = (sizes.len(), 0, 0);
            // SAFETY: the handle is live, and an index past the last parameter is refused.
            match unsafe {
                by_name!(cuFuncGetParamInfo(self.0 => Handle, index => usize, &mut offset => &mut usize, &mut size => &mut usize))
            }? {
                DriverResult::SUCCESS => sizes.push(size),
                DriverResult::INVALID_VALUE => return Some((sizes, end)),
                _ => return None,
            }
            end = (offset + size) as u64;
        }
    }

    /// # Safety
    /// As for [`Self::launch`].
    pub(super) unsafe fn launch_clusters(
        self,
        stream: Handle,
        [grid, block, cluster]: [[u32; 3]; 3],
        shared_bytes: u32,
        cooperative: bool,
        arguments: *mut Handle,
    ) -> Result<DriverResult, Error> {
        let attributes = [(CLUSTER_DIMENSION, cluster), (COOPERATIVE, [cooperative.into(), 0, 0])];
        let attributes = attributes.map(|(number, value)| Attribute(number, value, [0; _]));
        let (config, extra) = (Config(grid, block, shared_bytes, stream, attributes.as_ptr(), 2), ptr::null_mut());
        // SAFETY: `attributes` outlives the call, and the caller vouches for the rest.
        unsafe {
            by_name!(cuLaunchKernelEx(&config => &Config, self.0 => Handle, arguments => *mut Handle, extra => Handle))
        }
        .ok_or(Error::OldDriver("cuLaunchKernelEx"))
    }
}
