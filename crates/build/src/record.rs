//! The settings that a build script gave its builder, kept so that `launchfit fit` can build the module the same way.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::time::SystemTime;
use std::{env, fs};

use serde::{Deserialize, Serialize};

use crate::job::Job;
use crate::options::Compile;
use crate::single_file::Program;
use crate::{Error, Profile, PtxBuilder, cache};

/// Within the target directory.
const FOLDER: &str = "launchfit-build/settings";

/// One module, as its build script last built it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Record {
    /// The kernel crate's folder, or the file of kernels.
    pub source: PathBuf,
    /// The folder of the package whose script built it.
    pub package: PathBuf,
    /// The module's name.
    pub name: String,
    compile: Compile,
    /// The job, as on a command line.
    job: Vec<String>,
    program: Option<Program>,
}

impl Record {
    /// Replaces the record of this module. `out_dir` is the build script's.
    pub(crate) fn write(
        builder: &PtxBuilder,
        source: &Path,
        name: &str,
        program: Option<&Program>,
        out_dir: &Path,
    ) -> Result<(), Error> {
        let package = env::var_os("CARGO_MANIFEST_DIR").and_then(|dir| Path::new(&dir).canonicalize().ok());
        let (Some(package), Some(target)) = (package, cache::target_dir(out_dir)) else { return Ok(()) };
        let folder = target.join(FOLDER);
        let path = folder.join(format!("{:016x}.json", cache::hash((source, &package, name))));
        // A path that is not UTF-8 cannot be recorded, which is no reason to fail the build.
        let Ok(json) = serde_json::to_vec(&Self::new(builder, source, package, name, program)) else { return Ok(()) };
        fs::create_dir_all(&folder).and_then(|()| fs::write(&path, json)).map_err(Error::io("write", &path))
    }

    fn new(builder: &PtxBuilder, source: &Path, package: PathBuf, name: &str, program: Option<&Program>) -> Self {
        // Another build must not write over the user's copies of the IR.
        let job = Job { ir: Vec::new(), bitcode: None, ..builder.job.clone() };
        let job = job.to_arguments().iter().map(|word| word.to_string_lossy().into_owned()).collect();
        let (compile, program) = (builder.compile.clone(), program.cloned());
        Self { source: source.to_owned(), package, name: name.to_owned(), compile, job, program }
    }

    /// The records in a target directory that this version can follow, each with the time of its build.
    pub fn all(target: &Path) -> Vec<(Self, SystemTime)> {
        let entries = |dir: &Path| fs::read_dir(dir).into_iter().flatten().flatten().map(|entry| entry.path());
        let read = |path: PathBuf| {
            let record: Self = serde_json::from_slice(&fs::read(&path).ok()?).ok()?;
            record.job().and(Some((record, path.metadata().ok()?.modified().ok()?)))
        };
        // With `--target`, all is one folder further down.
        let tops = entries(target).chain([target.to_owned()]);
        tops.flat_map(|top| entries(&top.join(FOLDER))).filter_map(read).collect()
    }

    fn job(&self) -> Option<Job> {
        Job::from_arguments(&Vec::from_iter(self.job.iter().map(OsString::from)))
    }

    /// A builder with these settings, for the source and the package at the places that `moved` gives.
    pub fn builder(&self, moved: impl Fn(&Path) -> PathBuf) -> PtxBuilder {
        let mut builder = PtxBuilder::new(moved(&self.source));
        (builder.compile, builder.job) = (self.compile.clone(), self.job().unwrap_or_default());
        builder.program = self.program.clone();
        builder.program.iter_mut().for_each(|program| program.package = program.package.as_deref().map(&moved));
        builder
    }

    /// Whether both give the same module.
    pub fn is_like(&self, other: &Self) -> bool {
        (&self.compile, &self.job, &self.program) == (&other.compile, &other.job, &other.program)
    }

    /// The architecture that it is built for, such as `sm_75`.
    pub fn arch(&self) -> String {
        self.job().unwrap_or_default().arch
    }

    /// Its `cfg`s, each as its key and its value.
    pub fn cfgs(&self) -> &[(String, String)] {
        &self.compile.cfgs
    }

    /// Whether rustc or LLVM is told not to optimise it.
    pub fn is_debug(&self) -> bool {
        self.compile.profile == Profile::Debug || self.job().is_some_and(|job| !job.optimise)
    }

    /// Whether its panics print.
    pub fn prints_panics(&self) -> bool {
        self.job().is_some_and(|job| job.panic_prints)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Panic;

    #[test]
    fn a_record_gives_the_same_builder() {
        let builder = PtxBuilder::new("/k").arch("sm_80").panic(Panic::Message).cfg("tile", "16").max_registers(40);
        let target = tempfile::tempdir().unwrap();
        let folder = target.path().join("some-triple").join(FOLDER);
        fs::create_dir_all(&folder).unwrap();
        let record = Record::new(&builder, Path::new("/k"), "/app".into(), "k", None);
        fs::write(folder.join("a.json"), serde_json::to_vec(&record).unwrap()).unwrap();
        fs::write(folder.join("cut.json"), "{").unwrap();

        let [(found, _)] = &Record::all(target.path())[..] else { panic!("there is one whole record") };
        assert_eq!(format!("{:?}", found.builder(Path::to_owned)), format!("{builder:?}"));
        assert!(found.prints_panics() && !found.is_debug() && found.arch() == "sm_80");
    }
}
