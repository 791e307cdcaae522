//! Launches whose arguments come from a Rust kernel's signature.
//!
//! `#[kernel]` describes each parameter as the GPU's build sees it, and `launchfit-build` writes a line for each kernel beside
//! the PTX. [`kernels!`](crate::kernels) makes those lines methods, and includes a copy of that same PTX.

use std::sync::{Arc, Mutex, PoisonError};

use launchfit_model::{Dim3, Launch, RegisterMoves, SharedOptIn};

use crate::{Context, Error, Launcher, Library, current_gpu, driver};

mod macros;
mod passed;
mod shape;

pub(crate) use passed::with_arguments;
pub use passed::{Parameter, Passed, Pointer, PointerMut, assert_same_layout};
pub use shape::Work;

/// The module behind a `Kernels`, which dereferences to it. See [`kernels!`](crate::kernels).
pub struct Loaded<L: Library> {
    shared: Arc<Shared<L>>,
    /// What it lacks is chosen for each launch.
    launch: Launch,
    /// Whether the program has promised to keep the buffers for as long as a launch is queued.
    is_promised: bool,
}

struct Shared<L: Library> {
    kernels: Vec<Entry<L>>,
    module: L::Module,
    context: L::Context,
    tracking: L::Tracking,
}

struct Entry<L: Library> {
    name: &'static str,
    /// Its block must not be cut down to suit its outputs.
    moves_registers: bool,
    launcher: Launcher<'static, L>,
    /// The occupancy API's block and the threads in its grid, for the dynamic shared memory that it was last asked about.
    suggested: Mutex<Option<(u64, (Dim3, u64))>>,
}

impl<L: Library> Loaded<L> {
    #[doc(hidden)]
    pub fn load(context: &impl Context<Library = L>, ptx: &str, names: &[&'static str]) -> Result<Self, Error> {
        let context = context.get().clone();
        L::enter(&context)?;
        let (module, gpu) = (L::load(&context, ptx)?, current_gpu()?);
        let entry = |(index, &name)| {
            // SAFETY: the module is kept beside its launchers, which are never lent for longer.
            let launcher = unsafe { Launcher::find(&module, name, gpu.clone(), index == 0) }?;
            let moves = register_moves(ptx, name);
            Ok(Entry {
                name,
                moves_registers: !moves.is_empty(),
                launcher: launcher.with_moves(moves),
                suggested: Mutex::new(None),
            })
        };
        let kernels = names.iter().enumerate().map(entry).collect::<Result<_, Error>>()?;
        let whole = Self {
            shared: Arc::new(Shared { kernels, module, context, tracking: L::Tracking::default() }),
            launch: Launch::default(),
            is_promised: false,
        };
        Ok(whole.with(Launch::default()))
    }

    #[doc(hidden)]
    #[inline]
    pub fn with(&self, mut launch: Launch) -> Self {
        if launch.shared_opt_in == SharedOptIn::No {
            launch.shared_opt_in = SharedOptIn::AsNeeded;
        }
        Self { launch, ..self.clone() }
    }

    #[doc(hidden)]
    pub unsafe fn queued(&self) -> Self {
        Self { is_promised: true, ..self.clone() }
    }

    /// The library's own module, for reading and writing its statics.
    pub fn module(&self) -> &L::Module {
        &self.shared.module
    }

    /// The launcher of the kernel with this name, which knows its resources and predicts its launches.
    pub fn launcher(&self, name: &str) -> Result<&Launcher<'_, L>, Error> {
        let entry = self.shared.kernels.iter().find(|entry| entry.name == name);
        entry.map(|entry| &entry.launcher).ok_or_else(|| Error::NoKernel(name.to_owned()))
    }

    /// Waits for all that is queued on `stream`. If a kernel panics, the error is [`Error::Panicked`].
    pub fn synchronize(&self, stream: &L::Stream) -> Result<(), Error> {
        L::synchronize(stream)
    }

    /// # Safety
    /// The arguments are for the parameters of the kernel at this index, which is sound to run with them in any shape.
    #[doc(hidden)]
    #[inline]
    pub unsafe fn launch(
        &self,
        index: usize,
        work: Work,
        stream: &L::Stream,
        passed: &[Passed<'_, L>],
    ) -> Result<(), Error> {
        let (entry, context) = (&self.shared.kernels[index], &self.shared.context);
        let mut launch = self.launch;
        let extents = || passed.iter().map(|it| it.extent);
        let block = match (launch.block, entry.launcher.demands.block) {
            (Some(block), _) => block,
            (None, Some(required)) => Dim3(required),
            (None, None) if entry.moves_registers => self.suggested(entry)?.0,
            (None, None) => shape::block(self.suggested(entry)?.0, extents()),
        };
        launch.block = Some(block);
        if launch.grid.is_none() {
            let resident = if work == Work::Strided { self.suggested(entry)?.1 } else { 0 };
            let grid = shape::grid(block, launch.cluster, extents(), work, resident);
            launch.grid = Some(grid.ok_or_else(|| Error::NoGrid(entry.name.to_owned()))?);
        }
        let waits = !self.is_promised && !L::track_buffers(stream, &self.shared.tracking)?;
        if waits {
            L::enter(context)?;
            driver::synchronize_default_stream()?;
        }
        // SAFETY: the caller's promise. The buffers outlast the kernel, as the library or the wait below sees to.
        with_arguments(passed, |all| unsafe { entry.launcher.checked(stream, Some(context), &launch, all) })?;
        if waits { L::synchronize(stream) } else { Ok(()) }
    }

    #[inline]
    fn suggested(&self, entry: &Entry<L>) -> Result<(Dim3, u64), Error> {
        let (mut known, bytes) =
            (entry.suggested.lock().unwrap_or_else(PoisonError::into_inner), self.launch.dynamic_shared_bytes);
        if let Some((_, shape)) = known.filter(|known| known.0 == bytes) {
            return Ok(shape);
        }
        L::enter(&self.shared.context)?;
        let launch = entry.launcher.suggest(|_| bytes)?;
        let (block, grid) = launch.block.zip(launch.grid).ok_or(Error::NoShape)?;
        Ok(known.insert((bytes, (block, block.count() * grid.count()))).1)
    }
}

/// The counts of a kernel's `setmaxnreg` instructions, which no attribute tells. The builder has seen to it that ptxas keeps them.
fn register_moves(ptx: &str, name: &str) -> RegisterMoves {
    let body = ptx.split_once(&format!(".entry {name}(")).and_then(|(_, rest)| rest.split("\n}\n").next());
    let mut moves = RegisterMoves::default();
    for rest in body.unwrap_or_default().split("setmaxnreg.").skip(1) {
        let count = rest.split(';').next().and_then(|text| text.split_whitespace().nth(1)?.parse().ok());
        count.inspect(|&count| moves.add(rest.starts_with("inc"), count));
    }
    moves
}

impl<L: Library> Clone for Loaded<L> {
    #[inline]
    fn clone(&self) -> Self {
        Self { shared: Arc::clone(&self.shared), launch: self.launch, is_promised: self.is_promised }
    }
}

impl<L: Library> Drop for Shared<L> {
    /// A module must not be unloaded under its running kernels.
    fn drop(&mut self) {
        driver::wait_in(L::raw_context(&self.context));
    }
}
