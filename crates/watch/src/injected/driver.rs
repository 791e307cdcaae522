//! Questions to the driver that the program has loaded. None of them leaves its state changed.

use std::ffi::{c_char, c_int};
use std::ptr;

use super::calls::{Api, CudaCall, Launch};
use super::graph::{NODE_CONDITIONAL, NODE_GRAPH, NODE_KERNEL, Node};
use super::system::{self, Library};
use crate::{Attributes, DEVICE_ATTRIBUTES, Device, FUNCTION_ATTRIBUTES, Memory, Observation};

const INVALID_VALUE: u32 = 1;
const INVALID_HANDLE: u32 = 400;
/// The runtime's `cudaErrorInvalidConfiguration`. The driver has no result with this number.
pub const INVALID_CONFIGURATION: u32 = 9;
/// The handles up to this stand for the default streams of the current context.
const LAST_DEFAULT_STREAM: usize = 2;
const RESOURCE_SMS: u32 = 1;
const CAPTURE_MODE_RELAXED: u32 = 2;

const ATTRIBUTE_REGISTERS: c_int = 4;
const STACK_LIMIT: u32 = 0;
const HEAP_LIMIT: u32 = 2;

/// Declares the driver's functions. Each is `None` in a driver too old to have it.
macro_rules! functions {
    ($($field:ident = $name:literal ($($argument:ty),*);)*) => {
        pub struct Driver {
            $(pub $field: Option<unsafe extern "C" fn($($argument),*) -> u32>,)*
        }

        impl Driver {
            pub fn find() -> Option<Self> {
                let library = Library::loaded("libcuda.so.1")?;
                // SAFETY: the signatures are those of cuda.h.
                Some(unsafe { Self { $($field: library.function($name),)* } })
            }
        }
    };
}

functions! {
    version = c"cuDriverGetVersion"(&mut u32);
    error_name = c"cuGetErrorName"(u32, &mut *const c_char);
    exchange_capture_mode = c"cuThreadExchangeStreamCaptureMode"(&mut u32);
    current_device = c"cuCtxGetDevice"(&mut c_int);
    stream_context = c"cuStreamGetCtx"(usize, &mut usize);
    current_context = c"cuCtxGetCurrent"(&mut usize);
    push_context = c"cuCtxPushCurrent_v2"(usize);
    pop_context = c"cuCtxPopCurrent_v2"(&mut usize);
    context_resource = c"cuCtxGetDevResource"(usize, &mut [u64; 32], u32);
    limit = c"cuCtxGetLimit"(&mut usize, u32);
    memory = c"cuMemGetInfo_v2"(&mut usize, &mut usize);
    device_name = c"cuDeviceGetName"(*mut c_char, c_int, c_int);
    device_memory = c"cuDeviceTotalMem_v2"(&mut usize, c_int);
    device_attribute = c"cuDeviceGetAttribute"(&mut c_int, c_int, c_int);
    kernel_function = c"cuKernelGetFunction"(&mut usize, usize);
    function_name = c"cuFuncGetName"(&mut *const c_char, usize);
    function_attribute = c"cuFuncGetAttribute"(&mut c_int, c_int, usize);
    graph_nodes = c"cuGraphGetNodes"(usize, *mut usize, &mut usize);
    node_type = c"cuGraphNodeGetType"(usize, &mut u32);
    node_graph = c"cuGraphChildGraphNodeGetGraph"(usize, &mut usize);
    node_launch = c"cuGraphKernelNodeGetParams_v2"(usize, &mut Node);
    old_node_launch = c"cuGraphKernelNodeGetParams"(usize, &mut Node);
    parameter = c"cuFuncGetParamInfo"(usize, usize, &mut usize, &mut usize);
    capture_status = c"cuStreamIsCapturing"(usize, &mut u32);
    create_event = c"cuEventCreate"(&mut usize, u32);
    record_event = c"cuEventRecord"(usize, usize);
    query_event = c"cuEventQuery"(usize);
    destroy_event = c"cuEventDestroy_v2"(usize);
    create_stream = c"cuStreamCreateWithPriority"(&mut usize, u32, c_int);
    wait_for_stream = c"cuStreamSynchronize"(usize);
    destroy_stream = c"cuStreamDestroy_v2"(usize);
    copy = c"cuMemcpyAsync"(*mut u8, u64, usize, usize);
    function_module = c"cuFuncGetModule"(&mut usize, usize);
    variable = c"cuModuleGetGlobal_v2"(&mut u64, &mut u64, usize, *const c_char);
    pointer_attributes = c"cuPointerGetAttributes"(u32, *mut u32, *mut *mut u64, u64);
    address_range = c"cuMemGetAddressRange_v2"(&mut u64, &mut u64, u64);
    retain_memory = c"cuMemRetainAllocationHandle"(&mut u64, u64);
    release_memory = c"cuMemRelease"(u64);
}

/// The value that a driver function writes through its first argument, if it exists and succeeds.
macro_rules! ask {
    ($function:expr $(, $argument:expr)*) => {
        $function.and_then(|function| {
            let mut value = Default::default();
            // SAFETY: it writes one value. Any handle is one that the driver has just been given and has accepted.
            (unsafe { function(&mut value $(, $argument)*) } == 0).then_some(value)
        })
    };
}

impl Driver {
    /// The 13 of CUDA 13.0.
    pub fn major_version(&self) -> u32 {
        ask!(self.version).unwrap_or(0) / 1000
    }

    /// Does `work` in the context of `stream`, and leaves any graph that is being recorded as it is.
    pub fn beside<T>(&self, stream: usize, work: impl FnOnce() -> T) -> T {
        // While a graph is being captured, a call that the driver thinks unsafe would end the capture.
        let mode = self.set_capture_mode(CAPTURE_MODE_RELAXED);
        let is_pushed = self.enter_context_of(stream).is_some();
        let outcome = work();
        if is_pushed {
            ask!(self.pop_context);
        }
        self.set_capture_mode(mode);
        outcome
    }

    /// Whether work that is put in `stream` goes into a graph.
    pub fn is_recording(&self, stream: usize) -> bool {
        let mut status = 0;
        // SAFETY: it writes one value, and the stream is one that the program is giving to the driver.
        self.capture_status.is_some_and(|ask| unsafe { ask(stream, &mut status) } != 0 || status != 0)
    }

    pub fn stack_limit_bytes(&self) -> Option<u64> {
        ask!(self.limit, STACK_LIMIT).map(|bytes| bytes as u64)
    }

    /// All that can be learnt about a launch.
    pub fn observe(&self, call: &CudaCall, launch: Launch) -> Observation {
        let stream = if call.result == INVALID_HANDLE { 0 } else { launch.stream };
        self.beside(stream, || self.describe(call, launch))
    }

    fn describe(&self, call: &CudaCall, launch: Launch) -> Observation {
        let is_kernel = launch.handle != 0 && call.result != INVALID_HANDLE;
        let is_named = call.api != Api::Instantiate && (is_kernel || call.result == INVALID_CONFIGURATION);
        let function = is_kernel.then(|| self.resolve(launch.handle)).flatten();
        let symbol = match function.and_then(|function| ask!(self.function_name, function)) {
            // SAFETY: the driver's names are C strings.
            Some(name) => unsafe { system::text(name) },
            // SAFETY: the call is a launch.
            None if is_named => unsafe { call.symbol() },
            None => String::new(),
        };
        Observation {
            context_sms: launch.call.cooperative.then(|| self.context_sms()).flatten(),
            call: launch.call,
            result: call.result,
            result_name: self.result_name(call.result),
            symbol,
            function: attributes(&FUNCTION_ATTRIBUTES, |number| ask!(self.function_attribute, number, function?)),
            parameter_bytes: (function.and_then(|function| self.parameters(function)))
                .map(|all| all.last().map_or(0, |(offset, size)| offset + size)),
            device: self.device(),
            memory: (call.result != 0).then(|| self.memory()).flatten(),
        }
    }

    /// Makes a stream's context current, if it is another.
    fn enter_context_of(&self, stream: usize) -> Option<()> {
        let (mut context, current) = (0, ask!(self.current_context));
        // SAFETY: the driver has just accepted the stream, and each call writes at most one value.
        unsafe {
            let is_known = stream > LAST_DEFAULT_STREAM && self.stream_context?(stream, &mut context) == 0;
            (is_known && Some(context) != current && self.push_context?(context) == 0).then_some(())
        }
    }

    fn context_sms(&self) -> Option<u32> {
        let (context, mut resource) = (ask!(self.current_context)?, [0; 32]);
        // SAFETY: the buffer is larger than a `CUdevResource`, whose count of SMs is 96 bytes in.
        let result = unsafe { self.context_resource?(context, &mut resource, RESOURCE_SMS) };
        Some(resource[12] as u32).filter(|&sms| result == 0 && sms > 0)
    }

    /// The launches in a graph that the driver has just been given, and in the graphs within it. `bodies` gives those
    /// of a conditional node.
    pub fn launches_in(&self, graph: usize, bodies: impl Fn(usize) -> Vec<usize>) -> Option<Vec<Launch>> {
        let (mut graphs, mut launches) = (vec![graph], Vec::new());
        while let Some(graph) = graphs.pop() {
            // SAFETY: the graph is live, and so are its nodes. Each call writes one value, but the second, which
            // writes no more nodes than it is told that there is room for.
            unsafe {
                let mut count = 0;
                self.graph_nodes?(graph, ptr::null_mut(), &mut count);
                let mut nodes = vec![0; count];
                self.graph_nodes?(graph, nodes.as_mut_ptr(), &mut count);
                for node in nodes.into_iter().filter(|&node| node != 0) {
                    let (mut kind, mut child, mut kernel) = (u32::MAX, 0, Node::default());
                    self.node_type?(node, &mut kind);
                    if kind == NODE_GRAPH && self.node_graph?(node, &mut child) == 0 {
                        graphs.push(child);
                    } else if kind == NODE_CONDITIONAL {
                        graphs.extend(bodies(node));
                    } else if kind == NODE_KERNEL && self.node_launch.or(self.old_node_launch)?(node, &mut kernel) == 0
                    {
                        launches.push(kernel.launch());
                    }
                }
            }
        }
        Some(launches)
    }

    pub fn result_name(&self, result: u32) -> String {
        if result == INVALID_CONFIGURATION {
            return "cudaErrorInvalidConfiguration".into();
        }
        let mut name = ptr::null();
        // SAFETY: it leaves `name` null, or points it at a C string.
        unsafe {
            self.error_name.map(|error_name| error_name(result, &mut name));
            system::text(name)
        }
    }

    /// Sets this thread's capture mode, and gives the one before.
    fn set_capture_mode(&self, mut mode: u32) -> u32 {
        if let Some(exchange) = self.exchange_capture_mode {
            // SAFETY: it swaps one value.
            unsafe { exchange(&mut mode) };
        }
        mode
    }

    /// The `CUfunction` behind a handle. The runtime API launches a `CUkernel`, which belongs to no context.
    pub fn resolve(&self, handle: usize) -> Option<usize> {
        ask!(self.function_attribute, ATTRIBUTE_REGISTERS, handle)
            .map(|_| handle)
            .or_else(|| ask!(self.kernel_function, handle))
    }

    /// The offset and the size of each parameter.
    pub fn parameters(&self, function: usize) -> Option<Vec<(u64, u64)>> {
        let mut all = Vec::new();
        loop {
            let (mut offset, mut size) = (0, 0);
            // SAFETY: the function is live, and an index past its last parameter is refused.
            match unsafe { self.parameter?(function, all.len(), &mut offset, &mut size) } {
                0 => all.push((offset as u64, size as u64)),
                INVALID_VALUE => return Some(all),
                _ => return None,
            }
        }
    }

    fn device(&self) -> Option<Device> {
        let device = ask!(self.current_device)?;
        let mut name = [0; 256];
        // SAFETY: it is given one byte less than the buffer, so a zero always ends the name.
        let name = unsafe {
            self.device_name?(name.as_mut_ptr(), 255, device);
            system::text(name.as_ptr())
        };
        Some(Device {
            name,
            attributes: attributes(&DEVICE_ATTRIBUTES, |number| ask!(self.device_attribute, number, device)),
            memory_bytes: ask!(self.device_memory, device)? as u64,
        })
    }

    fn memory(&self) -> Option<Memory> {
        Some(Memory {
            free_bytes: ask!(self.memory, &mut 0)? as u64,
            stack_limit_bytes: self.stack_limit_bytes()?,
            heap_limit_bytes: ask!(self.limit, HEAP_LIMIT)? as u64,
        })
    }
}

fn attributes(numbers: &[c_int], get: impl Fn(c_int) -> Option<c_int>) -> Attributes {
    numbers.iter().filter_map(|&number| Some((number, get(number)?))).collect()
}
