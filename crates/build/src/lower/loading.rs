//! Makes sure that a driver can load the PTX: it declares the version that its code needs, and ptxas takes it.

use std::collections::BTreeMap;
use std::path::Path;
use std::process::Command;

use crate::job::{Job, status};
use crate::llvm::{Module, Value};
use crate::{Failure, Result, blame};

/// A version of PTX, as its major and its minor number.
type Version = (u32, u32);

/// What a kernel's parameters can take together before 8.1 or sm_70, and after.
const PARAMETER_BYTES: [u64; 2] = [4096, 32_764];

/// Each version, and the instructions that came with it. One matches if it has all of these parts. LLVM keeps to the
/// version that it was given, so only `asm!` can hold them.
const INSTRUCTIONS: [(Version, &str); 13] = [
    ((7, 5), "fence.alias"),
    ((7, 6), "bmsk szext"),
    ((7, 7), "cvta.param isspacep.param"),
    ((7, 8), "movmatrix shared::cta"),
    (
        (8, 0),
        "elect cp.bulk mbarrier.expect_tx mbarrier.complete_tx mbarrier.cta mbarrier.cluster mbarrier.shared::cluster \
         fence.async fence.mbarrier_init barrier.relaxed barrier.release barrier.acquire prefetch.tensormap \
         add.s16x2 add.u16x2 min.s16x2 min.u16x2 max.s16x2 max.u16x2 min.relu max.relu %current_graph_exec",
    ),
    (
        (8, 1),
        "st.async red.async multimem atom.v2 atom.v4 atom.v8 red.v2 red.v4 red.v8 cvt.e4m3x2 cvt.e5m2x2 \
         cvt.satfinite %aggr_smem_size",
    ),
    ((8, 2), "mmio wgmma.sp lop3.and lop3.or"),
    ((8, 3), "b128 tensormap.replace cp_fenceproxy tensormap::generic param::entry param::func"),
    ((8, 4), "mma.e4m3 mma.e5m2 b128.sys wgmma.u8.s8"),
    ((8, 5), "sp::ordered_metadata"),
    (
        (8, 6),
        "fence.acquire.sync_restrict::shared::cluster fence.release.sync_restrict::shared::cta cp.bulk.tensor.im2col::w cp.bulk.shared::cta.global.mbarrier::complete_tx::bytes",
    ),
    ((8, 7), "mma.m16n8k16.e4m3 mma.m16n8k16.e5m2 mma.e4m3.f16 mma.e5m2.f16"),
    ((8, 8), "ld.v8.b32 ld.v8.u32 ld.v8.f32 ld.v4.b64 ld.v4.f64 st.v8.b32 st.v8.u32 st.v8.f32 st.v4.b64 st.v4.f64"),
];

/// Architectures, and the instructions that came with each, matched in the same way. A later architecture has them too,
/// unless the name has a letter.
const ARCHITECTURES: [(&str, &str); 5] = [
    ("sm_90a", "wgmma"),
    ("sm_90a, or a later one with a letter", "setmaxnreg"),
    (
        "sm_90",
        "cp.bulk stmatrix elect mapa barrier.cluster mbarrier.try_wait mbarrier.expect_tx fence.async fence.mbarrier_init \
         %cluster_ctarank %cluster_nctarank",
    ),
    ("sm_80", "cp.async mbarrier redux mma.m16n8k16 mma.bf16 mma.tf32 cvt.bf16x2 cvt.tf32"),
    ("sm_75", "ldmatrix mma.m16n8k8"),
];

/// Refuses an `asm!` that the architecture lacks, and names the one that has it. This needs no ptxas.
pub fn check_architecture(module: Module, job: &Job) -> Result<()> {
    let code = |call: Value| Some((call, call.callee()?.as_assembly()?.assembly_text()));
    let assembly: Vec<(Value, String)> = module.instructions().filter_map(code).collect();
    for (needed, instructions) in ARCHITECTURES {
        let is_had = match needed[3..].split_once('a') {
            Some((_, "")) => job.arch == needed,
            Some((since, _)) => job.arch.ends_with(['a', 'f']) && job.capability() >= since.parse().ok(),
            None => job.capability() >= needed[3..].parse().ok(),
        };
        for (call, text) in assembly.iter().filter(|_| !is_had) {
            if let Some(word) = words(text).find(|word| word.contains(['.', '%']) && is_among(word, instructions)) {
                let (arch, trace) = (&job.arch, blame::trace(*call));
                let what =
                    format!("`{word}` needs {needed}, and this build is for {arch}: set the builder's `arch`{trace}");
                return Err(Failure(status::UNSUPPORTED, what));
            }
        }
    }
    Ok(())
}

/// What a module asks of whoever loads it.
pub struct Needs {
    version: Version,
    /// The text of each `asm!`, and the calls that lead to it.
    assembly: BTreeMap<String, String>,
}

impl Needs {
    /// It assumes that the module still has its source lines.
    pub fn of(module: Module, job: &Job) -> Result<Self> {
        let mut needs = Self { version: (0, 0), assembly: BTreeMap::new() };
        for (call, code) in module.instructions().filter_map(|call| Some((call, call.callee()?.as_assembly()?))) {
            needs.assembly.entry(code.assembly_text()).or_insert_with(|| blame::trace(call));
        }
        needs.version = needs.assembly.keys().flat_map(|text| words(text)).map(version_of).max().unwrap_or_default();
        for kernel in module.definitions().filter(|function| function.is_kernel()) {
            let (bytes, most) =
                (parameter_bytes(module, kernel), PARAMETER_BYTES[usize::from(job.capability() >= Some(70))]);
            if bytes > most {
                let (name, arch) = (kernel.name(), &job.arch);
                let what = format!(
                    "the parameters of `{name}` take {bytes} bytes, and {arch} allows {most}: pass the largest by reference"
                );
                return Err(Failure(status::UNSUPPORTED, what));
            } else if bytes > PARAMETER_BYTES[0] {
                needs.version = needs.version.max((8, 1));
            }
        }
        Ok(needs)
    }

    /// Writes the PTX with its version, and then `trailer`. If ptxas is at hand, its errors are ours.
    pub fn write(mut self, ptx: &str, trailer: &str, job: &Job) -> Result<()> {
        Self::check_moved_registers(ptx)?;
        let (before, rest) = ptx.split_once(".version ").expect("LLVM declares a version");
        let (declared, after) = rest.split_once('\n').expect("there is more");
        self.version = self.version.max(parse_version(declared).expect("it is a version"));
        loop {
            let text = format!("{before}.version {}.{}\n{after}", self.version.0, self.version.1);
            crate::write(&job.ptx, &text)?;
            let errors =
                job.ptxas.as_ref().map(|ptxas| errors(ptxas, job, text.contains("setmaxnreg"))).unwrap_or_default();
            let wanted = errors.iter().filter_map(|error| parse_version(error.1.split_once("PTX ISA .version ")?.1));
            match (wanted.max(), errors.first()) {
                (Some(wanted), _) if wanted > self.version => self.version = wanted,
                (_, Some((0, why))) => {
                    return Err(Failure(
                        status::UNSUPPORTED,
                        format!("for {}, ptxas refuses this code: {why}", job.arch),
                    ));
                }
                (_, Some((line, why))) => {
                    return Err(self.explain(text.lines().nth(line - 1).unwrap_or_default(), why, job));
                }
                (_, None) => return crate::write(&job.ptx, text + trailer),
            }
        }
    }

    /// ptxas ignores `setmaxnreg` unless the kernel fixes the registers that it starts with, and only warns of that.
    fn check_moved_registers(ptx: &str) -> Result<()> {
        let has = |kernel: &str, text: &str| kernel.lines().any(|line| line.trim_start().starts_with(text));
        let is_fixed = |kernel: &str| has(kernel, ".minnctapersm") || has(kernel, ".maxnreg");
        let mut kernels = ptx.split(".entry ").skip(1).filter_map(|rest| rest.split("\n}\n").next());
        let Some(kernel) = kernels.find(|kernel| has(kernel, "setmaxnreg") && !is_fixed(kernel)) else { return Ok(()) };
        let name = kernel.split('(').next().unwrap_or_default();
        let what = format!(
            "`{name}` moves registers between its warps, so it must fix how many it starts with: give its `#[kernel]` \
             `min_blocks`, with `block` or `max_threads`"
        );
        Err(Failure(status::UNSUPPORTED, what))
    }

    fn explain(&self, line: &str, why: &str, job: &Job) -> Failure {
        let is_its = |text: &&String| words(line).all(|word| word.starts_with('%') || text.contains(word));
        let source = self.assembly.iter().find(|(text, _)| is_its(text)).map_or("", |(_, trace)| trace);
        Failure(status::UNSUPPORTED, format!("for {}, ptxas refuses `{}`: {why}{source}", job.arch, line.trim()))
    }
}

fn parameter_bytes(module: Module, kernel: Value) -> u64 {
    let types = kernel.parameters().into_iter().map(|it| it.passed_by_value().unwrap_or(it.type_of()));
    types.fold(0, |end, of| end.next_multiple_of(module.alignment_bytes(of).into()) + module.size_bytes(of))
}

fn words(assembly: &str) -> impl Iterator<Item = &str> {
    let code = assembly.lines().map(|line| line.split_once("//").map_or(line, |parts| parts.0));
    let is_apart = |character: char| !character.is_ascii_alphanumeric() && !"._:%".contains(character);
    code.flat_map(move |line| line.split(is_apart)).filter(|word| !word.is_empty())
}

fn version_of(word: &str) -> Version {
    INSTRUCTIONS.iter().rfind(|row| is_among(word, row.1)).map(|row| row.0).unwrap_or_default()
}

fn is_among(word: &str, instructions: &str) -> bool {
    instructions.split_whitespace().any(|pattern| pattern.split('.').all(|part| word.split('.').any(|own| own == part)))
}

fn parse_version(text: &str) -> Option<Version> {
    let (major, minor) = text.split_whitespace().next()?.split_once('.')?;
    Some((major.parse().ok()?, minor.parse().ok()?))
}

/// Each line that ptxas refuses, or 0 for none, and why. For a virtual architecture it only checks, which is quick, but misses
/// what is wrong with a kernel that `moves_registers`. One that is too old for the architecture or the version cannot judge.
fn errors(ptxas: &Path, job: &Job, moves_registers: bool) -> Vec<(usize, String)> {
    // CUDA 13 knows none before sm_75, but still holds the code to its own `.target`.
    let arch = if job.capability() < Some(75) { "sm_75" } else { &job.arch };
    let (arch, cubin) = (
        arch.replace("sm_", if moves_registers { "-arch=sm_" } else { "-arch=compute_" }),
        job.ptx.with_extension("cubin"),
    );
    let output = Command::new(ptxas).arg(arch).arg(&job.ptx).arg("-o").arg(&cubin).output();
    let _ = std::fs::remove_file(cubin);
    let said = output.map(|output| String::from_utf8_lossy(&output.stderr).into_owned()).unwrap_or_default();
    let error = |line: &str| {
        let (number, rest) = match line.rsplit_once(", line ") {
            Some((_, rest)) => rest.split_once("; ").filter(|parts| parts.0 != "0")?,
            None => ("0", line.strip_prefix("ptxas ").filter(|rest| rest.contains("(C7"))?),
        };
        let why = rest.split_once(": ").filter(|parts| ["error", "fatal"].contains(&parts.0.trim()))?.1;
        Some((number.parse().ok()?, why.to_owned()))
    };
    if said.contains("Unsupported .version") { Vec::new() } else { said.lines().filter_map(error).collect() }
}
