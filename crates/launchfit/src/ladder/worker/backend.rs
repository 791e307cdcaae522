//! The library that owns a worker's context, its stream and its modules.

use std::sync::Arc;

use anyhow::{Result, anyhow, bail};
use cudarc::driver::{CudaModule, CudaStream};
use cudarc::nvrtc::Ptx;
use launchfit_launch::{Cudarc, DriverResult, Error, Library};

use super::Workload;
use crate::ladder::protocol::Input;
use crate::ladder::{Ladder, Step};

/// The first visible GPU, through cudarc or cust, and the cases that the program has built in.
pub trait Backend: Sized + 'static {
    /// Which of the two.
    type Library: Library;

    /// Makes the GPU's primary context current.
    fn open() -> Result<Self, Error>;

    /// A stream that waits for the copies that name none.
    fn stream(&self) -> &<Self::Library as Library>::Stream;

    /// Loads machine code.
    fn load(&self, cubin: &[u8]) -> Result<<Self::Library as Library>::Module>;

    /// Loads PTX through the driver's JIT, with its log if the library can get that. Only the log has the spills.
    fn jit(&self, ptx: &str) -> Result<(<Self::Library as Library>::Module, String)>;

    /// The built-in case of this name.
    fn case(name: &str) -> Result<&'static Ladder> {
        bail!("the worker has not been sent {name}")
    }

    /// The data of a built-in case.
    fn workload(step: &Step, _input: Input) -> Result<Box<dyn Workload>> {
        bail!("the worker has no data for the case {}", step.case)
    }
}

/// cudarc, which opens the driver at run time.
pub struct Opened(Arc<CudaStream>);

impl Opened {
    fn module(&self, image: Vec<u8>) -> Result<Arc<CudaModule>> {
        let loaded = self.0.context().load_module(Ptx::from_binary(image));
        loaded.map_err(|error| anyhow!("the driver refused the module with {}", DriverResult::from(error)))
    }
}

impl Backend for Opened {
    type Library = Cudarc;

    fn open() -> Result<Self, Error> {
        Ok(Self(launchfit_launch::cudarc_context(0)?.default_stream()))
    }

    fn stream(&self) -> &CudaStream {
        &self.0
    }

    fn load(&self, cubin: &[u8]) -> Result<Arc<CudaModule>> {
        self.module(cubin.to_vec())
    }

    fn jit(&self, ptx: &str) -> Result<(Arc<CudaModule>, String)> {
        Ok((self.module([ptx.as_bytes(), &[0]].concat())?, String::new()))
    }
}
