//! One kernel on one device, and its launches.

use std::cell::RefCell;

use cust::error::CudaError;
use cust::function::Function;
use cust::module::Module;
use cust::stream::Stream;
use launchfit::{Gpu, Kernel, Launch, LoadedKernel, SharedOptIn, Verdict, violations};

use crate::driver::{self, OptIn, named};
use crate::envelope::Envelope;
use crate::{Argument, DriverResult, Error, argument, current_gpu};

/// A kernel of a loaded module, with what the driver says about it and about its device.
///
/// Make one and keep it: it asks the driver once, so that checking a launch is only arithmetic. Its context must be
/// current whenever it is used. Threads each make their own.
#[derive(Debug)]
pub struct Launcher<'module> {
    function: Function<'module>,
    gpu: Gpu,
    /// The size of each parameter, if the driver tells.
    parameter_bytes: Option<Vec<usize>>,
    /// Its opt-ins are those last seen. Other code can change them, so they are read again before any refusal.
    loaded: RefCell<LoadedKernel>,
    /// What is known to pass the model. It is made anew whenever `loaded` changes.
    envelope: RefCell<Envelope>,
}

impl<'module> Launcher<'module> {
    /// The kernel of `module` with this symbol.
    pub fn new(module: &'module Module, symbol: &str) -> Result<Self, Error> {
        let found = match symbol.contains('\0') {
            true => Err(CudaError::NotFound),
            false => module.get_function(symbol),
        };
        let function = match found {
            Err(CudaError::NotFound) => return Err(Error::NoKernel(symbol.to_owned())),
            found => named("cuModuleGetFunction", found)?,
        };
        let gpu = current_gpu()?;
        let mut loaded = LoadedKernel::query(symbol, &gpu, |number| driver::attribute(&function, number));
        let (parameter_bytes, total_bytes) = driver::parameters(&function).unzip();
        loaded.kernel.parameter_bytes = total_bytes;
        Ok(Self {
            envelope: Envelope::new(&loaded, &gpu).into(),
            loaded: loaded.into(),
            function,
            gpu,
            parameter_bytes,
        })
    }

    /// Adds what only the compiler knows: spills, barriers, declared bounds, and whether the kernel uses the heap.
    ///
    /// `compiled` is this kernel as one of launchfit's readers gives it. Where the driver has a figure, it stays.
    #[must_use]
    pub fn with_compiled(mut self, compiled: &Kernel) -> Self {
        let kernel = &mut self.loaded.get_mut().kernel;
        kernel.stack_is_lower_bound = compiled.stack_is_lower_bound;
        kernel.spill_store_bytes = compiled.spill_store_bytes;
        kernel.spill_load_bytes = compiled.spill_load_bytes;
        kernel.barriers = compiled.barriers;
        kernel.required_block = compiled.required_block;
        kernel.uses_heap = compiled.uses_heap;
        kernel.max_cluster_blocks = compiled.max_cluster_blocks;
        kernel.needs_cluster |= compiled.needs_cluster;
        kernel.grid_counts_clusters = compiled.grid_counts_clusters;
        kernel.launch_bound = kernel.launch_bound.or(compiled.launch_bound);
        kernel.parameter_bytes = kernel.parameter_bytes.or(compiled.parameter_bytes);
        self.envelope.replace(Envelope::new(self.loaded.get_mut(), &self.gpu));
        self
    }

    /// cust's handle, for calls that this crate does not make.
    pub fn function(&self) -> &Function<'module> {
        &self.function
    }

    /// The device.
    pub fn gpu(&self) -> &Gpu {
        &self.gpu
    }

    /// The kernel's resources on that device.
    pub fn kernel(&self) -> Kernel {
        self.loaded.borrow().kernel.clone()
    }

    /// Predicts a launch without making it, from the context's limits and free memory as they are now.
    ///
    /// The heap counts only for a kernel known to use it (see [`Self::with_compiled`]). The driver does not say when
    /// the heap has been allocated; once it has, set `launch.heap_limit_bytes` to 0.
    pub fn verdict(&self, launch: &Launch) -> Verdict {
        let loaded = self.refreshed();
        let mut judged = driver::with_context(loaded.with_opt_ins(*launch));
        if loaded.kernel.uses_heap.is_none() {
            judged.heap_limit_bytes = launch.heap_limit_bytes;
        }
        launchfit::explain(&loaded.kernel, &self.gpu, &judged)
    }

    /// Explains a launch that other code has made and the driver has refused, as in `launch!(…).map_err(…)`.
    #[cold]
    pub fn explain(&self, launch: &Launch, result: impl Into<DriverResult>) -> Error {
        let result = result.into();
        let verdict = self.refreshed().explain_result(&self.gpu, driver::with_context(*launch), result.code());
        Error::Failed { result, verdict: verdict.into() }
    }

    /// Checks a launch and its arguments, makes the opt-ins that it names, and queues it on `stream`.
    ///
    /// A launch that breaks a limit of the kernel or the device is [`Error::Refused`]. Free memory is too slow to read
    /// before each launch, so a stack or heap that does not fit in it is [`Error::Failed`], with the same explanation.
    ///
    /// # Safety
    /// The kernel must be sound to run with these arguments in this shape. Their number and sizes are checked from
    /// CUDA 12.4 on; their types and the memory behind them never are.
    #[inline]
    pub unsafe fn launch(&self, stream: &Stream, launch: &Launch, arguments: &[&dyn Argument]) -> Result<(), Error> {
        if !self.envelope.borrow().contains(launch) {
            self.check(launch)?;
            self.opt_in(launch)?;
            (self.envelope.borrow_mut()).admit(&self.loaded.borrow(), &self.gpu, launch);
        }
        // SAFETY: the contract is the same.
        unsafe { self.submit(stream, launch, arguments) }
    }

    /// Like [`Self::launch`], but leaves the limits to the driver, and explains its refusal as [`Error::Failed`].
    ///
    /// The arguments are still checked, as the driver would read past them.
    ///
    /// # Safety
    /// As for [`Self::launch`].
    pub unsafe fn launch_unchecked(
        &self,
        stream: &Stream,
        launch: &Launch,
        arguments: &[&dyn Argument],
    ) -> Result<(), Error> {
        self.opt_in(launch)?;
        // SAFETY: the contract is the same.
        unsafe { self.submit(stream, launch, arguments) }
    }

    /// # Safety
    /// As for [`Self::launch`].
    #[inline]
    unsafe fn submit(&self, stream: &Stream, launch: &Launch, arguments: &[&dyn Argument]) -> Result<(), Error> {
        if let Some(sizes) = &self.parameter_bytes {
            argument::check(|| self.kernel().name, sizes, arguments)?;
        }
        let result = argument::with_addresses(arguments, |addresses| {
            // SAFETY: the addresses are those of `arguments`, for which the caller vouches.
            unsafe { driver::launch(&self.function, stream, launch, addresses) }
        })?;
        match result {
            DriverResult::SUCCESS => Ok(()),
            result => Err(self.explain(launch, result)),
        }
    }

    /// Refuses a launch that breaks a limit. For one that does not, it neither allocates nor calls the driver.
    pub(crate) fn check(&self, launch: &Launch) -> Result<(), Error> {
        let fits = |loaded: &LoadedKernel| {
            // No attribute tells whether a kernel's grid counts its clusters, so an uneven grid is left to the driver.
            let mut launch = loaded.with_opt_ins(*launch);
            if let (Some(cluster), Some(grid), None) =
                (loaded.kernel.required_cluster, &mut launch.grid, launch.cluster)
            {
                for (extent, step) in grid.0.iter_mut().zip(cluster).filter(|(extent, _)| **extent > 0) {
                    *extent = (*extent - *extent % step).max(step);
                }
            }
            violations(&loaded.kernel, &self.gpu, &launch).is_empty()
        };
        if fits(&self.loaded.borrow()) || fits(&self.refreshed()) {
            return Ok(());
        }
        Err(Error::Refused(self.verdict(launch).into()))
    }

    /// Makes the opt-ins that `launch` names, unless they have been made.
    pub(crate) fn opt_in(&self, launch: &Launch) -> Result<(), Error> {
        let mut loaded = self.loaded.borrow_mut();
        let limits = self.gpu.limits();
        let static_bytes = loaded.kernel.static_shared_bytes.unwrap_or(0);
        let most = u64::from(limits.shared_bytes_opt_in).saturating_sub(static_bytes);
        let allowed = loaded.dynamic_shared_limit_bytes(&self.gpu);
        let wanted = match launch.shared_opt_in {
            SharedOptIn::Bytes(bytes) => bytes.min(most),
            // Asking for all that there is means that no two launchers of one function undo each other's opt-in.
            SharedOptIn::AsNeeded if launch.dynamic_shared_bytes > allowed => most,
            _ => allowed,
        };
        if wanted != allowed {
            driver::opt_in(&self.function, OptIn::DynamicSharedBytes, wanted)?;
            loaded.shared_opt_in = SharedOptIn::Bytes(wanted);
            self.envelope.replace(Envelope::new(&loaded, &self.gpu));
        }
        if launch.cluster_opt_in && !loaded.cluster_opt_in && limits.cluster_blocks > 0 {
            driver::opt_in(&self.function, OptIn::NonPortableCluster, 1)?;
            loaded.cluster_opt_in = true;
        }
        Ok(())
    }

    /// The kernel, with its opt-ins read from the driver again.
    fn refreshed(&self) -> LoadedKernel {
        let now = LoadedKernel::query("", &self.gpu, |number| driver::attribute(&self.function, number));
        let mut loaded = self.loaded.borrow_mut();
        // A context that a fault has ruined answers nothing.
        if now.kernel.registers.is_some() {
            loaded.shared_opt_in = now.shared_opt_in;
            loaded.cluster_opt_in = now.cluster_opt_in;
            loaded.carveout_percent = now.carveout_percent;
            loaded.kernel.required_cluster = now.kernel.required_cluster;
            self.envelope.replace(Envelope::new(&loaded, &self.gpu));
        }
        loaded.clone()
    }
}
