//! The kernels of a step's module, whichever kind it is.

use anyhow::{Result, bail, ensure};
use launchfit::{Arch, Kernel, Loads};

use crate::assemble;
use crate::ladder::{Code, Step};

/// The kernels that `step` runs, in order, with what its module and a compiler's `log` say of each.
pub fn kernels(step: &Step, log: &str) -> Result<Vec<Kernel>> {
    let mut kernels = match &step.code {
        Code::Cubin(cubin) => {
            // An ELF header's machine is at byte 18, and CUDA's is 190.
            ensure!(
                cubin.get(18) == Some(&190),
                "it is a program or a library: `cuobjdump -xelf all` writes its cubins"
            );
            launchfit::load::bytes(cubin, None)?.kernels
        }
        _ => assemble::kernels(step, log)?,
    };
    kernels.retain(|kernel| step.kernel.as_ref().is_none_or(|symbol| *symbol == kernel.symbol));
    Ok(kernels)
}

/// Refuses a module that a GPU of `gpu` cannot load.
pub fn check_loadable(step: &Step, gpu: Arch) -> Result<()> {
    let refused = kernels(step, "")?.into_iter().find(|kernel| launchfit::loads(kernel, gpu) == Loads::Nothing);
    if let Some(own) = refused.and_then(|kernel| kernel.arch) {
        bail!("{} is built for {own}, which {gpu} cannot load", step.source);
    }
    Ok(())
}
