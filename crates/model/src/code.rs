//! Which code a GPU would load.

use std::cmp::Reverse;
use std::collections::HashMap;

use serde::{Deserialize, Serialize};

use crate::{Arch, Kernel};

/// The form in which an input has a kernel.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Code {
    /// Machine code.
    Cubin,
    /// PTX, which the driver compiles for the GPU at hand.
    Ptx,
    /// What a driver or a profiler saw on one GPU. The program may have other code for others.
    Running,
}

impl Code {
    /// How much the driver of `gpu` wants such code for `arch`: any cubin before PTX, then the newest. `None` if it
    /// cannot use it.
    #[doc(hidden)]
    pub fn preference(self, arch: Arch, gpu: Arch) -> Option<(bool, Arch, bool)> {
        let is_usable = if self == Self::Ptx { arch.compiles_for(gpu) } else { arch.runs_on(gpu) };
        is_usable.then_some((self != Self::Ptx, arch.base(), arch.is_specific()))
    }
}

/// What a GPU makes of one build of a kernel.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Loads {
    /// There is neither machine code nor PTX for it.
    Nothing,
    /// It cannot run this machine code, and the input does not say what else the program has.
    Unknown,
    /// It compiles the PTX, to figures that may differ from these.
    Ptx,
    /// It runs the code that the figures are for.
    This,
}

/// What a GPU of this architecture would load of `kernel`.
pub fn loads(kernel: &Kernel, gpu: Arch) -> Loads {
    let usable = |code: Code, arch: Option<Arch>| arch.and_then(|arch| code.preference(arch, gpu)).is_some();
    match kernel.code {
        _ if kernel.arch.is_none_or(|arch| arch.base() == gpu.base()) => Loads::This,
        None | Some(Code::Cubin) if usable(Code::Cubin, kernel.arch) => Loads::This,
        None if usable(Code::Ptx, kernel.arch) => Loads::Unknown,
        Some(Code::Running) => Loads::Unknown,
        _ if usable(Code::Ptx, kernel.ptx_arch) => Loads::Ptx,
        _ => Loads::Nothing,
    }
}

/// Of each kernel, the entries that a GPU of this architecture would load. Failing that, those for the newest
/// architecture that is no newer, or else for the oldest. Entries of unknown architecture stay.
pub fn built_for(mut kernels: Vec<Kernel>, gpu: Arch) -> Vec<Kernel> {
    retain_built_for(&mut kernels, |kernel| kernel, gpu);
    kernels
}

/// How near `kernel` is to what `gpu` would load: the highest of a kernel's builds is the one.
pub fn rank(kernel: &Kernel, gpu: Arch) -> Option<impl Ord + Copy + use<>> {
    let arch = kernel.arch?;
    let preference = kernel.code.unwrap_or(Code::Cubin).preference(arch, gpu);
    let distance = (arch.base() > gpu.base(), arch.number().abs_diff(gpu.number()));
    Some((loads(kernel, gpu), preference, Reverse(distance)))
}

/// [`built_for`], for anything that holds a kernel.
pub fn retain_built_for<T>(items: &mut Vec<T>, kernel: impl Fn(&T) -> &Kernel, gpu: Arch) {
    let rank = |kernel: &Kernel| rank(kernel, gpu);
    let mut best = HashMap::new();
    for kernel in items.iter().map(&kernel) {
        let best = best.entry(&kernel.symbol).or_default();
        *best = rank(kernel).max(*best);
    }
    let is_best = |kernel: &Kernel| kernel.arch.is_none() || rank(kernel) == best[&kernel.symbol];
    let mut keep = items.iter().map(&kernel).map(is_best).collect::<Vec<_>>().into_iter();
    items.retain(|_| keep.next().unwrap_or(true));
}

/// A warning, if the GPU with this name and architecture cannot run the machine code of one of `kernels`.
pub fn cannot_run<'a>(kernels: impl IntoIterator<Item = &'a Kernel>, name: &str, gpu: Arch) -> Option<String> {
    kernels.into_iter().find_map(|kernel| {
        let arch = kernel.arch?;
        let rest = match (loads(kernel, gpu), kernel.code, kernel.ptx_arch) {
            (Loads::This, ..) => return None,
            (_, Some(Code::Running), _) => return Some(format!("the figures were taken on {arch}, not on {name}")),
            (Loads::Ptx, ..) => ", and compiles the PTX instead".to_owned(),
            (Loads::Unknown, ..) => ", unless the build also has its PTX".to_owned(),
            (_, None, _) => " at all".to_owned(),
            (_, _, Some(ptx)) => format!(", nor compile the PTX, which is for {ptx}"),
            (_, _, None) => ", and there is no PTX".to_owned(),
        };
        Some(format!("{name} cannot run code for {arch}{rest}"))
    })
}
