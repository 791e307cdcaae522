//! The CUDA functions that are watched, and how to read a launch from their arguments.

use std::ffi::{c_char, c_void};
use std::mem::MaybeUninit;
use std::{ptr, slice};

use super::system;
use crate::Call;

/// A CUDA function, in any of its versions and with either default stream.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Api {
    /// `cuLaunchKernel`.
    Plain,
    /// `cuLaunchCooperativeKernel`.
    Cooperative,
    /// `cuLaunchKernelEx`.
    Extended,
    /// `cuGraphInstantiate`, which is where the driver checks the resources of a graph's kernels.
    Instantiate,
    /// `cuGraphAddNode`, with the position of the node's parameters among its arguments.
    AddNode(usize),
    /// `cuModuleUnload` and `cuLibraryUnload`.
    Unload,
    /// `cudaLaunchKernel` and `cudaLaunchCooperativeKernel`.
    RuntimePlain,
    /// `cudaLaunchKernelExC`.
    RuntimeExtended,
}

const DRIVER: u32 = 1;
const RUNTIME: u32 = 2;

/// Each function's domain and number in cupti_driver_cbid.h or cupti_runtime_cbid.h, where they never change.
///
/// The runtime launches through the driver. It is watched as well because, up to CUDA 12, it checks dimensions first.
pub const WATCHED: [(u32, u32, Api); 22] = [
    (DRIVER, 307, Api::Plain),
    (DRIVER, 442, Api::Plain),
    (DRIVER, 477, Api::Cooperative),
    (DRIVER, 478, Api::Cooperative),
    (DRIVER, 652, Api::Extended),
    (DRIVER, 653, Api::Extended),
    (RUNTIME, 211, Api::RuntimePlain),
    (RUNTIME, 214, Api::RuntimePlain),
    (RUNTIME, 269, Api::RuntimePlain),
    (RUNTIME, 270, Api::RuntimePlain),
    (RUNTIME, 430, Api::RuntimeExtended),
    (RUNTIME, 431, Api::RuntimeExtended),
    (DRIVER, 513, Api::Instantiate),
    (DRIVER, 578, Api::Instantiate),
    (DRIVER, 643, Api::Instantiate),
    (DRIVER, 656, Api::Instantiate),
    (DRIVER, 657, Api::Instantiate),
    (DRIVER, 712, Api::AddNode(4)),
    (DRIVER, 723, Api::AddNode(5)),
    (DRIVER, 863, Api::AddNode(5)),
    (DRIVER, 22, Api::Unload),
    (DRIVER, 680, Api::Unload),
];

/// The driver's launches in which stream 0 is the thread's own.
pub const PER_THREAD: [u32; 3] = [442, 478, 653];
const STREAM_PER_THREAD: usize = 2;

const ATTRIBUTE_COOPERATIVE: u32 = 2;
const ATTRIBUTE_CLUSTER_DIMENSION: u32 = 4;
const ATTRIBUTE_CARVEOUT: u32 = 14;
const ATTRIBUTE_CLUSTER_MODE: u32 = 17;
const ATTRIBUTE_SHARED_MODE: u32 = 18;
/// The attributes of a function that those three override.
const FUNCTION_CARVEOUT: i32 = 9;
const FUNCTION_LARGE_CLUSTERS: i32 = 14;
const FUNCTION_SHARED_MODE: i32 = 17;
const EXTRA_BUFFER_POINTER: usize = 1;
const EXTRA_BUFFER_SIZE: usize = 2;

/// A kernel and how it was launched.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Launch {
    /// The address of a `CUfunction` or of a `CUkernel`: the launch calls take either. Zero if there is none.
    pub handle: usize,
    /// Its `CUstream`, which can belong to another context than the current one.
    pub stream: usize,
    pub call: Call,
}

#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct Shape {
    grid: [u32; 3],
    block: [u32; 3],
    dynamic_shared_bytes: u32,
}

/// The arguments of `cuLaunchCooperativeKernel`.
#[repr(C)]
struct Cooperative {
    handle: usize,
    shape: Shape,
    stream: usize,
    arguments: usize,
}

/// The arguments of `cuLaunchKernel`.
#[repr(C)]
struct Plain {
    start: Cooperative,
    extra: *const usize,
}

/// The arguments of `cuLaunchKernelEx`.
#[repr(C)]
struct Extended {
    config: *const Config,
    handle: usize,
    arguments: usize,
    extra: *const usize,
}

/// `CUlaunchConfig`.
#[repr(C)]
struct Config {
    shape: Shape,
    stream: usize,
    attributes: *const Attribute,
    attribute_count: u32,
}

/// `CUlaunchAttribute`. Its value is a union, of which a caller sets only the member that `id` names.
#[repr(C, align(8))]
struct Attribute {
    id: u32,
    padding: [MaybeUninit<u8>; 4],
    value: [MaybeUninit<u8>; 64],
}

#[repr(C)]
struct Dimensions {
    grid: [u32; 3],
    block: [u32; 3],
}

/// The start of the arguments of `cudaLaunchKernel`.
#[repr(C)]
struct RuntimePlain {
    stub: usize,
    dimensions: Dimensions,
    arguments: usize,
    shared_bytes: usize,
}

/// The start of `cudaLaunchConfig_t`.
#[repr(C)]
struct RuntimeConfig {
    dimensions: Dimensions,
    shared_bytes: usize,
}

/// The launch that `call` asked for, if it is one and has a shape.
pub fn read(call: &CudaCall) -> Option<Launch> {
    let parameters = call.parameters;
    let unsent = |&Dimensions { grid, block }: &Dimensions, shared_bytes: usize| {
        let dynamic_shared_bytes = shared_bytes.try_into().unwrap_or(u32::MAX);
        launch(0, Shape { grid, block, dynamic_shared_bytes }, 0, None)
    };
    // SAFETY: each arm reads the start of the struct that CUPTI declares for that function. The pointers in it are
    // null or valid for the length of the call, as CUDA requires.
    unsafe {
        match call.api {
            Api::Plain => {
                let Plain { start, extra } = parameters.cast::<Plain>().as_ref()?;
                Some(launch(start.handle, start.shape, start.stream, argument_bytes(*extra)))
            }
            Api::Cooperative => {
                let parameters = parameters.cast::<Cooperative>().as_ref()?;
                let mut launch = launch(parameters.handle, parameters.shape, parameters.stream, None);
                launch.call.cooperative = true;
                Some(launch)
            }
            Api::Extended => extended(parameters.cast::<Extended>().as_ref()?),
            Api::RuntimePlain => {
                let parameters = parameters.cast::<RuntimePlain>().as_ref()?;
                Some(unsent(&parameters.dimensions, parameters.shared_bytes))
            }
            Api::RuntimeExtended => {
                let config = (*parameters.cast::<*const RuntimeConfig>()).as_ref()?;
                Some(unsent(&config.dimensions, config.shared_bytes))
            }
            Api::Instantiate | Api::AddNode(_) | Api::Unload => None,
        }
    }
}

pub fn launch(handle: usize, shape: Shape, stream: usize, argument_bytes: Option<u64>) -> Launch {
    let call = Call {
        grid: shape.grid,
        block: shape.block,
        dynamic_shared_bytes: shape.dynamic_shared_bytes,
        argument_bytes,
        ..Call::default()
    };
    Launch { handle, stream, call }
}

/// # Safety
/// `parameters` must be arguments that `cuLaunchKernelEx` may be given.
unsafe fn extended(parameters: &Extended) -> Option<Launch> {
    // SAFETY: each pointer is null or valid, and an attribute holds the member that its id names.
    unsafe {
        let config = parameters.config.as_ref()?;
        let mut launch = launch(parameters.handle, config.shape, config.stream, argument_bytes(parameters.extra));
        if !config.attributes.is_null() {
            for attribute in slice::from_raw_parts(config.attributes, config.attribute_count as usize) {
                let value = attribute.value.as_ptr();
                let (overrides, number) = (&mut launch.call.overrides, || *value.cast::<i32>());
                match attribute.id {
                    ATTRIBUTE_CARVEOUT => _ = overrides.insert(FUNCTION_CARVEOUT, number()),
                    // A mode of 0 leaves it to the function.
                    ATTRIBUTE_CLUSTER_MODE if number() != 0 => {
                        _ = overrides.insert(FUNCTION_LARGE_CLUSTERS, (number() == 2).into())
                    }
                    ATTRIBUTE_SHARED_MODE if number() != 0 => _ = overrides.insert(FUNCTION_SHARED_MODE, number()),
                    ATTRIBUTE_COOPERATIVE => launch.call.cooperative = *value.cast::<u32>() != 0,
                    ATTRIBUTE_CLUSTER_DIMENSION => launch.call.cluster = Some(*value.cast()),
                    _ => {}
                }
            }
        }
        Some(launch)
    }
}

/// The buffer size in a launch's `extra` list.
///
/// # Safety
/// `extra` must be null, or pairs of a key and its value that end with a zero key.
unsafe fn argument_bytes(extra: *const usize) -> Option<u64> {
    // SAFETY: the size's value points to a `size_t`.
    unsafe { Some(*extra_value(extra, EXTRA_BUFFER_SIZE)?.cast::<usize>().as_ref()? as u64) }
}

/// # Safety
/// As for [`argument_bytes`].
unsafe fn extra_value(mut extra: *const usize, key: usize) -> Option<*const u8> {
    // SAFETY: only a known key is taken to have a value.
    unsafe {
        while [EXTRA_BUFFER_POINTER, EXTRA_BUFFER_SIZE].contains(extra.as_ref()?) {
            if *extra == key {
                return Some(*extra.add(1).cast::<*const u8>()).filter(|value| !value.is_null());
            }
            extra = extra.add(2);
        }
    }
    None
}

/// The arguments that `call` gives a kernel whose parameters have these offsets and sizes, each at its offset.
pub fn parameter_bytes(call: &CudaCall, layout: &[(u64, u64)]) -> Option<Vec<u8>> {
    let mut bytes = vec![0; layout.last().map_or(0, |(offset, size)| offset + size) as usize];
    // SAFETY: the structs are as in `read`. CUDA requires a list to have a pointer to a value for each parameter, and a
    // buffer to have the size that is given with it.
    unsafe {
        let (list, extra) = match call.api {
            Api::Plain => call.parameters.cast::<Plain>().as_ref().map(|call| (call.start.arguments, call.extra))?,
            Api::Cooperative => (call.parameters.cast::<Cooperative>().as_ref()?.arguments, ptr::null()),
            Api::Extended => call.parameters.cast::<Extended>().as_ref().map(|call| (call.arguments, call.extra))?,
            _ => return None,
        };
        for (index, &(offset, size)) in layout.iter().enumerate() {
            let value = match list {
                0 if argument_bytes(extra)? < offset + size => return None,
                0 => extra_value(extra, EXTRA_BUFFER_POINTER)?.add(offset as usize),
                _ => Some(*(list as *const *const u8).add(index)).filter(|value| !value.is_null())?,
            };
            bytes[offset as usize..][..size as usize].copy_from_slice(slice::from_raw_parts(value, size as usize));
        }
    }
    Some(bytes)
}

/// A CUDA call that is about to be made, or is on its way back to the program. It exists only during the callback, while its pointers are valid.
pub struct CudaCall {
    pub api: Api,
    /// Zero before it is made.
    pub result: u32,
    /// Whether it is one of [`PER_THREAD`].
    pub is_per_thread: bool,
    /// A number that no other context of this process has had.
    pub context: u32,
    /// A number that a call of the runtime shares with the calls of the driver that it makes.
    pub correlation: u32,
    /// The call's arguments, in the struct that CUPTI declares for that function.
    pub parameters: *const c_void,
    pub symbol: *const c_char,
}

impl CudaCall {
    /// The handle that stands, in any of the driver's functions, for what `stream` means in this one.
    pub fn stream_meant_by(&self, stream: usize) -> usize {
        if stream == 0 && self.is_per_thread { STREAM_PER_THREAD } else { stream }
    }

    /// The kernel's name.
    ///
    /// # Safety
    /// The call must be a launch: CUPTI sets the name for no other.
    pub unsafe fn symbol(&self) -> String {
        // SAFETY: for a launch it is null or a C string.
        unsafe { system::text(self.symbol) }
    }
}
