//! CUDA C++, a kernel crate, PTX or a cubin, with settings, to a module.
//!
//! A limit on registers is a directive in the PTX, whichever compiler wrote that, so it means the same in every language.
//! A setting that cannot apply to a source is an error.

pub mod assemble;
pub mod cache;
mod cuda;
mod rust;
mod settings;

use std::borrow::Cow;
use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use launchfit_build::PtxBuilder;
pub use launchfit_build::{Panic, Profile};
pub use settings::Settings;

use self::assemble::Assembler;
use crate::tools::{Cap, ToolError, Toolkit};
use crate::{Arch, Kernel, read};

/// The longest source or module that is read.
const MAX_BYTES: u64 = 16 << 20;

/// A module.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub enum Code {
    /// It is not at hand.
    #[default]
    Unknown,
    /// PTX.
    Ptx(Cow<'static, str>),
    /// Machine code for one architecture.
    Cubin(Vec<u8>),
}

/// What is compiled.
#[derive(Clone, Debug)]
pub enum Source {
    /// CUDA C++.
    Cuda {
        /// The file.
        path: PathBuf,
        /// Where nvcc runs, and so where the paths in its arguments start.
        folder: PathBuf,
    },
    /// A kernel crate's folder, or a program's file of kernels.
    Rust(PathBuf),
    /// The same, with a builder that has its own profile, panics, features and output folder.
    Builder(Box<PtxBuilder>),
    /// A module.
    Code(Code),
    /// PTX from a fatbin, with the `-maxrregcount` that is stored beside it. A kernel's own limits override that.
    Stored(String, u32),
}

/// Why there is no module.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs, reason = "each variant is the error that it holds")]
pub enum Error {
    #[error("{0}")]
    Input(String),
    #[error("{0}")]
    Rust(String),
    #[error(transparent)]
    Tool(#[from] ToolError),
    #[error(transparent)]
    Read(#[from] read::Error),
    #[error(transparent)]
    Io(#[from] io::Error),
}

/// What is to be compiled, and how.
pub struct Job<'a> {
    /// What.
    pub source: Source,
    /// How.
    pub settings: &'a Settings,
    /// For which GPU, unless the settings name an architecture.
    pub arch: Arch,
    /// With which tools.
    pub toolkit: &'a Toolkit,
    /// The symbols of the kernels that get the limits. ptxas may leave the others out. Empty means all.
    pub kernels: &'a [&'a str],
}

/// A module, and the files that went into it, with the source's own first.
pub struct Module {
    /// PTX, or a cubin if the source is one or the settings reach ptxas.
    pub code: Code,
    /// None, for a source that is no path.
    pub sources: Vec<PathBuf>,
}

/// Machine code, and what it was made from.
#[derive(Debug, Default)]
pub struct Assembled {
    /// Those that have registers.
    pub kernels: Vec<Kernel>,
    /// Empty if the source is a cubin.
    pub ptx: String,
    /// The machine code.
    pub cubin: Vec<u8>,
    /// What `ptxas -v` and `nvlink -v` printed.
    pub log: String,
    /// As [`Module::sources`].
    pub sources: Vec<PathBuf>,
}

impl Source {
    /// What is at `path`. `folder` is where nvcc would run.
    pub fn at(path: &Path, folder: &Path) -> Result<Self, Error> {
        let extension = path.extension().unwrap_or_default().to_string_lossy().to_lowercase();
        if path.is_dir() || ["rs", "toml"].contains(&&*extension) {
            return Ok(Self::Rust(rust::crate_or_file(path)));
        }
        if ["cu", "cuh", "cpp", "cc", "cxx"].contains(&&*extension) {
            return Ok(Self::Cuda { path: path.to_owned(), folder: folder.to_owned() });
        }
        let bytes = read_bytes(path)?;
        Ok(Self::Code(match bytes.starts_with(b"\x7fELF") {
            true => Code::Cubin(bytes),
            false => Code::Ptx(decode(&bytes).trim_end_matches('\0').to_owned().into()),
        }))
    }
}

impl Job<'_> {
    /// The module, with line information. It stops at PTX where it can, which serves newer GPUs too.
    pub fn module(&self) -> Result<Module, Error> {
        self.settings.check(&self.source)?;
        let (ptx, sources) = match &self.source {
            Source::Cuda { path, folder } => return cuda::module(self, path, folder),
            Source::Rust(path) => (rust::build(&rust::builder(path, self.settings)?)?, rust::sources(path)),
            Source::Builder(builder) => (rust::build(builder)?, Vec::new()),
            Source::Code(Code::Ptx(ptx)) => (ptx.to_string(), Vec::new()),
            Source::Stored(ptx, _) => (ptx.clone(), Vec::new()),
            Source::Code(code) => return Ok(Module { code: code.clone(), sources: Vec::new() }),
        };
        Ok(Module { code: Code::Ptx(self.settings.limit(&ptx, self.kernels)?.into()), sources })
    }

    /// The machine code, and each kernel's figures. nvcc gets no argument that the settings do not ask for.
    pub fn assembled(&self) -> Result<Assembled, Error> {
        if let Source::Cuda { path, folder } = &self.source {
            self.settings.check(&self.source)?;
            return cuda::assembled(self, path, folder, None);
        }
        let Module { code, sources } = self.module()?;
        let ptx = match code {
            Code::Ptx(ptx) => ptx.into_owned(),
            Code::Cubin(cubin) => {
                let kernels = crate::load::bytes(&cubin, None)?.kernels;
                return Ok(Assembled { kernels, cubin, sources, ..Assembled::default() });
            }
            Code::Unknown => return Err(Error::Input("there is no module to assemble".to_owned())),
        };
        let cap = if let Source::Stored(_, registers) = self.source { Some(Cap::Stored(registers)) } else { None };
        let assembly = Assembler::new(self.toolkit.clone(), self.arch)?.assemble_some(&ptx, cap, self.kernels)?;
        Assembled::new(ptx, assembly.cubin, assembly.log, sources)
    }
}

impl Assembled {
    fn new(ptx: String, cubin: Vec<u8>, log: String, sources: Vec<PathBuf>) -> Result<Self, Error> {
        let mut kernels = read::assembled(&ptx, &log, &cubin).map_err(read::Error::from)?;
        kernels.retain(|kernel| kernel.registers.is_some());
        Ok(Self { kernels, ptx, cubin, log, sources })
    }
}

fn read_bytes(path: &Path) -> Result<Vec<u8>, Error> {
    let mut bytes = Vec::new();
    let read = File::open(path).and_then(|file| file.take(MAX_BYTES + 1).read_to_end(&mut bytes));
    read.map_err(|error| Error::Input(format!("cannot read {}: {error}", path.display())))?;
    match bytes.len() as u64 {
        ..=MAX_BYTES => Ok(bytes),
        _ => Err(Error::Input(format!("{} is larger than {}", path.display(), crate::text::size(MAX_BYTES)))),
    }
}

fn decode(bytes: &[u8]) -> Cow<'_, str> {
    encoding_rs::UTF_8.decode(bytes).0
}

/// A source file's text.
pub fn read_text(path: &Path) -> Result<String, Error> {
    Ok(decode(&read_bytes(path)?).into_owned())
}
