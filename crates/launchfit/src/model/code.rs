//! Which code a GPU would load.

use std::collections::HashMap;

use crate::{Arch, Kernel};

/// Of each kernel, the entries that a GPU of this architecture would run: those for the newest architecture that is no
/// newer, or failing that for the oldest. Entries of unknown architecture stay.
pub fn built_for(mut kernels: Vec<Kernel>, gpu: Arch) -> Vec<Kernel> {
    let distance = |arch: Arch| {
        let number = |arch: Arch| i32::from(arch.major()) * 10 + i32::from(arch.minor());
        let newer_by = number(arch) - number(gpu);
        (newer_by > 0, newer_by.abs())
    };
    let mut nearest = HashMap::new();
    for kernel in &kernels {
        if let Some(distance) = kernel.arch.map(distance) {
            let best = nearest.entry(kernel.symbol.clone()).or_insert(distance);
            *best = distance.min(*best);
        }
    }
    kernels.retain(|kernel| kernel.arch.is_none_or(|arch| nearest[&kernel.symbol] == distance(arch)));
    kernels
}

/// A warning, if the GPU with this name and architecture cannot run the machine code of one of `kernels`.
pub fn cannot_run<'a>(kernels: impl IntoIterator<Item = &'a Kernel>, name: &str, gpu: Arch) -> Option<String> {
    let mut archs = kernels.into_iter().filter_map(|kernel| kernel.arch);
    let arch = archs.find(|arch| !arch.runs_on(gpu))?;
    let unless = match arch.compiles_for(gpu) {
        true => ", unless the build also has its PTX",
        false => " at all",
    };
    Some(format!("{name} cannot run code for {arch}{unless}"))
}
