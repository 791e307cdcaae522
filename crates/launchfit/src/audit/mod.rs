//! Predicts what each of many GPUs would make of one build.
#![allow(missing_docs, reason = "it serves the command alone")]

mod drivers;
mod launches;
mod report;
mod versions;

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet, HashSet};

use drivers::Needs;
use launches::{Origin, Planned, Plans};
pub use launches::{Recorded, is_nvidias, recorded};
pub use report::{Audit, Coverage, Need, Refusal, Risk, Row, Sign, Warning};
use versions::Versions;

use crate::load::{Build, Entry};
use crate::model::select::family;
use crate::model::verdict::linker_decides;
use crate::{Code, Driver, Gpu, Kernel, Launch, Loads, Outcome, Verdict, explain, loads, violations};

/// A well-known product for each architecture of CUDA 13. Jetsons are left out, since they need a build of their own.
const DEFAULT_GPUS: [&str; 9] = ["T4", "A100", "RTX 3090", "RTX 4090", "H100", "B200", "B300", "RTX 5090", "GB10"];

/// A launch is near refusal if this many more registers, or fewer, would get it refused.
const NEAR_REGISTERS: u32 = 8;

/// The GPUs that are audited unless others are named.
pub fn default_gpus() -> Vec<Gpu> {
    DEFAULT_GPUS.iter().map(|name| name.parse().expect("it is in the table")).collect()
}

/// Judges on each of `gpus` every kernel of `build`, the blocks that it declares, the launches that it holds, and those
/// `recorded` by a run. With a `driver`, that has to load the code.
pub fn audit(build: &Build, recorded: &[Recorded], gpus: &[Gpu], driver: Option<Driver>) -> Audit {
    let kernels = versions::group(&build.entries);
    let plans = Plans::new(&kernels, recorded);
    let mut unknown = build.unknown.clone();
    unknown.extend(build.reported_launch());
    unknown.extend(recorded.iter().filter_map(Recorded::unexplained).collect::<BTreeSet<_>>());
    let mut rows: Vec<_> = gpus.iter().map(|gpu| row(build, &kernels, &plans, gpu, driver)).collect();
    for row in rows.iter_mut().filter(|_| !unknown.is_empty()) {
        row.outcome = row.outcome.max(Outcome::Unknown);
    }
    if !recorded.is_empty() && plans.foreign.len() == recorded.len() {
        unknown.push("none of the recorded launches is of a kernel in the input".to_owned());
    }
    let has_triton = kernels.iter().any(Versions::is_compiled_at_run_time);
    let lacks_size = |entry: &Entry| {
        let is_sized = entry.dynamic_shared_bytes > 0 || !entry.launches.is_empty();
        entry.kernel.takes_dynamic_shared && !entry.blocks.is_empty() && !is_sized
    };
    let assumptions = [
        build.entries.iter().any(lacks_size).then_some(
            "a declared block is judged without dynamic shared memory, which some of these kernels may take; a report of `launchfit run` has its size",
        ),
        (!recorded.is_empty())
            .then_some("a replayed launch assumes that the host picks the same shape on the other GPU"),
        has_triton.then_some(
            "Triton compiles again for each GPU; this assumes the same warps and shared memory, and no autotuner",
        ),
    ];
    let input = if unknown.is_empty() { Outcome::Fits } else { Outcome::Unknown };
    Audit {
        outcome: rows.iter().map(|row| row.outcome).fold(input, Outcome::max),
        kernel_count: kernels.iter().map(|versions| versions.identity).collect::<HashSet<_>>().len(),
        file_count: kernels.iter().map(Versions::module).collect::<HashSet<_>>().len(),
        launch_count: plans.of_kernels.iter().map(Vec::len).sum(),
        foreign_launch_count: plans.foreign.len(),
        assumptions: assumptions.into_iter().flatten().collect(),
        unknown,
        driver,
        gpus: rows,
    }
}

fn row(build: &Build, kernels: &[Versions<'_>], plans: &Plans<'_>, gpu: &Gpu, driver: Option<Driver>) -> Row {
    let loaded: Vec<_> = kernels.iter().map(|versions| versions.loaded(gpu.arch())).collect();
    // A package may have a file for each architecture, so a kernel counts as the best of its copies.
    let mut best = BTreeMap::new();
    let (mut modules, mut needs) = (BTreeMap::new(), Needs::new(gpu));
    for (versions, entries) in kernels.iter().zip(&loaded) {
        let supply = versions.supply(&entries[0].kernel, gpu.arch());
        let of_kernel = best.entry(versions.identity).or_insert(supply);
        for known in [of_kernel, modules.entry(versions.module()).or_insert(supply)] {
            *known = supply.max(*known);
        }
    }
    let count = |supply| best.values().filter(|&&found| found == supply).count();
    let [missing_count, unsure_count, ptx_count, cubin_count] =
        [Supply::Nothing, Supply::Unknown, Supply::Jit, Supply::Cubin].map(count);
    let code = match () {
        _ if missing_count == best.len() => Coverage::None,
        _ if unsure_count > 0 => Coverage::Unknown,
        _ if missing_count > 0 => Coverage::Partial,
        _ if ptx_count > 0 => Coverage::Ptx,
        _ => Coverage::Cubin,
    };
    let is_missing = |versions: &Versions<'_>| best[&versions.identity] == Supply::Nothing;
    // A file that is named for another architecture need not load, if another file has its kernels.
    let is_stranded = |versions: &&Versions<'_>| {
        modules[&versions.module()] == Supply::Nothing && (is_missing(versions) || !versions.is_variant())
    };
    let empty: BTreeSet<_> = kernels.iter().filter(is_stranded).filter_map(Versions::module).collect();
    let missing: BTreeSet<_> =
        kernels.iter().filter(|it| is_missing(it)).map(|it| &it.entries[0].kernel.name).collect();
    let mut row = Row {
        gpu: gpu.name().to_owned(),
        arch: gpu.arch(),
        code,
        is_compiled_again: kernels.iter().all(Versions::is_compiled_at_run_time),
        outcome: Outcome::Refused,
        cubin_count,
        ptx_count,
        missing_count,
        modules_without_code: empty.into_iter().map(str::to_owned).collect(),
        missing_kernels: missing.into_iter().filter(|_| code != Coverage::None).cloned().collect(),
        oldest_driver: None,
        modules_for_newer_drivers: Vec::new(),
        refusals: Vec::new(),
        warnings: Vec::new(),
        unknown: Vec::new(),
    };
    if code == Coverage::None {
        return row;
    }

    let mut unknown = BTreeSet::new();
    unknown.extend(
        (unsure_count > 0).then(|| "the input does not show what code it would load; give the binary".to_owned()),
    );
    for ((versions, entries), plans) in kernels.iter().zip(&loaded).zip(&plans.of_kernels) {
        for entry in entries {
            let supply = versions.supply(&entry.kernel, gpu.arch());
            if supply == Supply::Nothing && !is_missing(versions) && versions.is_variant() {
                continue;
            }
            if supply != Supply::Nothing && !versions.is_compiled_at_run_time() {
                needs.add(entry);
            }
            let is_left_out = supply != Supply::Cubin && modules[&versions.module()] == Supply::Cubin;
            // A block that is known says whether a smaller limit matters.
            row.warn(entry, versions.smaller_block(&entry.kernel, gpu).filter(|_| plans.is_empty()));
            let refusal = (supply != Supply::Nothing).then(|| any_launch(entry, gpu)).flatten();
            if let Some(verdict) = refusal {
                row.refusals.push(Refusal { module: entry.module.clone(), verdict });
                continue;
            }
            if entry.kernel.code.is_none() && entry.kernel.registers.is_none() {
                unknown.insert(format!("the log does not give the figures of {}", entry.kernel.name));
            }
            for plan in plans {
                let sign = plan.sign(versions, &entry.kernel, is_left_out);
                unknown.extend(row.judge(entry, plan, sign, gpu));
            }
        }
    }
    for foreign in &plans.foreign {
        let entry = Entry::from(anywhere(&foreign.kernel));
        row.warn(&entry, chosen(&explain(&entry.kernel, gpu, &foreign.launch), Sign::NotInInput));
    }
    for failure in &build.failures {
        let verdict = failure.verdict(&Kernel::new(&failure.symbol), gpu, &Launch::default());
        row.refusals.push(Refusal { module: None, verdict });
    }
    unknown.extend(needs.settle(&mut row, driver));
    row.unknown = unknown.into_iter().collect();
    row.warnings.sort_by(|a, b| (a.kind, &a.name, &a.module).cmp(&(b.kind, &b.name, &b.module)));
    row.warnings.dedup_by(|a, b| (a.kind, &a.name, &a.module) == (b.kind, &b.name, &b.module));
    if row.refusals.is_empty() && row.modules_without_code.is_empty() && row.modules_for_newer_drivers.is_empty() {
        row.outcome = if row.unknown.is_empty() { Outcome::Fits } else { Outcome::Unknown };
    }
    row
}

/// Where a GPU gets a kernel from, the best last.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Supply {
    Nothing,
    Unknown,
    Jit,
    Cubin,
}

/// What holds of `kernel` when it is compiled again for another GPU.
fn anywhere(kernel: &Kernel) -> Kernel {
    amended!(Kernel { arch: None, registers: None, stack_bytes: None, code: Some(Code::Ptx), ..kernel.clone() })
}

/// The refusal of a kernel that no launch can have, as for its stack. Its arrays are as large when it is compiled again.
fn any_launch(entry: &Entry, gpu: &Gpu) -> Option<Verdict> {
    let launch = amended!(Launch { cluster: entry.assumed_cluster(), ..Entry::launch_of(None, 0) });
    let own = &entry.kernel;
    let kernel = match loads(own, gpu.arch()) {
        Loads::This => Cow::Borrowed(own),
        _ if versions::is_tritons(entry) => return None,
        _ => Cow::Owned(amended!(Kernel { stack_bytes: own.stack_bytes, ..anywhere(own) })),
    };
    (!violations(&kernel, gpu, &launch).is_empty()).then(|| explain(&kernel, gpu, &launch))
}

fn chosen(verdict: &Verdict, sign: Sign) -> Option<Risk> {
    Some(Risk::HostChooses { block: verdict.launch.block, resource: verdict.violations.first()?.resource, sign })
}

impl Row {
    fn warn(&mut self, Entry { module, kernel, .. }: &Entry, risk: Option<Risk>) {
        let warning =
            |kind| Warning { kind, module: module.clone(), name: kernel.name.clone(), registers: kernel.registers };
        self.warnings.extend(risk.map(warning));
    }

    /// Adds what there is to say of one launch, or gives the reason why it cannot be judged.
    fn judge(&mut self, entry: &Entry, plan: &Planned, sign: Option<Sign>, gpu: &Gpu) -> Option<String> {
        let own = &entry.kernel;
        let kernel = match loads(own, gpu.arch()) {
            Loads::This => own.clone(),
            Loads::Nothing if !versions::is_tritons(entry) => own.clone(),
            _ => anywhere(own),
        };
        let mut launch = plan.launch;
        if !matches!(plan.origin, Origin::Run(_)) {
            launch.cluster = launch.cluster.or(entry.assumed_cluster());
        }
        let verdict = explain(&kernel, gpu, &launch);
        // The compiler keeps a kernel's registers within its bound, and the smallest blocks have room for any.
        let is_bounded = kernel.launch_bound.is_some() || kernel.required_block.is_some();
        let most = verdict.max_registers.filter(|&most| !is_bounded && most < gpu.limits().registers_per_thread);
        if !verdict.launches() {
            match sign.or(plan.grid_sign(&verdict)) {
                Some(sign) => self.warn(entry, chosen(&verdict, sign)),
                None => self.refusals.push(Refusal { module: entry.module.clone(), verdict }),
            }
        } else if sign.is_some() {
            return None;
        } else if own.registers.is_none() || kernel.registers.is_none() && (most.is_some() || launch.cooperative) {
            return Some(format!("the registers of {} there are not known", kernel.name));
        } else if linker_decides(&kernel, gpu, &launch) {
            return Some(format!("{} is yet to be device-linked, which can add registers", family(&kernel.name)));
        } else if let Some(doubt) = crate::model::moves::doubt(&kernel, gpu, &launch) {
            return Some(format!("{} may hang: {doubt}", family(&kernel.name)));
        } else if launch.cooperative && gpu.sms().is_none() {
            return Some(format!("the cooperative grid of {} needs a product whose SMs are known", kernel.name));
        } else if let (Some(most), Some(registers), Some(block)) = (most, kernel.registers, launch.block) {
            let registers_from_refusal = most.saturating_sub(registers) + 1;
            let risk = Risk::NearRefusal { block, registers_from_refusal };
            self.warn(entry, (registers_from_refusal <= NEAR_REGISTERS).then_some(risk));
        }
        None
    }
}
