//! Searches for ways to make a launch succeed, and proves each by compiling it.
//!
//! A `subject` is something that can be built: CUDA C++, a Rust crate, or code that is already compiled. It lists the
//! `lever`s that might help. `search` decides which to try together, and `bench` builds them, in a `shadow` of the
//! user's folders.

mod arrays;
mod bench;
mod compiled;
mod cuda;
mod edit;
mod ladder;
mod lever;
mod reach;
mod report;
mod rust;
mod search;
mod shadow;
mod subject;
mod trial;

use std::collections::HashSet;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use rayon::prelude::*;

pub use edit::Rewrite;
pub use lever::{Effect, Kind, Place};
pub use report::{Alteration, Fitting, Shortfall, Way};

use crate::load::Input;
use crate::tools::{ToolError, Toolkit};
use crate::{Dim3, Failure, Gpu, Launch, Resource, SelectError, Verdict, explain, read};
use bench::Bench;
use edit::Variant;
use subject::{Built, Subject};

/// What to fit, and how long to try.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Request {
    /// CUDA C++, a kernel crate's folder or a file in it, PTX, or a binary.
    pub path: PathBuf,
    /// The block that must launch.
    pub block: Dim3,
    /// Without one, the GPU is the one that the build names, else the local one.
    pub gpu: Option<Gpu>,
    /// Only the kernels that this name selects.
    pub kernel: Option<String>,
    /// nvcc's arguments.
    pub arguments: Vec<String>,
    /// The `compile_commands.json` to take nvcc's arguments from. If no arguments are given, one is looked for.
    pub compile_commands: Option<PathBuf>,
    /// A kernel crate's Cargo features.
    pub features: Vec<String>,
    /// A kernel crate's `--cfg` keys and values.
    pub cfgs: Vec<(String, String)>,
    /// How long the whole may take. If the first build takes over half of it, the search still gets half.
    pub budget: Duration,
    /// Whether to fill [`Fitting::ladder`].
    pub ladder: bool,
    /// The tools to use.
    pub toolkit: Toolkit,
}

impl Request {
    /// The budget, unless another is set.
    pub const DEFAULT_BUDGET: Duration = Duration::from_secs(50);

    /// Every kernel at `path`, with the tools that [`Toolkit::from_env`] finds.
    pub fn new(path: impl Into<PathBuf>, block: Dim3) -> Self {
        Self {
            path: path.into(),
            block,
            gpu: None,
            kernel: None,
            arguments: Vec::new(),
            compile_commands: None,
            features: Vec::new(),
            cfgs: Vec::new(),
            budget: Self::DEFAULT_BUDGET,
            ladder: false,
            toolkit: Toolkit::from_env(),
        }
    }
}

/// Why there could be no search.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each variant is the error that it holds")]
pub enum Error {
    #[error("{0}")]
    Input(String),
    #[error(transparent)]
    Io(#[from] io::Error),
    #[error(transparent)]
    Read(#[from] read::Error),
    #[error(transparent)]
    Inspect(#[from] crate::inspect::Error),
    #[error(transparent)]
    Select(#[from] SelectError),
    #[error(transparent)]
    Tool(#[from] ToolError),
    #[error("{0}")]
    Rust(String),
}

/// Judges each kernel at the block, and searches for options for those that are refused.
///
/// `progress` is told of each build as it starts, from any thread.
pub fn fit(request: &Request, progress: &(dyn Fn(&str) + Sync)) -> Result<Vec<Fitting>, Error> {
    let path = &request.path;
    if path != Path::new("-") {
        path.metadata()?;
    }
    let (is_cuda, is_rust) = (cuda::takes(path), rust::takes(path));
    if !is_cuda && (!request.arguments.is_empty() || request.compile_commands.is_some()) {
        return Err(Error::Input("nvcc's arguments are for CUDA C++, such as a `.cu` file".to_owned()));
    }
    if !is_rust && request.features.len() + request.cfgs.len() > 0 {
        return Err(Error::Input("--features and --cfg are for a Rust kernel crate".to_owned()));
    }
    if is_cuda {
        return fit_all(&[cuda::Cuda::new(request)?], request, progress);
    }
    if is_rust {
        return fit_all(&[rust::Crate::new(request)?], request, progress);
    }
    let input = Input::open(path)?;
    let images = if let read::Content::Images(images) = read::recognise(&input)? { images } else { Vec::new() };
    fit_all(&compiled::modules(&images, request)?, request, progress)
}

fn fit_all(
    subjects: &[impl Subject],
    request: &Request,
    progress: &(dyn Fn(&str) + Sync),
) -> Result<Vec<Fitting>, Error> {
    let start = Instant::now();
    progress("as it is");
    let built = subjects.par_iter().map(|subject| subject.build(&Variant::default(), &request.toolkit).map(Arc::new));
    let built: Vec<Arc<Built>> = match built.collect() {
        Ok(built) => built,
        Err(error) => return too_large(&error, request.block).ok_or(error),
    };
    let end = (start + request.budget).max(Instant::now() + request.budget / 2);

    let symbols = chosen(&built, request.kernel.as_deref())?;
    let judge = |(subject, built): (&dyn Subject, &Arc<Built>)| -> Vec<Verdict> {
        let kernels = built.kernels.iter().filter(|kernel| symbols.contains(&kernel.symbol));
        kernels.map(|kernel| explain(kernel, subject.gpu(), &Launch::new(request.block))).collect()
    };
    let subjects = subjects.iter().map(|subject| subject as &dyn Subject);
    let verdicts: Vec<_> = subjects.clone().zip(&built).map(judge).collect();
    let mut waiting = verdicts.iter().flatten().filter(|verdict| can_be_helped(verdict)).count() as u32;

    let mut fittings = Vec::new();
    for ((subject, built), verdicts) in subjects.zip(built).zip(verdicts) {
        let bench = Bench::new(subject, built, &request.toolkit, progress);
        for verdict in verdicts {
            // Each kernel has an equal share of the time that is left.
            let share = can_be_helped(&verdict).then(|| end.saturating_duration_since(Instant::now()) / waiting);
            waiting -= u32::from(share.is_some());
            fittings.push(Fitting::new(&bench, verdict, share, request.ladder)?);
        }
    }
    Ok(fittings)
}

/// The kernels that the compiler refuses for their size, as for shared memory, if that is what `error` says.
fn too_large(error: &Error, block: Dim3) -> Option<Vec<Fitting>> {
    let Error::Tool(ToolError::Failed { message, .. }) = error else { return None };
    let reading = read::log(&message.replace("; ", "\n")).ok()?;
    let fitting = |failure: &Failure| {
        let kernel = reading.kernels.iter().find(|kernel| !kernel.symbol.is_empty() && kernel.symbol == failure.symbol);
        Some(Fitting::of(failure.verdict(kernel?, &Gpu::described(None), &Launch::new(block))))
    };
    reading.failures.iter().map(fitting).collect::<Option<Vec<_>>>().filter(|all| !all.is_empty())
}

fn chosen(built: &[Arc<Built>], name: Option<&str>) -> Result<HashSet<String>, Error> {
    let kernels = built.iter().flat_map(|built| &built.kernels);
    if kernels.clone().next().is_none() {
        let message = "it compiles to no kernel\nhelp: for a template, give the file that launches or instantiates it";
        return Err(Error::Input(message.to_owned()));
    }
    match name {
        Some(name) => Ok(crate::model::select::symbols(kernels, name)?),
        None => Ok(kernels.map(|kernel| kernel.symbol.clone()).collect()),
    }
}

/// Whether the launch is refused, and only for what another build can change.
fn can_be_helped(verdict: &Verdict) -> bool {
    let mut broken = verdict.violations.iter().map(|violation| violation.resource);
    let has_other_shape = verdict.kernel.required_block.is_some_and(|shape| Some(Dim3(shape)) != verdict.launch.block);
    !verdict.launches()
        && !has_other_shape
        && broken.all(|resource| matches!(resource, Resource::Registers | Resource::LaunchBound))
}

/// The GPU that was named, else one of the architecture that the build names, else the local one, else the oldest that
/// every toolkit builds for. That last guess comes with a note.
fn gpu_for(request: &Request, named: Option<crate::Arch>, notes: &mut Vec<String>) -> Result<Gpu, Error> {
    let of = |arch| Gpu::from_arch(arch).map_err(|error| Error::Input(error.to_string()));
    match (&request.gpu, named) {
        (Some(gpu), _) => Ok(gpu.clone()),
        (None, Some(arch)) => of(arch),
        (None, None) => crate::local_gpu().map(Ok).unwrap_or_else(|| {
            notes.push("no GPU was named or found, so the figures are for sm_75: choose one with --gpu".to_owned());
            of(crate::Arch::new(7, 5))
        }),
    }
}
