//! Decides which kernel of one build is which kernel of another.

use std::collections::HashMap;
use std::hash::Hash;

use super::{Entry, Id};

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
pub(crate) fn pair(old: &[Entry], new: &[Entry]) -> Pairing {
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

    // A kernel that has moved to another file is still itself, if no other has its name.
    let mut uses: HashMap<_, usize> = HashMap::new();
    for entry in old.iter().chain(new) {
        *uses.entry(name(entry)).or_default() += 1;
    }
    pairing.pass(builds, |entry| Some(name(entry)).filter(|name| uses[name] == 2));
    pairing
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
