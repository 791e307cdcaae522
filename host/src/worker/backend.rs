//! The context, the stream and the modules of cust, on which the steps are launched.

use std::ffi::{CStr, CString, c_void};
use std::{mem, ptr};

use anyhow::{Result, ensure};
use cust::prelude::*;
use cust::sys::{self, CUjit_option, CUmodule, cudaError_enum};
use launchfit::ladder::protocol::Input;
use launchfit::ladder::worker::{Backend, Workload};
use launchfit::ladder::{Ladder, Step};
use launchfit_launch::{Cust, Error};

pub struct Linked {
    stream: Stream,
    /// Last, so that it outlives the stream.
    _context: Context,
}

impl Backend for Linked {
    type Library = Cust;

    fn open() -> Result<Self, Error> {
        let context = cust::quick_init()?;
        Ok(Self { stream: Stream::new(StreamFlags::DEFAULT, None)?, _context: context })
    }

    fn stream(&self) -> &Stream {
        &self.stream
    }

    fn load(&self, cubin: &[u8]) -> Result<Module> {
        Ok(Module::from_cubin(cubin, &[])?)
    }

    fn jit(&self, ptx: &str) -> Result<(Module, String)> {
        jit(ptx)
    }

    fn case(name: &str) -> Result<&'static Ladder> {
        launchfit_suite::case(name)
    }

    fn workload(step: &Step, input: Input) -> Result<Box<dyn Workload>> {
        crate::cases::workload(step, input)
    }
}

/// `Module::from_ptx`, with the log that cust has no option for.
fn jit(ptx: &str) -> Result<(Module, String)> {
    const LOG_BYTES: usize = 1 << 20;
    let (mut info, mut errors) = (vec![0_u8; LOG_BYTES], vec![0_u8; LOG_BYTES]);
    let number = ptr::without_provenance_mut::<c_void>;
    let (mut options, mut values): (Vec<_>, Vec<_>) = [
        (CUjit_option::CU_JIT_INFO_LOG_BUFFER, info.as_mut_ptr().cast()),
        (CUjit_option::CU_JIT_INFO_LOG_BUFFER_SIZE_BYTES, number(LOG_BYTES - 1)),
        (CUjit_option::CU_JIT_ERROR_LOG_BUFFER, errors.as_mut_ptr().cast()),
        (CUjit_option::CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES, number(LOG_BYTES - 1)),
        (CUjit_option::CU_JIT_LOG_VERBOSE, number(1)),
    ]
    .into_iter()
    .unzip();
    let (ptx, mut module, count) = (CString::new(ptx)?, ptr::null_mut(), options.len() as u32);
    // SAFETY: each option has its value, and the buffers outlive the call.
    let result = unsafe {
        sys::cuModuleLoadDataEx(&mut module, ptx.as_ptr().cast(), count, options.as_mut_ptr(), values.as_mut_ptr())
    };
    let text = |log: &[u8]| CStr::from_bytes_until_nul(log).unwrap_or_default().to_string_lossy().into_owned();
    ensure!(result == cudaError_enum::CUDA_SUCCESS, "the driver's JIT refused the PTX\n{}", text(&errors));
    // SAFETY: cust's `Module` is a handle and nothing else, as the equal sizes confirm, and nothing else owns this one.
    Ok((unsafe { mem::transmute::<CUmodule, Module>(module) }, text(&info)))
}
