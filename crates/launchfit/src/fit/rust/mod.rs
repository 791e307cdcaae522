//! A Rust kernel crate, or a program's file of kernels, built by `launchfit-build` as its build script would.

mod crates;
mod levers;
mod loops;
mod removals;
mod settings;
mod syntax;

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{Mutex, OnceLock, PoisonError};
use std::{env, fs};

use launchfit_build::{Panic, Profile, Record};
pub(super) use levers::options;
use walkdir::{DirEntry, WalkDir};

use super::edit::{Source, Variant};
use super::lever::{Effect, Kind, Lever, Levers, Setting};
use super::reach::Reach;
use super::shadow::{Dates, Shadow};
use super::subject::{Built, Subject};
use super::{Error, Request};
use crate::compile::{self, Code, Job, Settings};
use crate::inspect::Cause;
use crate::tools::{Tool, Toolkit};
use crate::{Gpu, Kernel};
use crates::{MANIFEST, Manifest};

/// Whether `path` is a folder, a manifest or Rust source.
pub(super) fn takes(path: &Path) -> bool {
    path.is_dir() || path.ends_with(MANIFEST) || path.extension().is_some_and(|extension| extension == "rs")
}

pub(super) struct Crate {
    /// The kernel crate, then the user's others that go into it.
    crates: Vec<Manifest>,
    workspace: Manifest,
    /// What it calls the crate that has `no_unroll!`.
    device: String,
    /// How its build script builds it, if one does.
    record: Option<Record>,
    features: Vec<String>,
    cfgs: Vec<(String, String)>,
    gpu: Gpu,
    notes: Vec<String>,
    /// Where `core` and the crate's dependencies stay compiled from one search to the next.
    cache: PathBuf,
    /// Searches take turns: they share the shadow, and Cargo takes crates of one name in two workspaces for the same.
    _turn: fs::File,
    dates: Mutex<Dates>,
    /// The lock file as the first build left it, so that the others need not resolve versions again.
    versions: OnceLock<Vec<u8>>,
}

impl Crate {
    pub fn new(request: &Request) -> Result<Self, Error> {
        let path = request.path.canonicalize()?;
        let mut folders = path.ancestors().take(if path.is_dir() { 1 } else { usize::MAX });
        let folder = folders.find(|folder| folder.join(MANIFEST).is_file());
        let folder =
            folder.ok_or_else(|| Error::Input("it is not a kernel crate, or in one: there is no Cargo.toml".into()))?;
        let manifest = Manifest::read(folder)?;
        let device = manifest.device().ok_or_else(|| {
            let message = "it is not a kernel crate: it depends on neither launchfit-device nor cuda_std";
            Error::Input(format!("{message}\nhelp: give the folder that the build script names"))
        })?;
        request.toolkit.path(Tool::Ptxas)?;

        let workspace = Manifest::read(&workspace(folder)?)?;
        // In a package that has a builder of its own, the kernels are a module.
        let is_module = path.is_file() && !path.ends_with(MANIFEST) && settings::has_builder(folder);
        let record = settings::find(if is_module { &path } else { folder }, &workspace.folder, request)?;
        let mut notes = vec![match &record {
            Some(record) => format!("the builder's settings are those of the last build of `{}`", record.name),
            None if settings::has_builder(folder) => {
                return Err(Error::Input(
                    "its package's build script does not build it: give the path that the script names".into(),
                ));
            }
            None => "no build script builds the crate, so it was built with the builder's defaults".to_owned(),
        }];
        // The builder's default is for every GPU, and so names none.
        let arch = record.as_ref().map(Record::arch).filter(|arch| arch != "sm_75").and_then(|arch| arch.parse().ok());
        let gpu = super::gpu_for(request, arch, &mut notes)?;
        let cache = compile::cache::build_folder("fit")?;
        let turn = fs::File::create(cache.join("lock"))?;
        turn.lock()?;
        Ok(Self {
            crates: manifest.with_neighbours(&workspace),
            workspace,
            device,
            record,
            features: request.features.clone(),
            cfgs: request.cfgs.clone(),
            gpu,
            notes,
            cache,
            _turn: turn,
            dates: Mutex::default(),
            versions: OnceLock::new(),
        })
    }

    fn compile(&self, variant: &Variant, toolkit: &Toolkit) -> Result<Code, Error> {
        let mut dates = self.dates.lock().unwrap_or_else(PoisonError::into_inner);
        let root = self.cache.join("shadow");
        let _ = fs::remove_dir_all(&root);
        // Cargo may write to the lock file, and must see when a source is no longer edited.
        let walk = |it: &Manifest| {
            WalkDir::new(&it.folder).into_iter().filter_entry(|it| !it.path().join("CACHEDIR.TAG").exists())
        };
        let files = self.crates.iter().flat_map(walk).flatten().filter(|entry| entry.file_type().is_file());
        let is_source = |file: &PathBuf| file.ends_with(MANIFEST) || file.extension().is_some_and(|it| it == "rs");
        let folder = &self.crates[0].folder;
        let (manifest, versions) = (folder.join(MANIFEST), self.workspace.folder.join("Cargo.lock"));
        let sources = files.map(DirEntry::into_path).filter(is_source);
        let copies: Vec<_> = sources.chain([manifest.clone(), versions.clone()]).collect();
        let copies: Vec<&Path> = copies.iter().filter(|file| file.is_file()).map(PathBuf::as_path).collect();
        let shadow = Shadow::new(&root, &[], &copies, variant)?;
        shadow.date(&copies, &mut dates)?;
        self.versions.get().map(|bytes| fs::write(shadow.of(&versions), bytes)).transpose()?;
        // A crate that stands alone must not be taken for a member of a workspace around the cache.
        let text = fs::read_to_string(&manifest)?;
        if *folder == self.workspace.folder && text.parse::<toml::Table>().is_ok_and(|it| !it.contains_key("workspace"))
        {
            fs::write(shadow.of(&manifest), text + "\n[workspace]\n")?;
        }

        let builder = match &self.record {
            Some(record) => record.builder(|path| shadow.of(path)),
            None => settings::default_builder(&shadow.of(folder), self.device == "cuda_std"),
        };
        let builder = self.features.iter().fold(builder, |builder, feature| builder.feature(feature));
        let builder = self.cfgs.iter().fold(builder, |builder, (key, value)| builder.cfg(key, value));
        let mut builder = builder.out_dir(&self.cache).name("module").quiet();
        for setting in &variant.settings {
            builder = match *setting {
                Setting::Lines => builder.line_info(true),
                Setting::Release => builder.profile(Profile::Release),
                Setting::Report => builder.panic(Panic::Report),
                Setting::FastDivision => builder.fast_div(true),
                Setting::Cap(registers) => builder.max_registers(registers),
                _ => builder,
            };
        }
        let (source, settings) = (compile::Source::Builder(builder.into()), &Settings::default());
        let module = Job { source, settings, arch: self.gpu.arch(), toolkit, kernels: &[] }.module();
        let module = module.map_err(|error| Error::Rust(shadow.restore(&error.to_string())))?;
        if let Ok(bytes) = fs::read(shadow.of(&versions)) {
            self.versions.get_or_init(|| bytes);
        }
        Ok(match module.code {
            Code::Ptx(ptx) => Code::Ptx(shadow.restore(&ptx).into()),
            code => code,
        })
    }
}

impl Subject for Crate {
    fn gpu(&self) -> &Gpu {
        &self.gpu
    }

    fn notes(&self) -> Vec<String> {
        self.notes.clone()
    }

    fn folder(&self) -> &Path {
        &self.workspace.folder
    }

    fn build(&self, variant: &Variant, toolkit: &Toolkit) -> Result<Built, Error> {
        let (source, kernels) =
            (compile::Source::Code(self.compile(variant, toolkit)?), &Vec::from_iter(variant.only.as_deref()));
        Ok(Job { source, settings: &Settings::default(), arch: self.gpu.arch(), toolkit, kernels }.assembled()?)
    }

    fn width(&self) -> usize {
        1
    }

    fn release(&self) -> Option<Lever> {
        let release = Lever::new(
            Kind::Release,
            "build with `Profile::Release`, which has no debug assertions or overflow checks",
        );
        let release = release.setting(Setting::Release).with_effect(Effect::DropsCheck);
        self.record.as_ref().is_some_and(Record::is_debug).then_some(release)
    }

    fn owns(&self, path: &Path) -> bool {
        self.crates.iter().any(|it| path.starts_with(&it.folder))
    }

    fn levers(&self, limits: &[(Kind, Setting)], survey: &Built, kernel: &Kernel) -> Levers {
        let reach = Reach::new(&survey.ptx, &kernel.symbol, self.folder());
        let mut levers = Levers::default();
        for (path, lines) in &reach.files {
            let homes = self.crates.iter().filter(|it| path.starts_with(&it.folder));
            let Some(home) = homes.max_by_key(|it| &it.folder) else { continue };
            let (device, known) = (home.device(), levers.savers.len());
            let name = device.as_ref().unwrap_or(&self.device);
            let source = Source::read(path).map_err(|error| error.to_string());
            if let Err(error) = source.and_then(|source| levers::add(&mut levers, &source, lines, limits, name)) {
                levers.notes.push(format!("{} was not searched: {error}", super::edit::shown(path).display()));
            }
            for lever in levers.savers[known..].iter_mut().filter(|it| it.kind == Kind::Unroll && device.is_none()) {
                lever.what += &format!(", from a new dependency on `{name}`,");
                lever.edits.extend(home.depend_as(&self.crates[0], &self.workspace));
            }
        }
        let callees = levers.savers.extract_if(.., |lever| lever.kind == Kind::NoInline).collect();
        levers.savers.extend(super::lever::heaviest_callees(callees));
        let report =
            Lever::new(Kind::Panic, "build with `Panic::Report`").setting(Setting::Report).weighing(usize::MAX);
        let prints = self.record.as_ref().is_some_and(Record::prints_panics);
        levers.savers.extend(prints.then(|| report.with_effect(Effect::DropsOutput)));
        let fast = Lever::new(Kind::Division, "build with `fast_div(true)`").setting(Setting::FastDivision);
        levers.savers.extend(reach.has(Cause::DivisionF32).then(|| fast.with_effect(Effect::ChangesRounding)));
        levers.last_resort = super::lever::cap(limits).map(|cap| {
            let what =
                format!("build with `max_registers({cap})`, which caps every kernel that has no limit of its own");
            Lever::new(Kind::Cap, what).setting(Setting::Cap(cap))
        });
        levers
    }
}

/// The root of the workspace that the crate in `folder` is in.
fn workspace(folder: &Path) -> Result<PathBuf, Error> {
    let manifest = cargo(folder, &["locate-project", "--workspace", "--message-format=plain"])?;
    Ok(Path::new(manifest.trim_end()).with_file_name("").canonicalize()?)
}

/// What Cargo prints in `folder`.
fn cargo(folder: &Path, arguments: &[&str]) -> Result<String, Error> {
    let mut cargo = Command::new(env::var_os("CARGO").unwrap_or_else(|| "cargo".into()));
    let output = cargo.current_dir(folder).args(arguments).output();
    let output =
        output.map_err(|error| Error::Input(format!("a kernel crate needs Cargo, which did not start: {error}")))?;
    if !output.status.success() {
        return Err(Error::Rust(
            String::from_utf8_lossy(&output.stderr).trim().trim_start_matches("error: ").to_owned(),
        ));
    }
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}
