//! Builds kernels, has them run, and says which fail.

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::Mutex;

use anyhow::{Context, Result, ensure};
use launchfit_build::Profile;
use rayon::prelude::*;

use crate::batch::{self, Case, Fault, Finding, Work};
use crate::data::THREADS;
use crate::gpu;
use crate::indexing::Reach;
use crate::program::Program;
use crate::workshop::Workshop;

/// Kernels in one module. Each module pays for a start of Cargo and of CUDA.
const BATCH: usize = 50;
/// The kernels that index are smaller.
const INDEXING_BATCH: usize = 100;

/// What becomes of the compiled kernels.
pub enum Runner {
    Gpu,
    /// A program that is given their folder, and prints what `run` prints for it.
    Program(PathBuf),
    /// They are only assembled.
    None,
}

pub struct Judge {
    /// It gets `batches`, and a kernel crate for each thread.
    pub dir: PathBuf,
    pub arch: String,
    pub assemblers: Vec<PathBuf>,
    pub runner: Runner,
    /// Of all the kernels that index which it has built.
    pub reach: Mutex<Reach>,
}

pub struct Failure {
    /// Its place among the kernels that were judged.
    pub position: usize,
    pub finding: Finding,
    /// Where the GPU's output first differs from the CPU's.
    pub difference: Option<String>,
}

/// By the name of a batch, each kernel's position and the CPU's output.
type Expected = Mutex<HashMap<String, Vec<(usize, Vec<u8>)>>>;

impl Judge {
    /// In the order of the kernels.
    pub fn failures(&self, programs: &[Program]) -> Result<Vec<Failure>> {
        let (folder, expected) = (self.dir.join("batches"), Expected::default());
        if folder.exists() {
            fs::remove_dir_all(&folder)?;
        }
        let positions: Vec<usize> = (0..programs.len()).collect();
        let size = if programs.iter().all(|it| it.indexing.is_some()) { INDEXING_BATCH } else { BATCH };
        let built = positions.par_chunks(size).with_max_len(1).map(|some| {
            let dir = self.dir.join(format!("crate-{}", rayon::current_thread_index().unwrap_or(0)));
            self.build(&Workshop::new(dir, &self.arch)?, programs, some, &expected)
        });
        let mut failures: Vec<Failure> = built.collect::<Result<Vec<_>>>()?.into_iter().flatten().collect();

        let expected = expected.into_inner()?;
        for finding in if expected.is_empty() { Vec::new() } else { self.run(&folder)? } {
            let kernels = expected.get(&finding.batch).context("the runner names a batch that it was not given")?;
            let (position, right) = &kernels[finding.index];
            let difference = match &finding.fault {
                Fault::Wrong(output) => difference(&programs[*position], right, output),
                // A whole module is refused, so each of its kernels is tried alone.
                Fault::Assembler(_) if kernels.len() > 1 => {
                    for &(position, _) in kernels {
                        let alone = self.failures(&programs[position..=position])?;
                        failures.extend(alone.into_iter().map(|failure| Failure { position, ..failure }));
                    }
                    continue;
                }
                _ => None,
            };
            failures.push(Failure { position: *position, finding, difference });
        }
        failures.sort_by_key(|failure| failure.position);
        Ok(failures)
    }

    /// Writes a batch of the kernels at these positions. If one does not compile, it writes a batch of each half.
    fn build(
        &self,
        workshop: &Workshop,
        all: &[Program],
        positions: &[usize],
        expected: &Expected,
    ) -> Result<Vec<Failure>> {
        let programs: Vec<&Program> = positions.iter().map(|&position| &all[position]).collect();
        let batch = positions[0].to_string();
        let failure = |position: usize, profile, fault| {
            let finding =
                Finding { batch: batch.clone(), index: 0, seed: all[position].seed, profile, ptxas: None, fault };
            Failure { position, finding, difference: None }
        };
        match (workshop.compile(&programs)?, positions) {
            (Ok(modules), _) => {
                let (mut cases, mut outputs, mut failures) =
                    (Vec::new(), vec![Vec::new(); positions.len()], Vec::new());
                if programs[0].indexing.is_none() {
                    (cases, outputs) = workshop.run_on_cpu(&programs)?.into_iter().unzip();
                } else {
                    for (&position, checked) in positions.iter().zip(workshop.check_on_cpu(&programs)?) {
                        failures.extend(
                            checked.difference.map(|how| failure(position, Profile::Release, Fault::Lowered(how))),
                        );
                        cases.push(Case { seed: all[position].seed, work: Work::Launches(checked.launches) });
                        *self.reach.lock().expect("no thread panics") += checked.reach;
                    }
                }
                batch::write(&self.dir.join("batches").join(&batch), &modules, &cases)?;
                expected
                    .lock()
                    .expect("no thread panics")
                    .insert(batch.clone(), positions.iter().copied().zip(outputs).collect());
                Ok(failures)
            }
            (Err((profile, why)), &[position]) => Ok(vec![failure(position, profile, Fault::Compiler(why))]),
            _ => {
                let halves = positions.chunks(positions.len().div_ceil(2));
                let failures = halves.map(|half| self.build(workshop, all, half, expected));
                Ok(failures.collect::<Result<Vec<_>>>()?.into_iter().flatten().collect())
            }
        }
    }

    fn run(&self, folder: &Path) -> Result<Vec<Finding>> {
        match &self.runner {
            Runner::Gpu => gpu::run_all(folder, &self.assemblers, |_| ()),
            Runner::Program(program) => {
                let output = Command::new(program).arg(folder).stderr(Stdio::inherit()).output();
                let output = output.with_context(|| format!("cannot run {}", program.display()))?;
                ensure!(output.status.success(), "{} ended with {}", program.display(), output.status);
                let findings = serde_json::Deserializer::from_slice(&output.stdout).into_iter();
                findings.collect::<Result<_, _>>().context("the runner did not print what `run` prints")
            }
            Runner::None => {
                let mut modules = Vec::new();
                for entry in fs::read_dir(folder)? {
                    let batch = entry?.path();
                    for ptxas in &self.assemblers {
                        modules
                            .extend(batch::profiles(&batch).into_iter().map(|profile| (batch.clone(), profile, ptxas)));
                    }
                }
                let refusals = modules.par_iter().filter_map(|(batch, profile, ptxas)| {
                    let why = gpu::assemble(ptxas, &batch::ptx_path(batch, *profile), &self.arch).err()?;
                    Some(batch::cases(batch).map(|cases| Finding {
                        batch: batch.file_name().unwrap_or_default().display().to_string(),
                        index: 0,
                        seed: cases[0].seed,
                        profile: *profile,
                        ptxas: Some((*ptxas).clone()),
                        fault: Fault::Assembler(format!("{why:#}")),
                    }))
                });
                refusals.collect()
            }
        }
    }
}

fn difference(program: &Program, right: &[u8], output: &[u8]) -> Option<String> {
    let (byte, row_bytes) = (right.iter().zip(output).position(|(a, b)| a != b)?, right.len() / THREADS);
    let (thread, (name, of, offset)) = (byte / row_bytes, program.field_at(byte % row_bytes)?);
    let show = |bytes: &[u8]| format!("{:02x?}", &bytes[thread * row_bytes + offset..][..of.layout().0]);
    Some(format!("in thread {thread}, the bytes of `out.{name}` are {}, and on the CPU {}", show(output), show(right)))
}
