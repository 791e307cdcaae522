//! Separately compiled code, which a file can hold both before and after device linking.

use std::collections::{BTreeMap, HashMap, HashSet};

use super::binary::cubin::Cubin;
use super::{Image, ImageKind};
use crate::Arch;

/// Drops each kernel that is also there in its linked form, which is the one that is launched, and gives that the PTX
/// that the driver would link for another GPU. Each cubin comes with the number of its module.
///
/// It returns the modules that went into a link, and of which the linker kept no kernel.
pub(super) fn merge(images: &[Image<'_>], cubins: &mut [(usize, Cubin)]) -> HashSet<usize> {
    let inputs: HashSet<_> = images.iter().filter(|image| image.is_link_input).map(|image| image.module).collect();
    let (unlinked, mut linked): (Vec<_>, Vec<_>) = cubins.iter_mut().partition(|(_, cubin)| cubin.is_unlinked);
    if unlinked.is_empty() {
        return HashSet::new();
    }
    let results = linked.iter().flat_map(|(_, cubin)| &cubin.kernels);
    let results: HashSet<_> = results.map(|kernel| (kernel.symbol.clone(), kernel.arch)).collect();
    let of_all = common_ptx(images, &results.iter().map(|&(_, arch)| arch).collect());
    let (mut ptx, mut used) = (HashMap::new(), HashSet::new());
    let modules: Vec<_> = unlinked.iter().map(|(module, _)| *module).filter(|module| inputs.contains(module)).collect();
    for (module, cubin) in unlinked {
        cubin.kernels.retain(|kernel| {
            let key = (kernel.symbol.clone(), kernel.arch);
            let is_linked = results.contains(&key);
            if is_linked {
                // What it calls may be in any of the modules.
                let needs_others = kernel.registers_are_lower_bound && inputs.contains(module);
                let arch = if needs_others {
                    kernel.ptx_arch.zip(of_all).map(|(own, all)| own.max(all))
                } else {
                    kernel.ptx_arch
                };
                ptx.insert(key, (arch, arch.and(kernel.ptx_version)));
                used.insert(*module);
            }
            !is_linked && !inputs.contains(module)
        });
    }
    for kernel in linked.iter_mut().flat_map(|(_, cubin)| &mut cubin.kernels).filter(|kernel| kernel.ptx_arch.is_none())
    {
        (kernel.ptx_arch, kernel.ptx_version) =
            ptx.get(&(kernel.symbol.clone(), kernel.arch)).copied().unwrap_or_default();
    }
    modules.into_iter().filter(|module| !used.contains(module)).collect()
}

/// The oldest target for which every input of the link has PTX. An input with machine code for more than the `linked`
/// architectures is a library for all GPUs, as the device runtime is, and does not count.
fn common_ptx(images: &[Image<'_>], linked: &HashSet<Option<Arch>>) -> Option<Arch> {
    let mut modules: BTreeMap<_, Vec<_>> = BTreeMap::new();
    images
        .iter()
        .filter(|image| image.is_link_input)
        .for_each(|image| modules.entry(image.module).or_default().push(image));
    let is_library = |module: &Vec<&Image<'_>>| {
        module.iter().any(|image| image.kind == ImageKind::Cubin && !linked.contains(&image.arch))
    };
    let oldest = |module: Vec<&Image<'_>>| {
        module.iter().filter(|image| image.kind == ImageKind::Ptx).filter_map(|image| image.arch).min()
    };
    modules
        .into_values()
        .filter(|module| !is_library(module))
        .map(oldest)
        .collect::<Option<Vec<_>>>()?
        .into_iter()
        .max()
}
