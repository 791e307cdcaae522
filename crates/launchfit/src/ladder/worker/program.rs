//! A step's module, with a launcher for each of its kernels.

use std::ptr;

use anyhow::{Context, Result};
use launchfit_launch::Launcher;

use super::device::Device;
use super::{Backend, CUmodule, Loaded};
use crate::ladder::{Shape, Step, plan, resources};
use crate::{Kernel, Launch, Verdict};

pub struct Program<B: Backend> {
    pub step: &'static Step,
    /// In the order in which they run. There is at least one.
    pub launchers: Vec<Launcher<'static, B::Library>>,
    /// What the compiler says of each.
    kernels: Vec<Kernel>,
    module: CUmodule,
}

/// A kernel, and how it is launched.
pub type Planned<'a, B> = (&'a Launcher<'static, <B as Backend>::Library>, Launch);

impl<B: Backend> Program<B> {
    pub fn load(device: &Device<B>, step: &'static Step) -> Result<Self> {
        let (module, assembly) = device.load(step)?;
        // A module stays loaded for as long as the worker lives.
        let owner = &*Box::leak(Box::new(module));
        let launcher = |kernel: &Kernel| Ok(Launcher::of_leaked(owner, &kernel.symbol)?.with_compiled(kernel));
        let kernels = resources::kernels(step, &assembly)?;
        let launchers: Vec<_> = kernels.iter().map(launcher).collect::<Result<_>>()?;
        let (function, mut module) =
            (launchers.first().context("the module has no kernel")?.raw_function(), ptr::null_mut());
        // SAFETY: the function's module is loaded.
        unsafe { call!(cuFuncGetModule(&mut module, function.cast())) }?;
        Ok(Self { step, launchers, kernels, module })
    }

    pub fn loaded(&self) -> Loaded<'static> {
        Loaded { step: self.step, module: self.module }
    }

    /// The model's verdict on each of `launches`. With no log of the assembly, a launcher does not take a kernel's register moves.
    pub fn verdicts(&self, launches: &[Planned<'_, B>]) -> Vec<Verdict> {
        let verdict = |((launcher, launch), compiled): (&Planned<'_, B>, &Kernel)| {
            let Verdict { mut kernel, gpu, launch, .. } = launcher.verdict(launch);
            kernel.register_moves.clone_from(&compiled.register_moves);
            crate::explain(&kernel, &gpu, &launch)
        };
        launches.iter().zip(&self.kernels).map(verdict).collect()
    }

    /// Each kernel with its launch on `len` items. The block is `block`, else the step's, else the occupancy API's.
    pub fn launches(&self, len: u64, block: Option<u32>) -> Result<Vec<Planned<'_, B>>> {
        let setup = &self.step.launch;
        let mut launches = Vec::new();
        for launcher in &self.launchers {
            let block = match block.map(Shape::from).or(setup.block) {
                Some(block) => block,
                // The occupancy API knows nothing of an opt-in that is yet to be made.
                None if setup.shared_opt_in => plan::block(self.step, &launcher.kernel(), launcher.gpu())?,
                None => {
                    let (shared_bytes, limit) = (setup.dynamic_shared_bytes as usize, setup.block_limit.unwrap_or(0));
                    let (function, mut grid, mut block) = (launcher.raw_function().cast(), 0, 0);
                    let limit = limit.try_into().unwrap_or(0);
                    // SAFETY: the function's module is loaded, and the call writes only what it is given.
                    unsafe {
                        call!(cuOccupancyMaxPotentialBlockSize(
                            &mut grid,
                            &mut block,
                            function,
                            None,
                            shared_bytes,
                            limit
                        ))
                    }?;
                    Shape::from(block as u32)
                }
            };
            let blocks_per_sm = launcher.blocks_per_sm(&plan::launch(self.step, len, block, 1))?;
            let sms = launcher.gpu().sms().context("the driver gave no SM count")?;
            launches.push((launcher, plan::launch(self.step, len, block, u64::from(blocks_per_sm * sms))));
        }
        Ok(launches)
    }
}
