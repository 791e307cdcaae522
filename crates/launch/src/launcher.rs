//! One kernel on one device, and its launches.

use std::fmt;
use std::marker::PhantomData;
use std::sync::{Mutex, MutexGuard, PoisonError};

use launchfit_model::{Gpu, Kernel, Launch, LoadedKernel, RegisterMoves, SharedOptIn, Verdict, violations};

use crate::arguments::Arguments;
use crate::demands::Demands;
use crate::driver::{self, Function, Handle, OptIn};
use crate::records::Watch;
use crate::remembered::{Grids, Remembered};
use crate::{DriverResult, Error, Library, tune};

/// A kernel of a loaded module, with what the driver says about it and about its device.
///
/// Make one and keep it: it asks the driver once, so that checking a launch is only arithmetic. Its context must be
/// current whenever it is used.
pub struct Launcher<
    'module,
    #[cfg(feature = "cust")] L: Library = crate::Cust,
    #[cfg(not(feature = "cust"))] L: Library,
> {
    pub(crate) owner: L::Function,
    pub(crate) handle: Function,
    pub(crate) demands: Demands,
    gpu: Gpu,
    /// The size of each parameter, if the driver tells.
    parameter_bytes: Option<Vec<usize>>,
    state: Mutex<State>,
    _watch: Option<Watch>,
    module: PhantomData<&'module ()>,
}

struct State {
    /// Its opt-ins are those last seen. Other code can change them, so they are read again before any refusal.
    loaded: LoadedKernel,
    /// They are forgotten whenever `loaded` changes.
    passed: Remembered,
}

impl<L: Library> Launcher<'_, L> {
    /// One launcher of each module must watch it for panics.
    ///
    /// # Safety
    /// The module outlives the launcher.
    pub(crate) unsafe fn find(module: &L::Module, symbol: &str, gpu: Gpu, watches: bool) -> Result<Self, Error> {
        // SAFETY: the caller's promise.
        let (owner, handle) = match (!symbol.contains('\0')).then(|| unsafe { L::function(module, symbol) }) {
            None | Some(Err(Error::Driver { result: DriverResult::NOT_FOUND, .. })) => {
                return Err(Error::NoKernel(symbol.to_owned()));
            }
            Some(found) => found?,
        };
        // SAFETY: as above.
        let handle = unsafe { Function::new(handle) };
        let mut loaded = LoadedKernel::query(symbol, &gpu, |number| handle.attribute(number));
        let ((parameter_bytes, total_bytes), demands) = (handle.parameters().unzip(), Demands::of(handle, symbol)?);
        loaded.kernel.parameter_bytes = total_bytes;
        loaded.kernel.required_block = demands.block;
        let state = Mutex::new(State { loaded, passed: Remembered::default() });
        let _watch = if watches { Watch::start(handle)? } else { None };
        Ok(Self { owner, handle, demands, gpu, parameter_bytes, state, _watch, module: PhantomData })
    }

    #[inline]
    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Adds what only the compiler knows: spills, barriers, declared bounds, whether the kernel uses the heap, and the
    /// counts that it moves its registers to.
    ///
    /// `compiled` is this kernel as one of launchfit's readers gives it. Where the driver has a figure, it stays. ptxas may
    /// ignore a `setmaxnreg`, so those counts are taken only from a cubin, or from PTX that was read with its log.
    #[must_use]
    pub fn with_compiled(self, compiled: &Kernel) -> Self {
        let mut state = self.state();
        let kernel = &mut state.loaded.kernel;
        kernel.stack_is_lower_bound = compiled.stack_is_lower_bound;
        kernel.spill_store_bytes = compiled.spill_store_bytes;
        kernel.spill_load_bytes = compiled.spill_load_bytes;
        kernel.barriers = compiled.barriers;
        kernel.required_block = kernel.required_block.or(compiled.required_block);
        kernel.uses_heap = compiled.uses_heap;
        kernel.max_cluster_blocks = compiled.max_cluster_blocks;
        kernel.needs_cluster |= compiled.needs_cluster;
        kernel.grid_counts_clusters = compiled.grid_counts_clusters;
        kernel.launch_bound = kernel.launch_bound.or(compiled.launch_bound);
        kernel.parameter_bytes = kernel.parameter_bytes.or(compiled.parameter_bytes);
        state.passed.forget();
        drop(state);
        if compiled.registers.is_some() { self.with_moves(compiled.register_moves.clone()) } else { self }
    }

    pub(crate) fn with_moves(self, moves: RegisterMoves) -> Self {
        self.state().loaded.kernel.register_moves = moves;
        self
    }

    /// The device.
    pub fn gpu(&self) -> &Gpu {
        &self.gpu
    }

    /// The kernel's resources on that device.
    pub fn kernel(&self) -> Kernel {
        self.state().loaded.kernel.clone()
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
        launchfit_model::explain(&loaded.kernel, &self.gpu, &judged)
    }

    /// Explains a launch that other code has made and the driver has refused, as in `launch!(…).map_err(…)`.
    #[cold]
    pub fn explain(&self, launch: &Launch, result: impl Into<DriverResult>) -> Error {
        let result = result.into();
        if let Some(panicked) = Error::panicked(result) {
            return panicked;
        }
        let verdict = self.refreshed().explain_result(&self.gpu, driver::with_context(*launch), result.code());
        Error::Failed { result, verdict: verdict.into() }
    }

    /// Waits for all that is queued on `stream`. If a kernel panics, the error is [`Error::Panicked`].
    pub fn synchronize(&self, stream: &L::Stream) -> Result<(), Error> {
        L::synchronize(stream)
    }

    /// The kernel with this symbol, in a module of either library.
    #[doc(hidden)]
    pub fn of_leaked(module: &'static L::Module, symbol: &str) -> Result<Self, Error> {
        // SAFETY: the module is never dropped.
        unsafe { Self::find(module, symbol, crate::current_gpu()?, true) }
    }

    /// Its `CUfunction`.
    #[doc(hidden)]
    pub fn raw_function(&self) -> Handle {
        self.handle.handle()
    }

    /// Queues a launch that is given the bytes of each parameter. Unless it `is_checked`, the limits are left to the driver.
    ///
    /// # Safety
    /// The kernel is sound to run with these arguments in this shape.
    #[doc(hidden)]
    pub unsafe fn launch_bytes(
        &self,
        stream: &L::Stream,
        launch: &Launch,
        arguments: &[Vec<u8>],
        is_checked: bool,
    ) -> Result<(), Error> {
        let all = arguments.iter().map(|bytes| (bytes.as_ptr().cast(), 1, bytes.len()));
        // SAFETY: the caller's promise.
        Arguments::with(arguments.len(), all, |all| unsafe {
            if is_checked { self.checked(stream, None, launch, all) } else { self.unchecked(stream, launch, all) }
        })
    }

    /// # Safety
    /// As for [`Self::checked`].
    pub(crate) unsafe fn unchecked(
        &self,
        stream: &L::Stream,
        launch: &Launch,
        all: &Arguments<'_>,
    ) -> Result<(), Error> {
        let handle = L::enter_stream(stream, None)?;
        self.opt_in(launch)?;
        self.check_arguments(all)?;
        // SAFETY: the caller's promise.
        unsafe { self.submit(stream, handle, launch, all) }
    }

    /// Checks a launch, makes its opt-ins, and queues it. `context` is the kernel's, if that is known.
    ///
    /// # Safety
    /// The kernel is sound to run with these arguments in this shape.
    #[inline]
    pub(crate) unsafe fn checked(
        &self,
        stream: &L::Stream,
        context: Option<&L::Context>,
        launch: &Launch,
        arguments: &Arguments<'_>,
    ) -> Result<(), Error> {
        let handle = L::enter_stream(stream, context)?;
        if !self.state().passed.contains(launch) {
            self.admit(launch)?;
        }
        self.check_arguments(arguments)?;
        // SAFETY: the caller's promise.
        unsafe {
            self.demands.check(|| self.kernel().name, launch, arguments)?;
            self.submit(stream, handle, launch, arguments)
        }
    }

    #[cold]
    fn admit(&self, launch: &Launch) -> Result<(), Error> {
        self.check(launch)?;
        self.opt_in(launch)?;
        let mut state = self.state();
        let has_clusters = launch.cluster.is_some() || state.loaded.kernel.required_cluster.is_some();
        let largest = launch.with_grid(self.gpu.limits().grid_extents);
        match has_clusters {
            true => state.passed.add(*launch, Grids::Same),
            false if self.fits(&state.loaded, &largest) => state.passed.add(largest, Grids::Smaller),
            false => state.passed.add(*launch, Grids::Smaller),
        }
        Ok(())
    }

    #[inline]
    pub(crate) fn check_arguments(&self, arguments: &Arguments<'_>) -> Result<(), Error> {
        self.parameter_bytes.as_ref().map_or(Ok(()), |sizes| arguments.check(|| self.kernel().name, sizes))
    }

    /// # Safety
    /// As for [`Self::checked`], and `handle` is the stream's.
    #[inline]
    pub(crate) unsafe fn submit(
        &self,
        stream: &L::Stream,
        handle: Handle,
        launch: &Launch,
        arguments: &Arguments<'_>,
    ) -> Result<(), Error> {
        // SAFETY: the caller's promise.
        tune::timed::<L>(stream, handle, || match unsafe { self.handle.launch(handle, launch, arguments.addresses) }? {
            DriverResult::SUCCESS => Ok(()),
            result => Err(self.explain(launch, result)),
        })
    }

    fn fits(&self, loaded: &LoadedKernel, launch: &Launch) -> bool {
        // No attribute tells whether a kernel's grid counts its clusters, so an uneven grid is left to the driver.
        let mut launch = loaded.with_opt_ins(*launch);
        if let (Some(cluster), Some(grid), None) = (loaded.kernel.required_cluster, &mut launch.grid, launch.cluster) {
            for (extent, step) in grid.0.iter_mut().zip(cluster).filter(|(extent, _)| **extent > 0) {
                *extent = (*extent - *extent % step).max(step);
            }
        }
        violations(&loaded.kernel, &self.gpu, &launch).is_empty()
    }

    /// Refuses a launch that breaks a limit. For one that does not, it neither allocates nor calls the driver.
    pub(crate) fn check(&self, launch: &Launch) -> Result<(), Error> {
        let fits_as_known = self.fits(&self.state().loaded, launch);
        if fits_as_known || self.fits(&self.refreshed(), launch) {
            return Ok(());
        }
        Err(Error::Refused(self.verdict(launch).into()))
    }

    /// Makes the opt-ins that `launch` names, unless they have been made.
    pub(crate) fn opt_in(&self, launch: &Launch) -> Result<(), Error> {
        let State { loaded, passed } = &mut *self.state();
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
            self.handle.opt_in(OptIn::DynamicSharedBytes, wanted)?;
            loaded.shared_opt_in = SharedOptIn::Bytes(wanted);
            passed.forget();
        }
        if launch.cluster_opt_in && !loaded.cluster_opt_in && limits.cluster_blocks > 0 {
            self.handle.opt_in(OptIn::NonPortableCluster, 1)?;
            loaded.cluster_opt_in = true;
        }
        Ok(())
    }

    /// The kernel, with its opt-ins read from the driver again.
    fn refreshed(&self) -> LoadedKernel {
        let now = LoadedKernel::query("", &self.gpu, |number| self.handle.attribute(number));
        let State { loaded, passed } = &mut *self.state();
        // A context that a fault has ruined answers nothing.
        if now.kernel.registers.is_some() {
            loaded.shared_opt_in = now.shared_opt_in;
            loaded.cluster_opt_in = now.cluster_opt_in;
            loaded.carveout_percent = now.carveout_percent;
            loaded.kernel.required_cluster = now.kernel.required_cluster;
            passed.forget();
        }
        loaded.clone()
    }
}

impl<L: Library> fmt::Debug for Launcher<'_, L> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Launcher")
            .field("function", &self.owner)
            .field("kernel", &self.kernel())
            .finish_non_exhaustive()
    }
}
