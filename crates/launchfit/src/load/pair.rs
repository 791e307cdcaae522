//! Decides which kernel of one build is which kernel of another.

use std::collections::HashMap;
use std::hash::Hash;

use super::{Build, Entry, Id, is_library};
use crate::model::kernel::demangle;
use crate::model::select::{without_parameters, without_releases};

/// Indices into the two builds.
pub(crate) struct Pairing {
    pub matched: Vec<(usize, usize)>,
    pub removed: Vec<usize>,
    pub added: Vec<usize>,
}

/// Pairs entries by the strictest key that they share.
///
/// A Rust symbol's hash changes from build to build and its name does not. Instances of one generic function may share
/// a name: those with equal resources are paired first, and the rest from the smallest to the largest.
pub(crate) fn pair(old: &Build, new: &Build) -> Pairing {
    // For one GPU, the code that it loads is the same kernel whatever architecture that was compiled for.
    let is_for_one_gpu = old.target.is_some() && old.target == new.target;
    let (old, new) = (&old.entries[..], &new.entries[..]);
    let by_size = |entries: &[Entry]| {
        let mut indices: Vec<_> = (0..entries.len()).collect();
        indices.sort_by_key(|&index| resources(&entries[index]));
        indices
    };
    let mut pairing = Pairing { matched: Vec::new(), removed: by_size(old), added: by_size(new) };
    let builds = (old, new);
    pairing.pass(builds, |entry| Some((&entry.module, &entry.kernel.symbol, entry.kernel.arch, resources(entry))));
    pairing.pass(builds, |entry| {
        Some((&entry.module, &entry.kernel.symbol, entry.kernel.arch))
            .filter(|_| entry.kernel.symbol != entry.kernel.name)
    });
    pairing.pass(builds, |entry| Some((&entry.module, name(entry), resources(entry))));
    pairing.pass(builds, |entry| Some((&entry.module, name(entry))));

    if pairing.removed.is_empty() || pairing.added.is_empty() {
        return pairing;
    }
    let arch = |entry: &Entry| entry.kernel.arch.filter(|_| !is_for_one_gpu);
    pairing.pass(builds, |entry| Some((kin(entry), arch(entry), resources(entry))));
    pairing.pass(builds, |entry| Some((kin(entry), arch(entry))));

    // A kernel that has moved to another file is still itself, if no other has its name.
    let anywhere = |entry: &Entry| (lasting_name(entry), arch(entry));
    let mut uses: HashMap<_, usize> = HashMap::new();
    for entry in old.iter().chain(new) {
        *uses.entry(anywhere(entry)).or_default() += 1;
    }
    pairing.pass(builds, |entry| Some(anywhere(entry)).filter(|name| uses[name] == 2));

    // So is one whose parameters have changed.
    pairing.pass(builds, |entry| {
        let (module, name) = kin(entry);
        Some((module, without_parameters(&name).to_owned(), arch(entry)))
    });
    pairing
}

/// What a kernel keeps from build to build and from one architecture to another: its file and its name, without hashes.
pub(crate) fn kin(entry: &Entry) -> (Option<String>, String) {
    // Triton and Inductor name folders and files by hashes, in hexadecimal, base 32 or base 64.
    let is_hash = |part: &str| {
        let stem = part.split('.').next().unwrap_or(part);
        let is_code = stem.bytes().all(|byte| byte.is_ascii_alphanumeric());
        let is_base_64 = stem.len() == 43 && stem.contains(|c: char| c.is_ascii_uppercase());
        stem.len() >= 26 && is_code || is_base_64
    };
    let lasting = |path: &String| {
        let parts = path.split('/').filter(|part| !is_hash(part));
        parts.map(without_version).collect::<Vec<_>>().join("/")
    };
    (entry.module.as_ref().map(lasting), lasting_name(entry))
}

/// The name of a package or a library also holds its version, or that of Python.
fn without_version(file: &str) -> String {
    let fields: Vec<_> = file.split('-').collect();
    match &fields[..] {
        [name, _version, tags @ ..] if file.ends_with(".whl") => format!("{name}-{}", tags.join("-")),
        [name @ .., _version, _build] if file.ends_with(".conda") || file.ends_with(".tar.bz2") => name.join("-"),
        _ => file.split_once('.').filter(|_| is_library(file.as_ref())).map_or(file, |cut| cut.0).to_owned(),
    }
}

/// nvcc names what is local to a file after the file's path. Older baselines hold such names still mangled.
pub(crate) fn lasting_name(entry: &Entry) -> String {
    let name = without_releases(&demangle(&entry.kernel.name));
    let mut parts = name.split("_INTERNAL_");
    let first = parts.next();
    let rest = parts.map(|part| part.trim_start_matches(|c: char| c.is_ascii_alphanumeric() || c == '_'));
    first.into_iter().chain(rest).collect()
}

fn name(entry: &Entry) -> (&str, Option<crate::Arch>) {
    (&entry.kernel.name, entry.kernel.arch)
}

pub(crate) fn resources(entry: &Entry) -> [Option<u64>; 5] {
    super::Measure::ALL.map(|measure| measure.of(&entry.kernel))
}

/// The sorted ids of some entries.
pub(crate) fn ids(entries: &[Entry], indices: &[usize]) -> Vec<Id> {
    let mut ids: Vec<_> = indices.iter().map(|&index| entries[index].id()).collect();
    ids.sort();
    ids
}

impl Pairing {
    /// Pairs, in order, the unpaired entries that have equal keys.
    fn pass<'a, K: Hash + Eq>(&mut self, (old, new): (&'a [Entry], &'a [Entry]), key: impl Fn(&'a Entry) -> Option<K>) {
        let mut waiting: HashMap<K, Vec<usize>> = HashMap::new();
        for &index in self.added.iter().rev() {
            if let Some(key) = key(&new[index]) {
                waiting.entry(key).or_default().push(index);
            }
        }
        let mut taken = vec![false; new.len()];
        self.removed.retain(|&index| {
            let partner = key(&old[index]).and_then(|key| waiting.get_mut(&key)?.pop());
            if let Some(partner) = partner {
                self.matched.push((index, partner));
                taken[partner] = true;
            }
            partner.is_none()
        });
        self.added.retain(|&index| !taken[index]);
    }
}
