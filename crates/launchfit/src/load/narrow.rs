//! Which of a build's code one GPU would load.

use std::collections::HashSet;

use super::pair::lasting_name;
use super::{Build, Entry};
use crate::model::code::{cannot_run, retain_built_for};
use crate::{Arch, Loads, loads};

/// Whether the path of the entry's file names its architecture, as `blur_sm80.cubin` and `sm_80/libblur.so` do. A package
/// with such files picks one for the GPU at hand. Any other file has to serve each GPU by itself.
pub(crate) fn is_variant(entry: &Entry) -> bool {
    let Some((path, arch)) = entry.module.as_deref().zip(entry.kernel.arch) else { return false };
    let number = arch.number().to_string();
    path.match_indices(&number).any(|(at, _)| {
        let (before, after) = (path[..at].to_lowercase(), &path[at + number.len()..]);
        // The 86 of `x86_64` and the 120 of `cuda120` are no architectures.
        let is_apart = !before.ends_with(|c: char| c.is_alphanumeric())
            || ["sm", "cc", "compute", "arch"].iter().any(|word| before.ends_with(word));
        is_apart && !after.starts_with(|c: char| c.is_ascii_digit())
    })
}

/// Keeps of each file what [`built_for`](crate::built_for) does. A variant for another GPU gives way to one for this.
pub(crate) fn retain_loaded(entries: &mut Vec<Entry>, gpu: Arch) {
    let mut rest = std::mem::take(entries).into_iter().peekable();
    while let Some(first) = rest.next() {
        let mut module = vec![first];
        while let Some(next) = rest.next_if(|next| next.module == module[0].module) {
            module.push(next);
        }
        retain_built_for(&mut module, |entry| &entry.kernel, gpu);
        entries.extend(module);
    }
    if entries.iter().any(is_variant) {
        let runs = |entry: &Entry| loads(&entry.kernel, gpu) == Loads::This;
        let running: HashSet<_> = entries.iter().filter(|entry| runs(entry)).map(lasting_name).collect();
        entries.retain(|entry| runs(entry) || !is_variant(entry) || !running.contains(&lasting_name(entry)));
    }
}

impl Build {
    /// Keeps of each file the code that `gpu` would load, or else what is nearest.
    #[doc(hidden)]
    pub fn keep_built_for(&mut self, gpu: Arch) {
        retain_loaded(&mut self.entries, gpu);
    }

    /// With only the code that `target` would load, if there is one, or else what is nearest, with a note.
    #[doc(hidden)]
    #[must_use]
    pub fn narrowed(mut self, target: Option<Arch>) -> Self {
        let Some(gpu) = target else { return self };
        self.keep_built_for(gpu);
        self.notes.extend(cannot_run(self.entries.iter().map(|entry| &entry.kernel), &gpu.to_string(), gpu));
        for Entry { kernel, .. } in &mut self.entries {
            kernel.arch.get_or_insert(gpu);
        }
        Self { target, ..self }
    }
}
