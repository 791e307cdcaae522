//! The launches to judge, and the signs that the host would make others on another GPU.

use std::collections::HashMap;
use std::path::Path;

use serde::Deserialize;

use super::Sign;
use super::versions::Versions;
use crate::load::{self, Entry};
use crate::model::Rule;
use crate::{Dim3, Gpu, Kernel, Launch, SharedOptIn, Verdict, violations};

const SUCCESS: &str = "CUDA_SUCCESS";

/// The starts of the names of NVIDIA's libraries and driver, after any `lib`.
const NVIDIA_LIBRARIES: [&str; 18] = [
    "cublas",
    "cudnn",
    "cufft.",
    "cufft64",
    "cufftw",
    "curand",
    "cusolver",
    "cusparse",
    "cutensor",
    "nccl",
    "npp",
    "nvjpeg",
    "nvshmem",
    "cuda.",
    "cupti",
    "nvidia-",
    "nvrtc",
    "nvJitLink",
];

/// A launch that a run has seen.
#[derive(Clone, Debug)]
pub struct Recorded {
    pub(super) kernel: Kernel,
    pub(super) launch: Launch,
    sms: Option<u32>,
    /// What the driver returned, if the launch failed.
    error: Option<String>,
}

impl Recorded {
    /// Keeps of a launch on a GPU with `sms` what the program would repeat elsewhere, and not the state of the context.
    /// `result` is the driver's name for what it returned.
    pub fn new(kernel: Kernel, seen: &Launch, sms: Option<u32>, result: &str) -> Self {
        let shared_opt_in = match seen.shared_opt_in {
            // A program often opts in to all that the GPU at hand has.
            SharedOptIn::Bytes(bytes) if bytes >= seen.dynamic_shared_bytes => SharedOptIn::AsNeeded,
            other => other,
        };
        let Launch { block, grid, dynamic_shared_bytes, cooperative, cluster, cluster_opt_in, .. } = *seen;
        // A cluster of one block is what a GPU without clusters runs anyway.
        let cluster = cluster.filter(|shape| shape.count() > 1 || kernel.needs_cluster);
        let launch = amended!(Launch { block, grid, dynamic_shared_bytes, cooperative, cluster, ..Launch::default() });
        let error = (result != SUCCESS).then(|| result.to_owned());
        Self { kernel, launch: amended!(Launch { shared_opt_in, cluster_opt_in, ..launch }), sms, error }
    }

    /// Words on a launch that failed, if its replay would not: the cause is in the context or the arguments.
    pub(super) fn unexplained(&self) -> Option<String> {
        let error = self.error.as_ref()?;
        let gpu = self.kernel.arch.and_then(|arch| Gpu::from_arch(arch).ok());
        let launch = amended!(Launch { context_sms: self.sms, ..self.launch });
        gpu.is_none_or(|gpu| violations(&self.kernel, &gpu, &launch).is_empty()).then(|| {
            format!("a launch of {} returned {error} in the run, which its shape does not explain", self.kernel.name)
        })
    }

    pub fn kernel(&self) -> &Kernel {
        &self.kernel
    }
}

/// The launches in a report of `launchfit run`, and why some may be missing from it.
pub fn recorded(path: &Path) -> Result<(Vec<Recorded>, Vec<String>), load::Error> {
    #[derive(Deserialize)]
    struct Report {
        kernels: Vec<Reported>,
        #[serde(default)]
        unknown: Vec<String>,
    }
    #[derive(Deserialize)]
    struct Reported {
        shapes: Vec<Shape>,
    }
    /// It has only its count if there was no context to ask about the device.
    #[derive(Deserialize)]
    struct Shape {
        #[serde(flatten)]
        kernel: Option<Kernel>,
        launch: Option<Launch>,
        gpu: Option<Device>,
        observed: Option<String>,
    }
    #[derive(Deserialize)]
    struct Device {
        sms: Option<u32>,
    }
    let report: Report = load::report(path)?;
    let shapes = report.kernels.into_iter().flat_map(|kernel| kernel.shapes);
    let (mut launches, mut unknown) = (Vec::new(), report.unknown);
    for Shape { kernel, launch, gpu, observed } in shapes {
        let result = observed.as_deref().unwrap_or(SUCCESS);
        match kernel.zip(launch) {
            Some((kernel, launch)) => {
                launches.push(Recorded::new(kernel, &launch, gpu.and_then(|gpu| gpu.sms), result))
            }
            None => {
                unknown.extend((result != SUCCESS).then(|| format!("a launch returned {result}, and is not described")))
            }
        }
    }
    Ok((launches, unknown))
}

/// Whether the file at this path is one of NVIDIA's libraries.
pub fn is_nvidias(path: &str) -> bool {
    let name = path.rsplit('/').next().unwrap_or(path);
    let stem = name.strip_prefix("lib").unwrap_or(name);
    load::is_library(Path::new(name)) && NVIDIA_LIBRARIES.iter().any(|start| stem.starts_with(start))
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Origin {
    /// A declared block, or a launch that the input holds.
    Declared,
    /// A run, on a GPU with this many SMs.
    Run(Option<u32>),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Planned {
    pub launch: Launch,
    pub origin: Origin,
}

pub(super) struct Plans<'a> {
    /// For each kernel, its launches.
    pub of_kernels: Vec<Vec<Planned>>,
    /// Those of kernels that the build does not have.
    pub foreign: Vec<&'a Recorded>,
}

impl<'a> Plans<'a> {
    pub fn new(kernels: &[Versions<'_>], recorded: &'a [Recorded]) -> Self {
        let declared = |versions: &Versions<'_>| {
            let entry = versions.entries[0];
            let shared_bytes = entry.dynamic_shared_bytes.max(entry.recorded_shared_bytes().unwrap_or(0));
            let planned = |block: &Dim3| Planned {
                launch: Entry::launch_of(Some(*block), shared_bytes),
                origin: Origin::Declared,
            };
            let held = entry.launches.iter().map(|&launch| Planned { launch, origin: Origin::Declared });
            entry.blocks.iter().map(planned).chain(held).collect()
        };
        let mut plans = Self { of_kernels: kernels.iter().map(declared).collect(), foreign: Vec::new() };
        let mut places: HashMap<&str, Vec<usize>> = HashMap::new();
        for (place, versions) in kernels.iter().enumerate().filter(|_| !recorded.is_empty()) {
            let Kernel { symbol, name, .. } = &versions.entries[0].kernel;
            places.entry(symbol).or_default().push(place);
            places.entry(name).or_default().extend((name != symbol).then_some(place));
        }
        for seen in recorded {
            // A symbol can change from build to build, where its name does not.
            let found = places.get(&*seen.kernel.symbol).or_else(|| places.get(&*seen.kernel.name));
            plans.foreign.extend(found.is_none().then_some(seen));
            // Each of Triton's kernels of one name has its own launch already.
            for &place in found.into_iter().flatten().filter(|&&place| !kernels[place].is_compiled_at_run_time()) {
                let planned = Planned { launch: seen.launch, origin: Origin::Run(seen.sms) };
                if !plans.of_kernels[place].contains(&planned) {
                    plans.of_kernels[place].push(planned);
                }
            }
        }
        plans
    }
}

impl Planned {
    /// `is_left_out` is whether the GPU has cubins in the kernel's file, but none of the kernel.
    pub fn sign(&self, versions: &Versions<'_>, kernel: &Kernel, is_left_out: bool) -> Option<Sign> {
        match self.origin {
            Origin::Declared => None,
            _ if versions.module().is_some_and(is_nvidias) => Some(Sign::NvidiaLibrary),
            _ if is_left_out => Some(Sign::NotBuilt),
            _ if versions.is_stub(kernel) => Some(Sign::Stub),
            _ => versions.bound_differs().then_some(Sign::BoundDiffers),
        }
    }

    /// A sign that excuses only the size of a cooperative grid.
    pub fn grid_sign(&self, verdict: &Verdict) -> Option<Sign> {
        let Origin::Run(Some(sms @ 1..)) = self.origin else { return None };
        let is_grid = verdict.violations.iter().all(|violation| violation.rule == Rule::Residency);
        (is_grid && self.launch.grid?.count().is_multiple_of(sms.into())).then_some(Sign::GridFollowsSms)
    }
}
