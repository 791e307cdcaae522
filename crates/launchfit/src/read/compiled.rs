//! The kernels of a file's images: those of every cubin.

use std::collections::{BTreeSet, HashMap, HashSet};

use rayon::prelude::*;

use super::binary::cubin::{self, Cubin};
use super::{Error, Image, ImageKind, Note, Reading, limits, linked};
use crate::model::kernel::demangle;
use crate::ptx::Module;
use crate::{Arch, Kernel, Release};

/// How much is decompressed at once, however many threads there are.
const BATCH_BYTES: u64 = 128 << 20;

/// What the cubins of a file say.
pub(crate) struct Cubins {
    pub reading: Reading,
    /// The versions of their compilers.
    pub compilers: BTreeSet<String>,
    /// The modules of which the device linker has kept no kernel.
    pub unused: HashSet<usize>,
}

/// `on_read` is told of each cubin.
pub(crate) fn read(images: &[Image<'_>], on_read: &dyn Fn(&Image<'_>)) -> Result<Cubins, Error> {
    let mut reading = Reading::default();
    let mut compilers = BTreeSet::new();

    let mut cubins = cubins(images, on_read)?;
    mark_hidden_calls(images, &mut cubins);
    mark_ptx(images, &mut cubins);
    let unused = linked::merge(images, &mut cubins);
    for (_, cubin) in cubins.into_iter().filter(|(_, cubin)| !cubin.kernels.is_empty()) {
        reading.notes.extend(cubin.is_unlinked.then_some(Note::Unlinked));
        compilers.extend(cubin.compiler);
        reading.kernels.extend(cubin.kernels);
    }
    name(&mut reading.kernels);
    Ok(Cubins { reading, compilers, unused })
}

/// Calls `read` on each image in parallel, with a bound on the memory that they take together.
pub(crate) fn each<'b, 'a, T: Send>(
    mut images: &[&'b Image<'a>],
    read: impl Fn(&'b Image<'a>) -> T + Sync,
) -> impl Iterator<Item = T> {
    let batches = std::iter::from_fn(move || {
        let mut bytes = 0_u64;
        let fitting = images.iter().take_while(|image| {
            bytes = bytes.saturating_add(image.unpacked_bytes());
            bytes <= BATCH_BYTES
        });
        let batch = images.split_off(..fitting.count().max(1))?;
        Some(batch.par_iter().map(|image| read(image)).collect::<Vec<_>>())
    });
    batches.flatten()
}

/// Every cubin, with the number of its module.
fn cubins(images: &[Image<'_>], on_read: &dyn Fn(&Image<'_>)) -> Result<Vec<(usize, Cubin)>, Error> {
    let images: Vec<_> = images.iter().filter(|image| image.kind == ImageKind::Cubin).collect();
    let read = |image: &Image<'_>| Ok((image.module, cubin::read(&image.bytes()?, image.arch)?));
    let mut kernels = 0;
    let counted = each(&images, read).zip(&images).map(|(result, image): (Result<(usize, Cubin), Error>, _)| {
        on_read(image);
        let (module, mut cubin) = result?;
        cubin.kernels.iter_mut().for_each(|kernel| kernel.is_zstd_compressed = image.is_zstd());
        kernels += cubin.kernels.len();
        limits::check("kernels", kernels, limits::KERNELS)?;
        Ok((module, cubin))
    });
    counted.collect()
}

/// Gives each kernel the target of the PTX that has it, and that most GPUs can use. A kernel that is missing from the
/// cubin for an architecture is missing from its PTX too.
fn mark_ptx(images: &[Image<'_>], cubins: &mut [(usize, Cubin)]) {
    let mut targets: HashMap<usize, Vec<(Arch, Option<Release>)>> = HashMap::new();
    for image in images.iter().filter(|image| image.kind == ImageKind::Ptx) {
        targets.entry(image.module).or_default().extend(image.arch.map(|arch| (arch, image.ptx_version)));
    }
    for module in cubins.chunk_by_mut(|one, next| one.0 == next.0) {
        let Some(targets) = targets.get(&module[0].0) else { continue };
        let kernels = || module.iter().flat_map(|(_, cubin)| &cubin.kernels);
        let built: HashSet<_> = kernels().map(|kernel| (kernel.symbol.as_str(), kernel.arch)).collect();
        let archs: HashSet<_> = built.iter().map(|&(_, arch)| arch).collect();
        let widest = |kernel: &Kernel| {
            let has =
                |&(arch, _): &(Arch, _)| !archs.contains(&Some(arch)) || built.contains(&(&kernel.symbol, Some(arch)));
            targets.iter().copied().filter(has).min_by_key(|&(arch, _)| (arch != arch.base(), arch))
        };
        let marks: Vec<_> = kernels().map(widest).collect();
        for (kernel, mark) in module.iter_mut().flat_map(|(_, cubin)| &mut cubin.kernels).zip(marks) {
            (kernel.ptx_arch, kernel.ptx_version) = (mark.map(|mark| mark.0), mark.and_then(|mark| mark.1));
        }
    }
}

/// A whole-program cubin does not record indirect calls, nor always recursion. The PTX beside it shows both.
fn mark_hidden_calls(images: &[Image<'_>], cubins: &mut [(usize, Cubin)]) {
    let hiding = cubins.iter().filter(|(_, cubin)| cubin.hides_calls);
    let mut modules: HashSet<usize> = hiding.map(|(module, _)| *module).collect();
    let is_witness = |image: &&Image<'_>| image.kind == ImageKind::Ptx && modules.remove(&image.module);
    let witnesses: Vec<_> = images.iter().filter(is_witness).collect();
    let unbounded = |image: &Image<'_>| {
        let kernels = Module::scan(&image.text().ok()?).ok()?.kernels();
        let unbounded = kernels.into_iter().filter(|kernel| kernel.stack_is_lower_bound);
        Some((image.module, unbounded.map(|kernel| kernel.symbol).collect()))
    };
    let unbounded: HashMap<usize, HashSet<String>> = each(&witnesses, unbounded).flatten().collect();
    for (module, cubin) in cubins {
        for kernel in &mut cubin.kernels {
            kernel.stack_is_lower_bound |=
                unbounded.get(module).is_some_and(|symbols| symbols.contains(&kernel.symbol));
        }
    }
}

/// Demangles each symbol once: most stand in a library once for every architecture.
fn name(kernels: &mut [Kernel]) {
    let symbols: HashSet<&str> = kernels.iter().map(|kernel| kernel.symbol.as_str()).collect();
    let named = symbols.into_par_iter().map(|symbol| (symbol.to_owned(), demangle(symbol)));
    let names: HashMap<String, String> = named.collect();
    for kernel in kernels {
        kernel.name.clone_from(&names[&kernel.symbol]);
    }
}
