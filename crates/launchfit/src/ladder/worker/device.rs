//! The GPU, what compiles for it, its context's limits, and its free memory.

use std::cell::OnceCell;

use anyhow::{Context as _, Result, anyhow, ensure};
use cudarc::driver::sys::CUlimit;
use launchfit_launch::{Error, Library, timer};

use super::memory::Memory;
use super::{Backend, CUstream};
use crate::Gpu;
use crate::compile::Code;
use crate::compile::assemble::Assembler;
use crate::ladder::measure::{LAUNCHES, median};
use crate::ladder::protocol::Card;
use crate::ladder::random::random;
use crate::ladder::{Setup, Step, predict};
use crate::tools::Assembly;

/// The first CUDA that reads the kernels' PTX.
const OLDEST_CUDA: (i32, i32) = (11, 4);
const SMALLEST_MODULE: &str = ".version 7.4\n.target sm_75\n.address_size 64\n.visible .entry k() { ret; }\n";

pub struct Device<B> {
    pub gpu: Gpu,
    pub backend: B,
    cuda: (i32, i32),
    ptxas: OnceCell<Option<Assembler>>,
}

impl<B: Backend> Device<B> {
    /// The first visible GPU.
    pub fn open() -> Result<Self> {
        let backend =
            B::open().map_err(|error| match (&error, error.result().map(|result| (result.code(), result))) {
                (Error::NoDriver, _) => anyhow!("no CUDA driver is installed"),
                (_, Some((100, _))) => anyhow!("the CUDA driver finds no GPU"),
                (_, Some((34 | 803 | 999, _))) => {
                    anyhow!("the CUDA driver is a stub, or does not match NVIDIA's module in the operating system")
                }
                (_, Some((_, result))) => anyhow!("the CUDA driver cannot start: {result}"),
                (_, None) => error.into(),
            })?;
        let mut version = 0;
        // SAFETY: the call writes only what it is given.
        unsafe { call!(cuDriverGetVersion(&mut version)) }?;
        let cuda = (version / 1000, version % 1000 / 10);
        let ((major, minor), (oldest_major, oldest_minor)) = (cuda, OLDEST_CUDA);
        ensure!(
            cuda >= OLDEST_CUDA,
            "the driver is for CUDA {major}.{minor}, and the suite needs {oldest_major}.{oldest_minor}"
        );
        let gpu = launchfit_launch::current_gpu()?;
        predict::check_supported(&gpu)?;
        Ok(Self { gpu, backend, cuda, ptxas: OnceCell::new() })
    }

    pub fn card(&self) -> Result<Card> {
        let cuda = format!("{}.{}", self.cuda.0, self.cuda.1);
        let compiler = match self.ptxas() {
            Some(assembler) => assembler.name().to_owned(),
            None => format!("the JIT of a CUDA {cuda} driver"),
        };
        Ok(Card { compiler, name: self.gpu.name().to_owned(), arch: self.gpu.arch(), free_bytes: free_bytes()?, cuda })
    }

    /// ptxas may be too old for the GPU or too new for the driver. Loading the smallest module shows both.
    fn ptxas(&self) -> Option<&Assembler> {
        let works =
            |ptxas: &Assembler| ptxas.assemble(SMALLEST_MODULE).is_ok_and(|it| self.backend.load(&it.cubin).is_ok());
        self.ptxas.get_or_init(|| Assembler::find(self.gpu.arch()).ok().filter(works)).as_ref()
    }

    /// The step's module, and what the compiler made of it: through ptxas where one suits the driver, and else through its JIT.
    pub fn load(&self, step: &Step) -> Result<(<B::Library as Library>::Module, Assembly)> {
        if let Code::Cubin(cubin) = &step.code {
            return Ok((self.backend.load(cubin)?, Assembly::default()));
        }
        let Some(ptxas) = self.ptxas() else {
            return self.backend.jit(step.ptx()).map(|(module, log)| (module, Assembly { log, cubin: Vec::new() }));
        };
        let assembly = ptxas.assemble(step.ptx())?;
        Ok((self.backend.load(&assembly.cubin)?, assembly))
    }

    pub fn raw_stream(&self) -> Result<CUstream> {
        Ok(B::Library::enter_stream(self.backend.stream(), None)?.cast())
    }

    /// Bytes read and written per second by a device-to-device copy of random data: 2 GiB, or less on a small card.
    pub fn copy_rate(&self) -> Result<f64> {
        let (len, stream) = ((free_bytes()? / 4).min(2 << 30) / 8 * 8, self.raw_stream()?);
        let (source, target) = (Memory::new(len)?, Memory::new(len)?);
        source.fill(&(0..1 << 20).flat_map(|index| random(0, index).to_le_bytes()).collect::<Vec<_>>())?;
        let copy = |(): &()| target.copy_from(&source, stream);
        let times = timer::race::<B::Library, _, _>(self.backend.stream(), &[()], LAUNCHES, None, |()| Ok(()), copy)?;
        Ok((2 * len) as f64 / (median(times.unwrap_or_default().concat()) / 1e3))
    }
}

/// The current context's free memory.
pub fn free_bytes() -> Result<u64> {
    let (mut free, mut total) = (0, 0);
    // SAFETY: the call writes only what it is given.
    unsafe { call!(cuMemGetInfo_v2(&mut free, &mut total)) }.map(|()| free as u64)
}

/// Raises the limits that a step names. The heap's cannot be set again once a kernel has used it.
pub fn set_limits(setup: &Setup) -> Result<()> {
    for (name, limit, bytes) in [
        ("stack", CUlimit::CU_LIMIT_STACK_SIZE, setup.stack_limit_bytes),
        ("heap", CUlimit::CU_LIMIT_MALLOC_HEAP_SIZE, setup.heap_limit_mib.map(|mib| mib << 20)),
    ] {
        let (Some(bytes), mut now) = (bytes, 0) else { continue };
        // SAFETY: the call writes only what it is given.
        unsafe { call!(cuCtxGetLimit(&mut now, limit)) }?;
        if now < bytes as usize {
            // SAFETY: it takes only numbers.
            let set = unsafe { call!(cuCtxSetLimit(limit, bytes as usize)) };
            set.with_context(|| format!("setting the {name} limit to {bytes}"))?;
        }
    }
    Ok(())
}

/// Allocates all but `bytes` of the free memory, as another program on the same GPU might.
pub fn leave_free(bytes: u64) -> Result<Memory> {
    Memory::new(free_bytes()?.saturating_sub(bytes)).context("using up the device's memory")
}
