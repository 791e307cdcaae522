//! The sums behind each violation.

use super::{count, number, size};
use crate::Rule;
use crate::budget::Memory;
use crate::code::cannot_run;
use crate::driver::Reason;
use crate::failure::Stated;
use crate::gpu::WARP;
use crate::moves::Pool;
use crate::occupancy::{Demand, Shared};
use crate::{Dim3, Driver, Limiter, Release, SharedOptIn, Verdict, Violation};

const AXES: [char; 3] = ['x', 'y', 'z'];

/// A violation in a few words.
pub fn summary(violation: &Violation) -> &'static str {
    match violation.rule {
        Rule::Stated(Stated::Parameters) => "its parameters are too large",
        Rule::Stated(Stated::StaticShared) => "too much static shared memory",
        Rule::Stated(Stated::Stack) => "its stack is too large",
        Rule::Stated(Stated::InstructionRegisters | Stated::CalleeRegisters) => "its cap on registers is too low",
        Rule::Stated(Stated::Compilation) => "the compiler reports an error",
        Rule::Stated(Stated::TensorMemory) => "out of tensor memory",
        Rule::Stated(Stated::Blocks) => "too many blocks",
        Rule::Code => "no code for this GPU",
        Rule::Stated(Stated::NoCode(_)) => "no code for the GPU",
        Rule::Stated(Stated::NewerPtx(..)) | Rule::Driver(Reason::Ptx(_)) => "its PTX is newer than the driver",
        Rule::Stated(Stated::NewerRuntime) | Rule::Driver(Reason::Toolkit(_)) => "its CUDA is newer than the driver",
        Rule::Driver(Reason::Compression) => "its compression is newer than the driver",
        Rule::ClusterRank | Rule::NeedsCluster => "the cluster is invalid",
        Rule::BlockThreads => "too many threads",
        Rule::BlockExtent(_) => "a block dimension is out of range",
        Rule::GridExtent(_) => "a grid dimension is out of range",
        Rule::LaunchBound => "above its launch bound",
        Rule::RequiredBlock => "not the block that it requires",
        Rule::StaticShared | Rule::TotalShared => "out of shared memory",
        Rule::ParameterList => "its parameters are too large",
        Rule::Stack => "its stack is too large",
        Rule::ClusterBlocks | Rule::RequiredCluster | Rule::ClusterDividesGrid(_) => "the cluster is invalid",
        Rule::CooperativeSupport => "no cooperative launches",
        Rule::ThreadRegisters | Rule::BlockRegisters => "out of registers",
        Rule::RegisterPool => "it would hang, waiting for registers",
        Rule::ArgumentBuffer => "more arguments than parameters",
        Rule::Residency => "too many blocks for a cooperative launch",
        Rule::StackReservation => "out of memory for stacks",
        Rule::Heap => "out of memory for the device heap",
    }
}

/// Steps in two columns, then a remark.
#[derive(Default)]
pub(super) struct Sum {
    steps: Vec<(String, String)>,
    remark: Option<String>,
}

impl Sum {
    /// A step whose result is a number. The numbers of a sum line up.
    pub fn value(self, what: impl Into<String>, value: impl Into<u64>, unit: impl AsRef<str>) -> Self {
        self.words(what, format!("{} {}", number(value), unit.as_ref()))
    }

    pub fn words(mut self, what: impl Into<String>, result: impl Into<String>) -> Self {
        self.steps.push((what.into(), result.into()));
        self
    }

    fn remark(mut self, text: impl Into<String>) -> Self {
        self.remark = Some(text.into());
        self
    }

    pub fn lines(self) -> Vec<String> {
        let digits = |result: &str| result.find(|c: char| !c.is_ascii_digit() && c != ',').filter(|&length| length > 0);
        let widths = self.steps.iter().map(|(_, result)| digits(result));
        let (narrowest, widest) = (widths.clone().flatten().min().unwrap_or(0), widths.flatten().max().unwrap_or(0));
        let left = self.steps.iter().map(|(what, _)| what.len() + 2).fold(33, usize::max);
        let mut lines = Vec::new();
        for (what, result) in &self.steps {
            let width = left + widest - digits(result).unwrap_or(narrowest);
            lines.push(format!("{what:width$}{result}").trim_end().to_owned());
        }
        if let Some(remark) = self.remark {
            lines.extend([String::new(), remark]);
        }
        lines
    }
}

/// How a violation comes about.
pub(super) fn sum(violation: &Violation, verdict: &Verdict) -> Sum {
    let &Violation { needed, limit, rule, .. } = violation;
    let Verdict { kernel, gpu, launch, .. } = verdict;
    let shape = |shape: Option<Dim3>| shape.map_or_else(String::new, |shape| shape.to_string());
    let of = |unit: &str| format!("of {} {unit}", number(limit));
    let block = format!("block of {}", shape(launch.block));
    let grid = format!("grid of {}", shape(launch.grid));
    let cluster = format!("cluster of {}", shape(launch.cluster_of(kernel)));
    let extent = |axis: usize| format!("along {}, which must be 1 to {}", AXES[axis], number(limit));
    let sum = Sum::default();
    match rule {
        Rule::Stated(Stated::Parameters) => sum.value("parameter list", needed, of("bytes that this compiler allows")),
        Rule::Stated(Stated::StaticShared) => sum.value("static shared memory", needed, of("bytes per block")),
        Rule::Stated(Stated::Stack) => sum.value("stack", needed, of("bytes per thread")),
        Rule::Stated(Stated::InstructionRegisters) => sum.value("one instruction needs", needed, of("registers")),
        Rule::Stated(Stated::CalleeRegisters) => sum.value("a function that it calls has", needed, of("registers")),
        Rule::Stated(Stated::Compilation) => sum,
        Rule::Stated(Stated::TensorMemory) => sum.value("tensor memory", needed, of("columns")),
        Rule::Stated(Stated::Blocks) => sum.value("grid", needed, of("blocks along one axis")),
        Rule::Stated(Stated::NoCode(arch)) => sum.words(format!("the GPU is {arch}, and the build has neither a cubin nor PTX for it"), ""),
        Rule::Stated(Stated::NewerRuntime) => sum,
        Rule::Stated(Stated::NewerPtx(version, newest)) => {
            let rows = [("the PTX is", version), ("the driver reads up to", newest)];
            let known = rows.into_iter().filter_map(|(what, version)| Some((what, version?)));
            known.fold(sum, |sum, (what, version)| sum.words(what, format!("version {version}, of CUDA {}", version.first_to_read())))
        }
        Rule::Driver(reason) => sum
            .words(reason.to_string(), format!("needs {}", driver_for(reason.cuda())))
            .words(format!("driver {limit}"), format!("supports CUDA {}", Driver(limit as u32).cuda())),
        Rule::Code => {
            let reason = cannot_run([kernel], gpu.name(), gpu.arch()).unwrap_or_default();
            let own =
                if gpu.name().starts_with("sm_") { String::new() } else { format!(": the GPU is {}", gpu.arch()) };
            sum.words(reason + &own, "")
        }
        Rule::ClusterRank => sum.value(cluster, needed, of("blocks that the kernel allows (.maxclusterrank)")),
        Rule::NeedsCluster => sum.words("no cluster", "and the kernel needs one (.explicitcluster)"),
        Rule::BlockThreads => sum.value(block, needed, of("threads per block")),
        Rule::BlockExtent(axis) => sum.value(block, needed, extent(axis)),
        Rule::GridExtent(axis) => sum.value(grid, needed, extent(axis)),
        Rule::LaunchBound => sum.value(block, needed, of("threads that __launch_bounds__ (.maxntid) allows")),
        Rule::RequiredBlock => {
            sum.words(block, format!("must be {} (.reqntid)", shape(kernel.required_block.map(Dim3))))
        }
        Rule::StaticShared => sum
            .value("static shared memory", needed, of("bytes per block"))
            .remark("Opting in raises the limit for dynamic shared memory only."),
        Rule::TotalShared => shared(violation, verdict),
        Rule::ParameterList => sum.value("parameter list", needed, of("bytes")),
        Rule::ArgumentBuffer => sum
            .value("arguments passed", needed, "bytes")
            .value("parameters declared", limit, "bytes")
            .remark(match [4, 8, 16].into_iter().find(|&unit| limit.checked_next_multiple_of(unit) == Some(needed)) {
                Some(unit) => format!(
                    "A struct of these arguments is padded to a multiple of {unit} bytes: pass where its last member ends, \
                     not its sizeof. A value that is wider than its parameter does this too."
                ),
                None => "An extra argument does this, and so does a 64-bit value for a 32-bit parameter.".to_owned(),
            }),
        Rule::Stack => sum.value("stack", needed, of("bytes per thread")),
        Rule::ClusterBlocks if limit == 0 => sum.words(cluster, "needs sm_90 or newer"),
        Rule::ClusterBlocks => sum.value(cluster, needed, format!("blocks, which must be 1 to {limit}")),
        Rule::RequiredCluster => {
            sum.words(cluster, format!("must be {} (__cluster_dims__)", shape(kernel.required_cluster.map(Dim3))))
        }
        Rule::ClusterDividesGrid(axis) => {
            sum.value(grid, needed, format!("along {}, not a multiple of the cluster's {limit}", AXES[axis]))
        }
        Rule::CooperativeSupport => sum.words("cooperative launch", format!("is not supported on {}", gpu.arch())),
        Rule::ThreadRegisters => sum.value("registers", needed, of("per thread")),
        Rule::BlockRegisters => registers(violation, verdict),
        Rule::RegisterPool => pool(violation, verdict).unwrap_or(sum),
        Rule::Residency => {
            let sms = u64::from(launch.sms_of(gpu).unwrap_or(1).max(1));
            sum.value(
                format!("{} per SM x {}", count(limit / sms, "block"), count(sms, "SM")),
                limit,
                "resident at once",
            )
            .value(grid, needed, "blocks")
            .remark(residency(verdict, limit / sms, needed.div_ceil(sms)))
        }
        Rule::StackReservation => stacks(violation, verdict),
        Rule::Heap => sum
            .value("heap limit", needed, bytes(needed))
            .value(available(verdict), limit, bytes(limit))
            .remark("Setting the limit succeeds. The first launch of a kernel that calls malloc takes the memory."),
    }
}

/// `driver 555 or newer`.
pub fn driver_for(cuda: Release) -> String {
    cuda.driver().map_or_else(|| format!("a driver for CUDA {cuda}"), |driver| format!("driver {driver} or newer"))
}

/// What keeps an SM to `resident` blocks of a cooperative grid, which needs it to hold `wanted`.
fn residency(verdict: &Verdict, resident: u64, wanted: u64) -> String {
    let Verdict { kernel, gpu, launch, .. } = verdict;
    let (limits, demand) = (gpu.limits(), Demand::new(kernel, gpu, launch));
    let threads = launch.threads_of(kernel).unwrap_or(kernel.required_block.map_or(1, |block| Dim3(block).count()));
    let cause = match demand.occupancy(threads).limiter {
        Limiter::Warps => format!("an SM holds {} threads", number(limits.threads_per_sm)),
        Limiter::Blocks => "no SM holds more".to_owned(),
        Limiter::SharedMemory => format!("they share {} bytes of shared memory", number(limits.shared_bytes_per_sm)),
        Limiter::Barriers => {
            let (each, all) = (kernel.barriers.unwrap_or(0), limits.barriers_per_sm.unwrap_or(0));
            format!("each takes {each} of its {all} named barriers, by the highest number that it gives `bar.sync`")
        }
        Limiter::Registers => {
            let holds = |most: &u32| u64::from(demand.with_registers(*most).occupancy(threads).blocks_per_sm) >= wanted;
            let enough = verdict.max_registers.filter(holds).map(|most| format!(", and {most} would do"));
            format!("a thread has {}{}", count(kernel.registers.unwrap_or(0), "register"), enough.unwrap_or_default())
        }
    };
    format!("The grid needs {wanted} blocks per SM. There is room for {resident}, because {cause}.")
}

/// The unit to put after a large number of bytes.
pub(super) fn bytes(value: u64) -> String {
    format!("bytes ({})", size(value))
}

fn available(verdict: &Verdict) -> &'static str {
    match verdict.launch.free_memory_bytes {
        Some(_) => "free for it",
        None => "device memory for it",
    }
}

fn registers(violation: &Violation, verdict: &Verdict) -> Sum {
    let limits = verdict.gpu.limits();
    let registers = verdict.kernel.registers.unwrap_or(0);
    let threads = verdict.launch.threads_of(&verdict.kernel).unwrap_or(0);
    let (exact, per_warp) = (u64::from(registers * WARP), limits.registers_per_warp(registers));
    let (warps, charged) = (threads.div_ceil(WARP.into()), limits.charged_warps(threads));
    let warp_rounding = match exact == per_warp {
        true => "per warp".to_owned(),
        false => format!("per warp ({} rounded up to a multiple of {})", number(exact), limits.register_unit),
    };
    let groups = if limits.warp_unit == 2 { "pairs" } else { "fours" };
    let mut sum =
        Sum::default().value(format!("{} x {WARP} threads", count(registers, "register")), per_warp, warp_rounding);
    let block = format!("{} = {}", count(threads, "thread"), count(warps, "warp"));
    sum = match warps == charged {
        true => sum.words(block, ""),
        false => sum.words(block, format!("charged as {} (warps are allocated in {groups})", number(charged))),
    };
    let total = format!("of {} per block", number(violation.limit));
    sum = sum.value(format!("{} x {}", number(charged), number(per_warp)), violation.needed, total);
    match threads.saturating_mul(registers.into()) {
        product if product <= violation.limit => sum.remark(format!(
            "{registers} x {} = {} looks as if it fits. The rounding is what fails.",
            number(threads),
            number(product)
        )),
        _ => sum,
    }
}

fn pool(violation: &Violation, Verdict { kernel, launch, .. }: &Verdict) -> Option<Sum> {
    let Pool { groups, start, highest, lowest } = Pool::new(kernel, launch.threads_of(kernel)?)?;
    let others = if groups > 1 { format!(", {} at {lowest}", groups - 1) } else { String::new() };
    let sum = Sum::default()
        .value(format!("{} at {start}", count(groups, "warp group")), violation.limit, "registers to share")
        .value(format!("1 at {highest}{others}"), violation.needed, "needed");
    Some(sum.remark(
        "The driver accepts the launch. `setmaxnreg.inc` then waits for registers that the block does not have.",
    ))
}

fn shared(violation: &Violation, verdict: &Verdict) -> Sum {
    let Verdict { kernel, gpu, launch, .. } = verdict;
    let most = u64::from(gpu.limits().shared_bytes_opt_in);
    let what = match Shared::new(kernel, gpu, launch).static_bytes {
        0 => "dynamic shared memory".to_owned(),
        bytes => format!("{} static + {} dynamic", number(bytes), number(launch.dynamic_shared_bytes)),
    };
    let sum = Sum::default().value(what, violation.needed, format!("of {} bytes per block", number(violation.limit)));
    let reserved = gpu.limits().shared_bytes_reserved;
    if gpu.is_described() {
        sum
    } else if violation.limit < most {
        let raise = match launch.shared_opt_in {
            SharedOptIn::No => "Opting in",
            _ => "Opting in to more",
        };
        sum.remark(format!("{raise} raises the limit as far as {} bytes.", number(most)))
    } else if reserved > 0 {
        let per_sm = number(gpu.limits().shared_bytes_per_sm);
        sum.remark(format!(
            "An SM has {per_sm} bytes, and the driver keeps {} of them for each block.",
            number(reserved)
        ))
    } else {
        sum
    }
}

fn stacks(violation: &Violation, verdict: &Verdict) -> Sum {
    let Verdict { kernel, gpu, launch, .. } = verdict;
    let (stack, held) = (kernel.stack_bytes.unwrap_or(0), Memory::new(kernel, gpu, launch).held_stack_bytes);
    let (per_sm, sms) = (gpu.limits().threads_per_sm, gpu.sms().unwrap_or(0));
    let (growth, threads) = (stack - held, u64::from(per_sm) * u64::from(sms));
    Sum::default()
        .value(format!("{} bytes - {} reserved", number(stack), number(held)), growth, "more per thread")
        .value(format!("{} threads x {}", number(per_sm), count(sms, "SM")), threads, "stacks")
        .value(format!("{} x {}", number(growth), number(threads)), violation.needed, bytes(violation.needed))
        .value(available(verdict), violation.limit, bytes(violation.limit))
        .remark("Every thread that the GPU can hold gets a stack, so a smaller grid does not help.")
}
