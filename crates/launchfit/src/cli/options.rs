//! Options that several subcommands share, for `#[command(flatten)]`.

use std::path::Path;

use anyhow::Result;
use launchfit::{Arch, Gpu, Kernel, UnknownGpu};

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

/// `--kernel`.
#[derive(Clone, clap::Args)]
pub struct KernelOption {
    /// Only this kernel: its symbol, its name, or a part that no other has
    #[arg(long, value_name = "NAME")]
    pub kernel: Option<String>,
}

impl KernelOption {
    /// The kernel that was named, on each of its architectures; all kernels if none was.
    pub fn select(&self, kernels: Vec<Kernel>) -> Result<Vec<Kernel>> {
        match &self.kernel {
            Some(name) => Ok(launchfit::select(kernels, name)?),
            None => Ok(kernels),
        }
    }
}

/// What to call a FILE in a message.
pub fn label(path: &Path) -> String {
    match path == Path::new("-") {
        true => "standard input".to_owned(),
        false => launchfit::render::plain(&path.to_string_lossy()).into_owned(),
    }
}
