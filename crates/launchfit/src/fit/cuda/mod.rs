//! CUDA C++, built by nvcc with the user's own arguments.

mod arguments;
mod database;
mod levers;
mod limits;
mod loops;
mod removals;
mod syntax;

use std::env;
use std::path::{Path, PathBuf};
use std::sync::{LazyLock, OnceLock};

pub(super) use limits::attribute;
use regex::Regex;

use super::edit::{self, Source, Variant};
use super::lever::{Kind, Lever, Levers, Setting};
use super::reach::Reach;
use super::shadow::Shadow;
use super::subject::{Built, Step, Subject};
use super::{Error, Request};
use crate::compile::{self, Job, Settings};
use crate::ptx::Module;
use crate::tools::Toolkit;
use crate::tools::interrupt::Folder;
use crate::{Gpu, Kernel};
use arguments::Arguments;

const EXTENSIONS: [&str; 8] = ["cu", "cuh", "cpp", "cc", "cxx", "c", "h", "hpp"];

/// Whether `path` is named as CUDA C++ is.
pub(super) fn takes(path: &Path) -> bool {
    let extension = path.extension().unwrap_or_default().to_string_lossy().to_lowercase();
    EXTENSIONS.contains(&&*extension) && !path.is_dir()
}

pub(super) struct Cuda {
    /// Its folder has no links in it.
    source: PathBuf,
    /// Where nvcc runs.
    folder: PathBuf,
    /// The compiler that `compile_commands.json` names.
    nvcc: Option<PathBuf>,
    arguments: Arguments,
    /// The argument that picks the code which the GPU would load.
    target: String,
    gpu: Gpu,
    notes: Vec<String>,
    /// The source and the headers that are not the toolkit's or the system's. The first build finds them.
    files: OnceLock<Vec<PathBuf>>,
    /// Whether the user's whole command succeeds with no edit. It is tried when an option first fails.
    builds_whole: OnceLock<bool>,
}

/// A run of nvcc, but for its architectures.
struct Command {
    toolkit: Toolkit,
    folder: PathBuf,
    source: PathBuf,
    words: Vec<String>,
}

impl Cuda {
    pub fn new(request: &Request) -> Result<Self, Error> {
        let absolute = std::path::absolute(&request.path)?;
        let parent = absolute.parent().unwrap_or(&absolute).canonicalize()?;
        let source = parent.join(absolute.file_name().unwrap_or_default());
        let mut notes = Vec::new();
        let (mut folder, mut nvcc, mut words) = (env::current_dir()?.canonicalize()?, None, Vec::new());
        if let Some(entry) = database::find(request, &source, &mut notes)? {
            (folder, nvcc, words) = (entry.folder, entry.nvcc, entry.arguments);
        }
        words.extend_from_slice(&request.arguments);
        let arguments = Arguments::parse(words, &folder)?;
        let gpu = super::gpu_for(request, arguments.newest(), &mut notes)?;
        let target = arguments.target(gpu.arch()).ok_or_else(|| {
            Error::Input(format!("nvcc's arguments build no code that runs on {gpu}: add `-arch={}`", gpu.arch()))
        })?;
        Ok(Self {
            source,
            folder,
            nvcc,
            arguments,
            target,
            gpu,
            notes,
            files: OnceLock::new(),
            builds_whole: OnceLock::new(),
        })
    }

    fn files(&self) -> &[PathBuf] {
        self.files.get().map_or(&[], Vec::as_slice)
    }

    /// Gives `run` the command for `variant`, and the copy of the user's folders that has its edits, if it has any.
    fn with_edits<T>(
        &self,
        variant: &Variant,
        toolkit: &Toolkit,
        run: impl FnOnce(Command, Option<&Shadow>) -> Result<T, Error>,
    ) -> Result<T, Error> {
        let command = |moved: &dyn Fn(&Path) -> PathBuf| {
            let folder = moved(&self.folder);
            // nvcc splits a path at its commas and hands it to a shell, so the part that the user never typed is left out.
            let passed = |path: &Path| {
                let path = moved(path);
                let is_plain = !path.to_string_lossy().contains([',', '\'', '"', '$', '`']);
                let relative = pathdiff::diff_paths(&path, &folder).filter(|_| !is_plain);
                relative.map_or(path, |relative| Path::new(".").join(relative))
            };
            let toolkit = self.nvcc.iter().cloned().fold(toolkit.clone(), Toolkit::with_nvcc);
            Command { toolkit, words: self.arguments.words(variant, &passed), source: moved(&self.source), folder }
        };
        if variant.rewrites.is_empty() {
            return run(command(&Path::to_owned), None);
        }
        let scratch = Folder::new()?;
        let parents = self.files().iter().chain([&self.source]).filter_map(|file| file.parent());
        // The host's compiler knows the system's folders by their identity, so those must stay where they are.
        let is_near = |path: &Path| {
            let homes = [Some(&*self.folder), self.source.parent()];
            homes.iter().flatten().any(|home| path.starts_with(home))
                || self.files().iter().any(|file| file.starts_with(path))
        };
        let searched = self.arguments.folders().filter(|folder| is_near(folder));
        let folders: Vec<&Path> = parents.chain([&*self.folder]).chain(searched).collect();
        let shadow = Shadow::new(&scratch.path().join("root"), &folders, &[], variant)?;
        run(command(&|path| if is_near(path) { shadow.of(path) } else { path.to_owned() }), Some(&shadow))
    }

    /// The files that a patch may edit: those in the current folder, in the source's or one beside it, or in its repository.
    fn own_files(&self) -> Vec<&Path> {
        let here = env::current_dir().and_then(|here| here.canonicalize()).unwrap_or_default();
        let repository = self.source.ancestors().find(|folder| folder.join(".git").exists());
        let above = self.source.ancestors().nth(2).filter(|folder| folder.parent().is_some());
        let homes = [Some(&*here), self.source.parent(), above, repository];
        let is_own = |file: &&Path| homes.iter().flatten().any(|home| file.starts_with(home));
        // An installed library is not the user's to edit, wherever it is.
        let is_installed = |file: &&Path| file.iter().any(|part| part == "site-packages" || part == "dist-packages");
        let headers = self.files().iter().skip(1).map(PathBuf::as_path).filter(|file| !is_installed(file));
        self.files().first().map(PathBuf::as_path).into_iter().chain(headers.filter(is_own)).collect()
    }
}

impl Subject for Cuda {
    fn gpu(&self) -> &Gpu {
        &self.gpu
    }

    fn notes(&self) -> Vec<String> {
        self.notes.clone()
    }

    fn folder(&self) -> &Path {
        &self.folder
    }

    fn build(&self, variant: &Variant, toolkit: &Toolkit) -> Result<Built, Error> {
        let compiled = self.with_edits(variant, toolkit, |Command { toolkit, folder, source, words }, shadow| {
            let source = compile::Source::Cuda { path: source, folder };
            let settings = &Settings { nvcc: [words, vec![self.target.clone()]].concat(), ..Settings::default() };
            let kernels = &Vec::from_iter(variant.only.as_deref());
            let mut compiled =
                Job { source, settings, arch: self.gpu.arch(), toolkit: &toolkit, kernels }.assembled()?;
            if let Some(shadow) = shadow {
                compiled.ptx = shadow.restore(&compiled.ptx);
            }
            Ok(compiled)
        })?;
        let source = self.source.canonicalize()?;
        self.files.get_or_init(|| [source].into_iter().chain(compiled.sources.iter().skip(1).cloned()).collect());
        Ok(compiled)
    }

    /// An edit that compiles for one GPU can still draw a warning from the host's compiler, or for another architecture.
    fn check_whole(&self, variant: &Variant, toolkit: &Toolkit) -> Result<(), Error> {
        let build = |variant: &Variant| {
            self.with_edits(variant, toolkit, |Command { toolkit, folder, source, words }, _| {
                Ok(toolkit.compile_whole(&folder, &source, &[words, self.arguments.targets()].concat())?)
            })
        };
        if !self.arguments.are_strict() || variant.rewrites.is_empty() {
            return Ok(());
        }
        let worked_before = || *self.builds_whole.get_or_init(|| build(&Variant::default()).is_ok());
        build(variant).or_else(|error| if worked_before() { Err(error) } else { Ok(()) })
    }

    fn release(&self) -> Option<Lever> {
        let flags = self.arguments.debug_flags();
        let what = format!("take `{}` out of nvcc's arguments; `-lineinfo` keeps the lines", flags.join(" "));
        (!flags.is_empty()).then(|| Lever::new(Kind::Release, what).setting(Setting::Release))
    }

    fn owns(&self, path: &Path) -> bool {
        self.own_files().contains(&path)
    }

    fn hides_assertions(&self) -> bool {
        static ASSERTION: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new(r"(?:assert|ASSERT)\w*\s*\([^;]*(?:blockDim|threadIdx)").expect("it is a constant")
        });
        let has_one = |file: &&Path| Source::read(file).is_ok_and(|source| ASSERTION.is_match(&source.text));
        self.arguments.omits_assertions() && self.own_files().iter().any(has_one)
    }

    fn levers(&self, limits: &[(Kind, Setting)], survey: &Built, kernel: &Kernel) -> Levers {
        let reach = Reach::new(&survey.ptx, &kernel.symbol, &self.folder);
        let own = self.own_files();
        let all = Module::scan(&survey.ptx).map(|module| module.kernels()).unwrap_or_default();
        let names: Vec<_> = all.into_iter().map(|kernel| kernel.name).collect();
        let mut levers = levers::find(kernel, &names, limits, &reach, &own);
        if let Some((file, _)) = reach.outermost.first().filter(|(file, _)| !own.contains(&&**file)) {
            let file = edit::shown(file);
            levers
                .notes
                .push(format!("the kernel is in {}, outside this folder, so no patch edits it", file.display()));
        }
        let others = Vec::from_iter(self.arguments.others(self.gpu.arch()).iter().map(ToString::to_string));
        if !others.is_empty() {
            levers.notes.push(format!("a patch also changes the code for {}, which is not judged", others.join(", ")));
        }
        levers
    }

    fn step(&self, variant: &Variant, _: &Built, name: &str) -> Result<Step, Error> {
        let own = self.own_files();
        let top = self.source.ancestors().skip(1).find(|top| own.iter().all(|file| file.starts_with(top)));
        let copy = |path: &Path| Some(Path::new(name).join(path.strip_prefix(top?).ok()?));
        let files = own.iter().map(|file| Ok((copy(file).unwrap_or_default(), variant.read(file)?)));
        let moved = |path: &Path| {
            let is_copied = own.iter().any(|file| file.starts_with(path));
            copy(path).filter(|_| is_copied).unwrap_or_else(|| path.to_owned())
        };
        let build = self.arguments.for_ladder(variant, &moved);
        Ok(Step { files: files.collect::<Result<_, Error>>()?, build })
    }
}
