//! Options that several subcommands share, for `#[command(flatten)]`.

use std::path::Path;

use anyhow::{Result, ensure};
use launchfit::load::Build;
use launchfit::{Arch, Dim3, Driver, Gpu, Kernel, ParseUnitError, UnknownGpu};

/// `--gpu`.
#[derive(Clone, clap::Args)]
pub struct GpuOption {
    /// An architecture or a product: sm_86, 8.6, rtx3090, V100-SXM2-16GB [default: the file's, else the local GPU]
    #[arg(long, value_name = "GPU", value_parser = named)]
    gpu: Option<(Gpu, String)>,
}

fn named(name: &str) -> Result<(Gpu, String), UnknownGpu> {
    Ok((name.parse()?, name.to_owned()))
}

impl GpuOption {
    pub fn gpu(&self) -> Option<&Gpu> {
        self.gpu.as_ref().map(|(gpu, _)| gpu)
    }

    pub fn arch(&self) -> Option<Arch> {
        self.gpu().map(Gpu::arch)
    }

    /// As the user typed it.
    pub fn name(&self) -> Option<&str> {
        self.gpu.as_ref().map(|(_, name)| name.as_str())
    }
}

/// `--driver`.
#[derive(Clone, Copy, clap::Args)]
pub struct DriverOption {
    /// The driver that has to load the code: 550, 570.86.10, or the CUDA version that nvidia-smi shows
    #[arg(long, value_name = "VERSION")]
    pub driver: Option<Driver>,
}

/// `--kernel`.
#[derive(Clone, Default, clap::Args)]
pub struct KernelOption {
    /// Only these kernels: a symbol, a name, a part of one, a template, or a pattern with `*`
    #[arg(long, value_name = "NAME")]
    pub kernel: Option<String>,
}

/// `--kernel` and `--exclude`.
#[derive(Clone, Default, clap::Args)]
pub struct Selection {
    #[command(flatten)]
    pub only: KernelOption,
    /// Leave out a kernel, a template, a namespace or a file, or those that match a pattern. Can be repeated
    #[arg(long, value_name = "NAME")]
    pub exclude: Vec<String>,
}

impl Selection {
    pub fn excluding(names: &[String]) -> Self {
        Self { exclude: names.to_vec(), ..Self::default() }
    }

    pub fn apply(&self, build: &mut Build) -> Result<()> {
        self.apply_to_both(&mut Build::default(), build)
    }

    /// A name need match in only one of the builds.
    pub fn apply_to_both(&self, old: &mut Build, new: &mut Build) -> Result<()> {
        self.leave_out(old, new)?;
        let Some(name) = &self.only.kernel else { return Ok(()) };
        let is_absent = |error: &_| matches!(error, launchfit::load::Error::Select(error) if !error.ambiguous);
        match (old.keep(name), new.keep(name)) {
            (Err(error), Ok(())) if is_absent(&error) => old.entries.clear(),
            (Ok(()), Err(error)) if is_absent(&error) => new.entries.clear(),
            (old, new) => new.and(old)?,
        }
        Ok(())
    }

    /// Applies `--exclude` alone.
    pub fn leave_out(&self, old: &mut Build, new: &mut Build) -> Result<()> {
        let had_kernels = old.entries.len() + new.entries.len() + old.excluded.len() + new.excluded.len() > 0;
        for name in &self.exclude {
            if !(old.exclude(name) | new.exclude(name)) {
                new.notes.push(format!("--exclude {name} matches nothing; for a part of a name, put `*` around it"));
            }
        }
        ensure!(!had_kernels || old.entries.len() + new.entries.len() > 0, "--exclude leaves no kernel");
        Ok(())
    }

    /// Whether `kernel` could be among those that are selected.
    pub fn may_keep(&self, kernel: &Kernel) -> bool {
        self.only.kernel.as_ref().is_none_or(|name| launchfit::could_name(kernel, name))
            && !self.exclude.iter().any(|name| launchfit::is_excluded(kernel, name))
    }
}

/// `[NAME=]SHAPE`.
pub fn declaration(text: &str) -> Result<(Option<String>, Dim3), ParseUnitError> {
    match text.rsplit_once('=') {
        Some((name, block)) => Ok((Some(name.to_owned()), block.parse()?)),
        None => Ok((None, text.parse()?)),
    }
}

/// What to call a FILE in a message.
pub fn label(path: &Path) -> String {
    match path == Path::new("-") {
        true => "standard input".to_owned(),
        false => launchfit::render::plain(&path.to_string_lossy()).into_owned(),
    }
}
