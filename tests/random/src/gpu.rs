//! Runs batches on the GPU. Each has a child process, because a kernel that faults ruins its process for CUDA.

use std::ffi::c_void;
use std::path::{Path, PathBuf};
use std::process::{self, Command, Stdio};
use std::time::{Duration, Instant};
use std::{env, fs, thread};

use anyhow::{Context as _, Result, bail, ensure};
use cust::context::{CurrentContext, ResourceLimit};
use cust::event::EventStatus;
use cust::function::{Function, FunctionAttribute};
use cust::prelude::*;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::batch::{self, Fault, Finding, Work};
use crate::data::{self, Processor, THREADS};
use crate::indexing::Arrays;

/// No kernel takes a thousandth of this, unless it was compiled to a loop with no end.
const PATIENCE: Duration = Duration::from_secs(10);
/// The driver cannot see how much stack a recursion needs. A kernel gets this much besides its own frame, or a few of its
/// frames if that is more and a GPU has room for them.
const STACK_BYTES: usize = 32 << 10;
const FRAMES: usize = 4;
const MOST_FRAMES_BYTES: usize = 256 << 10;
/// How a child ends when it has reported a launch that failed.
const RUINED: i32 = 3;

/// A line that a child prints. A number counts the launches that are then dealt with.
#[derive(Serialize, Deserialize)]
enum Said {
    Found(usize, Finding),
    /// The driver's compiler runs in the child, so this is the finding if the child is killed now.
    Loading(usize, Finding),
    Loaded,
}

/// Runs every batch in a folder, through the driver's JIT and through each of these. `found` hears of each
/// finding when its batch ends.
pub fn run_all(folder: &Path, assemblers: &[PathBuf], found: fn(&Finding)) -> Result<Vec<Finding>> {
    let entries = fs::read_dir(folder).with_context(|| format!("cannot read {}", folder.display()))?;
    let batches: Vec<PathBuf> = entries.map(|entry| Ok(entry?.path())).collect::<Result<_>>()?;
    ensure!(!batches.is_empty(), "{} has no batches", folder.display());
    let findings = batches
        .par_iter()
        .with_max_len(1)
        .map(|batch| run_in_children(batch, assemblers).inspect(|all| all.iter().for_each(found)));
    Ok(findings.collect::<Result<Vec<_>>>()?.concat())
}

fn run_in_children(batch: &Path, assemblers: &[PathBuf]) -> Result<Vec<Finding>> {
    let (mut findings, mut done) = (Vec::new(), 0);
    loop {
        let mut child = Command::new(env::current_exe()?);
        child.arg("child").arg(batch).arg(done.to_string()).stderr(Stdio::inherit());
        let output = child.args(assemblers.iter().flat_map(|path| ["--ptxas".as_ref(), path.as_os_str()])).output()?;
        let mut if_killed = None;
        for line in serde_json::Deserializer::from_slice(&output.stdout).into_iter() {
            match line? {
                Said::Found(launches, finding) => {
                    done = launches;
                    findings.push(finding);
                }
                Said::Loading(launches, finding) => if_killed = Some((launches, finding)),
                Said::Loaded => if_killed = None,
            }
        }
        match (output.status.code(), if_killed) {
            (Some(0), _) => return Ok(findings),
            (Some(RUINED), _) => {}
            (None, Some((launches, finding))) => {
                done = launches;
                findings.push(finding);
            }
            _ => bail!("the process that ran {} ended with {}", batch.display(), output.status),
        }
    }
}

/// Makes a batch's launches after the first `skipped`.
pub fn child(batch: &Path, assemblers: &[PathBuf], skipped: usize) -> Result<()> {
    let (_context, cases) = (cust::quick_init()?, batch::cases(batch)?);
    let turn = fs::File::open(batch.parent().context("a batch is in a folder")?)?;
    let arch = launchfit_launch::current_gpu()?.arch().to_string();
    let in_profiles = |ptxas| batch::profiles(batch).into_iter().map(move |profile| (ptxas, profile));
    let ways = [None].into_iter().chain(assemblers.iter().map(Some)).flat_map(in_profiles);
    for (way, (ptxas, profile)) in ways.enumerate().skip(skipped / cases.len()) {
        let finding = |index: usize, fault: Fault| {
            let batch = batch.file_name().unwrap_or_default().display().to_string();
            Finding { batch, index, seed: cases[index].seed, profile, ptxas: ptxas.cloned(), fault }
        };
        let say = |said: Said| println!("{}", serde_json::json!(said));
        let report =
            |index: usize, fault: Fault| say(Said::Found(way * cases.len() + index + 1, finding(index, fault)));
        say(Said::Loading((way + 1) * cases.len(), finding(0, Fault::Assembler("it crashed".into()))));
        let path = batch::ptx_path(batch, profile);
        let module = match ptxas {
            Some(ptxas) => assemble(ptxas, &path, &arch).and_then(|cubin| Ok(Module::from_cubin(cubin, &[])?)),
            None => Module::from_ptx(fs::read_to_string(&path)?, &[]).map_err(Into::into),
        };
        say(Said::Loaded);
        let mut gpu = match module {
            Ok(module) => {
                Gpu { module, stream: Stream::new(StreamFlags::DEFAULT, None)?, memory: Vec::new(), arrays: None }
            }
            Err(why) => {
                report(0, Fault::Assembler(format!("{why:#}")));
                continue;
            }
        };
        // The driver reserves the stack for every thread that the GPU can hold, which is too much for all children at once.
        turn.lock()?;
        for (index, case) in cases.iter().enumerate().skip(skipped.saturating_sub(way * cases.len())) {
            match gpu.fault(&batch::kernel_name(index), &case.work) {
                Ok(fault) => fault.into_iter().for_each(|fault| report(index, fault)),
                Err(why) => {
                    report(index, Fault::Launch(format!("{why:#}")));
                    process::exit(RUINED);
                }
            }
        }
        drop(gpu);
        CurrentContext::set_resource_limit(ResourceLimit::StackSize, 1 << 10)?;
        turn.unlock()?;
    }
    Ok(())
}

pub fn assemble(ptxas: &Path, ptx: &Path, arch: &str) -> Result<Vec<u8>> {
    let cubin = tempfile::NamedTempFile::new()?;
    let output = Command::new(ptxas).arg(format!("-arch={arch}")).arg(ptx).arg("-o").arg(cubin.path()).output();
    let output = output.with_context(|| format!("cannot run {}", ptxas.display()))?;
    let said = String::from_utf8_lossy(&output.stderr);
    ensure!(output.status.success(), "{}", said.lines().find(|it| !it.contains("warning")).unwrap_or("it crashed"));
    Ok(fs::read(cubin.path())?)
}

struct Gpu {
    module: Module,
    stream: Stream,
    memory: Vec<DeviceBuffer<u8>>,
    arrays: Option<Arrays>,
}

impl Gpu {
    fn fault(&mut self, kernel: &str, work: &Work) -> Result<Option<Fault>> {
        match work {
            Work::Once(arguments, digest) => {
                let output = data::run(self, kernel, arguments)?;
                Ok((batch::digest(&output) != *digest).then_some(Fault::Wrong(output)))
            }
            Work::Launches(launches) => {
                let arrays = self.arrays.take().map_or_else(Arrays::new, Ok)?;
                let function = self.module.get_function(kernel)?;
                let run = |grid, block, arguments: &[_]| finish(&self.stream, &function, grid, block, arguments);
                Ok(self.arrays.insert(arrays).difference(&self.module, launches, run)?.map(Fault::Outcome))
            }
        }
    }
}

/// Launches a kernel, and waits for its end.
fn finish(
    stream: &Stream,
    kernel: &Function,
    grid: [u32; 3],
    block: [u32; 3],
    arguments: &[*mut c_void],
) -> Result<()> {
    let (end, start) = (Event::new(EventFlags::DEFAULT)?, Instant::now());
    let [grid, block] = [grid, block].map(<(u32, u32, u32)>::from);
    // SAFETY: the kernel was generated with these arguments, and for this block.
    unsafe { stream.launch(kernel, grid, block, 0, arguments) }?;
    end.record(stream)?;
    while end.query()? == EventStatus::NotReady {
        ensure!(start.elapsed() < PATIENCE, "it has not ended after {PATIENCE:?}");
        thread::yield_now();
    }
    Ok(())
}

impl Processor for Gpu {
    fn upload(&mut self, bytes: &[u8]) -> Result<u64> {
        Ok(self.memory.push_mut(DeviceBuffer::from_slice(bytes)?).as_device_ptr().as_raw())
    }

    fn launch(&mut self, kernel: &str, arguments: &[*mut c_void]) -> Result<()> {
        let function = self.module.get_function(kernel)?;
        let frame_bytes = function.get_attribute(FunctionAttribute::LocalSizeBytes)? as usize;
        let stack_bytes = (FRAMES * frame_bytes).min(MOST_FRAMES_BYTES).max(frame_bytes + STACK_BYTES);
        if CurrentContext::get_resource_limit(ResourceLimit::StackSize)? < stack_bytes {
            CurrentContext::set_resource_limit(ResourceLimit::StackSize, stack_bytes)?;
        }
        finish(&self.stream, &function, [1; 3], [THREADS as u32, 1, 1], arguments)
    }

    fn download(&mut self) -> Result<Vec<u8>> {
        Ok(self.memory.drain(..).next_back().context("nothing was uploaded")?.as_host_vec()?)
    }
}
