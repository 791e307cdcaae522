//! PTX to a loaded module: through ptxas where there is one that suits the driver, and else through the driver's JIT.

use std::ffi::{CStr, CString, c_void};
use std::{mem, ptr};

use anyhow::{Context, Result, ensure};
use cust::module::Module;
use cust::sys::{self, CUjit_option, CUmodule, cudaError_enum};
use launchfit::Arch;
use launchfit_suite::assemble::Assembler;
use launchfit_suite::ladder::{self, Code, Step};

pub enum Compiler {
    Ptxas(Assembler),
    Jit,
}

impl Compiler {
    /// ptxas may be too old for the GPU or too new for the driver. Loading the smallest module shows both.
    pub fn choose(arch: Arch) -> Self {
        let works = || -> Result<Self> {
            let ptxas = Self::Ptxas(Assembler::find(arch)?);
            let steps = ladder::cases().iter().flat_map(|case| &case.steps);
            ptxas.load(steps.min_by_key(|step| step.ptx().len()).context("there is no step")?)?;
            Ok(ptxas)
        };
        works().unwrap_or(Self::Jit)
    }

    /// The step's module, and the compiler's log, which alone has the spills.
    pub fn load(&self, step: &Step) -> Result<(Module, String)> {
        if let Code::Cubin(cubin) = &step.code {
            return Ok((Module::from_cubin(cubin, &[])?, String::new()));
        }
        match self {
            Self::Ptxas(assembler) => {
                let assembled = assembler.assemble(step)?;
                Ok((Module::from_cubin(&assembled.cubin, &[])?, assembled.log))
            }
            Self::Jit => jit(step.ptx()),
        }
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
