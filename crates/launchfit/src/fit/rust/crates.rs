//! A kernel crate, and the user's other crates that it is made of.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use toml::{Table, Value};

use crate::fit::Error;
use crate::fit::edit::{Edit, Source};

pub(super) const MANIFEST: &str = "Cargo.toml";
/// The packages that have `no_unroll!`.
const DEVICE: [&str; 3] = ["cuda_std", "launchfit-cuda-std", "launchfit-device"];

pub(super) struct Manifest {
    /// With no links in it.
    pub folder: PathBuf,
    source: Arc<Source>,
    table: Table,
}

impl Manifest {
    pub fn read(folder: &Path) -> Result<Self, Error> {
        let source = Source::read(&folder.join(MANIFEST))?;
        let table = source.text.parse::<Table>();
        let table = table.map_err(|error| Error::Input(format!("its {MANIFEST}: {}", error.message())))?;
        Ok(Self { folder: folder.canonicalize()?, source, table })
    }

    fn dependencies(&self) -> impl Iterator<Item = (&String, &Value)> {
        let targets = self.table.get("target").and_then(Value::as_table).into_iter().flat_map(Table::values);
        let tables = targets.filter_map(Value::as_table).chain([&self.table]);
        tables.filter_map(|table| table.get("dependencies")?.as_table()).flatten()
    }

    /// Its dependency on rust-cuda's interface, or else on `launchfit-device`.
    fn device_entry(&self) -> Option<(&String, &Value)> {
        DEVICE.into_iter().find_map(|wanted| self.dependencies().find(|entry| is_on(*entry, wanted)))
    }

    /// What its code calls that crate.
    pub fn device(&self) -> Option<String> {
        self.device_entry().map(|(name, _)| name.replace('-', "_"))
    }

    /// The entry that a dependency stands for, and the folder that its path starts from.
    fn inherited<'a>(&'a self, (name, entry): (&String, &'a Value), root: &'a Self) -> (&'a Value, &'a Path) {
        let shared = entry.get("workspace").and_then(|_| root.table.get("workspace")?.get("dependencies")?.get(name));
        shared.map_or((entry, &self.folder), |entry| (entry, &root.folder))
    }

    /// This crate, then those that relative paths lead to from it. An absolute path would lead out of the shadow.
    pub fn with_neighbours(self, root: &Self) -> Vec<Self> {
        let (mut all, mut next) = (vec![self], 0);
        while let Some(manifest) = all.get(next) {
            let folder = |dependency: (&String, &Value)| {
                let (entry, start) = manifest.inherited(dependency, root);
                let path = Path::new(entry.get("path")?.as_str()?);
                let is_ours = DEVICE.iter().any(|device| is_on((dependency.0, entry), device));
                (path.is_relative() && !is_ours).then(|| Self::read(&start.join(path)).ok())?
            };
            for found in manifest.dependencies().filter_map(folder).collect::<Vec<_>>() {
                if all.iter().all(|known| known.folder != found.folder) {
                    all.push(found);
                }
            }
            next += 1;
        }
        all
    }

    /// The edit that gives this crate the dependency on the device crate that `kernels` has.
    pub fn depend_as(&self, kernels: &Self, root: &Self) -> Option<Edit> {
        let (name, own) = kernels.device_entry()?;
        let inherits = own.get("workspace").is_some() && self.folder.starts_with(&root.folder);
        let (entry, start) = if inherits { (own, &*self.folder) } else { kernels.inherited((name, own), root) };
        let mut entry = entry.clone();
        if let Some(Value::String(path)) = entry.get_mut("path")
            && Path::new(path).is_relative()
        {
            *path = pathdiff::diff_paths(start.join(&path).canonicalize().ok()?, &self.folder)?.to_str()?.to_owned();
        }
        let (text, ending) = (&self.source.text, self.source.line_ending(0));
        let (heading, line) = (format!("[dependencies]{ending}"), format!("{name} = {entry}{ending}"));
        let (at, new) = match text.find(&heading) {
            Some(at) => (at + heading.len(), line),
            None => (text.len(), format!("{ending}{heading}{line}")),
        };
        Some(self.source.replace(at..at, new))
    }
}

pub(super) fn is_on((name, entry): (&String, &Value), package: &str) -> bool {
    name == package || entry.get("package").and_then(Value::as_str) == Some(package)
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;
    use crate::fit::edit::pulled;
    use crate::fit::lever::{Kind, Lever};

    #[test]
    fn follows_relative_paths_and_passes_the_device_crate_on() {
        let top = tempfile::tempdir().unwrap();
        let write = |folder: &str, text: &str| {
            fs::create_dir_all(top.path().join(folder)).unwrap();
            fs::write(top.path().join(folder).join(MANIFEST), text).unwrap();
            Manifest::read(&top.path().join(folder)).unwrap()
        };
        let root = write("", "workspace.dependencies.maths.path = 'libs/maths'");
        write("device", "");
        write("libs/maths", "[dependencies]\nbits.path = '../bits'\n");
        write("libs/bits", "[package]\n");
        let kernels = write("gpu", "[dependencies]\nmaths.workspace = true\nlaunchfit-device.path = '../device'");

        let crates = kernels.with_neighbours(&root);
        let edited = |other: &Manifest| {
            let edits = Vec::from_iter(other.depend_as(&crates[0], &root));
            let lever = Lever { edits, ..Lever::new(Kind::Unroll, "") };
            pulled(&[lever.clone(), lever])
        };
        let line = "[dependencies]\nlaunchfit-device = { path = \"../../device\" }\n";
        let expected = [format!("{line}bits.path = '../bits'\n"), format!("[package]\n\n{line}")];
        assert_eq!(Vec::from_iter(crates[1..].iter().map(edited)), expected);
    }
}
