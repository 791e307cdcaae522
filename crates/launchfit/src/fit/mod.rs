//! Searches for changes that make a launch succeed, take fewer registers or run faster, and proves each by compiling it.
//!
//! A `subject` is something that can be built: CUDA C++, a Rust crate, or code that is already compiled. An `inquiry` into
//! one of its kernels first finds the `block` that the kernel is written for. The subject lists the `lever`s that might help,
//! `search` decides which to try together for a `goal`, and `bench` builds them, in a `shadow` of the user's folders. With a
//! capture, `speed` runs them on a `track`, and `timing` chooses among them.

mod arrays;
mod bench;
mod block;
mod compiled;
mod cuda;
mod edit;
mod goal;
mod inquiry;
mod ladder;
mod lever;
mod others;
mod reach;
mod report;
mod rust;
mod search;
mod shadow;
mod speed;
mod subject;
mod timing;
mod track;
mod trial;
mod way;

use std::collections::HashSet;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use rayon::prelude::*;

pub use block::{Evidence, Standing, WrittenFor};
pub use edit::Rewrite;
pub use goal::Goal;
pub use lever::{Effect, Kind, Place};
pub use others::{Harm, Other};
pub use report::{Fitting, Shortfall};
pub use timing::{Reference, Results, Run, Time};
pub use way::{Alteration, Way};

use crate::load::Input;
use crate::tools::{ToolError, Toolkit};
use crate::{Dim3, Failure, Gpu, Launch, SelectError, compile, read};
use bench::Bench;
use edit::Variant;
use inquiry::Inquiry;
use speed::Track;
use subject::{Built, Subject};
use track::Replays;

/// Unless a budget is given, a search gets the time of this many first builds in a row, and at least this long.
const DEFAULT_BUDGET: (u32, Duration) = (30, Duration::from_secs(50));

/// What to fit, and how long to try.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Request {
    /// CUDA C++, a kernel crate's folder or a file in it, PTX, or a binary.
    pub path: PathBuf,
    /// The block that must launch. Without one, it is the capture's or the kernel's own.
    pub block: Option<Dim3>,
    /// What is wanted besides.
    pub goal: Goal,
    /// A launch to run the options on. It gives the kernel and the block, and the GPU is then the local one.
    pub capture: Option<PathBuf>,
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
    /// Which of the modules that a build script makes of a kernel crate.
    pub module: Option<String>,
    /// How long the builds may take. If the first takes over half of it, the search still gets half. Without one, the first
    /// build sizes it.
    pub budget: Option<Duration>,
    /// Whether to fill [`Fitting::ladder`].
    pub ladder: bool,
    /// The tools to use.
    pub toolkit: Toolkit,
}

impl Request {
    /// Every kernel at `path`, with the tools that [`Toolkit::from_env`] finds.
    pub fn new(path: impl Into<PathBuf>) -> Self {
        Self {
            path: path.into(),
            block: None,
            goal: Goal::default(),
            capture: None,
            gpu: None,
            kernel: None,
            arguments: Vec::new(),
            compile_commands: None,
            features: Vec::new(),
            cfgs: Vec::new(),
            module: None,
            budget: None,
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

impl From<compile::Error> for Error {
    fn from(error: compile::Error) -> Self {
        match error {
            compile::Error::Input(message) => Self::Input(message),
            compile::Error::Rust(message) => Self::Rust(message),
            compile::Error::Tool(error) => error.into(),
            compile::Error::Read(error) => error.into(),
            compile::Error::Io(error) => error.into(),
        }
    }
}

/// Judges each kernel against the goal, and searches for options for those that miss it.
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
    if !is_rust && (request.features.len() + request.cfgs.len() > 0 || request.module.is_some()) {
        return Err(Error::Input("--features, --cfg and --module are for a Rust kernel crate".to_owned()));
    }
    let replays =
        request.capture.as_deref().map(|path| Replays::new(path, request.gpu.as_ref(), progress)).transpose()?;
    let (mut request, replays) = (request.clone(), replays.as_ref());
    if let Some(Replays { gpu, header, .. }) = replays {
        (request.gpu, request.kernel) = (Some(gpu.clone()), Some(header.kernel.symbol.clone()));
    }
    let request = &request;
    if is_cuda {
        return fit_all(&[cuda::Cuda::new(request)?], request, replays, progress);
    }
    if is_rust {
        return fit_all(&[rust::Crate::new(request)?], request, replays, progress);
    }
    let input = Input::open(path)?;
    let images = if let read::Content::Images(images) = read::recognise(&input)? { images } else { Vec::new() };
    fit_all(&compiled::modules(&images, request)?, request, replays, progress)
}

fn fit_all(
    subjects: &[impl Subject],
    request: &Request,
    replays: Option<&Replays<'_>>,
    progress: &(dyn Fn(&str) + Sync),
) -> Result<Vec<Fitting>, Error> {
    let launch = replays.map(|it| it.header.launch).or(request.block.map(Launch::new)).unwrap_or_default();
    let (start, track) = (Instant::now(), replays.map(|it| it as &dyn Track));
    progress("as it is");
    let built = subjects.par_iter().map(|subject| subject.build(&Variant::default(), &request.toolkit).map(Arc::new));
    let built: Vec<Arc<Built>> = match built.collect() {
        Ok(built) => built,
        Err(error) => return too_large(&error, launch).ok_or(error),
    };
    let budget = request.budget.unwrap_or_else(|| (start.elapsed() * DEFAULT_BUDGET.0).max(DEFAULT_BUDGET.1));
    let end = (start + budget).max(Instant::now() + budget / 2);

    let symbols = match replays {
        Some(replays) => [replays.symbol(built.iter().flat_map(|built| &built.kernels))?].into(),
        None => chosen(&built, request.kernel.as_deref())?,
    };
    let benches =
        subjects.iter().zip(built).map(|(subject, built)| Bench::new(subject, built, &request.toolkit, progress));
    let (benches, mut inquiries) = (Vec::from_iter(benches), Vec::new());
    for bench in &benches {
        let kernels = Vec::from_iter(bench.original.kernels.iter().filter(|kernel| symbols.contains(&kernel.symbol)));
        let (goal, is_alone) = (request.goal, kernels.len() == 1);
        inquiries.extend(kernels.into_iter().map(|kernel| Inquiry { bench, kernel, launch, goal, track, is_alone }));
    }
    let at_sight: Vec<_> = inquiries.par_iter().map(Inquiry::at_sight).collect();
    let mut waiting = inquiries.iter().zip(&at_sight).filter(|(inquiry, it)| inquiry.needs_search(it)).count() as u32;
    let complete = |(inquiry, fitting): (&Inquiry<'_>, Fitting)| {
        // Each kernel has an equal share of the time that is left.
        let share = end.saturating_duration_since(Instant::now()) / waiting.max(1);
        waiting -= u32::from(inquiry.needs_search(&fitting));
        let mut fitting = inquiry.complete(fitting, Instant::now() + share, request.ladder)?;
        fitting.warnings = replays.map(|replays| replays.warnings(&fitting)).unwrap_or_default();
        Ok(fitting)
    };
    inquiries.iter().zip(at_sight).map(complete).collect()
}

/// The kernels that the compiler refuses for their size, as for shared memory, if that is what `error` says.
fn too_large(error: &Error, launch: Launch) -> Option<Vec<Fitting>> {
    let Error::Tool(ToolError::Failed { message, .. }) = error else { return None };
    let reading = read::log(&message.replace("; ", "\n")).ok()?;
    let fitting = |failure: &Failure| {
        let kernel = reading.kernels.iter().find(|kernel| !kernel.symbol.is_empty() && kernel.symbol == failure.symbol);
        Some(Fitting::of(failure.verdict(kernel?, &Gpu::described(None), &launch), Goal::default()))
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
