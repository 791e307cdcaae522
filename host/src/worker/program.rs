//! A step's module, with a launcher for each of its kernels.

use anyhow::{Context, Result};
use cust::module::Module;
use launchfit::{Kernel, Launch};
use launchfit_launch::Launcher;
use launchfit_suite::ladder::{Shape, Step};
use launchfit_suite::{plan, resources};

use crate::compiler::Compiler;

pub struct Program {
    pub step: &'static Step,
    /// In the order in which they run.
    pub launchers: Vec<Launcher<'static>>,
}

impl Program {
    pub fn load(compiler: &Compiler, step: &'static Step) -> Result<Self> {
        let (module, log) = compiler.load(step)?;
        // A module stays loaded for as long as the worker lives.
        let module: &Module = Box::leak(Box::new(module));
        let launcher = |kernel: &Kernel| Ok(Launcher::new(module, &kernel.symbol)?.with_compiled(kernel));
        Ok(Self { step, launchers: resources::kernels(step, &log)?.iter().map(launcher).collect::<Result<_>>()? })
    }

    /// Each kernel with its launch on `len` items. The block is `block`, else the step's, else the occupancy API's.
    pub fn launches(&self, len: u64, block: Option<u32>) -> Result<Vec<(&Launcher<'static>, Launch)>> {
        let setup = &self.step.launch;
        let mut launches = Vec::new();
        for launcher in &self.launchers {
            let block = match block.map(Shape::from).or(setup.block) {
                Some(block) => block,
                // The occupancy API knows nothing of an opt-in that is yet to be made.
                None if setup.shared_opt_in => plan::block(self.step, &launcher.kernel(), launcher.gpu())?,
                None => {
                    let (shared_bytes, limit) = (setup.dynamic_shared_bytes as usize, setup.block_limit.unwrap_or(0));
                    launcher.function().suggested_launch_configuration(shared_bytes, limit.into())?.1.into()
                }
            };
            let blocks_per_sm = launcher.blocks_per_sm(&plan::launch(self.step, len, block, 1))?;
            let sms = launcher.gpu().sms().context("the driver gave no SM count")?;
            launches.push((launcher, plan::launch(self.step, len, block, u64::from(blocks_per_sm * sms))));
        }
        Ok(launches)
    }
}
