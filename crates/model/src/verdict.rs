//! Everything that the model says about one launch.

use serde::Serialize;

use super::code::{Loads, cannot_run, loads};
use super::occupancy::Demand;
use super::{DriverError, Fix, Launch, Occupancy, OccupancyStep, Resource, Violation};
use super::{driver, fix, max_block, moves, rules, suggested_block, violations};
use crate::{Gpu, Kernel};

/// Whether a launch succeeds, why not, and what to do. `Display` gives plain text and `Serialize` the JSON of `explain`.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Verdict {
    /// The kernel that was judged.
    pub kernel: Kernel,
    /// The GPU that it was judged on.
    pub gpu: Gpu,
    /// The launch that was judged.
    pub launch: Launch,
    /// What the driver will return; `None` if it finds nothing wrong.
    pub error: Option<DriverError>,
    /// Every limit that is broken.
    pub violations: Vec<Violation>,
    /// The most threads per block for this kernel.
    pub max_block: Option<u32>,
    /// The most registers per thread for this block, and for all the blocks of a cooperative grid.
    pub max_registers: Option<u32>,
    /// The block that the driver's occupancy API would choose.
    pub suggested_block: Option<u32>,
    /// How full an SM is.
    pub occupancy: Option<Occupancy>,
    /// The nearest step up in occupancy.
    pub next_step: Option<OccupancyStep>,
    /// Resources that could still refuse the launch, because something about them is unknown.
    pub unchecked: Vec<Resource>,
    /// Alternatives, each of which removes every violation.
    pub fixes: Vec<Fix>,
    /// Why keeping every limit does not show that the launch succeeds, as when the figures are for another GPU.
    pub unknown: Option<String>,
    /// The compiler's words, if it refused the kernel.
    pub reported: Option<String>,
}

/// The answer to a question, from the best to the worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Outcome {
    /// Nothing that was asked about fails.
    Fits,
    /// Something that was asked about could not be checked.
    Unknown,
    /// Something fails.
    Refused,
}

impl Verdict {
    /// Whether the launch keeps every limit that could be checked.
    pub fn launches(&self) -> bool {
        self.violations.is_empty()
    }

    /// Whether it fits, is refused, or could not be checked.
    pub fn outcome(&self) -> Outcome {
        match (self.launches(), &self.unknown) {
            (false, _) => Outcome::Refused,
            (true, Some(_)) => Outcome::Unknown,
            (true, None) => Outcome::Fits,
        }
    }

    /// Resident blocks per SM.
    pub fn blocks_per_sm(&self) -> Option<u32> {
        self.occupancy.map(|occupancy| occupancy.blocks_per_sm)
    }
}

/// Judges a launch.
///
/// ```
/// # use launchfit_model as launchfit;
/// use launchfit::{DriverError, Kernel, Launch, explain};
///
/// let mut kernel = Kernel::new("blur");
/// kernel.registers = Some(96);
/// let verdict = explain(&kernel, &"h100".parse()?, &Launch::new(672));
/// assert_eq!(verdict.error, Some(DriverError::LaunchOutOfResources));
/// assert_eq!((verdict.max_block, verdict.max_registers), (Some(640), Some(80)));
/// println!("{verdict}");
/// # Ok::<(), launchfit::UnknownGpu>(())
/// ```
pub fn explain(kernel: &Kernel, gpu: &Gpu, launch: &Launch) -> Verdict {
    let violations = violations(kernel, gpu, launch);
    let mut unchecked = rules::unchecked(kernel, gpu, launch);
    unchecked.retain(|&resource| violations.iter().all(|broken| broken.resource != resource));
    let demand = Demand::new(kernel, gpu, launch);
    let threads = launch.threads_of(kernel);
    let is_for_other_code = matches!(loads(kernel, gpu.arch()), Loads::Ptx | Loads::Unknown);
    let unlinked = || {
        let reason = "the device linker has yet to add the registers of what it calls: give the linked file";
        linker_decides(kernel, gpu, launch).then(|| reason.to_owned())
    };
    let is_safe = |step: &OccupancyStep| step.registers.is_none() || kernel.register_moves.is_empty();
    Verdict {
        kernel: kernel.clone(),
        gpu: gpu.clone(),
        launch: *launch,
        error: violations.first().filter(|first| !first.hangs()).map(|first| first.error),
        max_block: max_block(kernel, gpu),
        max_registers: max_registers(kernel, gpu, launch),
        suggested_block: suggested_block(kernel, gpu, launch),
        // No register count can make room for a block that something else keeps out.
        occupancy: threads
            .map(|threads| demand.occupancy(threads))
            .filter(|occupancy| kernel.registers.is_some() || occupancy.blocks_per_sm == 0),
        next_step: kernel.registers.and(threads).and_then(|threads| demand.next_step(threads)).filter(is_safe),
        unchecked,
        fixes: fix::fixes(kernel, gpu, launch),
        violations,
        unknown: cannot_run([kernel], gpu.name(), gpu.arch())
            .filter(|_| is_for_other_code)
            .or_else(unlinked)
            .or_else(|| moves::doubt(kernel, gpu, launch))
            .or_else(|| driver::doubt(kernel, gpu.arch(), launch.driver?)),
        reported: None,
    }
}

fn max_registers(kernel: &Kernel, gpu: &Gpu, launch: &Launch) -> Option<u32> {
    let threads = launch.threads_of(kernel)?;
    let for_a_block = gpu.limits().max_registers(threads)?;
    let grid = launch.blocks_of(kernel).zip(launch.sms_of(gpu)).filter(|_| launch.cooperative);
    let demand = Demand::new(kernel, gpu, launch);
    let for_the_grid = grid.and_then(|(blocks, sms)| {
        let resident = |registers| u64::from(demand.with_registers(registers).occupancy(threads).blocks_per_sm);
        (1..=for_a_block).rfind(|&registers| resident(registers) * u64::from(sms) >= blocks)
    });
    Some(for_the_grid.unwrap_or(for_a_block))
}

/// Whether device linking can still take this launch away. A kernel stays within its bound, or does not link.
pub fn linker_decides(kernel: &Kernel, gpu: &Gpu, launch: &Launch) -> bool {
    let most = launch.threads_of(kernel).and_then(|threads| gpu.limits().max_registers(threads));
    let has_room = kernel.launch_bound.is_some() || most == Some(gpu.limits().registers_per_thread);
    kernel.registers_are_lower_bound && (launch.cooperative || !has_room)
}
