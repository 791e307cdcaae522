//! Ordinary kernels in safe Rust, beside the same ones in CUDA C++. The peers benchmark races them.

mod work;

use std::fs;
use std::process::Command;

use anyhow::{Context as _, Result, ensure};
use cust::prelude::*;
use launchfit::Arch;
use launchfit_launch::{Cust, Launch, Launcher, timer};

use crate::work::{Language, Work};

/// The Rust kernels.
pub const PTX: &str = include_str!(concat!(env!("OUT_DIR"), "/kernels.ptx"));
/// The same, built with `Panic::Trap`.
const TRAPPING_PTX: &str = include_str!(concat!(env!("OUT_DIR"), "/trapping.ptx"));
/// The C++ kernels.
pub const CUDA: &str = include_str!("../kernels.cu");
/// The names that both have.
pub const KERNELS: [&str; 13] = [
    "softmax",
    "layer_norm",
    "reduction",
    "matmul",
    "n_body",
    "options",
    "look_up",
    "limit",
    "scan",
    "stencil",
    "histogram",
    "particles",
    "tone_map",
];

/// One kernel in one language, with the launch that suits it best.
pub struct Side {
    /// Threads per block.
    pub block: u32,
    /// Per thread.
    pub registers: u32,
    /// Per thread.
    pub stack_bytes: u64,
    /// The time of each launch.
    pub times_ms: Vec<f64>,
}

/// What the Rust kernels are compared with.
#[derive(Clone, Copy)]
pub enum Rival {
    /// The C++ kernels.
    Cpp,
    /// Themselves, with panics that only trap.
    Trapping,
}

/// The cubins of the Rust and of its rival, both from the nvcc on `PATH`.
pub fn compile(arch: Arch, rival: Rival) -> Result<[Vec<u8>; 2]> {
    let dir = tempfile::tempdir()?;
    let cubin = |name: &str, source: &str| {
        fs::write(dir.path().join(name), source)?;
        let mut nvcc = Command::new("nvcc");
        nvcc.current_dir(&dir).args(["-O3", "-cubin", &format!("-arch={arch}"), "-o", "out.cubin", name]);
        let output = nvcc.output().context("the everyday kernels need nvcc on PATH")?;
        ensure!(output.status.success(), "nvcc failed\n{}", String::from_utf8_lossy(&output.stderr));
        Ok(fs::read(dir.path().join("out.cubin"))?)
    };
    let other = match rival {
        Rival::Cpp => cubin("kernels.cu", CUDA)?,
        Rival::Trapping => cubin("trapping.ptx", TRAPPING_PTX)?,
    };
    Ok([cubin("kernels.ptx", PTX)?, other])
}

/// The Rust kernels and their rivals, on the GPU.
pub struct Track {
    languages: [Language; 2],
    modules: [Module; 2],
    stream: Stream,
    _context: Context,
}

impl Track {
    /// Compiles and loads them.
    pub fn new(rival: Rival) -> Result<Self> {
        let context = cust::quick_init()?;
        let [rust, other] = compile(launchfit_launch::current_gpu()?.arch(), rival)?;
        let modules = [Module::from_cubin(rust, &[])?, Module::from_cubin(other, &[])?];
        let languages = [Language::Rust, if matches!(rival, Rival::Cpp) { Language::Cpp } else { Language::Rust }];
        Ok(Self { languages, modules, stream: Stream::new(StreamFlags::DEFAULT, None)?, _context: context })
    }

    /// Finds each side's fastest launch of a kernel, checks its result, and times the two in turn: Rust, then its rival.
    /// `small` takes little data, of awkward sizes, and checks every launch.
    pub fn race(&self, kernel: &str, small: bool, launches: usize) -> Result<[Side; 2]> {
        let work = Work::new(kernel, small)?;
        let mut contenders = Vec::new();
        for (language, module) in self.languages.into_iter().zip(&self.modules) {
            let (launcher, mut best) = (Launcher::new(module, kernel)?, None);
            for launch in &work.launches {
                if small {
                    self.check(&launcher, launch, &work, language)?;
                }
                let times = self.time(&[(&launcher, launch, language)], &work, 5)?.concat();
                let fastest = times.into_iter().fold(f64::INFINITY, f64::min);
                best = best.filter(|&(so_far, _)| so_far <= fastest).or(Some((fastest, launch)));
            }
            let launch = best.context("there is no launch")?.1;
            self.check(&launcher, launch, &work, language)?;
            let needs = launcher.kernel();
            let side = Side {
                block: launch.threads().unwrap_or(0) as u32,
                registers: needs.registers.context("the driver gave no registers")?,
                stack_bytes: needs.stack_bytes.context("the driver gave no stack")?,
                times_ms: Vec::new(),
            };
            contenders.push((launcher, launch, language, side));
        }
        let entrants: Vec<_> = contenders.iter().map(|it| (&it.0, it.1, it.2)).collect();
        let times = self.time(&entrants, &work, launches)?;
        let mut sides = contenders.into_iter().zip(times).map(|(it, times_ms)| Side { times_ms, ..it.3 });
        Ok(std::array::from_fn(|_| sides.next().expect("there are two")))
    }

    fn check(&self, launcher: &Launcher<'_>, launch: &Launch, work: &Work, language: Language) -> Result<()> {
        work.poison()?;
        self.time(&[(launcher, launch, language)], work, 1)?;
        work.check(launch).with_context(|| format!("{} in {language:?}, {launch:?}", launcher.kernel().name))
    }

    fn time(
        &self,
        entrants: &[(&Launcher<'_>, &Launch, Language)],
        work: &Work,
        launches: usize,
    ) -> Result<Vec<Vec<f64>>> {
        let run = |&(launcher, launch, language): &(&Launcher<'_>, &Launch, Language)| {
            let arguments = work.arguments(language, launch);
            let arguments: Vec<_> = arguments.iter().map(|argument| &**argument).collect();
            // SAFETY: the work has the arguments of its kernel in this language, and its launches cover them.
            anyhow::Ok(unsafe { launcher.launch(&self.stream, launch, &arguments) }?)
        };
        Ok(timer::race::<Cust, _, _>(&self.stream, entrants, launches, None, |_| work.rearm(&self.stream), run)?
            .unwrap_or_default())
    }
}
