//! Says why a kernel needs what it needs: the causes, what removing each would save, and where registers peak.
//!
//! ```no_run
//! use launchfit::inspect::{Options, inspect};
//!
//! let mut options = Options::default();
//! options.gpu = Some("h100".parse()?);
//! for inspection in inspect(&std::fs::read("blur.ptx")?, &options)? {
//!     for finding in &inspection.findings {
//!         let saved = finding.without.and_then(|after| inspection.registers_saved(&after));
//!         println!("{}: {saved:?}", finding.cause.kind());
//!     }
//! }
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

// PTX (`from_ptx`) and machine code (`sass`) are both reduced to `code`, in which `trace` finds the causes.
// `savings`, `whole` and `caps` run ptxas again, and `combine` makes one value of it all.
mod assembler;
mod caps;
mod code;
mod combine;
mod from_ptx;
mod job;
mod origin;
mod removal;
mod report;
mod runner;
mod sass;
mod savings;
mod sources;
mod trace;
mod warp_groups;
mod whole;

use std::collections::HashSet;

use rayon::prelude::*;

pub use crate::ptx::Language;
use crate::read::{self, Image, ImageKind};
use crate::tools::{Assembly, Toolkit};
use crate::{Dim3, Gpu, SelectError};
pub(crate) use job::Job;
pub(crate) use origin::OwnFiles;
pub use report::{
    Cap, Cause, Finding, Footprint, Inspection, JointSaving, LiveRegisters, LocalMemory, Location, Note, Profile, Role,
    Site,
};
pub use runner::Progress;
#[cfg(feature = "cli")]
pub(crate) use sass::spill_loop_depth;
pub use sources::Sources;

/// What to inspect, and how far.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Options {
    /// The GPU to assemble PTX for, and whose code to pick from a fatbin. Without one, every cubin is inspected.
    pub gpu: Option<Gpu>,
    /// Only the kernel that this name [selects](crate::select).
    pub kernel: Option<String>,
    /// Whether to fill [`Inspection::caps`].
    pub caps: bool,
    /// The block that the caps' occupancy is for. Without one, each cap gets its best.
    pub block: Option<Dim3>,
    /// Whether to fill [`Inspection::sass`].
    pub sass: bool,
    /// The tools to use. Without any, they are found with [`Toolkit::from_env`].
    pub toolkit: Option<Toolkit>,
    /// What ptxas makes of the input, which is PTX, for `gpu`, if the caller has that already.
    pub(crate) assembly: Option<Assembly>,
    /// The files to charge code to, if the caller knows them.
    pub(crate) own_files: OwnFiles,
}

/// Why an input could not be inspected.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// It is damaged, it holds no kernel, or ptxas refused it.
    #[error(transparent)]
    Read(#[from] read::Error),
    /// The kernel's name matches none, or several.
    #[error(transparent)]
    Select(#[from] SelectError),
    /// It is text, but not code.
    #[error(
        "no code to inspect: give PTX, a cubin, a fatbin, or a program or library that embeds them\n\
         help: compile source first, as with `nvcc -ptx -lineinfo`\n\
         help: `launchfit list` and `launchfit explain` read compiler logs"
    )]
    NoCode,
}

/// Inspects the kernels in PTX, a cubin, a fatbin, or a host file that embeds them.
///
/// A tool that is missing is not an error: the result has what can be said without it, and a [`Note`].
pub fn inspect(input: &[u8], options: &Options) -> Result<Vec<Inspection>, Error> {
    inspect_with_progress(input, options, &|_| {})
}

/// As [`inspect`], calling `progress` from any thread as runs of the tools are planned and end.
pub fn inspect_with_progress(
    input: &[u8],
    options: &Options,
    progress: &(dyn Fn(Progress) + Sync),
) -> Result<Vec<Inspection>, Error> {
    let images = read::images(input)?;
    let mut jobs = jobs(&images, options.gpu.as_ref(), options.kernel.as_deref())?;

    let toolkit = options.toolkit.clone().unwrap_or_else(Toolkit::from_env);
    let runner = runner::Runner::new(&toolkit, options.assembly.as_ref().map(|assembly| (input, assembly)), progress);
    let is_alone = jobs.len() == 1;
    // A thread that waits for part of one job starts another, so only a few jobs are offered at a time.
    let mut inspections = Vec::new();
    while !jobs.is_empty() {
        let few = jobs.len().min(2 * rayon::current_num_threads());
        let results = jobs.par_drain(..few).map(|job| job.run(&runner, options, is_alone));
        inspections.extend(results.collect::<Result<Vec<_>, _>>()?.into_iter().flatten());
    }
    Ok(inspections)
}

/// The images that hold the kernels that `name` selects, as `gpu` would load them.
fn jobs<'a>(images: &'a [Image<'a>], gpu: Option<&Gpu>, name: Option<&str>) -> Result<Vec<Job<'a>>, Error> {
    jobs_of(choose(images, gpu), images, name)
}

/// The same for the `chosen` ones of `images`.
pub(crate) fn jobs_of<'a>(
    chosen: Vec<&'a Image<'a>>,
    images: &'a [Image<'a>],
    name: Option<&str>,
) -> Result<Vec<Job<'a>>, Error> {
    if chosen.is_empty() {
        return Err(Error::NoCode);
    }
    let mut jobs = chosen.into_par_iter().map(|image| Job::new(image, images)).collect::<Result<_, _>>()?;
    narrow(&mut jobs, name)?;
    Ok(jobs)
}

/// The images that `gpu` would load. Failing that, every cubin, and the PTX of modules that have none.
pub(crate) fn choose<'a>(images: &'a [Image<'a>], gpu: Option<&Gpu>) -> Vec<&'a Image<'a>> {
    let loaded = gpu.map(|gpu| read::loaded(images, Some(gpu.arch())));
    loaded.filter(|loaded| !loaded.is_empty()).unwrap_or_else(|| {
        let cubins = images.iter().filter(|image| image.kind == ImageKind::Cubin);
        let newest = read::loaded(images, None).into_iter();
        cubins.chain(newest.filter(|image| image.kind == ImageKind::Ptx)).collect()
    })
}

/// Leaves the kernels that `name` selects, and one of each set of copies.
fn narrow(jobs: &mut Vec<Job<'_>>, name: Option<&str>) -> Result<(), Error> {
    let all: Vec<_> = jobs.iter().flat_map(|job| job.kernels.clone()).collect();
    if all.is_empty() {
        return Err(read::Error::OnlyDeviceFunctions.into());
    }
    let symbols = name.map(|name| crate::model::select::symbols(all.iter(), name)).transpose()?;
    let mut seen = HashSet::new();
    jobs.retain_mut(|job| {
        job.kernels.retain(|kernel| {
            let identity = (kernel.symbol.clone(), kernel.arch, kernel.registers, kernel.stack_bytes);
            symbols.as_ref().is_none_or(|symbols| symbols.contains(&kernel.symbol)) && seen.insert(identity)
        });
        !job.kernels.is_empty()
    });
    Ok(())
}
